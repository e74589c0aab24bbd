from __future__ import annotations

import getpass
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import get_args

import click

from wfgov.actions.approval import approval_of, propose
from wfgov.attest import signing
from wfgov.cli import options
from wfgov.cli.sign import report_signed
from wfgov.cli.signers import Signatory, ask_passphrase
from wfgov.cli.workspace import Workspace
from wfgov.model.permissions.wording import counted
from wfgov.policy.editing import new_policy
from wfgov.policy.model import POLICY_PATH, Policy, valid
from wfgov.policy.schema import Preset
from wfgov.report.approval import presentation
from wfgov.report.terminal import clean, echo
from wfgov.support.errors import WfgovError
from wfgov.support.files import locked, utf8, write_atomically
from wfgov.support.shell import suggested
from wfgov.workflows.revision import Revision


@click.command("init")
@click.option("--name", help="Your name as a signer. By default, from your git e-mail address.")
@click.option("--project", help="What approvals call this project. By default, from the remote.")
@click.option(
    "--preset", type=click.Choice(get_args(Preset)), default="baseline", show_default=True
)
@options.key
@click.option(
    "--recovery-key",
    type=click.Path(dir_okay=False, path_type=Path),
    help="A second admin key of yours, to keep offline. It is made if the file does not exist.",
)
@click.option(
    "--yes", "-y", is_flag=True, help="Approve the workflows that are here, without asking."
)
@options.as_json
def command(
    name: str | None,
    project: str | None,
    preset: Preset,
    key: Path | None,
    recovery_key: Path | None,
    yes: bool,
    as_json: bool,
) -> None:
    """Write a policy with you as its admin, and offer to approve the workflows that are here."""
    workspace = Workspace()
    file, asking = workspace.root / POLICY_PATH, options.has_terminal() and not yes
    resuming = bool(workspace.work.tree.kind(POLICY_PATH)) or file.exists()
    if resuming and not ((yes or asking) and _is_unfinished(workspace)):
        raise _already_there()
    if workspace.work.tree.obstacle(POLICY_PATH) or (
        workspace.git and workspace.git.ignores(POLICY_PATH)
    ):
        raise WfgovError(
            ".wfgov is a link, or git ignores it", "It must be a plain folder that is committed."
        )
    own = None if key else next(signing.own_keys(workspace.git, ask_passphrase), None)
    own = own or _key_at(workspace, key or signing.own_key_path(), resuming, as_json)
    if (
        asking
        and not (recovery_key or resuming)
        and click.confirm("Make a recovery key, in case you lose this one?", True)
    ):
        default = signing.own_key_path().with_name(f"recovery-{workspace.root.name}")
        recovery_key = Path(click.prompt("Where", str(default))).expanduser()
    keys = [own.public.openssh]
    if recovery_key:
        keys.append(f"{_public_half(workspace, recovery_key, resuming, as_json)} recovery")
        if keys[1].startswith(keys[0]):
            raise WfgovError("the recovery key is your everyday key", "Give another file.")
    name, project = (
        (name or "").strip() or _own_name(workspace),
        (project or "").strip() or _project(workspace),
    )
    content = utf8(new_policy(project, preset, name, keys))
    with locked(workspace.root):
        if not file.exists():
            write_atomically(file, content)
        elif file.read_bytes() != content:
            raise _already_there()
    lines = [
        f"Wrote {POLICY_PATH} for {project}. Its admin is {name}, with the key in {own.origin}."
    ]
    if recovery_key:
        lines.append(f"Move {recovery_key} off this machine: it has an admin's power.")
    else:
        adding = suggested("policy add-signer", name, "KEY.pub")
        lines.append(f"In case you lose that key, add a second: {adding}")
    if os.environ.get("WFGOV_POLICY"):
        lines.append("An admin of the organisation must approve it with: wfgov policy sign")
    echo([*map(clean, lines), ""], as_json)
    _approve_what_is_here(Workspace(os.environ.get("WFGOV_POLICY")), own, resuming, yes, as_json)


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


def _approve_what_is_here(
    workspace: Workspace, key: signing.SigningKey, resuming: bool, yes: bool, as_json: bool
) -> None:
    work = workspace.work
    policy = valid(work.policy)
    assert policy
    signer = Signatory(workspace, policy.credentials, key)
    revisions = (
        _unsigned(workspace) if resuming else list(work.revisions(workspace.pins)[0].values())
    )
    workflows = counted(len(revisions), "workflow")
    paths = []
    if revisions and (yes or options.has_terminal()):
        for revision in revisions:
            echo(presentation(propose(workspace, work, revision, None)), as_json)
        if options.confirmed(f"Approve {workflows}, as shown?", yes):
            paths = signer.sign([approval_of(policy.project or "", x) for x in revisions])
    if paths or as_json:
        report_signed(paths, f"Approved {workflows}", signer, as_json)
    else:
        echo(
            f"{workflows} to approve: wfgov sign --all"
            if revisions
            else "Commit it: git add .wfgov"
        )


def _key_at(workspace: Workspace, path: Path, resuming: bool, as_json: bool) -> signing.SigningKey:
    if not path.exists() and path.suffix != ".pub":
        if resuming:
            raise _already_there()
        # Without git the root is only the current folder, which may well be the home folder.
        if workspace.relative(path) and (workspace.git or path != signing.own_key_path()):
            raise WfgovError(
                f"a new key at {path} could be committed",
                "Give --key a path outside the repository.",
            )
        if signing.generate(path):
            echo(clean(f"Made a new key: {path}"), as_json)
    return signing.load_key(path, ask_passphrase)


def _public_half(workspace: Workspace, path: Path, resuming: bool, as_json: bool) -> str:
    if path.suffix == ".pub":
        return signing.read_public_key(str(path)).openssh
    return _key_at(workspace, path, resuming, as_json).public.openssh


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
