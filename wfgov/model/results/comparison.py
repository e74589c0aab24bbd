"""What changed between two revisions: `wfgov diff`."""

from dataclasses import dataclass, field

from wfgov.model.permissions.change import ChangeKind, Verdict
from wfgov.model.results import Record
from wfgov.model.setup import PowerKind


@dataclass(frozen=True, kw_only=True)
class Change(Record):
    kind: ChangeKind
    effect: Verdict
    message: str
    """The summary and the detail, joined."""
    path: str
    line: int | None
    word_diff: str | None
    """Of instructions, as `git diff --word-diff` writes it: [-removed-] and {+added+}."""
    summary: str
    detail: str


@dataclass(frozen=True, kw_only=True)
class Difference(Record):
    host: str
    name: str
    verdict: Verdict
    old_digest: str | None
    new_digest: str | None
    changes: tuple[Change, ...]
    path: str
    new_paths: tuple[str, ...]
    """The files of the new revision."""


@dataclass(frozen=True, kw_only=True)
class SetupChange(Record):
    kind: PowerKind
    effect: Verdict
    message: str
    path: str
    line: int
    """For a power that is gone, that of the nearest of its kind, or 1."""
    details: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class SetupDifference(Record):
    verdict: Verdict = "unchanged"
    changes: tuple[SetupChange, ...] = ()
    """Gains first."""


@dataclass(frozen=True, kw_only=True)
class Comparison(Record):
    workflows: tuple[Difference, ...]
    setup: SetupDifference = field(default_factory=SetupDifference)
