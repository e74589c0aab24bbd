"""What JavaScript's expressions mean. Objects and arrays are references."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from wfgov.lang import ir
from wfgov.lang.budget import CutShortError, TooComplexError
from wfgov.lang.conditions import fork_on, narrow
from wfgov.lang.containers import concatenated, item, joined_texts, pushed, with_field
from wfgov.lang.interpreter import Outcome, Outside
from wfgov.lang.javascript import builtins, operators
from wfgov.lang.javascript.arrays import sliced
from wfgov.lang.javascript.heap import Shared
from wfgov.lang.javascript.narrowing import Narrowing
from wfgov.lang.lattice import join, join_all
from wfgov.lang.loops import run_counted
from wfgov.lang.state import ANY_CHANGE, Place, Span, State, merge
from wfgov.lang.values import (
    ABSENT,
    ANY,
    BOTTOM,
    EITHER,
    EMPTY,
    INF,
    NIL,
    NUMBER,
    STR,
    UNDEFINED,
    Array,
    Cell,
    Func,
    Map,
    Unknown,
    Value,
    array_of,
    atoms,
    kinds,
    numbers,
    only,
)

_MAX_RUNS, _HASTY_RUNS = 15, 3
_OTHER_GLOBAL = Unknown(ANY, "an unknown global")
_OPTIONAL = ("setTimeout", "clearTimeout", "structuredClone")
"""The language does not promise these."""


def analyse(
    program: ir.Program, outside: Callable[[], Outside], steps: int, inputs: dict[str, Value]
) -> Outcome:
    """Analyse a script until what its tasks share has settled. Raises TooComplexError."""
    shared = Shared()
    for number in range(_MAX_RUNS):
        machine = JavaScriptMachine(program, outside(), steps, shared, inputs)
        machine.hasty = number < _HASTY_RUNS
        with suppress(CutShortError):
            outcome = machine.execute(program.body)
            if not machine.stale:
                return outcome
        steps = machine.budget.left
    raise TooComplexError("its tasks share too much that changes")


def _outcomes(op: str, left: Value) -> tuple[Value, Value]:
    """What a logical operator gives without its right side, and for what it goes on."""
    true, false = (only(left, ANY & ~NIL), only(left, NIL)) if op == "??" else operators.truth(left)
    return (operators.falsy(left), true) if op == "&&" else (true, false)


class JavaScriptMachine(Narrowing):
    spelt_null = "null"

    def __init__(
        self,
        program: ir.Program,
        outside: Outside,
        steps: int,
        shared: Shared,
        inputs: dict[str, Value],
    ) -> None:
        super().__init__(program, outside, steps, shared)
        self.unroll_steps = 6000
        natives: dict[str, Value] = {name: Func(name) for name in builtins.GLOBALS}
        natives |= {name: join(Func(name), UNDEFINED) for name in _OPTIONAL}
        self._standard = natives | builtins.CONSTANTS | inputs
        others = join(_OTHER_GLOBAL, ABSENT)
        self.global_object = self.allocate("object", -1, Map(self._standard, others, None))
        self._this = join(self.global_object, UNDEFINED)
        self.forms = {
            "await": self._await,
            "tail": lambda node: self._awaiting(node.args[0], self.awaited),
            "finally": self._finally,
            "object": self._object,
            "delete": self._delete,
            "new": lambda node: self.construct(
                self.run(node.args[0]), self._spread(node.args[1:]), node.pos
            ),
        }

    def close(self) -> None:
        super().close()
        del self.forms

    def run(self, node: ir.Node) -> Value:
        if type(node) is ir.Const:
            return node.value
        if type(node) is ir.Name:
            address = self.frame.slots.get(node.var)
            value = self.load(address) if type(address) is Cell else self.env.get(address, BOTTOM)
            return UNDEFINED if value is BOTTOM else value
        self.budget.left -= 1
        return self._handlers[type(node)](node)

    def free(self, node: ir.Free) -> Value:
        if self.outside.knows(node.name):
            self.reached.add(node.pos)
        if node.name == "globalThis":
            return self.global_object
        value = self.member(self.global_object, node.name)
        named = (
            x._replace(why=f"the unknown global `{node.name}`")
            if isinstance(x, Unknown) and x.why == _OTHER_GLOBAL.why
            else x
            for x in atoms(value)
        )
        return value if node.name in self._standard else join_all(named)

    def this(self, node: ir.This) -> Value:
        return self._this

    def call(self, node: ir.Call) -> Value:
        raise AssertionError("JavaScript calls values, not names")

    def nth(self, source: Value, index: Value) -> Value:
        return item(self.items(source, 0), *numbers(index))

    def _spread(self, nodes: list[ir.Node] | tuple[ir.Node, ...]) -> Array:
        if not [node for node in nodes if type(node) is ir.Op and node.op == "..."]:
            return array_of(tuple([self.run(node) for node in nodes]))
        array = EMPTY
        for node in nodes:
            if type(node) is ir.Op and node.op == "...":
                array = concatenated(array, self.items(self.run(node.args[0]), node.pos))
            else:
                array = pushed(array, self.run(node))
        return array

    def list_of(self, node: ir.ListOf) -> Value:
        self.budget.spend(len(node.items) >> 2)
        return self.new_array(self._spread(node.items), node.pos)

    def map_of(self, node: ir.MapOf) -> Value:
        self.budget.spend(len(node.fields) >> 2)
        return self.new_object(
            Map({k: self.run(x) for k, x in node.fields.items()}, ABSENT, None), node.pos
        )

    def _object(self, node: ir.Op) -> Value:
        map_ = Map({}, ABSENT, None)
        for entry in node.args:
            assert isinstance(entry, ir.Op)
            first, *value = map(self.run, entry.args)
            map_ = (
                with_field(map_, operators.text(first), value[0])
                if value
                else self.spread(map_, first)
            )
        return self.new_object(map_, node.pos)

    def op(self, node: ir.Op) -> Value:
        form = self.forms.get(node.op)
        return form(node) if form else super().op(node)

    def operate(self, op: str, args: list[Value], pos: int) -> Value:
        first, *rest = args
        if op == "+" and rest:
            for index, value in enumerate(rest):
                if kinds(first) == STR:
                    return joined_texts([first, *rest[index:]], "null")
                first = operators.add(first, value)
            return first
        match op:
            case "unreadable":
                raise TooComplexError(str(first))
            case "typeof":
                return operators.type_of(first)
            case "void":
                return UNDEFINED
            case "caught":
                return self.caught(first)
            case "in" | "instanceof":
                return EITHER
            case "loosely equal":
                return operators.loosely_equal(*args)
            case "keys":
                return self.new_array(self.entries(first, "keys", pos), pos)
            case "strings":
                return self.new_array(array_of(tuple(args)), pos)
            case "items from":
                return self.new_array(sliced(self.items(first, pos), rest[0], UNDEFINED), pos)
            case "fields but":
                map_ = self.fields(first)
                for key in rest:
                    map_ = with_field(map_, operators.text(key), ABSENT)
                return self.new_object(map_, pos)
        if not rest:
            return operators.arithmetic("^" if op == "~" else op, 0, first)
        return operators.arithmetic(op, first, rest[0])

    def logical(self, node: ir.Logical) -> Value:
        left, right = self.run(node.left), node.right
        if type(right) is ir.Const or (type(right) is ir.ListOf and not right.items):
            # A default changes no state, so the paths need not part.
            kept, passed = _outcomes(node.op, left)
            return kept if passed is BOTTOM else join(kept, self.run(right))
        return self._short_circuit(node.op, node.left, left, partial(self.run, right))

    def _short_circuit(
        self, op: str, node: ir.Node | None, left: Value, right: Callable[[], Value]
    ) -> Value:
        kept, passed = _outcomes(op, left)
        if kept is BOTTOM or passed is BOTTOM:
            return right() if kept is BOTTOM else kept
        stop, go = fork_on(self, True, True)
        if type(node) is ir.Name and passed is not left and (subject := self.subject(node)):
            narrow(self, go, subject, passed)
        return self.meet([(kept, stop), self.attempt(go, right)])

    def assign(self, node: ir.Assign) -> Value:
        target, pos = node.target, node.pos
        place = self.place(target)
        container: Value = self.global_object
        key: Value = target.name if type(target) is ir.Free else ""
        if type(target) is ir.Access and isinstance(last := target.links[-1], ir.Member):
            container = self.access(target._replace(links=target.links[:-1]))
            key = self.run(last.key)
        elif type(target) not in (ir.Name, ir.Free):
            return self.run(target)

        def store(value: Value, growth: Span = ANY_CHANGE) -> Value:
            if place:
                self.write(place, value, growth)
            elif type(target) is not ir.Name:
                self.put(container, key, value, pos)
            return value

        if node.op is None:
            return store(self.run(node.value))
        old = (
            self.run(target)
            if type(target) is ir.Name
            else self._checked(self.member(container, key))
        )
        if node.op in ("&&", "||", "??"):
            return self._short_circuit(node.op, target, old, lambda: store(self.run(node.value)))
        amount = self.run(node.value)
        op = node.op[0] if node.op in ("++", "--") else node.op
        new = (
            operators.add(old, amount) if node.op == "+" else operators.arithmetic(op, old, amount)
        )
        if (
            op not in ("+", "-")
            or (kinds(old) | kinds(amount)) & ~NUMBER
            or not self.inert(node.value)
        ):
            return store(new)
        lo, hi = numbers(amount)
        return store(new, (lo, hi) if op == "+" else (-hi, -lo))

    def _delete(self, node: ir.Op) -> Value:
        target = node.args[0]
        if type(target) is ir.Access and isinstance(last := target.links[-1], ir.Member):
            self.put(
                self.access(target._replace(links=target.links[:-1])),
                self.run(last.key),
                ABSENT,
                node.pos,
            )
        else:
            self.run(target)
        return EITHER

    def _checked(self, value: Value) -> Value:
        return self.fail() if value is BOTTOM else value

    def access(self, node: ir.Access, awaited: bool = False) -> Value:
        value = self.run(node.root)
        for link in node.links:
            if link.optional:
                skipped: list[State] = []
                end = self.attempt(self.state, partial(self._follow, value, node, awaited, skipped))
                return self.meet([end, (UNDEFINED, merge(skipped))])
        return self._follow(value, node, awaited, [])

    def _follow(self, value: Value, node: ir.Access, awaited: bool, skipped: list[State]) -> Value:
        links, index, end = node.links, 0, len(node.links)
        while index < end:
            link = links[index]
            if link.optional and kinds(value) & NIL:
                skipped.append(self.fork())
                value = only(value, ANY & ~NIL)
                if value is BOTTOM:
                    self.resume(None)
            index += 1
            if not isinstance(link, ir.Member):
                last = awaited and index == end
                value = self.apply(value, self._this, self._spread(link.args), link.pos, last)
                continue
            key, call = self.run(link.key), links[index] if index < end else None
            if type(call) is not ir.Apply:
                value = self._checked(self.member(value, key))
                continue
            index += 1
            if call.optional:
                skipped.append(self.fork())
            value = self._method(value, key, call, awaited and index == end)
        return value

    def _method(self, receiver: Value, key: Value, call: ir.Apply, awaited: bool) -> Value:
        if isinstance(receiver, Cell) and receiver.kind == "object" and isinstance(key, str):
            # The arguments may replace the method, which was looked up before them.
            own = self.member(receiver, key)
            if isinstance(own, Func):
                return self.apply(own, receiver, self._spread(call.args), call.pos, awaited)
        return self.method(receiver, key, self._spread(call.args), call.pos, awaited)

    def _awaiting(self, node: ir.Node, awaited: bool) -> Value:
        return self.access(node, awaited) if type(node) is ir.Access else self.run(node)

    def _await(self, node: ir.Op) -> Value:
        return self._checked(self.settled(self._awaiting(node.args[0], True)))

    def _finally(self, node: ir.Op) -> Value:
        body, final = (partial(self.run, part) for part in node.args)
        start = len(self.exits)
        _, end, error, failed = self.catching(body)
        leaving: dict[ir.JumpKind, tuple[Value, State | None]] = {ir.THROW: (error, failed)}
        for kind in dict.fromkeys(x.kind for x in self.exits[start:] if x.kind is not ir.REPORT):
            taken = self.take_exits(start, kind)
            leaving[kind] = (
                join_all(value for value, _ in taken),
                merge(state for _, state in taken),
            )
        for way, (value, state) in leaving.items():
            self.attempt(self.attempt(state, final)[1], partial(self.leave, way, value))
        self.resume(end)
        return final()

    def go_over(
        self,
        source: Value,
        length: Span,
        turn: Callable[[Value], Value],
        pos: int,
        gathered: Place | None = None,
    ) -> Value:
        """A loop that sees what its own body adds to the collection has no bound."""
        cells = [atom for atom in atoms(source) if isinstance(atom, Cell)]
        before = [self.changes.get(cell) for cell in cells]
        growing = pos in self.shared.growing
        try:
            return run_counted(self, (0, INF) if growing else length, turn, gathered)
        finally:
            if not growing and before != [self.changes.get(cell) for cell in cells]:
                self.shared.growing.add(pos)
                self.invalidate()

    def for_each(self, node: ir.ForEach) -> Value:
        source = self.run(node.source)
        array = self.items(source, node.pos)

        def turn(index: Value) -> Value:
            growing = node.pos in self.shared.growing
            value = item(self.items(source, node.pos)) if growing else item(array, *numbers(index))
            if value is BOTTOM:
                self.leave(ir.BREAK, UNDEFINED)
            self.declare(node.var, value)
            self.run(node.body)
            self.release([self.frame.slots[node.var]])
            return UNDEFINED

        return self.go_over(source, (array.lo, array.hi), turn, node.pos)
