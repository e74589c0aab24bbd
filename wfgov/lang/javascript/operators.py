"""JavaScript's operators and conversions on abstract values."""

from __future__ import annotations

import math

from wfgov.lang.conditions import equality
from wfgov.lang.containers import joined_text
from wfgov.lang.javascript.standard import HOLDERS, INTRINSICS, NOT_FUNCTIONS
from wfgov.lang.lattice import join, join_all
from wfgov.lang.origins import carrying, origins_of
from wfgov.lang.values import (
    ARRAY,
    BOOL,
    BOTTOM,
    EITHER,
    FALSE,
    FLOAT,
    FUNC,
    HOLDS_FUNC,
    INF,
    INT,
    MAP,
    NAN,
    NIL,
    NULL,
    NUMBER,
    OTHER,
    STR,
    TRUE,
    UNDEFINED,
    Atom,
    Func,
    Symbol,
    Unknown,
    Value,
    atoms,
    boolean,
    integer,
    kinds,
    numbers,
    only,
    reason,
    times,
    union,
)

NUMERIC = NUMBER | NAN
OBJECTS = ARRAY | MAP | FUNC | OTHER
_TYPES = {
    "undefined": NIL,
    "boolean": BOOL,
    "number": NUMERIC,
    "string": STR,
    # An object that is not followed is of the kind OTHER, whatever it is.
    "function": FUNC | OTHER,
    "object": NIL | OBJECTS,
    "bigint": OTHER,
    "symbol": OTHER,
}


def truth(value: Value) -> tuple[Value, Value]:
    true: list[Atom] = []
    false: list[Atom] = []
    for atom in atoms(value):
        if type(atom) is not Unknown:
            is_false = (
                atom is not TRUE
                if isinstance(atom, Symbol)
                else isinstance(atom, str | int) and not atom
            )
            (false if is_false else true).append(atom)
        elif atom.kinds == INT and not atom.lo <= 0 <= atom.hi:
            true.append(atom)
        elif atom.kinds == INT:
            lo, hi = atom.lo + (atom.lo == 0), atom.hi - (atom.hi == 0)
            true.append(integer(lo, hi, atom.why, atom.origins))
            false.append(0)
        else:
            true += [atom] if atom.kinds & ~(NIL | NAN) else []
            false += [atom] if atom.kinds & ~(ARRAY | MAP | FUNC | HOLDS_FUNC) else []
    return value if true and not false else union(true), value if false and not true else union(
        false
    )


def falsy(value: Value) -> Value:
    """The same as `truth`'s second part, but as the few values that it can really be."""
    parts: list[Value] = []
    for atom in atoms(truth(value)[1]):
        if type(atom) is Unknown:
            options: list[tuple[int, Value]] = [
                (NIL, NULL),
                (NIL, UNDEFINED),
                (BOOL, FALSE),
                (STR, ""),
                (NUMBER, 0),
                (OTHER, Unknown(OTHER, atom.why, origins=atom.origins)),
                (NAN, Unknown(NAN, atom.why)),
            ]
            parts += (option for bits, option in options if atom.kinds & bits)
        else:
            parts.append(atom)
    return join_all(parts)


def type_of(value: Value) -> Value:
    names: list[Value] = []
    for atom in atoms(value):
        target = atom.target if type(atom) is Func else None
        if atom is NULL or target in NOT_FUNCTIONS or target in HOLDERS:
            names.append("object")
        elif target in INTRINSICS:
            names += ["object", "function"]
        elif atom is UNDEFINED or type(atom) is Func:
            names.append("undefined" if atom is UNDEFINED else "function")
        else:
            names += (name for name, bits in _TYPES.items() if bits & kinds(atom))
    return join_all(names)


def of_type(value: Value, names: Value) -> Value:
    wanted = 0
    for name in atoms(names):
        wanted |= _TYPES.get(str(name), 0)
    return only(value, wanted)


def text(value: Value) -> Value:
    return value if kinds(value) == STR else joined_text("", value, "null")


def number(value: Value) -> Value:
    """What a value converts to. A BigInt counts as a number."""
    if not kinds(value) & ~NUMERIC:
        return value
    return join_all(map(_number, atoms(value)))


