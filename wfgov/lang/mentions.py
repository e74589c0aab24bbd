"""Where a script's text names a function, and whether its syntax alone shows that it never runs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from wfgov.lang.values import ANY, Unknown, Value

NOT_LITERAL = Unknown(ANY, "code that wfgov did not reach")


class Mention(NamedTuple):
    name: str
    pos: int
    arguments: tuple[Value, ...] | None
    """As far as they are literals. None unless it is a plain call."""
    once: bool
    """It is a call outside every loop and function."""


class Visited(NamedTuple):
    """The positions that an analysis has accounted for."""

    names: frozenset[int]
    calls: frozenset[int]

    def covers(self, pos: int, is_call: bool) -> bool:
        return pos in (self.calls if is_call else self.names)


class Region(NamedTuple):
    """A stretch of text that never runs, or runs only through a function's name. Regions nest."""

    start: int
    end: int
    function: str | None = None


def live_positions(uses: Iterable[tuple[int, str]], regions: Iterable[Region]) -> set[int]:
    """Which uses of names may run. Functions of one name count as one."""
    ahead = sorted(regions, key=lambda region: (region.start, -region.end), reverse=True)
    around: list[Region] = []
    live: list[tuple[int, str]] = []
    by_function: dict[str, list[tuple[int, str]]] = defaultdict(list)
    for pos, name in sorted(uses):
        while ahead and ahead[-1].start <= pos:
            around.append(ahead.pop())
        while around and around[-1].end <= pos:
            around.pop()
        # Only the innermost region counts, since a function can be declared in dead code.
        if not around:
            live.append((pos, name))
        elif (function := around[-1].function) is not None:
            by_function[function].append((pos, name))
    for _, name in live:
        live += by_function.pop(name, ())
    return {pos for pos, _ in live}
