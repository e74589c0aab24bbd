from __future__ import annotations

import click

from wfgov.actions.verify import verify
from wfgov.cli import FINDINGS, complete, options
from wfgov.cli.workspace import Workspace
from wfgov.report.data import dumps
from wfgov.report.terminal import echo
from wfgov.report.verification import render


@click.command("verify")
@click.argument(
    "wanted", metavar="[NAME|FILE]...", nargs=-1, shell_complete=complete.workflow_or_file
)
@options.organisation
@options.as_json
def command(wanted: tuple[str, ...], organisation: str | None, as_json: bool) -> None:
    """Is what would run here, or this file, approved, not revoked, and within the limits?

    The policy comes from the remote's default branch, whatever is checked out.
    """
    verification = verify(Workspace(organisation), wanted)
    echo(dumps(verification) if as_json else render(verification))
    raise click.exceptions.Exit(0 if verification.passed else FINDINGS)
