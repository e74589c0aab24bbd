"""Decides what each step may keep, asks the host for the edit, and has it checked."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NoReturn

from wfgov.actions.receipt.excess import labels_of
from wfgov.actions.tighten import proof, writing
from wfgov.actions.tighten.usage import Usage, observed, usages
from wfgov.actions.tighten.writing import Edit
from wfgov.hosts.known import HOSTS
from wfgov.hosts.narrowing import Narrowable, Refusal, Wanted
from wfgov.model.permissions import EVERYDAY, Grant, ordered
from wfgov.model.permissions.ways import held_by
from wfgov.model.permissions.wording import some_of
from wfgov.model.quoting import holds_credential, masked_line
from wfgov.model.results.tightening import TightenedStep, Tightening
from wfgov.policy.snapshot import Snapshot
from wfgov.project import targets
from wfgov.project.workspace import Workspace
from wfgov.support.errors import WfgovError
from wfgov.workflows.revision import Revision

_NO_TOOLS = frozenset({"unattended", "host-process"})
"""These come from permission modes, hooks and servers, which no mode or list of tools removes."""
LEVELS = {"read-only": EVERYDAY | _NO_TOOLS, "read-write": EVERYDAY | _NO_TOOLS | {"write"}}


def tighten(
    workspace: Workspace, target: str, labels: Sequence[str], level: str | None, write: bool
) -> Tightening:
    """Narrow the steps to a level, or else to what their recorded runs used."""
    snapshot = targets.holder(workspace, target)
    old, _ = targets.find(workspace, snapshot, target)
    host = HOSTS[old.host]
    if not isinstance(host, Narrowable):
        raise WfgovError(
            f"{host.title} enforces no limit on tools that wfgov could write into {old.name}",
            "Limit its agents with the permission rules of the program that runs them.",
        )
    writing.require_inside(workspace.root, old.path)
    grants = old.permissions.grants
    chosen = _chosen(grants, labels)
    runs = [] if level else observed(workspace, old)
    used = usages(runs, grants)
    plans = {x.id: _plan(x, level, used[x.id]) for x in chosen}
    wanted = [x for x in plans.values() if isinstance(x, Wanted)]
    new, edits = _edit(workspace, snapshot, old, host, wanted) if wanted else (old, [])
    if write and edits:
        writing.write(workspace.root, edits)
    counted = {x.id for x in runs if x.counts}
    patch = writing.patch(edits)
    # A masked patch does not apply, so it takes more than a suspicion.
    lines = patch.split("\n")
    shown = "\n".join(map(masked_line, lines)) if any(map(holds_credential, lines)) else patch
    return Tightening(
        host=old.host,
        name=old.name,
        path=old.path,
        runs=None if level else len(counted),
        other_runs=None if level else len({x.id for x in runs} - counted),
        steps=tuple(
            _step(old, before, after, plans[before.id], None if level else used[before.id])
            for before, after in zip(grants, new.permissions.grants, strict=True)
            if before.id in plans
        ),
        files=tuple(x.path for x in edits),
        patch=shown,
        masked=shown != patch,
        written=write and bool(edits),
        notes=(host.enforcement, *_not_running(workspace, old)) if edits else (),
    )


def _chosen(grants: Sequence[Grant], labels: Sequence[str]) -> list[Grant]:
    """The steps that are named. An id means one step, and a label all that have it."""
    ids: set[str] = set()
    for label in labels:
        by_label = [x.id for x in grants if label and label in {x.title, *labels_of(x)}]
        found = [x.id for x in grants if x.id == label] or by_label
        if not found:
            known = f"Its steps are {some_of([x.id for x in grants])}." if grants else ""
            raise WfgovError(f"there is no step called {label}", known or "It has no steps.")
        ids.update(found)
    return [x for x in grants if x.id in ids or not labels]


def _plan(grant: Grant, level: str | None, usage: Usage) -> Wanted | str:
    """What a step is to keep, or why it is left alone."""
    if not grant.agent_types:
        return "it runs a command with no agent, so it has no tools to take away"
    if level:
        has_more = grant.capabilities - LEVELS[level]
        return Wanted(grant, LEVELS[level]) if has_more else f"it holds no more than {level}"
    if reason := usage.why_not_known(grant):
        return reason
    keep = _NO_TOOLS | {"read", *usage.capabilities}
    if not grant.capabilities - keep - EVERYDAY:
        return "it holds no more than it used, besides reading and the web"
    return Wanted(grant, keep, frozenset(usage.tools))


def _edit(
    workspace: Workspace,
    snapshot: Snapshot,
    old: Revision,
    host: Narrowable,
    wanted: Sequence[Wanted],
) -> tuple[Revision, list[Edit]]:
    """The edit and the revision that it gives. An error unless it is proved."""
    if not old.permissions.complete:
        _refuse(
            old,
            Refusal("its steps cannot be told apart", wanted[0].grant.spot, is_whole=True),
            wanted,
        )
    # A new definition must not hide one of the user's own.
    view = snapshot.view._replace(computer=workspace.here.view.computer)
    files = host.narrower().narrow(view, old.path, old.content, old.permissions.grants, wanted)
    if isinstance(files, Refusal):
        _refuse(old, files, wanted)
    edits = [
        Edit(path, old.content if path == old.path else writing.on_disk(workspace.root, path), new)
        for path, new in sorted(files.items())
    ]
    edits = [x for x in edits if x.old != x.new]
    if not edits and all(x.tools is not None for x in wanted):
        return old, []
    _require_shared(workspace, old, edits)
    after, pins = proof.edited(snapshot, files), workspace.pins
    content = files.get(old.path, old.content)
    new = proof.narrowed(old, after.revision(old.host, old.name, old.path, content, pins), wanted)
    if isinstance(new, Refusal):
        _refuse(old, new, wanted)
    here = proof.edited(workspace.here, files).revision(old.host, old.name, old.path, content, pins)
    refusal = proof.undone_here(new, here, wanted)
    if refusal := refusal or proof.bystander(snapshot, after, old.path, pins):
        _refuse(old, refusal, wanted)
    return new, edits


def _require_shared(workspace: Workspace, old: Revision, edits: Sequence[Edit]) -> None:
    """A committed workflow must not come to rest on a file that no clone would have."""
    if workspace.git and workspace.work.holds(old.path):
        for edit in edits:
            if workspace.git.ignores(edit.path):
                raise WfgovError(
                    f"the edit needs {edit.path}, which git ignores",
                    "Nothing was written. Take it out of .gitignore, and run this again.",
                )


def _refuse(revision: Revision, refusal: Refusal, wanted: Sequence[Wanted]) -> NoReturn:
    line, _, path = refusal.spot
    has_others = len(wanted) > 1 and not refusal.is_whole
    otherwise = ", or choose only the other steps with --step" if has_others else ""
    raise WfgovError(
        f"{path or revision.path}:{line}: cannot tighten {revision.name}: {refusal.reason}",
        f"Nothing was written. Make that edit by hand{otherwise}.",
    )


def _not_running(workspace: Workspace, revision: Revision) -> Iterator[str]:
    for candidate in workspace.here.at(revision.path):
        if candidate.host == revision.host and candidate.status == "shadowed":
            yield f"On this machine, the edited file {candidate.reason}."


def _step(
    revision: Revision, old: Grant, new: Grant, plan: Wanted | str, usage: Usage | None
) -> TightenedStep:
    tightened = isinstance(plan, Wanted) and held_by(old) != held_by(new)
    reason = plan if isinstance(plan, str) else "the host has no narrower setting for what it used"
    return TightenedStep(
        id=old.id,
        title=old.title,
        path=old.spot.path or revision.path,
        line=old.spot.line,
        tightened=tightened,
        lost=tuple(ordered(old.capabilities - new.capabilities)),
        capabilities=tuple(ordered(new.capabilities)),
        runs=len(usage.runs) if usage else None,
        reason=None if tightened else reason,
    )
