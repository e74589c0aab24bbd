"""One thing that an edit does to a workflow, and the verdict on several."""

from collections.abc import Iterable
from typing import Literal, NamedTuple, Protocol

from wfgov.model.permissions import Grant, Spot

Verdict = Literal["expanded", "narrowed", "unchanged"]
ChangeKind = Literal[
    "workflow-added",
    "workflow-removed",
    "unloadable",
    "source",
    "file",
    "step-added",
    "step-removed",
    "regrouped",
    "capability-gained",
    "capability-lost",
    "isolation-gained",
    "isolation-lost",
    "scope-widened",
    "scope-narrowed",
    "exactness-gained",
    "exactness-lost",
    "calls",
    "calls-increased",
    "calls-decreased",
    "action-added",
    "action-removed",
    "agent-type",
    "model",
    "label",
    "instructions",
    "flow-added",
    "doubt",
]


class Change(NamedTuple):
    effect: Verdict
    kind: ChangeKind
    message: str
    spot: Spot | None
    """In the new revision."""
    was: str = ""
    """What stood at the spot before."""
    detail: str = ""
    grant: Grant | None = None
    texts: tuple[str, str] | None = None
    """Instructions, before and after."""


class Effective(Protocol):
    @property
    def effect(self) -> Verdict: ...


def verdict(changes: Iterable[Effective]) -> Verdict:
    effects = {change.effect for change in changes}
    return (
        "expanded"
        if "expanded" in effects
        else "narrowed"
        if "narrowed" in effects
        else "unchanged"
    )
