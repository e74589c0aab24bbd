"""Picks the two sides of a change in a workspace, and judges it."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, NamedTuple

from wfgov.actions.findings import finding_records
from wfgov.attest.bundles import FOLDER
from wfgov.model.permissions.wording import some_of
from wfgov.model.results.findings import Report
from wfgov.policy.check import Verdicts, brought_in, check
from wfgov.policy.situation import Situation, trust_of
from wfgov.policy.snapshot import Snapshot
from wfgov.project.ci import current_event, in_ci
from wfgov.project.workspace import Workspace
from wfgov.support.errors import WfgovError
from wfgov.support.shell import staging, word
from wfgov.workflows.lookalikes import lookalikes

if TYPE_CHECKING:
    from wfgov.project.remotes import Listener


class Checked(NamedTuple):
    report: Report
    verdicts: Verdicts
    situation: Situation
    is_new: list[bool] | None = None
    """For a commit that passes, whether it brings in each finding. Otherwise None."""


def check_change(
    workspace: Workspace,
    environment: Mapping[str, str],
    *,
    staged: bool = False,
    base: str | None = None,
    head: str | None = None,
    author: str | None = None,
    reviews: bool = False,
    fetch: bool = False,
    fetching: AbstractContextManager[Listener | None] | None = None,
) -> Checked:
    """Judge a change. In a CI, the variables in `environment` name whatever is not given.

    `fetching` is entered for the time of a fetch, and gives what hears its progress.
    """
    if staged and (base or head):
        raise WfgovError("--staged is always judged against HEAD", "Leave out --base and --head.")
    if staged and reviews:
        raise WfgovError("what is only staged has no reviews", "Leave out --staged or --reviews.")
    if fetch:
        with fetching or nullcontext() as progress:
            current_event(environment).fetch(workspace.require_git("--fetch"), progress)
    notes: list[str] = []
    situation = _staged(workspace, environment) if staged else None
    if situation is None:
        situation = _against_base(workspace, environment, base, head, author, reviews, notes)
    is_bare = not (staged or base or head or in_ci(environment))
    # The hook and a bare check follow every script once, and are quicker still from then on.
    if not (is_bare or situation.staged):
        situation = _spared(workspace, situation)
    verdicts = check(situation)
    # HEAD would let what is committed judge itself.
    if is_bare and _is_as_committed(situation, verdicts) and (tip := _default(workspace, notes)):
        situation = _merging(workspace, tip, workspace.change, workspace.head, notes)
        situation = situation._replace(author=author)
        verdicts = check(situation)
    if situation.staged and verdicts.failed:
        verdicts = _spare_what_is_merged(workspace, situation, verdicts)
    if situation.staged and verdicts.failed and _has_unstaged_attestations(workspace):
        notes.append(f"Some attestations are not staged. To commit them too: {staging()}")
    if not verdicts.analysed:
        notes += _on_lookalikes(situation, verdicts)
    report = Report(
        findings=finding_records(verdicts.findings, situation.head.tree),
        passed=not verdicts.failed,
        analysed=verdicts.analysed,
        not_analysed=verdicts.unreadable,
        notes=tuple(notes),
    )
    is_new = brought_in(situation, verdicts) if situation.staged and report.passed else None
    return Checked(report, verdicts, situation, is_new)


def _spared(workspace: Workspace, situation: Situation) -> Situation:
    """The same change, in which the base's admins vouch for the scripts that it leaves alone."""
    base, head = workspace.spared(
        situation.base, situation.head, lambda: trust_of(situation, situation.current)
    )
    return situation._replace(base=base, head=head)


def _on_lookalikes(situation: Situation, verdicts: Verdicts) -> list[str]:
    """A note on files that look like workflows. A commit hears only of those that it changes."""
    tree = situation.head.tree
    changed = situation.base.tree.differing(tree) if situation.staged else None
    reported = {x.path for x in verdicts.findings}
    found = lookalikes(tree, set(tree.paths if changed is None else changed) - reported)
    if not found:
        return []
    return [
        f"These look like workflows, but lie where no host looks: {some_of(found)}. "
        "To govern them, list them under `include` in the policy."
    ]


