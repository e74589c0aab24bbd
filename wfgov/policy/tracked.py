"""An organisation's policy that the repository itself tracks, and what a change does to it."""

from __future__ import annotations

import posixpath
from typing import NamedTuple

from wfgov.attest.bundles import FOLDER, Bundle, read_bundle
from wfgov.model.digests import File, content_digest
from wfgov.model.kinds import Kind
from wfgov.policy.describe import policy_changes
from wfgov.policy.model import NO_POLICY, POLICY_PATH, Policy, PolicyError, valid
from wfgov.policy.situation import Situation, trust_of
from wfgov.policy.snapshot import read_policy
from wfgov.policy.trust import Record, Trust
from wfgov.support.errors import WfgovError
from wfgov.tree import Tree, UnreadableError

_OUTSIDE = "Give --policy a clone of the governance repository that this one does not track."


class TrackedEdit(NamedTuple):
    """A step that admins sign as they do any change of policy.

    The files of both sides have their paths in the repository, so no approval of another policy
    fits. Those of `new` include each revocation that the step affects. What is gone has zeros.
    """

    old: Policy
    new: Policy
    changes: list[str]
    trust: Trust
    """It names the admins who must sign."""


def policy_file(tree: Tree, given: str) -> str:
    """The path of the policy that a tracked file or folder stands for, which may be absent."""
    for name in (POLICY_PATH, "policy.toml", ""):
        real = tree.resolve(posixpath.normpath(posixpath.join(given, name)))
        if real is None:
            raise WfgovError(f"in the base, {given} is a link that leaves the repository", _OUTSIDE)
        if obstacle := tree.obstacle(real):
            raise WfgovError(
                f"{obstacle.path} is a submodule, which a change can point anywhere", _OUTSIDE
            )
        if tree.kind(real) == "file":
            break
    return real or given


def tracked_edit(situation: Situation) -> TrackedEdit | PolicyError | None:
    """What merging would do to the organisation's policy, or why that could not be read."""
    organisation, base, head = situation.organisation, situation.base.tree, situation.head.tree
    if organisation is None or organisation.tracked is None:
        return None
    before = policy_file(base, organisation.tracked)
    try:
        after = policy_file(head, organisation.tracked)
    except WfgovError:
        message = "a link or a submodule would stand in the way of the organisation's policy"
        return PolicyError(message, 1, before)
    if before == after == POLICY_PATH:
        # This is the governance repository itself, whose own policy is guarded already.
        return None
    old = valid(_read(base, before))
    new = _read(head, after) if head.kind(after) == "file" else None
    assert old
    if isinstance(new, PolicyError):
        return new._replace(path=after) if new.path == POLICY_PATH else new
    if new is None:
        gone = old._replace(files=(File(before, NO_POLICY),))
        return TrackedEdit(old, gone, [f"{before} is deleted"], admins_trust(situation))
    held, kept = _attestations(base, before), _attestations(head, after)
    if old.digest == new.digest and held == kept:
        return None
    trust = admins_trust(situation)
    added = {path: content for path, content in kept.items() if held.get(path) != content}
    bundles = {path: read_bundle(path, content) for path, content in added.items()}
    if bad := next((path for path, x in bundles.items() if not isinstance(x, Bundle)), None):
        return PolicyError("this file is no bundle, and may be a revocation", 1, bad)
    # Once merged, any revocation there counts, whoever signed it.
    unvouched = [
        File(path, content_digest(added[path]))
        for path, bundle in bundles.items()
        if isinstance(bundle, Bundle)
        and bundle.predicate_type == Kind.REVOCATION
        and not _may_revoke(bundle, trust)
    ]
    # A retired key's approvals count once they are there, since they may be from before.
    late = [
        File(path, content_digest(added[path]))
        for path, bundle in bundles.items()
        if isinstance(bundle, Bundle)
        and bundle.predicate_type == Kind.COPY
        and (signer := trust.keyring.signer(bundle))
        and signer.retired
    ]
    remaining = set(map(content_digest, kept.values()))
    removed = [
        File(path, NO_POLICY)
        for path, content in held.items()
        if content_digest(content) not in remaining and _is_revocation(path, content)
    ]
    changes = [
        *(f"the revocation {x.path} is removed" for x in removed),
        *(f"the revocation {x.path} is not by someone who may make it" for x in unvouched),
        *(f"the approval {x.path} is signed with a retired key" for x in late),
        *_changes(old, new),
    ]
    new = new._replace(files=(*new.files, *removed, *unvouched, *late))
    return TrackedEdit(old, new, changes, trust) if changes else None


def _read(tree: Tree, path: str) -> Policy | PolicyError | None:
    return read_policy(tree, path, posixpath.join(posixpath.dirname(path), "trusted_root.json"))


def _changes(old: Policy, new: Policy) -> list[str]:
    moved = [f"it is now read from {new.files[0].path}"] * (old.files[0].path != new.files[0].path)
    root = ["its trust root changes"] * (old.files[1:] != new.files[1:])
    edited = old.files[0].sha256 != new.files[0].sha256
    return [*moved, *root, *(policy_changes(old, new) if edited else [])]


def _attestations(tree: Tree, policy: str) -> dict[str, bytes]:
    """The files that count beside a policy. One that cannot be read has no content."""
    clone, folder = posixpath.split(posixpath.dirname(policy))
    # At the root they are the repository's own, which are guarded already.
    if folder != ".wfgov" or not clone:
        return {}
    found = {}
    for path in sorted(x for x in tree.hidden if x.startswith(f"{clone}/{FOLDER}/")):
        kind = tree.kind(path)
        if kind and not posixpath.basename(path).startswith("."):
            try:
                found[path] = tree.read(path) if kind == "file" else b""
            except UnreadableError:
                found[path] = b""
    return found


def _is_revocation(path: str, content: bytes) -> bool:
    bundle = read_bundle(path, content)
    return isinstance(bundle, Bundle) and bundle.predicate_type == Kind.REVOCATION


def _may_revoke(bundle: Bundle, trust: Trust) -> bool:
    # Slow to import; see model/kinds.py.
    from wfgov.attest.statements import Revocation, decode

    signer, statement = trust.keyring.signer(bundle), decode(bundle.payload, Revocation)
    if not (signer and statement and trust.can_sign(signer)):
        return False
    return signer.admin or statement.predicate.target == "revision"


def admins_trust(situation: Situation) -> Trust:
    """The trust of the organisation's own signers; with no admin among them, the project's too."""
    organisation, trust = situation.organisation, trust_of(situation, situation.current)
    assert organisation
    assert trust
    if not any(credential.admin for credential in organisation.policy.credentials):
        return trust
    return Trust(
        [organisation.policy._replace(project=trust.project)],
        Record(situation.base.bundles, situation.history),
        situation.head.bundles,
        organisation.record,
    )
