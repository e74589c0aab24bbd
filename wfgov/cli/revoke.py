from __future__ import annotations

import base64
import hashlib
import re
from dataclasses import replace
from functools import partial
from pathlib import Path

import click

from wfgov.attest.statements import Revocation
from wfgov.cli import options
from wfgov.cli.policy import public_key
from wfgov.cli.sign import report_signed, workflows
from wfgov.cli.signers import Signatory, Unsigned, now
from wfgov.cli.workspace import Workspace
from wfgov.hosts.known import HOSTS
from wfgov.model.digests import File
from wfgov.model.permissions.wording import listed
from wfgov.policy.trust import Trust
from wfgov.project import targets
from wfgov.report.terminal import clean, echo
from wfgov.support.errors import WfgovError
from wfgov.support.shell import suggested, word

Described = tuple[str, Unsigned]


@click.command("revoke")
@click.argument("target", metavar="NAME|DIGEST|KEY")
@click.option("--reason", required=True, help="Why. Everyone who meets the revocation reads it.")
@click.option(
    "--whole-name",
    is_flag=True,
    help="Every revision under this name, now and later. Takes an admin.",
)
@click.option(
    "--freeze-policy",
    is_flag=True,
    help="Revoke a key even if too few admins are then left to change the policy.",
)
@options.key
@options.keyless
@options.trust_config
@options.organisation
@options.yes
@options.as_json
def command(
    target: str,
    reason: str,
    whole_name: bool,
    freeze_policy: bool,
    key: Path | None,
    keyless: bool,
    trust_config: Path | None,
    organisation: str | None,
    yes: bool,
    as_json: bool,
) -> None:
    """Revoke a revision, a whole name, or a signer's key. This cannot be undone.

    A KEY is a fingerprint or a Sigstore identity as `wfgov policy show` prints it, or a .pub
    file. Revoking one takes an admin, and voids all its approvals.
    """
    if not reason.strip():
        raise WfgovError("a revocation needs a reason", "Say why with --reason.")
    workspace = Workspace(organisation)
    trust = workspace.trusts_for_signing()[0]
    blank = Revocation(trust.project or "", "revision", reason, now())
    if not whole_name and all(x.name != target for x in workspace.work.candidates):
        _refuse_a_signers_name(trust, target)
    found = _of_key(trust, target, blank) or (_of_name if whole_name else _of_revision)(
        workspace, trust, target, blank
    )
    what, statement = found
    revoked_key = getattr(statement[1], "key", None)
    needs_admin = whole_name or revoked_key is not None
    able = [x for x in trust.credentials if trust.can_sign(x) and (x.admin or not needs_admin)]
    signer = Signatory(
        workspace, able, key, keyless, trust_config, "an admin" if needs_admin else "a signer"
    )
    if revoked_key and not freeze_policy:
        _keep_changeable(trust, revoked_key)
    signer.disclose()
    echo(clean(f"This revokes {what}, for good."), as_json)
    if revoked_key and (affected := _approved_with(workspace, trust, revoked_key)):
        echo(clean(f"That key approved {workflows(affected)} in the work tree."), as_json)
    paths = signer.sign([statement]) if options.confirmed("Revoke it?", yes) else []
    report_signed(paths, f"Revoked {what}", signer, as_json)


def _approved_with(workspace: Workspace, trust: Trust, key: str) -> list[str]:
    work = workspace.work
    return [
        work.title(revision)
        for revision in work.revisions(workspace.pins)[0].values()
        if any(x.credential.id == key for x, _ in trust.approvals_of(revision, work.digest_of))
    ]


def _keep_changeable(trust: Trust, key: str) -> None:
    if trust.could_change(trust.policies) and not trust.could_change(trust.policies, key):
        name = next(x.signer for x in trust.credentials if x.id == key)
        raise WfgovError(
            "without this key, too few admins could sign, and the policy could never change again",
            f"Replace it first: run `{suggested('policy add-signer', name, 'NEW.pub')}`, have "
            f"the admins run `wfgov policy sign` ({name} with this key), merge that, then revoke. "
            f"If {name} has no copy of it, or it cannot wait, add --freeze-policy and see "
            '"Losing every admin key" in docs/teams.md.',
        )


def _refuse_a_signers_name(trust: Trust, target: str) -> None:
    if keys := [word(x.title, "KEY") for x in trust.credentials if x.signer == target]:
        raise WfgovError(
            f"{target} is a signer, and signers are revoked key by key",
            f"Give the key instead: {listed(keys, 'or')}",
        )


def _named(name: str) -> File:
    """A statement needs a subject, and a name or a key has no file."""
    return File(name, hashlib.sha256(name.encode()).hexdigest())


def _of_key(trust: Trust, target: str, blank: Revocation) -> Described | None:
    if target.endswith(".pub") or (target.startswith(("ssh-", "ecdsa-")) and " " in target):
        target = public_key(target).fingerprint
    credential = next((x for x in trust.credentials if x.title == target), None)
    if credential is None:
        if target.startswith("SHA256:"):
            raise WfgovError(f"no signer has the key {target}", "See: wfgov policy show")
        return None
    subject = (
        File("key", base64.b64decode(credential.id).hex())
        if credential.key
        else _named(credential.id)
    )
    what = f"{credential.signer}'s key {credential.title} and all its approvals"
    return what, ([subject], replace(blank, target="key", key=credential.id))


def _of_name(workspace: Workspace, trust: Trust, target: str, blank: Revocation) -> Described:
    host, _, name = target.partition(":")
    holder = targets.holder(workspace, target)
    approved = {key for key, _ in trust.known_revisions().values()}
    if host not in HOSTS or not name:
        # A bad workflow is often deleted first, and its name revoked afterwards.
        former = [] if holder.called(target) else sorted(x for x in approved if x[1] == target)
        if len(former) > 1:
            choices = listed([word(":".join(x)) for x in former], "or")
            raise WfgovError(f"several hosts had a {target}", f"Write {choices}.")
        host, name = former[0] if former else targets.named(holder, target)[0][:2]
    statement = replace(blank, target="name", host=host, name=name)
    is_known = (host, name) in approved or any(x.host == host for x in holder.called(name))
    what = (
        f"every revision of {host}:{name}{'' if is_known else ' (no workflow here has that name)'}"
    )
    return what, ([_named(f"{host}:{name}")], statement)


def _of_revision(workspace: Workspace, trust: Trust, target: str, blank: Revocation) -> Described:
    revoking = partial(replace, blank)
    digest = target.lower().removeprefix("sha256:")
    is_name = any(x.name == target for x in workspace.work.candidates)
    if is_name or not re.fullmatch(r"[0-9a-f]{8,64}", digest):
        revision = targets.find(workspace, targets.holder(workspace, target), target)[0]
        known = {revision.digest: (revision.key, revision.files)}
    else:
        current = workspace.work.revisions(workspace.pins)[0].values()
        everything = {x.digest: (x.key, x.files) for x in current} | trust.known_revisions()
        known = {full: found for full, found in everything.items() if full.startswith(digest)}
    if len(known) == 1:
        ((full, ((host, name), files)),) = known.items()
        return f"revision {full[:12]} of {name}", (
            files,
            revoking(host=host, name=name, revision=full),
        )
    if len(digest) < 64:
        how_many = "several revisions" if known else "no revision here"
        raise WfgovError(
            f"{digest} is the start of {how_many}", "Give all 64 digits: wfgov hash NAME"
        )
    what = f"whatever revision or script has the digest {digest}"
    return what, ([File("revision", digest)], revoking(revision=digest))
