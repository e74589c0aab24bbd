"""The result of an audit. Each field is the JSON output's field of that name, in this order.

Results are stored as jsonl and merged later, so a new field needs a default.
Dates are in UTC, in ISO 8601.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Literal, get_args

from wfgov.model.permissions import Capability
from wfgov.model.permissions.change import Verdict
from wfgov.model.receipts import Receipt
from wfgov.model.results.comparison import SetupChange
from wfgov.model.results.setup import Power

PolicyEventKind = Literal["adopted", "changed", "broken", "deleted"]
GainState = Literal[
    "approved", "not approved", "not required", "no policy", "merged, not signed", "reviewed"
]
ReasonKind = Literal[
    "revoked",
    "bypass",
    "gate-off",
    "any-command",
    "floating",
    "exposed",
    "hidden",
    "forbidden",
    "unapproved",
    "no-policy",
]
"""The gravest first."""
REASON_KINDS: tuple[ReasonKind, ...] = get_args(ReasonKind)


@dataclass(frozen=True, kw_only=True)
class Reason:
    """A fact about the main line's tip that calls for a fix."""

    kind: ReasonKind
    message: str
    path: str
    line: int = 1
    workflow: str | None = None
    advice: str
    """The fix, in a sentence."""
    command: str
    """The next step, in a work tree of the repository."""


@dataclass(frozen=True)
class Commit:
    commit: str
    date: str
    author: str


@dataclass(frozen=True, kw_only=True)
class PolicyEvent(Commit):
    """A commit of the main line that changed the policy."""

    kind: PolicyEventKind
    signed: bool
    signed_by: tuple[str, ...]
    signed_late: bool

    @property
    def is_unsigned(self) -> bool:
        """Whether it lacks signatures that it needs. A first policy has no admins before it."""
        return not self.signed and self.kind != "adopted"


@dataclass(frozen=True, kw_only=True)
class WorkflowEvent(Commit):
    """A commit that left a workflow with no revision."""

    kind: Literal["deleted", "unloadable"]
    reason: str | None


@dataclass(frozen=True, kw_only=True)
class Period:
    start: str = field(metadata={"alias": "from"})
    until: str | None
    """None while it lasts."""


@dataclass(frozen=True, kw_only=True)
class AuditedRevocation:
    by: str
    reason: str


@dataclass(frozen=True, kw_only=True)
class AuditedReview:
    """What the forge says of something that was merged without enough signatures."""

    source: Literal["forge"] = "forge"
    """Nobody has signed this, and the forge may say otherwise tomorrow."""
    covered: bool
    """Whether it had the approvals that it needed, once reviews are counted."""
    reviewed_by: tuple[str, ...] = ()
    requests: tuple[int, ...] = ()
    notes: tuple[str, ...] = ()
    """Why it is not covered."""


@dataclass(frozen=True, kw_only=True)
class AuditedRevision:
    """A revision, at the commit that made it."""

    digest: str
    script_sha256: str
    commit: str
    date: str
    author: str
    previous: str | None
    """The digest of the revision that the verdict compares it with."""
    verdict: Verdict
    changes: tuple[str, ...]
    expansions: tuple[str, ...]
    capabilities: tuple[Capability, ...]
    approved_by: tuple[str, ...]
    self_approved: bool
    self_approved_by: tuple[str, ...]
    revoked: bool
    revocation: AuditedRevocation | None
    on_main: bool
    reached_main: Commit | None
    unapproved_seconds: int | None
    """None if it never stood on the main line under a policy."""
    unapproved_periods: tuple[Period, ...]
    authoring_model: str | None
    authoring_model_source: Literal["signed", "claimed"] | None
    merged_unsigned: bool = False
    """It stood on the main line without enough signatures, while reviews counted."""
    review: AuditedReview | None = None
    """None unless the forge was asked about it."""


@dataclass(frozen=True, kw_only=True)
class AuditedStep:
    phase: str | None
    label: str | None
    capabilities: tuple[Capability, ...]
    isolation: Literal["none", "worktree"]
    max_calls: int | None
    models: tuple[str, ...] = ()
    """Those that it names. Without one it has the session's."""


@dataclass(frozen=True, kw_only=True)
class AuditedReceipt(Receipt):
    signer: str


@dataclass(frozen=True, kw_only=True)
class AuditedEvaluation:
    """The predicate of an evaluation, with its signer and its recall."""

    project: str
    host: str
    name: str
    revision: str
    defects_sha256: str
    findings_sha256: str
    caught: int
    missed: int
    false_findings: int
    signed_at: str
    signer: str
    recall: float


@dataclass(frozen=True, kw_only=True)
class SinceAccepted:
    """How the latest revision differs from that of the last accepted run."""

    run_id: str
    revision: str
    verdict: Verdict
    changes: tuple[str, ...]
    expansions: tuple[str, ...]


