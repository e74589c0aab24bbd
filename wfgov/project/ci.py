"""What a CI system says about the change that it is running for."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from wfgov.support.errors import WfgovError
from wfgov.tree.git import Git

if TYPE_CHECKING:
    from wfgov.project.remotes import Listener

_MARKS = (
    "GITHUB_ACTIONS",
    "GITLAB_CI",
    "TF_BUILD",
    "JENKINS_URL",
    "TEAMCITY_VERSION",
    "CODEBUILD_CI",
)
"""Variables that show a CI, since not every one sets `CI`."""
_TARGETS = (
    "BUILDKITE_PULL_REQUEST_BASE_BRANCH",
    "BITBUCKET_PR_DESTINATION_BRANCH",
    "CHANGE_TARGET",  # Jenkins
    "SYSTEM_PULLREQUEST_TARGETBRANCH",  # Azure Pipelines
    "CODEBUILD_WEBHOOK_BASE_REF",
)
"""Variables that name the target branch of a pull request."""
_GITHUB = ("GITHUB_EVENT_PATH", "GITHUB_BASE_REF")
_GITLAB = (
    "GITLAB_CI",
    "CI_MERGE_REQUEST_TARGET_BRANCH_NAME",
    "CI_DEFAULT_BRANCH",
    "CI_API_V4_URL",
)


class Event(NamedTuple):
    in_ci: bool = False
    branch: str | None = None
    """The target branch. Its tip is the base, since the commit that an event names goes stale."""
    commit: str | None = None
    """The base, where there is no branch to follow."""
    head: str | None = None
    """The change, where it is not what the CI checks out."""
    author: str | None = None
    sign_with: str = ""
    request: int | None = None
    """The number of the pull or merge request, also in a merge queue or train."""
    pushed_to: str | None = None
    """The default branch, if the event is a push to it."""

    def fetch(self, git: Git, progress: Listener | None = None) -> None:
        """Get the base's tip, and the history that tells what merging would give."""
        # Importing it would cost every run of the hook 1.5 ms.
        from wfgov.project import remotes

        wanted = (
            [f"+refs/heads/{self.branch}:refs/remotes/origin/{self.branch}"] if self.branch else []
        )
        wanted += (x for x in (self.commit, self.head) if x and x.strip("0") and not git.commit(x))
        if git.is_shallow:
            head = git.require_commit("HEAD")
            remotes.fetch(git, *wanted, head, unshallow=True, progress=progress)
        elif wanted:
            remotes.fetch(git, *wanted, progress=progress)

    def base_commit(self, git: Git) -> str | None:
        """The commit that the change is judged against; None for the first push of all."""
        if self.commit:
            return git.require_commit(self.commit) if self.commit.strip("0") else None
        if not self.branch:
            raise WfgovError(
                "this is CI, and its variables name no base; HEAD would let a change judge itself",
                "Run: git fetch origin main && wfgov check --base origin/main (with your "
                "target branch)",
            )
        remote = f"refs/remotes/origin/{self.branch}"
        # In a pull request from a fork, a local branch of that name could be the change itself.
        local = git.commit(f"refs/heads/{self.branch}")
        return (
            git.commit(remote)
            or (local if local != git.commit("HEAD") else None)
            or git.require_commit(remote)
        )


def in_ci(environment: Mapping[str, str]) -> bool:
    return (environment.get("CI") or "false").lower() not in ("0", "false") or any(
        map(environment.get, _MARKS)
    )


def is_gitlab(environment: Mapping[str, str]) -> bool:
    return any(map(environment.get, _GITLAB)) and not any(map(environment.get, _GITHUB))


def current_event(environment: Mapping[str, str]) -> Event:
    if not in_ci(environment):
        return Event()
    variables = {key: value for key, value in environment.items() if value}
    if variables.keys() & _GITHUB:
        return _github(variables)
    if is_gitlab(variables):
        return _gitlab(variables)
    target = next(filter(None, map(variables.get, _TARGETS)), None)
    return Event(True, target and target.removeprefix("refs/heads/"))


def _push(branch: str | None, default: str | None, before: str | None) -> Event:
    """The event of a push, based on the earlier commit only on the default branch.

    Another branch's earlier commit is its author's own work, so it is no base.
    """
    if branch and branch == default and before:
        return Event(True, commit=before, pushed_to=branch)
    return Event(True, default)


def _github(variables: dict[str, str]) -> Event:
    path = variables.get("GITHUB_EVENT_PATH")
    try:
        payload: Any = json.loads(Path(path).read_bytes()) if path else {}
        if "merge_group" in payload:
            group = payload["merge_group"]
            # Only the name of the queue's branch tells which pull request this entry is.
            entry = re.search(r"/pr-([0-9]+)-[0-9a-f]+$", group.get("head_ref", ""))
            return Event(True, commit=group["base_sha"], request=int(entry[1]) if entry else None)
        request = payload.get("pull_request", {})
        target = variables.get("GITHUB_BASE_REF") or request.get("base", {}).get("ref")
        if not (target or request):
            branch = (payload.get("ref") or variables.get("GITHUB_REF", "")).removeprefix(
                "refs/heads/"
            )
            return _push(
                branch, payload.get("repository", {}).get("default_branch"), payload.get("before")
            )
        on_base = variables.get("GITHUB_EVENT_NAME") == "pull_request_target"
        number = request.get("number")
        return Event(
            in_ci=True,
            branch=target,
            commit=None if target else request["base"]["sha"],
            head=request["head"]["sha"] if on_base else None,
            author=request.get("user", {}).get("login"),
            sign_with=f" --pr {int(number)}" if number else "",
            request=int(number) if number else None,
        )
    except (ValueError, KeyError, TypeError, AttributeError):
        raise WfgovError(
            f"{path} is not an event of GitHub's", "Name the base with --base."
        ) from None


def _gitlab(variables: dict[str, str]) -> Event:
    target = variables.get("CI_MERGE_REQUEST_TARGET_BRANCH_NAME")
    tip = variables.get("CI_MERGE_REQUEST_TARGET_BRANCH_SHA")
    if not (target or tip):
        before = variables.get("CI_COMMIT_BEFORE_SHA", "")
        # Manual and scheduled pipelines give zeros too, as the first push of all does.
        is_known = before.strip("0") or variables.get("CI_PIPELINE_SOURCE") == "push"
        branch, default = map(variables.get, ("CI_COMMIT_BRANCH", "CI_DEFAULT_BRANCH"))
        return _push(branch, default, before if is_known else None)
    number = variables.get("CI_MERGE_REQUEST_IID", "")
    # In a merge train the pipeline is started by whoever merges, not by the author.
    merging = variables.get("CI_MERGE_REQUEST_EVENT_TYPE") == "merge_train"
    author = None if merging else variables.get("GITLAB_USER_LOGIN")
    request = int(number) if number.isdecimal() else None
    return Event(True, target, tip, None, author, f" --pr {request}" if request else "", request)
