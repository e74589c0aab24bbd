"""Changes to the policy, and attestations that are added, removed or of no use."""

from __future__ import annotations

from collections.abc import Iterator

from wfgov.attest.bundles import BadBundle, Bundle
from wfgov.model.kinds import Kind
from wfgov.policy.findings import Finding
from wfgov.policy.ledger import Keyring
from wfgov.policy.model import POLICY_PATH, Policy, PolicyError
from wfgov.policy.rules.approval import FOR_REVIEW, admins_missing
from wfgov.policy.situation import Case, Situation
from wfgov.policy.snapshot import Snapshot
from wfgov.policy.trust import Standing, Trust
from wfgov.support.shell import word


def policy_change(head: Snapshot, case: Case) -> Iterator[Finding]:
    """A policy that is broken, new, deleted, or changed without its admins' approval."""
    situation = case.situation
    old, new, trust = situation.current, head.policy, case.trust
    if situation.organisation and situation.organisation.tracked:
        yield from _organisations_change(situation)
    if isinstance(new, PolicyError):
        yield Finding("invalid-policy", new.message, new.path, new.line)
    elif old is None:
        if new and trust and trust.policies[0].is_organisations:
            message = "this first policy's signers and project name count once it is merged"
            advice = "check who its signers are, and merge it before any change to a workflow"
            yield Finding("first-policy", message, POLICY_PATH, notes=(advice,))
            if trust.has_admins:
                yield from _unapproved(None, new, trust, situation)
        elif new:
            message = "the base has no policy, so this change is judged by the one that it brings"
            yield Finding(
                "first-policy", message, POLICY_PATH, notes=("check who its signers are",)
            )
    elif new is None:
        advice = 'restore it; to stop enforcing it, an admin can sign extends = "advisory"'
        yield Finding("policy-change", "the policy is deleted", POLICY_PATH, notes=(advice,))
    elif trust and old.digest != new.digest:
        yield from _unapproved(old, new, trust, situation)


def _organisations_change(situation: Situation) -> Iterator[Finding]:
    """An edit to the tracked copy of the organisation's policy, which would count once merged."""
    # Few repositories track one, and the hook need not load this for the others.
    from wfgov.policy.tracked import tracked_edit

    edit = tracked_edit(situation)
    if isinstance(edit, PolicyError):
        yield Finding("invalid-policy", edit.message, edit.path, edit.line)
    elif edit and not (standing := edit.trust.policy_standing(edit.old, edit.new)).approved:
        message = "the organisation's policy changed without approval"
        notes = *edit.changes[:12], *_advice(standing, situation)
        yield Finding("policy-change", message, edit.old.files[0].path, notes=notes)


def _advice(standing: Standing, situation: Situation) -> tuple[str, ...]:
    return *admins_missing(standing, situation.organisation), *[FOR_REVIEW] * situation.staged


def _unapproved(
    old: Policy | None, new: Policy, trust: Trust, situation: Situation
) -> Iterator[Finding]:
    standing = trust.policy_standing(old, new)
    if not standing.approved:
        # 0.2 ms that a passing hook does not need.
        from wfgov.policy.describe import policy_changes

        message = (
            "the policy changed without approval"
            if old
            else "the organisation's admins have not approved this first policy"
        )
        notes = *policy_changes(old, new)[:12], *_advice(standing, situation)
        yield Finding("policy-change", message, POLICY_PATH, notes=notes)


def integrity(head: Snapshot, case: Case) -> Iterator[Finding]:
    """Attestations that the change removes, or adds though they cannot count."""
    if case.trust:
        yield from _removed(case.situation, head, case.trust)
        yield from unreadable(head)
        yield from _unfit(case.trust, case.situation.proposed)


def _removed(situation: Situation, head: Snapshot, trust: Trust) -> Iterator[Finding]:
    now = {bundle.path: bundle for bundle in head.all_bundles}
    revocations = {revoked.path for revoked in trust.revocations}
    for old in situation.base.bundles:
        new = now.get(old.path)
        same = new is old or (isinstance(new, Bundle) and _is_same(old, new, trust.keyring))
        if not same and (old.path in revocations or trust.keyring.signer(old)):
            message = "this attestation was deleted or altered; valid ones are only ever added"
            # `:/` starts the path at the root, so the command works in any folder.
            source, file = (situation.base_commit or "HEAD")[:12], word(f":/{old.path}", "FILE")
            notes = (
                f"to put it back, run: git restore --source={source} --staged --worktree {file}",
                "to withdraw an approval, run: wfgov revoke NAME --reason WHY",
            )
            yield Finding("removed-attestation", message, old.path, notes=notes)


def _unfit(trust: Trust, proposed: Policy | None) -> Iterator[Finding]:
    revocations = {revoked.path for revoked in trust.revocations}
    newcomers = Keyring(proposed.credentials if proposed else ())
    for bundle in trust.added:
        if problem := _problem(bundle, trust, newcomers, revocations):
            yield Finding(*problem, bundle.path, notes=("remove it from the change",))


def _is_same(old: Bundle, new: Bundle, keyring: Keyring) -> bool:
    return new.content == old.content or (
        (new.payload, new.signature, new.hint) == (old.payload, old.signature, old.hint)
        and keyring.signer(new) == keyring.signer(old)
    )


def unreadable(*snapshots: Snapshot) -> Iterator[Finding]:
    """Files that are no bundles. They spoil no good one, but a lost revocation is an error."""
    for bad in {x for each in snapshots for x in each.all_bundles if isinstance(x, BadBundle)}:
        if bad.path.rpartition("/")[2].startswith(Kind.REVOCATION.word):
            message = f"this file {bad.reason}, so what it revokes is not known"
            yield Finding(
                "improper-attestation", message, bad.path, notes=("restore or remove it",)
            )
        else:
            yield Finding("ignored-attestation", f"this file {bad.reason}", bad.path)


def _problem(
    bundle: Bundle, trust: Trust, newcomers: Keyring, revocations: set[str]
) -> tuple[str, str] | None:
    """The rule that an added bundle breaks, and the message."""
    signer = trust.keyring.signer(bundle)
    # Either of these would gain force merely by being in the base.
    if bundle.predicate_type == Kind.REVOCATION and bundle.path not in revocations:
        return (
            "improper-attestation",
            "this revocation is not by someone who may make it in this project",
        )
    if signer and signer.retired:
        return "improper-attestation", f"this is signed with a retired key of {signer.signer}"
    if signer:
        # Slow to import; see model/kinds.py.
        from wfgov.attest.statements import decode, predicate_classes

        kind = predicate_classes().get(bundle.predicate_type)
        malformed = kind is not None and decode(bundle.payload, kind) is None
        return ("ignored-attestation", "its statement is malformed") if malformed else None
    if newcomer := newcomers.signer(bundle):
        if newcomer.retired:
            return "improper-attestation", f"this is signed with a retired key of {newcomer.signer}"
        return None
    if trust.keyring.knows(bundle):
        # Only a bad signature needs it.
        from wfgov.attest.sshsig import lacks_touch

        if lacks_touch(bundle.signature):
            return "ignored-attestation", "its security key was not touched, so it does not count"
        return "ignored-attestation", "its signature is not valid"
    return "ignored-attestation", "this is not signed by any signer of the policy"
