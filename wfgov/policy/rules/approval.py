"""Whether a revision has the approvals that it needs, and is not revoked."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from wfgov.model.choices import Severity
from wfgov.model.permissions import Remark
from wfgov.model.permissions.diff import Change
from wfgov.model.permissions.wording import counted, listed, step_name
from wfgov.policy.covering import DigestOf
from wfgov.policy.findings import Finding, about
from wfgov.policy.model import Policy
from wfgov.policy.revocations import Revoked
from wfgov.policy.trust import Standing, Trust
from wfgov.support.shell import suggested
from wfgov.workflows.changes import Difference
from wfgov.workflows.revision import Revision

FOR_REVIEW = (
    "to commit it for review first: git commit --no-verify (with pre-commit: SKIP=wfgov git commit)"
)


class Case(NamedTuple):
    trust: Trust | None
    digest_of: DigestOf
    staged: bool = False
    only_revokes: bool = False
    """The change does nothing but add revocations, which must always be able to land."""
    author: str | None = None
    sign_with: str = ""
    adopting: bool = False
    """It brings a first policy under an organisation's, whose signers cannot approve yet."""
    titles: Mapping[str, str] = {}
    """What to call each workflow on a command line, by its path."""


def admins_missing(standing: Standing) -> tuple[str, ...]:
    role = "admin's approval" if standing.needed == 1 else "admins' approval"
    stuck = 'too few admins have a current key: see "Losing every admin key" in docs/teams.md'
    return what_is_missing(standing, "wfgov policy sign", role, stuck)


def what_is_missing(
    standing: Standing,
    command: str,
    role: str = "approval",
    stuck: str = "too few signers can give one: see wfgov policy add-signer",
) -> tuple[str, ...]:
    """Who has signed, who else can, and what they must run."""
    has = (
        f"{len(standing.approvers)} ({', '.join(standing.approvers)})"
        if standing.approvers
        else "none"
    )
    state = f"needs {counted(standing.needed, role)}, has {has}"
    if len(standing.approvers) + len(standing.others) < standing.needed:
        return *standing.discounted, f"{state}; {stuck}"
    return *standing.discounted, f"{state}; {listed(standing.others, 'or')} can run: {command}"


def sign_command(title: str, extra: str = "") -> str:
    return suggested("sign", title, options=extra.strip())


def revoked_finding(revision: Revision, revoked: Revoked) -> Finding:
    whole = revoked.revocation.target == "name"
    who = f"{revoked.by}, for the whole organisation" if revoked.everywhere else revoked.by
    message = (
        f"{'this name' if whole else 'this revision'} was revoked by {who}: "
        f"{revoked.revocation.reason}"
    )
    fix = "remove the workflow" + (
        "" if whole else ", or fix it and have the new revision approved"
    )
    name = revoked.revocation.name
    if name != revision.name and any(child.name == name for child in revision.children):
        message = f"it runs {name}, which was revoked by {who}: {revoked.revocation.reason}"
        fix = f"stop running {name}, or fix that and have both approved"
    return about(revision, "revoked-revision", message, None, fix)


def findings(found: Difference, policy: Policy | None, case: Case) -> Iterator[Finding]:
    revision, trust = found.new, case.trust
    if revision is None:
        return
    gains = [change for change in found.changes if change.effect == "expanded"]
    if trust is None or policy is None:
        advice = "there is no policy yet; to approve this, run: wfgov init"
        yield from _expansions(found, gains, (advice, FOR_REVIEW) if case.staged else (advice,))
        return
    if revoked := trust.revocation_of(revision, case.digest_of):
        lands = case.only_revokes or (revoked.is_new and not found.changes)
        yield revoked_finding(revision, revoked)._replace(ceiling="warning" if lands else "error")
        return
    if not gains and (policy.require != "every-revision" or (case.staged and not found.changes)):
        return
    paths = {file.path for x in (found.old, revision) if x for file in x.files}
    author = case.author if found.changes else None
    standing = trust.standing(policy, revision, case.digest_of, paths if gains else None, author)
    if standing.approved:
        return
    notes = what_is_missing(
        standing,
        sign_command(
            case.titles.get(revision.path, revision.name), case.sign_with if found.changes else ""
        ),
    )
    ceiling: Severity = "warning" if policy.require == "nothing" else "error"
    for finding in _expansions(found, gains, (*notes, FOR_REVIEW) if case.staged else notes):
        yield finding._replace(ceiling=ceiling)
    if policy.require == "every-revision":
        edit = _refusal(found) or next((change for change in found.changes if change.spot), None)
        message = "this revision is not approved"
        if found.changes:
            message += f": {(edit or found.changes[0]).message}"
        finding = about(revision, "unapproved-revision", message, edit and edit.spot, *notes)
        lands = case.staged or case.only_revokes or (case.adopting and not found.changes)
        yield finding._replace(ceiling="warning" if lands else "error")


def _refusal(found: Difference) -> Remark | None:
    """A call that the host now refuses, which otherwise shows only as a step that is gone."""
    known = {x.message for x in found.old.remarks} if found.old else set()
    remarks = found.new.remarks if found.new else ()
    return next((x for x in remarks if x.rule == "refused-call" and x.message not in known), None)


def _expansions(
    found: Difference, gains: list[Change], notes: tuple[str, ...]
) -> Iterator[Finding]:
    revision = found.new
    assert revision
    if found.old is None and len(gains) > 1:
        # One finding says enough about a workflow that is new as a whole.
        steps = [change for change in gains if change.grant] or gains
        worst = max(steps, key=lambda change: len(change.grant.capabilities) if change.grant else 0)
        message = f"this new workflow has {counted(len(revision.permissions.grants), 'step')}"
        detail = f"{step_name(worst.grant)} {worst.detail}" if worst.grant else worst.message
        yield about(revision, "permission-expansion", message, worst.spot, detail, *notes)
        return
    for change in gains:
        own = (change.detail,) if change.detail else ()
        finding = about(revision, "permission-expansion", change.message, change.spot, *own, *notes)
        yield finding._replace(label=change.was)
