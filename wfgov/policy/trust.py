"""Who approved what, and what is revoked.

These hold throughout:
- Only the base's policy names signers. Nothing in a change does.
- People are counted, not keys and not signatures.
- An approval covers one project, host and name, and the exact content of each of its subjects.
- An approval of the set-up covers one project, and each gain that it lists until that is had.
- An approval by content covers other projects only from the governance repository, and only if
  the organisation's own signers made it there.
- A revocation in the base is never undone, whatever becomes of its key or the project's name.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeVar

from wfgov.attest.bundles import Bundle
from wfgov.model.digests import File
from wfgov.model.kinds import Kind
from wfgov.model.setup import Setup, SetupPower
from wfgov.policy.covering import DigestOf, covers, is_within
from wfgov.policy.ledger import Keyring, Ledger, Signed
from wfgov.policy.model import NO_POLICY, Credential, Policy
from wfgov.policy.revocations import RevocationIndex, Revoked, arriving, keys_revoked_by, settled
from wfgov.support.grouping import grouped
from wfgov.workflows.revision import Revision

if TYPE_CHECKING:
    from wfgov.attest.statements import Approval, CopyApproval, Evaluation, SetupApproval
    from wfgov.model.receipts import Receipt
    from wfgov.model.setup.diff import SetupChange

E = TypeVar("E", "Receipt", "Evaluation")
A = TypeVar("A", "Approval", "SetupApproval", "CopyApproval")


class History(Protocol):
    """The facts that take the base's past."""

    def former_credentials(self) -> list[Credential] | None:
        """Everyone who was ever a signer; None if the history is incomplete."""

    def is_waiting(self, attestation: str, files: Iterable[str]) -> bool:
        """Whether none of the files has changed in the base since the attestation came."""

    def setups_since(self, attestation: str) -> Iterable[Setup] | None:
        """Each set-up that the base has had since just before the attestation came.

        None if that is not known.
        """


class Record(NamedTuple):
    """What a trusted place holds: the base, or an organisation's governance repository."""

    bundles: list[Bundle]
    history: History
    policy: Policy | None = None
    """For a governance repository: its policy, without any project's signers."""


class Standing(NamedTuple):
    """How many approvals something needs, and who has given one."""

    needed: int
    approvers: list[str]
    others: list[str]
    """Who else could sign."""
    discounted: list[str]
    """Why approvals that might seem to count do not."""
    reviewers: list[str] | None = None
    """Who else could approve with a review. None if reviews do not count."""

    @property
    def approved(self) -> bool:
        return len(self.approvers) >= max(1, self.needed)


