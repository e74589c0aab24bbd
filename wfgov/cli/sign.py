from __future__ import annotations

from pathlib import Path

import click

from wfgov.actions.approval import approval_of, propose
from wfgov.cli import options
from wfgov.cli.signers import Signatory
from wfgov.cli.workspace import Workspace
from wfgov.model.permissions.wording import counted, listed
from wfgov.policy.snapshot import Snapshot
from wfgov.policy.trust import Trust
from wfgov.project import targets
from wfgov.project.history import GitHistory
from wfgov.report.approval import presentation
from wfgov.report.terminal import clean, echo
from wfgov.support.errors import WfgovError
from wfgov.workflows.revision import Revision

_FETCH = "fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "origin"
_NAMED = 5


@click.command("sign")
@click.argument("names", metavar="[NAME]...", nargs=-1)
@click.option(
    "--all", "everything", is_flag=True, help="Every workflow that you have not approved yet."
)
@click.option(
    "--rev", metavar="REF", help="Approve this branch or commit, without checking it out."
)
@click.option(
    "--pr",
    type=click.IntRange(1),
    help="The same for a pull or merge request, fetched from origin.",
)
@options.key
@options.keyless
@options.trust_config
@click.option("--authoring-model", metavar="MODEL", help="Record which model wrote this revision.")
@click.option("--note", help="Record a remark in the approval.")
@options.organisation
@options.yes
@options.as_json
def command(
    names: tuple[str, ...],
    everything: bool,
    rev: str | None,
    pr: int | None,
    key: Path | None,
    keyless: bool,
    trust_config: Path | None,
    authoring_model: str | None,
    note: str | None,
    organisation: str | None,
    yes: bool,
    as_json: bool,
) -> None:
    """Show what changed since the last approved revision, ask, and approve."""
    if bool(names) == everything:
        raise WfgovError("say what to approve", "Give workflows' names, or --all.")
    workspace = Workspace(organisation)
    proposed = _proposed(workspace, rev, pr)
    trusts = workspace.trusts_for_signing()
    trust = trusts[0]
    credentials = [
        x
        for each in reversed(trusts)
        for x in each.credentials
        if all(t.can_sign(x) for t in trusts)
    ]
    signer = Signatory(workspace, credentials, key, keyless, trust_config)
    signer.disclose()
    statements, approved, standing = [], [], []
    for snapshot, revision in _wanted(workspace, proposed, names):
        revoked = trust.revocation_of(revision, snapshot.digest_of)
        if revoked and names:
            message = f"{revision.name} was revoked by {revoked.by}: {revoked.revocation.reason}"
            raise WfgovError(
                message, "No approval outweighs that. Fix the workflow, and sign the new revision."
            )
        if revoked:
            echo(f"{clean(revision.name)}: revoked.", as_json)
            continue
        if _already_approved(workspace, trusts, snapshot, revision, signer):
            standing.append(snapshot.title(revision))
            continue
        proposal = propose(workspace, snapshot, revision, trust)
        echo(presentation(proposal), err=as_json)
        if options.confirmed(f"Approve {clean(snapshot.title(revision))}?", yes):
            statements.append(
                approval_of(trust.project or "", revision, proposal.last, authoring_model, note)
            )
            approved.append(snapshot.title(revision))
    paths = signer.sign(statements) if statements else []
    if standing:
        echo(clean(f"You have already approved {workflows(standing)}."), as_json)
    report_signed(paths, f"Approved {workflows(approved)}", signer, as_json)
    if paths and (rev or pr):
        echo(
            "Commit it to the target branch or to the change's own; either lets the change pass.",
            as_json,
        )
    if (
        paths
        and signer.credential
        and signer.credential.id not in {x.id for x in trust.credentials}
    ):
        echo("Your key is not in the base's policy yet: these count once it is merged.", err=True)


def workflows(titles: list[str]) -> str:
    return listed(titles) if len(titles) <= _NAMED else counted(len(titles), "workflow")


