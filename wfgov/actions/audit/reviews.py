"""Who reviewed what reached the main line, by the forge's word. It is judged as `check` does."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import NamedTuple

from wfgov.actions.audit.policies import Policies
from wfgov.actions.audit.records import AuditedReview
from wfgov.actions.audit.source import Source
from wfgov.actions.audit.states import States
from wfgov.model.setup.diff import SetupChange
from wfgov.policy.edits import reason_to_approve
from wfgov.policy.model import Policy
from wfgov.policy.reviews import Reviewable, gain_subject, revision_subject, with_reviews
from wfgov.policy.situation import included_by, pins_of
from wfgov.policy.snapshot import Snapshot
from wfgov.policy.trust import Standing, Trust
from wfgov.project.forges.connect import connect
from wfgov.project.reviews import MAX_COMMITS, Clone, ForgeReviews
from wfgov.tree.stored import StoredTree
from wfgov.workflows.changes import difference
from wfgov.workflows.revision import Revision

_BEFORE_REVIEWS = AuditedReview(covered=False, notes=("it came in before reviews counted",))
_KEPT = 8


class _Arrival(NamedTuple):
    """The change that brought a commit to the main line."""

    base: Snapshot
    head: Snapshot
    trust: Trust
    reviews: ForgeReviews
    requests: tuple[int, ...]


class ReviewHistory:
    def __init__(
        self, source: Source, states: States, policies: Policies, environment: Mapping[str, str]
    ) -> None:
        self._states, self._policies = states, policies
        at = lru_cache(_KEPT)(lambda x: Snapshot(StoredTree.of_commit(source.git, x)))
        self._clone = Clone(source.git, at, source.fetcher, connect(environment), environment)
        self._arrival = lru_cache(_KEPT)(self._find_arrival)
        line = source.git.log("--first-parent", source.main)[::-1] if source.main else []
        self._parents = dict(zip(line[1:], line, strict=False))
        places = {state.node.commit: at for at, state in enumerate(states.all)}
        self._places: dict[str | None, int | None] = {None: None}
        """For each commit of the main line, the state that holds its policy and attestations."""
        for commit in line:
            self._places[commit] = places.get(commit, self._places[self._parents.get(commit)])

    def of_revision(self, revision: Revision, commit: str, follows_gap: bool) -> AuditedReview:
        """`follows_gap` says that nothing covered the revision before it."""
        if (arrival := self._arrival(commit)) is None:
            return _BEFORE_REVIEWS
        trust, digest_of = arrival.trust, arrival.head.digest_of
        pins, include = pins_of(trust.policies), included_by(trust.policies)
        old, new = (x.including(include).counterpart(revision, pins) for x in arrival[:2])
        found = difference(revision.key, old, new or revision)
        binding = [
            policy
            for policy in trust.policies
            if policy.require != "expansions"
            or follows_gap
            or not old
            or found.verdict == "expanded"
            or reason_to_approve(revision, old, policy, trust, digest_of)
        ]
        paths = {file.path for side in (old, revision) if side for file in side.files}
        widens = paths if found.verdict == "expanded" else None
        return _asked(
            arrival,
            binding,
            lambda policy: trust.standing(policy, revision, digest_of, widens),
            lambda policy: revision_subject(found, arrival.base, trust, policy),
        )

    def of_gain(self, gain: SetupChange, commit: str) -> AuditedReview:
        if (arrival := self._arrival(commit)) is None:
            return _BEFORE_REVIEWS
        return _asked(
            arrival,
            arrival.trust.policies,
            lambda policy: arrival.trust.setup_standing(policy, gain, arrival.head.setup),
            lambda policy: gain_subject(gain, policy),
        )

    def _find_arrival(self, commit: str) -> _Arrival | None:
        """None if reviews did not count then."""
        base = self._parents.get(commit)
        if base is None or not self._trust(base, commit):
            return None
        numbers = self._numbers(commit)
        # A rebase brings a request as several commits, of which none may judge the next.
        for _ in range(MAX_COMMITS if numbers else 0):
            if base not in self._parents or numbers.isdisjoint(self._numbers(base)):
                break
            base = self._parents[base]
        if not (trust := self._trust(base, commit)):
            return None
        reviews, at = ForgeReviews(self._clone, base, commit, None), self._clone.at
        return _Arrival(at(base), at(commit), trust, reviews, tuple(sorted(numbers)))

    def _numbers(self, commit: str) -> set[int]:
        return {x.number for x in self._clone.forge.requests_behind(commit)}

    def _trust(self, base: str, commit: str) -> Trust | None:
        """The base's, if it counts reviews."""
        held, added = ([*self._states.bundles(self._places[x]).values()] for x in (base, commit))
        trust = self._policies.trust_in_change(self._places[base], base, held, added)
        return trust if trust and trust.policies[0].reviews else None


def _asked(
    arrival: _Arrival,
    policies: list[Policy],
    signed: Callable[[Policy], Standing],
    subject: Callable[[Policy], Reviewable],
) -> AuditedReview:
    covered, reviewers, notes = True, set[str](), list[str]()
    for policy in (x for x in policies if x.require != "nothing"):
        by_key = signed(policy)
        # A forge that fails must not read as "no review", whatever the rules' severities.
        wanted = subject(policy)._replace(blocks=True)
        standing = with_reviews(by_key, wanted, policy, arrival.trust, arrival.reviews)
        covered = covered and standing.approved
        reviewers |= {*standing.approvers} - {*by_key.approvers}
        notes += [] if standing.approved else standing.discounted
    return AuditedReview(
        covered=covered,
        reviewed_by=tuple(sorted(reviewers)),
        requests=arrival.requests,
        notes=tuple(dict.fromkeys(notes)),
    )
