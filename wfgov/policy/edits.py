"""Edits that gain nothing, and still need approval under `require = "expansions"`.

`check` and `verify` both ask here, so that they agree.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from wfgov.model.digests import File
from wfgov.policy.covering import DigestOf
from wfgov.policy.ledger import Signed
from wfgov.policy.model import Policy
from wfgov.policy.revocations import Revoked
from wfgov.policy.trust import Trust
from wfgov.support.patterns import matching
from wfgov.workflows.revision import Revision

if TYPE_CHECKING:
    from wfgov.attest.statements import Approval


def reason_to_approve(
    revision: Revision, former: Revision | None, policy: Policy, trust: Trust, digest_of: DigestOf
) -> str | None:
    """Why a revision needs an approval of its own, if it does. `former` is the base's."""
    if not (policy.pins or trust.revocations):
        return None
    last = next(iter(trust.approved_before(revision.key)), None)
    was_revoked = former and trust.revocation_of(former, dict(former.files).get)
    if was_revoked or _is_revoked_since(last, revision.key, trust):
        return "an earlier revision was revoked, so the next one needs approval"
    known = last.subjects if last else former.files if former else revision.files
    if path := _edited_pin(revision, known, policy, digest_of):
        return f"{path} is pinned, so a change to it needs approval"
    return None


def _edited_pin(
    revision: Revision, known: tuple[File, ...], policy: Policy, digest_of: DigestOf
) -> str | None:
    """A pinned file that was added, edited or deleted."""
    if not policy.pins:
        return None
    now, before = dict(revision.files), dict(known)
    edited = [path for path in now if now[path] != before.get(path)]
    # `pinned` lacks the files that the revision holds anyway, such as a pinned definition.
    pinned = {*matching(edited, policy.pins), *revision.pinned.intersection(edited)}
    gone = (path for path in before if path not in now and digest_of(path) != before[path])
    return min((*pinned, *gone), default=None)


def _is_revoked_since(last: Signed[Approval] | None, key: tuple[str, str], trust: Trust) -> bool:
    """Whether the last approved revision, or one that may have followed it, is revoked."""
    for revoked in trust.revocations:
        revocation = revoked.revocation
        if revocation.target != "revision":
            continue
        if last and _is_of(revoked, last):
            return True
        approved = [x.predicate.signed_at for x, _ in trust.approvals(key) if _is_of(revoked, x)]
        if approved or (revocation.host, revocation.name) == key:
            # A revision dates from its approval. One that had none may be as new as its revocation.
            dated = max(approved, default=revocation.signed_at)
            if last is None or dated >= last.predicate.signed_at:
                return True
    return False


def _is_of(revoked: Revoked, approval: Signed[Approval]) -> bool:
    script = approval.subjects[0].sha256
    return revoked.revocation.revision in (approval.predicate.revision, script) or (
        revoked.everywhere and revoked.subjects[0].sha256 == script
    )
