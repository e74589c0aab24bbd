"""What the rules found: `wfgov check`."""

from dataclasses import dataclass

from wfgov.model.choices import Severity
from wfgov.model.results import Record


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Excerpt(Record):
    """A finding's line in three parts. Each is cut short if it is long."""

    before: str
    marked: str
    after: str
    label: str
    """Goes beside the marked text."""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Finding(Record):
    """One thing that a rule holds against a file."""

    rule: str
    severity: Severity
    workflow: str | None
    host: str | None
    path: str
    line: int
    message: str
    notes: tuple[str, ...]
    column: int | None
    """None if it is about the file or the line as a whole."""
    excerpt: Excerpt | None
    fingerprint: str
    """Stays the same when lines are added above the finding."""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Report(Record):
    """The verdict on a change."""

    findings: tuple[Finding, ...]
    """Errors first."""
    passed: bool
    """Whether no finding is an error."""
    analysed: int
    not_analysed: int
    notes: tuple[str, ...]
