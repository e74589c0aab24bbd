"""Floats: their rounding, and Rhai's way of comparing them.

Rhai takes two numbers for equal, if either is a float, when they differ by at most one part in
2**52. That test divides by the larger, so an infinity is, like NaN, neither equal, unequal nor in
order with anything. In Rhai it therefore has the kind NAN.
"""

import math
import sys

from wfgov.lang.values import INF

MODEST = 2**31
"""Below this size, floats hold every integer, and their rounding is far less than 1."""
_EPSILON = sys.float_info.epsilon
_DRIFT = 2**-20
_SMALL = 2**20


def gap(low: float, high: float) -> float:
    """How far Rhai takes `high` to be above `low`, in tolerances."""
    scale = 1 if low * high == 0 else max(abs(low), abs(high))
    return (high - low) / scale / _EPSILON


def reach(bound: float) -> float:
    """The largest number that Rhai may take to be at most `bound`, or at most any below it."""
    if abs(bound) >= MODEST:
        return INF
    if abs(bound) <= _EPSILON:
        return _EPSILON if bound <= 0 else 4 * _EPSILON
    last = float(bound)
    while gap(bound, following := math.nextafter(last, INF)) <= 1:
        last = following
    return last


def drift(*sizes: float) -> float:
    """More than rounding can add up to in a loop whose sums stay within these sizes."""
    largest = max(1, *map(abs, sizes))
    return largest * _DRIFT if largest < _SMALL else INF
