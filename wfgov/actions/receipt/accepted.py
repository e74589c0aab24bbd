"""What changed in each workflow since its last accepted run."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from wfgov.actions.diff import difference_record
from wfgov.actions.receipt.matching import Places, revision_of
from wfgov.model.receipts import Receipt
from wfgov.model.results.comparison import Difference
from wfgov.policy.ledger import Signed
from wfgov.policy.snapshot import Snapshot
from wfgov.policy.trust import Trust
from wfgov.workflows.changes import difference
from wfgov.workflows.revision import Revision


class Since(NamedTuple):
    host: str
    name: str
    accepted: Receipt | None
    difference: Difference | None
    reason: str | None = None
    """Why there is nothing to compare with."""


def last_accepted(receipts: Iterable[Signed[Receipt]]) -> Signed[Receipt] | None:
    """Of receipts in the order of signing. A later decision on a run replaces an earlier one."""
    decided = {x.predicate.run_id: x for x in receipts if x.predicate.decision}
    return max(
        (x for x in decided.values() if x.predicate.decision == "accept"),
        key=lambda x: x.predicate.started_at or x.predicate.signed_at,
        default=None,
    )


def since_accepted(
    trust: Trust, places: Places, after: Snapshot, here: Snapshot | None
) -> list[Since]:
    """`machine` adds the workflows that are state which git ignores."""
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
            results.append(Since(*key, None, None, "no run of it has been accepted"))
    return results


def _compared(
    signed: Signed[Receipt], places: Places, current: dict[str, Revision], broken: str | None
) -> list[Since]:
    receipt = signed.predicate
    key = receipt.host, receipt.name
    if receipt.revision is None:
        return [Since(*key, receipt, None, "its last accepted run matched no revision")]
    old = revision_of(signed, places)
    if old is None:
        reason = f"revision {receipt.revision[:12]} is in no commit here; try: git fetch"
        return [Since(*key, receipt, None, reason)]
    found = [difference(key, old, new) for new in current.values()]
    found = found or [difference(key, old, None, broken)]
    return [Since(*key, receipt, difference_record(x)) for x in found]
