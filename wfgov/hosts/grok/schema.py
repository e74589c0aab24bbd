"""What an agent's output can be. Grok validates it, so `maxItems` bounds a later fan-out."""

from wfgov.lang.containers import field
from wfgov.lang.lattice import join, join_all
from wfgov.lang.values import (
    ABSENT,
    ARRAY,
    INF,
    INT,
    JSON,
    MAP,
    NIL,
    NULL,
    STR,
    Array,
    Map,
    Union,
    Unknown,
    Value,
    atoms,
    kinds,
    numbers,
)
from wfgov.support.budget import spend

_WHY = "an agent's answer"
_ANYTHING = Unknown(JSON, _WHY)
_TEXT = Unknown(STR, _WHY)
_OTHER_KEYS = Union((_ANYTHING, ABSENT))
_CHANGES_MEANING = ("$ref", "$schema", "prefixItems")
"""Beside these, the other keywords may not apply as they seem to."""


def answer(schema: Value) -> Value:
    """The outputs that an agent with this schema may give.

    A failed agent's output is the text of its error, whatever the schema. What a cancelled one
    gives has not been observed, so null is allowed for too.
    """
    shapes = (_conforming(atom) for atom in atoms(schema) if kinds(atom) != NIL)
    return join_all((*shapes, _TEXT, NULL))


def _conforming(schema: Value) -> Value:
    if not isinstance(schema, Map) or any(field(schema, k) is not ABSENT for k in _CHANGES_MEANING):
        return _ANYTHING
    spend(1)
    kind = field(schema, "type")
    if kind == "array":
        limit, items = field(schema, "maxItems"), _conforming(field(schema, "items"))
        most = max(0, numbers(limit)[1]) if kinds(limit) == INT else INF
        if items is _ANYTHING or not most:
            return Unknown(ARRAY, _WHY, size=most)
        return Array((), items, 0, most, None)
    properties = field(schema, "properties")
    if kind != "object" or not isinstance(properties, Map):
        return Unknown(MAP, _WHY) if kind == "object" else _ANYTHING
    shapes = {key: _conforming(value) for key, value in properties.fields.items()}
    known = {key: join(shape, ABSENT) for key, shape in shapes.items() if shape is not _ANYTHING}
    return Map(known, _OTHER_KEYS, None) if known else Unknown(MAP, _WHY)
