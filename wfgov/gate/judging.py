"""Judges one call in its repository, and logs the answer."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import click

from wfgov.actions.launch import passes
from wfgov.actions.launch.decision import BY_STRICTNESS, Ruling, decide, is_enforced
from wfgov.actions.launch.subject import Launching, identify
from wfgov.hosts.hooks import Answer, Call, Json
from wfgov.policy.trust import Trust
from wfgov.project.workspace import Workspace
from wfgov.report.terminal import clean
from wfgov.support import notes
from wfgov.support.errors import WfgovError
from wfgov.support.shell import suggested
from wfgov.tree.git import Git
from wfgov.workflows.revision import Revision

_PATIENCE = 5
"""Seconds to wait for the host's word that a launch went ahead, which its agents can outrun."""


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
    with Workspace(organisation) as workspace:
        trust = workspace.trust(workspace.here)
        enforced = is_enforced(trust)
        try:
            subject = identify(host, call, workspace.here, trust, workspace.pins)
            ruling = ruling_on(workspace, trust, host, subject)
        except WfgovError as error:
            subject = Launching(call.source if call.by == "name" else "this workflow")
            ruling = Ruling("refuse", f"it could not be checked: {error.message}")
        entry = identity(workspace, host, subject)
        if not (trust and enforced):
            with suppress(OSError):
                _log(call, entry, ruling, enforced)
            return Answer("allow", ruling.reason)
        ruling = _for_the_run(call, entry["script_sha256"] or subject.name, subject, ruling)
        _log(call, entry, ruling, enforced)
        lines = [clean(f"wfgov: {subject.name}: {ruling.reason}")]
        if ruling.decision == "ask" and subject.revision:
            lines += map(click.unstyle, shown(workspace, trust, subject.revision))
        if ruling.decision != "allow" and ruling.is_draft:
            allowing = suggested("gate allow", subject.name)
            lines.append(clean(f"Its author can try it for a day: {allowing}"))
        return Answer(ruling.decision, "\n".join(lines))


def ruling_on(workspace: Workspace, trust: Trust | None, host: str, subject: Launching) -> Ruling:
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


def _for_the_run(call: Call, script: str, subject: Launching, ruling: Ruling) -> Ruling:
    """Nobody is asked about each call of an agent: the answer at the launch stands, if any."""
    if call.by != "agent":
        if ruling.decision != "refuse":
            notes.keep("offered", call.session, script)
        return ruling
    if ruling.decision != "ask":
        return ruling
    if any(notes.recall("offered", call.session, x) is not None for x in (script, subject.name)):
        deadline = time.monotonic() + _PATIENCE
        while time.monotonic() < deadline:
            if notes.recall("started", call.run or "") is not None:
                return Ruling("allow", "it was accepted at its launch")
            time.sleep(0.05)
    return ruling._replace(decision="refuse")


def identity(workspace: Workspace, host: str, subject: Launching) -> Json:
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


def _log(call: Call, about: Json, ruling: Ruling, enforced: bool) -> None:
    """An agent's call is logged only when its run is new or its standing changed."""
    standing = {"decision": ruling.decision, "digest": about["digest"]}
    if call.by == "agent" and notes.recall("logged", call.run or "") == standing:
        return
    how = {"by": call.by, "session": call.session, "run": call.run}
    verdict = {"decision": ruling.decision, "reason": ruling.reason, "enforced": enforced}
    notes.log({"event": "launch", **about, **how, **verdict})
    if call.by == "agent":
        notes.keep("logged", call.run or "", note=standing)


def shown(workspace: Workspace, trust: Trust, revision: Revision) -> Iterator[str]:
    # A launch that passes shows nothing, and need not load the diff or the renderers.
    from wfgov.actions.approval import propose
    from wfgov.report.approval import presentation

    return presentation(propose(workspace, workspace.here, revision, trust))
