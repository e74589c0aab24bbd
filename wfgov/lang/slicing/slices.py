"""Follows a graph from some points, and digests the code that it finds."""

from __future__ import annotations

import hashlib
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from functools import lru_cache
from operator import attrgetter, itemgetter
from typing import NamedTuple

from wfgov.lang.slicing.graph import Graph, Piece, Point, Routine
from wfgov.support.grouping import grouped

_MAX_CALLS = 2
"""How many of the innermost calls are told apart on the way into a function."""

_BATCH = 10_000
_TRIES = 16
_order = attrgetter("order")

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


@lru_cache(maxsize=8192)  # The steps of a script share most of their lines.
def digest(data: Hashable) -> str:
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
    def callers(callee: Routine) -> Iterator[Routine]:
        return filter(None, callee.called_at.values())

    return routine in graph.closure(callers(routine), callers)


class Reached(NamedTuple):
    kept: Kept
    settled: set[Point]
    """The points that were asked about for every caller, and of their very text."""
    others: set[tuple[Point, tuple[int, ...], bool]]
    points: set[Point]
    """Of both kinds."""


class Core(NamedTuple):
    """The knot of code that most slices of a large script hold, and need follow only once."""

    entrances: set[Point]
    """Each of these leads to all of it."""
    reached: Reached


def core_of(graph: Graph, sample: Reached) -> Core:
    """The core around a point that leads to most of the sample.

    Around a point that leads to most of the sample. Any other would only be slower.
    """
    points = sorted(sample.settled, key=lambda x: -x.number)
    for hub in points[:: 1 + len(points) // _TRIES]:
        reached = reach(graph, [Question(hub, (), exact=True)])
        if 2 * len(reached.kept) > len(sample.kept):
            break
    users: dict[Point, list[Point]] = defaultdict(list)
    for point in sample.settled:
        for x in point.tests if point.ignores_text else (*point.data, *point.tests):
            users[x].append(point)
    return Core(graph.closure([hub], lambda x: users.get(x, ())), reached)


def reach(graph: Graph, questions: Iterable[Question], core: Core | None = None) -> Reached:
    """The pieces that the answers rest on."""
    waiting: list[tuple[Point, tuple[int, ...], bool]] = list(questions)
    seen: set[tuple[Point, tuple[int, ...], bool]] = set()
    # What is asked for every caller, and of the very text, settles every other question about
    # its point. Most questions are such, so they come first and are kept as bare points.
    widest: list[Point] = []
    settled: set[Point] = set()
    kept, work = Kept(), 0
    while widest or waiting:
        point, calls, exact = (widest.pop(), (), True) if widest else waiting.pop()
        if point in settled:
            continue
        if exact and not calls:
            settled.add(point)
            if core and point in core.entrances:
                settled |= core.reached.settled
                seen |= core.reached.others
                kept = kept | core.reached.kept | {x: True for x in kept if kept[x]}
                core = None
        elif (point, calls, exact) in seen or (point, calls, True) in seen:
            continue
        else:
            seen.add((point, calls, exact))
        if point.ignores_text:
            exact = False
        if point.piece and (exact or point.piece not in kept):
            kept[point.piece] = exact
        if point.later:
            point.data += point.later()
            point.later = None
        if exact and not calls:
            widest += point.data
            widest += point.tests
        else:
            for edges, counts in ((point.data, exact), (point.tests, True)):
                for x in edges:
                    if x not in settled:
                        if calls and x.owner is point.owner:
                            waiting.append((x, calls, counts))
                        elif counts:
                            widest.append(x)
                        else:
                            waiting.append((x, (), False))
        if point.callees or point.callers:
            waiting += across_calls(point, calls, exact)
        work += 1 + (len(point.data) + len(point.callers) + len(point.callees)) // 4
        if work > _BATCH:
            graph.spend(work)
            work = 0
    graph.spend(work)
    return Reached(kept, settled, seen, settled.union(map(itemgetter(0), seen)))


def across_calls(
    point: Point, calls: tuple[int, ...], exact: bool
) -> list[tuple[Point, tuple[int, ...], bool]]:
    inward = [(x, (*calls, pos)[-_MAX_CALLS:], exact) for pos, x in point.callees if x.data]
    callers = [point.callers.get(calls[-1], [])] if calls else point.callers.values()
    return inward + [(x, calls[:-1] if x.owner else (), exact) for xs in callers for x in xs]


def texts_behind(graph: Graph, prompts: Iterable[Point]) -> list[Piece]:
    """The words that the prompts may be made of, in any call."""
    seen = graph.closure(prompts, lambda x: () if x.is_control else x.inputs())
    # Punctuation between the parts of a prompt is no wording that could have moved.
    return [x.piece for x in seen if x.piece and any(map(str.isalpha, x.piece.text or ""))]


def lines(kept: Kept, prompts: Iterable[Piece] = ()) -> Iterator[Line]:
    """A slice's lines, each with its digest.

    Two slices give the same digests only if they are the same code, but for its names. Of
    `prompts`, the texts that stand in the slice's lines are noted, and their code is not.
    """
    # A part of a prompt's text can come and go, or be cut in two.
    shown = {x for x, exact in kept.items() if exact or x.text is None or "part:" not in x.label}
    for piece in list(shown):
        while piece.parent and piece.parent not in shown:
            shown.add(piece := piece.parent)
    worded = {x for x in (*kept, *prompts) if x.text and not kept.get(x)}
    texts = grouped(sorted(worded, key=_order), lambda x: _shown_line(x, shown))
    names: dict[Hashable, str] = {}
    repeats = Counter[str]()
    for line, pieces in _runs(sorted(shown, key=_order)):
        shape = tuple([(x.depth, x.label, x.text if kept.get(x) else None) for x in pieces])
        # A name is known by the code that first has it, so that an edit changes few digests.
        first = digest(shape)
        repeats[first] += 1
        for index, piece in enumerate(pieces):
            if piece.name is not None:
                names.setdefault(piece.name, f"{first} {repeats[first]} {index}")
        named = tuple([(i, names[x.name]) for i, x in enumerate(pieces) if x.name is not None])
        left_out = tuple(digest(x.text) for x in texts.pop(line, ()))
        yield Line(digest((first, named)), line.pos, left_out)


def _runs(pieces: list[Piece]) -> Iterator[tuple[Piece, list[Piece]]]:
    start = 0
    for end in range(1, len(pieces) + 1):
        if end == len(pieces) or pieces[end].line is not pieces[start].line:
            yield pieces[start].line, pieces[start:end]
            start = end


def _shown_line(piece: Piece, shown: set[Piece]) -> Piece | None:
    """The innermost line around a text that the slice has, short of the script itself."""
    line = piece.line
    while line.parent and line not in shown:
        line = line.parent.line
    return line if line.parent else None
