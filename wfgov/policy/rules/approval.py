"""Whether a revision has the approvals that it needs, and is not revoked."""

from collections.abc import Iterator, Sequence
from typing import assert_never

from wfgov.model.choices import Severity
from wfgov.model.permissions import Remark
from wfgov.model.permissions.change import Change
from wfgov.model.permissions.wording import counted, listed, step_name
from wfgov.policy.findings import Finding, about
from wfgov.policy.model import Policy
from wfgov.policy.revocations import Revoked
from wfgov.policy.situation import Case, Organisation
from wfgov.policy.trust import Standing, Trust
from wfgov.support.shell import suggested
from wfgov.tree import Tree
from wfgov.workflows.changes import Difference
from wfgov.workflows.revision import Revision

NO_POLICY_YET = "there is no policy yet; to approve this, run: wfgov init"
_TOO_FEW = "too few signers can give one; an admin can run: wfgov policy add-signer NAME KEY.pub"
FOR_REVIEW = (
    "to commit it for review first: git commit --no-verify (with pre-commit: SKIP=wfgov git commit)"
)


def admins_missing(standing: Standing, organisation: Organisation | None) -> tuple[str, ...]:
    command = f"wfgov policy sign {organisation.option if organisation else ''}".strip()
    role = "admin's approval" if standing.needed == 1 else "admins' approval"
    stuck = "too few admins have a current key; for the way out, run: wfgov explain policy-change"
    return what_is_missing(standing, command, role, stuck)


def what_is_missing(
    standing: Standing,
    command: str,
    role: str = "approval",
    stuck: str = _TOO_FEW,
) -> tuple[str, ...]:
    """Who has signed, who else can, and what they must run."""
    has = (
        f"{len(standing.approvers)} ({', '.join(standing.approvers)})"
        if standing.approvers
        else "none"
    )
    state = f"needs {counted(standing.needed, role)}, has {has}"
    if standing.reviewers:
        state += f"; {listed(standing.reviewers, 'or')} can approve the pull request"
        signing = (
            [f"or {listed(standing.others, 'or')} can run: {command}"] if standing.others else []
        )
        return *standing.discounted, state, *signing
    if len(standing.approvers) + len(standing.others) < standing.needed:
        return *standing.discounted, f"{state}; {stuck}"
    return *standing.discounted, f"{state}; {listed(standing.others, 'or')} can run: {command}"


def sign_command(title: str, extra: str = "") -> str:
    return suggested("sign", title, options=extra.strip())


def revoked_finding(revision: Revision, revoked: Revoked) -> Finding:
    whole = revoked.revocation.target == "name"
    message = (
        f"{'this name' if whole else 'this revision'} was revoked by {revoked.revoker}: "
        f"{revoked.revocation.reason}"
    )
    fix = "remove the workflow" + (
        "" if whole else ", or fix it and have the new revision approved"
    )
    name = revoked.revocation.name
    if name != revision.name and any(child.name == name for child in revision.children):
        message = (
            f"it runs {name}, which was revoked by {revoked.revoker}: {revoked.revocation.reason}"
        )
        fix = f"stop running {name}, or fix that and have both approved"
    return about(revision, "revoked-revision", message, None, fix)


def unapproved_or_revoked(found: Difference, case: Case) -> Iterator[Finding]:
    """A revision that is revoked, or that lacks the approvals which `case.policy` wants."""
    revision, trust, policy = found.new, case.trust, case.policy
    if revision is None:
        return
    if trust is None or policy is None:
        yield from _expansions(found, case, "error", NO_POLICY_YET)
    elif revoked := trust.revocation_of(revision, case.situation.head.digest_of):
        lands = case.only_revokes or (revoked.is_new and not found.changes)
        yield revoked_finding(revision, revoked)._replace(ceiling="warning" if lands else "error")
    elif _needs_approval(found, policy, case):
        standing = _standing(found, trust, policy, case)
        if not standing.approved:
            extra = case.situation.sign_with if found.changes else ""
            notes = what_is_missing(standing, sign_command(case.title_of(revision), extra))
            findings = [*_lacking_approval(found, policy, case, notes)]
            yield from with_drift(findings, drift(revision, trust, case.situation.head.tree))


def drift(revision: Revision, trust: Trust, tree: Tree) -> list[str]:
    """How it differs from a workflow that is approved by content, if it seems to be a copy."""
    if not trust.copy_approvals(revision.is_outside):
        return []
    # Few organisations have such approvals, and the hook need not load this for the others.
    from wfgov.policy.drift import of_workflow

    return of_workflow(revision, trust, tree)


def with_drift(findings: list[Finding], lines: Sequence[str]) -> list[Finding]:
    """The findings, of which the first shows the diff."""
    return [*(x._replace(notes=(*x.notes, *lines)) for x in findings[:1]), *findings[1:]]


