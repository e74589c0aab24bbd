"""Reads expressions, functions and classes. A pattern is read as the expression that it mirrors."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeAlias

from wfgov.formats.source import ParseError
from wfgov.lang.javascript.grammar.tokens import END, NAME, NUMBER, PRIVATE, STRING, Tokens

Shape: TypeAlias = tuple[str, int, int]
"""A node that the tree must have: tree-sitter's name for it, its start and its end."""

_LEVELS = (
    "?? ||",
    "&&",
    "|",
    "^",
    "&",
    "== != === !==",
    "< > <= >= in instanceof",
    "<< >> >>>",
    "+ -",
    "* / %",
    "**",
)
_PRECEDENCE = {op: level for level, ops in enumerate(_LEVELS, 1) for op in ops.split()}
_ASSIGNMENTS = frozenset("= += -= *= /= %= **= <<= >>= >>>= &= |= ^= &&= ||= ??=".split())
_PREFIXES = dict.fromkeys("! ~ + - typeof void delete".split(), "unary_expression") | {
    "++": "update_expression",
    "--": "update_expression",
}
_LITERALS = {NUMBER: "number", STRING: "string", PRIVATE: "private_property_identifier"}
_WORDS = frozenset({"this", "super", "null", "true", "false"})
_LINKS = frozenset({"?.", "(", "`", "[", "."})
_AFTER_EXPRESSION = frozenset({")", "]", "}", ",", ";", ":", "in", END})


