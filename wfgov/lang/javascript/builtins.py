"""JavaScript's global functions, and the methods of strings and numbers."""

from __future__ import annotations

import json
from functools import partial
from typing import TYPE_CHECKING, Any

from wfgov.lang.containers import field, item, repeated, some_of, with_field, words
from wfgov.lang.javascript import operators
from wfgov.lang.javascript.arrays import Methods, argument, as_array, sliced
from wfgov.lang.javascript.objects import PLAIN
from wfgov.lang.javascript.operators import NUMERIC, text
from wfgov.lang.lattice import join, join_all
from wfgov.lang.loops import run_counted
from wfgov.lang.values import (
    ABSENT,
    ARRAY,
    BOOL,
    BOTTOM,
    COMPUTED,
    FALSE,
    FLOAT,
    FUNC,
    INF,
    INT,
    MAP,
    NAN,
    NIL,
    NULL,
    OTHER,
    STR,
    TRUE,
    UNDEFINED,
    Array,
    Atom,
    Cell,
    Map,
    Unknown,
    Value,
    array_of,
    atoms,
    boolean,
    kinds,
    numbers,
    only,
    reason,
)

if TYPE_CHECKING:
    from wfgov.lang.javascript.machine import JavaScriptMachine

ERRORS = frozenset({"Error", "TypeError", "RangeError", "SyntaxError", "ReferenceError"})
_FLOATS = (
    "Math.PI Math.E Number.MAX_SAFE_INTEGER Number.MIN_SAFE_INTEGER Number.EPSILON "
    "Number.MAX_VALUE Number.POSITIVE_INFINITY Number.NEGATIVE_INFINITY"
)
CONSTANTS: dict[str, Value] = {
    "Infinity": Unknown(FLOAT, COMPUTED, INF, INF),
    "NaN": Unknown(NAN, COMPUTED),
    **dict.fromkeys(_FLOATS.split(), Unknown(FLOAT, COMPUTED)),
}
_GIVES = {
    name: found
    for found, names in {
        BOOL: "isNaN isFinite Number.isInteger Number.isFinite Number.isNaN Number.isSafeInteger "
        "Object.hasOwn Object.is Object.isFrozen",
        NUMERIC: (
            "parseInt parseFloat Number.parseInt Number.parseFloat Date.now Date.parse Date.UTC"
        ),
        STR: "encodeURIComponent decodeURIComponent encodeURI decodeURI String.fromCharCode "
        "String.fromCodePoint String.raw",
        PLAIN: (
            "clearTimeout console.log console.info console.warn console.error console.debug Date"
        ),
        OTHER: "RegExp BigInt",
    }.items()
    for name in names.split()
}
GLOBALS = (
    ERRORS
    | frozenset(
        "Array Boolean JSON Map Math Number Object Promise Set String WeakMap WeakSet "
        "console setTimeout "
        "structuredClone".split()
    )
    | {name for name in _GIVES if "." not in name}
)
_METHOD_GIVES = {
    name: found
    for found, names in {
        BOOL: (
            "includes startsWith endsWith test has hasOwnProperty isPrototypeOf "
            "propertyIsEnumerable"
        ),
        INT: "indexOf lastIndexOf search localeCompare",
        NUMERIC: "charCodeAt getTime getFullYear getMonth getDate getDay getHours getMinutes",
        STR: "trim trimStart trimEnd toLowerCase toUpperCase toLocaleLowerCase toLocaleUpperCase "
        "padStart padEnd repeat substring substr charAt normalize replace replaceAll toString "
        "toFixed toPrecision toLocaleString toISOString slice concat",
        PLAIN: "match matchAll exec at codePointAt",
    }.items()
    for name in names.split()
}


