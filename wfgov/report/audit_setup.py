"""The set-up's part of an audit, in words that the text and the page share."""

from __future__ import annotations

from wfgov.actions.audit.answers import forges_word
from wfgov.actions.audit.records import AuditedSetup, AuditedSetupChange
from wfgov.model.permissions.wording import counted, listed
from wfgov.model.setup import KINDS
from wfgov.model.setup.wording import NOUNS, RISK_WORDS
from wfgov.support.grouping import grouped


def holdings(setup: AuditedSetup) -> str:
    """A count of each kind of power, and then of the risks."""
    kinds = grouped(setup.powers, lambda x: x.kind)
    counts = listed([counted(len(kinds[x]), NOUNS[x]) for x in KINDS if x in kinds])
    risks = [
        f"{worst.value} {RISK_WORDS[risk]}"
        for risk in ("bypass", "gate-off", "any-command")
        for worst in [x for x in setup.powers if risk in x.risks][:1]
    ]
    return "; ".join([counts, *risks]) if kinds else "none now"


def past(setup: AuditedSetup) -> str:
    gains = sum(x.effect == "expanded" for x in setup.changes)
    lacking = f", {len(setup.unapproved):,} not approved" if setup.unapproved else ""
    if merged := sum(x.state == "merged, not signed" for x in setup.changes):
        lacking += f", {merged:,} merged, not signed"
    said = f"changed in {counted(len(setup.history), 'commit')}: {counted(gains, 'gain')}{lacking}"
    if setup.unread_commits:
        said += f" (--setup-history also reads the first {setup.unread_commits:,} commits)"
    return said


def approval(change: AuditedSetupChange) -> str:
    """How a gain stands. Empty where there is nothing to say."""
    own = change.self_approved_by
    names = listed([f"{x} (its author)" if x in own else x for x in change.approved_by])
    if change.state == "approved":
        return f"approved by {names}" + (", in a later commit" if change.approved_late else "")
    said: list[str] = [x for x in ("not approved", "merged, not signed") if x == change.state]
    said += [forges_word(change.review)] if change.review else []
    return "; ".join([*said, f"signed by {names}"] if change.approved_by else said)
