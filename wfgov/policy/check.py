"""Judges a change: the policy of the base, applied to what merging would give."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

from wfgov.policy.catalogue import DEFAULT_LEVELS, RULES, Check, T
from wfgov.policy.findings import Finding
from wfgov.policy.grading import ORDER, graded
from wfgov.policy.model import Policy
from wfgov.policy.rules.approval import FOR_REVIEW, NO_POLICY_YET
from wfgov.policy.rules.setup import SetupSides, sides_of
from wfgov.policy.situation import Case, Situation, included_by, pins_of, policies_of, trust_of
from wfgov.workflows.changes import Difference, differences
from wfgov.workflows.revision import Revision

_FIRST = "a first policy cannot approve or waive this: merge the policy first, on its own"


class Verdicts(NamedTuple):
    findings: list[Finding]
    differences: list[Difference]
    unreadable: int
    """How many files could not be analysed."""
    setup: SetupSides
    changed: bool
    """Whether the two sides differ in anything that is judged, attestations aside."""

    @property
    def analysed(self) -> int:
        return sum(found.new is not None for found in self.differences)

    @property
    def failed(self) -> bool:
        return any(finding.severity == "error" for finding in self.findings)


def check(situation: Situation) -> Verdicts:
    """Run every rule of the catalogue on a change. The base's policy must be valid or absent."""
    situation = _with_includes(situation)
    case, compared = _case_of(situation)
    common = _found_under_any_policy(case, compared)
    setup = sides_of(situation.base.setup, situation.head.setup)
    findings = _beyond_adoption(situation)
    for policy in case.trust.policies if case.trust else [None]:
        findings += _judged_by(policy, case, compared, setup, common)
    if case.only_revokes:
        findings = list(_sparing_what_the_base_holds(findings, situation))
    unreadable = sum(not (x.is_stray or x.may_run) for x in case.faulty)
    return Verdicts(
        _gravest_of_each(findings), compared, unreadable, setup, case.changed or bool(setup.changes)
    )


def _with_includes(situation: Situation) -> Situation:
    """Both sides take those files for workflows that the judging policies include."""
    include = included_by(
        policies_of(situation.current or situation.proposed, situation.organisation)
    )
    base, head = (x.including(include) for x in (situation.base, situation.head))
    return situation._replace(base=base, head=head)


def _beyond_adoption(situation: Situation) -> list[Finding]:
    """The errors that a change brings in beside a first policy, which cannot excuse them.

    Nobody has vouched for that policy, so the change is also judged as if there were none.
    """
    if situation.current or situation.organisation or not situation.proposed:
        return []
    if not (situation.is_merge or situation.base.tree.paths):
        return []
    held = set(map(_identity, _errors_with_no_policy(situation._replace(head=situation.base))))
    return [
        finding._replace(
            # A commit may be made; it is the merge that will be stopped.
            severity="error" if situation.is_merge else "warning",
            notes=(*(x for x in finding.notes if x not in (NO_POLICY_YET, FOR_REVIEW)), _FIRST),
        )
        for finding in _errors_with_no_policy(situation)
        if _identity(finding) not in held
    ]


def _errors_with_no_policy(situation: Situation) -> list[Finding]:
    case, compared = _case_of(situation, with_policy=False)
    setup = sides_of(situation.base.setup, situation.head.setup)
    found = _judged_by(None, case, compared, setup, _found_under_any_policy(case, compared))
    return [finding for finding in found if finding.severity == "error"]


def _case_of(situation: Situation, with_policy: bool = True) -> tuple[Case, list[Difference]]:
    """What the rules are given, and each workflow's two sides."""
    base, head = situation.base, situation.head
    trust = trust_of(situation, situation.current or situation.proposed) if with_policy else None
    pins = pins_of(trust.policies if trust else [])
    before, _ = base.revisions(pins)
    after, faulty = head.revisions(pins)
    compared = differences(before, after, faulty)
    # A file that cannot be loaded on either side has a finding of its own.
    edited = any(x.changes for x in compared if x.old or x.new)
    changed = edited or base.policy != head.policy
    only_revokes = bool(trust and not changed and any(x.is_new for x in trust.revocations))
    case = Case(situation, trust, after.values(), faulty, only_revokes, head.title)
    return case._replace(changed=changed), compared


