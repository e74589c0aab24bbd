"""Whether one revision may run: approved, not revoked, and within the limits."""

from datetime import date
from typing import NamedTuple, assert_never

from wfgov.model.permissions.change import verdict
from wfgov.model.permissions.diff import compare
from wfgov.model.permissions.pairing import pairs_without_words
from wfgov.policy.covering import DigestOf
from wfgov.policy.edits import reason_to_approve
from wfgov.policy.findings import Finding, about
from wfgov.policy.grading import errors
from wfgov.policy.model import Policy
from wfgov.policy.rules import limits, recall
from wfgov.policy.rules.approval import revoked_finding, sign_command, what_is_missing
from wfgov.policy.trust import Trust
from wfgov.workflows.revision import Revision

_UNSAVED = (
    "only a saved workflow can be approved: "
    "put it where its host looks, or list its file under `include` in the policy"
)
MERGED = "merged, not signed"


class Clearance(NamedTuple):
    summary: str
    approvers: list[str]
    objection: Finding | None

    @property
    def revoked(self) -> bool:
        return self.objection is not None and self.objection.rule == "revoked-revision"


def state_of(
    revision: Revision,
    trust: Trust | None,
    digest_of: DigestOf,
    title: str | None = "",
    former: Revision | None = None,
) -> Clearance:
    """Whether a revision is approved and not revoked.

    `title` names it in the advice, or is None if `sign` has no name for it.
    `former` is the base's revision of the same workflow.
    """
    if trust is None:
        message = "this revision is not approved: there is no policy"
        return Clearance(
            "no policy",
            [],
            about(revision, "unapproved-revision", message, None, "run: wfgov init"),
        )
    standings = [(x, trust.standing(x, revision, digest_of)) for x in trust.policies]
    approvers = standings[0][1].approvers
    if revoked := trust.revocation_of(revision, digest_of):
        return Clearance("revoked", approvers, revoked_finding(revision, revoked))
    lacking = [(policy, standing) for policy, standing in standings if not standing.approved]
    if lacking and trust.policies[0].reviews and trust.is_merged(revision):
        return Clearance(MERGED, approvers, None)
    for policy, standing in lacking:
        notes = what_is_missing(standing, sign_command(title or revision.name))
        if title is None:
            notes = (_UNSAVED,)
        if policy.reviews:
            notes = *notes, "or have it reviewed and merged; if it is, run: git fetch"
        if policy.require == "expansions" and (
            reason := reason_to_approve(revision, former, policy, trust, digest_of)
        ):
            notes = reason, *notes
        elif _needs_no_approval(revision, policy, trust):
            continue
        finding = about(
            revision, "unapproved-revision", "this revision is not approved", None, *notes
        )
        return Clearance("not approved", approvers, finding)
    return Clearance(
        f"approved by {', '.join(approvers)}" if approvers else "needs no approval", approvers, None
    )


def breaches(revision: Revision, trust: Trust, today: date, title: str = "") -> list[Finding]:
    """The limits that it breaks and that `check` would fail it for."""
    found = (
        errors(
            [*limits.exceeded(revision, x), *recall.shortfall(revision, x, trust, title)], x, today
        )
        for x in trust.policies
    )
    return list(dict.fromkeys(finding for each in found for finding in each))


def _needs_no_approval(revision: Revision, policy: Policy, trust: Trust) -> bool:
    match policy.require:
        case "every-revision":
            return False
        case "expansions":
            return _within_an_approval(revision, trust)
        case "nothing":
            return True
        case _:
            assert_never(policy.require)


def _within_an_approval(revision: Revision, trust: Trust) -> bool:
    """Whether the outline in the last approval proves that the revision gains nothing."""
    # Its records are slow to define; see model/kinds.py.
    from wfgov.attest.outlines import outline_of, with_outline

    last = next((x.predicate for x in trust.approved_before(revision.key)), None)
    if last is None or last.outline is None:
        return False
    old = with_outline(last.permissions, last.outline)
    new = with_outline(revision.permissions, outline_of(revision.decided.value))
    if old is None or new is None or not new.complete:
        return False
    return pairs_without_words(old.grants, new.grants) and verdict(compare(old, new)) != "expanded"
