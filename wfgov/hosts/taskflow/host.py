"""The host, as the rest of wfgov sees it.

Every hook loads this module. Each import inside a method spares it 3 to 9 ms.
"""

from __future__ import annotations

import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING

from wfgov.hosts.base import Analysis, Computer, Fault, Place, Scope, View
from wfgov.hosts.grok.host import GROK_SETUP
from wfgov.hosts.places import dotted, everywhere, loose_fault

if TYPE_CHECKING:
    from wfgov.hosts.narrowing import Narrower
    from wfgov.model.runs import Recorded
    from wfgov.tree import Tree


class Taskflow:
    name = "taskflow"
    title = "Taskflow"
    folders: tuple[str, ...] = (".pi/taskflows", ".pi/agents")
    setup: tuple[str, ...] = (
        *GROK_SETUP,
        "**/.pi/taskflows/verifiers/**",
    )
    enforcement = (
        "Taskflow starts such a phase in Grok's read-only sandbox profile, with commands, edits, "
        "MCP tools and further agents denied."
    )
    read_only_keeps_web = False
    call_budget = sys.maxsize

    def scopes(self, view: View) -> list[Scope]:
        if not (view.computer or dotted(view.tree, ".pi")):
            return []
        from wfgov.hosts.taskflow import discovery

        return discovery.scopes(view)

    def places(self, tree: Tree) -> Iterable[Place]:
        yield from everywhere(tree, ".pi/taskflows", ".json")
        yield from everywhere(tree, ".pi/agents", ".md")

    def unread(self, tree: Tree) -> Iterable[tuple[str, str]]:
        return ()

    def fault_in(self, content: bytes) -> Fault | None:
        from wfgov.hosts.taskflow.discovery import load

        if isinstance(flow := load(content), Fault):
            return loose_fault(flow, b'"phases"' in content)
        # Out of its folder, a name is not enough: many a JSON file has one.
        return None if "phases" in flow else Fault(None, "has no phases, so it is no flow")

    def claims(self, path: str) -> bool:
        # Elsewhere, a file of this name is a Ruflo team.
        is_team = path.replace("\\", "/").rpartition("/")[2] == "team.json"
        return path.endswith(".json") and (not is_team or ".pi/taskflows/" in path)

    def analyse(self, view: View, path: str, content: bytes) -> Analysis | Fault:
        from wfgov.hosts.taskflow import grants

        return grants.analyse(view, path, content)

    def runs(self, tree: Tree, computer: Computer) -> Iterable[Recorded]:
        from wfgov.hosts.taskflow.runs import recorded

        return recorded(View(tree, computer))

    def narrower(self) -> Narrower:
        from wfgov.hosts.taskflow import narrowing

        return narrowing
