"""Who approved what, and what is revoked.

These hold throughout:
- Only the base's policy names signers. Nothing in a change does.
- People are counted, not keys and not signatures.
- An approval covers one project, host and name, and the exact content of each of its subjects.
- A revocation in the base is never undone, whatever becomes of its key or the project's name.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeVar

from wfgov.attest.bundles import Bundle
from wfgov.attest.kinds import APPROVAL, REVOCATION
from wfgov.model.digests import File
from wfgov.model.permissions import Grant, Permissions
from wfgov.policy.ledger import Keyring, Ledger, Signed
from wfgov.policy.model import NO_POLICY, Credential, Policy
from wfgov.support.grouping import grouped
from wfgov.workflows.revision import Revision

if TYPE_CHECKING:
    from wfgov.attest.statements import Approval, Evaluation, Revocation
    from wfgov.model.receipts import Receipt

E = TypeVar("E", "Receipt", "Evaluation")
DigestOf = Callable[[str], str | None]
"""The digest of the file at a path, in the tree that is being judged."""


class History(Protocol):
    """The two facts that take the base's past."""

    def former_credentials(self) -> list[Credential] | None:
        """Everyone who was ever a signer; None if the history is incomplete."""

    def is_waiting(self, attestation: str, files: Iterable[str]) -> bool:
        """Whether none of the files has changed in the base since the attestation came."""


class Record(NamedTuple):
    """What a trusted place holds: the base, or an organisation's governance repository."""

    bundles: list[Bundle]
    history: History


class Revoked(NamedTuple):
    subjects: tuple[File, ...]
    revocation: Revocation
    by: str
    path: str
    everywhere: bool = False
    is_new: bool = False


class Standing(NamedTuple):
    needed: int
    approvers: list[str]
    others: list[str]
    """Who else could sign."""
    discounted: list[str]
    """Why approvals that might seem to count do not."""

    @property
    def approved(self) -> bool:
        return len(self.approvers) >= max(1, self.needed)


class Trust:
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

    def _settled(self, record: Record, everywhere: bool) -> Iterator[Revoked]:
        from wfgov.attest.statements import Revocation, decode

        former: Keyring | None = None
        for bundle in (Ledger(record.bundles, self.keyring) if everywhere else self._old).bundles(
            Revocation
        ):
            statement = decode(bundle.payload, Revocation)
            if statement is None:
                continue
            signer = self.keyring.signer(bundle)
            if signer is None or not _may_revoke(signer, statement.predicate):
                past = record.history.former_credentials()
                if past is None:
                    # It passed a check on its way in, and there is no telling otherwise now.
                    yield Revoked(*statement, "a former signer", bundle.path, everywhere)
                    continue
                former = former or Keyring(sorted(past, key=lambda credential: credential.admin))
                signer = former.signer(bundle)
            if signer and _may_revoke(signer, statement.predicate):
                yield Revoked(*statement, signer.signer, bundle.path, everywhere)

    @cached_property
    def revocations(self) -> list[Revoked]:
        if not (
            self._organisation or self._old.bundles(REVOCATION) or self._new.bundles(REVOCATION)
        ):
            return []
        from wfgov.attest.statements import Revocation

        found = list(self._settled(self._base, everywhere=False))
        if self._organisation:
            found += self._settled(self._organisation, everywhere=True)
        dead = {x.revocation.key for x in found if x.revocation.target == "key"}
        old = {signed.id for signed in self._old.signed(Revocation)} if self.added else set()
        return found + [
            Revoked(x.subjects, x.predicate, x.credential.signer, x.path, is_new=x.id not in old)
            for x in self._new.signed(Revocation)
            if x.predicate.project == self.project
            and _may_revoke(x.credential, x.predicate)
            and not x.credential.retired
            and x.credential.id not in dead
        ]

    @cached_property
    def revoked_keys(self) -> set[str | None]:
        return {x.revocation.key for x in self.revocations if x.revocation.target == "key"}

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
        """One from before the change, if there is one."""
        runs = (revision, *revision.children)
        places = (
            at
            for each in runs
            for clue in (each.key, each.digest, each.files[0].sha256)
            for at in self._revocations_by_clue.get(clue, ())
            if _revokes(self.revocations[at], each, digest_of)
        )
        first = min(places, default=None)
        return None if first is None else self.revocations[first]

    @cached_property
    def _revocations_by_clue(self) -> dict[object, list[int]]:
        """Their places in the list, under each name and digest by which they could apply."""
        found: dict[object, list[int]] = {}
        for at, (subjects, x, *_) in enumerate(self.revocations):
            for clue in ((x.host, x.name), x.revision, *(file.sha256 for file in subjects)):
                found.setdefault(clue, []).append(at)
        return found

    @cached_property
    def _revoked_revisions(self) -> set[str | None]:
        return {x.revocation.revision for x in self.revocations}

    def approvals(
        self, key: tuple[str, str], containing: str = ""
    ) -> list[tuple[Signed[Approval], bool]]:
        """A workflow's approvals that stand, each with whether the base holds it."""
        if not any(x.bundles(APPROVAL, key[1], containing) for x in (self._old, self._new)):
            return []
        from wfgov.attest.statements import Approval

        old = list(self._old.signed(Approval, key[1], containing))
        held = {signed.id for signed in old}
        new = (x for x in self._new.signed(Approval, key[1], containing) if x.id not in held)
        return [
            (signed, signed.id in held)
            for signed in (*old, *(x for x in new if not x.credential.retired))
            if (signed.predicate.project, signed.predicate.host, signed.predicate.name)
            == (self.project, *key)
            and signed.credential.id not in self.revoked_keys
        ]

    def approvals_of(
        self, revision: Revision, digest_of: DigestOf
    ) -> list[tuple[Signed[Approval], bool]]:
        return [
            (signed, in_base)
            for signed, in_base in self.approvals(revision.key, revision.files[0].sha256)
            if _covers(signed.subjects, revision.files, digest_of)
            and is_within(revision.permissions, signed.predicate.permissions)
        ]

    def standing(
        self,
        policy: Policy,
        revision: Revision,
        digest_of: DigestOf,
        widens: Iterable[str] | None = None,
        author: str | None = None,
    ) -> Standing:
        """`widens` is given for a revision that can do more than the base's: both ones' files."""
        found = self.approvals_of(revision, digest_of)
        discounted = []
        if widens is not None:
            paths = sorted(widens)
            spent = {
                signed.id: signed.credential.signer
                for signed, in_base in found
                if in_base and not self._base.history.is_waiting(signed.path, paths)
            }
            found = [pair for pair in found if pair[0].id not in spent]
            discounted = [
                f"{name} approved this before, but going back to a wider revision takes a "
                "new approval"
                for name in sorted({*spent.values()} - {x.credential.signer for x, _ in found})
            ]
        signers = {signed.credential.signer for signed, _ in found}
        barred = self.named(author) if policy.not_author else set()
        discounted += (
            f"{name} wrote this change, and so cannot approve it"
            for name in sorted(signers & barred)
        )
        able = {x.signer for x in self.credentials if self.can_sign(x)}
        needed = policy.approvals_needed(revision.permissions.capabilities)
        return Standing(
            needed, sorted(signers - barred), sorted(able - signers - barred), discounted
        )

    def named(self, account: str | None) -> set[str]:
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
        from wfgov.attest.statements import Approval

        approvals = (x for ledger in (self._old, self._new) for x in ledger.signed(Approval))
        return {
            x.predicate.revision: ((x.predicate.host, x.predicate.name), x.subjects)
            for x in approvals
        }

    def policy_standing(self, old: Policy | None, new: Policy) -> Standing:
        """Whether the base's admins approved the step from one policy to the other."""
        from wfgov.attest.statements import PolicyChange

        needed = admins_needed(self.policies)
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