def _staged(workspace: Workspace, environment: Mapping[str, str]) -> Situation | None:
    """The index against HEAD. None on a CI's checkout, where the change is in the commits."""
    index = workspace.index
    if in_ci(environment) and not index.tree.differing(workspace.at(workspace.head).tree):
        return None
    return workspace.situation(workspace.head, index)._replace(staged=True)


def _is_as_committed(situation: Situation, verdicts: Verdicts) -> bool:
    """Whether the work tree differs from HEAD in nothing that is judged."""
    before, after = (
        {x.path for x in side.all_bundles} for side in (situation.base, situation.head)
    )
    return not verdicts.changed and before == after


def _default(workspace: Workspace, notes: list[str]) -> str | None:
    """The tip of the remote's default branch, unless that is no other base than HEAD."""
    if workspace.git is None or workspace.head is None:
        return None
    start = "Nothing that wfgov governs has changed against HEAD"
    if found := workspace.named_default_branch():
        name, tip = found
        notes.append(f"{start}, so the branch is judged against {name}.")
        return tip if tip != workspace.head else None
    if workspace.git.output("remote"):
        notes.append(
            f"{start}, and the remote's default branch is not known here. "
            "To judge what is committed, name its target with --base."
        )
    return None


def _has_unstaged_attestations(workspace: Workspace) -> bool:
    return bool(workspace.require_git("--staged").output("ls-files", "--others", "--", FOLDER))


def _spare_what_is_merged(
    workspace: Workspace, situation: Situation, verdicts: Verdicts
) -> Verdicts:
    """Drop the errors that the other branch already holds: a merge commit is not at fault."""
    other = workspace.require_git("--staged").commit("MERGE_HEAD")
    if other is None:
        return verdicts
    theirs = check(workspace.situation(other, situation.head)._replace(staged=True))
    also = {(x.rule, x.workflow or x.path) for x in theirs.findings if x.severity == "error"}
    kept = [
        x
        for x in verdicts.findings
        if x.severity != "error" or (x.rule, x.workflow or x.path) in also
    ]
    return verdicts._replace(findings=kept)


def _against_base(
    workspace: Workspace,
    environment: Mapping[str, str],
    base: str | None,
    head: str | None,
    author: str | None,
    reviews: bool,
    notes: list[str],
) -> Situation:
    event = current_event(environment)
    if not (base or head or event.in_ci):
        if workspace.git is None:
            notes.append("Outside git there is no base, so no change can be seen.")
        return workspace.situation(workspace.head, workspace.change)._replace(author=author)
    git = workspace.require_git("a base")
    tip = git.require_commit(base or "HEAD") if base or not event.in_ci else event.base_commit(git)
    head = head or event.head
    commit = git.require_commit(head) if head else workspace.head
    if (
        tip
        and commit
        and not (base or event.in_ci)
        and git.answer("merge-base", tip, commit) == commit
    ):
        raise WfgovError(
            f"HEAD already holds {head}, so the change would judge itself",
            "Name the target branch: wfgov check --base origin/main "
            f"--head {word(head or '', 'REF')}",
        )
    change = workspace.at(commit) if head else workspace.change
    situation = _merging(workspace, tip, change, commit, notes)
    if reviews and tip and commit:
        # It loads the forges' libraries.
        from wfgov.project.reviews import ForgeReviews, clone_of

        clone = clone_of(workspace, environment)
        asked = ForgeReviews(clone, tip, commit, event.request, event.pushed_to)
        situation = situation._replace(reviews=asked)
    target = base or (event.branch and f"origin/{event.branch}")
    is_usual = not target or tip == workspace.usual_base
    return situation._replace(
        author=author or event.author,
        sign_with=event.sign_with,
        sign_against="" if is_usual else f" --base {word(target or '', 'REF')}",
    )


def _merging(
    workspace: Workspace, tip: str | None, change: Snapshot, commit: str | None, notes: list[str]
) -> Situation:
    """What merging a change into a base would give. The very first push has no base."""
    merged = workspace.merged(tip, change, commit) if tip else change
    if merged is None:
        notes.append(
            "This clone holds no common ancestor, so the change is compared with the "
            "base as it is. "
            "If it is only behind, run: git fetch --unshallow"
        )
    return workspace.situation(tip, merged or change)._replace(is_merge=tip is not None)
