"""Many repositories: sharing them out among jobs, and auditing them side by side."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import TYPE_CHECKING, Protocol

from wfgov.actions.audit.records import AuditedRepository, not_audited
from wfgov.actions.audit.repository import audit
from wfgov.actions.audit.settings import Settings
from wfgov.project.remotes import Listener, is_url, label_of
from wfgov.support.parallel import away_from_repository

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

_ALONE = "Audit it alone to see why."


class Watcher(Protocol):
    """Hears how an audit goes, from several threads."""

    def cloning(self, repository: str) -> AbstractContextManager[Listener | None]:
        """What hears the progress of one URL, for as long as it is being audited."""

    def finished(self, result: AuditedRepository, done: int, total: int) -> None:
        """One of several repositories is done."""


def shard(repositories: Iterable[str], index: int, count: int) -> list[str]:
    """One job's share. Jobs agree whatever the order of their lists, or their credentials."""
    return sorted(repositories, key=label_of)[index - 1 :: count]


def audit_all(
    repositories: list[str], settings: Settings, jobs: int, watcher: Watcher
) -> list[AuditedRepository]:
    """The results, in the order given."""
    if len(repositories) == 1:
        with _watched(repositories[0], watcher) as progress:
            return [audit(repositories[0], settings, progress)]
    # This and multiprocessing are heavy for the audit of one repository.
    from concurrent.futures import ThreadPoolExecutor, as_completed

    pool = ThreadPoolExecutor(jobs)
    with away_from_repository() as folder:
        try:
            futures = [pool.submit(_apart, folder, x, settings, watcher) for x in repositories]
            for done, future in enumerate(as_completed(futures), 1):
                watcher.finished(future.result(), done, len(futures))
            return [future.result() for future in futures]
        finally:
            pool.shutdown(cancel_futures=True)


def _watched(given: str, watcher: Watcher) -> AbstractContextManager[Listener | None]:
    return watcher.cloning(label_of(given)) if is_url(given) else nullcontext()


def _apart(folder: str, given: str, settings: Settings, watcher: Watcher) -> AuditedRepository:
    """Audit in a process of its own, so that a crash or a large one costs the others nothing."""
    try:
        with _watched(given, watcher) as progress:
            return _await_worker(folder, given, settings, progress)
    except OSError as error:
        return _stopped(given, type(error).__name__)


def _await_worker(
    folder: str, given: str, settings: Settings, progress: Listener | None
) -> AuditedRepository:
    from multiprocessing import get_context

    context = get_context("spawn")
    inbox, outbox = context.Pipe(duplex=False)
    worker = context.Process(target=_work, args=(folder, given, settings, outbox, bool(progress)))
    with inbox:
        with outbox:
            worker.start()
        try:
            with suppress(EOFError):
                while not isinstance(message := inbox.recv(), AuditedRepository):
                    if progress:
                        progress(*message)
                return message
        finally:
            inbox.close()
            worker.join()
    return _stopped(given, f"status {worker.exitcode}")


def _work(folder: str, given: str, settings: Settings, outbox: Connection, watched: bool) -> None:
    """In a worker: send each step of progress, and then the result."""

    def tell(stage: str, done: int, total: int) -> None:
        outbox.send((stage, done, total))

    # Ctrl-C reaches every process, and only the parent has something to say about it.
    with suppress(KeyboardInterrupt, BrokenPipeError):
        try:
            os.chdir(folder)
            result = audit(given, settings, tell if watched else None)
        except Exception as error:
            result = _stopped(given, type(error).__name__)
        outbox.send(result)


def _stopped(given: str, cause: str) -> AuditedRepository:
    return not_audited(label_of(given), f"its audit stopped with {cause}", _ALONE)
