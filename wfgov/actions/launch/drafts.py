"""Lets an author try a workflow that only lacks its approval."""

from __future__ import annotations

from datetime import UTC, datetime
from typing import NamedTuple

from wfgov.actions.approval import Proposal, approval_of, propose
from wfgov.actions.judgement import Judge
from wfgov.actions.launch import passes
from wfgov.actions.launch.answering import identity, ruling_on
from wfgov.actions.launch.subject import Launching, identify
from wfgov.hosts.hooks import HOOKED, Call
from wfgov.policy.trust import Trust
from wfgov.project import targets
from wfgov.project.workspace import Workspace
from wfgov.support import notes
from wfgov.support.errors import WfgovError


class Draft(NamedTuple):
    project: str
    launching: Launching
    proposal: Proposal


class NeedsNoPass(NamedTuple):
    name: str
    reason: str


def find_draft(workspace: Workspace, name: str) -> Draft | NeedsNoPass:
    """The draft that a name stands for. Raises if no pass could let it run."""
    judge = Judge(workspace)
    trust = _allowing_passes(workspace, judge.trust)
    found, _ = targets.find(workspace, judge.here, name)
    if found.host not in HOOKED:
        raise WfgovError(f"there is no gate for {found.host}, so {found.name} needs no pass")
    call = Call(str(workspace.cwd), "", "text", "", content=found.content)
    if found.is_outside or judge.here.holds(found.path):
        # Two files may have the same text.
        call = call._replace(by="path", source=str(workspace.root / found.path))
    launching = identify(found.host, call, judge.here, trust, workspace.pins)
    ruling, revision = ruling_on(workspace, judge, launching), launching.revision or found
    if ruling.is_draft:
        proposal = propose(workspace, judge.here, revision, trust)
        return Draft(trust.project or "", launching, proposal)
    if ruling.decision != "allow":
        raise WfgovError(f"no pass can cover {revision.name}: {ruling.reason}")
    return NeedsNoPass(revision.name, ruling.reason)


def give_pass(workspace: Workspace, draft: Draft) -> datetime:
    """Log and store a pass, and return when it ends."""
    revision = draft.proposal.revision
    notes.log({"event": "pass", **identity(workspace, revision.host, draft.launching)})
    _, approval = approval_of(draft.project, revision)
    return passes.give(workspace.root, revision, approval, datetime.now(UTC))


def _allowing_passes(workspace: Workspace, trust: Trust | None) -> Trust:
    if trust is None:
        raise WfgovError("this repository has no policy, so the gate stops nothing here")
    if not all(x.gate.drafts for x in trust.policies):
        raise WfgovError("the policy allows no passes: gate.drafts is false", "Get it approved.")
    if not passes.can_be_kept(workspace.root):
        raise WfgovError(
            f"{notes.folder()} is inside the repository", "Set XDG_STATE_HOME to another folder."
        )
    return trust
