"""GitHub's pull requests, reviews and teams."""

from collections.abc import Mapping
from datetime import datetime

from pydantic import AwareDatetime, BaseModel

from wfgov.model.reviews import Request, Review
from wfgov.project.forges.fields import Account, Commit
from wfgov.project.forges.rest import Access, Api, step

API_VERSION = "2022-11-28"
_TOKEN = "The token needs `contents: read` and `pull-requests: read`."
_TEAMS = (
    "Check the team's name. GITHUB_TOKEN sees no team: put a token that may read the "
    "organisation's members in WFGOV_FORGE_TOKEN, or list accounts in [reviews]."
)
_NEW_TARGET = ("base_ref_changed", "automatic_base_change_succeeded")


class _User(BaseModel):
    id: int
    login: Account


class _Repository(BaseModel):
    full_name: str


class _Base(BaseModel):
    ref: str
    repo: _Repository


class _Head(BaseModel):
    sha: Commit


class _Pull(BaseModel):
    number: int
    user: _User | None
    head: _Head
    base: _Base
    merged_at: AwareDatetime | None

    def request(self) -> Request:
        author = self.user.login if self.user else "ghost"
        return Request(self.number, author, self.head.sha, self.base.ref)


class _Review(BaseModel):
    user: _User | None
    state: str
    commit_id: Commit | None
    submitted_at: AwareDatetime | None = None


class _Event(BaseModel):
    event: str
    created_at: AwareDatetime


class _Permission(BaseModel):
    permission: str
    user: _User | None


class _Membership(BaseModel):
    state: str


class _Team(BaseModel):
    id: int


class GitHub:
    def __init__(self, environment: Mapping[str, str]) -> None:
        url = environment.get("GITHUB_API_URL", "")
        token = environment.get("WFGOV_FORGE_TOKEN") or environment.get("GITHUB_TOKEN", "")
        self._name = environment.get("GITHUB_REPOSITORY", "")
        self._repository = "/repos/" + "/".join(map(step, self._name.split("/")))
        needed = {"GITHUB_API_URL": url, "GITHUB_REPOSITORY": self._name, "GITHUB_TOKEN": token}
        missing = [name for name, value in needed.items() if not value]
        headers = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": API_VERSION}
        carrier = "Authorization", "Bearer "
        self._api = Api(Access("GitHub", url, token, carrier, headers, missing, _TOKEN))

    def request(self, number: int) -> Request:
        return self._api.one(_Pull, f"{self._repository}/pulls/{number}").request()

    def requests_behind(self, commit: str) -> list[Request]:
        pulls = self._api.every(_Pull, f"{self._repository}/commits/{step(commit)}/pulls")
        # A fork shares its commits with other repositories, whose numbers mean nothing here.
        return [
            pull.request()
            for pull in pulls
            if pull.merged_at and pull.base.repo.full_name.lower() == self._name.lower()
        ]

    def approvals(self, request: Request) -> list[Review]:
        reviews = self._api.every(_Review, f"{self._repository}/pulls/{request.number}/reviews")
        # They come in the order in which they were begun, and a draft may be submitted late.
        verdicts = sorted(
            (x for x in reviews if x.state.upper() not in ("COMMENTED", "PENDING")),
            key=lambda x: x.submitted_at.timestamp() if x.submitted_at else float("inf"),
        )
        latest = {x.user.id: (x.user, x) for x in verdicts if x.user}
        return [
            Review(
                user.login,
                review.commit_id,
                review.submitted_at,
                self._can_write(user),
                had_other_target=self._has_new_target(request, review.submitted_at),
            )
            for user, review in latest.values()
            if review.state.upper() == "APPROVED"
        ]

    def _has_new_target(self, request: Request, since: datetime | None) -> bool:
        """Against another target, the same commit may have shown a far smaller diff."""
        events = self._api.every(_Event, f"{self._repository}/issues/{request.number}/events")
        return any(x.event in _NEW_TARGET and (not since or x.created_at >= since) for x in events)

    def _can_write(self, user: _User) -> bool:
        path = f"{self._repository}/collaborators/{step(user.login)}/permission"
        # An app that reviews is no user, and gives 404.
        found = self._api.optional(_Permission, path)
        if found is None or found.user is None:
            return False
        # A login that was given up may be someone else's by now.
        return found.user.id == user.id and found.permission in ("admin", "write")

    def is_member(self, team: str, account: str) -> bool:
        organisation, _, slug = team.removeprefix("@").lower().partition("/")
        path = f"/orgs/{step(organisation)}/teams/{step(slug)}"
        found = self._api.optional(_Membership, f"{path}/memberships/{step(account)}", _TEAMS)
        if found is None:
            # A team that is hidden from the token gives 404 too.
            self._api.one(_Team, path, _TEAMS)
        return found is not None and found.state == "active"
