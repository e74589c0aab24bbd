"""What someone must see before they approve a revision, and the statement that they then sign."""

from __future__ import annotations

from datetime import date
from typing import NamedTuple

from wfgov.actions.summary.building import summarise
from wfgov.actions.summary.records import Summary
from wfgov.actions.summary.sources import source
from wfgov.actions.survey import workflow_record
from wfgov.attest.outlines import outline_of
from wfgov.attest.statements import Approval, Statement, shown_grants
from wfgov.model.digests import content_digest
from wfgov.model.permissions.change import Change, ChangeKind
from wfgov.model.permissions.diff import compare
from wfgov.model.results import analysis
from wfgov.policy.ledger import Signed
from wfgov.policy.memos import analyser, sealed_memo
from wfgov.policy.situation import Situation
from wfgov.policy.snapshot import Snapshot
from wfgov.policy.trust import Trust
from wfgov.project.history import GitHistory
from wfgov.project.workspace import Workspace
from wfgov.support.clock import signing_time
from wfgov.tree import Tree
from wfgov.workflows.changes import Difference, difference
from wfgov.workflows.revision import Revision

_MAX_COMMITS = 40
_NOT_RECORDED: tuple[ChangeKind, ...] = (
    "instructions",
    "flow-added",
    "label",
    "scope-widened",
    "scope-narrowed",
    "regrouped",
    "doubt",
)
"""The kinds of change that an approval holds too little to tell."""


class LastApproved(NamedTuple):
    digest: str
    is_at_hand: bool
    """Whether its files could be compared, and not only what its approval records."""


class Proposal(NamedTuple):
    """A revision that is up for approval."""

    revision: Revision
    title: str
    workflow: analysis.Workflow
    """The revision as `show` gives it."""
    last: LastApproved | None
    summary: Summary
    """What changed since then. With no such revision, everything is new."""
    memo: str | None = None


def propose(
    workspace: Workspace, snapshot: Snapshot, revision: Revision, trust: Trust | None
) -> Proposal:
    """A revision with what changed since the last one that `trust` holds as approved."""
    approved = trust.approved_before(revision.key) if trust else []
    signed = next((x for x in approved if x.subjects != revision.files), None)
    if signed:
        summary, is_at_hand = _since(workspace, signed, revision, snapshot.tree)
        last = LastApproved(signed.predicate.revision, is_at_hand)
    else:
        summary, last = _as_new(workspace, revision, snapshot.tree), None
    pending = analysis.Approval(state="to be approved", approved_by=(), revoked=False)
    workflow = workflow_record(revision, pending, snapshot.uncovered(revision))
    return Proposal(revision, snapshot.title(revision), workflow, last, summary)


def approval_of(
    project: str,
    revision: Revision,
    last: LastApproved | None = None,
    authoring_model: str | None = None,
    note: str | None = None,
    memo: str | None = None,
) -> Statement[Approval]:
    """The statement that approves a revision, not yet signed."""
    permissions = revision.decided.value
    approval = Approval(
        project=project,
        host=revision.host,
        name=revision.name,
        revision=revision.digest,
        grants=shown_grants(permissions),
        actions=tuple(dict.fromkeys(action.kind for action in permissions.actions)),
        max_calls=permissions.max_calls,
        signed_at=signing_time(),
        replaces=last.digest if last else None,
        authoring_model=authoring_model,
        note=note,
        outline=outline_of(permissions),
        analyser=analyser() if memo else None,
        memo=memo,
    )
    return Statement(revision.files, approval)


def memo_of(snapshot: Snapshot, revision: Revision) -> str | None:
    """The memo for an approval of one of a snapshot's revisions, if it can have one."""
    # The rules that fill a memo ask for neither the history nor the date.
    return sealed_memo(revision, Situation(snapshot, snapshot, GitHistory(None, None), date.min))


def _as_new(workspace: Workspace, revision: Revision, tree: Tree) -> Summary:
    """All that a revision holds, and how its file differs from the base's, if that has one."""
    summary = summarise([difference(revision.key, None, revision)], None, None, tree)
    base = workspace.at(workspace.trusted_commit or workspace.head)
    path = revision.path
    if revision.is_outside or any(x.path == path for x in summary.sources):
        return summary
    if base.tree.obstacle(path) or base.digest_of(path) in (None, content_digest(revision.content)):
        return summary
    edit = source(path, base.tree.read(path), revision.content, is_workflow=True)
    return summary._replace(sources=(edit, *summary.sources))


def _since(
    workspace: Workspace, last: Signed[Approval], revision: Revision, tree: Tree
) -> tuple[Summary, bool]:
    """What changed since an approval, and whether the approved files were at hand."""
    if earlier := _from_history(workspace, last):
        old, old_tree = earlier
        return summarise([difference(revision.key, old, revision)], None, old_tree, tree), True
    if set(last.subjects) < set(revision.files):
        added = (x.path for x in revision.files if x not in last.subjects)
        covered = [Change("unchanged", "file", f"it now also covers {x}", None) for x in added]
        found = Difference(*revision.key, revision._replace(files=last.subjects), revision, covered)
        return summarise([found], None, None, tree), True
    # An approval records an action's kind, and not its target.
    actions = tuple(x._replace(target="") for x in revision.permissions.actions)
    current = revision.decided.value._replace(actions=tuple(dict.fromkeys(actions)))
    changes = compare(last.predicate.permissions, current)
    recorded = [change for change in changes if change.kind not in _NOT_RECORDED]
    edited = Change("unchanged", "source", "the workflow changed", None)
    found = Difference(*revision.key, None, revision, [*recorded, edited])
    return summarise([found], None, None, tree), False


def _from_history(workspace: Workspace, approval: Signed[Approval]) -> tuple[Revision, Tree] | None:
    """The revision that an approval is of, with its tree, if a recent commit holds it."""
    if workspace.git is None or workspace.head is None:
        return None
    script, *_ = subjects = approval.subjects
    tips = dict.fromkeys(filter(None, (workspace.head, workspace.trusted_commit)))
    paths = [
        approval.path,
        *(file.path for file in subjects if file.path in workspace.work.tree.paths),
    ]
    for commit in (*tips, *workspace.git.log(f"-{_MAX_COMMITS}", *tips, "--", *paths)):
        snapshot = workspace.at(commit)
        # The first subject's digest may be of a host's canonical bytes, so it is compared last.
        if snapshot.digest_of(script.path) and all(
            snapshot.digest_of(path) == sha256 for path, sha256 in subjects[1:]
        ):
            content, about = snapshot.tree.read(script.path), approval.predicate
            pins = tuple(file.path for file in subjects[1:])
            found = snapshot.revision(about.host, about.name, script.path, content, pins)
            if isinstance(found, Revision) and found.files == subjects:
                return found, snapshot.tree
    return None
