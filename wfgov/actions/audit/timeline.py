"""Each workflow's revisions in order, with who approved them and how they stood on main."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from wfgov.actions.audit.people import signers_behind
from wfgov.actions.audit.policies import Policies
from wfgov.actions.audit.records import AuditedReview
from wfgov.actions.audit.states import Moment, States
from wfgov.actions.audit.walk import Node
from wfgov.attest.bundles import FOLDER
from wfgov.attest.statements import Revocation
from wfgov.policy.covering import DigestOf
from wfgov.policy.trust import Trust
from wfgov.policy.verify import MERGED, Clearance, state_of
from wfgov.workflows.inventory import Key
from wfgov.workflows.revision import Revision

if TYPE_CHECKING:
    from wfgov.actions.audit.reviews import ReviewHistory

_STILL_THERE = "is still there, but no longer loads as this workflow"


@dataclass(eq=False)
class Entry:
    """A revision, at the commit that made it."""

    node: Node
    fingerprint: str
    load: Callable[[str], Revision]
    previous: Entry | None
    approvers: set[str] = field(default_factory=set)
    own_approvers: set[str] = field(default_factory=set)
    models: set[str] = field(default_factory=set)
    arrival: Node | None = None
    """The commit that brought it to the main line."""
    judged_on_main: bool = False
    unapproved: list[tuple[int, int | None]] = field(default_factory=list)
    """From when until when it stood on the main line unapproved or revoked."""
    merged_unsigned: bool = False
    review: AuditedReview | None = None

    @property
    def revision(self) -> Revision:
        return self.load(self.fingerprint)

    def settle(self, time: int) -> None:
        if self.unapproved and self.unapproved[-1][1] is None:
            self.unapproved[-1] = self.unapproved[-1][0], time


class Timeline:
    def __init__(self, states: States, policies: Policies, reviews: ReviewHistory | None) -> None:
        self._states, self._policies, self._reviews = states, policies, reviews
        self.entries: dict[Key, list[Entry]] = {}
        self.events: dict[Key, list[tuple[Node, str, str]]] = {}
        """The commits that deleted a workflow or left it unloadable, with its path and why."""
        self._last: list[dict[Key, Entry]] = []
        for at, state in enumerate(states.all):
            self._last.append(self._advance(state))
            self._judge(at, state)

    def present(self, at: int | None) -> dict[Key, Entry]:
        if at is None:
            return {}
        return {key: self._last[at][key] for key in self._states.all[at].reading.revisions}

    def digests_at(self, node: Node) -> DigestOf:
        return lambda path: self._states.reader.snapshot(node.commit).digest_of(path)

    def holds(self, commit: str, path: str) -> bool:
        return self._states.reader.snapshot(commit).tree.kind(path) is not None

    def _advance(self, state: Moment) -> dict[Key, Entry]:
        node, reading = state.node, state.reading
        parents = [x for x in node.parents if x is not None]
        earlier = [self._states.all[x].reading for x in parents]
        last = {key: x for at in reversed(parents) for key, x in self._last[at].items()}
        # An unloadable file keeps its last revision, for the repair to be compared with.
        found = {key: last[key] for key in reading.broken if key in last}
        for key, mark in reading.revisions.items():
            same = (
                at for at, x in zip(parents, earlier, strict=True) if x.revisions.get(key) == mark
            )
            if (source := next(same, None)) is not None:
                found[key] = self._last[source][key]
            else:
                found[key] = Entry(node, mark, self._states.reader.revision, last.get(key))
                self.entries.setdefault(key, []).append(found[key])
        for key, (path, reason) in reading.broken.items():
            if all(key not in x.broken for x in earlier):
                self.events.setdefault(key, []).append((node, path, reason))
        for key in last.keys() - found.keys():
            if all(x is not None and key in self._last[x] for x in node.parents):
                path = last[key].revision.path
                why = _STILL_THERE if self.holds(node.commit, path) else ""
                self.events.setdefault(key, []).append((node, path, why))
        return found

    def _judge(self, at: int, state: Moment) -> None:
        node, first = state.node, state.node.parents[0]
        before, now = self.present(first), self.present(at)
        if node.on_main:
            for key, entry in before.items():
                if now.get(key) is not entry:
                    entry.settle(node.time)
        names = self._names_attested(at, first)
        due = [
            x
            for key, x in now.items()
            if names is None or key[1] in names or before.get(key) is not x
        ]
        trust = self._policies.trust(at) if due else None
        for entry in due:
            if node.on_main:
                entry.arrival = entry.arrival or node
            if trust:
                self._judge_one(entry, node, trust)

    def _names_attested(self, at: int, first: int | None) -> set[str | None] | None:
        """The workflows whose standing a commit may have changed; None for all of them."""
        if first is None or self._policies.ruling[at] != self._policies.ruling[first]:
            return None
        paths = [x for x in self._states.all[at].node.changes if x.startswith(f"{FOLDER}/")]
        if not paths:
            return set()
        old, new = self._states.bundles(first), self._states.bundles(at)
        touched = [held[x] for held in (old, new) for x in paths if x in held]
        # A revocation goes by content or by key, whichever name it gives.
        if any(x.predicate_type == Revocation.KIND for x in touched):
            return None
        return {x.name for x in touched}

    def state(self, entry: Entry, node: Node, trust: Trust | None) -> Clearance:
        """Under `[reviews]` the main line settles a revision, unless the forge shows no review."""
        if trust:
            trust.is_merged = lambda _: node.on_main and self._is_settled(entry)
        state = state_of(entry.revision, trust, self.digests_at(node))
        if state.summary == MERGED and entry.review:
            return state._replace(
                summary="reviewed" if entry.review.reviewed_by else "needs no approval"
            )
        return state

    def _is_settled(self, entry: Entry) -> bool:
        entry.merged_unsigned = True
        if self._reviews and entry.arrival and entry.review is None:
            before = entry.previous
            while before and not before.arrival:
                before = before.previous
            gap = bool(before and before.review and not before.review.covered)
            entry.review = self._reviews.of_revision(entry.revision, entry.arrival.commit, gap)
        return entry.review is None or entry.review.covered

    def _judge_one(self, entry: Entry, node: Node, trust: Trust) -> None:
        digest_of = self.digests_at(node)
        state = self.state(entry, node, trust)
        # Once it is on the main line, what a side branch holds says nothing more of it.
        if state.approvers and (node.on_main or entry.arrival is None):
            entry.approvers.update(state.approvers)
            entry.own_approvers |= signers_behind(entry.node, trust) & {*state.approvers}
            signed = (x.predicate for x, _ in trust.approvals_of(entry.revision, digest_of))
            entry.models.update(x.authoring_model for x in signed if x.authoring_model)
        if node.on_main:
            entry.judged_on_main = True
            if state.objection is None:
                entry.settle(node.time)
            elif not entry.unapproved or entry.unapproved[-1][1] is not None:
                entry.unapproved.append((node.time, None))
