"""An edit that leaves a workflow's steps with less: `wfgov tighten`."""

from dataclasses import dataclass

from wfgov.model.results import Record


@dataclass(frozen=True, kw_only=True)
class TightenedStep(Record):
    id: str
    title: str
    path: str
    line: int
    tightened: bool
    lost: tuple[str, ...]
    capabilities: tuple[str, ...]
    """What it holds after the edit."""
    runs: int | None
    """How many runs show what it uses. None if the edit does not rest on runs."""
    reason: str | None
    """Why it is left alone."""


@dataclass(frozen=True, kw_only=True)
class Tightening(Record):
    host: str
    name: str
    path: str
    runs: int | None
    """How many whole runs of this revision are recorded. None if the edit does not rest on runs."""
    other_runs: int | None
    """Runs of another revision, or with gaps. They can keep a power, and take none away."""
    steps: tuple[TightenedStep, ...]
    files: tuple[str, ...]
    patch: str
    masked: bool
    """Something in the patch looked like a secret and is left out, so it does not apply."""
    written: bool
    notes: tuple[str, ...]
    """What the host enforces, and what it does not."""
