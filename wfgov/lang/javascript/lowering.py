"""Lowers a JavaScript script, with its functions and classes, to the IR."""

from __future__ import annotations

import re

from tree_sitter import Node

from wfgov.lang import ir
from wfgov.lang.javascript.expressions import unreadable
from wfgov.lang.javascript.statements import Statements
from wfgov.lang.javascript.syntax import (
    FUNCTIONS,
    Body,
    bound_names,
    descendants,
    name_of,
    part,
    parts,
    require_well_formed,
    text_of,
)
from wfgov.lang.source import ParseError
from wfgov.lang.stack import deeply
from wfgov.lang.values import FUNC, UNDEFINED, Func, Unknown

_CHANGING = frozenset(
    "new_expression update_expression augmented_assignment_expression unary_expression "
    "return_statement for_in_statement".split()
)
_VAR = re.compile(rb"\bvar\b")
_MAX_FRAMES = 6000


def lower(root: Node, content: bytes, statements: list[Node], inputs: frozenset[str]) -> ir.Program:
    """Raises ParseError. `inputs` are the globals that the host provides."""
    require_well_formed(root)
    lowering = _Lowering(content, inputs)
    lowering.scopes.append({})
    try:
        body = deeply(_MAX_FRAMES, lambda: lowering.function_body(root, statements))
    except RecursionError:
        raise ParseError("it nests more deeply than wfgov follows", 0) from None
    return ir.Program([body], {}, lowering.strings, lowering.maps)


class _Lowering(Statements):
    def function_body(self, node: Node, statements: list[Node]) -> ir.Block:
        parameters = self.scopes[-1]
        with self._scope():
            start: list[ir.Node] = []
            may_have_var = _VAR.search(self.content, node.start_byte, node.end_byte)
            for inner in descendants(node, into_functions=False) if may_have_var else ():
                patterns = (
                    [part(x, "name") for x in parts(inner)]
                    if inner.type == "variable_declaration"
                    else []
                )
                if (
                    inner.type == "for_in_statement"
                    and (kind := inner.child_by_field_name("kind"))
                    and kind.type == "var"
                ):
                    patterns = [part(inner, "left")]
                for name in (name_of(x) for pattern in patterns for x in bound_names(pattern)):
                    if name not in parameters and name not in self.scopes[-1]:
                        start.append(
                            ir.Let(self.declare(name), ir.Const(UNDEFINED, 0), node.start_byte)
                        )
            start += self._hoist(statements, is_top=True)
            body = [*start, *map(self.statement, statements)]
            last = body[-1] if body else None
            if isinstance(last, ir.Jump) and last.kind is ir.RETURN and last.value:
                body[-1] = last.value
            else:
                body.append(ir.Const(UNDEFINED, 0))
            return self._block_of(body, node.start_byte)

    def function(self, node: Node) -> ir.Node:
        pos, modifiers = node.start_byte, {child.type for child in node.children}
        if node.type.startswith("class"):
            return self._class(node)
        if "*" in modifiers:
            return ir.Const(Unknown(FUNC, "a generator"), pos)
        own_name = node.child_by_field_name("name") if node.type == "function_expression" else None
        with self._scope():
            named = self.declare(name_of(own_name), constant=True) if own_name else None
            made = ir.Lambda(self._function(node, "async" in modifiers), pos)
            if named is None or not named.shared:
                return made
            return self._block_of([ir.Let(named, made, pos), ir.Name(named, pos)], pos)

    def _function(self, node: Node, is_async: bool) -> ir.Function:
        pos, outer, labels = node.start_byte, self.body, self._labels
        self.body, self._labels = Body(outer, is_async), []
        single = node.child_by_field_name("parameter")
        patterns = [single] if single else parts(part(node, "parameters"))
        with self._scope():
            params = [ir.Var("") if node.type == "arrow_function" else self.declare("this")]
            start: list[ir.Node] = []
            for name in (name_of(x) for pattern in patterns for x in bound_names(pattern)):
                self.declare(name)
            simple = all(pattern.type == "identifier" for pattern in patterns)
            for pattern in patterns:
                params.append(self.scopes[-1][name_of(pattern)][0] if simple else ir.Var(""))
                if not simple:
                    inner = parts(pattern)[0] if pattern.type == "rest_pattern" else pattern
                    start.append(self.pattern(inner, ir.Name(params[-1], pos), self.initialising))
            code = part(node, "body")
            is_block = code.type == "statement_block"
            last = (
                self.function_body(code, parts(code))
                if is_block
                else self._tail(self.expression(code))
            )
            # A call declares its parameters itself.
            self.scopes[-1] = {k: x for k, x in self.scopes[-1].items() if x[0] not in params}
            body = last if simple else self._block_of([*start, last], pos)
            function = ir.Function("", params, body, list(self.body.captures), pos)
        function.is_async = is_async
        function.variadic = bool(patterns) and patterns[-1].type == "rest_pattern"
        self.body, self._labels = outer, labels
        return function

    def _class(self, node: Node) -> ir.Node:
        """Only a plain subclass of Error is known. Using any other class can do anything."""
        inside = list(descendants(part(node, "body")))
        parent = "".join(text_of(parts(x)[0]) for x in parts(node) if x.type == "class_heritage")
        runs_now = any(
            x.type in ("class_static_block", "computed_property_name", "decorator") for x in inside
        )
        if runs_now or not re.fullmatch(r"\w*", parent) or re.search(r"\bstatic\b", text_of(node)):
            return unreadable("a class", node.start_byte)
        methods = {text_of(part(x, "name")) for x in inside if x.type == "method_definition"}
        own = {
            name_of(name)
            for x in inside
            if x.type == "formal_parameters"
            for name in bound_names(x)
        }
        # It can reach nothing but its arguments, and change nothing but itself.
        plain = all(
            (x.type != "identifier" or name_of(x) in own)
            and (x.type != "call_expression" or part(x, "function").type == "super")
            and (
                x.type != "assignment_expression"
                or re.fullmatch(r"this\.\w+", text_of(part(x, "left")))
            )
            and (x.type == "method_definition" or x.type not in FUNCTIONS | _CHANGING)
            for x in inside
        )
        is_error = parent == "Error" and not self.lookup(parent) and methods <= {"constructor"}
        return ir.Const(
            Func("Error") if is_error and plain else Unknown(FUNC, "a class"), node.start_byte
        )
