"""Walks a flow and the flows that it uses, and lists every step that they can start."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from wfgov.formats.jsonc import Object
from wfgov.hosts.taskflow import effects, graph, validation
from wfgov.hosts.taskflow.discovery import Entry
from wfgov.hosts.taskflow.graph import Bound, times
from wfgov.hosts.taskflow.scripts import Command
from wfgov.model.permissions import GATE, Action, ActionKind, Decider, Panel, Remark, Spot, total
from wfgov.model.permissions.wording import listed
from wfgov.tree import Tree

_MAX_VISITS = 2000
_MAX_DEPTH = 24
_CHARACTERS_A_VISIT = 4000
_COPIED_TO_CALLS = ("id", "tools", "cwd", "agent", "model")
_STARTS_NO_AGENT = ("approval", "script", "flow", "expand")
_DECIDE_NOTHING = frozenset(
    "id task description label agent tools model thinking cwd context dependsOn final timeout "
    "concurrency branches judge judgeAgent".split()
)
"""Keys that are prose, or whose effect the grant shows exactly."""
_ARGUMENT = re.compile(r"\{args\.([\w-]+)")


class TooLargeError(Exception):
    pass


class Frame:
    """One use of a flow. Each has its own arguments and results."""

    def __init__(self, flow: Object, caller: Site | None) -> None:
        self.flow, self.caller, self.phases = flow, caller, flow.children("phases")


class Site(NamedTuple):
    """A phase, in one use of its flow."""

    frame: Frame
    at: int

    @property
    def phase(self) -> Object:
        return self.frame.phases[self.at]


class Context(NamedTuple):
    """How a flow was reached."""

    names: tuple[str, ...]
    """The saved flows that are running, the outermost first."""
    arguments: Mapping[str, str]
    path: str = ""
    prefix: str = ""
    runs: Bound = 1
    folder: str = "."
    isolated: bool = False
    inline: bool = False
    """In or below a `def`, where Taskflow denies commands and paths."""
    called_from: int | None = None
    depth: int = 0
    deciders: tuple[Decider, ...] = ()
    """The phases that lead here, as far as they bear on what runs and how often."""
    outside: frozenset[str] = frozenset()
    """The folders and files beyond the project that the phases up to here name."""
    site: Site | None = None
    """The phase at hand. None for a hook."""


class Call(NamedTuple):
    """A step that starts an agent."""

    label: str
    context: Context
    phase: Object
    task: str
    holder: Object
    key: str
    """Where in the holder the agent is named."""
    spot: Spot
    template: Any
    """The task as it is written. Taskflow makes a text of any value."""
    panel: Panel | None = None


class Other(NamedTuple):
    """A command, or steps that the files do not spell out."""

    label: str
    context: Context
    spot: Spot
    unknown: str | None = None
    text: str = ""


def _deciders(phase: Object, flow: Object, path: str) -> Iterator[Decider]:
    for key in sorted(phase.keys() - _DECIDE_NOTHING):
        # A flow that is written out in place has phases of its own.
        if key != "def" or isinstance(phase[key], str):
            yield Decider.of([key, phase[key]], phase.spot(key, path))
    for name in _ARGUMENT.findall(f"{phase.text('over')} {phase.text('def')}"):
        given = flow.child("args").child(name)
        yield Decider.of([name, given.get("default")], given.spot("default", path))


class Walk:
    def __init__(self, saved: Mapping[str, list[Entry]], tree: Tree, place: str) -> None:
        self._saved, self._tree, self._place = saved, tree, place
        self._visits = 0
        self.steps: list[Call | Other] = []
        self.actions: list[Action] = []
        self.remarks: list[Remark] = []
        self.files: set[str] = set()
        self.commands: list[Command] = []

    def _spend(self, visits: int) -> None:
        self._visits += visits
        if self._visits > _MAX_VISITS:
            raise TooLargeError

    def _remark(self, rule: str, message: str, spot: Spot) -> None:
        self.remarks.append(Remark(rule, message, spot))

    def flow(self, flow: Object, context: Context) -> None:
        frame = Frame(flow, context.site)
        phases, path = frame.phases, context.path
        self._spend(1 + len(phases) if context.depth < _MAX_DEPTH else _MAX_VISITS)
        self._spend(len(effects.shown(flow)) // _CHARACTERS_A_VISIT)
        context = context._replace(arguments=effects.arguments(flow, context.arguments), site=None)
        for rule, message, spot in graph.faults(phases):
            self._remark(rule, message, spot._replace(path=path))
        if flow.get("budget"):
            message = "Grok reports no usage, so Taskflow refuses a flow with a budget"
            self._remark("refused-budget", message, flow.spot("budget", path))
        runs, layers, key = graph.runs(phases), graph.layers(phases), self._visits
        limit = graph.clamped(flow, "concurrency", 8, 1, _MAX_VISITS)
        # A gate that blocks can send the run back through the phases before it.
        retrying = [x for x in phases if "onBlock" in x]
        rounds = [[x.get(key) for key in ("onBlock", "retry", "dependsOn")] for x in retrying]
        gates = [Decider.of(rounds, x.spot("onBlock", path)) for x in retrying[:1]]
        panels: dict[tuple[int, ...], list[tuple[int, Bound]]] = {}
        for index, phase in enumerate(phases):
            name = phase.text("id")
            repeats = gates if runs[name] is None else ()
            inner = context._replace(
                runs=times(context.runs, runs[name]),
                deciders=(*context.deciders, *_deciders(phase, flow, path), *repeats),
                site=Site(frame, index),
            )
            # Phases with conditions mostly exclude each other.
            alone = limit == 1 or "when" in phase or name not in layers
            panel = (key, -1, index) if alone else (key, layers[name])
            at_once = graph.clamped(phase, "concurrency", limit, 1, _MAX_VISITS)
            shared = [context.prefix, context.folder, *map(phase.get, _COPIED_TO_CALLS)]
            self._spend(copy := len(effects.shown(shared)) // _CHARACTERS_A_VISIT)
            for number, (call, width) in enumerate(self._phase(phase, flow, inner)):
                self._spend(1 + copy)
                width = min(width or at_once, at_once) if width != 0 else 0
                if width and (at_once > 1 or number == 0):
                    panels.setdefault(panel, []).append((len(self.steps), width))
                self.steps.append(call)
            if graph.kind(phase) == "approval":
                self._approval(phase, phases, context)
        for group in panels.items():
            self._together(*group)
        for event, action, run in effects.hooks(flow, path):
            label, values = f"{context.prefix}hooks.{event}", effects.texts(context.arguments)
            self._act(action, label, context)
            self.commands.append(Command(label, run, "", values, context.folder, action.spot))

    def _together(self, key: tuple[int, ...], members: list[tuple[int, Bound]]) -> None:
        size, first = total(width for _, width in members), self.steps[members[0][0]].spot
        for index, width in members if size != 1 else ():
            if isinstance(call := self.steps[index], Call):
                self.steps[index] = call._replace(panel=Panel(key, first, size, width))

    def _act(self, action: Action, label: str, context: Context) -> None:
        target = effects.with_values(action.target, context.arguments)
        self._spend(1 + len(label + target) // _CHARACTERS_A_VISIT)
        self.actions.append(action._replace(target=target))
        if action.kind == effects.RUNS:
            self.steps.append(Other(label, context, action.spot))

    def _approval(self, phase: Object, phases: list[Object], context: Context) -> None:
        name, before = phase.text("id"), graph.ancestors(phases)
        self._spend(len(phases) // 10)
        beside = [
            f'"{other}"'
            for other, needs in before.items()
            if other != name and name not in needs and other not in before.get(name, ())
        ]
        self.actions += (
            Action(GATE, f'before "{context.prefix}{other}"', phase.spot("type", context.path))
            for other, needs in before.items()
            if name in needs
        )
        message = f'nobody can answer "{name}" on Grok, so it rejects itself'
        message += f"; it does not hold back {listed(beside[:6])}" if beside else ""
        self._remark("unanswered-approval", message, phase.spot("type", context.path))
        if phase.get("onExpire") == "approve":
            spot = phase.spot("onExpire", context.path)
            self._act(Action("approves itself at", context.prefix + name, spot), name, context)
            message = f'from 0.2.7 on, "{name}" approves itself when nobody answers'
            self._remark("unanswered-approval", message, spot)

    def _denied(self, what: str, spot: Spot, context: Context) -> bool:
        if context.inline:
            message = f"Taskflow denies {what} in or below a def, and runs none of that flow"
            self._remark("refused-call", message, spot)
        return context.inline

    def _outside(self, kind: ActionKind, path: str, spot: Spot, context: Context) -> set[str]:
        """What is done with a path that leaves the project. Empty for any other."""
        if not effects.leaves(path):
            if self._tree.resolve(posixpath.normpath(posixpath.join(self._place, path))):
                return set()
            path += " (through a link)"
        self._act(Action(kind, path, spot), "", context)
        may = "may be" if graph.PLACEHOLDER.search(path) else "is"
        self._remark("outside-path", f"{path} {may} outside the project", spot)
        return {self.actions[-1].text}

    def _moved(self, holder: Object, context: Context, branch: bool = False) -> Context:
        cwd, spot = holder.text("cwd"), holder.spot("cwd", context.path)
        if not cwd or self._denied("cwd", spot, context):
            return context
        if cwd in effects.WORKSPACES and not branch:
            return context._replace(isolated=cwd == "worktree")
        folder = effects.joined(context.folder, cwd)
        outside = self._outside("works in the outside folder", folder, spot, context)
        isolated = context.isolated and not outside
        return context._replace(folder=folder, isolated=isolated, outside=context.outside | outside)

    def _phase(self, phase: Object, flow: Object, outer: Context) -> Iterator[tuple[Call, Bound]]:
        """A phase's calls, each with how many can run at once; 0 for one that runs alone."""
        kind, path = graph.kind(phase), outer.path
        label, context = outer.prefix + phase.text("id"), self._moved(phase, outer)
        # A string where a list belongs is read letter by letter, and names no file.
        files, spot = phase.texts("context"), phase.spot("context", path)
        read: set[str] = set()
        for file in () if files and self._denied("context", spot, outer) else files:
            self._spend(1)
            joined = effects.joined(outer.folder, file)
            read |= self._outside("reads the outside file", joined, spot, outer)
        context = context._replace(outside=context.outside | read)
        for action in effects.compilers(phase, path):
            if not self._denied("a code-compiles scorer", action.spot, context):
                runs = times(context.runs, graph.calls(phase, context.inline))
                self._act(action, f"{label}/scorer", context._replace(runs=runs))
        if kind not in validation.REQUIRED:
            why = "wfgov does not know this type of phase"
            text = effects.shown(phase)
            self._act(Action("has the unknown phase", text, phase.spot("type", path)), "", context)
            self._unknown(label, context, phase.spot("type", path), why)
        elif kind == "script" and not self._denied("a script", phase.spot("run", path), context):
            command = effects.command(phase, flow, context.folder)
            self._act(Action(effects.RUNS, command, phase.spot("run", path)), label, context)
            self.commands.append(
                Command(
                    label,
                    phase.get("run"),
                    phase.text("input"),
                    effects.texts(context.arguments),
                    context.folder,
                    phase.spot("run", path),
                    effects.is_beside_flow(phase, flow),
                )
            )
        elif kind in ("flow", "expand"):
            self._sub_flow(phase, label, context)
        elif kind not in _STARTS_NO_AGENT:
            yield from self._calls(phase, label, context, outer)

    def _calls(
        self, phase: Object, label: str, context: Context, outer: Context
    ) -> Iterator[tuple[Call, Bound]]:
        kind, count = graph.kind(phase), graph.calls(phase, context.inline)

        def call(suffix: str, holder: Object, task: str, key: str, n: Bound, at: Context) -> Call:
            runs = times(times(at.runs, n), graph.starts(phase))
            spot = holder.spot("id" if holder is phase and not suffix else task, at.path)
            named = (holder, key) if holder.get(key) is not None else (phase, "agent")
            text, at = holder.text(task), at._replace(runs=runs)
            return Call(label + suffix, at, phase, text, *named, spot, holder.get(task))

        branches = phase.array("branches") if kind in ("parallel", "race", "tournament") else []
        for number, given in enumerate(branches, 1):
            branch = given if isinstance(given, Object) else phase.child("")
            at = context
            if branch.text("cwd"):
                # A branch's folder is taken from the flow's, and so leaves the phase's worktree.
                at = self._moved(branch, outer, branch=True)
                isolated = at.isolated and context.isolated
                at = at._replace(isolated=isolated, outside=at.outside | context.outside)
            yield call(f"[{number}]", branch, "task", "agent", 1, at), 1
        score = phase.child("score")
        scored_only = kind == "gate" and score and not phase.get("task")
        if not (branches or scored_only or kind in ("parallel", "race")):
            width = count if kind in ("map", "tournament", "reduce") else 1
            yield call("", phase, "task", "agent", count, context), width
        if kind == "tournament":
            yield call("/judge", phase, "judge", "judgeAgent", 1, context), 0
        if kind == "gate" and score.get("judge") is not None:
            yield call("/judge", score.child("judge"), "task", "agent", count, context), 0

    def _unknown(self, label: str, context: Context, spot: Spot, why: str, text: str = "") -> None:
        self.steps.append(Other(label, context._replace(runs=None), spot, why, text))

    def _sub_flow(self, phase: Object, label: str, context: Context) -> None:
        """Walk the flow that a phase starts, which its own `agent` and `tools` do not bind."""
        inner = context._replace(
            arguments=effects.passed_on(phase, context.arguments),
            prefix=f"{label}/",
            runs=times(context.runs, graph.attempts(phase)),
            called_from=context.called_from or phase.spot("id").line,
            depth=context.depth + 1,
        )
        given, name = phase.get("def"), phase.text("use")
        if isinstance(given, str):
            spot, why = phase.spot("def", context.path), "a model or the caller writes this flow"
            self._unknown(label, context._replace(inline=True), spot, why, given)
        elif isinstance(given, list | Object):
            flow = given if isinstance(given, Object) else Object()
            flow.update({"phases": given} if isinstance(given, list) else {})
            self.flow(flow, inner._replace(inline=True))
        spot = phase.spot("use", context.path)
        if name in context.names:
            message = f'"{name}" ends up using itself, which fails the phase'
            self._remark("broken-graph", message, spot)
        elif name and name not in self._saved:
            self._act(Action("uses the outside flow", name, spot), label, context)
            why = f'no flow here is called "{name}", so each person\'s own would run'
            self._unknown(label, context, spot, why)
        elif name:
            for entry in self._saved[name]:
                assert isinstance(entry.flow, Object)
                self.files.update([entry.path] if entry.tree is self._tree else [])
                path = entry.tree.prefix + entry.path
                self.flow(entry.flow, inner._replace(names=(*context.names, name), path=path))
