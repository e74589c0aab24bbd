"""Starts governing a repository: the first keys, the first policy, and the workflows to adopt.

A run that was cut short after it wrote the policy can be resumed. That makes no key, and changes
no policy.
"""

from __future__ import annotations

import getpass
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from wfgov.actions.approval import approval_of, memo_of
from wfgov.actions.setup_approval import SetupProposal, propose_setup, setup_approval_of
from wfgov.actions.signers import Means, Signatory, require_committable
from wfgov.actions.survey import workflow_record
from wfgov.attest import signing
from wfgov.attest.own_keys import own_keys
from wfgov.attest.public_files import read_public_key
from wfgov.attest.signing import AskPassphrase, SigningKey
from wfgov.model.results.analysis import Approval, Workflow
from wfgov.model.results.signing import Stored
from wfgov.model.setup.gravest import gravest_gains, gravest_powers
from wfgov.policy.editing import new_policy
from wfgov.policy.model import POLICY_PATH, Policy, valid
from wfgov.policy.rules.files import all_faults
from wfgov.policy.schema import Preset
from wfgov.project.workspace import Workspace
from wfgov.support.errors import WfgovError
from wfgov.support.files import locked, utf8, write_atomically
from wfgov.workflows.revision import Revision, decide_together


class Start(NamedTuple):
    """A repository that may be given a policy."""

    workspace: Workspace
    is_resumed: bool


class EverydayKey(NamedTuple):
    key: SigningKey
    made_at: Path | None
    """None if it was there before."""
    passed_over: list[str]
    """Why likelier keys were not taken."""


class RecoveryKey(NamedTuple):
    public: str
    made_at: Path | None
    """None if it was there before."""


class FirstPolicy(NamedTuple):
    project: str
    admin: str


class Adoption(NamedTuple):
    """The workflows that were there before the policy, and the admin who may approve them."""

    workspace: Workspace
    project: str
    revisions: list[Revision]
    setup: SetupProposal
    """What is not yet committed. The rest of the set-up needs no approval."""
    signatory: Signatory


class Overview(NamedTuple):
    """What an admin is told before they adopt a repository."""

    workflows: dict[str, Workflow]
    """By title."""
    powers: list[str]
    """What the set-up grants, the gravest first."""
    gains: list[str]
    """What of that is up for approval, likewise."""
    faults: list[str]
    """The files that do not load, or that something hides. No approval mends them."""


def begin(workspace: Workspace, may_resume: bool) -> Start:
    """Refuse a repository that is governed already, or whose policy could not be committed."""
    tree = workspace.work.tree
    has_policy = bool(tree.kind(POLICY_PATH)) or (workspace.root / POLICY_PATH).exists()
    if has_policy and not (may_resume and _is_unfinished(workspace)):
        raise _already_there()
    if tree.obstacle(POLICY_PATH):
        raise WfgovError(".wfgov is a link or a submodule", "Make it a plain folder, or remove it.")
    require_committable(workspace, POLICY_PATH)
    return Start(workspace, has_policy)


def everyday_key(start: Start, path: Path | None, ask: AskPassphrase) -> EverydayKey:
    """The key at a path, or else one that this person has. If there is none, it is made."""
    git, passed_over = start.workspace.git, list[str]()
    if path is None and (own := next(own_keys(git, ask, passed_over.append), None)):
        return EverydayKey(own, None, passed_over)
    path = path or signing.own_key_path()
    made_at = _make_if_missing(start, path)
    return EverydayKey(signing.load_key(path, ask, git), made_at, passed_over)


def usual_recovery_path(start: Start) -> Path:
    return signing.own_key_path().with_name(f"recovery-{start.workspace.root.name}")


def recovery_key(start: Start, path: Path, ask: AskPassphrase) -> RecoveryKey:
    """The public half of the key at a path. If there is none, it is made."""
    if path.suffix == ".pub":
        return RecoveryKey(read_public_key(str(path)).openssh, None)
    made_at = _make_if_missing(start, path)
    return RecoveryKey(signing.load_key(path, ask).public.openssh, made_at)


