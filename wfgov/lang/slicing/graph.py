"""What depends on what in a script, whatever the order in which it runs.

A point is a question, such as "what is this expression's value?" or "how often is this statement
run?". Its edges lead to the questions that its answer rests on, and a slice is all that can be
reached from one. Fields and calls need to know which objects a value may be, so objects flow
along some edges, and their arrival adds more.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Hashable, Iterable
from enum import Enum
from itertools import chain
from typing import NamedTuple, TypeVar

from wfgov.lang import ir
from wfgov.support.budget import TooComplexError


class Slot(Enum):
    """The keys that are not names."""

    ITEM = "any item of a list"
    ANY = "a key that is computed"


T = TypeVar("T")
Key = str | Slot
LEVELS = 6
"""How many levels of nested data are told apart."""


class Arm(NamedTuple):
    """One way out of a condition."""

    role: str
    test: Point


class Piece:
    """One occurrence of a node of the IR, with its place in the script's tree."""

    __slots__ = ("arms", "depth", "label", "line", "name", "node", "order", "parent", "pos", "text")

    def __init__(self, parent: Piece | None, order: float, label: str, pos: int) -> None:
        self.parent = parent
        self.depth: int = parent.depth + 1 if parent else 0
        self.order = order
        self.label = label
        self.pos = pos
        self.line: Piece = parent.line if parent else self
        """The statement, or the row of a table, that it is reported with."""
        self.name: Hashable = None
        """The variable or function that it names."""
        self.text: str | None = None
        self.node: ir.Node | None = None
        self.arms: tuple[Arm, ...] = ()
        """For a text: the branches of its function that it stands in."""


class Point:
    __slots__ = (
        "callees",
        "callers",
        "copies",
        "data",
        "derived",
        "ignores_text",
        "is_control",
        "later",
        "number",
        "objects",
        "owner",
        "piece",
        "tests",
        "watchers",
    )

    def __init__(
        self, owner: Routine | None, piece: Piece | None, data: list[Point], number: int
    ) -> None:
        self.number = number
        """Higher for a point that was made earlier."""
        self.owner = owner
        """The function in one call of which it is asked, if there is one."""
        self.piece = piece
        self.data = data
        """What it is made from. If it is only a prompt's text, so are they."""
        self.tests: list[Point] = []
        """What chooses it. Their text counts even if its own does not."""
        self.ignores_text = False
        """Whether a text's wording is of no account to it, but through its tests."""
        self.is_control = False
        """Whether it asks how often code is run, rather than for a value."""
        self.callers: dict[int, list[Point]] = {}
        """What it is made from outside its function, by the position of the call."""
        self.callees: list[tuple[int, Point]] = []
        self.later: Callable[[], Iterable[Point]] | None = None
        """Gives more data, once every object has arrived."""
        self.objects: dict[Thing, None] = {}
        self.copies: list[Point] = []
        self.watchers: list[Callable[[Thing], None]] = []
        self.derived: dict[Hashable, Point] = {}

    def inputs(self) -> list[Point]:
        """All that it is made from, in any call."""
        if later := self.later:
            self.later = None
            self.data += later()
        if not (self.callees or self.callers):
            return self.data
        return [*self.data, *(x for _, x in self.callees), *chain(*self.callers.values())]


class Thing:
    """All the objects that one place in the script makes."""

    def __init__(self, graph: Graph, opaque: bool = False, record: bool = False) -> None:
        self.record = record
        """It is surely no list."""
        self.opaque = opaque
        """Unknown code made it, so it may be a function too."""
        self.fields: dict[Key, Point] = {}
        self.values = graph.point(None)
        self.shape = graph.point(None)
        """Which keys it has, and how many items."""
        self.sources: list[tuple[Point, Point]] = []
        """Each value whose fields it takes over, with the code that does that."""
        self.on_field: Callable[[Key, Point], None] | None = None
        self.deep: Point | None = None
        self.written_at: int | None = None
        """Where it starts in the script, if it is a function or a class."""


class Promise(Thing):
    """The ways in which a promise may fail.

    A promise is taken for its value. This goes with it until it is awaited.
    """

    def __init__(self, graph: Graph, failure: Point, exits: Point) -> None:
        super().__init__(graph, record=True)
        self.failure = failure
        self.exits = exits
        """Whether it throws on purpose."""


class Pattern(Thing):
    """A regular expression that goes on from where it last matched."""

    def __init__(self, graph: Graph, made: Point) -> None:
        super().__init__(graph, record=True)
        self.made = made


