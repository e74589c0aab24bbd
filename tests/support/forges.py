"""Stand-ins for GitHub's and GitLab's REST APIs, on loopback."""

import json
import re
import zlib
from dataclasses import dataclass, field
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from tests.support.openapi import description

TOKEN = "t0ken-of-the-test"


@dataclass
class Verdict:
    account: str
    state: str
    """As GitHub spells it."""
    commit: str | None
    time: int


@dataclass
class Proposal:
    """A pull or merge request."""

    number: int
    author: str
    pushes: list[tuple[str, int]] = field(default_factory=list)
    verdicts: list[Verdict] = field(default_factory=list)
    merged_as: list[str] = field(default_factory=list)
    repository: str = "acme/app"
    target: str = "main"
    starts: dict[int, str] = field(default_factory=dict)
    """Where the diff of each push began, by the push's time."""
    retargeted: list[int] = field(default_factory=list)

    @property
    def head(self):
        return self.pushes[-1][0]


@dataclass
class Fault:
    """Another answer to the requests whose path holds some text."""

    text: str
    status: int
    headers: dict = field(default_factory=dict)
    body: object = None
    times: int = 1000


def _date(time):
    return datetime.fromtimestamp(time, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def _id(account):
    return zlib.crc32(account.lower().encode()) >> 1


class Server:
    """Keeps each request's target and headers in `asked`. Use it in a `with`."""

    prefix = ""

    def __init__(self):
        self.asked = []
        outer = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                target = self.path.removeprefix(outer.prefix)
                outer.asked.append((target, self.headers))
                status, headers, answer = outer.answer(target, self.headers)
                body = answer if isinstance(answer, bytes) else json.dumps(answer).encode()
                self.send_response(status)
                for name, value in {"Content-Length": len(body), **headers}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}{self.prefix}"

    def __enter__(self):
        Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def answer(self, target, headers):
        return 200, {}, []


class Forge(Server):
    """On leaving the `with`, all that was said is held against the description, if there is one."""

    def __init__(self):
        super().__init__()
        self.proposals, self.faults, self.exchanges = {}, [], []
        self.writers = {"ana", "bo", "cy", "dee", "eve"}
        self.teams = {"acme/security": {"cy"}}
        self.page_size = 100

    def __exit__(self, failure, *_):
        super().__exit__()
        if not failure and (described := description(self.name)):
            for exchange in self.exchanges:
                described.check(*exchange)

    def answer(self, target, headers):
        if not self.admits(headers):
            return 401, {}, {"message": "Bad credentials"}
        for fault in self.faults:
            if fault.times and fault.text in target:
                fault.times -= 1
                # A forge, or a proxy before it, may repeat what it was sent.
                return fault.status, fault.headers, fault.body or {"message": str(headers)}
        url = urlsplit(target)
        query, found, links = dict(parse_qsl(url.query)), None, {}
        for pattern, route in self.routes().items():
            if match := re.fullmatch(pattern, url.path):
                found = route(*map(unquote, match.groups()))
        if isinstance(found, list):
            found = [x for x in found if query.get("query", "") in x.get("username", "").lower()]
        if isinstance(found, list) and not url.path.endswith("/reviewers"):
            size, page = min(int(query.get("per_page", 20)), self.page_size), query.get("page", 1)
            end = int(page) * size
            if end < len(found):
                following = urlencode(query | {"page": int(page) + 1})
                links = {"Link": f'<{self.url}{url.path}?{following}>; rel="next"'}
            found = found[end - size : end]
        status = 404 if found is None else 200
        self.exchanges.append((target, status, found))
        return status, links, {"message": "Not Found"} if found is None else found

    def _of(self, show):
        """A route that takes a proposal's number."""
        return lambda x: show(self.proposals[int(x)]) if int(x) in self.proposals else None

    def _holding(self, commit):
        return [
            x for x in self.proposals.values() if commit in (*x.merged_as, *dict(x.pushes).keys())
        ]


