"""The globals that Claude Code gives a script."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from wfgov.hosts.claude.options import read_options, texts
from wfgov.hosts.scripts.events import (
    ALL_CALLS,
    Called,
    Handed,
    Intake,
    Launched,
    Refused,
    phase_of,
    report_anything,
    set_phase,
)
from wfgov.hosts.scripts.facts import ARGS
from wfgov.lang.containers import field, item, or_else, sized
from wfgov.lang.interpreter import Interpreter
from wfgov.lang.javascript.arrays import gather
from wfgov.lang.javascript.foreign import Bucket, Note, data, references
from wfgov.lang.javascript.lists import argument, as_array, sliced
from wfgov.lang.javascript.machine import JavaScriptMachine
from wfgov.lang.javascript.objects import is_keyed
from wfgov.lang.javascript.standard import Native
from wfgov.lang.lattice import join
from wfgov.lang.loops import run_counted
from wfgov.lang.origins import origins_of
from wfgov.lang.values import (
    ABSENT,
    BOTTOM,
    EMPTY,
    NIL,
    NULL,
    NUMBER,
    STR,
    UNDEFINED,
    Array,
    Atom,
    Cell,
    Func,
    Map,
    Shape,
    Unknown,
    Value,
    array_of,
    atoms,
    kinds,
    numbers,
)
from wfgov.model.text import HOLE

_FUNCTIONS = ("agent", "parallel", "pipeline", "workflow", "phase", "log")
_OF_BUDGET = ("budget.spent", "budget.remaining")
_BUDGET = Unknown(NUMBER | NIL, "the run's budget")
GLOBALS: dict[str, Value] = {
    **{name: Func(name) for name in _FUNCTIONS},
    "args": data("args", frozenset({ARGS})),
    "budget": Map(
        {name.removeprefix("budget."): Func(name) for name in _OF_BUDGET},
        join(_BUDGET, ABSENT),
        None,
    ),
}
_INHERITED = ("agentType", "model")
"""The host may or may not heed one that is inherited. An inherited isolation could only narrow."""
_RESULT = "an agent's result"


class Surface:
    def knows(self, name: str) -> bool:
        return name in _FUNCTIONS or name in _OF_BUDGET

    def anything(self, m: Interpreter, why: str, pos: int) -> None:
        report_anything(m, why, pos)

    def call(self, m: Interpreter, name: str, args: list[Value], pos: int) -> Value:
        assert isinstance(m, JavaScriptMachine)
        given = as_array(args[0])
        m.may_throw()
        if name in _OF_BUDGET:
            return _BUDGET
        if name in ("agent", "workflow"):
            m.allow_for_getters(item(given, int(name == "agent")), pos)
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
    key, structured, moment = m.here(pos), False, m.moment()
    for atom in atoms(argument(args, 1)):
        own = m.fields(atom)
        holder = m.new_object(Map({}, ABSENT, None), -pos) if kinds(atom) == NIL else atom
        read = {x: join(m.member(holder, x), or_else(field(own, x), UNDEFINED)) for x in _INHERITED}
        site = m.map_in(atom).site if isinstance(atom, Cell) and is_keyed(atom) else None
        map_ = Map(own.fields | read, own.rest, site)
        options = read_options(map_, argument(args, 0))
        schema = m.member(holder, "schema")
        # The agent is shown its schema too.
        intake = Intake(origins_of(argument(args, 0), schema), moment)
        m.report(
            Launched(key, pos, options, phase_of(m, map_), None, m.frame.context, intake),
            {(key, options.launch): 1},
        )
        structured |= kinds(schema) != NIL
    m.report(None, {ALL_CALLS: 1, key: 1})
    origins = frozenset({key})
    return data(_RESULT, origins) if structured else Unknown(STR | NIL, _RESULT, origins=origins)


def _workflow(m: JavaScriptMachine, args: Array, pos: int) -> Value:
    given = argument(args, 1)
    intake, calls = Intake(origins_of(given), m.moment()), []
    fresh = m.literals_in_call(pos)
    lends = any(type(x) is Cell and x.site not in fresh for x in m.reachable(given))
    for atom in atoms(argument(args, 0)):
        by_path = isinstance(atom, Cell)
        for target in texts(m.member(atom, "scriptPath") if by_path else atom):
            event = Called(pos, None if target == HOLE else target, by_path)
            m.report(event, {event: 1})
            m.report(Handed(event, intake, lends), {})
            calls.append(event)
    # A child is analysed with data for its `args`, and may change that or hand it back.
    if not all(map(_is_data, m.reachable(join(given, m.recall((Note.IN_DATA, Bucket.ALL)))))):
        m.anything("it hands another workflow something that is not plain data", pos)
    return join(data("another workflow's result", frozenset(calls)), references(given))


def _is_data(atom: Atom) -> bool:
    if isinstance(atom, Cell):
        return atom.kind in (Shape.OBJECT, Shape.ARRAY)
    return references(atom) is BOTTOM


def _panel(
    m: JavaScriptMachine, source: Value, work: Callable[[Value, Value], Value], pos: int
) -> Value:
    """One task for each item. A task that throws gives null."""
    items, awaited, results = m.items(source, pos), m.awaited, m.temporary(EMPTY)

    def turn(index: Value) -> Value:
        value = item(items, *numbers(index))
        if numbers(index)[1] >= items.lo:
            # An item that a task has removed is looked up in the prototypes.
            value = join(value, m.recall_under(Note.IN_LIBRARY, Bucket.ITEM))
        result = m.task(partial(work, UNDEFINED if value is BOTTOM else value, index), joined=True)
        gather(m, results, join(result, NULL))
        return UNDEFINED

    with m.panel(awaited):
        # The host may read an item only after earlier tasks have started.
        m.watched.update(x for x in atoms(source) if isinstance(x, Cell))
        run_counted(m, (items.lo, items.hi), turn, results)
    made = as_array(m.read(results))
    m.release([results.address])
    return m.new_array(sized(made, 0, items.hi) or made, pos)


def _parallel(m: JavaScriptMachine, args: Array, pos: int) -> Value:
    def run(thunk: Value, _: Value) -> Value:
        return m.settled(m.apply(thunk, UNDEFINED, EMPTY, pos, awaited=True))

    source = argument(args, 0)
    arrays = [
        m.array_in(x, reading=False)
        for x in atoms(source)
        if isinstance(x, Cell) and x.kind is Shape.ARRAY
    ]
    if any(map(_is_promise, [source, *(x for y in arrays for x in (*y.head, y.tail))])):
        message = "parallel takes functions, and is given calls; write [() => agent(...)]"
        m.report(Refused(pos, message), {})
    return _panel(m, source, run, pos)


def _is_promise(value: Value) -> bool:
    """Whether it is sure to be one, unless it is nothing at all."""
    given = [x for x in atoms(value) if kinds(x) & ~NIL]
    return bool(given) and all(isinstance(x, Func) and x.target == Native.PROMISE for x in given)


def _pipeline(m: JavaScriptMachine, args: Array, pos: int) -> Value:
    stages = sliced(args, 1, UNDEFINED)

    def run(first: Value, index: Value) -> Value:
        last = m.temporary(first)

        def stage(number: Value) -> Value:
            given = array_of((m.read(last), first, index))
            result = m.settled(
                m.apply(item(stages, *numbers(number)), UNDEFINED, given, pos, awaited=True)
            )
            m.write(last, m.checked(result))
            return UNDEFINED

        run_counted(m, (stages.lo, stages.hi), stage)
        result = m.read(last)
        m.release([last.address])
        return result

    return _panel(m, argument(args, 0), run, pos)
