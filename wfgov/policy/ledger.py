"""Attestations with their signatures checked against a set of credentials."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

from wfgov.attest.bundles import Bundle, signed_bytes
from wfgov.attest.keys import PublicKey
from wfgov.model.digests import File
from wfgov.model.kinds import Kind
from wfgov.policy.model import Credential
from wfgov.support import cache

if TYPE_CHECKING:
    from wfgov.attest.statements import P

T = TypeVar("T")


class Signed(NamedTuple, Generic[T]):
    subjects: tuple[File, ...]
    predicate: T
    credential: Credential
    id: tuple[bytes, str]
    """What was signed and by which key. A signature's bytes can be altered and stay valid."""
    path: str


class Keyring:
    """Tells which of some credentials signed a bundle."""

    def __init__(self, credentials: Iterable[Credential]) -> None:
        self._keys: dict[str | None, Credential] = {}
        self._by_root: dict[bytes, dict[tuple[str, str], Credential]] = {}
        self._verdicts: dict[bytes, Credential | None] = {}
        for credential in credentials:
            if credential.identity:
                self._by_root.setdefault(credential.trusted_root, {})[credential.identity] = (
                    credential
                )
            else:
                self._keys[credential.id] = credential

    def knows(self, bundle: Bundle) -> bool:
        """Whether a bundle names one of these keys, whatever its signature is worth."""
        return bundle.hint in self._keys

    def signer(self, bundle: Bundle) -> Credential | None:
        if bundle.content not in self._verdicts:
            self._verdicts[bundle.content] = self._verify(bundle)
        return self._verdicts[bundle.content]

    def _verify(self, bundle: Bundle) -> Credential | None:
        if bundle.hint is not None:
            found = self._keys.get(bundle.hint)
            return found if found and found.key and _is_signed_by(found.key, bundle) else None
        for root, identities in self._by_root.items():
            # It loads sigstore, which only a keyless bundle needs.
            from wfgov.attest.keyless import identify

            if identity := identify(bundle.content, bundle.payload, root, list(identities)):
                return identities[identity]
        return None


def _is_signed_by(key: PublicKey, bundle: Bundle) -> bool:
    """Once in a run, which may hold the same bundle against several keyrings."""
    return cache.current().held(
        f"signed by {key}",
        bundle.content,
        lambda: key.verifies(bundle.signature, signed_bytes(bundle.payload)),
    )


class Ledger:
    """Bundles by kind and name. A signature is checked only when its statement is asked for."""

    def __init__(self, bundles: Iterable[Bundle], keyring: Keyring) -> None:
        self.keyring = keyring
        self._by_type: dict[str, list[Bundle]] = {}
        self._by_name: dict[tuple[str, str | None], list[Bundle]] = {}
        for bundle in bundles:
            self._by_type.setdefault(bundle.predicate_type, []).append(bundle)
            self._by_name.setdefault((bundle.predicate_type, bundle.name), []).append(bundle)

    def bundles(self, kind: Kind, name: str | None = None, containing: str = "") -> list[Bundle]:
        """The bundles that claim a kind, and a workflow's name if one is given.

        `containing` is text that the payload must hold, which spares checking old signatures.
        """
        found = self._by_type.get(kind, []) if name is None else self._by_name.get((kind, name), [])
        return [x for x in found if containing.encode() in x.payload] if containing else found

    def signed(
        self, kind: type[P], name: str | None = None, containing: str = ""
    ) -> Iterator[Signed[P]]:
        """The well-formed statements of a kind that a known credential signed."""
        # Slow to import; see model/kinds.py.
        from wfgov.attest.statements import decode

        for bundle in self.bundles(kind.KIND, name, containing):
            if credential := self.keyring.signer(bundle):
                statement = decode(bundle.payload, kind)
                if statement:
                    identity = hashlib.sha256(bundle.payload).digest(), credential.id
                    yield Signed(*statement, credential, identity, bundle.path)
