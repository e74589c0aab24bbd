"""Rhai's functions on arrays, apart from those that take a callback."""

from __future__ import annotations

from typing import NamedTuple

from wfgov.lang.conditions import equality
from wfgov.lang.containers import (
    concatenated,
    item,
    pushed,
    repeated,
    some_of,
    with_item,
)
from wfgov.lang.lattice import join, join_all, loosened
from wfgov.lang.rhai.operators import integers, member, with_member
from wfgov.lang.state import ANY_CHANGE, Span
from wfgov.lang.values import (
    ARRAY,
    BOTTOM,
    EMPTY,
    INT,
    NULL,
    Array,
    Range,
    Value,
    array_of,
    atoms,
    boolean,
    kinds,
    lengths,
    numbers,
    only,
    opened,
)


class Effect(NamedTuple):
    result: Value
    changed: Value | None = None
    """The first argument afterwards, if the call changes it."""


def growth(name: str, args: list[Value]) -> Span:
    """How far a call that changes its first argument moves that one's length."""
    if kinds(args[0]) != ARRAY:
        return ANY_CHANGE
    if name in ("push", "insert"):
        return 1, 1
    if name in ("pop", "shift"):
        return -1, -1 if lengths(args[0])[0] else 0
    return lengths(only(args[-1], ARRAY)) if name == "append" else ANY_CHANGE


def as_array(value: Value) -> Array:
    assert isinstance(value, Array)
    return value


def mixed_in(array: Array, value: Value, most: float) -> Array:
    """The array with up to `most` items like `value` put in anywhere."""
    return (
        concatenated(loosened(array), repeated(value, most)) if array.hi else repeated(value, most)
    )


def _exactly(name: str, items: list[Value], rest: list[Value]) -> Effect | None:
    """A call's exact effect on an array whose every item is known by its position, or None."""
    result: Value = NULL
    match name, *rest:
        case ("pop" | "shift",):
            result = items.pop(-1 if name == "pop" else 0) if items else NULL
        case "remove", int(index) if 0 <= index < len(items):
            result = items.pop(index)
        case "insert", int(index), value if index >= 0:
            items.insert(index, value)
        case ("reverse",):
            items.reverse()
        case "truncate", int(length):
            del items[max(0, length) :]
        case "extract", int(start), int(length) if start >= 0:
            return Effect(array_of(tuple(items[start : start + max(0, length)])))
        case "extract", int(start) if start >= 0:
            return Effect(array_of(tuple(items[start:])))
        case _:
            return None
    return Effect(result, array_of(tuple(items)))


def on_array(name: str, array: Array, rest: list[Value]) -> Effect | None:
    if name == "push" and len(rest) == 1:
        return Effect(NULL, pushed(array, rest[0]))
    if array.tail is BOTTOM and (effect := _exactly(name, list(array.head), rest)):
        return effect
    match name, *rest:
        case "append", other:
            longer = [concatenated(array, x) for x in opened(other) if isinstance(x, Array)]
            return Effect(NULL if longer else BOTTOM, join_all(longer))
        case "contains", value:
            found = [equality(known, value) for known in array.head]
            may = any(same for same, _ in found) or equality(array.tail, value)[0]
            return Effect(boolean(may, all(differ for _, differ in found)))
        case "get", index:
            inside = isinstance(index, int) and 0 <= index < array.lo
            return Effect(join(member(array, index), BOTTOM if inside else NULL))
        case "set", index, value:
            inside = isinstance(index, int) and 0 <= index < array.lo
            changed = (
                with_member(array, index, value, False) if inside else with_item(array, None, value)
            )
            return Effect(NULL, changed)
        case ("clear",):
            return Effect(NULL, EMPTY)
        case "insert", _, value:
            return Effect(
                NULL, pushed(loosened(array), value) if array.hi else pushed(EMPTY, value)
            )
        case "pad", length, value:
            return Effect(NULL, mixed_in(array, value, max(0, integers(length)[1] - array.lo)))
        case "splice", *_, other:
            kept = some_of(array)
            added = [x for x in opened(other) if isinstance(x, Array)]
            return Effect(
                NULL, join_all(mixed_in(kept, item(x), x.hi) for x in added) if added else kept
            )
        case "truncate" | "chop", length:
            return Effect(NULL, some_of(array, max(0, integers(length)[1])))
        case "extract", start, length:
            return Effect(some_of(array, min(_left_from(array, start), integers(length)[1])))
        case "extract", part:
            is_range = all(isinstance(x, Range) and x.start[0] >= 0 for x in atoms(part))
            # The engine takes one item for a range such as `2..=0`.
            most = max(1, lengths(part)[1]) if is_range else _left_from(array, part)
            return Effect(some_of(array, most))
        case ("pop" | "shift",) | ("remove", 0 | -1):
            shorter = some_of(array, array.hi - 1)._replace(lo=max(0, array.lo - 1))
            return Effect(join(item(array), BOTTOM if array.lo else NULL), shorter)
        case "drain", 0, int(length) if length > 0:
            return Effect(some_of(array, length), some_of(array, array.hi - length))
        case "remove", *_:
            return Effect(join(item(array), NULL), some_of(array))
        case "reverse" | "sort" | "sort_desc", *_:
            return Effect(NULL, loosened(array))
        case "order" | "order_desc", *_:
            return Effect(loosened(array))
        case "split" | "drain" | "retain" | "dedup", *_:
            return Effect(NULL if name == "dedup" else some_of(array), some_of(array))
    return None


def _left_from(array: Array, start: Value) -> float:
    """At most how many items there are from an index on."""
    first = numbers(start)[0]
    return array.hi - first if kinds(start) == INT and first > 0 else array.hi
