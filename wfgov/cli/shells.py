"""Answers a shell's Tab. What each parameter offers is in its `shell_complete`."""

from __future__ import annotations

import os
import re
import sys
from contextlib import suppress

import click
from click import shell_completion
from click.shell_completion import CompletionItem

from wfgov.cli import COMPLETING


def answer(root: click.Command, instruction: str) -> int:
    """Print what a shell asks for, and no error: also git's would garble its half-typed line."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
    for shell in (_Bash, _Zsh, _Fish):
        shell_completion.add_completion_class(shell)
    with suppress(Exception):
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
