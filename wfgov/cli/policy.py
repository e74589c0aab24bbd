from __future__ import annotations

import json
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from wfgov.attest.keys import PublicKey, parse_public_key
from wfgov.attest.signing import read_public_key
from wfgov.attest.statements import PolicyChange
from wfgov.cli import options
from wfgov.cli.sign import report_signed
from wfgov.cli.signers import Signatory, now
from wfgov.cli.workspace import Workspace
from wfgov.model.permissions.wording import counted
from wfgov.policy import describe, editing
from wfgov.policy.file import PolicyFile
from wfgov.policy.model import NO_POLICY, POLICY_PATH, TRUSTED_ROOT_PATH, Policy, PolicyError, valid
from wfgov.policy.parse import parse_policy
from wfgov.policy.rules.approval import admins_missing
from wfgov.policy.situation import policies_of, trust_of
from wfgov.policy.trust import Trust, admins_needed
from wfgov.report.data import dumps
from wfgov.report.terminal import bold, clean, echo, wrapped
from wfgov.support.errors import WfgovError
from wfgov.support.files import locked, utf8, write_atomically
from wfgov.support.shell import suggested
from wfgov.support.validation import adapter

_NEXT = "An admin approves the edit with: wfgov policy sign"


@click.group("policy")
def command() -> None:
    """Show the effective policy, edit it, or approve an edit."""


def _own_policy(workspace: Workspace) -> Policy:
    policy = valid(workspace.work.policy)
    if policy is None:
        raise WfgovError("this repository has no policy", "Run: wfgov init")
    return policy


@command.command()
@options.organisation
@options.as_json
def show(organisation: str | None, as_json: bool) -> None:
    """The work tree's policy, with its preset folded in."""
    workspace = Workspace(organisation)
    outer = workspace.organisation(workspace.work)
    policies = policies_of(valid(workspace.work.policy) if outer else _own_policy(workspace), outer)
    revoked = _revoked_keys(workspace, policies[-1])
    if as_json:
        tightened = {"organisation": describe.as_data(policies[0])} if outer else {}
        echo(dumps(describe.as_data(policies[-1]) | tightened | {"revoked_keys": [*revoked]}))
        return
    for policy in policies:
        echo(bold("The organisation's policy" if policy.is_organisations else POLICY_PATH))
        for name, value in describe.in_brief(policy).items():
            echo(wrapped(clean(f"{name} = {value}"), "  ", "    "))
    if revoked:
        echo([bold("Revoked"), *(clean(f"  {name}'s key {key}") for key, name in revoked.items())])


def _revoked_keys(workspace: Workspace, policy: Policy) -> dict[str, str]:
    """Each with its signer. A broken policy elsewhere must not keep this one from being shown."""
    with suppress(WfgovError):
        dead = workspace.trusts_for_signing()[0].revoked_keys
        return {x.title: x.signer for x in policy.credentials if x.id in dead}
    return {}


@command.command()
def schema() -> None:
    """The policy's JSON Schema, for an editor."""
    header = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    echo(dumps(header | adapter(PolicyFile).json_schema()))


def public_key(given: str) -> PublicKey:
    try:
        return read_public_key(given)
    except WfgovError as error:
        # Anything but a file's name could be a private key, which is not repeated.
        if not (os.path.exists(given) or re.fullmatch(r"[^\n]{1,200}\.(?:pub|pem)", given)):
            raise
        raise WfgovError(f"{given}: {error.message}", error.next_step) from None


def _text(workspace: Workspace) -> str:
    """No other wfgov edits the policy from here until the command ends."""
    click.get_current_context().with_resource(locked(workspace.root))
    _own_policy(workspace)
    return (workspace.root / POLICY_PATH).read_bytes().decode("utf-8-sig")


def _save(workspace: Workspace, text: str, needs_root: bool = False) -> None:
    file = workspace.root / TRUSTED_ROOT_PATH
    root = file.read_bytes() if file.exists() else _root(None, offline=True) if needs_root else None
    if "\r\n" in text:
        text = text.replace("\r\n", "\n").replace("\n", "\r\n")
    content = utf8(text)
    result = parse_policy(content, root, ())
    if isinstance(result, PolicyError):
        raise WfgovError(f"the policy would be invalid: {result.message}", "Nothing was changed.")
    if root and not file.exists():
        _pin(workspace, root, None)
    write_atomically(workspace.root / POLICY_PATH, content)


