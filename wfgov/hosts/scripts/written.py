"""Digests the code that may fill a prompt, to tell apart unknown texts that look the same.

It is no parser, and follows no value. So all of a script counts, but for its layout, comments,
names and wording, and for the statements that only log or start another agent.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from wfgov.cache import remembered
from wfgov.hosts.scripts.facts import Step
from wfgov.permissions import UNKNOWN_TEXT, Decider, Spot

_CODE = re.compile(
    r"""(?P<comment>//[^\n]*|/\*.*?(?:\*/|\Z))"""
    r"""|"(?P<double>(?:[^"\\\n]|\\.)*+)"?|'(?P<single>(?:[^'\\\n]|\\.)*+)'?"""
    r"|\\.|\.\.\.|\+\+|--|[\w$]+|\S",
    re.S,
)
_TEMPLATE = re.compile(r"((?:[^`\\$]|\\.|\$(?!\{))*+)(`|\$\{)?", re.S)
_WORD = re.compile(r"\\.|(\w+)")
_NAME = re.compile(r"(?!\d)[\w$]+")
_QUOTE = '"'
_KEYWORDS = frozenset(
    "args async await break case catch class const continue default delete do else export false "
    "finally fn for function if in instanceof let loop new null of return switch this throw true "
    "try typeof undefined until var void while yield".split()
)
_OPENING, _CLOSING = frozenset({"(", "[", "{", "${"}), frozenset(")]}")
_BOUNDARIES = frozenset(";{}")
_STANDS_ALONE = frozenset({"agent", "log", "phase"})
_MAY_CHANGE_A_VALUE = frozenset({"(", "=", "++", "--", "delete", ";"})


class _Token(NamedTuple):
    text: str
    """That of a string starts with a quote, however it was written."""
    start: int


class _Statement(NamedTuple):
    start: int
    end: int
    place: int
    """How many statements and blocks of the other code start or end before it."""
    first_argument: list[str]


class Written:
    def __init__(self, content: bytes) -> None:
        self._content = content

    def with_sources(self, steps: Sequence[Step]) -> Iterator[tuple[Step, str]]:
        """Each step with a digest of what fills its prompt, where a swap could matter."""
        launches = {launch for step in steps for launch in step.launches}
        if len(launches) < 2 or not any(UNKNOWN_TEXT in step.prompt for step in steps):
            return ((step, "") for step in steps)
        sources = remembered("sources", self._content, lambda: _sources(self._content, steps))
        return zip(steps, sources, strict=True)


def _sources(content: bytes, steps: Sequence[Step]) -> list[str]:
    text = content.decode(errors="replace")
    shown = {word for step in steps for word in _WORD.findall(step.prompt)}
    code, statements = _set_aside(list(_without_wording(_tokens(text), shown)))
    names: dict[str, str] = {}
    shared = Decider.of(list(_renamed(code, names)), Spot(1)).digest
    lines = [0, *(match.end() for match in re.finditer("\n", text))]

    def source(step: Step) -> str:
        offset = lines[min(step.spot.line, len(lines)) - 1] + step.spot.column - 1
        at = bisect_right(statements, offset, key=lambda x: x.start) - 1
        if at < 0 or offset > statements[at].end:
            return shared
        own = statements[at]
        # A name that only this call has is no variable of the script, and stays as it is.
        known = {x: names.get(x, x) for x in own.first_argument}
        prompt = list(_renamed(own.first_argument, known))
        return Decider.of([shared, own.place, prompt], step.spot).digest

    return [source(step) for step in steps]


def _tokens(text: str) -> Iterator[_Token]:
    at, braces = 0, list[str]()
    while match := _CODE.search(text, at):
        token, at = match[0], match.end()
        if match.lastgroup == "comment":
            continue
        yield _Token(_QUOTE + match[match.lastgroup] if match.lastgroup else token, match.start())
        if token == "{":
            braces.append(token)
        elif token == "`" or (token == "}" and braces and braces.pop() == "${"):
            part = _TEMPLATE.match(text, at)
            assert part
            if part[1]:
                yield _Token(_QUOTE + part[1], at)
            yield _Token(part[2] or "`", part.end(1))
            braces += ["${"] if part[2] == "${" else []
            at = part.end()


def _without_wording(tokens: Iterator[_Token], shown: set[str]) -> Iterator[_Token]:
    """Wording is a description, or a phrase that is seen in a prompt. Other strings may be keys."""
    last = "", ""
    for token in tokens:
        is_wording = False
        if token.text.startswith(_QUOTE):
            words = set(_WORD.findall(token.text)) - {""}
            is_phrase = " " in token.text and bool(words) and words <= shown
            is_wording = is_phrase or last == ("description", ":")
        if not is_wording:
            yield token
        last = last[1], token.text


def _set_aside(tokens: list[_Token]) -> tuple[list[str], list[_Statement]]:
    """Parts the code from the calls that cannot bear on any other call's prompt."""
    texts = [x.text for x in tokens]
    code: list[str] = []
    statements, at, place = [], 0, 0
    while at < len(texts):
        found = _lone_call(texts, at) if not code or code[-1] in _BOUNDARIES else None
        if found:
            end, first = found
            statements.append(_Statement(tokens[at].start, tokens[end].start, place, first))
            at = end + 1
            continue
        if texts[at] in _CLOSING and code[-2:-1] not in ([","], ["["]) and code[-1:] == [","]:
            code.pop()
        code.append(texts[at])
        place += texts[at] in _BOUNDARIES
        at += 1
    return code, statements


def _lone_call(texts: list[str], at: int) -> tuple[int, list[str]] | None:
    """For a statement that is one call of the host: where it ends, and its first argument."""
    at += texts[at] == "await"
    if texts[at + 1 : at + 2] != ["("] or texts[at] not in _STANDS_ALONE:
        return None
    depth, comma = 1, 0
    for end in range(at + 2, len(texts) - 1):
        if texts[end] in _MAY_CHANGE_A_VALUE:
            return None
        if depth == 1 and texts[end] == ",":
            comma = comma or end
        depth += (texts[end] in _OPENING) - (texts[end] in _CLOSING)
        if depth == 0:
            return (end + 1, texts[at + 2 : comma or end]) if texts[end + 1] == ";" else None
    return None


def _renamed(code: list[str], names: dict[str, str]) -> Iterator[str]:
    """Each variable is known by when it first appears. Fields and built-ins keep their names."""
    brackets = [""]
    for before, token, after in zip(["", *code], code, [*code[1:], ""], strict=False):
        if token in _OPENING:
            brackets.append(token)
        elif token in _CLOSING and len(brackets) > 1:
            brackets.pop()
        is_key = brackets[-1] == "{" and before in ("{", ",")
        is_field = before == "." or (is_key and after == ":")
        if is_field or token in _KEYWORDS or not _NAME.fullmatch(token):
            yield token
            continue
        if is_key and after in (",", "}", "="):
            yield from (token, ":")  # `{a}` is short for `{a: a}`.
        is_built_in = after in ("(", ".") and before not in ("function", "fn")
        yield names.setdefault(token, token if is_built_in else f"#{len(names)}")
