"""Reads one script: parses it, works out its `meta`, and follows it to every launch."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from functools import cached_property

from wfgov.hosts.base import Fault
from wfgov.hosts.grok import meta
from wfgov.hosts.grok.facts import Facts, Step
from wfgov.hosts.grok.options import Options, widest
from wfgov.hosts.grok.surface import ALL_CALLS, Launched, Surface, Used
from wfgov.hosts.grok.tools import MODES
from wfgov.lang import ir, text
from wfgov.lang.budget import TooComplexError
from wfgov.lang.interpreter import Outcome
from wfgov.lang.rhai.machine import RhaiMachine
from wfgov.lang.rhai.parser import Limits, parse
from wfgov.lang.source import Lines, ParseError
from wfgov.lang.values import HOLE, INF, JSON, Unknown
from wfgov.permissions import UNKNOWN_TEXT, Action, Panel, Remark, Setting, Spot

LIMITS = Limits(top_level=128, in_function=64)
WORK_BUDGET = 2_000_000
_MAX_BOUND = 10**9


def read_script(content: bytes) -> Facts | Fault:
    try:
        source = content.decode()
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        return Fault("unloadable-workflow", "is not UTF-8; save it as UTF-8", Spot(line))
    lines = Lines(source)
    try:
        program = parse(source, LIMITS, ["args"])
    except ParseError as error:
        spot = Spot(*lines.locate(error.pos))
        conflicted = source.startswith(
            ("<<<<<<<", "=======", ">>>>>>>"), error.pos - spot.column + 1
        )
        why = "it holds merge-conflict markers" if conflicted else error.message
        return Fault("unloadable-workflow", f"does not compile: {why}", spot)
    return _Reading(source, lines, program).facts()


def _bound(count: float) -> int | None:
    return int(count) if count <= _MAX_BOUND else None


def _shown(words: str) -> str:
    return words.replace(HOLE, UNKNOWN_TEXT)


def _merged(texts: Iterable[str]) -> str:
    result = ""
    for words in dict.fromkeys(texts):
        result = text.merge(result, words)
    return _shown(result)


class _Reading:
    def __init__(self, source: str, lines: Lines, program: ir.Program) -> None:
        self.source, self.lines, self.program = source, lines, program

    def spot(self, pos: int) -> Spot:
        return Spot(*self.lines.locate(pos))

    @cached_property
    def _literals(self) -> dict[int, int]:
        """A string that reaches a launch unchanged is still the parser's own object."""
        return {id(node.value): node.pos for node in self.program.strings}

    def facts(self) -> Facts:
        machine = RhaiMachine(self.program, Surface(), WORK_BUDGET, {"args": Unknown(JSON, "args")})
        complete = True
        try:
            outcome = machine.execute(self.program.body)
        except TooComplexError as error:
            complete = False
            event = Launched((0,), 0, widest(str(error)), None, None, ())
            keys: list[Hashable] = [ALL_CALLS, event.key, (event.key, event.options.launch)]
            outcome = Outcome([event], dict.fromkeys(keys, INF), [])
        by_step: dict[tuple[int, ...], list[Launched]] = {}
        for event in outcome.events:
            if isinstance(event, Launched):
                by_step.setdefault(event.key, []).append(event)
        remarks = [remark for events in by_step.values() for remark in self._remarks(events)]
        remarks += (
            Remark("host-crash", "assigning to a constant's property crashes Grok", self.spot(pos))
            for pos in machine.aborts
        )
        launching = ([e for e in events if e.options.launch.modes] for events in by_step.values())
        used = {event.kind: event for event in reversed(outcome.events) if isinstance(event, Used)}
        return Facts(
            meta.probe(self.source, self.program, self.spot, bool(machine.aborts) or not complete),
            tuple(self._step(events, outcome.peaks) for events in launching if events),
            tuple(Action(event.kind, "", self.spot(event.pos)) for event in used.values()),
            _bound(outcome.peaks.get(ALL_CALLS, 0)),
            complete,
            tuple(dict.fromkeys(remarks)),
        )

    def _step(self, events: list[Launched], peaks: dict[Hashable, float]) -> Step:
        first, options = events[0], [event.options for event in events]
        labels = {label for option in options for label in option.labels}
        launches = {}
        for launch in dict.fromkeys(option.launch for option in options):
            own = (option.labels for option in options if option.launch == launch)
            names = frozenset(_shown(label) for group in own for label in group)
            launches[launch] = names, _bound(peaks[first.key, launch])
        known = len(labels) == 1 and HOLE not in min(labels)
        panel = None
        if first.panel:
            sizes = [event.panel for event in events if event.panel]
            size, width = (
                _bound(max(bounds)) for bounds in zip(*(x[1:] for x in sizes), strict=True)
            )
            panel = Panel(first.panel[0], self.spot(first.panel[0][0]), size, width)
        return Step(
            spot=self.spot(first.pos),
            called_from=self.spot(first.context[0]).line if first.context else None,
            phase=_shown(first.phase) if first.phase else None,
            label=(known and min(labels)) or None,
            prompt=_merged(option.prompt for option in options),
            max_calls=_bound(peaks[first.key]),
            launches=launches,
            inexact=next((option.inexact for option in options if option.inexact), None),
            settings=tuple(dict.fromkeys(s for event in events for s in self._settings(event))),
            panel=panel,
        )

    def _key_spot(self, event: Launched, key: str) -> Spot:
        """Where the map of options names a key, if it was written with it."""
        node = self.program.maps.get(event.options.site[0]) if event.options.site else None
        return self.spot(node.fields[key].pos if node and key in node.fields else event.pos)

    def _written(self, event: Launched, key: str, value: str) -> Spot:
        pos = self._literals.get(id(value))
        return self._key_spot(event, key) if pos is None else self.spot(pos)

    def _settings(self, event: Launched) -> Iterable[Setting]:
        options: Options = event.options
        for mode in options.written_modes:
            shown = "no mode" if mode == "" else f'"{MODES.get(mode, mode)}"'
            shown = "a mode that is not fixed" if mode == HOLE else shown
            yield Setting("mode", shown, self._written(event, "capability_mode", mode))
        for name in options.written_types:
            yield Setting("type", f'"{name}"', self._written(event, "agent_type", name))
        isolated = all(agent.isolated for agent in options.launch.agents)
        where = self._key_spot(event, "isolation_worktree")
        yield Setting("isolation", "true" if isolated else "false", where)

    def _remarks(self, events: list[Launched]) -> Iterable[Remark]:
        for event in events:
            for rule, key, message in event.options.remarks:
                yield Remark(rule, _shown(message), self._key_spot(event, key))
