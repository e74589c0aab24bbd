"""What a test in JavaScript tells about the variables, properties and lengths that it reads."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import NamedTuple

from wfgov.lang import ir
from wfgov.lang.conditions import Subject, fork_on, if_equal, narrow
from wfgov.lang.containers import field, item, of_length, with_field, within
from wfgov.lang.javascript import operators
from wfgov.lang.javascript.foreign import Note, data, is_opaque
from wfgov.lang.javascript.forms import Form
from wfgov.lang.javascript.iteration import Iteration
from wfgov.lang.javascript.objects import ANY_NAME, is_name
from wfgov.lang.javascript.operators import NUMERIC, number
from wfgov.lang.lattice import join, join_all
from wfgov.lang.origins import carrying, origins_of
from wfgov.lang.state import Fork, Place
from wfgov.lang.values import (
    ABSENT,
    BOTTOM,
    INF,
    INT,
    NIL,
    NUMBER,
    OTHER,
    STR,
    UNDEFINED,
    Array,
    Atom,
    Cell,
    Func,
    Map,
    Origins,
    Shape,
    Unknown,
    Value,
    atoms,
    has,
    integer,
    kinds,
    lengths,
    numbers,
    only,
    reason,
)

_INERT = (Form.TYPE_OF, Form.VOID, Form.LOOSELY_EQUAL, Form.IN, Form.INSTANCE_OF)
_NUMBER_TESTS = tuple(Func(f"Number.is{x}") for x in ("Integer", "SafeInteger", "Finite"))
_CONVERSIONS = ("Math.", "Number", "parseInt", "parseFloat")


class _Lens(NamedTuple):
    """How an expression's value lies in a place."""

    place: Place
    get: Callable[[Value], Value]
    put: Callable[[Value, Value], Value]


def _whole(place: Place) -> _Lens:
    return _Lens(place, lambda value: value, lambda _, result: result)


def _key(link: ir.Link) -> str | None:
    key = link.key.value if type(link) is ir.Member and type(link.key) is ir.Const else None
    return key if isinstance(key, str) and is_name(key) else None


def _is_data(atom: Atom) -> bool:
    return isinstance(atom, Unknown) and not atom.kinds & OTHER and not is_opaque(atom)


def _origins_of_data(value: Value) -> Origins:
    return origins_of(*filter(_is_data, atoms(value)))