def report_signed(paths: list[str], what: str, signer: Signatory, as_json: bool) -> None:
    from wfgov.report.data import dumps

    name = signer.credential and signer.credential.signer
    if as_json:
        echo(dumps({"signer": name, "attestations": paths}))
    elif paths:
        echo(
            f"{clean(what)} as {clean(name or '')}. To commit "
            f"{counted(len(paths), 'attestation')}: git add .wfgov"
        )
    else:
        echo("Nothing was signed.")


def _proposed(workspace: Workspace, rev: str | None, pr: int | None) -> Snapshot:
    if not (rev or pr):
        return workspace.work
    git = workspace.require_git("--rev")
    if pr:
        # The signers, the revocations and the merge are those of the base as it is now.
        git.run(*_FETCH)
        refs = f"refs/pull/{pr}/head", f"refs/merge-requests/{pr}/head"
        if all(git.run(*_FETCH, ref).returncode for ref in refs):
            raise WfgovError(
                f"origin has no request {pr}", "Fetch its branch yourself, and give it with --rev."
            )
    elif rev and not git.commit(rev) and git.commit(f"refs/remotes/origin/{rev}"):
        rev = f"refs/remotes/origin/{rev}"
    commit = git.require_commit("FETCH_HEAD" if pr else rev or "")
    base, change = workspace.trusted_commit, workspace.at(commit)
    # `check` will judge what merging gives, so that is what is approved.
    is_behind = base and git.answer("merge-base", base, commit) != commit
    return (workspace.merged(base, change, commit) if base and is_behind else None) or change


def _wanted(
    workspace: Workspace, proposed: Snapshot, names: tuple[str, ...]
) -> list[tuple[Snapshot, Revision]]:
    groups: dict[Snapshot, tuple[str, ...]] = {} if names else {proposed: ()}
    for name in names:
        snapshot = targets.holder(workspace, name) if proposed is workspace.work else proposed
        groups[snapshot] = (*groups.get(snapshot, ()), name)
    return [(x, found) for x in groups for found in _revisions(workspace, x, groups[x])]


def _revisions(workspace: Workspace, snapshot: Snapshot, names: tuple[str, ...]) -> list[Revision]:
    revisions, faulty = snapshot.revisions(workspace.pins)
    if not names:
        for candidate in (x for x in faulty if not (x.is_stray or x.may_run)):
            echo(clean(f"{candidate.path} cannot be approved: it {candidate.reason}."), err=True)
        return list(revisions.values())
    found = {}
    for name in names:
        path = workspace.relative(Path(name)) if targets.host_of_file(name) else None
        own = [x for x in snapshot.candidates if path and x.path == path] or targets.named(
            snapshot, name
        )
        own = [x for x in own if snapshot.owns(x)] or own
        # Folders may each have a workflow of one name.
        for candidate in [x for x in own if x.may_run or not x.fault] or own[:1]:
            skipped = None if candidate.may_run else candidate.fault
            result = skipped or snapshot.revision_of(candidate, workspace.pins)
            found[candidate.path] = targets.analysed(result, candidate.path or name)
    return list(found.values())


def _already_approved(
    workspace: Workspace,
    trusts: list[Trust],
    snapshot: Snapshot,
    revision: Revision,
    signer: Signatory,
) -> bool:
    """An approval from before the workflow last changed may be spent, so it is made again."""
    history, committed = (
        GitHistory(workspace.git, workspace.head),
        workspace.git and workspace.at(workspace.head),
    )
    paths = [file.path for file in revision.files]
    for signed, in_base in (
        x for trust in trusts for x in trust.approvals_of(revision, snapshot.digest_of)
    ):
        if signed.credential.id != (signer.credential and signer.credential.id):
            continue
        if not committed:
            return True
        if signed.path not in committed.tree.paths:
            # One that is merged, but not pulled, may be of any age.
            if in_base:
                continue
            return True
        at_head = {x.digest for x in committed.revisions(workspace.pins)[0].values()}
        added = history.last_change([signed.path])
        if revision.digest in at_head and history.last_change([signed.path, *paths]) == added:
            return True
    return False
