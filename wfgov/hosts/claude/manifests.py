"""What the manifests of plugins and marketplaces say about where workflows and agents lie."""

from __future__ import annotations

import json
import re
from functools import lru_cache
from typing import Any, NamedTuple

from wfgov.formats.lists import ListReader
from wfgov.tree import UnreadableError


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


def _marketplace(fields: dict[str, Any]) -> Marketplace:
    owner = fields.get("owner")
    said = map(str, owner.values() if isinstance(owner, dict) else [owner])
    return Marketplace(
        frozenset(x.rstrip("/").rpartition("/")[2].casefold() for x in said),
        _text(table(fields.get("metadata")).get("pluginRoot")),
        tuple(map(entry_of, listed(fields.get("plugins")))),
    )


def _json_or_none(content: bytes) -> object:
    try:
        # The spaces keep a NUL from passing for a sign of UTF-16.
        return parsed(b"    " + content)
    except UnreadableError:
        return None


def _entry_in(text: bytes) -> Entry | None:
    found = _json_or_none(text)
    return None if found is None else entry_of(found)


_ENTRIES = ListReader("plugins", _json_or_none, _entry_in)


@lru_cache(16)
def _without_entries(text: bytes) -> Marketplace:
    return _marketplace(table(parsed(text)))


def marketplace_of(content: bytes) -> Marketplace:
    """Raises UnreadableError."""
    if not (cut := _ENTRIES.cut(content)):
        return _marketplace(table(parsed(content)))
    before, entries, after = cut
    return _without_entries(before + after)._replace(entries=tuple(entries))
