"""tree-sitter's view of JavaScript: nodes, literals, and the scopes of the lowering."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from typing import NoReturn

from tree_sitter import Node

from wfgov.formats.source import ParseError
from wfgov.lang import ir
from wfgov.lang.values import COMPUTED, FLOAT, OTHER, Unknown, Value

FUNCTIONS = frozenset(
    "function_declaration function_expression arrow_function method_definition class "
    "class_declaration generator_function generator_function_declaration".split()
)
_ESCAPE = re.compile(
    r"\\(?:u\{(\w+)\}|u(\w{4})|x(\w\w)|([0-3][0-7]{0,2}|[4-7][0-7]?)|(\r\n|.))", re.S
)
_SIMPLE = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f", "v": "\v"} | dict.fromkeys(
    ("\n", "\r", "\r\n", "\u2028", "\u2029"), ""
)


def refuse(node: Node, message: str) -> NoReturn:
    raise ParseError(message, node.start_byte)


def parts(node: Node) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"]


def part(node: Node, name: str) -> Node:
    return node.child_by_field_name(name) or refuse(node, "this is not valid JavaScript")


def text_of(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def unescaped(text: str, node: Node) -> str:
    """The text with its escapes decoded.

    A pair of surrogates becomes one character. A lone one stays, as it does in the engine.
    """

    def decode(match: re.Match[str]) -> str:
        if match[5] is not None:
            return _SIMPLE.get(match[5], match[5])
        return chr(int(match[4], 8) if match[4] else int(match[1] or match[2] or match[3], 16))

    if "\\" not in text:
        return text
    try:
        units = _ESCAPE.sub(decode, text).encode("utf-16", "surrogatepass")
        return units.decode("utf-16", "surrogatepass")
    except (ValueError, OverflowError):
        refuse(node, "this escape is not valid")


def name_of(node: Node) -> str:
    """An identifier's name, with any escapes decoded."""
    return unescaped(text_of(node), node)


def string_of(node: Node) -> str:
    return unescaped(text_of(node)[1:-1], node)


def number_of(node: Node) -> Value:
    digits = text_of(node).replace("_", "").lower()
    if digits.endswith("n") or len(digits) > 40:
        return Unknown(OTHER | FLOAT, COMPUTED)
    is_octal = re.fullmatch("0[0-7]+", digits)
    value = (
        int(digits, 8 if is_octal else 0)
        if is_octal or digits[1:2] in ("x", "o", "b")
        else float(digits)
    )
    return (
        int(value)
        if abs(value) < 2**31 and value == int(value)
        else Unknown(FLOAT, COMPUTED, value, value)
    )


def bound_names(pattern: Node) -> Iterator[Node]:
    if pattern.type in ("identifier", "shorthand_property_identifier_pattern", "undefined"):
        yield pattern
    elif pattern.type == "pair_pattern":
        yield from bound_names(part(pattern, "value"))
    elif pattern.type in ("assignment_pattern", "object_assignment_pattern"):
        yield from bound_names(part(pattern, "left"))
    elif pattern.type in ("object_pattern", "array_pattern", "rest_pattern", "formal_parameters"):
        for child in parts(pattern):
            yield from bound_names(child)


def descendants(node: Node, into_functions: bool = True) -> Iterator[Node]:
    waiting = [node]
    while waiting:
        current = waiting.pop()
        yield current
        if into_functions or current is node or current.type not in FUNCTIONS:
            waiting += current.named_children


class Sightings:
    """Where some names may stand in a script, so that a walk can pass over the rest."""

    def __init__(self, root: Node, names: Iterable[str]) -> None:
        # A name may be spelt with escapes.
        pattern = "|".join([*map(re.escape, names), r"\\u"]).encode()
        self._starts = [root.start_byte + x.start() for x in re.finditer(pattern, root.text or b"")]

    def may_be_in(self, node: Node) -> bool:
        return bisect_left(self._starts, node.start_byte) < bisect_left(self._starts, node.end_byte)


class Body:
    """The function that is being lowered."""

    def __init__(self, parent: Body | None, is_async: bool) -> None:
        self.parent = parent
        self.is_async = is_async
        self.captures: dict[ir.Var, None] = {}
        self.targets: list[ir.JumpKind] = []
        """The jumps that an enclosing statement takes up."""
        self.jumps: list[ir.JumpKind] = []
        self.guarded = 0
        """Inside a `try`, a returned call is not the last thing that the function does."""


class Scopes:
    def __init__(self) -> None:
        self.body = Body(None, is_async=True)
        self.scopes: list[dict[str, tuple[ir.Var, Body]]] = []
        self.assigned: list[ir.Var] = []

    def declare(self, name: str, constant: bool = False) -> ir.Var:
        var = ir.Var(name, constant)
        self.scopes[-1][name] = var, self.body
        return var

    def lookup(self, name: str) -> ir.Var | None:
        for scope in reversed(self.scopes):
            if found := scope.get(name):
                var, owner = found
                body: Body | None = self.body
                while body is not owner and body is not None:
                    var.shared = True
                    body.captures[var] = None
                    body = body.parent
                return var
        return None
