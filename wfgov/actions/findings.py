"""Turns what rules found into records, each with its line of source."""

from __future__ import annotations

import hashlib
import re
from collections import Counter
from collections.abc import Sequence

from wfgov.model.results import findings as records
from wfgov.policy.findings import Finding
from wfgov.support.secrets import may_hold_secret
from wfgov.tree import Tree, UnreadableError

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|[\w.]+|#\{|.')
_SCRIPTS = (".js", ".mjs", ".rhai")
"""A workflow in one of these has no variables, headers or commands of its own."""
_PART = 200
"""The most characters in each part of an excerpt. A minified script is one line."""


def finding_records(findings: Sequence[Finding], tree: Tree) -> tuple[records.Finding, ...]:
    """The records of findings about the files of `tree`, in the same order."""
    files = {path: _lines(tree, path) for path in {x.path for x in findings}}
    seen: Counter[str] = Counter()
    results = []
    for finding in findings:
        line = "".join(files[finding.path][finding.line - 1 : finding.line])
        facts = finding.rule, finding.workflow, finding.path, line.strip()
        digest = hashlib.sha256(ascii(facts).encode()).hexdigest()[:24]
        seen[digest] += 1
        results.append(
            records.Finding(
                rule=finding.rule,
                severity=finding.severity,
                workflow=finding.workflow,
                host=finding.host,
                path=finding.path,
                line=finding.line,
                message=finding.message,
                notes=tuple(finding.notes),
                column=finding.column or None,
                excerpt=_excerpt(finding, line) if finding.quoted else None,
                fingerprint=f"{digest}:{seen[digest]}",
            )
        )
    return tuple(results)


def _lines(tree: Tree, path: str) -> list[str]:
    try:
        # A link could lead to any file on this machine, and a log would then show it.
        content = b"" if tree.obstacle(path) or path.startswith("/") else tree.read(path)
    except UnreadableError:
        content = b""
    return content.decode(errors="replace").replace("\r\n", "\n").split("\n")


def _excerpt(finding: Finding, line: str) -> records.Excerpt | None:
    """The line around the finding's token. None if it is blank, secret, or not what is meant."""
    if not (finding.column or finding.line > 1) or not line.strip():
        return None
    if not finding.path.lower().endswith(_SCRIPTS) and may_hold_secret(line):
        return None
    start = finding.column - 1 if finding.column else len(line) - len(line.lstrip())
    token = _TOKEN.match(line, start)
    end = min(token.end(), start + _PART) if token else start
    return records.Excerpt(
        before=line[max(0, start - _PART) : start],
        marked=line[start:end],
        after=line[end : end + _PART],
        label=finding.label,
    )
