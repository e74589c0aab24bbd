"""Positions in a script. Nodes hold character offsets; lines are worked out on demand."""

from bisect import bisect_right
from itertools import accumulate


class ParseError(Exception):
    """The language's own engine would refuse to compile the text."""

    def __init__(self, message: str, pos: int) -> None:
        super().__init__(message)
        self.message = message
        self.pos = pos


class Lines:
    """Counts lines as git and editors do: a lone carriage return starts none."""

    def __init__(self, text: str) -> None:
        self._starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]

    def locate(self, pos: int) -> tuple[int, int]:
        """Line and column, both from 1."""
        line = bisect_right(self._starts, pos)
        return line, pos - self._starts[line - 1] + 1
