"""Rhai's standard library on abstract values, apart from the functions that take a callback.

Common functions are worked out. The rest are known only by what they can return and change.
"""

from __future__ import annotations

from collections.abc import Callable

from wfgov.lang.containers import (
    field,
    joined_text,
    merged,
    or_else,
    pushed,
    repeated,
    with_field,
    within,
    words,
)
from wfgov.lang.lattice import join, join_all
from wfgov.lang.origins import carrying, origins_of
from wfgov.lang.rhai.arrays import Effect, as_array, mixed_in, on_array
from wfgov.lang.rhai.operators import integers, member
from wfgov.lang.values import (
    ABSENT,
    ARRAY,
    BOOL,
    BOTTOM,
    CHAR,
    DATA,
    EITHER,
    EMPTY,
    FLOAT,
    FUNC,
    INF,
    INT,
    MAP,
    NAN,
    NIL,
    NULL,
    NUMBER,
    OTHER,
    STR,
    Array,
    Atom,
    Char,
    Map,
    Origins,
    Range,
    Unknown,
    Value,
    array_of,
    atoms,
    boolean,
    has,
    integer,
    kinds,
    lengths,
    numbers,
    only,
    opened,
    other_keys,
    reason,
)

_SCALAR = BOOL | NUMBER | NAN
_RETURNS = {
    name: found
    for found, names in {
        NIL: "print debug sleep set_tag for_each",
        BOOL: "is_odd is_even is_zero is_nan is_finite is_infinite is_anonymous is_inclusive "
        "is_exclusive is_shared is_def_var is_def_fn starts_with ends_with get_bit",
        INT: "parse_int to_int sign bytes tag start end get_bits parse_le_int parse_be_int "
        "index_of",
        NUMBER | NAN: "abs acos acosh asin asinh atan atanh ceiling cos cosh exp floor fraction "
        "hypot int ln log parse_float round sin sinh sqrt tan tanh to_degrees to_float to_radians "
        "E PI elapsed parse_le_float parse_be_float",
        STR: "to_string to_debug to_json to_hex to_octal to_binary as_string name sub_string",
        STR | CHAR: "to_upper to_lower",
        OTHER: "blob to_blob chars bits range timestamp",
        ARRAY | OTHER: "to_chars to_array split split_rev get_fn_metadata_list keys values extract",
        DATA: "get",
    }.items()
    for name in names.split()
}
CHANGING = frozenset(
    "push append insert pad pop shift remove clear truncate chop reverse splice split dedup sort "
    "sort_desc order order_desc drain retain set mixin fill_with take trim make_upper make_lower "
    "crop replace set_bit set_bits write_le write_be write_utf8 write_ascii".split()
)
"""These may change their first argument."""
NAMES = CHANGING | {*_RETURNS, "len", "is_empty", "contains", "type_of", "min", "max"}
_NOT_FOR_TEXT = frozenset({"shift", "extract", "drain", "keys", "values"})
"""A string has none of these, so a list from `args` that survives one is no string."""
_MEASURES = frozenset({"len", "is_empty", "type_of"})
"""These give none of their operand's data."""
TYPE_NAMES = {
    "()": NIL,
    "bool": BOOL,
    "i64": INT,
    "f64": FLOAT | NAN,
    "string": STR,
    "char": CHAR,
    "array": ARRAY,
    "map": MAP,
    "Fn": FUNC,
}


def apply(name: str, args: list[Value]) -> Effect:
    """Call a function of NAMES. The result is BOTTOM if the call is sure to fail."""
    if not args:
        return Effect(Unknown(_RETURNS[name], reason()) if name in _RETURNS else BOTTOM)
    first, rest = args[0], args[1:]
    if name in _FOR_ANY_TYPE and (result := _FOR_ANY_TYPE[name](first, rest)) is not None:
        return Effect(result if name in _MEASURES else carrying(result, origins_of(*args)))
    if name == "take":
        return Effect(first, NULL)
    results, changed = [], []
    for atom in opened(first):
        effect = None
        if isinstance(atom, Array):
            effect = on_array(name, atom, rest)
        elif isinstance(atom, Map):
            effect = _on_map(name, atom, rest)
        elif isinstance(atom, str) and atom.isascii():
            effect = _on_text(name, atom, rest)
        effect = effect or _derived(_roughly(name, atom, rest), origins_of(atom, *rest))
        if effect.result is not BOTTOM:
            results.append(effect.result)
            changed.append(atom if effect.changed is None else effect.changed)
    return Effect(join_all(results), join_all(changed) if name in CHANGING and changed else None)


