"""JavaScript's heap, and what concurrency does to it.

The interpreter runs each task (a thunk of a panel, an async call that is not awaited, a
callback) to its end where it starts. Real tasks interleave. So a cell that two of them can race
on becomes *volatile*: every cell of its site then holds, at all times, whatever any of them
ever holds. That can invalidate what was already read, and the script is then analysed again.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import count
from operator import is_

from wfgov.lang import ir
from wfgov.lang.counters import owner
from wfgov.lang.interpreter import Interpreter, Outside
from wfgov.lang.lattice import Widening, join, join_all, loosened, widened
from wfgov.lang.machine import Survivors
from wfgov.lang.origins import origins_of
from wfgov.lang.state import ANY_CHANGE, Footprint, Place, Span, State, held, merge
from wfgov.lang.values import (
    BOTTOM,
    INF,
    NAN,
    NUMBER,
    UNDEFINED,
    Array,
    Atom,
    Cell,
    Func,
    Map,
    Shape,
    Union,
    Unknown,
    Value,
    atoms,
    kinds,
)
from wfgov.support.budget import spend

_RACED = "what another task may have written"


class Shared:
    """What one analysis of a script hands to the next."""

    def __init__(self) -> None:
        self.volatile: dict[Hashable, Value] = {}
        self.summaries: dict[Hashable, Cell] = {}
        self.notes: dict[Hashable, Value] = {}
        self.escaped: set[Hashable] = set()
        """These two belong to `foreign`."""
        self.growing: set[int] = set()
        """Loops whose body changes what they go over."""
        self.effective: set[int] = set()
        """Loops whose callback has had an effect."""
        self.thresholds: dict[int, int] = {}
        """For a loop whose body tests its index: the index at which the test turns."""
        self.promised: dict[int, set[tuple[int, ...]]] = {}
        """For each `new Promise`, the calling contexts that have a value of their own."""


def rewritten(value: Value, change: Callable[[Cell], Cell]) -> Value:
    """The value with each cell that it names replaced; the value itself if none differs."""
    if type(value) is Cell:
        return change(value)
    if type(value) is Union:
        parts = [rewritten(part, change) for part in value.parts]
        return value if _same(parts, value.parts) else join_all(parts)
    if type(value) is Func:
        cells = [change(cell) if type(cell) is Cell else cell for _, cell in value.captured]
        bound = [rewritten(part, change) for part in value.bound]
        captured = tuple((var, cell) for (var, _), cell in zip(value.captured, cells, strict=True))
        same = captured == value.captured and _same(bound, value.bound)
        return value if same else Func(value.target, captured, tuple(bound))
    if type(value) is Array:
        spend(1 + len(value.head) // 2)
        items = [rewritten(part, change) for part in (*value.head, value.tail)]
        same = _same(items, (*value.head, value.tail))
        return value if same else value._replace(head=tuple(items[:-1]), tail=items[-1])
    if type(value) is Map:
        spend(1 + len(value.fields) // 2)
        *fields, rest = new = [
            rewritten(part, change) for part in (*value.fields.values(), value.rest)
        ]
        same = _same(new, (*value.fields.values(), value.rest))
        if not same:
            return value._replace(fields=dict(zip(value.fields, fields, strict=True)), rest=rest)
    return value


def _same(new: list[Value], old: tuple[Value, ...]) -> bool:
    return all(map(is_, new, old))


def _settled(value: Value) -> Value:
    """The value without the bounds on its numbers and lengths.

    Counters and lengths that tasks share would only grow on each new analysis.
    """

    def settle(atom: Atom) -> Value:
        if type(atom) is Array:
            return loosened(atom)._replace(lo=0, hi=INF, caps=None)
        if type(atom) is Map:
            return atom._replace(others=INF)
        return (
            Unknown(NUMBER | NAN, _RACED, origins=origins_of(atom))
            if kinds(atom) & NUMBER and not kinds(atom) & ~(NUMBER | NAN)
            else atom
        )

    return join_all(map(settle, atoms(value)))


class Heap(Interpreter):
    def __init__(self, program: ir.Program, outside: Outside, steps: int, shared: Shared) -> None:
        super().__init__(program, outside, steps)
        self.shared = shared
        self.hasty = False
        """A stale analysis that finds nothing more for a while is to end, and start again."""
        self.task_start = -INF
        """Cells older than this are not the running task's own."""
        self.watched: set[Cell] = set()
        """Read by a task that may still be running."""
        self.dangling = 0
        self.adrift = 0
        """How many of the running tasks and panels nothing waits for."""
        self.changes: dict[Cell, int] = {}
        self.shuffled: set[Cell] = set()
        """Objects whose keys were put together in no known order."""
        self._serials = count()
        self._epoch = 0
        self._written: dict[Cell, None] = {}
        self._recursing = 0
        self._made: list[Cell] = []
        self._oldest_written: float = INF
        """The least serial of the cells that the running `trial` has written to."""
        self._seen: set[Hashable] = set()
        self._history = self.holdings.contents
        """All that the cells of each site have held."""
        self._rounds: dict[Hashable, int] = {}

    def next_serial(self) -> int:
        return next(self._serials)

    def invalidate(self) -> None:
        """Mark this analysis as stale, so that another follows.

        The rest of it only serves to find what else tasks share.
        """
        self.stale = True
        if self.hasty:
            budget = self.budget
            budget.floor = max(0, budget.left - (budget.steps - budget.left) // 2)

    def fork(self) -> State:
        self._epoch += 1
        return super().fork()

    def allocate(self, kind: Shape, site: Hashable, content: Value) -> Cell:
        site = kind, site, self.frame.context
        cell = Cell(kind, site, next(self._serials), self._epoch, content)
        if self._recursing or site in self.shared.volatile:
            return self.spill(cell, content)
        self._history.setdefault(site, []).append(content)
        self._made.append(cell)
        return cell

    def _summary(self, cell: Cell) -> Cell:
        if cell.site not in self.shared.summaries:
            self.shared.summaries[cell.site] = Cell(cell.kind, cell.site, -1, -1, BOTTOM)
        return self.shared.summaries[cell.site]

    def spill(self, cell: Cell, *contents: Value) -> Cell:
        """Make a cell's site volatile, with all that it leads to, and add to what it holds."""
        site, volatile = cell.site, self.shared.volatile
        if site not in volatile:
            volatile[site] = BOTTOM
            self.lessons.add(site)
            if any(other.site == site for other in self.watched):
                self.invalidate()
            contents = (*self._history.pop(site, ()), *contents)
        for content in contents:
            new = self.holdings.handed(site, rewritten(content, self.spill))
            old = volatile[site]
            if join(old, new) is old:
                continue
            rounds = self._rounds[site] = self._rounds.get(site, 0) + (site in self._seen)
            # An array or a variable that is never changed keeps its exact value.
            volatile[site] = (
                new
                if old is BOTTOM
                else widened(old, _settled(join(old, new)), Widening(min(rounds // 4, 9)))
            )
            if site in self._seen and volatile[site] is not old:
                self.invalidate()
        return self._summary(cell)

    def moment(self) -> Span:
        earliest, latest = super().moment()
        # A recursion's inner calls are not followed, and may stand in a task.
        return earliest, INF if self.adrift or self._recursing else latest

    def retrace(self, footprint: Footprint) -> None:
        self.budget.spend(len(footprint) // 2)
        for cell in list(footprint.read):
            self.load(cell)
        for cell in list(footprint.written):
            if self._count_write(cell):
                self.spill(cell)

    def _count_write(self, cell: Cell) -> bool:
        """Note a write, and tell whether another task may see it."""
        self.changes[cell] = self.changes.get(cell, 0) + 1
        self._oldest_written = min(self._oldest_written, cell.serial)
        for footprint in self.footprints:
            footprint.written[cell] = None
        return (
            cell.site in self.shared.volatile
            or cell.serial < self.task_start
            or cell in self.watched
        )

    def load(self, cell: Cell) -> Value:
        for footprint in self.footprints:
            footprint.read[cell] = None
        if cell.serial < self.task_start:
            self.watched.add(cell)
        value = self.shared.volatile.get(cell.site)
        if value is None:
            value = self.env.get(cell)
            return cell.initial if value is None else value
        self._seen.add(cell.site)
        return value

    def peek(self, cell: Cell) -> Value:
        """The content, for a change that only adds to it."""
        value = self.shared.volatile.get(cell.site)
        return held(self.env, cell) if value is None else value

    def store(
        self, cell: Cell, content: Value, growth: Span = ANY_CHANGE, weak: bool = False
    ) -> None:
        if self._count_write(cell):
            self.spill(cell, content)
            return
        self._history.setdefault(cell.site, []).append(content)
        if weak or cell.several:
            content, growth = join(held(self.env, cell), content), ANY_CHANGE
        if cell.epoch == self._epoch or (cell.initial is BOTTOM and not cell.several):
            # No other state can see this cell yet.
            cell.initial = content
            self.env.pop(cell, None)
        else:
            self.env[cell] = content
            if self.mode.summarising:
                self._written[cell] = None
                self.grow(cell, growth)
        self.may_throw()

    def declare(self, var: ir.Var, value: Value) -> None:
        if var.shared:
            self.frame.slots[var] = self.allocate(Shape.VARIABLE, var, value)
        else:
            super().declare(var, value)

    def let(self, node: ir.Let) -> Value:
        value = self.run(node.value)
        cell = self.frame.slots.get(node.var) if node.var.shared and value is not BOTTOM else None
        if type(cell) is Cell:
            self.store(cell, value)
        else:
            self.declare(node.var, value)
        return UNDEFINED

    def read(self, place: Place) -> Value:
        address = place.address
        value = self.load(address) if type(address) is Cell else self.env.get(address, BOTTOM)
        return UNDEFINED if value is BOTTOM else value

    def write(
        self, place: Place, value: Value, growth: Span = ANY_CHANGE, create: bool = False
    ) -> None:
        if isinstance(place.address, Cell):
            self.store(place.address, value, growth, place.weak)
        elif place.address in self.env:
            super().write(place, value, growth)

    def assume(self, state: State, place: Place, value: Value) -> None:
        cell = place.address
        if type(cell) is not Cell or not (cell.several or cell.site in self.shared.volatile):
            state.env[cell] = value

    def trial(self, work: Callable[[], Value], several: bool) -> Value | None:
        """Run work that may or may not run, unless it has an effect. Then it is undone: None.

        With `several`, the pass stands for any number, and so do the objects that it made.
        """
        born, made, start = self.next_serial(), len(self._made), len(self.exits)
        marks = self.reports, self.dangling, len(self.lessons)
        outer, self._oldest_written = self._oldest_written, INF
        before = self.fork()
        value, end = self.attempt(self.state, work)
        oldest, self._oldest_written = self._oldest_written, min(outer, self._oldest_written)
        if (
            end is None
            or oldest < born
            or marks != (self.reports, self.dangling, len(self.lessons))
        ):
            del self.exits[start:]
            self.resume(before)
            return None
        for cell in self._made[made:]:
            cell.several |= several
            # Only paths on which the work ran can reach it.
            if cell in end.env:
                before.env[cell] = end.env[cell]
        self.resume(merge((before, end)))
        return value

    @contextmanager
    def generation(self, survivors: Survivors | None) -> Iterator[Callable[[State], State]]:
        """What a turn made and kept joins the survivors of its site; the rest is garbage."""
        born, first = next(self._serials), next(self._serials)
        outer, self._written, recursive = self._written, {}, survivors is None
        self._epoch += 1
        self._recursing += recursive

        def summary_of(cell: Cell) -> Cell:
            if survivors is None or cell.site in self.shared.volatile:
                return self._summary(cell)
            if cell.site not in survivors:
                survivors[cell.site] = Cell(cell.kind, cell.site, born, -1, BOTTOM)
                survivors[cell.site].several = True
            return survivors[cell.site]

        try:
            yield partial(self._aged, first, summary_of)
        finally:
            lasting = [cell for cell in self._written if cell.serial < first]
            self._written = outer
            for cell in lasting:
                outer[cell] = None
                if cell in self.watched:
                    # The next turn writes to it while this turn's task may still read it.
                    self.spill(cell)
            self._recursing -= recursive
            self._epoch += 1

    def _aged(self, first: int, summary_of: Callable[[Cell], Cell], state: State) -> State:
        env = state.env
        reached: list[Cell] = []
        summaries: dict[Cell, Cell] = {}

        def older(cell: Cell) -> Cell:
            if cell.serial >= first and cell not in summaries:
                summaries[cell] = summary_of(cell)
                if summaries[cell].serial >= 0:
                    reached.append(cell)
            return summaries.get(cell, cell)

        kept = env.copy()
        for key in [key for key in env if type(key) is Cell and key.serial >= first]:
            del kept[key]
        growth = {key: span for key, span in state.growth.items() if owner(key) in kept}
        for address in growth.keys() & kept.keys():
            kept[address] = rewritten(kept[address], older)
        for cell in reached:  # It grows meanwhile.
            summary = summaries[cell]
            kept[summary] = join(held(kept, summary), rewritten(held(env, cell), older))
            growth[summary] = ANY_CHANGE
            if cell in self.watched:
                self.watched.add(summary)
        return State(kept, state.calls, growth)
