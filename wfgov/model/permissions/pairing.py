"""Finds which grant of one revision is which of the next."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence

from wfgov.model.permissions import UNKNOWN_TEXT, Grant
from wfgov.model.permissions.ways import held_by, is_gated, is_uniform, whole_gists
from wfgov.model.permissions.wording import is_telling, vague_gists

_SIMILAR = 0.5
_MAX_COMPARISONS = 250_000


def _telling(text: str) -> str | None:
    return text if is_telling(text) else None


def look(grant: Grant) -> tuple[str, str]:
    return grant.title, grant.instructions


def lookalikes(grants: Sequence[Grant]) -> set[str]:
    """The prompts that steps of different powers share, although the texts in them may differ.

    A step that waits for a person has less power than one that does not. To pair these steps by
    their powers would hide a swap. They go by the code that fills their prompts, then by label,
    and then in their order.
    """
    vague: dict[str, list[Grant]] = {}
    for grant in (x for x in grants if UNKNOWN_TEXT in x.instructions):
        for key in vague_gists(grant.instructions, whole_gists(grant)):
            vague.setdefault(key, []).append(grant)
    mixed = (xs for xs in vague.values() if len({(held_by(x), is_gated(x)) for x in xs}) > 1)
    return {x.instructions for alike in mixed for x in alike}


def _sameness(grant: Grant) -> Hashable:
    return look(grant), grant.capabilities, grant.isolated, grant.exact, grant.max_calls


def _deciders(grant: Grant) -> tuple[Hashable, ...]:
    return tuple(tuple((x.digest, x.texts) for x in each) for each in grant.deciders)


def _likeness(grant: Grant) -> Hashable:
    return (
        _sameness(grant),
        grant.agent_types,
        grant.models,
        frozenset(grant.ways),
        _deciders(grant),
    )


_Key = Callable[[Grant], Hashable]
_KEYS_OF_LOOKALIKES: list[_Key] = [
    lambda g: (look(g), g.source),
    lambda g: (g.instructions, g.source),
    look,
    lambda g: g.instructions,
]
_KEYS: list[_Key] = [
    _likeness,
    lambda g: (_sameness(g), held_by(g)),
    _sameness,
    look,
    lambda g: _telling(g.instructions),
    lambda g: _telling(g.title),
]


def _unpaired(old: int, new: int, pairs: dict[int, int]) -> tuple[list[int], list[int]]:
    taken = set(pairs.values())
    return [i for i in range(old) if i not in taken], [j for j in range(new) if j not in pairs]


def _pair_equal(old: Sequence[Grant], new: Sequence[Grant]) -> dict[int, int]:
    pairs: dict[int, int] = {}
    unclear = lookalikes(old)

    def if_unclear(key: _Key) -> _Key:
        return lambda g: key(g) if g.instructions in unclear else None

    for key in (*map(if_unclear, _KEYS_OF_LOOKALIKES), *_KEYS):
        olds, news = _unpaired(len(old), len(new), pairs)
        waiting: dict[Hashable, list[int]] = {}
        for i in reversed(olds):
            waiting.setdefault(key(old[i]), []).append(i)
        waiting.pop(None, None)
        for j in news:
            if alike := waiting.get(key(new[j])):
                pairs[j] = alike.pop()
    return pairs


def pairs_without_words(old: Sequence[Grant], new: Sequence[Grant]) -> bool:
    """Whether it is all the same how the steps are paired whose texts are not equal."""
    olds, news = _unpaired(len(old), len(new), _pair_equal(old, new))
    # Beside lookalikes, the order of the other steps counts too.
    if olds and news and len(olds) + len(news) > 2 and lookalikes(old):
        return False
    if len(olds) < 2 or not news:
        return True
    left = [old[i] for i in olds]
    kinds = {(held_by(x), x.max_calls, _deciders(x)[1]) for x in left}
    return len(kinds) == 1 and all(map(is_uniform, left))


def pair(old: Sequence[Grant], new: Sequence[Grant]) -> dict[int, int]:
    """For each new grant that has a predecessor, that one's index."""
    pairs = _pair_equal(old, new)
    olds, news = _unpaired(len(old), len(new), pairs)
    if len(olds) * len(news) <= _MAX_COMPARISONS:
        _pair_similar({i: old[i] for i in olds}, {j: new[j] for j in news}, pairs)
    # A step whose label and prompt were both rewritten still follows the same step.
    taken = set(pairs.values())
    for j in _unpaired(len(old), len(new), pairs)[1]:
        i = pairs.get(j - 1, len(old)) + 1 if j else 0
        if i < len(old) and i not in taken:
            pairs[j] = i
            taken.add(i)
    return pairs


def _pair_similar(old: dict[int, Grant], new: dict[int, Grant], pairs: dict[int, int]) -> None:
    def words(grants: dict[int, Grant]) -> dict[int, set[str]]:
        return {at: set(f"{g.title} {g.instructions}".split()) for at, g in grants.items()}

    before, after = words(old), words(new)
    scores = sorted(
        (-len(a & b) / len(a | b), abs(i - j), i, j)
        for i, a in before.items()
        for j, b in after.items()
        if a and b
    )
    for score, _, i, j in scores:
        if -score >= _SIMILAR and i in before and j not in pairs:
            pairs[j] = i
            del before[i]
