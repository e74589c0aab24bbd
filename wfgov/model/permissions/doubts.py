"""Finds the edits that cannot be proved to gain nothing.

A grant is an upper bound. Where the old one was only assumed, the step may have done less than it
says, so a new grant that fits inside it proves nothing. Then the proof is one of two: the code
that decides the step is the same, or the step now does no more than it was sure to do.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple

from wfgov.model.permissions import CHOSEN_BY, Decider, Grant, Shortfall, Spot, exceeds
from wfgov.model.permissions.prompts import OldPrompts
from wfgov.model.permissions.ways import unproved_gain, ways_of


class Doubt(NamedTuple):
    steps: list[Grant]
    gain: str
    """Completes "cannot rule out that the step ..."."""
    why: str
    edited: tuple[Spot, ...]
    """In the new revision. Empty if code was only taken away."""


class _Edit(NamedTuple):
    added: tuple[Decider, ...]
    removed: frozenset[str]


_UNSEEN = _Edit((), frozenset())


def doubts(
    pairs: Iterable[tuple[Grant, Grant]], prompts: OldPrompts, reordered: bool
) -> list[Doubt]:
    """The edits that may give a step more, among pairs of old and new grants.

    An edit that bears on several steps is one doubt.
    """
    by_edit: dict[Hashable, Doubt] = {}
    for old, new in pairs:
        if found := next(_of_step(old, new, prompts), None):
            gain, why, edit = found
            edited = tuple(x.spot for x in edit.added if x.spot.line)
            doubt = by_edit.setdefault(edited or edit.removed, Doubt([], gain, why, edited))
            doubt.steps.append(new)
        elif swapped := prompts.gain_by_swap(old, new, reordered):
            why = "its prompt cannot be told from that of a step with less power"
            doubt = Doubt([], f"can now {swapped} for another step's prompt", why, ())
            by_edit.setdefault(why, doubt).steps.append(new)
    return list(by_edit.values())


def _of_step(old: Grant, new: Grant, prompts: OldPrompts) -> Iterator[tuple[str, str, _Edit]]:
    # If the analysis found something else, the code differs, whatever its digests say.
    edit = _edit(old.deciders.options, new.deciders.options)
    if (edit or _options(old) != _options(new)) and (gain := unproved_gain(old, new)):
        why = "its calls may differ in power"
        if old.inexact:
            why = f"what it held could only be assumed ({old.inexact})"
        yield f"can now {gain} where it could not", why, edit or _UNSEEN
    edit = _edit(old.deciders.calls, new.deciders.calls)
    if edit or (old.max_calls is None and new.max_calls):
        sure, why = _sure_calls(old, new)
        if exceeds(new.max_calls, sure):
            yield "is called more often", why, edit or _UNSEEN
    if edit and old.deciders.calls and (gain := prompts.gain_over_fellows(old, new)):
        yield f"can now {gain} where it could not", "a step with less power has its prompt", edit


def _sure_calls(old: Grant, new: Grant) -> tuple[int | None, str]:
    """How often the old step is taken to have been called at its most, and why no more."""
    for shortfall in (Shortfall.GATED, Shortfall.UNFOLLOWED, Shortfall.DICTATED):
        if shortfall.is_in(old.deciders.calls):
            return 0, shortfall.value
    # A step that the analysis reached could be called once.
    if old.max_calls is None:
        return 1, f"its calls {'have' if new.max_calls is None else 'had'} no known bound"
    for shortfall in (Shortfall.SOME, Shortfall.EACH_ONCE):
        if shortfall.is_in(old.deciders.calls):
            return 1, shortfall.value
    return old.max_calls, ""


def _options(grant: Grant) -> Hashable:
    return grant.exact, frozenset(power for way in ways_of(grant) for power in way.least)


def _moved_texts(old: tuple[Decider, ...], new: tuple[Decider, ...]) -> _Edit | None:
    """The edit that moved or copied a prompt within code that is the same, if there is one.

    The row that now has the prompt may have other options.
    """
    had = {text for x in old for text in x.texts}
    moved = tuple(
        b for a, b in zip(old, new, strict=True) if a.texts != b.texts and _has_moved(a, b, had)
    )
    return _Edit(moved, frozenset()) if moved else None


def _has_moved(old: Decider, new: Decider, had: set[str]) -> bool:
    if any(CHOSEN_BY in x for x in old.texts):
        return _is_chosen_otherwise(old, new)
    return not had.isdisjoint(Counter(new.texts) - Counter(old.texts)) or _are_swapped(old, new)


def _is_chosen_otherwise(old: Decider, new: Decider) -> bool:
    """Whether a part of a prompt has left one condition for another."""
    left, came = (
        {x.partition(CHOSEN_BY)[0] for x in {*a.texts} - {*b.texts}}
        for a, b in ((old, new), (new, old))
    )
    return not left.isdisjoint(came)


def _are_swapped(old: Decider, new: Decider) -> bool:
    """Whether the texts that both have stand in another order, as in `c ? "a" : "b"`."""
    shared = {*old.texts} & {*new.texts}
    before, after = ([*dict.fromkeys(x for x in each.texts if x in shared)] for each in (old, new))
    return before != after


def _edit(old: tuple[Decider, ...], new: tuple[Decider, ...]) -> _Edit | None:
    before, after = [x.digest for x in old], [x.digest for x in new]
    if before == after:
        return _moved_texts(old, new)
    fresh, gone = Counter(after) - Counter(before), Counter(before) - Counter(after)
    if not fresh and not gone:
        moved = (x for x, digest in zip(new, before, strict=True) if x.digest != digest)
        return _Edit(tuple(moved), frozenset())
    return _Edit(tuple(x for x in new if x.digest in fresh), frozenset(gone))
