"""Claude Code's dynamic workflows, as its documentation and public reports describe them."""

from __future__ import annotations

from wfgov.hosts.base import Analysis, Fault, Scope, View
from wfgov.hosts.claude import discovery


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
    call_budget = 1000

    def scopes(self, view: View) -> list[Scope]:
        return discovery.scopes(view)

    def claims(self, path: str) -> bool:
        return path.lower().endswith(discovery.SUFFIXES)

    def analyse(self, view: View, path: str, content: bytes) -> Analysis | Fault:
        from wfgov.hosts.claude.grants import analyse

        return analyse(view, path, content)
