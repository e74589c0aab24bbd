"""The programs that run workflows. Nothing outside this package names one.

Importing the package loads no host, since the gate does so on every tool call.
"""

from __future__ import annotations

import os
from importlib.machinery import SourceFileLoader
from types import ModuleType
from typing import TYPE_CHECKING, cast

if TYPE_CHECKING:
    from wfgov.gate.calls import Hook
    from wfgov.hosts.base import Host

HOSTS: dict[str, Host]
HOOKED = ("grok", "claude")
"""The hosts that have a `hook.py`."""


def _hosts() -> dict[str, Host]:
    from wfgov.hosts.claude import Claude
    from wfgov.hosts.grok import Grok
    from wfgov.hosts.ruflo import Ruflo
    from wfgov.hosts.taskflow import Taskflow

    return {host.name: host for host in (Grok(), Claude(), Taskflow(), Ruflo())}


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name != "HOSTS":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return globals().setdefault(name, _hosts())


def hook_of(host: str) -> Hook:
    """Loaded by its path: an import would run the host's package, and so load its analysis."""
    module = ModuleType(f"{__name__}.{host}.hook")
    path = os.path.join(os.path.dirname(__file__), host, "hook.py")
    SourceFileLoader(module.__name__, path).exec_module(module)
    return cast("Hook", module)
