"""`JSON.stringify`, `JSON.parse` and `structuredClone`. They are exact for constants."""

from __future__ import annotations

import json
from contextlib import suppress
from typing import Any

from wfgov.lang.javascript.calls import Calling
from wfgov.lang.javascript.foreign import CALLABLE, Bucket, Note, data, is_intrinsic, references
from wfgov.lang.javascript.forms import HIDDEN, constant_text, is_well_formed
from wfgov.lang.javascript.lists import argument
from wfgov.lang.javascript.objects import KEYED
from wfgov.lang.javascript.standard import LIBRARY
from wfgov.lang.lattice import join, join_all
from wfgov.lang.loops import run_counted
from wfgov.lang.origins import origins_of
from wfgov.lang.values import (
    ABSENT,
    BOTTOM,
    COMPUTED,
    FALSE,
    FLOAT,
    FUNC,
    INF,
    NO_ORIGINS,
    NULL,
    STR,
    TRUE,
    UNDEFINED,
    Array,
    Cell,
    Map,
    Origins,
    Shape,
    Unknown,
    Value,
    array_of,
    atoms,
    kinds,
    reason,
)

_MAX_LENGTH = 2000
"""Longer JSON is data for a prompt, not options."""
_MAX_OBJECTS = 16
_WORDS: dict[Value, bool | None] = {TRUE: True, FALSE: False, NULL: None}


class _NotConstantError(Exception):
    pass


def stringified(m: Calling, args: Array, pos: int) -> Value:
    value, replacer = argument(args, 0), argument(args, 1)
    if args.hi == 1:
        with suppress(_NotConstantError):
            constant = _constant(m, value, set())
            return json.dumps(constant, separators=(",", ":"), ensure_ascii=False)
    if kinds(m.recall(Note.POOL)) & FUNC:
        m.holdings.add(Note.POOL, origins_of(value))  # A `toJSON` is told its own key.
    replaces = kinds(replacer) & CALLABLE
    origins = _replace(m, value, replacer, pos) if replaces else NO_ORIGINS
    # A function or a `toJSON` can leave nothing to write.
    is_text = isinstance(value, Cell) and value.kind is Shape.ARRAY and not replaces
    return join(Unknown(STR, reason(value), origins=origins), BOTTOM if is_text else UNDEFINED)


def _replace(m: Calling, value: Value, replacer: Value, pos: int) -> Origins:
    """Run the replacer of `JSON.stringify`, and give the origins of what it returns.

    It is shown every part of the value, and of what it returns itself.
    """
    shown = m.temporary(m.new_object(Map({"": value}, ABSENT, None), pos))

    def turn(_: Value) -> Value:
        parts = _parts(m, m.read(shown))
        key = Unknown(STR, reason(value), origins=origins_of(parts))
        result = m.apply(replacer, parts, array_of((key, parts)), pos)
        m.write(shown, join(parts, result))
        return UNDEFINED

    run_counted(m, (0, INF), turn)
    origins = origins_of(m.read(shown))
    m.release([shown.address])
    return origins


def _parts(m: Calling, value: Value) -> Value:
    stored = (m.recall((x, Bucket.ALL)) for x in (Note.IN_DATA, Note.IN_LIBRARY))
    found = [
        x
        for x in m.reachable(join_all((value, *stored)))
        if not (isinstance(x, Cell) and x.kind is Shape.VARIABLE)
    ]
    # A method of the library may have served as a `toJSON`.
    made = LIBRARY if any(map(is_intrinsic, found)) else BOTTOM
    pooled = m.pool() if any(map(m.is_open, found)) else BOTTOM
    return join_all((data(reason(value), origins_of(value)), *found, made, pooled))


def parsed(m: Calling, args: Array, pos: int) -> Value | None:
    source = argument(args, 0)
    if kinds(argument(args, 1)) & CALLABLE:
        return None
    if isinstance(source, str) and len(source) < _MAX_LENGTH:
        with suppress(ValueError, _NotConstantError):
            return _made(m, json.loads(source), pos)
    return data(reason(source), origins_of(source))


def cloned(m: Calling, value: Value, pos: int) -> Value:
    with suppress(_NotConstantError):
        return _made(m, _constant(m, value, set()), pos)
    # A copy shares nothing with the original, but may hold sets, dates and the like.
    parts = atoms(references(_parts(m, value)))
    is_data = all(isinstance(x, Cell) and x.kind in (Shape.ARRAY, *KEYED) for x in parts)
    return data("a copy", origins_of(value)) if is_data else m.general(BOTTOM, "", pos)


def _constant(m: Calling, value: Value, seen: set[Cell]) -> Any:
    if isinstance(value, int) or (isinstance(value, str) and len(value) < _MAX_LENGTH):
        return value
    if value is TRUE or value is FALSE or value is NULL:
        return _WORDS[value]
    if not isinstance(value, Cell) or value in seen or len(seen) > _MAX_OBJECTS:
        raise _NotConstantError
    seen.add(value)
    if value.kind is Shape.ARRAY and m.recall((Note.IN_ARRAYS, Bucket.ALL)) is BOTTOM:
        array = m.array_in(value)
        if array.tail is BOTTOM:
            return [_constant(m, x, seen) for x in array.head]
    elif m.is_ordered(value):
        map_ = m.map_in(value)
        if map_.rest is ABSENT and all(map(_keeps_its_place, map_.fields)):
            return {key: _constant(m, x, seen) for key, x in map_.fields.items()}
    raise _NotConstantError


def _keeps_its_place(key: str) -> bool:
    """Whether a key is listed where it was written.

    Numbered keys come first, whatever the order in which they were written.
    """
    return not key.isdigit() and not key.startswith(HIDDEN)


def _made(m: Calling, parsed_: Any, pos: int) -> Value:
    if isinstance(parsed_, dict):
        if "__proto__" in parsed_ or not all(map(is_well_formed, parsed_)):
            raise _NotConstantError
        fields = {key: _made(m, x, pos) for key, x in parsed_.items()}
        return m.new_object(Map(fields, ABSENT, None), pos)
    if isinstance(parsed_, list):
        return m.new_array(array_of(tuple(_made(m, x, pos) for x in parsed_)), pos)
    if parsed_ is None or isinstance(parsed_, bool):
        return NULL if parsed_ is None else TRUE if parsed_ else FALSE
    if isinstance(parsed_, str):
        return constant_text(parsed_)
    return (
        parsed_ if isinstance(parsed_, int) and abs(parsed_) < 2**31 else Unknown(FLOAT, COMPUTED)
    )
