"""Names a workflow's steps, so that each can say whose answers it takes."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import count

from wfgov.model.permissions import EVERY_STEP, Grant, Permissions

_MAX_ID = 40


def _ids(grants: Iterable[Grant]) -> Iterator[str]:
    """For each step, the known words of its label. Steps with the same words are numbered."""
    taken: set[str] = set()
    numbers: dict[str, Iterator[int]] = {}
    for grant in grants:
        words = re.findall(r"\w+", (grant.label or grant.title)[:_MAX_ID])
        name = stem = "-".join(words) or "step"
        while name in taken:
            name = f"{stem}-{next(numbers.setdefault(stem, count(2)))}"
        taken.add(name)
        yield name


def with_ids(permissions: Permissions) -> Permissions:
    """Replaces the keys that a host gave its steps with ids that are unique and can be read.

    Grants may share a key. To take from that key is then to take from each of them.
    """
    grants = permissions.grants
    ids = list(_ids(grants))
    by_key: dict[str, list[str]] = {EVERY_STEP: ids}
    for grant, name in zip(grants, ids, strict=True):
        by_key.setdefault(grant.id, []).append(name)
    sources = {
        keys: frozenset(name for key in keys for name in by_key.get(key, ()))
        for keys in {grant.takes_from for grant in grants}
    }
    return permissions._replace(
        grants=tuple(
            grant._replace(id=name, takes_from=sources[grant.takes_from])
            for grant, name in zip(grants, ids, strict=True)
        )
    )
