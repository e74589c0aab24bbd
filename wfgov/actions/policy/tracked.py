"""Finds the work tree's edit of an organisation's policy that the repository tracks."""

from __future__ import annotations

from contextlib import suppress

from wfgov.policy.model import PolicyError
from wfgov.policy.situation import Situation
from wfgov.policy.tracked import TrackedEdit, tracked_edit
from wfgov.project.workspace import Workspace
from wfgov.support.errors import WfgovError
from wfgov.tree.git import Git


def likely_target(workspace: Workspace, git: Git) -> str | None:
    """The commit that the work tree will probably be merged into."""
    return (
        workspace.default_branch()
        or git.commit("refs/heads/main")
        or git.commit("refs/heads/master")
    )


def pending_steps(workspace: Workspace, ref: str | None) -> dict[str, TrackedEdit]:
    """The edit against `ref`, or against each likely base: the target in CI, HEAD in the hook."""
    git, head = workspace.require_git("changing a policy"), workspace.head
    if ref:
        return _steps(workspace, [git.require_commit(ref)])
    target = likely_target(workspace, git)
    steps = _steps(workspace, [target, head])
    if not steps and target == head and not workspace.default_branch():
        # The edit is already committed on the only branch in sight.
        return _steps(workspace, [git.commit("HEAD^")])
    return steps


def _steps(workspace: Workspace, commits: list[str | None]) -> dict[str, TrackedEdit]:
    steps = {}
    for commit in dict.fromkeys(filter(None, commits)):
        situation = _situation(workspace, commit)
        if not (situation and situation.organisation and situation.organisation.tracked):
            continue
        # A branch that is behind must not seem to undo what the base has gained since.
        merged = workspace.merged(commit, workspace.work, workspace.head)
        edit = tracked_edit(situation._replace(head=merged or workspace.work))
        if isinstance(edit, PolicyError):
            raise WfgovError(f"{edit.path}:{edit.line}: {edit.message}", "Fix it, then sign.")
        if edit:
            steps[commit] = edit
    return steps


def _situation(workspace: Workspace, commit: str) -> Situation | None:
    """None for a commit that can be no base, such as one that has deleted the policy."""
    with suppress(WfgovError):
        return workspace.situation(commit, workspace.work)
    return None
