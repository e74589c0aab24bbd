"""Gives a script's tree only if it is the one that an engine would build."""

from __future__ import annotations

import re
import time
from functools import cache
from typing import NamedTuple

import tree_sitter_javascript
from tree_sitter import Language, LogType, Node, Parser, Point

from wfgov.formats.chunks import ending_at
from wfgov.formats.source import ParseError
from wfgov.lang.javascript.grammar.expressions import Shape
from wfgov.lang.javascript.grammar.statements import Script
from wfgov.lang.javascript.grammar.tokens import Doubt
from wfgov.lang.stack import deeply

_MAX_FRAMES = 30_000
_CHUNK = 256
_SECONDS_A_BYTE = 5e-6
"""Several times what a line without errors takes."""
_SPACES = re.compile(b"  +")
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
    """A script's syntax tree, and any doubt about its syntax. Raises ParseError."""
    script = Script(content)
    try:
        first_end = deeply(_MAX_FRAMES, script.read)
    except RecursionError:
        raise ParseError("it nests more deeply than wfgov follows", 0) from None
    plain, bare = bytes(script.plain), script.plain
    for start, end in script.literals:
        bare[start:end] = b" " * (end - start)
    # tree-sitter may take `await` for a name. `void` binds just as it does, and is never one.
    for start in script.awaits:
        bare[start : start + len(b"await")] = b"void "
    doubt = script.doubt
    if doubt is None:
        misread = _first_error(bare)
        if misread is None:
            root = _tree(bare, plain)
            misread = _first_difference(root, script.shapes)
            if misread is None:
                return Parsed(root, None)
        doubt = Doubt(misread, "syntax that wfgov's parser cannot read", "write it more plainly")
    if _first_error(bare[:first_end]) is not None:
        first_end = 0
    return Parsed(_tree(bare[:first_end], plain[:first_end]), doubt)


def _tree(bare: bytearray, plain: bytes) -> Node:
    """The root of tree-sitter's tree.

    It parses with the literals blank, so that it cannot take their text for code.
    """
    source = bare.copy()
    tree = Parser(_language()).parse(source)
    source[:] = plain  # A node reads its text from here.
    return tree.root_node


def _first_error(bare: bytearray) -> int | None:
    """Where tree-sitter meets an error. Left to recover from many, it takes quadratic time."""
    short = _SPACES.sub(b" ", bare)
    error = None if _is_clean(short) else _logged_error(short)
    if error is None:
        return None
    for spaces in _SPACES.finditer(bare):
        if spaces.start() > error:
            break
        error += len(spaces[0]) - 1
    return error


def _is_clean(line: bytes) -> bool:
    """Whether a line surely has no error. This is far quicker than the log.

    The parser may recover unseen, so it also has a deadline. That only decides who looks next.
    """
    deadline = time.thread_time() + _SECONDS_A_BYTE * len(line)

    def read(offset: int, _point: Point) -> bytes:
        return line[offset : offset + _CHUNK]

    def should_stop(_offset: int, has_error: bool) -> bool:
        return has_error or time.thread_time() > deadline

    try:
        tree = Parser(_language()).parse(read, progress_callback=should_stop)
    except ValueError:  # It was stopped.
        return False
    return not tree.root_node.has_error


def _logged_error(line: bytes) -> int | None:
    """The offset of the first error in a line, if there is one.

    Only the parser's log tells of an error at once, and only the end of the input stops it.
    """
    last_step, errors, is_accepted = "col:0", [], False

    def log(_kind: LogType, message: str) -> None:
        nonlocal last_step, is_accepted
        if message.startswith("process version"):
            last_step = message
        elif message == "accept":
            # A rival reading may still fail at the end, as a block does for `return { a: b, c }`.
            is_accepted = True
        elif message.startswith("resume version") and not is_accepted:
            errors.append(int(last_step.rpartition("col:")[2]))

    def read(offset: int, _point: Point) -> bytes:
        return ending_at(line, offset) if errors else line[offset : offset + _CHUNK]

    Parser(_language(), logger=log).parse(read)
    return errors[0] if errors else None


def _first_difference(root: Node, expected: list[Shape]) -> int | None:
    built = _shapes(root)
    missing = (shape[1] for shape in expected if shape not in built)
    return next(missing, 0 if root.has_error else None)


def _shapes(root: Node) -> set[Shape]:
    nodes = [root]
    for node in nodes:  # It grows meanwhile.
        nodes += node.named_children
    return {(_ALIASES.get(kind := x.type, kind), x.start_byte, x.end_byte) for x in nodes}