def _derived(effect: Effect, origins: Origins) -> Effect:
    """The effect of a call that computes, and does not just move what it is given."""
    result, changed = effect
    return Effect(carrying(result, origins), changed and carrying(changed, origins))


def _length(value: Value, rest: list[Value]) -> Value:
    lo, hi = lengths(value)
    return integer(lo, hi, reason(value)) if lo <= hi and not rest else BOTTOM


def _is_empty(value: Value, _: list[Value]) -> Value:
    lo, hi = lengths(value)
    return boolean(lo == 0, hi > 0)


def _type_of(value: Value, _: list[Value]) -> Value:
    found = kinds(value)
    if found & OTHER:
        return Unknown(STR, reason(value))
    return join_all(name for name, bits in TYPE_NAMES.items() if bits & found)


def _extreme(pick: Callable[[float, float], float]) -> Callable[[Value, list[Value]], Value]:
    def choose(value: Value, rest: list[Value]) -> Value:
        if len(rest) != 1:
            return BOTTOM
        a, b = kinds(value), kinds(rest[0])
        (a_lo, a_hi), (b_lo, b_hi) = numbers(value), numbers(rest[0])
        why, result = reason(value, *rest), BOTTOM
        if (a | b) & (NAN | OTHER):
            return Unknown(DATA, why)
        if a & NUMBER and b & NUMBER:
            lo, hi = pick(a_lo, b_lo), pick(a_hi, b_hi)
            number = Unknown(NUMBER, why, lo, hi) if (a | b) & FLOAT else integer(lo, hi, why)
            return join(
                number, Unknown(a & b & (STR | CHAR), why) if a & b & (STR | CHAR) else result
            )
        return Unknown(STR | CHAR, why) if a & b & (STR | CHAR) else result

    return choose