def plain_method(
    m: JavaScriptMachine, receiver: Atom, name: str, args: Array, pos: int
) -> Value | None:
    """A method that changes nothing of its receiver. None if there is none of that name."""
    first, why = argument(args, 0), reason(receiver, *args.head, args.tail)
    if isinstance(receiver, str) and args.tail is BOTTOM and receiver.isascii():
        exact = _on_text(receiver, name, list(args.head))
        if exact is not None:
            return m.new_array(exact, pos) if isinstance(exact, Array) else exact
    if name == "split":
        return m.new_array(
            repeated(join(Unknown(STR, why), BOTTOM if kinds(first) == STR else UNDEFINED), INF),
            pos,
        )
    if name.startswith("replace") and (callback := only(argument(args, 1), FUNC)) is not BOTTOM:
        matched = repeated(Unknown(PLAIN, why), INF)
        run_counted(m, (0, INF), lambda _: m.apply(callback, UNDEFINED, matched, pos))
    if name not in _METHOD_GIVES:
        return None
    keeps_words = name.startswith(("trim", "replace", "pad", "slice", "to"))
    return (
        Unknown(_METHOD_GIVES[name], why, text=words(receiver))
        if keeps_words
        else Unknown(_METHOD_GIVES[name], why)
    )


def _on_text(value: str, name: str, args: list[Value]) -> Value | None:
    match name, *args:
        case ("toLowerCase" | "toUpperCase",):
            return value.lower() if name == "toLowerCase" else value.upper()
        case ("trim" | "toString",):
            return value.strip(" \t\n\r\v\f") if name == "trim" else value
        case "includes" | "startsWith" | "endsWith", str(part):
            found = {"i": value.__contains__, "s": value.startswith, "e": value.endswith}[name[0]](
                part
            )
            return boolean(found, not found)
        case "slice", int(start):
            return value[start:]
        case "slice", int(start), int(end):
            return value[start:end]
        case "split", str(separator) if separator and value.count(separator) < 256:
            return array_of(tuple(value.split(separator)))
        case "replace" | "replaceAll", str(old), str(new) if (
            old and "$" not in new and len(new) < 256
        ):
            return value.replace(old, new, 1 if name == "replace" else -1)
    return None


def call(m: JavaScriptMachine, name: str, args: Array, pos: int) -> Value | None:
    """None if the function is not known."""
    first = argument(args, 0)
    if name in _GIVES:
        return Unknown(_GIVES[name], reason(*args.head, args.tail))
    owner, _, short = name.partition(".")
    if owner == "Math":
        return _math(short, args)
    if owner == "Object" and short:
        return _object(m, short, args, pos)
    if name in ERRORS:
        # Its `cause`, or a subclass's fields, may hold any of the arguments.
        error = Unknown(MAP, "an error")
        m.put_in_unknown(
            error, Unknown(STR, ""), join(item(args), m.member(item(args), "cause")), pos
        )
        return error
    match name:
        case "String":
            return text(first) if args.lo else join("", text(first))
        case "Number":
            return operators.number(first) if args.lo else Unknown(NUMERIC, reason(first))
        case "Boolean":
            return boolean(*(part is not BOTTOM for part in operators.truth(first)))
        case "Array.isArray":
            return boolean(bool(kinds(first) & ARRAY), kinds(first) != ARRAY)
        case "Array.of":
            return m.new_array(args, pos)
        case "Array":
            most = numbers(first)[1]
            holes = repeated(UNDEFINED, max(0, most))
            sure = args.hi == args.lo == 1 and kinds(first) == INT
            return m.new_array(
                holes._replace(lo=min(holes.hi, max(0, numbers(first)[0])))
                if sure
                else as_array(join(holes, args)),
                pos,
            )
        case "Array.from":
            return _array_from(m, first, sliced(args, 1, UNDEFINED), pos)
        case "Set" | "WeakSet":
            return m.allocate("set", pos, some_of(m.items(first, pos)))
        case "Map" | "WeakMap":
            pairs = m.items(first, pos)
            entries = join_all(_pair(m, x, pos) for x in atoms(item(pairs)))
            return m.allocate("map", pos, repeated(entries, pairs.hi))
        case "JSON.stringify" if not kinds(argument(args, 1)) & FUNC:
            return join(
                Unknown(STR, reason(first)), BOTTOM if isinstance(first, Cell) else UNDEFINED
            )
        case "JSON.parse" if args.hi < 2:
            return _parsed(m, first, pos)
        case "structuredClone":
            return Unknown(PLAIN, "a copy")
    return None


def _pair(m: JavaScriptMachine, entry: Value, pos: int) -> Array:
    both = m.items(entry, pos)
    return array_of((argument(both, 0), argument(both, 1)))


