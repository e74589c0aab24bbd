"""What changed since each workflow's last accepted run: `wfgov diff --since-accepted`."""

from dataclasses import dataclass

from wfgov.model.permissions.change import Verdict
from wfgov.model.results import Record
from wfgov.model.results.comparison import Change


@dataclass(frozen=True, kw_only=True)
class Since(Record):
    """A `Difference` from the revision of a run. The defaults stand where none can be found."""

    host: str
    name: str
    verdict: Verdict | None = None
    old_digest: str | None = None
    new_digest: str | None = None
    changes: tuple[Change, ...] = ()
    path: str | None = None
    new_paths: tuple[str, ...] = ()
    accepted_run: str | None
    run_started_at: str | None
    reason: str | None
    """Why there is nothing to compare with."""


@dataclass(frozen=True, kw_only=True)
class SinceAccepted(Record):
    workflows: tuple[Since, ...]
