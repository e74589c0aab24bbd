from __future__ import annotations

import click

from wfgov.actions.resolution import resolution
from wfgov.cli import options
from wfgov.cli.workspace import Workspace
from wfgov.report.data import dumps
from wfgov.report.resolution import render
from wfgov.report.terminal import echo


@click.command("list")
@options.as_json
def command(as_json: bool) -> None:
    """Every candidate file on this machine, which one wins, and why."""
    found = resolution(Workspace())
    echo(dumps(found) if as_json else render(found))
