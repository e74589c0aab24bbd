"""The methods of arrays, sets and maps, and of data that may be an array."""

from __future__ import annotations

from wfgov.lang.conditions import equality
from wfgov.lang.containers import (
    concatenated,
    item,
    joined_texts,
    pushed,
    repeated,
    some_of,
    words,
)
from wfgov.lang.javascript.callbacks import VISITING, Visit
from wfgov.lang.javascript.flattening import flat, flattened, without_holes
from wfgov.lang.javascript.foreign import Bucket
from wfgov.lang.javascript.iteration import Iteration
from wfgov.lang.javascript.lists import argument, as_array, position, sliced
from wfgov.lang.javascript.standard import Native
from wfgov.lang.lattice import join, join_all, loosened
from wfgov.lang.loops import run_counted
from wfgov.lang.origins import carrying, origins_of
from wfgov.lang.state import ANY_CHANGE, Place, Span
from wfgov.lang.values import (
    ABSENT,
    ARRAY,
    BOTTOM,
    EITHER,
    EMPTY,
    INF,
    STR,
    UNDEFINED,
    Array,
    Cell,
    Func,
    Map,
    Shape,
    Unknown,
    Value,
    array_of,
    atoms,
    boolean,
    has,
    integer,
    kinds,
    only,
    reason,
    without,
)

ON_SEVERAL = VISITING | {"slice", "concat", "flat", "toSorted", "join", "includes"}
"""These can be followed once for all the arrays that a receiver may be, and not once for each."""


_CHANGING = frozenset("push unshift pop shift splice sort reverse fill copyWithin".split())
VIEWS = frozenset({"keys", "values", "entries"})
_READING = frozenset(
    "at concat flat includes indexOf join lastIndexOf slice toReversed toSorted toString "
    "with".split()
)
_OF_BOTH = VIEWS | {"forEach", "has", "delete", "clear"}
_MODELS = {
    Shape.ARRAY: VISITING | _CHANGING | _READING | VIEWS,
    Shape.SET: _OF_BOTH | {"add"},
    Shape.MAP: _OF_BOTH | {"get", "set"},
}


def has_model(shape: Shape, name: str) -> bool:
    return name in _MODELS[shape]


def next_of(m: Iteration, iterator: Func, pos: int) -> Value:
    value = join(item(m.items(iterator, pos)), UNDEFINED)
    return m.new_object(Map({"value": value, "done": EITHER}, ABSENT, None), pos)


def gather(m: Iteration, results: Place, value: Value) -> None:
    m.write(results, pushed(as_array(m.read(results)), value), (1, 1))


