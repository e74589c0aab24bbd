"""Lowers JavaScript's expressions to the IR."""

from __future__ import annotations

import re
from abc import abstractmethod
from collections.abc import Callable
from itertools import groupby
from typing import Literal

from tree_sitter import Node

from wfgov.lang import ir
from wfgov.lang.javascript.forms import HIDDEN, Form, constant_text
from wfgov.lang.javascript.patterns import Patterns, member, slots_of, unreadable
from wfgov.lang.javascript.standard import Native
from wfgov.lang.javascript.syntax import (
    descendants,
    name_of,
    number_of,
    part,
    parts,
    refuse,
    string_of,
    text_of,
    unescaped,
)
from wfgov.lang.values import (
    COMPUTED,
    FALSE,
    NULL,
    STR,
    TRUE,
    UNDEFINED,
    Func,
    Union,
    Unknown,
    Value,
    opaque,
)

_WORDS: dict[str, Value] = {"true": TRUE, "false": FALSE, "null": NULL}
_OPERATORS: dict[str, str] = {"===": "==", "!==": "!="} | {
    form.value: form for form in (Form.DELETE, Form.IN, Form.INSTANCE_OF, Form.TYPE_OF, Form.VOID)
}
_CODED_ESCAPE = re.compile(r"\\[0-9xu]")
_OPTIONAL = ("optional_chain", "?.")
_CHAINED = frozenset({"member_expression", "subscript_expression", "call_expression"})
CLASS = " class"
"""The name of the variable through which a method finds what `super` means."""


def is_accessor(method: Node) -> bool:
    return any(x.type in ("get", "set", "static get") for x in method.children)


