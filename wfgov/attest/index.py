"""The attestations of a stored tree, each read only when more than its heading is needed."""

from __future__ import annotations

import os
from collections.abc import Iterator
from functools import partial
from itertools import count
from typing import Any

from wfgov.attest.bundles import FOLDER, BadBundle, Bundle, Envelope, read_bundle, read_bundles
from wfgov.support.cache import current
from wfgov.support.errors import WfgovError
from wfgov.support.lazy import Lazy
from wfgov.tree import UnreadableError
from wfgov.tree.stored import StoredTree

_FEW = 12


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
    """The entries of the attestations' folder, in batches of about 256.

    Content decides where one ends, so a new file changes only its own.
    """
    batch = {}
    for path in sorted(path for path in tree.hidden if path.startswith(f"{FOLDER}/")):
        batch[path] = tree.entries[path]
        if batch[path].endswith("00"):
            yield batch
            batch = {}
    yield batch


def _batch(tree: StoredTree, key: bytes) -> list[Bundle | BadBundle]:
    headings = current().recall("headings", key)
    if headings is None:
        found = read_bundles(tree)
        if not tree.git.lacks_blobs:
            current().keep(
                "headings", key, [_heading(x) if isinstance(x, Bundle) else x for x in found]
            )
        return found

    opened = count()

    def envelope(path: str) -> Envelope:
        # A hook wants one workflow's. Whatever wants more usually wants all.
        if next(opened) == _FEW:
            tree.prefetch(tree.paths)
        try:
            found = read_bundle(path, tree.read(path))
        except UnreadableError as error:
            found = BadBundle(path, str(error))
        if isinstance(found, BadBundle):
            raise WfgovError(f"{path} {found.reason}", "Run: git fsck")
        return found.envelope.value

    def unread(path: str, hint: str | None, kind: str, name: str | None) -> Bundle:
        return Bundle(path, hint, kind, name, Lazy(partial(envelope, path)))

    return [x if isinstance(x, BadBundle) else unread(*x) for x in headings]


def _heading(bundle: Bundle) -> tuple[str, str | None, str, str | None]:
    return bundle.path, bundle.hint, bundle.predicate_type, bundle.name
