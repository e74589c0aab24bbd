"""Making objects and changing their properties.

One invariant is kept here: an object that is followed has no hook of the script's own. So no
conversion, `await` or built-in can run the script's code unseen. One that may get a hook escapes.
"""

from __future__ import annotations

from wfgov.lang import ir
from wfgov.lang.containers import (
    concatenated,
    field,
    item,
    or_else,
    repeated,
    some_of,
    with_field,
    with_item,
)
from wfgov.lang.javascript import standard
from wfgov.lang.javascript.foreign import (
    FROM_POOL,
    FROM_SCRIPT,
    PLAIN,
    Bucket,
    Holder,
    Key,
    Note,
    data,
    is_callable,
    is_intrinsic,
    is_opaque,
    references,
)
from wfgov.lang.javascript.forms import HIDDEN
from wfgov.lang.javascript.listing import Listing
from wfgov.lang.javascript.objects import (
    KEYED,
    PROTOTYPE,
    is_keyed,
    keys_of,
    may_be,
    may_be_shuffled,
    spelt,
)
from wfgov.lang.javascript.operators import NUMERIC, OBJECTS
from wfgov.lang.javascript.standard import DATA_PART, HOOKS, LIBRARY, Native
from wfgov.lang.lattice import join, join_all
from wfgov.lang.origins import carrying, origins_of
from wfgov.lang.state import ANY_CHANGE, UNCHANGED, Field, Span
from wfgov.lang.values import (
    ABSENT,
    ARRAY,
    BOTTOM,
    INF,
    INT,
    MAP,
    NIL,
    UNDEFINED,
    Array,
    Atom,
    Cell,
    Func,
    Map,
    Origins,
    Shape,
    Unknown,
    Value,
    atoms,
    has,
    kinds,
    numbers,
    only,
    reason,
    union,
)

_LIBRARY_CHANGED = "it may change JavaScript's own objects"
_STAND_INS = ("constructor", "name", "message", "stack", "cause")
"""Fields that `calls` gives to instances and errors in place of what the engine gives them."""
_NOTHING = Map({}, ABSENT, None)
_OF_COLLECTIONS = standard.OF_ARRAYS | standard.OF_COLLECTIONS | HOOKS


def _is_other_name(key: Key) -> bool:
    return isinstance(key, str) and key != "length"


def _is_fixed(cell: Cell, key: Value) -> bool:
    """Whether the key may be a property of a class that cannot be written, such as its name."""
    return cell.kind is Shape.CLASS and any(may_be(x, standard.OF_FUNCTIONS) for x in keys_of(key))


def _has_function(value: Value) -> bool:
    """Whether a value may be a function other than a method of the library.

    `Objects` allows for those where it reads.
    """
    return any(is_callable(x) and not is_intrinsic(x) for x in atoms(value))


