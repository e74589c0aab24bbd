"""Reuses the result of a call that touched nothing outside its own frame."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import NamedTuple

from wfgov.lang.ir import THROW, Function
from wfgov.lang.machine import Machine
from wfgov.lang.state import Draft
from wfgov.lang.values import Array, Func, Map, Union, Unknown, Value, atoms

_PLACED = frozenset({Map, Array, Func})
"""These may record where they were made, which differs from call to call."""


def identity(value: Value) -> Hashable:
    """What stands for an argument when calls are compared: mostly its identity.

    Comparing containers could take for ever, and a string's identity leads to its literal.
    """
    if type(value) is Union:
        return tuple(map(identity, value.parts))
    return ("=", value) if isinstance(value, Unknown | int) else id(value)


class _Known(NamedTuple):
    result: Value
    complete: bool
    """A result that is not complete serves only another guess."""
    args: list[Value]
    """Kept so that no other value takes their ids."""


class Memo:
    """Remembers the results of calls, for a language whose values are copied.

    The language must count every other way out in `effects`.
    """

    def __init__(self) -> None:
        self._known: dict[Hashable, _Known] = {}

    def call(
        self, m: Machine, function: Function, args: list[Value], follow: Callable[[], Value]
    ) -> Value:
        key = function, m.mode.trying, *map(identity, args)
        known = self._known.get(key)
        if known and (known.complete or m.guessing):
            if not known.complete:
                m.omit()
            m.may_throw()
            return known.result
        effects, start, draft = m.effects, len(m.exits), Draft()
        result = m.under(m.mode._replace(draft=draft), follow) if m.guessing else follow()
        errors_only = all(
            m.mode.trying and x.kind is THROW and x.value is m.engine_error for x in m.exits[start:]
        )
        if m.effects == effects and errors_only and _PLACED.isdisjoint(map(type, atoms(result))):
            self._known[key] = _Known(result, draft.complete, args)
        return result
