"""Reuses the result of a call that touched nothing outside its own frame."""

from __future__ import annotations

from collections.abc import Callable, Hashable

from wfgov.lang.ir import Function
from wfgov.lang.machine import Machine
from wfgov.lang.values import Array, Func, Map, Union, Unknown, Value, atoms

_PLACED = frozenset({Map, Array, Func})
"""These may record where they were made, which differs from call to call."""


def _key(value: Value) -> Hashable:
    """Comparing containers could take for ever, and a string's identity leads to its literal."""
    if type(value) is Union:
        return tuple(map(_key, value.parts))
    return ("=", value) if isinstance(value, Unknown | int) else id(value)


class Memo:
    """For a language whose values are copied. It must count every other way out in `effects`."""

    def __init__(self) -> None:
        self._known: dict[Hashable, tuple[Value, bool, list[Value]]] = {}

    def call(
        self, m: Machine, function: Function, args: list[Value], follow: Callable[[], Value]
    ) -> Value:
        key = function, m.trying > 0, *map(_key, args)
        known = self._known.get(key)
        if known and (m.guessing or not known[1]):
            m.omissions += known[1]
            m.may_throw()
            return known[0]
        effects, omissions, start = m.effects, m.omissions, len(m.exits)
        result = follow()
        errors_only = all(
            m.trying and x.kind == "throw" and x.value is m.engine_error for x in m.exits[start:]
        )
        if m.effects == effects and errors_only and _PLACED.isdisjoint(map(type, atoms(result))):
            # The arguments are kept so that no other value takes their ids.
            self._known[key] = result, m.guessing > 0 and m.omissions > omissions, args
        return result
