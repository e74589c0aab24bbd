"""Turns what happened while a script was followed into its facts."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable
from functools import cached_property
from itertools import permutations
from typing import TYPE_CHECKING

from wfgov.hosts.base import Fault
from wfgov.hosts.scripts.events import ALL_CALLS, Called, Handed, Launched, Options, Refused, Used
from wfgov.hosts.scripts.facts import WIDEST, Call, Facts, Launch, Meta, Nested, Step, Variety
from wfgov.hosts.scripts.flows import Flows
from wfgov.lang import ir
from wfgov.lang.interpreter import Outcome
from wfgov.lang.values import INF
from wfgov.model import text
from wfgov.model.permissions import (
    OR,
    UNKNOWN_TEXT,
    Action,
    Panel,
    Remark,
    Setting,
    Spot,
)
from wfgov.model.permissions.wording import gist, tidied
from wfgov.model.text import HOLE
from wfgov.support.budget import TooComplexError
from wfgov.support.grouping import grouped

if TYPE_CHECKING:
    from wfgov.hosts.scripts.deciders import Slicer

WORK_BUDGET = 1_500_000
_MAX_BOUND = 10**9
_MAX_COMPARED = 128


def _bound(count: float) -> int | None:
    return int(count) if count <= _MAX_BOUND else None


def _shown(words: str) -> str:
    return words.replace(HOLE, UNKNOWN_TEXT)


def _merged(texts: Iterable[str]) -> str:
    result = ""
    for words in dict.fromkeys(texts):
        result = text.merge(result, words)
    return _shown(result)


def _rows(options: list[Options], is_mixed: bool) -> tuple[tuple[Launch, str], ...]:
    """The gist of each whole prompt, with its options. `is_mixed` says that the options differ."""
    wholes = dict.fromkeys((x.launch, y) for x in options for y in text.alternatives(x.prompt))
    if len(wholes) < 2:
        return ()
    rows = [(launch, gist(_shown(words))) for launch, words in wholes]
    # A row is told from others by its prompt only if that was not merged, which must show.
    rows += [(x.launch, _shown(x.prompt)) for x in options] if is_mixed else []
    return tuple(dict.fromkeys(rows))


def _are_distinct(prompts: Iterable[str]) -> bool:
    """Whether no prompt can turn out to be another, by a choice or by its unknown text."""
    rows = [{*map(tidied, text.alternatives(x))} for x in prompts]
    wholes = [x for row in rows for x in row]
    if len(set(wholes)) < len(wholes):
        return False
    if not any(HOLE in x for x in wholes):
        return True
    return len(wholes) <= _MAX_COMPARED and not any(
        text.may_spell(a, b) for one, other in permutations(rows, 2) for a in one for b in other
    )


def _variety(options: list[Options], bound: int | None) -> Variety:
    prompts = {x.prompt for x in options}
    if len(prompts) == bound and _are_distinct(prompts):
        return "one for each call"
    wholes = {x for prompt in prompts for x in text.alternatives(prompt)}
    return "one" if len(wholes) == 1 and OR not in min(wholes) else "mixed"


def _call_of(event: Launched) -> Call | None:
    """The call behind a launch; None for a step that stands for code which was not followed."""
    # The key of an unreached mention is like that of a panel's job, but it has no panel.
    followed = event.key[0] > 0 and (event.panel or event.key[1:2] != (-1,))
    return Call(event.key[0], event.context) if followed else None


class Reading(ABC):
    call_budget: int

    def __init__(self, program: ir.Program) -> None:
        self.program = program

    @abstractmethod
    def spot(self, pos: int) -> Spot: ...

    @abstractmethod
    def follow(self) -> Outcome:
        """Interpret the script, and give what it launches. Raises TooComplexError."""

    @abstractmethod
    def meta(self, complete: bool) -> Meta | Fault: ...

    @abstractmethod
    def settings(self, event: Launched) -> Iterable[Setting]: ...

    @abstractmethod
    def new_slicer(self) -> Slicer: ...

    @cached_property
    def _slicer(self) -> Slicer:
        return self.new_slicer()

    @cached_property
    def _literals(self) -> dict[int, int]:
        """The position of each string literal, by the id of its value.

        A string that reaches a launch unchanged is still the parser's own object.
        """
        return {id(node.value): node.pos for node in self.program.strings}

    def facts(self) -> Facts:
        complete = True
        try:
            outcome = self.follow()
        except TooComplexError as error:
            complete = False
            event = Launched((0,), 0, Options(WIDEST, str(error)), None, None, ())
            keys: list[Hashable] = [ALL_CALLS, event.key, (event.key, event.options.launch)]
            outcome = Outcome([event], dict.fromkeys(keys, INF), [])
        by_step = grouped((x for x in outcome.events if isinstance(x, Launched)), lambda x: x.key)
        remarks = [remark for events in by_step.values() for remark in self._remarks(events)]
        refused = (x for x in outcome.events if isinstance(x, Refused))
        remarks += (Remark("refused-call", x.message, self.spot(x.pos)) for x in refused)
        launching = ([e for e in events if e.options.launch.modes] for events in by_step.values())
        used = {event.kind: event for event in reversed(outcome.events) if isinstance(event, Used)}
        called = dict.fromkeys(event for event in outcome.events if isinstance(event, Called))
        steps = {x[0].key: self._step(x, outcome.peaks) for x in launching if x}
        lending = {x.key for x in outcome.events if isinstance(x, Handed) and x.lends}
        nested = {x: self._nested(x, _bound(outcome.peaks[x]), x in lending) for x in called}
        names: dict[Hashable, str] = {key: str(n) for n, key in enumerate([*steps, *nested])}
        flows = Flows(outcome, names)
        return Facts(
            self.meta(complete),
            tuple(x._replace(key=names[key], takes=flows.of(key)) for key, x in steps.items()),
            tuple(Action(event.kind, "", self.spot(event.pos)) for event in used.values()),
            _bound(outcome.peaks.get(ALL_CALLS, 0)),
            complete,
            tuple(dict.fromkeys(remarks)),
            tuple(x._replace(key=names[key], takes=flows.of(key)) for key, x in nested.items()),
            flows.result,
            flows.left,
            flows.changes_args,
        )

    def _nested(self, event: Called, bound: int | None, lends: bool) -> Nested:
        spot, call = self.spot(event.pos), Call(event.pos)
        return Nested(spot, event.target, event.by_path, bound, call, lends=lends)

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
            # Only a panel that is too large for the host is worth building the graph for.
            heeds = (size or 0) > self.call_budget and self._slicer.heeds_budget(_call_of(first))
            panel = Panel(first.panel[0], self.spot(first.panel[0][0]), size, width, heeds)
        return Step(
            spot=self.spot(first.pos),
            called_from=self.spot(first.context[0]).line if first.context else None,
            phase=_shown(first.phase) if first.phase else None,
            label=(known and min(labels)) or None,
            prompt=_merged(option.prompt for option in options),
            max_calls=_bound(peaks[first.key]),
            launches=launches,
            inexact=next((option.inexact for option in options if option.inexact), None),
            settings=tuple(dict.fromkeys(s for event in events for s in self.settings(event))),
            panel=panel,
            call=_call_of(first),
            variety=_variety(options, _bound(peaks[first.key])),
            prompts=_rows(options, is_mixed=len(launches) > 1),
        )

    def key_spot(self, event: Launched, key: str) -> Spot:
        """Where the map of options names a key, if it was written with it."""
        node = self.program.maps.get(event.options.site[0]) if event.options.site else None
        return self.spot(node.fields[key].pos if node and key in node.fields else event.pos)

    def written(self, event: Launched, key: str, value: str) -> Spot:
        pos = self._literals.get(id(value))
        return self.key_spot(event, key) if pos is None else self.spot(pos)

    def _remarks(self, events: list[Launched]) -> Iterable[Remark]:
        for event in events:
            for rule, key, message in event.options.remarks:
                yield Remark(rule, _shown(message), self.key_spot(event, key))
