"""The workflows of each commit. All of it is pure, and so remembered; none of it is trust."""

from __future__ import annotations

import hashlib
from functools import lru_cache
from typing import NamedTuple

from wfgov.actions.audit.settings import Settings
from wfgov.actions.audit.source import Source
from wfgov.actions.audit.walk import (
    Node,
    Parents,
    Walker,
    by_branch,
    changes_in,
    linked,
    parents_in,
)
from wfgov.model.permissions import Permissions
from wfgov.policy.model import Policy
from wfgov.policy.situation import included_by, pins_of, policies_of
from wfgov.policy.snapshot import Snapshot
from wfgov.support import cache
from wfgov.support.lazy import Lazy
from wfgov.support.packed import Packed
from wfgov.tree import Tree
from wfgov.tree.following import Changes
from wfgov.tree.stored import StoredTree
from wfgov.workflows.inventory import Key, Revisions
from wfgov.workflows.revision import Revision, Substance


class Reading(NamedTuple):
    revisions: dict[Key, str]
    """For each workflow, a fingerprint of its revision."""
    broken: dict[Key, tuple[str, str]]
    """The path of each file that cannot be loaded, and why."""


_NOTHING = Reading({}, {})
_IN_MEMORY = 4 << 20
"""The cache's bytes that stay loaded. A long history has more revisions than fit in memory."""


class _Known(NamedTuple):
    """What has been read of a history."""

    ends: frozenset[str]
    """These commits are read, and so are their ancestors."""
    changing: dict[str, tuple[Reading, Changes]]
    """Those that differ from their first parent, each with its changes in wfgov's own folder."""


def _fingerprint(revision: Revision) -> str:
    facts = revision.key, revision.digest, sorted(revision.pinned), revision.obstacles
    grants = [(sorted(x.capabilities), x.isolated, x.exact) for x in revision.permissions.grants]
    return hashlib.sha256(repr((facts, grants)).encode()).hexdigest()


def _to_keep(revision: Revision) -> Revision:
    """Without its content, and without its deciders, which storing it would work out."""
    return revision._replace(
        substance=Lazy.of(Substance(revision.permissions, b"")),
        decided=Lazy.of(revision.permissions),
        children=tuple(map(_to_keep, revision.children)),
    )


class Reader:
    def __init__(self, source: Source, settings: Settings) -> None:
        self._source, self._settings = source, settings
        self._key = repr((source.identity, self._patterns(None))).encode()
        self._walker = Walker(source.git)
        self._kept, self._decided = Packed[Revision](), Packed[Permissions]()
        """By fingerprint: the revisions that this run has read, and their deciders."""
        self._known: set[Key] = set()
        self._undecided: dict[Key, tuple[str, Lazy[Permissions]]] = {}
        """The last tree's workflows that have had only one revision, whose deciders can wait."""
        self._first_seen: dict[str, tuple[str, Key]] = {}
        self.snapshot = lru_cache(maxsize=2)(self._snapshot)

    def _snapshot(self, commit: str) -> Snapshot:
        return Snapshot(StoredTree.of_commit(self._source.git, commit))

    def history(self) -> list[tuple[Node, Reading]]:
        """The commits that change a workflow or wfgov's own folder, the parents first."""
        git, parents = self._source.git, parents_in(self._source)
        known = None if git.is_shallow else cache.current().recall("audit-history", self._key)
        changing = self._changing(parents, known or _Known(frozenset(), {}))
        ends = frozenset(parents).difference(*parents.values())
        # The clone may get the commits and the blobs that it lacks.
        if not (git.is_shallow or git.lacks_blobs or (known and known.ends == ends)):
            cache.current().keep("audit-history", self._key, _Known(ends, changing))
        for commit, (reading, _) in changing.items():
            for key, mark in reading.revisions.items():
                self._first_seen.setdefault(mark, (commit, key))
        nodes = linked(self._source, parents, {x: own for x, (_, own) in changing.items()})
        return [(node, changing[node.commit][0]) for node in nodes]

    def _changing(self, parents: Parents, known: _Known) -> dict[str, tuple[Reading, Changes]]:
        old = set(known.ends)
        for commit in reversed(parents):
            if commit in old:
                old.update(parents[commit])
        firsts = {x: next(iter(before), None) for x, before in parents.items()}
        new = by_branch(parents.keys() - old, parents)
        own = changes_in(self._source.git, ((x, firsts[x]) for x in new), ".wfgov")
        readings: dict[str | None, Reading] = {None: _NOTHING}
        for commit, _ in zip(new, self._walker.visit(new), strict=True):
            readings[commit] = self._walker.result(self._read)
        found = {}
        for commit, first in firsts.items():
            if commit in known.changing:
                found[commit] = known.changing[commit]
                readings[commit] = found[commit][0]
            elif commit in old:
                readings[commit] = readings[first]
            elif commit in own or readings[commit] != readings[first]:
                found[commit] = readings[commit], own.get(commit, {})
        return found

    def revision(self, mark: str) -> Revision:
        cache.current().unload_above(_IN_MEMORY)
        commit, key = self._first_seen[mark]
        afresh = Lazy(lambda: self._analyse(self.snapshot(commit))[0][key])
        kept = cache.remembered(
            "audit-revision",
            self._key + mark.encode(),
            lambda: self._kept.get(mark) or _to_keep(afresh.value),
        )
        decided = Lazy(lambda: self._decided.get(mark) or afresh.value.decided.value)
        return kept._replace(decided=decided)

    def _read(self, tree: Tree) -> Reading:
        cache.current().unload_above(_IN_MEMORY)
        snapshot = Snapshot(tree)
        revisions, faulty = self._analyse(snapshot)
        include, pins = self._patterns(snapshot)
        self._walker.patterns = *include, *pins
        self._undecided = {key: x for key, x in self._undecided.items() if key in revisions}
        broken = {
            key: (x.path or "", x.fault.reason)
            for x in faulty
            if x.fault and not x.is_stray and (key := (x.host, x.name, x.place)) not in revisions
        }
        return Reading({key: self._keep(key, x) for key, x in revisions.items()}, broken)

    def _keep(self, key: Key, revision: Revision) -> str:
        mark = _fingerprint(revision)
        if mark not in self._kept:
            kept = _to_keep(revision)
            self._kept.put(mark, kept)
            cache.current().keep("audit-revision", self._key + mark.encode(), kept)
            if key in self._known:
                # It will be compared. Now the script is still parsed, and its tree can go.
                self._decided.put(mark, revision.decided.value)
                if key in self._undecided:
                    first, decided = self._undecided.pop(key)
                    self._decided.put(first, decided.value)
            else:
                self._known.add(key)
                self._undecided[key] = mark, revision.decided
        return mark

    def _patterns(self, snapshot: Snapshot | None) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """Those of further workflows, and those of pinned files."""
        own = snapshot.policy if snapshot and isinstance(snapshot.policy, Policy) else None
        policies = policies_of(own, self._settings.organisation)
        return (*self._settings.include, *included_by(policies)), pins_of(policies)

    def _analyse(self, snapshot: Snapshot) -> Revisions:
        include, pins = self._patterns(snapshot)
        return snapshot.including(include).revisions(pins)
