"""Gives a script's tree only if it is the one that an engine would build."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

import tree_sitter_javascript
from tree_sitter import Language, LogType, Node, Parser, Point

from wfgov.lang.javascript.grammar.expressions import Shape
from wfgov.lang.javascript.grammar.statements import Script
from wfgov.lang.javascript.grammar.tokens import Doubt
from wfgov.lang.source import ParseError
from wfgov.lang.stack import deeply

_MAX_FRAMES = 30_000
_ALWAYS_QUICK = 32_768
_CHUNK = 256
_MAX_REREADS = 16
_LINKS = frozenset({"call_expression", "member_expression", "subscript_expression"})
_ALIASES = {
    "array_pattern": "array",
    "assignment_pattern": "assignment_expression",
    "augmented_assignment_expression": "assignment_expression",
    "for_in_statement": "for_statement",
    "generator_function": "function_expression",
    "generator_function_declaration": "function_declaration",
    "object_assignment_pattern": "assignment_expression",
    "object_pattern": "object",
    "shorthand_property_identifier": "identifier",
    "shorthand_property_identifier_pattern": "identifier",
    "switch_default": "switch_case",
    "undefined": "identifier",
}
"""The grammar has no need to tell these apart."""


class Parsed(NamedTuple):
    root: Node
    """Positions are offsets in the file's bytes. The text of its nodes holds no comments."""
    doubt: Doubt | None
    """With one, the script cannot be followed, and `root` has only its first statement."""


@cache
def _language() -> Language:
    return Language(tree_sitter_javascript.language())


def parse(content: bytes) -> Parsed:
    """Raises ParseError."""
    script = Script(content)
    try:
        first_end = deeply(_MAX_FRAMES, script.read)
    except RecursionError:
        raise ParseError("it nests more deeply than wfgov follows", 0) from None
    plain, doubt = bytes(script.plain), script.doubt
    if doubt is None:
        root = _tree(plain)
        doubt = _disagreement(root, script.shapes, plain)
        if doubt is None:
            return Parsed(root, None)
    return Parsed(_tree(plain[:first_end]), doubt)


def _tree(plain: bytes) -> Node:
    if len(plain) > _ALWAYS_QUICK:
        plain = plain[: _quick_length(plain)]
    return Parser(_language()).parse(plain).root_node


def _quick_length(plain: bytes) -> int:
    """How much of a script tree-sitter reads before it meets an error, or rereads too much.

    Either can take quadratic time. Only its log tells of an error, and only the end of the input
    stops it.
    """
    allowance, reached, stopped = _MAX_REREADS * len(plain), 0, False

    def log(_kind: LogType, message: str) -> None:
        nonlocal stopped
        if message.startswith("resume version"):
            stopped = True

    def read(offset: int, _point: Point) -> bytes:
        nonlocal allowance, reached, stopped
        allowance -= _CHUNK
        if allowance < 0 and not stopped:
            reached, stopped = min(reached, _ALWAYS_QUICK), True
        if stopped:
            return b""
        reached = max(reached, offset + _CHUNK)
        return plain[offset : offset + _CHUNK]

    Parser(_language(), logger=log).parse(read)
    return reached


def _disagreement(root: Node, expected: list[Shape], plain: bytes) -> Doubt | None:
    built = _shapes(root, plain)
    missing = next((shape for shape in expected if shape not in built), None)
    if missing is None and not root.has_error:
        return None
    pos = missing[1] if missing else _first_error(root)
    if plain[:pos].rstrip().endswith(b"await") or plain.startswith(b"await", pos):
        return Doubt(pos, "an `await` that wfgov's parser misreads", "put its value in parentheses")
    return Doubt(pos, "syntax that wfgov's parser cannot read", "write it more plainly")


def _first_error(node: Node) -> int:
    while not node.is_error and (child := next((x for x in node.children if x.has_error), None)):
        node = child
    return node.start_byte


def _shapes(root: Node, plain: bytes) -> set[Shape]:
    shapes: set[Shape] = set()
    operands: dict[int, int] = {}
    waiting = [root]
    while waiting:
        node = waiting.pop()
        kind, start, children = node.type, node.start_byte, node.named_children
        shapes.add((_ALIASES.get(kind, kind), start, node.end_byte))
        waiting += children
        after_await = kind == "call_expression" and plain.startswith(b"await", start)
        if after_await and children[0].end_byte - start == len("await"):
            operands[start] = children[-1].start_byte
    # tree-sitter takes `await (x).y` for a chain that starts by calling a function named await.
    # The lowering knows that, and awaits the rest of the chain.
    for kind, start, end in [x for x in shapes if x[1] in operands and x[0] in _LINKS]:
        if plain.startswith(b"(", operands[start]):
            shapes |= {("await_expression", start, end), (kind, operands[start], end)}
    return shapes
