from __future__ import annotations

import click

from wfgov.actions.diff import compare
from wfgov.actions.receipt.accepted import since_accepted
from wfgov.cli import complain, complete, options
from wfgov.cli.workspace import Workspace
from wfgov.model.results.accepted import SinceAccepted
from wfgov.model.results.comparison import Comparison
from wfgov.report.data import dumps
from wfgov.report.terminal import echo
from wfgov.support.errors import WfgovError


@click.command("diff")
@click.argument("old", required=False, shell_complete=complete.ref_or_file)
@click.argument("new", required=False, shell_complete=complete.ref_or_file)
@click.option(
    "--since-accepted",
    "from_accepted",
    is_flag=True,
    help="Compare each workflow with the revision of its last accepted run.",
)
@options.organisation
@options.as_json
def command(
    old: str | None, new: str | None, from_accepted: bool, organisation: str | None, as_json: bool
) -> None:
    """What changed, step by step, between two git revisions or two files."""
    workspace = Workspace(organisation)
    found: Comparison | SinceAccepted
    if from_accepted:
        if new:
            raise WfgovError(
                "--since-accepted stands for the old side", "Give one git revision, or none."
            )
        found = since_accepted(workspace, old)
    else:
        found, old_error = compare(workspace, old, new)
        if old_error:
            complain(old_error)
    if as_json:
        echo(dumps(found))
    else:
        # rich is heavy, and JSON does without it.
        from wfgov.report.differences import render_all, render_since

        echo(render_all(found) if isinstance(found, Comparison) else render_since(found))
