from __future__ import annotations

from pathlib import Path

import click

from wfgov.actions.policy import approve, edit, remove
from wfgov.actions.policy.show import effective, json_schema
from wfgov.cli import complete, options, signers
from wfgov.cli.workspace import Workspace
from wfgov.model.permissions.wording import counted, listed
from wfgov.model.results.signing import Stored
from wfgov.policy.model import POLICY_PATH, TRUSTED_ROOT_PATH
from wfgov.report.data import dumps
from wfgov.report.policy import effective_data, render
from wfgov.report.terminal import bold, clean, echo, wrapped
from wfgov.support.errors import WfgovError
from wfgov.support.shell import suggested

_NEXT = "An admin approves the edit with: wfgov policy sign"


@click.group("policy")
def command() -> None:
    """Show the effective policy, edit it, or approve an edit."""


@command.command()
@options.organisation
@options.as_json
def show(organisation: str | None, as_json: bool) -> None:
    """The work tree's policy, with its preset folded in."""
    found = effective(Workspace(organisation))
    echo(dumps(effective_data(found)) if as_json else render(found))


@command.command()
def schema() -> None:
    """The policy's JSON Schema, for an editor."""
    echo(dumps(json_schema()))


@command.command("add-signer")
@click.argument("name", shell_complete=complete.signer)
@click.argument("keys", metavar="[KEY]...", nargs=-1, shell_complete=complete.file)
@click.option(
    "--key",
    "more_keys",
    metavar="KEY",
    multiple=True,
    shell_complete=complete.file,
    help="The same as a KEY argument.",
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
    """Add a signer, or another key to one.

    A KEY is a public key, or a file of one or several, as a forge serves them.
    """
    if bool(issuer) != bool(subject):
        raise WfgovError("an identity needs both parts", "Give --issuer and --subject.")
    identity = (issuer, subject) if issuer and subject else None
    added = edit.add_signer(Workspace(), name, (*keys, *more_keys), identity, accounts, admin)
    if added.pinned_root:
        _report_pinned(None)
    for skipped in added.skipped:
        echo(clean(f"Skipped {skipped}."))
    if added.skipped or len(added.keys) > 1:
        for fingerprint in added.keys:
            echo(f"Took {fingerprint}")
    done = "Updated" if added.was_known else "Added"
    echo(clean(f"{done} {added.name} in {POLICY_PATH}. {_NEXT}"))


@command.command("remove-signer")
@click.argument("name", shell_complete=complete.signer)
@click.option("--retire", is_flag=True, help="Keep their merged approvals, and let them add none.")
def remove_signer(name: str, retire: bool) -> None:
    """Remove a signer, which voids their approvals. Their revocations stand."""
    removal = remove.plan(Workspace(), name)
    if removal.attestations and not retire:
        count = counted(removal.attestations, "attestation")
        echo(clean(f"Removing {removal.name} voids {count}."))
        if removal.unapproved:
            echo(clean(f"These will need signing again: {listed(removal.unapproved)}"))
        if options.has_terminal():
            retire = options.confirm("Retire their keys instead, so that those stand?", True)
        else:
            retiring = suggested("policy remove-signer", removal.name, options="--retire")
            echo(clean(f"To let those stand, retire the keys instead: {retiring}"))
    remove.remove(Workspace(), removal, retire)
    done = f"Retired {removal.name} in" if retire else f"Removed {removal.name} from"
    echo(clean(f"{done} {POLICY_PATH}. {_NEXT}"))
    if removal.must_sign:
        echo(clean(f"The other admins are too few, so {removal.name} must sign it too."))
    if removal.reviewer_accounts:
        accounts = listed(removal.reviewer_accounts)
        still = f"{removal.name} can still approve by review"
        echo(clean(f"{still}. To end that, take {accounts} out of `approvers` under [reviews]."))


@command.command("retire-key")
@click.argument("key", shell_complete=complete.file)
def retire_key(key: str) -> None:
    """Stop a key from signing. Its approvals that are already merged stand.

    KEY is a fingerprint, a public key, or a file that holds one.
    """
    retired = edit.retire_key(Workspace(), key)
    if retired.was_retired:
        echo(clean(f"That key of {retired.signer} is already retired."))
    else:
        echo(clean(f"Retired a key of {retired.signer}. {_NEXT}"))


@command.command("trust-root")
@click.argument(
    "file", required=False, type=click.Path(exists=True, dir_okay=False, path_type=Path)
)
@click.option("--offline", is_flag=True, help="Take the copy that the Sigstore client has.")
def trust_root(file: Path | None, offline: bool) -> None:
    """Pin or refresh the Sigstore trust root: the public one, or a private instance's.

    FILE is a trusted root, or a client trust configuration that holds one.
    """
    edit.pin_root(Workspace(), file, offline)
    _report_pinned(file)
    echo(_NEXT)


def _report_pinned(file: Path | None) -> None:
    echo(clean(f"Pinned {file or 'the public Sigstore root'} as {TRUSTED_ROOT_PATH}."))


@command.command()
@click.option(
    "--base",
    metavar="REF",
    shell_complete=complete.ref,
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
    means = signers.means(key, keyless, trust_config)
    edits = approve.pending_edits(Workspace(organisation), means, base)
    if not edits:
        echo("No committed policy differs from this one, so there is nothing to sign.", as_json)
        echo("To approve someone else's edit, switch to their branch first.", as_json)
    stored = [_offer(edit, organisation, yes, as_json) for edit in edits]
    if as_json:
        paths = tuple(path for each in stored for path in each.attestations)
        echo(dumps(Stored(signer=stored[0].signer if stored else None, attestations=paths)))


def _offer(pending: approve.Edit, organisation: str | None, yes: bool, as_json: bool) -> Stored:
    """Show one edit, and ask whether to approve it."""
    signers.disclose(pending.signatory)
    whose = "The organisation's policy" if pending.is_organisations else "The policy"
    echo(bold(f"{whose} changes:"), as_json)
    for line in pending.changes:
        echo(wrapped(clean(line), "  ", "    "), as_json)
    if warning := approve.require_workable(pending):
        echo(wrapped(f"Warning: {warning}", "", ""), as_json)
    stored = Stored(signer=pending.signatory.name)
    if pending.is_approved:
        echo("You have already approved this policy.", as_json)
    elif options.confirmed("Approve this policy?", yes):
        stored = approve.approve(pending)
    if not as_json:
        signers.report_stored(stored, "Approved the policy", as_json)
    has_signed = stored.attestations or pending.is_approved
    if has_signed and (missing := approve.still_missing(Workspace(organisation), pending)):
        echo(map(clean, missing), as_json)
    return stored
