"""GitLab's merge requests, approvals and groups."""

from collections.abc import Mapping
from datetime import datetime

from pydantic import AwareDatetime, BaseModel

from wfgov.model.reviews import Request, Review
from wfgov.project.forges.fields import Account, Commit
from wfgov.project.forges.rest import FULL_PAGES, Access, Api, step

_DEVELOPER = 30
_TOKEN = "WFGOV_FORGE_TOKEN needs the scope read_api; CI_JOB_TOKEN cannot read approvals."
_GROUPS = (
    "Check the group's name. Put a token that can see its members in WFGOV_FORGE_TOKEN, "
    "or list accounts in [reviews]."
)


class _User(BaseModel):
    id: int
    username: Account


class _MergeRequest(BaseModel):
    iid: int
    author: _User
    sha: Commit
    target_branch: str
    state: str

    def request(self) -> Request:
        return Request(self.iid, self.author.username, self.sha, self.target_branch)


class _Approval(BaseModel):
    user: _User
    approved_at: AwareDatetime | None = None
    """Older versions of GitLab do not give it."""


class _Approvals(BaseModel):
    approved_by: list[_Approval]


class _Reviewer(BaseModel):
    user: _User
    state: str


class _Version(BaseModel):
    id: int
    base_commit_sha: Commit | None
    head_commit_sha: Commit | None
    created_at: AwareDatetime


class _Member(_User):
    access_level: int
    state: str
    membership_state: str = "active"

    @property
    def is_active(self) -> bool:
        return self.state == self.membership_state == "active"


class GitLab:
    def __init__(self, environment: Mapping[str, str]) -> None:
        url = environment.get("CI_API_V4_URL", "")
        token = environment.get("WFGOV_FORGE_TOKEN", "")
        # A fork's pipeline runs in the fork, while the request's number is the target's.
        project = environment.get("CI_MERGE_REQUEST_PROJECT_ID") or environment.get(
            "CI_PROJECT_ID", ""
        )
        self._project = f"/projects/{step(project)}"
        needed = {"CI_API_V4_URL": url, "CI_PROJECT_ID": project, "WFGOV_FORGE_TOKEN": token}
        missing = [name for name, value in needed.items() if not value]
        self._api = Api(Access("GitLab", url, token, ("PRIVATE-TOKEN", ""), {}, missing, _TOKEN))

    def request(self, number: int) -> Request:
        return self._api.one(_MergeRequest, f"{self._project}/merge_requests/{number}").request()

    def requests_behind(self, commit: str) -> list[Request]:
        path = f"{self._project}/repository/commits/{step(commit)}/merge_requests"
        return [x.request() for x in self._api.every(_MergeRequest, path) if x.state == "merged"]

    def approvals(self, request: Request) -> list[Review]:
        path = f"{self._project}/merge_requests/{request.number}"
        given = self._api.one(_Approvals, f"{path}/approvals").approved_by
        if not given:
            return []
        reviewers = self._api.every(_Reviewer, f"{path}/reviewers", query="")
        objecting = {x.user.id for x in reviewers if x.state == "requested_changes"}
        versions = self._api.every(_Version, f"{path}/versions")
        return [
            self._review(x, _shown_at(x.approved_at, versions, request.head))
            for x in given
            if x.user.id not in objecting
        ]

    def _review(self, approval: _Approval, shown: _Version | None) -> Review:
        user, start = approval.user, shown.base_commit_sha if shown else None
        commit = shown.head_commit_sha if shown and start else None
        return Review(user.username, commit, approval.approved_at, self._can_write(user), start)

    def _can_write(self, user: _User) -> bool:
        member = self._api.optional(_Member, f"{self._project}/members/all/{user.id}")
        return member is not None and member.is_active and member.access_level >= _DEVELOPER

    def is_member(self, team: str, account: str) -> bool:
        # Only direct members: `members/all` would add everyone in the groups above.
        path = f"/groups/{step(team.removeprefix('@').lower())}/members"
        alike = self._api.every(_Member, path, _GROUPS, f"query={step(account)}&{FULL_PAGES}")
        return any(x.username == account and x.is_active for x in alike)


def _shown_at(time: datetime | None, versions: list[_Version], head: str) -> _Version | None:
    """The diff that a request showed at some time. An approval itself names none."""
    if time is None:
        diffs = {(x.base_commit_sha, x.head_commit_sha) for x in versions}
        return versions[0] if len(diffs) == 1 and versions[0].head_commit_sha == head else None
    earlier = [x for x in versions if x.created_at < time]
    if not earlier or any(x.created_at == time for x in versions):
        return None
    return max(earlier, key=lambda x: (x.created_at, x.id))
