"""Holds the markers that reached real prompts against the flows that the analysis lists.

A marker is `zq`, a number and `qz`. The arguments have the number 0, and each mock answer has
one of its own.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from wfgov.model.permissions import Grant, Permissions
from wfgov.model.permissions.flows import with_ids

OF_ARGS = "zq0qz"
ARGS = -1
"""Stands for the arguments among the indices of steps."""
_MARKER = re.compile(r"zq(\d+)qz", re.IGNORECASE)


class Tied(NamedTuple):
    """A real call."""

    steps: Sequence[int]
    """The index of its step, or of several if the run does not tell which it is."""
    marker: int
    markers: Sequence[int]
    """Those in its prompt."""


def found_in(text: str) -> list[int]:
    return sorted({int(number) for number in _MARKER.findall(text)})


def _name(grants: Sequence[Grant], steps: Iterable[int]) -> str:
    names = ("args" if x == ARGS else f"{grants[x].id} (line {grants[x].spot.line})" for x in steps)
    return " or ".join(names) or "a call that has no step"


def misses(
    permissions: Permissions, runs: Sequence[Sequence[Tied]], tally: Counter[str]
) -> list[str]:
    """The flows that a run shows and the grants leave out. Adds its counts to `tally`."""
    grants = with_ids(permissions).grants
    index = {grant.id: i for i, grant in enumerate(grants)}
    listed = {(index[x], i) for i, grant in enumerate(grants) for x in grant.takes_from}
    listed |= {(ARGS, i) for i, grant in enumerate(grants) if grant.takes_args}
    ran, confirmed, found = {ARGS}, set(), []
    for calls in runs:
        tally["calls"] += len(calls)
        tally["calls that fit several steps"] += sum(len(x.steps) > 1 for x in calls)
        ran.update(call.steps[0] for call in calls if len(call.steps) == 1)
        for sources, takers in _arrivals(calls):
            tally["markers that reached a prompt"] += 1
            pairs = {(source, taker) for source in sources for taker in takers}
            if not pairs & listed:
                found.append(f"{_name(grants, sources)} reaches {_name(grants, takers)}")
            elif len(pairs) == 1:
                confirmed |= pairs
    tally["programs that started no agent"] += not any(runs)
    tally["flows listed"] += len(listed)
    tally["flows listed between steps that ran"] += sum(ran.issuperset(x) for x in listed)
    tally["flows confirmed"] += len(confirmed)
    tally["flows possible"] += len(grants) * (len(grants) + 1)
    return list(dict.fromkeys(found))


def _arrivals(calls: Sequence[Tied]) -> Iterator[tuple[Sequence[int], Sequence[int]]]:
    sources = {0: [ARGS], **{call.marker: call.steps for call in calls}}
    for call in calls:
        yield from ((sources.get(marker, ()), call.steps) for marker in call.markers)


def summary(tally: Counter[str]) -> str:
    return ", ".join(f"{count} {what}" for what, count in sorted(tally.items()))
