"""Reading the properties of JavaScript's values."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache, partial

from wfgov.lang import ir
from wfgov.lang.containers import field, item, or_else, repeated
from wfgov.lang.javascript import standard
from wfgov.lang.javascript.foreign import (
    ESCAPED,
    PLAIN,
    Bucket,
    Foreign,
    Holder,
    Key,
    Note,
    data,
    is_intrinsic,
    is_opaque,
)
from wfgov.lang.javascript.forms import HIDDEN
from wfgov.lang.javascript.operators import NUMERIC, text
from wfgov.lang.javascript.standard import DATA_PART, LIBRARY, METHOD, OBJECT_PART, Native
from wfgov.lang.lattice import join, join_all
from wfgov.lang.origins import carrying, origins_of
from wfgov.lang.values import (
    ABSENT,
    ARRAY,
    BOOL,
    BOTTOM,
    EMPTY,
    FROM_ANYWHERE,
    INF,
    INT,
    MAP,
    NIL,
    NO_ORIGINS,
    NULL,
    STR,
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
    has,
    integer,
    kinds,
    numbers,
    opaque,
    reason,
    without,
)

PROTOTYPE = HIDDEN + "prototype"
"""An object without this slot inherits from `Object.prototype`."""
BY_WAY_OF = HIDDEN + "by way of"
"""An object with this slot does so by way of a prototype that is not followed."""
ANY_NAME = Unknown(STR, "a key")
KEYED = (Shape.OBJECT, Shape.PROTOTYPE, Shape.CLASS)
"""The cells that hold a `Map`. The others hold an `Array`."""
_SPELLINGS: list[tuple[int, list[Key]]] = [
    (NUMERIC, [Bucket.ITEM]),
    (NIL, ["null", "undefined"]),
    (BOOL, ["true", "false"]),
]
_MOVABLE = frozenset({Bucket.ITEM, Bucket.UNKNOWN, "length"})
_CONVERTED_BY: tuple[Key, ...] = (Bucket.ITEM, "name", "message", *standard.HOOKS)
"""An array becomes a string by its items, an error by its name and message."""
_NAME_OF_FUNCTION = data(reason(), FROM_ANYWHERE)
"""A function is named after the key that it was made under, which may be any text."""
_OF_ENGINE = data(reason(), NO_ORIGINS)
_MATCHED = data(reason(), frozenset({Holder.MATCHED}))
_LAST_MATCH = frozenset({"input", "lastMatch", "lastParen", "leftContext", "rightContext"})
_OF_EACH_CLASS = frozenset({"name", "length"})
_SAME_EVERYWHERE = ("hasOwnProperty", "isPrototypeOf", "propertyIsEnumerable")


@lru_cache(4096)
def is_name(key: str) -> bool:
    """Whether no number is spelt this way."""
    return key.isidentifier() and key not in ("NaN", "Infinity")


def keys_of(key: Value) -> list[Key]:
    """The buckets that a key may fall into. An object is turned into a string of any spelling."""
    found: dict[Key, None] = {}
    for atom in atoms(key):
        if isinstance(atom, str):
            found[atom if is_name(atom) else Bucket.ITEM] = None
        elif kinds(atom) & ~(NUMERIC | NIL | BOOL):
            return [Bucket.UNKNOWN]
        else:
            found.update({x: None for bits, keys in _SPELLINGS if kinds(atom) & bits for x in keys})
    return [*found]


def spelt(key: Value) -> Value:
    """A key as a string. What is known of a number is lost."""
    return key if type(key) is str else text(key)


def may_be(key: Key, names: frozenset[str]) -> bool:
    return key is Bucket.UNKNOWN or key in names


def is_keyed(atom: Atom) -> bool:
    return type(atom) is Cell and atom.kind in KEYED


def may_be_shuffled(map_: Map) -> bool:
    """Whether an object's items may be moved or added to at any time.

    A method of arrays may be one of its hooks.
    """
    return map_.rest is not ABSENT and any(map(is_intrinsic, atoms(map_.rest)))


def many(value: Value) -> Value:
    """Mark a new cell as standing for several objects, so that it takes no write as final."""
    if type(value) is Cell:
        value.several = True
    return value


class Objects(Foreign):
    def new_array(self, array: Array, pos: int) -> Value:
        return self.make(Shape.ARRAY, pos, array)

    def array_in(self, cell: Cell, reading: bool = True) -> Array:
        content = (self.load if reading else self.peek)(cell)
        if type(content) is not Array:
            return repeated(opaque(reason(content)), INF)
        if not reading or (more := self.recall_under(Note.IN_LIBRARY, Bucket.ITEM)) is BOTTOM:
            return content
        # A hole shows what the prototypes hold.
        *head, tail = (
            join(x, more) if kinds(x) & NIL else x for x in (*content.head, content.tail)
        )
        return content._replace(head=tuple(head), tail=tail)

    def map_in(self, cell: Cell, reading: bool = True) -> Map:
        content = (self.load if reading else self.peek)(cell)
        if type(content) is Map:
            return content
        maps = (
            x if type(x) is Map else Map({}, join(x, ABSENT), None, INF, origins_of(x))
            for x in atoms(content)
        )
        found = join_all(x._replace(site=None) for x in maps)
        return found if type(found) is Map else Map({}, ABSENT, None)

    def member(self, container: Value, key: Value) -> Value:
        if self.program.getters and self.may_be_getter(key):
            return self._with_getters(container, key)
        if type(container) is Union:
            return join_all([self._property(atom, key, ()) for atom in container.parts])
        return self._property(container, key, ())

    def may_be_getter(self, key: Value) -> bool:
        names = self.program.getters
        return bool(names) and any(may_be(x, names) for x in keys_of(key))

    def _with_getters(self, container: Value, key: Value) -> Value:
        plain: list[Value] = []
        ways: list[Callable[[], Value]] = []
        for owner in atoms(container):
            for found in atoms(self._property(owner, key, ())):
                if type(found) is Func and found.target == Native.GETTER:
                    ways.append(partial(self._get, found.bound[0], owner))
                else:
                    plain.append(found)
        return self.either([*ways, partial(join_all, plain)] if plain or not ways else ways)

    def _get(self, getter: Value, owner: Atom) -> Value:
        targets = (x.target for x in atoms(getter) if type(x) is Func)
        pos = next((x.pos for x in targets if isinstance(x, ir.Function)), 0)
        # A lookup may be only one of several possible ones, so a throw must not end the path.
        ways = partial(self.apply, getter, owner, EMPTY, pos), lambda: BOTTOM
        return self.either(ways)

    def with_member(self, container: Value, key: Value, value: Value, create: bool) -> Value:
        raise AssertionError("places have no paths in JavaScript")

    def _property(self, atom: Atom, key: Value, heirs: tuple[Cell, ...]) -> Value:
        """What a key gives on one atom.

        `heirs` are the objects through whose prototypes the search has come here.
        """
        if type(atom) is Cell and atom.kind in KEYED:
            return BOTTOM if atom in heirs else self._of_object(atom, key, heirs)
        if type(key) is str and is_name(key):
            return self._by_name(atom, key, heirs)
        if type(atom) is Cell and atom.kind is Shape.ARRAY and kinds(key) == INT:
            array, (lo, hi) = self.array_in(atom), numbers(key)
            if lo >= 0:
                found = item(array, lo, hi)
                return found if hi < array.lo else join(found, self.missing(Bucket.ITEM))
        return join_all([self._by_name(atom, x, heirs) for x in keys_of(key)])

    def prototype_of(self, value: Value) -> Value:
        found: list[Value] = []
        for atom in atoms(value):
            if type(atom) is Cell and atom.kind in KEYED:
                parents = self.map_in(atom).fields.get(PROTOTYPE, BOTTOM)
                found += or_else(parents, BOTTOM), self._by_default(atom, "__proto__")
            else:
                found.append(self._by_name(atom, "__proto__", ()))
        return join(join_all(found), NULL)

    def missing(self, key: Key) -> Value:
        """What a key gives that the standard library does not have."""
        return join(UNDEFINED, self.recall_under(Note.IN_LIBRARY, key))

    def _of_object(self, cell: Cell, key: Value, heirs: tuple[Cell, ...]) -> Value:
        map_ = self.map_in(cell)
        if type(key) is str and map_.rest is ABSENT:
            # Most reads are of a field that is surely there.
            own = map_.fields.get(key, ABSENT)
            if own is not ABSENT and type(own) is not Union:
                return own
        if may_be_shuffled(map_) and not _MOVABLE.isdisjoint(keys_of(key)):
            moved = without(field(map_, ANY_NAME), ABSENT)
            made = data(reason(key), origins_of(cell))
            return join_all((moved, made, self._inherited(cell, map_, key, heirs)))
        own = field(map_, spelt(key))
        if not has(own, ABSENT):
            return own
        return join(without(own, ABSENT), self._inherited(cell, map_, key, heirs))

    def _inherited(self, cell: Cell, map_: Map, key: Value, heirs: tuple[Cell, ...]) -> Value:
        found: list[Value] = []
        if cell.kind is Shape.CLASS and any(may_be(x, _OF_EACH_CLASS) for x in keys_of(key)):
            found.append(_NAME_OF_FUNCTION)  # Each class has its own, which hides a parent's.
        for parent in atoms(map_.fields.get(PROTOTYPE, ABSENT)):
            if parent is NULL:
                found.append(UNDEFINED)
            elif not kinds(parent) & (NIL | BOOL | NUMERIC | STR) or type(parent) is Unknown:
                found.append(self._property(parent, key, (*heirs, cell)))
                found += [parent] if key == "__proto__" else []
            else:
                found += (self._by_default(cell, x) for x in keys_of(key))
        return join_all(found)

    def _by_default(self, cell: Cell, key: Key) -> Value:
        """What an object inherits from the engine's own prototype."""
        if cell.kind is Shape.CLASS and may_be(key, standard.OF_CONSTRUCTORS):
            return self._of_function(key)
        if key in standard.OBJECT_READERS:
            return join(Func(f"Object.prototype.{key}"), self.recall_under(Note.IN_LIBRARY, key))
        part = DATA_PART if BY_WAY_OF in self.map_in(cell, reading=False).fields else OBJECT_PART
        if key is not Bucket.UNKNOWN and key in standard.OF_OBJECTS:
            return join(part, self.recall_under(Note.IN_LIBRARY, key))
        return join(self.missing(key), part if key is Bucket.UNKNOWN else BOTTOM)

    def _by_name(self, atom: Atom, key: Key, heirs: tuple[Cell, ...]) -> Value:
        """A property of anything but one of the script's own objects."""
        if type(atom) is Unknown:
            found = self._of_unknown(atom, key, heirs)
            is_length = key == "length" and kinds(found) == INT
            return found if is_length else carrying(found, atom.origins)
        if type(atom) is Cell:
            return self._of_collection(atom, key, heirs)
        if type(atom) is Func:
            return self._of_native(atom, key, heirs)
        if kinds(atom) == NIL:
            return BOTTOM
        if key == "length" and isinstance(atom, str):
            return len(atom) if atom.isascii() else integer(len(atom), 2 * len(atom))
        found = self._standard(key, standard.OF_PRIMITIVES, heirs)
        return found if isinstance(key, str) else join(found, Unknown(STR | INT, reason()))

    def _standard(self, key: Key, names: frozenset[str], heirs: tuple[Cell, ...]) -> Value:
        """What data with these inherited names gives. The engine may lack any one of them."""
        if not may_be(key, names):
            return self.missing(key)
        if key in _SAME_EVERYWHERE:
            return join(Func(f"Object.prototype.{key}"), self.recall_under(Note.IN_LIBRARY, key))
        is_prototype = not heirs and key in (Bucket.UNKNOWN, "__proto__")
        found = join(self.missing(key), DATA_PART if is_prototype else METHOD)
        return join(found, _OF_ENGINE) if key in ("raw", "size", "length") else found

    def _of_collection(self, cell: Cell, key: Key, heirs: tuple[Cell, ...]) -> Value:
        array, is_array = self.array_in(cell), cell.kind is Shape.ARRAY
        length = integer(array.lo, array.hi, reason(array.tail))
        if key == ("length" if is_array else "size"):
            return length
        found = self._standard(
            key, standard.OF_ARRAYS if is_array else standard.OF_COLLECTIONS, heirs
        )
        found = join(found, self.recall_under(Note.IN_ARRAYS, key))
        if is_array and not isinstance(key, str):
            found = join(item(array), found)
        return join(found, length) if key is Bucket.UNKNOWN else found

    def _of_unknown(self, atom: Unknown, key: Key, heirs: tuple[Cell, ...]) -> Value:
        if is_opaque(atom):
            return opaque(atom.why)
        if not atom.kinds & ~NIL:
            return BOTTOM
        if self.is_open(atom):
            if may_be(key, standard.REFLECTIVE):
                return opaque(atom.why)
            return join(self.in_data(atom, key, heirs), self.pool())
        if key == "length" and not atom.kinds & ~(STR | ARRAY | NIL):
            return integer(0, self.size_of(atom), atom.why)
        found = self.in_data(atom, key, heirs)
        if key == "length" and (size := self.size_of(atom)) < INF and atom.kinds & MAP:
            # Only a test of its length gives data a size.
            return Unknown(PLAIN, atom.why, hi=size, converted=size)
        if key != "length" and may_be(key, standard.OF_DATA):
            return join(found, self._standard(key, standard.OF_DATA, heirs))
        return found

    def in_data(self, atom: Unknown, key: Key, heirs: tuple[Cell, ...] = ()) -> Value:
        """A property of data, apart from what it inherits from the standard library."""
        found = join(data(atom.why, atom.origins), self.recall_under(Note.IN_LIBRARY, key))
        if not atom.kinds & (ARRAY | MAP):
            return found
        return join(found, self._noted_property(Note.IN_DATA, key, heirs))

    def _noted_property(self, note: Note, key: Key, heirs: tuple[Cell, ...]) -> Value:
        found = self.recall_under(note, key)
        if found is BOTTOM:
            return found
        # What was put under an unknown key may have become the prototype.
        name = key if isinstance(key, str) else ANY_NAME
        parents = (
            x
            for x in atoms(self.recall((note, Bucket.UNKNOWN)))
            if type(x) is Cell or (type(x) is Unknown and note is not Note.IN_DATA)
        )
        return join_all((found, *(self._property(x, name, heirs) for x in parents)))

    def _of_function(self, key: Key) -> Value:
        if key in ("name", "length"):
            return _NAME_OF_FUNCTION
        if key in ("call", "apply", "bind", "toString"):
            return METHOD
        return opaque("a function's property")

    def _of_native(self, func: Func, key: Key, heirs: tuple[Cell, ...]) -> Value:
        target = func.target
        if target in standard.INTRINSICS:
            found = join(UNDEFINED, self._noted_property(Note.IN_LIBRARY, key, heirs))
            may_match = func != OBJECT_PART and (key is Bucket.ITEM or may_be(key, _LAST_MATCH))
            given = _MATCHED if may_match else _OF_ENGINE
            if key is Bucket.ITEM:
                return join(found, given)  # `RegExp.$1` is no name, so it comes here.
            known = may_be(key, standard.OF_LIBRARY)
            return join_all((found, LIBRARY, given)) if known else found
        if isinstance(target, str) and target in standard.NAMED:
            return self._of_named(target, key)
        if self.is_open(func):
            return self._of_unknown(ESCAPED, key, heirs)
        if target in standard.NOT_FUNCTIONS:
            found = self._standard(key, standard.OF_NATIVES[target], heirs)
            is_field = target == Native.REGEX and may_be(key, standard.REGEX_FIELDS)
            return join(found, carrying(_MATCHED, origins_of(func))) if is_field else found
        if may_be(key, standard.OF_FUNCTIONS):
            return self._of_function(key)
        own = self.recall_under(Note.IN_FUNCTIONS, key)
        return (
            join(self.missing(key), own) if isinstance(target, ir.Function) else self.missing(key)
        )

    def _of_named(self, owner: str, key: Key) -> Value:
        full = f"{owner}.{key}"
        if not isinstance(key, str):
            return opaque(f"a member of {owner}")
        if full in standard.NAMED:
            found = join(Func(full), self.recall_under(Note.IN_LIBRARY, key))
            return join(found, UNDEFINED) if full in standard.OPTIONAL else found
        if full in standard.CONSTANTS:
            return standard.CONSTANTS[full]
        is_function = owner not in standard.HOLDERS and key in standard.OF_FUNCTIONS
        return self._of_function(key) if is_function else opaque(f"`{full}`")

    def size_of(self, atom: Unknown) -> float:
        """A bound on the length of data.

        What a test showed of it holds only if no data is ever changed.
        """
        if atom.size == INF or is_opaque(atom) or self.is_open(atom):
            return INF
        return INF if atom.kinds & (ARRAY | MAP) and self.may_be_written("length") else atom.size

    def may_be_written(self, key: str) -> bool:
        """Whether this key of data may be written.

        "length" stands for anything that decides the size of data, or what it converts to.
        """
        keys: tuple[Key, ...] = (key, *_CONVERTED_BY) if key == "length" else (key,)
        notes = (Note.WRITTEN, Note.IN_LIBRARY)
        written = any(self.recall_under(x, y) is not BOTTOM for x in notes for y in keys)
        return written or self.noted(Note.EXPOSED)
