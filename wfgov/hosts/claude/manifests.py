"""What the manifests of plugins and marketplaces say about where workflows and agents lie."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

from wfgov.tree import UnreadableError

_FIRST_ENTRY = re.compile(rb'"plugins"\s*:\s*\[([ \t\r\n]*)\{')


class Entry(NamedTuple):
    """A plugin's manifest, or its entry in a marketplace."""

    name: str | None = None
    workflows: tuple[str, ...] = ()
    agents: tuple[str, ...] = ()
    skills: tuple[str, ...] = ()
    folder: str | None = None
    """Where its source says that it lies."""
    owners: frozenset[str] | None = None
    """For a source that names a repository: whose that is, if the address tells."""


class Marketplace(NamedTuple):
    owners: frozenset[str]
    base: str | None
    entries: tuple[Entry, ...]


def parsed(content: bytes) -> object:
    """A file's JSON, read as leniently as JavaScript does. Raises UnreadableError."""
    try:
        return json.loads(content.decode(json.detect_encoding(content), "replace"), parse_int=float)
    except json.JSONDecodeError as error:
        raise UnreadableError(f"is not valid JSON, at line {error.lineno}") from None
    except RecursionError:
        raise UnreadableError("nests too deeply for wfgov") from None


def listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value]


def table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _text(value: object) -> str | None:
    return value if isinstance(value, str) else None


def entry_of(value: object) -> Entry:
    fields = table(value)
    workflows, agents, skills = (
        tuple(x for x in listed(fields.get(key)) if isinstance(x, str))
        for key in ("workflows", "agents", "skills")
    )
    source = table(fields.get("source"))
    folder, owners = _text(fields.get("source")), None
    if (address := _text(source.get("repo") or source.get("url"))) is not None:
        folder = str(source.get("path") or ".")
        owners = frozenset(re.split("[/:]", address.casefold())[-2:-1])
    return Entry(_text(fields.get("name")), workflows, agents, skills, folder, owners)


def marketplace_of(content: bytes) -> Marketplace:
    """Raises UnreadableError."""
    with suppress(UnreadableError):
        if found := _by_entry(content):
            return found
    return _marketplace(table(parsed(content)))


def _marketplace(fields: dict[str, Any]) -> Marketplace:
    owner = fields.get("owner")
    said = map(str, owner.values() if isinstance(owner, dict) else [owner])
    return Marketplace(
        frozenset(x.rstrip("/").rpartition("/")[2].casefold() for x in said),
        _text(table(fields.get("metadata")).get("pluginRoot")),
        tuple(map(entry_of, listed(fields.get("plugins")))),
    )


def _by_entry(content: bytes) -> Marketplace | None:
    """Parses only the entries that are new. A history has thousands of versions that differ in one.

    The indentation is only a guess at where entries end. If every piece parses, it was right.
    """
    first = _FIRST_ENTRY.search(content)
    if not first or json.detect_encoding(content) != "utf-8":
        return None
    end = content.rfind(first[1] + b"}") + len(first[1])
    if end < first.end() or not (frame := _frame(content[: first.end() - 1], content[end + 1 :])):
        return None
    pieces = content[first.end() : end].split(b"},%b{" % first[1])
    return frame._replace(entries=tuple(map(_piece, pieces)))


@lru_cache(16)
def _frame(before: bytes, after: bytes) -> Marketplace | None:
    """The rest of a marketplace, if the gap is all of its list of plugins, and of no other list."""
    empty, filled = (table(parsed(before + gap + after)) for gap in (b"", b"0"))
    is_list = empty.get("plugins") == [] and filled.get("plugins") == [0]
    return _marketplace(empty) if is_list else None


@lru_cache(8192)
def _piece(inside: bytes) -> Entry:
    # The spaces keep a NUL from passing for a sign of UTF-16.
    return entry_of(parsed(b"  {%b}" % inside))