def _math(name: str, args: Array) -> Value:
    values = [operators.number(value) for value in args.head]
    if name in ("floor", "ceil", "round", "trunc"):
        return operators.rounded(name, argument(args, 0))
    found = kinds(join_all(values))
    if (
        name not in ("min", "max")
        or args.tail is not BOTTOM
        or not all(kinds(x) & ~NAN for x in values)
        or not values
    ):
        return Unknown(NUMERIC, reason(*values))
    lows, highs = zip(*map(numbers, values), strict=True)
    pick = min if name == "min" else max
    return operators.within(pick(lows), pick(highs), found, reason(*values))


def _object(m: JavaScriptMachine, name: str, args: Array, pos: int) -> Value | None:
    first = argument(args, 0)
    if name in ("keys", "values", "entries"):
        return m.new_array(m.entries(first, name, -pos), pos)
    if name in ("freeze", "seal"):
        # A later write may fail silently, so none is final.
        return join_all(m.many(atom) for atom in atoms(first))
    if name == "create" and first is NULL and args.hi == 1:
        return m.new_object(Map({}, ABSENT, None), pos)
    if name == "fromEntries":
        pairs, map_ = m.items(first, pos), Map({}, ABSENT, None)
        for entry in pairs.head:
            key, value = _pair(m, entry, pos).head
            map_ = with_field(map_, text(key), value)
        for atom in atoms(pairs.tail):
            key, value = _pair(m, atom, pos).head
            map_ = with_field(map_, text(key), join(field(map_, text(key)), value))
        return m.new_object(map_, pos)
    if name != "assign":
        return None
    sources = sliced(args, 1, UNDEFINED)
    for source in (
        *sources.head,
        *([join(sources.tail, UNDEFINED)] if sources.tail is not BOTTOM else []),
    ):
        for atom in atoms(first):
            if isinstance(atom, Cell) and atom.kind == "object":
                m.store(atom, m.spread(m.map_in(atom), source), weak=len(atoms(first)) > 1)
            else:
                given = m.fields(source)
                m.put(
                    atom,
                    Unknown(STR, reason(source)),
                    join_all((*given.fields.values(), given.rest)),
                    pos,
                )
    return first


def _array_from(m: JavaScriptMachine, source: Value, mapping: Array, pos: int) -> Value:
    arrays: list[Value] = []
    for atom in atoms(source):
        if isinstance(atom, Cell) and atom.kind == "object":
            length, map_ = operators.number(m.member(atom, "length")), m.map_in(atom)
            lo, hi = numbers(length)
            each = (
                UNDEFINED
                if map_.fields.keys() <= {"length"} and map_.rest is ABSENT
                else m.member(atom, Unknown(STR, ""))
            )
            array = repeated(each, max(0, hi) // 1 if hi < INF else INF)
            arrays.append(
                array._replace(lo=min(array.hi, max(0, lo))) if kinds(length) == INT else array
            )
        else:
            arrays.append(m.items(atom, pos))
    items = as_array(join_all(arrays))
    mapper, ways = argument(mapping, 0), []
    if kinds(mapper) & NIL:
        ways.append(partial(m.new_array, items, pos))
    mapped = Methods(m, m.new_array(items, -pos), mapping, False, pos).each
    return m.either(ways if mapper is UNDEFINED else [*ways, mapped])


def _parsed(m: JavaScriptMachine, source: Value, pos: int) -> Value:
    try:
        return _from_json(m, json.loads(source if isinstance(source, str) else ""), pos)
    except ValueError:
        return Unknown(PLAIN, reason(source))


def _from_json(m: JavaScriptMachine, data: Any, pos: int) -> Value:
    if isinstance(data, dict):
        fields = {key: _from_json(m, x, pos) for key, x in data.items()}
        return m.new_object(Map(fields, ABSENT, None), pos)
    if isinstance(data, list):
        return m.new_array(array_of(tuple(_from_json(m, x, pos) for x in data)), pos)
    if data is None or isinstance(data, bool):
        return NULL if data is None else TRUE if data else FALSE
    if isinstance(data, str) or (isinstance(data, int) and abs(data) < 2**31):
        return data
    return Unknown(FLOAT, COMPUTED)
