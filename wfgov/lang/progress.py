"""Signs that a loop nears its end. They decide how much work it gets, and never what it can do."""

from __future__ import annotations

from wfgov.lang.state import Address, Gaps, differing, held
from wfgov.lang.values import INF, Map, Value, lengths

_NEAR = 256
"""How far from its end a loop may be for it to be worth following there."""


def heads_for_a_limit(first_turn: Gaps, any_turn: Gaps) -> bool:
    """Whether one side of some comparison starts near the other, and moves towards it."""
    for key, (below, above) in first_turn.items():
        any_below, any_above = any_turn.get(key, (INF, INF))
        if (1 <= below < _NEAR and any_above > above) or (1 <= above < _NEAR and any_below > below):
            return True
    return False


def has_closed_in(before: Gaps, after: Gaps) -> bool:
    """Whether the sides of some comparison are nearer than they were a turn ago."""
    return any(
        -1 <= new < old
        for key, gaps in after.items()
        for old, new in zip(before.get(key, (_NEAR, _NEAR)), gaps, strict=True)
    )


def has_shrunk(before: dict[Address, Value], after: dict[Address, Value]) -> bool:
    """Whether some short collection, or one in a field, has become shorter."""
    return any(_room(after[x]) < _room(held(before, x)) for x in differing(before, after))


def _room(value: Value) -> float:
    parts = value.fields.values() if isinstance(value, Map) else (value,)
    # A text that is replaced by another says nothing.
    sizes = (lengths(part)[1] for part in parts if not isinstance(part, str))
    return sum(min(size, _NEAR) for size in sizes if size >= 0)
