"""The array and map functions of Rhai's library that call a function for each item."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from wfgov.lang.conditions import fork_on
from wfgov.lang.containers import item, of_length, pushed, some_of
from wfgov.lang.ir import BREAK, Function
from wfgov.lang.lattice import join, join_all, loosened
from wfgov.lang.loops import run_counted
from wfgov.lang.rhai.arrays import as_array
from wfgov.lang.state import DeadEnd, Place, merge
from wfgov.lang.values import (
    ABSENT,
    ANY,
    ARRAY,
    BOTTOM,
    EITHER,
    EMPTY,
    FALSE,
    INF,
    MAP,
    NIL,
    NO_ORIGINS,
    NULL,
    STR,
    TRUE,
    Array,
    Func,
    Map,
    Unknown,
    Value,
    atoms,
    integer,
    lengths,
    numbers,
    only,
    opened,
    reason,
)

if TYPE_CHECKING:
    from wfgov.lang.rhai.machine import RhaiMachine

BY_NAME = frozenset(
    "all dedup drain filter index_of map reduce reduce_rev retain some sort".split()
)
"""These also take a function's name as a string."""
NAMES = BY_NAME | {"for_each", "find", "find_map", "zip", "sort_by", "order", "order_by"}
_FAR = 1024
"""A filter that may hold at this index is not searched for its last one."""
_COMPARING = frozenset({"sort", "sort_by", "order", "order_by", "dedup"})


class Form(NamedTuple):
    """One way in which the engine offers an item to a callback."""

    this: Place | None
    args: list[Value]