class GitHub(Forge):
    name, prefix = "github", "/api/v3"

    @property
    def variables(self):
        return {"GITHUB_API_URL": self.url, "GITHUB_REPOSITORY": "acme/app", "GITHUB_TOKEN": TOKEN}

    def admits(self, headers):
        is_pinned = headers["X-GitHub-Api-Version"] == "2022-11-28"
        return is_pinned and headers["Authorization"] == f"Bearer {TOKEN}"

    def routes(self):
        repository, team = "/repos/acme/app", "/orgs/([^/]+)/teams/([^/]+)"
        return {
            rf"{repository}/pulls/(\d+)": self._of(self._pull),
            rf"{repository}/pulls/(\d+)/reviews": self._of(self._reviews),
            rf"{repository}/issues/(\d+)/events": self._of(self._events),
            rf"{repository}/commits/(\w+)/pulls": lambda x: [*map(self._pull, self._holding(x))],
            rf"{repository}/collaborators/([^/]+)/permission": self._permission,
            team: lambda *names: {"id": 1} if "/".join(names) in self.teams else None,
            f"{team}/memberships/([^/]+)": self._membership,
        }

    def _user(self, account):
        return {"id": _id(account), "login": account}

    def _pull(self, proposal):
        return {
            "number": proposal.number,
            "user": self._user(proposal.author),
            "head": {"sha": proposal.head},
            "base": {"ref": proposal.target, "repo": {"full_name": proposal.repository}},
            "merged_at": _date(proposal.pushes[-1][1]) if proposal.merged_as else None,
        }

    def _reviews(self, proposal):
        return [
            {"id": 2**40 + at, "user": self._user(x.account), "state": x.state}
            | {"commit_id": x.commit}
            | ({} if x.state == "PENDING" else {"submitted_at": _date(x.time)})
            for at, x in enumerate(proposal.verdicts)
        ]

    def _events(self, proposal):
        events = [("base_ref_changed", x) for x in proposal.retargeted] + [("labeled", 2**31)]
        return [{"event": event, "created_at": _date(time)} for event, time in events]

    def _permission(self, account):
        permission = "write" if account in self.writers else "read"
        return {"permission": permission, "role_name": permission, "user": self._user(account)}

    def _membership(self, organisation, slug, account):
        is_member = account in self.teams.get(f"{organisation}/{slug}", ())
        return {"state": "active", "role": "member"} if is_member else None


class GitLab(Forge):
    name, prefix = "gitlab", "/api/v4"
    gives_times = True

    @property
    def variables(self):
        return {"CI_API_V4_URL": self.url, "CI_PROJECT_ID": "42", "WFGOV_FORGE_TOKEN": TOKEN}

    def admits(self, headers):
        return headers["PRIVATE-TOKEN"] == TOKEN

    def routes(self):
        project = "/projects/(?:42|acme%2Fapp)"
        request = rf"{project}/merge_requests/(\d+)"
        return {
            request: self._of(self._request),
            f"{request}/approvals": self._of(self._approvals),
            f"{request}/reviewers": self._of(self._reviewers),
            f"{request}/versions": self._of(self._versions),
            rf"{project}/repository/commits/(\w+)/merge_requests": lambda commit: [
                *map(self._request, self._holding(commit))
            ],
            rf"{project}/members/all/(\d+)": self._in_project,
            "/groups/([^/]+)/members": lambda x: (
                [self._member(name, 30) for name in self.teams[x]] if x in self.teams else None
            ),
        }

    def _user(self, account):
        return {"id": _id(account), "username": account, "state": "active"}

    def _member(self, account, level):
        return self._user(account) | {"access_level": level}

    def _request(self, proposal):
        return {
            "iid": proposal.number,
            "author": self._user(proposal.author),
            "sha": proposal.head,
            "target_branch": proposal.target,
            "state": "merged" if proposal.merged_as else "opened",
        }

    def _approvals(self, proposal):
        """As in a project that resets no approval, on a push or on a request for changes."""
        given = {x.account: x for x in proposal.verdicts if x.state == "APPROVED"}
        return {
            "approved": True,
            "approved_by": [
                {"user": self._user(x.account)}
                | ({"approved_at": _date(x.time)} if self.gives_times else {})
                for x in given.values()
            ],
        }

    def _reviewers(self, proposal):
        words = {"APPROVED": "approved", "CHANGES_REQUESTED": "requested_changes"}
        states = {x.account: words[x.state] for x in proposal.verdicts if x.state in words}
        return [{"user": self._user(account), "state": x} for account, x in states.items()]

    def _versions(self, proposal):
        return [
            {"id": at, "head_commit_sha": commit, "created_at": _date(time)}
            | {"base_commit_sha": proposal.starts.get(time, "0" * 40)}
            for at, (commit, time) in enumerate(proposal.pushes, 1)
        ][::-1]

    def _in_project(self, user):
        reviewers = (x.account for each in self.proposals.values() for x in each.verdicts)
        account = next(x for x in reviewers if _id(x) == int(user))
        return self._member(account, 30 if account.lower() in self.writers else 20)


FORGES = {"github": GitHub, "gitlab": GitLab}
