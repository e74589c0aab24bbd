"""Reads a long JSON list by its items. A history has thousands of versions that differ in one."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class ListReader(Generic[T]):
    """For the list of objects under one key of a file's top level.

    The indentation is only a guess at where items end. If every piece parses, it was right.
    """

    def __init__(
        self, key: str, parse: Callable[[bytes], Any], read: Callable[[bytes], T | None]
    ) -> None:
        """`parse` gives a text's JSON, and `read` what an item means: None if it does not parse."""
        self._key, self._parse, self._read = key, parse, lru_cache(8192)(read)
        self._first = re.compile(rb'"%b"\s*:\s*\[([ \t\r\n]*)\{' % key.encode())
        self._surrounds = lru_cache(16)(self._is_frame)
        self._last: tuple[bytes, list[bytes], list[Any]] = b"", [], []
        """The last version's separator, its pieces, each with that at its end, and its items."""

    def cut(self, content: bytes) -> tuple[bytes, list[T], bytes] | None:
        """The text before the items, the items, and the text after. None if it must be read whole.

        An item is given to `read` with the white space that stands before it.
        """
        if not (first := self._first.search(content)):
            return None
        space = first[1]
        end = content.rfind(space + b"}") + len(space)
        before, after = content[: first.start(1)], content[end + 1 :]
        if end < first.end() or not self._surrounds(before, after):
            return None
        items = self._items(content[first.end() : end], space)
        return (before, items, after) if all(items) else None

    def _is_frame(self, before: bytes, after: bytes) -> bool:
        """Whether the gap is all of the key's list, and of no other."""
        empty, filled = (self._parse(before + gap + after) for gap in (b"", b"0"))
        return all(
            isinstance(found, dict) and found.get(self._key) == expected
            for found, expected in ((empty, []), (filled, [0]))
        )

    def _items(self, inside: bytes, space: bytes) -> list[Any]:
        separator = b"},%b{" % space
        used, pieces, items = self._last
        if used != separator:
            pieces, items = [], []
        text = inside + separator
        start, end, head, tail = 0, len(text), 0, len(pieces)
        for piece in pieces:
            if not text.startswith(piece, start):
                break
            start, head = start + len(piece), head + 1
        while tail > head and text.endswith(pieces[tail - 1], start, end):
            tail -= 1
            end -= len(pieces[tail])
        if tail < len(pieces):
            # The first of those at the end may be only the end of a longer one.
            end, tail = end + len(pieces[tail]), tail + 1
        new = text[start:end].split(separator)[:-1]
        pieces = [*pieces[:head], *(x + separator for x in new), *pieces[tail:]]
        items = [*items[:head], *(self._read(b"%b{%b}" % (space, x)) for x in new), *items[tail:]]
        self._last = separator, pieces, items
        return items
