"""How a revision did on seeded defects: `wfgov eval`."""

from dataclasses import dataclass

from wfgov.model.results import Record
from wfgov.model.results.identity import Identity


@dataclass(frozen=True, kw_only=True)
class FalseFinding(Record):
    path: str
    line: int | None
    message: str


@dataclass(frozen=True, kw_only=True)
class Scored(Identity):
    caught: tuple[str, ...]
    """The ids of defects, as in `missed`."""
    missed: tuple[str, ...]
    false_findings: tuple[FalseFinding, ...]
    recall: float
    min_recall: float | None


@dataclass(frozen=True, kw_only=True)
class Evaluations(Record):
    evaluations: tuple[Scored, ...]
    attestations: tuple[str, ...]
