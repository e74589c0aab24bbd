"""Approving by content: for every project, or in one project for what lies outside it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from wfgov.actions import sign
from wfgov.actions.approval import Proposal, approval_of, propose
from wfgov.actions.setup_approval import SetupProposal
from wfgov.actions.summary.building import summarise
from wfgov.actions.summary.records import Summary
from wfgov.attest.statements import CopyApproval, ShownPower, Statement
from wfgov.model.digests import File, manifest_digest
from wfgov.model.setup import Setup
from wfgov.policy import copies, drift
from wfgov.policy.model import Policy
from wfgov.policy.rules.setup import sides_of
from wfgov.policy.snapshot import Snapshot
from wfgov.project import targets
from wfgov.support.clock import signing_time
from wfgov.support.errors import WfgovError
from wfgov.workflows.revision import Revision


class Original(NamedTuple):
    """A workflow or a plugin that is up for approval by content."""

    title: str
    snapshot: Snapshot
    workflows: list[Proposal]
    powers: tuple[ShownPower, ...]
    setup: Summary
    """All that its plugin grants, as if it were new."""
    root: str | None
    """Its plugin's folder, if that is in the repository."""


def outside(sitting: sign.Sitting, names: Sequence[str]) -> list[str]:
    """The names that stand only for a personal workflow, or for an installed plugin or its own."""
    workspace = sitting.workspace
    if sitting.proposed is not workspace.work:
        return []
    return [
        name
        for name in names
        if not targets.matching(workspace, workspace.work, name) and _on_this_machine(sitting, name)
    ]


def review(sitting: sign.Sitting, names: Sequence[str], everywhere: bool) -> Iterator[Original]:
    """What each name or path stands for. One that cannot be approved is an error."""
    if everywhere:
        _require_governance(sitting)
    for name in dict.fromkeys(names):
        if everywhere and (plugins := _plugins_called(sitting, name)):
            yield from (_plugin(sitting, root, title) for root, title in plugins)
        elif outside(sitting, [name]):
            here = sitting.workspace.here
            yield from _originals(sitting, here, _on_this_machine(sitting, name))
        else:
            for snapshot, revision in sign.named(sitting.workspace, sitting.proposed, [name]):
                yield from _originals(sitting, snapshot, [revision])


def _require_governance(sitting: sign.Sitting) -> None:
    workspace = sitting.workspace
    own, organisation = workspace.work.policy, workspace.organisation(workspace.work)
    if organisation and not (
        isinstance(own, Policy) and own.project == organisation.policy.project
    ):
        raise WfgovError(
            "an approval for every project counts only from the governance repository",
            "Run this in a clone of it, or leave out --everywhere to approve for this project.",
        )


def _on_this_machine(sitting: sign.Sitting, target: str) -> list[Revision]:
    workspace, here = sitting.workspace, sitting.workspace.here
    folder = (workspace.cwd / target).resolve()
    listed = targets.matching(workspace, here, target)
    found = [x for x in listed if x.status == "active" or x.path == target] or [
        x
        for x in here.candidates
        if x.tree
        and here.is_installed(x)
        and (x.name.startswith(f"{target}:") or (workspace.cwd / x.tree.prefix).resolve() == folder)
    ]
    if not found and targets.host_of_file(target) and workspace.relative(folder) is None:
        path, result = targets.loose(workspace, here, str(folder))
        return [targets.analysed(result, path)]
    return [
        targets.analysed(here.revision_of(x, workspace.pins), x.path)
        for x in found
        if x.path and not here.owns(x) and not x.is_stray
    ]


def _plugins_called(sitting: sign.Sitting, target: str) -> list[tuple[str, str]]:
    """The folders and names of the repository's plugins that a name or a folder stands for."""
    workspace = sitting.workspace
    if targets.matching(workspace, sitting.proposed, target):
        return []
    folder = workspace.relative(workspace.cwd / target)
    plugins = sitting.proposed.setup.plugins
    return list({x: name for x, name in plugins if name == target or (x or ".") == folder}.items())


def _plugin(sitting: sign.Sitting, root: str, name: str) -> Original:
    snapshot = sitting.proposed
    revisions, faulty = snapshot.revisions(sitting.workspace.pins)
    for x in faulty:
        if x.fault and x.fault.may_load and copies.is_own_file(x.path or "", root):
            targets.analysed(x.fault, x.path or name)
    own = [x for x in revisions.values() if copies.is_own_file(x.path, root)]
    return _original(sitting, snapshot, name, own, snapshot.setup, root)


