"""Compares the parts of two grants: the rows of a table, and the folders a host starts in."""

import posixpath
from collections.abc import Hashable, Iterable, Iterator
from itertools import islice

from wfgov.model.permissions import (
    ABILITIES,
    ANYWHERE,
    EVERYDAY,
    NO_POWER,
    UNKNOWN_TEXT,
    Grant,
    Power,
    Shortfall,
    Way,
    exceeds,
    gravest,
    total,
)
from wfgov.model.permissions.scopes import scope_gains
from wfgov.model.permissions.wording import calls, gist, gists, is_telling, shortened


def ways_of(grant: Grant) -> tuple[Way, ...]:
    """The ways of a grant. One that was not split is one way, wherever the host is started."""
    if grant.ways:
        return grant.ways
    least = Power(grant.capabilities, grant.isolated) if grant.exact else NO_POWER
    return (
        Way(
            ANYWHERE,
            frozenset({grant.title}),
            grant.capabilities,
            grant.isolated,
            grant.max_calls,
            frozenset({grant.instructions}),
            frozenset({least}),
        ),
    )


def held_by(grant: Grant) -> Hashable:
    """A key that is equal for steps whose calls hold the same, whatever they are told."""
    return frozenset(
        (x.start, x.capabilities, x.isolated, x.least, x.scopes) for x in ways_of(grant)
    )


def is_gated(grant: Grant) -> bool:
    """Whether the run may wait for a person before the step."""
    return Shortfall.GATED.is_in(grant.deciders.calls)


def whole_gists(grant: Grant) -> set[str]:
    """The gist of each whole prompt that the step may get."""
    return {gist(text) for way in ways_of(grant) for text in way.prompts}


def all_gists(grant: Grant) -> set[str]:
    """The gists of a step's whole prompts, and of the parts of its merged text."""
    return whole_gists(grant) | gists(grant.instructions)


def is_uniform(grant: Grant) -> bool:
    """Whether every call is known to hold just what the grant says."""
    return grant.exact and unproved_gain(grant, _untold(grant)) is None


def option_digests(grant: Grant) -> tuple[str, ...]:
    return tuple(x.digest for x in grant.deciders.options)


def _untold(grant: Grant) -> Grant:
    unknown = frozenset({UNKNOWN_TEXT})
    return grant._replace(ways=tuple(x._replace(prompts=unknown) for x in ways_of(grant)))


def unproved_gain(old: Grant, new: Grant) -> str | None:
    """Something that a call may hold now, and is not sure to have held before."""
    gains = (
        gain
        for rows, way in _with_old_rows(old, new)
        for least in {x for row in rows for x in row.least}
        for gain in islice(_beyond(way, least), 1)
    )
    return min(gains, key=_gravity, default=None)


def gain_over(old: Way, new: Way) -> str | None:
    """Something that the calls of one way may hold, and those of another were not sure to."""
    return min((x for least in old.least for x in _beyond(new, least)), key=_gravity, default=None)


def _gravity(gain: str) -> tuple[int, str]:
    abilities = list(ABILITIES.values())
    return abilities.index(gain) if gain in abilities else len(abilities), gain


def gain_in_scope(old: Grant, new: Grant) -> str | None:
    """Something that a call may do now, and that none of its old scopes allowed."""
    if old.ways == new.ways:
        return None
    found = []
    for rows, way in _with_old_rows(old, new):
        before = {scope for row in rows for scope in row.scopes}
        for scope in way.scopes - before:
            gains = [next(scope_gains(earlier, scope), "") for earlier in before]
            found += gains if all(gains) else []
    return min(found, default=None)


def _with_old_rows(old: Grant, new: Grant) -> Iterator[tuple[list[Way], Way]]:
    old, new = (x._replace(ways=ways_of(x)) for x in (old, new))
    for start in {way.start for way in (*old.ways, *new.ways)}:
        before = _ways_from(old, start) or list(old.ways)
        yield from ((_same_rows(before, way), way) for way in _ways_from(new, start))


def _same_rows(before: list[Way], way: Way) -> list[Way]:
    """The old ways that may have made the calls that this way makes."""
    known = {prompt for row in before for prompt in row.prompts}
    # Text that is unknown, or merged from alternatives, may be that of any row.
    if not way.prompts <= known or any(" | " in x or not is_telling(x) for x in known):
        return before
    return [row for row in before if row.prompts & way.prompts]


def _beyond(way: Way, least: Power) -> Iterator[str]:
    yield from (ABILITIES[name] for name in gravest(way.capabilities - least.capabilities))
    if least.isolated and not way.isolated and way.capabilities - EVERYDAY:
        yield "run in the main work tree"
    yield from sorted(gain for scope in way.scopes for gain in scope_gains(least.scope, scope))


def _ways_from(grant: Grant, start: str) -> list[Way]:
    """The ways that apply in a folder: its own, or those of the nearest folder above it."""
    places, folder = [start], start
    while folder:
        folder = posixpath.dirname(folder)
        places += [posixpath.join(folder, ANYWHERE), folder]
    found = ([way for way in grant.ways if way.start == x] for x in (*places, ANYWHERE))
    return next(filter(None, found), [])


def _powers(way: Way) -> list[str]:
    abilities = [ABILITIES[name] for name in gravest(way.capabilities)]
    return abilities if way.isolated else [*abilities, "run in the main work tree"]


def gain_in_part(old: Grant, new: Grant) -> str | None:
    """Something that some of a step's calls gain, although the step as a whole had it."""
    if old.ways == new.ways:
        return None
    starts = sorted({way.start for way in (*old.ways, *new.ways)})
    for start in starts:
        before, after = _ways_from(old, start), _ways_from(new, start)
        if not before:
            continue
        folder = start.removesuffix("*") or "the repository's root"
        when = f" when the host is started in {folder}" if start != "*" else ""
        when = "" if before == _ways_from(old, "*") and after == _ways_from(new, "*") else when
        for way in after:
            for power in _powers(way):
                held = [x for x in before if power in _powers(x)]
                if not held:
                    return power + when
                moved = (way.labels & {x for w in before for x in w.labels}).difference(
                    *(x.labels for x in held)
                )
                if moved:
                    return f'{power} as "{min(moved)}"{when}'
                told = way.prompts & {x for w in before for x in w.prompts}
                if moved := told.difference(*(x.prompts for x in held)):
                    return f'{power} when told "{shortened(min(moved), 48)}"{when}'
                now = _most((x for x in after if power in _powers(x)), new)
                if exceeds(now, _most(held, old)):
                    return f"{power} {calls(now)}{when}"
    return None


def _most(ways: Iterable[Way], grant: Grant) -> int | None:
    bound = total(way.max_calls for way in ways)
    return grant.max_calls if exceeds(bound, grant.max_calls) else bound
