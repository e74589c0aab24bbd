"""Chooses a recorded run, drafts its receipt, and signs that."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal, NamedTuple

from wfgov.actions.receipt import junit
from wfgov.actions.receipt.excess import unchecked_caps
from wfgov.actions.receipt.joining import receipt_of
from wfgov.actions.receipt.matching import Match, Places, match
from wfgov.actions.signers import Signatory, governing_trust
from wfgov.attest.statements import Statement
from wfgov.hosts.known import HOSTS
from wfgov.hosts.records import digest
from wfgov.model.digests import File
from wfgov.model.permissions.wording import listed
from wfgov.model.receipts import Outcomes, Receipt
from wfgov.model.results.signing import Stored
from wfgov.model.runs import Recorded, Run
from wfgov.policy.trust import Trust
from wfgov.project.workspace import Workspace
from wfgov.support.clock import signing_time
from wfgov.support.errors import WfgovError
from wfgov.tree import UnreadableError
from wfgov.tree.disk import read_file


class Assessment(NamedTuple):
    """What someone adds to the host's records of a run."""

    decision: Literal["accept", "reject"] | None = None
    rejected_findings: Sequence[str] = ()
    junit_reports: Sequence[Path] = ()


class Draft(NamedTuple):
    """A receipt that is not signed."""

    receipt: Receipt
    subjects: tuple[File, ...]
    trust: Trust | None


def draft(
    workspace: Workspace,
    target: str | None,
    host: str | None,
    assessment: Assessment,
    to_sign: bool = False,
) -> Draft:
    """The receipt of a run, given by its id, the start of that, or its workflow's name."""
    tests = tuple(map(_outcomes, assessment.junit_reports))
    host, recorded, run = _choose(workspace, host, target)
    trust = governing_trust(workspace, to_sign)
    places = Places(workspace.git, workspace.at, (workspace.work, workspace.here), workspace.pins)
    matched = match(host, run, places, trust)
    receipt = replace(
        receipt_of(host, recorded, run, matched, trust, signing_time()),
        decision=assessment.decision,
        rejected_findings=tuple(map(digest, dict.fromkeys(assessment.rejected_findings))),
        tests=tests,
    )
    return Draft(receipt, _subjects(receipt, matched), trust)


def sign(drafted: Draft, signatory: Signatory) -> Stored:
    return signatory.sign([Statement(drafted.subjects, drafted.receipt)])


def is_within_bounds(drafted: Draft) -> bool:
    """Whether the run kept to its grants and caps. An error if the records cannot tell."""
    receipt, trust = drafted.receipt, drafted.trust
    if receipt.excess:
        return False
    if trust and (unchecked := list(unchecked_caps(receipt, trust.policies))):
        raise WfgovError(
            "; ".join(unchecked),
            "The host's records lack the figure, so judge the run's cost by hand.",
        )
    return True


def _outcomes(report: Path) -> Outcomes:
    try:
        return junit.outcomes(str(report), read_file(report))
    except UnreadableError as error:
        raise WfgovError(f"{report} {error}", "Give --junit a JUnit XML file.") from None


def _choose(
    workspace: Workspace, host: str | None, target: str | None
) -> tuple[str, Recorded, Run]:
    """The latest run that the target can mean, with its host."""
    tree, computer = workspace.here.view
    assert computer
    found = [(x, run) for x in ([host] if host else HOSTS) for run in HOSTS[x].runs(tree, computer)]
    if not found:
        raise WfgovError(
            "no run of this project is recorded on this machine",
            "Run it in the folder, and as the user, that ran the workflow.",
        )
    found.sort(key=lambda x: (x[1].started_at or x[1].last_written or "", x[1].id), reverse=True)
    exact = [x for x in found if target in (None, x[1].id)]
    for owner, recorded in exact or found:
        run = recorded.read()
        if exact or target in (run.name, f"{owner}:{run.name}"):
            return owner, recorded, run
    close = [x for x in found if x[1].id.startswith(target or "")]
    if len(close) == 1:
        return *close[0], close[0][1].read()
    raise WfgovError(
        f"{target} is the start of several runs' ids" if close else f"there is no run of {target}",
        f"Try {listed([x.id for _, x in (close or found)[:5]], 'or')}.",
    )


def _subjects(receipt: Receipt, matched: Match | None) -> tuple[File, ...]:
    """The revision's files, or a stand-in: a statement needs a subject."""
    if matched:
        return matched.revision.files
    if receipt.script_sha256:
        return (File("script", receipt.script_sha256),)
    return (File("run", digest(receipt.run_id)),)
