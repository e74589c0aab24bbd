"""Finds out who is signing and whether they may, and stores what they sign."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from wfgov.attest import bundles
from wfgov.attest.keys import PublicKey
from wfgov.attest.own_keys import own_keys
from wfgov.attest.public_files import Entry, read_entries, read_public_key
from wfgov.attest.signing import AskPassphrase, SigningKey, load_key
from wfgov.attest.statements import Statement, encode
from wfgov.model.results.signing import Stored
from wfgov.policy.ledger import Keyring
from wfgov.policy.model import Credential
from wfgov.policy.trust import Trust
from wfgov.project.ci import in_ci
from wfgov.project.workspace import Workspace
from wfgov.support.errors import WfgovError
from wfgov.support.files import utf8
from wfgov.support.shell import word

T = TypeVar("T")


class Role(StrEnum):
    """Who may sign a statement. Each value is how an error words it."""

    SIGNER = "a signer"
    ADMIN = "an admin"
    POLICY_ADMIN = "an admin of the policy that is being changed"
    ORGANISATION_ADMIN = "an admin of the organisation"


class Means(NamedTuple):
    """What someone offers to sign with."""

    ask_passphrase: AskPassphrase
    key: Path | SigningKey | None = None
    """None for whichever of their own keys the policy names."""
    keyless: bool = False
    trust_config: Path | None = None
    is_attended: bool = False
    """Whether someone is there to log in with a browser."""
    await_touches: Callable[[int], None] = lambda _count: None
    """Is told how many signatures a security key is about to make."""


def require_committable(workspace: Workspace, *others: str) -> None:
    """Refuse if git ignores new attestations, or other paths. `git add` would skip them unsaid."""
    for path in (*others, f"{bundles.FOLDER}/NAME.sigstore.json"):
        if workspace.git and workspace.git.ignores(path):
            raise WfgovError(
                f"git ignores {path}, which must be committed",
                "End .gitignore with the lines `!/.wfgov/` and `!/.wfgov/**`, and run this again.",
            )


class Signatory:
    """Someone who holds one of the given credentials. Anyone else gets an error."""

    def __init__(
        self,
        workspace: Workspace,
        credentials: Sequence[Credential],
        means: Means,
        role: Role = Role.SIGNER,
    ) -> None:
        self._workspace, self._means, self._role = workspace, means, role
        self._credentials = {credential.id: credential for credential in credentials}
        self._key = None if means.keyless else self._choose_key()
        self.credential = self._key and self._credentials[self._key.public.id]
        """That of a Sigstore identity is known only once it has signed."""
        if means.keyless and not any(credential.identity for credential in credentials):
            advice = "An admin can run: wfgov policy add-signer NAME --issuer URL --subject ID"
            raise WfgovError(f"the policy names no Sigstore identity as {role}", advice)

    @property
    def name(self) -> str | None:
        return self.credential.signer if self.credential else None

    @property
    def is_keyless(self) -> bool:
        """Whether what they sign goes into Sigstore's log."""
        return self._key is None

    def sign(self, statements: Sequence[Statement[Any]]) -> Stored:
        """Sign each statement, and store it in the repository."""
        if not statements:
            return Stored(signer=self.name)
        root = self._workspace.root
        if not (root / bundles.FOLDER).resolve().is_relative_to(root):
            raise WfgovError(f"{bundles.FOLDER} leads out of the repository", "Remove the link.")
        require_committable(self._workspace)
        # Otherwise a statement would be stored, and never count.
        for statement in statements:
            utf8(json.dumps(asdict(statement.predicate), ensure_ascii=False))
        if self._key and self.credential:
            key, name = self._key, self.credential.signer
            if key.public.is_security_key:
                self._means.await_touches(len(statements))
            paths = [
                bundles.store(root, x.predicate, name, key.bundle(encode(x.subjects, x.predicate)))
                for x in statements
            ]
        else:
            paths = self._sign_keyless(statements)
        return Stored(signer=self.name, attestations=tuple(paths))

    def _sign_keyless(self, statements: Sequence[Statement[Any]]) -> list[str]:
        # sigstore is heavy.
        from wfgov.attest.keyless import Keyless

        identity = Keyless(
            self._means.trust_config,
            os.environ.get("SIGSTORE_ID_TOKEN") or None,
            self._means.is_attended and not in_ci(os.environ),
        )
        root, keyring, paths = self._workspace.root, Keyring(self._credentials.values()), []
        with identity.signer() as sign:
            for statement in statements:
                content = sign(encode(statement.subjects, statement.predicate))
                bundle = bundles.read_bundle("", content)
                self.credential = (
                    keyring.signer(bundle) if isinstance(bundle, bundles.Bundle) else None
                )
                if self.credential is None:
                    raise WfgovError(
                        f"{identity.claimed} is not {self._role}, or the policy pins "
                        "another Sigstore instance",
                        "Nothing was stored. Compare with: wfgov policy show",
                    )
                name = self.credential.signer
                paths.append(bundles.store(root, statement.predicate, name, content))
        return paths

    def _choose_key(self) -> SigningKey:
        given, ask_passphrase = self._means.key, self._means.ask_passphrase
        git = self._workspace.git
        if isinstance(given, Path):
            given = load_key(given, ask_passphrase, git)
        tried, passed_over = [], list[str]()
        for key in [given] if given else own_keys(git, ask_passphrase, passed_over.append):
            if key.public.id in self._credentials:
                return key
            tried.append(key)
        who = ", ".join(sorted({x.signer for x in self._credentials.values()})) or "nobody"
        what = f"{given.origin} is not" if given else "none of your keys is"
        problems = f"{what} a current key of {self._role} ({who})", *passed_over
        raise WfgovError("; ".join(problems), self._advice(tried))

    def _advice(self, tried: list[SigningKey]) -> str:
        """The next step for someone whose keys were all turned down."""
        trusts = self._workspace.trusts_for_signing()
        for key in tried:
            named = [(t, x) for t in trusts for x in t.credentials if x.id == key.public.id]
            if any(key.public.id in trust.revoked_keys for trust in trusts):
                return f"{key.origin} is revoked. Give another with --key."
            if any(x.retired for _, x in named):
                return f"{key.origin} is retired. Give its successor with --key."
            if named and self._role is not Role.SIGNER:
                return f"You sign as {named[0][1].signer}. Ask one of them to run this command."
        adding = "ask an admin to run: wfgov policy add-signer NAME"
        if not tried:
            return f"Give yours with --key, or run `ssh-keygen -t ed25519` and {adding} KEY.pub"
        return (
            "If you were added lately, run `git pull`. Otherwise give another with --key, or "
            f"{adding} {word(tried[0].public.openssh)}"
        )


def signatory(
    workspace: Workspace, trust: Trust, means: Means, role: Role = Role.SIGNER
) -> Signatory:
    """Someone in this role whose credential is neither retired nor revoked."""
    able = [x for x in trust.credentials if trust.can_sign(x) and (x.admin or role is Role.SIGNER)]
    return Signatory(workspace, able, means, role)


def governing_trust(workspace: Workspace, to_sign: bool) -> Trust | None:
    """The trust that judges the work tree. Signing needs a policy, so then it is never None."""
    return workspace.trusts_for_signing()[0] if to_sign else workspace.trust(workspace.work)


def given_public_key(given: str) -> PublicKey:
    """A public key from its text or its file. An error names the file."""
    return _read(read_public_key, given)


def given_entries(given: str) -> list[Entry]:
    """The same for a text or a file that may hold several."""
    return _read(read_entries, given)


def _read(read: Callable[[str], T], given: str) -> T:
    try:
        return read(given)
    except WfgovError as error:
        # Anything but a file's name could be a private key, which is not repeated.
        if not (os.path.exists(given) or re.fullmatch(r"[^\n]{1,200}\.(?:pub|pem|keys)", given)):
            raise
        raise WfgovError(f"{given}: {error.message}", error.next_step) from None
