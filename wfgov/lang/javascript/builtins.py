"""Models of JavaScript's global functions. Each gives None for operands that it does not take."""

from __future__ import annotations

from functools import partial

from wfgov.lang.containers import field, item, repeated, some_of, with_field
from wfgov.lang.javascript import arrays, copies, operators, standard
from wfgov.lang.javascript.flattening import may_be_array
from wfgov.lang.javascript.foreign import CALLABLE, Bucket, Note, derived, is_callable, is_opaque
from wfgov.lang.javascript.iteration import Iteration
from wfgov.lang.javascript.lists import argument, as_array, position, sliced
from wfgov.lang.javascript.objects import PROTOTYPE, is_keyed, many, spelt
from wfgov.lang.javascript.operators import NUMERIC, OBJECTS, text
from wfgov.lang.javascript.standard import Native
from wfgov.lang.lattice import join, join_all
from wfgov.lang.loops import run_counted
from wfgov.lang.origins import origins_of
from wfgov.lang.values import (
    ABSENT,
    ARRAY,
    BOOL,
    BOTTOM,
    EMPTY,
    INF,
    INT,
    NAN,
    NIL,
    NULL,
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
    boolean,
    has,
    integer,
    kinds,
    numbers,
    only,
    reason,
    without,
)

_MOVING = ("Array", "Object", "Promise")
"""The models of these only move their operands about, unless they are readers."""


def call(m: Iteration, name: str, this: Value, args: Array, pos: int) -> Value | None:
    result = _call(m, name, this, args, pos)
    if result is None or (name.startswith(_MOVING) and name not in standard.READERS):
        return result
    return derived(result, origins_of(this, args))


def _call(m: Iteration, name: str, this: Value, args: Array, pos: int) -> Value | None:
    first, why = argument(args, 0), reason(*args.head, args.tail)
    if name == "Error.captureStackTrace":
        m.put(first, "stack", join(Unknown(STR, why, origins=origins_of(first)), ABSENT), pos)
    if name in standard.READERS:
        return Unknown(standard.READERS[name], why)
    owner, _, short = name.rpartition(".")
    if owner == "Array.prototype":
        is_array = isinstance(this, Cell) and this.kind is Shape.ARRAY
        known = is_array and arrays.has_model(Shape.ARRAY, short)
        return arrays.Methods(m, this, args, False, pos).call(short) if known else None
    # Some static methods construct whatever they are called on.
    if name not in standard.MODELLED or any(_may_construct(x, owner) for x in atoms(this)):
        return None
    if name in standard.ERRORS:
        return m.new_error(args, pos)
    match owner:
        case "Math":
            return _math(short, args)
        case "Object":
            return _object(m, short, args, pos)
        case "Promise":
            return m.promise_function(short, args, pos)
        case "JSON":
            return (copies.stringified if short == "stringify" else copies.parsed)(m, args, pos)
    return _global(m, name, args, pos)


def _may_construct(this: Atom, owner: str) -> bool:
    return owner in ("Array", "Promise") and is_callable(this) and this != Func(owner)


def _global(m: Iteration, name: str, args: Array, pos: int) -> Value | None:
    first = argument(args, 0)
    match name:
        case "String":
            return text(first) if args.lo else join("", text(first))
        case "Number":
            return operators.number(first) if args.lo else Unknown(NUMERIC, reason(first))
        case "Boolean":
            return boolean(*(part is not BOTTOM for part in operators.truth(first)))
        case "RegExp":
            # Whatever inherits from a pattern is given back as it is.
            made = Func(Native.REGEX, (), (Unknown(STR, reason(first)),))
            return join(made, only(first, operators.OBJECTS))
        case "Array.isArray":
            return boolean(any(map(may_be_array, atoms(first))), kinds(first) != ARRAY)
        case "Array.of":
            return m.new_array(args, pos)
        case "Array":
            least, most = position(first)
            holes = repeated(UNDEFINED, most)
            if args.hi == args.lo == 1 and kinds(first) == INT:
                return m.new_array(holes._replace(lo=min(holes.hi, max(0, least))), pos)
            return m.new_array(as_array(join(holes, args)), pos)
        case "Array.from":
            return _array_from(m, first, sliced(args, 1, UNDEFINED), pos)
        case "Set":
            return m.make(Shape.SET, pos, some_of(m.items(first, pos)))
        case "Map":
            pairs = m.items(first, pos)
            entries = join_all(_pair(m, x) for x in atoms(item(pairs)))
            return m.make(Shape.MAP, pos, repeated(entries, pairs.hi))
        case "setTimeout" if not kinds(first) & STR:
            this = join_all((UNDEFINED, m.global_object, m.pool()))  # Engines differ.
            m.later(first, sliced(args, 2, UNDEFINED), pos, awaited=False, this=this)
            if m.noted(Note.GENERAL):
                m.escape(args, pos)  # Through its handle, a timer can be started again.
            return m.pool()
        case "setTimeout":
            return m.anything("it may give `setTimeout` text to run", pos)
        case "structuredClone":
            return copies.cloned(m, first, pos)
    return None


def _pair(m: Iteration, entry: Value) -> Array:
    return array_of((m.checked(m.member(entry, 0)), m.checked(m.member(entry, 1))))


def _math(name: str, args: Array) -> Value:
    if name not in ("min", "max"):
        return operators.rounded(name, argument(args, 0))
    values = [operators.number(value) for value in args.head]
    if args.tail is not BOTTOM or not values or not all(kinds(x) & ~NAN for x in values):
        return Unknown(NUMERIC, reason(*values))
    lows, highs = zip(*map(numbers, values), strict=True)
    pick = min if name == "min" else max
    return operators.within(pick(lows), pick(highs), kinds(join_all(values)), reason(*values))


