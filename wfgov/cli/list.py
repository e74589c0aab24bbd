from __future__ import annotations

import click

from wfgov.actions.resolution import resolution
from wfgov.cli import options
from wfgov.cli.workspace import Workspace
from wfgov.report.data import dumps
from wfgov.report.terminal import echo


@click.command("list")
@options.as_json
def command(as_json: bool) -> None:
    """Every candidate file on this machine, which one wins, and why."""
    found = resolution(Workspace())
    if as_json:
        echo(dumps(found))
    else:
        # rich is heavy, and JSON does without it.
        from wfgov.report.resolution import render

        echo(render(found))
