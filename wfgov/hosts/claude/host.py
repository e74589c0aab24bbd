"""The host, as the rest of wfgov sees it.

Every hook loads this module. Each import inside a method spares it 3 to 9 ms.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from wfgov.hosts.base import Analysis, Computer, Fault, Place, Scope, View
from wfgov.hosts.claude import discovery
from wfgov.hosts.claude.facts import CALL_BUDGET, decided_facts, script_facts
from wfgov.hosts.claude.places import SUFFIXES, unread_manifests
from wfgov.hosts.places import loose_fault
from wfgov.hosts.scripts.names import name_only

if TYPE_CHECKING:
    from wfgov.hosts.narrowing import Narrower
    from wfgov.hosts.scripts.facts import FactsOf
    from wfgov.model.runs import Recorded
    from wfgov.tree import Tree


class Claude:
    name = "claude"
    title = "Claude Code"
    folders: tuple[str, ...] = (".claude/workflows", ".claude/agents", ".claude-plugin")
    setup: tuple[str, ...] = (
        "**/CLAUDE.md",
        "**/.mcp.json",
        "**/.claude/settings.json",
        "**/.claude/rules/**",
        "**/.claude/hooks/**",
    )
    enforcement = "Claude Code documents that an agent gets only the tools that its type lists."
    read_only_keeps_web = True
    call_budget = CALL_BUDGET
    endings: tuple[str, ...] = SUFFIXES
    meta = staticmethod(discovery.meta_in)
    facts = staticmethod(script_facts)
    decided_facts = staticmethod(decided_facts)

    def name_in(self, content: bytes) -> str | None:
        meta = name_only(script_facts(content))
        return None if isinstance(meta, Fault) else meta.name

    def scopes(self, view: View) -> list[Scope]:
        return discovery.scopes(view)

    def places(self, tree: Tree) -> Iterable[Place]:
        return discovery.looked_at(tree)

    def unread(self, tree: Tree) -> Iterable[tuple[str, str]]:
        return unread_manifests(tree)

    def fault_in(self, content: bytes) -> Fault | None:
        return loose_fault(name_only(script_facts(content)), discovery.is_workflow(content))

    def claims(self, path: str) -> bool:
        return path.lower().endswith(SUFFIXES)

    def analyse(self, view: View, path: str, content: bytes) -> Analysis | Fault:
        return self.analyse_with(script_facts, view, path, content)

    def analyse_with(
        self, facts_of: FactsOf, view: View, path: str, content: bytes
    ) -> Analysis | Fault:
        from wfgov.hosts.claude.grants import analyse

        return analyse(view, path, content, facts_of)

    def narrower(self) -> Narrower:
        from wfgov.hosts.claude import narrowing

        return narrowing

    def runs(self, tree: Tree, computer: Computer) -> Iterable[Recorded]:
        from wfgov.hosts.claude.runs import recorded

        return recorded(computer)
