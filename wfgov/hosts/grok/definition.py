"""Reads one agent definition or role.

Grok skips a file that it cannot deserialise, and the next one in line applies. So a file's
restrictions are `sure` only if every key in it is known to be well-formed.
"""

from __future__ import annotations

import json
import re
from typing import Any, NamedTuple

from wfgov.formats import conflicts
from wfgov.formats.frontmatter import Field, read_front_matter
from wfgov.hosts.grok.tools import BASE, EVERY, LISTED_TOOLS, MODES, NATIVE_TOOLS
from wfgov.hosts.scripts import definitions
from wfgov.hosts.scripts.definitions import Flaw, deciding_digest
from wfgov.model.choices import Mode
from wfgov.model.permissions import Scope
from wfgov.support.cache import remembered
from wfgov.support.secrets import redacted

_CHOICES = {
    "capabilityMode": set(MODES),
    "isolation": {"none", "worktree"},
    "permissionMode": {"default", "acceptEdits", "auto", "dontAsk", "bypassPermissions", "plan"},
    "effort": {"low", "medium", "high", "xhigh", "max"},
    "promptMode": {"extend", "full"},
    "memory": {"user", "project", "local"},
} | {
    key: {"true", "false"} for key in ("background", "agentsMd", "discoverSkills", "inheritSkills")
}
_UNCHECKED = frozenset(
    "toolConfig injectDefaultTools mcpServers mcpInheritance hooks completionRequirement "
    "toolOverrides userMessageTemplate".split()
)
WHITE_SPACE = (
    "\t\n\v\f\r \x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000"
)
"""What Rust's `trim` removes. Python's `strip` also removes U+001C to U+001F."""
_ENTRY = re.compile(r"(?ai:agent|task)\([^)]*\)?|[^,]+")
_HARMLESS_ENTRY = re.compile(r"mcp__.*|(?ai:agent|task)(\([^)]*\))?")
_MEANT = {"capability_mode": "capabilityMode", "disallowed_tools": "disallowedTools"}


class Definition(NamedTuple):
    tools: frozenset[str] = EVERY
    mode: Mode = "all"
    isolated: bool = False
    model: str | None = None
    sure: bool = True
    own_tools: bool = False
    """It has a `toolConfig`, whose tools no mode takes away."""
    commands: str = ""
    """Its hooks and MCP servers, which run outside any agent."""
    skips_prompts: bool = False
    permission_mode: str = ""
    text: str = ""
    line: int = 1
    """Where it says what the agent may do."""
    remarks: tuple[tuple[str, str, int], ...] = ()
    prompt_file: str | None = None
    scope: Scope = Scope()
    least: frozenset[str] | None = None
    """Its tools at the narrowest, if they are only assumed."""
    flaw: Flaw | None = None
    digest: str = ""
    """Of all in it that is not prose."""
    skills: tuple[str, ...] = ()


UNREADABLE = Definition(
    sure=False,
    own_tools=True,
    commands="whatever a definition that wfgov cannot read starts",
    least=frozenset(),
    flaw=Flaw("wfgov cannot read this definition", "make it a plain file with plain YAML", 1),
)
OUT_OF_SIGHT = Definition(least=BASE)
"""Someone's own definition may give anything, or hardly anything."""


def why_skipped(content: bytes) -> Flaw | None:
    """The flaw of a file that Grok is sure to skip, if it was meant to restrict an agent."""
    text = content.decode("utf-8-sig", "replace")
    if line := conflicts.conflict_line(text):
        return Flaw(f"this file {conflicts.REASON}", "resolve it", line)
    header = text.partition("\n---")[0]
    if not definitions.seems_to_restrict(header):
        return None
    mended = definitions.mended_description(header, 0)
    fix = "give it front matter in plain YAML, with a name and a description"
    return (
        definitions.mark_flaw(content)
        or (mended and mended[1])
        or Flaw("Grok skips this file", fix, 1)
    )


def read_definition(content: bytes) -> Definition | None:
    """The agent that a file defines; None if Grok is sure to skip the file."""
    return remembered("grok-agent", content, lambda: _definition(content))


def _definition(content: bytes) -> Definition | None:
    try:
        text = content.decode()
    except UnicodeDecodeError:
        return None
    start = len(text) - len(text.lstrip(WHITE_SPACE))
    end = text.find("\n---", start + 3)
    if not text.startswith("---", start) or end < 0:
        return None
    body = text[end + 4 :].partition("\n")[2].strip(WHITE_SPACE).replace("\r\n", "\n")
    matter = read_front_matter(text[start + 3 : end], text.count("\n", 0, start))
    if matter is None:
        return None
    if not matter.readable:
        return UNREADABLE._replace(text=body, digest=deciding_digest({}, text[:end].splitlines()))
    fields = matter.fields
    if "name" not in fields or "description" not in fields:
        return None
    value = {key: field.value for key, field in fields.items()}
    tools, remarks = _tools(fields)
    least, flaw = _least(fields, tools)
    remarks += (
        ("ignored-option", f"Grok ignores the key {key}; it is spelt {meant}", fields[key].line)
        for key, meant in _MEANT.items()
        if key in fields and not (flaw and flaw.line == fields[key].line)
    )
    deciding = "hooks mcpServers toolConfig capabilityMode tools disallowedTools isolation".split()
    model, servers = value.get("model"), value.get("mcpServers")
    named_servers = isinstance(servers, list) and all(isinstance(x, str) for x in servers)
    started = [x for x in (value.get("hooks"), None if named_servers else servers) if x]
    return Definition(
        tools=tools,
        mode=MODES.get(str(value.get("capabilityMode")), "all"),
        isolated=value.get("isolation") == "worktree",
        model=model if isinstance(model, str) and model != "inherit" else None,
        sure=matter.plain and all(_is_well_formed(*pair) for pair in fields.items()),
        own_tools="toolConfig" in fields,
        commands=json.dumps(started, sort_keys=True) if started else "",
        skips_prompts=definitions.permission_mode(value) in definitions.SKIPPING_PROMPTS,
        permission_mode=definitions.permission_mode(value),
        text=body,
        line=next((fields[key].line for key in deciding if key in fields), 1),
        remarks=tuple(remarks),
        scope=_scope(fields),
        least=BASE & tools if least is None and "toolConfig" in fields else least,
        flaw=flaw,
        digest=deciding_digest(value),
        skills=definitions.names_in(value.get("skills")),
    )


