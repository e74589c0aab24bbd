"""What Rhai's variables, chains and tests mean. Maps and arrays are values: they are copied."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from wfgov.lang import ir
from wfgov.lang.conditions import Subject, fork_on, if_equal, itself, narrow
from wfgov.lang.containers import item, of_length
from wfgov.lang.interpreter import Interpreter, Outside
from wfgov.lang.lattice import blurred, join, join_all
from wfgov.lang.origins import origins_of
from wfgov.lang.rhai import library, operators, optimiser
from wfgov.lang.rhai.dispatch import Dispatch, Scope
from wfgov.lang.state import ANY_CHANGE, Fork, Many, Place, Span, State, merge
from wfgov.lang.values import (
    ANY,
    ARRAY,
    BOOL,
    BOTTOM,
    DATA,
    FALSE,
    FROM_ANYWHERE,
    INT,
    MAP,
    NIL,
    NULL,
    NUMBER,
    OTHER,
    STR,
    TRUE,
    Array,
    Map,
    Unknown,
    Value,
    kinds,
    lengths,
    numbers,
    only,
)
from wfgov.support.budget import TooComplexError

Work = Callable[[Place], Value]


class RhaiMachine(Interpreter):
    engine_error = Unknown(MAP, "a caught error", origins=FROM_ANYWHERE)
    iterable = ANY & ~MAP
    tolerant = True

    def __init__(
        self,
        program: ir.Program,
        outside: Outside,
        steps: int,
        inputs: dict[str, Value],
        exact_errors: bool = False,
    ) -> None:
        """With `exact_errors`, an operation that must fail ends its path.

        Otherwise the path goes on, so that a mistake in the model of errors hides no call.
        """
        super().__init__(program, outside, steps)
        self.inputs = inputs
        self.exact_errors = exact_errors
        self.dispatch = Dispatch(self)
        self.aborts: list[int] = []
        """Where the engine itself panics."""

    def close(self) -> None:
        super().close()
        del self.dispatch

    def fail(self) -> Value:
        if self.exact_errors:
            self.leave(ir.THROW, self.engine_error)
        return Unknown(DATA, "an operation that fails")

    def checked(self, value: Value) -> Value:
        return self.fail() if value is BOTTOM else value

    def member(self, container: Value, key: Value) -> Value:
        return operators.member(container, key)

    def with_member(self, container: Value, key: Value, value: Value, create: bool) -> Value:
        return operators.with_member(container, key, value, create)

    def nth(self, source: Value, index: Value) -> Value:
        return operators.nth(source, index)

    def truth(self, value: Value) -> tuple[Value, Value]:
        if value is TRUE or value is FALSE:
            return (value, BOTTOM) if value is TRUE else (BOTTOM, value)
        if not kinds(value) & BOOL:
            self.fail()
        # The optimiser drops some tests, so one that passes does not prove a boolean.
        return (TRUE, FALSE) if kinds(value) == BOOL else (value, value)

    def place(self, node: ir.Node) -> Place | None:
        """Where a variable lives, if the node is one."""
        if type(node) is ir.Name:
            # A change to a constant fails or goes to a copy.
            address = self.frame.slots.get(node.var)
            # A block that has not run yet has no variables.
            return None if address is None else Place(address, (), node.var.constant)
        if type(node) is ir.This:
            return self.frame.this
        if type(node) is ir.Free and node.name in self.frame.outer:
            return Place(self.frame.outer[node.name])
        return None

    def let(self, node: ir.Let) -> Value:
        value = self.run(node.value)
        self.declare(node.var, value)
        if node.var.constant and self.frame.function is None and self.program.functions:
            address = Many(f"global::{node.var.name}")
            self.env[address] = join(self.env.get(address, BOTTOM), value)
        return NULL

    def free(self, node: ir.Free) -> Value:
        self.effects += 1
        place = self.place(node)
        return self.checked(self.read(place) if place else self.env.get(Many(node.name), BOTTOM))

    def this(self, node: ir.This) -> Value:
        return self.checked(self.read(self.frame.this) if self.frame.this else BOTTOM)

    def operate(self, op: str, args: list[Value], pos: int) -> Value:
        if op == "input":
            return self.inputs[str(args[0])]
        if op == "unreadable":
            raise TooComplexError("it uses a construct that Rhai itself runs wrongly")
        if op == "abort":
            self.effects += 1
            if isinstance(args[0], Map):
                self.aborts.append(pos)
            return NULL
        if op == "fail":
            return self.fail()
        return self.checked(operators.binary(op, args[0] if args[1:] else 0, args[-1]))

    def logical(self, node: ir.Logical) -> Value:
        kept = [] if node.op == "??" else optimiser.passes_through(node)
        whole = partial(Interpreter.logical, self, node)
        return self.either([whole, *(partial(self.run, operand) for operand in kept)])

    def assign(self, node: ir.Assign) -> Value:
        value, target = self.run(node.value), node.target
        links = target.links if type(target) is ir.Access else []
        root = target.root if type(target) is ir.Access else target
        keys = [self.run(link.key) for link in links if isinstance(link, ir.Member)]
        place = self.place(root.options[0] if type(root) is ir.Choice else root)
        if place is None:
            return self.fail()
        if keys or type(root) is ir.Choice:
            unsure = type(root) is ir.Choice or any(link.optional for link in links)
            place = Place(place.address, (*place.path, *keys), place.weak or unsure)
        if place.weak and self.exact_errors:
            return self.fail()
        growth = ANY_CHANGE
        if node.op:
            old = self.checked(self.read(place))
            if node.op == "+" and kinds(old) & ARRAY:
                value = self.placed(value, node.value.pos)
            growth = _growth(node.op, old, value) if self.mode.summarising else growth
            value = self.checked(operators.binary(node.op, old, value, in_place=True))
        if "tag" in keys[-2:]:
            self.holdings.add(operators.TAGS, origins_of(only(value, INT | BOOL)))
        self.write(place, value, growth, create=bool(keys))
        return NULL

    def access(self, node: ir.Access) -> Value:
        # The engine evaluates every index and argument of a chain before it starts on it.
        operands = [
            [self.run(link.key)] if isinstance(link, ir.Member) else [*map(self.run, link.args)]
            for link in node.links
        ]
        place = self.place(node.root)
        value = self.checked(self.read(place)) if place else self.run(node.root)
        if place or not any(isinstance(link, ir.Method) for link in node.links):
            return self._follow(node, operands, value, place)
        indexed = isinstance(node.links[0], ir.Member)
        return self.on_copy(node.root, value, partial(self._follow, node, operands, value), indexed)

    def on_copy(self, node: ir.Node, value: Value, work: Work, indexed: bool = False) -> Value:
        """Let a call change the value of an expression that is not a variable."""
        copy = self.temporary(value)
        places = self._aliased(node, indexed)
        if not places:
            result = work(copy)
        else:
            result, end, thrown, failed = self.catching(partial(work, copy))
            for state in (failed, end):
                if state is not None and (now := state.env.get(copy.address, value)) is not value:
                    self.resume(state)
                    for place in places:
                        self.write(place._replace(weak=True), blurred(now))
            if failed is not None and self.mode.trying:
                self.attempt(failed, lambda: self.leave(ir.THROW, thrown))
            self.resume(end)
        self.release([copy.address])
        return result

    def _follow(
        self, node: ir.Access, operands: list[list[Value]], value: Value, place: Place | None
    ) -> Value:
        skipped: list[State] = []
        derived = False  # A property, a character or a bit: it has no storage of its own.
        for link, args in zip(node.links, operands, strict=True):
            if link.optional and kinds(value) & NIL:
                value = only(value, ANY & ~NIL)
                if value is BOTTOM:
                    self.resume(merge((self.state, *skipped)))
                    return NULL
                skipped.append(self.fork())
            if isinstance(link, ir.Member):
                key = args[0]
                found = operators.member(value, key)
                if link.dotted and isinstance(key, str) and key in operators.GETTERS:
                    found = join(found, operators.getter(value, key))
                    derived |= kinds(value) != MAP
                elif not isinstance(key, str):
                    derived |= bool(kinds(value) & (STR | INT | OTHER))
                value, place = self.checked(found), place and place.child(key)
                continue
            assert isinstance(link, ir.Method)
            call = partial(self._method, link, value, args, place)
            binds_this = link.name == "call" or link.name in self.dispatch.script_names
            if derived and place and binds_this:
                call = partial(self.either, [call, partial(self._method, link, value, args, None)])
            if skipped:
                value, end = self.attempt(self.state, call)
                if end is None:
                    return self.meet([(NULL, merge(skipped))])
            else:
                value = call()
            place = None
        return self.meet([(value, self.state), (NULL, merge(skipped))]) if skipped else value

    def _method(
        self, link: ir.Method, receiver: Value, args: list[Value], place: Place | None
    ) -> Value:
        if link.name in ("push", "insert") and args:
            args = [*args[:-1], self.placed(args[-1], link.args[-1].pos)]
        if place:
            return self.checked(self.dispatch.method(link.name, receiver, args, place, link.pos))
        copy = self.temporary(receiver)
        result = self.dispatch.method(link.name, receiver, args, copy, link.pos)
        self.release([copy.address])
        return self.checked(result)

    def call(self, node: ir.Call) -> Value:
        if self.outside.knows(node.name):
            self.reached.add(node.pos)
        # Called in this style, `curry` binds the variable, and later writes go both ways.
        if node.name == "curry" and any(map(self._may_be_shared, node.args[1:])):
            raise TooComplexError("it curries a variable that a closure shares")
        first = node.args[0] if node.args else None
        place = self.place(first) if first else None
        if first is None or (place is None and not any(optimiser.aliases(first))):
            return self._call(node, [*map(self.run, node.args)], None)
        if place is None:
            early = self.run(first)
            rest = [*map(self.run, node.args[1:])]
            value = self._read_last(first, early, node.args[1:])
            return self.on_copy(first, value, partial(self._call, node, [value, *rest]))
        early = self.checked(self.read(place))
        rest = [*map(self.run, node.args[1:])]
        # Only a plain variable is surely passed by reference, and read last.
        if type(first) is not ir.Name or first.var.shared:
            place = place._replace(weak=True)
        return self._call(node, [join(self.checked(self.read(place)), early), *rest], place)

    def _read_last(self, node: ir.Node, early: Value, others: list[ir.Node]) -> Value:
        """What a first argument may be once the others have run.

        One that is, or folds into, a variable is read after them.
        """
        if all(map(self.inert, others)):
            return early
        if place := self.place(node):
            return join(early, self.read(place))
        return join_all((early, *(blurred(self.read(x)) for x in self._aliased(node))))

    def _aliased(self, node: ir.Node, indexed: bool = False) -> list[Place]:
        """The variables that an expression may be folded into."""
        places = [place for x in optimiser.aliases(node, indexed) if (place := self.place(x))]
        if any(map(optimiser.is_misread, optimiser.folds(node, indexed))):
            # What is left of such an expression may name any variable.
            places += map(Place, (*self.frame.slots.values(), *self.frame.outer.values()))
        return [place for place in places if place.address in self.env]

    def _may_be_shared(self, node: ir.Node) -> bool:
        """Whether an expression may give a captured variable itself, rather than its value."""
        for part in optimiser.folds(node):
            self.budget.spend(1)
            if isinstance(part, ir.Name):
                shared = part.var.shared
            elif place := self.place(part):
                shared = not isinstance(place.address, int)
            else:
                shared = isinstance(part, ir.Loop | ir.ForEach) or optimiser.is_misread(part)
            if shared:
                return True
        return False

    def _call(self, node: ir.Call, args: list[Value], place: Place | None) -> Value:
        outer = None
        if node.scope is not None:
            slots = self.frame.slots
            own = {name: slots[var] for name, var in node.scope.items() if var in slots}
            outer = self.frame.outer | own
        if node.name in ("push", "insert") and len(args) > 1:
            args = [*args[:-1], self.placed(args[-1], node.args[-1].pos)]
        if node.name == "call" and len(args) > 1:
            # What follows the pointer is the callee's first argument.
            args = [args[0], self._read_last(node.args[1], args[1], node.args[2:]), *args[2:]]
            if second := self.place(node.args[1]):
                return self._dispatch(node, args, outer, second._replace(weak=True))
            return self.on_copy(node.args[1], args[1], partial(self._dispatch, node, args, outer))
        return self._dispatch(node, args, outer, place)

    def _dispatch(
        self, node: ir.Call, args: list[Value], outer: Scope | None, place: Place | None
    ) -> Value:
        return self.checked(self.dispatch.function(node.name, args, place, node.pos, outer))

    def subject(self, node: ir.Node) -> Subject | None:
        if type(node) is ir.Call and len(node.args) == 1:
            return self._measured(node.name, self.subject(node.args[0]), 1)
        if type(node) is not ir.Access:
            place = self.place(node)
            return Subject(place, itself) if place else None
        place = self.place(node.root)
        for link in node.links:
            if place is None or link.optional:
                return None
            if isinstance(link, ir.Method):
                last = link is node.links[-1] and not link.args
                return self._measured(link.name, Subject(place, itself), 0) if last else None
            assert isinstance(link, ir.Member)
            key = link.key.value if isinstance(link.key, ir.Const) else None
            if key == "len" and link is node.links[-1] and not kinds(self.read(place)) & MAP:
                return Subject(place, _by_length)
            if not isinstance(key, str) or key in operators.GETTERS:
                return None
            place = place.child(key)
        return Subject(place, itself) if place else None

    def inert(self, node: ir.Node) -> bool:
        if type(node) is ir.Call and node.name in ("min", "max"):
            return node.name not in self.dispatch.script_names and all(map(self.inert, node.args))
        return super().inert(node)

    def _measured(self, name: str, inner: Subject | None, arity: int) -> Subject | None:
        if inner is None or inner.narrow is not itself or (name, arity) in self.program.functions:
            return None
        narrowing = {"len": _by_length, "type_of": library.of_type}.get(name)
        if narrowing is None or name in self.dispatch.pointer_names:
            return None
        is_replaced = self.dispatch.pointers_in(self.read(inner.place), name)
        return None if is_replaced else Subject(inner.place, narrowing)

    def test_value(self, node: ir.Node) -> Fork:
        if type(node) is ir.Op and node.op == "case":
            value, *labels = map(self.run, node.args[1:])
            matches = [operators.case_matches(value, label) for label in labels]
            # A captured variable hashes unlike its value, and so matches no literal.
            passes = all(m[1] for m in matches) or self._may_be_shared(node.args[0])
            return fork_on(self, any(m[0] for m in matches), passes)
        fork = super().test_value(node)
        if all(fork) and (membership := self._membership(node)):
            narrow(self, fork[0], *membership)
        return fork

    def _membership(self, node: ir.Node) -> tuple[Subject, Value] | None:
        """For `x in list` and `list.contains(x)`: x, and what it is if the test holds."""
        if isinstance(node, ir.Call) and node.name == "contains" and len(node.args) == 2:
            holder, needle = node.args
        elif isinstance(node, ir.Access) and len(node.links) == 1:
            link = node.links[0]
            if not isinstance(link, ir.Method) or link.name != "contains" or len(link.args) != 1:
                return None
            holder, needle = node.root, link.args[0]
        else:
            return None
        subject = self.subject(needle)
        is_replaced = "contains" in self.dispatch.script_names | self.dispatch.pointer_names
        if subject is None or is_replaced or not self.inert(holder):
            return None
        options = self.run(holder)
        if not isinstance(options, Array):
            return None
        return subject, if_equal(self.run(needle), item(options), self.tolerant)


def _by_length(value: Value, length: Value) -> Value:
    return of_length(value, *operators.integers(length))


def _growth(op: str, old: Value, amount: Value) -> Span:
    """How far `old op= amount` moves a number, or an array's length."""
    if kinds(old) == ARRAY and op == "+":
        lo, hi = lengths(only(amount, ARRAY))
        return (min(lo, 1), max(hi, 1)) if kinds(amount) != ARRAY else (lo, hi)
    if op not in ("+", "-") or (kinds(old) | kinds(amount)) & ~NUMBER:
        return ANY_CHANGE
    lo, hi = numbers(amount)
    return (lo, hi) if op == "+" else (-hi, -lo)
