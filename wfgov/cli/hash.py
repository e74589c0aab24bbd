from __future__ import annotations

import click

from wfgov.actions.digests import digests
from wfgov.cli import complete, options
from wfgov.cli.workspace import Workspace
from wfgov.report.data import dumps
from wfgov.report.terminal import clean, echo


@click.command("hash")
@click.argument(
    "wanted", metavar="[NAME|FILE]...", nargs=-1, shell_complete=complete.workflow_or_file
)
@options.organisation
@options.as_json
def command(wanted: tuple[str, ...], organisation: str | None, as_json: bool) -> None:
    """Digests of revisions: a workflow with the definitions that it reaches."""
    found = digests(Workspace(organisation), wanted)
    if as_json:
        echo(dumps(found))
    elif found.workflows:
        echo(f"{x.digest}  {clean(x.title)}" for x in found.workflows)
