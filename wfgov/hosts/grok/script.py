"""Reads one script: parses it, works out its `meta`, and follows it to every launch."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache
from typing import TYPE_CHECKING

from wfgov.formats import conflicts
from wfgov.formats.source import Lines, ParseError
from wfgov.hosts.base import Fault
from wfgov.hosts.grok.facts import CALL_BUDGET
from wfgov.hosts.grok.meta import probe
from wfgov.hosts.grok.options import read_options
from wfgov.hosts.grok.surface import Surface
from wfgov.hosts.grok.tools import MODES
from wfgov.hosts.scripts.events import Called, Launched, Options
from wfgov.hosts.scripts.facts import ARGS, Facts, Meta
from wfgov.hosts.scripts.reading import WORK_BUDGET, Reading
from wfgov.hosts.scripts.unreached import visited, widest, with_grants
from wfgov.lang import ir
from wfgov.lang.interpreter import Outcome
from wfgov.lang.mentions import Mention
from wfgov.lang.rhai.machine import RhaiMachine
from wfgov.lang.rhai.mentions import unvisited
from wfgov.lang.rhai.parser import Limits, parse
from wfgov.lang.values import ABSENT, BOTTOM, JSON, Array, Map, Unknown, Value
from wfgov.model.permissions import Remark, Setting, Spot
from wfgov.model.text import HOLE

if TYPE_CHECKING:
    from wfgov.hosts.scripts.deciders import Slicer
from wfgov.support.grouping import grouped

LIMITS = Limits(top_level=128, in_function=64)
_LAUNCHING = ("agent", "parallel")
_ENDING = ("complete", "pause")


@lru_cache(2)  # An edited script's deciders are asked for soon after its facts.
def _program(source: str) -> ir.Program:
    return parse(source, LIMITS, ["args"])


def slicer_of(content: bytes) -> Slicer:
    """For a script that is known to compile."""
    # The slicer takes 10 ms to load, and most commands do without it.
    from wfgov.hosts.scripts.deciders import Slicer
    from wfgov.hosts.scripts.surfaces import Surfaces

    source = content.decode()
    lines = Lines(source)
    return Slicer(_program(source), source, lambda pos: Spot(*lines.locate(pos)), Surfaces.grok)


def read_script(content: bytes) -> Facts | Fault:
    try:
        source = content.decode()
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        return Fault("unloadable-workflow", "is not UTF-8; save it as UTF-8", Spot(line))
    lines = Lines(source)
    try:
        program = _program(source)
    except ParseError as error:
        spot = Spot(*lines.locate(error.pos))
        conflicted = source.startswith(
            ("<<<<<<<", "=======", ">>>>>>>"), error.pos - spot.column + 1
        )
        why = f"it {conflicts.REASON}" if conflicted else error.message
        return Fault("unloadable-workflow", f"does not compile: {why}", spot)
    return _Reading(source, lines, program).facts()


def launches(source: str) -> list[list[Launched]]:
    """What each step launches, in the order of the steps. Raises ParseError or TooComplexError."""
    events = _Reading(source, Lines(source), parse(source, LIMITS, ["args"])).follow().events
    by_step = grouped((x for x in events if isinstance(x, Launched)), lambda x: x.key)
    launching = ([x for x in step if x.options.launch.modes] for step in by_step.values())
    return list(filter(None, launching))


def _started(mention: Mention) -> list[Options | Called] | None:
    """What a call starts, going by its literal arguments alone."""

    def launch(options: Value, prompt: Value | None) -> Options:
        return read_options(options, prompt) if isinstance(options, Map) else widest(mention)

    match mention.name, mention.arguments:
        case "agent", (prompt,):
            return [launch(Map({}, ABSENT, None), prompt)]
        case "agent", (prompt, options):
            return [launch(options, prompt)]
        case "parallel", (Array() as jobs,) if jobs.tail is BOTTOM:
            return [launch(job, None) for job in jobs.head]
    return None


class _Machine(RhaiMachine):
    def call(self, node: ir.Call) -> Value:
        """Evaluate a call. `Fn("agent")` counts as reached, as it evaluates a function's name."""
        if node.name == "Fn":
            self.reached.add(node.pos)
        return super().call(node)


class _Reading(Reading):
    call_budget = CALL_BUDGET

    def __init__(self, source: str, lines: Lines, program: ir.Program) -> None:
        super().__init__(program)
        self.source, self.lines = source, lines
        args = Unknown(JSON, "args", origins=frozenset({ARGS}))
        self.machine = _Machine(program, Surface(), WORK_BUDGET, {"args": args})

    def spot(self, pos: int) -> Spot:
        return Spot(*self.lines.locate(pos))

    def new_slicer(self) -> Slicer:
        return slicer_of(self.source.encode())

    def follow(self) -> Outcome:
        outcome = self.machine.execute(self.program.body)
        mentions = unvisited(self.source, self.program, _LAUNCHING, _ENDING, visited(outcome))
        return with_grants(outcome, mentions, _started)

    def meta(self, complete: bool) -> Meta | Fault:
        return probe(
            self.source, self.program, self.spot, bool(self.machine.aborts) or not complete
        )

    def facts(self) -> Facts:
        facts = super().facts()
        crashes = (
            Remark("host-crash", "assigning to a constant's property crashes Grok", self.spot(pos))
            for pos in dict.fromkeys(self.machine.aborts)
        )
        return facts._replace(remarks=(*facts.remarks, *crashes))

    def settings(self, event: Launched) -> Iterable[Setting]:
        options = event.options
        for mode in options.written_modes:
            shown = "no mode" if mode == "" else f'"{MODES.get(mode, mode)}"'
            shown = "a mode that is not fixed" if mode == HOLE else shown
            yield Setting("mode", shown, self.written(event, "capability_mode", mode))
        for name in options.written_types:
            yield Setting("type", f'"{name}"', self.written(event, "agent_type", name))
        isolated = all(agent.isolated for agent in options.launch.agents)
        where = self.key_spot(event, "isolation_worktree")
        yield Setting("isolation", "true" if isolated else "false", where)
