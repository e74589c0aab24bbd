"""The functions that Grok gives a script."""

from __future__ import annotations

from collections.abc import Hashable
from typing import NamedTuple

from wfgov.hosts.grok.options import Options, read_options, widest
from wfgov.hosts.grok.schema import answer
from wfgov.lang.containers import field, members, or_else, words
from wfgov.lang.interpreter import Interpreter
from wfgov.lang.lattice import join, join_all
from wfgov.lang.values import (
    ABSENT,
    BOTTOM,
    EITHER,
    INF,
    INT,
    JSON,
    NULL,
    STR,
    Array,
    Atom,
    Map,
    Unknown,
    Value,
    atoms,
    kinds,
    opened,
    reason,
)

ALL_CALLS = "all calls"
_PHASE = "phase"
_REFUSAL = Unknown(STR, "a caught error")
_RESULTS: dict[str, Value] = {
    "log": NULL,
    "telemetry_event": NULL,
    "await_user": NULL,
    "budget": Unknown(JSON, "the run's budget"),
    "render_template": Unknown(STR, "a template"),
    "write_scratch_file": Unknown(STR, "a scratch file"),
    "read_scratch_file": Unknown(STR, "a scratch file"),
    "git_diff_since": Unknown(STR, "a git diff"),
    "fingerprint": Unknown(STR, "a fingerprint"),
}
_NAMES = {*_RESULTS, "agent", "parallel", "phase", "complete", "pause", "json_encode"}
_COUNT = Unknown(INT, "an agent's result", 0)


class Launched(NamedTuple):
    key: tuple[int, ...]
    """Tells steps apart: the call, its context, and for a panel where the job was made."""
    pos: int
    options: Options
    phase: str | None
    panel: tuple[tuple[int, ...], float, float] | None
    """The panel's call, a bound on its size, and one on this step's share of it."""
    context: tuple[int, ...]


class Used(NamedTuple):
    kind: str
    pos: int


class Surface:
    def knows(self, name: str) -> bool:
        return name in _NAMES

    def call(self, m: Interpreter, name: str, args: list[Value], pos: int) -> Value:
        m.may_throw(_REFUSAL)
        if name == "agent":
            return self._agent(m, args, pos)
        if name == "parallel":
            arrays = [x for x in opened(args[0]) if isinstance(x, Array)] if len(args) == 1 else []
            array = join_all(arrays)
            return self._parallel(m, array, pos) if isinstance(array, Array) else BOTTOM
        if (name == "complete" and len(args) < 2) or (name == "pause" and len(args) == 2):
            m.leave("end", NULL)
        if name == "phase" and args:
            m.env[_PHASE] = Unknown(STR, "", text=words(args[0]))
            return NULL
        if name == "json_encode":
            return Unknown(STR, reason(*args))
        if name == "git_diff_since":
            m.report(Used("reads git diffs", pos), {})
        return _RESULTS.get(name, BOTTOM)

    def anything(self, m: Interpreter, why: str, pos: int) -> None:
        event = Launched((-1, *m.here(pos)), pos, widest(why), _phase(m), None, m.frame.context)
        m.report(event, {ALL_CALLS: INF, event.key: INF, (event.key, event.options.launch): INF})

    def _agent(self, m: Interpreter, args: list[Value], pos: int) -> Value:
        if len(args) not in (1, 2) or not kinds(args[0]) & STR:
            return BOTTOM
        given: list[Atom] = opened(args[1]) if len(args) == 2 else [Map({}, ABSENT, None)]
        maps = [(x, read_options(x, args[0])) for x in given if isinstance(x, Map)]
        key = m.here(pos)
        for map_, options in maps:
            event = Launched(key, pos, options, _phase(m, map_), None, m.frame.context)
            m.report(event, {(key, options.launch): 1})
        if maps:
            m.report(None, {ALL_CALLS: 1, key: 1})
            m.may_throw(_REFUSAL)
        return join_all(_result(*pair) for pair in maps)

    def _parallel(self, m: Interpreter, array: Array, pos: int) -> Value:
        call = m.here(pos)
        jobs: list[tuple[Map, Options, tuple[int, ...]]] = []
        counts: dict[Hashable, float] = {ALL_CALLS: array.hi}
        results: dict[int, Value] = {}
        for member, most in members(array):
            for job in (x for x in opened(member) if isinstance(x, Map)):
                options, key = read_options(job, None), (*call, -1, *(job.site or ()))
                jobs.append((job, options, key))
                results[id(member)] = _result(job, options)
                for counted in (key, (key, options.launch)):
                    counts[counted] = min(array.hi, counts.get(counted, 0) + most)
        for job, options, key in jobs:
            panel = call, array.hi, counts[key]
            where = job.site[0] if job.site and job.site[0] >= 0 else pos
            m.report(Launched(key, where, options, _phase(m, job), panel, m.frame.context), {})
        m.report(None, counts)
        m.may_throw(_REFUSAL)

        def outcome(item: Value) -> Value:
            """A job that the host refuses gives ()."""
            return join(join_all(results.get(id(atom), BOTTOM) for atom in atoms(item)), NULL)

        tail = BOTTOM if array.tail is BOTTOM else outcome(array.tail)
        return Array(tuple(map(outcome, array.head)), tail, array.lo, array.hi, None)


def _phase(m: Interpreter, options: Map | None = None) -> str | None:
    own = words(or_else(field(options, "phase"), NULL)) if options else ""
    return own or words(m.env.get(_PHASE, NULL)).partition(" | ")[0] or None


def _result(map_: Map, options: Options) -> Map:
    fields: dict[str, Value] = {
        "agent_id": Unknown(STR, "an agent's id", tags=frozenset(options.launch.agents)),
        "success": EITHER,
        "cancelled": EITHER,
        "output": answer(field(map_, "output_schema")),
        "tokens_used": _COUNT,
        "duration_ms": _COUNT,
    }
    return Map(fields, ABSENT, None)
