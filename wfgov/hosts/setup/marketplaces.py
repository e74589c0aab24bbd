"""A marketplace's entries. One that other versions of the file have too is read only once."""

from __future__ import annotations

from collections.abc import Iterator

from wfgov.formats import jsonc
from wfgov.formats.lists import ListReader
from wfgov.hosts.setup import sources
from wfgov.hosts.setup.claims import Claim
from wfgov.hosts.setup.nodes import Node


class Listed:
    """One entry, with what has been worked out from it."""

    def __init__(self, node: Node, breaks: int = 0) -> None:
        self.node = node
        self.breaks = breaks
        """How many lines further on the next one's text starts."""
        self.name = node.get("name").text
        self.local_path = sources.local_path(node.get("source"))
        self.claims: list[Claim] | None = None
        """What it grants by itself, if its plugin is elsewhere."""


def _listed(text: bytes) -> Listed | None:
    found = jsonc.parse(text, depth=2)
    if not isinstance(found, jsonc.Object):
        return None
    return Listed(Node(found, found.spot().line), text.count(b"\n"))


_ENTRIES = ListReader("plugins", jsonc.parse, _listed)


def by_entry(content: bytes) -> tuple[Node, list[tuple[Listed, int]]] | None:
    """A marketplace without its entries; and each of those, with what to add to its lines.

    None if it must be read whole.
    """
    if not (jsonc.is_surely_small(content) and (cut := _ENTRIES.cut(content))):
        return None
    before, entries, after = cut
    rest = jsonc.parse(before + b"\n" * sum(x.breaks for x in entries) + after)
    if not isinstance(rest, jsonc.Object):
        return None
    return Node(rest), [*_placed(entries, before.count(b"\n"))]


def _placed(entries: list[Listed], line: int) -> Iterator[tuple[Listed, int]]:
    for entry in entries:
        yield entry, line
        line += entry.breaks
