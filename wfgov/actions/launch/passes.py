"""An author's pass to try a draft: for one clone and one day, and within the grants shown."""

from __future__ import annotations

from datetime import datetime, timedelta
from pathlib import Path

from wfgov.attest.outlines import scopes_are_within
from wfgov.attest.statements import Approval, decode, encode
from wfgov.model.permissions import exceeds
from wfgov.policy.covering import is_within
from wfgov.support import notes
from wfgov.workflows.revision import Revision

_LIFE = timedelta(days=1)


def can_be_kept(root: Path) -> bool:
    """Whether passes lie outside the repository, where no pull request can write one."""
    folder = Path(notes.folder())
    return not any(x.is_relative_to(root) for x in (folder, folder.resolve()))


def _actions(revision: Revision) -> set[str]:
    return {f"{x.kind} {x.target}" for x in revision.permissions.actions}


def give(root: Path, revision: Revision, shown: Approval, now: datetime) -> datetime:
    """Store a pass, and return when it ends."""
    note = {
        "expires": (now + _LIFE).timestamp(),
        "shown": encode(revision.files, shown).decode(),
        "actions": sorted(_actions(revision)),
    }
    notes.keep("passes", str(root), *revision.key, note=note)
    return now + _LIFE


def covers(root: Path, revision: Revision, now: datetime) -> bool:
    note = notes.recall("passes", str(root), *revision.key) if can_be_kept(root) else None
    if note is None or now.timestamp() >= note["expires"]:
        return False
    statement = decode(note["shown"].encode(), Approval)
    return (
        statement is not None
        and is_within(revision.permissions, statement.predicate.permissions)
        and statement.predicate.outline is not None
        and scopes_are_within(revision.permissions, statement.predicate.outline)
        and not exceeds(revision.permissions.max_calls, statement.predicate.max_calls)
        and _actions(revision) <= set(note["actions"])
    )
