"""What a host's own records say of a run, in terms that no host owns."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from wfgov.model.receipts import Agent


class Run(NamedTuple):
    """One run, as a host recorded it. None stands for what the records do not say."""

    name: str | None
    missing: list[str]
    script_sha256: str | None = None
    is_script: Callable[[bytes], bool] | None = None
    """Recognises the workflow's file, for a host that keeps its meaning and not its bytes."""
    status: str | None = None
    host_version: str | None = None
    commit: str | None = None
    logical_budget: int | None = None
    logical_calls: int | None = None
    physical_calls: int | None = None
    tokens: int | None = None
    agents: tuple[Agent, ...] = ()
    arguments_sha256: str | None = None
    output_sha256: str | None = None


class Recorded(NamedTuple):
    """A run that was found, and is read only if it is chosen."""

    id: str
    started_at: str | None
    """In UTC and of one width, so that it sorts as text."""
    read: Callable[[], Run]
    last_written: str | None = None
    """Places a run whose start is not recorded."""
