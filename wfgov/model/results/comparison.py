"""What changed between two revisions: `wfgov diff`."""

from dataclasses import dataclass

from wfgov.model.permissions.change import ChangeKind, Verdict
from wfgov.model.results import Record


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
class Comparison(Record):
    workflows: tuple[Difference, ...]
