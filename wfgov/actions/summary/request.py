"""A checked change as a pull request's summary: the findings that are news, and what changed."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from wfgov.actions.check import Checked
from wfgov.actions.summary.building import summarise
from wfgov.actions.summary.pictures import Picture, pictures
from wfgov.actions.summary.records import Summary
from wfgov.model.permissions.wording import step_name
from wfgov.model.results.findings import Report
from wfgov.model.setup import wording
from wfgov.policy.check import Verdicts, brought_in

GAIN_RULES = "permission-expansion", "setup-expansion"
"""Their findings repeat the summary's gains, and add who must approve."""


class Request(NamedTuple):
    report: Report
    """Without the warnings and notes that the base has too."""
    known: int
    """How many those are."""
    summary: Summary
    pictures: tuple[Picture, ...] = ()


def request_summary(checked: Checked) -> Request:
    situation, verdicts, findings = checked.situation, checked.verdicts, checked.report.findings
    told = set(_told(verdicts))
    news = tuple(
        replace(x, notes=tuple(note for note in x.notes if note not in told))
        if x.rule in GAIN_RULES
        else x
        for x, is_new in zip(findings, brought_in(situation, verdicts), strict=True)
        if is_new or x.severity == "error"
    )
    trees = situation.base.tree, situation.head.tree
    # A file that does not load in the base either is no news, unless a new finding says so.
    stale = {x.workflow for x in findings} - {x.workflow for x in news}
    changed = [x for x in verdicts.differences if x.old or x.new or x.name not in stale]
    summary = summarise(changed, verdicts.setup, *trees)
    report = replace(checked.report, findings=news)
    return Request(report, len(findings) - len(news), summary, tuple(pictures(changed)))


def _told(verdicts: Verdicts) -> Iterator[str]:
    """The notes of findings that only describe a gain."""
    for found in verdicts.differences:
        for change in found.changes:
            yield from (change.message, change.detail)
            yield from [f"{step_name(change.grant)} {change.detail}"] if change.grant else []
    for gain in verdicts.setup.gains:
        yield from (wording.with_risks(gain), *wording.details(gain))
