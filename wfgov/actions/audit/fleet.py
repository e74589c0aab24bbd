"""Many repositories: sharing them out among jobs, and auditing them side by side."""

from __future__ import annotations

import gc
import os
from collections.abc import Generator, Iterable
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import TYPE_CHECKING, Protocol

from wfgov.actions.audit.records import AuditedRepository, not_audited
from wfgov.actions.audit.repository import audit
from wfgov.actions.audit.settings import Settings
from wfgov.project.remotes import Listener, is_url, label_of
from wfgov.support import cache
from wfgov.support.parallel import away_from_repository

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

_ALONE = "Audit it alone to see why."


class Watcher(Protocol):
    """Hears how an audit goes, from several threads."""

    def cloning(self, repository: str) -> AbstractContextManager[Listener | None]:
        """What hears the progress of one URL, for as long as it is being audited."""

    def finished(self, result: AuditedRepository, done: int, total: int) -> None:
        """A repository is done."""


def shard(repositories: Iterable[str], index: int, count: int) -> list[str]:
    """One job's share. Jobs agree whatever the order of their lists, or their credentials."""
    return sorted(repositories, key=label_of)[index - 1 :: count]


def audit_all(
    repositories: list[str], settings: Settings, jobs: int, watcher: Watcher
) -> Generator[tuple[str, AuditedRepository], None, None]:
    """Each repository with its result, as soon as that is there."""
    if len(repositories) == 1 and settings.is_alone:
        with _watched(repositories[0], watcher) as progress:
            result = audit(repositories[0], settings, progress)
        yield repositories[0], result
        return
    # This and multiprocessing are heavy for the audit of one repository.
    from concurrent.futures import ThreadPoolExecutor, as_completed

    pool = ThreadPoolExecutor(jobs)
    with away_from_repository() as folder:
        workers = _Workers(folder, settings, watcher)
        try:
            futures = {pool.submit(workers.audit, x): x for x in repositories}
            for future in as_completed(futures):
                yield futures[future], future.result()
        finally:
            pool.shutdown(cancel_futures=True)
            workers.close()


def _watched(given: str, watcher: Watcher) -> AbstractContextManager[Listener | None]:
    return watcher.cloning(label_of(given)) if is_url(given) else nullcontext()


class _Worker:
    """A process that audits one repository after another, since starting costs more than many."""

    def __init__(self, folder: str, settings: Settings) -> None:
        from multiprocessing import get_context

        context = get_context("spawn")
        self._line, theirs = context.Pipe()
        self._process = context.Process(
            target=_work, args=(folder, settings, gc.get_threshold(), theirs)
        )
        with theirs:
            self._process.start()

    def audit(self, given: str, progress: Listener | None) -> AuditedRepository | None:
        """None if the process ended instead."""
        with suppress(EOFError, OSError):
            self._line.send((given, bool(progress)))
            while not isinstance(message := self._line.recv(), AuditedRepository):
                if progress:
                    progress(*message)
            return message
        return None

    def close(self) -> int | None:
        self._line.close()
        self._process.join()
        return self._process.exitcode


class _Workers:
    """Audits in other processes, so that a repository which crashes one costs the rest nothing."""

    def __init__(self, folder: str, settings: Settings, watcher: Watcher) -> None:
        self._folder, self._settings, self._watcher = folder, settings, watcher
        self._idle: list[_Worker] = []

    def audit(self, given: str) -> AuditedRepository:
        try:
            worker = self._take()
        except OSError as error:
            return _stopped(given, type(error).__name__)
        result = None
        try:
            with _watched(given, self._watcher) as progress:
                result = worker.audit(given, progress)
        finally:
            status = None if result else worker.close()
        if result is None:
            return _stopped(given, f"status {status}")
        self._idle.append(worker)
        return result

    def _take(self) -> _Worker:
        with suppress(IndexError):
            return self._idle.pop()
        return _Worker(self._folder, self._settings)

    def close(self) -> None:
        for worker in self._idle:
            worker.close()


def _work(
    folder: str, settings: Settings, thresholds: tuple[int, int, int], line: Connection
) -> None:
    """In a worker: for each repository, send each step of progress, and then the result."""

    def tell(stage: str, done: int, total: int) -> None:
        line.send((stage, done, total))

    gc.set_threshold(*thresholds)
    # What is imported stays, so no collection need look at it again.
    gc.freeze()
    # Ctrl-C reaches every process, and only the parent has something to say about it.
    with suppress(KeyboardInterrupt, ConnectionError, EOFError):
        while True:
            given, watched = line.recv()
            try:
                os.chdir(folder)
                with cache.using(cache.Cache()):
                    result = audit(given, settings, tell if watched else None)
            except Exception as error:
                result = _stopped(given, type(error).__name__)
            line.send(result)
            gc.collect()


def _stopped(given: str, cause: str) -> AuditedRepository:
    return not_audited(label_of(given), f"its audit stopped with {cause}", _ALONE)
