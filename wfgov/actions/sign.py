"""Approving: `begin` finds the signer, the `review`s what to show, and `approve` signs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from wfgov.actions.approval import Proposal, approval_of, memo_of, propose
from wfgov.actions.setup_approval import SetupProposal, propose_setup, setup_approval_of
from wfgov.actions.signers import Means, Signatory
from wfgov.attest.statements import Statement
from wfgov.model.results.signing import Stored
from wfgov.policy.memos import analyser
from wfgov.policy.snapshot import Snapshot
from wfgov.policy.trust import Trust
from wfgov.project import remotes, targets
from wfgov.project.history import GitHistory
from wfgov.project.workspace import Workspace
from wfgov.support.errors import WfgovError
from wfgov.tree.git import Git
from wfgov.workflows.revision import Revision, decide_together


class Sitting(NamedTuple):
    """One signer, and the tree whose workflows they are looking at."""

    workspace: Workspace
    commit: str | None
    """None for the work tree."""
    proposed: Snapshot
    trusts: list[Trust]
    """By the policy that will judge the approvals, then by the work tree's own."""
    signatory: Signatory


class Unloadable(NamedTuple):
    """A file that its host would not load, so that there is no revision to approve."""

    path: str | None
    reason: str


class Barred(NamedTuple):
    """A workflow whose revision or name is revoked."""

    name: str


class AlreadyApproved(NamedTuple):
    """A workflow that has this signer's approval, which is not spent."""

    title: str


class Approved(NamedTuple):
    stored: Stored
    awaits_policy: bool
    """Whether the approvals count only once the signer's key is merged."""


def begin(
    workspace: Workspace,
    means: Means,
    rev: str | None = None,
    pr: int | None = None,
    progress: remotes.Listener | None = None,
) -> Sitting:
    """Find the work tree, a commit or a pull request, and a signer who may approve it."""
    commit = _commit(workspace, rev, pr, progress)
    proposed = _proposed(workspace, commit) if commit else workspace.work
    trusts = workspace.trusts_for_signing()
    # A key that either policy retires or revokes signs nothing. The judging policy's name for a
    # key comes last, and so wins.
    credentials = [
        credential
        for trust in reversed(trusts)
        for credential in trust.credentials
        if all(each.can_sign(credential) for each in trusts)
    ]
    return Sitting(workspace, commit, proposed, trusts, Signatory(workspace, credentials, means))


def review(
    sitting: Sitting, names: Sequence[str], renew: bool = False
) -> Iterator[Proposal | AlreadyApproved | Barred | Unloadable]:
    """How each named workflow stands, or with no names, every one.

    A named workflow that cannot be approved is an error. With `renew`, an approval counts as
    given only if it has the memo that a new one would.
    """
    workspace, proposed, trust = sitting.workspace, sitting.proposed, sitting.trusts[0]
    if names:
        wanted = named(workspace, proposed, names)
    else:
        revisions, faulty = proposed.revisions(workspace.pins)
        yield from (Unloadable(x.path, x.reason) for x in faulty if not (x.is_stray or x.may_run))
        wanted = [(proposed, revision) for revision in revisions.values()]
    for snapshot, revision in wanted:
        if names:
            require_unrevoked(sitting, snapshot, revision)
        if trust.revocation_of(revision, snapshot.digest_of):
            yield Barred(revision.name)
        elif has_unspent_approval(sitting, snapshot, revision, renew):
            yield AlreadyApproved(snapshot.title(revision))
        else:
            proposal = propose(workspace, snapshot, revision, trust)
            yield proposal._replace(memo=memo_of(snapshot, revision))


def require_unrevoked(sitting: Sitting, snapshot: Snapshot, revision: Revision) -> None:
    if revoked := sitting.trusts[0].revocation_of(revision, snapshot.digest_of):
        raise WfgovError(
            f"{revision.name} was revoked by {revoked.by}: {revoked.revocation.reason}",
            "No approval outweighs that. Fix the workflow, and sign the new revision.",
        )


def review_setup(sitting: Sitting, base: str | None, look_back: bool) -> SetupProposal:
    """What the set-up gains against HEAD, and against the base that is named or usual.

    If that is nothing, `look_back` goes to the last commit of an attestation or a policy: the
    gain may have been committed to the main line already.
    """
    workspace, git, signer = sitting.workspace, sitting.workspace.git, sitting.signatory.name
    target = workspace.require_git("--base").require_commit(base) if base else workspace.usual_base
    bases = [target or workspace.head, *[workspace.head] * (sitting.commit is None)]
    found = propose_setup(workspace, sitting.commit, bases, signer)
    if git and workspace.head and look_back and not (base or found.gains or found.already_approved):
        earlier = git.log("-1", workspace.head, "--", ".wfgov")
        return propose_setup(workspace, sitting.commit, earlier, signer)
    return found


