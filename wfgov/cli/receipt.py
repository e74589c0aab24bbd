from __future__ import annotations

from pathlib import Path

import click

from wfgov.actions.receipt import drafting
from wfgov.actions.signers import Signatory, signatory
from wfgov.cli import FINDINGS, complete, options, signers
from wfgov.cli.workspace import Workspace
from wfgov.hosts.known import HOSTS
from wfgov.model.results.signing import Stored
from wfgov.report.data import dumps
from wfgov.report.receipt import receipt_data, render
from wfgov.report.signing import PUBLIC_RECEIPT, render_stored
from wfgov.report.terminal import echo, wrapped
from wfgov.support.errors import WfgovError


@click.command("receipt")
@click.argument("target", metavar="[RUN]", required=False, shell_complete=complete.workflow)
@click.option("--host", type=click.Choice(list(HOSTS)), help="Look only at this host's records.")
@click.option("--accept", is_flag=True, help="You accept the run's result.")
@click.option("--reject", is_flag=True, help="You reject the run's result.")
@click.option(
    "--rejected-finding",
    "rejected",
    metavar="TEXT",
    multiple=True,
    help="A finding of the run that was wrong. Only its digest is kept. Repeatable.",
)
@click.option(
    "--junit",
    "reports",
    type=click.Path(dir_okay=False, path_type=Path),
    multiple=True,
    help="Test outcomes, as JUnit XML. Repeatable.",
)
@click.option("--sign", is_flag=True, help="Store it as an attestation, marked as self-reported.")
@options.key
@options.keyless
@options.trust_config
@options.organisation
@options.yes
@options.as_json
def command(
    target: str | None,
    host: str | None,
    accept: bool,
    reject: bool,
    rejected: tuple[str, ...],
    reports: tuple[Path, ...],
    sign: bool,
    key: Path | None,
    keyless: bool,
    trust_config: Path | None,
    organisation: str | None,
    yes: bool,
    as_json: bool,
) -> None:
    """What a run did, from the host's own records, and where it exceeded what was approved.

    RUN is a run's id, the start of one, or a workflow's name for its latest run. By default it
    is the latest run of this project.
    """
    if accept and reject:
        raise WfgovError("a run is either accepted or rejected", "Give --accept or --reject.")
    assessment = drafting.Assessment(
        "accept" if accept else "reject" if reject else None, rejected, reports
    )
    workspace = Workspace(organisation)
    draft = drafting.draft(workspace, target, host, assessment, to_sign=sign)
    if not as_json:
        echo(render(draft.receipt))
    stored = Stored()
    if sign and draft.trust:
        signer = signatory(workspace, draft.trust, signers.means(key, keyless, trust_config))
        if not signer.is_keyless or _may_publish(signer, yes):
            stored = drafting.sign(draft, signer)
        if not as_json:
            echo(render_stored(stored, "Signed the receipt"))
    elif accept or reject or rejected or reports:
        echo("Nothing was stored. To keep this, add --sign.", err=True)
    if as_json:
        attestation = next(iter(stored.attestations), None)
        echo(dumps({"receipts": [receipt_data(draft.receipt, attestation)]}))
    if not drafting.is_within_bounds(draft):
        click.get_current_context().exit(FINDINGS)


def _may_publish(signer: Signatory, yes: bool) -> bool:
    signers.disclose(signer)
    echo(wrapped(PUBLIC_RECEIPT, "", ""), err=True)
    return options.confirmed("Sign it?", yes)
