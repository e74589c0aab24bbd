"""Reads one agent definition."""

from __future__ import annotations

import json
import re
from typing import Any, NamedTuple

from wfgov import conflicts
from wfgov.cache import remembered
from wfgov.frontmatter import Field, read_front_matter
from wfgov.permissions import ABILITIES

_TOOLS = {
    "read": {"Read", "Glob", "Grep"},
    "web": {"WebFetch", "WebSearch"},
    "write": {"Write", "Edit", "NotebookEdit"},
    "execute": {"Bash", "PowerShell", "Monitor", "Skill"},
}
_GIVES = {tool: capability for capability, tools in _TOOLS.items() for tool in tools} | {
    "LS": "read",
    "LSP": "read",
    "NotebookRead": "read",
    "MultiEdit": "write",
}
_POWERLESS = frozenset(
    "Agent Task Workflow AskUserQuestion BashOutput KillBash KillShell EnterPlanMode ExitPlanMode "
    "SendMessage SendUserMessage StructuredOutput TaskCreate TaskGet TaskList TaskOutput TaskStop "
    "TaskUpdate TodoRead TodoWrite ToolSearch".split()
)
"""An agent of a workflow is denied the first three."""
_MCP = frozenset({"mcp", "mcp-by-name"})
EVERY = frozenset(_TOOLS) | _MCP
_MATTER = re.compile(r"\s*---[^\S\n]*\n(.*?)^---[^\n]*\n?(.*)", re.S | re.M)
_ENTRY = re.compile(r"(?:Agent|Task)\([^()]*\)|[^\s,(]+\([^(),]*\)|[^\s,]+")
_NAME = re.compile(r"^name:[ \t]*['\"]?([^\r\n'\"]+)", re.M)


class Definition(NamedTuple):
    name: str | None = None
    capabilities: frozenset[str] = EVERY
    isolated: bool = False
    model: str | None = None
    sure: bool = True
    """False if the host may skip it, so that the next in line applies."""
    commands: str = ""
    """Its hooks and MCP servers, which run outside any agent."""
    skips_prompts: bool = False
    text: str = ""
    line: int = 1
    remarks: tuple[tuple[str, str, int], ...] = ()
    opaque: bool = False
    """Not even its name can be told, so it may define any type."""


UNREADABLE = Definition(
    sure=False,
    commands="whatever a definition that wfgov cannot read starts",
    skips_prompts=True,
    opaque=True,
)


def read_definition(content: bytes) -> Definition | None:
    """None for a file with no front matter."""
    return remembered("claude-agent", content, lambda: _definition(content))


def _definition(content: bytes) -> Definition | None:
    text = content.decode("utf-8-sig", "replace").replace("\r\n", "\n")
    match = _MATTER.match(text)
    if match is None:
        return _unparsed(text, "") if text.lstrip().startswith("---") else None
    header, body = match[1], match[2].strip()
    matter = read_front_matter(header, text.count("\n", 0, match.start(1)))
    if matter is None or not matter.plain:
        return _unparsed(header, body)
    fields = matter.fields
    value: dict[str, Any] = {key: field.value for key, field in fields.items()}
    if "<<" in value:
        return UNREADABLE._replace(text=body)
    capabilities, left = _capabilities(value)
    name, model, servers = value.get("name"), value.get("model"), value.get("mcpServers")
    named_servers = isinstance(servers, list) and all(isinstance(x, str) for x in servers)
    started = [x for x in (value.get("hooks"), None if named_servers else servers) if x]
    deciding = "hooks mcpServers permissionMode memory tools disallowedTools isolation".split()
    return Definition(
        name=name.strip() if isinstance(name, str) else None,
        capabilities=capabilities,
        isolated=value.get("isolation") == "worktree",
        model=model if isinstance(model, str) and model != "inherit" else None,
        # The host may not find front matter behind a mark or a blank, and may end it at any `---`.
        sure=content.startswith(b"---")
        and "---" not in header
        and all(_is_text(fields.get(x)) for x in ("name", "description")),
        commands=json.dumps(started, sort_keys=True) if started else "",
        skips_prompts=value.get("permissionMode") in ("bypassPermissions", "acceptEdits", "auto"),
        # Which MCP tools it lists is no capability, but a reviewer should see it change.
        text="\n".join([body, *(x for x in _entries(value.get("tools")) if x.startswith("mcp__"))]),
        line=next((fields[key].line for key in deciding if key in fields), 1),
        remarks=tuple(("void-tool-list", x, fields["disallowedTools"].line) for x in left),
    )


def _is_text(field: Field | None) -> bool:
    if field is None or not isinstance(field.value, str) or not field.value.strip():
        return False
    return field.quoted or not re.fullmatch(r"true|false|[-+.\d]\S*", field.value, re.I)


def _unparsed(header: str, body: str) -> Definition:
    """It restricts nothing, and a more lenient parser may still find what it adds."""
    names = _NAME.findall(header)
    if len(names) != 1 or not re.fullmatch(r"\w[\w .-]*", names[0]):
        return UNREADABLE._replace(text=body)
    # An escape can spell any key.
    starts = re.search(r"hooks['\"]?\s*:|mcpServers|\\[xuU]", header)
    fault = conflicts.REASON if conflicts.conflict_line(header) else "is not plain YAML"
    return Definition(
        name=names[0].strip(),
        sure=False,
        commands=header if starts else "",
        skips_prompts="permissionMode" in header,
        text=body,
        remarks=(("void-tool-list", f"this front matter {fault}, so it restricts nothing", 1),)
        * bool(re.search(r"^(tools|disallowedTools):", header, re.M)),
    )


def _entries(value: object) -> list[str]:
    return [
        x
        for each in (value if isinstance(value, list) else [value or ""])
        for x in _ENTRY.findall(str(each))
    ]


def _capabilities(value: dict[str, Any]) -> tuple[frozenset[str], list[str]]:
    """With a message for each denial that leaves its power in place."""
    denied = set(_entries(value.get("disallowedTools")))
    listed = {entry.partition("(")[0] for entry in _entries(value.get("tools"))}
    known = {x for x in listed if x in _GIVES or x in _POWERLESS or x.startswith("mcp__")}
    # A name that wfgov does not know, or `*`, may stand for any tool.
    everything = not listed or listed != known
    tools = (
        known | {tool for each in _TOOLS.values() for tool in each} if everything else known
    ) - denied
    held = {_GIVES[tool] for tool in tools if tool in _GIVES}
    held |= {"write"} if "execute" in held else set()
    # With a shell left, denying the edit tools is only what Explore does.
    power = "execute" if "execute" in held else "write"
    kept, named = sorted(tools & _TOOLS[power]), sorted(denied & _TOOLS[power])
    left = []
    if everything and kept and named:
        left.append(
            f"disallowing {named[0]} leaves {', '.join(kept)}, so the agent can still "
            f"{ABILITIES[power]}"
        )
    if (
        everything or value.get("mcpServers") or any(x.startswith("mcp__") for x in tools)
    ) and "mcp__*" not in denied:
        held |= _MCP
    return frozenset(held | ({"read", "write"} if value.get("memory") else set())), left
