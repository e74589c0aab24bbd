"""Joins a script's steps with the definitions of their agent types."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

from wfgov.hosts.base import Analysis, Fault, View
from wfgov.hosts.grok import tools
from wfgov.hosts.grok.definition import Definition
from wfgov.hosts.grok.facts import decided_facts
from wfgov.hosts.grok.types import Source, Types
from wfgov.hosts.scripts.facts import Agent, Facts, FactsOf, Launch
from wfgov.hosts.scripts.grants import Child, Defined, Granter
from wfgov.hosts.scripts.skills import STARTS
from wfgov.model.permissions import (
    EVERYDAY,
    Action,
    Permissions,
    Power,
    Remark,
    Scope,
    Spot,
    ordered,
)
from wfgov.model.permissions.wording import limits

_WIDEST = tools.capabilities(tools.EVERY, "all")


class _Project(Types):
    @cached_property
    def granter(self) -> Granter:
        return Granter(lambda x: (y for agent in x.agents for y in _children(x, agent, self)))


def analyse(view: View, content: bytes, facts_of: FactsOf) -> Analysis | Fault:
    facts = facts_of(content)
    if isinstance(facts, Fault):
        return facts
    types = _Project.of(view)
    named = {a.type for step in facts.steps for launch in step.launches for a in launch.agents}
    names = types.names if None in named else sorted(filter(None, named))
    sources = [x for name in names for each in types.meanings(name).values() for x in each.sources]
    skills = (path for source in sources for path in types.skill_files(source.definition))
    files = sorted({*(path for name in names for path in types.files(name)), *skills})
    obstacles = [*types.obstacles, *filter(None, map(view.tree.obstacle, files))] if names else []
    remarks = [remark for name in sorted(filter(None, named)) for remark in _remarks(types, name)]
    hooks = dict.fromkeys(action for source in sources for action in _started(source))
    grants = tuple(map(types.granter.grant, facts.steps))
    actions = (*facts.actions, *hooks)
    permissions = Permissions(grants, actions, facts.max_calls, facts.complete, is_decided=False)

    def decided() -> Permissions:
        whole = decided_facts(content)
        assert isinstance(whole, Facts)
        grants = tuple(map(types.granter.grant, whole.steps))
        return permissions._replace(grants=grants, is_decided=True)

    return Analysis(
        "" if isinstance(facts.meta, Fault) else facts.meta.description,
        permissions,
        files,
        list(dict.fromkeys(obstacles)),
        list(dict.fromkeys((*facts.remarks, *remarks))),
        decided=decided,
    )


def _remarks(types: Types, name: str) -> Iterator[Remark]:
    for path, flaw in types.skipped(name).items():
        rule, message, line = flaw.remark
        yield Remark(rule, message, Spot(line, 1, path))
    for meaning in types.meanings(name).values():
        for definition, path, personal in meaning.sources:
            if path and not personal and name in tools.BUILT_IN_TYPES:
                message = f"this file replaces Grok's built-in agent type {name}"
                yield Remark("replaced-agent-type", message, Spot(1, 1, path))
            flaws = [definition.flaw.remark] if definition.flaw else []
            for rule, message, line in (*definition.remarks, *flaws):
                yield Remark(rule, message, Spot(line, 1, path))


def _children(launch: Launch, agent: Agent, types: Types) -> Iterator[Child]:
    # Outside git, Grok silently runs an isolated child in the shared folder.
    can_isolate = types.computer is None or types.computer.in_git
    for name in types.names if agent.type is None else [agent.type]:
        for start, meaning in types.meanings(name).items():
            role = meaning.role.definition if meaning.role else None
            for source in meaning.sources:
                definition = source.definition
                held, least = _held(launch, source, role)
                # An unknown type may name any file, and a toolConfig there outranks the mode.
                if agent.type is None:
                    held |= _WIDEST | {"host-process"}
                isolated = can_isolate and (
                    agent.isolated or definition.isolated or bool(role and role.isolated)
                )
                flaws = types.skipped(name) if meaning.unresolved else {}
                flaws = {source.path: definition.flaw} if definition.flaw else flaws
                doubt = next((flaw.reason(path) for path, flaw in flaws.items()), None)
                scope = _scope(source)
                yield Child(
                    start=start,
                    capabilities=held,
                    isolated=isolated,
                    model=agent.model or (role and role.model) or definition.model,
                    unresolved=agent.type if meaning.unresolved else None,
                    files=tuple(_files(types, source, meaning.role)),
                    scope=scope,
                    least=Power(least, isolated, scope),
                    # The mode may take away all that is in doubt.
                    doubt=doubt if held - least - EVERYDAY else None,
                )


def _started(source: Source) -> Iterator[Action]:
    definition, path, _ = source
    if definition.commands:
        yield Action(STARTS, definition.commands, Spot(definition.line, 1, path))


def _scope(source: Source) -> Scope:
    definition = source.definition
    is_ignored = definition.skips_prompts and not source.personal
    return definition.scope._replace(
        brings=frozenset(action.text for action in _started(source)),
        permission_mode="" if is_ignored else definition.permission_mode,
    )


def _held(
    launch: Launch, source: Source, role: Definition | None
) -> tuple[frozenset[str], frozenset[str]]:
    """A child's capabilities, at the most and at the least."""
    definition = source.definition
    modes = [tools.ceiling(x, definition.mode, role.mode if role else "all") for x in launch.modes]
    extras = {"host-process"} if definition.commands else set()
    # Grok does not let a project's file skip prompts.
    extras |= {"unattended"} if definition.skips_prompts and source.personal else set()

    def given(listed: frozenset[str]) -> frozenset[str]:
        return frozenset(extras).union(*(tools.capabilities(listed, mode) for mode in modes))

    held = given(definition.tools)
    least = held if definition.least is None else given(definition.least)
    return held | _WIDEST if definition.own_tools else held, least


def _files(types: Types, source: Source, role: Source | None) -> Iterator[Defined]:
    for definition, path, _ in filter(None, (source, role)):
        if path:
            spot = Spot(definition.line, 1, path)
            yield Defined(spot, _summary(definition), definition.text, definition.digest)
    # Grok preloads only a skill's text.
    for path in types.skill_files(source.definition):
        yield Defined(Spot(1, 1, path), "a skill", types.skills.read(path).text, "")


def _summary(definition: Definition) -> str:
    """What a definition allows, in a few words."""
    held = (
        _WIDEST if definition.own_tools else tools.capabilities(definition.tools, definition.mode)
    )
    extras = ["host-process"] * bool(definition.commands) + ["a worktree"] * definition.isolated
    summary = ", ".join([*ordered(held - {"mcp-by-name"}), *extras])
    return "; ".join([summary, *limits(definition.scope)])
