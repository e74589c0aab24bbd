"""Turns the origins of each prompt into the steps that it takes from."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Hashable, Iterable, Mapping
from functools import cache

from wfgov.hosts.scripts.events import Called, Handed, Intake, Launched
from wfgov.hosts.scripts.facts import ARGS, EVERYTHING, Takes, left_by, result_of
from wfgov.lang.interpreter import Outcome
from wfgov.lang.origins import Holdings
from wfgov.lang.values import ANYWHERE, INF, NO_ORIGINS, Origins


class Flows:
    def __init__(self, outcome: Outcome, names: Mapping[Hashable, str]) -> None:
        """`names` has the key of each step, and of each call of another workflow."""
        self._names = names
        self._intakes: dict[Hashable, list[Intake]] = {}
        self._starts: dict[Hashable, float] = dict.fromkeys(names, INF)
        """The earliest moment of each."""
        unfollowed = []
        for event in outcome.events:
            if isinstance(event, Launched | Handed) and event.key in names and event.intake:
                earliest = event.intake.moment[0]
                self._intakes.setdefault(event.key, []).append(event.intake)
                self._starts[event.key] = min(earliest, self._starts[event.key])
                if event.intake.origins is None:
                    unfollowed.append(earliest)
        self._unfollowed = min(unfollowed, default=None)
        """From this moment on, code that was not followed may have moved anything anywhere."""
        unreached = [key for key in names if key not in self._intakes]
        # Nothing is known of the code around these, so their answers may go anywhere.
        self._always = frozenset(names[key] for key in unreached)
        self._in_order = sorted(self._intakes, key=self._starts.__getitem__)
        self._behind = cache((outcome.holdings or Holdings()).behind)
        self._lent = [
            key
            for key, intakes in self._intakes.items()
            if isinstance(key, Called) and any(x.origins for x in intakes)
        ]
        """The calls that may give a child an object of the script's."""
        written = outcome.holdings and outcome.holdings.written_into(ARGS)
        self.changes_args = written is None or bool(written)
        self.left = self._before(written or NO_ORIGINS, INF)
        """What the script may write into its arguments."""
        self.result = self._before(outcome.result, INF)
        """What the script may return."""

    def of(self, key: Hashable) -> Takes:
        """What a step's prompt, or a child's arguments, may hold."""
        latest: dict[Origins, float] = {}
        for origins, moment in self._intakes.get(key, [Intake(None, (-INF, INF))]):
            if origins is None:
                return EVERYTHING
            latest[origins] = max(moment[1], latest.get(origins, -INF))
        return frozenset().union(*(self._before(*pair) for pair in latest.items()))

    def _before(self, origins: Origins, moment: float) -> Takes:
        """The inputs behind some origins, without the steps that start only after a moment."""
        found = self._behind(origins)
        if ANYWHERE in found or (self._unfollowed is not None and self._unfollowed <= moment):
            count = bisect_right(self._in_order, moment, key=self._starts.__getitem__)
            return self._always.union([ARGS], map(self._names.__getitem__, self._in_order[:count]))
        return self._always.union(self._named(found, moment))

    def _named(self, origins: Origins, moment: float) -> Iterable[str]:
        # A child's writes are not followed, so any later text may show them.
        yield from (left_by(self._names[x]) for x in self._lent if self._starts[x] <= moment)
        for origin in origins:
            if origin == ARGS:
                yield ARGS
            elif origin in self._intakes and self._starts[origin] <= moment:
                name = self._names[origin]
                yield result_of(name) if isinstance(origin, Called) else name
