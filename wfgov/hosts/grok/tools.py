"""Grok's modes, tools and built-in agent types, as capabilities."""

from __future__ import annotations

from functools import reduce

from wfgov.model.choices import Mode

_OTHER_SPELLINGS: dict[Mode, tuple[str, ...]] = {
    "read-only": ("readonly", "readOnly", "read_only", "ReadOnly"),
    "read-write": ("readwrite", "readWrite", "read_write", "ReadWrite"),
    "execute": ("Execute", "EXECUTE"),
    "all": ("All", "ALL"),
}
MODES: dict[str, Mode] = {
    spelling: mode for mode, others in _OTHER_SPELLINGS.items() for spelling in (mode, *others)
}

# A tool is known here by what it does: "edit" and "shell" both change files.
BASE = frozenset({"read", "web"})
EVERY = BASE | {"edit", "shell", "mcp"}
_ALLOWED: dict[Mode, frozenset[str]] = {
    "read-only": BASE,
    "read-write": BASE | {"edit"},
    "execute": BASE | {"shell"},
    "all": EVERY,
}
_CAPABILITIES = {
    "read": {"read"},
    "web": {"web"},
    "edit": {"write"},
    "shell": {"execute", "write"},
    "mcp": {"mcp"},
}

BUILT_IN_TYPES = dict.fromkeys(
    "general-purpose grok-build grok-build-ask-user browser-use grok-build-plan "
    "grok-build-plan-no-subagents grok-build-concise codex opencode cursor".split(),
    EVERY,
) | {"explore": BASE, "plan": BASE, "grok-build-orchestrator": EVERY - {"edit"}}

LISTED_TOOLS = {
    name: tool
    for tool, names in {
        "read": "Read Grep Glob LS LSP Skill read_file grep list_dir lsp",
        "web": "WebSearch WebFetch web_search web_fetch",
        "edit": "Write Edit MultiEdit NotebookEdit write search_replace",
        "shell": "Bash PowerShell run_terminal_cmd monitor",
        "mcp": "ToolSearch search_tool use_tool",
        "": "TodoWrite AskUserQuestion TaskOutput BashOutput TaskStop KillShell KillBash Agent "
        "Task todo_write",
    }.items()
    for name in names.split()
}
"""The names that a definition's `tools` is known to accept. Any other may void the list."""
NATIVE_TOOLS = {
    "edit": {"search_replace", "write"},
    "shell": {"run_terminal_cmd", "monitor"},
    "mcp": {"search_tool", "use_tool"},
}
"""What `disallowedTools` must name in full to take a power away."""


def ceiling(*modes: Mode) -> Mode:
    def lower(a: Mode, b: Mode) -> Mode:
        return b if a in ("all", b) else a if b == "all" else "read-only"

    return reduce(lower, modes)


def capabilities(tools: frozenset[str], mode: Mode) -> frozenset[str]:
    """What some tools come to under a mode.

    Every child can call an MCP tool whose name it knows, whatever it is offered.
    """
    return frozenset({"mcp-by-name"}).union(*(_CAPABILITIES[t] for t in tools & _ALLOWED[mode]))
