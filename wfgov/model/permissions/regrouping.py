"""Finds calls that are only spread over steps in another way: two calls made a loop, or back."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence

from wfgov.model.permissions import Grant, Permissions, Shortfall, exceeds, total
from wfgov.model.permissions.pairing import look, lookalikes
from wfgov.model.permissions.ways import (
    all_gists,
    held_by,
    is_uniform,
    option_digests,
    unproved_gain,
    ways_of,
    whole_gists,
)
from wfgov.support.grouping import grouped

_NO_SURE_CALL = Shortfall.GATED, Shortfall.UNFOLLOWED, Shortfall.DICTATED


def regrouped(old: Permissions, new: Permissions) -> Iterator[tuple[list[int], list[int]]]:
    """Indexes of old and new steps with one power, the same prompts, and no more calls.

    The diff looks no further at these, so none may be a step that it could doubt for its prompt.
    """
    if len(old.grants) == len(new.grants):
        return
    before, after = _edited(old.grants, new.grants), _edited(new.grants, old.grants)
    for kind in (kind for kind in after if kind in before):
        olds, news = [old.grants[i] for i in before[kind]], [new.grants[j] for j in after[kind]]
        power = held_by(olds[0])
        others = (x for x in (*old.grants, *new.grants) if held_by(x) != power)
        own = {key for x in (*olds, *news) for key in all_gists(x)}
        if (
            len(olds) != len(news)
            and _same_prompts(olds, news)
            and all(own.isdisjoint(all_gists(x)) for x in others)
            and not any(x.is_in(step.deciders.calls) for x in _NO_SURE_CALL for step in olds)
            and _no_more_calls(olds, news, old, new)
        ):
            yield before[kind], after[kind]


def _edited(grants: Sequence[Grant], others: Sequence[Grant]) -> dict[Hashable, list[int]]:
    """By kind, the plain steps that the other revision does not have just so."""

    def key(grant: Grant) -> Hashable:
        return look(grant), grant.max_calls, _kind(grant)

    spare, unclear, found = Counter(map(key, others)), lookalikes(grants), []
    for index, grant in enumerate(grants):
        spare[key(grant)] -= 1
        told = grant.instructions
        plain = grant.max_calls is not None and told and told not in unclear
        if spare[key(grant)] < 0 and plain and (is_uniform(grant) or _has_one_type(grant)):
            found.append(index)
    return grouped(found, lambda index: _kind(grants[index]))


def _has_one_type(grant: Grant) -> bool:
    """Whether an exact step has one agent type and one power.

    Whatever a built-in type really holds, it holds that in every call.
    """
    powers = {power for way in ways_of(grant) for power in way.least}
    return grant.exact and len(grant.agent_types) == len(powers) == 1


def _kind(grant: Grant) -> Hashable:
    assumed = () if is_uniform(grant) else option_digests(grant)
    return held_by(grant), grant.agent_types, grant.models, grant.briefing, assumed


def _falls_short(grant: Grant) -> bool:
    return Shortfall.SOME.is_in(grant.deciders.calls)


def _sure_calls(grant: Grant) -> int:
    return 1 if _falls_short(grant) else grant.max_calls or 0


def _gives_each_once(grant: Grant) -> bool:
    return Shortfall.EACH_ONCE.is_in(grant.deciders.calls) and not _falls_short(grant)


def _same_prompts(olds: list[Grant], news: list[Grant]) -> bool:
    """Whether the whole prompts are the same, and none is given more often."""
    before, after = Counter[str](), Counter[str]()
    for grant in olds:
        least = 1 if _gives_each_once(grant) else _sure_calls(grant)
        before.update(dict.fromkeys(whole_gists(grant), least))
    for grant in news:
        most = 1 if _gives_each_once(grant) else grant.max_calls or 0
        after.update(dict.fromkeys(whole_gists(grant), most))
    return before.keys() == after.keys() and after <= before


def _no_more_calls(
    olds: list[Grant], news: list[Grant], old: Permissions, new: Permissions
) -> bool:
    allowed = sum(map(_sure_calls, olds))
    # As many calls as the steps have beyond the run's bound exclude each other. They may be these.
    exclusive = (total(x.max_calls for x in old.grants) or 0) - (old.max_calls or 0)
    sure = max(allowed - max(exclusive, 0), *map(_sure_calls, olds))
    if not exceeds(total(x.max_calls for x in news), sure):
        return True
    # Branches that exclude each other show only in the bound on the whole run. That says enough
    # if no weaker step can have given up its share.
    return (
        old.max_calls is not None
        and not any(map(_falls_short, olds))
        and not exceeds(new.max_calls, old.max_calls)
        and not any(exceeds(x.max_calls, allowed) for x in news)
        and total(x.max_calls for x in old.grants) == old.max_calls
        and len(new.grants) - len(old.grants) == len(news) - len(olds)
        and not any(unproved_gain(x, news[0]) for x in old.grants)
    )
