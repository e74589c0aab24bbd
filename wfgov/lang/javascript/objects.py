"""Properties of JavaScript's objects, arrays and unknown values."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator
from functools import lru_cache

from wfgov.lang.budget import TooComplexError
from wfgov.lang.containers import (
    concatenated,
    field,
    item,
    merged,
    or_else,
    repeated,
    some_of,
    with_field,
    with_item,
)
from wfgov.lang.javascript.heap import Heap, rewritten
from wfgov.lang.javascript.operators import INHERITED, NUMERIC, OBJECTS, PROMISE, text
from wfgov.lang.lattice import join, join_all
from wfgov.lang.state import ANY_CHANGE, UNCHANGED
from wfgov.lang.values import (
    ABSENT,
    ANY,
    ARRAY,
    BOTTOM,
    CHAR,
    DATA,
    EMPTY,
    FUNC,
    HOLDS_FUNC,
    INF,
    INT,
    NIL,
    NUMBER,
    STR,
    UNDEFINED,
    Array,
    Atom,
    Cell,
    Func,
    Map,
    Union,
    Unknown,
    Value,
    array_of,
    atoms,
    has,
    integer,
    kinds,
    numbers,
    reason,
    union,
)

PLAIN = DATA & ~CHAR
"""Anything that holds none of the script's own objects, apart from what `wild` records."""
METHOD = "."
"""Starts the name of a built-in method that was read as a value."""
_ITEM, _ANY_KEY, _EVERY_KEY = "#item", "#any", "#every"
_IMPLICIT = ("toString", "valueOf", "toJSON", "then")
"""The engine calls these by itself."""
_SPECIAL = (*_IMPLICIT, "__proto__")
METHODS = frozenset(
    "push pop shift unshift splice sort reverse fill copyWithin forEach map filter flatMap some "
    "every find findIndex findLast findLastIndex reduce reduceRight concat slice flat toSorted "
    "add set delete clear replace replaceAll call apply bind then catch finally".split()
)
"""Built-in methods that change or call something, and so must not pass for plain data."""


REFLECTIVE = frozenset(
    "__proto__ constructor valueOf __defineGetter__ __defineSetter__ __lookupGetter__ "
    "__lookupSetter__".split()
)
"""What every value inherits, and can change other objects with."""


_INHERITED = REFLECTIVE | frozenset(
    "toString toLocaleString hasOwnProperty isPrototypeOf propertyIsEnumerable".split()
)
"""With the rest of what every value inherits."""
_NAMED = "#named"
ON_BUILT_INS = REFLECTIVE | frozenset(
    "prototype call apply bind assign create defineProperty defineProperties setPrototypeOf "
    "getPrototypeOf getOwnPropertyDescriptor getOwnPropertyDescriptors freeze from groupBy".split()
)
"""The same, for a prototype or a constructor that was reached that way."""


@lru_cache
def _plain(why: str) -> Unknown:
    """One object for each reason, since joining a value with itself is quickest."""
    return Unknown(PLAIN, why)


def _is_name(key: Value | None) -> bool:
    """Whether it is a constant that no number is spelt as."""
    return isinstance(key, str) and key.isidentifier() and key not in ("NaN", "Infinity")


def _wild_name(key: Value | None) -> str | None:
    """Under which name unknown objects keep a property; None if it may be any."""
    if _is_name(key):
        return str(key)
    return _ITEM if key is None or isinstance(key, str) or kinds(key) == INT else None


def may_be_inherited(key: Value, names: frozenset[str] = REFLECTIVE) -> bool:
    if type(key) is str:
        return key in names
    return any(x in names if isinstance(x, str) else kinds(x) & (STR | ARRAY) for x in atoms(key))


def references(value: Value) -> Value:
    return union([x for x in atoms(value) if isinstance(x, Cell) or kinds(x) & (FUNC | HOLDS_FUNC)])


def _is_callable(value: Value) -> bool:
    functions = (x for x in atoms(value) if kinds(x) & FUNC)
    return any(not (isinstance(x, Func) and x.target in (PROMISE, INHERITED)) for x in functions)


