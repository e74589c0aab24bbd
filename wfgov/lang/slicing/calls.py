"""What a call depends on, and what it may change."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Mapping
from typing import NamedTuple

from wfgov.lang.slicing.graph import Global, Graph, Key, Point, Promise, Routine, Slot, Thing

_TAKE_ANYTHING = frozenset(
    "agent print debug type_of Boolean Array.isArray Promise.resolve "
    "console.log console.error console.warn console.info".split()
)
"""Built-ins that are not taken to fail for what they are given. Any other may."""
_LOGS = frozenset({"log", "phase", "telemetry_event"})
"""These take anything in JavaScript. In Rhai they fail for a value of the wrong type."""
_TAKE_ANY_ITEM = frozenset("push unshift add set has get delete concat then catch finally".split())
"""These fail only for their subject."""
_REJECTING = frozenset({"Promise", "Promise.reject", "Promise.withResolvers"})
"""With these a script can throw on purpose, and write no `throw`."""


@dataclasses.dataclass
class Site:
    """One call. Its function may call others, which then have sites like it."""

    pos: int
    owner: Routine | None
    runs: Point
    """How often the call is made."""
    result: Point
    exits: Point
    risks: Point
    args: list[Point]
    more: Point | None = None
    """What every further argument may be."""
    this: Point | None = None
    replace: Callable[[Point], None] | None = None
    """Gives a new value to the variable that is `this`, in a language where a call can."""
    before: Point | None = None
    """Whether the working out of `this` fails."""
    joins: Point | None = None
    """Where it waits for promises that were made earlier."""
    is_literal: bool = False
    """Whether each argument is written as a text or a map, so that its type is sure."""
    called: set[Thing] = dataclasses.field(default_factory=set)

    def given(self) -> list[Point]:
        return [x for x in (self.this, *self.args, self.more) if x]


Model = Callable[["Calls", Site], None]


class Library(NamedTuple):
    """The functions of a language and its host. One that is not here may do anything."""

    functions: Mapping[str, Model]
    methods: Mapping[str, Model]
    copies_values: bool
    """As in Rhai, where a function changes the very variable that it is called on."""
    uncounted: frozenset[str] = frozenset()
    """The functions for which the mere number of arguments decides nothing."""


class Calls:
    def __init__(self, graph: Graph, library: Library) -> None:
        self.graph = graph
        self.library = library
        self.inputs: list[Point] = []
        """All that unknown code is given."""
        self.named: dict[str, list[Routine]] = {}
        """The functions that are looked up by their name."""
        self.thrown = graph.point(None)
        """Every value that is thrown."""
        self.frozen: dict[Thing, list[Point]] = {}
        """What makes each of these refuse changes."""
        self.joins: dict[Routine, Point] = {}
        """Where each function waits for promises that were made earlier."""
        self._globals: dict[str, Global] = {}
        self._pools: dict[tuple[int, Routine | None], tuple[Point, Point]] = {}
        self._open: list[tuple[Site, Point]] = []

    def global_named(self, name: str) -> Global:
        if name not in self._globals:
            thing = self._globals[name] = Global(self.graph, name)

            def member(key: Key, point: Point) -> None:
                inner = f"{name}.{key}"
                if inner in self.library.functions or inner in _REJECTING:
                    self.graph.put(point, self.global_named(inner))

            thing.on_field = member
        return self._globals[name]

    def argument(self, site: Site, index: int) -> Point:
        if index < len(site.args):
            return site.args[index]
        return site.more or self.graph.point(site.owner)

    def inner(self, site: Site, args: list[Point], more: Point | None, *causes: Point) -> Site:
        """A call that the called function makes in its turn."""
        runs, result = self.graph.point(site.owner, site.runs), self.graph.point(site.owner)
        runs.tests += causes
        runs.is_control = True
        inner = Site(site.pos, site.owner, runs, result, site.exits, site.risks, args, more)
        inner.joins = site.joins
        return inner

    def call(self, site: Site, function: Point, sure: bool = True) -> Point:
        """Call a value. If it is `sure` to be called, to find no function is to meet an unknown."""
        chosen = self.graph.point(site.owner, site.runs, function)

        def arrive(thing: Thing) -> None:
            if thing in site.called or not (thing.opaque or self.is_function(thing)):
                return
            site.called.add(thing)
            site.result.data.append(function)
            if isinstance(thing, Routine):
                self.enter(site, thing, chosen)
                return
            own = dataclasses.replace(site, runs=chosen)
            if isinstance(thing, Global):
                # In `Object.assign(a, b)`, the subject is a.
                own.this = site.this if self.library.copies_values else None
                self.by_name(own, thing.name)
            elif sure:
                self.unknown(own, self.graph.holding(site.owner, thing, function))

        self.graph.watch(function, arrive)
        if sure:
            self.expect_function(site, function)
        return site.result

    def expect_function(self, site: Site, function: Point) -> None:
        self._open.append((site, function))

    def is_function(self, thing: Thing) -> bool:
        return isinstance(thing, Routine) or (isinstance(thing, Global) and self.knows(thing.name))

    def knows(self, name: str) -> bool:
        return name in self.named or name in self.library.functions or name in _REJECTING

    def by_name(self, site: Site, name: str) -> None:
        routines = self.named.get(name, ())
        for routine in routines:
            self.enter(site, routine, site.runs)
        if model := self.library.functions.get(name):
            self.built_in(site, name, model)
        elif name == "Promise.reject":
            self._reject(site, site.runs, self.argument(site, 0))
        elif name in _REJECTING:
            self._new_promise(site)
        elif not routines:
            self.unknown(site)

    def _reject(self, site: Site, cause: Point, error: Point) -> None:
        site.exits.data.append(cause)
        site.risks.data.append(cause)
        self.graph.flow(self.graph.either(site.owner, error, cause), self.thrown)
        self.promise(site)

    def _new_promise(self, site: Site) -> None:
        """Model `new Promise`.

        It is unknown code, which throws on purpose if it hands out the means to reject.
        """
        self.unknown(site)
        pool, cause = self._pools[site.pos, site.owner]

        def arrive(executor: Thing) -> None:
            if not isinstance(executor, Routine) or executor.rest or executor.params[1:]:
                self._reject(site, cause, pool)

        if site.given():
            self.graph.watch(self.argument(site, 0), arrive)
        else:
            self._reject(site, cause, pool)

    def built_in(self, site: Site, name: str, model: Model) -> None:
        """Call a built-in by its model.

        Whatever that says, it may fail for an argument of the wrong kind.
        """
        is_safe_log = name in _LOGS and (site.is_literal or not self.library.copies_values)
        if not (is_safe_log or name in _TAKE_ANYTHING):
            given = site.given()[:1] if name in _TAKE_ANY_ITEM else site.given()
            site.risks.data += [site.runs, *given]
        model(self, site)

    def enter(self, site: Site, routine: Routine, runs: Point) -> None:
        graph, pos = self.graph, site.pos
        routine.called_at[pos] = site.owner
        routine.entry.callers.setdefault(pos, []).append(runs)
        pairs = [(self.argument(site, i), param) for i, param in enumerate(routine.params)]
        if routine.is_async:
            self.promise(site)
        if routine.rest:
            left = [*site.args[len(routine.params) :], *([site.more] if site.more else [])]
            pairs += [(arg, routine.rest) for arg in left]
        for source, target in [*pairs, *([(site.this, routine.this)] if site.this else [])]:
            # The call counts even if it gives no argument, for that chooses the default.
            target.callers.setdefault(pos, []).extend([source, runs])
            graph.copy(source, target)
        graph.copy(routine.result, site.result)
        site.result.callees += [(pos, routine.result), (pos, routine.exits)]
        site.exits.callees.append((pos, routine.exits))
        site.risks.callees.append((pos, routine.risks))
        if site.joins:
            site.joins.callees.append((pos, self.joins[routine]))
        if site.replace and routine.changes_this:
            site.replace(graph.either(site.owner, routine.this))

    def promise(self, site: Site) -> None:
        """Make a call's result a promise, so that its failure may be handled wherever that goes."""
        self.graph.put(site.result, Promise(self.graph, site.risks, site.exits))

    def unknown(self, site: Site, *also: Point) -> None:
        """Call unknown code, which may read, change, call and return all that it can reach."""
        graph = self.graph
        # What unknown code calls may be unknown too. All of that at one place is one call.
        key = site.pos, site.owner
        if key not in self._pools:
            self._pools[key] = self._new_pool(site)
        pool, cause = self._pools[key]
        for given in (*site.given(), *also):
            graph.flow(given, pool)
        cause.data.append(site.runs)
        graph.flow(pool, site.result)
        site.risks.data.append(cause)
        site.exits.data.append(graph.if_thrown(pool, cause))
        if site.replace:
            site.replace(pool)

    def _new_pool(self, site: Site) -> tuple[Point, Point]:
        """All that unknown code can reach, and what decides what it does with that."""
        graph = self.graph
        pool, cause = graph.within(graph.point(site.owner)), graph.point(site.owner)
        graph.put(pool, Thing(graph, opaque=True))
        cause.tests.append(graph.deep(pool))
        self.inputs.append(cause)
        pool.data.append(cause)

        def change(thing: Thing) -> None:
            if not isinstance(thing, Global | Promise):
                graph.store(thing, Slot.ANY, pool, cause)

        graph.watch(pool, change)
        inner = self.inner(site, [], pool, cause)
        inner.this = pool
        graph.flow(self.call(inner, pool, sure=False), pool)
        return pool, cause

    def finish(self) -> None:
        """Solve the graph. A call for which no function turns up is one of unknown code."""
        self.graph.solve()
        while self._open:
            sites, self._open = [x for x in self._open if not x[0].called], []
            for site, function in sites:
                self.unknown(site, function)
            self.graph.solve()
