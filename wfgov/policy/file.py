"""The policy file, as it is written. Only parsing needs it, so a hook seldom loads it."""

# ruff: noqa: RUF009 - the defaults are frozen
from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from wfgov.model.permissions import Capability
from wfgov.policy.schema import (
    EvaluationTable,
    GateTable,
    Level,
    LimitsTable,
    Preset,
    Require,
    ReviewsTable,
    RunsTable,
    SetupTable,
    Table,
    Waiver,
)


@dataclass(frozen=True)
class Identity(Table):
    """A Sigstore identity. Both parts must match exactly."""

    issuer: str
    subject: str
    retired: bool = False


@dataclass(frozen=True)
class Signer(Table):
    """One person or bot, who counts once whichever key they use."""

    keys: tuple[str, ...] = ()
    retired_keys: tuple[str, ...] = ()
    identities: tuple[Identity, ...] = ()
    admin: bool = False
    accounts: tuple[str, ...] = ()


@dataclass(frozen=True)
class ApprovalTable(Table):
    """Which revisions need approval, and by how many signers."""

    require: Require | None = None
    threshold: int | None = None
    capability: dict[Capability, int] = field(default_factory=dict)
    not_author: bool | None = None


@dataclass(frozen=True)
class PolicyFile(Table):
    """A wfgov policy."""

    version: Literal[1]
    project: str | None = None
    extends: Preset = "baseline"
    pin: tuple[str, ...] = ()
    include: tuple[str, ...] = ()
    pin_setup: bool | None = None
    project_signers: bool = False
    signers: dict[str, Signer] = field(default_factory=dict)
    approval: ApprovalTable = ApprovalTable()
    reviews: ReviewsTable | None = None
    limits: LimitsTable = LimitsTable()
    setup: SetupTable = SetupTable()
    rules: dict[str, Level] = field(default_factory=dict)
    exceptions: tuple[Waiver, ...] = ()
    gate: GateTable = GateTable()
    runs: RunsTable = RunsTable()
    evaluation: EvaluationTable = EvaluationTable()
