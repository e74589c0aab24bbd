"""The simple commands of a shell script, in order, with their words not yet expanded."""

from __future__ import annotations

import re
from functools import cache, lru_cache
from typing import TYPE_CHECKING, NamedTuple

from wfgov.formats.chunks import ending_at

if TYPE_CHECKING:
    from tree_sitter import Node, Parser

MAX_NESTING = 100
_MAX_PIPES = 2000
"""The grammar takes quadratic time over a long pipeline that ends in an error."""
_CHUNK = 128
_MAX_PASSES = 50


class Variable(NamedTuple):
    name: str
    fallback: Word | None = None
    trim: str = ""
    """An operator with its pattern, such as `%/*`."""


class Output(NamedTuple):
    """What commands print: `$(...)`, or `<(...)`."""

    steps: tuple[Step, ...]


Word = tuple[str | Variable | Output, ...]


class Command(NamedTuple):
    text: str
    words: tuple[Word, ...] = ()
    assigned: tuple[tuple[str, Word], ...] = ()
    input_file: Word | None = None
    input_text: Word | None = None
    piped_from: Command | None = None


class Subshell(NamedTuple):
    steps: tuple[Step, ...]


Step = Command | Subshell


class Script(NamedTuple):
    steps: tuple[Step, ...]
    whole: bool
    """False if some of it did not parse."""


@cache
def _parser() -> Parser:
    # The grammar is a heavy library, and a run that finds its results cached never needs it.
    import tree_sitter_bash
    from tree_sitter import Language, Parser

    return Parser(Language(tree_sitter_bash.language()))


@lru_cache(64)  # Several hooks often run one script.
def parse(text: str) -> Script:
    source = text.replace("\r\n", "\n").encode(errors="replace")
    if source.count(b"|") > _MAX_PIPES:
        return Script((), False)
    reads_left = _MAX_PASSES * (len(source) // _CHUNK + 10)

    def read(at: int, _: object) -> bytes:
        # While it recovers from an error, the grammar may scan the same text again and again.
        nonlocal reads_left
        reads_left -= 1
        return source[at : at + _CHUNK] if reads_left > 0 else ending_at(source, at)

    _parser().parse(read)
    # Only a tree that is parsed from bytes holds its nodes' texts.
    root = _parser().parse(source).root_node if reads_left > 0 else None
    if root is None or _too_deep(root):
        return Script((), False)
    return Script(tuple(_steps(root)), not root.has_error)


def _too_deep(root: Node) -> bool:
    level = [root]
    for _ in range(MAX_NESTING):
        level = [child for node in level for child in _operands(node)]
    return bool(level)


def _operands(node: Node) -> list[Node]:
    """A node's children. The grammar nests `a && b && c` to the left, and this flattens it."""
    later: list[Node] = []
    while node.type == "list" and node.named_children[0].type == "list":
        later += reversed(node.named_children[1:])
        node = node.named_children[0]
    return [*node.named_children, *reversed(later)]


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def _steps(node: Node) -> list[Step]:
    match node.type:
        case "command":
            return [_command(node)]
        case "variable_assignment":
            return [Command("", assigned=_assignments(node))]
        case "for_statement" if name := node.child_by_field_name("variable"):
            values = tuple((_text(name), _word(x)) for x in node.children_by_field_name("value"))
            body = node.child_by_field_name("body")
            return [Command("", assigned=values), *(_steps(body) if body else ())]
        case "redirected_statement":
            return _redirected_statement(node)
        case "pipeline":
            steps: list[Step] = []
            for child in node.named_children:
                steps += _piped(steps, _steps(child))
            return steps
        case "subshell" | "command_substitution" | "process_substitution":
            return [Subshell(_inner(node))]
    return [*_inner(node)]


def _inner(node: Node) -> tuple[Step, ...]:
    return tuple(step for child in _operands(node) for step in _steps(child))


def _piped(before: list[Step], steps: list[Step]) -> list[Step]:
    if before and steps and isinstance(before[-1], Command) and isinstance(steps[0], Command):
        return [steps[0]._replace(piped_from=before[-1].piped_from or before[-1]), *steps[1:]]
    return steps


def _assignments(node: Node) -> tuple[tuple[str, Word], ...]:
    name, value = node.child_by_field_name("name"), node.child_by_field_name("value")
    if name is None or value is None:
        return ()
    values = value.named_children if value.type == "array" else [value]
    return tuple((_text(name), _word(each)) for each in values)


def _command(node: Node) -> Command:
    parts = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
    assigned = [x for x in node.named_children if x.type == "variable_assignment"]
    command = Command(
        _text(node),
        tuple(map(_word, parts)),
        tuple(pair for each in assigned for pair in _assignments(each)),
    )
    for redirect in node.children_by_field_name("redirect"):
        command = _redirected(command, redirect)
    return command


def _redirected_statement(node: Node) -> list[Step]:
    body = node.child_by_field_name("body")
    steps = _steps(body) if body else []
    last = len(steps) - 1
    for redirect in node.named_children:
        if redirect == body:
            continue
        if last >= 0 and isinstance(command := steps[last], Command):
            steps[last] = _redirected(command, redirect)
        # The rest of a line that opens a here-document lies within the redirection.
        steps += _inner(redirect)
    return steps


def _redirected(command: Command, redirect: Node) -> Command:
    if redirect.type == "herestring_redirect" and redirect.named_children:
        return command._replace(input_text=_word(redirect.named_children[-1]))
    for child in redirect.named_children:
        if child.type == "heredoc_body":
            return command._replace(input_text=(_text(child),))
    targets = [_word(x) for x in redirect.children_by_field_name("destination")]
    if targets and any(child.type == "<" for child in redirect.children):
        command = command._replace(input_file=targets[0])
    # The grammar takes the arguments after a redirection for more of its targets.
    return command._replace(words=(*command.words, *targets[1:]))


def _word(node: Node) -> Word:
    match node.type:
        case "command_name" | "concatenation":
            return tuple(part for child in node.children for part in _word(child))
        case "string":
            return _quoted(node)
        case "raw_string" | "ansi_c_string":
            return (_text(node).removeprefix("$")[1:-1],)
        case "simple_expansion":
            return (Variable(_text(node).strip()[1:]),)
        case "expansion":
            return (_expansion(node),)
        case "command_substitution" | "process_substitution" | "arithmetic_expansion":
            return (Output(_inner(node)),)
    # A backslash before a letter is kept, as it is then a path written for Windows.
    return (re.sub(r"\\([^\w.])", r"\1", _text(node)),)


def _quoted(node: Node) -> Word:
    def literal(start: int, end: int) -> str:
        return re.sub(r'\\([$`"\\])', r"\1", source[start:end].decode(errors="replace"))

    source, done = node.text or b"", 1
    parts: list[str | Variable | Output] = []
    for child in node.named_children:
        if child.type != "string_content":
            # The grammar counts the blanks before an expansion as its own.
            start = child.end_byte - node.start_byte - len((child.text or b"").lstrip())
            parts += [literal(done, start), *_word(child)]
            done = child.end_byte - node.start_byte
    return (*parts, literal(done, -1))


def _expansion(node: Node) -> Variable | Output:
    found = re.match(r"\s*\$\{(\w+|[@*])(?:\[[^]]*\])?(:?[-=?+]|)(.*)\}", _text(node), re.S)
    if not found:
        return Output(_inner(node))
    name, operator, rest = found.groups()
    if operator.endswith(("-", "=", "+")):
        return Variable(name, tuple(part for x in node.named_children[1:] for part in _word(x)))
    return Variable(name, trim="" if operator else rest)
