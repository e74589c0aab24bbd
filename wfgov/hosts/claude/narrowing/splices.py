"""Small edits to JavaScript, in the style of the code around them."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from tree_sitter import Node

from wfgov.lang.javascript.syntax import descendants, name_of, part, parts, string_of

KEY = "agentType"
_NOTHING = ("undefined", "null")
_TIGHT = ("identifier", "member_expression", "subscript_expression", "call_expression", "string")
_REST_OF_LINE = re.compile(rb"[ \t]*(?:/\*[^\n]*?\*/[ \t]*)*(?://[^\r\n]*)?(?=\r?\n)")


class Splice(NamedTuple):
    start: int
    end: int
    text: bytes


def spliced(content: bytes, splices: Iterable[Splice]) -> bytes | None:
    """The content with the edits made; None if two of them overlap."""
    pieces: list[bytes] = []
    end = 0
    for splice in sorted(set(splices)):
        if splice.start < end:
            return None
        pieces += content[end : splice.start], splice.text
        end = splice.end
    return b"".join([*pieces, content[end:]])


def _before(node: Node, text: str) -> Splice:
    return Splice(node.start_byte, node.start_byte, text.encode())


def _after(node: Node, text: str) -> Splice:
    return Splice(node.end_byte, node.end_byte, text.encode())


def _instead(node: Node, text: str) -> Splice:
    return Splice(node.start_byte, node.end_byte, text.encode())


def _is_type(entry: Node) -> bool:
    key = entry.child_by_field_name("key") or entry
    if key.type == "string":
        return string_of(key) == KEY
    return key.type.endswith("property_identifier") and name_of(key) == KEY


def type_entry(options: Node) -> Node | None:
    """The entry of an object that sets the type, unless a later one may replace it."""
    for entry in reversed(parts(options) if options.type == "object" else []):
        if _is_type(entry) or entry.type == "spread_element":
            return entry if _is_type(entry) else None
    return None


class Writer:
    def __init__(self, root: Node, content: bytes) -> None:
        self._content = content
        nodes = list(descendants(root))
        quotes = [content[x.start_byte] for x in nodes if x.type == "string"]
        self._quote = max("\"'", key=lambda x: quotes.count(ord(x)))
        objects = [content[x.start_byte + 1] for x in nodes if x.type == "object"]
        is_tight = sum(chr(x).isalpha() for x in objects) > objects.count(ord(" "))
        self._gap = "" if is_tight else " "

    def string(self, text: str, quote: str = "") -> str:
        quote = quote or self._quote
        return quote + re.sub(rf"[\\{quote}]", r"\\\g<0>", text) + quote

    def renamed(self, literal: Node, text: str) -> Splice:
        return _instead(literal, self.string(text, chr(self._content[literal.start_byte])))

    def braced(self, text: str) -> str:
        return f"{{{self._gap}{text}{self._gap}}}"

    def appended(self, holder: Node, text: str) -> list[Splice]:
        """Adds a last item to an object, or to a list of arguments or parameters."""
        items = parts(holder)
        if not items:
            gap, at = self._gap * (holder.type == "object"), holder.start_byte + 1
            return [Splice(at, at, f"{gap}{text}{gap}".encode())]
        last = items[-1]
        comma = next((x for x in holder.children[-2:-1] if x.type == ","), None)
        rest = _REST_OF_LINE.match(self._content, (comma or last).end_byte)
        indent = self._line_break_before(last)
        if not (rest and indent):
            return [_after(last, f", {text}")]
        line = f"{indent}{text}{',' if comma else ''}"
        if not comma and not rest[0]:
            return [_after(last, f",{line}")]
        return [*[_after(last, ",")] * (not comma), Splice(rest.end(), rest.end(), line.encode())]

    def _line_break_before(self, node: Node) -> str:
        """The line end and the indent before a node, if it starts its line."""
        start = max(0, self._content.rfind(b"\n", 0, node.start_byte) - 1)
        found = re.fullmatch(
            rb"(?s)(?:[^\r]|(\r))(\n[ \t]*)", self._content[start : node.start_byte]
        )
        return ((found[1] or b"") + found[2]).decode() if found else ""

    def with_argument(self, call: Node, index: int, text: str) -> list[Splice]:
        """Gives a call an argument that it lacks."""
        arguments = part(call, "arguments")
        skipped = ["undefined"] * (index - len(parts(arguments)))
        return self.appended(arguments, ", ".join([*skipped, text]))

    def with_parameter(self, function: Node, name: str) -> list[Splice]:
        if only := function.child_by_field_name("parameter"):
            return [_instead(only, f"({name_of(only)}, {name})")]
        return self.appended(part(function, "parameters"), name)

    def with_entry(self, call: Node, index: int, entry: str, first: bool = False) -> list[Splice]:
        """Adds an entry to the options that a call is given. The last entry wins."""
        given = parts(part(call, "arguments"))
        if index >= len(given):
            return self.with_argument(call, index, self.braced(entry))
        options, gap = given[index], self._gap
        if options.type in _NOTHING:
            return [_instead(options, self.braced(entry))]
        if options.type == "object":
            if first and (items := parts(options)):
                return [_before(items[0], f"{entry},{self._line_break_before(items[0]) or ' '}")]
            return self.appended(options, entry)
        # A copy leaves the options alone for whatever else uses them.
        before, after = (f"{entry}, ", "") if first else ("", f", {entry}")
        return [_before(options, f"{{{gap}{before}..."), _after(options, f"{after}{gap}}}")]

    def with_value(self, entry: Node, text: str) -> list[Splice]:
        value = entry.child_by_field_name("value")
        if value is None:
            return [_after(entry, f": {text}")]
        return [_instead(value, text)]

    def around_value(self, entry: Node, before: str = "", after: str = "") -> list[Splice]:
        """Makes an entry's value an operand."""
        value = entry.child_by_field_name("value")
        if value is None:
            return [_after(entry, f": {before}{KEY}{after}")]
        if value.type not in _TIGHT:
            before, after = f"{before}(", f"){after}"
        return [_before(value, before), _after(value, after)]
