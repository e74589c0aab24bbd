"""The parser's place in the tokens, and the variables that are in scope there."""

from __future__ import annotations

import re
from typing import NoReturn

from wfgov.formats.source import ParseError
from wfgov.lang import ir
from wfgov.lang.rhai.lexer import END, ERROR, tokenise
from wfgov.lang.values import Func

KEYWORDS = frozenset(
    "let const if else switch do while until loop for in fn private continue break return throw "
    "try catch import export as true false _".split()
)
METHOD_WORDS = frozenset({"call", "curry", "type_of", "is_shared"})
FUNCTION_WORDS = METHOD_WORDS | {"print", "debug", "Fn", "is_def_var", "is_def_fn"}
RESERVED = FUNCTION_WORDS | frozenset(
    "async await case default eval go goto is match module new nil null package protected public "
    "shared spawn static super sync this thread use var void with yield".split()
)
_NOT_NAMES = KEYWORDS | RESERVED
_NAME = re.compile(r"_*[A-Za-z]\w*", re.ASCII)
_SHORT_INDEX = 200
"""Past about this many variables, the engine prefers a function of the same name."""
_MAX_HANDED = 1_000_000


def is_name(token: str) -> bool:
    return token not in _NOT_NAMES and _NAME.fullmatch(token) is not None


class Body:
    """The function, closure or top level that is being parsed."""

    def __init__(self, parent: Body | None, max_depth: int, is_function: bool) -> None:
        self.parent = parent  # Only a closure has one.
        self.max_depth = max_depth
        self.is_function = is_function
        self.in_loop = False
        self.quiet_values = 0
        """How many `try` statements, and `break` statements with a value, it has had so far."""
        self.captures: dict[ir.Var, None] = {}
        self.names: dict[str, tuple[ir.Var, Body]] = parent.names if parent else {}
        self.declared: list[tuple[ir.Var, tuple[ir.Var, Body] | None]] = []
        """The variables in scope, each with the one that it hides."""


class Cursor:
    def __init__(self, text: str, max_depth: int) -> None:
        self.text = text
        self.tokens, self.offsets = tokenise(text)
        self.i = 0
        self.body = Body(None, max_depth, is_function=False)
        self.strings: list[ir.Const] = []
        self.maps: dict[int, ir.MapOf] = {}
        self.valid_names = {token for token in set(self.tokens) if is_name(token)}
        self.function_names = self._hoisted_names()
        self._handed = 0

    def _hoisted_names(self) -> set[str]:
        tokens, names, i = self.tokens, set(), 0
        for _ in range(tokens.count("fn")):
            i = tokens.index("fn", i) + 1
            names.add(tokens[i + 2] if tokens[i + 1] == "." else tokens[i])
        return names

    def fail(self, message: str, pos: int | None = None) -> NoReturn:
        raise ParseError(message, self.offsets[self.i] if pos is None else pos)

    def unexpected(self, wanted: str) -> NoReturn:
        token = self.tokens[self.i]
        if token.startswith(ERROR):
            self.fail(token[1:])
        if token in RESERVED:
            self.fail(
                f"'{token}' is a reserved word in Rhai; rename it, or quote it if it is a key"
            )
        found = "the end of the file" if token == END else ascii(token[:20])
        self.fail(f"expected {wanted}, found {found}")

    def too_deep(self) -> NoReturn:
        self.fail("this nests more deeply than Rhai allows; split a long chain of + into +=")

    def accept(self, token: str) -> bool:
        if self.tokens[self.i] == token:
            self.i += 1
            return True
        return False

    def expect(self, token: str) -> None:
        if self.tokens[self.i] != token:
            self.unexpected(f"'{token}'")
        self.i += 1

    def name(self, wanted: str = "a variable's name") -> str:
        token = self.tokens[self.i]
        if token not in self.valid_names:
            self.unexpected(wanted)
        self.i += 1
        return token

    def declare(self, name: str, constant: bool = False) -> ir.Var:
        var, body = ir.Var(name, constant), self.body
        body.declared.append((var, body.names.get(name)))
        body.names[name] = var, body
        return var

    def end_scope(self, mark: int) -> list[ir.Var]:
        body, ended = self.body, []
        while len(body.declared) > mark:
            var, hidden = body.declared.pop()
            ended.append(var)
            if hidden:
                body.names[var.name] = hidden
            else:
                del body.names[var.name]
        return ended

    def variable(self, name: str, pos: int) -> ir.Node:
        body: Body | None = self.body
        found = self.body.names.get(name)
        if found is None:
            is_function = name in self.function_names
            return ir.Const(Func(name), pos) if is_function else ir.Free(name, pos)
        var, owner = found
        while body is not owner and body is not None:
            var.shared = True
            body.captures[var] = None
            body = body.parent
        if name in self.function_names and (
            owner is not self.body or len(owner.declared) > _SHORT_INDEX or name == "args"
        ):
            return ir.Choice((ir.Name(var, pos), ir.Const(Func(name), pos)), pos)
        return ir.Name(var, pos)

    def visible(self) -> dict[str, ir.Var] | None:
        """The variables that a call with `!` hands to its callee. None past a limit for all."""
        self._handed += len(self.body.names)
        if self._handed > _MAX_HANDED:
            return None
        scope = {name: var for name, (var, _) in self.body.names.items()}
        for var in scope.values():
            var.shared = True
        return scope
