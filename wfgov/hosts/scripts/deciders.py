"""Finds the code behind what the analysis could only assume of a step. See docs/deciders.md."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Callable, Hashable, Iterable
from functools import cache, cached_property, lru_cache, partial
from itertools import chain
from typing import assert_never

from wfgov.hosts.scripts.answers import LIMITS
from wfgov.hosts.scripts.facts import Call, Ending
from wfgov.hosts.scripts.surfaces import Start, Surfaces
from wfgov.lang import ir
from wfgov.lang.slicing.calls import Library
from wfgov.lang.slicing.choices import choosing, condition
from wfgov.lang.slicing.control import LEAVES
from wfgov.lang.slicing.graph import Graph, Piece, Point
from wfgov.lang.slicing.operations import Operations
from wfgov.lang.slicing.plain import only_counts
from wfgov.lang.slicing.slices import (
    Core,
    Kept,
    Question,
    Reached,
    core_of,
    digest,
    known_calls,
    lines,
    reach,
    texts_behind,
)
from wfgov.lang.slicing.walk import DroppedCodeError, Spelling
from wfgov.lang.stack import deeply
from wfgov.model.permissions import CHOSEN_BY, NOWHERE, Decider, Shortfall, Spot
from wfgov.model.permissions.wording import tidied
from wfgov.support.budget import TooComplexError

_MIN_BUDGET = 20_000
_BUDGET_PER_CHARACTER = 10
_MAX_BUDGET = 500_000
_LARGE_SLICE = 3000
_MAX_FRAMES = 20_000
_NUMBER = re.compile(r"[-+\s(]*[\w.]*(?:[-+]\d+)?")
_HEAD = re.compile(r".{0,1000}?(?:=>|\)\s*\{)|.{0,1000}", re.S)
_FIRST_WORD = re.compile(r"\W*[\w$]*")
_MAX_NAME = 200


class Slicer:
    def __init__(
        self,
        program: ir.Program,
        source: str,
        spot: Callable[[int], Spot],
        library: Callable[[Surfaces], Library],
    ) -> None:
        self._program, self._source, self._spot = program, source, spot
        self._budget = min(_MIN_BUDGET + _BUDGET_PER_CHARACTER * len(source), _MAX_BUDGET)
        self._surfaces, self._graph = Surfaces(), Graph(self._budget)
        self._answers: dict[
            tuple[tuple[Question, ...], tuple[Point, ...]], tuple[Decider, ...]
        ] = {}
        self._library = library(self._surfaces)
        self._digested: dict[Hashable, tuple[Decider, ...]] = {}
        self._core: Core | None = None
        self._sample: Reached | None = None
        self._texts = cache(partial(texts_behind, self._graph))
        self._choosing = cache(partial(choosing, self._graph))
        self._condition = cache(partial(condition, self._graph))
        # One step's code is asked about several times in a row.
        self._reach = lru_cache(2)(self._follow)
        # Steps share most of their deciders, and the cache stores an object only once.
        self._decider = cache(lambda x: Decider(x.digest, spot(x.pos), x.texts))

    def close(self) -> None:
        self._graph.close()

    @cached_property
    def _walk(self) -> Operations | None:
        """The walk over the script; None if the IR lacks some of it, or it is too complex."""
        if not self._program.body:
            return None
        walk = Operations(self._graph, self._library, Spelling(self._number_at, self._head_at))
        try:
            deeply(_MAX_FRAMES, lambda: walk.program(self._program))
        except (DroppedCodeError, TooComplexError, RecursionError):
            return None
        self._graph.allow(2 * _MAX_BUDGET)
        return walk

    def _number_at(self, pos: int) -> str:
        found = _NUMBER.match(self._source, pos)
        return found[0] if found else ""

    def _head_at(self, pos: int) -> str:
        """A function's head, with the word before it.

        A function may be named after its variable.
        """
        before = _FIRST_WORD.match(self._source[max(0, pos - _MAX_NAME) : pos][::-1])
        head = _HEAD.match(self._source, pos)
        assert before and head
        return "".join((before[0][::-1] + head[0]).split())

    def _starts(self, call: Call | None) -> list[tuple[Start, tuple[int, ...]]]:
        """A call's starts, each with the calls known to lead to it. Raises TooComplexError."""
        if not (call and self._walk):
            return []
        starts = self._surfaces.starts.get(call.pos, ())
        return [(x, known_calls(self._graph, x.runs.owner, call.context)) for x in starts]

    def _behind(self, call: Call | None) -> Reached | None:
        """The code that decides how often a call is made. None if that may be any."""
        try:
            questions = tuple(Question(x.runs, calls, True) for x, calls in self._starts(call))
            reached = self._reach(questions) if questions else None
        except (TooComplexError, RecursionError):
            return None
        return None if reached and self._graph.everything in reached.points else reached

    def is_conditional(self, call: Call | None) -> bool:
        """Whether any test, or a failure that is caught, decides that the call is made."""
        if not ((reached := self._behind(call)) and self._walk):
            return True
        return any(x.tests or x in self._walk.tried for x in reached.points)

    def is_gated(self, call: Call | None) -> bool:
        """Whether the run may wait for a person first."""
        reached = self._behind(call)
        return reached is None or not reached.points.isdisjoint(self._surfaces.gates)

    def heeds_budget(self, call: Call | None) -> bool:
        """Whether the number of calls that are left bears on how often the call is made."""
        reached = self._behind(call)
        return reached is not None and not reached.points.isdisjoint(self._surfaces.budgets)

    def only_counts(self, call: Call | None) -> bool:
        """Whether the code behind a call is too plain to keep it short of its bound."""
        if not ((reached := self._behind(call)) and self._walk):
            return False
        if self._surfaces.endings.get(Ending.RESULT) in reached.points:
            return False
        harmless = {*self._library.uncounted, *self._walk.calls.named}
        try:
            return only_counts(self._graph, list(reached.kept), harmless, LIMITS)
        except TooComplexError:
            return False

    def is_told_by_child(self, call: Call | None) -> bool:
        """Whether what a child workflow returns may bear on the call's prompt."""
        try:
            questions = tuple(Question(x.prompt, calls, False) for x, calls in self._starts(call))
            points = self._reach(questions).points
        except (TooComplexError, RecursionError):
            return True
        return (
            not questions
            or self._graph.everything in points
            or self._surfaces.endings.get(Ending.RESULT) in points
        )

    def of_calls(self, call: Call | None) -> tuple[Decider, ...]:
        """The code that decides how often a call is made.

        A `call` of None stands for one in code that was not followed.
        """
        if call is None:
            return (*self._whole, Shortfall.UNFOLLOWED.decider)
        try:
            return self._of_starts(self._starts(call))
        except TooComplexError:
            return self._whole

    def _of_starts(self, starts: list[tuple[Start, tuple[int, ...]]]) -> tuple[Decider, ...]:
        questions = [Question(x.runs, calls, exact=True) for x, calls in starts]
        questions += (x for start, calls in starts for x in self._choosing(start.text, calls))
        prompts = tuple(x.prompt for x, _ in starts)
        return (*self._answer(tuple(questions), prompts), self._parts_of(prompts))

    def _parts_of(self, prompts: tuple[Point, ...]) -> Decider:
        """Each text that the prompts get only on a condition, with the code of that."""
        texts = []
        for piece in sorted((x for x in self._texts(prompts) if x.arms), key=lambda x: x.order):
            code = tuple((x.role, self._condition(x.test)) for x in piece.arms)
            texts.append(f"{digest(tidied(piece.text or ''))}{CHOSEN_BY}{digest(code)}")
        return Decider("the parts of its prompt", NOWHERE, tuple(texts))

    def of_options(self, call: Call | None) -> tuple[Decider, ...]:
        questions: list[Question] = []
        try:
            for start, calls in self._starts(call):
                questions += (Question(x, calls, exact=True) for x in (start.runs, *start.options))
                questions.append(Question(start.prompt, calls, exact=False))
        except TooComplexError:
            return self._whole
        return self._answer(tuple(questions), ())

    def source_of(self, call: Call | None) -> str:
        """One digest of the code that fills a call's prompt."""
        try:
            questions = tuple(Question(x.prompt, calls, False) for x, calls in self._starts(call))
        except TooComplexError:
            questions = ()
        deciders = self._answer(questions, ())
        # Two answers may be the same code, and differ only in the variable that holds them.
        return digest(tuple((x.digest, bisect_left(self._first_uses, x.spot)) for x in deciders))

    def fillers_of(self, call: Call | None, of_child: bool = False) -> frozenset[str]:
        """The texts that may go into a call's prompt, or into what a child workflow is given."""
        try:
            questions = tuple(
                Question(x, calls, False)
                for start, calls in self._starts(call)
                for x in (start.options[1:] if of_child else [start.prompt])
            )
            kept = self._reach(questions).kept
            texts = self._texts(tuple(x.point for x in questions))
        except (TooComplexError, RecursionError):
            return frozenset()
        return frozenset(x.text for x in texts if x.text and x in kept)

    @cached_property
    def _first_uses(self) -> list[Spot]:
        """Where each variable first appears."""
        pieces = reversed(self._walk.pieces) if self._walk else ()
        return sorted(
            map(self._spot, {x.name: x.pos for x in pieces if isinstance(x.name, ir.Var)}.values())
        )

    def of_ending(self, ending: Ending) -> tuple[Decider, ...]:
        if not (walk := self._walk):
            return self._whole
        if ending is Ending.CALLS:
            try:
                return self._of_starts([(x, ()) for x in chain(*self._surfaces.starts.values())])
            except TooComplexError:
                return self._whole
        thrown = walk.exits.get(LEAVES) or self._graph.point(None)
        match ending:
            case Ending.RESULT:
                points = [self._graph.deep(walk.result)]
            case Ending.THROW:
                points = [thrown]
            case Ending.FAILURE:
                points = [thrown, walk.risks]
            case _:
                assert_never(ending)
        exact = ending is not Ending.FAILURE
        return self._answer(tuple(Question(x, (), exact) for x in points), ())

    def _answer(
        self, questions: tuple[Question, ...], prompts: tuple[Point, ...]
    ) -> tuple[Decider, ...]:
        if not questions:
            return self._whole
        if (questions, prompts) not in self._answers:
            try:
                reached = self._reach(questions)
                texts = self._texts(prompts)
            except (TooComplexError, RecursionError):
                return self._whole
            endings = (x for x, point in self._surfaces.endings.items() if point in reached.points)
            self._answers[questions, prompts] = (
                self._whole
                if self._graph.everything in reached.points
                else self._deciders(reached.kept, texts) + _standing_for(endings)
            )
        return self._answers[questions, prompts]

    def _follow(self, questions: tuple[Question, ...]) -> Reached:
        if self._sample and not self._core:
            self._core = core_of(self._graph, self._sample)
        reached = reach(self._graph, questions, self._core)
        if len(reached.settled) > _LARGE_SLICE:
            self._sample = reached
        return reached

    def _deciders(self, kept: Kept, texts: Iterable[Piece] = ()) -> tuple[Decider, ...]:
        key = frozenset(kept.items()), frozenset(texts)
        if key not in self._digested:
            self._digested[key] = tuple(map(self._decider, lines(kept, key[1])))
        return self._digested[key]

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
                self._graph.allow(_MAX_BUDGET)
                counted = reach(self._graph, questions, self._core).kept
                own = self._deciders(dict.fromkeys(walk.pieces, False) | counted)
                return own + _standing_for(self._surfaces.endings)
            except (TooComplexError, RecursionError):
                pass
        rows = enumerate(self._source.split("\n"), 1)
        own = tuple(Decider(digest(row), Spot(number)) for number, row in rows)
        return own + _standing_for(Ending)


def _standing_for(endings: Iterable[Ending]) -> tuple[Decider, ...]:
    return tuple(Decider(x.value, NOWHERE) for x in endings)
