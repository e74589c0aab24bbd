"""What a policy's severities and exceptions make of findings."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import date
from fnmatch import fnmatchcase
from typing import get_args

from wfgov.model.choices import Severity
from wfgov.policy.findings import Finding
from wfgov.policy.model import Policy
from wfgov.policy.schema import Level, Waiver

ORDER: tuple[Severity, ...] = get_args(Severity)
"""The gravest first."""
_ABOUT_EXCEPTIONS = ("expired-exception", "unused-exception")


def _subject(finding: Finding) -> str:
    """What an exception's `workflow` is matched with. For a host's set-up, that is the file."""
    return finding.workflow or (finding.path if finding.host else "")


def excusable(findings: Iterable[Finding]) -> dict[str, set[str]]:
    """For each rule, the workflows that it has findings on. No exception excuses another."""
    names: dict[str, set[str]] = {}
    for finding in findings:
        if finding.rule not in _ABOUT_EXCEPTIONS:
            names.setdefault(finding.rule, set()).add(_subject(finding))
    return names


def excused(waiver: Waiver, found: Mapping[str, Collection[str]]) -> list[str]:
    """The workflows, of those that are `excusable`, that an exception covers until it ends."""
    names, pattern = found.get(waiver.rule, ()), waiver.workflow
    if set("*?[").isdisjoint(pattern):
        return [pattern] if pattern in names else []
    return [name for name in names if fnmatchcase(name, pattern)]


def graded(
    findings: Iterable[Finding], levels: Mapping[str, Level], waivers: Iterable[Waiver], today: date
) -> Iterator[Finding]:
    """The findings that are neither off nor set aside, each with its severity."""
    findings = list(findings)
    found = excusable(findings)
    current = (x for x in waivers if x.rule in found and x.expires >= today)
    aside = {(x.rule, name) for x in current for name in excused(x, found)}
    for finding in findings:
        level = levels[finding.rule]
        if level != "off" and (finding.rule, _subject(finding)) not in aside:
            yield finding._replace(severity=max(level, finding.ceiling, key=ORDER.index))


def errors(findings: Iterable[Finding], policy: Policy, today: date) -> list[Finding]:
    found = graded(findings, policy.severities, policy.waivers, today)
    return [x for x in found if x.severity == "error"]