def approve(
    sitting: Sitting,
    proposals: Sequence[Proposal],
    setup: SetupProposal | None = None,
    authoring_model: str | None = None,
    note: str | None = None,
    others: Sequence[Statement[Any]] = (),
) -> Approved:
    """Sign and store an approval of each proposal, and any other statements."""
    trust, signatory = sitting.trusts[0], sitting.signatory
    project = trust.project or ""
    decide_together([x.revision for x in proposals])
    stored = signatory.sign(
        [
            *(
                approval_of(project, x.revision, x.last, authoring_model, note, x.memo)
                for x in proposals
            ),
            *([setup_approval_of(project, setup, note)] if setup else []),
            *others,
        ]
    )
    used = signatory.credential if stored.attestations else None
    return Approved(stored, used is not None and all(x.id != used.id for x in trust.credentials))


def _commit(
    workspace: Workspace, rev: str | None, pr: int | None, progress: remotes.Listener | None
) -> str | None:
    if pr:
        return _fetch_request(workspace.require_git("--pr"), pr, progress)
    return _commit_of(workspace.require_git("--rev"), rev) if rev else None


def _proposed(workspace: Workspace, commit: str) -> Snapshot:
    git = workspace.require_git("--rev")
    base, change = workspace.trusted_commit, workspace.at(commit)
    # `check` will judge what merging gives, so that is what is approved.
    is_behind = base and git.answer("merge-base", base, commit) != commit
    return (workspace.merged(base, change, commit) if base and is_behind else None) or change


def _fetch_request(git: Git, number: int, progress: remotes.Listener | None) -> str:
    """Fetch a pull or merge request from origin, and return its commit."""
    # The signers, the revocations and the merge are those of the base as it is now.
    failure = None
    try:
        remotes.fetch(git, progress=progress)
    except remotes.FetchError as error:
        failure = error
    for ref in (f"refs/pull/{number}/head", f"refs/merge-requests/{number}/head"):
        with suppress(remotes.FetchError):
            remotes.fetch(git, ref, progress=progress)
            return git.require_commit("FETCH_HEAD")
    raise failure or WfgovError(
        f"origin has no request {number}", "Fetch its branch yourself, and give it with --rev."
    )


def _commit_of(git: Git, rev: str) -> str:
    """The commit that a name stands for here, or else among origin's branches."""
    remote = f"refs/remotes/origin/{rev}"
    return git.require_commit(remote if not git.commit(rev) and git.commit(remote) else rev)


def named(
    workspace: Workspace, proposed: Snapshot, names: Sequence[str]
) -> list[tuple[Snapshot, Revision]]:
    """The revisions that names or paths stand for, each once, with the tree that holds it."""
    groups: dict[Snapshot, list[str]] = {}
    for name in names:
        snapshot = targets.holder(workspace, name) if proposed is workspace.work else proposed
        groups.setdefault(snapshot, []).append(name)
    return [(x, found) for x in groups for found in _revisions(workspace, x, groups[x])]


def _revisions(workspace: Workspace, snapshot: Snapshot, names: Sequence[str]) -> list[Revision]:
    found = {}
    for name in names:
        path = workspace.relative(Path(name)) if targets.host_of_file(name) else None
        # Messages give a path from the root, and it need not be in the work tree.
        at_path = snapshot.at(path) or snapshot.at(name)
        meant = at_path or targets.named(snapshot, name)
        own = [x for x in meant if snapshot.owns(x)] or meant
        # Folders may each have a workflow of one name.
        for candidate in [x for x in own if x.may_run or not x.fault] or own[:1]:
            skipped = None if candidate.may_run else candidate.fault
            result = skipped or snapshot.revision_of(candidate, workspace.pins)
            found[candidate.path] = targets.analysed(result, candidate.path or name)
    return list(found.values())


def has_unspent_approval(
    sitting: Sitting, snapshot: Snapshot, revision: Revision, renew: bool = False
) -> bool:
    """Whether the signer has approved this revision, in a way that is sure to count."""
    credential = sitting.signatory.credential
    memo = memo_of(snapshot, revision) if renew else None
    return any(
        not _may_be_spent(sitting.workspace, revision, signed.path, in_base)
        for trust in sitting.trusts
        for signed, in_base in trust.approvals_of(revision, snapshot.digest_of)
        if credential and signed.credential.id == credential.id
        if memo is None or (signed.predicate.analyser, signed.predicate.memo) == (analyser(), memo)
    )


def _may_be_spent(
    workspace: Workspace, revision: Revision, attestation: str, in_base: bool
) -> bool:
    """Whether an approval may be from before the workflow last changed."""
    if workspace.git is None:
        return False
    committed = workspace.at(workspace.head)
    if attestation not in committed.tree.paths:
        # One that is merged, but not pulled, may be of any age.
        return in_base
    if all(x.digest != revision.digest for x in committed.revisions(workspace.pins)[0].values()):
        return True
    history = GitHistory(workspace.git, workspace.head)
    paths = [file.path for file in revision.files]
    return history.last_change([attestation, *paths]) != history.last_change([attestation])
