"""The attestations of a stored tree, each read only when more than its heading is needed."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache, lru_cache

from wfgov.attest.bundles import FOLDER, BadBundle, Bundle, read_bundles
from wfgov.cache import keep, recall
from wfgov.errors import WfgovError
from wfgov.tree.git import Git
from wfgov.tree.stored import StoredTree

_Entries = tuple[tuple[str, str], ...]


class _Unread(Bundle):
    """As a tuple it holds its entry in place of its bytes, and so equals no other content."""

    find: Callable[[str], Bundle]

    @property
    def payload(self) -> bytes:
        return self.find(self.path).payload

    @property
    def signature(self) -> bytes:
        return self.find(self.path).signature

    @property
    def content(self) -> bytes:
        return self.find(self.path).content


def indexed_bundles(tree: StoredTree) -> list[Bundle | BadBundle]:
    """What `read_bundles` gives. Trees share the objects of a batch that they have in common."""
    return [bundle for entries in _batches(tree) for bundle in _batch(tree.git, entries)]


def _batches(tree: StoredTree) -> Iterator[_Entries]:
    """About 256 each. Content decides where one ends, so a new file changes only its own."""
    batch = []
    for path in sorted(path for path in tree.hidden if path.startswith(f"{FOLDER}/")):
        batch.append((path, tree.entries[path]))
        if tree.entries[path].endswith("00"):
            yield tuple(batch)
            batch = []
    yield tuple(batch)


@lru_cache(1024)
def _batch(git: Git, entries: _Entries) -> list[Bundle | BadBundle]:
    tree, key = StoredTree(git, dict(entries)), repr((str(git.root), entries)).encode()

    @cache
    def read() -> dict[str, Bundle | BadBundle]:
        return {bundle.path: bundle for bundle in read_bundles(tree)}

    def find(path: str) -> Bundle:
        found = read()[path]
        if isinstance(found, BadBundle):
            raise WfgovError(f"{path} {found.reason}", "Run: git fsck")
        return found

    def unread(path: str, hint: str | None, kind: str, name: str | None) -> Bundle:
        entry = tree.entries[path].encode()
        bundle = _Unread(path, entry, entry, hint, kind, name, entry)
        bundle.find = find
        return bundle

    if (headings := recall("headings", key)) is not None:
        return [x if isinstance(x, BadBundle) else unread(*x) for x in headings]
    found = list(read().values())
    if not git.lacks_blobs:
        keep("headings", key, [_heading(x) if isinstance(x, Bundle) else x for x in found])
    return found


def _heading(bundle: Bundle) -> tuple[str, str | None, str, str | None]:
    return bundle.path, bundle.hint, bundle.predicate_type, bundle.name
