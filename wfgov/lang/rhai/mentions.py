"""Finds the mentions of the host's functions among a Rhai script's tokens.

The IR is asked only what narrows a mention, so a parser that drops code cannot hide one.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator
from functools import cached_property

from wfgov.lang import ir
from wfgov.lang.mentions import NOT_LITERAL, Mention, Region, Visited, live_positions
from wfgov.lang.rhai import lexer
from wfgov.lang.values import ABSENT, Map, Value, array_of

_OPENERS = frozenset({"(", "[", "?[", "{", "#{"})
_CLOSERS = frozenset({")", "]", "}"})
_CALLING = ("(", "()", "!")
_DOTS = (".", "?.")
_BEFORE_STATEMENT = (";", "{", "}")
_JUMPS = ("return", "throw", "break", "continue")
_AFTER_READ = frozenset("{ } ; : && || == != +".split())
"""A variable before one of these is only read."""
_IMPLIED = ("contains", "to_string", "to_debug")
"""The engine calls functions of these names for `in`, and to make text."""


def unvisited(
    source: str,
    program: ir.Program,
    names: Collection[str],
    endings: Collection[str],
    visited: Visited,
) -> list[Mention]:
    """The mentions of these functions that may run, and that the analysis has not accounted for.

    A call of one of the `endings` never returns.
    """
    syntax = _Syntax(source, program)
    found = [
        (i, name, is_call)
        for i, name, is_call in syntax.occurrences(names)
        if not visited.covers(syntax.offsets[i], is_call)
    ]
    if not found:
        return []
    live, once = live_positions(syntax.uses(), syntax.regions(endings)), _run_once(program)
    return [
        Mention(name, pos, syntax.arguments(i) if is_call else None, is_call and pos in once)
        for i, name, is_call in found
        if (pos := syntax.offsets[i]) in live and not (is_call and syntax.is_shadowed(i))
    ]


def _run_once(program: ir.Program) -> set[int]:
    """The calls outside every loop and function."""
    found: set[int] = set()
    seen: set[int] = set()
    waiting: list[object] = [program.body]
    while waiting:
        node = waiting.pop()
        if id(node) in seen or isinstance(node, ir.Loop | ir.ForEach | ir.Lambda | ir.Const):
            continue
        seen.add(id(node))
        if isinstance(node, ir.Call | ir.Method):
            found.add(node.pos)
        if isinstance(node, tuple | list | dict):
            waiting += node.values() if isinstance(node, dict) else node
    return found


class _Syntax:
    """The tokens of a script that compiles. `i` is a token's index."""

    def __init__(self, source: str, program: ir.Program) -> None:
        self._source, self._program = source, program
        self.tokens, self.offsets = lexer.tokenise(source)

    @cached_property
    def _closers(self) -> dict[int, int]:
        """The index of the closer of each opening bracket. The top level opens at -1."""
        closers, open_ = {-1: len(self.tokens) - 1}, []
        for i, token in enumerate(self.tokens):
            if token in _OPENERS:
                open_.append(i)
            elif token in _CLOSERS:
                closers[open_.pop()] = i
        return closers

    def _level(self, opener: int) -> Iterator[int]:
        """The tokens directly inside a bracket. An inner bracket counts as its opener."""
        i = opener + 1
        while i < self._closers[opener]:
            yield i
            i = self._closers.get(i, i) + 1

    def _spelt(self, i: int) -> str:
        """A string's text, since a string can name a function; any other token as it is."""
        token = self.tokens[i]
        if token.startswith('"'):
            return lexer.quoted(token, self._source, self.offsets[i])
        return token[1:] if token.startswith((lexer.TEXT, lexer.RAW)) else token

    def occurrences(self, names: Collection[str]) -> Iterator[tuple[int, str, bool]]:
        tokens = self.tokens
        for i, token in enumerate(tokens):
            if token == "Fn" and tokens[i + 1] == "(":
                if (name := self._spelt(i + 2)) in names and name != tokens[i + 2]:
                    yield i, name, False
            elif token in names and not self._is_declared(i):
                after = i + 1
                while tokens[after] == ")":  # `(f)(x)` calls the function named f.
                    after += 1
                if tokens[after] in _CALLING:
                    yield i, token, True

    def _is_declared(self, i: int) -> bool:
        tokens = self.tokens
        return tokens[i - 1] == "fn" or (i > 2 and tokens[i - 3] == "fn" and tokens[i - 1] == ".")

    def _items(self, opener: int) -> list[list[int]] | None:
        """What stands between the commas, unless a closure's parameters may confuse them."""
        items: list[list[int]] = [[]]
        for i in self._level(opener):
            if self.tokens[i] == "|":
                return None
            if self.tokens[i] == ",":
                items.append([])
            else:
                items[-1].append(i)
        return [item for item in items if item]

    def _given(self, i: int) -> list[list[int]] | None:
        following = self.tokens[i + 1]
        return self._items(i + 1) if following == "(" else [] if following == "()" else None

    def is_shadowed(self, i: int) -> bool:
        given = self._given(i)
        own = () if given is None else self._program.functions.get((self.tokens[i], len(given)), ())
        return any(this_type is None for this_type, _ in own)

    def arguments(self, i: int) -> tuple[Value, ...] | None:
        given = self._given(i)
        if given is None:
            return None
        receiver = [NOT_LITERAL] if self.tokens[i - 1] in _DOTS else []
        return (*receiver, *map(self._literal, given))

    def _literal(self, item: list[int]) -> Value:
        if len(item) != 1:
            return NOT_LITERAL
        token, pos = self.tokens[item[0]], self.offsets[item[0]]
        if token == "[" and (items := self._items(item[0])) is not None:
            return array_of(tuple(map(self._literal, items)))
        if token == "#{" and (node := self._program.maps.get(pos)):
            fields = {
                key: value.value if isinstance(value, ir.Const) else NOT_LITERAL
                for key, value in node.fields.items()
            }
            return Map(fields, ABSENT, (pos,))
        return self._spelt(item[0]) if token.startswith('"') else NOT_LITERAL

    def uses(self) -> Iterator[tuple[int, str]]:
        yield from ((-1, name) for name in _IMPLIED)
        for i, pos in enumerate(self.offsets):
            if not self._is_declared(i):
                yield pos, self._spelt(i)

    @cached_property
    def _constants(self) -> dict[str, bool]:
        """`true`, `false`, and the variables that start as one of them and are then only read."""
        tokens = self.tokens
        unread = Counter(
            token
            for i, token in enumerate(tokens[:-1])
            if tokens[i - 1] in ("let", "const")
            or (tokens[i + 1] not in _AFTER_READ and tokens[i - 1] not in (":", "+", "=="))
            or tokens[i + 1] in (*_DOTS, "[", "?[")
        )
        # The host's own variables are declared before the text starts.
        unread.update(x.var.name for x in self._program.body if type(x) is ir.Let and not x.pos)
        constants = {"true": True, "false": False}
        for i, token in enumerate(tokens):
            is_only_read = token in ("let", "const") and unread[tokens[i + 1]] == 1
            if is_only_read and tokens[i + 2 : i + 5] in (["=", "true", ";"], ["=", "false", ";"]):
                constants[tokens[i + 1]] = tokens[i + 3] == "true"
        return constants

    def _constant_test(self, i: int) -> tuple[bool, int] | None:
        """For an `if` or a `while` whose test is constant: its truth, and the block's opener."""
        negated = self.tokens[i + 1] == "!"
        truth, block = self._constants.get(self.tokens[i + 1 + negated]), i + 2 + negated
        return None if truth is None or self.tokens[block] != "{" else (truth != negated, block)

    def _region(self, first: int, last: int, function: str | None = None) -> Region:
        return Region(self.offsets[first], self.offsets[last], function)

    def regions(self, endings: Collection[str]) -> Iterator[Region]:
        tokens, closers = self.tokens, self._closers
        for i, token in enumerate(tokens):
            if token == "fn":
                body = tokens.index("{", i)
                name = tokens[i + 3 if tokens[i + 2] == "." else i + 1]
                yield self._region(body, closers[body], name)
            elif token in ("if", "while") and (test := self._constant_test(i)):
                truth, block = test
                after = closers[block] + 1
                if not truth:
                    yield self._region(block, closers[block])
                elif tokens[after : after + 2] == ["else", "{"]:
                    yield self._region(after + 1, closers[after + 1])
        own = {name for name, _ in self._program.functions}
        host_endings = {name for name in endings if name not in own}
        leaving: set[int] = set()  # The blocks whose end is never reached.
        for block in sorted((i for i in closers if i == -1 or tokens[i] == "{"), reverse=True):
            if (last := self._last_to_run(block, host_endings, leaving)) is not None:
                leaving.add(block)
                yield self._region(last, closers[block])

    def _last_to_run(self, opener: int, endings: set[str], leaving: set[int]) -> int | None:
        """The end of the first statement in a block that is sure to leave it."""
        tokens, is_leaving = self.tokens, False
        for i in self._level(opener):
            token = tokens[i]
            if is_leaving and token == ";":
                return i
            if not is_leaving and (i == 0 or tokens[i - 1] in _BEFORE_STATEMENT):
                is_leaving = token in _JUMPS or (token in endings and tokens[i + 1] in _CALLING)
                test = self._constant_test(i) if token == "if" else None
                if test and test[0] and test[1] in leaving:
                    return self._closers[test[1]]
        return self._closers[opener] if is_leaving else None
