"""A checked change as a pull request's summary: the findings that are news, and what changed."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from wfgov.actions.check import Checked
from wfgov.actions.findings import finding_records
from wfgov.actions.summary.building import summarise
from wfgov.actions.summary.records import Summary
from wfgov.model.permissions.wording import step_name
from wfgov.model.results.findings import Finding, Report
from wfgov.model.setup import wording
from wfgov.policy.check import check

GAIN_RULES = "permission-expansion", "setup-expansion"
"""Their findings repeat the summary's gains, and add who must approve."""


class Request(NamedTuple):
    report: Report
    """Without the warnings and notes that the base has too."""
    known: int
    """How many those are."""
    summary: Summary


def request_summary(checked: Checked) -> Request:
    situation, findings = checked.situation, checked.report.findings
    had: Sequence[Finding] = ()
    if any(x.severity != "error" for x in findings):
        as_it_was = situation._replace(head=situation.base, staged=False, reviews=None)
        had = finding_records(check(as_it_was).findings, situation.base.tree)
    told = set(_told(checked))
    news = tuple(
        replace(x, notes=tuple(note for note in x.notes if note not in told))
        if x.rule in GAIN_RULES
        else x
        for x in _news(findings, had)
    )
    summary = summarise(checked.differences, checked.setup, situation.base.tree, situation.head.tree)
    return Request(replace(checked.report, findings=news), len(findings) - len(news), summary)


def _news(findings: Sequence[Finding], had: Sequence[Finding]) -> Iterator[Finding]:
    """Every error, and each other finding that is one more of its kind than the base has."""
    left, prints = Counter(map(_kind, had)), {x.fingerprint for x in had}
    known = set()
    # Of several alike, those on an unedited line are the old ones.
    for finding in sorted(findings, key=lambda x: x.fingerprint not in prints):
        if finding.severity != "error" and left[_kind(finding)]:
            left[_kind(finding)] -= 1
            known.add(finding.fingerprint)
    return (x for x in findings if x.fingerprint not in known)


def _kind(finding: Finding) -> object:
    message = re.sub(r"\blines? \d+", "", finding.message)
    return finding.rule, finding.severity, finding.workflow, finding.path, message


def _told(checked: Checked) -> Iterator[str]:
    """The notes of findings that only describe a gain."""
    for found in checked.differences:
        for change in found.changes:
            yield from (change.message, change.detail)
            yield from [f"{step_name(change.grant)} {change.detail}"] if change.grant else []
    for gain in checked.setup.gains:
        yield from (wording.with_risks(gain), *wording.details(gain))
