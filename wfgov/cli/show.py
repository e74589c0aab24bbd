from __future__ import annotations

import click

from wfgov.cli import COULD_NOT_CHECK, complain, options, targets
from wfgov.cli.workspace import Workspace
from wfgov.errors import WfgovError
from wfgov.policy.verify import State, state_of
from wfgov.registry import Candidate
from wfgov.report import data, workflow
from wfgov.report.terminal import echo
from wfgov.revision import Revision


@click.command("show")
@click.argument("wanted", metavar="[NAME|FILE]...", nargs=-1)
@options.organisation
@options.as_json
def command(wanted: tuple[str, ...], organisation: str | None, as_json: bool) -> None:
    """What workflows may do on this machine, step by step. By default, all of the project's.

    \b
    wfgov show review-pr
    wfgov show drafts/triage.rhai --format json
    """
    workspace = Workspace(organisation)
    here, found, errors = workspace.here, [], []
    targets.prepare(wanted)
    for target in wanted or targets.in_project(here):
        try:
            found.append(targets.find(workspace, here, target))
        except WfgovError as error:
            errors.append(error)
    try:
        trust = workspace.trust(here)
        states = [state_of(revision, trust, here.digest_of) for revision, _ in found]
    except WfgovError as error:
        complain(error)
        states = [State("approval unknown", [], None)] * len(found)
    shown = [
        (*pair, state, here.uncovered(pair[0])) for pair, state in zip(found, states, strict=True)
    ]
    if as_json:
        entries = [
            data.workflow(revision)
            | {
                "status": candidate and candidate.status,
                "approval": {
                    "state": state.summary,
                    "approved_by": state.approvers,
                    "revoked": state.revoked,
                },
                "not_covered": uncovered,
            }
            for revision, candidate, state, uncovered in shown
        ]
        echo(data.dumps({"workflows": entries, "errors": [error.message for error in errors]}))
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
