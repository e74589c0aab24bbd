from __future__ import annotations

import click

from wfgov.actions.survey import survey
from wfgov.cli import COULD_NOT_CHECK, complain, options
from wfgov.cli.workspace import Workspace
from wfgov.report import data, workflow
from wfgov.report.terminal import echo
from wfgov.workflows.registry import Candidate
from wfgov.workflows.revision import Revision


@click.command("show")
@click.argument("wanted", metavar="[NAME|FILE]...", nargs=-1)
@options.organisation
@options.as_json
def command(wanted: tuple[str, ...], organisation: str | None, as_json: bool) -> None:
    """What workflows may do on this machine, step by step. By default, all of the project's."""
    workspace = Workspace(organisation)
    found = survey(workspace, wanted)
    shown, errors, trust_error = found
    if trust_error:
        complain(trust_error)
    if as_json:
        echo(data.dumps(data.survey(found)))
    else:
        pages = (
            "\n".join(
                workflow.render(
                    revision, state.summary, uncovered, _notes(workspace, revision, candidate)
                )
            )
            for revision, candidate, state, uncovered in shown
        )
        if shown or not errors:
            echo("\n\n".join(pages) or "This project has no workflows.")
    for problem in errors:
        complain(problem)
    if errors and wanted:
        raise click.exceptions.Exit(COULD_NOT_CHECK)


def _notes(workspace: Workspace, revision: Revision, candidate: Candidate | None) -> list[str]:
    notes = []
    if candidate and candidate.status != "active":
        notes.append(f"{candidate.status}: {candidate.reason}")
    elif candidate and not workspace.here.owns(candidate):
        notes.append(f"this name runs a {candidate.scope} file, not one of the project's")
    asks = (
        x.key == "isolation" and x.value == "true"
        for g in revision.permissions.grants
        for x in g.settings
    )
    if workspace.git is None and any(asks):
        notes.append("outside a git repository, no step gets a worktree")
    return notes
