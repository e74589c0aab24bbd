"""A value that is worked out when it is first needed."""

from __future__ import annotations

from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class Lazy(Generic[T]):
    """A value that is worked out when it is first needed.

    As a record's field, it compares, hashes and pickles by its value, whether known or not.
    """

    __slots__ = ("_compute", "_value")
    _value: T

    def __init__(self, compute: Callable[[], T]) -> None:
        self._compute: Callable[[], T] | None = compute

    @staticmethod
    def of(value: T) -> Lazy[T]:
        return Lazy(lambda: value)

    @property
    def value(self) -> T:
        if self._compute:
            self._value, self._compute = self._compute(), None
        return self._value

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Lazy) and self.value == other.value)

    def __hash__(self) -> int:
        return hash(self.value)

    def __getstate__(self) -> tuple[T]:
        return (self.value,)

    def __setstate__(self, state: tuple[T]) -> None:
        (self._value,), self._compute = state, None
