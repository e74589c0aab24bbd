"""The functions that Grok gives a script."""

from __future__ import annotations

from collections.abc import Hashable

from wfgov.hosts.grok.options import read_options
from wfgov.hosts.grok.schema import answer
from wfgov.hosts.scripts.events import (
    ALL_CALLS,
    Launched,
    Options,
    Used,
    phase_of,
    report_anything,
    set_phase,
)
from wfgov.lang.containers import field, members
from wfgov.lang.interpreter import Interpreter
from wfgov.lang.ir import END
from wfgov.lang.lattice import join, join_all
from wfgov.lang.values import (
    ABSENT,
    BOTTOM,
    EITHER,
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
from wfgov.model.permissions import GATE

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
            m.leave(END, NULL)
        if name == "phase" and args:
            set_phase(m, args[0])
            return NULL
        if name == "json_encode":
            return Unknown(STR, reason(*args))
        if name == "await_user":
            m.report(Used(GATE, pos), {})
        if name == "git_diff_since":
            m.report(Used("reads git diffs", pos), {})
        return _RESULTS.get(name, BOTTOM)

    def anything(self, m: Interpreter, why: str, pos: int) -> None:
        report_anything(m, why, pos)

    def _agent(self, m: Interpreter, args: list[Value], pos: int) -> Value:
        if len(args) not in (1, 2) or not kinds(args[0]) & STR:
            return BOTTOM
        given: list[Atom] = opened(args[1]) if len(args) == 2 else [Map({}, ABSENT, None)]
        maps = [(x, read_options(x, args[0])) for x in given if isinstance(x, Map)]
        key = m.here(pos)
        for map_, options in maps:
            event = Launched(key, pos, options, phase_of(m, map_), None, m.frame.context)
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
            m.report(Launched(key, where, options, phase_of(m, job), panel, m.frame.context), {})
        m.report(None, counts)
        m.may_throw(_REFUSAL)

        def outcome(item: Value) -> Value:
            """What one job may give. A job that the host refuses gives ()."""
            return join(join_all(results.get(id(atom), BOTTOM) for atom in atoms(item)), NULL)

        tail = BOTTOM if array.tail is BOTTOM else outcome(array.tail)
        return Array(tuple(map(outcome, array.head)), tail, array.lo, array.hi, None)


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
