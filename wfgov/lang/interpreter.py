"""The abstract interpreter: control flow and variables, for every language."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Hashable
from functools import partial
from typing import Any, NamedTuple, Protocol

from wfgov.lang import ir
from wfgov.lang.calls import Calls
from wfgov.lang.conditions import (
    MIRRORED,
    Subject,
    equality,
    fork_on,
    if_equal,
    if_ordered,
    if_unequal,
    narrow,
    ordering,
)
from wfgov.lang.containers import joined_texts, stamped
from wfgov.lang.lattice import join, join_all
from wfgov.lang.loops import run_counted, run_loop
from wfgov.lang.machine import Machine
from wfgov.lang.origins import Holdings, origins_of
from wfgov.lang.stack import deeply
from wfgov.lang.state import DeadEnd, Fork, Place, State, merge
from wfgov.lang.values import (
    ABSENT,
    ANY,
    BOTTOM,
    FALSE,
    FLOAT,
    FROM_ANYWHERE,
    INF,
    NAN,
    NIL,
    NULL,
    NUMBER,
    TRUE,
    Func,
    Map,
    Origins,
    Symbol,
    Unknown,
    Value,
    array_of,
    has,
    kinds,
    lengths,
    numbers,
    only,
)
from wfgov.support import budget

_MAX_FRAMES = 20_000


class Outside(Protocol):
    """The functions that a host adds to a language."""

    def knows(self, name: str) -> bool: ...

    def call(self, m: Interpreter, name: str, args: list[Value], pos: int) -> Value:
        """The result of a function that it knows; BOTTOM if the arguments do not fit."""

    def anything(self, m: Interpreter, why: str, pos: int) -> None:
        """Note that code which cannot be read may run here, and call whatever it likes."""


class Outcome(NamedTuple):
    events: list[Any]
    """What the outside reported, in order."""
    peaks: dict[Hashable, float]
    """The most that each of its counts can reach in one run."""
    ends: list[State]
    reached: frozenset[int] = frozenset()
    """Where the name of one of the outside's functions was evaluated."""
    result: Origins = FROM_ANYWHERE
    """The origins of what the script returns."""
    holdings: Holdings | None = None


