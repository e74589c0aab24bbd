"""Finds the code behind what the analysis could only assume of a step. See docs/deciders.md."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from functools import cache, cached_property
from typing import NamedTuple

from wfgov.hosts.scripts.surfaces import Surfaces
from wfgov.lang import ir
from wfgov.lang.budget import TooComplexError
from wfgov.lang.slicing.calls import Library
from wfgov.lang.slicing.graph import Graph, Point
from wfgov.lang.slicing.operations import Operations
from wfgov.lang.slicing.slices import Kept, Question, digest, known_calls, lines, reach
from wfgov.lang.slicing.walk import DroppedCodeError
from wfgov.lang.stack import deeply
from wfgov.permissions import Decider, Spot

_BUDGET = 500_000
_SLICING_BUDGET = 1_000_000
_MAX_FRAMES = 20_000
_NUMBER = re.compile(r"[-+\s(]*[\w.]*(?:[-+]\d+)?")


class Call(NamedTuple):
    pos: int
    context: tuple[int, ...] = ()


class Slicer:
    def __init__(
        self,
        program: ir.Program,
        source: str,
        spot: Callable[[int], Spot],
        library: Callable[[Surfaces], Library],
    ) -> None:
        self._program, self._source = program, source
        self._surfaces, self._graph = Surfaces(), Graph(_BUDGET)
        self._library = library(self._surfaces)
        # Steps share most of their deciders, and the cache stores an object only once.
        self._decider = cache(lambda x: Decider(x.digest, spot(x.pos), x.texts))

    @cached_property
    def _walk(self) -> Operations | None:
        """None if the IR lacks some of the script, or the script is too much to follow."""
        if not self._program.body:
            return None
        walk = Operations(self._graph, self._library, self._number_at)
        try:
            deeply(_MAX_FRAMES, lambda: walk.program(self._program))
        except (DroppedCodeError, TooComplexError, RecursionError):
            return None
        self._graph.allow(_SLICING_BUDGET)
        return walk

    def _number_at(self, pos: int) -> str:
        found = _NUMBER.match(self._source, pos)
        return found[0] if found else ""

    def of_calls(self, call: Call | None) -> tuple[Decider, ...]:
        """None stands for a call in code that was not followed."""
        return self._slice(call, with_options=False)

    def of_options(self, call: Call | None) -> tuple[Decider, ...]:
        return self._slice(call, with_options=True)

    def _slice(self, call: Call | None, with_options: bool) -> tuple[Decider, ...]:
        if call is None:
            return self._unfollowed
        if not (self._walk and call.pos in self._surfaces.starts):
            return self._whole
        try:
            questions = []
            for start in self._surfaces.starts[call.pos]:
                calls = known_calls(self._graph, start.runs.owner, call.context)
                questions.append(Question(start.runs, calls, exact=True))
                if with_options:
                    questions += (Question(x, calls, exact=True) for x in start.options)
                    questions.append(Question(start.prompt, calls, exact=False))
            kept, everything = reach(self._graph, questions)
        except TooComplexError:
            return self._whole
        return self._whole if everything else self._deciders(kept)

    def _deciders(self, kept: Kept) -> tuple[Decider, ...]:
        return tuple(map(self._decider, lines(kept)))

    @cached_property
    def _unfollowed(self) -> tuple[Decider, ...]:
        return tuple(x._replace(unfollowed=True) for x in self._whole)

    @cached_property
    def _whole(self) -> tuple[Decider, ...]:
        """The script, less the text that is seen to reach nothing but prompts and logs."""
        if walk := self._walk:
            starts = [x for own in self._surfaces.starts.values() for x in own]
            points: Iterable[Point] = (
                *walk.tests,
                *walk.calls.inputs,
                *(x for start in starts for x in (start.runs, *start.options)),
            )
            try:
                # The slices may have spent the graph's own budget.
                questions = (Question(x, (), exact=True) for x in points)
                self._graph.allow(_BUDGET)
                counted, _ = reach(self._graph, questions)
                return self._deciders(dict.fromkeys(walk.pieces, False) | counted)
            except TooComplexError:
                pass
        rows = enumerate(self._source.split("\n"), 1)
        return tuple(Decider(digest(row), Spot(number)) for number, row in rows)
