"""Adds the deciders to a script's facts.

They cost as much as the rest of an analysis, and only a comparison or an approval needs them.
"""

from __future__ import annotations

import gc
from collections.abc import Callable, Hashable, Iterable
from contextlib import closing

from wfgov.hosts.scripts.deciders import Slicer
from wfgov.hosts.scripts.facts import Ending, Facts, Nested, Step
from wfgov.model.permissions import GATE, NOWHERE, OR, UNKNOWN_TEXT, Decider, Deciders, Shortfall
from wfgov.model.permissions.wording import gist, gists, is_telling, may_be_any, vague_gists

_EACH_ONCE = (Shortfall.EACH_ONCE.decider,)


def decided(facts: Facts, slicer_of: Callable[[], Slicer]) -> Facts:
    # The slicer's graph is full of cycles. A collection meanwhile would go over it in vain, and
    # then keep it among the old objects, which are seldom looked at again.
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        with closing(slicer_of()) as slicer:
            return _with_deciders(facts, _Script(facts, slicer))
    finally:
        if was_collecting:
            gc.enable()


def _with_deciders(facts: Facts, script: _Script) -> Facts:
    return facts._replace(steps=script.steps(), nested=tuple(map(script.nested, facts.nested)))


def _whole_gists(step: Step) -> set[str]:
    return {gist(words) for _, words in step.prompts}


def _shared_among(steps: Iterable[tuple[set[str], Hashable]]) -> list[bool]:
    """For the gists and the power of each step: whether a step of another power has one of them."""
    given = list(steps)
    powers: dict[str, set[Hashable]] = {}
    for keys, power in given:
        for key in keys:
            powers.setdefault(key, set()).add(power)
    return [any(len(powers[key]) > 1 for key in keys) for keys, _ in given]


class _Script:
    def __init__(self, facts: Facts, slicer: Slicer) -> None:
        self._facts, self._slicer = facts, slicer
        self._has_gate = any(action.kind == GATE for action in facts.actions)
        self._has_children = bool(facts.nested)

    def nested(self, nested: Nested) -> Nested:
        # What the child is given may decide both its steps' options and their calls.
        given = self._slicer.of_options(nested.call)
        calls = (*given, Decider(Ending.CALLS.value, NOWHERE), Shortfall.SOME.decider)
        fillers = self._slicer.fillers_of(nested.call, of_child=True)
        return nested._replace(deciders=Deciders(given, calls), fillers=fillers)

    def steps(self) -> tuple[Step, ...]:
        steps = [x._replace(deciders=self._deciders(x)) for x in self._facts.steps]
        wholes = [_whole_gists(step) for step in steps]
        shared = _shared_among(
            (gists(x.prompt) | own, frozenset(x.launches))
            for x, own in zip(steps, wholes, strict=True)
        )
        alike = _shared_among(
            (
                vague_gists(x.prompt, own) if UNKNOWN_TEXT in x.prompt else set(),
                (frozenset(x.launches), Shortfall.GATED.is_in(x.deciders.calls)),
            )
            for x, own in zip(steps, wholes, strict=True)
        )
        found = []
        for at, step in enumerate(steps):
            own = step.deciders.calls
            # Where steps share a prompt, the branches around them choose its power.
            if (
                (self._has_children or shared[at])
                and own in ((), _EACH_ONCE)
                and self._is_chosen(step)
            ):
                calls = self._slicer.of_calls(step.call) + own
                step = step._replace(deciders=step.deciders._replace(calls=calls))
            if UNKNOWN_TEXT in step.prompt:
                step = self._with_source(step, alike[at])
            found.append(step)
        return tuple(found)

    def _deciders(self, step: Step) -> Deciders:
        choices = {
            (mode, agent.type, agent.isolated)
            for launch in step.launches
            for mode in launch.modes
            for agent in launch.agents
        }
        assumed = len(choices) > 1 or step.inexact
        return Deciders(self._slicer.of_options(step.call) if assumed else (), self._of_calls(step))

    def _of_calls(self, step: Step) -> tuple[Decider, ...]:
        """The code that decides how often a step is called.

        Nothing, if the step's one prompt can be given as often as its bound says.
        """
        call = step.call
        if self._has_gate and self._slicer.is_gated(call):
            return (*self._slicer.of_calls(call), Shortfall.GATED.decider)
        if step.max_calls is None:
            return self._slicer.of_calls(call)
        if step.max_calls <= 1:
            return ()
        if step.variety != "mixed" and self._slicer.only_counts(call):
            return _EACH_ONCE if step.variety == "one for each call" else ()
        return (*self._slicer.of_calls(call), Shortfall.SOME.decider)

    def _with_source(self, step: Step, is_alike: bool) -> Step:
        """Adds where a prompt's unknown text comes from, if what is known tells too little."""
        is_unclear = is_alike or may_be_any(step.prompt)
        # A step of a child or of a parent may look the same too.
        if is_unclear or self._has_children:
            step = step._replace(source=self._slicer.source_of(step.call))
        if is_alike or not is_telling(step.prompt):
            step = step._replace(fillers=self._slicer.fillers_of(step.call))
        if is_unclear and self._has_children and self._slicer.is_told_by_child(step.call):
            result = Decider(Ending.RESULT.value, NOWHERE)
            calls = (*step.deciders.calls, result, Shortfall.DICTATED.decider)
            step = step._replace(deciders=step.deciders._replace(calls=calls))
        return step

    def _is_chosen(self, step: Step) -> bool:
        """Whether any code decides that the step is given one of its prompts."""
        has_several = OR in step.prompt or len(_whole_gists(step)) > 1
        return has_several or self._slicer.is_conditional(step.call)
