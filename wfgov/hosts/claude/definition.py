"""Reads one agent definition."""

from __future__ import annotations

import json
import re
from typing import Any, NamedTuple

from wfgov.formats import conflicts
from wfgov.formats.frontmatter import Field, FrontMatter, read_front_matter
from wfgov.hosts.claude import tools
from wfgov.hosts.scripts import definitions
from wfgov.hosts.scripts.definitions import Flaw, deciding_digest
from wfgov.model.permissions import EVERY_TOOL, NO_SCOPE, Scope
from wfgov.support.cache import remembered
from wfgov.support.secrets import redacted

_MATTER = re.compile(r"\s*---[^\S\n]*\n(.*?)^---[^\n]*\n?(.*)", re.S | re.M)
_NAME = re.compile(r"^name:[ \t]*['\"]?([^\r\n'\"]+)", re.M)


class Definition(NamedTuple):
    name: str | None = None
    scope: Scope = Scope()
    least: Scope = Scope()
    """The narrowest way in which the host may read it."""
    isolated: bool = False
    may_be_isolated: bool = False
    """It asks for a worktree, in front matter that the host may read otherwise."""
    model: str | None = None
    sure: bool = True
    """False if the host may skip it, so that the next in line applies."""
    commands: str = ""
    """Its hooks and MCP servers, which run outside any agent."""
    skips_prompts: bool = False
    permission_mode: str = ""
    text: str = ""
    line: int = 1
    remarks: tuple[tuple[str, str, int], ...] = ()
    opaque: bool = False
    """Not even its name can be told, so it may define any type."""
    flaw: Flaw | None = None
    digest: str = ""
    """Of all in it that is not prose."""
    skills: tuple[str, ...] = ()
    observers: tuple[str, ...] = ()
    """Types that are started whenever this one runs."""
    listed: tuple[str, ...] = ()
    """Its `tools`, as they are written."""


UNREADABLE = Definition(
    least=NO_SCOPE,
    sure=False,
    commands="whatever a definition that wfgov cannot read starts",
    skips_prompts=True,
    opaque=True,
    flaw=Flaw("wfgov cannot read this definition", "make it a plain file with plain YAML", 1),
)


def read_definition(content: bytes) -> Definition | None:
    """The agent that a file defines; None for a file with no front matter."""
    return remembered("claude-agent", content, lambda: _definition(content))


def _definition(content: bytes) -> Definition | None:
    text = content.decode("utf-8-sig", "replace").replace("\r\n", "\n")
    match = _MATTER.match(text)
    if match is None:
        return _unparsed(text, "") if text.lstrip().startswith("---") else None
    header, body = match[1], match[2].strip()
    first_line = text.count("\n", 0, match.start(1))
    matter, colon = read_front_matter(header, first_line), None
    if not _is_plain(matter) and (mended := definitions.mended_description(header, first_line)):
        matter, colon = read_front_matter(mended[0], first_line), mended[1]
    if matter is None or not matter.plain:
        return _unparsed(header, body)
    if "<<" in matter.fields:
        return UNREADABLE._replace(text=body, digest=deciding_digest({}, header))
    skipped = colon or _why_skipped(content, header, matter.fields)
    found = _parsed(matter.fields, skipped)._replace(text=body)
    # A lenient parser reads the rest of it in ways of its own.
    if colon:
        return found._replace(scope=Scope(), isolated=False, may_be_isolated=found.isolated)
    return found


def _is_plain(matter: FrontMatter | None) -> bool:
    return matter is not None and matter.plain


def _why_skipped(content: bytes, header: str, fields: dict[str, Field]) -> Flaw | None:
    """Why the host may skip a definition, if it may.

    The host may not find front matter behind a mark or a blank, and may end it at any `---`.
    """
    if not content.startswith(b"---"):
        blank = Flaw("the front matter does not start the file", "remove what is before it", 1)
        return definitions.mark_flaw(content) or blank
    if "---" in header:
        line = header.count("\n", 0, header.index("---")) + 2
        return Flaw("the front matter may end at these three dashes", "remove them", line)
    for key in ("name", "description"):
        if not _is_text(fields.get(key)):
            line = fields[key].line if key in fields else 1
            return Flaw(f"the definition has no text as its {key}", "give it one", line)
    return None


