from __future__ import annotations

from pathlib import Path
from typing import assert_never

import click

from wfgov.actions import sign
from wfgov.actions.approval import Proposal
from wfgov.cli import complete, options, signers
from wfgov.cli.workspace import Workspace
from wfgov.report import progress
from wfgov.report.approval import presentation
from wfgov.report.signing import workflows
from wfgov.report.terminal import clean, echo
from wfgov.support.errors import WfgovError


@click.command("sign")
@click.argument("names", metavar="[NAME]...", nargs=-1, shell_complete=complete.workflow)
@click.option(
    "--all", "everything", is_flag=True, help="Every workflow that you have not approved yet."
)
@click.option(
    "--rev",
    metavar="REF",
    shell_complete=complete.ref,
    help="Approve this branch or commit, without checking it out.",
)
@click.option(
    "--pr",
    type=click.IntRange(1),
    help="The same for a pull or merge request, fetched from origin.",
)
@options.key
@options.keyless
@options.trust_config
@click.option("--authoring-model", metavar="MODEL", help="Record which model wrote this revision.")
@click.option("--note", help="Record a remark in the approval.")
@options.organisation
@options.yes
@options.as_json
def command(
    names: tuple[str, ...],
    everything: bool,
    rev: str | None,
    pr: int | None,
    key: Path | None,
    keyless: bool,
    trust_config: Path | None,
    authoring_model: str | None,
    note: str | None,
    organisation: str | None,
    yes: bool,
    as_json: bool,
) -> None:
    """Show what changed since the last approved revision, ask, and approve."""
    if bool(names) == everything:
        raise WfgovError("say what to approve", "Give workflows' names, or --all.")
    means = signers.means(key, keyless, trust_config)
    with progress.transfer("Fetching origin") as fetching:
        sitting = sign.begin(Workspace(organisation), means, rev, pr, fetching)
    signers.disclose(sitting.signatory)
    accepted, standing = [], []
    for entry in sign.review(sitting, names):
        match entry:
            case sign.Unloadable():
                echo(clean(f"{entry.path} cannot be approved: it {entry.reason}."), err=True)
            case sign.Barred():
                echo(f"{clean(entry.name)}: revoked.", as_json)
            case sign.AlreadyApproved():
                standing.append(entry.title)
            case Proposal():
                echo(presentation(entry), as_json)
                if options.confirmed(f"Approve {clean(entry.title)}?", yes):
                    accepted.append(entry)
            case _:
                assert_never(entry)
    approved = sign.approve(sitting, accepted, authoring_model, note)
    if standing:
        echo(clean(f"You have already approved {workflows(standing)}."), as_json)
    titles = [proposal.title for proposal in accepted]
    signers.report_stored(approved.stored, f"Approved {workflows(titles)}", as_json)
    if approved.stored.attestations and (rev or pr):
        echo(
            "Commit it to the target branch or to the change's own; either lets the change pass.",
            as_json,
        )
    if approved.awaits_policy:
        echo("Your key is not in the base's policy yet: these count once it is merged.", err=True)
