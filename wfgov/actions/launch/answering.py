"""Rules on one call of a host in its repository, and logs the ruling."""

from __future__ import annotations

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from wfgov.actions.judgement import Judge
from wfgov.actions.launch import passes
from wfgov.actions.launch.decision import BY_STRICTNESS, Ruling, decide, is_enforced
from wfgov.actions.launch.environment import distrust
from wfgov.actions.launch.subject import Launching, identify
from wfgov.hosts.hooks import Call, Json
from wfgov.project.workspace import Workspace
from wfgov.support import notes
from wfgov.support.errors import WfgovError
from wfgov.tree.git import Git

if TYPE_CHECKING:
    from wfgov.actions.approval import Proposal

_PATIENCE = 5
"""Seconds to wait for the host's word that a launch went ahead, which its agents can outrun."""


class Ruled(NamedTuple):
    name: str
    ruling: Ruling
    proposal: Proposal | None = None
    """What someone who is asked must see."""
    title: str | None = None
    """What a command must be given to find it."""


def rule_on(host: str, call: Call, organisation: str | None) -> Ruled:
    """The strictest ruling of the repositories that have a say on a call."""
    organisation = os.path.abspath(organisation) if organisation else None
    distrust(filter(None, (call.cwd, call.project)))
    rulings = [_in_its_repository(host, each, organisation) for each in _in_each_repository(call)]
    return max(rulings, key=lambda x: BY_STRICTNESS.index(x.ruling.decision))


def _in_each_repository(call: Call) -> list[Call]:
    """The call where it is made, in its session's project, and where its file is kept."""
    others = [call.project] if call.project and call.project != call.cwd else []
    moved = call
    if call.by == "path":
        file = Path(call.cwd, call.source).resolve()
        moved = call._replace(source=str(file))
        if file.is_file() and (home := Git.discover(file.parent)):
            others.append(str(home.root))
    if not others:
        return [call]
    calls = {_root(call.cwd): call}
    for folder in others:
        calls.setdefault(_root(folder), moved._replace(cwd=folder))
    return list(calls.values())


def _root(folder: str) -> Path:
    git = Git.discover(Path(folder))
    return git.root if git else Path(folder)


def _in_its_repository(host: str, call: Call, organisation: str | None) -> Ruled:
    os.chdir(call.cwd)
    with Workspace(organisation) as workspace:
        judge = Judge(workspace)
        try:
            launching = identify(host, call, judge.here, judge.trust, workspace.pins)
            ruling = ruling_on(workspace, judge, launching)
        except WfgovError as error:
            launching = Launching(call.source if call.by == "name" else "this workflow")
            ruling = Ruling("refuse", f"it could not be checked: {error.message}")
        entry = identity(workspace, host, launching)
        if not is_enforced(judge.trust):
            with suppress(OSError):
                _log(call, entry, ruling, enforced=False)
            return Ruled(launching.name, Ruling("allow", ruling.reason))
        ruling = _for_the_run(call, entry["script_sha256"] or launching.name, launching, ruling)
        _log(call, entry, ruling, enforced=True)
        if ruling.decision != "ask" or launching.revision is None:
            return Ruled(launching.name, ruling)
        # A launch that passes shows nothing, and need not load the diff and its records.
        from wfgov.actions.approval import propose

        proposal = propose(workspace, judge.here, launching.revision, judge.trust)
        return Ruled(launching.name, ruling, proposal, judge.title(launching.revision))


def ruling_on(workspace: Workspace, judge: Judge, launching: Launching) -> Ruling:
    return decide(judge, launching, lambda x: passes.covers(workspace.root, x, judge.now))


def _for_the_run(call: Call, script: str, launching: Launching, ruling: Ruling) -> Ruling:
    """Apply the answer at a launch to its agents' calls, since nobody is asked about those."""
    if call.by != "agent":
        if ruling.decision != "refuse":
            notes.keep("offered", call.session, script)
        return ruling
    if ruling.decision != "ask":
        return ruling
    if any(notes.recall("offered", call.session, x) is not None for x in (script, launching.name)):
        deadline = time.monotonic() + _PATIENCE
        while time.monotonic() < deadline:
            if notes.recall("started", call.run or "") is not None:
                return Ruling("allow", "it was accepted at its launch")
            time.sleep(0.05)
    return ruling._replace(decision="refuse")


def identity(workspace: Workspace, host: str, launching: Launching) -> Json:
    revision = launching.revision
    return {
        "host": host,
        "root": str(workspace.root),
        "commit": workspace.head,
        "name": launching.name,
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
