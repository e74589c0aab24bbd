"""Joins what a forge says of a change with the commits in this clone."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from functools import cache, cached_property

from wfgov.model.reviews import Forge, Request, Review
from wfgov.policy.reviews import Seen
from wfgov.project import remotes
from wfgov.project.forges.connect import connect
from wfgov.project.forges.owners import owners_of
from wfgov.project.workspace import Workspace

_MAX_COMMITS = 100
"""For how many commits of a push the forge is asked."""


class ForgeReviews:
    """The reviews of one change. Nothing is asked until a verdict turns on it."""

    def __init__(
        self,
        workspace: Workspace,
        environment: Mapping[str, str],
        base: str,
        head: str,
        number: int | None,
    ) -> None:
        """`number` is the request's. A push has none, and its commits lead to the requests."""
        self._workspace, self._environment = workspace, environment
        self._git = workspace.require_git("--reviews")
        self._base, self._head, self._number = base, head, number
        self._seen = cache(self._find_seen)

    @cached_property
    def _forge(self) -> Forge:
        return connect(self._environment)

    def requests(self) -> Iterator[tuple[Request, list[Review]]]:
        met = set()
        for request in self._requests():
            if request.number not in met:
                met.add(request.number)
                yield request, self._forge.approvals(request)

    def _requests(self) -> Iterator[Request]:
        if self._number is not None:
            yield self._forge.request(self._number)
            return
        pushed = self._git.log("--first-parent", f"-{_MAX_COMMITS}", self._head, f"^{self._base}")
        for commit in pushed:
            yield from self._forge.requests_behind(commit)

    def is_member(self, team: str, account: str) -> bool:
        return self._forge.is_member(team, account)

    def owners(self, path: str) -> list[str]:
        return owners_of(self._workspace.at(self._base).tree, path, self._environment)

    def seen(self, review: Review) -> Seen | None:
        return self._seen(review.commit, review.given_at) if review.commit else None

    def _find_seen(self, claimed: str, given_at: datetime | None) -> Seen | None:
        git = self._git
        # After a force push or a squash, the commit is on no branch.
        if not git.commit(claimed):
            with suppress(remotes.FetchError):
                remotes.fetch(git, claimed)
        if git.commit(claimed) != claimed:
            return None
        commit = self._as_reviewed(claimed, given_at) if given_at else claimed
        start = git.answer("merge-base", self._base, commit)
        return Seen(self._workspace.at(start), self._workspace.at(commit)) if start else None

    def _as_reviewed(self, claimed: str, given_at: datetime) -> str:
        """The commit before any merges that came after the review.

        A forge may move a review to a later merge from the base, which nobody has read.
        """
        line = "log", "--no-show-signature", "--first-parent", f"-{_MAX_COMMITS}"
        for row in self._git.output(*line, "--format=%H %ct %P", claimed).splitlines():
            commit, time, *parents = row.split()
            if int(time) <= given_at.timestamp():
                return commit
            if len(parents) < 2:
                # No forge moves a review past new work, so one of the two clocks is wrong.
                break
        return claimed
