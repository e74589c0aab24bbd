"""Builds a step's grant from what each of its agents may turn out to be."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import NamedTuple

from wfgov.hosts.scripts.facts import ARGS, WIDEST, Launch, Step
from wfgov.model.choices import Mode
from wfgov.model.permissions import NO_POWER, Decider, Grant, Power, Scope, Setting, Spot, Way
from wfgov.model.permissions.wording import is_telling, label_pattern
from wfgov.support.grouping import grouped

_NARROWEST_MODE: Mode = "read-only"


class Defined(NamedTuple):
    """A file that defines an agent."""

    spot: Spot
    summary: str
    text: str
    digest: str
    """Of the part that decides what the agent may do."""


class Child(NamedTuple):
    """An agent as it is launched when the host was started in one folder."""

    start: str
    capabilities: frozenset[str]
    isolated: bool
    model: str | None
    unresolved: str | None
    """Its type, if no definition of that is in sight."""
    files: tuple[Defined, ...]
    scope: Scope
    least: Power
    """What it holds if its definition is read, or turns out to be, as narrow as can be."""
    doubt: str | None
    """Why it may hold less than is said, if that is for a fault in its definition."""
    assumed: str | None = None
    """Its type, if that is built in and may hold less than is said."""


class _Start(NamedTuple):
    """What the agents of one set of options hold when the host was started in one folder."""

    capabilities: frozenset[str]
    isolated: bool
    scopes: frozenset[Scope]


class Effect(NamedTuple):
    """What one set of options comes to. Most steps of a project share a few of them."""

    by_start: dict[str, _Start]
    models: set[str | None]
    unresolved: set[str]
    files: set[Defined]
    doubts: set[str]
    assumed: set[str]


def _effect_of(children: list[Child]) -> Effect:
    by_start = {
        start: _Start(
            frozenset().union(*(child.capabilities for child in alike)),
            all(child.isolated for child in alike),
            frozenset(child.scope for child in alike),
        )
        for start, alike in sorted(grouped(children, lambda child: child.start).items())
    }
    return Effect(
        by_start,
        {child.model for child in children},
        {child.unresolved for child in children if child.unresolved is not None},
        {file for child in children for file in child.files},
        {child.doubt for child in children if child.doubt},
        {child.assumed for child in children if child.assumed},
    )


class _Common(NamedTuple):
    """What steps with the same options have in common."""

    capabilities: frozenset[str]
    isolated: bool
    agent_types: tuple[str | None, ...]
    models: tuple[str | None, ...]
    unresolved: tuple[str, ...]
    briefing: str
    settings: tuple[Setting, ...]
    doubt: str | None
    deciders: tuple[Decider, ...]
    assumed: tuple[str, ...]
    """Types that are out of sight or built in, so that only their names decide them."""


class Granter:
    """Makes grants of steps, and works out each set of options once."""

    def __init__(self, children: Callable[[Launch], Iterable[Child]]) -> None:
        self._children = cache(lambda launch: list(children(launch)))
        self._effect = cache(lambda launch: _effect_of(self._children(launch)))
        self._common = cache(self._in_common)
        self._least = cache(self._least_by_start)

    def _least_by_start(self, launch: Launch, exact: bool) -> dict[str, frozenset[Power]]:
        """What each choice among the options holds; for unknown options, the narrowest choice."""
        found: dict[str, set[Power]] = {}
        for mode in launch.modes if exact else [_NARROWEST_MODE]:
            for child in self._children(Launch(frozenset({mode}), launch.agents)):
                least = child.least if exact else child.least._replace(isolated=True)
                found.setdefault(child.start, set()).add(least)
        return {start: frozenset(powers) for start, powers in found.items()}

    def _ways(self, step: Step) -> Iterator[Way]:
        rows = grouped(step.prompts, lambda row: row[0])
        for launch, (labels, max_calls) in step.launches.items():
            prompts = frozenset(text for _, text in rows.get(launch, [(launch, step.prompt)]))
            least = self._least(launch, step.inexact is None)
            # Code that was not followed may start no agent at all.
            assumed = launch == WIDEST and not is_telling(step.prompt)
            for start, (held, alone, scopes) in self._effect(launch).by_start.items():
                floor = frozenset({NO_POWER}) if assumed else least[start]
                yield Way(start, labels, held, alone, max_calls, prompts, floor, scopes)

    def _in_common(self, *launches: Launch) -> _Common:
        effects = [self._effect(launch) for launch in launches]
        starts = [x for effect in effects for x in effect.by_start.values()]
        files = {x for effect in effects for x in effect.files}
        sources = sorted(files, key=lambda x: (x.spot.path, x))
        unresolved = tuple(sorted({x for effect in effects for x in effect.unresolved}))
        return _Common(
            frozenset().union(*(x.capabilities for x in starts)),
            all(x.isolated for x in starts),
            _sorted({agent.type for launch in launches for agent in launch.agents}),
            _sorted({x for effect in effects for x in effect.models}),
            unresolved,
            "\n".join(definition.text for definition in sources),
            tuple(Setting("definition", x.summary, x.spot) for x in sources),
            min((x for effect in effects for x in effect.doubts), default=None),
            tuple(Decider(x.digest, x.spot) for x in sources),
            tuple(sorted({*unresolved, *(x for effect in effects for x in effect.assumed)})),
        )

    def grant(self, step: Step) -> Grant:
        common = self._common(*step.launches)
        named = [Decider.of(name, step.spot) for name in common.assumed]
        options = (*step.deciders.options, *named, *common.deciders)
        return Grant(
            spot=step.spot,
            label=step.label,
            title=label_pattern({x for labels, _ in step.launches.values() for x in labels}),
            phase=step.phase,
            capabilities=common.capabilities,
            isolated=common.isolated,
            agent_types=common.agent_types,
            models=common.models,
            max_calls=step.max_calls,
            inexact=step.inexact or common.doubt,
            unresolved=common.unresolved,
            instructions=step.prompt,
            briefing=common.briefing,
            settings=step.settings + common.settings,
            ways=tuple(self._ways(step)),
            called_from=step.called_from,
            panel=step.panel,
            deciders=step.deciders._replace(options=options),
            source=step.source,
            fillers=step.fillers,
            id=step.key,
            takes_args=ARGS in step.takes,
            takes_from=step.takes - {ARGS},
        )


def _sorted(values: set[str | None]) -> tuple[str | None, ...]:
    return tuple(sorted(values, key=lambda value: value or ""))
