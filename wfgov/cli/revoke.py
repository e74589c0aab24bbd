from __future__ import annotations

from pathlib import Path

import click

from wfgov.actions import revoke
from wfgov.cli import complete, options, signers
from wfgov.cli.workspace import Workspace
from wfgov.model.permissions.wording import some_of
from wfgov.model.results.signing import Stored
from wfgov.report.signing import workflows
from wfgov.report.terminal import clean, echo


@click.command("revoke")
@click.argument("target", metavar="NAME|FILE|DIGEST|KEY", shell_complete=complete.workflow_or_file)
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
    """Revoke a revision, a power of the set-up, a whole name, or a key. This cannot be undone.

    A power goes by the digest that `wfgov show --setup` prints. A set-up file stands for all that
    it grants.

    A KEY is a fingerprint or a Sigstore identity as `wfgov policy show` prints it, or a .pub
    file. Revoking one takes an admin, and voids all its approvals.
    """
    plan = revoke.plan(
        Workspace(organisation),
        signers.means(key, keyless, trust_config),
        target,
        reason,
        whole_name=whole_name,
        freeze_policy=freeze_policy,
    )
    signers.disclose(plan.signatory)
    echo(clean(f"This revokes {plan.description}, for good."), as_json)
    if plan.affected:
        echo(clean(f"That key approved {workflows(plan.affected)} in the work tree."), as_json)
    if plan.holders:
        where = some_of(plan.holders)
        echo(clean(f"It is still in {where}. Checks will fail until it is gone."), as_json)
    is_confirmed = options.confirmed("Revoke it?", yes)
    stored = revoke.revoke(plan) if is_confirmed else Stored(signer=plan.signatory.name)
    signers.report_stored(stored, f"Revoked {plan.description}", as_json)
