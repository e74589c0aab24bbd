"""What a script asks of the repository around it, which is far less than its facts."""

from __future__ import annotations

from typing import NamedTuple

from wfgov.hosts.base import Fault
from wfgov.hosts.scripts.facts import WIDEST, Call, Facts, Launch, Meta, Nested, Step
from wfgov.model.permissions import Setting, Spot


class Needs(NamedTuple):
    name: str | None
    launches: frozenset[Launch]
    types: frozenset[str] = frozenset()
    """The agent types as they are written."""
    calls: frozenset[tuple[str | None, bool, bool]] = frozenset()
    """For each call of another workflow: its `target`, `by_path` and `lends`."""
    changes_args: bool = True

    @property
    def facts(self) -> Facts:
        """Those of the least script that reaches the same files in the same way."""
        spot, launches = Spot(1), sorted(self.launches, key=_in_order)
        settings = tuple(Setting("type", x, spot) for x in sorted(self.types))
        steps = tuple(
            Step(spot, None, None, None, "", 1, {x: (frozenset({""}), 1)}, None, settings, None)
            for x in launches
        )
        nested = tuple(
            Nested(spot, target, by_path, 1, Call(0), lends=lends)
            for target, by_path, lends in sorted(self.calls, key=repr)
        )
        meta = Meta(self.name, "")
        return Facts(meta, steps, (), len(steps), True, (), nested, changes_args=self.changes_args)


ANY_AGENT = Needs("any", frozenset({WIDEST}))
"""Of a script that may start an agent of any type."""


def needs_of(facts: Facts | Fault) -> Needs | None:
    """None for a script that does not load."""
    if isinstance(facts, Fault) or isinstance(facts.meta, Fault):
        return None
    return Needs(
        facts.meta.name,
        frozenset(x for step in facts.steps for x in step.launches),
        frozenset(x.value for step in facts.steps for x in step.settings if x.key == "type"),
        frozenset((x.target, x.by_path, x.lends) for x in facts.nested),
        facts.changes_args,
    )


def _in_order(launch: Launch) -> tuple[list[str], list[str]]:
    return sorted(launch.modes), sorted(map(repr, launch.agents))
