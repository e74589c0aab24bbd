"""The changed workflows that a pull request's summary draws."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from wfgov.actions.survey import permissions_record
from wfgov.model.results.analysis import Permissions
from wfgov.workflows.changes import Difference


class Picture(NamedTuple):
    workflow: str
    permissions: Permissions
    changed: frozenset[str]
    """The ids of the steps that are new or changed. Empty for a new workflow."""


def pictures(differences: Iterable[Difference]) -> Iterator[Picture]:
    for found in differences:
        # One step makes no picture.
        if found.changes and found.new and len(found.new.permissions.grants) > 1:
            changed = frozenset(x.grant.id for x in found.changes if x.grant and found.old)
            yield Picture(found.name, permissions_record(found.new.permissions), changed)
