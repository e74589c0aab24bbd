"""Analyses an edit before it is written. An editor is not trusted to have done what was asked."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from wfgov.hosts.base import Fault
from wfgov.hosts.narrowing import Refusal, Wanted
from wfgov.model.permissions import ABILITIES, EVERYDAY, Grant, Spot, gravest
from wfgov.model.permissions.ways import held_by, whole_gists
from wfgov.model.permissions.wording import step_name
from wfgov.policy.snapshot import Snapshot
from wfgov.tree.edited import EditedTree
from wfgov.workflows.changes import difference
from wfgov.workflows.revision import Revision


def edited(snapshot: Snapshot, edits: Mapping[str, bytes]) -> Snapshot:
    after = Snapshot(EditedTree(snapshot.tree, edits), snapshot.view.computer)
    return after.including(snapshot.included)


def narrowed(old: Revision, new: Revision | Fault, wanted: Sequence[Wanted]) -> Revision | Refusal:
    """The new revision, if it differs from the old only in that wanted steps hold less."""
    if isinstance(new, Fault):
        return Refusal(f"the edited file {new.reason}", new.spot)
    if refusal := no_wider(old, new) or _other_steps(old, new):
        return refusal
    by_id = {x.grant.id: x for x in wanted}
    for before, after in zip(old.permissions.grants, new.permissions.grants, strict=True):
        if problem := _problem(before, after, by_id.get(before.id)):
            return Refusal(f"{step_name(before)} {problem}", before.spot)
    if difference(old.key, old, new).verdict != "narrowed":
        return Refusal("the edit would take nothing away", wanted[0].grant.spot)
    return new


def no_wider(old: Revision, new: Revision) -> Refusal | None:
    for change in difference(old.key, old, new).changes:
        if change.effect == "expanded":
            return Refusal(f"after the edit, {change.message}", change.spot or Spot(1))
    return None


def _other_steps(old: Revision, new: Revision) -> Refusal | None:
    before, after = old.permissions, new.permissions
    if len(before.grants) != len(after.grants) or before.max_calls != after.max_calls:
        return Refusal("the edit would change which steps run, or how often", Spot(1))
    return None


def _problem(old: Grant, new: Grant, wanted: Wanted | None) -> str | None:
    if (old.instructions, whole_gists(old)) != (new.instructions, whole_gists(new)):
        return "would get another prompt"
    if (old.title, old.phase, old.max_calls) != (new.title, new.phase, new.max_calls):
        return "would get another label, phase or bound"
    if (old.models, old.isolated) != (new.models, new.isolated):
        return "would get another model or work tree"
    if wanted is None:
        same = old.capabilities == new.capabilities and held_by(old) == held_by(new)
        return None if same else "shares its options with a tightened step, and would change too"
    # From runs, a host takes away what its modes allow. A level that was asked for must be met.
    if wanted.tools is None and (left := new.capabilities - wanted.keep):
        why = f", because {new.inexact}" if new.inexact else ""
        return f"could still {ABILITIES[gravest(left)[0]]}{why}"
    if wanted.tools is not None and (lost := (old.capabilities & wanted.keep) - new.capabilities):
        needed = gravest(lost - EVERYDAY - {"unattended"})
        return f"could no longer {ABILITIES[needed[0]]}, which it needs" if needed else None
    return None


def undone_here(new: Revision, here: Revision | Fault, wanted: Sequence[Wanted]) -> Refusal | None:
    """A step that keeps a power on this machine, through a personal definition."""
    promised = {x.id: x for x in new.permissions.grants}
    held = {} if isinstance(here, Fault) else {x.id: x for x in here.permissions.grants}
    for grant, keep, _ in wanted:
        own, shared = held.get(grant.id), promised[grant.id]
        # A nested project's definitions are out of sight from the folders above it.
        if own is None or set(own.unresolved) - set(shared.unresolved):
            continue
        if left := own.capabilities - shared.capabilities - keep - EVERYDAY:
            ability = ABILITIES[gravest(left)[0]]
            reason = f"with this machine's definitions, {step_name(grant)} could still {ability}"
            spots = (x.spot for x in own.settings if x.key == "definition")
            return Refusal(reason, next(spots, grant.spot))
    return None


def bystander(before: Snapshot, after: Snapshot, own: str, pins: tuple[str, ...]) -> Refusal | None:
    """Another workflow that the edit changes, adds or breaks."""
    old, new = (
        {(x.host, x.path): x.digest for x in side.revisions(pins)[0].values() if x.path != own}
        for side in (before, after)
    )
    for _, path in sorted(key for key in old | new if old.get(key) != new.get(key)):
        return Refusal(f"the edit would also change the workflow {path}", Spot(1), is_whole=True)
    return None
