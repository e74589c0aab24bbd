"""Words each edit once, however many steps and workflows share it."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from wfgov.actions.summary.records import Point
from wfgov.model.permissions import Grant, gravest
from wfgov.model.permissions.change import Change
from wfgov.model.permissions.wording import calls, listed, step_name, where
from wfgov.model.quoting import masked_line
from wfgov.model.setup import Setup, wording
from wfgov.model.setup.diff import SetupChange
from wfgov.model.word_diff import word_diff
from wfgov.support.grouping import grouped
from wfgov.workflows.changes import Difference

_EDITS = re.compile(r"\[-.*?(?:-\]|$)|\{\+.*?(?:\+\}|$)")
_GONE = " is gone"


class _Said(NamedTuple):
    """A change, with its step apart from what is said of it."""

    workflow: str
    step: str
    predicate: str
    place: str
    details: tuple[str, ...]
    edit: object
    """The same for changes that one edit made."""


def workflow_points(
    changes: Iterable[tuple[Difference, Change]], quoted: Collection[str]
) -> Iterator[Point]:
    """`quoted` holds the workflows, by path, whose every edit a source diff already shows."""
    said = (_said(found, change, found.path in quoted) for found, change in changes)
    for members in grouped(said, lambda x: (x.predicate, x.edit)).values():
        first = members[0]
        workflows = tuple(dict.fromkeys(x.workflow for x in members))
        steps = list(dict.fromkeys(x.step for x in members))
        details = tuple(dict.fromkeys(detail for x in members for detail in x.details))
        if len(steps) > 1:
            names = ", ".join(x.removeprefix("agent ") for x in steps)
            message, details = f"each of {len(steps)} steps{first.predicate}", (names, *details)
        else:
            message = first.step + first.predicate
        yield Point(workflows, message, first.place, details)


def _said(found: Difference, change: Change, is_quoted: bool) -> _Said:
    spot, grant = change.spot, change.grant
    place = f"{spot.path or found.path}:{spot.line}" if spot else ""
    step = step_name(grant) if grant else ""
    if change.kind == "step-removed":
        step = change.message.removesuffix(_GONE)
    step = step if change.message.startswith(step) else ""
    predicate = change.message.removeprefix(step)
    details = tuple(filter(None, (change.detail, change.was)))
    edit: object = place
    if grant and change.kind == "step-added":
        step, details = _counted_name(grant), (_power(grant),)
        edit = found.path, details
    elif change.kind == "step-removed":
        edit = found.path
    elif change.kind == "instructions":
        predicate, edit = predicate.partition(";")[0], found.path
    if change.texts and not is_quoted and found.old:
        words = word_diff(*map(masked_line, change.texts))
        edit = tuple(_EDITS.findall(words))
        details = *details, words
    return _Said(found.name, step, predicate, place, details, edit)


def _counted_name(grant: Grant) -> str:
    return step_name(grant) + ("" if grant.max_calls == 1 else f" ({calls(grant.max_calls)})")


def _power(grant: Grant) -> str:
    return f"gets {listed(gravest(grant.capabilities))}, {where(grant)}"


def setup_points(changes: Sequence[SetupChange], now: Setup) -> Iterator[Point]:
    """One point for what a file gains or loses of one kind, or several files alike."""
    for same in grouped(_of_each_file(changes, now), lambda x: (x.message, x.details)).values():
        first = same[0]
        others = [f"also at {x.place}" for x in same[1:] if x.place]
        yield first._replace(details=(*first.details, *others))


def _of_each_file(changes: Sequence[SetupChange], now: Setup) -> Iterator[Point]:
    alike = grouped(
        changes, lambda x: (x.power.path, x.power.kind, x.power.guards, wording.verb(x))
    )
    for members in alike.values():
        first = members[0]
        details = [
            line
            for change in members
            for line in (
                *[wording.with_risks(change)] * (len(members) > 1),
                *wording.details(change),
            )
        ]
        place = "" if first.power.kind == "file" else f"{first.power.path}:{first.line}"
        yield Point((), wording.headline(members, now), place, tuple(details))
