"""The interpreter's memory and its ways of forking, joining and leaving a path."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from typing import NoReturn, TypeVar

from wfgov.lang.ir import REPORT, THROW, JumpKind, Node, Var
from wfgov.lang.lattice import join
from wfgov.lang.origins import Holdings
from wfgov.lang.state import (
    ANY_CHANGE,
    UNCHANGED,
    Address,
    DeadEnd,
    Exit,
    Field,
    Footprint,
    Fork,
    Frame,
    Many,
    Mode,
    Place,
    Span,
    State,
    merge,
)
from wfgov.lang.values import ARRAY, BOTTOM, MAP, NIL, Cell, Value, kinds, quickly
from wfgov.support.budget import Budget

_T = TypeVar("_T")
Survivors = dict[Hashable, Cell]
"""For each site, the cell that stands for all that a loop's earlier turns made there."""


class Machine(ABC):
    """Follows every path through a script at once. A language supplies the abstract methods."""

    engine_error: Value
    """What a `catch` receives when the engine itself raises an error."""

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.env: dict[Address, Value] = {}
        self.calls: dict[Hashable, float] = {}
        self.growth: dict[Address, Span] = {}
        self.frame = Frame(None, ())
        self.exits: list[Exit] = []
        self.mode = Mode()
        """Changed only by `under`."""
        self.stale = False
        """Something changed after it was read, so this whole analysis will be done again."""
        self.lessons: set[Hashable] = set()
        """What has been learnt that no state holds. A pass that adds to it cannot be the last."""
        self.effects = 0
        """How often a call has read or changed something outside its frame; see `memo`."""
        self.reports = 0
        """How often the outside has done something, also in a guess."""
        self.unroll_steps = 2500
        """How much work may go into following one loop turn by turn."""
        self.limits: dict[Address, float] = {}
        """The bound that each variable was last compared with."""
        self.shrunk: set[Address] = set()
        self.raised: set[Address] = set()
        self.reached: set[int] = set()
        """Where the name of one of the outside's functions was evaluated."""
        self.footprints: list[Footprint] = []
        """One for each recursion that is being summarised."""
        self.holdings = Holdings()
        self.panels = 0
        """How many panels of tasks are running."""
        self._clock = 0
        self._addresses = count()

    @abstractmethod
    def run(self, node: Node) -> Value: ...

    @abstractmethod
    def test(self, node: Node) -> Fork:
        """Evaluate a condition. The current state passes to the result."""

    @abstractmethod
    def member(self, container: Value, key: Value) -> Value:
        """What a key or an index holds; BOTTOM where reading it is an error."""

    @abstractmethod
    def with_member(self, container: Value, key: Value, value: Value, create: bool) -> Value: ...

    @property
    def state(self) -> State:
        return quickly(State, (self.env, self.calls, self.growth))

    @property
    def guessing(self) -> bool:
        """Whether the running work will be done again."""
        return self.stale or self.mode.draft is not None

    def omit(self) -> None:
        """Note that a guess has left something out."""
        if self.mode.draft:
            self.mode.draft.complete = False

    def under(self, mode: Mode, work: Callable[[], _T]) -> _T:
        """Do some work in another mode. What a draft leaves out, the one around it lacks too."""
        if mode.summarising:
            self.tick()
        outer, self.mode = self.mode, mode
        try:
            return work()
        finally:
            self.mode = outer
            if mode.draft and not mode.draft.complete:
                self.omit()

    def tick(self) -> bool:
        """Move the clock on. It stands still in a summary or a panel, which have no order."""
        in_order = not self.mode.summarising and not self.panels
        self._clock += in_order
        return in_order

    def moment(self) -> Span:
        """The earliest time of what starts here, and the latest of what may come before it."""
        in_order = self.tick()
        return self._clock, self._clock - in_order

    def fork(self) -> State:
        self.budget.spend(1 + (len(self.env) >> 6))
        return quickly(State, (self.env.copy(), self.calls, self.growth))

    @contextmanager
    def generation(self, survivors: Survivors | None) -> Iterator[Callable[[State], State]]:
        """Surrounds one pass that stands for many. It gives what readies a state for the next.

        All the passes of one loop share their `survivors`; a recursion has none.
        """
        yield lambda state: state

    def retrace(self, footprint: Footprint) -> None:  # noqa: B027 - only a heap has cells
        """Note that a call whose body is not followed here reads and writes these cells too."""

    def resume(self, state: State | None) -> None:
        if state is None:
            raise DeadEnd
        self.env, self.calls, self.growth = state

    def attempt(self, state: State | None, work: Callable[[], Value]) -> tuple[Value, State | None]:
        """Run from a state; return the value and the state in which the work ends, if it does."""
        if state is None:
            return BOTTOM, None
        self.env, self.calls, self.growth = state
        frame = self.frame
        try:
            return work(), quickly(State, (self.env, self.calls, self.growth))
        except DeadEnd:
            self.frame = frame
            return BOTTOM, None

    def meet(self, outcomes: list[tuple[Value, State | None]]) -> Value:
        """Go on from where several paths come together."""
        joined: Value = BOTTOM
        states = []
        for value, state in outcomes:
            if state is not None:
                joined = join(joined, value)
                states.append(state)
        self.resume(states[0] if len(states) == 1 else merge(states))
        return joined

    def either(self, ways: Iterable[Callable[[], Value]]) -> Value:
        """Take any one of several ways."""
        ways = list(ways)
        if len(ways) == 1:
            return ways[0]()
        starts = [*(self.fork() for _ in ways[1:]), self.state]
        return self.meet([self.attempt(*pair) for pair in zip(starts, ways, strict=True)])

    def leave(self, kind: JumpKind, value: Value) -> NoReturn:
        self.exits.append(Exit(kind, value, self.state))
        raise DeadEnd

    def take_exits(self, start: int, kind: JumpKind) -> list[tuple[Value, State | None]]:
        """Remove and return the exits of one kind that were made since `start`."""
        recent = self.exits[start:]
        if not recent:
            return []
        self.budget.spend(len(recent) >> 3)
        taken: list[tuple[Value, State | None]] = [
            (exit_.value, exit_.state) for exit_ in recent if exit_.kind == kind
        ]
        if taken:
            self.exits[start:] = [exit_ for exit_ in recent if exit_.kind != kind]
        return taken

    def may_throw(self, value: Value | None = None) -> None:
        """Inside a `try`, note that this state may reach the handler. Almost anything can fail."""
        if self.mode.trying:
            thrown = self.engine_error if value is None else value
            self.exits.append(quickly(Exit, (THROW, thrown, self.fork())))

    def report(self, event: object, counts: dict[Hashable, float]) -> None:
        """Record something that the outside does, and add to the counts that it keeps."""
        self.effects += 1
        self.reports += 1
        if self.guessing:
            self.omit()
        else:
            self.budget.spend(4 + (len(self.calls) >> 9))
            totals = {key: self.calls.get(key, 0) + n for key, n in counts.items()}
            self.calls = self.calls | totals
            env = self.fork().env if self.mode.summarising else {}
            self.exits.append(Exit(REPORT, event, State(env, totals, self.growth)))
        self.may_throw()

    def temporary(self, value: Value) -> Place:
        address = next(self._addresses)
        self.env[address] = value
        return Place(address)

    def declare(self, var: Var, value: Value) -> None:
        address: Address
        if var.hides or (var.shared and self.mode.summarising):
            address = Many((var, self.frame.context))
            self.effects += 1
            if var.hides in self.frame.slots:
                value = join(value, self.env[self.frame.slots[var.hides]])
            value = join(self.env.get(address, BOTTOM), value)
        elif var.shared:
            address = (next(self._addresses),)
        else:
            address = next(self._addresses)
        self.frame.slots[var] = address
        self.env[address] = value

    def release(self, addresses: Iterable[Address]) -> None:
        for address in addresses:
            if type(address) is int:
                self.env.pop(address, None)

    def read(self, place: Place) -> Value:
        value = self.env[place.address]
        for key in place.path:
            value = self.member(value, key)
        return value

    def _placed(self, old: Value, path: tuple[Value, ...], value: Value, create: bool) -> Value:
        if not path:
            return value
        if len(path) > 1:
            value = self._placed(self.member(old, path[0]), path[1:], value, create)
        return self.with_member(old, path[0], value, create and len(path) == 1)

    def write(
        self, place: Place, value: Value, growth: Span = ANY_CHANGE, create: bool = False
    ) -> None:
        """Store a value. `growth` says how far that moves the place's number or length."""
        address = place.address
        old = self.env[address]
        value = self._placed(old, place.path, value, create)
        weak = place.weak or isinstance(address, Many) or value is BOTTOM
        self.env[address] = join(old, value) if weak else value
        if self.mode.summarising:
            if weak or not place.path:
                self.grow(address, ANY_CHANGE if weak else growth)
            elif kinds(old) == MAP:
                key, *deeper = place.path
                self.grow_field(
                    address, key, ANY_CHANGE if deeper else growth, create and not deeper
                )
            else:
                self.grow(address, UNCHANGED if kinds(old) == ARRAY else ANY_CHANGE)
        self.may_throw()

    def grow_field(self, address: Address, key: Value, growth: Span, create: bool) -> None:
        """Note the growth from a write to one key of what is surely a map, in place of `grow`."""
        self.grow(address, (0, 1) if create else UNCHANGED)
        if isinstance(key, str):
            self.grow(Field(address, key), growth)
        else:
            self.grow(Field(address, None), ANY_CHANGE)

    def grow(self, address: Address, growth: Span) -> None:
        if growth[0] < 0:
            self.shrunk.add(address)
        if growth[1] > 0:
            self.raised.add(address)
        if (growth[0] >= 1 or growth[1] <= -1) and address == self.mode.frozen:
            raise DeadEnd
        lo, hi = self.growth.get(address, UNCHANGED)
        self.growth = {**self.growth, address: (lo + growth[0], hi + growth[1])}

    def assume(self, state: State, place: Place, value: Value) -> None:
        """Narrow a place in a state, because of a test."""
        if not place.weak and not isinstance(place.address, Many):
            root = self._placed(state.env[place.address], place.path, value, not kinds(value) & NIL)
            if root is not BOTTOM:
                state.env[place.address] = root