def write_policy(
    start: Start,
    preset: Preset,
    everyday: EverydayKey,
    recovery: RecoveryKey | None = None,
    name: str | None = None,
    project: str | None = None,
) -> FirstPolicy:
    """Write a policy with one admin. One that is there already must be the very same."""
    workspace, keys = start.workspace, [everyday.key.public.openssh]
    if recovery:
        if recovery.public.startswith(keys[0]):
            raise WfgovError("the recovery key is your everyday key", "Give another file.")
        keys.append(f"{recovery.public} recovery")
    name = (name or "").strip() or _own_name(workspace)
    project = (project or "").strip() or _project(workspace)
    file, content = workspace.root / POLICY_PATH, utf8(new_policy(project, preset, name, keys))
    with locked(workspace.root):
        if not file.exists():
            write_atomically(file, content)
        elif file.read_bytes() != content:
            raise _already_there()
    return FirstPolicy(project, name)


def adoption(workspace: Workspace, means: Means, is_resumed: bool) -> Adoption:
    """What the new admin may approve. Give a workspace that was opened after `write_policy`."""
    work = workspace.work
    policy = valid(work.policy)
    assert policy
    admin = Signatory(workspace, policy.credentials, means)
    revisions = (
        _unsigned(workspace) if is_resumed else list(work.revisions(workspace.pins)[0].values())
    )
    setup = propose_setup(workspace, None, [workspace.head], admin.name)
    return Adoption(workspace, policy.project or "", revisions, setup, admin)


def overview(adopted: Adoption) -> Overview:
    workspace, work = adopted.workspace, adopted.workspace.work
    pending = Approval(state="to be approved", approved_by=(), revoked=False)
    faults = (x for x in all_faults(work, workspace.pins) if x.rule != "misplaced-workflow")
    return Overview(
        {work.title(x): workflow_record(x, pending, ()) for x in adopted.revisions},
        gravest_powers(work.setup.powers),
        gravest_gains(adopted.setup.gains, work.setup),
        [f"{x.path}: {x.message}" for x in faults],
    )


def adopt(adopted: Adoption) -> Stored:
    """Sign and store an approval of each workflow, and of what the set-up gains."""
    project, setup = adopted.project, adopted.setup
    decide_together(adopted.revisions)
    work = adopted.workspace.work
    workflows = [approval_of(project, x, memo=memo_of(work, x)) for x in adopted.revisions]
    gains = [setup_approval_of(project, setup)] if setup.gains else []
    return adopted.signatory.sign([*workflows, *gains])


def _already_there() -> WfgovError:
    return WfgovError(
        f"{POLICY_PATH} already exists", "To approve workflows, run: wfgov sign --all"
    )


def _is_unfinished(workspace: Workspace) -> bool:
    """Whether an earlier run may have been cut short after it wrote the policy."""
    is_committed = workspace.git and workspace.trusted_commit
    is_valid = isinstance(workspace.work.policy, Policy)
    return is_valid and not is_committed and bool(_unsigned(workspace))


def _unsigned(workspace: Workspace) -> list[Revision]:
    work, trust = workspace.work, workspace.trusts_for_signing()[-1]
    return [
        revision
        for revision in work.revisions(workspace.pins)[0].values()
        if not any(trust.approvals_of(revision, work.digest_of))
    ]


def _make_if_missing(start: Start, path: Path) -> Path | None:
    """Make a private key where none is, and return its path if one was made."""
    if path.exists() or path.suffix == ".pub":
        return None
    if start.is_resumed:
        raise _already_there()
    # Without git the root is only the current folder, which may well be the home folder.
    if start.workspace.relative(path) and (start.workspace.git or path != signing.own_key_path()):
        raise WfgovError(
            f"a new key at {path} could be committed", "Give a path outside the repository."
        )
    return path if signing.generate(path) else None


def _own_name(workspace: Workspace) -> str:
    email = workspace.git.answer("config", "user.email") if workspace.git else None
    # A forge's private addresses start with a number: 123+ana@…
    local = re.sub(r"^\d+\+", "", email or "").partition("@")[0]
    # A container's user may have no name.
    with suppress(KeyError, ImportError, OSError):
        local = local or getpass.getuser()
    return re.sub(r"[^\w-]+", "-", local).strip("-").lower() or "admin"


def _project(workspace: Workspace) -> str:
    """The last two parts of the remote's path. The rest of its URL may hold a password."""
    url = workspace.git.answer("config", "remote.origin.url") if workspace.git else None
    remote = re.fullmatch(
        r"(?:\w+://[^/]+/|[^/:]{2,}:(?!//))(?:.*/)?([^/]+/[^/?#]+?)(?:\.git)?/?", url or ""
    )
    return remote[1] if remote else workspace.root.name or "project"
