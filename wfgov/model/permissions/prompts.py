"""Finds a prompt that has gone from one step to another with more power."""

from collections.abc import Hashable, Sequence
from functools import cached_property

from wfgov.model.permissions import Grant, Way, exceeds, total
from wfgov.model.permissions.pairing import lookalikes
from wfgov.model.permissions.ways import (
    all_gists,
    gain_over,
    held_by,
    is_gated,
    option_digests,
    unproved_gain,
    ways_of,
)
from wfgov.model.permissions.wording import gist, is_telling, shortened, wordings


def _prompts(way: Way) -> dict[str, str]:
    """A way's prompts by their gists: each whole, and each of its known alternatives."""
    return {gist(x): x for x in sorted({x for text in way.prompts for x in wordings(text) if x})}


def _texts(grant: Grant, way: Way) -> dict[str, str]:
    """A way's prompts and the texts that may fill them, by their gists."""
    return {gist(x): x for x in sorted(grant.fillers)} | _prompts(way)


_Holders = dict[str, list[tuple[Grant, Way]]]


def _holders_of(grants: Sequence[Grant]) -> _Holders:
    found: _Holders = {}
    for grant in grants:
        for way in ways_of(grant):
            for text in _texts(grant, way):
                found.setdefault(text, []).append((grant, way))
    return found


class OldPrompts:
    """Which steps of the old revision got which text."""

    def __init__(self, grants: Sequence[Grant], new_grants: Sequence[Grant]) -> None:
        self._grants = grants
        self._new_grants = new_grants
        self._alike = lookalikes(grants)

    @cached_property
    def _holders(self) -> _Holders:
        return _holders_of(self._grants)

    @cached_property
    def _new_holders(self) -> _Holders:
        return _holders_of(self._new_grants)

    @cached_property
    def _fellows(self) -> dict[str, list[Grant]]:
        """For the gist of each prompt and alternative, one step of each power that has it."""
        found: dict[str, dict[Hashable, Grant]] = {}
        for grant in self._grants:
            for key in all_gists(grant):
                found.setdefault(key, {})[held_by(grant), is_gated(grant)] = grant
        return {key: list(steps.values()) for key, steps in found.items()}

    def are_reordered(self, paired: Sequence[int], grants: Sequence[Grant]) -> bool:
        """Whether the places of the old steps that can be told apart are now out of order."""
        order = [at for at in paired if grants[at].instructions not in self._alike]
        return order != sorted(order)

    def gain_by_copy(self, old: Grant, new: Grant) -> str | None:
        """The gain of a prompt that is new to this step, and that only weaker steps had."""
        if (old.ways, old.instructions, old.fillers) == (new.ways, new.instructions, new.fillers):
            return None
        own = {text for way in ways_of(old) for text in _texts(old, way)}
        for way in ways_of(new):
            for key, text in sorted(_texts(new, way).items()):
                holders = [] if key in own else self._holders.get(key, [])
                here = [x for x in holders if x[1].start == way.start] or holders
                gains = [None if _is_twin(x, new) else gain_over(row, way) for x, row in here]
                if gains and all(gains):
                    return f'{gains[0]} when told "{shortened(text, 48)}"'
        return None

    def repeated(self, old: Grant, new: Grant) -> str | None:
        """A prompt that this step took from another, and that may now be given more often."""
        if old.ways == new.ways and old.instructions == new.instructions:
            return None
        own = {text for way in ways_of(old) for text in _prompts(way)}
        for way in ways_of(new):
            for key, text in sorted(_prompts(way).items()):
                if key in own or not is_telling(text):
                    continue
                before, after = (
                    [row.max_calls for _, row in holders.get(key, ()) if row.start == way.start]
                    for holders in (self._holders, self._new_holders)
                )
                if before and (None in after or exceeds(total(after), total(before))):
                    return shortened(text, 48)
        return None

    def gain_over_fellows(self, old: Grant, new: Grant) -> str | None:
        """What it holds beyond another step that had the same prompt."""
        others = (x for x in self._fellows_of(old) if held_by(x) != held_by(old))
        return next(filter(None, (unproved_gain(x, new) for x in others)), None)

    def gain_by_swap(self, old: Grant, new: Grant, reordered: bool) -> str | None:
        """What a prompt may gain by reaching this step from one that looked alike.

        If other code now fills the step's prompt, it may get the text of any such step.
        """
        # A source leaves out wording, so it does not show that two answers changed places.
        if old.source == new.source and not (reordered and new.source):
            return None
        if old.instructions not in self._alike:
            return None
        skips_gate = not is_gated(new) and any(map(is_gated, self._fellows_of(old)))
        return self.gain_over_fellows(old, new) or (
            "act before a person agrees" if skips_gate else None
        )

    def _fellows_of(self, old: Grant) -> list[Grant]:
        return [x for key in sorted(all_gists(old)) for x in self._fellows[key]]


def _is_twin(old: Grant, new: Grant) -> bool:
    """Whether two steps hold the same, even where that is only assumed."""
    return held_by(old) == held_by(new) and option_digests(old) == option_digests(new)
