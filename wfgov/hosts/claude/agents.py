"""Works out what a launch starts: the agent, its preloaded skills, and its observers."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from wfgov.hosts.claude import places, tools
from wfgov.hosts.claude.types import BUILT_IN, Source, Types
from wfgov.hosts.scripts.facts import Agent, Launch
from wfgov.hosts.scripts.grants import Child, Defined
from wfgov.hosts.scripts.skills import STARTS
from wfgov.model.permissions import Action, Decider, Power, Remark, Scope, Spot, ordered
from wfgov.model.permissions.wording import limits


class _Preloaded(NamedTuple):
    files: tuple[Defined, ...]
    starts_commands: bool
    guards: frozenset[str]
    actions: tuple[Action, ...]


class Agents:
    """The agents of one workflow. It gathers the files, actions and remarks that they bring."""

    def __init__(self, types: Types, place: str, plugin: places.Plugin | None) -> None:
        self._types = types
        self._meanings = cache(lambda name: types.meanings(name, place, plugin))
        self._preloaded = cache(self._preload)
        self.files: set[str] = set()
        self.actions: list[Action] = []
        self.remarks: list[Remark] = []

    def children(self, launch: Launch) -> Iterator[Child]:
        waiting = sorted(launch.agents, key=repr)
        seen = set(waiting)
        for agent in waiting:
            self.files.update(self._types.files(agent.type))
            for start, meaning in self._meanings(agent.type).items():
                for source in meaning.sources:
                    self._note(agent.type, source)
                    yield self._child(agent, start, source, meaning.unresolved)
                    # An observer is an agent of its own, which the call's options do not bind.
                    observers = (Agent(x, False, None) for x in source.definition.observers)
                    waiting += (fresh := [x for x in observers if x not in seen])
                    seen.update(fresh)

    def _child(self, agent: Agent, start: str, source: Source, unresolved: bool) -> Child:
        (definition, path), computer = source, self._types.computer
        preloaded = self._preloaded(source)
        extras = {"host-process"} if definition.commands or preloaded.starts_commands else set()
        extras |= {"unattended"} if definition.skips_prompts else set()
        isolated = (agent.isolated or definition.isolated) and (computer is None or computer.in_git)

        actions = (*preloaded.actions, *_started(source))
        self.actions += actions

        def power(scope: Scope, isolated: bool) -> Power:
            whole = scope._replace(
                guards=scope.guards | preloaded.guards,
                brings=scope.brings.union(action.text for action in actions),
                permission_mode=definition.permission_mode,
            )
            return Power(tools.capabilities(scope) | extras, isolated, whole)

        most = power(definition.scope, isolated)
        summary = _summary(most._replace(isolated=definition.isolated))
        own = Defined(Spot(definition.line, 1, path), summary, definition.text, definition.digest)
        return Child(
            start=start,
            capabilities=most.capabilities,
            isolated=isolated,
            model=agent.model or definition.model,
            unresolved=agent.type if unresolved else None,
            files=(own, *preloaded.files) if path else (),
            scope=most.scope,
            least=power(definition.least, isolated or definition.may_be_isolated),
            doubt=definition.flaw.reason(path) if definition.flaw else None,
            assumed=agent.type if not path and definition.least != definition.scope else None,
        )

    def _preload(self, source: Source) -> _Preloaded:
        definition, files, skills = source.definition, [], []
        actions: list[Action] = []
        for name in definition.skills:
            paths = self._types.skills.files(name)
            self.files.update(paths)
            if not paths:
                spot = Spot(definition.line, 1, source.path)
                actions.append(Action("preloads the outside skill", name, spot))
            for path in paths:
                skills.append(skill := self._types.skills.read(path))
                actions += (x._replace(spot=x.spot._replace(path=path)) for x in skill.actions)
                decider = Decider.of([x[:2] for x in skill.actions], Spot(1, 1, path))
                summary = "a skill" + " that starts commands" * skill.starts_commands
                files.append(Defined(decider.spot, summary, skill.text, decider.digest))
        return _Preloaded(
            tuple(files),
            any(skill.starts_commands for skill in skills),
            frozenset().union(*(skill.guards for skill in skills)),
            tuple(actions),
        )

    def _note(self, name: str | None, source: Source) -> None:
        definition, path = source
        if name is None or path not in self.files:
            return
        remarks = (*definition.remarks, *([definition.flaw.remark] if definition.flaw else []))
        self.remarks += (Remark(rule, text, Spot(line, 1, path)) for rule, text, line in remarks)
        if definition.name in BUILT_IN:
            message = f"this file replaces Claude Code's built-in agent type {name}"
            self.remarks.append(Remark("replaced-agent-type", message, Spot(1, 1, path)))


def _started(source: Source) -> Iterator[Action]:
    definition, path = source
    spot = Spot(definition.line, 1, path)
    if definition.commands:
        yield Action(STARTS, definition.commands, spot)
    yield from (Action("starts the observer", x, spot) for x in definition.observers)


def _summary(power: Power) -> str:
    parts = [*ordered(power.capabilities - {"mcp-by-name"}), *["a worktree"] * power.isolated]
    return "; ".join([", ".join(parts) or "no tools", *limits(power.scope)])
