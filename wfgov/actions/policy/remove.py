"""Takes a signer out of the work tree's policy, or retires all that they sign with."""

from __future__ import annotations

from typing import NamedTuple

from wfgov.actions.policy.edit import held, save, validated
from wfgov.actions.policy.show import own_policy
from wfgov.model.kinds import Kind
from wfgov.model.permissions.wording import listed
from wfgov.policy import editing
from wfgov.policy.model import Credential, Policy
from wfgov.policy.situation import policies_of
from wfgov.policy.trust import Trust, admins_needed
from wfgov.project.workspace import Workspace
from wfgov.support.errors import WfgovError


class Removal(NamedTuple):
    name: str
    """As the policy spells it."""
    attestations: int
    """How many of theirs stop counting if they are deleted, and not retired."""
    unapproved: list[str]
    """The titles of the workflows that then lack approvals."""
    must_sign: bool
    """The other admins are too few to approve this edit without them."""
    reviewer_accounts: list[str]
    """Their accounts that `[reviews]` still lists, by which they need no key to approve."""


def plan(workspace: Workspace, name: str) -> Removal:
    """What deleting a signer would void. An error if the policy could not do without them."""
    work, trusts = workspace.work, workspace.trusts_for_signing()
    name, _ = _signer(workspace, name)
    with held(workspace) as text:
        _without(workspace, text, name, retire=False)
    trust = trusts[0]
    voided = [
        bundle
        for bundle in work.bundles
        # These two have had their effect, and keep it.
        if bundle.predicate_type not in (Kind.REVOCATION, Kind.POLICY_CHANGE)
        and (signer := trust.keyring.signer(bundle))
        and signer.signer == name
        and signer.id not in trust.revoked_keys
    ]
    admins = {x.signer for x in trust.credentials if x.admin and trust.can_sign(x)}
    must_sign = name in admins and len(admins) == admins_needed(trust.policies)
    resting = _resting_on(workspace, trust, name)
    return Removal(
        name, len(voided), resting, must_sign, _reviewer_accounts(workspace, trust, name)
    )


def _reviewer_accounts(workspace: Workspace, trust: Trust, name: str) -> list[str]:
    own = own_policy(workspace)
    accounts = {x for policy in (own, *trust.policies) for x in policy.accounts.get(name, ())}
    reviews = policies_of(own, workspace.organisation(workspace.work))[0].reviews
    approvers = dict.fromkeys(reviews.approvers if reviews else ())
    return [x for x in approvers if x.removeprefix("@").casefold() in accounts]


def remove(workspace: Workspace, removal: Removal, retire: bool) -> None:
    with held(workspace) as text:
        save(workspace, _without(workspace, text, removal.name, retire))


def _signer(workspace: Workspace, name: str) -> tuple[str, list[Credential]]:
    """A signer of the work tree's policy, or one whose removal is not yet merged."""
    own = own_policy(workspace)
    merged = workspace.at(workspace.trusted_commit).policy if workspace.git else None
    for policy in (own, merged):
        if isinstance(policy, Policy):
            spelt = editing.as_listed(name, policy.accounts)
            if found := [x for x in policy.credentials if x.signer == spelt]:
                return spelt, found
    raise WfgovError(
        f"{name} is no signer of this repository's policy",
        f"Its signers are: {listed(sorted(own.accounts)) if own.accounts else 'nobody'}",
    )


def _without(workspace: Workspace, text: str, name: str, retire: bool) -> str:
    """The edited text, unless the policy could never change again."""
    edited = (
        editing.with_signer_retired(text, name, _signer(workspace, name)[1])
        if retire
        else editing.without_signer(text, name)
    )
    trust = workspace.trusts_for_signing()[0]
    organisation = workspace.organisation(workspace.work)
    before = policies_of(own_policy(workspace), organisation)
    after = policies_of(validated(workspace, edited), organisation)
    if trust.could_change(before) and not trust.could_change(after):
        raise WfgovError(
            f"without {name}, too few admins could sign, and the policy could never change again",
            "Add another first: wfgov policy add-signer NAME KEY.pub --admin",
        )
    return edited


def _resting_on(workspace: Workspace, trust: Trust, name: str) -> list[str]:
    work, found = workspace.work, []
    for revision in work.revisions(workspace.pins)[0].values():
        standings = (trust.standing(x, revision, work.digest_of) for x in trust.policies)
        if any(name in x.approvers and len(x.approvers) <= x.needed for x in standings):
            found.append(work.title(revision))
    return found