class Objects(Heap):
    def new_array(self, array: Array, pos: int) -> Cell:
        return self.allocate("array", pos, array)

    def new_object(self, map_: Map, pos: int) -> Cell:
        self.refuse_implicit(map_)
        return self.allocate("object", pos, Map(map_.fields, map_.rest, (pos,)))

    def refuse_implicit(self, map_: Map) -> None:
        if map_.rest is ABSENT and map_.fields.keys().isdisjoint(_SPECIAL):
            return
        named = (map_.fields[x] for x in _IMPLICIT if x in map_.fields)
        special = any(map(_is_callable, (map_.rest, *named)))
        if special or "__proto__" in map_.fields:
            raise TooComplexError(
                "an object has a prototype, or a function under a key that the engine may call"
            )

    def unknown_part(self, atom: Unknown, key: Value | None) -> Value:
        """A property of an unknown value; with no key, one of its items."""
        if atom.kinds & (FUNC | HOLDS_FUNC):
            return Unknown(ANY, atom.why)
        plain = _plain(atom.why)
        if not atom.kinds & OBJECTS:
            return plain
        name = _wild_name(key)
        return self._with_wild(plain, (name, _ANY_KEY) if name else (_EVERY_KEY,))

    def _with_wild(self, value: Value, names: tuple[str, ...]) -> Value:
        for name in names:
            if (more := self.load(self.wild(name))) is not BOTTOM:
                value = join(value, more)
        return value

    def put_in_unknown(self, atom: Unknown, key: Value | None, value: Value, pos: int) -> None:
        if atom.kinds & (FUNC | HOLDS_FUNC):
            self.outside.anything(self, f"it changes an object that depends on {atom.why}", pos)
        elif (own := references(value)) is not BOTTOM:
            name = _wild_name(key) or _ANY_KEY
            self.refuse_implicit(Map({name: own}, own if name == _ANY_KEY else ABSENT, None))
            for each in (name, _EVERY_KEY):
                self.spill(self.wild(each), own)

    def escape(self, value: Value, why: str) -> None:
        """Code that is not followed has the value, and may do anything to it."""
        seen: set[Cell] = set()

        def visit(cell: Cell) -> Cell:
            if cell not in seen:
                seen.add(cell)
                content = self.load(cell)
                rewritten(content, visit)
                unknown = Unknown(ANY, why)
                if cell.kind != "variable":
                    is_object = cell.kind == "object"
                    self.spill(
                        cell,
                        Map({}, join(unknown, ABSENT), None)
                        if is_object
                        else repeated(unknown, INF),
                    )
            return cell

        rewritten(value, visit)

    def array_in(self, cell: Cell, reading: bool = True) -> Array:
        content = (self.load if reading else self.peek)(cell)
        return (
            content if isinstance(content, Array) else repeated(Unknown(ANY, reason(content)), INF)
        )

    def map_in(self, cell: Cell, reading: bool = True) -> Map:
        content = (self.load if reading else self.peek)(cell)
        if isinstance(content, Map):
            return content
        maps = (x if isinstance(x, Map) else Map({}, join(x, ABSENT), None) for x in atoms(content))
        found = join_all(x._replace(site=None) for x in maps)
        return found if isinstance(found, Map) else Map({}, ABSENT, None)

    def member(self, container: Value, key: Value) -> Value:
        if isinstance(container, Union):
            found = join_all([self._property(atom, key) for atom in container.parts])
        else:
            found = self._property(container, key)
        inherits = may_be_inherited(key, _INHERITED)
        return join(found, Func(INHERITED)) if found is not BOTTOM and inherits else found

    def inherited(self, key: Value) -> Value:
        """What a missing property gives, since the script may have written to a prototype."""
        if isinstance(key, str):
            return self._with_wild(UNDEFINED, (INHERITED + key, INHERITED + _ANY_KEY))
        return self._with_wild(UNDEFINED, (INHERITED + _EVERY_KEY,))

    def _put_in_prototype(self, key: Value, value: Value) -> None:
        if _is_callable(value):
            raise TooComplexError("it may give a prototype a method")
        for name in (key if isinstance(key, str) else _ANY_KEY, _EVERY_KEY):
            self.spill(self.wild(INHERITED + name), or_else(value, UNDEFINED))

    def _property(self, atom: Atom, key: Value) -> Value:
        if isinstance(atom, Cell) and atom.kind == "object":
            own = field(self.map_in(atom), key if type(key) is str else text(key))
            return or_else(own, self.inherited(key)) if has(own, ABSENT) else own
        if isinstance(atom, Func) and atom.target == INHERITED:
            leads_on = isinstance(key, str) and key in ON_BUILT_INS
            return join_all((self.inherited(key), atom if leads_on else BOTTOM))
        if (
            isinstance(key, str)
            and key in METHODS
            and not kinds(atom) & FUNC
            and kinds(atom) != NIL
        ):
            rest = self.unknown_part(atom, key) if isinstance(atom, Unknown) else UNDEFINED
            return join(rest, Func(METHOD + key))
        if isinstance(atom, Cell):
            return self._of_collection(atom, key)
        if isinstance(atom, Func):
            is_native = isinstance(atom.target, str) and isinstance(key, str) and not atom.bound
            return (
                self.native_member(str(atom.target), str(key))
                if is_native
                else Unknown(ANY, "a function's property")
            )
        if key == "length" and kinds(atom) == STR:
            known = isinstance(atom, str) and atom.isascii()
            return len(str(atom)) if known else integer(0, INF, reason(atom))
        if isinstance(atom, Unknown):
            return self.unknown_part(atom, key)
        return BOTTOM if kinds(atom) == NIL else Unknown(PLAIN, reason(key))

    @abstractmethod
    def native_member(self, owner: str, name: str) -> Value: ...

    def _of_collection(self, cell: Cell, key: Value) -> Value:
        array = self.array_in(cell)
        if key == ("length" if cell.kind == "array" else "size"):
            return integer(array.lo, array.hi, reason(array.tail))
        if cell.kind != "array" or _is_name(key):
            return self.unknown_part(Unknown(PLAIN, reason(key)), key)
        lo, hi = numbers(key)
        if kinds(key) == INT and hi >= 0:
            return join(
                item(array, max(lo, 0), hi), BOTTOM if lo >= 0 and hi < array.lo else UNDEFINED
            )
        named = (
            join(integer(0, INF), self.load(self.wild(_NAMED))) if kinds(key) & ~NUMBER else BOTTOM
        )
        return join_all((item(array), UNDEFINED, named))

    def with_member(self, container: Value, key: Value, value: Value, create: bool) -> Value:
        raise AssertionError("places have no paths in JavaScript")

    def put(self, container: Value, key: Value, value: Value, pos: int) -> None:
        """`container[key] = value`, or with ABSENT, `delete`."""
        weak = len([atom for atom in atoms(container) if kinds(atom) & OBJECTS]) > 1
        for atom in atoms(container):
            if isinstance(atom, Func) and atom.target == INHERITED:
                self._put_in_prototype(key, value)
            elif isinstance(atom, Func):
                raise TooComplexError("it sets a property of a function or of a built-in")
            if isinstance(atom, Unknown) and atom.kinds & OBJECTS:
                self.put_in_unknown(atom, key, value, pos)
            elif isinstance(atom, Cell) and atom.kind == "object":
                changed = with_field(self.map_in(atom, reading=False), text(key), value)
                self.refuse_implicit(changed)
                self.store(atom, changed, weak=weak)
            elif isinstance(atom, Cell):
                self._put_item(atom, key, or_else(value, UNDEFINED), weak, pos)

    def _put_item(self, cell: Cell, key: Value, value: Value, weak: bool, pos: int) -> None:
        array = self.array_in(cell, reading=False)
        lo, hi = numbers(key)
        is_named = cell.kind != "array" or (_is_name(key) and key != "length")
        if is_named or (kinds(key) & ~NUMERIC and not isinstance(key, str)):
            if (isinstance(key, str) and key in METHODS) or _is_callable(value):
                raise TooComplexError("it gives an array a method")
            self.put_in_unknown(Unknown(PLAIN, reason(value)), key, value, pos)
        if is_named:
            self.spill(self.wild(_NAMED), value)
        elif key == "length":
            most = numbers(value)[1] if kinds(value) == INT else INF
            longer = concatenated(some_of(array), repeated(UNDEFINED, INF))
            self.store(cell, some_of(longer, most), weak=weak)
        elif kinds(key) == INT and lo >= 0 and hi < array.lo:
            self.store(
                cell,
                with_item(array, key if isinstance(key, int) else None, value),
                UNCHANGED,
                weak,
            )
        else:
            most = max(array.hi, hi + 1) if kinds(key) == INT else INF
            grown = repeated(join_all((item(array), value, UNDEFINED)), most)
            self.store(cell, grown, ANY_CHANGE, weak)

    def items(self, value: Value, pos: int) -> Array:
        """What iterating a value gives."""
        arrays: list[Value] = []
        for atom in atoms(value):
            if isinstance(atom, Cell) and atom.kind != "object":
                array = self.array_in(atom)
                if atom.kind == "map" and array.tail is not BOTTOM:
                    # A Map holds its entries as bare pairs.
                    pairs = [
                        self.new_array(x, pos) if isinstance(x, Array) else x
                        for x in atoms(array.tail)
                    ]
                    array = array._replace(tail=join_all(self.many(pair) for pair in pairs))
                arrays.append(array)
            elif isinstance(atom, Unknown):
                arrays.append(repeated(self.unknown_part(atom, None), atom.size))
            elif isinstance(atom, str):
                arrays.append(repeated(Unknown(STR, reason()), len(atom)))
        found = join_all(arrays)
        return found if isinstance(found, Array) else EMPTY

    def iterator(self, array: Array, source: Value, pos: int) -> Cell:
        """An iterator is taken as an array. Like a task, it may read its source at any time."""
        if isinstance(source, Cell):
            self.watched.add(source)
        return self.new_array(array, pos)

    def many(self, value: Value) -> Value:
        """A new cell that stands for several objects takes no write as final."""
        if isinstance(value, Cell):
            value.several = True
        return value

    def fields(self, value: Value) -> Map:
        """A value's own properties, as spreading it gives them."""
        found = join_all(x._replace(site=None) for x in self._own(value))
        return found if isinstance(found, Map) else Map({}, ABSENT, None)

    def _own(self, value: Value) -> Iterator[Map]:
        for atom in atoms(value):
            rest: Value = BOTTOM
            if isinstance(atom, Cell) and atom.kind == "object":
                yield self.map_in(atom)
                continue
            if isinstance(atom, Cell):
                rest = join(
                    item(self.array_in(atom)),
                    self.unknown_part(Unknown(PLAIN, reason()), UNDEFINED),
                )
            elif isinstance(atom, Unknown) and atom.kinds & (OBJECTS | STR):
                rest = self.unknown_part(atom, UNDEFINED)
            elif isinstance(atom, str) and atom:
                rest = Unknown(STR, reason())
            yield Map({}, join(rest, ABSENT), None)

    def spread(self, base: Map, value: Value) -> Map:
        return merged(base, self.fields(value))

    def entries(self, value: Value, what: str, pos: int) -> Array:
        """`Object.keys`, `values` or `entries`."""
        map_ = self.fields(value)

        def entry(key: Value, held: Value) -> Value:
            held = or_else(held, BOTTOM)
            if what == "entries":
                return self.new_array(array_of((key, held)), pos)
            return key if what == "keys" else held

        known = {key: held for key, held in map_.fields.items() if held is not ABSENT}
        array = array_of(tuple(entry(*pair) for pair in known.items()))
        # The order of keys is sure only in an object that nothing has changed.
        plain = isinstance(value, Cell) and value not in self.changes and not value.several
        if not plain or any(key.isdigit() or has(held, ABSENT) for key, held in known.items()):
            array = some_of(array)
        if map_.rest is ABSENT:
            return array
        more = self.many(entry(Unknown(STR, reason(map_.rest)), map_.rest))
        return concatenated(some_of(array), repeated(more, INF))
