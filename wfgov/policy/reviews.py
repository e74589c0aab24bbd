"""When a review on a forge counts as an approval.

These hold throughout:
- Approvers, code owners and thresholds come from the base.
- A review counts only for what its commit showed as a change, and only if that would be merged.
- One person counts once, by key or by review, and never for their own request.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from functools import partial
from typing import NamedTuple, Protocol

from wfgov.model.reviews import Request, Review
from wfgov.model.setup.diff import SetupChange, gain_ids
from wfgov.policy.model import Policy
from wfgov.policy.schema import ReviewsTable
from wfgov.policy.situation import included_by, pins_of
from wfgov.policy.snapshot import Snapshot
from wfgov.policy.trust import Standing, Trust
from wfgov.support.errors import WfgovError
from wfgov.workflows.changes import Difference, difference


class Seen(NamedTuple):
    """The two sides of the diff that a reviewer was shown."""

    before: Snapshot
    after: Snapshot


class Reviews(Protocol):
    """What the forge says of a change. A method raises a WfgovError if it cannot be asked."""

    def requests(self) -> Iterable[tuple[Request, list[Review]]]:
        """The requests behind the change, each with its approvals."""

    def seen(self, review: Review) -> list[Seen]:
        """Each diff that it may have been given for. None if what was reviewed cannot be shown."""

    def is_member(self, team: str, account: str) -> bool: ...

    def owners(self, path: str) -> list[str]:
        """The accounts and teams that own a file in the base."""


class Reviewable(NamedTuple):
    """A revision, or a gain of the set-up, that wants approvals."""

    paths: Collection[str]
    """The files that the change edits for it."""
    is_shown_by: Callable[[Seen], bool]
    blocks: bool
    """Whether too few approvals fail the check."""


def revision_subject(found: Difference, base: Snapshot, trust: Trust, policy: Policy) -> Reviewable:
    old, new = found.old, found.new
    assert new
    pins, include = pins_of(trust.policies), included_by(trust.policies)

    def is_shown_by(seen: Seen) -> bool:
        before, after = (side.including(include).counterpart(new, pins) for side in seen)
        if after is None or after.key != new.key or difference(new.key, after, new).changes:
            return False
        # From an older start, the reviewer did not see what the change undoes in the base.
        held = base.including(include).counterpart(new, pins)
        if (before or held) and difference(new.key, before, held).changes:
            return False
        then = difference(new.key, before, after)
        return bool(then.changes) and (then.verdict == "expanded" or found.verdict != "expanded")

    files = set(new.files) ^ set(old.files if old else ())
    # A definition that it newly reaches may be as it was.
    now = dict(new.files)
    edited = {x.path for x in files if base.digest_of(x.path) != now.get(x.path)}
    paths = sorted(edited) or [new.path]
    rules = "permission-expansion", "unapproved-revision"
    return Reviewable(paths, is_shown_by, _blocks(policy, *rules))


def gain_subject(gain: SetupChange, policy: Policy) -> Reviewable:
    def is_shown_by(seen: Seen) -> bool:
        return gain_ids(seen.before.setup, seen.after.setup).issuperset(gain.gain_ids)

    return Reviewable([gain.power.path], is_shown_by, _blocks(policy, "setup-expansion"))


def _blocks(policy: Policy, *rules: str) -> bool:
    return policy.require != "nothing" and any(policy.severities[x] == "error" for x in rules)


def with_reviews(
    signed: Standing, subject: Reviewable, policy: Policy, trust: Trust, reviews: Reviews | None
) -> Standing:
    """A standing by keys, with the reviews that count too. The forge is asked only at need."""
    table = policy.reviews
    if table is None or signed.approved:
        return signed
    best = signed._replace(reviewers=_who_can_review(table, subject, reviews))
    if reviews is None:
        return best
    counter = _Counter(subject, policy, table, trust, reviews)
    try:
        counted = []
        for request, approvals in reviews.requests():
            counted.append(counter.standing(best, request, approvals))
            if counted[-1].approved:
                return counted[-1]
        counter.raise_what_decides()
    except WfgovError as error:
        if subject.blocks:
            raise
        return best._replace(discounted=[*best.discounted, error.message])
    alone = best._replace(discounted=[*best.discounted, "no pull request is behind this change"])
    return max(counted, key=lambda x: len(x.approvers), default=alone)


def _who_can_review(table: ReviewsTable, subject: Reviewable, reviews: Reviews | None) -> list[str]:
    names = list(table.approvers)
    if table.code_owners and reviews:
        owners = [reviews.owners(path) for path in subject.paths]
        of_all = [x for each in owners[:1] for x in each if all(x in y for y in owners)]
        names += of_all or ["an owner of each changed file"] * (bool(owners) and all(owners))
    elif table.code_owners:
        names.append("a code owner")
    return list(dict.fromkeys(names))


class _Counter:
    def __init__(
        self,
        subject: Reviewable,
        policy: Policy,
        table: ReviewsTable,
        trust: Trust,
        reviews: Reviews,
    ) -> None:
        self._subject, self._policy, self._table = subject, policy, table
        self._trust, self._reviews = trust, reviews
        self._deciding: WfgovError | None = None
        """A failure of the forge without which there might have been a quorum."""

    def standing(self, signed: Standing, request: Request, approvals: list[Review]) -> Standing:
        author = self._person(request.author)
        people = {x for x in signed.approvers if not (self._policy.not_author and x == author)}
        discounted, unknown = list(signed.discounted), {}
        for review in approvals:
            person = self._person(review.account)
            try:
                refusal = "opened the request" if person == author else self._refusal(review)
            except WfgovError as error:
                unknown[person] = error
                continue
            if refusal:
                discounted.append(f"{review.account} {refusal}, so that review does not count")
            else:
                people.add(person)
        if unknown and len(people | unknown.keys()) >= signed.needed:
            self._deciding = next(iter(unknown.values()))
        done = people | {author}
        return signed._replace(
            approvers=sorted(people),
            others=[x for x in signed.others if x not in people],
            discounted=discounted,
            reviewers=[x for x in signed.reviewers or () if self._person(x) not in done],
        )

    def raise_what_decides(self) -> None:
        if self._deciding:
            raise self._deciding

    def _person(self, account: str) -> str:
        """A signer's name if the account is theirs, so that a key and a review count once."""
        account = account.removeprefix("@").casefold()
        return min(self._trust.named(account), default=account)

    def _refusal(self, review: Review) -> str | None:
        if not review.can_write:
            return "cannot write to the repository"
        if review.had_other_target:
            return "reviewed this before its target branch changed"
        seen = self._reviews.seen(review)
        if not seen:
            return "reviewed a commit that the forge cannot show"
        if not all(map(self._subject.is_shown_by, seen)):
            return "reviewed another version of this"
        return None if self._may_approve(review.account) else "is not among the approvers"

    def _may_approve(self, account: str) -> bool:
        """Whether the account is an approver, or owns every file that the change edits for it."""
        paths = self._subject.paths if self._table.code_owners else ()
        owners = [self._reviews.owners(path) for path in paths]
        if _is_listed(account, self._table.approvers) or (
            owners and all(_is_listed(account, x) for x in owners)
        ):
            # No team is asked about then: a token often cannot see teams.
            return True
        return _any_of(
            [
                lambda: self._is_among(account, self._table.approvers),
                lambda: bool(owners) and all(self._is_among(account, x) for x in owners),
            ]
        )

    def _is_among(self, account: str, names: Collection[str]) -> bool:
        teams = (f"@{x.removeprefix('@')}" for x in names if "/" in x)
        questions = (partial(self._reviews.is_member, team, account) for team in teams)
        return _is_listed(account, names) or _any_of(questions)


def _is_listed(account: str, names: Iterable[str]) -> bool:
    return any(account == name.removeprefix("@").casefold() for name in names)


def _any_of(questions: Iterable[Callable[[], bool]]) -> bool:
    """Whether any answer is yes. The forge's failure at one matters only if none is."""
    failure = None
    for question in questions:
        try:
            if question():
                return True
        except WfgovError as error:
            failure = error
    if failure:
        raise failure
    return False