def _range(start: Value, rest: list[Value]) -> Value | None:
    if len(rest) == 1 and kinds(start) & INT and kinds(rest[0]) & INT:
        return Range(integers(start), integers(rest[0]))
    if len(rest) == 2 and kinds(start) == INT and isinstance(rest[1], int) and rest[1] > 0:
        lo, hi = numbers(start)[0], numbers(rest[0])[1]
        return Unknown(
            OTHER,
            reason(*rest),
            size=max(0, (hi - lo + rest[1] - 1) // rest[1]) if hi - lo < INF else INF,
        )
    return None


_FOR_ANY_TYPE: dict[str, Callable[[Value, list[Value]], Value | None]] = {
    "len": _length,
    "is_empty": _is_empty,
    "type_of": _type_of,
    "to_string": lambda value, _: value if kinds(value) == STR else joined_text("", value),
    "min": _extreme(min),
    "max": _extreme(max),
    "range": _range,
}


def _roughly(name: str, atom: Atom, rest: list[Value]) -> Effect:
    """What a call can do at most, where nothing better is known."""
    why, found = reason(atom, *rest), kinds(atom)
    # JSON's other kinds have none of the functions that are singled out for strings.
    is_text = found & (STR | CHAR | OTHER) == STR
    if name == "contains":
        return Effect(EITHER if found & (STR | OTHER) else BOTTOM)
    if name in ("to_upper", "to_lower", "sub_string") and found & (STR | CHAR):
        return Effect(Unknown(found & (STR | CHAR), why, text=words(atom)))
    if is_text and (name in _NOT_FOR_TEXT or (name == "remove" and _is_index(rest))):
        return Effect(BOTTOM)
    if name == "extract" and found == MAP:
        return Effect(BOTTOM)
    if name == "pop" and is_text and not rest:
        size = lengths(atom)[1]
        shorter = Unknown(STR, why, size=max(0, size - 1), text=words(atom))
        return Effect(Unknown(NIL | CHAR, why) if size else NULL, shorter)
    if name in ("split", "split_rev") and not found & OTHER:
        return Effect(repeated(Unknown(STR, why), INF) if found & STR else BOTTOM)
    if name not in CHANGING:
        return Effect(Unknown(_RETURNS[name], why) if name in _RETURNS else BOTTOM)
    changeable = found & (STR | CHAR | OTHER | (INT if name.startswith("set_bit") else 0))
    if not changeable:
        return Effect(BOTTOM)
    size = lengths(atom)[1] if name in ("truncate", "trim", "crop") else INF
    if name == "truncate" and rest:
        size = min(size, max(0, integers(rest[0])[1]))
    text = words(atom) + (words(rest[0]) if name == "append" and rest else "")
    result = Unknown(NIL | CHAR | STR | (INT | OTHER if found & OTHER else 0), why)
    return Effect(result, Unknown(changeable, why, size=size, text=text))


def _is_index(rest: list[Value]) -> bool:
    return len(rest) == 1 and kinds(rest[0]) == INT


def _on_text(name: str, text: str, rest: list[Value]) -> Effect | None:
    args = [arg.text if isinstance(arg, Char) else arg for arg in rest]
    match name, *args:
        case ("to_lower" | "to_upper" | "make_lower" | "make_upper",):
            recased = text.lower() if name.endswith("lower") else text.upper()
            return Effect(recased) if name.startswith("to") else Effect(NULL, recased)
        case ("trim",):
            return Effect(NULL, text.strip(" \t\n\r\v\f"))
        case ("clear",):
            return Effect(NULL, "")
        case "append", value:
            return Effect(NULL, joined_text(text, value))
        case "replace", str(old), str(new) if old and len(text) * len(new) < 1 << 20:
            return Effect(NULL, text.replace(old, new))
        case "contains" | "starts_with" | "ends_with", str(part):
            tests = {"c": text.__contains__, "s": text.startswith, "e": text.endswith}
            found = tests[name[0]](part)
            return Effect(boolean(found, not found))
        case "index_of", str(part) if text:
            return Effect(text.find(part))
        case "split", str(separator) if separator and text.count(separator) < 256:
            return Effect(array_of(tuple(text.split(separator))))
        case "sub_string", int(start) if start >= 0:
            return Effect(text[start:])
        case "sub_string", int(start), int(length) if start >= 0:
            return Effect(text[start : start + max(0, length)])
        case "truncate", int(length):
            return Effect(NULL, text[: max(0, length)])
    return None


def _on_map(name: str, map_: Map, rest: list[Value]) -> Effect | None:
    match name, *rest:
        case "get", key:
            return Effect(member(map_, key))
        case "set", key, value:
            return Effect(NULL, with_field(map_, key, value))
        case "remove", key:
            return Effect(or_else(field(map_, key), NULL), with_field(map_, key, ABSENT))
        case ("clear",):
            return Effect(NULL, Map({}, ABSENT, map_.site))
        case "contains", key:
            found = field(map_, key)
            return Effect(boolean(found is not ABSENT, has(found, ABSENT)))
        case "mixin" | "fill_with", other:
            maps = [atom for atom in opened(other) if isinstance(atom, Map)]
            pairs = ((map_, x) if name == "mixin" else (x, map_) for x in maps)
            changed = join_all(merged(*pair)._replace(site=map_.site) for pair in pairs)
            return Effect(NULL if maps else BOTTOM, changed)
        case ("keys" | "values",):
            return Effect(_entries(map_, name == "keys"))
    return Effect(BOTTOM) if name in CHANGING else None


def _entries(map_: Map, keys: bool) -> Array:
    array = EMPTY
    for key, value in sorted(map_.fields.items(), key=lambda entry: entry[0].encode()):
        if value is not ABSENT:
            longer = pushed(array, key if keys else or_else(value, BOTTOM))
            array = as_array(join(array, longer)) if has(value, ABSENT) else longer
    if map_.rest is ABSENT:
        return array
    any_key = Unknown(STR, reason(map_.rest), origins=map_.key_origins)
    more = any_key if keys else or_else(map_.rest, BOTTOM)
    return mixed_in(array, more, other_keys(map_))


def of_type(value: Value, names: Value) -> Value:
    """The part of a value whose `type_of` is one of the names."""
    if not all(isinstance(name, str) for name in atoms(names)):
        return value
    wanted = OTHER
    for name in atoms(names):
        wanted |= TYPE_NAMES.get(str(name), 0)
    typed = only(value, wanted)
    return within(typed, *integers(typed)) if kinds(typed) & NUMBER == INT else typed
