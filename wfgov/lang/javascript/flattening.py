"""What `flat`, `flatMap` and `concat` make of items that may themselves be arrays."""

from __future__ import annotations

from wfgov.lang.containers import concatenated, item, repeated, some_of
from wfgov.lang.javascript.listing import Listing
from wfgov.lang.javascript.lists import as_array
from wfgov.lang.javascript.standard import DATA_PART, LIBRARY
from wfgov.lang.lattice import join_all
from wfgov.lang.values import (
    ARRAY,
    BOTTOM,
    EMPTY,
    NIL,
    OTHER,
    Array,
    Atom,
    Func,
    Value,
    array_of,
    atoms,
    kinds,
    times,
)

_PROTOTYPE = Func("Array.prototype")


def may_be_array(atom: Atom) -> bool:
    return bool(kinds(atom) & (ARRAY | OTHER)) or atom in (DATA_PART, LIBRARY, _PROTOTYPE)


def without_holes(array: Array) -> Array:
    may_have_holes = any(kinds(x) & NIL for x in (*array.head, array.tail))
    return some_of(array) if may_have_holes else array


def flattened(m: Listing, value: Value, pos: int) -> Array:
    """The items that one item turns into."""
    parts = []
    for atom in atoms(value):
        if may_be_array(atom):
            parts.append(without_holes(m.items(atom, pos)))
        if kinds(atom) != ARRAY:
            parts.append(array_of((atom,)))
    return as_array(join_all(parts))


def flat(m: Listing, array: Array, pos: int) -> Array:
    result = EMPTY
    for known in array.head:
        result = concatenated(result, flattened(m, known, pos))
    if array.tail is BOTTOM:
        return result
    inner = flattened(m, array.tail, pos)
    return concatenated(result, repeated(item(inner), times(array.hi - len(array.head), inner.hi)))