class Expressions(Patterns):
    def __init__(self, content: bytes) -> None:
        super().__init__()
        self.content = content
        self._has_optional = b"?." in content
        self.strings: list[ir.Const] = []
        self.maps: dict[int, ir.MapOf] = {}
        self.in_generator = False
        self.in_class: Literal["static", "instance"] | None = None
        self.hidden: set[ir.Var] = set()
        """These only keep an inner function from seeing a variable of the same name."""
        self.getters: set[str] = set()
        self.free_names: set[str] = set()
        self.private_names: list[dict[str, str]] = []
        """For each enclosing class, the keys of its private members."""

    @abstractmethod
    def function(self, node: Node) -> ir.Node: ...

    def expression(self, node: Node) -> ir.Node:
        kind, pos = node.type, node.start_byte
        if kind == "string":
            self.strings.append(literal := ir.Const(constant_text(string_of(node)), pos))
            return literal
        if kind in ("identifier", "shorthand_property_identifier", "undefined", "this"):
            return self.variable(node)
        if kind in _CHAINED:
            return self._chain(node)
        if kind in _WORDS:
            return ir.Const(_WORDS[kind], pos)
        handler: Callable[[Node], ir.Node] | None = getattr(self, f"_{kind}", None)
        if handler:
            return handler(node)
        if kind in ("arrow_function", "function_expression", "generator_function", "class"):
            return self.function(node)
        if kind == "meta_property" and node.children[0].type == "new":
            return ir.Const(opaque("`new.target`"), pos)
        if kind == "private_property_identifier":
            return self.key(node)
        if kind.startswith("jsx") or kind in ("meta_property", "import"):
            refuse(node, f"{text_of(node)[:20]!a} is not allowed in a workflow")
        return unreadable(kind.replace("_", " "), pos)

    def variable(self, node: Node) -> ir.Node:
        name, pos = name_of(node), node.start_byte
        if (var := self.lookup(name)) and var not in self.hidden:
            return ir.Name(var, pos)
        if name == "arguments":
            return unreadable("`arguments` beside named parameters", pos)
        self.free_names.add(name)
        if name == "undefined":
            return ir.Const(UNDEFINED, pos)
        return ir.This(pos) if name == "this" else ir.Free(name, pos)

    def _number(self, node: Node) -> ir.Node:
        return ir.Const(number_of(node), node.start_byte)

    def _regex(self, node: Node) -> ir.Node:
        return ir.Const(Func(Native.REGEX, (), (text_of(node),)), node.start_byte)

    def _yield_expression(self, node: Node) -> ir.Node:
        if not self.in_generator:
            return unreadable("`yield` as a name", node.start_byte)
        value = self.expression(parts(node)[0]) if parts(node) else ir.Const(UNDEFINED, 0)
        return ir.Op(Form.YIELD, (value,), node.start_byte)

    def _parenthesized_expression(self, node: Node) -> ir.Node:
        inner = self.expression(parts(node)[0])
        # Parentheses end an optional chain.
        return (
            ir.Block([inner], [], inner.pos)
            if isinstance(inner, ir.Access) and any(x.optional for x in inner.links)
            else inner
        )

    def _sequence_expression(self, node: Node) -> ir.Node:
        return ir.Block([*map(self.expression, parts(node))], [], node.start_byte)

    def _spread_element(self, node: Node) -> ir.Node:
        return ir.Op(Form.SPREAD, (self.expression(parts(node)[0]),), node.start_byte)

    def _template_string(self, node: Node, is_tagged: bool = False) -> ir.Node:
        pieces: list[ir.Node] = []
        at = node.start_byte + 1
        for child in (*(x for x in node.named_children if x.type == "template_substitution"), None):
            end = child.start_byte if child else node.end_byte - 1
            text = self.content[at:end].decode(errors="replace").replace("\r\n", "\n")
            if is_tagged and _CODED_ESCAPE.search(text):
                # A tag is given undefined for a text with an escape that is not valid.
                cooked: Value = Union((Unknown(STR, COMPUTED, text=text), UNDEFINED))
            else:
                cooked = constant_text(unescaped(text.replace("\r", "\n"), node))
            pieces.append(ir.Const(cooked, node.start_byte))
            if child:
                pieces.append(self.expression(parts(child)[0]))
                at = child.end_byte
        return ir.Template(pieces, node.start_byte) if pieces[1:] else pieces[0]

    def _array(self, node: Node) -> ir.Node:
        items = [self.expression(x) if x else ir.Const(UNDEFINED, 0) for x in slots_of(node)]
        return ir.ListOf(items, node.start_byte)

    def key(self, node: Node) -> ir.Node:
        if node.type == "computed_property_name":
            return self.expression(parts(node)[0])
        if node.type in ("string", "number"):
            return self.expression(node)
        name = name_of(node)
        if node.type == "private_property_identifier":
            known = (names[name] for names in reversed(self.private_names) if name in names)
            name = next(known, HIDDEN + name)
        return ir.Const(name, node.start_byte)

    def _object(self, node: Node) -> ir.Node:
        pos = node.start_byte
        entries: list[ir.Node] = []
        fields: dict[str, ir.Node] = {}
        accessors: list[ir.Node] = []
        for child in parts(node):
            if child.type == "spread_element":
                entries.append(self._spread_element(child))
                continue
            if child.type == "pair":
                key, value = self.key(part(child, "key")), self.expression(part(child, "value"))
            elif child.type == "method_definition":
                key, value = self.key(part(child, "name")), self.function(child)
                if is_accessor(child):
                    accessors.append(value)
                    value = ir.Const(UNDEFINED, pos)
            else:
                key, value = self.key(child), self.variable(child)
            entries.append(ir.Op(Form.ENTRY, (key, value), child.start_byte))
            if isinstance(key, ir.Const) and isinstance(key.value, str):
                fields[key.value] = value
        literal = self.maps[pos] = ir.MapOf(fields, pos)
        made = literal if len(fields) == len(entries) else ir.Op(Form.OBJECT, tuple(entries), pos)
        return ir.Op(Form.ACCESSORS, (made, *accessors), pos) if accessors else made

    def _chain(self, node: Node) -> ir.Node:
        steps = []
        while node.type in _CHAINED:
            steps.append(node)
            node = part(node, "function" if node.type == "call_expression" else "object")
        inside = steps[-1].child_by_field_name("arguments")
        if node.type == "super":
            return self._super(node, steps)
        root = self.expression(node)
        if inside and isinstance(root, ir.Op) and root.op is Form.SUPER_MEMBER:
            return unreadable("a call of a parent's method in parentheses", node.start_byte)
        if inside and isinstance(root, ir.Block) and node.type == "parenthesized_expression":
            while node.type == "parenthesized_expression":
                node = parts(node)[0]
            if node.type in _CHAINED:
                return unreadable("a call of an optional chain in parentheses", node.start_byte)
        return self._linked(root, steps)

    def _super(self, node: Node, steps: list[Node]) -> ir.Node:
        first, pos = steps[-1], node.start_byte
        this, class_ = self.lookup("this"), self.lookup(CLASS)
        if self.in_class is None or this is None or class_ is None:
            return unreadable("`super` outside a class", pos)
        if first.type == "call_expression":
            if not _runs_once(first):
                return unreadable("a `super()` that may run twice", pos)
            given = self._arguments(part(first, "arguments"))
            call = ir.Op(Form.SUPER_CALL, (ir.Name(class_, pos), ir.Name(this, pos), *given), pos)
            return self._linked(call, steps[:-1])
        key = first.child_by_field_name("property")
        name = self.key(key) if key else self.expression(part(first, "index"))
        home: ir.Node = ir.Name(class_, pos)
        home = home if self.in_class == "static" else member(home, ir.Const("prototype", pos))
        found = self._linked(ir.Op(Form.SUPER_MEMBER, (home, name), pos), steps[:-1])
        if isinstance(found, ir.Access) and isinstance(call_ := found.links[0], ir.Apply):
            on_this = call_._replace(args=[ir.Name(this, pos), *call_.args], optional=False)
            found.links[:1] = ir.Member(ir.Const("call", pos), True, call_.optional), on_this
        return found

    def _linked(self, root: ir.Node, steps: list[Node]) -> ir.Node:
        links: list[ir.Link] = []
        if isinstance(root, ir.Access):
            links, root = [*root.links], root.root
        for step in reversed(steps):
            optional = self._has_optional and any(x.type in _OPTIONAL for x in step.children)
            if step.type == "member_expression":
                links.append(ir.Member(self.key(part(step, "property")), True, optional))
            elif step.type == "subscript_expression":
                links.append(ir.Member(self.expression(part(step, "index")), False, optional))
            else:
                callee = part(step, "function")
                named = callee.child_by_field_name("property") or callee
                # Calls of one chain need positions of their own.
                at = named.start_byte if named.type.endswith("identifier") else callee.end_byte
                links.append(ir.Apply(self._arguments(part(step, "arguments")), optional, at))
        return ir.Access(root, links, root.pos) if links else root

    def _arguments(self, node: Node) -> list[ir.Node]:
        if node.type != "template_string":
            return [*map(self.expression, parts(node))]
        text = self._template_string(node, is_tagged=True)
        pieces = text.parts if isinstance(text, ir.Template) else [text]
        return [ir.Op(Form.STRINGS, tuple(pieces[::2]), node.start_byte), *pieces[1::2]]

    def _new_expression(self, node: Node) -> ir.Node:
        given = node.child_by_field_name("arguments")
        callee = self.expression(part(node, "constructor"))
        return ir.Op(
            Form.NEW, (callee, *(self._arguments(given) if given else ())), node.start_byte
        )

    def _ternary_expression(self, node: Node) -> ir.Node:
        test, then, otherwise = (
            self.expression(part(node, x)) for x in ("condition", "consequence", "alternative")
        )
        return ir.If([(test, then)], otherwise, node.start_byte)

    def _unary_expression(self, node: Node) -> ir.Node:
        op, operand = part(node, "operator").type, self.expression(part(node, "argument"))
        if self.content.startswith(b"await", node.start_byte):  # See `parsing`.
            return ir.Op(Form.AWAIT, (operand,), node.start_byte)
        if op == "-" and isinstance(operand, ir.Const) and isinstance(operand.value, int):
            return ir.Const(-operand.value, node.start_byte)
        if op == "delete" and isinstance(operand, ir.Block) and len(operand.body) == 1:
            operand = operand.body[0]  # An optional chain in parentheses is still a property.
        return ir.Op(_OPERATORS.get(op, op), (operand,), node.start_byte)

    def _binary_expression(self, node: Node) -> ir.Node:
        op, pos = part(node, "operator").type, node.start_byte
        if op == "+":
            # A prompt may be a chain of thousands, which must not nest.
            operands = []
            while node.type == "binary_expression" and part(node, "operator").type == "+":
                operands.append(part(node, "right"))
                node = part(node, "left")
            return _sum([*map(self.expression, (node, *reversed(operands)))], pos)
        sides = part(node, "left"), part(node, "right")
        if op in ("&&", "||", "??"):
            inner = {part(x, "operator").type for x in sides if x.type == "binary_expression"} | {
                op
            }
            if "??" in inner and inner & {"&&", "||"}:
                refuse(node, "?? cannot be mixed with && or || without parentheses")
            return ir.Logical(op, self.expression(sides[0]), self.expression(sides[1]), pos)
        left, right = map(self.expression, sides)
        if op in ("==", "!="):
            loose = ir.Op(Form.LOOSELY_EQUAL, (left, right), pos)
            return loose if op == "==" else ir.Op("!", (loose,), pos)
        return ir.Op(_OPERATORS.get(op, op), (left, right), pos)

    def _target(self, node: Node) -> ir.Node:
        target = (
            self.variable(node)
            if node.type.endswith("identifier_pattern")
            else self.expression(node)
        )
        if isinstance(target, ir.Name):
            self.assigned.append(target.var)
        elif not isinstance(target, ir.Free) and not (
            isinstance(target, ir.Access) and isinstance(target.links[-1], ir.Member)
        ):
            return unreadable("an unusual assignment", node.start_byte)
        return target

    def assigning(self, node: Node, value: ir.Node) -> ir.Node:
        return ir.Assign(self._target(node), None, value, node.start_byte)

    def _assignment_expression(self, node: Node) -> ir.Node:
        return self.pattern(
            part(node, "left"), self.expression(part(node, "right")), self.assigning
        )

    def _augmented_assignment_expression(self, node: Node) -> ir.Node:
        target, value = self._target(part(node, "left")), self.expression(part(node, "right"))
        return ir.Assign(target, part(node, "operator").type[:-1], value, node.start_byte)

    def _update_expression(self, node: Node) -> ir.Node:
        op, pos = part(node, "operator"), node.start_byte
        changed = ir.Assign(self._target(part(node, "argument")), op.type, ir.Const(1, pos), pos)
        return changed if op.start_byte == pos else ir.Op(Form.POSTFIX, (changed,), pos)


def _runs_once(call: Node) -> bool:
    """Whether a `super()` is its constructor's only one, and a statement of the body itself."""
    statement = call.parent
    body = statement and statement.parent
    if not (statement and body and body.parent) or statement.type != "expression_statement":
        return False
    if body.parent.type != "method_definition":
        return False
    supers = (x.parent for x in descendants(body.parent) if x.type == "super")
    return sum(x is not None and x.type == "call_expression" for x in supers) == 1


def _sum(operands: list[ir.Node], pos: int) -> ir.Node:
    """The `+` of these operands. Neighbouring strings become one, whatever comes before them."""
    folded: list[ir.Node] = []
    for is_text, group in groupby(operands, lambda x: type(x) is ir.Const and type(x.value) is str):
        run = list(group)
        if is_text and run[1:]:
            text = "".join([str(x.value) for x in run if type(x) is ir.Const])
            run = [ir.Const(text, run[0].pos)]
        folded += run
    return ir.Op("+", tuple(folded), pos) if folded[1:] else folded[0]
