"""Compares two git revisions or two files, whichever was given."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from wfgov.actions.setup import setup_difference
from wfgov.hosts.base import Fault
from wfgov.model.permissions.change import Change
from wfgov.model.results import comparison as records
from wfgov.model.results.comparison import Comparison
from wfgov.model.word_diff import word_diff
from wfgov.policy.rules.setup import SetupSides, sides_of
from wfgov.policy.situation import trust_of
from wfgov.policy.snapshot import Snapshot
from wfgov.policy.trust import Trust
from wfgov.project import targets
from wfgov.project.workspace import Workspace
from wfgov.support.errors import WfgovError
from wfgov.workflows.changes import Difference, difference, differences


class Compared(NamedTuple):
    comparison: Comparison
    old_error: WfgovError | None = None
    """Why the old file counts as absent."""


def compare(workspace: Workspace, old: str | None, new: str | None) -> Compared:
    if not any(x and _is_file(workspace, x) for x in (old, new)):
        return Compared(_revisions(workspace, old, new))
    if not (old and new):
        raise WfgovError("one file cannot be compared", "Give two files, or git revisions.")
    host = targets.host_of_file(new) or targets.host_of_file(old)
    (old_path, before), (path, after) = (
        targets.loose(workspace, workspace.work, x, host) for x in (old, new)
    )
    found = difference(
        (host or "", os.path.splitext(os.path.basename(path))[0]),
        None if isinstance(before, Fault) else before,
        None if isinstance(after, Fault) else after,
        after.reason if isinstance(after, Fault) else None,
    )
    if isinstance(before, Fault):
        message = f"{old_path} {before.reason}"
        return Compared(
            comparison([found]), WfgovError(message, "It is compared as if it were absent.")
        )
    return Compared(comparison([found]))


def comparison(found: Iterable[Difference], setup: SetupSides | None = None) -> Comparison:
    return Comparison(
        workflows=tuple(map(difference_record, found)),
        setup=setup_difference(setup) if setup else records.SetupDifference(),
    )


def difference_record(found: Difference) -> records.Difference:
    return records.Difference(
        host=found.host,
        name=found.name,
        verdict=found.verdict,
        old_digest=found.old.digest if found.old else None,
        new_digest=found.new.digest if found.new else None,
        changes=tuple(_change(change, found.path) for change in found.changes),
        path=found.path,
        new_paths=tuple(file.path for file in found.new.files) if found.new else (),
    )


def _change(change: Change, own_path: str) -> records.Change:
    return records.Change(
        kind=change.kind,
        effect=change.effect,
        message=f"{change.message}: {change.detail}" if change.detail else change.message,
        path=change.spot.path if change.spot and change.spot.path else own_path,
        line=change.spot.line if change.spot else None,
        word_diff=word_diff(*change.texts) if change.texts else None,
        summary=change.message,
        detail=change.detail,
    )


def _revisions(workspace: Workspace, old: str | None, new: str | None) -> Comparison:
    """Between two git revisions; by default HEAD and the work tree."""
    git = workspace.require_git("comparing revisions")
    base = git.require_commit(old) if old else workspace.head
    before = workspace.at(base)
    after = workspace.at(git.require_commit(new)) if new else workspace.change
    before, after = workspace.spared(before, after, lambda: _trust(workspace, base, after))
    found = differences(before.revisions(workspace.pins)[0], *after.revisions(workspace.pins))
    return comparison(found, sides_of(before.setup, after.setup))


def _trust(workspace: Workspace, base: str | None, after: Snapshot) -> Trust | None:
    """By the default branch if that is known, since either side may be a stranger's."""
    # A diff needs no policy, so a broken one must not stop it.
    with suppress(WfgovError):
        situation = workspace.situation(workspace.default_branch() or base, after)
        return trust_of(situation, situation.current)
    return None


def _is_file(workspace: Workspace, given: str) -> bool:
    may_be_ref = workspace.git and not os.path.lexists(workspace.cwd / given)
    return targets.host_of_file(given) is not None and not may_be_ref