def _originals(
    sitting: sign.Sitting, snapshot: Snapshot, revisions: list[Revision]
) -> Iterator[Original]:
    """A plugin's workflow never runs without the plugin's set-up, so that comes with it."""
    shared = revisions[0].plugin_setup
    if shared and len(revisions) > 1 and all(x.plugin_setup is shared for x in revisions):
        name = revisions[0].name.partition(":")[0]
        yield _original(sitting, snapshot, name, revisions, shared.value, None)
        return
    for revision in revisions:
        if revision.plugin_setup or revision.is_outside:
            setup = revision.plugin_setup.value if revision.plugin_setup else Setup()
            yield _original(sitting, snapshot, revision.name, [revision], setup, None)
            continue
        roots = [x for x, _ in snapshot.setup.plugins if copies.is_own_file(revision.path, x)]
        setup, root = (snapshot.setup, max(roots, key=len)) if roots else (Setup(), None)
        yield _original(sitting, snapshot, snapshot.title(revision), [revision], setup, root)


def _original(
    sitting: sign.Sitting,
    snapshot: Snapshot,
    title: str,
    revisions: list[Revision],
    setup: Setup,
    root: str | None,
) -> Original:
    for revision in revisions:
        sign.require_unrevoked(sitting, snapshot, revision)
    proposals = [propose(sitting.workspace, snapshot, x, sitting.trusts[0]) for x in revisions]
    powers = sorted(copies.shown_powers(setup, root or ""), key=lambda x: (x.text, x.id))
    sides = sides_of(Setup(), setup._replace(powers=tuple(copies.powers_in(setup, root or ""))))
    # An installed plugin's scripts lie in its own folder.
    installed = {x.path for x in revisions if x.plugin_setup}
    tree = next(
        (x.tree for x in snapshot.candidates if x.path in installed and x.tree), snapshot.tree
    )
    shown = summarise([], sides._replace(changes=sides.gains), None, tree)
    return Original(title, snapshot, proposals, tuple(powers), shown, root)


def approve(
    sitting: sign.Sitting,
    originals: Sequence[Original],
    everywhere: bool,
    authoring_model: str | None = None,
    note: str | None = None,
) -> sign.Approved:
    """Sign them by content, and as usual where this repository's own check needs that."""
    project = sitting.trusts[0].project or ""
    statements = [
        statement
        for original in originals
        for statement in _statements(project, original, everywhere, authoring_model, note)
    ]
    if sitting.signatory.is_keyless:
        statements = [*map(_for_the_public_log, statements)]
    at_home = [
        proposal
        for original in originals
        for proposal in original.workflows
        if not proposal.revision.is_outside
        and not sign.has_unspent_approval(sitting, original.snapshot, proposal.revision)
    ]
    gains = _gains_at_home(sitting, [x.root for x in originals if x.root is not None])
    return sign.approve(sitting, at_home, gains, authoring_model, note, statements)


def _for_the_public_log(statement: Statement[CopyApproval]) -> Statement[CopyApproval]:
    """Without source text and commands. Only a diff needs them: a copy is known by its digests."""
    approval = statement.predicate
    kinds = tuple(replace(x, text=x.text.partition(" ")[0]) for x in approval.setup)
    return Statement(statement.subjects, replace(approval, texts=(), setup=kinds))


def _gains_at_home(sitting: sign.Sitting, roots: list[str]) -> SetupProposal | None:
    """Those of the set-up's gains that were shown as a plugin's."""
    if not roots:
        return None
    shown = {x for root in roots for x in copies.powers_in(sitting.proposed.setup, root)}
    proposal = sign.review_setup(sitting, None, look_back=False)
    gains = [x for x in proposal.gains if x.new in shown and not (x.old and x.old.restricts)]
    subjects = tuple(x for x in proposal.subjects if any(x.path == y.power.path for y in gains))
    return proposal._replace(gains=gains, subjects=subjects) if gains else None


def _statements(
    project: str, original: Original, everywhere: bool, model: str | None, note: str | None
) -> Iterator[Statement[CopyApproval]]:
    """One for each workflow. Each holds the plugin's set-up."""
    name, powers, now = original.title, original.powers, signing_time()
    if not original.workflows:
        subject = File(name, manifest_digest("wfgov-plugin-v1", (File(x.id, "") for x in powers)))
        yield Statement(
            (subject,), CopyApproval(project, name, everywhere, None, (), (), powers, now, note)
        )
    for proposal in original.workflows:
        revision = proposal.revision
        files, workflow = approval_of(project, revision, proposal.last, model)
        pinned = tuple(sorted(revision.pinned))
        texts = tuple(drift.texts_of(revision, original.snapshot.tree).items())
        yield Statement(
            files,
            CopyApproval(
                project, revision.name, everywhere, workflow, pinned, texts, powers, now, note
            ),
        )
