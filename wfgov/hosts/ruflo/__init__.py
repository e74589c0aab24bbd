"""Ruflo's agent teams on Grok Build, in the layouts of ADR-402 and of the older ADR-320."""

from __future__ import annotations

import sys

from wfgov.hosts.base import Analysis, Fault, Scope, View


class Ruflo:
    name = "ruflo"
    title = "Ruflo"
    folders: tuple[str, ...] = (".claude-flow/teams", ".claude-flow/team-hosts.json")
    setup: tuple[str, ...] = (
        "**/AGENTS.md",
        "**/AGENT.md",
        "**/CLAUDE.md",
        "**/.mcp.json",
        "**/.grok/config.toml",
        "**/.grok/sandbox.toml",
        "**/.grok/hooks/**",
        "**/.grok/rules/**",
        "**/.grok/skills/agent-teams-grok/**",
    )
    call_budget = sys.maxsize

    def scopes(self, view: View) -> list[Scope]:
        if not any(".claude-flow" in path.lower() for path in view.tree.hidden):
            return []
        from wfgov.hosts.ruflo import discovery

        return discovery.scopes(view)

    def claims(self, path: str) -> bool:
        is_team = path.replace("\\", "/").rpartition("/")[2] == "team.json"
        return is_team and ".pi/taskflows/" not in path

    def analyse(self, view: View, path: str, content: bytes) -> Analysis | Fault:
        from wfgov.hosts.ruflo import grants

        return grants.analyse(view, path, content)
