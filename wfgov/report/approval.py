"""Shows someone what they are about to approve."""

from __future__ import annotations

from collections.abc import Iterator
from typing import assert_never

from wfgov.actions.approval import AddedFiles, FullChanges, Proposal, RecordedChanges
from wfgov.model.permissions.wording import listed
from wfgov.report import differences, workflow
from wfgov.report.terminal import bold, clean, wrapped

_NO_COMMIT = (
    "That revision is in no commit here, so its instructions cannot be compared, "
    "nor its tools' scopes."
)


def presentation(proposal: Proposal) -> Iterator[str]:
    yield from workflow.render(proposal.workflow)
    yield ""
    if proposal.last is None:
        return
    yield bold(f"Since the last approved revision, {proposal.last.digest[:12]}:")
    match since := proposal.last.since:
        case FullChanges():
            yield from differences.render(since.difference)
        case RecordedChanges():
            yield from differences.render(since.difference)
            yield from wrapped(_NO_COMMIT, "  ", "  ")
        case AddedFiles():
            text = f"No file has changed, but it now also covers {listed(since.paths)}."
            yield from wrapped(clean(text), "  ", "  ")
        case _:
            assert_never(since)
    yield ""
