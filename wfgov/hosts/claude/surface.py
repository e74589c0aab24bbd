"""The globals that Claude Code gives a script."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from wfgov.hosts.claude.options import read_options, texts
from wfgov.hosts.scripts.events import (
    ALL_CALLS,
    Called,
    Launched,
    phase_of,
    report_anything,
    set_phase,
)
from wfgov.lang.containers import concatenated, field, item, sized
from wfgov.lang.interpreter import Interpreter
from wfgov.lang.javascript.arrays import argument, as_array, sliced
from wfgov.lang.javascript.machine import JavaScriptMachine
from wfgov.lang.javascript.objects import PLAIN, references
from wfgov.lang.lattice import join
from wfgov.lang.loops import run_counted
from wfgov.lang.values import (
    ABSENT,
    BOTTOM,
    EMPTY,
    HOLE,
    MAP,
    NIL,
    NULL,
    STR,
    UNDEFINED,
    Array,
    Cell,
    Func,
    Map,
    Unknown,
    Value,
    array_of,
    atoms,
    kinds,
    numbers,
)

_FUNCTIONS = ("agent", "parallel", "pipeline", "workflow", "phase", "log")
GLOBALS: dict[str, Value] = {
    **{name: Func(name) for name in _FUNCTIONS},
    "args": Unknown(PLAIN, "args"),
    "budget": Unknown(MAP, "the run's budget"),
}
_DECIDING = ("agentType", "isolation", "model")
"""The host reads these as any property is read, inherited or not."""
_RESULT = "an agent's result"


class Surface:
    def knows(self, name: str) -> bool:
        return name in _FUNCTIONS

    def anything(self, m: Interpreter, why: str, pos: int) -> None:
        report_anything(m, why, pos)

    def call(self, m: Interpreter, name: str, args: list[Value], pos: int) -> Value:
        assert isinstance(m, JavaScriptMachine)
        given = as_array(args[0])
        m.may_throw()
        if name == "phase":
            set_phase(m, argument(given, 0))
        if name in ("phase", "log"):
            return UNDEFINED
        work = {
            "agent": _agent,
            "parallel": _parallel,
            "pipeline": _pipeline,
            "workflow": _workflow,
        }
        return m.promise(work[name](m, given, pos))


def _agent(m: JavaScriptMachine, args: Array, pos: int) -> Value:
    key, structured = m.here(pos), False
    for atom in atoms(argument(args, 1)):
        is_object = isinstance(atom, Cell) and atom.kind == "object"
        map_ = m.fields(atom)._replace(
            site=m.map_in(atom).site if isinstance(atom, Cell) and is_object else None
        )
        holder = m.new_object(Map({}, ABSENT, None), -pos) if kinds(atom) == NIL else atom
        map_ = map_._replace(fields=map_.fields | {key: m.member(holder, key) for key in _DECIDING})
        options = read_options(map_, argument(args, 0))
        m.report(
            Launched(key, pos, options, phase_of(m, map_), None, m.frame.context),
            {(key, options.launch): 1},
        )
        structured |= kinds(field(map_, "schema")) != NIL
    m.report(None, {ALL_CALLS: 1, key: 1})
    return Unknown(PLAIN if structured else STR | NIL, _RESULT)


def _workflow(m: JavaScriptMachine, args: Array, pos: int) -> Value:
    for atom in atoms(argument(args, 0)):
        by_path = isinstance(atom, Cell)
        for target in texts(field(m.fields(atom), "scriptPath") if by_path else atom):
            event = Called(pos, None if target == HOLE else target, by_path)
            m.report(event, {event: 1})
    # The child may hand back what it was given.
    m.put_in_unknown(Unknown(PLAIN, ""), Unknown(STR, ""), references(argument(args, 1)), pos)
    return join(Unknown(PLAIN, "another workflow's result"), references(argument(args, 1)))


def _panel(
    m: JavaScriptMachine, items: Array, work: Callable[[Value, Value], Value], pos: int
) -> Value:
    """One task for each item. A task that throws gives null."""
    awaited, results = m.awaited, m.temporary(EMPTY)

    def turn(index: Value) -> Value:
        value = item(items, *numbers(index))
        result = m.task(partial(work, UNDEFINED if value is BOTTOM else value, index), joined=True)
        m.write(
            results,
            concatenated(as_array(m.read(results)), array_of((join(result, NULL),))),
            (1, 1),
        )
        return UNDEFINED

    with m.panel(awaited):
        run_counted(m, (items.lo, items.hi), turn, results)
    made = as_array(m.read(results))
    m.release([results.address])
    return m.new_array(sized(made, 0, items.hi) or made, pos)


def _parallel(m: JavaScriptMachine, args: Array, pos: int) -> Value:
    def run(thunk: Value, _: Value) -> Value:
        return m.settled(m.apply(thunk, UNDEFINED, EMPTY, pos, awaited=True))

    return _panel(m, m.items(argument(args, 0), pos), run, pos)


def _pipeline(m: JavaScriptMachine, args: Array, pos: int) -> Value:
    stages = sliced(args, 1, UNDEFINED)

    def run(first: Value, index: Value) -> Value:
        last = m.temporary(first)

        def stage(number: Value) -> Value:
            given = array_of((m.read(last), first, index))
            result = m.settled(
                m.apply(item(stages, *numbers(number)), UNDEFINED, given, pos, awaited=True)
            )
            m.write(last, m.fail() if result is BOTTOM else result)
            return UNDEFINED

        run_counted(m, (stages.lo, stages.hi), stage)
        result = m.read(last)
        m.release([last.address])
        return result

    return _panel(m, m.items(argument(args, 0), pos), run, pos)
