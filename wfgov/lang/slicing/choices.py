"""Finds the code that chooses among texts, as opposed to code that makes one."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from wfgov.lang.slicing.graph import Graph, Point
from wfgov.lang.slicing.slices import Kept, Question, across_calls, digest, lines, texts_behind

_APPENDS = ":Assign+"
_COMPARES = tuple(
    f":Op{x}" for x in ("==", "!=", "loosely equal", "<", "<=", ">", ">=", "in", "case")
)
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
    useful = _leading_to(graph, flow, (x for x in ends if x.point not in longer))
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

    def sources(question: Question) -> list[Question]:
        flow[question] = _inputs(graph, question)
        return flow[question].sources

    graph.closure([start], sources)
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
    return _is(text, (_APPENDS,)) or not texts.isdisjoint(graph.closure(_parts(text), _parts))


def _leading_to(
    graph: Graph, flow: dict[Question, _Inputs], ends: Iterable[Question]
) -> set[Question]:
    users: dict[Question, list[Question]] = {}
    for question, inputs in flow.items():
        for source in inputs.sources:
            users.setdefault(source, []).append(question)
    return graph.closure(ends, lambda x: users.get(x, ()))


def condition(graph: Graph, test: Point) -> str:
    """A digest of what a condition tests. Prose counts only if it is compared or searched."""
    kept: Kept = {}
    # Values whose wording is looked at come first, so that few points are visited twice.
    read: list[Point] = []
    others, seen = [test], dict[Point, bool]()
    while read or others:
        point, is_read = (read.pop(), True) if read else (others.pop(), False)
        if point in seen and (seen[point] or not is_read):
            continue
        seen[point] = is_read
        label = ""
        if piece := point.piece:
            label = piece.label
            kept[piece] = is_read or kept.get(piece) or " " not in (piece.text or "")
        if not point.is_control:
            (read if is_read or label.endswith(_COMPARES) else others).extend(point.inputs())
        if point.tests:
            # A branch asks only whether a value is truthy. A key or a built-in reads its words.
            (others if point.is_control or label.endswith(":If") else read).extend(point.tests)
    graph.spend(len(seen))
    return digest(tuple(x.digest for x in lines(kept)))


def truth(graph: Graph, value: Point) -> list[Point]:
    """What decides whether a value is truthy. A text with any words is, whatever they are."""
    found = []
    for question, (sources, causes) in _flow(graph, Question(value, (), exact=False)).items():
        point = question.point
        if point.later or not (sources or _has_words(point)):
            # A built-in may have its own rule for this.
            found.append(point.derived.get(truth, point))
        else:
            own = graph.point(None, piece=point.piece)
            own.ignores_text = True
            found += (own, *(x.point for x in causes))
    return found


def _has_words(point: Point) -> bool:
    if _is(point, _JOINS):
        return any(map(_has_words, _parts(point)))
    return bool(point.piece and point.piece.text)