class Expressions(Tokens, ABC):
    """The grammar of expressions.

    `allow_in` is false in the head of a `for`, where `in` is no operator.
    """

    def __init__(self, content: bytes) -> None:
        super().__init__(content)
        self.shapes: list[Shape] = []
        self.in_async = True
        self.in_generator = False

    @abstractmethod
    def block(self) -> None: ...

    def found(self, kind: str, start: int) -> None:
        self.shapes.append((kind, start, self.end))

    def leaf(self, kind: str) -> None:
        self.found(kind, self.take().start)

    @contextmanager
    def _inside(self, is_async: bool = False, is_generator: bool = False) -> Iterator[None]:
        outer = self.in_async, self.in_generator
        self.in_async, self.in_generator = is_async, is_generator
        yield
        self.in_async, self.in_generator = outer

    def expression(self, allow_in: bool = True) -> None:
        self.assignment(allow_in)
        while self.accept(","):
            self.assignment(allow_in)

    def assignment(self, allow_in: bool = True) -> None:
        first, mark = self.token, len(self.shapes)
        if first.text == "yield" and self.in_generator:
            self.take()
            if not self.token.after_break and self.token.kind not in _AFTER_EXPRESSION:
                self.accept("*")
                self.assignment(allow_in)
            self.found("yield_expression", first.start)
            return
        self._binary(1, allow_in)
        if self.token.kind == "=>" and not self.token.after_break:
            is_async = first.text == "async" and self.end > first.end
            if is_async:
                # Its head was read as a call of a function named async.
                own = (x for x in self.shapes[mark:] if x[1] != first.start)
                self.shapes[mark:] = list(own)
            self._arrow_body(is_async, allow_in)
            self.found("arrow_function", first.start)
        elif self.accept("?"):
            self.assignment()
            self.expect(":")
            self.assignment(allow_in)
            self.found("ternary_expression", first.start)
        elif self.token.kind in _ASSIGNMENTS:
            self.take()
            self.assignment(allow_in)
            self.found("assignment_expression", first.start)

    def _arrow_body(self, is_async: bool, allow_in: bool) -> None:
        self.take()
        with self._inside(is_async):
            if self.token.kind == "{":
                self.block()
            else:
                self.assignment(allow_in)

    def _binary(self, lowest: int, allow_in: bool) -> None:
        start = self.token.start
        self._unary()
        while (level := _PRECEDENCE.get(op := self.token.kind, 0)) >= lowest:
            if op == "in" and not allow_in:
                return
            self.take()
            self._binary(level if op == "**" else level + 1, allow_in)
            self.found("binary_expression", start)

    def _unary(self) -> None:
        first = self.token
        is_await = first.text == "await" and self.in_async
        if kind := "unary_expression" if is_await else _PREFIXES.get(first.kind):
            self.take()
            self.awaits += [first.start] * is_await
            self._unary()
            self.found(kind, first.start)
            return
        self._chain()
        if self.token.kind in ("++", "--") and not self.token.after_break:
            self.take()
            self.found("update_expression", first.start)

    def _chain(self, calls: bool = True) -> None:
        start = self.token.start
        self.primary()
        while self.token.kind in _LINKS:
            optional = self.accept("?.")
            kind = self.token.kind
            if kind == "(" and calls:
                self._items(")")
                self.found("call_expression", start)
            elif kind == "`":
                self._template()
                self.found("call_expression", start)
            elif kind == "[":
                self.take()
                self.expression()
                self.expect("]")
                self.found("subscript_expression", start)
            elif optional or self.accept("."):
                self._property()
                self.found("member_expression", start)
            else:
                return

    def primary(self) -> None:
        kind, start = self.token.kind, self.token.start
        if self.at_function():
            self.function("function_expression")
        elif kind == NAME:
            self._name_or_async_parameter()
        elif kind in _LITERALS or kind in _WORDS:
            self.leaf(_LITERALS.get(kind, kind))
        elif kind == "(":
            self._items(")")
        elif kind == "[":
            self._items("]")
            self.found("array", start)
        elif kind == "{":
            self._object()
        elif kind == "`":
            self._template()
        elif kind in ("/", "/="):
            self.take_regex()
            self.found("regex", start)
        elif kind in ("class", "@"):
            self.class_("class")
        elif kind in ("new", "import"):
            self._new_or_import()
        else:
            self.unexpected("an expression")

    def _name_or_async_parameter(self) -> None:
        if self.token.text == "async":
            following = self.peek()
            on_this_line = following.kind == NAME and not following.after_break
            if on_this_line and self.peek(following).kind == "=>":
                self.take()
        self.name()

    def name(self) -> None:
        first = self.token
        if first.kind != NAME:
            self.unexpected(NAME)
        self.leaf("identifier")
        if first.text == "await" and self.token.kind == NAME and not self.token.after_break:
            raise ParseError("await is only allowed in an async function", first.start)
        if first.text in ("await", "yield"):
            self.doubt_at(first.start, f"`{first.text}` as a name", "choose another name")

    def _new_or_import(self) -> None:
        first = self.take()
        if self.accept("."):
            self.take()
            self.found("meta_property", first.start)
        elif first.kind == "new":
            self._chain(calls=False)
            if self.token.kind == "(":
                self._items(")")
            self.found("new_expression", first.start)

    def _items(self, closer: str) -> None:
        """Take an array, arguments, parameters, or an expression in parentheses."""
        self.expect("[" if closer == "]" else "(")
        while not self.accept(closer):
            if closer == "]" and self.accept(","):
                continue
            self.accept("...")
            self.assignment()
            if self.token.kind != closer and not self.accept(","):
                self.unexpected(f"'{closer}'")

    def _template(self) -> None:
        start = self.token.start
        while self.take_template_piece():
            self.expression()
            if self.token.kind != "}":
                self.unexpected("'}'")
        self.found("template_string", start)

    def _object(self) -> None:
        start = self.take().start
        while not self.accept("}"):
            entry = self.token.start
            if self.accept("...") or (
                self.token.kind == NAME and self.peek().kind in (",", "}", "=")
            ):
                self.assignment()
            elif not self._key_or_method(entry):
                self.expect(":")
                self.assignment()
            if self.token.kind != "}" and not self.accept(","):
                self.unexpected("'}'")
        self.found("object", start)

    def _property(self) -> None:
        token = self.token
        if token.kind not in (NAME, PRIVATE) and not token.kind.isalpha():
            self.unexpected("a property's name")
        self.leaf(_LITERALS.get(token.kind, "property_identifier"))

    def _modifier(self, word: str) -> bool:
        """Take a word such as `get`, unless it is itself the key."""
        if self.token.text != word:
            return False
        following = self.peek()
        is_key = following.kind in (NAME, "[", *_LITERALS) or following.kind.isalpha()
        is_star = following.kind == "*" and word in ("static", "async")
        return (
            (is_key or is_star)
            and not (word == "async" and following.after_break)
            and self.accept(word)
        )

    def _key_or_method(self, start: int) -> bool:
        """Take a member's key, or a whole method. True for a method."""
        is_async = self._modifier("async")
        is_generator = self.accept("*")
        is_accessor = self._modifier("get") or self._modifier("set")
        if self.accept("["):
            self.assignment()
            self.expect("]")
        elif self.token.kind in _LITERALS:
            self.primary()
        else:
            self._property()
        is_method = is_async or is_generator or is_accessor or self.token.kind == "("
        if is_method:
            self._parameters_and_body(is_async, is_generator)
            self.found("method_definition", start)
        return is_method

    def at_function(self) -> bool:
        if self.token.text != "async":
            return self.token.kind == "function"
        following = self.peek()
        return following.kind == "function" and not following.after_break

    def function(self, kind: str) -> None:
        start, is_async = self.token.start, self.accept("async")
        self.take()
        is_generator = self.accept("*")
        if self.token.kind != "(":
            self.name()
        self._parameters_and_body(is_async, is_generator)
        self.found(kind, start)

    def _parameters_and_body(self, is_async: bool, is_generator: bool) -> None:
        with self._inside(is_async, is_generator):
            self._items(")")
            self.block()

    def _decorators(self) -> None:
        while self.token.kind == "@":
            self.doubt_at(self.take().start, "a decorator", "call the function instead")
            self.primary()
            while self.accept("."):
                self._property()
            if self.token.kind == "(":
                self._items(")")

    def class_(self, kind: str) -> None:
        start = self.token.start
        self._decorators()
        self.expect("class")
        if self.token.kind == NAME:
            self.name()
        if self.accept("extends"):
            self._chain()
        self.expect("{")
        while not self.accept("}"):
            if not self.accept(";"):
                self._member()
        self.found(kind, start)

    def _member(self) -> None:
        self._decorators()
        start = self.token.start
        if self.token.text == "static" and self.peek().kind == "{":
            self.take()
            with self._inside():
                self.block()
            self.found("class_static_block", start)
            return
        self._modifier("static")
        if not self._key_or_method(start):
            if self.accept("="):
                with self._inside():
                    self.assignment()
            self.found("field_definition", start)
            self.semicolon()
