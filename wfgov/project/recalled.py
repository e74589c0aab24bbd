"""A snapshot of a commit or the index, which works out only what an earlier run has not."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable
from functools import cache as memoised
from functools import cached_property
from typing import Any

from wfgov.attest.bundles import FOLDER, BadBundle, Bundle
from wfgov.attest.index import indexed_bundles
from wfgov.hosts.base import Fault
from wfgov.model.permissions import Permissions
from wfgov.policy.snapshot import Snapshot
from wfgov.support import cache
from wfgov.support.errors import WfgovError
from wfgov.tree.stored import StoredTree
from wfgov.tree.traced import TracedTree
from wfgov.workflows.registry import Candidate
from wfgov.workflows.revision import Revision

_ATTESTATION = re.compile(rf"{re.escape(FOLDER)}/[^/]+\.sigstore\.json")
"""No host looks for one, and every approval adds one."""


class _Outline(Revision):
    """A revision whose script and prompts, which are most of it, are fetched when needed."""

    fetch: Callable[[], Revision]
    known_mentions: frozenset[str] | None

    @property
    def permissions(self) -> Permissions:
        return self.fetch().permissions

    @property
    def content(self) -> bytes:
        return self.fetch().content

    @property
    def mentions(self) -> frozenset[str] | None:
        return self.known_mentions


def _stripped(revision: Revision) -> tuple[Any, ...]:
    parts = revision._asdict() | dict.fromkeys(("permissions", "content", "children"))
    return parts, revision.mentions, [*map(_stripped, revision.children)]


def _outline(stripped: tuple[Any, ...], fetch: Callable[[], Revision]) -> Revision:
    def child(at: int) -> Revision:
        return _outline(children[at], lambda: fetch().children[at])

    parts, mentions, children = stripped
    outline = _Outline(**parts | {"children": tuple(map(child, range(len(children))))})
    outline.fetch, outline.known_mentions = fetch, mentions
    return outline


class RecalledSnapshot(Snapshot):
    """A revision is kept under its own file and everything that the hosts learnt of the tree."""

    def __init__(self, tree: StoredTree, shared: dict[bytes, Any]) -> None:
        """Snapshots with one `shared` give the very same object for what they have in common."""
        self._stored, self._traced = tree, TracedTree(tree, _ATTESTATION.fullmatch)
        self._shared = shared
        super().__init__(tree, seen_as=self._traced)

    @cached_property
    def all_bundles(self) -> list[Bundle | BadBundle]:
        return indexed_bundles(self._stored, self._shared)

    def _revisions_of(
        self, candidates: list[Candidate], pins: tuple[str, ...]
    ) -> list[Revision | Fault]:
        stored, traced = self._stored, self._traced
        pinned = hashlib.sha256(repr(self.matching(pins)).encode()).digest()
        keys = {
            x: pinned + repr((x.host, x.name, x.path, stored.content_id(x.file or ""))).encode()
            for x in candidates
        }
        # Only a guess at what will be asked. A wrong one finds no revision.
        start = pinned + traced.digest()
        traced.replay(cache.recall("questions", start) or ())
        before = traced.digest()
        known = {x: old for x in candidates if (old := self._recall(before + keys[x], x, pins))}
        missing = [x for x in candidates if x not in known]
        stored.prefetch(x.file or "" for x in missing)
        found = known | {x: self.revision_of(x, pins) for x in missing}
        if missing and not stored.git.lacks_blobs:
            after = traced.digest()
            for x in missing if after == before else candidates:
                self._keep(after + keys[x], found[x])
            if after != before:
                cache.keep("questions", start, traced.questions)
        return [found[x] for x in candidates]

    def _recall(
        self, key: bytes, candidate: Candidate, pins: tuple[str, ...]
    ) -> Revision | Fault | None:
        def fetch() -> Revision:
            whole = cache.recall("revision", key) or self.revision_of(candidate, pins)
            if isinstance(whole, Fault):
                raise WfgovError(f"{candidate.path} {whole.reason}", "Run: git fsck")
            return whole

        if key not in self._shared and (kept := cache.recall("outline", key)):
            self._shared[key] = kept if isinstance(kept, Fault) else _outline(kept, memoised(fetch))
        return self._shared.get(key)

    def _keep(self, key: bytes, result: Revision | Fault) -> None:
        self._shared[key] = result
        if isinstance(result, Fault):
            cache.keep("outline", key, result)
        else:
            whole = result.fetch() if isinstance(result, _Outline) else result
            cache.keep("revision", key, whole)
            cache.keep("outline", key, _stripped(whole))
