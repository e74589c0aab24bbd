"""What a change is judged from: its two sides, the policies over it, and the date."""

from collections.abc import Iterable
from datetime import date
from typing import NamedTuple

from wfgov.attest.bundles import Bundle
from wfgov.policy.model import Policy, under
from wfgov.policy.snapshot import Snapshot
from wfgov.policy.trust import History, Record, Trust


class Organisation(NamedTuple):
    """The policy and the attestations of a governance repository."""

    policy: Policy
    record: Record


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


def policies_of(
    own: Policy | None, organisation: Organisation | None, merged: bool = True
) -> list[Policy]:
    """The policies that judge a repository, the organisation's first."""
    return under(organisation.policy, own, merged) if organisation else [own] if own else []


def pins_of(policies: list[Policy]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(pattern for policy in policies for pattern in policy.pins))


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
