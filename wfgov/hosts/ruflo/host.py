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
    from wfgov.model.runs import Recorded
    from wfgov.tree import Tree


class Ruflo:
    name = "ruflo"
    title = "Ruflo"
    folders: tuple[str, ...] = (".claude-flow/teams", ".claude-flow/team-hosts.json")
    setup: tuple[str, ...] = (
        *GROK_SETUP,
        "**/.grok/skills/agent-teams-grok/**",
    )
    call_budget = sys.maxsize

    def scopes(self, view: View) -> list[Scope]:
        if not dotted(view.tree, ".claude-flow"):
            return []
        from wfgov.hosts.ruflo import discovery

        return discovery.scopes(view)

    def places(self, tree: Tree) -> Iterable[Place]:
        return everywhere(tree, ".claude-flow/teams", "/team.json")

    def unread(self, tree: Tree) -> Iterable[tuple[str, str]]:
        return ()

    def fault_in(self, content: bytes) -> Fault | None:
        from wfgov.hosts.ruflo.team import load

        return loose_fault(load(content), b'"members"' in content)

    def claims(self, path: str) -> bool:
        is_team = path.replace("\\", "/").rpartition("/")[2] == "team.json"
        return is_team and ".pi/taskflows/" not in path

    def analyse(self, view: View, path: str, content: bytes) -> Analysis | Fault:
        from wfgov.hosts.ruflo import grants

        return grants.analyse(view, path, content)

    def runs(self, tree: Tree, computer: Computer) -> Iterable[Recorded]:
        from wfgov.hosts.ruflo.runs import recorded

        return recorded(View(tree, computer))
