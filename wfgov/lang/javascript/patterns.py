"""Lowers JavaScript's destructuring patterns to the IR."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable

from tree_sitter import Node

from wfgov.lang import ir
from wfgov.lang.javascript.forms import Form
from wfgov.lang.javascript.syntax import (
    Scopes,
    descendants,
    part,
    parts,
)
from wfgov.lang.values import (
    COMPUTED,
    EITHER,
    OTHER,
    UNDEFINED,
    Unknown,
)

_PROPERTIES = frozenset({"member_expression", "subscript_expression"})
_EFFECTS = frozenset(
    f"{x}_expression"
    for x in "assignment augmented_assignment await call new unary update yield".split()
)
Bind = Callable[[Node, ir.Node], ir.Node]


def unreadable(what: str, pos: int) -> ir.Node:
    return ir.Op(
        Form.UNREADABLE, (ir.Const(f"it uses {what}, which wfgov does not follow", pos),), pos
    )


def member(root: ir.Node, key: ir.Node) -> ir.Node:
    return ir.Access(root, [ir.Member(key, False, False)], root.pos)


class Patterns(Scopes, ABC):
    @abstractmethod
    def expression(self, node: Node) -> ir.Node: ...

    @abstractmethod
    def key(self, node: Node) -> ir.Node: ...

    def pattern(self, node: Node, value: ir.Node, bind: Bind) -> ir.Node:
        """Take a value apart, and hand each piece to `bind`. The result is the whole value."""
        kind, pos = node.type, node.start_byte
        if not kind.endswith("_pattern") or kind.endswith("identifier_pattern"):
            return bind(node, value)
        if _may_assign_properties(node) and _has_unclear_order(node):
            return unreadable("a pattern with both properties and side effects", pos)
        var = ir.Var("")
        whole = ir.Name(var, pos)
        body: list[ir.Node] = [ir.Let(var, value, pos)]
        if kind in ("assignment_pattern", "object_assignment_pattern"):
            missing = ir.Op("==", (whole, ir.Const(UNDEFINED, pos)), pos)
            chosen = ir.If([(missing, self.expression(part(node, "right")))], whole, pos)
            body.append(self.pattern(part(node, "left"), chosen, bind))
        elif kind == "array_pattern":
            body.append(self._items(node, whole, bind))
        else:
            body += self._fields(node, whole, bind)
        return ir.Block([*body, whole], [var], pos)

    def _items(self, node: Node, whole: ir.Node, bind: Bind) -> ir.Node:
        """Lower an array's pattern.

        Each item is read in its turn, since a default may change the later ones.
        """
        body: list[ir.Node] = []
        sources: list[ir.Var] = []
        pos, slots = node.start_byte, slots_of(node)
        for index, slot in enumerate(slots):
            if slot is None:
                continue
            is_rest = slot.type == "rest_pattern"
            form = Form.ITEMS_FROM if is_rest else Form.ITEM_AT
            taken = ir.Op(form, (whole, ir.Const(index, pos)), slot.start_byte)
            if index + 1 < len(slots) and _may_change_something(slot):
                # Once the items have run out, none that is added later is seen.
                missing = ir.Op("==", (taken, ir.Const(UNDEFINED, pos)), pos)
                maybe = ir.Const(EITHER, pos)
                ended = ir.If([(maybe, ir.Const("", pos))], whole, pos)
                sources.append(ir.Var(""))
                body.append(ir.Let(sources[-1], ir.If([(missing, ended)], whole, pos), pos))
                whole = ir.Name(sources[-1], pos)
            body.append(self.pattern(parts(slot)[0] if is_rest else slot, taken, bind))
        return ir.Block(body, sources, pos)

    def _fields(self, node: Node, whole: ir.Node, bind: Bind) -> list[ir.Node]:
        body: list[ir.Node] = []
        keys: list[ir.Node] = []
        for child in parts(node):
            if child.type == "rest_pattern":
                # Keeping a key that is computed would only add to what the rest may hold.
                named = (
                    x if isinstance(x, ir.Const) else ir.Const(Unknown(OTHER, COMPUTED), 0)
                    for x in keys
                )
                rest = ir.Op(Form.FIELDS_BUT, (whole, *named), child.start_byte)
                body.append(self.pattern(parts(child)[0], rest, bind))
                continue
            is_pair = child.type == "pair_pattern"
            keys.append(
                self.key(
                    part(child, "key") if is_pair else child.child_by_field_name("left") or child
                )
            )
            body.append(
                self.pattern(
                    part(child, "value") if is_pair else child, member(whole, keys[-1]), bind
                )
            )
        return body


def _may_change_something(pattern: Node) -> bool:
    return any(x.type in _EFFECTS or x.type in _PROPERTIES for x in descendants(pattern))


def _may_assign_properties(pattern: Node) -> bool:
    """Whether a pattern may have properties as targets. A declaration's can only hold names."""
    parent = pattern.parent
    if parent is None or parent.type not in ("assignment_expression", "for_in_statement"):
        return False
    return parent.child_by_field_name("kind") is None


def _has_unclear_order(pattern: Node) -> bool:
    """Whether a pattern has both properties and effects, so that their order may matter.

    The lowering works out a pattern's keys, targets and defaults in an order of its own.
    """
    found = {x.type for x in descendants(pattern)}
    return not found.isdisjoint(_PROPERTIES) and not found.isdisjoint(_EFFECTS)


def slots_of(node: Node) -> list[Node | None]:
    """The elements of an array or its pattern, with None for each hole."""
    slots: list[Node | None] = []
    filled = False
    for child in node.children:
        if child.type == ",":
            slots += [] if filled else [None]
            filled = False
        elif child.is_named and child.type != "comment":
            slots.append(child)
            filled = True
    return slots
