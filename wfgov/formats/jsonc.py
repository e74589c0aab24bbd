"""Reads JSON as JavaScript does, and remembers where each key is."""

from __future__ import annotations

import json
import re
from typing import Any, NamedTuple

from wfgov.formats import conflicts
from wfgov.formats.source import Lines, ParseError
from wfgov.model.permissions import Spot

_MAX_BYTES = 4 << 20
_MAX_DEPTH = 100
_MAX_VALUES = 100_000
_SPACE = re.compile(r"[ \t\r\n]*")
_SCALAR = re.compile(r"true|false|null|-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?")
_WORDS = {"true": True, "false": False, "null": None}
_EXTRAS = re.compile(
    r'("(?:[^"\\]++|\\.)*+"?)|//[^\n]*|/\*.*?(?:\*/|\Z)|,(?=[ \t\r\n]*[}\]])', re.S
)
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")
_DECODER = json.JSONDecoder()


class Object(dict[str, Any]):
    """A JSON object that knows where its values stand.

    Its accessors take a value of the wrong type for an absent one.
    """

    def __init__(self, lines: Lines | None = None, start: int = 0) -> None:
        self._lines, self.start = lines, start
        self.offsets: dict[str, int] = {}

    def spot(self, key: str = "", path: str = "") -> Spot:
        """Where a key's value starts, or else the object itself."""
        offset = self.offsets.get(key, self.start)
        return Spot(*(self._lines.locate(offset) if self._lines else (1, 1)), path)

    def text(self, key: str) -> str:
        return value if isinstance(value := self.get(key), str) else ""

    def number(self, key: str) -> float | None:
        value = self.get(key)
        return value if isinstance(value, int | float) and not isinstance(value, bool) else None

    def child(self, key: str) -> Object:
        value = self.get(key)
        return value if isinstance(value, Object) else Object(self._lines, self.start)

    def array(self, key: str) -> list[Any]:
        return value if isinstance(value := self.get(key), list) else []

    def texts(self, key: str) -> list[str]:
        return [item for item in self.array(key) if isinstance(item, str)]

    def children(self, key: str) -> list[Object]:
        return [item for item in self.array(key) if isinstance(item, Object)]


class Array(list[Any]):
    """A JSON array that knows where its items stand."""

    def __init__(self, lines: Lines) -> None:
        self._lines = lines
        self.offsets: list[int] = []

    @property
    def lines(self) -> list[int]:
        return [self._lines.locate(offset)[0] for offset in self.offsets]


class Unparsed(NamedTuple):
    reason: str
    """Completes "The file ..."."""
    spot: Spot = Spot(1)
    past_limits: bool = False
    """The limit is wfgov's own, so a host may well read the file."""


class _LimitError(ParseError):
    pass


def written(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, sort_keys=True)


def is_surely_small(content: bytes) -> bool:
    """Whether a file is within the limits on size and on values, as seen without parsing it."""
    return len(content) <= _MAX_BYTES and sum(map(content.count, b",[{")) < _MAX_VALUES


def parse(content: bytes, comments: bool = False, depth: int = 0) -> Object | Unparsed:
    """The JSON object in a file, or why there is none.

    With `comments`, a comma may also stand directly before a closing bracket. A part of a file
    starts at a `depth`.
    """
    if len(content) > _MAX_BYTES:
        reason = f"is larger than {_MAX_BYTES >> 20} MiB, the most that wfgov reads of JSON"
        return Unparsed(reason, past_limits=True)
    text = content.decode(errors="replace")
    if text.startswith("\ufeff"):
        return Unparsed("starts with a byte-order mark, which is not JSON")
    if content.startswith((b"\xff\xfe", b"\xfe\xff")):
        return Unparsed("is UTF-16; save it as UTF-8")
    lines = Lines(text)
    if comments:
        text = _EXTRAS.sub(lambda match: match[1] or " " * len(match[0]), text)
    parser = _Parser(text, lines)
    try:
        value = parser.value(depth)
        if parser.peek():
            raise ParseError("there is text after the value", parser.pos)
    except _LimitError as error:
        return Unparsed(error.message, Spot(*lines.locate(error.pos)), past_limits=True)
    except ParseError as error:
        if line := conflicts.conflict_line(text):
            return Unparsed(conflicts.REASON, Spot(line))
        return Unparsed(f"is not valid JSON: {error.message}", Spot(*lines.locate(error.pos)))
    return value if isinstance(value, Object) else Unparsed("does not hold a JSON object")


class _Parser:
    def __init__(self, text: str, lines: Lines) -> None:
        self._text, self._lines, self._left = text, lines, _MAX_VALUES
        self.pos = 0

    def peek(self) -> str:
        space = _SPACE.match(self._text, self.pos)
        self.pos = space.end() if space else self.pos
        return self._text[self.pos : self.pos + 1]

    def _take(self, *expected: str) -> str:
        if (found := self.peek()) not in expected:
            raise ParseError(f"expected {' or '.join(map(repr, expected))}", self.pos)
        self.pos += 1
        return found

    def value(self, depth: int) -> Any:
        self._left -= 1
        if depth > _MAX_DEPTH or self._left < 0:
            what = f"{_MAX_VALUES:,} values" if self._left < 0 else f"{_MAX_DEPTH} levels"
            raise _LimitError(f"has more than {what}, the most that wfgov reads", self.pos)
        first = self.peek()
        if first == '"':
            return self._string()
        if first in ("{", "["):
            return self._object(depth) if first == "{" else self._array(depth)
        if not (match := _SCALAR.match(self._text, self.pos)):
            raise ParseError("expected a value", self.pos)
        self.pos = match.end()
        if match[0] in _WORDS:
            return _WORDS[match[0]]
        number = float(match[0])
        return int(number) if number.is_integer() and abs(number) < 2**53 else number

    def _string(self) -> str:
        if self.peek() != '"':
            raise ParseError("expected a key in double quotes", self.pos)
        try:
            text, self.pos = _DECODER.raw_decode(self._text, self.pos)
        except json.JSONDecodeError as error:
            message = re.sub(r"(?: starting)? at$", "", error.msg).lower()
            raise ParseError(message, error.pos) from None
        return _LONE_SURROGATE.sub("\ufffd", text)

    def _closes(self, bracket: str) -> bool:
        self.pos += 1
        return self.peek() == bracket and bool(self._take(bracket))

    def _array(self, depth: int) -> list[Any]:
        items, done = Array(self._lines), self._closes("]")
        while not done:
            self.peek()
            items.offsets.append(self.pos)
            items.append(self.value(depth + 1))
            done = self._take(",", "]") == "]"
        return items

    def _object(self, depth: int) -> Object:
        found = Object(self._lines, self.pos)
        done = self._closes("}")
        while not done:
            key = self._string()
            self._take(":")
            self.peek()
            found.offsets[key] = self.pos
            found[key] = self.value(depth + 1)
            done = self._take(",", "}") == "}"
        return found
