"""Revoking: `plan` works out what a target stands for and who may revoke it, and `revoke` signs."""

from __future__ import annotations

import base64
import hashlib
import re
from dataclasses import replace
from typing import NamedTuple

from wfgov.actions.signers import Means, Role, Signatory, given_public_key, signatory
from wfgov.attest.statements import Revocation, Statement
from wfgov.hosts.known import HOSTS
from wfgov.model.digests import File
from wfgov.model.permissions.wording import listed
from wfgov.model.results.signing import Stored
from wfgov.model.setup.wording import NOUNS
from wfgov.policy import copies
from wfgov.policy.trust import Trust
from wfgov.project import targets
from wfgov.project.workspace import Workspace
from wfgov.support.clock import signing_time
from wfgov.support.errors import WfgovError
from wfgov.support.shell import suggested, word


class Plan(NamedTuple):
    """A revocation that is ready to be signed."""

    description: str
    """What it revokes, such as `revision 1a2b3c4d5e6f of review`."""
    statement: Statement[Revocation]
    signatory: Signatory
    affected: list[str]
    """For a key: the titles of the work tree's workflows that it approved."""
    holders: list[str]
    """The files of the work tree that hold what is revoked."""


class _Described(NamedTuple):
    description: str
    statement: Statement[Revocation]


def plan(
    workspace: Workspace,
    means: Means,
    target: str,
    reason: str,
    *,
    whole_name: bool = False,
    freeze_policy: bool = False,
) -> Plan:
    """The revocation of a key, a whole name, a revision or a power. The first two take an admin."""
    if not reason.strip():
        raise WfgovError("a revocation needs a reason", "Say why with --reason.")
    trust = workspace.trusts_for_signing()[0]
    blank = Revocation(trust.project or "", "revision", reason, signing_time())
    is_workflow = whole_name or _is_workflow(workspace, target)
    if not is_workflow:
        _refuse_a_signers_name(trust, target)
        _refuse_a_plugin(workspace, target)
    of_workflow = _of_name if whole_name else _of_revision
    found = (
        _of_key(trust, target, blank)
        or (None if is_workflow else _of_powers(workspace, target, blank))
        or of_workflow(workspace, trust, target, blank)
    )
    revocation = found.statement.predicate
    role = Role.SIGNER if revocation.target == "revision" else Role.ADMIN
    revoker = signatory(workspace, trust, means, role)
    if revocation.key and not freeze_policy:
        _keep_changeable(trust, revocation.key)
    affected = _approved_with(workspace, trust, revocation.key) if revocation.key else []
    holders = _holders(workspace, found.statement)
    return Plan(found.description, found.statement, revoker, affected, holders)


def revoke(planned: Plan) -> Stored:
    return planned.signatory.sign([planned.statement])


def _is_workflow(workspace: Workspace, target: str) -> bool:
    work, path = workspace.work, workspace.relative(workspace.cwd / target)
    return bool(work.called(target)) or any(not x.is_stray for x in work.at(path))


def _approved_with(workspace: Workspace, trust: Trust, key: str) -> list[str]:
    work = workspace.work
    return [
        work.title(revision)
        for revision in work.revisions(workspace.pins)[0].values()
        if any(x.credential.id == key for x, _ in trust.approvals_of(revision, work.digest_of))
    ]


def _holders(workspace: Workspace, statement: Statement[Revocation]) -> list[str]:
    work, revocation = workspace.work, statement.predicate
    if revocation.target == "key":
        return []
    paths = [
        x.path
        for x in work.revisions(workspace.pins)[0].values()
        if x.digest == revocation.revision
        or (revocation.target == "name" and x.key[:2] == (revocation.host, revocation.name))
    ]
    if not revocation.name:
        digests = {x.sha256 for x in statement.subjects}
        paths += [x.path for x in work.setup.powers if x.grants and x.digest in digests]
    return list(dict.fromkeys(paths))


def _keep_changeable(trust: Trust, key: str) -> None:
    """Refuse to revoke a key without which the admins could not reach their quorum."""
    if trust.could_change(trust.policies) and not trust.could_change(trust.policies, key):
        name = next(x.signer for x in trust.credentials if x.id == key)
        raise WfgovError(
            "without this key, too few admins could sign, and the policy could never change again",
            f"Replace it first: run `{suggested('policy add-signer', name, 'NEW.pub')}`, have "
            f"the admins run `wfgov policy sign` ({name} with this key), merge that, then revoke. "
            f"If {name} has no copy of it, or it cannot wait, add --freeze-policy. For the way "
            "out of a frozen policy, run: wfgov explain policy-change",
        )


