from __future__ import annotations

from dataclasses import replace
from typing import get_args

import click

from wfgov.actions.setup import survey_setup
from wfgov.actions.survey import survey
from wfgov.cli import COULD_NOT_CHECK, complain, complete, options
from wfgov.cli.workspace import Workspace
from wfgov.model.permissions.wording import some_of
from wfgov.model.results.analysis import Analysis
from wfgov.model.setup import Risk
from wfgov.report.data import dumps
from wfgov.report.terminal import echo
from wfgov.support.errors import WfgovError


@click.command("show")
@click.argument(
    "wanted", metavar="[NAME|FILE]...", nargs=-1, shell_complete=complete.workflow_or_file
)
@click.option("--setup", is_flag=True, help="Show the hooks, servers and rules that power agents.")
@click.option(
    "--risk", type=click.Choice(get_args(Risk)), help="With --setup, only the powers of this risk."
)
@click.option(
    "--not-covered", is_flag=True, help="List the files that agents read and no approval covers."
)
@options.organisation
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "json", "mermaid"], case_sensitive=False),
    default="text",
    help="Output format. mermaid draws one workflow.",
)
def command(
    wanted: tuple[str, ...],
    setup: bool,
    risk: Risk | None,
    not_covered: bool,
    organisation: str | None,
    form: str,
) -> None:
    """What workflows may do on this machine, step by step. By default, all of the project's."""
    if form == "mermaid" and (setup or not_covered):
        raise WfgovError("only a workflow's steps can be drawn", "Leave out --format mermaid.")
    if risk and not setup:
        raise WfgovError("--risk is about the set-up", "Add --setup.")
    if setup:
        if wanted:
            raise WfgovError("the set-up is the same for every workflow", "Leave out the names.")
        if not_covered:
            raise WfgovError("--not-covered is about workflows", "Leave out --setup.")
        _show_setup(Workspace(organisation), risk, form == "json")
        return
    analysis, errors, trust_error = survey(Workspace(organisation), wanted)
    if trust_error:
        complain(trust_error)
    if form == "json":
        echo(dumps(analysis))
    elif form == "mermaid":
        if analysis.workflows or not errors:
            _draw(analysis)
    elif analysis.workflows or not errors:
        # rich is heavy, and JSON does without it.
        from wfgov.report.workflow import render_all

        echo(render_all(analysis, not_covered))
    for problem in errors:
        complain(problem)
    if errors and (wanted or form == "mermaid"):
        raise click.exceptions.Exit(COULD_NOT_CHECK)


def _draw(analysis: Analysis) -> None:
    from wfgov.report.mermaid import picture

    if not analysis.workflows:
        raise WfgovError("this project has no workflow to draw", "Name a workflow's file.")
    first, *others = analysis.workflows
    if others:
        names = some_of([x.name for x in analysis.workflows])
        raise WfgovError("a picture shows one workflow", f"Name one of {names}.")
    echo(picture(first.name, first.permissions, setup_adds=analysis.setup_adds))


def _show_setup(workspace: Workspace, risk: Risk | None, as_json: bool) -> None:
    found = survey_setup(workspace)
    if risk:
        powers = tuple(x for x in found.setup.powers if risk in x.risks)
        found = replace(found, setup=replace(found.setup, powers=powers))
    if as_json:
        echo(dumps(found))
    elif risk and not found.setup.powers:
        echo(f"No power of the set-up has the risk {risk}.")
    else:
        from wfgov.report.setup import render

        echo(render(found.setup))
