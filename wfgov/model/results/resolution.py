"""Which file runs under each name: `wfgov list`."""

from dataclasses import dataclass

from wfgov.model.choices import ScopeName, Status
from wfgov.model.results import Record


@dataclass(frozen=True, kw_only=True)
class Candidate(Record):
    host: str
    name: str
    scope: ScopeName
    path: str | None
    """None for a workflow inside the host."""
    status: Status
    reason: str
    line: int | None
    """Of the fault that the reason tells of, if it has one."""
    in_doubt: bool
    """Whether the host may judge the file otherwise. The reason says why."""


@dataclass(frozen=True, kw_only=True)
class Resolution(Record):
    workflows: tuple[Candidate, ...]
