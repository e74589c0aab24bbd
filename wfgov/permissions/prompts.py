"""Finds a prompt that has gone from one step to another with more power."""

from collections.abc import Sequence
from functools import cached_property

from wfgov.grouping import grouped
from wfgov.permissions import OR, Grant, Way
from wfgov.permissions.pairing import lookalikes
from wfgov.permissions.ways import gain_over, held_by, option_digests, unproved_gain, ways_of
from wfgov.permissions.wording import is_telling, shortened


def _prompts(way: Way) -> set[str]:
    """Each whole, and each of its known alternatives."""
    parts = (part for text in way.prompts for part in text.split(OR))
    return {*filter(None, way.prompts), *filter(is_telling, parts)}


class OldPrompts:
    """Which steps of the old revision got which text."""

    def __init__(self, grants: Sequence[Grant]) -> None:
        self._grants = grants

    @cached_property
    def _holders(self) -> dict[str, list[tuple[Grant, Way]]]:
        found: dict[str, list[tuple[Grant, Way]]] = {}
        for grant in self._grants:
            for way in ways_of(grant):
                for text in _prompts(way):
                    found.setdefault(text, []).append((grant, way))
        return found

    @cached_property
    def _alike(self) -> dict[str, list[Grant]]:
        """For each prompt that steps of different powers share, one step of each power."""
        unclear = lookalikes(self._grants)
        steps = {(x.instructions, held_by(x)): x for x in self._grants if x.instructions in unclear}
        return grouped(steps.values(), lambda x: x.instructions)

    def are_reordered(self, paired: Sequence[int], grants: Sequence[Grant]) -> bool:
        """Whether the places of the old steps that can be told apart are now out of order."""
        order = [at for at in paired if grants[at].instructions not in self._alike]
        return order != sorted(order)

    def gain_by_copy(self, old: Grant, new: Grant) -> str | None:
        """For a prompt that is new to this step, and that only steps with less power had."""
        if old.ways == new.ways and old.instructions == new.instructions:
            return None
        own = {text for way in ways_of(old) for text in _prompts(way)}
        for way in ways_of(new):
            for text in sorted(_prompts(way) - own):
                holders = self._holders.get(text, [])
                here = [x for x in holders if x[1].start == way.start] or holders
                gains = [None if _is_twin(x, new) else gain_over(row, way) for x, row in here]
                if gains and all(gains):
                    return f'{gains[0]} when told "{shortened(text, 48)}"'
        return None

    def gain_by_swap(self, old: Grant, new: Grant, reordered: bool) -> str | None:
        """If other code now fills its prompt, it may get the text of any step that looked alike."""
        # A source leaves out wording, so it does not show that two answers changed places.
        if old.source == new.source and not (reordered and new.source):
            return None
        others = (x for x in self._alike.get(old.instructions, ()) if held_by(x) != held_by(old))
        return next(filter(None, (unproved_gain(x, new) for x in others)), None)


def _is_twin(old: Grant, new: Grant) -> bool:
    """Whether two steps hold the same, even where that is only assumed."""
    return held_by(old) == held_by(new) and option_digests(old) == option_digests(new)
