"""The walk's place in a script: which piece it is in, and what decides that it gets there."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from typing import Self

from wfgov.lang import ir
from wfgov.lang.slicing.graph import Arm, Graph, Piece, Point, Routine

LEAVES = ir.THROW
"""The kind of exit that goes on past the function's caller."""


class Control:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.pieces = [Piece(None, 0, "script", 0)]
        self.piece = self.pieces[0]
        self.owner: Routine | None = None
        self.guard = graph.point(None)
        """What decides that the innermost branch, loop or function is entered."""
        self.exits: dict[ir.JumpKind, Point] = {}
        """By kind: the jumps since then that may skip this place."""
        self.risks = graph.point(None)
        """Gathers what may fail, for the nearest handler."""
        self.waits = graph.point(None)
        """The awaits so far in this function, at which other tasks may come between."""
        self.joins = graph.point(None)
        """Gathers those that wait for earlier promises, for this function's callers."""
        self.tests: list[Point] = []
        """Every condition and computed key of the script."""
        self.tried: set[Point] = set()
        """The guards of each `try` and its handler. A failure decides these as a test would."""
        self.arms: tuple[Arm, ...] = ()
        """The branches of this function that lead here."""
        self.not_null: frozenset[Hashable] = frozenset()
        """The variables from which a field has been read on every way to this place."""
        self.region = self.piece
        """The piece of the innermost branch, loop or function."""
        self.quiet_since = 1
        """The first piece of the region after which nothing has been called or changed."""

    def inside(self, label: str, pos: int, is_line: bool = False) -> Self:
        """Open a piece inside the current one, for a `with`.

        It is no generator, because every node of the IR comes here.
        """
        self.piece = Piece(self.piece, len(self.pieces), label, pos)
        if is_line:
            self.piece.line = self.piece
        self.pieces.append(self.piece)
        return self

    def __enter__(self) -> None:
        pass

    def __exit__(self, *error: object) -> None:
        assert self.piece.parent
        self.piece = self.piece.parent

    def point(self, *data: Point) -> Point:
        """A point that keeps the current piece in any slice that reaches it."""
        return self.graph.point(self.owner, *data, piece=self.piece)

    def tested(self, point: Point, *tests: Point) -> Point:
        point.tests += tests
        self.tests += tests
        return point

    def runs(self) -> Point:
        """How often the current piece is run."""
        point = self.point(self.guard, *self.exits.values())
        point.is_control = True
        return point

    def may_fail(self, *causes: Point) -> None:
        self.risks.data.append(self.point(self.guard, *causes))

    def has_acted(self) -> None:
        self.quiet_since = len(self.pieces)

    def needs_object(self, name: Hashable, variable: Point) -> None:
        """Add a piece for the risk that a variable is null.

        Reading a field then fails, whichever field is read for what. So that gets a piece of its
        own, which is placed only among the calls and the changes.
        """
        # It comes just before the quiet stretch, after any others that were put there.
        order = self.quiet_since - 1 / (1 + len(self.pieces))
        piece = Piece(self.region, order, "needs an object", self.piece.pos)
        piece.line, piece.name = piece, name
        self.pieces.append(piece)
        self.risks.data.append(self.graph.point(self.owner, self.guard, variable, piece=piece))
        self.not_null |= {name}

    @contextmanager
    def _region(self) -> Iterator[None]:
        outer = self.region, self.not_null
        self.region = self.piece
        self.has_acted()
        yield
        self.region, self.not_null = outer
        self.has_acted()

    def effect(self) -> Point:
        """How often the current piece changes something, and when."""
        return self.point(self.runs(), self.waits)

    def join(self, cause: Point) -> None:
        """Note that earlier tasks may end here, before this function or its caller goes on."""
        self.waits = self.graph.point(self.owner, self.waits, cause)
        self.waits.is_control = True
        self.joins.data.append(cause)

    def leave(self, kind: ir.JumpKind, cause: Point) -> None:
        self.has_acted()
        earlier = [self.exits[kind]] if kind in self.exits else []
        self.exits[kind] = self.graph.point(self.owner, cause, *earlier)
        self.exits[kind].is_control = True

    @contextmanager
    def branch(self, *tests: Point) -> Iterator[Point]:
        """Code that runs only as the tests say. This gives its guard."""
        guard, exits = self.guard, self.exits
        self.guard, self.exits = self.tested(self.runs(), *tests), {}
        with self._region():
            yield self.guard
        inner, self.guard, self.exits = self.exits, guard, exits
        for kind, cause in inner.items():
            self.leave(kind, cause)

    @contextmanager
    def arm(self, role: str, test: Point) -> Iterator[None]:
        """A branch that a condition picks."""
        self.arms += (Arm(role, test),)
        with self.branch(test):
            yield
        self.arms = self.arms[:-1]

    @contextmanager
    def loop(self, *tests: Point) -> Iterator[Point]:
        with self.branch(*tests) as guard:
            yield guard
            self.exits.pop(ir.CONTINUE, None)
            # A jump near the end of one turn decides whether there is another.
            guard.data += self.exits.values()
            self.exits.pop(ir.BREAK, None)

    @contextmanager
    def watching(self) -> Iterator[Point]:
        """Gives whether the code inside fails."""
        outer, self.risks = self.risks, self.graph.point(self.owner)
        self.risks.ignores_text = True
        outer.data.append(self.risks)
        yield self.risks
        self.risks = outer

    @contextmanager
    def function(self, routine: Routine) -> Iterator[None]:
        outer = self.owner, self.guard, self.exits, self.risks, self.waits
        self.owner, self.guard, self.exits, self.risks = routine, routine.entry, {}, routine.risks
        outer_joins, self.joins = self.joins, self.graph.point(routine)
        self.waits, arms, self.arms = self.graph.point(routine), self.arms, ()
        with self._region():
            yield
        if LEAVES in self.exits:
            routine.exits.data.append(self.exits[LEAVES])
        routine.risks.data.append(routine.exits)
        self.owner, self.guard, self.exits, self.risks, self.waits = outer
        self.joins, self.arms = outer_joins, arms