def _gains(found: Difference) -> list[Change]:
    return [change for change in found.changes if change.effect == "expanded"]


def _needs_approval(found: Difference, policy: Policy, case: Case) -> bool:
    if policy.reviews and not found.changes:
        # Its review is not in git, and the required check let it into the base.
        return False
    match policy.require:
        case "every-revision":
            return bool(found.changes) or not case.situation.staged
        case "expansions":
            return bool(_gains(found) or _other_reason(found, policy, case))
        case "nothing":
            # A gain is still reported, as a warning.
            return bool(_gains(found))
        case _:
            assert_never(policy.require)


def _other_reason(found: Difference, policy: Policy, case: Case) -> str | None:
    """Why a revision needs approval where only expansions do, though it gains nothing."""
    assert found.new
    assert case.trust
    if case.situation.staged and not found.changes:
        return None
    if not (policy.pins or case.trust.revocations):
        return None
    # A passing hook seldom comes this far, and need not load it.
    from wfgov.policy.edits import reason_to_approve

    digest_of = case.situation.head.digest_of
    return reason_to_approve(found.new, found.old, policy, case.trust, digest_of)


def _standing(found: Difference, trust: Trust, policy: Policy, case: Case) -> Standing:
    """Whose approvals count. A gain needs fresh ones, and an edit's author may be barred."""
    assert found.new
    paths = {file.path for side in (found.old, found.new) if side for file in side.files}
    signed = trust.standing(
        policy,
        found.new,
        case.situation.head.digest_of,
        widens=paths if _gains(found) else None,
        author=case.situation.author if found.changes else None,
    )
    if policy.reviews is None or signed.approved:
        return signed
    # Only a change that waits for a review needs this, and the hook seldom has one.
    from wfgov.policy.reviews import revision_subject, with_reviews

    subject = revision_subject(found, case.situation.base, trust, policy)
    return with_reviews(signed, subject, policy, trust, case.situation.reviews)


def awaits_review(case: Case) -> bool:
    """Whether this is a commit whose approval can only come once it is pushed."""
    return case.situation.staged and case.policy is not None and case.policy.reviews is not None


def _lacking_approval(
    found: Difference, policy: Policy, case: Case, notes: tuple[str, ...]
) -> Iterator[Finding]:
    """What is reported of a revision that has too few approvals."""
    match policy.require:
        case "every-revision":
            yield from _expansions(found, case, "error", *notes)
            yield _unapproved_revision(found, case, notes)
        case "expansions":
            yield from _expansions(found, case, "error", *notes)
            if reason := _other_reason(found, policy, case):
                yield _unapproved_revision(found, case, (reason, *notes))
        case "nothing":
            yield from _expansions(found, case, "warning", *notes)
        case _:
            assert_never(policy.require)


def _unapproved_revision(found: Difference, case: Case, notes: tuple[str, ...]) -> Finding:
    assert found.new
    edit = _refusal(found) or next((change for change in found.changes if change.spot), None)
    message = "this revision is not approved"
    if found.changes:
        message += f": {(edit or found.changes[0]).message}"
    finding = about(found.new, "unapproved-revision", message, edit and edit.spot, *notes)
    situation = case.situation
    lands = situation.staged or case.only_revokes or (situation.adopting and not found.changes)
    return finding._replace(ceiling="warning" if lands else "error")


def _refusal(found: Difference) -> Remark | None:
    """A call that the host now refuses, which otherwise shows only as a step that is gone."""
    known = {x.message for x in found.old.remarks} if found.old else set()
    remarks = found.new.remarks if found.new else ()
    return next((x for x in remarks if x.rule == "refused-call" and x.message not in known), None)


def _expansions(found: Difference, case: Case, ceiling: Severity, *notes: str) -> Iterator[Finding]:
    """One finding for each thing that the revision gains."""
    revision, gains = found.new, _gains(found)
    assert revision
    if awaits_review(case):
        ceiling = "warning"
    elif case.situation.staged:
        notes = *notes, FOR_REVIEW
    if found.old is None and len(gains) > 1:
        # One finding says enough about a workflow that is new as a whole.
        steps = [change for change in gains if change.grant] or gains
        worst = max(steps, key=lambda change: len(change.grant.capabilities) if change.grant else 0)
        message = f"this new workflow has {counted(len(revision.permissions.grants), 'step')}"
        detail = f"{step_name(worst.grant)} {worst.detail}" if worst.grant else worst.message
        finding = about(revision, "permission-expansion", message, worst.spot, detail, *notes)
        yield finding._replace(ceiling=ceiling)
        return
    for change in gains:
        own = (change.detail,) if change.detail else ()
        finding = about(revision, "permission-expansion", change.message, change.spot, *own, *notes)
        yield finding._replace(label=change.was, ceiling=ceiling)
