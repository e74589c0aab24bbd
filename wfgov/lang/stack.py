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


def _in_one_chunk(work: Callable[[], T]) -> T:
    return work()


# CPython keeps frames in chunks of 16 kB, and maps and unmaps one each time that calls cross into
# it. That took an eighth of an analysis. A frame this large gets a chunk with as much room again.
_in_one_chunk.__code__ = _in_one_chunk.__code__.replace(co_stacksize=1 << 17)


def deeply(frames: int, work: Callable[[], T]) -> T:
    """Run work with room for this many more frames, whoever calls.

    Raises RecursionError past them.
    """
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(frames + _depth())
    try:
        return _in_one_chunk(work)
    finally:
        sys.setrecursionlimit(limit)