class Trust:
    """What the attestations of a base and a change say, given the base's signers."""

    def __init__(
        self,
        policies: list[Policy],
        base: Record,
        change: list[Bundle],
        organisation: Record | None = None,
    ) -> None:
        """The policies all have the same project and signers; see `model.under`."""
        self.policies = policies
        self.project = policies[0].project
        self.credentials = policies[0].credentials
        self.keyring = Keyring(self.credentials)
        self._base, self._organisation = base, organisation
        self.added = _added(base.bundles, change)
        self._old = Ledger(base.bundles, self.keyring)
        self._new = Ledger(self.added, self.keyring)
        self.is_merged: Callable[[Revision], bool] = lambda _: False
        """Whether the default branch has let a revision in. Under `[reviews]` that settles it."""

    @cached_property
    def revocations(self) -> list[Revoked]:
        """Those that stand: the base's, then the organisation's, then the change's."""
        organisation = self._organisation
        if not (organisation or any(x.bundles(Kind.REVOCATION) for x in (self._old, self._new))):
            return []
        found = list(settled(self._old, self._base.history.former_credentials))
        if organisation:
            ledger = Ledger(organisation.bundles, self.keyring)
            found += settled(ledger, organisation.history.former_credentials, everywhere=True)
        return found + arriving(self._new, self._old, self.project, keys_revoked_by(found))

    @cached_property
    def revoked_keys(self) -> set[str | None]:
        return keys_revoked_by(self.revocations)

    @property
    def has_admins(self) -> bool:
        return any(credential.admin for credential in self.credentials)

    def can_sign(self, credential: Credential) -> bool:
        return not credential.retired and credential.id not in self.revoked_keys

    def could_change(self, policies: list[Policy], without: str | None = None) -> bool:
        """Whether enough of these policies' admins have a current key, leaving one key aside."""
        keys = (x for x in policies[0].credentials if x.admin and x.id != without)
        return len({x.signer for x in keys if self.can_sign(x)}) >= admins_needed(policies)

    def revocation_of(self, revision: Revision, digest_of: DigestOf) -> Revoked | None:
        """The revocation that reaches a revision: one from before the change, if there is one."""
        return self._revocation_index.first_for(revision, digest_of)

    def revocation_of_power(self, power: SetupPower) -> Revoked | None:
        return self._revocation_index.first_for_power(power)

    @cached_property
    def _revocation_index(self) -> RevocationIndex:
        return RevocationIndex(self.revocations)

    @cached_property
    def _revoked_revisions(self) -> set[str | None]:
        return {x.revocation.revision for x in self.revocations}

    def approvals(
        self, key: tuple[str, str], containing: str = ""
    ) -> list[tuple[Signed[Approval], bool]]:
        """A workflow's approvals that stand, each with whether the base holds it."""
        if not any(x.bundles(Kind.APPROVAL, key[1], containing) for x in (self._old, self._new)):
            return []
        # Slow to import; see model/kinds.py.
        from wfgov.attest.statements import Approval

        found = self._standing_statements(Approval, key[1], containing)
        return [(x, in_base) for x, in_base in found if x.predicate.host == key[0]]

    def admins_approvals(self, containing: str) -> list[Signed[Approval]]:
        """The base's approvals with some text in them, by those who could change the limits.

        Under an organisation's policy, a project's own admins could not.
        """
        from wfgov.attest.statements import Approval

        policy = self._organisation.policy if self._organisation else self.policies[0]
        credentials = policy.credentials if policy else ()
        admins = {x.id for x in credentials if x.admin and self.can_sign(x)}
        found = self._standing_statements(Approval, None, containing)
        return [x for x, in_base in found if in_base and x.credential.id in admins]

    def _standing_statements(
        self, kind: type[A], name: str | None, containing: str = ""
    ) -> list[tuple[Signed[A], bool]]:
        """This project's approvals by keys that count, each with whether the base holds it."""
        statements = list(self._old.signed(kind, name, containing))
        held = {signed.id for signed in statements}
        for signed in self._new.signed(kind, name, containing):
            if signed.id not in held and not signed.credential.retired:
                statements.append(signed)
        return [
            (signed, signed.id in held)
            for signed in statements
            if signed.predicate.project == self.project
            and signed.credential.id not in self.revoked_keys
        ]

    def approvals_of(
        self, revision: Revision, digest_of: DigestOf
    ) -> list[tuple[Signed[Approval], bool]]:
        """Those of `approvals` that cover this revision's files and what it may do."""
        return [
            (signed, in_base)
            for signed, in_base in self.approvals(revision.key, revision.files[0].sha256)
            if covers(signed.subjects, revision.files, digest_of)
            and is_within(revision.bounds, signed.predicate.permissions)
        ]

    def standing(
        self,
        policy: Policy,
        revision: Revision,
        digest_of: DigestOf,
        widens: Iterable[str] | None = None,
        author: str | None = None,
    ) -> Standing:
        """Whose approvals of a revision count, against the number that a policy wants.

        `widens` is given for a revision that can do more than the base's: both ones' files.
        """
        found = self.approvals_of(revision, digest_of)
        spent = set() if widens is None else self._spent(found, sorted(widens))
        signers = {x.credential.signer for x, _ in found if x.id not in spent}
        former = {x.credential.signer for x, _ in found}
        if copied := self.originals_of(revision):
            signers |= {x.credential.signer for x in copied}
        return self._quorum(policy, self._held_by(revision, copied), signers, former, author)

    @staticmethod
    def _held_by(revision: Revision, originals: list[Signed[CopyApproval]]) -> frozenset[str]:
        """The capabilities that decide the threshold. An installed plugin's set-up counts too."""
        if not (originals and revision.plugin_setup):
            return revision.bounds.capabilities
        from wfgov.policy.copies import capabilities_of

        return revision.permissions.capabilities | capabilities_of(revision.plugin_setup.value)

    def copy_approvals(self, is_outside: bool = False) -> list[Signed[CopyApproval]]:
        """The approvals by content that stand. The project's own are for what lies outside it."""
        return [*self._everywhere, *(self._for_outside if is_outside else ())]

    @cached_property
    def _everywhere(self) -> list[Signed[CopyApproval]]:
        record = self._organisation
        if not (
            record and record.policy and any(x.predicate_type == Kind.COPY for x in record.bundles)
        ):
            return []
        # Slow to import; see model/kinds.py.
        from wfgov.attest.statements import CopyApproval

        return [
            x
            for x in Ledger(record.bundles, Keyring(record.policy.credentials)).signed(CopyApproval)
            if x.predicate.everywhere
            and x.predicate.project == record.policy.project
            and x.credential.id not in self.revoked_keys
            and not self._is_withdrawn(x.predicate)
        ]

    @cached_property
    def _for_outside(self) -> list[Signed[CopyApproval]]:
        from wfgov.attest.statements import CopyApproval

        found = (x for x, _ in self._standing_statements(CopyApproval, None))
        return [x for x in found if not (x.predicate.everywhere or self._is_withdrawn(x.predicate))]

    def _is_withdrawn(self, approval: CopyApproval) -> bool:
        """Whether the original is revoked. A copy may have another name and digest."""
        original = approval.workflow
        return original is not None and any(
            x.revision == original.revision
            or (x.target, x.host, x.name) == ("name", original.host, original.name)
            for _, x, *_ in self.revocations
        )

    def originals_of(self, revision: Revision) -> list[Signed[CopyApproval]]:
        """The approvals by content of which this revision is an identical copy."""
        script = revision.files[0].sha256
        found = [
            x for x in self.copy_approvals(revision.is_outside) if x.subjects[0].sha256 == script
        ]
        if not found:
            return []
        # Few organisations have such approvals, and the hook need not load this for the others.
        from wfgov.policy.copies import is_copy

        return [x for x in found if is_copy(revision, x)]

    def is_approved_everywhere(self, revision: Revision) -> bool:
        """Whether the organisation's approvals are enough by themselves."""
        found = [x for x in self.originals_of(revision) if x.predicate.everywhere]
        needed = max(x.approvals_needed(self._held_by(revision, found)) for x in self.policies)
        return len({x.credential.signer for x in found}) >= max(1, needed)

    def setup_standing(
        self, policy: Policy, gain: SetupChange, proposed: Setup, author: str | None = None
    ) -> Standing:
        """Whose approvals of one gain of the proposed set-up count."""
        signers, former = [], []
        for each in gain.gain_ids:
            found = self._setup_approvals.get(each, ())
            former.append({x.credential.signer for x, _ in found})
            signers.append(
                {
                    x.credential.signer
                    for x, in_base in found
                    if not in_base or self._never_had(each, x.path, proposed)
                }
            )
        every = set.intersection
        approvers = every(*signers)
        if self._everywhere:
            from wfgov.policy.copies import covers_gain

            copied = (x for x in self._everywhere if covers_gain(x.predicate, gain, proposed))
            approvers |= {x.credential.signer for x in copied}
        return self._quorum(policy, gain.capabilities, approvers, every(*former), author)

    @cached_property
    def _setup_approvals(self) -> dict[str, list[tuple[Signed[SetupApproval], bool]]]:
        """By the id of each gain that they list."""
        # Slow to import; see model/kinds.py.
        from wfgov.attest.statements import SetupApproval

        found: dict[str, list[tuple[Signed[SetupApproval], bool]]] = {}
        for signed, in_base in self._standing_statements(SetupApproval, None):
            for gain in signed.predicate.gains:
                found.setdefault(gain.id, []).append((signed, in_base))
        return found

    def _never_had(self, gain_id: str, attestation: str, proposed: Setup) -> bool:
        """Whether this has been a gain against the base ever since the attestation came."""
        # The hook does without the comparison unless the set-up changes.
        from wfgov.model.setup.diff import gain_ids

        past = self._base.history.setups_since(attestation)
        return past is not None and all(gain_id in gain_ids(x, proposed) for x in past)

    def _quorum(
        self,
        policy: Policy,
        capabilities: Iterable[str],
        signers: set[str],
        former: set[str],
        author: str | None,
    ) -> Standing:
        """`former` are all who have approved this, also with an approval that is spent."""
        discounted = [
            f"{name} approved this before, but going back to a wider revision takes a new approval"
            for name in sorted(former - signers)
        ]
        barred = self.named(author) if policy.not_author else set()
        discounted += (
            f"{name} wrote this change, and so cannot approve it"
            for name in sorted(signers & barred)
        )
        able = {x.signer for x in self.credentials if self.can_sign(x)}
        needed = policy.approvals_needed(capabilities)
        return Standing(
            needed, sorted(signers - barred), sorted(able - signers - barred), discounted
        )

    def _spent(
        self, approvals: list[tuple[Signed[Approval], bool]], paths: list[str]
    ) -> set[tuple[bytes, str]]:
        """The ids of the base's approvals since which one of these files has changed there."""
        return {
            signed.id
            for signed, in_base in approvals
            if in_base and not self._base.history.is_waiting(signed.path, paths)
        }

    def named(self, account: str | None) -> set[str]:
        """The signers whom a CI knows by this account."""
        accounts = self.policies[0].accounts
        return {name for name in accounts if account and account.casefold() in accounts[name]}

    def approved_before(self, key: tuple[str, str]) -> list[Signed[Approval]]:
        """One approval for each revision that had a quorum, the latest first."""
        groups = grouped((signed for signed, _ in self.approvals(key)), lambda x: x.subjects)
        found = []
        for group in groups.values():
            held = frozenset().union(*(x.predicate.permissions.capabilities for x in group))
            needed = max(policy.approvals_needed(held) for policy in self.policies)
            latest = max(group, key=lambda x: x.predicate.signed_at)
            if (
                len({x.credential.signer for x in group}) >= needed
                and latest.predicate.revision not in self._revoked_revisions
            ):
                found.append(latest)
        return sorted(found, key=lambda x: x.predicate.signed_at, reverse=True)

    def evidence(self, kind: type[E], key: tuple[str, str]) -> list[Signed[E]]:
        """A workflow's receipts or evaluations that stand, the oldest first."""
        found = {
            x.id: x
            for ledger in (self._old, self._new)
            for x in ledger.signed(kind, key[1])
            if (x.predicate.project, x.predicate.host) == (self.project, key[0])
            and x.credential.id not in self.revoked_keys
            and (ledger is self._old or not x.credential.retired)
        }
        return sorted(found.values(), key=lambda x: x.predicate.signed_at)

    def known_revisions(self) -> dict[str, tuple[tuple[str, str], tuple[File, ...]]]:
        """Every revision that a signer approved, by its digest."""
        # Slow to import; see model/kinds.py.
        from wfgov.attest.statements import Approval, CopyApproval

        ledgers = self._old, self._new
        found = [
            (x.predicate.workflow, x.subjects) for y in ledgers for x in y.signed(CopyApproval)
        ]
        found += ((x.predicate, x.subjects) for y in ledgers for x in y.signed(Approval))
        return {x.revision: ((x.host, x.name), files) for x, files in found if x}

    def policy_standing(self, old: Policy | None, new: Policy) -> Standing:
        """Whether the base's admins approved the step from one policy to the other."""
        needed, steps = admins_needed(self.policies), self._policy_steps()
        # A branch may have changed the policy in several signed steps.
        reached = [old.digest if old else NO_POLICY]
        for digest in reached:
            reached += (
                b
                for (a, b), who in steps.items()
                if a == digest and len(who) >= needed and b not in reached
            )
        last_steps = (steps.get((digest, new.digest), set()) for digest in reached)
        signers = max(last_steps, key=len)
        able = {x.signer for x in self.credentials if x.admin and self.can_sign(x)}
        return Standing(needed, sorted(signers), sorted(able - signers), [])

    def _policy_steps(self) -> dict[tuple[str, str], set[str]]:
        """The admins who sign each step in this change, by the digests before and after it."""
        # Slow to import; see model/kinds.py.
        from wfgov.attest.statements import PolicyChange

        replayed = {signed.id for signed in self._old.signed(PolicyChange)}
        steps: dict[tuple[str, str], set[str]] = {}
        for signed in self._new.signed(PolicyChange):
            credential, step = signed.credential, signed.predicate
            if (
                credential.admin
                and self.can_sign(credential)
                and signed.id not in replayed
                and step.project == (self.project or "")
            ):
                steps.setdefault((step.previous, step.policy), set()).add(credential.signer)
        return steps


def _added(base: list[Bundle], change: list[Bundle]) -> list[Bundle]:
    """The bundles whose content the base lacks. Getting it is slow, so headings go first."""
    shared = set(map(id, base))
    others = [bundle for bundle in change if id(bundle) not in shared]
    headings = {(x.predicate_type, x.name) for x in others}
    held = {x.content for x in base if (x.predicate_type, x.name) in headings}
    return [bundle for bundle in others if bundle.content not in held]


def admins_needed(policies: list[Policy]) -> int:
    """How many admins must sign a change of policy."""
    # An admin whose key is revoked still counts here, or one admin could outvote the rest.
    admins = {x.signer for x in policies[0].credentials if x.admin}
    return max(1, min(max(x.highest_threshold for x in policies), len(admins)))
