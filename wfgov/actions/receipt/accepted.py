"""What changed in each workflow since its last accepted run."""

from __future__ import annotations

from collections.abc import Iterable

from wfgov.actions.diff import difference_record
from wfgov.actions.receipt.matching import Places, revision_of
from wfgov.model.receipts import Receipt
from wfgov.model.results.accepted import Since, SinceAccepted
from wfgov.policy.ledger import Signed
from wfgov.policy.snapshot import Snapshot
from wfgov.policy.trust import Trust
from wfgov.project.workspace import Workspace
from wfgov.support.errors import WfgovError
from wfgov.workflows.changes import difference
from wfgov.workflows.revision import Revision


def last_accepted(receipts: Iterable[Signed[Receipt]]) -> Signed[Receipt] | None:
    """The latest accepted run's receipt. Give them in the order of signing.

    A later decision on a run replaces an earlier one.
    """
    decided = {x.predicate.run_id: x for x in receipts if x.predicate.decision}
    return max(
        (x for x in decided.values() if x.predicate.decision == "accept"),
        key=lambda x: x.predicate.started_at or x.predicate.signed_at,
        default=None,
    )


def since_accepted(workspace: Workspace, new: str | None) -> SinceAccepted:
    """Compare the git revision `new`, or else the work tree, with each last accepted run."""
    git = workspace.require_git("--since-accepted")
    trust = workspace.trust(workspace.work)
    if trust is None:
        raise WfgovError("there is no policy, so no receipt can be trusted", "Run: wfgov init")
    after = workspace.at(git.require_commit(new)) if new else workspace.work
    places = Places(git, workspace.at, (workspace.work, workspace.here), workspace.pins)
    found = _each_workflow(trust, places, after, None if new else workspace.here)
    return SinceAccepted(workflows=tuple(found))


def _each_workflow(
    trust: Trust, places: Places, after: Snapshot, here: Snapshot | None
) -> list[Since]:
    """One result for each workflow. `here` adds the workflows that are state which git ignores."""
    revisions, faulty = after.revisions(places.pins)
    current: dict[tuple[str, str], dict[str, Revision]] = {}
    for revision in revisions.values():
        current.setdefault(revision.key, {})[revision.path] = revision
    for candidate in here.candidates if here else ():
        found = here.revision_of(candidate, places.pins) if here and candidate.local else None
        if isinstance(found, Revision):
            current.setdefault(found.key, {}).setdefault(found.path, found)
    broken = {(x.host, x.name): x.fault.reason for x in faulty if x.fault and not x.is_stray}
    approved = {key for key, _ in trust.known_revisions().values()}
    results = []
    for key in sorted({*current, *broken, *approved}):
        signed = last_accepted(trust.evidence(Receipt, key))
        if signed:
            results += _compared(signed, places, current.get(key, {}), broken.get(key))
        elif key in current or key in broken:
            results.append(_unknown(key, None, "no run of it has been accepted"))
    return results


def _compared(
    signed: Signed[Receipt], places: Places, current: dict[str, Revision], broken: str | None
) -> list[Since]:
    receipt = signed.predicate
    key = receipt.host, receipt.name
    if receipt.revision is None:
        return [_unknown(key, receipt, "its last accepted run matched no revision")]
    old = revision_of(signed, places)
    if old is None:
        fetch = "git fetch" + " --unshallow" * bool(places.git and places.git.is_shallow)
        reason = f"revision {receipt.revision[:12]} is in no commit here; try: {fetch}"
        return [_unknown(key, receipt, reason)]
    found = [difference(key, old, new) for new in current.values()]
    found = found or [difference(key, old, None, broken)]
    return [
        Since(
            **vars(difference_record(x)),
            accepted_run=receipt.run_id,
            run_started_at=receipt.started_at,
            reason=None,
        )
        for x in found
    ]


def _unknown(key: tuple[str, str], receipt: Receipt | None, reason: str) -> Since:
    return Since(
        host=key[0],
        name=key[1],
        accepted_run=receipt.run_id if receipt else None,
        run_started_at=receipt.started_at if receipt else None,
        reason=reason,
    )
