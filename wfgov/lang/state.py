"""What the interpreter knows at one point of a run."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from itertools import compress
from operator import is_not
from typing import Any, NamedTuple, TypeAlias

from wfgov.lang.ir import Function, JumpKind, Var
from wfgov.lang.lattice import join
from wfgov.lang.values import BOTTOM, INF, Cell, Value
from wfgov.support.budget import spend

Address: TypeAlias = Hashable
"""An int for a variable that ends with its block; anything else lives on."""
Span: TypeAlias = tuple[float, float]
UNCHANGED: Span = (0, 0)
ANY_CHANGE: Span = (-INF, INF)
Gaps: TypeAlias = dict[int, tuple[float, float]]
"""For the comparison at each position: how far its left side may be below and above its right."""


class Many(NamedTuple):
    """An address that stands for several real variables, so no write replaces its value."""

    key: Hashable


class Field(NamedTuple):
    """A field of the map at an address. Loops measure it, but it has no entry in a state's env."""

    owner: Address
    name: str | None
    """None stands for a write that may have been to any field."""


class Place(NamedTuple):
    """A variable, or something nested in one."""

    address: Address
    path: tuple[Value, ...] = ()
    weak: bool = False

    def child(self, key: Value) -> Place:
        return Place(self.address, (*self.path, key), self.weak)


class State(NamedTuple):
    env: dict[Address, Value]
    """Changed in place, so each state owns its own."""
    calls: dict[Hashable, float]
    """Upper bounds on what the outside has counted so far. Replaced, never changed."""
    growth: dict[Address, Span]
    """How far each number or length has moved in this turn of a loop. Replaced, too."""


Fork: TypeAlias = tuple[State | None, State | None]
"""The states in which a test holds and fails; None where it cannot."""


class Exit(NamedTuple):
    """A path that left the normal flow, waiting for the construct that takes it up."""

    kind: JumpKind
    value: Any
    state: State


class DeadEnd(Exception):  # noqa: N818 - control flow, not an error
    """No path goes on from here."""


class Draft:
    """Work that will be done again, and so may leave things out."""

    __slots__ = ("complete",)

    def __init__(self) -> None:
        self.complete = True  # It has left nothing out so far, and may yet stand as it is.


class Footprint:
    """The cells that the body of a summarised recursion reads and writes."""

    def __init__(self) -> None:
        self.read: dict[Cell, None] = {}
        self.written: dict[Cell, None] = {}

    def __len__(self) -> int:
        return len(self.read) + len(self.written)


class Mode(NamedTuple):
    """What the constructs around the running code ask of it."""

    trying: bool = False
    """Something will catch an error."""
    summarising: bool = False
    """One pass stands for many turns of a loop or a recursion."""
    draft: Draft | None = None
    frozen: Address = None
    """Paths that move this variable are dropped; see `loops`."""
    gaps: Gaps | None = None
    """Where each comparison is to be noted; see `progress`."""
    depth: int = 0
    """Comparisons in calls that are deeper than this have nothing to do with the loop."""


class Frame:
    __slots__ = ("context", "function", "outer", "slots", "this")

    def __init__(
        self,
        function: Function | None,
        context: tuple[int, ...],
        this: Place | None = None,
        outer: dict[str, Address] | None = None,
    ) -> None:
        self.function = function
        self.context = context  # The positions of the calls that led here.
        self.this = this
        self.outer = outer or {}  # A caller's variables that are visible by name.
        self.slots: dict[Var, Address] = {}


def held(env: dict[Address, Value], address: Address) -> Value:
    value = env.get(address)
    return (address.initial if type(address) is Cell else BOTTOM) if value is None else value


def moved(state: State, address: Address) -> Span:
    """How far a number or a length has moved in this turn."""
    growth = state.growth
    if type(address) is Field:
        replaced = growth.get(address.owner, UNCHANGED)[0] < 0
        if replaced or growth.get(Field(address.owner, None), UNCHANGED) != UNCHANGED:
            return ANY_CHANGE
    return growth.get(address, UNCHANGED)


def differing(old: Mapping[Address, object], new: Mapping[Address, object]) -> list[Address]:
    return [*compress(new, map(is_not, map(old.get, new), new.values()))]


def merge(states: Iterable[State | None]) -> State | None:
    """Join states, which must not be used afterwards."""
    present = filter(None, states)
    first = next(present, None)
    if first is None:
        return None
    env, calls, growth = last = first
    # Neighbours differ little, and the result already covers the last one.
    for state in present:
        _merge_env(env, last.env, state.env)
        if state.calls is not last.calls:
            calls = _merge_calls(calls, state.calls)
        if state.growth is not last.growth:
            growth = _merge_growth(growth, state.growth)
        last = state
    return first if calls is first.calls and growth is first.growth else State(env, calls, growth)


def _merge_env(
    env: dict[Address, Value], covered: dict[Address, Value], other: dict[Address, Value]
) -> None:
    spend(2 + (len(env) >> 4))
    changed = differing(covered, other)
    if not changed and len(covered) == len(other):
        return
    added = len([address for address in changed if address not in covered]) if changed else 0
    for address in covered.keys() - other.keys() if len(covered) + added > len(other) else ():
        if type(address) is Cell:
            env[address] = join(env[address], address.initial)
    for address in changed:
        if address in env or type(address) is not int:
            env[address] = join(held(env, address), other[address])


def _merge_calls(a: dict[Hashable, float], b: dict[Hashable, float]) -> dict[Hashable, float]:
    spend(len(a) >> 4)
    higher = {key: b[key] for key in differing(a, b) if b[key] > a.get(key, 0)}
    return a | higher if higher else a


def _merge_growth(a: dict[Address, Span], b: dict[Address, Span]) -> dict[Address, Span]:
    merged = a.copy()
    for address in (*differing(a, b), *a.keys() - b.keys()):
        x, y = a.get(address, UNCHANGED), b.get(address, UNCHANGED)
        merged[address] = min(x[0], y[0]), max(x[1], y[1])
    return merged
