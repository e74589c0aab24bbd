"""Rules on a policy's settings and exceptions, and on what a new policy will bring."""

from __future__ import annotations

from collections.abc import Iterator
from fnmatch import fnmatchcase

from wfgov.policy.findings import Finding
from wfgov.policy.grading import errors, excusable, excused
from wfgov.policy.model import POLICY_PATH, Policy
from wfgov.policy.rules import approval, limits
from wfgov.policy.situation import Case, Situation, included_by, pins_of, trust_of
from wfgov.policy.snapshot import Snapshot
from wfgov.support.patterns import matching
from wfgov.workflows.changes import Difference


def unused(policy: Policy, case: Case) -> Iterator[Finding]:
    """Pins and limits of the proposed policy that match nothing, as a misspelt one does."""
    head, proposed = case.situation.head, case.situation.proposed
    if proposed is None or policy.is_organisations or case.situation.staged:
        return
    for pin in proposed.written_pins:
        if not matching(head.tree.paths, (pin,)):
            yield Finding("unused-setting", f"the pin {pin} matches no file", POLICY_PATH)
    for pattern in proposed.include:
        if not matching(head.tree.paths, (pattern,)):
            yield Finding("unused-setting", f"{pattern} in include matches no file", POLICY_PATH)
    names = {x.name for x in head.candidates if head.owns(x) and not x.is_stray}
    for pattern in proposed.limits.workflow:
        if not any(fnmatchcase(name, pattern) for name in names):
            message = f"the limits for {pattern} match no workflow"
            yield Finding("unused-setting", message, POLICY_PATH)


def stale_exceptions(policy: Policy, case: Case) -> Iterator[Finding]:
    """Exceptions that have ended or set nothing aside, and that the change does not remove."""
    if policy.is_organisations:
        return
    situation, proposed = case.situation, case.situation.proposed
    kept, found = set((proposed or policy).waivers), excusable(case.found)
    for waiver in policy.waivers:
        if waiver not in kept:
            continue
        what = f"the exception to {waiver.rule} for {waiver.workflow}"
        if waiver.expires < situation.today:
            yield Finding("expired-exception", f"{what} ended on {waiver.expires}", POLICY_PATH)
        elif not situation.staged and not excused(waiver, found):
            yield Finding("unused-exception", f"{what} sets nothing aside", POLICY_PATH)


def errors_after_merge(head: Snapshot, case: Case) -> Iterator[Finding]:
    """What a new policy will hold against workflows, and the old one does not."""
    situation = case.situation
    old, new = situation.current, situation.proposed
    if new is None or new == old or not (old or situation.adopting):
        return
    merged = situation._replace(base=head, staged=False)
    already = {(x.rule, x.workflow, x.path, x.line) for x in _standing_errors(merged, old)}
    for finding in _standing_errors(merged, new):
        if (finding.rule, finding.workflow, finding.path, finding.line) not in already:
            message = f"under the new policy, {finding.message}"
            yield finding._replace(rule="unapproved-after-merge", message=message)


def _standing_errors(merged: Situation, own: Policy | None) -> Iterator[Finding]:
    """The errors of approval and limits that a policy finds in a tree that nobody changes."""
    trust = trust_of(merged, own)
    assert trust
    head = merged.head.including(included_by(trust.policies))
    revisions, faulty = head.revisions(pins_of(trust.policies))
    for revision in revisions.values():
        same = Difference(*revision.key, revision, revision, [])
        for policy in trust.policies:
            case = Case(merged, trust, revisions.values(), faulty, policy=policy)
            found = *approval.unapproved_or_revoked(same, case), *limits.over_the_limits(same, case)
            yield from errors(found, policy, merged.today)
