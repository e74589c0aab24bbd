"""The host, as the rest of wfgov sees it.

Every hook loads this module. Each import inside a method spares it 3 to 9 ms.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from wfgov.hosts.base import Analysis, Computer, Fault, Place, Scope, View
from wfgov.hosts.grok import discovery
from wfgov.hosts.grok.facts import CALL_BUDGET, decided_facts, script_facts
from wfgov.hosts.places import everywhere, loose_fault
from wfgov.hosts.scripts.names import name_only

if TYPE_CHECKING:
    from wfgov.hosts.narrowing import Narrower
    from wfgov.hosts.scripts.facts import FactsOf
    from wfgov.model.runs import Recorded
    from wfgov.tree import Tree

GROK_SETUP = (
    "**/AGENTS.md",
    "**/AGENT.md",
    "**/CLAUDE.md",
    "**/.mcp.json",
    "**/.grok/config.toml",
    "**/.grok/sandbox.toml",
    "**/.grok/hooks/**",
    "**/.grok/rules/**",
)
"""What every agent in Grok Build takes in, whichever host starts it."""


class Grok:
    name = "grok"
    title = "Grok Build"
    folders: tuple[str, ...] = (".grok/workflows", ".grok/agents", ".grok/roles", ".claude/agents")
    setup: tuple[str, ...] = (
        *GROK_SETUP,
        "**/.claude/settings.json",
        "**/.claude/rules/**",
    )
    enforcement = (
        "Grok offers an agent only the tools of its mode, and refuses the others. In any mode it "
        "can search the web, and call an MCP tool whose name it knows."
    )
    read_only_keeps_web = True
    call_budget = CALL_BUDGET
    endings: tuple[str, ...] = (".rhai",)
    meta = staticmethod(discovery.meta_in)
    facts = staticmethod(script_facts)
    decided_facts = staticmethod(decided_facts)

    def name_in(self, content: bytes) -> str | None:
        meta = name_only(script_facts(content))
        return None if isinstance(meta, Fault) else meta.name

    def scopes(self, view: View) -> list[Scope]:
        return discovery.scopes(view)

    def places(self, tree: Tree) -> Iterable[Place]:
        yield from (
            x for x in everywhere(tree, ".grok/workflows", ".rhai") if x.path.count("/") == 1
        )
        yield from everywhere(tree, ".grok/agents", ".md")
        yield from everywhere(tree, ".claude/agents", ".md")
        yield from everywhere(tree, ".grok/roles", ".toml")
        yield from discovery.skills(tree)

    def unread(self, tree: Tree) -> Iterable[tuple[str, str]]:
        return ()

    def fault_in(self, content: bytes) -> Fault | None:
        return loose_fault(name_only(script_facts(content)), discovery.is_workflow(content))

    def claims(self, path: str) -> bool:
        return path.lower().endswith(".rhai")

    def analyse(self, view: View, path: str, content: bytes) -> Analysis | Fault:
        return self.analyse_with(script_facts, view, path, content)

    def analyse_with(
        self, facts_of: FactsOf, view: View, path: str, content: bytes
    ) -> Analysis | Fault:
        from wfgov.hosts.grok import grants

        return grants.analyse(view, content, facts_of)

    def runs(self, tree: Tree, computer: Computer) -> Iterable[Recorded]:
        from wfgov.hosts.grok.runs import recorded

        return recorded(computer)

    def narrower(self) -> Narrower:
        from wfgov.hosts.grok import narrowing

        return narrowing