@command.command("add-signer")
@click.argument("name")
@click.argument("keys", metavar="[KEY]...", nargs=-1)
@click.option(
    "--key", "more_keys", metavar="KEY", multiple=True, help="The same as a KEY argument."
)
@click.option("--issuer", help="With --subject: a Sigstore identity.")
@click.option("--subject")
@click.option("--account", "accounts", multiple=True, help="Their login, if it is not NAME.")
@click.option("--admin", is_flag=True, help="They may approve changes to the policy.")
def add_signer(
    name: str,
    keys: tuple[str, ...],
    more_keys: tuple[str, ...],
    issuer: str | None,
    subject: str | None,
    accounts: tuple[str, ...],
    admin: bool,
) -> None:
    """Add a signer, or another key to one. A KEY is a public key, or a file that holds one."""
    if bool(issuer) != bool(subject):
        raise WfgovError("an identity needs both parts", "Give --issuer and --subject.")
    workspace = Workspace()
    text = _text(workspace)
    signers = _own_policy(workspace).accounts
    name = editing.as_listed(name, signers)
    is_known = name in signers
    if not (keys or more_keys or issuer or (is_known and (admin or accounts))):
        raise WfgovError(
            f"no key was given for {name}",
            f"Run: {suggested('policy add-signer', name, 'KEY.pub')}",
        )
    additions: dict[str, list[Any]] = {
        "keys": [public_key(key).openssh for key in (*keys, *more_keys)],
        "identities": [{"issuer": issuer, "subject": subject}] if issuer else [],
        "accounts": list(accounts),
    }
    _save(workspace, editing.with_signer(text, name, additions, admin), needs_root=bool(issuer))
    echo(clean(f"{'Updated' if is_known else 'Added'} {name} in {POLICY_PATH}. {_NEXT}"))


@command.command("retire-key")
@click.argument("key")
def retire_key(key: str) -> None:
    """Stop a key from signing. Its approvals that are already merged stand.

    KEY is a fingerprint, a public key, or a file that holds one.
    """
    import tomllib

    workspace = Workspace()
    text, wanted = (
        _text(workspace),
        key if key.startswith("SHA256:") else public_key(key).fingerprint,
    )
    for name, signer in tomllib.loads(text).get("signers", {}).items():
        for index, held in enumerate(signer.get("keys", ())):
            if parse_public_key(held).fingerprint == wanted:
                _save(workspace, editing.with_retired(text, name, index))
                echo(clean(f"Retired a key of {name}. {_NEXT}"))
                return
        if any(parse_public_key(x).fingerprint == wanted for x in signer.get("retired_keys", ())):
            echo(clean(f"That key of {name} is already retired."))
            return
    raise WfgovError(f"no signer has the key {wanted}", "See: wfgov policy show")


@command.command("trust-root")
@click.argument(
    "file", required=False, type=click.Path(exists=True, dir_okay=False, path_type=Path)
)
@click.option("--offline", is_flag=True, help="Take the copy that the Sigstore client has.")
def trust_root(file: Path | None, offline: bool) -> None:
    """Pin or refresh the Sigstore trust root: the public one, or a private instance's.

    FILE is a trusted root, or a client trust configuration that holds one.
    """
    _pin(Workspace(), _root(file, offline), file)
    echo(_NEXT)


def _root(file: Path | None, offline: bool) -> bytes:
    from wfgov.attest import keyless

    try:
        data = json.loads(file.read_bytes() if file else keyless.public_trusted_root(offline))
        content = (dumps(data.get("trustedRoot", data)) + "\n").encode()
    except (ValueError, AttributeError):
        raise WfgovError(f"{file} is not a JSON object", "Give a trusted_root.json.") from None
    keyless.verifier(content)
    return content


def _pin(workspace: Workspace, content: bytes, file: Path | None) -> None:
    write_atomically(workspace.root / TRUSTED_ROOT_PATH, content)
    echo(clean(f"Pinned {file or 'the public Sigstore root'} as {TRUSTED_ROOT_PATH}."))


