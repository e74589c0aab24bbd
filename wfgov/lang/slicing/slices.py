"""Follows a graph from some points, and digests the code that it finds."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple

from wfgov.grouping import grouped
from wfgov.lang.slicing.graph import Graph, Piece, Point, Routine

_MAX_CALLS = 2
"""How many of the innermost calls are told apart on the way into a function."""

Kept = dict[Piece, bool]
"""The pieces of a slice, and for each whether its text counts."""


class Question(NamedTuple):
    point: Point
    calls: tuple[int, ...]
    """The innermost calls that lead to the point's function, as far as they are known."""
    exact: bool
    """False if the value only goes into a prompt."""


class Line(NamedTuple):
    digest: str
    pos: int
    texts: tuple[str, ...]
    """A digest of each text that the other digest leaves out."""


def digest(data: object) -> str:
    return hashlib.sha256(ascii(data).encode()).hexdigest()[:32]


def known_calls(graph: Graph, routine: Routine | None, context: tuple[int, ...]) -> tuple[int, ...]:
    """The end of a calling context that the graph bears out. A recursion has others too."""
    known = 0
    while routine and known < len(context) and not _is_recursive(graph, routine):
        if context[-1 - known] not in routine.called_at:
            break
        routine = routine.called_at[context[-1 - known]]
        known += 1
    return context[len(context) - known :]


def _is_recursive(graph: Graph, routine: Routine) -> bool:
    seen: set[Routine] = set()
    waiting = [routine]
    while waiting:
        callers = {x for x in waiting.pop().called_at.values() if x} - seen
        graph.spend(1 + len(callers))
        seen |= callers
        waiting += callers
    return routine in seen


def reach(graph: Graph, questions: Iterable[Question]) -> tuple[Kept, bool]:
    """The pieces that the answers rest on, and whether any other piece may count as well."""
    waiting: list[tuple[Point, tuple[int, ...], bool]] = list(questions)
    seen: set[tuple[Point, tuple[int, ...], bool]] = set()
    kept, everything = Kept(), False
    while waiting:
        question = waiting.pop()
        point, calls, exact = question
        # What was asked for every caller, or of the very text, need not be asked again.
        if question in seen or (point, (), True) in seen or (point, calls, True) in seen:
            continue
        seen.add(question)
        exact &= not point.ignores_text
        everything |= point is graph.everything
        if point.piece:
            kept[point.piece] = exact or kept.get(point.piece, False)
        if point.later:
            point.data += point.later()
            point.later = None
        before, owner = len(waiting), point.owner
        waiting += [(x, calls if x.owner is owner else (), exact) for x in point.data]
        waiting += [(x, calls if x.owner is owner else (), True) for x in point.tests]
        for pos, inner in point.callees:
            if inner.data:
                waiting.append((inner, (*calls, pos)[-_MAX_CALLS:], exact))
        if point.callers:
            callers = [point.callers.get(calls[-1], [])] if calls else point.callers.values()
            waiting += [(x, calls[:-1] if x.owner else (), exact) for xs in callers for x in xs]
        graph.spend(1 + (len(waiting) - before) // 4)
    return kept, everything


def lines(kept: Kept) -> Iterator[Line]:
    """Two slices give the same digests only if they are the same code, but for its names."""
    # A part of a prompt's text can come and go, or be cut in two.
    shown = {x for x, exact in kept.items() if exact or x.text is None or "part:" not in x.label}
    for piece in list(shown):
        while piece.parent and piece.parent not in shown:
            shown.add(piece := piece.parent)
    texts = grouped((x for x in sorted(kept, key=_order) if x.text and not kept[x]), _line)
    names: dict[Hashable, str] = {}
    repeats = Counter[str]()
    for line, pieces in _runs(sorted(shown, key=_order)):
        shape = [(x.depth, x.label, x.text if kept.get(x) else None) for x in pieces]
        # A name is known by the code that first has it, so that an edit changes few digests.
        first = digest(shape)
        repeats[first] += 1
        for index, piece in enumerate(pieces):
            if piece.name is not None:
                names.setdefault(piece.name, f"{first} {repeats[first]} {index}")
        named = [(i, names[x.name]) for i, x in enumerate(pieces) if x.name is not None]
        left_out = tuple(digest(x.text) for x in texts.pop(line, ()))
        yield Line(digest((first, named)), line.pos, left_out)


def _runs(pieces: list[Piece]) -> Iterator[tuple[Piece, list[Piece]]]:
    start = 0
    for end in range(1, len(pieces) + 1):
        if end == len(pieces) or pieces[end].line is not pieces[start].line:
            yield pieces[start].line, pieces[start:end]
            start = end


def _order(piece: Piece) -> int:
    return piece.order


def _line(piece: Piece) -> Piece:
    return piece.line
