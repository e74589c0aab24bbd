"""What one turn of a loop does to numbers and lengths, and what that says about all its turns."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import NamedTuple, TypeAlias

from wfgov.lang import floats
from wfgov.lang.containers import field, of_length, within
from wfgov.lang.lattice import join_all
from wfgov.lang.state import Address, Field, Span, State, held, moved
from wfgov.lang.values import (
    ARRAY,
    BOTTOM,
    FLOAT,
    INF,
    MAP,
    NUMBER,
    Map,
    Value,
    atoms,
    kinds,
    lengths,
    numbers,
    times,
    union,
)

Env: TypeAlias = dict[Address, Value]
Turns: TypeAlias = list[tuple[float, State | None]]
"""For each counter: how often it has moved, and what a turn that leaves it alone adds."""
LEAST_STEP = 2**-6
"""A smaller step may be lost in rounding."""


def owner(address: Address) -> Address:
    return address.owner if type(address) is Field else address


def ways_in(address: Address) -> tuple[Address, ...]:
    """Where a write may have changed what is at an address."""
    if type(address) is Field:
        return address, address.owner, Field(address.owner, None)
    return (address,)


def value_at(env: Env, address: Address) -> Value:
    """What an address holds; BOTTOM for a field of what may not be a map."""
    if type(address) is not Field:
        return held(env, address)
    parts = atoms(held(env, address.owner))
    maps = [part for part in parts if type(part) is Map]
    if address.name is None or len(maps) < len(parts):
        return BOTTOM
    return join_all(field(map_, address.name) for map_ in maps)


def measure(env: Env, address: Address) -> Span | None:
    """Bounds on what is surely a number, or on the length of what is surely an array or a map."""
    value = value_at(env, address)
    found = kinds(value)
    if found == ARRAY:
        return lengths(value)
    if found == MAP:
        return (0, lengths(value)[1]) if type(value) is Map else None
    return numbers(value) if found and not found & ~NUMBER else None


def is_float(env: Env, address: Address) -> bool:
    return bool(kinds(value_at(env, address)) & FLOAT)


def clamp(env: Env, address: Address, lo: float, hi: float) -> None:
    """Narrow what has a measure to bounds on that."""

    def clamped(value: Value) -> Value:
        narrow = (within if kinds(value) & NUMBER else of_length)(value, lo, hi)
        return value if narrow is BOTTOM else narrow

    if type(address) is not Field:
        env[address] = clamped(held(env, address))
    elif (name := address.name) is not None:
        env[address.owner] = union(
            [
                part._replace(fields=part.fields | {name: clamped(field(part, name))})
                if type(part) is Map
                else part
                for part in atoms(held(env, address.owner))
            ]
        )


def shifted(start: Span, by: Span, rounded: bool) -> Span:
    """Where a measure can end up. Many `rounded` sums can pass the one sum that stands for them."""
    lo, hi = start[0] + by[0], start[1] + by[1]
    if rounded:
        lo -= floats.drift(start[0], lo) if by[0] else 0
        hi += floats.drift(start[1], hi) if by[1] else 0
    return lo, hi


class Counter(NamedTuple):
    """A number or a length that only moves one way."""

    address: Address
    first: Span
    step: float
    """The least that a turn which moves it does so by; negative if it counts down."""
    idle: State | None
    """What a turn that leaves it alone can add, if there is such a turn."""
    rounded: bool
    """It may be a float."""

    def turns_before(self, state: State) -> float:
        """A bound on the whole turns that moved it before this state's own turn began."""
        now = measure(state.env, self.address)
        if now is None:
            return INF
        own = moved(state, self.address)
        if self.step > 0:
            start, end = self.first[0], now[1] - own[0]
        else:
            start, end = -self.first[1], own[1] - now[0]
        distance = end - start
        if self.rounded:
            distance += floats.drift(start, end)
        return max(0, distance // abs(self.step)) if distance < INF else INF

    def turns_up_to(self, state: State) -> float:
        """The same, with this state's own turn."""
        if self.idle is None:
            return self.turns_before(state) + 1
        return self.turns_before(state._replace(growth={}))


def most_turns(turns: Turns) -> float:
    return min((n for n, idle in turns if idle is None), default=INF)


def _total(per_turn: Callable[[State], float], back: State, turns: Turns) -> float:
    """A bound on the sum of a per-turn amount that is not negative."""
    most = most_turns(turns)
    bounds = [times(n, per_turn(back)) + times(most, per_turn(idle)) for n, idle in turns if idle]
    return min([times(most, per_turn(back)), *bounds])


def total_calls(key: Hashable, back: State, turns: Turns) -> float:
    return _total(lambda state: state.calls.get(key, 0), back, turns)


def total_move(address: Address, back: State, turns: Turns) -> Span:
    least, most = moved(back, address)
    return (
        -_total(lambda state: max(0, -moved(state, address)[0]), back, turns) if least < 0 else 0,
        _total(lambda state: max(0, moved(state, address)[1]), back, turns) if most > 0 else 0,
    )
