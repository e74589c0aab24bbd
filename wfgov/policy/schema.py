"""The tables of a policy that are applied as written. A value of None is left to the preset."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import date
from typing import Any, ClassVar, Literal

from wfgov.model.choices import Severity
from wfgov.model.permissions import Capability
from wfgov.model.setup import GrantingKind, Risk
from wfgov.support.compared import Compared

Level = Literal[Severity, "off"]
Require = Literal["every-revision", "expansions", "nothing"]
Preset = Literal["advisory", "baseline", "strict", "read-only"]


class Table(Compared):
    __pydantic_config__: ClassVar[dict[str, Any]] = {"extra": "forbid"}


@dataclass(frozen=True, eq=False, repr=False)
class Limits(Table):
    """What no approval can allow."""

    max_calls: int | None = None
    forbid: tuple[Capability, ...] | None = None
    isolate: tuple[Capability, ...] | None = None
    models: tuple[str, ...] | None = None
    agent_types: tuple[str, ...] | None = None


@dataclass(frozen=True, eq=False, repr=False)
class LimitsTable(Limits):
    """Limits for every workflow, and ones that replace them for a name or a pattern of names."""

    workflow: dict[str, Limits] = field(default_factory=dict)


@dataclass(frozen=True, eq=False, repr=False)
class SetupTable(Table):
    """What the set-up may not hold, whoever approves it."""

    forbid: tuple[Literal[GrantingKind, Risk], ...] | None = None
    servers: tuple[str, ...] | None = None
    marketplaces: tuple[str, ...] | None = None


@dataclass(frozen=True, eq=False, repr=False)
class ReviewsTable(Table):
    """Whose approving review on the forge counts as an approval."""

    approvers: tuple[str, ...] = ()
    code_owners: bool = False


@dataclass(frozen=True, eq=False, repr=False)
class GateTable(Table):
    """What the hook in a host does with a launch that is not an approved revision."""

    outside: Literal["allow", "ask", "refuse"] = "allow"
    drafts: bool = True


@dataclass(frozen=True, eq=False, repr=False)
class RunsTable(Table):
    """What a receipt may show of one run."""

    max_tokens: int | None = None
    max_retries: int | None = None


@dataclass(frozen=True, eq=False, repr=False)
class EvaluationTable(Table):
    """The share of seeded defects that a workflow, or a pattern of names, must catch."""

    min_recall: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True, eq=False, repr=False)
class Waiver(Table):
    """Sets one rule aside for some workflows, until a date."""

    rule: str
    workflow: str
    reason: str
    expires: date
