"""Follows a command to the files of the repository that it runs or loads."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Sequence
from typing import NamedTuple

from wfgov.formats import shell
from wfgov.tree import Tree


class Followed(NamedTuple):
    files: tuple[str, ...] = ()
    """Sorted. A link on the way to a file is listed too, so ask the tree for each one's kind."""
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
) -> Followed:
    """What a shell line, or a program with its arguments, runs when it is started in `folder`."""
    known = {
        "CLAUDE_PROJECT_DIR": folder,
        "CLAUDE_PLUGIN_ROOT": plugin_root,
        "CLAUDE_SKILL_DIR": own_folder,
    }
    line = command if isinstance(command, str) else " ".join(f'"{word}"' for word in command)
    files, direct = set(), set()
    for step in shell.parse(line).steps:
        for place, word in enumerate(step.words if isinstance(step, shell.Command) else ()):
            base, text = folder, ""
            for part in word:
                if isinstance(part, str):
                    text += part
                elif isinstance(part, shell.Variable):
                    base = known.get(part.name) or ""
            path = posixpath.normpath(posixpath.join(base, text.lstrip("/")))
            if not path.startswith("..") and tree.kind(path) == "file" and path[-3:] != ".md":
                files.add(path)
                if not place:
                    direct.add(path)
    floats = bool(re.search(r"\b(npx|bunx|uvx)\b(?!.*[@=]\d)", line))
    return Followed(tuple(sorted(files)), (), floats, frozenset(direct))


def is_any_command(rule: str) -> bool:
    """Whether an allow rule lets an agent run whatever it likes."""
    programs = "python3?|node|npx|sh|bash|env|xargs|find|sudo|docker run"
    return bool(re.fullmatch(rf"Bash(\((({programs})[: ]?)?\*\))?", rule))