class Narrowing(Iteration):
    forms: dict[str, Callable[[ir.Op], Value]]
    """The operators that evaluate their own operands."""
    refined: dict[Hashable, Cell]
    """What tests have shown of a property of data, by the constant that holds it and the key."""

    def truth(self, value: Value) -> tuple[Value, Value]:
        return operators.truth(value)

    def as_ordered(self, op: str, left: Value, right: Value) -> tuple[Value, Value] | None:
        """Both sides as numbers, if one surely is a number: the other is then converted."""
        if kinds(left) & ~NUMERIC and kinds(right) & ~NUMERIC:
            return None
        left, right = number(left), number(right)
        self.notice_comparison(op, left, right)
        return left, right

    def place(self, node: ir.Node) -> Place | None:
        """Where a variable lives, if the node is one."""
        if type(node) is not ir.Name or (address := self.frame.slots.get(node.var)) is None:
            return None
        return Place(address, (), node.var.constant)

    def subject(self, node: ir.Node) -> Subject | None:
        if type(node) is ir.Op and node.op is Form.TYPE_OF:
            lens = None if self.noted(Note.WRAPPERS) else self._lens(node.args[0])
            return self._through(lens, operators.of_type)
        lens = self._lens(node)
        return lens and Subject(lens.place, lens.put)

    def ordered_subject(self, node: ir.Node) -> Subject | None:
        return self._through(self._lens(node), self._converting)

    def _through(
        self, lens: _Lens | None, learn: Callable[[Value, Value], Value]
    ) -> Subject | None:
        """A subject of which a test shows only something that follows from its value."""
        if lens is None:
            return None

        def narrowed(whole: Value, result: Value) -> Value:
            value = learn(lens.get(whole), result)
            return BOTTOM if value is BOTTOM else lens.put(whole, value)

        return Subject(lens.place, narrowed)

    def _converting(self, value: Value, converted: Value) -> Value:
        """The part of a value that converts to these numbers."""
        if not kinds(value) & ~NUMERIC:
            return converted
        lo, hi = numbers(converted)

        def limited(atom: Atom) -> Value:
            # An array converts by its items, which must then stay as they are.
            if _is_data(atom) and isinstance(atom, Unknown) and not self.may_be_written("length"):
                return atom._replace(converted=min(atom.converted, hi))
            return atom

        return join_all(map(limited, atoms(within(value, lo, hi))))

    def _lens(self, node: ir.Node) -> _Lens | None:
        if type(node) is ir.Assign:
            is_step = node.op in ("++", "--") and self._takes_writes(node.target)
            return self._lens(node.target) if is_step else None
        if type(node) is ir.Op and node.op is Form.POSTFIX:
            return self._before_step(node.args[0])
        if type(node) is not ir.Access:
            place = self.place(node)
            return place and _whole(Place(place.address))
        key, owner = _key(node.links[-1]), node._replace(links=node.links[:-1])
        holder = self._peek(owner)
        if key is None or holder is None or key in self.program.getters:
            return None
        if type(holder) is Cell:
            return self._in_cell(holder, key)
        inner = owner if owner.links else owner.root
        return self._length_of_data(inner) if key == "length" else self._in_data(inner, holder, key)

    def _takes_writes(self, target: ir.Node) -> bool:
        """Whether a write to the target surely takes effect.

        A write to a function's own name, a set's size or a primitive fails silently.
        """
        if type(target) is not ir.Access:
            return type(target) is ir.Name and not target.var.constant
        holder = self._peek(target._replace(links=target.links[:-1]))
        return type(holder) is Cell and holder.kind is Shape.OBJECT

    def _before_step(self, step: ir.Node) -> _Lens | None:
        """A lens on what `n++` or `n--` gives: the integer before its step."""
        lens = self._lens(step)
        if lens is None or kinds(lens.get(self.read(lens.place))) != INT:
            return None
        by = 1 if isinstance(step, ir.Assign) and step.op == "++" else -1
        return _Lens(
            lens.place,
            lambda whole: operators.arithmetic("-", lens.get(whole), by),
            lambda whole, result: lens.put(whole, operators.arithmetic("+", result, by)),
        )

    def _peek(self, node: ir.Access) -> Value | None:
        """The value of a chain of fixed keys from a variable, unless it is null or undefined."""
        keys = [_key(link) for link in node.links]
        if type(node.root) not in (ir.Name, ir.Free) or None in keys:
            return None
        if not self.program.getters.isdisjoint(keys):
            return None
        value = self.run(node.root)
        skipped: Value = BOTTOM
        for link, key in zip(node.links, keys, strict=True):
            skipped = UNDEFINED if link.optional and kinds(value) & NIL else skipped
            value = join(self.member(value, str(key)), skipped)
        present = only(value, ~NIL)
        # A cell that is only one of the things that it may be cannot be narrowed.
        return None if type(present) is Cell and present is not value else present

    def _in_cell(self, cell: Cell, key: str) -> _Lens | None:
        content = self.load(cell)
        if isinstance(content, Array) and key == ("length" if cell.kind is Shape.ARRAY else "size"):
            # A set or a map is listed with every entry that it may have, so it has no least size.
            is_array = cell.kind is Shape.ARRAY
            return _Lens(
                Place(cell),
                lambda array: integer(*lengths(array)),
                lambda array, n: of_length(array, numbers(n)[0] if is_array else 0, numbers(n)[1]),
            )
        if isinstance(content, Map) and content.rest is ABSENT:
            if has(field(content, key), ABSENT):
                return None
            return _Lens(
                Place(cell),
                lambda map_: field(map_, key) if isinstance(map_, Map) else BOTTOM,
                lambda map_, value: with_field(map_, key, value) if isinstance(map_, Map) else map_,
            )
        return None

    def _length_of_data(self, owner: ir.Node) -> _Lens | None:
        lens = self._lens(owner)
        if lens is None:
            return None

        def put(whole: Value, length: Value) -> Value:
            most = max(0, numbers(number(length))[1])
            sized = (
                x._replace(size=min(x.size, most)) if isinstance(x, Unknown) and _is_data(x) else x
                for x in atoms(lens.get(whole))
            )
            return lens.put(whole, join_all(sized))

        return _Lens(lens.place, lambda whole: self.member(lens.get(whole), "length"), put)

    def _identity(self, node: ir.Node) -> Hashable | None:
        """What stands for a name that keeps one value."""
        if self._recursing:
            return None  # Each pass would make a new one, and the summary would never settle.
        if type(node) is ir.Free:
            world = self.global_object
            is_fixed = world not in self.changes and world.site not in self.shared.volatile
            return node.name if is_fixed else None
        place = self.place(node)
        is_one = place and not (isinstance(place.address, Cell) and place.address.several)
        return place.address if place and is_one and place.weak else None

    def _in_data(self, owner: ir.Node, holder: Value, key: str) -> _Lens | None:
        """A lens on a property of data that nothing writes to.

        Such a property gives the same each time that it is read.
        """
        identity = self._identity(owner)
        if identity is None or not any(map(_is_data, atoms(holder))) or self.may_be_written(key):
            return None
        if (identity, key) not in self.refined:
            anything = self.member(data(reason(holder), _origins_of_data(holder)), key)
            cell = Cell(Shape.VARIABLE, (identity, key), self.next_serial(), -1, anything)
            self.refined[identity, key] = cell
        return _whole(Place(self.refined[identity, key]))

    def first_member(self, root: ir.Node, holder: Value, key: Value) -> Value:
        """A property of a name, with what tests have shown of it."""
        cell = self.refined.get((self._identity(root), key)) if type(key) is str else None
        if cell is None:
            return self.member(holder, key)
        others = (self.member(x, key) for x in atoms(holder) if not _is_data(x))
        return join(carrying(self.load(cell), _origins_of_data(holder)), join_all(others))

    def width(self, args: list[ir.Node]) -> float:
        """A bound on `n` in the arguments `i, i + n`, if neither is negative."""
        match args:
            case [ir.Name(var), ir.Op("+", (ir.Name(same), step))] if var is same:
                start, size = self.run(args[0]), self.run(step) if self.inert(step) else BOTTOM
                if kinds(start) == kinds(size) == INT and min(*numbers(start), *numbers(size)) >= 0:
                    return numbers(size)[1]
        return INF

    def survived(self, node: ir.Node, before: Value, able: Value) -> None:
        """Narrow a constant on which a method has been called to the kinds that have it."""
        place = self.place(node)
        if place and place.weak and self.read(place) is before:
            self.assume(self.state, Place(place.address), able)

    def inert(self, node: ir.Node) -> bool:
        if isinstance(node, ir.Access):
            call = self._call_of(node)
            if call and isinstance(call[0], Func) and str(call[0].target).startswith(_CONVERSIONS):
                return isinstance(call[0].target, str) and all(map(self.inert, call[1]))
            return self.inert(node.root) and all(
                isinstance(x, ir.Member) and self.inert(x.key) and not self._may_get(x)
                for x in node.links
            )
        if isinstance(node, ir.Logical):
            return self.inert(node.left) and self.inert(node.right)
        if isinstance(node, ir.Op):
            is_plain = not isinstance(node.op, Form) or node.op in _INERT
            return is_plain and all(map(self.inert, node.args))
        return isinstance(node, ir.Const | ir.Name | ir.Free)

    def _may_get(self, link: ir.Member) -> bool:
        return self.may_be_getter(link.key.value if type(link.key) is ir.Const else ANY_NAME)

    def _call_of(self, node: ir.Node) -> tuple[Value | None, list[ir.Node]] | None:
        """For a chain of fixed keys that ends in a call: what is called, and with what."""
        if not isinstance(node, ir.Access) or not isinstance(call := node.links[-1], ir.Apply):
            return None
        return self._peek(node._replace(links=node.links[:-1])), call.args

    def test_value(self, node: ir.Node) -> Fork:
        # Afterwards, something else may stand in the place of what was called.
        shown = self._shown_by_call(node)
        true, false = self.truth(self.run(node))
        fork = fork_on(self, true is not BOTTOM, false is not BOTTOM)
        if not all(fork):
            return fork
        if subject := self.subject(node):
            narrow(self, fork[0], subject, true)
            narrow(self, fork[1], subject, false)
        elif shown:
            narrow(self, fork[0], *shown)
        return fork

    def _shown_by_call(self, node: ir.Node) -> tuple[Subject, Value] | None:
        """For `list.includes(x)` and `Number.isInteger(x)`: x, and what it is if the test holds."""
        if not isinstance(node, ir.Access) or not isinstance(call := node.links[-1], ir.Apply):
            return None
        lens = (
            self._lens(call.args[0]) if len(call.args) == 1 and self.inert(call.args[0]) else None
        )
        if lens is None:
            return None
        subject, value = Subject(lens.place, lens.put), lens.get(self.read(lens.place))
        if self._peek(node._replace(links=node.links[:-1])) in _NUMBER_TESTS:
            return subject, only(value, NUMBER)
        if len(node.links) < 2 or _key(node.links[-2]) not in ("includes", "has"):
            return None
        root = node.root
        is_literal = isinstance(root, ir.ListOf) and all(type(x) is ir.Const for x in root.items)
        owner = node._replace(links=node.links[:-2])
        holder = self.run(root) if is_literal and not owner.links else self._peek(owner)
        if type(holder) is not Cell or holder.kind not in (Shape.ARRAY, Shape.SET):
            return None
        options = item(self.array_in(holder))
        return (subject, if_equal(value, options)) if kinds(options) == STR else None
