from __future__ import annotations

import click

from wfgov.actions.setup import survey_setup
from wfgov.actions.survey import survey
from wfgov.cli import COULD_NOT_CHECK, complain, complete, options
from wfgov.cli.workspace import Workspace
from wfgov.report.data import dumps
from wfgov.report.terminal import echo
from wfgov.support.errors import WfgovError


@click.command("show")
@click.argument(
    "wanted", metavar="[NAME|FILE]...", nargs=-1, shell_complete=complete.workflow_or_file
)
@click.option("--setup", is_flag=True, help="Show the hooks, servers and rules that power agents.")
@click.option(
    "--not-covered", is_flag=True, help="List the files that agents read and no approval covers."
)
@options.organisation
@options.as_json
def command(
    wanted: tuple[str, ...], setup: bool, not_covered: bool, organisation: str | None, as_json: bool
) -> None:
    """What workflows may do on this machine, step by step. By default, all of the project's."""
    if setup:
        if wanted:
            raise WfgovError("the set-up is the same for every workflow", "Leave out the names.")
        if not_covered:
            raise WfgovError("--not-covered is about workflows", "Leave out --setup.")
        _show_setup(Workspace(organisation), as_json)
        return
    analysis, errors, trust_error = survey(Workspace(organisation), wanted)
    if trust_error:
        complain(trust_error)
    if as_json:
        echo(dumps(analysis))
    elif analysis.workflows or not errors:
        # rich is heavy, and JSON does without it.
        from wfgov.report.workflow import render_all

        echo(render_all(analysis, not_covered))
    for problem in errors:
        complain(problem)
    if errors and wanted:
        raise click.exceptions.Exit(COULD_NOT_CHECK)


def _show_setup(workspace: Workspace, as_json: bool) -> None:
    found = survey_setup(workspace)
    if as_json:
        echo(dumps(found))
    else:
        from wfgov.report.setup import render

        echo(render(found.setup))