class Methods:
    """One call of a method that `has_model`."""

    def __init__(self, m: Iteration, receiver: Value, args: Array, weak: bool, pos: int) -> None:
        """The receiver may be any of several arrays only for the methods of `ON_SEVERAL`."""
        self.m, self.receiver, self.args, self.weak, self.pos = m, receiver, args, weak, pos
        self.shape = receiver.kind if isinstance(receiver, Cell) else Shape.ARRAY
        self.first = argument(args, 0)

    def _items(self, reading: bool = True) -> Array:
        if isinstance(self.receiver, Cell):
            return self.m.array_in(self.receiver, reading)
        return self.m.items(self.receiver, self.pos) if reading else EMPTY

    def _set(self, array: Array, growth: Span = ANY_CHANGE) -> None:
        if isinstance(self.receiver, Cell):
            self.m.store(self.receiver, array, growth, self.weak)
        else:
            for atom in atoms(self.receiver):
                self.m.put_in_foreign(atom, Bucket.ITEM, item(array), self.pos)

    def _new(self, array: Array, most: float = INF) -> Value:
        made = self.m.new_array(array, self.pos)
        # Data may be a string, which has `slice` and `concat` too.
        string = only(self.receiver, STR)
        if string is BOTTOM:
            return made
        text = Unknown(STR, reason(string), size=most, text=words(string))
        return join(made, carrying(text, origins_of(string, array)))

    def call(self, name: str, width: float = INF) -> Value:
        """Run the method of this name, and give its result.

        `width` bounds how far the second argument is above the first.
        """
        if name == "slice":
            some = sliced(self._items(), self.first, argument(self.args, 1))
            some = some_of(some, width) if width < some.hi else some
            return self._new(some, some.hi)
        if name in VISITING:
            return Visit(self.m, name, self.receiver, self._items, self.args, self.pos).run()
        if name in VIEWS:
            return Func(Native.ITERATOR, (), (self.receiver, name))
        if self.shape is not Shape.ARRAY:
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
            return self._take_one(array, -1 if name == "pop" else 0)
        if name == "splice":
            return self._splice(array)
        if name == "sort":
            self._compare(array)
            # The sorted items are written over whatever the comparisons left there.
            left = self._items()
            array = loosened(as_array(join(array, left)))
            self._set(array._replace(caps=None) if left.hi > array.lo else array)
        elif name == "reverse":
            self._set(array_of(array.head[::-1]) if array.tail is BOTTOM else loosened(array))
        elif array.hi:
            whole = name == "fill" and self.args.hi == 1
            each = join(BOTTOM if whole else item(array), self.first if name == "fill" else BOTTOM)
            self._set(Array((), each, array.lo, array.hi, None))
        return self.receiver

    def _take_one(self, array: Array, index: int) -> Value:
        growth = (-1, -1 if array.lo else 0)
        if array.tail is BOTTOM:
            self._set(array_of(array.head[:-1] if index else array.head[1:]), growth)
            return array.head[index] if array.head else UNDEFINED
        self._set(_at_least(some_of(array, array.hi - 1), array.lo - 1), growth)
        return join(item(array), BOTTOM if array.lo else UNDEFINED)

    def _splice(self, array: Array) -> Value:
        (first, last), added = position(self.first), sliced(self.args, 2, UNDEFINED)
        if self.args.lo == self.args.hi == 1 and first >= 0:
            is_fixed = isinstance(self.first, int)
            self._set(sliced(array, 0, self.first) if is_fixed else some_of(array, last), (-INF, 0))
            return self._new(sliced(array, self.first, UNDEFINED))
        least, most = position(argument(self.args, 1)) if self.args.lo > 1 else (0, INF)
        least = max(0, min(least, array.lo - last)) if first >= 0 else 0
        kept = loosened(concatenated(some_of(array, array.hi - least), added))
        self._set(kept, (added.lo - max(0, most), added.hi - least))
        return self._new(some_of(array, max(0, most)))

    def _compare(self, array: Array) -> None:
        if self.first is not UNDEFINED and array.hi > 1:
            pair = array_of((item(array), item(array)))
            run_counted(
                self.m, (0, INF), lambda _: self.m.apply(self.first, UNDEFINED, pair, self.pos)
            )

    def _reading(self, name: str) -> Value:
        if name in ("indexOf", "lastIndexOf"):
            return integer(-1, INF)
        if name in ("join", "toString"):
            array, given = self._items(), self.first if name == "join" else UNDEFINED
            separator = join(without(given, UNDEFINED), "," if has(given, UNDEFINED) else BOTTOM)
            # `toString` gives another text if `join` has been hidden.
            if name == "join" and array.tail is BOTTOM and all(kinds(x) == STR for x in array.head):
                pieces = [piece for known in array.head for piece in (separator, known)]
                return joined_texts(pieces[1:], "null")
            return Unknown(
                STR,
                reason(item(array)),
                text=words(separator).join(map(words, (*array.head, array.tail))),
                origins=origins_of(array, separator),
            )
        array = self._items()
        if name == "includes":
            found = [equality(known, self.first) for known in array.head]
            may = any(same for same, _ in found) or equality(array.tail, self.first)[0]
            # Data may be a string, which has another `includes`.
            is_plain = self.args.hi <= 1 and kinds(self.receiver) == ARRAY
            return boolean(may, all(x for _, x in found)) if is_plain else EITHER
        if name == "at":
            at = self.first
            if array.tail is BOTTOM and isinstance(at, int) and -array.lo <= at < array.lo:
                return array.head[at]
            return join(item(array), UNDEFINED)
        if name == "concat":
            return self._new(concatenated(array, flat(self.m, self.args, self.pos)))
        if name == "flat":
            once = flat(self.m, without_holes(array), self.pos)
            if self.first is UNDEFINED:
                return self._new(once)
            found_items: Value = item(array)
            while (
                deeper := join(found_items, item(flattened(self.m, found_items, self.pos)))
            ) is not found_items:
                found_items = deeper
            return self._new(repeated(found_items, INF))
        if name == "with":
            each = join(item(array), argument(self.args, 1))
            return self._new(Array((), each, array.lo, array.hi, None) if array.hi else EMPTY)
        if name == "toSorted":
            self._compare(array)
        return self._new(loosened(array))

    def _held_under(self, key: Value) -> Value:
        pairs = [as_array(x) for x in atoms(item(self._items()))]
        return join_all(item(x, 1, 1) for x in pairs if equality(item(x, 0, 0), key)[0])

    def _of_collection(self, name: str) -> Value:
        if name in ("add", "set"):
            entry = array_of((self.first, argument(self.args, 1))) if name == "set" else self.first
            self._set(some_of(pushed(self._items(reading=False), entry)), (0, 1))
            return self.receiver
        if name == "get":
            return join(self._held_under(self.first), UNDEFINED)
        # Nothing is ever sure to be in one, so taking something out changes nothing.
        return UNDEFINED if name == "clear" else EITHER


def _at_least(array: Array, lo: float) -> Array:
    return array._replace(lo=lo) if 0 < lo <= array.hi else array
