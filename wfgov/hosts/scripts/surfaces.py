"""What the hosts' own functions depend on, in a script's graph."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from typing import NamedTuple

from wfgov.hosts.scripts.answers import Answer
from wfgov.hosts.scripts.facts import Ending
from wfgov.lang.slicing import library
from wfgov.lang.slicing.calls import Calls, Library, Model, Site
from wfgov.lang.slicing.graph import Graph, Point, Slot
from wfgov.lang.slicing.languages import JAVASCRIPT, RHAI

_CLAUDE_OPTIONS = ("agentType", "isolation")
_GROK_OPTIONS = ("agent_type", "capability_mode", "isolation_worktree", "resume_from")
_UNCOUNTED = frozenset(
    "agent workflow parallel pipeline log phase telemetry_event await_user".split()
)


class Start(NamedTuple):
    """A call that starts agents, or another workflow."""

    runs: Point
    options: list[Point]
    prompt: Point
    """With all that it holds."""
    text: Point
    """The prompt's own value."""


class Surfaces:
    def __init__(self) -> None:
        self.starts: dict[int, list[Start]] = {}
        """By the position of the call."""
        self.endings: dict[Ending, Point] = {}
        """These stand for the code of the workflows that the script runs."""
        self.gates: list[Point] = []
        """Where the run waits for a person."""
        self.budgets: list[Point] = []
        """Where the script learns how many calls it has left."""

    def claude(self) -> Library:
        own = {
            "agent": self._claude_agent,
            "workflow": self._workflow,
            "parallel": _claude_parallel,
            "pipeline": _pipeline,
            "log": library.ignores,
            "phase": library.ignores,
        }
        return _with_host(JAVASCRIPT, own)

    def grok(self) -> Library:
        own = {
            "agent": self._grok_agent,
            "parallel": self._grok_parallel,
            "complete": _ends,
            "pause": _ends,
            "exit": _ends,
            "await_user": self._gate,
            "write_scratch_file": _writes_file,
            "read_scratch_file": _reads_file,
            **dict.fromkeys(("log", "phase", "telemetry_event"), library.ignores),
            **dict.fromkeys(("json_encode", "fingerprint", "git_diff_since"), library.computes),
            "budget": self._budget,
            "render_template": library.parses,
        }
        return _with_host(RHAI, own)

    def _start(
        self, graph: Graph, site: Site, runs: Point, options: list[Point], text: Point
    ) -> None:
        start = Start(runs, options, graph.deep(text), text)
        self.starts.setdefault(site.pos, []).append(start)
        site.risks.data.append(runs)

    def _claude_agent(self, calls: Calls, site: Site) -> None:
        graph, options = calls.graph, calls.argument(site, 1)
        deciding = [graph.deep(graph.read(options, key)) for key in _CLAUDE_OPTIONS]
        self._start(graph, site, site.runs, deciding, calls.argument(site, 0))
        graph.flow(Answer(graph, site.owner, graph.read(options, "schema")).value, site.result)

    def _workflow(self, calls: Calls, site: Site) -> None:
        given = [calls.graph.deep(x) for x in site.given()]
        self._start(calls.graph, site, site.runs, given, (*site.given(), site.runs)[0])
        library.parses(calls, site)
        self.endings = self.endings or {x: calls.graph.point(None) for x in Ending}
        site.result.data.append(self.endings[Ending.RESULT])
        # What the child is given may decide whether it throws.
        site.exits.tests += [site.runs, self.endings[Ending.THROW], *given]
        site.risks.data.append(self.endings[Ending.FAILURE])
        calls.promise(site)
        # The child may hand back what it was given.
        calls.graph.flow(calls.argument(site, 1), site.result)

    def _gate(self, calls: Calls, site: Site) -> None:
        """Note a wait for a person, who may end the run."""
        self.gates.append(calls.graph.point(site.owner, site.runs))
        site.exits.data.append(self.gates[-1])

    def _budget(self, calls: Calls, site: Site) -> None:
        library.parses(calls, site)
        self.budgets.append(site.result)

    def _grok_agent(self, calls: Calls, site: Site) -> None:
        prompt, options = (*site.given(), site.runs, site.runs)[:2]
        self._grok_start(calls, site, site.runs, options, site.more or prompt, 1)

    def _grok_parallel(self, calls: Calls, site: Site) -> None:
        graph = calls.graph
        array = graph.either(site.owner, *site.given())
        jobs, runs = graph.read(array, Slot.ANY), graph.point(site.owner, site.runs)
        runs.tests.append(graph.shape(array))
        self._grok_start(calls, site, runs, jobs, graph.read(jobs, "prompt"), 2)
        site.result.data.append(graph.shape(array))

    def _grok_start(
        self, calls: Calls, site: Site, runs: Point, options: Point, prompt: Point, level: int
    ) -> None:
        graph, options = calls.graph, site.more or options
        deciding = [graph.deep(graph.read(options, key)) for key in _GROK_OPTIONS]
        self._start(graph, site, runs, deciding, prompt)
        answer = Answer(graph, site.owner, graph.read(options, "output_schema"), level).value
        # Whoever resumes this agent gets its type and its work tree.
        result = answer if level == 1 else graph.read(answer, Slot.ANY)
        graph.watch(result, lambda thing: graph.field(thing, "agent_id").tests.extend(deciding))
        graph.flow(answer, site.result)


def _with_host(language: Library, own: Mapping[str, Model]) -> Library:
    functions = {**language.functions, **own}
    return language._replace(functions=functions, uncounted=language.uncounted | _UNCOUNTED)


def _task(calls: Calls, site: Site, args: list[Point], *causes: Point) -> Site:
    """The site of one task, with exits of its own.

    A task that throws gives null, and the script goes on.
    """
    inner = calls.inner(site, args, None, *causes)
    return dataclasses.replace(inner, exits=calls.graph.point(site.owner))


def _claude_parallel(calls: Calls, site: Site) -> None:
    graph, thunks = calls.graph, calls.argument(site, 0)
    count = graph.shape(thunks)
    results = calls.call(_task(calls, site, [], count), graph.read(thunks, Slot.ANY), sure=False)
    graph.flow(library.new_list(calls, site, graph.settled(results), count), site.result)


def _pipeline(calls: Calls, site: Site) -> None:
    graph, items = calls.graph, calls.argument(site, 0)
    count, first = graph.shape(items), graph.read(items, Slot.ANY)
    last, causes = first, [count]
    for stage in [*site.args[1:], *([site.more] if site.more else [])]:
        given = graph.either(site.owner, last)
        task = _task(calls, site, [given, first, count], *causes)
        last = graph.settled(calls.call(task, stage, sure=False))
        causes = [task.runs, task.exits, last]
        if stage is site.more:
            graph.flow(last, given)
            task.runs.tests += causes
    graph.flow(library.new_list(calls, site, last, count), site.result)


def _ends(calls: Calls, site: Site) -> None:
    site.exits.data.append(site.runs)


def _writes_file(calls: Calls, site: Site) -> None:
    library.computes(calls, site)
    files = calls.global_named("read_scratch_file")
    files.shape.data += [site.runs, *map(calls.graph.deep, site.given())]
    # It gives the file's path, which its content does not decide.
    del site.result.data[1:]


def _reads_file(calls: Calls, site: Site) -> None:
    library.computes(calls, site)
    site.result.data.append(calls.global_named("read_scratch_file").shape)
