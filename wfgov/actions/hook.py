"""Installs the pre-commit hook in a clone."""

from __future__ import annotations

import shlex
import sys
from pathlib import Path
from typing import NamedTuple

from wfgov.project.workspace import Workspace
from wfgov.support.errors import WfgovError
from wfgov.support.files import write_atomically

# -P keeps a `wfgov` folder in the repository from being imported instead.
_HOOK = """\
#!/bin/sh
# Written by `wfgov hook install`. Delete this file to remove the hook.
python={python}
if [ -x "$python" ]; then exec "$python" -P -m wfgov check --staged; fi
exec wfgov check --staged
"""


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
    text = _HOOK.format(python=shlex.quote(sys.executable.replace("\\", "/")))
    old = path.read_text("utf-8", "replace") if path.is_file() else None
    if path.is_symlink() or (old is not None and _without_python(old) != _without_python(text)):
        if old and "wfgov check" in old:
            return Installed(path, written=False)
        raise WfgovError(
            f"{path} is someone else's hook, and was left alone",
            "Add the line `wfgov check --staged || exit` to it. With pre-commit or prek, "
            "add wfgov to their configuration.",
        )
    write_atomically(path, text.encode(), 0o777)
    return Installed(path, written=True)


def _without_python(text: str) -> list[str]:
    return [line for line in text.splitlines() if not line.startswith("python=")]
