"""Finds out who is signing, and stores what they sign."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from wfgov.attest import bundles
from wfgov.attest.signing import SigningKey, load_key, own_keys
from wfgov.attest.statements import Predicate, encode
from wfgov.cli.options import has_terminal
from wfgov.cli.workspace import Workspace
from wfgov.model.digests import File
from wfgov.policy.ledger import Keyring
from wfgov.policy.model import Credential
from wfgov.report.terminal import clean, echo, wrapped
from wfgov.support.errors import WfgovError
from wfgov.support.files import utf8
from wfgov.support.shell import word

if TYPE_CHECKING:
    from wfgov.attest.keyless import Keyless

Unsigned = tuple[Sequence[File], Predicate]
_SIGNER = "a signer"
PUBLIC_RECORD = (
    "Sigstore's log keeps this for good, and anyone who can read the log can see it: your "
    "identity (for a CI job, also its repository and commit), the project's name, the workflows' "
    "names, the paths and digests of their files, each step's label, line, agent type, model and "
    "capabilities, and any note or reason. Prompts and source text are never sent."
)


def now() -> str:
    """To the microsecond, so that signing a revision again makes a different statement."""
    return datetime.now(UTC).isoformat(timespec="microseconds")


def ask_passphrase(path: Path) -> str:
    if "WFGOV_KEY_PASSPHRASE" in os.environ:
        return os.environ["WFGOV_KEY_PASSPHRASE"]
    if not has_terminal():
        advice = "Add it to ssh-agent, or set WFGOV_KEY_PASSPHRASE."
        raise WfgovError(f"{path} needs a passphrase, and there is no terminal to ask on", advice)
    return str(click.prompt(f"Passphrase for {clean(str(path))}", hide_input=True, err=True))


class Signatory:
    """Someone who holds one of the given credentials."""

    def __init__(
        self,
        workspace: Workspace,
        credentials: Sequence[Credential],
        key: Path | SigningKey | None,
        keyless: bool = False,
        trust_config: Path | None = None,
        role: str = _SIGNER,
    ) -> None:
        self._workspace, self._role = workspace, role
        self._credentials = {credential.id: credential for credential in credentials}
        self._trust_config = trust_config
        self._key = None if keyless else self._choose(key)
        self.credential = self._key and self._credentials[self._key.public.id]
        if keyless and not any(credential.identity for credential in credentials):
            advice = "An admin can run: wfgov policy add-signer NAME --issuer URL --subject ID"
            raise WfgovError(f"the policy names no Sigstore identity as {role}", advice)

    def _choose(self, given: Path | SigningKey | None) -> SigningKey:
        if isinstance(given, Path):
            given = load_key(given, ask_passphrase)
        tried = []
        for key in [given] if given else own_keys(self._workspace.git, ask_passphrase):
            if key.public.id in self._credentials:
                return key
            tried.append(key)
        who = ", ".join(sorted({x.signer for x in self._credentials.values()})) or "nobody"
        what = f"{given.origin} is not" if given else "none of your keys is"
        raise WfgovError(f"{what} a current key of {self._role} ({who})", self._advice(tried))

    def _advice(self, tried: list[SigningKey]) -> str:
        """A key that the policy already names cannot be added to it."""
        trusts = self._workspace.trusts_for_signing()
        for key in tried:
            named = [(t, x) for t in trusts for x in t.credentials if x.id == key.public.id]
            if any(key.public.id in trust.revoked_keys for trust in trusts):
                return f"{key.origin} is revoked. Give another with --key."
            if any(x.retired for _, x in named):
                return f"{key.origin} is retired. Give its successor with --key."
            if named and self._role != _SIGNER:
                return f"You sign as {named[0][1].signer}. Ask one of them to run this command."
        adding = "ask an admin to run: wfgov policy add-signer NAME"
        if not tried:
            return f"Give yours with --key, or run `ssh-keygen -t ed25519` and {adding} KEY.pub"
        return (
            "If you were added lately, run `git pull`. Otherwise give another with --key, or "
            f"{adding} {word(tried[0].public.openssh)}"
        )

    def disclose(self) -> None:
        if self._key is None:
            echo(wrapped(PUBLIC_RECORD, "", ""), err=True)

    def sign(self, statements: Sequence[Unsigned]) -> list[str]:
        """Returns the paths of the new attestations."""
        root = self._workspace.root
        if not (root / bundles.FOLDER).resolve().is_relative_to(root):
            raise WfgovError(f"{bundles.FOLDER} leads out of the repository", "Remove the link.")
        # Otherwise a statement would be stored, and never count.
        for _, predicate in statements:
            utf8(json.dumps(asdict(predicate), ensure_ascii=False))
        if self._key and self.credential:
            key, name = self._key, self.credential.signer
            return [bundles.store(root, x[1], name, key.bundle(encode(*x))) for x in statements]
        identity, keyring, paths = self._identity(), Keyring(self._credentials.values()), []
        with identity.signer() as sign:
            for subjects, predicate in statements:
                content = sign(encode(subjects, predicate))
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
                paths.append(bundles.store(root, predicate, self.credential.signer, content))
        return paths

    def _identity(self) -> Keyless:
        from wfgov.attest.keyless import Keyless

        interactive = has_terminal() and not os.environ.get("CI")
        return Keyless(self._trust_config, os.environ.get("SIGSTORE_ID_TOKEN") or None, interactive)
