"""The main line's changes of set-up, with who approved each gain."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, NamedTuple

from wfgov.actions.audit.people import signers_behind
from wfgov.actions.audit.policies import Policies
from wfgov.actions.audit.records import AuditedReview, GainState
from wfgov.actions.audit.setup_reading import STRETCH, Described, SetupReader
from wfgov.actions.audit.source import Source
from wfgov.actions.audit.states import States
from wfgov.actions.audit.walk import Node, nodes_of
from wfgov.attest.bundles import FOLDER, Bundle
from wfgov.model.kinds import Kind
from wfgov.model.setup import SetupPower
from wfgov.model.setup.diff import SetupChange
from wfgov.policy.trust import Trust
from wfgov.support.grouping import grouped

if TYPE_CHECKING:
    from wfgov.actions.audit.reviews import ReviewHistory

_GAIN_ID = re.compile(rb"[0-9a-f]{64}")
_LATEST = 100


class _Base(NamedTuple):
    """A commit of the main line, and its place among the states."""

    commit: str | None
    at: int | None


@dataclass(eq=False)
class Judged:
    """One change of the set-up, at the commit that brought it to the main line."""

    described: Described
    node: Node
    base: _Base
    forms: list[SetupChange]
    """What an approval may list: the change, or it joined to unapproved ones that it replaces."""
    state: GainState | None = None
    approvers: set[str] = field(default_factory=set)
    own_approvers: set[str] = field(default_factory=set)
    late: bool = False
    reviews_counted: bool = False
    review: AuditedReview | None = None

    @cached_property
    def ids(self) -> set[str]:
        return {each for form in self.forms for each in form.gain_ids}


def _identity(power: SetupPower | None) -> object:
    return power and (power.scope, power.holder, power.kind, power.name, power.digest)


def _needless(main_line: list[str], states: States) -> int:
    """How many commits come before both the first policy and the latest ones.

    None of them can lack an approval, and a busy marketplace has thousands that are slow to read.
    """
    governed = {state.node.commit for state in states.all if state.policy}
    first = next((at for at, commit in enumerate(main_line) if commit in governed), len(main_line))
    return max(0, min(first, len(main_line) - _LATEST)) // STRETCH * STRETCH


class SetupHistory:
    def __init__(self, source: Source, states: States, policies: Policies, is_whole: bool) -> None:
        self._source, self._states, self._policies = source, states, policies
        self._reader = SetupReader(source)
        self._authors = lru_cache(64)(self._find_authors)
        self._ids: dict[bytes, frozenset[str]] = {}
        self.commits: list[tuple[Node, list[Judged]]] = []
        self._waiting: list[Judged] = []
        """The gains that lack approval, and that no later commit has undone."""
        main_line = source.git.log("--first-parent", source.main)[::-1] if source.main else []
        self.unread = 0 if is_whole else _needless(main_line, states)
        """How many commits are passed over at the start."""
        changes = self._reader.changes(main_line, self.unread)
        nodes = nodes_of(source, changes)
        places = {state.node.commit: at for at, state in enumerate(states.all)}
        base = _Base(None, None)
        for commit in main_line:
            now = _Base(commit, places.get(commit, base.at))
            arrived = [Judged(x, nodes[commit], base, [x.change]) for x in changes.get(commit, ())]
            if arrived:
                self.commits.append((nodes[commit], arrived))
                self._drop_undone(arrived)
            gains = [x for x in arrived if x.described.change.is_gain]
            self._judge(gains, base, now)
            if self._waiting and commit in places:
                self._judge(self._listed_at(places[commit]), base, now)
            if gains or commit in places:
                self._waiting = [x for x in (*self._waiting, *gains) if x.state == "not approved"]
            base = now
        self.setup = self._reader.at(source.main)
        """At the main line's tip."""

    def settle(self, reviews: ReviewHistory | None) -> None:
        """Judge what came in unsigned while reviews counted. Only the forge can tell more."""
        for gain in (x for _, arrived in self.commits for x in arrived):
            if gain.state != "not approved" or not gain.reviews_counted:
                continue
            if reviews is None:
                gain.state = "merged, not signed"
                continue
            asked = (reviews.of_gain(x, gain.node.commit) for x in gain.forms if x.is_gain)
            gain.review = max(asked, key=lambda x: x.covered)
            gain.state = "reviewed" if gain.review.covered else "not approved"

    def _drop_undone(self, arrived: list[Judged]) -> None:
        """A gain waits only while it stands, or an approval of regaining it would cover both."""
        gone = {_identity(x.described.change.old): x for x in arrived}
        came = {_identity(x.described.change.new) for x in arrived}
        standing = []
        for gain in self._waiting:
            old, new = gain.described.change.old, gain.described.change.new
            if new and (successor := gone.get(_identity(new))):
                # A branch is signed as a whole, so its approval starts where its first gain did.
                change = successor.described.change
                successor.forms += [change._replace(old=x.old) for x in gain.forms]
            elif new or _identity(old) not in came:
                standing.append(gain)
        self._waiting = standing

    def _listed_at(self, at: int) -> list[Judged]:
        """The waiting gains that a commit's new attestations mention. No other can be approved."""
        paths = [x for x in self._states.all[at].node.changes if x.startswith(f"{FOLDER}/")]
        held = self._states.bundles(at) if paths else {}
        listed = {each for x in paths if x in held for each in self._ids_in(held[x])}
        return [gain for gain in self._waiting if not listed.isdisjoint(gain.ids)] if listed else []

    def _ids_in(self, bundle: Bundle) -> frozenset[str]:
        """The gains that an attestation may list. Nothing is verified yet."""
        if bundle.predicate_type != Kind.SETUP:
            return frozenset()
        if bundle.payload not in self._ids:
            self._ids[bundle.payload] = frozenset(
                map(bytes.decode, _GAIN_ID.findall(bundle.payload))
            )
        return self._ids[bundle.payload]

    def _bearing_on(self, ids: set[str], at: int | None) -> list[Bundle]:
        """Without the approvals of other gains, which every commit would verify again."""
        return [
            x
            for x in self._states.bundles(at).values()
            if x.predicate_type != Kind.SETUP or not ids.isdisjoint(self._ids_in(x))
        ]

    def _judge(self, gains: list[Judged], base: _Base, now: _Base) -> None:
        """Judge each gain as `check` would: from its own base, with the approvals held `now`."""
        for start, members in grouped(gains, lambda x: x.base).items():
            ids = {each for gain in members for each in gain.ids}
            held, added = (self._bearing_on(ids, x.at) for x in (start, now))
            trust = self._policies.trust_in_change(base.at, start.commit, held, added)
            for gain in members:
                if trust is None:
                    gain.state = "no policy"
                else:
                    self._judge_one(gain, trust, late=start != base)

    def _judge_one(self, gain: Judged, trust: Trust, late: bool) -> None:
        proposed = self._reader.at(gain.node.commit)
        binding = [x for x in trust.policies if x.require != "nothing"]
        gain.state = "not approved" if binding else "not required"
        if not late:
            gain.reviews_counted = trust.policies[0].reviews is not None
        for form in (x for x in gain.forms if x.is_gain):
            found = [trust.setup_standing(x, form, proposed) for x in binding or trust.policies]
            gain.approvers.update(name for x in found for name in x.approvers)
            if all(x.approved for x in found):
                gain.state, gain.late = "approved", late
        if gain.approvers:
            authors = self._authors(gain.base.commit, gain.node.commit, gain.described.record.path)
            behind = {name for x in authors or [gain.node] for name in signers_behind(x, trust)}
            gain.own_approvers = behind & gain.approvers

    def _find_authors(self, base: str | None, commit: str, path: str) -> list[Node]:
        """The commits that wrote a file on the way in. Whoever merges them is not their author."""
        span = f"{base}..{commit}" if base else commit
        commits = self._source.git.log("--no-merges", span, "--", path)
        return list(nodes_of(self._source, commits).values())
