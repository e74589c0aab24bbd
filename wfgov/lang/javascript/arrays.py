"""The methods of arrays, sets and maps, and of unknown values that may be any of them."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from wfgov.lang.conditions import equality, fork_on
from wfgov.lang.containers import (
    concatenated,
    item,
    joined_texts,
    pushed,
    repeated,
    sized,
    some_of,
    words,
)
from wfgov.lang.ir import BREAK
from wfgov.lang.javascript.objects import PLAIN
from wfgov.lang.javascript.operators import truth
from wfgov.lang.lattice import join, join_all, loosened
from wfgov.lang.loops import run_counted
from wfgov.lang.state import ANY_CHANGE, Span
from wfgov.lang.values import (
    ARRAY,
    BOTTOM,
    EITHER,
    EMPTY,
    INF,
    INT,
    NUMBER,
    STR,
    UNDEFINED,
    Array,
    Cell,
    Unknown,
    Value,
    array_of,
    atoms,
    boolean,
    has,
    integer,
    kinds,
    numbers,
    only,
    reason,
    without,
)

if TYPE_CHECKING:
    from wfgov.lang.javascript.machine import JavaScriptMachine

_SEARCHING = frozenset({"some", "every", "find", "findIndex", "findLast", "findLastIndex"})
_VISITING = _SEARCHING | {"forEach", "map", "filter", "flatMap", "reduce", "reduceRight"}

ON_SEVERAL = _VISITING | {"slice", "concat", "flat", "toSorted", "join", "includes"}
"""These can be followed once for all the arrays that a receiver may be, and not once for each."""


def as_array(value: Value) -> Array:
    return value if isinstance(value, Array) else repeated(value, INF)


def argument(args: Array, index: int) -> Value:
    if index < len(args.head):
        return args.head[index]
    return join(args.tail, UNDEFINED if index >= args.lo else BOTTOM)


def sliced(array: Array, start: Value, end: Value) -> Array:
    start = 0 if start is UNDEFINED else start
    if (
        array.tail is BOTTOM
        and isinstance(start, int)
        and (isinstance(end, int) or end is UNDEFINED)
    ):
        return array_of(array.head[start : None if end is UNDEFINED else end])
    most = INF
    if not kinds(start) & ~NUMBER:
        first = numbers(start)[0]
        if not kinds(end) & ~NUMBER and first >= 0 and numbers(end)[0] >= 0:
            most = max(0, numbers(end)[1] - first // 1)
        elif numbers(start)[1] <= -1:
            most = -first
    return some_of(array, most // 1 if most < INF else INF)


class Methods:
    """One call of a method. Its result is None if there is no such method."""

    def __init__(
        self, m: JavaScriptMachine, receiver: Value, args: Array, weak: bool, pos: int
    ) -> None:
        """The receiver may be any of several arrays only for the methods of `ON_SEVERAL`."""
        self.m, self.receiver, self.args, self.weak, self.pos = m, receiver, args, weak, pos
        found = {atom.kind if isinstance(atom, Cell) else "unknown" for atom in atoms(receiver)}
        self.kind = "unknown" if len(found) > 1 else found.pop()
        self.first = argument(args, 0)

    def _items(self, reading: bool = True) -> Array:
        if isinstance(self.receiver, Cell):
            return self.m.array_in(self.receiver, reading)
        return self.m.items(self.receiver, self.pos) if reading else repeated(BOTTOM, INF)

    def _set(self, array: Array, growth: Span = ANY_CHANGE) -> None:
        if isinstance(self.receiver, Cell):
            self.m.store(self.receiver, array, growth, self.weak)
        else:
            assert isinstance(self.receiver, Unknown)
            self.m.put_in_unknown(self.receiver, None, item(array), self.pos)

    def _new(self, array: Array, most: float = INF) -> Value:
        made = self.m.new_array(array, self.pos)
        # An unknown receiver may be a string, which has `slice` and `concat` too.
        string = only(self.receiver, STR)
        return join(made, string._replace(size=most) if isinstance(string, Unknown) else string)

    def call(self, name: str) -> Value | None:
        if name in _VISITING:
            return self._visit(name)
        if self.kind in ("set", "map"):
            return self._of_collection(name)
        if name in ("push", "unshift"):
            old = self._items(reading=False)
            grown = concatenated(old, self.args) if name == "push" else concatenated(self.args, old)
            self._set(grown, (self.args.lo, self.args.hi))
            return integer(0, INF)
        return self._changing(name) if name in _CHANGING else self._reading(name)

    def _changing(self, name: str) -> Value:
        array = self._items()
        if name in ("pop", "shift"):
            if array.tail is BOTTOM:
                self._set(array_of(array.head[:-1] if name == "pop" else array.head[1:]))
                return array.head[-1 if name == "pop" else 0] if array.head else UNDEFINED
            self._set(some_of(array, array.hi - 1))
            return join(item(array), BOTTOM if array.lo else UNDEFINED)
        if name == "splice":
            self._set(loosened(concatenated(some_of(array), sliced(self.args, 2, UNDEFINED))))
            count = argument(self.args, 1)
            return self._new(
                some_of(array, max(0, numbers(count)[1]) if kinds(count) == INT else INF)
            )
        if name == "sort":
            self._compare(array)
        if name == "reverse" and array.tail is BOTTOM:
            self._set(array_of(array.head[::-1]))
        elif name in ("fill", "copyWithin") and array.hi:
            whole = name == "fill" and self.args.hi == 1
            self._set(
                Array(
                    (),
                    self.first if whole else join(item(array), self.first),
                    array.lo,
                    array.hi,
                    None,
                )
            )
        else:
            self._set(loosened(array))
        return self.receiver

    def _compare(self, array: Array) -> None:
        if self.first is not UNDEFINED and array.hi > 1:
            pair = array_of((item(array), item(array)))
            run_counted(
                self.m, (0, INF), lambda _: self.m.apply(self.first, UNDEFINED, pair, self.pos)
            )

    def _flattened(self, value: Value) -> Array:
        m, parts = self.m, []
        for atom in atoms(value):
            if kinds(atom) & ARRAY:
                parts.append(m.items(atom, self.pos))
            if kinds(atom) != ARRAY:
                parts.append(array_of((atom,)))
        return as_array(join_all(parts))

    def _flat(self, array: Array) -> Array:
        result = EMPTY
        for known in array.head:
            result = concatenated(result, self._flattened(known))
        if array.tail is BOTTOM:
            return result
        inner = self._flattened(array.tail)
        return concatenated(
            result,
            repeated(item(inner), (array.hi - len(array.head)) * inner.hi if inner.hi else 0),
        )

    def _reading(self, name: str) -> Value | None:
        m = self.m
        if name in ("indexOf", "lastIndexOf"):
            return integer(-1, INF)
        if name in ("join", "toString"):
            array, given = self._items(), self.first if name == "join" else UNDEFINED
            separator = join(without(given, UNDEFINED), "," if has(given, UNDEFINED) else BOTTOM)
            if array.tail is BOTTOM and all(kinds(x) == STR for x in array.head):
                pieces = [piece for known in array.head for piece in (separator, known)]
                return joined_texts(pieces[1:], "null")
            return Unknown(
                STR,
                reason(item(array)),
                text=words(separator).join(map(words, (*array.head, array.tail))),
            )
        if name not in _READING:
            return None
        array = self._items()
        if name == "includes":
            found = [equality(known, self.first) for known in array.head]
            may = any(same for same, _ in found) or equality(array.tail, self.first)[0]
            return (
                EITHER
                if self.args.hi > 1 or self.kind == "unknown"
                else boolean(may, all(x for _, x in found))
            )
        if name == "at":
            at = self.first
            if array.tail is BOTTOM and isinstance(at, int) and -array.lo <= at < array.lo:
                return array.head[at]
            return join(item(array), UNDEFINED)
        if name == "slice":
            some = sliced(array, self.first, argument(self.args, 1))
            return self._new(some, some.hi)
        if name == "concat":
            return self._new(concatenated(array, self._flat(self.args)))
        if name == "flat":
            once = self._flat(array)
            if self.first is UNDEFINED:
                return self._new(once)
            found_items: Value = item(array)
            while (
                deeper := join(found_items, item(self._flattened(found_items)))
            ) is not found_items:
                found_items = deeper
            return self._new(repeated(found_items, INF))
        if name == "toSorted":
            self._compare(array)
        if name == "keys":
            return m.iterator(self._like(array, self._key(array)), self.receiver, self.pos)
        if name == "entries":
            pair = m.many(m.new_array(array_of((self._key(array), item(array))), -self.pos))
            pairs = (m.new_array(array_of((i, x)), -self.pos) for i, x in enumerate(array.head))
            listed = array_of(tuple(pairs)) if array.tail is BOTTOM else self._like(array, pair)
            return m.iterator(listed, self.receiver, self.pos)
        return (
            m.iterator(array, self.receiver, self.pos)
            if name == "values"
            else self._new(loosened(array))
        )

    def _key(self, array: Array) -> Value:
        return integer(0, array.hi - 1) if self.kind == "array" else item(array)

    def _like(self, array: Array, each: Value) -> Array:
        return Array((), each, array.lo, array.hi, None) if array.hi else EMPTY

    def _pairs(self, index: int, key: Value | None = None) -> Value:
        pairs = [as_array(x) for x in atoms(item(self._items()))]
        return join_all(
            item(x, index, index) for x in pairs if key is None or equality(item(x, 0, 0), key)[0]
        )

    def _of_collection(self, name: str) -> Value | None:
        m, is_map = self.m, self.kind == "map"
        if name in ("add", "set"):
            entry = array_of((self.first, argument(self.args, 1))) if is_map else self.first
            self._set(some_of(pushed(self._items(reading=False), entry)), (0, 1))
            return self.receiver
        if name in ("has", "delete", "clear"):
            return UNDEFINED if name == "clear" else EITHER
        if name == "get":
            return join(self._pairs(1, self.first), UNDEFINED)
        if name not in ("keys", "values", "entries"):
            return None
        array = m.items(self.receiver, -self.pos)
        if is_map and name != "entries":
            array = self._like(array, self._pairs(name == "values"))
        elif not is_map and name == "entries":
            array = self._like(array, m.many(m.new_array(array_of((item(array),) * 2), -self.pos)))
        return m.iterator(array, self.receiver, self.pos)

    def each(self) -> Value:
        """`map` as `Array.from` does it: it passes over no hole."""
        return self._visit("map", skips_holes=False)

    def _visit(self, name: str, skips_holes: bool = True) -> Value:
        m, array, pos = self.m, self._items(), self.pos
        reducing = name.startswith("reduce")
        seeded = reducing and self.args.lo > 1
        start = (
            (argument(self.args, 1) if seeded else join(item(array), argument(self.args, 1)))
            if reducing
            else EMPTY
        )
        out = m.temporary(start)
        in_order = (
            "Last" not in name
            and "Right" not in name
            and (seeded or not reducing)
            and self.kind == "array"
        )
        this = UNDEFINED if reducing else argument(self.args, 1)

        def add(more: Array) -> Value:
            m.write(out, concatenated(as_array(m.read(out)), more), (more.lo, more.hi))
            return UNDEFINED

        def turn(index: Value) -> Value:
            at = index if in_order else integer(0, array.hi - 1)
            now = self._items()
            value = item(now, *numbers(at))
            if self.kind == "map":
                value, at = self._pairs(1), self._pairs(0)
            elif self.kind != "array":
                at = value if self.kind == "set" else Unknown(PLAIN, reason(value))
            value = UNDEFINED if value is BOTTOM else value
            given = (m.read(out),) * reducing + (value, at, self.receiver)

            def visit() -> Value:
                result = m.apply(self.first, this, array_of(given), pos)
                if reducing:
                    m.write(out, result)
                    return result
                return self._take(name, result, value, add)

            def skip() -> Value:
                return add(array_of((UNDEFINED,))) if name == "map" else UNDEFINED

            # Holes and items that were removed meanwhile are passed over.
            return (
                m.either([visit, skip])
                if (skips_holes and has(value, UNDEFINED)) or now != array
                else visit()
            )

        lo = array.lo if in_order or name.startswith("find") else 0
        live = self.kind in ("set", "map") and isinstance(self.receiver, Cell)
        gathered = None if reducing or name == "forEach" else out
        found = m.go_over(self.receiver if live else BOTTOM, (lo, array.hi), turn, pos, gathered)
        result = m.read(out)
        m.release([out.address])
        if name in ("map", "filter", "flatMap"):
            made = as_array(result)
            return m.new_array((name != "flatMap" and sized(made, 0, array.hi)) or made, pos)
        if name in ("find", "findLast"):
            return join_all([*(item(x) for x in atoms(found) if isinstance(x, Array)), UNDEFINED])
        if name.endswith("Index"):
            return integer(-1, array.hi - 1)
        return result if reducing else UNDEFINED if name == "forEach" else EITHER

    def _take(self, name: str, result: Value, value: Value, add: Callable[[Array], Value]) -> Value:
        m = self.m
        if name in ("map", "flatMap"):
            return add(array_of((result,)) if name == "map" else self._flattened(result))
        if name == "forEach":
            return UNDEFINED
        true, false = (part is not BOTTOM for part in truth(result))
        chosen, passed = fork_on(m, *((false, true) if name == "every" else (true, false)))
        if name == "filter":
            kept = truth(value)[0] if m.is_native(self.first, "Boolean") else value
            return m.meet([m.attempt(chosen, lambda: add(array_of((kept,)))), (UNDEFINED, passed)])
        # The array keeps a found null apart from the end of the loop.
        m.attempt(chosen, lambda: m.leave(BREAK, array_of((value,))))
        m.resume(passed)
        return UNDEFINED


_CHANGING = frozenset({"pop", "shift", "splice", "sort", "reverse", "fill", "copyWithin"})
_READING = frozenset(
    "includes at slice concat flat toSorted toReversed keys values entries".split()
)
