"""What the tools that a definition lists, and denies, come to."""

from __future__ import annotations

import re
from collections.abc import Iterable

from wfgov.model.permissions import EVERY_TOOL, Scope
from wfgov.model.permissions.tool_rules import is_denied, parse

_READING = frozenset({"Read", "Glob", "Grep", "LS", "LSP", "NotebookRead"})
_EDITING = frozenset({"Write", "Edit", "MultiEdit", "NotebookEdit"})
_SHELLS = frozenset({"Bash", "PowerShell", "Monitor"})
_MCP = frozenset({"mcp", "mcp-by-name"})
EVERY = frozenset({"read", "web", "write", "execute"}) | _MCP
_GIVES = {
    **dict.fromkeys(_READING, frozenset({"read"})),
    **dict.fromkeys(("WebFetch", "WebSearch"), frozenset({"web"})),
    **dict.fromkeys(_EDITING, frozenset({"write"})),
    **dict.fromkeys((*_SHELLS, "Skill"), frozenset({"execute", "write"})),
    # It publishes a file.
    "Artifact": frozenset({"read", "web"}),
    # It resumes another agent, with that one's tools.
    "SendMessage": EVERY,
}
_POWERLESS = frozenset(
    "Agent Task Workflow SendUserMessage AskUserQuestion BashOutput KillBash KillShell "
    "EnterPlanMode ExitPlanMode ReportFindings StructuredOutput SubagentHandback TaskCreate "
    "TaskGet TaskList TaskOutput TaskStop TaskUpdate TodoRead TodoWrite ToolSearch".split()
)
"""An agent of a workflow is denied the first four."""
KNOWN = sorted({*_GIVES, *_POWERLESS})
_DOES_AS_MUCH_AS = {
    **dict.fromkeys(("Read", "Grep"), _READING),
    **dict.fromkeys(("Write", "Edit"), _EDITING),
    **dict.fromkeys(_SHELLS, _SHELLS | _EDITING | _READING | {"Skill"}),
    "WebFetch": frozenset({"WebSearch"}),
}
_ENTRY = re.compile(r"(?:Agent|Task)\([^()]*\)|[^\s,(]+\([^(),]*\)|[^\s,]+")


def entries(value: object) -> list[str]:
    return [
        x
        for each in (value if isinstance(value, list) else [value or ""])
        for x in _ENTRY.findall(str(each))
    ]


def is_known(entry: str) -> bool:
    tool = parse(entry).tool
    return tool in _GIVES or tool in _POWERLESS or tool.startswith("mcp__") or entry == EVERY_TOOL


def scope_of(listed: Iterable[str], denied: Iterable[str], guards: frozenset[str]) -> Scope:
    denials = frozenset(x for x in denied if parse(x).tool not in _POWERLESS)
    # Only a whole tool is sure to be taken away.
    whole = [x for x in denials if "(" not in x]
    tools = frozenset(
        x for x in listed if parse(x).tool not in _POWERLESS and not is_denied(x, whole)
    )
    if EVERY_TOOL in tools:
        return Scope(denied=denials, guards=guards)
    # Another tool would be a way round a guard or a pattern that is denied.
    is_free = not guards and not any("(" in x for x in denials)
    implied = (_DOES_AS_MUCH_AS.get(x, ()) for x in tools if is_free)
    return Scope(tools, frozenset().union(*implied), denials, guards)


def capabilities(scope: Scope) -> frozenset[str]:
    if EVERY_TOOL in scope.tools:
        # No list of the built-in tools is complete, so no denial takes their powers away.
        return EVERY - _MCP if "mcp__*" in scope.denied else EVERY
    tools = (parse(rule).tool for rule in scope.tools)
    return frozenset().union(*(_GIVES.get(tool, _MCP) for tool in tools))


def denies_in_vain(scope: Scope) -> str | None:
    """A message, if a deny list alone is meant to take the shell or all edits away."""
    named = sorted(scope.denied & _SHELLS)
    if EVERY_TOOL not in scope.tools or not named:
        return None
    left = ", ".join(sorted((_SHELLS | {"Skill"}) - scope.denied)) or "tools such as SendMessage"
    return (
        f"disallowing {named[0]} leaves {left}, so the agent can still run commands; "
        "list what it needs under tools"
    )
