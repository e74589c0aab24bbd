from __future__ import annotations

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import click

from wfgov import targets
from wfgov.attest.statements import Approval
from wfgov.cli import options
from wfgov.cli.workspace import Workspace
from wfgov.errors import WfgovError
from wfgov.gate import passes, state
from wfgov.gate.calls import Answer, Call, Json
from wfgov.gate.decision import BY_STRICTNESS, Ruling, decide, is_enforced
from wfgov.gate.serve import serve
from wfgov.gate.subject import Subject, identify
from wfgov.hosts import HOOKED
from wfgov.policy.trust import Trust
from wfgov.report.terminal import clean, echo
from wfgov.revision import Revision
from wfgov.shell import suggested
from wfgov.tree.git import Git

_PATIENCE = 5
"""Seconds to wait for the host's word that a launch went ahead, which its agents can outrun."""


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
    from wfgov.cli.approving import statement

    workspace = Workspace(organisation or inherited)
    here = workspace.here
    trust = workspace.trust(here)
    if trust is None:
        raise WfgovError("this repository has no policy, so the gate stops nothing here")
    if not all(x.gate.drafts for x in trust.policies):
        raise WfgovError("the policy allows no passes: gate.drafts is false", "Get it approved.")
    if not passes.can_be_kept(workspace.root):
        raise WfgovError(
            f"{state.folder()} is inside the repository", "Set XDG_STATE_HOME to another folder."
        )
    found, _ = targets.find(workspace, here, name)
    if found.host not in HOOKED:
        raise WfgovError(f"there is no gate for {found.host}, so {found.name} needs no pass")
    call = Call(str(workspace.cwd), "", "text", "", content=found.content)
    subject = identify(found.host, call, here, trust, workspace.pins)
    ruling, revision = _ruling(workspace, trust, found.host, subject), subject.revision or found
    if not ruling.is_draft:
        if ruling.decision != "allow":
            raise WfgovError(f"no pass can cover {revision.name}: {ruling.reason}")
        echo(clean(f"{revision.name} needs no pass: {ruling.reason}."))
        return
    echo(_shown(workspace, trust, revision))
    if not options.confirmed(f"Let {clean(revision.name)} run here for a day?", yes):
        echo("No pass was given.")
        return
    state.log({"event": "pass", **_identity(workspace, found.host, subject)})
    _, shown = statement(trust.project or "", revision)
    assert isinstance(shown, Approval)
    end = passes.give(workspace.root, revision, shown, datetime.now(UTC))
    echo(clean(f"{revision.name} may run here, within these grants, until {end:%F %H:%M} UTC."))


def answer(host: str, call: Call, organisation: str | None) -> Answer:
    """Whatever this raises becomes a refusal."""
    organisation = os.path.abspath(organisation) if organisation else None
    calls = [call]
    if call.by == "path" and (file := Path(call.cwd, call.source).resolve()).is_file():
        # The repository that holds the file has a say, wherever the host was started.
        home, own = Git.discover(file.parent), Git.discover(Path(call.cwd))
        if home and not (own and own.root == home.root):
            calls.append(Call(str(home.root), call.session, "path", str(file)))
    answers = [_answer(host, each, organisation) for each in calls]
    return max(answers, key=lambda x: BY_STRICTNESS.index(x.decision))


def _answer(host: str, call: Call, organisation: str | None) -> Answer:
    os.chdir(call.cwd)
    with click.Context(command):
        workspace = Workspace(organisation)
        trust = workspace.trust(workspace.here)
        enforced = is_enforced(trust)
        try:
            subject = identify(host, call, workspace.here, trust, workspace.pins)
            ruling = _ruling(workspace, trust, host, subject)
        except WfgovError as error:
            subject = Subject(call.source if call.by == "name" else "this workflow")
            ruling = Ruling("refuse", f"it could not be checked: {error.message}")
        entry = _identity(workspace, host, subject)
        if not (trust and enforced):
            with suppress(OSError):
                _log(call, entry, ruling, enforced)
            return Answer("allow", ruling.reason)
        ruling = _for_the_run(call, entry["script_sha256"] or subject.name, subject, ruling)
        _log(call, entry, ruling, enforced)
        lines = [clean(f"wfgov: {subject.name}: {ruling.reason}")]
        if ruling.decision == "ask" and subject.revision:
            lines += map(click.unstyle, _shown(workspace, trust, subject.revision))
        if ruling.decision != "allow" and ruling.is_draft:
            allowing = suggested("gate allow", subject.name)
            lines.append(clean(f"Its author can try it for a day: {allowing}"))
        return Answer(ruling.decision, "\n".join(lines))


def _ruling(workspace: Workspace, trust: Trust | None, host: str, subject: Subject) -> Ruling:
    here, now = workspace.here, datetime.now(UTC)

    def is_taken(name: str) -> bool:
        base = workspace.at(workspace.trusted_commit) if workspace.git else here
        return any(
            (x.host, x.name) == (host, name) and snapshot.owns(x) and not x.is_stray
            for snapshot in (here, base)
            for x in snapshot.candidates
        )

    return decide(
        subject, here, trust, now.date(), is_taken, lambda x: passes.covers(workspace.root, x, now)
    )


def _for_the_run(call: Call, script: str, subject: Subject, ruling: Ruling) -> Ruling:
    """Nobody is asked about each call of an agent: the answer at the launch stands, if any."""
    if call.by != "agent":
        if ruling.decision != "refuse":
            state.keep("offered", call.session, script)
        return ruling
    if ruling.decision != "ask":
        return ruling
    if any(state.recall("offered", call.session, x) is not None for x in (script, subject.name)):
        deadline = time.monotonic() + _PATIENCE
        while time.monotonic() < deadline:
            if state.recall("started", call.run or "") is not None:
                return Ruling("allow", "it was accepted at its launch")
            time.sleep(0.05)
    return ruling._replace(decision="refuse")


def _identity(workspace: Workspace, host: str, subject: Subject) -> Json:
    revision = subject.revision
    return {
        "host": host,
        "root": str(workspace.root),
        "commit": workspace.head,
        "name": subject.name,
        "path": revision and revision.path,
        "digest": revision and revision.digest,
        "script_sha256": revision and revision.files[0].sha256,
    }


def _log(call: Call, identity: Json, ruling: Ruling, enforced: bool) -> None:
    """An agent's call is logged only when its run is new or its standing changed."""
    standing = {"decision": ruling.decision, "digest": identity["digest"]}
    if call.by == "agent" and state.recall("logged", call.run or "") == standing:
        return
    how = {"by": call.by, "session": call.session, "run": call.run}
    verdict = {"decision": ruling.decision, "reason": ruling.reason, "enforced": enforced}
    state.log({"event": "launch", **identity, **how, **verdict})
    if call.by == "agent":
        state.keep("logged", call.run or "", note=standing)


def _shown(workspace: Workspace, trust: Trust, revision: Revision) -> Iterator[str]:
    from wfgov.cli.approving import last_approved, presentation

    return presentation(workspace, workspace.here, revision, last_approved(trust, revision))
