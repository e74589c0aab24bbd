"""What a policy's severities and exceptions make of findings."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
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


def fits(waiver: Waiver, finding: Finding) -> bool:
    """Whether an exception sets a finding aside, if it has not ended. None excuses another."""
    return (
        waiver.rule == finding.rule
        and waiver.rule not in _ABOUT_EXCEPTIONS
        and fnmatchcase(finding.workflow or "", waiver.workflow)
    )


def graded(
    findings: Iterable[Finding], levels: Mapping[str, Level], waivers: Iterable[Waiver], today: date
) -> Iterator[Finding]:
    """The findings that are neither off nor set aside, each with its severity."""
    current = [x for x in waivers if x.expires >= today]
    for finding in findings:
        level = levels[finding.rule]
        if level != "off" and not any(fits(x, finding) for x in current):
            yield finding._replace(severity=max(level, finding.ceiling, key=ORDER.index))


def errors(findings: Iterable[Finding], policy: Policy, today: date) -> list[Finding]:
    found = graded(findings, policy.severities, policy.waivers, today)
    return [x for x in found if x.severity == "error"]
