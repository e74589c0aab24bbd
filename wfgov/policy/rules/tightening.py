"""The command that a finding about too wide a step suggests."""

from __future__ import annotations

from collections.abc import Sequence

from wfgov.hosts.known import HOSTS
from wfgov.model.permissions import Grant
from wfgov.policy.situation import Case
from wfgov.support.shell import suggested, word
from wfgov.workflows.revision import Revision

_MAX_STEPS = 8


def to_read_only(revision: Revision, case: Case, grants: Sequence[Grant]) -> list[str]:
    """A note with the command that narrows some steps; none where it is sure to be refused."""
    ids = [x.id for x in grants if "write" in x.capabilities and x.exact and not x.spot.path]
    if not (ids and hasattr(HOSTS[revision.host], "narrower")):
        return []
    steps = " ".join(f"--step {word(x, 'ID')}" for x in ids[:_MAX_STEPS])
    command = suggested("tighten", case.title_of(revision), options=f"{steps} --to read-only")
    return [f"if {'they only read' if ids[1:] else 'it only reads'}, run: {command}"]
