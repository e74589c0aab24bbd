"""The functions that Grok gives a script."""

from __future__ import annotations

from collections.abc import Hashable

from wfgov.hosts.grok.options import read_options
from wfgov.hosts.grok.schema import answer
from wfgov.hosts.scripts.events import (
    ALL_CALLS,
    Intake,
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
from wfgov.lang.origins import carrying, origins_of
from wfgov.lang.values import (
    ABSENT,
    BOTTOM,
    EITHER,
    FROM_ANYWHERE,
    INT,
    JSON,
    NULL,
    STR,
    Array,
    Atom,
    Map,
    Origins,
    Unknown,
    Value,
    atoms,
    kinds,
    opened,
    reason,
)
from wfgov.model.permissions import GATE

_REFUSAL = Unknown(STR, "a caught error", origins=FROM_ANYWHERE)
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
_FILE, _ALL_FILES = "a scratch file", ("all",)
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
            return Unknown(STR, reason(*args), origins=origins_of(*args))
        if name == "await_user":
            m.report(Used(GATE, pos), {})
        if name == "git_diff_since":
            m.report(Used("reads git diffs", pos), {})
        return carrying(_RESULTS.get(name, BOTTOM), _origins_of_result(m, name, args))

    def anything(self, m: Interpreter, why: str, pos: int) -> None:
        report_anything(m, why, pos)

    def _agent(self, m: Interpreter, args: list[Value], pos: int) -> Value:
        if len(args) not in (1, 2) or not kinds(args[0]) & STR:
            return BOTTOM
        given: list[Atom] = opened(args[1]) if len(args) == 2 else [Map({}, ABSENT, None)]
        maps = [(x, read_options(x, args[0])) for x in given if isinstance(x, Map)]
        key, moment = m.here(pos), m.moment()
        results = []
        for map_, options in maps:
            shown = _shown(map_, args[0])
            intake = Intake(shown, moment)
            results.append(_result(map_, options, key, shown))
            event = Launched(key, pos, options, phase_of(m, map_), None, m.frame.context, intake)
            m.report(event, {(key, options.launch): 1})
        if maps:
            m.report(None, {ALL_CALLS: 1, key: 1})
            m.may_throw(_REFUSAL)
        return join_all(results)

    def _parallel(self, m: Interpreter, array: Array, pos: int) -> Value:
        call, moment = m.here(pos), m.moment()
        jobs: list[tuple[Map, Options, tuple[int, ...], Intake]] = []
        counts: dict[Hashable, float] = {ALL_CALLS: array.hi}
        results: dict[int, Value] = {}
        for member, most in members(array):
            for job in (x for x in opened(member) if isinstance(x, Map)):
                options, key = read_options(job, None), (*call, -1, *(job.site or ()))
                shown = _shown(job, field(job, "prompt"))
                jobs.append((job, options, key, Intake(shown, moment)))
                results[id(member)] = _result(job, options, key, shown)
                for counted in (key, (key, options.launch)):
                    counts[counted] = min(array.hi, counts.get(counted, 0) + most)
        for job, options, key, intake in jobs:
            panel = call, array.hi, counts[key]
            where = job.site[0] if job.site and job.site[0] >= 0 else pos
            phase = phase_of(m, job)
            m.report(Launched(key, where, options, phase, panel, m.frame.context, intake), {})
        m.report(None, counts)
        m.may_throw(_REFUSAL)

        def outcome(item: Value) -> Value:
            """What one job may give. A job that the host refuses gives ()."""
            return join(join_all(results.get(id(atom), BOTTOM) for atom in atoms(item)), NULL)

        tail = BOTTOM if array.tail is BOTTOM else outcome(array.tail)
        return Array(tuple(map(outcome, array.head)), tail, array.lo, array.hi, None)


def _origins_of_result(m: Interpreter, name: str, args: list[Value]) -> Origins:
    """The origins of what a function of `_RESULTS` gives. It notes what a scratch file is given."""
    if name not in ("read_scratch_file", "write_scratch_file") or not args:
        return origins_of(*args)
    # Some file systems take two spellings for one name.
    names = {x.lower() if isinstance(x, str) and x.isascii() else None for x in atoms(args[0])}
    if name == "read_scratch_file":
        return frozenset((_FILE, x) for x in ({_ALL_FILES} if None in names else {None, *names}))
    for holder in (*names, _ALL_FILES):
        m.holdings.add((_FILE, holder), origins_of(*args[1:]))
    return origins_of(args[0])


def _shown(options: Map, prompt: Value) -> Origins:
    """The origins of what an agent is shown: its prompt, its schema, and the agent it resumes."""
    return origins_of(prompt, field(options, "output_schema"), field(options, "resume_from"))


def _quoted(options: Map) -> Origins:
    """The origins of the options that Grok quotes in the output of a call that fails."""
    resumed = atoms(field(options, "resume_from"))
    not_ids = (x for x in resumed if not (isinstance(x, Unknown) and x.tags and x.kinds == STR))
    others = (field(options, x) for x in ("model", "agent_type", "output_schema"))
    return origins_of(*not_ids, *others)


def _result(map_: Map, options: Options, key: Hashable, shown: Origins) -> Map:
    own, agents = frozenset({key}), frozenset(options.launch.agents)
    fields: dict[str, Value] = {
        # Whoever resumes this agent sees all that it was shown.
        "agent_id": Unknown(STR, "an agent's id", tags=agents, origins=own | shown),
        "success": EITHER,
        "cancelled": EITHER,
        "output": carrying(answer(field(map_, "output_schema")), own | _quoted(map_)),
        "tokens_used": _COUNT,
        "duration_ms": _COUNT,
    }
    return Map(fields, ABSENT, None)
