"""The workflows, policy and attestations at each commit that changed any of them."""

from __future__ import annotations

from typing import NamedTuple

from wfgov.actions.audit.reading import Reader, Reading
from wfgov.actions.audit.settings import Settings
from wfgov.actions.audit.source import Source
from wfgov.actions.audit.walk import Node, applied
from wfgov.attest.bundles import FOLDER, Bundle
from wfgov.policy.model import POLICY_PATH, TRUSTED_ROOT_PATH, Policy, PolicyError
from wfgov.policy.snapshot import Snapshot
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
        self._source = source
        self.reader = Reader(source, settings)
        self._held: dict[int, dict[str, Bundle]] = {}
        self.all: list[Moment] = []
        for node, reading in self.reader.history():
            first = node.parents[0]
            files, policy = ({}, None) if first is None else self.all[first][2:]
            if edits := {x: y for x, y in node.changes.items() if x in _POLICY_FILES}:
                files = applied(files, edits)
                policy = Snapshot(StoredTree(source.git, files)).policy
            self.all.append(Moment(node, reading, files, policy))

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
