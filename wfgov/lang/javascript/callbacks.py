"""The methods that call a function for each item, such as `map`, `filter` and `find`.

Most callbacks change nothing and launch nothing. Their turns cannot affect each other, so one
pass stands for any number. Only the others go through the loop engine.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from wfgov.lang import ir
from wfgov.lang.conditions import fork_on
from wfgov.lang.containers import concatenated, item, repeated, sized
from wfgov.lang.javascript.flattening import flattened
from wfgov.lang.javascript.foreign import Bucket
from wfgov.lang.javascript.iteration import Iteration
from wfgov.lang.javascript.lists import argument, as_array
from wfgov.lang.javascript.operators import truth
from wfgov.lang.lattice import join, join_all, loosened
from wfgov.lang.state import Place
from wfgov.lang.values import (
    BOTTOM,
    EITHER,
    EMPTY,
    NIL,
    UNDEFINED,
    Array,
    Cell,
    Func,
    Shape,
    Value,
    array_of,
    atoms,
    integer,
    kinds,
    numbers,
    times,
)

_SEARCHING = frozenset({"some", "every", "find", "findIndex", "findLast", "findLastIndex"})
_GATHERING = frozenset({"map", "filter", "flatMap"})
VISITING = _SEARCHING | _GATHERING | {"forEach", "reduce", "reduceRight"}
_BOOLEAN = Func("Boolean")


class Visit:
    """One call of a method of `VISITING`. `items` reads what the receiver holds now."""

    def __init__(
        self,
        m: Iteration,
        name: str,
        receiver: Value,
        items: Callable[[], Array],
        args: Array,
        pos: int,
    ) -> None:
        self.m, self.name, self.receiver, self.items = m, name, receiver, items
        self.args, self.pos = args, pos
        self.shape = receiver.kind if isinstance(receiver, Cell) else Shape.ARRAY
        self.callback, self.second = argument(args, 0), argument(args, 1)
        self.reducing = name.startswith("reduce")
        self.array = items()

    def run(self) -> Value:
        name, most = self.name, self.array.hi
        result: Value | None = self._without_effects() if self._may_have_no_effect() else None
        if result is None:
            result = self._as_loop()
        if name in _GATHERING:
            made = as_array(result)
            return self.m.new_array((name != "flatMap" and sized(made, 0, most)) or made, self.pos)
        if name in ("find", "findLast"):
            return join_all([*(item(x) for x in atoms(result) if isinstance(x, Array)), UNDEFINED])
        if name.endswith("Index"):
            return integer(-1, most - 1)
        return result if self.reducing else UNDEFINED if name == "forEach" else EITHER

    def _call(self, *given: Value) -> Value:
        this = UNDEFINED if self.reducing else self.second
        return self.m.apply(self.callback, this, array_of((*given, self.receiver)), self.pos)

    def _added(self, value: Value, result: Value) -> Array:
        """What one call adds to the new array. A search adds the item that it may stop at."""
        if self.name == "map":
            return array_of((result,))
        if self.name == "flatMap":
            return flattened(self.m, result, self.pos)
        true, false = truth(result)
        chosen, passed = (false, true) if self.name == "every" else (true, false)
        if chosen is BOTTOM:
            return EMPTY
        kept = truth(value)[0] if self.name == "filter" and self.callback == _BOOLEAN else value
        return array_of((kept,)) if passed is BOTTOM else repeated(kept, 1)

    def _added_by_hole(self) -> Array:
        return array_of((UNDEFINED,)) if self.name == "map" else EMPTY

    def _may_have_no_effect(self) -> bool:
        target = self.callback.target if isinstance(self.callback, Func) else None
        return (
            (self.name in _GATHERING or self.name in _SEARCHING)
            and self.shape is Shape.ARRAY
            and (isinstance(target, str) or (target is not None and not target.is_async))
            and self.m.is_plain_loop(self.pos)
        )

    def _without_effects(self) -> Array | None:
        """All that the calls add. None if one has an effect, and then nothing has happened."""
        m, array, added, done = self.m, self.array, EMPTY, 0
        follow_until = m.budget.left - m.unroll_steps
        while done < len(array.head) and m.budget.left >= follow_until and not m.budget.hurried:
            more = self._harmless_turn(array.head[done], done, several=False)
            if more is None:
                return None
            added, done = concatenated(added, more), done + 1
            if more.lo and self.name == "find":
                return added
        if array.hi <= done:
            return added
        more = self._harmless_turn(loosened(array, done).tail, integer(done, array.hi - 1), True)
        if more is None:
            return None
        least, most = times(max(0, array.lo - done), more.lo), times(array.hi - done, more.hi)
        return concatenated(added, Array((), item(more), least, most, None)) if most else added

    def _harmless_turn(self, value: Value, index: Value, several: bool) -> Array | None:
        value = UNDEFINED if value is BOTTOM else value

        def turn(at: Value) -> Value:
            return self._added(value, self._call(value, at))

        more = self.m.harmless_turn(turn, index, several, self.pos)
        if more is None:
            return None
        return as_array(join(more, self._added_by_hole()) if kinds(value) & NIL else more)

    def _as_loop(self) -> Value:
        m, name, array = self.m, self.name, self.array
        seeded = self.reducing and self.args.lo > 1
        start = self.second if seeded else join(item(array), self.second)
        out = m.temporary(start if self.reducing else EMPTY)
        is_array = self.shape is Shape.ARRAY
        is_backwards = "Last" in name or "Right" in name
        in_order = is_array and not is_backwards and (seeded or not self.reducing)

        def turn(index: Value) -> Value:
            return self._turn(out, index if in_order else integer(0, array.hi - 1))

        lo = array.lo if in_order or name.startswith("find") else 0
        live = BOTTOM if is_array else self.receiver
        gathered = None if self.reducing or name == "forEach" else out
        found = m.go_over(live, (lo, array.hi), turn, self.pos, gathered)
        result = m.read(out)
        m.release([out.address])
        return found if name in _SEARCHING else result

    def _turn(self, out: Place, at: Value) -> Value:
        m, now = self.m, self.items()
        value = item(now, *numbers(at))
        if self.shape is Shape.MAP:
            pairs = [as_array(x) for x in atoms(item(now))]
            at, value = (join_all(item(x, side, side) for x in pairs) for side in (0, 1))
        elif self.shape is Shape.SET:
            at = value
        elif now is not self.array and numbers(at)[1] >= now.lo:
            value = join(value, m.missing(Bucket.ITEM))
        value = UNDEFINED if value is BOTTOM else value
        visit = partial(self._visit, out, value, at)
        # Holes and items that were removed meanwhile are passed over.
        if kinds(value) & NIL or now != self.array:
            return m.either([visit, partial(self._add, out, self._added_by_hole())])
        return visit()

    def _visit(self, out: Place, value: Value, at: Value) -> Value:
        m = self.m
        if self.reducing:
            m.write(out, self._call(m.read(out), value, at))
        elif self.name == "forEach":
            self._call(value, at)
        elif self.name in _GATHERING:
            self._add(out, self._added(value, self._call(value, at)))
        else:
            found = self._added(value, self._call(value, at))
            chosen, passed = fork_on(m, found.hi > 0, found.lo == 0)
            # The array keeps a found null apart from the end of the loop.
            m.attempt(chosen, partial(m.leave, ir.BREAK, found))
            m.resume(passed)
        return UNDEFINED

    def _add(self, out: Place, more: Array) -> Value:
        if more.hi:
            self.m.write(out, concatenated(as_array(self.m.read(out)), more), (more.lo, more.hi))
        return UNDEFINED
