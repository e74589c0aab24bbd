"""A pull request's summary: what was gained, where, and who must sign."""

from __future__ import annotations

import re
from collections.abc import Iterator

from wfgov.model.permissions.wording import VERDICTS, counted
from wfgov.model.results.comparison import Comparison, Difference, SetupDifference
from wfgov.model.results.findings import Finding, Report
from wfgov.policy.catalogue import RULES
from wfgov.report.findings import headline, tally
from wfgov.report.terminal import clean
from wfgov.support.grouping import grouped

_MAX_LENGTH = 60_000
"""A comment on GitHub holds 65,536 characters."""
_EFFECTS = {"expanded": "**Gains**", "narrowed": "Loses", "unchanged": "Changes"}


def code(text: str) -> str:
    """A code span. Nothing else keeps mentions, issue numbers and URLs from becoming links."""
    text = clean(text)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}"


def _finding(finding: Finding) -> Iterator[str]:
    where = code(f"{finding.path}:{finding.line}")
    yield f"- **{finding.severity}** ({finding.rule}) at {where}: {code(headline(finding))}"
    yield from (f"  - {code(note)}" for note in finding.notes)


def _difference(found: Difference) -> Iterator[str]:
    yield from ("", f"#### {code(found.name)}: {VERDICTS[found.verdict]}", "")
    for change in sorted(found.changes, key=lambda x: list(_EFFECTS).index(x.effect)):
        where = "" if change.line is None else f" at {code(f'{change.path}:{change.line}')}"
        yield f"- {_EFFECTS[change.effect]}{where}: {code(change.summary)}"
        yield from [f"  - {code(change.detail)}"] if change.detail else []
        if words := change.word_diff:
            yield f"  - {code(words if len(words) < 2000 else words[:2000] + ' (cut short)')}"


def _setup(found: SetupDifference) -> Iterator[str]:
    yield from ("", f"#### Set-up: {VERDICTS[found.verdict]}", "")
    for change in found.changes:
        where = code(f"{change.path}:{change.line}")
        yield f"- {_EFFECTS[change.effect]} at {where}: {code(change.message)}"
        yield from (f"  - {code(detail)}" for detail in change.details)


def _lines(report: Report, comparison: Comparison) -> Iterator[str]:
    yield f"## wfgov: {'passed' if report.passed else 'failed'}"
    analysed = counted(report.analysed, "workflow")
    yield from ("", f"{analysed} analysed, {report.not_analysed} not; {tally(report.findings)}.")
    yield from (line for note in report.notes for line in ("", code(note)))
    errors = [finding for finding in report.findings if finding.severity == "error"]
    if errors:
        yield from ("", "### What blocks this change", "")
        yield from (line for finding in errors for line in _finding(finding))
    changed = [found for found in comparison.workflows if found.changes]
    if changed or comparison.setup.changes:
        yield from ("", "### What changed")
        yield from (line for found in changed for line in _difference(found))
        yield from _setup(comparison.setup) if comparison.setup.changes else ()
    untouched = {
        (found.host, found.name, path)
        for found in comparison.workflows
        if not found.changes
        for path in found.new_paths
    }
    others = grouped(
        report.findings[len(errors) :],
        lambda x: (x.host, x.workflow, x.path) in untouched and _is_advice(x.rule),
    )
    if False in others:
        yield from ("", "### Also worth a look", "")
        yield from (line for finding in others[False] for line in _finding(finding))
    if True in others:
        summary = f"{tally(others[True])} on workflows that this change leaves alone"
        yield from ("", f"<details><summary>{summary}</summary>", "")
        yield from (line for finding in others[True] for line in _finding(finding))
        yield from ("", "</details>")


def _is_advice(rule: str) -> bool:
    """Not a matter of approval, which a change can disturb without touching the workflow."""
    return RULES[rule].default != "error" and rule != "unapproved-after-merge"


def render(report: Report, comparison: Comparison) -> str:
    lines: list[str] = []
    length = 0
    for line in _lines(report, comparison):
        length += len(line) + 1
        if length > _MAX_LENGTH:
            lines += ["", "</details>"] * any(x.startswith("<details>") for x in lines)
            lines += [
                "",
                "**This summary is cut short.** Run `wfgov diff` and `wfgov check` for all of it.",
            ]
            break
        lines.append(line)
    return "\n".join(lines)
