"""What `wfgov.api` returns. Each field is the JSON output's field of the same name."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, NoReturn

from wfgov.model.choices import ScopeName, Severity, Status
from wfgov.model.permissions import Capability
from wfgov.model.permissions.diff import Verdict


class _Result:
    def __bool__(self) -> NoReturn:
        # `if check(...)` would otherwise pass every change.
        raise TypeError(f"{type(self).__name__} is neither true nor false; test one of its fields")


@dataclass(frozen=True, kw_only=True)
class Candidate(_Result):
    host: str
    name: str
    scope: ScopeName
    path: str | None
    """None for a workflow inside the host."""
    status: Status
    reason: str


@dataclass(frozen=True, kw_only=True)
class Resolution(_Result):
    workflows: tuple[Candidate, ...]


@dataclass(frozen=True, kw_only=True)
class File(_Result):
    path: str
    sha256: str


@dataclass(frozen=True, kw_only=True)
class Scope(_Result):
    """How far a step's capabilities reach, as rules such as `Bash(git:*)`."""

    tools: tuple[str, ...]
    """`*` stands for every tool that its capabilities allow."""
    denied: tuple[str, ...]
    guards: tuple[str, ...]
    """Hooks that can refuse a call."""


@dataclass(frozen=True, kw_only=True)
class Grant(_Result):
    """One step in one calling context."""

    line: int
    label: str | None
    capabilities: tuple[Capability, ...]
    isolation: Literal["none", "worktree"]
    agent_type: str | None
    model: str | None
    max_calls: int | None
    """None if the workflow does not limit them."""
    exact: bool
    reason: str | None
    """Why it is not exact."""
    path: str | None
    """None if the step is in the workflow's own file."""
    scopes: tuple[Scope, ...]
    """Any one of these applies to a call."""


@dataclass(frozen=True, kw_only=True)
class Action(_Result):
    """Something that the workflow does itself, with no agent."""

    kind: str
    target: str
    line: int


@dataclass(frozen=True, kw_only=True)
class Permissions(_Result):
    capabilities: tuple[Capability, ...]
    exact: bool
    max_calls: int | None
    grants: tuple[Grant, ...]
    actions: tuple[Action, ...]


@dataclass(frozen=True, kw_only=True)
class Approval(_Result):
    state: str
    """In words, for people."""
    approved_by: tuple[str, ...]
    """They may be fewer than the policy requires."""
    revoked: bool


@dataclass(frozen=True, kw_only=True)
class Workflow(_Result):
    host: str
    name: str
    path: str
    digest: str
    files: tuple[File, ...]
    notes: tuple[str, ...]
    permissions: Permissions
    status: Status | None
    """None for a file that was given by its path."""
    approval: Approval
    not_covered: tuple[str, ...]
    """Files that its agents take in or are told of, and that no approval covers."""


@dataclass(frozen=True, kw_only=True)
class Analysis(_Result):
    workflows: tuple[Workflow, ...]
    errors: tuple[str, ...]
    """One for each of the project's workflows that could not be analysed."""


@dataclass(frozen=True, kw_only=True)
class Change(_Result):
    kind: str
    effect: Verdict
    message: str
    path: str
    line: int | None
    word_diff: str | None


@dataclass(frozen=True, kw_only=True)
class Difference(_Result):
    host: str
    name: str
    verdict: Verdict
    old_digest: str | None
    new_digest: str | None
    changes: tuple[Change, ...]


@dataclass(frozen=True, kw_only=True)
class Comparison(_Result):
    workflows: tuple[Difference, ...]


@dataclass(frozen=True, kw_only=True)
class Finding(_Result):
    rule: str
    severity: Severity
    workflow: str | None
    host: str | None
    path: str
    line: int
    column: int | None
    message: str
    notes: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Report(_Result):
    passed: bool
    """Whether no finding is an error."""
    findings: tuple[Finding, ...]
    analysed: int
    not_analysed: int
    notes: tuple[str, ...]
