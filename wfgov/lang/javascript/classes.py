"""Lowers a class: its members become two objects, and its fields a function."""

from __future__ import annotations

from abc import abstractmethod
from contextlib import AbstractContextManager

from tree_sitter import Node

from wfgov.lang import ir
from wfgov.lang.javascript.expressions import CLASS, is_accessor
from wfgov.lang.javascript.forms import HIDDEN, Form
from wfgov.lang.javascript.patterns import member, unreadable
from wfgov.lang.javascript.standard import HOOKS
from wfgov.lang.javascript.statements import Statements
from wfgov.lang.javascript.syntax import descendants, name_of, part, parts
from wfgov.lang.values import ABSENT, UNDEFINED

_OF_ERRORS = ("name", "message", "stack", "cause")
_READ_BY_ENGINE = HOOKS | {"length", "constructor", "prototype", "NaN", "Infinity"}
_ONLY_READING = frozenset(
    """
    statement_block return_statement if_statement else_clause lexical_declaration comment
    variable_declarator parenthesized_expression member_expression subscript_expression
    binary_expression ternary_expression unary_expression optional_chain this identifier
    property_identifier private_property_identifier number string string_fragment
    escape_sequence template_string template_substitution true false null undefined
    """.split()
)


def _key(member_: Node) -> Node | None:
    return member_.child_by_field_name("name") or member_.child_by_field_name("property")


def _is_static(member_: Node) -> bool:
    is_marked = any(x.type in ("static", "static get") for x in member_.children)
    return is_marked or member_.type == "class_static_block"


def _is_unusual(member_: Node) -> bool:
    key = _key(member_)
    is_computed = key is not None and key.type == "computed_property_name"
    is_decorated = any(x.type == "decorator" for x in member_.children)
    return member_.type == "decorator" or is_decorated or is_computed


def _only_reads(body: Node) -> bool:
    """Whether a body only reads.

    Then it does not matter when it runs, or whether a built-in runs it unseen.
    """
    return all(
        x.type in _ONLY_READING and not any(y.type == "delete" for y in x.children)
        for x in descendants(body)
    )


def _plain_getter(method: Node, key: ir.Node) -> str | None:
    """The name of a getter that only reads, and that the engine does not call by itself."""
    name = key.value if isinstance(key, ir.Const) else None
    is_getter = any(x.type in ("get", "static get") for x in method.children)
    is_plain = isinstance(name, str) and name.isidentifier() and name not in _READ_BY_ENGINE
    class_ = method.parent and method.parent.parent
    if name in _OF_ERRORS and class_ and any(x.type == "class_heritage" for x in class_.children):
        return None
    return str(name) if is_getter and is_plain and _only_reads(part(method, "body")) else None


class Classes(Statements):
    @abstractmethod
    def inside_function(self, is_async: bool, is_generator: bool) -> AbstractContextManager[None]:
        """A function's own scope."""

    @abstractmethod
    def function_body(
        self, node: Node, statements: list[Node], simple: bool = True
    ) -> ir.Block: ...

    def class_(self, node: Node) -> ir.Node:
        pos, members = node.start_byte, parts(part(node, "body"))
        if any(map(_is_unusual, (*members, *(x for x in parts(node) if x.type == "decorator")))):
            return unreadable("a decorator or a computed key in a class", pos)
        keys = (key for key in map(_key, members) if key is not None)
        private = (name_of(key) for key in keys if key.type == "private_property_identifier")
        accessors: list[ir.Node] = []
        outer, name = self.in_class, node.child_by_field_name("name")
        with self._scope():
            inner = self.declare(name_of(name), constant=True) if name else ir.Var("")
            heritage = next((parts(x)[0] for x in parts(node) if x.type == "class_heritage"), None)
            parent = self.expression(heritage) if heritage else ir.Const(ABSENT, pos)
            whole = ir.Name(self.declare(CLASS), pos)
            self.private_names.append({x: f"{HIDDEN}{x} {pos}" for x in private})
            self.in_class = "instance"
            constructor, fields, methods = self._side(members, accessors, pos)
            self.in_class = "static"
            _, static_fields, statics = self._side(members, accessors, pos)
            self.in_class = outer
            self.private_names.pop()
            made = ir.Op(Form.CLASS, (parent, constructor, fields, methods, statics), pos)
            if accessors:
                made = ir.Op(Form.ACCESSORS, (made, *accessors), pos)
            body: list[ir.Node] = [ir.Let(whole.var, made, pos), ir.Let(inner, whole, pos)]
            if isinstance(static_fields, ir.Lambda):
                body.append(ir.Op(Form.INITIALISE, (whole, static_fields), pos))
            return self._block_of([*body, whole], pos)

    def _side(
        self, members: list[Node], accessors: list[ir.Node], pos: int
    ) -> tuple[ir.Node, ir.Node, ir.Node]:
        """The static members or the others: their constructor, fields and methods."""
        is_static = self.in_class == "static"
        members = [x for x in members if _is_static(x) == is_static]
        constructor: ir.Node = ir.Const(UNDEFINED, pos)
        entries: list[ir.Node] = []
        for method in (x for x in members if x.type == "method_definition"):
            key, value = self.key(part(method, "name")), self.function(method)
            if not is_static and isinstance(key, ir.Const) and key.value == "constructor":
                constructor = value
            elif name := _plain_getter(method, key):
                self.getters.add(name)
                getter = ir.Op(Form.GETTER, (value,), method.start_byte)
                entries.append(ir.Op(Form.ENTRY, (key, getter), method.start_byte))
            elif is_accessor(method):
                accessors.append(value)
            else:
                entries.append(ir.Op(Form.ENTRY, (key, value), method.start_byte))
        fields = self._fields_function([x for x in members if x.type != "method_definition"])
        return constructor, fields, ir.Op(Form.OBJECT, tuple(entries), pos)

    def _fields_function(self, fields: list[Node]) -> ir.Node:
        if not fields:
            return ir.Const(UNDEFINED, 0)
        pos = fields[0].start_byte
        with self.inside_function(is_async=False, is_generator=False):
            this = self.declare("this")
            body = ir.Block([self._field(x, ir.Name(this, pos)) for x in fields], [], pos)
            return ir.Lambda(ir.Function("", [this], body, list(self.body.captures), pos), pos)

    def _field(self, field: Node, this: ir.Node) -> ir.Node:
        if field.type == "class_static_block":
            code = part(field, "body")
            return self.function_body(code, parts(code))
        given = field.child_by_field_name("value")
        value = self.expression(given) if given else ir.Const(UNDEFINED, 0)
        target = member(this, self.key(part(field, "property")))
        return ir.Assign(target, None, value, field.start_byte)
