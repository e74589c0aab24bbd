"""How an installed hook starts wfgov, so that a project can put nothing else in its place.

A project's settings give variables to every hook, and a hook starts in the project's folder.
"""

from __future__ import annotations

import os
import re
import shlex
import site
import subprocess
import sys
from itertools import product
from typing import NamedTuple

from wfgov.support.errors import WfgovError

_LOAD_CODE = (
    "PYTHONEXECUTABLE",
    "__PYVENV_LAUNCHER__",
    "LD_PRELOAD",
    "LD_AUDIT",
    "DYLD_INSERT_LIBRARIES",
    "GCONV_PATH",
    "OPENSSL_CONF",
    "OPENSSL_MODULES",
)
"""Variables that make Python load other code, even under -I."""
_FIND_LIBRARIES = "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH"
"""So do these, but some builds of Python cannot start without them."""
_FROM_FOLDER = (
    "import runpy, site, sys; site.addsitedir(sys.argv.pop(1)); "
    'runpy.run_module(sys.argv.pop(1), run_name="__main__")'
)

WORD = r"""(?:'[^']*'|"'"|[^\s'"])+"""
"""A pattern for one word as `shlex` quotes it."""
OPTIONS = rf"(?:-[PI] -m|-I -c {re.escape(shlex.quote(_FROM_FOLDER))} {WORD}) wfgov"
UNSET = rf"unset {_LOAD_CODE[0]}[\w ]*"
"""Patterns for what this release or an earlier one wrote, by which an upgrade knows its own."""


class Start(NamedTuple):
    """The parts of a shell command that starts wfgov."""

    unset: str
    python: str
    options: str

    @property
    def command(self) -> str:
        return f"{self.unset}; {self.python} {self.options}"


def isolated_start() -> Start:
    """The strictest way that works for this installation."""
    python = sys.executable.replace("\\", "/")
    # -I leaves out the current folder, PYTHONPATH and its siblings, and the user's packages.
    # After `pip install --user` those are needed, so their folder is fixed here.
    ways = [["-I", "-m", "wfgov"]]
    if site.ENABLE_USER_SITE:
        ways.append(["-I", "-c", _FROM_FOLDER, site.getusersitepackages(), "wfgov"])
    for unset, options in product(((*_LOAD_CODE, *_FIND_LIBRARIES), _LOAD_CODE), ways):
        rest = {name: value for name, value in os.environ.items() if name not in unset}
        done = subprocess.run([python, *options, "--version"], env=rest, capture_output=True)
        if done.returncode == 0:
            return Start(shlex.join(["unset", *unset]), shlex.quote(python), shlex.join(options))
    raise WfgovError(
        "wfgov is found only through variables such as PYTHONPATH, which a hook must ignore",
        "Install it with pipx, or into a virtual environment, and run this again.",
    )
