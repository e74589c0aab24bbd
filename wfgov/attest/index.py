"""The attestations of a stored tree, each read only when more than its heading is needed."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from functools import cache, cached_property
from typing import Any

from wfgov.attest.bundles import FOLDER, BadBundle, Bundle, read_bundle, read_bundles
from wfgov.support.cache import keep, recall
from wfgov.support.errors import WfgovError
from wfgov.tree import UnreadableError
from wfgov.tree.stored import StoredTree


class _Unread(Bundle):
    """As a tuple it holds its entry in place of its bytes, and so equals no other content."""

    fetched: Callable[[], StoredTree]

    @cached_property
    def _whole(self) -> Bundle:
        try:
            found = read_bundle(self.path, self.fetched().read(self.path))
        except UnreadableError as error:
            found = BadBundle(self.path, str(error))
        if isinstance(found, BadBundle):
            raise WfgovError(f"{self.path} {found.reason}", "Run: git fsck")
        return found

    @property
    def payload(self) -> bytes:
        return self._whole.payload

    @property
    def signature(self) -> bytes:
        return self._whole.signature

    @property
    def content(self) -> bytes:
        return self._whole.content


def indexed_bundles(tree: StoredTree, shared: dict[bytes, Any]) -> list[Bundle | BadBundle]:
    """What `read_bundles` gives. A batch that is in `shared` is taken from there."""
    found: list[Bundle | BadBundle] = []
    for entries in _batches(tree):
        key = os.fsencode("\0".join([str(tree.git.root), *entries, *entries.values()]))
        if key not in shared:
            shared[key] = _batch(StoredTree(tree.git, entries), key)
        found += shared[key]
    return found


def _batches(tree: StoredTree) -> Iterator[dict[str, str]]:
    """About 256 each. Content decides where one ends, so a new file changes only its own."""
    batch = {}
    for path in sorted(path for path in tree.hidden if path.startswith(f"{FOLDER}/")):
        batch[path] = tree.entries[path]
        if batch[path].endswith("00"):
            yield batch
            batch = {}
    yield batch


def _batch(tree: StoredTree, key: bytes) -> list[Bundle | BadBundle]:
    headings = recall("headings", key)
    if headings is None:
        found = read_bundles(tree)
        if not tree.git.lacks_blobs:
            keep("headings", key, [_heading(x) if isinstance(x, Bundle) else x for x in found])
        return found

    @cache
    def fetched() -> StoredTree:
        tree.prefetch(tree.paths)
        return tree

    def unread(path: str, hint: str | None, kind: str, name: str | None) -> Bundle:
        entry = tree.entries[path].encode()
        bundle = _Unread(path, entry, entry, hint, kind, name, entry)
        bundle.fetched = fetched
        return bundle

    return [x if isinstance(x, BadBundle) else unread(*x) for x in headings]


def _heading(bundle: Bundle) -> tuple[str, str | None, str, str | None]:
    return bundle.path, bundle.hint, bundle.predicate_type, bundle.name
