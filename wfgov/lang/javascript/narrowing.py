"""What a test in JavaScript tells about the variables and arrays that it reads."""

from __future__ import annotations

from collections.abc import Callable

from wfgov.lang import ir
from wfgov.lang.conditions import Subject, if_equal, itself, narrow
from wfgov.lang.containers import item, of_length
from wfgov.lang.javascript import operators
from wfgov.lang.javascript.calls import Calling
from wfgov.lang.javascript.forms import Form
from wfgov.lang.javascript.operators import NUMERIC
from wfgov.lang.state import Fork, Place
from wfgov.lang.values import STR, Cell, Shape, Value, kinds, numbers

_INERT = (Form.TYPE_OF, Form.VOID, Form.LOOSELY_EQUAL, Form.IN, Form.INSTANCE_OF)


def _by_length(value: Value, length: Value) -> Value:
    return of_length(value, *numbers(length))


def _named(link: ir.Link, *names: str) -> bool:
    return type(link) is ir.Member and type(link.key) is ir.Const and link.key.value in names


class Narrowing(Calling):
    forms: dict[str, Callable[[ir.Op], Value]]
    """The operators that evaluate their own operands."""

    def truth(self, value: Value) -> tuple[Value, Value]:
        return operators.truth(value)

    def orders_plainly(self, left: Value, right: Value) -> bool:
        return not (kinds(left) | kinds(right)) & ~NUMERIC

    def place(self, node: ir.Node) -> Place | None:
        """Where a variable lives, if the node is one."""
        if type(node) is not ir.Name or (address := self.frame.slots.get(node.var)) is None:
            return None
        return Place(address, (), node.var.constant)

    def subject(self, node: ir.Node) -> Subject | None:
        if type(node) is ir.Op and node.op is Form.TYPE_OF and (place := self.place(node.args[0])):
            return Subject(Place(place.address), operators.of_type)
        if type(node) is ir.Access and len(node.links) == 1 and type(node.root) is ir.Name:
            cell = self.run(node.root)
            if _named(node.links[0], "length") and type(cell) is Cell and cell.kind is Shape.ARRAY:
                return Subject(Place(cell), _by_length)
            return None
        place = self.place(node)
        return Subject(Place(place.address), itself) if place else None

    def inert(self, node: ir.Node) -> bool:
        if isinstance(node, ir.Access):
            return self.inert(node.root) and all(
                isinstance(x, ir.Member) and self.inert(x.key) for x in node.links
            )
        if type(node) is ir.Op and isinstance(node.op, Form) and node.op not in _INERT:
            return False
        return super().inert(node)

    def test_value(self, node: ir.Node) -> Fork:
        fork = super().test_value(node)
        if all(fork) and (membership := self._membership(node)):
            narrow(self, fork[0], *membership)
        return fork

    def _membership(self, node: ir.Node) -> tuple[Subject, Value] | None:
        """For `list.includes(x)`: x, and what it is if the test holds."""
        if not isinstance(node, ir.Access) or len(node.links) != 2 or not self.inert(node.root):
            return None
        name, call = node.links
        if not (_named(name, "includes", "has") and type(call) is ir.Apply and len(call.args) == 1):
            return None
        subject, holder = self.subject(call.args[0]), self.run(node.root)
        if (
            subject is None
            or type(holder) is not Cell
            or holder.kind not in (Shape.ARRAY, Shape.SET)
        ):
            return None
        options = item(self.array_in(holder))
        if kinds(options) != STR:
            return None
        return subject, if_equal(self.run(call.args[0]), options)
