"""What wfgov signs. Each kind is an in-toto Statement v1 with a predicate of its own."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import (
    TYPE_CHECKING,
    Any,
    ClassVar,
    Generic,
    Literal,
    NamedTuple,
    TypeAlias,
    TypeVar,
    cast,
)

from wfgov.attest.outlines import Outline
from wfgov.model.digests import File
from wfgov.model.kinds import Kind
from wfgov.model.permissions import Action, ActionKind, Grant, Permissions, Spot, ordered
from wfgov.support.cache import remembered
from wfgov.support.compared import Compared

if TYPE_CHECKING:
    from wfgov.model.receipts import Receipt

STATEMENT_TYPE = "https://in-toto.io/Statement/v1"


@dataclass(frozen=True, eq=False, repr=False)
class ShownGrant(Compared):
    line: int
    label: str | None
    capabilities: tuple[str, ...]
    isolation: Literal["none", "worktree"]
    agent_types: tuple[str | None, ...]
    models: tuple[str | None, ...]
    max_calls: int | None
    exact: bool


@dataclass(frozen=True, eq=False, repr=False)
class Approval(Compared):
    """A signer accepts a revision, with the permissions that they were shown."""

    KIND: ClassVar[Kind] = Kind.APPROVAL

    project: str
    host: str
    name: str
    revision: str
    grants: tuple[ShownGrant, ...]
    actions: tuple[str, ...]
    max_calls: int | None
    signed_at: str
    replaces: str | None = None
    authoring_model: str | None = None
    note: str | None = None
    outline: Outline | None = None
    """Without it, the approval says nothing of any other revision."""
    analyser: str | None = None
    memo: str | None = None
    """What that build of wfgov found in the script; see policy/memos.py."""

    @property
    def permissions(self) -> Permissions:
        """What was approved, as far as it is recorded: with no prompt and no command."""
        grants = (
            Grant(
                Spot(shown.line),
                shown.label,
                shown.label or "",
                None,
                frozenset(shown.capabilities),
                shown.isolation == "worktree",
                shown.agent_types,
                shown.models,
                shown.max_calls,
                None if shown.exact else "it could not be worked out",
            )
            for shown in self.grants
        )
        # Another release may have stored a kind that this one lacks. It is only compared and shown.
        actions = (Action(cast(ActionKind, kind), "", Spot(1)) for kind in self.actions)
        return Permissions(tuple(grants), tuple(actions), self.max_calls)


@dataclass(frozen=True, eq=False, repr=False)
class ShownGain(Compared):
    id: str
    kind: str
    path: str


@dataclass(frozen=True, eq=False, repr=False)
class SetupApproval(Compared):
    """A signer accepts some gains of the set-up, each on its own."""

    KIND: ClassVar[Kind] = Kind.SETUP

    project: str
    gains: tuple[ShownGain, ...]
    signed_at: str
    note: str | None = None


@dataclass(frozen=True, eq=False, repr=False)
class ShownPower(Compared):
    id: str
    text: str


@dataclass(frozen=True, eq=False, repr=False)
class CopyApproval(Compared):
    """A signer accepts a workflow, a plugin's set-up or both by content, wherever a copy lies."""

    KIND: ClassVar[Kind] = Kind.COPY

    project: str
    name: str
    everywhere: bool
    """If not, it is for one project, and only for copies that lie outside its repository."""
    workflow: Approval | None
    pinned: tuple[str, ...]
    texts: tuple[tuple[str, str], ...]
    """The path and text of each subject that is not pinned. They are only for showing a diff."""
    setup: tuple[ShownPower, ...]
    signed_at: str
    note: str | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Revocation(Compared):
    """Withdraws a revision or a power of the set-up, every revision of a name, or a key."""

    KIND: ClassVar[Kind] = Kind.REVOCATION

    project: str
    target: Literal["revision", "name", "key"]
    reason: str
    signed_at: str
    host: str | None = None
    name: str | None = None
    revision: str | None = None
    key: str | None = None


@dataclass(frozen=True, eq=False, repr=False)
class PolicyChange(Compared):
    """An admin accepts the step from one policy to the next, each given by its digest."""

    KIND: ClassVar[Kind] = Kind.POLICY_CHANGE

    project: str
    previous: str
    policy: str
    signed_at: str


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Compared):
    """How a revision did on a set of seeded defects."""

    KIND: ClassVar[Kind] = Kind.EVALUATION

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

    @property
    def recall(self) -> float:
        return self.caught / max(1, self.caught + self.missed)


Predicate: TypeAlias = (
    "Approval | SetupApproval | CopyApproval | Revocation | PolicyChange | Receipt | Evaluation"
)
P = TypeVar(
    "P", Approval, SetupApproval, CopyApproval, Revocation, PolicyChange, "Receipt", Evaluation
)


def predicate_classes() -> dict[str, type]:
    """The record of each kind, by its predicate type."""
    # About 4 ms, which judging a change seldom needs.
    from wfgov.model.receipts import Receipt

    kinds = Approval, SetupApproval, CopyApproval, Revocation, PolicyChange, Receipt, Evaluation
    return {x.KIND: x for x in kinds}


class Statement(NamedTuple, Generic[P]):
    subjects: tuple[File, ...]
    predicate: P


def shown_grants(permissions: Permissions) -> tuple[ShownGrant, ...]:
    return tuple(
        ShownGrant(
            grant.spot.line,
            grant.label,
            tuple(ordered(grant.capabilities)),
            grant.isolation,
            grant.agent_types,
            grant.models,
            grant.max_calls,
            grant.exact,
        )
        for grant in permissions.grants
    )


def encode(subjects: Iterable[File], predicate: Predicate) -> bytes:
    statement = {
        "_type": STATEMENT_TYPE,
        "subject": [{"name": path, "digest": {"sha256": sha256}} for path, sha256 in subjects],
        "predicateType": predicate.KIND,
        "predicate": asdict(predicate),
    }
    return json.dumps(statement, separators=(",", ":")).encode()


def decode(payload: bytes, kind: type[P]) -> Statement[P] | None:
    """The statement in a payload; None unless it is well formed and of this kind."""
    return remembered(kind.KIND, payload, lambda: _decode(payload, kind))


def _decode(payload: bytes, kind: type[P]) -> Statement[P] | None:
    # It loads pydantic, which only a miss of the cache needs.
    from wfgov.support.validation import adapter

    try:
        data: Any = json.loads(payload)
        if (data["_type"], data["predicateType"]) != (STATEMENT_TYPE, kind.KIND):
            return None
        subjects = tuple(File(item["name"], item["digest"]["sha256"]) for item in data["subject"])
        predicate = adapter(cast(Any, kind)).validate_json(
            json.dumps(data["predicate"]), strict=True
        )
    except (ValueError, KeyError, TypeError, RecursionError):
        return None
    well_formed = subjects and all(isinstance(part, str) for file in subjects for part in file)
    return Statement(subjects, predicate) if well_formed else None
