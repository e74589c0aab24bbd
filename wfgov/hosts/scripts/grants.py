"""Builds a step's grant from what each of its agents may turn out to be."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import NamedTuple

from wfgov.grouping import grouped
from wfgov.hosts.scripts.facts import WIDEST, Launch, Step
from wfgov.permissions import NO_POWER, Grant, Power, Setting, Spot, Way
from wfgov.permissions.wording import is_telling, label_pattern

_NARROWEST_MODE = "read-only"


class Defined(NamedTuple):
    """A file that defines an agent."""

    spot: Spot
    summary: str
    text: str


class Child(NamedTuple):
    """An agent as it is launched when the host was started in one folder."""

    start: str
    capabilities: frozenset[str]
    isolated: bool
    model: str | None
    unresolved: str | None
    """Its type, if no definition of that is in sight."""
    files: tuple[Defined, ...]


class Effect(NamedTuple):
    """What one set of options comes to. Most steps of a project share a few of them."""

    by_start: list[tuple[str, frozenset[str], bool]]
    models: set[str | None]
    unresolved: set[str]
    files: set[Defined]


def _effect_of(children: Iterable[Child]) -> Effect:
    effect = Effect([], set(), set(), set())
    by_start: dict[str, list[Child]] = {}
    for child in children:
        by_start.setdefault(child.start, []).append(child)
        effect.models.add(child.model)
        effect.unresolved.update([] if child.unresolved is None else [child.unresolved])
        effect.files.update(child.files)
    for start, alike in sorted(by_start.items()):
        held = frozenset().union(*(child.capabilities for child in alike))
        effect.by_start.append((start, held, all(child.isolated for child in alike)))
    return effect


class _Common(NamedTuple):
    """What steps with the same options have in common."""

    capabilities: frozenset[str]
    isolated: bool
    agent_types: tuple[str | None, ...]
    models: tuple[str | None, ...]
    unresolved: tuple[str, ...]
    briefing: str
    settings: tuple[Setting, ...]


class Granter:
    """Works out each set of options once."""

    def __init__(self, children: Callable[[Launch], Iterable[Child]]) -> None:
        self._effect = cache(lambda launch: _effect_of(children(launch)))
        self._common = cache(self._in_common)
        self._children = children
        self._least = cache(self._least_by_start)

    def _least_by_start(self, launch: Launch, exact: bool) -> dict[str, frozenset[Power]]:
        """What each choice among the options holds; for unknown options, the narrowest choice."""
        found: dict[str, set[Power]] = {}
        for mode in launch.modes if exact else [_NARROWEST_MODE]:
            for agent in launch.agents:
                choice = Launch(frozenset({mode}), frozenset({agent}))
                if exact:
                    for start, held, alone in self._effect(choice).by_start:
                        found.setdefault(start, set()).add(Power(held, alone))
                    continue
                for child in self._children(choice):
                    found.setdefault(child.start, set()).add(Power(child.capabilities, True))
        return {start: frozenset(powers) for start, powers in found.items()}

    def _ways(self, step: Step) -> Iterator[Way]:
        rows = grouped(step.prompts, lambda row: row[0])
        for launch, (labels, max_calls) in step.launches.items():
            prompts = frozenset(text for _, text in rows.get(launch, [(launch, step.prompt)]))
            least = self._least(launch, step.inexact is None)
            # Code that was not followed may start no agent at all.
            assumed = launch == WIDEST and not is_telling(step.prompt)
            for start, held, alone in self._effect(launch).by_start:
                floor = frozenset({NO_POWER}) if assumed else least[start]
                yield Way(start, labels, held, alone, max_calls, prompts, floor)

    def _in_common(self, *launches: Launch) -> _Common:
        effects = [self._effect(launch) for launch in launches]
        starts = [x for effect in effects for x in effect.by_start]
        files = {x for effect in effects for x in effect.files}
        sources = sorted(files, key=lambda x: (x.spot.path, x))
        return _Common(
            frozenset().union(*(held for _, held, _ in starts)),
            all(alone for _, _, alone in starts),
            _sorted({agent.type for launch in launches for agent in launch.agents}),
            _sorted({x for effect in effects for x in effect.models}),
            tuple(sorted({x for effect in effects for x in effect.unresolved})),
            "\n".join(definition.text for definition in sources),
            tuple(Setting("definition", x.summary, x.spot) for x in sources),
        )

    def grant(self, step: Step) -> Grant:
        common = self._common(*step.launches)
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
            inexact=step.inexact,
            unresolved=common.unresolved,
            instructions=step.prompt,
            briefing=common.briefing,
            settings=step.settings + common.settings,
            ways=tuple(self._ways(step)),
            called_from=step.called_from,
            panel=step.panel,
            deciders=step.deciders,
        )


def _sorted(values: set[str | None]) -> tuple[str | None, ...]:
    return tuple(sorted(values, key=lambda value: value or ""))
