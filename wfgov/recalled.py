"""A snapshot of a commit or the index, which works out only what an earlier run has not."""

from __future__ import annotations

import hashlib
import re
from functools import cached_property

from wfgov import cache
from wfgov.attest.bundles import FOLDER, BadBundle, Bundle
from wfgov.attest.index import indexed_bundles
from wfgov.hosts.base import Fault
from wfgov.registry import Candidate
from wfgov.revision import Revision
from wfgov.snapshot import Snapshot
from wfgov.tree.stored import StoredTree
from wfgov.tree.traced import TracedTree

_ATTESTATION = re.compile(rf"{re.escape(FOLDER)}/[^/]+\.sigstore\.json")
"""No host looks for one, and every approval adds one."""


class RecalledSnapshot(Snapshot):
    """A revision is kept under its own file and everything that the hosts learnt of the tree."""

    def __init__(self, tree: StoredTree) -> None:
        self._stored, self._traced = tree, TracedTree(tree, _ATTESTATION.fullmatch)
        super().__init__(tree, seen_as=self._traced)

    @cached_property
    def all_bundles(self) -> list[Bundle | BadBundle]:
        return indexed_bundles(self._stored)

    def _revisions_of(
        self, candidates: list[Candidate], pins: tuple[str, ...]
    ) -> list[Revision | Fault]:
        stored, traced = self._stored, self._traced
        pinned = hashlib.sha256(repr(self.matching(pins)).encode()).digest()
        keys = [
            pinned + repr((x.host, x.name, x.path, stored.content_id(x.file or ""))).encode()
            for x in candidates
        ]
        # Only a guess at what will be asked. A wrong one finds no revision.
        start = pinned + traced.digest()
        traced.replay(cache.recall("questions", start) or ())
        before = traced.digest()
        known = [cache.recall("revision", before + key) for key in keys]
        stored.prefetch(x.file or "" for x, old in zip(candidates, known, strict=True) if not old)
        found = [old or self.revision_of(x, pins) for x, old in zip(candidates, known, strict=True)]
        if all(known) or stored.git.lacks_blobs:
            return found
        after = traced.digest()
        for key, old, new in zip(keys, known, found, strict=True):
            if after != before or not old:
                cache.keep("revision", after + key, new)
        if after != before:
            cache.keep("questions", start, traced.questions)
        return found
