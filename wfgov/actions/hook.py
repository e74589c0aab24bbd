"""Installs the pre-commit hook in a clone."""

from __future__ import annotations

import re
from pathlib import Path
from typing import NamedTuple

from wfgov.actions.hook_managers import ADD_THE_LINE, manager_of
from wfgov.project.workspace import Workspace
from wfgov.support.errors import WfgovError
from wfgov.support.files import write_atomically
from wfgov.support.isolated import OPTIONS, UNSET, isolated_start

_HOOK = """\
#!/bin/sh
# Written by `wfgov hook install`. Delete this file to remove the hook.
{unset} PYTHONPATH PYTHONHOME PYTHONUSERBASE
python={python}
if [ -x "$python" ]; then exec "$python" {options} check --staged; fi
exec wfgov check --staged
"""
# A command, or the id of wfgov's hook for pre-commit and prek, outside a comment.
_RUNS_WFGOV = r"(?m)^[^#\n]*(?:wfgov check|\bid\W+wfgov\b)"


class Installed(NamedTuple):
    path: Path
    written: bool
    """False if someone's own hook already runs wfgov."""


def install_hook(workspace: Workspace) -> Installed:
    git = workspace.require_git("a hook")
    path = (
        workspace.root
        / git.output("rev-parse", "--git-path", "hooks").removesuffix("\n")
        / "pre-commit"
    )
    text = _HOOK.format(**isolated_start()._asdict())
    old = _text_of(path)
    if manager := manager_of(path, old or "", workspace.root):
        if re.search(_RUNS_WFGOV, _text_of(manager.file) or ""):
            return Installed(manager.file, written=False)
        file = workspace.relative(manager.file) or manager.file
        raise WfgovError(
            f"{manager.name} manages this clone's hooks, so nothing was installed",
            f"{manager.advice} to {file}, and commit that file.",
        )
    if path.is_symlink() or (old is not None and _without_python(old) != _without_python(text)):
        if re.search(_RUNS_WFGOV, old or ""):
            return Installed(path, written=False)
        raise WfgovError(
            f"{path} is someone else's hook, and was left alone",
            f"{ADD_THE_LINE} to it.",
        )
    write_atomically(path, text.encode(), 0o777)
    return Installed(path, written=True)


def _text_of(path: Path) -> str | None:
    return path.read_text("utf-8", "replace") if path.is_file() else None


def _without_python(text: str) -> list[str]:
    """A hook's lines, without how it starts Python, which differs between installations."""
    return [
        re.sub(OPTIONS, "", x) for x in text.splitlines() if not re.match(f"python=|{UNSET}", x)
    ]
