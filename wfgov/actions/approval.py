"""What someone must see before they approve a revision, and the statement that they then sign."""

from __future__ import annotations

from typing import NamedTuple

from wfgov.actions.diff import difference_record
from wfgov.actions.survey import workflow_record
from wfgov.attest.outlines import outline_of
from wfgov.attest.statements import Approval, Statement, shown_grants
from wfgov.model.permissions.change import ChangeKind
from wfgov.model.permissions.diff import compare
from wfgov.model.results import analysis, comparison
from wfgov.policy.ledger import Signed
from wfgov.policy.snapshot import Snapshot
from wfgov.policy.trust import Trust
from wfgov.project.workspace import Workspace
from wfgov.support.clock import signing_time
from wfgov.workflows.changes import Difference, difference
from wfgov.workflows.revision import Revision

_MAX_COMMITS = 40
_NOT_RECORDED: tuple[ChangeKind, ...] = (
    "instructions",
    "label",
    "scope-widened",
    "scope-narrowed",
    "regrouped",
    "doubt",
)
"""The kinds of change that an approval holds too little to tell."""


class FullChanges(NamedTuple):
    """The approved revision is in a commit, so everything was compared."""

    difference: comparison.Difference


class RecordedChanges(NamedTuple):
    """The approved revision is in no commit, so only what its approval records was compared."""

    difference: comparison.Difference


class AddedFiles(NamedTuple):
    """No approved file changed, but the revision now covers these too."""

    paths: list[str]


class LastApproved(NamedTuple):
    digest: str
    since: FullChanges | RecordedChanges | AddedFiles


class Proposal(NamedTuple):
    """A revision that is up for approval."""

    revision: Revision
    title: str
    workflow: analysis.Workflow
    """The revision as `show` gives it."""
    last: LastApproved | None


def propose(
    workspace: Workspace, snapshot: Snapshot, revision: Revision, trust: Trust | None
) -> Proposal:
    """A revision with what changed since the last one that `trust` holds as approved."""
    approved = trust.approved_before(revision.key) if trust else []
    signed = next((x for x in approved if x.subjects != revision.files), None)
    last = signed and LastApproved(signed.predicate.revision, _since(workspace, signed, revision))
    pending = analysis.Approval(state="to be approved", approved_by=(), revoked=False)
    workflow = workflow_record(revision, pending, snapshot.uncovered(revision))
    return Proposal(revision, snapshot.title(revision), workflow, last)


def approval_of(
    project: str,
    revision: Revision,
    last: LastApproved | None = None,
    authoring_model: str | None = None,
    note: str | None = None,
) -> Statement[Approval]:
    """The statement that approves a revision, not yet signed."""
    permissions = revision.permissions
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
    )
    return Statement(revision.files, approval)


def _since(
    workspace: Workspace, last: Signed[Approval], revision: Revision
) -> FullChanges | RecordedChanges | AddedFiles:
    if old := _from_history(workspace, last):
        return FullChanges(difference_record(difference(revision.key, old, revision)))
    if set(last.subjects) < set(revision.files):
        return AddedFiles([x.path for x in revision.files if x not in last.subjects])
    # An approval records an action's kind, and not its target.
    actions = tuple(x._replace(target="") for x in revision.permissions.actions)
    current = revision.permissions._replace(actions=tuple(dict.fromkeys(actions)))
    changes = compare(last.predicate.permissions, current)
    recorded = [change for change in changes if change.kind not in _NOT_RECORDED]
    return RecordedChanges(difference_record(Difference(*revision.key, None, revision, recorded)))


def _from_history(workspace: Workspace, approval: Signed[Approval]) -> Revision | None:
    """The revision that an approval is of, if a recent commit holds it."""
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
                return found
    return None
