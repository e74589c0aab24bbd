"""Finds the code that chooses among whole texts, as opposed to code that adds a part to one."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from wfgov.lang.slicing.graph import Graph, Point
from wfgov.lang.slicing.slices import Question, across_calls, texts_behind

_APPENDS = ":Assign+"
_JOINS = (":Template", ":Op+", _APPENDS)


class _Inputs(NamedTuple):
    sources: list[Question]
    """The value may be any of these, unchanged."""
    causes: list[Question]
    """What decides which of them it is."""


def choosing(graph: Graph, text: Point, calls: tuple[int, ...]) -> list[Question]:
    """What decides which text a value is. Nothing, if it is one text with parts that may vary."""
    flow = _flow(graph, Question(text, calls, exact=False))
    ends = [x for x, inputs in flow.items() if not inputs.sources]
    texts = {x.point for x in ends if _is(x.point, _JOINS) or texts_behind(graph, [x.point])}
    longer = {x for x in texts if _extends(graph, x, texts)}
    # A choice may be between values of which no word is known.
    branches = not longer and any(_is(x.point, (":If",)) for x in flow)
    if len(texts - longer) < 2 and not branches:
        return []
    useful = _leading_to(flow, (x for x in ends if x.point not in longer))
    additions = {x.point.piece for x in flow if x not in useful} - {None}
    questions = []
    for question, (sources, causes) in flow.items():
        if question in useful and sources:
            # This keeps the piece alone, since the text behind it may be reworded.
            questions.append(Question(graph.point(None, piece=question.point.piece), (), False))
            for cause in causes:
                if not (cause.point.piece and cause.point.piece.parent in additions):
                    questions.append(cause)
    return questions


def _is(point: Point, kinds: tuple[str, ...]) -> bool:
    return point.piece is not None and point.piece.label.endswith(kinds)


def _inputs(graph: Graph, question: Question) -> _Inputs:
    point, calls, _ = question
    found = _Inputs([], [])
    if _is(point, _JOINS):
        return found

    def asked(other: Point, exact: bool) -> Question:
        return Question(other, calls if other.owner is point.owner else (), exact)

    across = (Question(*x) for x in across_calls(point, calls, exact=False))
    for x in (*(asked(x, False) for x in point.data), *across):
        graph.spend(1 + len(x.point.copies) // 64)
        (found.sources if point in x.point.copies else found.causes).append(x)
    found.causes.extend(asked(x, True) for x in point.tests)
    return found


def _flow(graph: Graph, start: Question) -> dict[Question, _Inputs]:
    """Every place from which a value may come unchanged."""
    flow: dict[Question, _Inputs] = {}
    waiting = [start]
    while waiting:
        question = waiting.pop()
        if question not in flow:
            flow[question] = _inputs(graph, question)
            waiting += flow[question].sources
    return flow


def _parts(point: Point) -> Iterator[Point]:
    """What a text is joined from, or else what a value is a copy of."""
    for x in point.data:
        if _is(point, _JOINS):
            is_deep = x.data and x.data[0].derived.get(Graph.deep) is x
            yield x.data[0] if is_deep else x
        elif point in x.copies:
            yield x


def _extends(graph: Graph, text: Point, texts: set[Point]) -> bool:
    """Whether it is one of the texts with more added."""
    if _is(text, (_APPENDS,)):
        return True
    seen, waiting = set[Point](), list(_parts(text))
    while waiting:
        point = waiting.pop()
        if point in texts:
            return True
        if point not in seen:
            seen.add(point)
            graph.spend(1 + len(point.data))
            waiting += _parts(point)
    return False


def _leading_to(flow: dict[Question, _Inputs], ends: Iterable[Question]) -> set[Question]:
    users: dict[Question, list[Question]] = {}
    for question, inputs in flow.items():
        for source in inputs.sources:
            users.setdefault(source, []).append(question)
    found, waiting = set[Question](), list(ends)
    while waiting:
        question = waiting.pop()
        if question not in found:
            found.add(question)
            waiting += users.get(question, ())
    return found
