"""Edits of a script's text that set a mode, and leave comments and layout as they are."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from wfgov.formats.source import Lines, ParseError
from wfgov.hosts.grok.tools import MODES
from wfgov.lang.rhai.lexer import RAW, TEXT, tokenise
from wfgov.model.choices import Mode
from wfgov.model.permissions import Spot

_KEY = "capability_mode"
_OPENERS = frozenset({"(", "[", "?[", "{", "#{"})
_CLOSERS = frozenset({")", "]", "}"})
_NAME = re.compile(r"[A-Za-z_]\w*")
_LAST_PIECE = re.compile(r"(?:[^`]|``)*+`")
_DECODED = re.compile(rf'`{_LAST_PIECE.pattern}|(#+)".*?"\1', re.S)
_PLAIN_OPERATORS = frozenset({".", "?.", "::", "??"})


class Splice(NamedTuple):
    start: int
    end: int
    text: str


def spliced(source: str, splices: Iterable[Splice]) -> str:
    parts, done = [], 0
    for start, end, text in sorted(splices):
        if start < done:
            raise ParseError("two edits overlap", start)
        parts += [source[done:start], text]
        done = end
    return "".join([*parts, source[done:]])


class Script:
    """A script that compiles. An edit is empty where the text is not of the form that it needs."""

    def __init__(self, source: str) -> None:
        self._source, self._lines = source, Lines(source)
        self._tokens, self._offsets = tokenise(source)
        self._at = {offset: index for index, offset in enumerate(self._offsets)}
        self._by_place = {self._lines.locate(x): index for x, index in self._at.items()}

    def _parts(self, opener: int) -> tuple[list[range], int]:
        """The tokens of each item between two brackets, and the closing one."""
        parts, start, depth = [], opener + 1, 0
        for index in range(start, len(self._tokens)):
            token = self._tokens[index]
            if not depth and (token == "," or token in _CLOSERS):
                parts += [range(start, index)] if index > start else []
                start = index + 1
                if token != ",":
                    return parts, index
            depth += (token in _OPENERS) - (token in _CLOSERS)
        return [], opener

    def _end(self, index: int) -> int:
        """Where a token ends. A back-quoted or raw string is decoded, so it is lexed again."""
        token, start = self._tokens[index], self._offsets[index]
        if token[:1] not in (TEXT, RAW):
            return start + len(token)
        is_last_piece = self._tokens[index - 1] == "}" and self._offsets[index - 1] + 1 == start
        found = (_LAST_PIECE if is_last_piece else _DECODED).match(self._source, start)
        assert found
        return found.end()

    def _insert(self, pos: int, text: str) -> Splice:
        return Splice(pos, pos, text)

    def mode_at(self, spot: Spot) -> tuple[int, Mode] | None:
        """The token at a place and its mode, if it is a string that names one."""
        index = self._by_place.get((spot.line, spot.column))
        if index is None or self._tokens[index][:1] != '"':
            return None
        mode = MODES.get(self._tokens[index][1:-1])
        return (index, mode) if mode else None

    def rewrite(self, index: int, mode: Mode) -> Splice:
        return Splice(self._offsets[index], self._end(index), f'"{mode}"')

    def set_in_map(self, pos: int, mode: Mode) -> set[Splice]:
        """Set the key in the map that is written at an offset."""
        opener = self._at.get(pos)
        if opener is None or self._tokens[opener] != "#{":
            return set()
        entries, closer = self._parts(opener)
        for entry in entries:
            if self._tokens[entry[0]].strip('"') == _KEY:
                return self._replace_value(entry[2:], mode)
        pair = f'{_KEY}: "{mode}"'
        if not entries:
            return {self._insert(self._end(opener), f" {pair} ")}
        # After the last entry, so that no comment is parted from what it is about.
        last = entries[-1]
        has_comma, end = last.stop < closer, self._end(closer - 1)
        first = self._offsets[last[0]]
        indent = self._source[self._source.rfind("\n", 0, first) + 1 : first]
        rest = re.compile(r"[ \t]*(?://[^\r\n]*)?(?=(\r?\n))").match(self._source, end)
        if indent.strip() or not rest:
            return {self._insert(end, f" {pair}," if has_comma else f", {pair}")}
        line = f"{rest[1]}{indent}{pair}{',' * has_comma}"
        return {Splice(end, rest.end(), f"{',' * (not has_comma)}{rest[0]}{line}")}

    def _replace_value(self, value: range, mode: Mode) -> set[Splice]:
        """Replace an expression that does nothing but give a value, and holds no comment."""
        tokens = [self._tokens[x] for x in value]
        is_plain = all(
            _NAME.fullmatch(x) or x in _PLAIN_OPERATORS or x[0] in '"`' or x == "()" for x in tokens
        )
        start, end = self._offsets[value[0]], self._end(value[-1])
        is_call = "()" in tokens[1:]
        if not is_plain or is_call or re.search(r"/[/*]", self._source[start:end]):
            return set()
        return {Splice(start, end, f'"{mode}"')}

    def _arguments(self, pos: int) -> tuple[list[range], int] | None:
        """Of the call whose name is at an offset: its arguments, and its last token."""
        name = self._at.get(pos)
        if name is None or not _NAME.fullmatch(self._tokens[name]):
            return None
        if self._tokens[name + 1] == "()":
            return [], name + 1
        return self._parts(name + 1) if self._tokens[name + 1] == "(" else None

    def set_in_call(self, pos: int, mode: Mode) -> set[Splice]:
        """Give a call of `agent` options, or add the key to those that it is given."""
        call = self._arguments(pos)
        if call is None or self._tokens[self._at[pos]] != "agent":
            return set()
        arguments, last = call
        count = len(arguments) + (self._tokens[self._at[pos] - 1] in (".", "?."))
        options = f'#{{ {_KEY}: "{mode}" }}'
        if not arguments:
            return {self._insert(self._end(last) - 1, options)}
        given = arguments[-1]
        end = self._end(given[-1])
        if count == 1:
            return {self._insert(end, f", {options}")}
        inner = self._arguments(self._offsets[given[0]])
        if len(given) == 1 or (inner and inner[1] == given[-1]):
            return {self._insert(end, f" + {options}")}
        return {self._insert(self._offsets[given[0]], "("), self._insert(end, f") + {options}")}

    def set_in_result(self, pos: int, mode: Mode) -> set[Splice]:
        """Add the key to what one call of a helper returns, if that call is a whole expression."""
        call = self._arguments(pos)
        if call is None or self._tokens[call[1] + 1] not in (",", ";", *_CLOSERS):
            return set()
        if not self._gives_a_map(self._tokens[self._at[pos]]):
            return set()
        return {self._insert(self._end(call[1]), f' + #{{ {_KEY}: "{mode}" }}')}

    def _gives_a_map(self, name: str) -> bool:
        """Whether a function plainly always does. Adding a map to anything else would throw."""
        starts = [at for at, pair in enumerate(pairwise(self._tokens)) if pair == ("fn", name)]
        if len(starts) != 1:
            return False
        opener = self._tokens.index("{", starts[0])
        closer = self._parts(opener)[1]
        body = self._tokens[opener + 1 : closer]
        if not body or "return" in body:
            return False
        if body[-1] == "}":
            maps = (at for at in range(opener, closer) if self._tokens[at] == "#{")
            ends = (at for at in maps if self._parts(at)[1] == closer - 1)
            return any(self._tokens[at - 1] in ("{", ";", "}") for at in ends)
        sets = [body[at + 2] for at, pair in enumerate(pairwise(body)) if pair == (body[-1], "=")]
        return sets == ["#{"] and body[-2] in (";", "}")
