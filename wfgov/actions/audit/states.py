"""The workflows, policy and attestations at each commit that changed any of them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from wfgov.actions.audit.reading import NOTHING, Reader, Reading
from wfgov.actions.audit.settings import Settings
from wfgov.actions.audit.source import Source
from wfgov.actions.audit.walk import Node, applied, host_patterns, pathspecs, walk
from wfgov.attest.bundles import FOLDER, Bundle
from wfgov.policy.model import POLICY_PATH, TRUSTED_ROOT_PATH, Policy, PolicyError
from wfgov.policy.situation import included_by, pins_of, policies_of
from wfgov.policy.snapshot import Snapshot
from wfgov.tree import steps
from wfgov.tree.stored import StoredTree

_POLICY_FILES = frozenset({".wfgov", POLICY_PATH, TRUSTED_ROOT_PATH})
_KEPT = 16


class Moment(NamedTuple):
    node: Node
    reading: Reading
    policy_files: dict[str, str]
    policy: Policy | PolicyError | None


class States:
    def __init__(self, source: Source, settings: Settings) -> None:
        self._source, self._settings = source, settings
        include = (*settings.include, *included_by(policies_of(None, settings.organisation)))
        self.reader = Reader(source, include)
        self._held: dict[int, dict[str, Bundle]] = {}
        self.all: list[Moment] = []
        patterns, paths, specs = set(include), set[str](), list[str]()
        # What is read shows where else to look: plugins, links, sub-workflows, pinned files.
        while specs != (wider := self._specs(patterns, paths)):
            specs, self.all = wider, []
            for state, pins in self._read(walk(source, specs)):
                self.all.append(state)
                patterns.update(pins)
                patterns.update(state.policy.include if isinstance(state.policy, Policy) else ())
                paths |= state.reading.watched

    @staticmethod
    def _specs(patterns: set[str], paths: set[str]) -> list[str]:
        outermost = (x for x in paths if not any(s in paths and s != x for s in steps(x)))
        folders = (f"{x.rstrip('/')}/**" for x in patterns)
        return pathspecs([*host_patterns(), *patterns, *folders], (x or "." for x in outermost))

    def _read(self, nodes: list[Node]) -> Iterator[tuple[Moment, tuple[str, ...]]]:
        for node in nodes:
            first = node.parents[0]
            before = Moment(node, NOTHING, {}, None) if first is None else self.all[first]
            _, reading, files, policy = before
            if edits := {x: y for x, y in node.changes.items() if x in _POLICY_FILES}:
                files = applied(files, edits)
                policy = Snapshot(StoredTree(self._source.git, files)).policy
            own = policy if isinstance(policy, Policy) else None
            pins = pins_of(policies_of(own, self._settings.organisation))
            if not all(path.startswith(f"{FOLDER}/") for path in node.changes):
                reading = self.reader.reading(node.commit, pins)
            yield Moment(node, reading, files, policy), pins

    def bundles(self, at: int | None) -> dict[str, Bundle]:
        """By path. Only the latest few are kept; the rest are rebuilt from their changes."""
        changes: dict[str, str | None] = {}
        start = at
        while start is not None and start not in self._held:
            node = self.all[start].node
            for path, entry in node.changes.items():
                if path.startswith(f"{FOLDER}/"):
                    changes.setdefault(path, entry)
            start = node.parents[0]
        found = {} if start is None else self._held[start]
        if changes:
            written = Snapshot(StoredTree(self._source.git, applied({}, changes))).bundles
            found = found | {bundle.path: bundle for bundle in written}
            for path in changes.keys() - {bundle.path for bundle in written}:
                found.pop(path, None)
        if at is not None:
            self._held[at] = found
            if len(self._held) > _KEPT:
                del self._held[next(iter(self._held))]
        return found