def _added(base: list[Bundle], change: list[Bundle]) -> list[Bundle]:
    """By content, which is slow to get and so is compared only where it could be the same."""
    shared = set(map(id, base))
    others = [bundle for bundle in change if id(bundle) not in shared]
    headings = {(x.predicate_type, x.name) for x in others}
    held = {x.content for x in base if (x.predicate_type, x.name) in headings}
    return [bundle for bundle in others if bundle.content not in held]


def admins_needed(policies: list[Policy]) -> int:
    # An admin whose key is revoked still counts here, or one admin could outvote the rest.
    admins = {x.signer for x in policies[0].credentials if x.admin}
    return max(1, min(max(x.highest_threshold for x in policies), len(admins)))


def _may_revoke(credential: Credential, revocation: Revocation) -> bool:
    return credential.admin or revocation.target == "revision"


def _covers(subjects: tuple[File, ...], files: Iterable[File], digest_of: DigestOf) -> bool:
    """Every file that matters is a subject, and no subject has changed."""
    required = set(files)
    return required <= set(subjects) and all(
        digest_of(subject.path) == subject.sha256 for subject in subjects if subject not in required
    )


def _revokes(revoked: Revoked, revision: Revision, digest_of: DigestOf) -> bool:
    revocation, script = revoked.revocation, revision.files[0]
    if revocation.target != "revision":
        return revocation.target == "name" and (revocation.host, revocation.name) == revision.key
    if revocation.revision in (revision.digest, script.sha256):
        return True
    if revoked.everywhere:
        return revoked.subjects[0].sha256 == script.sha256
    # A change of `pin` changes the digest, and must not bring a revision back.
    own = (file for file in revision.files if file.path not in revision.pinned)
    return _covers(revoked.subjects, own, digest_of)


def is_within(now: Permissions, shown: Permissions) -> bool:
    """Whether each step's capabilities and isolation are within what a signer was shown."""

    def keys(grant: Grant) -> list[object]:
        """The closest match first. Lines move in a file that also records progress."""
        line, label = grant.spot.line, grant.label
        return [*([(line, label), label] if label else []), line, None]

    alike: dict[object, set[tuple[frozenset[str], bool]]] = {None: set()}
    for grant in shown.grants:
        for key in keys(grant):
            alike.setdefault(key, set()).add((grant.capabilities, grant.isolated))
    return all(
        any(
            grant.capabilities <= capabilities and (grant.isolated or not isolated)
            for capabilities, isolated in next(alike[x] for x in keys(grant) if x in alike)
        )
        for grant in now.grants
    )
