"""Rhai's operators, indexing and properties on abstract values. BOTTOM means an error."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable

from wfgov.lang.containers import (
    concatenated,
    field,
    item,
    joined_text,
    merged,
    or_else,
    pushed,
    with_field,
    with_item,
)
from wfgov.lang.floats import MODEST
from wfgov.lang.lattice import join, join_all
from wfgov.lang.origins import carrying, origins_of
from wfgov.lang.values import (
    ABSENT,
    ANY,
    ARRAY,
    BOOL,
    BOTTOM,
    CHAR,
    DATA,
    EITHER,
    FLOAT,
    INF,
    INT,
    MAP,
    NAN,
    NO_ORIGINS,
    NULL,
    NUMBER,
    OTHER,
    STR,
    Array,
    Atom,
    Char,
    Map,
    Range,
    Unknown,
    Value,
    atoms,
    contents,
    has,
    integer,
    kinds,
    lengths,
    numbers,
    only,
    opened,
    reason,
    times,
)

TEXTUAL = STR | CHAR
TAGS = "tags"
"""Holds the numbers that the script has hung on any value as its tag."""
GETTERS = frozenset(
    "len is_empty bytes chars tag name is_anonymous start end is_inclusive is_exclusive bits "
    "is_odd is_even is_zero is_nan is_finite is_infinite floor ceiling round int fraction "
    "elapsed".split()
)


def _divide(a: int, b: int) -> int:
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


_EXACT: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _divide,
    "%": lambda a, b: a - b * _divide(a, b),
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
}


def _arithmetic(op: str, left: Value, right: Value) -> Value:
    if isinstance(left, int) and isinstance(right, int) and op in _EXACT:
        if right == 0 and op in "/%":
            return BOTTOM
        result = _EXACT[op](left, right)
        return result if -(2**63) <= result < 2**63 else BOTTOM
    a, b = kinds(left) & (NUMBER | NAN), kinds(right) & (NUMBER | NAN)
    if not a or not b:
        return BOTTOM
    (a_lo, a_hi), (b_lo, b_hi) = numbers(left), numbers(right)
    lo, hi = -INF, INF
    # Past this size, a float's bounds would be rounded.
    modest = all(abs(end) < MODEST or abs(end) == INF for end in (a_lo, a_hi, b_lo, b_hi))
    if a & NUMBER and b & NUMBER and modest:
        if op in "+-":
            lo, hi = (a_lo + b_lo, a_hi + b_hi) if op == "+" else (a_lo - b_hi, a_hi - b_lo)
        elif op == "*":
            ends = [times(x, y) for x in (a_lo, a_hi) for y in (b_lo, b_hi)]
            lo, hi = min(ends), max(ends)
        elif op == "/" and b_lo >= 1 and a | b == INT:
            lo, hi = min(0, a_lo), max(0, a_hi // b_lo if a_hi < INF else INF)
        elif op == "%" and b_lo >= 1 and a | b == INT:
            lo, hi = 0 if a_lo >= 0 else 1 - b_hi, b_hi - 1
    if a | b == INT:
        return integer(lo, hi, reason(left, right))
    if not lo <= hi:
        lo, hi = -INF, INF
    overflows = a & b & FLOAT and min(max(-a_lo, a_hi), max(-b_lo, b_hi)) >= MODEST
    nan = NAN if (a | b) & NAN or op not in "+-" or overflows else 0
    return Unknown(FLOAT | (a & b & INT) | nan, reason(left, right), lo, hi)


def _add(left: Value, right: Value, in_place: bool) -> Value:
    b = kinds(right)
    if b == STR and not in_place:
        return joined_text(left, right)
    results = [_arithmetic("+", left, right)]
    for x in opened(left):
        if isinstance(x, Array) and in_place:
            results += (
                concatenated(x, y) if isinstance(y, Array) else pushed(x, y) for y in opened(right)
            )
            continue
        if isinstance(x, Array):
            results += (concatenated(x, y) for y in opened(right) if isinstance(y, Array))
        elif isinstance(x, Map):
            results += (merged(x, y) for y in opened(right) if isinstance(y, Map))
        if kinds(x) & TEXTUAL:
            results.append(joined_text(only(x, TEXTUAL), right))
        if kinds(x) & ~TEXTUAL and b & TEXTUAL:
            results.append(joined_text(x, only(right, TEXTUAL)))
    return join_all(results)


def integers(value: Value) -> tuple[float, float]:
    """Bounds on the integers among a value, for where a float is an error."""
    lo, hi = numbers(only(value, INT))
    return math.ceil(lo) if abs(lo) < INF else lo, math.floor(hi) if abs(hi) < INF else hi


def _range(op: str, left: Value, right: Value) -> Value:
    start = (0, 0) if left is NULL else integers(left)
    stop = (INF, INF) if right is NULL else integers(right)
    if start[0] > start[1] or stop[0] > stop[1] or (kinds(left) | kinds(right)) & ~DATA:
        return Unknown(OTHER, reason(left, right))
    if has(left, NULL) != (left is NULL) or has(right, NULL) != (right is NULL):
        return Unknown(OTHER, reason(left, right))
    extra = op == "..="
    return Range(start, (min(stop[0] + extra, 2**63), stop[1] + extra))


def binary(op: str, left: Value, right: Value, in_place: bool = False) -> Value:
    if op in ("..", "..="):
        return carrying(_range(op, left, right), origins_of(left, right))
    if op == "+" and kinds(left) == STR:
        return joined_text(left, right)
    result = _add(left, right, in_place) if op == "+" else _arithmetic(op, left, right)
    a, b = kinds(left), kinds(right)
    if op == "-" and a & STR and b & TEXTUAL:
        result = join(result, Unknown(STR, reason(left, right)))
    if op in "&|^" and a & b & BOOL:
        result = join(result, EITHER)
    if (a | b) & OTHER:  # Blobs, and the numbers that only a blob gives.
        result = join(result, Unknown(OTHER | STR | NUMBER | NAN, reason(left, right)))
    # Arrays and maps only move what they hold.
    computed = only(result, ANY & ~(ARRAY | MAP))
    if type(computed) is int or computed is BOTTOM:
        return result
    return join(result, carrying(computed, origins_of(left, right)))


def _positions(array: Array, key: Value) -> Value:
    lo, hi = integers(key)
    if lo > hi:
        return BOTTOM
    if lo == hi < 0 and array.tail is BOTTOM:
        return array.head[int(lo)] if -lo <= len(array.head) else BOTTOM
    return item(array) if lo < 0 else item(array, lo, hi)


def _part(atom: Atom, key: Value) -> Value:
    if isinstance(atom, Map):
        return or_else(field(atom, key), NULL)
    if isinstance(atom, Array):
        return _positions(atom, key)
    if isinstance(atom, str) and isinstance(key, int):
        return Char(atom[key]) if -len(atom) <= key < len(atom) else BOTTOM
    found = 0
    if kinds(key) & (INT | OTHER):
        found |= TEXTUAL if kinds(atom) & STR else 0
        found |= INT | BOOL if kinds(atom) & (INT | OTHER) else 0
    return Unknown(found, reason(atom, key), origins=origins_of(atom)) if found else BOTTOM


def member(container: Value, key: Value) -> Value:
    if isinstance(container, Map) and isinstance(key, str):
        return or_else(container.fields.get(key, container.rest), NULL)
    if isinstance(key, str) and isinstance(container, Unknown):
        return contents(container) if container.kinds & MAP else BOTTOM
    return join_all(_part(atom, key) for atom in opened(container))


def getter(container: Value, name: str) -> Value:
    """A property of something that is not a map."""
    others = only(container, ANY & ~MAP)
    if others is BOTTOM:
        return BOTTOM
    if name == "len":
        lo, hi = lengths(others)
        return integer(lo, hi, reason(others)) if lo <= hi else BOTTOM
    origins = origins_of(others) | {TAGS} if name == "tag" else origins_of(others)
    return Unknown(BOOL | NUMBER | NAN | STR | OTHER, reason(others), origins=origins)


def with_member(container: Value, key: Value, value: Value, create: bool) -> Value:
    results: list[Value] = []
    for atom in opened(container):
        if isinstance(atom, Map):
            if kinds(key) & STR:
                missing = not create and has(field(atom, key), ABSENT)
                results.append(with_field(atom, key, join(value, ABSENT) if missing else value))
        elif isinstance(atom, Array) and kinds(key) & INT:
            index = key if isinstance(key, int) else None
            if index is not None and index < 0 and atom.tail is BOTTOM:
                index += len(atom.head)
            results.append(with_item(atom, index, value))
        elif kinds(key) & (INT | OTHER) and kinds(atom) & (STR | INT | OTHER):
            # A character, a slice, a bit or a byte.
            changed = Unknown(kinds(atom) & (STR | INT | OTHER), reason(atom, key, value))
            results.append(carrying(changed, origins_of(atom, value)))
        if not isinstance(atom, Map) and isinstance(key, str) and key in GETTERS:
            results.append(atom)
    return join_all(results)


def nth(source: Value, index: Value) -> Value:
    lo, hi = numbers(index)
    results: list[Value] = []
    for atom in opened(source):
        if isinstance(atom, Range):
            last = min(atom.start[1] + hi, atom.stop[1] - 1)
            # Counting from a fixed start shows nothing of the end.
            origins = NO_ORIGINS if atom.start[0] == atom.start[1] else atom.origins
            first = atom.start[0] + lo
            results += [integer(first, last, origins=origins)] if first <= last else []
        elif isinstance(atom, Array | str):
            results.append(_part(atom, index))
        elif kinds(atom) & (STR | OTHER):
            found = CHAR | (NUMBER | NAN | BOOL if kinds(atom) & OTHER else 0)
            results.append(Unknown(found, reason(atom), origins=origins_of(atom)))
    return join_all(results)


def case_matches(value: Value, label: Value) -> tuple[bool, bool]:
    """Whether a `switch` may take a case, and whether it may pass it over."""
    takes = passes = False
    for atom in atoms(value):
        if isinstance(label, Range):
            lo, hi = numbers(atom)
            inside = kinds(atom) == INT and label.start[0] <= lo and hi < label.stop[0]
            takes |= bool(kinds(atom) & INT) and lo < label.stop[1] and hi >= label.start[0]
            takes |= bool(kinds(atom) & (OTHER | FLOAT | NAN))
            passes |= not inside
        elif isinstance(atom, Unknown | Map | Array) or isinstance(label, Unknown | Map | Array):
            takes, passes = takes or bool(kinds(atom) & kinds(label)), True
        else:
            same = type(atom) is type(label) and atom == label
            takes, passes = takes or same, passes or not same
    return takes, passes
