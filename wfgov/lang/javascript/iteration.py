"""Loops over collections: `for…of`, and the methods that take a callback."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

from wfgov.lang import ir
from wfgov.lang.conditions import MIRRORED, if_ordered
from wfgov.lang.containers import item, within
from wfgov.lang.javascript.calls import Calling
from wfgov.lang.javascript.standard import Native
from wfgov.lang.loops import run_counted
from wfgov.lang.state import DeadEnd, Place, Span
from wfgov.lang.values import (
    BOTTOM,
    INF,
    UNDEFINED,
    Array,
    Atom,
    Cell,
    Func,
    Shape,
    Value,
    array_of,
    atoms,
    integer,
    numbers,
)

Turn = Callable[[Value], Value]
_MAX_THRESHOLD = 1024


def _collections(source: Value) -> Iterator[Atom]:
    for atom in atoms(source):
        if isinstance(atom, Func) and atom.target == Native.ITERATOR:
            yield from atoms(atom.bound[0])
        else:
            yield atom


class Iteration(Calling):
    last_call = 0, False
    """Where a method was last called, and whether it can only have made a new iterator."""
    _indexes: tuple[tuple[Value, int], ...] = ()
    """The index of each running loop that has no bound, and where the loop is."""

    def _is_new(self, node: ir.Node, value: Value) -> bool:
        """Whether the value is an iterator that this very expression made.

        Such a one has not been used, so it keeps its order.
        """
        last = node.links[-1] if type(node) is ir.Access else None
        is_iterator = isinstance(value, Func) and value.target == Native.ITERATOR
        return is_iterator and type(last) is ir.Apply and self.last_call == (last.pos, True)

    def iterated(self, node: ir.Node, value: Value, pos: int) -> Array:
        if isinstance(value, Func) and self._is_new(node, value):
            return self.viewed(value, pos)
        return self.items(value, pos)

    def for_each(self, node: ir.ForEach) -> Value:
        source, pos = self.run(node.source), node.pos
        # The key of an array's entry is the loop's own index.
        is_numbered = self._is_new(node.source, source) and _numbers_its_items(source)
        if is_numbered and isinstance(source, Func):
            source = source.bound[0]
        array = self.items(source, pos) if is_numbered else self.iterated(node.source, source, pos)

        def turn(index: Value) -> Value:
            growing = pos in self.shared.growing
            value = item(self.items(source, pos)) if growing else item(array, *numbers(index))
            if value is BOTTOM:
                self.leave(ir.BREAK, UNDEFINED)
            if is_numbered:
                value = self.new_array(array_of((index, value)), pos)
            self.declare(node.var, value)
            self.run(node.body)
            self.release([self.frame.slots[node.var]])
            return UNDEFINED

        return self.go_over(source, (array.lo, array.hi), turn, pos)

    def go_over(
        self, source: Value, length: Span, turn: Turn, pos: int, gathered: Place | None = None
    ) -> Value:
        """Run a turn for each item of a collection.

        A loop that sees what its own body adds to the collection has no bound.
        """
        cells = [x for x in _collections(source) if isinstance(x, Cell)]

        def marks() -> list[object]:
            return [(self.changes.get(x), x.site in self.shared.volatile) for x in cells]

        before, growing = marks(), pos in self.shared.growing
        length = (0, INF) if growing else length
        if length[1] == INF:
            turn = self._by_threshold(turn, pos)
        try:
            return run_counted(self, length, turn, gathered)
        finally:
            if not growing and before != marks():
                self.shared.growing.add(pos)
                self.invalidate()

    def is_plain_loop(self, pos: int) -> bool:
        """Whether nothing that is known of a loop speaks against `harmless_turn`."""
        shared = self.shared
        return not (self._recursing or pos in shared.effective or pos in shared.thresholds)

    def harmless_turn(self, turn: Turn, index: Value, several: bool, pos: int) -> Value | None:
        """Run a turn, or one pass for `several`. None if it has an effect, which is undone."""
        is_endless = several and numbers(index)[1] == INF
        work = partial(self._watching_index, turn, pos) if is_endless else turn
        result = self.trial(partial(work, index), several)
        if result is None:
            self.shared.effective.add(pos)
        return result

    def notice_comparison(self, op: str, left: Value, right: Value) -> None:
        """Remember that a loop's body tests its index, as in `i < 5`. It is only a hint."""
        for index, pos in self._indexes:
            for own_op, own, other in ((op, left, right), (MIRRORED[op], right, left)):
                threshold = numbers(other)[1] + (own_op in ("<=", ">"))
                is_hint = own is index and type(own) is not int and 1 <= threshold < _MAX_THRESHOLD
                if is_hint and pos not in self.shared.thresholds:
                    self.shared.thresholds[pos] = int(-(-threshold // 1))
                    self.invalidate()

    def _by_threshold(self, turn: Turn, pos: int) -> Turn:
        """Tell the turns before a threshold from the later ones, and count the first."""
        threshold = self.shared.thresholds.get(pos)
        if threshold is None:
            return partial(self._watching_index, turn, pos)
        early = self.temporary(0)
        self.limits[early.address] = threshold

        def part(index: Value, is_early: bool) -> Value:
            index = within(index, *((0, threshold - 1) if is_early else (threshold, INF)))
            count = if_ordered(self.read(early), "<", threshold, is_early)
            if index is BOTTOM or count is BOTTOM:
                raise DeadEnd
            if is_early:
                lo, hi = numbers(count)
                self.write(early, integer(lo + 1, hi + 1), (1, 1))
            return turn(index)

        return lambda index: self.either(partial(part, index, x) for x in (True, False))

    def _watching_index(self, turn: Turn, pos: int, index: Value) -> Value:
        outer, self._indexes = self._indexes, (*self._indexes, (index, pos))
        try:
            return turn(index)
        finally:
            self._indexes = outer


def _numbers_its_items(iterator: Value) -> bool:
    if not isinstance(iterator, Func) or iterator.bound[1] != "entries":
        return False
    return all(not isinstance(x, Cell) or x.kind is Shape.ARRAY for x in atoms(iterator.bound[0]))
