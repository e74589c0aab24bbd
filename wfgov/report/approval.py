"""Shows someone what they are about to approve."""

from __future__ import annotations

from collections.abc import Iterator

from wfgov.actions.approval import Proposal
from wfgov.actions.summary.records import Source, Summary
from wfgov.report import summary, workflow
from wfgov.report.terminal import bold, clean, wrapped

_NO_COMMIT = (
    "That revision is in no commit here, so its source and instructions cannot be compared, "
    "nor its tools' scopes."
)


def presentation(
    proposal: Proposal, seen: set[Source] | None = None, fold: bool = False
) -> Iterator[str]:
    """What is new in a revision, and then the whole of it. See `summary.render` for the options."""
    title, last = clean(proposal.title), proposal.last
    if last is None:
        yield bold(f"{title}: no earlier revision is approved.")
    else:
        yield bold(f"{title}: since the last approved revision, {last.digest[:12]}.")
        yield from () if last.is_at_hand else wrapped(_NO_COMMIT, "", "")
    yield ""
    yield from summary.render(proposal.summary, seen, fold)
    yield from workflow.render(proposal.workflow)
    yield ""


def setup_presentation(setup: Summary, seen: set[Source] | None = None) -> Iterator[str]:
    yield from (bold("The set-up"), "")
    yield from summary.render(setup, seen)
