"""Judges a change: the policy of the base, applied to what merging would give."""

from collections.abc import Iterator
from typing import NamedTuple

from wfgov.policy.findings import Finding
from wfgov.policy.grading import ORDER, errors, fits, graded
from wfgov.policy.model import POLICY_PATH, Policy, PolicyError
from wfgov.policy.rules import approval, attestations, files, limits, recall
from wfgov.policy.rules.approval import Case
from wfgov.policy.schema import Waiver
from wfgov.policy.situation import Situation, pins_of, trust_of
from wfgov.workflows.changes import Difference, differences


class Verdicts(NamedTuple):
    findings: list[Finding]
    differences: list[Difference]
    unreadable: int
    """How many files could not be analysed."""

    @property
    def analysed(self) -> int:
        return sum(found.new is not None for found in self.differences)

    @property
    def failed(self) -> bool:
        return any(finding.severity == "error" for finding in self.findings)


def check(situation: Situation) -> Verdicts:
    """The base's policy must be valid or absent."""
    base, head = situation.base, situation.head
    assert not isinstance(base.policy, PolicyError)
    proposed = head.policy if isinstance(head.policy, Policy) else None
    trust = trust_of(situation, base.policy or proposed)
    policies = trust.policies if trust else []
    pins = pins_of(policies)
    before, _ = base.revisions(pins)
    after, faulty = head.revisions(pins)
    compared = differences(before, after, faulty)
    # A file that cannot be loaded on either side has a finding of its own.
    edited = any(x.changes for x in compared if x.old or x.new)
    changed = edited or base.policy != head.policy
    revoking = bool(trust and not changed and any(x.is_new for x in trust.revocations))
    adopting = bool(situation.organisation and proposed and not base.policy)
    case = Case(
        trust,
        head.digest_of,
        situation.staged,
        revoking,
        situation.author,
        situation.sign_with,
        adopting,
        titles=head.titles,
    )

    common = [
        *files.registry_faults(faulty, after.values()),
        *attestations.policy_change(base.policy, head.policy, trust, situation.staged),
        *files.uncovered_changes(base, head, after.values()),
    ]
    if trust:
        common += attestations.integrity(base, head, trust, proposed)
    if proposed and (base.policy or adopting) and base.policy != proposed:
        common += _after_merge(situation, base.policy, proposed)
    # A commit is not the moment to hear again about files that it leaves alone.
    for revision in (x.new for x in compared if x.new and (x.changes or not situation.staged)):
        from wfgov.policy.rules import prose, steps

        common += (*steps.findings(revision), *prose.findings(revision))

    findings: list[Finding] = []
    judges: list[Policy | None] = [*policies] or [None]
    for policy in judges:
        own = [*common]
        for found in compared:
            own += approval.findings(found, policy, case)
            if found.new and policy:
                own += limits.findings(found.new, policy)
                own += recall.findings(found.new, policy, trust) if trust else ()
        if proposed and policy and not (policy.is_organisations or situation.staged):
            from wfgov.policy.rules import settings

            own += settings.unused(proposed, head)
        findings += _graded(own, policy, situation)
    if revoking:
        findings = list(_sparing_what_the_base_holds(findings, situation))
    return Verdicts(
        _gravest_of_each(findings), compared, sum(not (x.is_stray or x.may_run) for x in faulty)
    )


def _sparing_what_the_base_holds(
    findings: list[Finding], situation: Situation
) -> Iterator[Finding]:
    """A revocation must land whatever else is wrong, but must bring no fault in with it."""
    held = set(map(_identity, check(situation._replace(head=situation.base)).findings))
    for finding in findings:
        # Revoking a revision can leave its exception with nothing to set aside.
        spared = _identity(finding) in held or finding.rule == "unused-exception"
        yield (
            finding._replace(severity="warning")
            if spared and finding.severity == "error"
            else finding
        )


def _after_merge(situation: Situation, old: Policy | None, proposed: Policy) -> Iterator[Finding]:
    """What the new policy will hold against workflows, and the old one does not."""
    merged = situation._replace(base=situation.head)
    already = {(x.rule, x.workflow, x.path, x.line) for x in _standing_errors(merged, old)}
    for finding in _standing_errors(merged, proposed):
        if (finding.rule, finding.workflow, finding.path, finding.line) not in already:
            message = f"under the new policy, {finding.message}"
            yield finding._replace(rule="unapproved-after-merge", message=message)


def _standing_errors(merged: Situation, own: Policy | None) -> Iterator[Finding]:
    trust = trust_of(merged, own)
    assert trust
    case = Case(trust, merged.head.digest_of)
    for revision in merged.head.revisions(pins_of(trust.policies))[0].values():
        same = Difference(*revision.key, revision, revision, [])
        for policy in trust.policies:
            found = [*approval.findings(same, policy, case), *limits.findings(revision, policy)]
            yield from errors(found, policy, merged.today)


def _graded(
    findings: list[Finding], policy: Policy | None, situation: Situation
) -> Iterator[Finding]:
    yield from graded(findings, policy, situation.today)
    if policy and not policy.is_organisations:
        for waiver in policy.waivers:
            stale = _stale(waiver, any(fits(waiver, x) for x in findings), situation)
            yield from graded(stale, policy._replace(waivers=()), situation.today)


def _stale(waiver: Waiver, used: bool, situation: Situation) -> Iterator[Finding]:
    what = f"the exception to {waiver.rule} for {waiver.workflow}"
    proposed = situation.head.policy
    if isinstance(proposed, Policy) and waiver not in proposed.waivers:
        return
    if waiver.expires < situation.today:
        yield Finding("expired-exception", f"{what} ended on {waiver.expires}", POLICY_PATH)
    elif not used and not situation.staged:
        yield Finding("unused-exception", f"{what} sets nothing aside", POLICY_PATH)


def _identity(finding: Finding) -> object:
    return finding.rule, finding.workflow, finding.path, finding.line, finding.message


def _gravest_of_each(findings: list[Finding]) -> list[Finding]:
    """Two policies may report the same thing, and an expansion implies an unapproved revision."""
    unique: dict[object, Finding] = {}
    expanded = {(x.host, x.workflow): x for x in findings if x.rule == "permission-expansion"}
    for finding in sorted(findings, key=lambda x: (ORDER.index(x.severity), x.path, x.line)):
        louder = (
            expanded.get((finding.host, finding.workflow))
            if finding.rule == "unapproved-revision"
            else None
        )
        if not louder or ORDER.index(louder.severity) > ORDER.index(finding.severity):
            unique.setdefault(_identity(finding), finding)
    return list(unique.values())
