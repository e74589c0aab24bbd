"""Joins a script's steps with the definitions of their agent types."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from wfgov import conflicts
from wfgov.hosts.base import Analysis, Fault, View
from wfgov.hosts.grok import tools
from wfgov.hosts.grok.definition import Definition
from wfgov.hosts.grok.types import Types
from wfgov.hosts.scripts.facts import Agent, Facts, Launch
from wfgov.hosts.scripts.grants import Child, Defined, Granter
from wfgov.permissions import Action, Permissions, Remark, Spot, ordered
from wfgov.tree import UnreadableError

_WIDEST = tools.capabilities(tools.EVERY, "all")


class _Project(Types):
    @cached_property
    def granter(self) -> Granter:
        return Granter(lambda x: (y for agent in x.agents for y in _children(x, agent, self)))


def analyse(facts: Facts, view: View) -> Analysis:
    types = _Project.of(view)
    named = {a.type for step in facts.steps for launch in step.launches for a in launch.agents}
    names = types.names if None in named else sorted(filter(None, named))
    files = sorted({path for name in names for path in types.files(name)})
    obstacles = [*types.obstacles, *filter(None, map(view.tree.obstacle, files))] if names else []
    remarks = [remark for name in sorted(filter(None, named)) for remark in _remarks(types, name)]
    grants = tuple(map(types.granter.grant, facts.steps))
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
    meanings = types.meanings(name).values()
    loaded = {x.path for each in meanings for x in (*each.sources, each.role) if x}
    for path in sorted({*types.files(name)} - loaded):
        with suppress(UnreadableError):
            if line := conflicts.conflict_line(types.tree.read(path).decode(errors="replace")):
                message = f"this file {conflicts.REASON}, so it restricts nothing"
                yield Remark("void-tool-list", message, Spot(line, 1, path))
    for meaning in meanings:
        for definition, path, personal in meaning.sources:
            if path and not personal and name in tools.BUILT_IN_TYPES:
                message = f"this file replaces Grok's built-in agent type {name}"
                yield Remark("replaced-agent-type", message, Spot(1, 1, path))
            for rule, message, line in definition.remarks:
                yield Remark(rule, message, Spot(line, 1, path))


def _children(launch: Launch, agent: Agent, types: Types) -> Iterator[Child]:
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
                if definition.commands or agent.type is None:
                    held |= {"host-process"}
                # Grok does not let a project's file skip prompts.
                if definition.skips_prompts and source.personal:
                    held |= {"unattended"}
                isolated = agent.isolated or definition.isolated or bool(role and role.isolated)
                model = agent.model or (role and role.model) or definition.model
                files = tuple(
                    Defined(
                        Spot(x.definition.line, 1, x.path),
                        _summary(x.definition),
                        x.definition.text,
                    )
                    for x in (source, meaning.role)
                    if x and x.path
                )
                unresolved = agent.type if meaning.unresolved else None
                yield Child(start, held, isolated and can_isolate, model, unresolved, files)


def _summary(definition: Definition) -> str:
    """What a definition allows, in a few words."""
    held = (
        _WIDEST if definition.own_tools else tools.capabilities(definition.tools, definition.mode)
    )
    extras = ["host-process"] * bool(definition.commands) + ["a worktree"] * definition.isolated
    return ", ".join([*ordered(held - {"mcp-by-name"}), *extras])
