"""Holds many large values, of which few are needed at a time."""

import pickle
import zlib
from typing import Generic, TypeVar

T = TypeVar("T")


class Packed(Generic[T]):
    """Values by name, compressed in memory. The cache will not do, since a full one forgets."""

    def __init__(self) -> None:
        self._bodies: dict[str, bytes] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._bodies

    def put(self, name: str, value: T) -> None:
        self._bodies[name] = zlib.compress(pickle.dumps(value), 1)

    def get(self, name: str) -> T | None:
        body = self._bodies.get(name)
        return None if body is None else pickle.loads(zlib.decompress(body))