class Interpreter(Machine):
    spelt_null = ""
    iterable = ANY
    """The kinds that a loop can go over."""
    tolerant = False
    """Whether floats are compared with a tolerance; see `floats`."""

    def __init__(self, program: ir.Program, outside: Outside, steps: int) -> None:
        super().__init__(budget.Budget(steps))
        self.program = program
        self.outside = outside
        self.functions = Calls(self)
        self._handlers: dict[type, Callable[[Any], Value]] = {
            ir.Free: self.free,
            ir.This: self.this,
            ir.Let: self.let,
            ir.Assign: self.assign,
            ir.Block: self._block,
            ir.If: self._if,
            ir.Loop: self._loop,
            ir.ForEach: self.for_each,
            ir.Try: self._try,
            ir.Jump: self._jump,
            ir.Landing: self._landing,
            ir.Lambda: self._lambda,
            ir.Logical: self.logical,
            ir.Op: self.op,
            ir.ListOf: self.list_of,
            ir.MapOf: self.map_of,
            ir.Template: self.template,
            ir.Access: self.access,
            ir.Call: self.call,
            ir.Choice: self._choice,
        }

    @abstractmethod
    def free(self, node: ir.Free) -> Value: ...

    @abstractmethod
    def this(self, node: ir.This) -> Value: ...

    @abstractmethod
    def assign(self, node: ir.Assign) -> Value: ...

    @abstractmethod
    def access(self, node: ir.Access) -> Value: ...

    @abstractmethod
    def call(self, node: ir.Call) -> Value: ...

    @abstractmethod
    def operate(self, op: str, args: list[Value], pos: int) -> Value: ...

    @abstractmethod
    def truth(self, value: Value) -> tuple[Value, Value]:
        """The parts of a value that count as true and as false."""

    @abstractmethod
    def nth(self, source: Value, index: Value) -> Value:
        """What a loop over a value gives at an index."""

    @abstractmethod
    def subject(self, node: ir.Node) -> Subject | None:
        """The place that an expression only reads, if a test of it can narrow that place."""

    def execute(self, body: list[ir.Node]) -> Outcome:
        """Run a script's top level, once. Raises TooComplexError past the budget."""
        top = partial(self._block, ir.Block(body, [], 0))
        token = budget.current.set(self.budget)
        try:
            last, end = deeply(_MAX_FRAMES, partial(self.attempt, self.state, top))
        except RecursionError:
            raise budget.TooComplexError("its values or calls nest too deeply") from None
        finally:
            budget.current.reset(token)
            self.close()
        # A `return` in the last statement is lowered to the body's value.
        result = origins_of(last, *(x.value for x in self.exits if x.kind is ir.RETURN))
        ends = [end] if end else []
        outcome = Outcome([], {}, ends, frozenset(self.reached), result, self.holdings)
        for kind, value, state in self.exits:
            if kind is ir.REPORT:
                outcome.events.append(value)
                for key, n in state.calls.items():
                    outcome.peaks[key] = max(n, outcome.peaks.get(key, 0))
            else:
                outcome.ends.append(state)
        return outcome

    def close(self) -> None:
        """Drop what points back here. Collecting such cycles took a tenth of an analysis."""
        del self.functions, self._handlers

    def run(self, node: ir.Node) -> Value:
        if type(node) is ir.Const:
            return node.value
        if type(node) is ir.Name:
            return self.env[self.frame.slots[node.var]]
        self.budget.left -= 1
        return self._handlers[type(node)](node)

    def here(self, pos: int) -> tuple[int, ...]:
        """A position in its calling context."""
        return (pos, *self.frame.context)

    def let(self, node: ir.Let) -> Value:
        self.declare(node.var, self.run(node.value))
        return NULL

    def _block(self, node: ir.Block) -> Value:
        self.budget.left -= len(node.body) >> 2
        value: Value = NULL
        for statement in node.body:
            value = self.run(statement)
        if node.declared:
            self.release(map(self.frame.slots.get, node.declared))
        return value

    def _if(self, node: ir.If) -> Value:
        outcomes: list[tuple[Value, State | None]] = []
        rest: State | None = self.state
        for test, body in node.arms:
            holds, rest = self._test_from(rest, test)
            if rest is None and not outcomes:
                self.resume(holds)
                return self.run(body)
            if holds is not None:
                outcomes.append(self.attempt(holds, partial(self.run, body)))
        if node.otherwise is None:
            return self.meet([*outcomes, (NULL, rest)])
        return self.meet([*outcomes, self.attempt(rest, partial(self.run, node.otherwise))])

    def _loop(self, node: ir.Loop) -> Value:
        test = None if node.test is None else partial(self.test, node.test)
        return run_loop(self, test, partial(self.run, node.body))

    def for_each(self, node: ir.ForEach) -> Value:
        source = self.run(node.source)
        lo, hi = lengths(only(source, self.iterable))
        variables = [node.var, node.counter] if node.counter else [node.var]
        # One variable serves every turn, so a closure sees its later values.
        shared = [var for var in variables if var.shared]
        for var in shared:
            self.declare(var, BOTTOM)

        def turn(index: Value) -> Value:
            for var, value in zip(variables, (self.nth(source, index), index), strict=False):
                if value is BOTTOM:
                    self.leave(ir.BREAK, NULL)
                if var.shared:
                    self.write(Place(self.frame.slots[var]), value)
                else:
                    self.declare(var, value)
            self.run(node.body)
            self.release(map(self.frame.slots.get, variables))
            return NULL

        return run_counted(self, (lo, hi) if lo <= hi else (0, INF), turn)

    def catching(
        self, work: Callable[[], Value]
    ) -> tuple[Value, State | None, Value, State | None]:
        """Run work that may throw: its value and end, then what it throws and in which state."""
        start = len(self.exits)

        def guarded() -> tuple[Value, State | None]:
            self.may_throw()
            return self.attempt(self.state, work)

        value, end = self.under(self.mode._replace(trying=True), guarded)
        thrown = self.take_exits(start, ir.THROW)
        failed = merge(state for _, state in thrown)
        if failed is not None:
            # A read records no state. So a handler further out must learn of those in here, which
            # may still hold when a later read fails.
            self.resume(failed)
            self.may_throw()
        return value, end, join_all(v for v, _ in thrown), failed

    def _try(self, node: ir.Try) -> Value:
        value, end, error, failed = self.catching(partial(self.run, node.body))

        def handle() -> Value:
            if node.var:
                self.declare(node.var, error)
            self.run(node.handler)
            return NULL

        start = len(self.exits)
        handled = self.attempt(failed, handle)
        # A handler that throws null throws what it caught.
        self.exits[start:] = [
            e._replace(value=join(e.value, error))
            if e.kind is ir.THROW and kinds(e.value) & NIL
            else e
            for e in self.exits[start:]
        ]
        return self.meet([(value, end), handled])

    def _jump(self, node: ir.Jump) -> Value:
        self.leave(node.kind, NULL if node.value is None else self.run(node.value))

    def _landing(self, node: ir.Landing) -> Value:
        start = len(self.exits)
        ends = [self.attempt(self.state, partial(self.run, node.body))]
        for kind in node.kinds:
            ends += self.take_exits(start, kind)
        self.resume(merge(state for _, state in ends))
        return NULL

    def _lambda(self, node: ir.Lambda) -> Value:
        slots = self.frame.slots
        captured = ((var, slots[var]) for var in node.function.captures)
        return Func(node.function, (*captured, *self.frame.outer.items()))

    def _choice(self, node: ir.Choice) -> Value:
        return self.either(partial(self.run, option) for option in node.options)

    def list_of(self, node: ir.ListOf) -> Value:
        self.budget.spend(len(node.items) >> 2)
        return array_of(tuple(self.placed(self.run(item), item.pos) for item in node.items))

    def placed(self, value: Value, pos: int) -> Value:
        """A value as it goes into an array."""
        return value if isinstance(value, str) else stamped(value, self.here(pos))

    def map_of(self, node: ir.MapOf) -> Value:
        self.budget.spend(len(node.fields) >> 2)
        fields = {key: self.run(value) for key, value in node.fields.items()}
        return Map(fields, ABSENT, self.here(node.pos))

    def template(self, node: ir.Template) -> Value:
        self.budget.spend(len(node.parts))
        return joined_texts([*map(self.run, node.parts)], self.spelt_null)

    def op(self, node: ir.Op) -> Value:
        if node.op == "!" or node.op in MIRRORED:
            return self.verdict(self.test(node))
        return self.operate(node.op, [self.run(arg) for arg in node.args], node.pos)

    def verdict(self, fork: Fork) -> Value:
        return self.meet([(TRUE, fork[0]), (FALSE, fork[1])])

    def logical(self, node: ir.Logical) -> Value:
        if node.op != "??":
            return self.verdict(self.test(node))
        left = self.run(node.left)
        if not kinds(left) & NIL:
            return left
        present = only(left, ANY & ~NIL)
        if present is BOTTOM:
            return self.run(node.right)
        return self.either([lambda: present, partial(self.run, node.right)])

    def _test_from(self, state: State | None, node: ir.Node) -> Fork:
        if state is None:
            return None, None
        self.resume(state)
        frame = self.frame
        try:
            return self.test(node)
        except DeadEnd:
            self.frame = frame
            return None, None

    def test(self, node: ir.Node) -> Fork:
        if type(node) is ir.Logical and node.op != "??":
            holds, fails = self.test(node.left)
            if node.op == "&&":
                holds, also_fails = self._test_from(holds, node.right)
                return holds, merge((fails, also_fails))
            also_holds, fails = self._test_from(fails, node.right)
            return merge((holds, also_holds)), fails
        if type(node) is ir.Op and node.op == "!":
            holds, fails = self.test(node.args[0])
            return fails, holds
        if type(node) is ir.Op and node.op in MIRRORED:
            return self.compare(node)
        return self.test_value(node)

    def test_value(self, node: ir.Node) -> Fork:
        true, false = self.truth(self.run(node))
        fork = fork_on(self, true is not BOTTOM, false is not BOTTOM)
        if all(fork) and type(node) is ir.Name and (subject := self.subject(node)):
            narrow(self, fork[0], subject, true)
            narrow(self, fork[1], subject, false)
        return fork

    def compare(self, node: ir.Op) -> Fork:
        self.budget.spend(2)
        op, (left_node, right_node) = node.op, node.args
        left = self.run(left_node)
        left_stands = self.inert(right_node)
        right = self.run(right_node)
        is_near = len(self.frame.context) <= self.mode.depth
        if self.mode.gaps is not None and is_near and (type(left) is int or type(right) is int):
            (a_lo, a_hi), (b_lo, b_hi) = numbers(left), numbers(right)
            self.mode.gaps[node.pos] = b_hi - a_lo, a_hi - b_lo
        if op == "!=" and self.tolerant and _may_meet_nan(left, right):
            return fork_on(self, True, True)
        if op in ("==", "!="):
            same, differ = equality(left, right)
            fork, subject = fork_on(self, same, differ), self.subject
        elif converted := self.as_ordered(op, left, right):
            left, right = converted
            fork, subject = fork_on(self, *ordering(op, left, right)), self.ordered_subject
        else:
            return fork_on(self, True, True)
        # Only strings and numbers tell anything useful about an unknown value.
        idle = isinstance(right, Symbol) and isinstance(left, Unknown)
        if (all(fork) and not idle) or (self.mode.summarising and op not in ("==", "!=")):
            current = self.state
            if left_stands:
                fork = self._learn(fork, subject(left_node), left, op, right)
                if type(right_node) is not ir.Const:
                    self.resume(current)
                    fork = self._learn(fork, subject(right_node), right, MIRRORED[op], left)
            self.resume(current)
        return (fork[1], fork[0]) if op == "!=" else fork

    def as_ordered(self, op: str, left: Value, right: Value) -> tuple[Value, Value] | None:
        """The values that `<` and its like really compare. None if that is not known."""
        return left, right

    def ordered_subject(self, node: ir.Node) -> Subject | None:
        """A `subject` that is narrowed by what `as_ordered` makes of it."""
        return self.subject(node)

    def inert(self, node: ir.Node) -> bool:
        """Whether evaluating an expression now surely changes no variable.

        Ask before it runs: a function may put a built-in in its own place.
        """
        if isinstance(node, ir.Op):
            return all(map(self.inert, node.args))
        if isinstance(node, ir.ListOf):
            return all(map(self.inert, node.items))
        return isinstance(node, ir.Const | ir.Name | ir.Free) or self.subject(node) is not None

    def _learn(self, fork: Fork, subject: Subject | None, value: Value, op: str, to: Value) -> Fork:
        if subject is None:
            return fork
        if self.mode.summarising and 0 <= (limit := numbers(to)[1]) < INF:
            self.limits[subject.place.address] = limit + (op in ("<=", ">"))
        if not all(fork) or (isinstance(to, Symbol) and not has(value, to)):
            return fork
        if op in ("==", "!="):
            parts = if_equal(value, to, self.tolerant), if_unequal(value, to)
        else:
            ordered = partial(if_ordered, value, op, to, tolerant=self.tolerant)
            parts = ordered(True), ordered(False)
        for state, part in zip(fork, parts, strict=True):
            if part is not value:
                narrow(self, state, subject, part)
        if self.tolerant and FLOAT in (kinds(value) & ~NAN, kinds(to) & ~NAN):
            return fork  # No branch rests on the last digits of a float.
        return None if parts[0] is BOTTOM else fork[0], None if parts[1] is BOTTOM else fork[1]


def _may_meet_nan(left: Value, right: Value) -> bool:
    a, b = kinds(left), kinds(right)
    return bool((a | b) & NAN and a & (NUMBER | NAN) and b & (NUMBER | NAN))
