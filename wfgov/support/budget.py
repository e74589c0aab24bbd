"""The work that one analysis may do. It counts steps, not time, so every machine agrees."""

from contextvars import ContextVar


class TooComplexError(Exception):
    """The analysis gives up. Its caller must assume the worst."""


class CutShortError(Exception):
    """The work has reached the floor that was set for it."""


class Budget:
    def __init__(self, steps: int) -> None:
        self.left = steps
        """Hot paths lower it directly; every turn of a loop and every call then `spend`s."""
        self.floor = 0
        """Raised to cut short work that will be done again."""
        self.steps = steps
        self._hurry_at = steps * 3 // 4

    def spend(self, steps: int) -> None:
        self.left -= steps
        if self.left < self.floor:
            if self.left >= 0:
                raise CutShortError
            raise TooComplexError("the analysis ran out of its work budget")

    @property
    def hurried(self) -> bool:
        """Whether to summarise loops and recursion instead of following them."""
        return self.left < self._hurry_at


# Joins of nested values can cost far more than the code that asked for them.
current: ContextVar[Budget] = ContextVar("budget")


def spend(steps: int) -> None:
    if budget := current.get(None):
        budget.spend(steps)
