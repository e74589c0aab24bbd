"""What a policy's severities and exceptions make of findings."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from datetime import date
from fnmatch import fnmatchcase
from typing import cast, get_args

from wfgov.model.choices import Severity
from wfgov.policy.catalogue import RULES
from wfgov.policy.findings import Finding
from wfgov.policy.model import Policy
from wfgov.policy.schema import Waiver

ORDER: tuple[Severity, ...] = get_args(Severity)


def fits(waiver: Waiver, finding: Finding) -> bool:
    return waiver.rule == finding.rule and fnmatchcase(finding.workflow or "", waiver.workflow)


def graded(findings: Iterable[Finding], policy: Policy | None, today: date) -> Iterator[Finding]:
    waivers = [x for x in policy.waivers if x.expires >= today] if policy else []
    for finding in findings:
        level = policy.severities[finding.rule] if policy else RULES[finding.rule].default
        if level != "off" and not any(fits(x, finding) for x in waivers):
            yield finding._replace(
                severity=max(cast(Severity, level), finding.ceiling, key=ORDER.index)
            )


def errors(findings: Iterable[Finding], policy: Policy, today: date) -> list[Finding]:
    return [x for x in graded(findings, policy, today) if x.severity == "error"]
