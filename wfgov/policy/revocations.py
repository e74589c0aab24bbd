"""Which revocations stand, and which revisions they reach.

One that the base holds is never undone, whatever becomes of its key or the project's name.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NamedTuple, assert_never

from wfgov.model.digests import File
from wfgov.model.setup import SetupPower
from wfgov.policy.covering import DigestOf, covers
from wfgov.policy.ledger import Keyring, Ledger
from wfgov.policy.model import Credential
from wfgov.workflows.revision import Revision

if TYPE_CHECKING:
    from wfgov.attest.statements import Revocation


class Revoked(NamedTuple):
    """A revocation that stands."""

    subjects: tuple[File, ...]
    revocation: Revocation
    by: str
    path: str
    everywhere: bool = False
    """It is the organisation's."""
    is_new: bool = False
    """It comes with the change."""

    @property
    def revoker(self) -> str:
        return f"{self.by}, for the whole organisation" if self.everywhere else self.by


def settled(
    ledger: Ledger,
    former_credentials: Callable[[], list[Credential] | None],
    everywhere: bool = False,
) -> Iterator[Revoked]:
    """The revocations of a trusted place, by anyone who may make them or once could."""
    # Slow to import; see model/kinds.py.
    from wfgov.attest.statements import Revocation, decode

    former: Keyring | None = None
    for bundle in ledger.bundles(Revocation.KIND):
        statement = decode(bundle.payload, Revocation)
        if statement is None:
            continue
        signer = ledger.keyring.signer(bundle)
        if signer is None or not _may_revoke(signer, statement.predicate):
            past = former_credentials()
            if past is None:
                # It passed a check on its way in, and there is no telling otherwise now.
                yield Revoked(*statement, "a former signer", bundle.path, everywhere)
                continue
            former = former or Keyring(sorted(past, key=lambda credential: credential.admin))
            signer = former.signer(bundle)
        if signer and _may_revoke(signer, statement.predicate):
            yield Revoked(*statement, signer.signer, bundle.path, everywhere)


def arriving(
    change: Ledger, base: Ledger, project: str | None, dead_keys: set[str | None]
) -> list[Revoked]:
    """The revocations that a change adds, made for this project with a current key."""
    # Slow to import; see model/kinds.py.
    from wfgov.attest.statements import Revocation

    added = list(change.signed(Revocation))
    held = {signed.id for signed in base.signed(Revocation)} if added else set()
    return [
        Revoked(x.subjects, x.predicate, x.credential.signer, x.path, is_new=x.id not in held)
        for x in added
        if x.predicate.project == project
        and _may_revoke(x.credential, x.predicate)
        and not x.credential.retired
        and x.credential.id not in dead_keys
    ]


def keys_revoked_by(revocations: list[Revoked]) -> set[str | None]:
    return {x.revocation.key for x in revocations if x.revocation.target == "key"}


class RevocationIndex:
    """Finds the revocation that reaches a revision, without trying each one."""

    def __init__(self, revocations: list[Revoked]) -> None:
        self._revocations = revocations
        # Their places in the list, under each name and digest by which they could apply.
        self._places: dict[object, list[int]] = {}
        for at, (subjects, x, *_) in enumerate(revocations):
            for clue in ((x.host, x.name), x.revision, *(file.sha256 for file in subjects)):
                self._places.setdefault(clue, []).append(at)

    def first_for(self, revision: Revision, digest_of: DigestOf) -> Revoked | None:
        """The first that reaches it, or a workflow that it runs."""
        if not self._revocations:
            return None
        places = (
            at
            for each in (revision, *revision.children)
            for clue in (each.key, each.digest, each.files[0].sha256)
            for at in self._places.get(clue, ())
            if _reaches(self._revocations[at], each, digest_of)
        )
        first = min(places, default=None)
        return None if first is None else self._revocations[first]

    def first_for_power(self, power: SetupPower) -> Revoked | None:
        """The first that names a power of the set-up by its digest."""
        found = (self._revocations[at] for at in self._places.get(power.digest, ()))
        # A workflow's revocation also lists files that are not at fault.
        return next(
            (x for x in found if x.revocation.target == "revision" and not x.revocation.name), None
        )


def _may_revoke(credential: Credential, revocation: Revocation) -> bool:
    return credential.admin or revocation.target == "revision"


def _reaches(revoked: Revoked, revision: Revision, digest_of: DigestOf) -> bool:
    revocation = revoked.revocation
    match revocation.target:
        case "key":
            return False
        case "name":
            return (revocation.host, revocation.name) == revision.key
        case "revision":
            return _is_same_content(revoked, revision, digest_of)
        case _:
            assert_never(revocation.target)


def _is_same_content(revoked: Revoked, revision: Revision, digest_of: DigestOf) -> bool:
    script = revision.files[0]
    if revoked.revocation.revision in (revision.digest, script.sha256):
        return True
    if revoked.everywhere:
        return revoked.subjects[0].sha256 == script.sha256
    # A change of `pin` changes the digest, and must not bring a revision back.
    own = (file for file in revision.files if file.path not in revision.pinned)
    return covers(revoked.subjects, own, digest_of)
