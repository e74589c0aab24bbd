"""Tasks and promises. See `heap` for why running a task where it starts is sound."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from wfgov.lang.containers import item
from wfgov.lang.javascript.arrays import argument
from wfgov.lang.javascript.objects import PLAIN, Objects, references
from wfgov.lang.javascript.operators import PROMISE
from wfgov.lang.lattice import join, join_all
from wfgov.lang.state import merge
from wfgov.lang.values import (
    ABSENT,
    BOTTOM,
    FUNC,
    STR,
    UNDEFINED,
    Array,
    Cell,
    Func,
    Map,
    Unknown,
    Value,
    array_of,
    atoms,
    kinds,
    only,
)

RESOLVE = "#resolve"
_THROWN = "#thrown"
_MAX_CONTEXTS = 4


class Promises(Objects):
    engine_error: Unknown = Unknown(PLAIN, "a caught error")

    @abstractmethod
    def apply(
        self, callee: Value, this: Value, args: Array, pos: int, awaited: bool = False
    ) -> Value: ...

    def promise(self, value: Value) -> Func:
        """One that always rejects holds BOTTOM."""
        return Func(PROMISE, (), (self.settled(value),))

    def settled(self, value: Value, seen: frozenset[Cell] = frozenset()) -> Value:
        """What awaiting a value gives."""
        if not kinds(value) & FUNC:
            return value
        results: list[Value] = []
        for atom in atoms(value):
            if not isinstance(atom, Func) or atom.target != PROMISE:
                results.append(atom)
                continue
            for held in atoms(atom.bound[0]):
                if isinstance(held, Cell) and held.kind == "variable":
                    results += (
                        [] if held in seen else [self.settled(self.load(held), seen | {held})]
                    )
                else:
                    results.append(held)
        return join_all(results)

    def caught(self, error: Value) -> Value:
        return join_all((error, self.engine_error, self.load(self.wild(_THROWN))))

    def reject(self, error: Value) -> None:
        if (own := references(error)) is not BOTTOM:
            self.spill(self.wild(_THROWN), own)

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
        try:
            return self.shielded(work)
        finally:
            self.task_start = outer

    @contextmanager
    def panel(self, awaited: bool) -> Iterator[None]:
        """Once all its tasks have ended, what they read can change without a race."""
        watched, dangling = set(self.watched), self.dangling
        self.dangling += not awaited
        yield
        if self.dangling == dangling:
            self.watched = watched | {x for x in self.watched if x.serial < self.task_start}

    def new_promise(self, executor: Value, pos: int) -> Value:
        # Later calling contexts share one, so that a queue of resolvers settles soon.
        apart, context = self.shared.promised.setdefault(pos, set()), self.frame.context
        if len(apart) < _MAX_CONTEXTS:
            apart.add(context)
        site = "promise", pos, context if context in apart else None
        cell = self.spill(Cell("variable", site, -1, -1, BOTTOM), UNDEFINED)
        ends = array_of((Func(RESOLVE, (), (cell,)), Func("Promise.reject")))
        self.shielded(lambda: self.apply(executor, UNDEFINED, ends, pos))
        return Func(PROMISE, (), (cell,))

    def later(self, callback: Value, args: Array, pos: int, awaited: bool) -> Value:
        """A callback that may or may not run."""
        function = only(callback, FUNC)
        if function is BOTTOM:
            return BOTTOM

        def run() -> Value:
            return self.settled(self.apply(function, UNDEFINED, args, pos, awaited=True))

        return self.shielded(run) if awaited else self.task(run)

    def promise_method(
        self, receiver: Func, name: str, args: Array, pos: int, awaited: bool
    ) -> Value | None:
        if name not in ("then", "catch", "finally"):
            return None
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
                value if kinds(first) != FUNC else BOTTOM,
            )
        handler = first if name == "catch" else argument(args, 1)
        if kinds(handler) & FUNC:
            result = join(
                result, self.later(handler, array_of((self.caught(BOTTOM),)), pos, awaited)
            )
        return self.promise(result)

    def promise_function(self, name: str, args: Array, pos: int) -> Value | None:
        first = argument(args, 0)
        if name in ("resolve", "reject"):
            self.reject(first if name == "reject" else BOTTOM)
            return Func(PROMISE, (), (BOTTOM,)) if name == "reject" else self.promise(first)
        if name not in ("all", "allSettled", "race", "any"):
            return None
        waiting = self.items(first, pos)
        if name == "any":
            # Its error lists the errors of the others.
            self.put_in_unknown(self.engine_error, None, self.caught(BOTTOM), pos)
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
            return self.many(self.new_object(Map(fields, ABSENT, None), pos))

        tail = BOTTOM if waiting.tail is BOTTOM else outcome(waiting.tail)
        return self.promise(
            self.new_array(waiting._replace(head=tuple(map(outcome, waiting.head)), tail=tail), pos)
        )
