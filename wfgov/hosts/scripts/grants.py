"""Builds a step's grant from what each of its agents may turn out to be."""

from collections.abc import Callable, Iterable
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


def effect_of(children: Iterable[Child]) -> Effect:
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


def grant(step: Step, effects: Callable[[Launch], Effect]) -> Grant:
    ways: list[Way] = []
    everything = Effect([], set(), set(), set())
    for launch, (labels, max_calls) in step.launches.items():
        effect = effects(launch)
        ways += (
            Way(start, labels, held, alone, max_calls) for start, held, alone in effect.by_start
        )
        everything.models.update(effect.models)
        everything.unresolved.update(effect.unresolved)
        everything.files.update(effect.files)
    sources = sorted(everything.files, key=lambda x: (x.spot.path, x))
    settings = (Setting("definition", x.summary, x.spot) for x in sources)
    return Grant(
        spot=step.spot,
        label=step.label,
        title=label_pattern({x for labels, _ in step.launches.values() for x in labels}),
        phase=step.phase,
        capabilities=frozenset().union(*(way.capabilities for way in ways)),
        isolated=all(way.isolated for way in ways),
        agent_types=_sorted({agent.type for launch in step.launches for agent in launch.agents}),
        models=_sorted(everything.models),
        max_calls=step.max_calls,
        inexact=step.inexact,
        unresolved=tuple(sorted(everything.unresolved)),
        instructions=step.prompt,
        briefing="\n".join(definition.text for definition in sources),
        settings=(*step.settings, *settings),
        ways=tuple(ways),
        called_from=step.called_from,
        panel=step.panel,
    )


def _sorted(values: set[str | None]) -> tuple[str | None, ...]:
    return tuple(sorted(values, key=lambda value: value or ""))