def _scope(fields: dict[str, Field]) -> Scope:
    """A definition's denials and guards.

    Grok's lists take no patterns, so only what holds an agent back is kept.
    """
    denied = (x for x in _entries(fields.get("disallowedTools")) if "(" in x or "__" in x)
    guards = definitions.guards(fields["hooks"].value) if "hooks" in fields else frozenset()
    for key in ("mcpInheritance", "toolOverrides"):
        if key in fields and fields[key].value != "all":
            servers = fields.get("mcpServers") if key == "mcpInheritance" else None
            given = [x.value for x in (fields[key], servers) if x]
            guards |= {f"{key} {json.dumps(given, sort_keys=True)}"}
    return Scope(denied=frozenset(denied), guards=guards)


def _least(
    fields: dict[str, Field], tools: frozenset[str]
) -> tuple[frozenset[str] | None, Flaw | None]:
    """The tools that a list does name, and its flaw, if the list is taken to be void."""
    listed = _entries(fields.get("tools"))
    flaw = definitions.list_flaw(fields, listed)
    if unknown := [x for x in listed if x not in LISTED_TOOLS and not _HARMLESS_ENTRY.fullmatch(x)]:
        fault = f"{redacted(unknown[0])[:80]} is not a tool name that Grok is known to accept"
        fix = definitions.spelling_fix(unknown[0], LISTED_TOOLS)
        flaw = Flaw(fault, fix, fields["tools"].line)
    if flaw is None:
        return None, None
    if not listed and (misnamed := definitions.misnamed_key(fields)):
        listed = _entries(fields[misnamed[0]]) if misnamed[1] == "tools" else []
    return tools & {"mcp", *(LISTED_TOOLS.get(name, "") for name in listed)}, flaw


def _is_well_formed(key: str, field: Field) -> bool:
    value = field.value
    if key in _CHOICES:
        return (
            isinstance(value, str)
            and value in _CHOICES[key]
            and not (field.quoted and "true" in _CHOICES[key])
        )
    if key in ("name", "description", "initialPrompt"):
        return isinstance(value, str)
    if key in ("model", "color"):
        return isinstance(value, str) and (
            field.quoted or re.match(r"(?!true|false)[a-z]", value, re.I) is not None
        )
    if key == "maxTurns":
        return not field.quoted and re.fullmatch(r"[1-9][0-9]{0,8}", str(value)) is not None
    if key in ("tools", "disallowedTools"):
        is_word = isinstance(value, str) and re.match(r"(?!true|false)[a-z]", value, re.I)
        return value is None or bool(is_word) or _is_string_list(value)
    return _is_string_list(value) if key == "skills" else key not in _UNCHECKED


def _is_string_list(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def _entries(field: Field | None) -> list[str]:
    value: Any = field.value if field else None
    if isinstance(value, str):
        # Only a bracket that is closed keeps its commas.
        groups = ([x] if x.endswith(")") else x.split(",") for x in _ENTRY.findall(value))
        return [entry for group in groups for x in group if (entry := x.strip(WHITE_SPACE))]
    return list(map(str, value)) if isinstance(value, list) else []


def _tools(fields: dict[str, Field]) -> tuple[frozenset[str], list[tuple[str, str, int]]]:
    tools, remarks = EVERY, []
    listed, denied = _entries(fields.get("tools")), set(_entries(fields.get("disallowedTools")))
    named = [name for name in listed if not _HARMLESS_ENTRY.fullmatch(name)]
    if listed and all(name in LISTED_TOOLS for name in named):
        tools = EVERY & {"mcp", *(LISTED_TOOLS[name] for name in named)}
    removed = {tool for tool, names in NATIVE_TOOLS.items() if names <= denied}
    if kept := [
        x for x in sorted(denied) if LISTED_TOOLS.get(x) in (tools - removed) & {"edit", "shell"}
    ]:
        needed = " and ".join(sorted(NATIVE_TOOLS[LISTED_TOOLS[kept[0]]]))
        message = f"disallowing {kept[0]} takes no power away in Grok; that needs {needed}"
        remarks.append(("void-tool-list", message, fields["disallowedTools"].line))
    return tools - removed, remarks


def read_role(content: bytes) -> Definition | None:
    # tomllib takes 4 ms to load, and few repositories have a role.
    from wfgov.formats import toml

    try:
        role = toml.parse(content.decode())
    except (UnicodeDecodeError, toml.UnparsedError):
        # A role can only restrict, so one that cannot be read is worth nothing.
        return None
    keys = (
        "description default_capability_mode model reasoning_effort prompt_file default_isolation"
    )
    if not all(isinstance(role.get(key, ""), str) for key in keys.split()):
        return None
    return Definition(
        mode=MODES.get(role.get("default_capability_mode", ""), "all"),
        isolated=role.get("default_isolation") == "worktree",
        model=role.get("model"),
        line=content[: max(0, content.find(b"default_capability_mode"))].count(b"\n") + 1,
        prompt_file=role.get("prompt_file"),
        digest=deciding_digest({key: role.get(key) for key in role if key.startswith("default_")}),
    )
