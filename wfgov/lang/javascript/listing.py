"""Listing a value: the items that iterating it gives, and its own keys and fields."""

from __future__ import annotations

from collections.abc import Iterator

from wfgov.lang.containers import concatenated, item, or_else, repeated, some_of
from wfgov.lang.javascript import standard
from wfgov.lang.javascript.foreign import (
    FROM_POOL,
    Bucket,
    Holder,
    Note,
    data,
    is_intrinsic,
    is_opaque,
)
from wfgov.lang.javascript.forms import HIDDEN
from wfgov.lang.javascript.objects import (
    ANY_NAME,
    KEYED,
    PROTOTYPE,
    Objects,
    is_keyed,
    is_name,
    many,
    may_be_shuffled,
)
from wfgov.lang.javascript.operators import NUMERIC
from wfgov.lang.javascript.standard import Native
from wfgov.lang.lattice import join, join_all
from wfgov.lang.origins import carrying, origins_of
from wfgov.lang.values import (
    ABSENT,
    ARRAY,
    BOOL,
    BOTTOM,
    EMPTY,
    INF,
    MAP,
    NIL,
    STR,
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
    has,
    integer,
    opaque,
    reason,
)

_ANY_KEYS = FROM_POOL | {Holder.KEYS}


class Listing(Objects):
    def items(self, value: Value, pos: int) -> Array:
        """What iterating a value gives. What is not iterable gives nothing."""
        if type(value) is Cell and value.kind is Shape.ARRAY:
            return self.array_in(value)
        found = join_all([self._items(atom, pos) for atom in atoms(value)])
        return found if type(found) is Array else EMPTY

    def _items(self, atom: Atom, pos: int) -> Value:
        if isinstance(atom, str):
            return repeated(Unknown(STR, reason()), len(atom))
        if type(atom) is Unknown:
            if atom.kinds == STR:
                return repeated(Unknown(STR, atom.why, origins=atom.origins), atom.size)
            if not atom.kinds & ~(NIL | BOOL | NUMERIC):
                return BOTTOM
            return repeated(self._by_name(atom, Bucket.ITEM, ()), self.size_of(atom))
        if type(atom) is Func:
            if atom.target == Native.ITERATOR and not self.is_open(atom):
                # Some of it may have been used up.
                return some_of(self.viewed(atom, pos))
            put = (self.recall_under(Note.IN_LIBRARY, x) for x in (Bucket.ITEM, "length"))
            if self.is_open(atom) or (is_intrinsic(atom) and any(x is not BOTTOM for x in put)):
                return repeated(self._by_name(atom, Bucket.ITEM, ()), INF)
            return BOTTOM
        if type(atom) is not Cell:
            return BOTTOM
        if atom.kind in KEYED:
            inherits = PROTOTYPE in self.map_in(atom).fields
            return repeated(self.member(atom, ANY_NAME), INF) if inherits else BOTTOM
        if atom.kind is Shape.MAP:
            return self.viewed(Func(Native.ITERATOR, (), (atom, "entries")), pos)
        return self.array_in(atom)

    def viewed(self, iterator: Func, pos: int) -> Array:
        """What a new iterator gives. It reads its collection only as it is used."""
        sources, views = iterator.bound
        found = join_all(
            self._viewed(source, str(view), pos)
            for source in atoms(sources)
            for view in atoms(views)
        )
        return found if type(found) is Array else EMPTY

    def _viewed(self, source: Atom, view: str, pos: int) -> Array:
        shape = source.kind if type(source) is Cell else Shape.ARRAY
        array = self.array_in(source) if type(source) is Cell else self.items(source, pos)
        if shape is not Shape.MAP and view == "values":
            return array

        def shown(key: Value, value: Value) -> Value:
            if view == "entries":
                return self.new_array(array_of((key, value)), -pos)
            return key if view == "keys" else value

        if shape is Shape.MAP:
            # A Map holds its entries as bare pairs.
            pair = item(array)
            each = shown(*pair.head) if type(pair) is Array and pair.head[1:] else pair
        elif shape is Shape.SET:
            each = shown(item(array), item(array))
        elif array.tail is BOTTOM:
            return array_of(tuple(shown(*pair) for pair in enumerate(array.head)))
        else:
            each = shown(integer(0, array.hi - 1), item(array))
        each = many(each) if view == "entries" else each
        return Array((), each, array.lo, array.hi, None) if array.hi else EMPTY

    def fields(self, value: Value) -> Map:
        """A value's own enumerable properties, as spreading it gives them."""
        found = join_all(self._own(value))
        return found if type(found) is Map else Map({}, ABSENT, None)

    def _own(self, value: Value) -> Iterator[Map]:
        for atom in atoms(value):
            if type(atom) is Cell and atom.kind in KEYED:
                yield self._own_of_object(atom)
                continue
            rest: Value = BOTTOM
            if type(atom) is Cell:
                held = item(self.array_in(atom)) if atom.kind is Shape.ARRAY else BOTTOM
                rest = join(held, self.recall((Note.IN_ARRAYS, Bucket.ALL)))
            elif type(atom) is Unknown and atom.kinds & ~(NIL | BOOL | NUMERIC):
                rest = opaque(atom.why) if is_opaque(atom) else self._own_of_data(atom)
            elif type(atom) is Func:
                notes = self.recall(
                    (Note.IN_LIBRARY if is_intrinsic(atom) else Note.IN_FUNCTIONS, Bucket.ALL)
                )
                rest = join(notes, self.pool() if self.is_open(atom) else BOTTOM)
                rest = opaque(reason()) if atom.target in standard.NAMED else rest
            elif isinstance(atom, str) and atom:
                rest = Unknown(STR, reason())
            keys = _ANY_KEYS if type(atom) is Func else origins_of(atom)
            yield Map({}, join(rest, ABSENT), None, INF, keys)

    def _own_of_data(self, atom: Unknown) -> Value:
        stored = self.recall((Note.IN_DATA, Bucket.ALL)) if atom.kinds & (ARRAY | MAP) else BOTTOM
        own = data(atom.why, atom.origins)
        return join_all((own, stored, self.pool() if self.is_open(atom) else BOTTOM))

    def _own_of_object(self, cell: Cell) -> Map:
        map_ = self.map_in(cell)
        fields = {key: x for key, x in map_.fields.items() if not key.startswith(HIDDEN)}
        if cell.kind is not Shape.OBJECT or cell.site == self.global_object.site:
            # Methods and built-ins are not enumerable.
            fields = {key: join(x, ABSENT) for key, x in fields.items()}
        if may_be_shuffled(map_):
            moved = [key for key in fields if not is_name(key) or key == "length"]
            rest = join_all((map_.rest, *(fields.pop(key) for key in moved)))
            return Map(fields, rest, None, INF, map_.key_origins)
        return Map(fields, map_.rest, None, map_.others, map_.key_origins)

    def is_ordered(self, value: Value) -> bool:
        """Whether the order of its keys is sure, as it is only in an unchanged plain literal."""
        if type(value) is not Cell or value.several or value in self.changes:
            return False
        changed = value.site in self.shared.volatile or value in self.shuffled
        return value.kind is Shape.OBJECT and not changed

    def entries(self, value: Value, view: str, pos: int) -> Array:
        """`Object.keys`, `values` or `entries`."""
        map_ = self.fields(value)

        def entry(key: Value, held: Value) -> Value:
            held = or_else(held, BOTTOM)
            if view == "entries":
                return self.new_array(array_of((key, held)), pos)
            return key if view == "keys" else held

        known = {key: held for key, held in map_.fields.items() if held is not ABSENT}
        array = array_of(tuple(entry(*pair) for pair in known.items()))
        doubtful = any(key.isdigit() or has(held, ABSENT) for key, held in known.items())
        if doubtful or not self.is_ordered(value):
            array = some_of(array)
        if map_.rest is ABSENT:
            return array
        more = many(entry(Unknown(STR, reason(map_.rest), origins=map_.key_origins), map_.rest))
        return concatenated(some_of(array), repeated(more, map_.others))

    def enumerated(self, value: Value, pos: int) -> Array:
        """The keys that `for…in` gives: inherited ones too."""
        keys = self.entries(value, "keys", pos)
        inherits = any(
            is_keyed(x) and type(x) is Cell and PROTOTYPE in self.map_in(x).fields
            for x in atoms(value)
        )
        if inherits or self.recall((Note.IN_LIBRARY, Bucket.ALL)) is not BOTTOM:
            inherited = carrying(ANY_NAME, origins_of(value) | {Holder.KEYS})
            return concatenated(keys, repeated(inherited, INF))
        return keys
