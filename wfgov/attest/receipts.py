"""The predicate of a receipt: what one run did, as its signer's machine recorded it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Receipt:
    """None stands for what the records do not say."""

    project: str
    host: str
    name: str
    run_id: str
    signed_at: str
    revision: str | None = None
    """The digest of the revision that the run matches."""
    script_sha256: str | None = None
    status: str | None = None
    started_at: str | None = None
    host_version: str | None = None
    commit: str | None = None
    logical_calls: int | None = None
    physical_calls: int | None = None
    tokens: int | None = None
    decision: Literal["accept", "reject"] | None = None
    excess: tuple[str, ...] = ()
    """Where the run went beyond the revision or the policy."""
    missing: tuple[str, ...] = ()
    self_reported: bool = True
