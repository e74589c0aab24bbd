"""What the audits of all repositories in one run have in common."""

from __future__ import annotations

from typing import NamedTuple

from wfgov.policy.situation import Organisation


class Settings(NamedTuple):
    main: str | None = None
    include: tuple[str, ...] = ()
    """Patterns for workflows that are kept where no host looks."""
    organisation: Organisation | None = None
    with_setup: bool = True