@dataclass(frozen=True)
class AnsweredQuestion:
    question: str
    answer: str


@dataclass(frozen=True, kw_only=True)
class AuditedWorkflow:
    host: str
    name: str
    path: str
    deleted: bool
    state: str
    """In words, such as `approved by ana`."""
    current: str | None
    """The digest of the main line's revision."""
    latest: str | None
    """The digest that the answers and the steps are about. None if the file never loaded."""
    revisions: tuple[AuditedRevision, ...]
    events: tuple[WorkflowEvent, ...]
    steps: tuple[AuditedStep, ...]
    evaluations: tuple[AuditedEvaluation, ...]
    receipts: tuple[AuditedReceipt, ...]
    tokens_per_accepted: float | None
    since_accepted: SinceAccepted | None
    answers: tuple[AnsweredQuestion, ...]
    capabilities: tuple[Capability, ...] = ()
    script_sha256: str | None = None
    revocation: AuditedRevocation | None = None
    """These three are the latest revision's."""
    fault: str | None = None
    """Why the main line's file does not load. It completes "This file ..."."""

    def with_latest(self) -> AuditedWorkflow:
        """With the fields that are the latest revision's, if that is among its revisions."""
        for x in reversed(self.revisions):
            if x.digest == self.latest:
                return replace(
                    self,
                    capabilities=x.capabilities,
                    script_sha256=x.script_sha256,
                    revocation=x.revocation,
                )
        return self


@dataclass(frozen=True, kw_only=True)
class AuditedPower(Power):
    revoked: bool
    revocation: AuditedRevocation | None
    source: str = ""
    """A server's command or URL, or where a plugin or marketplace comes from."""


@dataclass(frozen=True, kw_only=True)
class AuditedSetupChange(SetupChange):
    digest: str
    """That of the new power, or of the one that is gone."""
    state: GainState | None
    """None if it gains nothing."""
    approved_by: tuple[str, ...]
    approved_late: bool
    self_approved: bool
    self_approved_by: tuple[str, ...]
    review: AuditedReview | None = None


@dataclass(frozen=True, kw_only=True)
class SetupEvent(Commit):
    """A commit of the main line that gained or gave up power."""

    verdict: Verdict
    changes: tuple[AuditedSetupChange, ...]

    @property
    def unapproved(self) -> list[AuditedSetupChange]:
        return [x for x in self.changes if x.state == "not approved"]


@dataclass(frozen=True, kw_only=True)
class AuditedSetup:
    powers: tuple[AuditedPower, ...] = ()
    """At the main line's tip."""
    history: tuple[SetupEvent, ...] = ()
    unread_commits: int = 0
    """How many early commits, all from before any policy, the history leaves out."""

    @property
    def changes(self) -> list[AuditedSetupChange]:
        return [x for event in self.history for x in event.changes]

    @property
    def unapproved(self) -> list[AuditedSetupChange]:
        return [x for event in self.history for x in event.unapproved]

    @property
    def revoked(self) -> list[AuditedPower]:
        return [x for x in self.powers if x.revoked]

    @property
    def is_empty(self) -> bool:
        return not (self.powers or self.history)


@dataclass(frozen=True, kw_only=True)
class AuditedRepository:
    repository: str
    error: str | None
    next_step: str | None
    incomplete: bool
    incomplete_because: tuple[str, ...]
    main: str | None
    has_policy: bool
    policy_changes: tuple[PolicyEvent, ...]
    workflows: tuple[AuditedWorkflow, ...]
    setup: AuditedSetup | None = None
    """None if it was not audited: after an error, under `--name`, and by wfgov 0.2.0."""
    history: bool = True
    """False under `--now`: its workflows then have no revisions, events or answers."""
    audited_on: str | None = None
    """The day, in UTC."""
    options: str | None = None
    """A digest of all that shaped it, so that an audit resumes only from results like its own."""
    findings: tuple[Reason, ...] = ()
    """What the rules of `check` hold against the main line's tip."""
    reasons: tuple[Reason, ...] = ()
    """Why it has its rank, the gravest first. The findings are among them."""

    @property
    def known_setup(self) -> AuditedSetup:
        return self.setup or AuditedSetup()

    @property
    def has_ungoverned_setup(self) -> bool:
        return not self.has_policy and bool(self.known_setup.powers)

    @property
    def revisions(self) -> list[AuditedRevision]:
        return [x for workflow in self.workflows for x in workflow.revisions]

    @property
    def is_ungoverned(self) -> bool:
        """Whether its main line has workflows and no policy."""
        return not self.has_policy and any(x.current for x in self.workflows)


def not_audited(repository: str, error: str, next_step: str) -> AuditedRepository:
    return AuditedRepository(
        repository=repository,
        error=error,
        next_step=next_step,
        incomplete=False,
        incomplete_because=(),
        main=None,
        has_policy=False,
        policy_changes=(),
        workflows=(),
    )
