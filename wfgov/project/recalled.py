"""A snapshot of a repository, which works out only what an earlier run has not."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

from wfgov.attest.bundles import FOLDER, BadBundle, Bundle
from wfgov.attest.index import indexed_bundles
from wfgov.hosts.base import Fault
from wfgov.model.setup import Setup
from wfgov.policy.findings import Finding
from wfgov.policy.snapshot import Snapshot
from wfgov.support import cache
from wfgov.support.errors import WfgovError
from wfgov.support.lazy import Lazy
from wfgov.tree.disk import WorkTree
from wfgov.tree.git import Git
from wfgov.tree.stored import StoredTree
from wfgov.tree.traced import ReplayableTree, TracedTree
from wfgov.workflows.registry import Candidate
from wfgov.workflows.revision import Revision

is_attestation = re.compile(rf"{re.escape(FOLDER)}/[^/]+\.sigstore\.json").fullmatch
"""No host looks for one, and every approval adds one."""
_GUESSES = 3
"""A base, a head and one more may each make the set-up's readers ask other questions."""


def _summarisers() -> dict[str, Callable[[bytes], Any]]:
    """With these, an edit to the prose of a skill or a definition leaves the set-up known."""
    # A hook that edits neither loads none of the set-up's readers.
    from wfgov.hosts.setup.markdown import DEFINITION, SKILL

    return {cache.kind_of(x.summary): x.summary for x in (SKILL, DEFINITION)}


def is_warm(git: Git) -> bool:
    """Whether the cache has held the revisions of one of this repository's trees."""
    return bool(cache.current().recall("warm", bytes(git.root)))


class _Outline(NamedTuple):
    """A revision without its substance and its deciders, which are kept apart."""

    fields: dict[str, Any]
    children: tuple[_Outline, ...]


def _outline(revision: Revision) -> _Outline:
    fields = revision._asdict()
    del fields["substance"], fields["decided"], fields["children"]
    return _Outline(fields, tuple(map(_outline, revision.children)))


def _restored(outline: _Outline, key: bytes, afresh: Lazy[Revision]) -> Revision:
    """Each large part is loaded when it is needed, or worked out if it was never kept."""
    kept = cache.current()

    def child(at: int) -> Revision:
        whole = Lazy(lambda: afresh.value.children[at])
        return _restored(outline.children[at], b"%d %s" % (at, key), whole)

    return Revision(
        **outline.fields,
        substance=Lazy(
            lambda: kept.remembered("substance", key, lambda: afresh.value.substance.value)
        ),
        decided=Lazy(lambda: kept.remembered("decided", key, lambda: afresh.value.decided.value)),
        children=tuple(map(child, range(len(outline.children)))),
    )


