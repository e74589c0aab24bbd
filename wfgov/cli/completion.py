"""Completion in a shell. What a parameter takes is told from the name that --help gives it."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress

import click
from click import shell_completion
from click.shell_completion import CompletionItem

from wfgov.cli import COMPLETING
from wfgov.support.shell import word


@click.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def command(shell: str) -> None:
    """Print the script that makes Tab complete commands, options and names."""
    shell_completion.shell_complete(command, {}, "wfgov", COMPLETING, f"{shell}_source")


def answer(root: click.Command, instruction: str) -> int:
    """A shell waits with a half-typed line, which an error, also one of git's, would garble."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
    for shell in (_Bash, _Zsh, _Fish):
        shell_completion.add_completion_class(shell)
    with suppress(Exception):
        _teach(root, click.Context(root), os.environ.get("COMP_WORDS", "").split())
        return shell_completion.shell_complete(root, {}, "wfgov", COMPLETING, instruction)
    return 1


class _Bash(shell_completion.BashComplete):
    """Bash splits words at = and :, and replaces only the last piece."""

    def get_completions(self, args: list[str], incomplete: str) -> list[CompletionItem]:
        args, start = [x for x in args if x != "="], ""
        if incomplete == ":":
            args, incomplete = [*args, incomplete], ""
        while len(args) > 1 and args[-1] == ":":
            args, start = args[:-2], f"{args[-2]}:{start}"
        found = super().get_completions(args, start + incomplete)
        return [CompletionItem(x.value.removeprefix(start), x.type) for x in found]


class _WholeWord(shell_completion.ShellComplete):
    """These shells replace the whole word, so --option= must be given back with its value."""

    def get_completions(self, args: list[str], incomplete: str) -> list[CompletionItem]:
        start = "".join(re.findall("^-[^=]*=", incomplete))
        found = super().get_completions(args, incomplete)
        return [CompletionItem(start + x.value, x.type, x.help) for x in found]


class _Zsh(_WholeWord, shell_completion.ZshComplete):
    pass


class _Fish(_WholeWord, shell_completion.FishComplete):
    pass


def _workflows() -> Iterable[str]:
    from wfgov.project.workspace import Workspace

    with Workspace() as workspace:
        found = [x for x in workspace.here.candidates if x.path and not x.is_stray]
        for x in found:
            clashes = any(other.host != x.host for other in workspace.here.called(x.name))
            yield f"{x.host}:{x.name}" if clashes else x.name


def _refs() -> list[str]:
    from wfgov.project.workspace import Workspace

    with Workspace() as workspace:
        git = workspace.require_git("a revision")
        return ["HEAD", *git.output("for-each-ref", "--format=%(refname:short)").split("\n")]


def _signers() -> Iterable[str]:
    from wfgov.policy.model import valid
    from wfgov.project.workspace import Workspace

    with Workspace() as workspace:
        policy = valid(workspace.work.policy)
    return policy.accounts if policy else ()


def _rules() -> Iterable[str]:
    from wfgov.policy.catalogue import RULES

    return RULES


def _conditions() -> Iterable[str]:
    from wfgov.actions.audit.queries import CONDITIONS

    return CONDITIONS


def _formats() -> Iterable[str]:
    from wfgov.report.check import FORMATS

    return FORMATS


_SOURCES: dict[str, Callable[[], Iterable[str]]] = {
    "NAME": _workflows,
    "RUN": _workflows,
    "REF": _refs,
    "SIGNER": _signers,
    "RULE": _rules,
    "CONDITION": _conditions,
    "FORMAT": _formats,
}
_FILES = {"FILE", "PATH", "KEY", "REPO"}
_TAKES = {
    ("add-signer", "name"): "SIGNER",
    ("audit", "names"): "NAME",
    ("diff", "old"): "REF FILE",
    ("diff", "new"): "REF FILE",
    ("init", "name"): "",
}
"""Where the name in --help would mislead."""


class _Text(click.types.StringParamType):
    def __init__(self, kinds: list[str]) -> None:
        self.kinds = kinds

    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[CompletionItem]:
        names: set[str] = set()
        for kind in _SOURCES.keys() & self.kinds:
            with suppress(Exception):
                names.update(_SOURCES[kind]())
        found = [CompletionItem(x) for x in sorted(names) if x.startswith(incomplete) and _inert(x)]
        return found or ([CompletionItem(incomplete, "file")] if _FILES & {*self.kinds} else [])


def _inert(name: str) -> bool:
    """Bash puts a completion on the line unquoted, and a dash would make it an option."""
    return word(name, "") == name and name[:1] not in ("", "-")


def _teach(command: click.Command, context: click.Context, typed: list[str]) -> None:
    for param in command.params:
        if param.type is click.STRING:
            shown = param.metavar or (param.name or "").upper()
            takes = _TAKES.get((command.name or "", param.name or ""), shown)
            param.type = _Text(re.findall("[A-Z]+", takes))
    if isinstance(command, click.Group):
        for name in typed:
            if inner := command.get_command(context, name):
                _teach(inner, context, typed)