def _found_under_any_policy(case: Case, compared: list[Difference]) -> list[Finding]:
    """The findings of the rules that look at the tree or at a revision, not yet graded."""
    situation = case.situation
    # A commit is not the moment to hear again about files that it leaves alone.
    revisions = [x.new for x in compared if x.new and (x.changes or not situation.staged)]
    return [
        *_run((rule.on_tree for rule in RULES.values()), [situation.head], case),
        *advice_on(revisions, case),
    ]


def advice_on(revisions: Iterable[Revision], case: Case) -> Iterator[Finding]:
    """The findings of the rules that look at a revision alone, not yet graded."""
    checks = [rule.on_revision for rule in RULES.values()]

    def find(revision: Revision) -> tuple[Finding, ...]:
        return tuple(_run(checks, [revision], case))

    for revision in revisions:
        yield from case.situation.head.advice(revision, partial(find, revision))


def _judged_by(
    policy: Policy | None,
    case: Case,
    compared: list[Difference],
    setup: SetupSides,
    common: list[Finding],
) -> Iterator[Finding]:
    """The common findings and those that depend on one policy, graded by it."""
    case, today = case._replace(policy=policy), case.situation.today
    found = [*common, *_run((rule.on_workflow for rule in RULES.values()), compared, case)]
    found += _run((rule.on_setup for rule in RULES.values()), [setup], case)
    if policy is None:
        return graded(found, DEFAULT_LEVELS, (), today)
    for each in _distinct(rule.on_policy for rule in RULES.values()):
        found = [*found, *each(policy, case._replace(found=found))]
    return graded(found, policy.severities, policy.waivers, today)


def _distinct(checks: Iterable[Check[T] | None]) -> list[Check[T]]:
    return [each for each in dict.fromkeys(checks) if each]


def _run(checks: Iterable[Check[T] | None], things: Iterable[T], case: Case) -> list[Finding]:
    distinct = _distinct(checks)
    return [finding for thing in things for each in distinct for finding in each(thing, case)]


def _sparing_what_the_base_holds(
    findings: list[Finding], situation: Situation
) -> Iterator[Finding]:
    """The findings, with the errors that the base already has turned into warnings.

    A revocation must land whatever else is wrong, but must bring no fault in with it.
    """
    held = set(map(_identity, check(situation._replace(head=situation.base)).findings))
    for finding in findings:
        # Revoking a revision can leave its exception with nothing to set aside.
        spared = _identity(finding) in held or finding.rule == "unused-exception"
        yield (
            finding._replace(severity="warning")
            if spared and finding.severity == "error"
            else finding
        )


def brought_in(situation: Situation, verdicts: Verdicts) -> list[bool]:
    """For each finding of a change, whether the base is free of it."""
    if not verdicts.findings:
        return []
    unchanged = situation._replace(head=situation.base, reviews=None)
    case, _ = _case_of(_with_includes(unchanged))
    # The check of a commit leaves out the workflows that it does not edit.
    edited = [x.old for x in verdicts.differences if x.old and x.changes and situation.staged]
    old = advice_on(edited, case)
    held = Counter(map(_wherever, (*old, *check(unchanged).findings)))
    new = []
    for key in map(_wherever, verdicts.findings):
        new.append(held[key] <= 0)
        held[key] -= 1
    return new


def _wherever(finding: Finding) -> object:
    """What stays the same when lines are added above a finding."""
    return finding.rule, finding.path, re.sub(r"\bline \d+", "line", finding.message)


def _identity(finding: Finding) -> object:
    return finding.rule, finding.workflow, finding.path, finding.line, finding.message


def _gravest_of_each(findings: list[Finding]) -> list[Finding]:
    """The findings in order of severity and place, each said once.

    Two policies may report the same thing, and an expansion implies an unapproved revision.
    """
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
