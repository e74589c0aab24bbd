"""What the audits of all repositories in one run have in common."""

from __future__ import annotations

from typing import Literal, NamedTuple

from wfgov.policy.situation import Organisation

SetupDepth = Literal["none", "governed", "all"]
"""How much of the set-up's history is read. "governed" includes the latest commits."""


class Settings(NamedTuple):
    main: str | None = None
    include: tuple[str, ...] = ()
    """Patterns for workflows that are kept where no host looks."""
    organisation: Organisation | None = None
    setup: SetupDepth = "governed"
    forge: dict[str, str] | None = None
    """The variables that name the forge, if it is to be asked for reviews."""
    is_alone: bool = True
    """Only one repository is audited, so the variables may name it too."""
    now: bool = False
    """Only each main line's tip is read."""
