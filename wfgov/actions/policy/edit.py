"""Edits the work tree's policy. An edit counts only once admins approve it."""

from __future__ import annotations

import json
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from wfgov.actions.policy.show import own_policy
from wfgov.actions.signers import given_entries, given_public_key
from wfgov.attest.keys import PublicKey, parse_public_key
from wfgov.policy import editing
from wfgov.policy.model import POLICY_PATH, TRUSTED_ROOT_PATH, Policy, PolicyError
from wfgov.policy.parse import parse_policy
from wfgov.policy.schema import ReviewsTable
from wfgov.project.workspace import Workspace
from wfgov.support.errors import WfgovError
from wfgov.support.files import locked, utf8, write_atomically
from wfgov.support.runners import inert_json
from wfgov.support.shell import suggested


class SignerAdded(NamedTuple):
    name: str
    """As the policy spells it."""
    was_known: bool
    pinned_root: bool
    """Whether the public Sigstore root was pinned too, for the first identity."""
    keys: list[str]
    """The fingerprints of those that are new."""
    skipped: list[str]
    """Each key of a file of several that cannot be used, and why."""


class KeyRetired(NamedTuple):
    signer: str
    was_retired: bool


def add_signer(
    workspace: Workspace,
    name: str,
    keys: Sequence[str] = (),
    identity: tuple[str, str] | None = None,
    accounts: Sequence[str] = (),
    admin: bool = False,
) -> SignerAdded:
    """Add a signer, or add to one. An identity is an issuer and a subject."""
    with held(workspace) as text:
        signers = own_policy(workspace).accounts
        name = editing.as_listed(name, signers)
        is_known = name in signers
        if not (keys or identity or (is_known and (admin or accounts))):
            raise WfgovError(
                f"no key was given for {name}",
                f"Run: {suggested('policy add-signer', name, 'KEY.pub')}",
            )
        usable, skipped = _new_keys(workspace, name, keys)
        additions: dict[str, list[Any]] = {
            "keys": [key.openssh for key in usable],
            "identities": [{"issuer": identity[0], "subject": identity[1]}] if identity else [],
            "accounts": list(accounts),
        }
        edited = editing.with_signer(text, name, additions, admin)
        needs_root = identity is not None and not (workspace.root / TRUSTED_ROOT_PATH).exists()
        save(workspace, edited, _trusted_root(None, offline=True) if needs_root else None)
    return SignerAdded(name, is_known, needs_root, [x.fingerprint for x in usable], skipped)


def _new_keys(
    workspace: Workspace, name: str, sources: Sequence[str]
) -> tuple[list[PublicKey], list[str]]:
    """The keys that a signer lacks, and what is skipped. Each source must hold one for them."""
    listed = {x.secret_id: x for x in own_policy(workspace).credentials}
    revoked: set[str | None] = set()
    # A broken policy elsewhere must not keep this one from being edited.
    with suppress(WfgovError):
        revoked = workspace.trusts_for_signing()[0].revoked_keys

    def obstacle(key: PublicKey) -> str:
        holder = listed.get(key.pair)
        if revoked & {key.id, key.pair}:
            return f"{key.fingerprint} is revoked"
        if holder and (holder.signer, holder.id, holder.retired) != (name, key.id, False):
            how = ", as retired" if holder.retired else ""
            return f"{key.fingerprint} is already listed for {holder.signer}{how}"
        return ""

    usable, skipped = dict[str, PublicKey](), []
    for source in sources:
        entries = [
            x._replace(problem=obstacle(x.key)) if x.key else x for x in given_entries(source)
        ]
        if all(x.problem for x in entries):
            problems = "; ".join(dict.fromkeys(x.problem for x in entries))
            raise WfgovError(problems, "Nothing was changed. Give another key.")
        skipped += [f"{x.title}: {x.problem}" for x in entries if x.problem]
        usable |= {x.key.id: x.key for x in entries if x.key and not x.problem}
    return [x for x in usable.values() if x.pair not in listed], skipped


def retire_key(workspace: Workspace, key: str) -> KeyRetired:
    """Stop a key from signing. It is given as a fingerprint, a public key, or a file of one."""
    with held(workspace) as text:
        wanted = key if key.startswith("SHA256:") else given_public_key(key).fingerprint
        for name, signer in tomllib.loads(text).get("signers", {}).items():
            current = [parse_public_key(x).fingerprint for x in signer.get("keys", ())]
            if wanted in current:
                save(workspace, editing.with_retired(text, name, current.index(wanted)))
                return KeyRetired(name, was_retired=False)
            if wanted in (parse_public_key(x).fingerprint for x in signer.get("retired_keys", ())):
                return KeyRetired(name, was_retired=True)
    raise WfgovError(f"no signer has the key {wanted}", "See: wfgov policy show")


def add_reviews(workspace: Workspace, approvers: Sequence[str], code_owners: bool) -> ReviewsTable:
    """Count reviews, or those of further approvers. Returns the table as it is then."""
    with held(workspace) as text:
        edited = editing.with_reviews(text, approvers, code_owners)
        if edited != text:
            save(workspace, edited)
    table = tomllib.loads(edited)["reviews"]
    return ReviewsTable(tuple(table.get("approvers", ())), table.get("code_owners", False))


def pin_root(workspace: Workspace, file: Path | None, offline: bool) -> None:
    """Pin the Sigstore trust root that a file holds, or else the public one."""
    write_atomically(workspace.root / TRUSTED_ROOT_PATH, _trusted_root(file, offline))


@contextmanager
def held(workspace: Workspace) -> Iterator[str]:
    """The text of a valid policy, which no other wfgov edits meanwhile."""
    with locked(workspace.root):
        own_policy(workspace)
        yield (workspace.root / POLICY_PATH).read_bytes().decode("utf-8-sig")


def validated(workspace: Workspace, text: str, new_root: bytes | None = None) -> Policy:
    """The policy that an edited text would be."""
    root_file = workspace.root / TRUSTED_ROOT_PATH
    root = root_file.read_bytes() if root_file.exists() else new_root
    result = parse_policy(utf8(text), root, ())
    if isinstance(result, PolicyError):
        raise WfgovError(f"the policy would be invalid: {result.message}", "Nothing was changed.")
    return result


def save(workspace: Workspace, text: str, new_root: bytes | None = None) -> None:
    """Write the policy and any new trust root, unless the two would be invalid."""
    if "\r\n" in text:
        text = text.replace("\r\n", "\n").replace("\n", "\r\n")
    validated(workspace, text, new_root)
    if new_root:
        write_atomically(workspace.root / TRUSTED_ROOT_PATH, new_root)
    write_atomically(workspace.root / POLICY_PATH, utf8(text))


def _trusted_root(file: Path | None, offline: bool) -> bytes:
    """A trust root as it is stored, once the Sigstore client has accepted it."""
    # sigstore is heavy.
    from wfgov.attest import keyless

    try:
        data = json.loads(file.read_bytes() if file else keyless.public_trusted_root(offline))
        text = json.dumps(data.get("trustedRoot", data), indent=2)
        content = f"{inert_json(text)}\n".encode()
    except (ValueError, AttributeError):
        raise WfgovError(f"{file} is not a JSON object", "Give a trusted_root.json.") from None
    keyless.verifier(content)
    return content