class Routine(Thing):
    """A function of the script."""

    def __init__(self, graph: Graph) -> None:
        super().__init__(graph)
        self.params: list[Point] = []
        self.rest: Point | None = None
        self.this = graph.point(self)
        self.changes_this = False
        self.is_async = False
        self.entry = graph.point(self)
        """How often it is called."""
        self.result = graph.point(self)
        self.exits = graph.point(self)
        """Whether it throws on purpose, or ends the run."""
        self.risks = graph.point(self)
        """Whether it fails in any way."""
        self.called_at: dict[int, Routine | None] = {}
        """For each call of it, the function that makes that call."""


class Global(Thing):
    """Something that the language or the host provides."""

    def __init__(self, graph: Graph, name: str) -> None:
        super().__init__(graph)
        self.name = name


class Graph:
    def __init__(self, steps: int) -> None:
        self._left = steps
        self._tasks: deque[tuple[Callable[[Thing], None], Thing]] = deque()
        self._arrivals: deque[tuple[list[Point], Thing]] = deque()
        self._points: list[Point] = []
        self.everything = self.point(None)
        """What reaches this is decided by the whole script."""

    def spend(self, steps: int = 1) -> None:
        self._left -= steps
        if self._left < 0:
            raise TooComplexError("too much of it depends on too much")

    def allow(self, steps: int) -> None:
        self._left += steps

    def closure(self, starts: Iterable[T], onward: Callable[[T], Iterable[T]]) -> set[T]:
        """The starts, and all that they lead to."""
        seen, waiting = set[T](), list(starts)
        while waiting:
            if (item := waiting.pop()) not in seen:
                seen.add(item)
                waiting += onward(item)
        self.spend(len(seen))
        return seen

    def point(self, owner: Routine | None, *data: Point, piece: Piece | None = None) -> Point:
        self._left -= 1  # The next `spend` tells.
        self._points.append(point := Point(owner, piece, list(data), self._left))
        return point

    def close(self) -> None:
        """Cut the edges. That frees them sooner and more cheaply than the collector of cycles."""
        for x in self._points:
            del x.data, x.tests, x.callers, x.callees, x.later, x.owner, x.piece
            del x.objects, x.copies, x.watchers, x.derived
        self._points.clear()

    def holding(self, owner: Routine | None, thing: Thing, *data: Point) -> Point:
        point = self.point(owner, *data)
        self.put(point, thing)
        return point

    def either(self, owner: Routine | None, *sources: Point) -> Point:
        point = self.point(owner)
        for source in sources:
            self.flow(source, point)
        return point

    def put(self, point: Point, thing: Thing) -> None:
        if thing not in point.objects:
            point.objects[thing] = None
            self.spend(1 + len(point.copies) + len(point.watchers))
            if point.copies:
                self._arrivals.append((point.copies, thing))
            for watcher in point.watchers:
                self._tasks.append((watcher, thing))

    def copy(self, source: Point, target: Point) -> None:
        """Make the source's objects arrive at the target."""
        source.copies.append(target)
        self._left -= 1 + len(source.objects)
        for thing in source.objects:
            if thing not in target.objects:
                self.put(target, thing)

    def flow(self, source: Point, target: Point) -> None:
        target.data.append(source)
        self.copy(source, target)

    def watch(self, point: Point, watcher: Callable[[Thing], None]) -> None:
        point.watchers.append(watcher)
        self.spend(1 + len(point.objects))
        for thing in point.objects:
            self._tasks.append((watcher, thing))

    def solve(self) -> None:
        while self._tasks or self._arrivals:
            while self._arrivals:
                targets, thing = self._arrivals.popleft()
                for target in targets:
                    if thing not in target.objects:
                        self.put(target, thing)
            if self._tasks:
                task, thing = self._tasks.popleft()
                task(thing)

    def field(self, thing: Thing, key: Key) -> Point:
        if key not in thing.fields:
            point = thing.fields[key] = self.point(None)
            self.flow(point, thing.values)
            for source, cause in thing.sources:
                self._take_field(point, key, source, cause)
            if thing.on_field:
                thing.on_field(key, point)
        return thing.fields[key]

    def grow(self, thing: Thing) -> None:
        """Give a tree its next level, when that is first asked for."""
        if thing.on_field:
            self.field(thing, Slot.ANY)

    def _take_field(self, field: Point, key: Key, source: Point, cause: Point) -> None:
        # Other fields reach `values` without passing for the value of every key.
        if isinstance(key, str):
            self.flow(self.read(source, key), field)
            field.data.append(cause)

    def take_over(self, thing: Thing, source: Point, cause: Point) -> None:
        """Let each of the source's fields be the thing's too, as a spread does."""
        thing.sources.append((source, cause))
        self.flow(self.read(source, Slot.ANY), thing.values)
        thing.values.data.append(cause)
        thing.shape.data += [self.shape(source), cause]
        for key, field in list(thing.fields.items()):
            self._take_field(field, key, source, cause)

    def store(self, thing: Thing, key: Key, value: Point, cause: Point) -> None:
        field = self.field(thing, key)
        self.flow(value, field)
        field.data.append(cause)
        thing.shape.data.append(cause)

    def write(self, target: Point, key: Key, value: Point, cause: Point) -> None:
        cause.data.append(target)
        self.watch(target, lambda thing: self.store(thing, key, value, cause))

    def read(self, source: Point, key: Key) -> Point:
        """What a key holds. A key that is no name may be any."""
        key = key if isinstance(key, str) else Slot.ANY
        if key in source.derived:
            return source.derived[key]
        point = source.derived[key] = self.point(source.owner, source)

        def arrive(thing: Thing) -> None:
            if not isinstance(key, str):
                self.grow(thing)
                point.data.append(thing.shape)
                self.flow(thing.values, point)
                return
            self.flow(self.field(thing, key), point)
            self.flow(self.field(thing, Slot.ANY), point)

        self.watch(source, arrive)
        return point

    def shape(self, source: Point) -> Point:
        return self._derived(source, Graph.shape, lambda thing: thing.shape)

    def deep(self, source: Point) -> Point:
        """A value, and all that it holds."""
        return self._derived(source, Graph.deep, self._contents)

    def rejection(self, source: Point) -> Point:
        """Whether a promise fails."""
        point = self.point(source.owner)
        point.ignores_text = True

        def failures() -> list[Point]:
            found = [x.failure for x in source.objects if isinstance(x, Promise)]
            return [source, *found] if found else []

        point.later = failures
        return point

    def if_thrown(self, source: Point, *handling: Point) -> Point:
        """The code that handles a promise, if that may throw on purpose. It may cancel that."""
        point = self.point(source.owner)

        def handlers() -> list[Point]:
            exits = [x.exits for x in source.objects if isinstance(x, Promise)]
            return [source, *handling] if self._leads_to_code(exits) else []

        point.later = handlers
        return point

    def if_code(self, exits: Point, causes: list[Point]) -> Point:
        """The causes, if any jump or throw is behind these exits."""
        point = self.point(exits.owner)
        point.later = lambda: causes if self._leads_to_code([exits]) else []
        return point

    def _leads_to_code(self, waiting: list[Point]) -> bool:
        seen: set[Point] = set()
        while waiting:
            point = waiting.pop()
            if point.piece:
                return True
            if point not in seen:
                seen.add(point)
                self.spend()
                if later := point.later:
                    point.later = None
                    point.data += later()
                waiting += (*point.data, *point.tests, *(x for _, x in point.callees))
        return False

    def settled(self, source: Point) -> Point:
        """What a promise gives."""
        point = self.point(source.owner, source)
        self.watch(source, lambda x: None if isinstance(x, Promise) else self.put(point, x))
        return point

    def _derived(self, source: Point, kind: Hashable, part: Callable[[Thing], Point]) -> Point:
        if kind not in source.derived:
            point = source.derived[kind] = self.point(source.owner, source)
            point.later = lambda: map(part, source.objects)
        return source.derived[kind]

    def _contents(self, thing: Thing) -> Point:
        if thing.deep is None:
            thing.deep = self.point(None, thing.shape, self.deep(thing.values))
            if isinstance(thing, Routine):
                thing.deep.data.append(self.deep(thing.result))
        return thing.deep

    def within(self, source: Point) -> Point:
        """A value, or anything that it holds at any depth."""
        point = self.either(source.owner, source)
        self.flow(self.read(point, Slot.ANY), point)
        return point

    def tree(self, prepare: Callable[[Thing, int], None] | None = None, level: int = 0) -> Thing:
        """Data from outside, with a thing for each level: to change a row changes no list."""
        thing = Thing(self)
        if prepare:
            prepare(thing, level)
        others = thing.on_field

        def descend(key: Key, field: Point) -> None:
            if key is Slot.ANY:
                self.put(field, self.tree(prepare, level + 1) if level + 1 < LEVELS else thing)
            if others:
                others(key, field)

        thing.on_field = descend
        return thing

    def data_from(self, owner: Routine | None, *data: Point) -> Point:
        """New data that holds nothing of the script's, such as a text or what is parsed from it."""
        thing = Thing(self)
        self.put(self.field(thing, Slot.ANY), thing)
        return self.holding(owner, thing, *data)