class Writes(Listing):
    provided: dict[str, Value]
    """The globals that the script starts with."""
    _fills_holes = False

    def new_object(self, map_: Map, pos: int, shape: Shape = Shape.OBJECT) -> Value:
        made = self.make(shape, pos, map_._replace(site=(pos,)))
        if type(made) is Cell and self._may_have_hook(map_):
            self.escape(made, abs(pos))
        return made

    def assembled(self, map_: Map, pos: int) -> Value:
        """A new object whose keys are in no known order."""
        made = self.new_object(map_, pos)
        if type(made) is Cell:
            self.shuffled.add(made)
        return made

    def _may_have_hook(self, map_: Map) -> bool:
        fields = map_.fields
        if not HOOKS.isdisjoint(fields):
            if "__proto__" in fields:
                return True
            if any(is_callable(x) for key in HOOKS & fields.keys() for x in atoms(fields[key])):
                return True
        if map_.rest is not ABSENT and _has_function(map_.rest):
            return True
        if self.program.getters and PROTOTYPE in fields and may_be_shuffled(map_):
            return True  # A method of the library may be its hook, and read any getter.
        return PROTOTYPE in fields and any(map(self.is_open, atoms(fields[PROTOTYPE])))

    def freeze(self, cell: Cell) -> None:
        """Take no later write as final, since it may fail silently."""
        self.lessons.add((Note.FROZEN, cell.site))
        self.note((Note.FROZEN, cell.site))
        cell.several = True

    def check_key(self, key: Value, pos: int) -> None:
        """Allow for anything if a key that is written may be a well-known symbol.

        Those are values that are not followed, and each names a hook.
        """
        if type(key) is not str and any(map(is_opaque, atoms(key))):
            self.anything(f"it writes under a key that depends on {reason(key)}", pos)

    def put(
        self,
        container: Value,
        key: Value,
        value: Value,
        pos: int,
        weak: bool = False,
        growth: Span = ANY_CHANGE,
    ) -> None:
        """`container[key] = value`, or with ABSENT, `delete`."""
        targets = [atom for atom in atoms(container) if kinds(atom) & OBJECTS]
        self.check_key(key, pos)
        # A write to a primitive does nothing, and one to null or undefined throws.
        weak = weak or sum(kinds(atom) != NIL for atom in atoms(container)) > 1
        for atom in targets:
            if type(key) is not str and not is_keyed(atom):
                self._note_key(atom, origins_of(key))
            if type(atom) is Cell and atom.kind in KEYED:
                self._put_in_object(atom, key, value, weak, pos, growth)
            elif type(atom) is Cell:
                self._put_in_collection(atom, key, or_else(value, UNDEFINED), weak, pos)
            else:
                for each in keys_of(key):
                    self.put_in_foreign(atom, each, value, pos)

    def _note_key(self, target: Atom, origins: Origins) -> None:
        """Note the origins of a key, for a target that has no `Map` to keep them in."""
        if type(target) is Unknown:
            self._note_write(target, origins)
        else:
            self.holdings.add(target.site if type(target) is Cell else Holder.KEYS, origins)

    def _note_write(self, target: Unknown, origins: Origins) -> None:
        if target.kinds & (ARRAY | MAP):
            self.holdings.write(target.origins, origins or FROM_SCRIPT)
        if self.is_open(target):
            # Its hooks are shown it, and may give anything in the pool.
            self.holdings.add(Note.POOL, target.origins | origins)
            self.holdings.write(target.origins, FROM_POOL)

    def _put_in_object(
        self, cell: Cell, key: Value, value: Value, weak: bool, pos: int, growth: Span
    ) -> None:
        old = self.map_in(cell, reading=False)
        if has(value, ABSENT):
            self.lessons.add(("reordered", cell.site))
        new = with_field(old, spelt(key), value)
        if type(key) is not str:
            hidden = {name: x for name, x in old.fields.items() if name.startswith(HIDDEN)}
            new = new._replace(fields=new.fields | hidden)
        parent = only(value, OBJECTS | NIL)
        if type(key) is not str and keys_of(key) == [Bucket.UNKNOWN] and parent is not BOTTOM:
            # The key may be `__proto__`.
            new = with_field(new, PROTOTYPE, join(old.fields.get(PROTOTYPE, ABSENT), parent))
        if self._may_be_refused(cell, old, key):
            either = join(old, new)
            assert type(either) is Map
            new, growth = either, ANY_CHANGE
        self.store(cell, new, (0, 1), weak)
        if self.mode.summarising and self.env.get(cell) is new:
            name = key if isinstance(key, str) else None
            self.grow(Field(cell, name), ANY_CHANGE if name is None else growth)
        # The global object may hold anything, so only what is written to it counts.
        is_global = cell.site == self.global_object.site
        if self._may_have_hook(with_field(_NOTHING, spelt(key), value) if is_global else new) or (
            is_global and type(key) is not str
        ):
            self.escape(join(cell, value), pos)

    def _may_be_refused(self, cell: Cell, map_: Map, key: Value) -> bool:
        """Whether a write may fail silently, as to a read-only property outside strict mode."""
        if cell.site == self.global_object.site:
            return type(key) is not str or key in self.provided or key == "undefined"
        if _is_fixed(cell, key) or self.may_be_getter(key):
            return True
        if key in _STAND_INS and key in map_.fields:
            # It may be an inherited or unlisted property, which no write makes an ordinary one.
            return cell.kind is Shape.PROTOTYPE or has(field(map_, key), ABSENT)
        if PROTOTYPE not in map_.fields or not has(field(map_, spelt(key)), ABSENT):
            return False
        # It may inherit one. Only a class's own prototypes are known not to have any.
        parents = map_.fields[PROTOTYPE]
        while type(parents) is Cell and parents.kind in (Shape.PROTOTYPE, Shape.CLASS):
            is_frozen = self.recall((Note.FROZEN, parents.site)) is not BOTTOM
            if parents.several or is_frozen or _is_fixed(parents, key):
                return True
            self.budget.spend(1)
            parents = self.map_in(parents).fields.get(PROTOTYPE, ABSENT)
        return bool(kinds(parents) & OBJECTS)

    def _put_in_collection(
        self, cell: Cell, key: Value, value: Value, weak: bool, pos: int
    ) -> None:
        array, (lo, hi) = self.array_in(cell, reading=False), numbers(key)
        is_array = cell.kind is Shape.ARRAY
        if is_array and key == "length":
            most = numbers(value)[1] if not kinds(value) & ~NUMERIC else INF
            longer = concatenated(some_of(array), repeated(UNDEFINED, INF))
            self.store(cell, some_of(longer, most // 1 if 0 <= most < INF else INF), weak=weak)
        elif is_array and kinds(key) == INT and lo >= 0 and hi < array.lo:
            index = key if isinstance(key, int) else None
            self.store(cell, with_item(array, index, value), UNCHANGED, weak)
        elif is_array and kinds(key) == INT and hi < INF:
            if lo < 0:
                self.note_under(Note.IN_ARRAYS, Bucket.ITEM, _summary(value))
            self._grow(cell, value, max(array.hi, hi + 1), weak)
        else:
            self._put_under_any_key(cell, keys_of(key), value, pos)

    def _grow(self, cell: Cell, value: Value, most: float, weak: bool) -> None:
        held = item(self.array_in(cell, reading=False))
        self.store(cell, repeated(join_all((held, value, UNDEFINED)), most), ANY_CHANGE, weak)

    def _put_under_any_key(self, cell: Cell, keys: list[Key], value: Value, pos: int) -> None:
        is_special = any(may_be(x, _OF_COLLECTIONS) for x in keys)
        # A set's or a map's size and items come through its prototype, which the key may name.
        fits = cell.kind is not Shape.ARRAY and kinds(value) & (OBJECTS | NIL)
        reparents = "__proto__" in keys or (Bucket.UNKNOWN in keys and fits)
        if reparents or (is_special and not self._is_only_data(value)):
            self.escape(join(cell, value), pos)
            return
        if Bucket.UNKNOWN in keys and kinds(value) & OBJECTS:
            # It may now inherit from that data, whose parts then show through whatever it lacks.
            value = data(reason(value), origins_of(value))
        if cell.kind is Shape.ARRAY and not all(map(_is_other_name, keys)):
            # A number that is no index is kept with the items, but no method would remove it.
            self.freeze(cell)
            self._grow(cell, value, INF, weak=True)
            keys = [x for x in keys if x is not Bucket.ITEM]
        for each in keys:
            self.note_under(Note.IN_ARRAYS, each, _summary(value))

    def _is_only_data(self, value: Value) -> bool:
        """Whether it could do no harm even as a prototype."""
        if references(value) is not BOTTOM or any(map(self.is_open, atoms(value))):
            return False
        return not kinds(value) & OBJECTS or self.recall((Note.IN_DATA, Bucket.ALL)) is BOTTOM

    def put_in_foreign(self, atom: Atom, key: Key, value: Value, pos: int) -> None:
        """Write to anything but a cell."""
        if is_opaque(atom):
            self.anything(f"it changes an object that depends on {reason(atom)}", pos)
        elif is_intrinsic(atom):
            self._put_in_library(atom, key, value, pos)
        elif type(atom) is Func:
            self._put_in_function(atom, key, value, pos)
        elif type(atom) is Unknown:
            self._put_in_data(atom, key, or_else(value, BOTTOM), pos)

    def _put_in_data(self, atom: Unknown, key: Key, value: Value, pos: int) -> None:
        own = references(value)
        is_hook = any(map(is_callable, atoms(own))) if key in HOOKS else _has_function(own)
        if atom.kinds & (ARRAY | MAP):
            key = Bucket.UNKNOWN if key == "__proto__" else key
            self.note_under(Note.WRITTEN, key)
            if own is not BOTTOM:
                self.note_under(Note.IN_DATA, key, own)
            if is_hook and may_be(key, HOOKS):
                self.expose()
        self._note_write(atom, origins_of(value))
        if self.is_open(atom):
            self.escape(value, pos)

    def _put_in_function(self, func: Func, key: Key, value: Value, pos: int) -> None:
        if func.target == Native.REGEX and key == "lastIndex" and references(value) is BOTTOM:
            self.holdings.add(Holder.MATCHED, origins_of(value))
            return
        if not isinstance(func.target, ir.Function) or may_be(key, standard.OF_FUNCTIONS | HOOKS):
            self.anything("it changes how a function or a built-in behaves", pos)
        elif self.is_open(func):
            self.escape(value, pos)
        self.note_under(Note.IN_FUNCTIONS, key, _summary(value))

    def _put_in_library(self, target: Atom, key: Key, value: Value, pos: int) -> None:
        """Note a write to the standard library, and allow for anything if it may alter that.

        Data can only hide a method, so that calling it fails. A function could replace one.
        """
        replaces = has(value, ABSENT) or any(map(is_callable, atoms(value)))
        # The prototype of `Object.prototype` cannot be changed, but that of the others can.
        reparents = key == "__proto__" or (
            key is Bucket.UNKNOWN and kinds(value) & OBJECTS and target in (DATA_PART, LIBRARY)
        )
        if reparents or (replaces and may_be(key, standard.OF_LIBRARY | HOOKS)):
            self.anything(_LIBRARY_CHANGED, pos)
        self.note_under(Note.IN_LIBRARY, key, _summary(value))
        if key in (Bucket.ITEM, Bucket.UNKNOWN, "name", "message"):
            self.holdings.add(Holder.INHERITED, origins_of(value))
            self._fills_holes = True

    def note_holes(self) -> None:
        """Once the run is over: an array with a hole shows what was put into the prototypes."""
        for site, contents in self.holdings.contents.items() if self._fills_holes else ():
            items = (x for y in contents if type(y) is Array for x in (*y.head, y.tail))
            if any(has(x, UNDEFINED) for x in items):
                self.holdings.add(site, frozenset({Holder.INHERITED}))


def _summary(value: Value) -> Value:
    """A value as a note holds it: its references, and the kinds of the rest.

    Notes hold no constants, or they would not settle.
    """
    value = or_else(value, UNDEFINED)
    found = kinds(union([x for x in atoms(value) if not isinstance(x, Cell | Func)])) & PLAIN
    summary = join(references(value), Unknown(found, reason(value)) if found else BOTTOM)
    return carrying(summary, origins_of(value))
