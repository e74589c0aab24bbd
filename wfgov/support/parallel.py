"""Shares a long analysis out among the cores. A short one never leaves this process."""

from __future__ import annotations

import gc
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import chdir, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from wfgov.support import cache

T = TypeVar("T")

_SAMPLE = 0.2
"""Seconds of work from which the rest is estimated."""
_SHARE = 1.0
"""Seconds of work that repay starting one worker."""
progress: Callable[[int, int], None] | None = None
"""Hears how many are done, of how many. Workers import the main module again, so only a program
that sets this gets any."""


def cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    # Windows refuses a larger pool of processes.
    return min(os.cpu_count() or 1, 61)


@contextmanager
def away_from_repository() -> Iterator[str]:
    """Leave the current folder for a while, and give its path.

    It is for starting workers, which import from the current folder.
    """
    folder = os.getcwd()
    with chdir(os.path.dirname(os.__file__)):
        yield folder


def spread(read: Callable[[bytes], T], contents: Sequence[bytes]) -> list[T]:
    """The results of a module's function, in order. What it remembers is remembered here too."""
    results: dict[int, T] = {}
    spent, done, left = 0.0, 0, sum(map(len, contents))
    may_share = True
    for at, content in enumerate(contents):
        if at in results:
            continue
        start, computed = time.process_time(), cache.current().computed
        results[at] = read(content)
        spent += time.process_time() - start if cache.current().computed > computed else 0
        done, left = done + len(content), left - len(content)
        if progress and spent > _SAMPLE:
            progress(len(results), len(contents))
            workers = min(cores(), len(contents) - at - 1, int(spent * left / (done or 1) / _SHARE))
            if may_share and workers > 1:
                may_share = False
                for index, result in _in_workers(read, contents, at + 1, workers):
                    results[index] = result
                    progress(len(results), len(contents))
    return [results[at] for at in range(len(contents))]


def _in_workers(
    read: Callable[[bytes], T], contents: Sequence[bytes], first: int, workers: int
) -> Iterator[tuple[int, T]]:
    """The results from `first` on, each with its index, as worker processes finish them.

    It stops short where no process can be started, or one is killed.
    """
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, as_completed
    from multiprocessing import get_context

    largest_first = sorted(range(first, len(contents)), key=lambda at: -len(contents[at]))
    with suppress(OSError, NotImplementedError, BrokenExecutor), away_from_repository() as folder:
        settings = folder, cache.current().repositories, gc.get_threshold()
        pool = ProcessPoolExecutor(workers, get_context("spawn"), _begin, settings)
        try:
            futures = {pool.submit(_work, read, contents[at]): at for at in largest_first}
            for future in as_completed(futures):
                result, learnt = future.result()
                cache.current().take_over(learnt)
                yield futures[future], result
        finally:
            pool.shutdown(cancel_futures=True)


def _begin(folder: str, repositories: list[Path], thresholds: tuple[int, int, int]) -> None:
    import signal
    from multiprocessing import parent_process
    from threading import Thread

    def end_with_parent() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    Thread(target=end_with_parent, daemon=True).start()
    # Ctrl-C reaches every process, and only the parent has something to say about it.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    gc.set_threshold(*thresholds)
    os.chdir(folder)
    for repository in repositories:
        cache.current().keep_out_of(repository)


def _work(read: Callable[[bytes], T], content: bytes) -> tuple[T, Any]:
    return read(content), cache.current().hand_over()