class RecalledSnapshot(Snapshot):
    """A snapshot that takes its revisions from the cache where it can.

    A revision is kept under its own file and everything that the hosts learnt of the tree.
    """

    def __init__(self, tree: StoredTree | WorkTree, shared: dict[bytes, Any]) -> None:
        """Snapshots with one `shared` give the very same object for what they have in common."""
        self._source, self._traced = tree, TracedTree(tree, is_attestation)
        self._shared, self._cache = shared, cache.current()
        self._kept_under: dict[str, tuple[Revision | Fault, bytes]] = {}
        """By path: the last revision that it gave, and that one's key."""
        super().__init__(tree, seen_as=self._traced)

    def advice(
        self, revision: Revision, find: Callable[[], tuple[Finding, ...]]
    ) -> tuple[Finding, ...]:
        kept, key = self._kept_under.get(revision.path, (None, b""))
        if kept is not revision:
            return find()
        files = [self._source.content_id(x.path) for x in revision.files]
        return self._cache.remembered(
            "advice", key + repr((self.title(revision), files)).encode(), find
        )

    def _revisions_of(
        self, candidates: list[Candidate], pins: tuple[str, ...]
    ) -> list[Revision | Fault]:
        source, traced = self._source, self._traced
        # What the policy includes decides which of a revision's files are workflows too.
        pinned = hashlib.sha256(repr((self.matching(pins), self.included)).encode()).digest()
        keys = {
            x: pinned + repr((x.host, x.name, x.path, source.content_id(x.file or ""))).encode()
            for x in candidates
        }
        # Only a guess at what will be asked. A wrong one finds no revision.
        start = pinned + traced.digest()
        traced.replay(self._cache.recall("questions", start) or ())
        before = traced.digest()
        self._recall_together([before + keys[x] for x in candidates])
        known = {x: old for x in candidates if (old := self._recall(before + keys[x], x, pins))}
        missing = [x for x in candidates if x not in known]
        source.prefetch(x.file or "" for x in missing)
        found = known | {x: self.revision_of(x, pins) for x in missing}
        after = traced.digest() if missing else before
        if not source.git.lacks_blobs:
            self._kept_under |= {x.path or "": (found[x], after + keys[x]) for x in candidates}
            for x in missing if after == before else candidates:
                self._keep(after + keys[x], found[x])
            if after != before:
                self._cache.keep("questions", start, traced.questions)
        if not is_warm(source.git):
            self._cache.keep("warm", bytes(source.git.root), True)
        return [found[x] for x in candidates]

    def _recall_together(self, keys: list[bytes]) -> None:
        """Load many outlines from one entry, which is quicker than opening a file for each."""
        entries = [("outline", key) for key in keys]
        together = hashlib.sha256(b"".join(keys)).digest()
        outlines = self._cache.recall("outlines", together)
        if outlines is None:
            outlines = [self._cache.recall(*entry) for entry in entries]
            if outlines and all(outlines):
                self._cache.keep("outlines", together, outlines)
        else:
            self._cache.take_over(dict(zip(entries, outlines, strict=True)))

    def _recall(
        self, key: bytes, candidate: Candidate, pins: tuple[str, ...]
    ) -> Revision | Fault | None:
        def fetch() -> Revision:
            whole = self.revision_of(candidate, pins)
            # Another clone may have kept the outline, and this one may lack some of the files.
            if isinstance(whole, Fault) or _outline(whole) != kept:
                raise WfgovError(f"a file of {candidate.path} cannot be read", "Run: git fsck")
            return whole

        if key not in self._shared and (kept := self._cache.recall("outline", key)):
            self._shared[key] = (
                kept if isinstance(kept, Fault) else _restored(kept, key, Lazy(fetch))
            )
        return self._shared.get(key)

    def _keep(self, key: bytes, result: Revision | Fault) -> None:
        self._shared[key] = result
        if isinstance(result, Fault):
            self._cache.keep("outline", key, result)
        else:
            self._cache.keep("substance", key, result.substance.value)
            self._cache.keep("outline", key, _outline(result))


class StoredSnapshot(RecalledSnapshot):
    """A commit or the index, whose attestations and set-up are recalled too."""

    def __init__(self, tree: StoredTree, shared: dict[bytes, Any]) -> None:
        super().__init__(tree, shared)
        self._stored = tree

    @cached_property
    def all_bundles(self) -> list[Bundle | BadBundle]:
        return indexed_bundles(self._stored, self._shared)

    @cached_property
    def setup(self) -> Setup:
        """Kept under everything that its readers learnt of the tree."""
        traced = ReplayableTree(self._stored, is_attestation, _summarisers)
        # Only guesses at what will be asked. A wrong one finds nothing.
        guesses = self._cache.recall("setup-questions", traced.hidden_digest) or []
        for questions in guesses:
            if isinstance(kept := self._cache.recall("setup", traced.digest_of(questions)), Setup):
                return kept
        found = self._setup_in(traced)
        if not self._stored.git.lacks_blobs:
            asked = traced.questions
            self._cache.keep("setup", traced.digest_of(asked), found)
            if asked not in guesses:
                self._cache.keep(
                    "setup-questions", traced.hidden_digest, [asked, *guesses][:_GUESSES]
                )
        return found
