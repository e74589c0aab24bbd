"""Approving the work tree's edit of the policy, as an admin of the policy that it replaces."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from wfgov.actions.policy import tracked
from wfgov.actions.policy.show import own_policy
from wfgov.actions.signers import Means, Role, Signatory, signatory
from wfgov.attest.statements import PolicyChange, Statement
from wfgov.model.permissions.wording import counted
from wfgov.model.results.signing import Stored
from wfgov.policy import describe
from wfgov.policy.model import NO_POLICY, POLICY_PATH, TRUSTED_ROOT_PATH, Policy, under, valid
from wfgov.policy.rules.approval import admins_missing
from wfgov.policy.situation import policies_of, trust_of
from wfgov.policy.tracked import TrackedEdit, admins_trust
from wfgov.policy.trust import Trust, admins_needed
from wfgov.project.workspace import Workspace
from wfgov.support.clock import signing_time
from wfgov.support.errors import WfgovError
from wfgov.support.grouping import grouped
from wfgov.tree.git import Git


class Base(NamedTuple):
    """A commit whose policy the edit replaces."""

    commit: str | None
    policy: Policy | None
    """None where an organisation rules a repository that has no policy yet."""
    trust: Trust


class Edit(NamedTuple):
    """An edit of the policy, and an admin who may approve it."""

    bases: list[Base]
    """Never empty. The first names the admins."""
    new: Policy
    resulting: list[Policy]
    """The policies that would rule afterwards, with the organisation's."""
    changes: list[str]
    signatory: Signatory
    is_approved: bool
    """Whether this admin has approved it already, against every base."""
    is_organisations: bool = False
    """It is an edit of the organisation's policy, which the repository tracks."""


def pending_edits(workspace: Workspace, means: Means, ref: str | None = None) -> list[Edit]:
    """The edits of a tracked organisation's policy, then that of the repository's own.

    An admin of the project alone is given only the last.
    """
    steps = tracked.pending_steps(workspace, ref)
    own = pending_edit(workspace, means, ref) if workspace.work.policy or not steps else None
    try:
        alike = grouped(steps.items(), lambda step: step[1].new.digest).values()
        edits = [_organisations_edit(workspace, means, dict(each)) for each in alike]
    except WfgovError:
        if own is None:
            raise
        edits = []
    return [*edits, own] if own else edits


def _organisations_edit(workspace: Workspace, means: Means, steps: dict[str, TrackedEdit]) -> Edit:
    """The steps from several bases to one result."""
    _, new, changes, trust = next(iter(steps.values()))
    admin = signatory(workspace, trust, means, Role.ORGANISATION_ADMIN)
    has_admins = any(credential.admin for credential in new.credentials)
    return Edit(
        [Base(commit, x.old, x.trust) for commit, x in steps.items()],
        new,
        [new] if has_admins else under(new, valid(workspace.work.policy)),
        changes,
        admin,
        all(admin.name in x.trust.policy_standing(x.old, new).approvers for x in steps.values()),
        is_organisations=True,
    )


def pending_edit(workspace: Workspace, means: Means, ref: str | None = None) -> Edit | None:
    """The edit against `ref`, or against the likely bases. None if no base's policy differs."""
    git, new = workspace.require_git("changing a policy"), own_policy(workspace)
    commits = [git.require_commit(ref)] if ref else _likely_bases(workspace, git, new)
    situations = [workspace.situation(commit, workspace.work) for commit in commits]
    bases = []
    for commit, situation in zip(commits, situations, strict=True):
        old = valid(situation.base.policy)
        trust = trust_of(situation, old)
        if trust and (old.digest != new.digest if old else trust.has_admins):
            bases.append(Base(commit, old, trust))
    if not bases:
        return None
    first = bases[0]
    role = Role.POLICY_ADMIN if first.policy else Role.ORGANISATION_ADMIN
    admin = signatory(workspace, first.trust, means, role)
    return Edit(
        bases,
        new,
        policies_of(new, situations[0].organisation),
        describe.policy_changes(first.policy, new),
        admin,
        all(admin.name in x.trust.policy_standing(x.policy, new).approvers for x in bases),
    )


def require_workable(edit: Edit) -> str | None:
    """Refuse an edit that puts a quorum out of reach. Returns a warning if it only leaves it so."""
    _, old, trust = edit.bases[0]
    if not trust.could_change(edit.resulting):
        raise WfgovError(
            "too few admins would have a current key, so this policy could never change again",
            f"Leave {counted(admins_needed(edit.resulting), 'admin')} with a current key in it.",
        )
    new = edit.resulting[-1]
    able = len({x.signer for x in new.credentials if trust.can_sign(x)})
    # An organisation's threshold may be met by each project's own signers.
    if new.highest_threshold <= able or new.project_signers:
        return None
    problem = f"a threshold of {new.highest_threshold} cannot be met by {counted(able, 'signer')}"
    advice = "Lower it, or add a signer: wfgov policy add-signer NAME KEY"
    # Taking a key away must not wait for its replacement.
    if old is None or new.highest_threshold > old.highest_threshold:
        raise WfgovError(problem, advice)
    return f"{problem}. {advice}"


def approve(edit: Edit) -> Stored:
    """Sign the step from each base's policy to the new one, if that is workable."""
    require_workable(edit)
    projects = {x.policy.digest if x.policy else NO_POLICY: x.trust.project for x in edit.bases}
    steps = [
        PolicyChange(project or "", previous, edit.new.digest, signing_time())
        for previous, project in projects.items()
    ]
    return edit.signatory.sign([Statement(edit.new.files, step) for step in steps])


def still_missing(workspace: Workspace, edit: Edit) -> tuple[str, ...]:
    """Which admins' approvals the edit lacks. Give a workspace that was opened after signing."""
    commit, old, _ = edit.bases[0]
    situation = workspace.situation(commit, workspace.work)
    if edit.is_organisations:
        trust: Trust | None = admins_trust(situation)
    else:
        trust = trust_of(situation, old or edit.new)
    standing = trust.policy_standing(old, edit.new) if trust else None
    if standing is None or standing.approved:
        return ()
    return admins_missing(standing, situation.organisation)


def _likely_bases(workspace: Workspace, git: Git, new: Policy) -> Sequence[str | None]:
    """What the edit may be judged against: the default branch in CI, HEAD in the hook."""
    if workspace.head is None:
        return [workspace.default_branch()]

    def differs(commit: str) -> bool:
        policy = workspace.at(commit).policy
        if policy is None:
            return workspace.organisation(workspace.at(commit)) is not None
        return isinstance(policy, Policy) and policy.digest != new.digest

    default = tracked.likely_target(workspace, git)
    found = [
        commit for commit in dict.fromkeys((default, workspace.head)) if commit and differs(commit)
    ]
    if found:
        return found
    # The edit is already committed on the only branch in sight.
    earlier = git.log("-2", workspace.head, "--", POLICY_PATH, TRUSTED_ROOT_PATH)[1:]
    return [
        commit
        for commit in earlier
        if differs(commit) and default == workspace.head and not workspace.default_branch()
    ]