def _number(atom: Atom) -> Value:
    if not kinds(atom) & ~NUMERIC:
        return atom
    if atom is TRUE or atom is FALSE or atom is NULL:
        return int(atom is TRUE)
    if atom is UNDEFINED:
        return Unknown(NAN, reason())
    if type(atom) is Unknown:
        most = max(atom.converted, atom.hi if atom.kinds & NUMBER else -INF)
        return Unknown(NUMERIC, atom.why, hi=most, origins=atom.origins)
    return Unknown(NUMERIC, reason())


def within(lo: float, hi: float, found: int, why: str) -> Value:
    """A number of the given kinds, as far as its bounds survive rounding."""
    if not lo <= hi or any(2**31 < abs(end) < INF for end in (lo, hi)):
        return Unknown(NUMERIC, why)
    return integer(lo, hi, why) if found == INT else Unknown(found | NUMBER, why, lo, hi)


def arithmetic(op: str, left: Value, right: Value) -> Value:
    result = _arithmetic(op, number(left), number(right))
    may_be_big = (kinds(left) | kinds(right)) & OTHER
    result = join(result, Unknown(OTHER, reason(left, right))) if may_be_big else result
    return result if type(result) is int else carrying(result, origins_of(left, right))


def _arithmetic(op: str, left: Value, right: Value) -> Value:
    found, why = kinds(left) | kinds(right), reason(left, right)
    (a_lo, a_hi), (b_lo, b_hi) = numbers(left), numbers(right)
    if a_lo > a_hi or b_lo > b_hi:
        return Unknown(NUMERIC, why)
    a_open, b_open = INF in (-a_lo, a_hi), INF in (-b_lo, b_hi)
    # Infinity less infinity, or times zero, is NaN.
    endless = found & FLOAT and a_open and b_open
    # A counter stays a whole number, but one that is doubled again and again reaches Infinity.
    if (a_open and b_open and op in "+-") or ((a_open or b_open) and op == "*"):
        found |= FLOAT
    if op in ("+", "-"):
        lo, hi = (a_lo + b_lo, a_hi + b_hi) if op == "+" else (a_lo - b_hi, a_hi - b_lo)
        return within(lo, hi, found | (NAN if endless else 0), why)
    if op == "*":
        ends = [times(x, y) for x in (a_lo, a_hi) for y in (b_lo, b_hi)]
        return within(min(ends), max(ends), found | (NAN if found & FLOAT else 0), why)
    if op == "/" and a_lo >= 0 and 0 < b_lo <= b_hi < INF:
        whole = isinstance(left, int) and isinstance(right, int) and not left % right
        return within(a_lo / b_hi, a_hi / b_lo, INT if whole else found | FLOAT, why)
    if op == "%" and found == INT and a_lo >= 0 and b_lo >= 1:
        exact = isinstance(left, int) and isinstance(right, int)
        return int(a_lo % b_lo) if exact else integer(0, min(a_hi, b_hi - 1), why)
    return Unknown(INT if op in ("&", "|", "^", "<<", ">>", ">>>") else NUMERIC, why)


def add(left: Value, right: Value) -> Value:
    a, b = kinds(left), kinds(right)
    if STR in (a, b):
        return joined_text(left, right, "null")
    textual = STR | OBJECTS
    result = joined_text(left, right, "null") if (a | b) & textual else BOTTOM
    return join(result, arithmetic("+", left, right)) if a & ~STR and b & ~STR else result


def rounded(name: str, value: Value) -> Value:
    value = number(value)
    lo, hi = numbers(value)
    if kinds(value) == INT or lo > hi:
        return value
    low, high = (
        (math.ceil if name == "ceil" else math.floor),
        (math.floor if name == "floor" else math.ceil),
    )
    finite = math.isfinite(lo) and math.isfinite(hi)
    # A quotient's bounds may be a rounding error off.
    lo, hi = (
        (low(lo - 1e-9) if math.isfinite(lo) else lo),
        (high(hi + 1e-9 * (lo != hi or hi % 1 > 0)) if math.isfinite(hi) else hi),
    )
    return within(
        lo, hi, INT if finite and not kinds(value) & NAN else NUMBER | kinds(value), reason(value)
    )


def loosely_equal(left: Value, right: Value) -> Value:
    a, b = kinds(left), kinds(right)
    if NIL in (a, b):
        other = b if a == NIL else a
        return boolean(bool(other & NIL), other != NIL)
    return boolean(*equality(left, right)) if a == b and a in (STR, INT, BOOL) else EITHER
