"""The set-up: gains that lack approval, and powers that are revoked or forbidden."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from wfgov.model.setup import Setup, SetupPower
from wfgov.policy.findings import Finding
from wfgov.policy.model import Policy
from wfgov.policy.rules.approval import FOR_REVIEW, NO_POLICY_YET, awaits_review, what_is_missing
from wfgov.policy.situation import Case
from wfgov.policy.trust import Trust
from wfgov.support.grouping import grouped

if TYPE_CHECKING:
    from wfgov.model.setup.diff import SetupChange

_LISTED_TOGETHER = frozenset(
    {"allow", "deny", "ask", "env", "folder", "sandbox", "restriction", "setting", "unknown"}
)
"""Kinds that come in long lists. A file gets one finding for each of them."""


class SetupSides(NamedTuple):
    """The set-up before and after a change."""

    old: Setup
    new: Setup
    changes: list[SetupChange]

    @property
    def gains(self) -> list[SetupChange]:
        return [change for change in self.changes if change.is_gain]


def sides_of(old: Setup, new: Setup) -> SetupSides:
    if old is new or old == new:
        return SetupSides(old, new, [])
    # Most commits leave the set-up alone, and the hook then need not load the comparison.
    from wfgov.model.setup.diff import compare_setups

    return SetupSides(old, new, compare_setups(old, new))


def _about(power: SetupPower, rule: str, message: str, *notes: str) -> Finding:
    # The line could hold a secret, so it is not quoted.
    return Finding(
        rule, message, power.path, power.line, host=power.host, notes=notes, quoted=False
    )


def unapproved_gains(sides: SetupSides, case: Case) -> Iterator[Finding]:
    """What the set-up gains without the approvals that `case.policy` wants."""
    lacking = [(x, notes) for x in sides.gains if (notes := _what_it_lacks(x, sides, case))]
    if not lacking:
        return
    from wfgov.model.setup import wording

    def group(entry: tuple[SetupChange, tuple[str, ...]]) -> object:
        gain, notes = entry
        power = gain.power
        together = power.kind in _LISTED_TOGETHER
        return (power.path, power.kind, wording.verb(gain), notes) if together else entry

    is_advice = awaits_review(case) or (
        case.policy is not None and case.policy.require == "nothing"
    )
    shown: list[list[str]] = []
    for members in grouped(lacking, group).values():
        gains, missing = [gain for gain, _ in members], members[0][1]
        said = [*wording.details(gains[0])] if len(gains) == 1 else wording.each_of(gains)
        notes = *said, *missing, *[FOR_REVIEW] * (case.situation.staged and not is_advice)
        if (lines := _drift(gains[0], sides, case)) not in shown:
            shown.append(lines)
            notes = *notes, *lines
        message = wording.headline(gains, sides.new)
        finding = _about(gains[0].power, "setup-expansion", message, *notes)
        yield finding._replace(line=gains[0].line, ceiling="warning" if is_advice else "error")


def _drift(gain: SetupChange, sides: SetupSides, case: Case) -> list[str]:
    """How the gain's plugin differs from one that is approved by content."""
    if not (case.trust and case.trust.copy_approvals()):
        return []
    from wfgov.policy.drift import of_plugin

    return of_plugin(gain, sides.new, case.trust)


def _what_it_lacks(gain: SetupChange, sides: SetupSides, case: Case) -> tuple[str, ...]:
    if case.trust is None or case.policy is None:
        return (NO_POLICY_YET,)
    situation = case.situation
    standing = case.trust.setup_standing(case.policy, gain, sides.new, situation.author)
    if case.policy.reviews:
        from wfgov.policy.reviews import gain_subject, with_reviews

        subject = gain_subject(gain, case.policy)
        standing = with_reviews(standing, subject, case.policy, case.trust, situation.reviews)
    command = f"wfgov sign --setup{situation.sign_with}{situation.sign_against}"
    return () if standing.approved else what_is_missing(standing, command)


def revoked_powers(sides: SetupSides, case: Case) -> Iterator[Finding]:
    return revoked(sides.new, case.trust, sides.old) if case.trust else iter(())


def revoked(setup: Setup, trust: Trust, before: Setup | None = None) -> Iterator[Finding]:
    """The powers that are revoked. A new revocation of one that `before` holds must still land."""
    if not trust.revocations:
        return
    from wfgov.model.setup.wording import NOUNS

    held = {x.digest for x in before.powers} if before else set()
    for power in setup.powers:
        if power.grants and (found := trust.revocation_of_power(power)):
            why = f"was revoked by {found.revoker}: {found.revocation.reason}"
            message = f"the {NOUNS[power.kind]} {power.value} {why}"
            finding = _about(power, "revoked-revision", message, "remove it from the set-up")
            lands = found.is_new and power.digest in held
            yield finding._replace(ceiling="warning" if lands else "error")


def over_the_limits(sides: SetupSides, case: Case) -> Iterator[Finding]:
    return forbidden(sides.new, case.policy) if case.policy else iter(())


def forbidden(setup: Setup, policy: Policy) -> Iterator[Finding]:
    """The powers that a policy's `[setup]` table does not allow, whoever approves them."""
    for power in setup.powers:
        if power.grants and (why := _objection(power, policy)):
            from wfgov.model.setup.wording import NOUNS

            yield _about(power, "forbidden-setup", f"{NOUNS[power.kind]} {power.value}: {why}")


def _objection(power: SetupPower, policy: Policy) -> str | None:
    limits = policy.setup
    for word in limits.forbid or ():
        if word == power.kind or word in power.held_risks:
            return f'the policy forbids "{word}"'
    lists = {"server": limits.servers, "marketplace": limits.marketplaces}
    patterns = lists.get(power.kind)
    if patterns is None:
        return None
    # Few policies have such a list, and the hook then need not load this.
    from wfgov.policy.sources import is_listed

    if any(is_listed(power.source, x) for x in patterns):
        return None
    return f'setup.{power.kind}s in the policy does not list "{power.source}"'