class Callbacks:
    def __init__(self, m: RhaiMachine, name: str, place: Place, function: Value, pos: int) -> None:
        self.m, self.name, self.place, self.function, self.pos = m, name, place, function, pos
        self._kept: float = 0
        """At most how many items `filter` keeps, going by their indexes."""

    def run(self, rest: list[Value]) -> Value:
        """Run the call on each array or map that the receiver may be.

        `rest` holds the arguments other than the receiver and the function.
        """
        m = self.m
        receiver = m.read(self.place)
        ways: list[Callable[[], Value]] = []
        if arrays := [x for x in opened(receiver) if isinstance(x, Array)]:
            array = as_array(join_all(arrays))
            ways.append(lambda: self._on_array(array, rest))
        maps = only(receiver, MAP)
        if maps is not BOTTOM and self.name in ("map", "filter", "drain", "retain"):
            ways.append(lambda: self._on_map(maps))
        return m.either(ways) if ways else BOTTOM

    def _offer(self, this: Place, args: list[Value], extras: list[Value]) -> Value:
        value = self.m.read(this)
        if value is BOTTOM:
            raise DeadEnd
        forms = [Form(this, args), Form(this, args + extras)]
        if self.name != "for_each":
            forms[1:1] = [Form(None, [*args, value]), Form(None, [*args, value, *extras])]
        return self.m.dispatch.offer(self.function, forms, self.pos)

    def _may_hold(self, value: Value) -> tuple[bool, bool]:
        """Whether a callback's result may count as true, and whether as false.

        The engine takes anything but `true` as false.
        """
        true = self.m.truth(value)[0]
        return true is not BOTTOM, value is not TRUE

    def _on_array(self, array: Array, rest: list[Value]) -> Value:
        m, name = self.m, self.name
        if name in _COMPARING:
            return self._compare(array)
        start: Value = EMPTY
        if name.startswith("reduce"):
            start = rest[0] if rest else NULL
        out = m.temporary(start)
        others = [x for x in opened(rest[0]) if isinstance(x, Array)] if name == "zip" else []
        # These skip items, go backwards, or remove items as they go.
        in_order = name not in ("reduce_rev", "drain", "retain") and not (
            rest and name in ("index_of", "find", "find_map")
        )

        def add(value: Value) -> Value:
            m.write(out, pushed(as_array(m.read(out)), m.placed(value, self.pos)), (1, 1))
            return NULL

        def turn(index: Value) -> Value:
            at = index if in_order else integer(0, array.hi - 1)
            this = self.place.child(at)
            if name == "zip":
                pair = [m.read(this), join_all(m.member(other, at) for other in others)]
                if pair[1] is BOTTOM:
                    raise DeadEnd
                return add(
                    m.dispatch.offer(
                        self.function, [Form(None, pair), Form(None, [*pair, at])], self.pos
                    )
                )
            if name.startswith("reduce"):
                m.write(out, self._offer(this, [m.read(out)], [at]))
                return NULL
            if name == "filter":
                self._kept = max(self._kept, self._last_kept(index) + 1)
            result = self._offer(this, [], [at])
            if name == "map":
                return add(result)
            if name == "filter":
                kept, dropped = fork_on(m, *self._may_hold(result))
                return m.meet([m.attempt(kept, lambda: add(m.read(this))), (NULL, dropped)])
            return self._stop_early(result, this)

        lo = array.lo if in_order and name != "zip" else 0
        if name == "reduce_rev":
            lo = array.lo
        found = run_counted(m, (lo, array.hi), turn, None if name.startswith("reduce") else out)
        result = m.read(out)
        m.release([out.address])
        if name in ("drain", "retain"):
            left = join_all(
                some_of(x) if isinstance(x, Array) else x for x in opened(m.read(self.place))
            )
            m.write(self.place, left)
            return only(left, ARRAY)
        if name == "filter":
            return of_length(result, 0, self._kept)
        if name in ("some", "all"):
            return EITHER
        if name == "index_of":
            return integer(-1, array.hi - 1)
        return found if name in ("find", "find_map", "for_each") else result

    def _last_kept(self, index: Value) -> float:
        """A bound on the indexes, among these, at which a filter such as `i < 5` can hold."""
        lo, hi = numbers(index)
        targets = (x.target for x in atoms(self.function) if isinstance(x, Func))
        sees_index = any(isinstance(x, Function) and len(x.params) > 1 for x in targets)
        top = min(hi, _FAR)
        if not sees_index or lo >= top or self._may_keep(integer(top, hi)):
            return hi
        while lo < top:  # Nothing is kept from `top` on.
            middle = (lo + top) // 2
            lo, top = (middle + 1, top) if self._may_keep(integer(middle, hi)) else (lo, middle)
        return top - 1

    def _may_keep(self, index: Value) -> bool:
        """Try the callback on a copy of the state, and forget what it did."""
        m = self.m
        state, start = m.state, len(m.exits)
        result, _ = m.attempt(m.fork(), lambda: self._offer(self.place.child(index), [], [index]))
        del m.exits[start:]
        m.resume(state)
        return result is not FALSE and result is not BOTTOM

    def _stop_early(self, result: Value, this: Place) -> Value:
        m, name = self.m, self.name
        if name in ("for_each", "drain", "retain"):
            return NULL
        holds, fails = self._may_hold(result)
        if name == "all":
            holds, fails = fails, holds
        elif name == "find_map":
            holds, fails = result is not NULL, only(result, NIL) is not BOTTOM
        stop, go = fork_on(m, holds, fails)
        m.attempt(stop, lambda: m.leave(BREAK, m.read(this) if name == "find" else result))
        m.resume(go)
        return NULL

    def _compare(self, array: Array) -> Value:
        """Sort or deduplicate an array with a callback.

        A comparison runs any number of times, and its errors are swallowed.
        """
        m = self.m
        if array.hi >= 2:
            pair = [item(array)] * 2

            def turn(_: Value) -> Value:
                _, end, _, failed = m.catching(
                    lambda: m.dispatch.offer(self.function, [Form(None, pair)], self.pos)
                )
                m.resume(merge((end, failed)))
                return NULL

            run_counted(m, (0, INF), turn)
        changed = some_of(array) if self.name == "dedup" else loosened(array)
        if self.name.startswith("order"):
            return changed
        m.write(self.place, join(changed, only(m.read(self.place), ANY & ~ARRAY)))
        return NULL

    def _on_map(self, maps: Value) -> Value:
        m = self.m
        keys = NO_ORIGINS.union(*(x.key_origins for x in opened(maps) if isinstance(x, Map)))
        key = Unknown(STR, reason(maps), origins=keys)
        out = m.temporary(BOTTOM)

        def turn(_: Value) -> Value:
            m.write(out, join(m.read(out), self._offer(self.place.child(key), [key], [])))
            return NULL

        run_counted(m, (0, lengths(maps)[1]), turn)
        results = m.read(out)
        m.release([out.address])
        if self.name == "map":
            return Map({}, join(results, ABSENT), None, INF, keys)
        now = opened(m.read(self.place))
        fewer = join_all(_some_fields(x) if isinstance(x, Map) else x for x in now)
        if self.name != "filter":
            m.write(self.place, fewer)
        return only(fewer, MAP)


def _some_fields(map_: Map) -> Map:
    return map_._replace(fields={key: join(value, ABSENT) for key, value in map_.fields.items()})
