"""Reads the powers in skills, commands and agent definitions. Their prose is no power."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import NamedTuple

from wfgov.formats.frontmatter import Field, read_front_matter
from wfgov.hosts.scripts.skills import decoded, inline_commands
from wfgov.hosts.setup import claims, handlers
from wfgov.hosts.setup.claims import Claim, Command, digest_of, unknown, unsure
from wfgov.hosts.setup.nodes import Node, Words
from wfgov.hosts.setup.settings import Reader
from wfgov.model.setup import PowerKind

_OPENING = re.compile(r"\s*---")
_BLOCK = re.compile(r"^(?![\s#-]).*(?:\n(?=[\s#-]).*)*", re.M)
"""A key at the left margin, with the lines that belong to it."""
_KEY = re.compile(r"""['"]?([\w-]+)['"]?[ \t]*:""")
_ONE_LINE = re.compile(r"^([A-Za-z_-]+):[ \t]++(.+)$", re.M)
_ANCHOR = re.compile(r"[&*][\w-]+(?:\s|\Z)")
_HIDDEN_KEY = re.compile(
    r"""(?:^[ \t]*|[{,][ \t]*)(?:\?\s|<<\s*:|\*[\w-]+[ \t]+:|"(?=[^"\n]*\\[xuU])[^"\n]*+"\s*:)""",
    re.M,
)
"""The ways of YAML to give a key without spelling it."""
_TOOL = re.compile(r"(?:[^\s,(]|\([^)]*\)?)+")


class Summary(NamedTuple):
    """What may be cached of a file."""

    claims: tuple[Claim, ...] = ()
    withheld: bool = False
    """A command in it may hold a secret, so the file has to be read again."""


def _rules(kind: PowerKind, key: str, node: Node) -> Iterator[Claim]:
    for entry in node.entries():
        if not isinstance(entry.value, str):
            yield unknown(key, entry)
        for text in _TOOL.findall(entry.text):
            yield claims.rule(kind, text, entry.line)


def _servers(key: str, node: Node) -> Iterator[Claim]:
    for entry in node.entries():
        if name := entry.text:
            value = f"{name}: as configured elsewhere"
            yield Claim("server", value, entry.line, digest_of(name), name)
        elif entry.get("name").text:
            yield handlers.server("server", entry.get("name").text, entry)
        else:
            yield from handlers.servers("server", key, entry)


_LATE_START = "has a byte-order mark or a blank before its front matter; start it with ---"
_OF_SKILLS: dict[str, Reader] = {
    "allowed-tools": partial(_rules, "allow"),
    "disallowed-tools": partial(_rules, "deny"),
    "hooks": handlers.hooks,
}
_OF_DEFINITIONS: dict[str, Reader] = {
    "hooks": handlers.hooks,
    "mcpServers": _servers,
    "permissionMode": claims.mode,
}


def skill(content: bytes) -> list[Claim]:
    """The claims of a skill or a command."""
    text = decoded(content)
    found = _front_matter(content, _OF_SKILLS)
    is_powershell = bool(re.search(r"^shell:\W*powershell", text, re.M | re.I))
    for line, number in inline_commands(text):
        command, digest = Command(line), digest_of(line, is_powershell)
        found.append(Claim("command", handlers.shown(command), number, digest, commands=(command,)))
    return found


def definition(content: bytes) -> list[Claim]:
    return _front_matter(content, _OF_DEFINITIONS)


def skill_summary(content: bytes) -> Summary:
    return _summary(skill(content))


def definition_summary(content: bytes) -> Summary:
    return _summary(definition(content))


def _summary(found: list[Claim]) -> Summary:
    if any(handlers.may_hold_secret(x) for claim in found for x in claim.commands):
        return Summary(withheld=True)
    return Summary(tuple(found))


def _front_matter(content: bytes, readers: Mapping[str, Reader]) -> list[Claim]:
    """What any host's reading of the front matter grants, and what all of them restrict."""
    text = decoded(content)
    opening = _OPENING.match(text)
    if opening is None:
        return []
    start = opening.end()
    read = partial(_header, readers, text.count("\n", 0, start))
    # One host ends it at any three dashes, and another only at the start of a line.
    ends = {text.find("---", start), text.find("\n---", start) + 1}
    readings = [read(text[start:end]) for end in sorted(ends) if end >= start]
    found = [claim for reading in readings for claim in reading]
    # Behind a byte-order mark or a blank line, a host may find none at all.
    sure = set(found).intersection(*readings) if content.startswith(b"---") else set()
    why = "has --- within its front matter" if content.startswith(b"---") else _LATE_START
    return [x for claim in found for x in ([claim] if claim in sure else unsure([claim], why))]


def _header(readers: Mapping[str, Reader], first_line: int, header: str) -> list[Claim]:
    named = re.compile(rf"""(?:{"|".join(readers)})['"]?\s*:""")
    if not (any(key in header for key in readers) or "\\" in header):
        return []
    read = partial(_fields, readers, Words(header, first_line + 1))
    fields = _parsed(header, first_line) or _parsed(_ONE_LINE.sub(_quoted, header), first_line)
    if fields is not None:
        return list(read(fields))
    # A host may refuse it, or be more lenient still. So each key is read by itself.
    found: list[Claim] = []
    line, seen, is_obscure = first_line, 0, bool(_HIDDEN_KEY.search(header))
    for block in _BLOCK.finditer(header):
        line, seen = line + header.count("\n", seen, block.start()), block.start()
        key = _KEY.match(block[0])
        if key and key[1] in readers:
            fields = _parsed(block[0], line) or _parsed(_ONE_LINE.sub(_quoted, block[0]), line)
            found += read(fields or {})
            is_obscure |= fields is None
    rest = _BLOCK.sub(lambda x: "" if (k := _KEY.match(x[0])) and k[1] in readers else x[0], header)
    if is_obscure or named.search(rest):
        found.append(unknown("front matter that is not plain YAML", Node(header, first_line + 1)))
    return list(unsure(found, "has front matter that is not plain YAML"))


def _parsed(text: str, first_line: int) -> dict[str, Field] | None:
    matter = read_front_matter(text, first_line)
    return matter.fields if matter and matter.plain and "<<" not in matter.fields else None


def _quoted(line: re.Match[str]) -> str:
    """A line as Claude Code mends it: a value that YAML refuses is taken as text."""
    key, value = line[1], line[2].rstrip(" \t")
    is_open = value[0] in "[{\"'" and line.string[line.end() + 1 : line.end() + 2] in (" ", "\t")
    if is_open or _ANCHOR.match(value) or _parsed(line[0], 0):
        return line[0]
    return f"{key}: {json.dumps(value, ensure_ascii=False)}"


def _fields(
    readers: Mapping[str, Reader], words: Words, fields: dict[str, Field]
) -> Iterator[Claim]:
    for key, field in fields.items():
        if key in readers and field.value:
            yield from readers[key](key, Node(field.value, field.line, words))


class Format(NamedTuple):
    summary: Callable[[bytes], Summary]
    read: Callable[[bytes], list[Claim]]


SKILL = Format(skill_summary, skill)
DEFINITION = Format(definition_summary, definition)
