"""Joins a script's steps with the definitions of their agent types."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from wfgov.hosts.base import Analysis, Fault, View
from wfgov.hosts.grok import tools
from wfgov.hosts.grok.definition import Definition
from wfgov.hosts.grok.facts import Agent, Facts, Launch, Step
from wfgov.hosts.grok.types import Meaning, Source, Types
from wfgov.permissions import Action, Grant, Permissions, Remark, Setting, Spot, Way, ordered
from wfgov.permissions.wording import label_pattern

_WIDEST = tools.capabilities(tools.EVERY, "all")


class _Child(NamedTuple):
    start: str
    capabilities: frozenset[str]
    isolated: bool
    model: str | None
    source: Source
    meaning: Meaning


def analyse(facts: Facts, view: View) -> Analysis:
    types = Types.of(view)
    named = {a.type for step in facts.steps for launch in step.launches for a in launch.agents}
    names = types.names if None in named else sorted(filter(None, named))
    files = sorted({path for name in names for path in types.files(name)})
    obstacles = [*types.obstacles, *filter(None, map(view.tree.obstacle, files))] if names else []
    remarks = [remark for name in sorted(filter(None, named)) for remark in _remarks(types, name)]
    grants = tuple(_grant(step, types) for step in facts.steps)
    hooks = (
        Action("starts hooks or servers", definition.commands, Spot(definition.line, 1, path))
        for name in names
        for meaning in types.meanings(name).values()
        for definition, path, _ in meaning.sources
        if definition.commands
    )
    return Analysis(
        "" if isinstance(facts.meta, Fault) else facts.meta.description,
        Permissions(
            grants, (*facts.actions, *dict.fromkeys(hooks)), facts.max_calls, facts.complete
        ),
        files,
        list(dict.fromkeys(obstacles)),
        list(dict.fromkeys((*facts.remarks, *remarks))),
    )


def _remarks(types: Types, name: str) -> Iterator[Remark]:
    for meaning in types.meanings(name).values():
        for definition, path, personal in meaning.sources:
            if path and not personal and name in tools.BUILT_IN_TYPES:
                message = f"this file replaces Grok's built-in agent type {name}"
                yield Remark("replaced-agent-type", message, Spot(1, 1, path))
            for rule, message, line in definition.remarks:
                yield Remark(rule, message, Spot(line, 1, path))


def _children(launch: Launch, agent: Agent, types: Types) -> Iterator[_Child]:
    # Outside git, Grok silently runs an isolated child in the shared folder.
    can_isolate = types.machine is None or types.machine.in_git
    for name in types.names if agent.type is None else [agent.type]:
        for start, meaning in types.meanings(name).items():
            role = meaning.role.definition if meaning.role else None
            for source in meaning.sources:
                definition = source.definition
                limits = definition.mode, role.mode if role else "all"
                held = frozenset().union(
                    *(
                        tools.capabilities(definition.tools, tools.ceiling(mode, *limits))
                        for mode in launch.modes
                    )
                )
                # An unknown type may name any file, and a toolConfig there outranks the mode.
                if definition.own_tools or agent.type is None:
                    held |= _WIDEST
                if definition.commands:
                    held |= {"host-process"}
                # Grok does not let a project's file skip prompts.
                if definition.skips_prompts and source.personal:
                    held |= {"unattended"}
                isolated = agent.isolated or definition.isolated or bool(role and role.isolated)
                model = agent.model or (role and role.model) or definition.model
                yield _Child(start, held, isolated and can_isolate, model, source, meaning)


class _Effect(NamedTuple):
    """What one set of options comes to. Most steps of a project share a few of them."""

    by_start: list[tuple[str, frozenset[str], bool]]
    models: set[str | None]
    unresolved: set[str]
    files: dict[str, Definition]


@lru_cache(1024)
def _effect(launch: Launch, types: Types) -> _Effect:
    effect = _Effect([], set(), set(), {})
    by_start: dict[str, list[_Child]] = {}
    for agent in launch.agents:
        for child in _children(launch, agent, types):
            by_start.setdefault(child.start, []).append(child)
            effect.models.add(child.model)
            if agent.type is not None and child.meaning.unresolved:
                effect.unresolved.add(agent.type)
            for source in (child.source, child.meaning.role):
                if source and source.path:
                    effect.files[source.path] = source.definition
    for start, children in sorted(by_start.items()):
        held = frozenset().union(*(child.capabilities for child in children))
        effect.by_start.append((start, held, all(child.isolated for child in children)))
    return effect


def _grant(step: Step, types: Types) -> Grant:
    ways: list[Way] = []
    everything = _Effect([], set(), set(), {})
    for launch, (labels, max_calls) in step.launches.items():
        effect = _effect(launch, types)
        ways += (
            Way(start, labels, held, alone, max_calls) for start, held, alone in effect.by_start
        )
        everything.models.update(effect.models)
        everything.unresolved.update(effect.unresolved)
        everything.files.update(effect.files)
    sources = sorted(everything.files.items())
    settings = (Setting("definition", _summary(x), Spot(x.line, 1, path)) for path, x in sources)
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
        briefing="\n".join(definition.text for _, definition in sources),
        settings=(*step.settings, *settings),
        ways=tuple(ways),
        called_from=step.called_from,
        panel=step.panel,
    )


def _summary(definition: Definition) -> str:
    """What a definition allows, in a few words."""
    held = (
        _WIDEST if definition.own_tools else tools.capabilities(definition.tools, definition.mode)
    )
    extras = ["host-process"] * bool(definition.commands) + ["a worktree"] * definition.isolated
    return ", ".join([*ordered(held - {"mcp-by-name"}), *extras])


def _sorted(values: set[str | None]) -> tuple[str | None, ...]:
    return tuple(sorted(values, key=lambda value: value or ""))