def _object(m: Iteration, name: str, args: Array, pos: int) -> Value | None:
    first = argument(args, 0)
    match name:
        case "keys" | "values" | "entries":
            return m.new_array(m.entries(first, name, -pos), pos)
        case "freeze" | "seal" if not any(map(_is_shared, atoms(first))):
            for atom in atoms(first):
                if isinstance(atom, Cell):
                    m.freeze(atom)
            return first
        case "create" if args.hi == 1 and all(x is NULL or is_keyed(x) for x in atoms(first)):
            return m.new_object(Map({PROTOTYPE: first}, ABSENT, None), pos)
        case "getPrototypeOf":
            return m.checked(m.prototype_of(first))
        case "fromEntries":
            return _from_entries(m, m.items(first, pos), pos)
        case "groupBy":
            return _grouped(m, m.items(first, pos), argument(args, 1), pos)
        case "assign" if all(_is_object(x) for x in atoms(first)):
            if kinds(first) & (STR | NUMERIC | BOOL):
                m.note(Note.WRAPPERS)
            sources = sliced(args, 1, UNDEFINED)
            for source in (*sources.head, join(sources.tail, UNDEFINED)):
                _assign(m, first, m.fields(source), pos)
            return first
    return None


def _is_shared(atom: Atom) -> bool:
    """Whether it may be a built-in, such as a prototype that other objects share.

    Freezing a prototype would change what writes to other objects do.
    """
    return is_opaque(atom) or (isinstance(atom, Func) and isinstance(atom.target, str))


def _is_object(atom: Atom) -> bool:
    return isinstance(atom, Cell | Func | Unknown) and bool(kinds(atom) & OBJECTS)


def _assign(m: Iteration, target: Value, source: Map, pos: int) -> None:
    if source.rest is not ABSENT:
        any_key = Unknown(STR, reason(source.rest), origins=source.key_origins)
        m.put(target, any_key, without(source.rest, ABSENT), pos)
        # That was one write, but it stands for any number of keys.
        for cell in atoms(target):
            if isinstance(cell, Cell) and is_keyed(cell):
                m.store(cell, m.map_in(cell, reading=False)._replace(others=INF), weak=True)
    for key, value in source.fields.items():
        if value is not ABSENT:
            m.put(target, key, without(value, ABSENT), pos, weak=has(value, ABSENT))


def _from_entries(m: Iteration, pairs: Array, pos: int) -> Value:
    map_ = Map({}, ABSENT, None)
    for entry in pairs.head:
        key, value = _pair(m, entry).head
        m.check_key(key, pos)
        map_ = with_field(map_, spelt(key), value)
    for atom in atoms(pairs.tail):
        key, value = _pair(m, atom).head
        m.check_key(key, pos)
        map_ = with_field(map_, spelt(key), join(field(map_, spelt(key)), value))
    return m.assembled(map_._replace(others=pairs.hi), pos)


def _grouped(m: Iteration, items: Array, callback: Value, pos: int) -> Value | None:
    """The items grouped by a callback's keys.

    None if the callback may change what is being grouped.
    """
    changes = sum(m.changes.values())
    keys: list[Value] = []

    def turn(index: Value) -> Value:
        key = m.apply(callback, UNDEFINED, array_of((m.checked(item(items)), index)), pos)
        m.check_key(key, pos)
        keys.append(key)
        return key

    run_counted(m, (0, items.hi), turn)
    if sum(m.changes.values()) != changes:
        return None
    group = many(m.new_array(some_of(items), -pos))
    groups = Map({PROTOTYPE: NULL}, join(group, ABSENT), None, items.hi, origins_of(*keys))
    return m.assembled(groups, pos)


def _array_from(m: Iteration, source: Value, mapping: Array, pos: int) -> Value:
    found: list[Value] = []
    for atom in atoms(source):
        if not is_keyed(atom) or m.items(atom, pos).hi:
            found.append(m.items(atom, pos))
        if is_keyed(atom) or isinstance(atom, Func) or kinds(atom) & (NUMERIC | BOOL):
            # Data has the items of an array, which cover those that it has by its length.
            found.append(_array_like(m, atom) if not kinds(atom) & ARRAY else BOTTOM)
    items, mapper, ways = as_array(join_all(found)), argument(mapping, 0), []
    if kinds(mapper) & NIL:
        ways.append(partial(m.new_array, items, pos))
    if kinds(mapper) & CALLABLE:
        ways.append(partial(_mapped, m, source, items, mapping, pos))
    return m.any_of([*ways])


def _array_like(m: Iteration, atom: Atom) -> Array:
    least, most = position(m.member(atom, "length"))
    map_ = m.map_in(atom) if isinstance(atom, Cell) else None
    only_length = map_ and map_.fields.keys() <= {"length"} and map_.rest is ABSENT
    array = repeated(
        m.missing(Bucket.ITEM) if only_length else m.member(atom, integer(0, INF)), most
    )
    return array._replace(lo=min(array.hi, max(0, least)))


def _mapped(m: Iteration, source: Value, items: Array, mapping: Array, pos: int) -> Value:
    """A new array of what a mapping gives for each item of the source.

    The source is read as the mapping goes, so one that the mapping changes is read anew.
    """
    results = m.temporary(EMPTY)

    def turn(index: Value) -> Value:
        value = item(items, *numbers(index))
        if pos in m.shared.growing:
            value = join(item(m.items(source, pos)), m.member(source, integer(0, INF)))
        given = array_of((m.checked(value), index))
        arrays.gather(m, results, m.apply(argument(mapping, 0), argument(mapping, 1), given, pos))
        return UNDEFINED

    m.go_over(source, (items.lo, items.hi), turn, pos, results)
    made = as_array(m.read(results))
    m.release([results.address])
    return m.new_array(made, pos)