def _parsed(fields: dict[str, Field], skipped: Flaw | None) -> Definition:
    value: dict[str, Any] = {key: field.value for key, field in fields.items()}
    scope, least, flaw = _scopes(fields, value)
    name, model, servers = value.get("name"), value.get("model"), value.get("mcpServers")
    named_servers = isinstance(servers, list) and all(isinstance(x, str) for x in servers)
    started = [x for x in (value.get("hooks"), None if named_servers else servers) if x]
    deciding = "tools disallowedTools hooks mcpServers permissionMode memory isolation".split()
    in_vain = None if flaw else tools.denies_in_vain(scope)
    restricts = "tools" in fields or "disallowedTools" in fields
    return Definition(
        name=name.strip() if isinstance(name, str) else None,
        scope=scope,
        least=least,
        isolated=value.get("isolation") == "worktree",
        model=model if isinstance(model, str) and model != "inherit" else None,
        sure=skipped is None,
        commands=json.dumps(started, sort_keys=True) if started else "",
        skips_prompts=definitions.permission_mode(value) in definitions.SKIPPING_PROMPTS,
        permission_mode=definitions.permission_mode(value),
        line=next((fields[key].line for key in deciding if key in fields), 1),
        remarks=(("void-tool-list", in_vain, fields["disallowedTools"].line),) if in_vain else (),
        flaw=flaw or (skipped if restricts else None),
        digest=deciding_digest(value, skipped and skipped.fault),
        skills=definitions.names_in(value.get("skills")),
        observers=definitions.names_in(value.get("observer")),
        listed=tuple(tools.entries(value.get("tools"))),
    )


def _scopes(fields: dict[str, Field], value: dict[str, Any]) -> tuple[Scope, Scope, Flaw | None]:
    """The widest and the narrowest reading of its tools, and why they differ."""
    listed, denied = tools.entries(value.get("tools")), tools.entries(value.get("disallowedTools"))
    guards = definitions.guards(value.get("hooks"))
    flaw = definitions.list_flaw(fields, listed) or _unknown_tool(fields, listed)
    names = _server_names(value.get("mcpServers"))
    servers = [f"mcp__{name}" for name in names]
    brings = frozenset(f"names the MCP server {name}" for name in names)
    added = ["Read", "Write", "Edit"] if value.get("memory") else []
    meant, meant_denied = listed or [EVERY_TOOL] * ("tools" not in fields), denied
    if not listed and (misnamed := definitions.misnamed_key(fields)):
        given = tools.entries(value[misnamed[0]])
        meant, meant_denied = (given, denied) if misnamed[1] == "tools" else (meant, denied + given)
    least = tools.scope_of([*filter(tools.is_known, meant), *added], meant_denied, guards)
    least = least._replace(brings=brings)
    if flaw:
        return tools.scope_of([EVERY_TOOL], denied, guards)._replace(brings=brings), least, flaw
    # Whether a denial outranks what `memory` and `mcpServers` switch on is not known.
    if EVERY_TOOL in least.tools:
        return least, least, None
    least = least._replace(tools=least.tools.union(added))
    # Nor is it known whether a server's tools come with it, if `tools` leaves them out.
    return least._replace(tools=least.tools.union(servers)), least, None


def _unknown_tool(fields: dict[str, Field], listed: list[str]) -> Flaw | None:
    unknown = next((x for x in listed if not tools.is_known(x)), None)
    if unknown is None:
        return None
    fault = f"{redacted(unknown)[:80]} is no tool that wfgov knows"
    return Flaw(fault, definitions.spelling_fix(unknown, tools.KNOWN), fields["tools"].line)


def _server_names(servers: object) -> list[str]:
    if not servers:
        return []
    given = servers if isinstance(servers, list) else [servers]
    return [str(name) for x in given for name in (x if isinstance(x, dict) else [x])] or ["*"]


def _is_text(field: Field | None) -> bool:
    if field is None or not isinstance(field.value, str) or not field.value.strip():
        return False
    return field.quoted or not re.fullmatch(r"true|false|[-+.\d]\S*", field.value, re.I)


def _unparsed(header: str, body: str) -> Definition:
    """The definition assumed for front matter that was not parsed.

    It restricts nothing, and a more lenient parser may still find what it adds.
    """
    names, digest = _NAME.findall(header), deciding_digest({}, header)
    if len(names) != 1 or not re.fullmatch(r"\w[\w .-]*", names[0]):
        return UNREADABLE._replace(text=body, digest=digest)
    # An escape can spell any key.
    starts = re.search(r"hooks['\"]?\s*:|mcpServers|\\[xuU]", header)
    flaw = Flaw("the front matter is not plain YAML", "quote its texts, and repeat no key", 1)
    if line := conflicts.conflict_line(header):
        flaw = Flaw(f"the front matter {conflicts.REASON}", "resolve it", line + 1)
    return Definition(
        name=names[0].strip(),
        least=NO_SCOPE,
        sure=False,
        commands=header if starts else "",
        skips_prompts="permissionMode" in header,
        text=body,
        flaw=flaw if definitions.seems_to_restrict(header) else None,
        digest=digest,
        skills=_words_under("skills", header),
        observers=_words_under("observer", header),
    )


def _words_under(key: str, header: str) -> tuple[str, ...]:
    values = re.findall(rf"^['\"]?{key}['\"]?[ \t]*:(.*(?:\n[ \t-].*)*)", header, re.M)
    return tuple(dict.fromkeys(re.findall(r"\w[\w.:-]*", " ".join(values))))
