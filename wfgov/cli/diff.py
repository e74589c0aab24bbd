from __future__ import annotations

import os

import click

from wfgov.changes import Difference, difference
from wfgov.checking import compare_revisions
from wfgov.cli import complain, options, targets
from wfgov.cli.workspace import Workspace
from wfgov.errors import WfgovError
from wfgov.hosts.base import Fault
from wfgov.report import data
from wfgov.report.differences import render
from wfgov.report.terminal import echo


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
    """What changed, step by step, between two git revisions or two files.

    \b
    wfgov diff                  HEAD and the work tree
    wfgov diff main feature
    wfgov diff old.rhai new.rhai
    wfgov diff --since-accepted [NEW]
    """
    workspace = Workspace(organisation)
    if since_accepted:
        if new:
            raise WfgovError(
                "--since-accepted stands for the old side", "Give one git revision, or none."
            )
        _since_accepted(workspace, old, as_json)
        return
    files = [
        x
        for x in (old, new)
        if x and targets.host_of_file(x) and (os.path.lexists(x) or not workspace.git)
    ]
    if files and not (old and new):
        raise WfgovError("one file cannot be compared", "Give two files, or git revisions.")
    found = (
        [_of_files(workspace, old, new)]
        if files and old and new
        else compare_revisions(workspace, old, new)
    )
    if as_json:
        echo(data.dumps({"workflows": [data.difference(x) for x in found]}))
    else:
        pages = ("\n".join(render(x)) for x in found if x.changes)
        echo("\n\n".join(pages) or "No workflow changed.")


def _since_accepted(workspace: Workspace, new: str | None, as_json: bool) -> None:
    from wfgov.report.receipt import render_since, since_data
    from wfgov.runs.accepted import since_accepted
    from wfgov.runs.matching import Places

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


def _of_files(workspace: Workspace, old: str, new: str) -> Difference:
    host = targets.host_of_file(new) or targets.host_of_file(old)
    (old_path, before), (path, after) = (
        targets.loose(workspace, workspace.work, x, host) for x in (old, new)
    )
    if isinstance(before, Fault):
        complain(WfgovError(f"{old_path} {before.reason}", "It is compared as if it were absent."))
    return difference(
        (host or "", os.path.splitext(os.path.basename(path))[0]),
        None if isinstance(before, Fault) else before,
        None if isinstance(after, Fault) else after,
        after.reason if isinstance(after, Fault) else None,
    )
