from __future__ import annotations

from datetime import UTC, datetime

import click

from wfgov.actions.launch import passes
from wfgov.actions.launch.subject import identify
from wfgov.cli import options
from wfgov.cli.workspace import Workspace
from wfgov.gate.judging import identity, ruling_on, shown
from wfgov.gate.serve import serve
from wfgov.hosts.hooks import HOOKED, Call
from wfgov.project import targets
from wfgov.report.terminal import clean, echo
from wfgov.support import notes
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
@click.argument("name")
@options.organisation
@options.yes
@click.pass_obj
def allow(inherited: str | None, name: str, organisation: str | None, yes: bool) -> None:
    """Let a draft run in this clone for a day, while it stays within the grants shown."""
    from wfgov.actions.approval import approval_of

    workspace = Workspace(organisation or inherited)
    here = workspace.here
    trust = workspace.trust(here)
    if trust is None:
        raise WfgovError("this repository has no policy, so the gate stops nothing here")
    if not all(x.gate.drafts for x in trust.policies):
        raise WfgovError("the policy allows no passes: gate.drafts is false", "Get it approved.")
    if not passes.can_be_kept(workspace.root):
        raise WfgovError(
            f"{notes.folder()} is inside the repository", "Set XDG_STATE_HOME to another folder."
        )
    found, _ = targets.find(workspace, here, name)
    if found.host not in HOOKED:
        raise WfgovError(f"there is no gate for {found.host}, so {found.name} needs no pass")
    call = Call(str(workspace.cwd), "", "text", "", content=found.content)
    subject = identify(found.host, call, here, trust, workspace.pins)
    ruling, revision = ruling_on(workspace, trust, found.host, subject), subject.revision or found
    if not ruling.is_draft:
        if ruling.decision != "allow":
            raise WfgovError(f"no pass can cover {revision.name}: {ruling.reason}")
        echo(clean(f"{revision.name} needs no pass: {ruling.reason}."))
        return
    echo(shown(workspace, trust, revision))
    if not options.confirmed(f"Let {clean(revision.name)} run here for a day?", yes):
        echo("No pass was given.")
        return
    notes.log({"event": "pass", **identity(workspace, found.host, subject)})
    _, approval = approval_of(trust.project or "", revision)
    end = passes.give(workspace.root, revision, approval, datetime.now(UTC))
    echo(clean(f"{revision.name} may run here, within these grants, until {end:%F %H:%M} UTC."))
