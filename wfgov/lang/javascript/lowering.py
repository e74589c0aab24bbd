"""Lowers a JavaScript script, with its functions and classes, to the IR."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager

from tree_sitter import Node

from wfgov.formats.source import ParseError
from wfgov.lang import ir
from wfgov.lang.javascript.classes import Classes
from wfgov.lang.javascript.forms import Form
from wfgov.lang.javascript.patterns import unreadable
from wfgov.lang.javascript.syntax import (
    Body,
    bound_names,
    descendants,
    name_of,
    part,
    parts,
)
from wfgov.lang.stack import deeply
from wfgov.lang.values import UNDEFINED

_VAR = re.compile(rb"\bvar\b")
_MAX_FRAMES = 6000


def lower(root: Node, content: bytes, statements: list[Node]) -> ir.Program:
    """Turn a script's statements into the IR. Raises ParseError."""
    lowering = _Lowering(content)
    lowering.scopes.append({})
    try:
        body = deeply(_MAX_FRAMES, lambda: lowering.function_body(root, statements))
    except RecursionError:
        raise ParseError("it nests more deeply than wfgov follows", 0) from None
    for name in sorted(lowering.block_functions.keys() & lowering.free_names):
        why = "a function outside the block that declares it"
        lowering.refusals.append(unreadable(why, lowering.block_functions[name]))
    if lowering.refusals:
        body = ir.Block([lowering.refusals[0], body], [], 0)
    return ir.Program([body], {}, lowering.strings, lowering.maps, frozenset(lowering.getters))


def _var_names(node: Node) -> Iterator[str]:
    for inner in descendants(node, into_functions=False):
        patterns = []
        if inner.type == "variable_declaration":
            patterns = [part(x, "name") for x in parts(inner)]
        elif inner.type == "for_in_statement":
            kind = inner.child_by_field_name("kind")
            patterns = [part(inner, "left")] if kind and kind.type == "var" else []
        yield from (name_of(x) for pattern in patterns for x in bound_names(pattern))


class _Lowering(Classes):
    def function_body(self, node: Node, statements: list[Node], simple: bool = True) -> ir.Block:
        parameters, pos = self.scopes[-1], node.start_byte
        with self._scope():
            start: list[ir.Node] = []
            may_have_var = _VAR.search(self.content, pos, node.end_byte)
            for name in dict.fromkeys(_var_names(node)) if may_have_var else ():
                given = parameters.get(name)
                if name == "arguments":
                    self._unreadable("`var arguments`", pos)
                # Beside defaults and patterns, it is a new variable with the parameter's value.
                if given is None or not simple:
                    value = ir.Name(given[0], pos) if given else ir.Const(UNDEFINED, 0)
                    start.append(ir.Let(self.declare(name), value, pos))
            start += self._hoist(statements, is_top=True)
            body = [*start, *map(self.statement, statements)]
            last = body[-1] if body else None
            if isinstance(last, ir.Jump) and last.kind is ir.RETURN and last.value:
                body[-1] = last.value
            else:
                body.append(ir.Const(UNDEFINED, 0))
            return self._block_of(body, pos)

    def function(self, node: Node) -> ir.Node:
        pos = node.start_byte
        if node.type.startswith("class"):
            return self.class_(node)
        is_expression = node.type in ("function_expression", "generator_function")
        own_name = node.child_by_field_name("name") if is_expression else None
        with self._scope():
            named = self.declare(name_of(own_name), constant=True) if own_name else None
            made = ir.Lambda(self._function(node), pos)
            if named is None or not named.shared:
                return made
            return self._block_of([ir.Let(named, made, pos), ir.Name(named, pos)], pos)

    @contextmanager
    def inside_function(self, is_async: bool, is_generator: bool) -> Iterator[None]:
        outer = self.body, self._labels, self.in_generator, self.in_class
        self.body, self._labels, self.in_generator = Body(self.body, is_async), [], is_generator
        with self._scope():
            yield
        self.body, self._labels, self.in_generator, self.in_class = outer

    def _function(self, node: Node) -> ir.Function:
        pos, modifiers = node.start_byte, {child.type for child in node.children}
        single, is_arrow = node.child_by_field_name("parameter"), node.type == "arrow_function"
        patterns = [single] if single else parts(part(node, "parameters"))
        simple = all(pattern.type == "identifier" for pattern in patterns)
        with self.inside_function("async" in modifiers, "*" in modifiers):
            params = [ir.Var("") if is_arrow else self.declare("this")]
            start: list[ir.Node] = []
            if not is_arrow:
                self._hide_outer(node)
            if not is_arrow and not patterns and self._mentions(node, b"arguments"):
                params.append(given := ir.Var(""))
                made = ir.Op(Form.ARGUMENTS, (ir.Name(given, pos),), pos)
                start.append(ir.Let(self.declare("arguments"), made, pos))
            for name in (name_of(x) for pattern in patterns for x in bound_names(pattern)):
                self.declare(name)
            for pattern in patterns:
                params.append(self.scopes[-1][name_of(pattern)][0] if simple else ir.Var(""))
                if not simple:
                    inner = parts(pattern)[0] if pattern.type == "rest_pattern" else pattern
                    start.append(self.pattern(inner, ir.Name(params[-1], pos), self.initialising))
            code = part(node, "body")
            if code.type == "statement_block":
                last: ir.Node = self.function_body(code, parts(code), simple)
            else:
                last = self._tail(self.expression(code))
            # A call declares its parameters itself.
            self.scopes[-1] = {k: x for k, x in self.scopes[-1].items() if x[0] not in params}
            body = self._block_of([*start, last], pos) if start else last
            function = ir.Function("", params, body, list(self.body.captures), pos)
        function.is_async, function.is_generator = "async" in modifiers, "*" in modifiers
        function.is_strict = is_arrow or bool(self.private_names)
        function.variadic = patterns[-1].type == "rest_pattern" if patterns else len(params) > 1
        return function

    def _mentions(self, node: Node, word: bytes) -> bool:
        if self.content.find(word, node.start_byte, node.end_byte) < 0:
            return False
        return any(x.type == "identifier" and x.text == word for x in descendants(node))

    def _hide_outer(self, node: Node) -> None:
        """Hide the outer `arguments` and `super` from a function.

        Only an arrow shares them with the function around it.
        """
        if node.parent is None or node.parent.type != "class_body":
            self.in_class = None
        if any("arguments" in scope for scope in self.scopes):
            self.hidden.add(self.declare("arguments"))
