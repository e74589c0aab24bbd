from __future__ import annotations

import click

from wfgov.actions.survey import survey
from wfgov.cli import COULD_NOT_CHECK, complain, complete, options
from wfgov.cli.workspace import Workspace
from wfgov.report.data import dumps
from wfgov.report.terminal import echo


@click.command("show")
@click.argument(
    "wanted", metavar="[NAME|FILE]...", nargs=-1, shell_complete=complete.workflow_or_file
)
@options.organisation
@options.as_json
def command(wanted: tuple[str, ...], organisation: str | None, as_json: bool) -> None:
    """What workflows may do on this machine, step by step. By default, all of the project's."""
    analysis, errors, trust_error = survey(Workspace(organisation), wanted)
    if trust_error:
        complain(trust_error)
    if as_json:
        echo(dumps(analysis))
    elif analysis.workflows or not errors:
        # rich is heavy, and JSON does without it.
        from wfgov.report.workflow import render_all

        echo(render_all(analysis))
    for problem in errors:
        complain(problem)
    if errors and wanted:
        raise click.exceptions.Exit(COULD_NOT_CHECK)
