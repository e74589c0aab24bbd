"""Which gains of the set-up await someone's approval, and the statement that they then sign."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from wfgov.actions.summary.building import setup_sources
from wfgov.actions.summary.points import setup_points
from wfgov.actions.summary.records import Source, Summary
from wfgov.attest.statements import SetupApproval, ShownGain, Statement
from wfgov.model.digests import File
from wfgov.model.setup.diff import SetupChange
from wfgov.policy.rules.setup import sides_of
from wfgov.policy.situation import trust_of
from wfgov.policy.snapshot import Snapshot
from wfgov.project.workspace import Workspace
from wfgov.support.clock import signing_time


class SetupProposal(NamedTuple):
    """Gains that are up for approval."""

    gains: list[SetupChange]
    summary: Summary
    """The same, with the diffs of the scripts."""
    subjects: tuple[File, ...]
    already_approved: int
    """How many further gains have this signer's approval."""


def propose_setup(
    workspace: Workspace, commit: str | None, bases: Iterable[str | None], signer: str | None
) -> SetupProposal:
    """What a commit, or with None the work tree, gains against any of some bases.

    Each is compared as `check` would, so one approval serves the hook and the pull request.
    """
    change = workspace.at(commit) if commit else workspace.work
    waiting: dict[tuple[str, ...], SetupChange] = {}
    approved = set()
    sources: list[Source] = []
    for base in dict.fromkeys(bases):
        merged = base and workspace.merged(base, change, commit or workspace.head)
        situation = workspace.situation(base, merged or change)
        trust = trust_of(situation, situation.current or situation.proposed, workspace.work.bundles)
        sides = sides_of(situation.base.setup, situation.head.setup)
        for gain in sides.gains:
            standing = trust and trust.setup_standing(trust.policies[0], gain, sides.new)
            if standing and signer in standing.approvers:
                approved.add(gain.gain_ids)
            elif gain.gain_ids not in waiting:
                waiting[gain.gain_ids] = gain
                sources += setup_sources([gain], situation.base.tree, situation.head.tree)
    gains = list(waiting.values())
    shown = Summary(tuple(setup_points(gains, change.setup)), sources=tuple(dict.fromkeys(sources)))
    return SetupProposal(gains, shown, _subjects(change, gains), len(approved - waiting.keys()))


def _subjects(change: Snapshot, gains: list[SetupChange]) -> tuple[File, ...]:
    """The files that were shown. A statement needs a subject, so a deleted one has a stand-in."""
    stand_ins = {gain.power.path: gain.power.digest for gain in gains}
    return tuple(File(x, change.digest_of(x) or stand_ins[x]) for x in sorted(stand_ins))


def setup_approval_of(
    project: str, proposal: SetupProposal, note: str | None = None
) -> Statement[SetupApproval]:
    """The statement that approves the gains, not yet signed."""
    gains = tuple(
        ShownGain(each, gain.power.kind, gain.power.path)
        for gain in proposal.gains
        for each in gain.gain_ids
    )
    return Statement(proposal.subjects, SetupApproval(project, gains, signing_time(), note))
