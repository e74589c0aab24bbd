"""Whether workflows may run: `wfgov verify`."""

from dataclasses import dataclass

from wfgov.model.results import Record
from wfgov.model.results.findings import Finding
from wfgov.model.results.identity import File


@dataclass(frozen=True, kw_only=True)
class Verified(Record):
    """The verdict on one name or file."""

    host: str
    name: str
    path: str | None
    """None, like the digest and the state, for a file that does not load."""
    digest: str | None
    files: tuple[File, ...]
    verified: bool
    approved_by: tuple[str, ...]
    """They may be fewer than the policy requires."""
    revoked: bool
    title: str
    """The name, with as much more as tells it from the project's other workflows."""
    state: str | None
    """Its approval in words, for people."""


@dataclass(frozen=True, kw_only=True)
class Verification(Record):
    workflows: tuple[Verified, ...]
    findings: tuple[Finding, ...]
    passed: bool
    """Whether every workflow is verified."""
