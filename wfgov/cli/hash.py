from __future__ import annotations

import click

from wfgov.cli import options
from wfgov.cli.workspace import Workspace
from wfgov.policy.model import valid
from wfgov.project import targets
from wfgov.report import data
from wfgov.report.terminal import clean, echo


@click.command("hash")
@click.argument("wanted", metavar="[NAME|FILE]...", nargs=-1)
@options.organisation
@options.as_json
def command(wanted: tuple[str, ...], organisation: str | None, as_json: bool) -> None:
    """Digests of revisions: a workflow with the definitions that it reaches."""
    workspace = Workspace(organisation)
    work = workspace.work
    valid(work.policy)
    targets.prepare(workspace, wanted)
    revisions = [targets.find(workspace, targets.holder(workspace, x), x)[0] for x in wanted]
    revisions = revisions or list(work.revisions(workspace.pins)[0].values())
    if as_json:
        echo(data.dumps({"workflows": [data.identity(revision) for revision in revisions]}))
    for revision in () if as_json else revisions:
        echo(f"{revision.digest}  {clean(work.title(revision))}")
