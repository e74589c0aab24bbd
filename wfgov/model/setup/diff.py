"""What changed from one set-up to the next. Whatever is not proved to gain nothing is a gain."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from wfgov.model.permissions import CAPABILITIES, tool_rules
from wfgov.model.permissions.change import Verdict
from wfgov.model.setup import KINDS, PowerKind, Setup, SetupPower
from wfgov.support.grouping import grouped
from wfgov.support.secrets import MASK

_COVERED_BY: dict[PowerKind, tuple[PowerKind, ...]] = {
    "allow": ("allow",),
    "deny": ("deny",),
    "ask": ("ask", "deny"),
}
"""For a kind of rule, the kinds that can do its work."""


class SetupChange(NamedTuple):
    """A power that arrives, goes, or is replaced by another of its name."""

    old: SetupPower | None
    new: SetupPower | None
    line: int
    """In the new file. For a power that is gone, it is that of the nearest of its kind."""
    doubt: str = ""
    """Why a restriction counts as lost although its file may still hold it."""

    @property
    def power(self) -> SetupPower:
        found = self.new or self.old
        assert found
        return found

    @property
    def gain_ids(self) -> tuple[str, ...]:
        """What an approval must list for this change to pass. Empty if it gains nothing.

        None depends on any other power, so two branches that were each approved can merge.
        """
        gained = [_id("gained", self.new)] if self.new and self.new.grants else []
        lost = [_id("lost", self.old)] if self.old and self.old.restricts else []
        return *gained, *lost

    @property
    def is_gain(self) -> bool:
        return bool((self.new and self.new.grants) or (self.old and self.old.restricts))

    @property
    def capabilities(self) -> frozenset[str]:
        """What it may let agents or the host do. A policy can ask more approvals for each."""
        power = self.power
        if power.kind not in _COVERED_BY:
            return frozenset(CAPABILITIES)
        return frozenset({"unattended", *tool_rules.capabilities(power.value)})

    @property
    def effect(self) -> Verdict:
        return "expanded" if self.is_gain else "narrowed"


def compare_setups(old: Setup, new: Setup) -> list[SetupChange]:
    """The changes: gains first, and the gravest kinds first among them."""
    before, after = (grouped(x.powers, _place) for x in (old, new))
    _follow_renames(before, after, old, new)
    changes: list[SetupChange] = []
    guards = {x.digest for x in new.powers if x.guards}
    former = {x.digest for x in old.powers if x.guards}
    edited = {
        x.holder for x in new.powers if x.guards and x.kind != "file" and x.digest not in former
    }
    doubts = dict(new.doubts)

    def is_needed(power: SetupPower) -> bool:
        """False if each guard that needed it is gone, with none in its place.

        The loss of the guard is then the gain, if there is one.
        """
        needs = power.needed_by
        return not needs or any(x in guards or holder in edited for holder, x in needs)

    for place in before | after:
        had, has = before.get(place, []), after.get(place, [])
        holder = place[1]
        if holder and holder not in new.holders:
            # What was restricted is gone too.
            had = [x._replace(guards=False) for x in had if x.grants]
        had = [
            x if is_needed(x) else x._replace(guards=False) for x in had if x.grants or is_needed(x)
        ]
        changes += (
            x._replace(doubt=doubts.get(x.old.path, "")) if x.old and x.old.restricts else x
            for x in _changes(had, has)
        )
    return sorted(
        changes, key=lambda x: (not x.is_gain, KINDS.index(x.power.kind), x.power.path, x.line)
    )


@lru_cache(64)  # Each gain of a change asks about the same few pairs.
def gain_ids(old: Setup, new: Setup) -> frozenset[str]:
    return frozenset(each for change in compare_setups(old, new) for each in change.gain_ids)


_Place = tuple[str, str]
_Placed = dict[_Place, list[SetupPower]]


def _place(power: SetupPower) -> _Place:
    return power.scope, power.holder


def _meaning(power: SetupPower) -> tuple[str, str, str]:
    return power.kind, power.name, power.digest


def _id(direction: str, power: SetupPower) -> str:
    facts = direction, *_place(power), *_meaning(power)
    return hashlib.sha256(ascii(facts).encode()).hexdigest()


def _follow_renames(before: _Placed, after: _Placed, old: Setup, new: Setup) -> None:
    """File a deleted holder's powers under a new holder that has the very same ones.

    Prose is no power, so renaming a skill gains no more than rewriting its text.
    """

    def likeness(place: _Place, powers: list[SetupPower]) -> object:
        return place[0], frozenset(map(_meaning, powers))

    gone = [x for x in before if x[1] and x[1] not in new.holders]
    waiting = grouped(gone, lambda x: likeness(x, before[x]))
    for place, powers in after.items():
        is_new = place[1] and place[1] not in old.holders
        if is_new and (twins := waiting.get(likeness(place, powers))):
            before[place] = before.pop(twins.pop())


def _changes(had: list[SetupPower], has: list[SetupPower]) -> Iterator[SetupChange]:
    """The changes among the powers of one place."""
    gone, came = _not_kept_by(had, has), _not_kept_by(has, had)
    former = grouped((x for x in gone if x.name), lambda x: (x.kind, x.name))
    replaced = set()
    for power in came:
        alike = former.get((power.kind, power.name))
        old = alike.pop(0) if alike else None
        replaced.add(old)
        yield SetupChange(old, power, power.line)
    neighbours = grouped(has, lambda x: (x.kind, x.path))
    for power in gone:
        if power not in replaced:
            lines = [x.line for x in neighbours.get((power.kind, power.path), ())]
            yield SetupChange(power, None, min(lines, key=lambda x: abs(x - power.line), default=1))


def _not_kept_by(powers: list[SetupPower], others: list[SetupPower]) -> list[SetupPower]:
    """Those of the powers, each once, that the others neither hold nor cover."""
    held = set(map(_meaning, others))
    missing = {_meaning(x): x for x in reversed(powers) if _meaning(x) not in held}
    # A masked rule's text is not all that it means, and its mask would read as a wildcard.
    rules = grouped((x for x in others if MASK not in x.value), lambda x: x.kind)

    def is_covered(power: SetupPower) -> bool:
        wide = [x.value for kind in _COVERED_BY.get(power.kind, ()) for x in rules.get(kind, ())]
        covered = tool_rules.is_covered if power.grants else tool_rules.is_denied
        return MASK not in power.value and covered(power.value, wide)

    return [x for x in reversed(missing.values()) if not is_covered(x)]
