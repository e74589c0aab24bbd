"""Builds a step's grant from what each of its agents may turn out to be."""

from collections.abc import Callable, Iterable
from functools import cache
from typing import NamedTuple

from wfgov.hosts.scripts.facts import Launch, Step
from wfgov.permissions import Grant, Setting, Spot, Way
from wfgov.permissions.wording import label_pattern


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
        ways = [
            Way(start, labels, held, alone, max_calls)
            for launch, (labels, max_calls) in step.launches.items()
            for start, held, alone in self._effect(launch).by_start
        ]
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
            ways=tuple(ways),
            called_from=step.called_from,
            panel=step.panel,
        )


def _sorted(values: set[str | None]) -> tuple[str | None, ...]:
    return tuple(sorted(values, key=lambda value: value or ""))
