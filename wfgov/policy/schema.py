"""The policy file, as it is written. A value of None is left to the preset."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import date
from typing import Any, ClassVar, Literal

from wfgov.permissions import Capability

Severity = Literal["error", "warning", "note"]
Require = Literal["every-revision", "expansions", "nothing"]
Preset = Literal["advisory", "baseline", "strict", "read-only"]


class _Table:
    __pydantic_config__: ClassVar[dict[str, Any]] = {"extra": "forbid"}


@dataclass(frozen=True)
class Identity(_Table):
    """A Sigstore identity. Both parts must match exactly."""

    issuer: str
    subject: str
    retired: bool = False


@dataclass(frozen=True)
class Signer(_Table):
    """One person or bot, who counts once whichever key they use."""

    keys: tuple[str, ...] = ()
    retired_keys: tuple[str, ...] = ()
    identities: tuple[Identity, ...] = ()
    admin: bool = False
    accounts: tuple[str, ...] = ()


@dataclass(frozen=True)
class ApprovalTable(_Table):
    """Which revisions need approval, and by how many signers."""

    require: Require | None = None
    threshold: int | None = None
    capability: dict[Capability, int] = field(default_factory=dict)
    not_author: bool | None = None


@dataclass(frozen=True)
class Limits(_Table):
    """What no approval can allow."""

    max_calls: int | None = None
    forbid: tuple[Capability, ...] | None = None
    isolate: tuple[Capability, ...] | None = None
    models: tuple[str, ...] | None = None
    agent_types: tuple[str, ...] | None = None


@dataclass(frozen=True)
class LimitsTable(Limits):
    """Limits for every workflow, and ones that replace them for a name or a pattern of names."""

    workflow: dict[str, Limits] = field(default_factory=dict)


@dataclass(frozen=True)
class GateTable(_Table):
    """What the hook in a host does with a launch that is not an approved revision."""

    outside: Literal["allow", "ask", "refuse"] = "allow"
    drafts: bool = True


@dataclass(frozen=True)
class RunsTable(_Table):
    """What a receipt may show of one run."""

    max_tokens: int | None = None
    max_retries: int | None = None


@dataclass(frozen=True)
class EvaluationTable(_Table):
    """The share of seeded defects that a workflow, or a pattern of names, must catch."""

    min_recall: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Waiver(_Table):
    """Sets one rule aside for some workflows, until a date."""

    rule: str
    workflow: str
    reason: str
    expires: date


@dataclass(frozen=True)
class PolicyFile(_Table):
    """A wfgov policy."""

    version: Literal[1]
    project: str | None = None
    extends: Preset = "baseline"
    pin: tuple[str, ...] = ()
    pin_setup: bool | None = None
    project_signers: bool = False
    signers: dict[str, Signer] = field(default_factory=dict)
    approval: ApprovalTable = ApprovalTable()
    limits: LimitsTable = LimitsTable()
    rules: dict[str, Literal["error", "warning", "note", "off"]] = field(default_factory=dict)
    exceptions: tuple[Waiver, ...] = ()
    gate: GateTable = GateTable()
    runs: RunsTable = RunsTable()
    evaluation: EvaluationTable = EvaluationTable()
