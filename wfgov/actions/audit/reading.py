"""The workflows of one commit. All of it is pure, and so remembered; none of it is trust."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import NamedTuple

from wfgov.actions.audit.source import Source
from wfgov.actions.audit.walk import host_patterns
from wfgov.policy.model import Policy
from wfgov.policy.situation import included_by
from wfgov.policy.snapshot import Snapshot
from wfgov.support.cache import remembered
from wfgov.support.patterns import matching
from wfgov.tree import Obstacle
from wfgov.tree.git import Git
from wfgov.tree.stored import StoredTree
from wfgov.workflows.inventory import Key
from wfgov.workflows.revision import Revision


class Reading(NamedTuple):
    revisions: dict[Key, str]
    """For each workflow, a fingerprint of its revision."""
    broken: dict[Key, tuple[str, str]]
    """The path of each file that cannot be loaded, and why."""
    watched: frozenset[str]
    """Paths outside the hosts' folders at which a change could alter this reading."""


NOTHING = Reading({}, {}, frozenset())


class _Watching(StoredTree):
    """Notes where the hosts look, since a manifest or a link can send them anywhere."""

    def __init__(self, git: Git, entries: dict[str, str]) -> None:
        super().__init__(git, entries)
        self.asked: set[str] = set()
        self._passing = 0

    @contextmanager
    def _on_the_way(self) -> Iterator[None]:
        self._passing += 1
        try:
            yield
        finally:
            self._passing -= 1

    def spellings(self, path: str, under: str = "") -> list[str]:
        with self._on_the_way():
            return super().spellings(path, under)

    def children(self, folder: str) -> list[str]:
        if not self._passing:
            self.asked |= {folder, self.resolve(folder) or folder}
        return super().children(folder)

    def under(self, folder: str, endings: tuple[str, ...]) -> tuple[list[str], list[str]]:
        self.asked.add(folder)
        return super().under(folder, endings)

    def obstacle(self, path: str) -> Obstacle | None:
        if found := super().obstacle(path):
            self.asked.add(found.path)
        elif not self._passing and self.kind(path) != "folder":
            self.asked.add(path)
        return found

    def read(self, path: str) -> bytes:
        self.asked.add(path)
        return super().read(path)


class _NotPureError(Exception):
    """A reading that lacks a blob must not be remembered: the clone may get it."""

    def __init__(self, reading: Reading) -> None:
        self.reading = reading


def _fingerprint(revision: Revision) -> str:
    facts = revision.key, revision.digest, sorted(revision.pinned), revision.obstacles
    grants = [(sorted(x.capabilities), x.isolated, x.exact) for x in revision.permissions.grants]
    return hashlib.sha256(repr((facts, grants)).encode()).hexdigest()


class Reader:
    def __init__(self, source: Source, include: tuple[str, ...]) -> None:
        self._source, self._include = source, include
        self._usual = tuple(x for x in host_patterns() if x.endswith("/**"))
        self._steps = frozenset(x[3:] for x in host_patterns() if x.startswith("**/"))
        self._revisions: dict[str, Revision] = {}
        self._first_seen: dict[str, tuple[str, tuple[str, ...], Key]] = {}
        self.snapshot = lru_cache(maxsize=2)(self._snapshot)

    def _snapshot(self, commit: str) -> Snapshot:
        return Snapshot(_Watching.of_commit(self._source.git, commit))

    def reading(self, commit: str, pins: tuple[str, ...]) -> Reading:
        key = repr((self._source.identity, commit, pins, self._include)).encode()
        try:
            found = remembered("audit-reading", key, lambda: self._read(commit, pins))
        except _NotPureError as error:
            found = error.reading
        for workflow, fingerprint in found.revisions.items():
            self._first_seen.setdefault(fingerprint, (commit, pins, workflow))
        return found

    def revision(self, fingerprint: str) -> Revision:
        if fingerprint not in self._revisions:
            commit, pins, key = self._first_seen[fingerprint]
            self._keep(fingerprint, None, commit, pins, key)
        return self._revisions[fingerprint]

    def _keep(
        self, mark: str, known: Revision | None, commit: str, pins: tuple[str, ...], key: Key
    ) -> None:
        self._revisions[mark] = remembered(
            "audit-revision",
            repr((self._source.identity, mark)).encode(),
            lambda: (known or self._analyse(commit, pins)[0][key]).without_content(),
        )

    def _read(self, commit: str, pins: tuple[str, ...]) -> Reading:
        revisions, broken = self._analyse(commit, pins)
        marks = {key: _fingerprint(revision) for key, revision in revisions.items()}
        for key, mark in marks.items():
            if mark not in self._revisions:
                self._keep(mark, revisions[key], commit, pins, key)
        tree = self.snapshot(commit).tree
        assert isinstance(tree, _Watching)
        asked = tree.asked - {*matching(tree.asked, self._usual)}
        watched = frozenset(x for x in asked if self._is_elsewhere(x))
        found = Reading(marks, broken, watched)
        if self._source.git.lacks_blobs:
            raise _NotPureError(found)
        return found

    def _is_elsewhere(self, path: str) -> bool:
        parts = path.casefold().split("/")
        usual = any("/".join(parts[at:]) in self._steps for at in range(len(parts)))
        return not (usual or ".." in parts or path.startswith("/") or "\0" in path)

    def _analyse(
        self, commit: str, pins: tuple[str, ...]
    ) -> tuple[dict[Key, Revision], dict[Key, tuple[str, str]]]:
        snapshot = self.snapshot(commit)
        own = snapshot.policy if isinstance(snapshot.policy, Policy) else None
        include = (*self._include, *included_by([own] if own else []))
        revisions, faulty = snapshot.including(include).revisions(pins)
        broken = {
            (x.host, x.name, x.place): (x.path or "", x.fault.reason)
            for x in faulty
            if x.fault and not x.is_stray
        }
        return revisions, {key: why for key, why in broken.items() if key not in revisions}
