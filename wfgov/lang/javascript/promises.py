"""Tasks and promises. See `heap` for why running a task where it starts is sound."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from wfgov.lang import ir
from wfgov.lang.containers import item
from wfgov.lang.javascript.foreign import CALLABLE, Bucket, Note, data, is_intrinsic, references
from wfgov.lang.javascript.lists import argument
from wfgov.lang.javascript.objects import ANY_NAME, is_keyed, many
from wfgov.lang.javascript.operators import OBJECTS
from wfgov.lang.javascript.standard import METHOD, Native
from wfgov.lang.javascript.writes import Writes
from wfgov.lang.lattice import join, join_all
from wfgov.lang.state import merge
from wfgov.lang.values import (
    ABSENT,
    BOTTOM,
    FROM_ANYWHERE,
    OTHER,
    STR,
    UNDEFINED,
    Array,
    Atom,
    Cell,
    Func,
    Map,
    Shape,
    Unknown,
    Value,
    array_of,
    atoms,
    kinds,
    only,
)

_MAX_CONTEXTS = 4


def _is_script_function(value: Value) -> bool:
    return all(type(x) is Func and isinstance(x.target, ir.Function) for x in atoms(value))


class Promises(Writes):
    engine_error: Unknown = data("a caught error", FROM_ANYWHERE)
    """The engine's messages quote the values that it failed on."""

    def promise(self, value: Value) -> Func:
        """A promise of this value. One that always rejects holds BOTTOM."""
        return Func(Native.PROMISE, (), (self.settled(value),))

    def settled(self, value: Value, seen: frozenset[Cell] = frozenset()) -> Value:
        """What awaiting a value gives."""
        if not kinds(value) & OBJECTS:
            return value
        results: list[Value] = []
        for atom in atoms(value):
            if type(atom) is Func and atom.target == Native.PROMISE:
                results.append(self._fulfilment(atom, seen))
            else:
                results += atom, self._by_then(atom)
        return join_all(results)

    def may_not_wait(self) -> bool:
        """Whether promises may have lost their `then`, which makes them objects like any other."""
        return self.recall_under(Note.IN_LIBRARY, "then") is not BOTTOM

    def _fulfilment(self, promise: Func, seen: frozenset[Cell]) -> Value:
        results: list[Value] = []
        for held in atoms(promise.bound[0]):
            if type(held) is not Cell or held.kind is not Shape.VARIABLE:
                results.append(held)
            elif held not in seen:
                results.append(self.settled(self.load(held), seen | {held}))
        if self.may_not_wait() or self.is_open(promise):
            results += promise, self._by_then(promise)
        return join_all(results)

    def _by_then(self, atom: Atom) -> Value:
        """What else awaiting an object may give, if it has a `then`."""
        if self.is_open(atom):
            return self.pool()
        if type(atom) is Cell and is_keyed(atom):
            then = self.map_in(atom, reading=False).rest
        elif type(atom) is Unknown and atom.kinds & OBJECTS:
            then = self.recall((Note.IN_DATA, Bucket.UNKNOWN))
        else:
            return BOTTOM
        # It can only be a method of the library, which may hand on what the object holds.
        is_thenable = any(map(is_intrinsic, atoms(then)))
        return join(self.member(atom, ANY_NAME), METHOD) if is_thenable else BOTTOM

    def caught(self, error: Value) -> Value:
        thrown = join_all((error, self.engine_error, self.recall(Note.THROWN)))
        return join(thrown, self.pool()) if self.noted(Note.POOL) else thrown

    def reject(self, error: Value) -> None:
        self.note(Note.THROWN, references(error))

    def shielded(self, work: Callable[[], Value]) -> Value:
        """Run work whose errors reject a promise instead of being thrown."""
        value, end, error, failed = self.catching(work)
        self.resume(merge((end, failed)))
        self.reject(error)
        return value

    def task(self, work: Callable[[], Value], joined: bool = False) -> Value:
        """Run work that others may run beside. A `joined` task ends before its panel does."""
        outer, self.task_start = self.task_start, self.next_serial()
        self.dangling += not joined
        self.adrift += not joined
        try:
            return self.shielded(work)
        finally:
            self.task_start = outer
            self.adrift -= not joined

    @contextmanager
    def panel(self, awaited: bool) -> Iterator[None]:
        """Surround tasks that are started together.

        Once they have all ended, what they read can change without a race.
        """
        watched, dangling = set(self.watched), self.dangling
        self.dangling += not awaited
        self.tick()
        self.panels += 1
        self.adrift += not awaited
        try:
            yield
        finally:
            self.panels -= 1
            self.adrift -= not awaited
        if self.dangling == dangling:
            self.watched = watched | {x for x in self.watched if x.serial < self.task_start}

    def new_promise(self, executor: Value, pos: int) -> Value:
        # Later calling contexts share one, so that a queue of resolvers settles soon.
        apart, context = self.shared.promised.setdefault(pos, set()), self.frame.context
        if len(apart) < _MAX_CONTEXTS:
            apart.add(context)
        site = "promise", pos, context if context in apart else None
        cell = self.spill(Cell(Shape.VARIABLE, site, -1, -1, BOTTOM), UNDEFINED)
        ends = array_of((Func(Native.RESOLVE, (), (cell,)), Func(Native.REJECT)))
        self.shielded(lambda: self.apply(executor, UNDEFINED, ends, pos))
        return Func(Native.PROMISE, (), (cell,))

    def later(
        self, callback: Value, args: Array, pos: int, awaited: bool, this: Value = UNDEFINED
    ) -> Value:
        """Run a callback that may or may not run, and give what it settles to."""
        function = only(callback, CALLABLE)
        if function is BOTTOM:
            return BOTTOM

        def run() -> Value:
            return self.settled(self.apply(function, this, args, pos, awaited=True))

        return self.shielded(run) if awaited else self.task(run)

    def promise_method(
        self, receiver: Func, name: str, args: Array, pos: int, awaited: bool
    ) -> Value:
        """`then`, `catch` or `finally`."""
        value, first = self.settled(receiver), argument(args, 0)
        if name == "finally":
            self.later(first, array_of(()), pos, awaited)
            return receiver
        result = value
        if name == "then":
            result = join(
                self.later(first, array_of((value,)), pos, awaited)
                if value is not BOTTOM
                else BOTTOM,
                BOTTOM if _is_script_function(first) else value,
            )
        handler = first if name == "catch" else argument(args, 1)
        if kinds(handler) & CALLABLE:
            result = join(
                result, self.later(handler, array_of((self.caught(BOTTOM),)), pos, awaited)
            )
        return self.promise(result)

    def promise_function(self, name: str, args: Array, pos: int) -> Value:
        first = argument(args, 0)
        if name == "reject":
            self.reject(first)
            return Func(Native.PROMISE, (), (BOTTOM,))
        if name == "resolve":
            # An object that escaped may be a promise, which is given back as it is.
            return join(self.promise(first), only(first, OTHER))
        waiting = self.items(first, pos)
        if name == "any":
            # Its error lists the errors of the others. Once caught, it has all origins anyway.
            error = data(self.engine_error.why, frozenset({Note.THROWN}))
            self.put_in_foreign(error, Bucket.ITEM, references(self.caught(BOTTOM)), pos)
        if name in ("race", "any"):
            return self.promise(item(waiting))

        def outcome(value: Value) -> Value:
            result = self.settled(value)
            result = UNDEFINED if result is BOTTOM else result
            if name == "all":
                return result
            fields = {
                "status": Unknown(STR, "a promise"),
                "value": join(result, ABSENT),
                "reason": join(self.caught(BOTTOM), ABSENT),
            }
            return many(self.new_object(Map(fields, ABSENT, None), pos))

        tail = BOTTOM if waiting.tail is BOTTOM else outcome(waiting.tail)
        return self.promise(
            self.new_array(waiting._replace(head=tuple(map(outcome, waiting.head)), tail=tail), pos)
        )
