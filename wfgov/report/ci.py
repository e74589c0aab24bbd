"""Findings for CI systems: SARIF 2.1.0, GitHub's annotations and GitLab's Code Quality."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from urllib.parse import quote

from wfgov import __version__
from wfgov.model.results.findings import Finding
from wfgov.policy.catalogue import RULES
from wfgov.report.data import Json
from wfgov.report.findings import headline
from wfgov.report.terminal import clean

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_MAX_MESSAGE = 2000
_GITLAB = {"error": "critical", "warning": "minor", "note": "info"}


def _text(finding: Finding) -> list[str]:
    return [clean(part) for part in (headline(finding), *finding.notes)]


def _sarif_message(finding: Finding) -> str:
    """The text, escaped: in SARIF, brackets make links and braces make placeholders."""
    text = "\n".join(_text(finding))[: _MAX_MESSAGE // 2]
    return re.sub(r"[\\\[\]]", r"\\\g<0>", text).replace("{", "{{").replace("}", "}}")


def sarif(findings: Sequence[Finding]) -> Json:
    ids = sorted({finding.rule for finding in findings})
    rules = [
        {
            "id": rule,
            "name": rule.title().replace("-", ""),
            "shortDescription": {"text": RULES[rule].summary},
            "fullDescription": {"text": f"{RULES[rule].summary}."},
            "help": {"text": f"For the reason and the fix, run: wfgov explain {rule}"},
            "properties": {"tags": ["security"]},
        }
        for rule in ids
    ]
    results = [
        {
            "ruleId": finding.rule,
            "ruleIndex": ids.index(finding.rule),
            "level": finding.severity,
            "message": {"text": _sarif_message(finding)},
            "locations": [
                {
                    "physicalLocation": {
                        "artifactLocation": {"uri": quote(finding.path, errors="surrogateescape")},
                        "region": {"startLine": finding.line, "startColumn": finding.column or 1},
                    }
                }
            ],
            "partialFingerprints": {"primaryLocationLineHash": finding.fingerprint},
        }
        for finding in findings
    ]
    driver = {
        "name": "wfgov",
        "version": __version__,
        "semanticVersion": __version__,
        "rules": rules,
    }
    run = {"tool": {"driver": driver}, "columnKind": "unicodeCodePoints", "results": results}
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def github(findings: Sequence[Finding]) -> Iterator[str]:
    def data(text: str) -> str:
        return text.replace("%", "%25").replace("\n", "%0A")

    def field(text: str) -> str:
        return data(clean(text)).replace(":", "%3A").replace(",", "%2C")

    for finding in findings:
        level = "notice" if finding.severity == "note" else finding.severity
        column = f",col={finding.column}" if finding.column else ""
        where = f"file={field(finding.path)},line={finding.line}{column}"
        message = data("\n".join(_text(finding)))
        yield f"::{level} {where},title={field(f'wfgov {finding.rule}')}::{message}"


def gitlab(findings: Sequence[Finding]) -> list[Json]:
    return [
        {
            "description": "; ".join(_text(finding))[:_MAX_MESSAGE],
            "check_name": finding.rule,
            "fingerprint": finding.fingerprint,
            "severity": _GITLAB[finding.severity],
            "location": {"path": finding.path, "lines": {"begin": finding.line}},
        }
        for finding in findings
    ]
