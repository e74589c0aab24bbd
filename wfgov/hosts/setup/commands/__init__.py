"""Follows a command to the files of the repository that it runs or loads."""

from __future__ import annotations

import json
import posixpath
import shlex
from collections.abc import Callable, Sequence
from typing import NamedTuple

from wfgov.hosts.setup.commands import programs
from wfgov.hosts.setup.commands.files import Files, absolute
from wfgov.hosts.setup.commands.running import Shell, with_placeholders
from wfgov.model.digests import content_digest
from wfgov.model.permissions.tool_rules import parse
from wfgov.tree import Tree

_PROJECT = "CLAUDE_PROJECT_DIR GROK_WORKSPACE_ROOT GROK_PROJECT_DIR CURSOR_PROJECT_DIR".split()
_RUN_BY_NPM = "scripts main bin type imports exports config workspaces packageManager".split()


class Followed(NamedTuple):
    files: tuple[str, ...] = ()
    """Sorted. A link or a submodule on the way to a file is listed too."""
    unfollowed: tuple[str, ...] = ()
    """Short phrases, without secrets, for what else it may run."""
    floats: bool = False
    """It fetches code, and names no fixed version."""
    run_directly: frozenset[str] = frozenset()
    """The files that need their executable bit."""


def follow(
    tree: Tree,
    command: str | Sequence[str],
    *,
    folder: str,
    plugin_root: str | None = None,
    own_folder: str | None = None,
    given: Sequence[tuple[str, str]] = (),
) -> Followed:
    """What a shell line, or a program with its arguments, runs when it is started in `folder`."""
    known = dict.fromkeys([*_PROJECT, "workspaceFolder"], folder) | {
        "CLAUDE_PLUGIN_ROOT": plugin_root,
        "GROK_PLUGIN_ROOT": plugin_root,
        "CLAUDE_SKILL_DIR": own_folder,
        "SKILL_DIR": own_folder,
    }
    variables = {name: [absolute(path)] for name, path in known.items() if path is not None}
    files = Files(tree, [x for x in (folder, plugin_root, own_folder, "") if x is not None])
    shell = Shell(files, variables, [absolute(folder)])
    for name, value in given:
        shell.assign(name, shell.values(with_placeholders(value)))
    if isinstance(command, str):
        shell.run_text(command)
    else:
        shell.run_arguments(command)
    files.finish()
    return Followed(
        tuple(sorted(files.found)), files.unfollowed, files.floats, frozenset(files.run_directly)
    )


def digester(path: str) -> Callable[[bytes], str]:
    """What digests the part of a followed file that decides what is run."""
    return _package_digest if posixpath.basename(path) == "package.json" else content_digest


def _package_digest(content: bytes) -> str:
    """A new version or dependency is ordinary work, and installed packages are not covered."""
    try:
        package = json.loads(content)
        return content_digest(json.dumps([package.get(key) for key in _RUN_BY_NPM]).encode())
    except (ValueError, AttributeError, RecursionError):
        return content_digest(content)


def is_any_command(rule: str) -> bool:
    """Whether an allow rule lets an agent run whatever it likes."""
    tool, pattern = parse(rule)
    if tool not in ("*", "Bash", "PowerShell"):
        return False
    if not pattern or (pattern.startswith("*") and not pattern.strip("*: ")):
        return True
    fixed, wildcard, _ = pattern.partition("*")
    try:
        words = shlex.split(fixed.rstrip(":\"' "))
    except ValueError:
        return False
    # `python tools/*` and `npx prettier@*` go on within a word that already says what is run.
    return bool(wildcard) and programs.takes_any_command(words)
