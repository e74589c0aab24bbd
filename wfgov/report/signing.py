"""What was signed, and what signing makes public."""

from __future__ import annotations

from collections.abc import Sequence

from wfgov.model.permissions.wording import counted, listed
from wfgov.model.results.signing import Stored
from wfgov.report.terminal import clean
from wfgov.support.shell import staging

PUBLIC_RECORD = (
    "Sigstore's log keeps this for good, and anyone who can read the log can see it: your "
    "identity (for a CI job, also its repository and commit), the project's name, the workflows' "
    "names, the paths and digests of their files, each step's label, line, agent type, model and "
    "capabilities, the kinds of gain in the set-up, and any note or reason. "
    "Prompts and source text are never sent."
)
PUBLIC_RECEIPT = (
    "For a receipt it also keeps every field that --format json shows, such as tools, tokens, "
    "test counts and the decision."
)
_MOST_NAMED = 5


def workflows(titles: Sequence[str]) -> str:
    """A few workflows by name, or many by their number."""
    return listed(list(titles)) if len(titles) <= _MOST_NAMED else counted(len(titles), "workflow")


def render_stored(stored: Stored, what: str) -> str:
    """One line on what was signed. `what` starts it, such as `Approved review`."""
    if not stored.attestations:
        return "Nothing was signed."
    files = counted(len(stored.attestations), "attestation")
    return clean(f"{what} as {stored.signer or ''}. To commit {files}: {staging()}")
