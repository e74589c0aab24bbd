"""Room on Python's stack, for work that recurses as deeply as a script nests."""

import sys
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def _depth() -> int:
    depth, frame = 1, sys._getframe()
    while frame.f_back:
        depth, frame = depth + 1, frame.f_back
    return depth


def deeply(frames: int, work: Callable[[], T]) -> T:
    """Run work with room for this many more frames, whoever calls.

    Raises RecursionError past them.
    """
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(frames + _depth())
    try:
        return work()
    finally:
        sys.setrecursionlimit(limit)
