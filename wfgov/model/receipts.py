"""The predicate of a receipt: what one run did, as its signer's machine recorded it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar, Literal

from wfgov.model.kinds import Kind


@dataclass(frozen=True)
class Agent:
    """One logical call, with its retries."""

    label: str | None = None
    model: str | None = None
    """The model that answered."""
    tokens: int | None = None
    capabilities: tuple[str, ...] | None = None
    """What the tools that it was offered amount to."""
    tools: tuple[str, ...] | None = None
    capabilities_used: tuple[str, ...] | None = None
    tools_used: tuple[str, ...] | None = None
    requested_model: str | None = None
    agent_type: str | None = None
    isolation: Literal["none", "worktree"] | None = None
    status: str | None = None
    physical_calls: int | None = None
    prompt_sha256: str | None = None
    output_sha256: str | None = None
    capabilities_tried: tuple[str, ...] | None = None
    """Like those that it used, with the calls that failed or were refused."""
    tools_tried: tuple[str, ...] | None = None


@dataclass(frozen=True)
class Outcomes:
    """The test cases of one JUnit report."""

    sha256: str
    passed: int
    failed: int
    errors: int
    skipped: int


@dataclass(frozen=True)
class Receipt:
    """A statement about one run of a workflow. None stands for what the records do not say."""

    KIND: ClassVar[Kind] = Kind.RECEIPT

    project: str
    host: str
    name: str
    run_id: str
    signed_at: str
    revision: str | None = None
    """The digest of the revision that the run matches."""
    script_sha256: str | None = None
    status: str | None = None
    started_at: str | None = None
    host_version: str | None = None
    commit: str | None = None
    logical_calls: int | None = None
    physical_calls: int | None = None
    tokens: int | None = None
    decision: Literal["accept", "reject"] | None = None
    excess: tuple[str, ...] = ()
    """Where the run went beyond the revision or the policy."""
    missing: tuple[str, ...] = ()
    self_reported: bool = True
    path: str | None = None
    approval: str | None = None
    """How the revision stood when the receipt was made."""
    approved_by: tuple[str, ...] = ()
    logical_budget: int | None = None
    retries: int | None = None
    models: tuple[str, ...] = ()
    agents: tuple[Agent, ...] = ()
    arguments_sha256: str | None = None
    output_sha256: str | None = None
    rejected_findings: tuple[str, ...] = ()
    """Digests, since a finding is a part of the run's output."""
    tests: tuple[Outcomes, ...] = ()
