"""What the hosts' own functions depend on, in a script's graph."""

from __future__ import annotations

import dataclasses
from typing import NamedTuple

from wfgov.lang.slicing import library
from wfgov.lang.slicing.calls import Calls, Library, Site
from wfgov.lang.slicing.graph import Key, Point, Slot, Thing

_CLAUDE_OPTIONS = ("agentType", "isolation")
_GROK_OPTIONS = ("agent_type", "capability_mode", "isolation_worktree", "resume_from")
_LIMITS = (
    "maxItems minItems maximum minimum exclusiveMaximum exclusiveMinimum maxLength maxProperties "
    "uniqueItems enum const pattern".split()
)
"""The words of a schema that limit an answer's size or its values."""


class Start(NamedTuple):
    """A call that starts agents, or another workflow."""

    runs: Point
    options: list[Point]
    prompt: Point


class Surfaces:
    def __init__(self) -> None:
        self.starts: dict[int, list[Start]] = {}
        """By the position of the call."""

    def claude(self) -> Library:
        own = {
            "agent": self._claude_agent,
            "workflow": self._workflow,
            "parallel": _claude_parallel,
            "pipeline": _pipeline,
            "log": library.ignores,
            "phase": library.ignores,
        }
        return library.JAVASCRIPT._replace(functions={**library.JAVASCRIPT.functions, **own})

    def grok(self) -> Library:
        own = {
            "agent": self._grok_agent,
            "parallel": self._grok_parallel,
            "complete": _ends,
            "pause": _ends,
            "exit": _ends,
            "write_scratch_file": _writes_file,
            "read_scratch_file": _reads_file,
            **dict.fromkeys(("log", "phase", "telemetry_event", "await_user"), library.ignores),
            **dict.fromkeys(("json_encode", "fingerprint", "git_diff_since"), library.computes),
            **dict.fromkeys(("budget", "render_template"), library.parses),
        }
        return library.RHAI._replace(functions={**library.RHAI.functions, **own})

    def _start(self, site: Site, runs: Point, options: list[Point], prompt: Point) -> None:
        self.starts.setdefault(site.pos, []).append(Start(runs, options, prompt))
        site.risks.data.append(runs)

    def _claude_agent(self, calls: Calls, site: Site) -> None:
        graph, options = calls.graph, calls.argument(site, 1)
        deciding = [graph.deep(graph.read(options, key)) for key in _CLAUDE_OPTIONS]
        self._start(site, site.runs, deciding, graph.deep(calls.argument(site, 0)))
        graph.flow(_answer(calls, site, graph.read(options, "schema")), site.result)

    def _workflow(self, calls: Calls, site: Site) -> None:
        given = [calls.graph.deep(x) for x in site.given()]
        self._start(site, site.runs, given, given[0] if given else site.runs)
        library.parses(calls, site)
        # The child may hand back what it was given.
        calls.graph.flow(calls.argument(site, 1), site.result)

    def _grok_agent(self, calls: Calls, site: Site) -> None:
        prompt, options = (*site.given(), site.runs, site.runs)[:2]
        self._grok_start(calls, site, site.runs, options, site.more or prompt)

    def _grok_parallel(self, calls: Calls, site: Site) -> None:
        graph = calls.graph
        array = graph.either(site.owner, *site.given())
        jobs, runs = graph.read(array, Slot.ANY), graph.point(site.owner, site.runs)
        runs.tests.append(graph.shape(array))
        self._grok_start(calls, site, runs, jobs, graph.read(jobs, "prompt"))
        site.result.data.append(graph.shape(array))

    def _grok_start(
        self, calls: Calls, site: Site, runs: Point, options: Point, prompt: Point
    ) -> None:
        graph, options = calls.graph, site.more or options
        deciding = [graph.deep(graph.read(options, key)) for key in _GROK_OPTIONS]
        self._start(site, runs, deciding, graph.deep(prompt))
        answer = _answer(calls, site, graph.read(options, "output_schema"))
        # Whoever resumes this agent gets its type and its work tree.
        graph.watch(answer, lambda thing: graph.field(thing, "agent_id").tests.extend(deciding))
        graph.flow(answer, site.result)


def _answer(calls: Calls, site: Site, schema: Point) -> Point:
    """Anything that its schema allows. Only the limits of the fields that are read count."""
    graph, thing = calls.graph, Thing(calls.graph)
    parts = graph.within(schema)

    def limits(of: Point) -> Point:
        point = graph.point(None)
        point.later = lambda: (
            graph.deep(part.fields[word])
            for part in of.objects
            for word in _LIMITS
            if word in part.fields
        )
        return point

    def described(key: Key, field: Point) -> None:
        if isinstance(key, str):
            own = graph.read(parts, key)
            level = graph.point(None)
            graph.copy(own, level)
            graph.copy(graph.read(level, "items"), level)
            field.tests.append(limits(level))

    thing.on_field = described
    graph.put(graph.field(thing, Slot.ANY), thing)
    thing.deep = graph.point(None, graph.deep(thing.values))
    thing.deep.tests.append(limits(parts))
    answer = graph.holding(site.owner, thing)
    top = graph.point(None)
    graph.copy(schema, top)
    graph.copy(graph.read(top, "items"), top)
    answer.tests += [schema, limits(top)]
    return answer


def _task(calls: Calls, site: Site, args: list[Point], *causes: Point) -> Site:
    """A task that throws gives null, and the script goes on."""
    inner = calls.inner(site, args, None, *causes)
    return dataclasses.replace(inner, exits=calls.graph.point(site.owner))


def _claude_parallel(calls: Calls, site: Site) -> None:
    graph, thunks = calls.graph, calls.argument(site, 0)
    count = graph.shape(thunks)
    results = calls.call(_task(calls, site, [], count), graph.read(thunks, Slot.ANY), sure=False)
    graph.flow(library.new_list(calls, site, results, count), site.result)


def _pipeline(calls: Calls, site: Site) -> None:
    graph, items = calls.graph, calls.argument(site, 0)
    count, first = graph.shape(items), graph.read(items, Slot.ANY)
    last, causes = first, [count]
    for stage in [*site.args[1:], *([site.more] if site.more else [])]:
        given = graph.either(site.owner, last)
        task = _task(calls, site, [given, first, count], *causes)
        last = calls.call(task, stage, sure=False)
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
