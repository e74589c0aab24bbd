"""The verdicts of `verify` as text."""

from __future__ import annotations

from collections.abc import Iterator

from wfgov.model.results.verification import Verification
from wfgov.report import findings
from wfgov.report.terminal import bold, clean, dim


def render(verification: Verification) -> Iterator[str]:
    for finding in verification.findings:
        yield from findings.render(finding)
    verified = [x for x in verification.workflows if x.verified]
    for each in verified:
        digest, state = dim((each.digest or "")[:12]), clean(each.state or "")
        yield f"{bold('verified', 'green')}  {clean(each.title)}  {digest}  {state}"
    total = len(verification.workflows)
    yield f"{len(verified)} of {total} verified." if total else "This project has no workflows."
