"""What a change is judged from: its two sides, the policies over it, and the date."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import date
from operator import attrgetter
from typing import TYPE_CHECKING, NamedTuple

from wfgov.attest.bundles import Bundle
from wfgov.policy.findings import Finding
from wfgov.policy.model import Policy, PolicyError, under
from wfgov.policy.snapshot import Snapshot
from wfgov.policy.trust import History, Record, Trust
from wfgov.workflows.registry import Candidate
from wfgov.workflows.revision import Revision

if TYPE_CHECKING:
    from wfgov.policy.reviews import Reviews


class Organisation(NamedTuple):
    """The policy and the attestations of a governance repository."""

    policy: Policy
    record: Record
    tracked: str | None = None
    """The path that names it in the repository, if it is read from the base."""
    option: str = ""
    """For a tracked one: what names it on a command line in the current folder."""


class Situation(NamedTuple):
    """A change to judge: the base, and what merging would give."""

    base: Snapshot
    head: Snapshot
    history: History
    today: date
    organisation: Organisation | None = None
    staged: bool = False
    author: str | None = None
    sign_with: str = ""
    """What a signer adds to `wfgov sign` to reach this change from their own clone."""
    sign_against: str = ""
    """What they add to `wfgov sign --setup`, if the base is not the default branch."""
    is_merge: bool = False
    """The base is the target of a merge or a push, and not just the commit before."""
    base_commit: str | None = None
    reviews: Reviews | None = None
    """None unless the forge may be asked."""

    @property
    def current(self) -> Policy | None:
        """The base's own policy, which must be valid or absent."""
        assert not isinstance(self.base.policy, PolicyError)
        return self.base.policy

    @property
    def proposed(self) -> Policy | None:
        """The policy that merging would give, if there is a valid one."""
        return self.head.policy if isinstance(self.head.policy, Policy) else None

    @property
    def adopting(self) -> bool:
        """Whether the change brings a first policy under an organisation's.

        The new policy's signers cannot approve yet.
        """
        return bool(self.organisation and self.proposed and not self.current)


class Case(NamedTuple):
    """What every rule is given, besides the thing that it looks at."""

    situation: Situation
    trust: Trust | None
    """None if there is no policy at all."""
    revisions: Collection[Revision]
    """The workflows that would run after merging."""
    faulty: list[Candidate]
    """The files that something would be wrong with."""
    only_revokes: bool = False
    """The change does nothing but add revocations, which must always be able to land."""
    title_of: Callable[[Revision], str] = attrgetter("name")
    """What to call a workflow on a command line."""
    policy: Policy | None = None
    """For `on_workflow` and `on_policy`: the one that judges now. An organisation adds a second."""
    found: Sequence[Finding] = ()
    """For `on_policy`: what has been found so far, before any exception is applied."""
    changed: bool = False
    """Whether the two sides differ in anything that is judged, attestations aside."""


def policies_of(
    own: Policy | None, organisation: Organisation | None, merged: bool = True
) -> list[Policy]:
    """The policies that judge a repository, the organisation's first."""
    return under(organisation.policy, own, merged) if organisation else [own] if own else []


def pins_of(policies: list[Policy]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(pattern for policy in policies for pattern in policy.pins))


def included_by(policies: list[Policy]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(pattern for policy in policies for pattern in policy.include))


def trust_of(situation: Situation, own: Policy | None, also: Iterable[Bundle] = ()) -> Trust | None:
    """The signers and attestations that count under `own`. None if there is no policy at all."""
    organisation = situation.organisation
    policies = policies_of(own, organisation, merged=situation.base.policy is not None)
    if not policies:
        return None
    record = Record(situation.base.bundles, situation.history)
    return Trust(
        policies, record, [*situation.head.bundles, *also], organisation and organisation.record
    )
