from __future__ import annotations

import click

from wfgov.actions.launch.drafts import NeedsNoPass, find_draft, give_pass
from wfgov.cli import complete, options
from wfgov.cli.workspace import Workspace
from wfgov.gate.serve import serve
from wfgov.hosts.hooks import HOOKED
from wfgov.report.approval import presentation
from wfgov.report.terminal import clean, echo
from wfgov.support.errors import WfgovError


@click.group("gate", invoke_without_command=True)
@click.option("--host", type=click.Choice(HOOKED), help="Whose hook event is on standard input.")
@options.organisation
@click.pass_context
def command(context: click.Context, host: str | None, organisation: str | None) -> None:
    """Judge a workflow's launch, as a hook inside a host."""
    context.obj = organisation
    if context.invoked_subcommand:
        return
    if host is None:
        raise WfgovError("a host runs this command", "Set it up with: wfgov hook install --host H")
    context.exit(serve(host, organisation))


@command.command()
@click.argument("name", shell_complete=complete.workflow)
@options.organisation
@options.yes
@click.pass_obj
def allow(inherited: str | None, name: str, organisation: str | None, yes: bool) -> None:
    """Let a draft run in this clone for a day, while it stays within the grants shown."""
    workspace = Workspace(organisation or inherited)
    draft = find_draft(workspace, name)
    if isinstance(draft, NeedsNoPass):
        echo(clean(f"{draft.name} needs no pass: {draft.reason}."))
        return
    name = draft.proposal.revision.name
    echo(presentation(draft.proposal, fold=True))
    if not options.confirmed(f"Let {clean(name)} run here for a day?", yes):
        echo("No pass was given.")
        return
    end = give_pass(workspace, draft)
    echo(clean(f"{name} may run here, within these grants, until {end:%F %H:%M} UTC."))
