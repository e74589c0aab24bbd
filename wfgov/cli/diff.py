from __future__ import annotations

import click

from wfgov.actions.diff import compare
from wfgov.cli import complain, options
from wfgov.cli.workspace import Workspace
from wfgov.report import data
from wfgov.report.differences import render_all
from wfgov.report.terminal import echo
from wfgov.support.errors import WfgovError


@click.command("diff")
@click.argument("old", required=False)
@click.argument("new", required=False)
@click.option(
    "--since-accepted",
    is_flag=True,
    help="Compare each workflow with the revision of its last accepted run.",
)
@options.organisation
@options.as_json
def command(
    old: str | None, new: str | None, since_accepted: bool, organisation: str | None, as_json: bool
) -> None:
    """What changed, step by step, between two git revisions or two files."""
    workspace = Workspace(organisation)
    if since_accepted:
        if new:
            raise WfgovError(
                "--since-accepted stands for the old side", "Give one git revision, or none."
            )
        _since_accepted(workspace, old, as_json)
        return
    found, old_error = compare(workspace, old, new)
    if old_error:
        complain(old_error)
    echo(data.dumps(found) if as_json else render_all(found))


def _since_accepted(workspace: Workspace, new: str | None, as_json: bool) -> None:
    from wfgov.actions.receipt.accepted import since_accepted
    from wfgov.actions.receipt.matching import Places
    from wfgov.report.receipt import render_since, since_data

    git = workspace.require_git("--since-accepted")
    trust = workspace.trust(workspace.work)
    if trust is None:
        raise WfgovError("there is no policy, so no receipt can be trusted", "Run: wfgov init")
    after = workspace.at(git.require_commit(new)) if new else workspace.work
    places = Places(git, workspace.at, (workspace.work, workspace.here), workspace.pins)
    found = since_accepted(trust, places, after, None if new else workspace.here)
    if as_json:
        echo(data.dumps({"workflows": [since_data(x) for x in found]}))
    else:
        echo("\n\n".join("\n".join(render_since(x)) for x in found) or "There is no workflow.")
