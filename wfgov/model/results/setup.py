"""What the set-up grants and restricts: `wfgov show --setup`."""

from dataclasses import dataclass

from wfgov.model.results import Record
from wfgov.model.setup import PowerKind, Risk


@dataclass(frozen=True, kw_only=True)
class Power(Record):
    host: str
    kind: PowerKind
    value: str
    """In words, with no secret."""
    path: str
    line: int
    digest: str
    """What `wfgov revoke` takes."""
    guards: bool
    """Whether it is a hook that can refuse a call, or a file that one needs."""
    risks: tuple[Risk, ...]
    not_followed: tuple[str, ...]
    """The parts of its command that may name files which are not covered."""


@dataclass(frozen=True, kw_only=True)
class Setup(Record):
    powers: tuple[Power, ...]
    """The gravest kinds first."""


@dataclass(frozen=True, kw_only=True)
class SetupAnalysis(Record):
    setup: Setup
