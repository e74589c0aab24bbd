"""Finds calls that are only spread over steps in another way: two calls made a loop, or back."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from functools import reduce

from wfgov.model.permissions import OR, UNKNOWN_TEXT, Grant, Permissions, exceeds, total
from wfgov.model.permissions.pairing import look, lookalikes
from wfgov.model.permissions.ways import held_by, is_uniform, option_digests, unproved_gain, ways_of
from wfgov.support.grouping import grouped


def regrouped(old: Permissions, new: Permissions) -> Iterator[tuple[list[int], list[int]]]:
    """Indexes of old and new steps with one power, the same prompts, and no more calls."""
    if len(old.grants) == len(new.grants):
        return
    before, after = _edited(old.grants, new.grants), _edited(new.grants, old.grants)
    for kind in (kind for kind in after if kind in before):
        olds, news = [old.grants[i] for i in before[kind]], [new.grants[j] for j in after[kind]]
        others = {x.instructions for x in old.grants if held_by(x) != held_by(olds[0])}
        if (
            len(olds) != len(news)
            and _same_prompts(olds, news)
            and others.isdisjoint(x.instructions for x in news)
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
    """Whatever a built-in type really holds, it holds that in every call."""
    powers = {power for way in ways_of(grant) for power in way.least}
    return grant.exact and len(grant.agent_types) == len(powers) == 1


def _kind(grant: Grant) -> Hashable:
    assumed = () if is_uniform(grant) else option_digests(grant)
    return held_by(grant), grant.agent_types, grant.models, grant.briefing, assumed


def _same_prompts(olds: list[Grant], news: list[Grant]) -> bool:
    """Whether the whole prompts are the same, and none is given more often."""
    before, after = Counter[str](), Counter[str]()
    for grant in olds:
        prompts = _alternatives(grant, news)
        before.update(dict.fromkeys(prompts, (grant.max_calls or 0) if len(prompts) == 1 else 1))
    for grant in news:
        prompts = _alternatives(grant, olds)
        # Each row of a table takes one call. Those that are left over may go to any row.
        after.update(dict.fromkeys(prompts, max(1, (grant.max_calls or 0) - len(prompts) + 1)))
    return before.keys() == after.keys() and after <= before


def _alternatives(grant: Grant, others: list[Grant]) -> set[str]:
    """Long prompts are shown with their shared words once, so they cannot just be split."""
    from wfgov.model.text import HOLE, merge

    texts = [x.instructions for x in others]
    if grant.instructions in texts:
        return {grant.instructions}
    merged = reduce(merge, (x.replace(UNKNOWN_TEXT, HOLE) for x in texts))
    if merged.replace(HOLE, UNKNOWN_TEXT) == grant.instructions:
        return set(texts)
    return set(grant.instructions.split(OR))


def _no_more_calls(
    olds: list[Grant], news: list[Grant], old: Permissions, new: Permissions
) -> bool:
    allowed = total(x.max_calls for x in olds)
    if not exceeds(total(x.max_calls for x in news), allowed):
        return True
    # Branches that exclude each other show only in the bound on the whole run. That says enough
    # if no weaker step can have given up its share.
    return (
        old.max_calls is not None
        and not exceeds(new.max_calls, old.max_calls)
        and not any(exceeds(x.max_calls, allowed) for x in news)
        and total(x.max_calls for x in old.grants) == old.max_calls
        and len(new.grants) - len(old.grants) == len(news) - len(olds)
        and not any(unproved_gain(x, news[0]) for x in old.grants)
    )
