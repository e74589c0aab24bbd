"""Joins what a forge says of a change with the commits in a clone."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from functools import cache
from typing import NamedTuple

from wfgov.model.reviews import Forge, Request, Review
from wfgov.policy.reviews import Seen
from wfgov.policy.snapshot import Snapshot
from wfgov.project import remotes
from wfgov.project.forges.connect import connect
from wfgov.project.forges.owners import owners_of
from wfgov.project.workspace import Workspace
from wfgov.tree.git import Git

MAX_COMMITS = 100
"""For how many commits of a push the forge is asked."""


class Clone(NamedTuple):
    """A repository here, and the forge that it comes from."""

    git: Git
    at: Callable[[str], Snapshot]
    fetcher: Git | None
    """What fetches a commit for `git`. None if none may be fetched."""
    forge: Forge
    environment: Mapping[str, str]


def clone_of(workspace: Workspace, environment: Mapping[str, str]) -> Clone:
    git = workspace.require_git("--reviews")
    return Clone(git, workspace.at, git, connect(environment), environment)


class ForgeReviews:
    """The reviews of one change. Nothing is asked until a verdict turns on it."""

    def __init__(
        self, clone: Clone, base: str, head: str, number: int | None, pushed_to: str | None = None
    ) -> None:
        """`number` is the request's. A push has none, and its commits lead to the requests."""
        self._clone, self._git, self._forge = clone, clone.git, clone.forge
        self._base, self._head, self._number = base, head, number
        self._pushed_to = pushed_to
        self._seen = cache(self._find_seen)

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
        pushed = self._git.log("--first-parent", f"-{MAX_COMMITS}", self._head, f"^{self._base}")
        for commit in pushed:
            # The review of a request into a side branch did not show what that branch held.
            behind = self._forge.requests_behind(commit)
            yield from (x for x in behind if self._pushed_to in (None, x.target))

    def is_member(self, team: str, account: str) -> bool:
        return self._forge.is_member(team, account)

    def owners(self, path: str) -> list[str]:
        return owners_of(self._clone.at(self._base).tree, path, self._clone.environment)

    def seen(self, review: Review) -> list[Seen]:
        seen = self._seen(review.commit, review.given_at) if review.commit else []
        if not (seen and review.start):
            return seen
        # The request may have had another target then, against which it showed less.
        if self._git.commit(review.start) != review.start:
            return []
        return [*seen, Seen(self._clone.at(review.start), seen[0].after)]

    def _find_seen(self, claimed: str, given_at: datetime | None) -> list[Seen]:
        git, at = self._git, self._clone.at
        # After a force push or a squash, the commit is on no branch.
        if not git.commit(claimed) and self._clone.fetcher:
            with suppress(remotes.FetchError):
                remotes.fetch(self._clone.fetcher, claimed)
        if git.commit(claimed) != claimed:
            return []
        found = []
        # An author chooses a commit's date, so a date may add a candidate and never removes one.
        for commit in [claimed, *(self._moved_from(claimed, given_at) if given_at else ())]:
            if not (start := git.answer("merge-base", self._base, commit)):
                return []
            found.append(Seen(at(start), at(commit)))
        return found

    def _moved_from(self, commit: str, given_at: datetime) -> Iterator[str]:
        """What the branch held before each of its last merges that is newer than the review.

        A forge may move a review to a later merge from the base, which nobody has read.
        """
        show = "show", "--no-show-signature", "--no-patch"
        for _ in range(MAX_COMMITS):
            first, *merged = self._git.output(*show, "--format=%P", commit).split() or [""]
            # A merge is no older than what it brings, whatever date it claims.
            times = self._git.output(*show, "--format=%ct", commit, *merged).split()
            if not merged or max(map(int, times), default=0) <= given_at.timestamp():
                return
            commit = first
            yield commit
