"""Arguments and other lists, as JavaScript indexes and slices them."""

from __future__ import annotations

from wfgov.lang.containers import repeated, some_of
from wfgov.lang.javascript.operators import number
from wfgov.lang.lattice import join
from wfgov.lang.values import (
    BOTTOM,
    INF,
    NAN,
    NIL,
    UNDEFINED,
    Array,
    Value,
    array_of,
    kinds,
    numbers,
)


def as_array(value: Value) -> Array:
    return value if type(value) is Array else repeated(value, INF)


def argument(args: Array, index: int) -> Value:
    if index < len(args.head):
        return args.head[index]
    return join(args.tail, UNDEFINED if index >= args.lo else BOTTOM)


def position(value: Value) -> tuple[float, float]:
    """Bounds on a value as an index or a count, which is whole and never NaN."""
    converted = number(value)
    lo, hi = numbers(converted)
    if kinds(converted) & NAN:
        lo, hi = min(lo, 0), max(hi, 0)
    return _truncated(lo), _truncated(hi)


def _truncated(bound: float) -> float:
    return bound if abs(bound) == INF else int(bound)


def sliced(array: Array, start: Value, end: Value) -> Array:
    start = 0 if start is UNDEFINED else start
    if (
        array.tail is BOTTOM
        and isinstance(start, int)
        and (isinstance(end, int) or end is UNDEFINED)
    ):
        return array_of(array.head[start : None if end is UNDEFINED else end])
    (first, last_start), most = position(start), INF
    if last_start < 0:
        most = -first
    elif not kinds(end) & NIL and position(end)[0] >= 0:
        most = position(end)[1] - max(0, first)
    elif first > 0:
        most = array.hi - first
    return some_of(array, most)
