"""A value of a JSON, TOML or YAML file together with its line, so that one reader serves all."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterator
from typing import Any, NamedTuple

from wfgov.formats import jsonc

_WORD = re.compile(r"""([\w-]+)|"([^"]*)"|'([^']*)'|(?<!\S)#.*""")
"""A comment is matched, and gives no word."""


class Words:
    """The lines of a text's keys and strings, for parsers that keep no positions."""

    def __init__(self, text: str, first_line: int = 1) -> None:
        self._lines: dict[str, list[int]] = {}
        for number, line in enumerate(text.split("\n"), first_line):
            for word in [*map("".join, _WORD.findall(line)), line.strip(" \t-")]:
                self._lines.setdefault(word, []).append(number)

    def line(self, word: object, start: int) -> int:
        """The first line from `start` on that has the word, or else `start`."""
        lines = self._lines.get(word, []) if isinstance(word, str) else []
        at = bisect_left(lines, start)
        return lines[at] if at < len(lines) else start


class Node(NamedTuple):
    value: Any
    line: int = 1
    words: Words | None = None

    @property
    def text(self) -> str:
        return self.value if isinstance(self.value, str) else ""

    @property
    def is_table(self) -> bool:
        return isinstance(self.value, dict)

    @property
    def is_empty(self) -> bool:
        return self.value in (None, "", [], {})

    def get(self, key: str) -> Node:
        """The value under a key. It is None if there is no such key, or this is no table."""
        if not self.is_table or key not in self.value:
            return Node(None, self.line)
        if isinstance(self.value, jsonc.Object):
            return Node(self.value[key], self.value.spot(key).line)
        return Node(self.value[key], self._line_of(key), self.words)

    def fields(self) -> Iterator[tuple[str, Node]]:
        return ((key, self.get(key)) for key in (self.value if self.is_table else ()))

    def entries(self) -> list[Node]:
        """The items of a list. Any other value but None is its own only item."""
        if isinstance(self.value, jsonc.Array):
            return [*map(Node, self.value, self.value.lines)]
        if isinstance(self.value, list):
            return [Node(item, self._line_of(item), self.words) for item in self.value]
        return [] if self.value is None else [self]

    def without(self, *keys: str) -> dict[str, Any]:
        """A table's values, but for these keys, comments and empty values."""
        return {
            key: node.value
            for key, node in self.fields()
            if key not in keys and not is_comment(key) and not node.is_empty
        }

    def _line_of(self, word: object) -> int:
        return self.words.line(word, self.line) if self.words else self.line


def is_comment(key: str) -> bool:
    """JSON has no comments, so people write keys such as these, which no host would choose."""
    return key.startswith(("_", "//", "#", "$")) or key in ("comment", "comments", "note", "notes")
