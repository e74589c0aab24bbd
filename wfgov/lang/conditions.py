"""Comparisons, and what each outcome of one says about its operands."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

from wfgov.lang import floats
from wfgov.lang.containers import within
from wfgov.lang.lattice import join_all
from wfgov.lang.machine import Machine
from wfgov.lang.state import Fork, Place, Span, State
from wfgov.lang.values import (
    BOTTOM,
    CHAR,
    FLOAT,
    INF,
    INT,
    NAN,
    NULL,
    NUMBER,
    STR,
    Atom,
    Char,
    Symbol,
    Union,
    Unknown,
    Value,
    atoms,
    kinds,
    numbers,
    only,
    union,
    without,
)

_NEGATED = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}
MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}


class Subject(NamedTuple):
    """What a tested expression reads, so that the test can narrow it."""

    place: Place
    narrow: Callable[[Value, Value], Value]
    """From the place's value and what the expression must give, to the place's new value."""


def itself(_: Value, result: Value) -> Value:
    return result


def fork_on(m: Machine, holds: bool, fails: bool) -> Fork:
    if holds and fails:
        return m.fork(), m.state
    return (m.state, None) if holds else (None, m.state)


def narrow(m: Machine, state: State | None, subject: Subject, result: Value) -> None:
    if state is not None and result is not BOTTOM:
        m.resume(state)
        value = subject.narrow(m.read(subject.place), result)
        if value is not BOTTOM:
            m.assume(state, subject.place, value)


def _comparable(a: int, b: int) -> bool:
    """Whether values of these kinds can be equal, in a language that does not coerce."""
    return bool(a & b or (a & NUMBER and b & NUMBER) or (a & (STR | CHAR) and b & (STR | CHAR)))


def _plain(atom: Atom) -> str | int | Symbol | None:
    if type(atom) is Char:
        return atom.text
    return atom if isinstance(atom, str | int | Symbol) else None


def equality(left: Value, right: Value) -> tuple[bool, bool]:
    """Whether two values may be equal, and whether they may differ."""
    if isinstance(right, Symbol):
        if isinstance(left, Symbol):
            return left is right, left is not right
        if right is NULL or type(left) is not Union:
            return bool(kinds(left) & kinds(right)), True
    same = differ = False
    for a in atoms(left):
        for b in atoms(right):
            x, y = _plain(a), _plain(b)
            if x is not None and y is not None:
                same, differ = same or x == y, differ or x != y
            else:
                differ = True
                if kinds(a) == INT == kinds(b):
                    (a_lo, a_hi), (b_lo, b_hi) = numbers(a), numbers(b)
                    same = same or (a_lo <= b_hi and b_lo <= a_hi)
                else:
                    same = same or _comparable(kinds(a), kinds(b))
            if same and differ:
                return True, True
    return same, differ


def if_equal(value: Value, other: Value, tolerant: bool = False) -> Value:
    """The part of a value that can equal another. For `tolerant`, see `floats`."""
    if isinstance(other, Symbol):
        return other
    parts: list[Value] = []
    for atom in atoms(value):
        for candidate in atoms(other):
            if not equality(atom, candidate)[0]:
                continue
            if type(atom) is not Unknown:
                parts.append(atom)
            elif isinstance(candidate, int):
                span: Span = candidate, candidate
                if tolerant and atom.kinds & FLOAT:
                    span = -floats.reach(-candidate), floats.reach(candidate)
                parts.append(within(only(atom, NUMBER), *span))
            elif isinstance(candidate, Symbol) or (
                isinstance(candidate, str) and (len(candidate) != 1 or not atom.kinds & CHAR)
            ):
                parts.append(candidate)
            else:
                parts.append(atom)
    return join_all(parts)


def if_unequal(value: Value, other: Value) -> Value:
    if isinstance(other, Symbol):
        return without(value, other)
    parts = [atom for atom in atoms(value) if equality(atom, other)[1]]
    value = value if len(parts) == len(atoms(value)) else union(parts)
    if isinstance(other, int) and kinds(value) == INT:
        lo, hi = numbers(value)
        return within(value, lo + (lo == other), hi - (hi == other))
    return value


def ordering(op: str, left: Value, right: Value) -> tuple[bool, bool]:
    """Whether `left op right` may hold, and whether it may fail."""
    if (kinds(left) | kinds(right)) != INT:
        return True, True
    (a_lo, a_hi), (b_lo, b_hi) = numbers(left), numbers(right)
    if op in (">", ">="):
        a_lo, a_hi, b_lo, b_hi = b_lo, b_hi, a_lo, a_hi
    if op in ("<", ">"):
        return a_lo < b_hi, a_hi >= b_lo
    return a_lo <= b_hi, a_hi > b_lo


def if_ordered(value: Value, op: str, other: Value, holds: bool, tolerant: bool = False) -> Value:
    """The part of a value for which `value op other` holds, or fails."""
    if holds:
        # Values of different kinds are never in order, and NaN is in order with nothing.
        if not kinds(other) & ~(NUMBER | NAN):
            value = only(value, NUMBER)
    elif kinds(other) & ~NUMBER:
        return value
    else:
        op = _NEGATED[op]
    lo, hi = numbers(other)
    if lo > hi:
        return value
    below = op in ("<", "<=")
    bound = hi if below else -lo
    strict = op in ("<", ">")
    rough = tolerant and bool((kinds(value) | kinds(other)) & FLOAT)
    if rough and (not strict or abs(bound) >= floats.MODEST):
        bound = floats.reach(bound)
    if math.isfinite(bound) and not kinds(value) & FLOAT:
        last = math.ceil(bound) - 1 if strict else math.floor(bound)
        # A float that a clamp let through as 5 is not above 5 in a later test either.
        bound = last - 1 if rough and strict and floats.gap(last, bound) < 1 else last
    return within(value, -INF, bound) if below else within(value, -bound, INF)