@command.command()
@click.option(
    "--base",
    metavar="REF",
    help="The branch whose policy is being changed. By default it is found.",
)
@options.key
@options.keyless
@options.trust_config
@options.organisation
@options.yes
@options.as_json
def sign(
    base: str | None,
    key: Path | None,
    keyless: bool,
    trust_config: Path | None,
    organisation: str | None,
    yes: bool,
    as_json: bool,
) -> None:
    """As an admin, approve the work tree's edit of the policy."""
    workspace = Workspace(organisation)
    git, new = workspace.require_git("changing a policy"), _own_policy(workspace)
    commits: Sequence[str | None] = [git.require_commit(base)] if base else _bases(workspace, new)
    situations = [workspace.situation(commit, workspace.work) for commit in commits]
    steps = [
        (commit, old, trust)
        for commit, x in zip(commits, situations, strict=True)
        if (trust := trust_of(x, (old := valid(x.base.policy))))
        and (old.digest != new.digest if old else trust.has_admins)
    ]
    if not steps:
        echo("No committed policy differs from this one, so there is nothing to sign.", as_json)
        echo("To approve someone else's edit, switch to their branch first.", as_json)
        if as_json:
            echo(dumps({"signer": None, "attestations": []}))
        return
    commit, old, trust = steps[0]
    admins = [x for x in trust.credentials if x.admin and trust.can_sign(x)]
    signer = Signatory(
        workspace,
        admins,
        key,
        keyless,
        trust_config,
        "an admin of the policy that is being changed" if old else "an admin of the organisation",
    )
    signer.disclose()
    echo(bold("The policy changes:"), as_json)
    for line in describe.policy_changes(old, new):
        echo(wrapped(clean(line), "  ", "    "), as_json)
    _require_workable(trust, old, policies_of(new, situations[0].organisation), as_json)
    previous = {x.digest if x else NO_POLICY: by.project or "" for _, x, by in steps}
    statements = [
        (new.files, PolicyChange(project, digest, new.digest, now()))
        for digest, project in previous.items()
    ]
    name = signer.credential and signer.credential.signer
    is_done = all(name in by.policy_standing(x, new).approvers for _, x, by in steps)
    paths = []
    if is_done:
        echo("You have already approved this policy.", as_json)
    elif options.confirmed("Approve this policy?", yes):
        paths = signer.sign(statements)
    report_signed(paths, "Approved the policy", signer, as_json)
    fresh = Workspace(organisation)
    after = trust_of(fresh.situation(commit, fresh.work), old or new)
    if (paths or is_done) and after and not (standing := after.policy_standing(old, new)).approved:
        echo(map(clean, admins_missing(standing)), as_json)


def _require_workable(
    trust: Trust, old: Policy | None, policies: list[Policy], as_json: bool
) -> None:
    if not trust.could_change(policies):
        raise WfgovError(
            "too few admins would have a current key, so this policy could never change again",
            f"Leave {counted(admins_needed(policies), 'admin')} with a current key in it.",
        )
    new = policies[-1]
    able = len({x.signer for x in new.credentials if trust.can_sign(x)})
    # An organisation's threshold may be met by each project's own signers.
    if new.highest_threshold > able and not new.project_signers:
        problem = (
            f"a threshold of {new.highest_threshold} cannot be met by {counted(able, 'signer')}"
        )
        advice = "Lower it, or add a signer: wfgov policy add-signer NAME KEY"
        # Taking a key away must not wait for its replacement.
        if old is None or new.highest_threshold > old.highest_threshold:
            raise WfgovError(problem, advice)
        echo(wrapped(f"Warning: {problem}. {advice}", "", ""), as_json)


def _bases(workspace: Workspace, new: Policy) -> Sequence[str | None]:
    """What the edit may be judged against: the default branch in CI, HEAD in the hook."""
    git = workspace.require_git("changing a policy")
    if workspace.head is None:
        return [workspace.default_branch()]

    def differs(commit: str) -> bool:
        policy = workspace.at(commit).policy
        if policy is None:
            return workspace.organisation(workspace.at(commit)) is not None
        return isinstance(policy, Policy) and policy.digest != new.digest

    default = (
        workspace.default_branch()
        or git.commit("refs/heads/main")
        or git.commit("refs/heads/master")
    )
    found = [
        commit for commit in dict.fromkeys((default, workspace.head)) if commit and differs(commit)
    ]
    if found:
        return found
    # The edit is already committed on the only branch in sight.
    earlier = git.log("-2", workspace.head, "--", POLICY_PATH, TRUSTED_ROOT_PATH)[1:]
    return [
        commit
        for commit in earlier
        if differs(commit) and default == workspace.head and not workspace.default_branch()
    ]