def _refuse_a_signers_name(trust: Trust, target: str) -> None:
    if keys := [word(x.title, "KEY") for x in trust.credentials if x.signer == target]:
        raise WfgovError(
            f"{target} is a signer, and signers are revoked key by key",
            f"Give the key instead: {listed(keys, 'or')}",
        )


def _refuse_a_plugin(workspace: Workspace, target: str) -> None:
    """A power is revoked wherever it is found, and other plugins may have the same ones."""
    work, folder = workspace.work, workspace.relative(workspace.cwd / target)
    for root, name in work.setup.plugins:
        if name == target or (root or ".") == folder:
            parts = [x.path for x in work.candidates if copies.is_own_file(x.path or "", root)]
            parts += [x.path for x in copies.powers_in(work.setup, root) if x.grants]
            if files := [word(x, "FILE") for x in dict.fromkeys(parts) if x]:
                raise WfgovError(
                    f"{name} is a plugin, and plugins are revoked part by part",
                    f"Give the file that is at fault: {listed(files, 'or')}",
                )


def _stand_in(name: str) -> File:
    """A subject for a name or an identity: a statement needs one, and they have no file."""
    return File(name, hashlib.sha256(name.encode()).hexdigest())


def _of_key(trust: Trust, target: str, blank: Revocation) -> _Described | None:
    """The revocation of a signer's key or identity. None if the target is neither."""
    if target.endswith(".pub") or (target.startswith(("ssh-", "ecdsa-", "sk-")) and " " in target):
        target = given_public_key(target).fingerprint
    credential = next((x for x in trust.credentials if x.title == target), None)
    if credential is None:
        if target.startswith("SHA256:"):
            raise WfgovError(f"no signer has the key {target}", "See: wfgov policy show")
        return None
    subject = (
        File("key", base64.b64decode(credential.id).hex())
        if credential.key
        else _stand_in(credential.id)
    )
    what = f"{credential.signer}'s key {credential.title} and all its approvals"
    return _Described(what, Statement((subject,), replace(blank, target="key", key=credential.id)))


def _of_powers(workspace: Workspace, target: str, blank: Revocation) -> _Described | None:
    """The revocation of a power of the set-up by its digest, or of all that one file grants."""
    work, start = workspace.work, target.lower().removeprefix("sha256:")
    path = workspace.relative(workspace.cwd / target)
    granting = [x for x in work.setup.powers if x.grants]
    by_digest = {x.digest: x for x in granting if len(start) >= 8 and x.digest.startswith(start)}
    if len(by_digest) > 1:
        raise WfgovError(
            f"{start} is the start of several powers",
            "Give all 64 digits: wfgov show --setup --format json",
        )
    powers = by_digest or {x.digest: x for x in granting if x.path == path}
    if not powers:
        return None
    subjects = tuple(File(x.path, digest) for digest, x in powers.items())
    what = listed([f"the {NOUNS[x.kind]} {x.value}" for x in powers.values()])
    return _Described(what, Statement(subjects, replace(blank, revision=subjects[0].sha256)))


def _of_name(workspace: Workspace, trust: Trust, target: str, blank: Revocation) -> _Described:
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
    revocation = replace(blank, target="name", host=host, name=name)
    is_known = (host, name) in approved or any(x.host == host for x in holder.called(name))
    what = (
        f"every revision of {host}:{name}{'' if is_known else ' (no workflow here has that name)'}"
    )
    return _Described(what, Statement((_stand_in(f"{host}:{name}"),), revocation))


def _of_revision(workspace: Workspace, trust: Trust, target: str, blank: Revocation) -> _Described:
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
        revocation = replace(blank, host=host, name=name, revision=full)
        return _Described(f"revision {full[:12]} of {name}", Statement(files, revocation))
    if len(digest) < 64:
        how_many = "several revisions" if known else "no revision here"
        raise WfgovError(
            f"{digest} is the start of {how_many}", "Give all 64 digits: wfgov hash NAME"
        )
    what = f"whatever revision or script has the digest {digest}"
    revocation = replace(blank, revision=digest)
    # With the name, the workflow's next revision needs approval once this script is gone.
    revisions = workspace.work.revisions(workspace.pins)[0].values()
    if owner := next((x for x in revisions if x.files[0].sha256 == digest), None):
        revocation = replace(revocation, host=owner.host, name=owner.name)
    return _Described(what, Statement((File("revision", digest),), revocation))
