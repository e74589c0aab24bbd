"""The result of `check` in each of its formats."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import compress
from typing import Literal, assert_never, get_args

from wfgov.actions.check import Checked
from wfgov.model.permissions.wording import counted, some_of
from wfgov.model.results.findings import Finding, Report
from wfgov.policy.rules.approval import FOR_REVIEW
from wfgov.report.findings import folded, render, tally
from wfgov.report.terminal import bold, clean, wrapped
from wfgov.support.grouping import grouped

Format = Literal["text", "json", "sarif", "markdown", "github", "gitlab"]
FORMATS: tuple[Format, ...] = get_args(Format)


def formatted(kind: Format, checked: Checked) -> str:
    report = checked.report
    if kind == "text" and checked.is_new is not None:
        return _one_line(report, checked.is_new)
    if kind == "text":
        return "\n".join(_text(report))
    # The hook prints text, and does not wait for the other formats to load.
    from wfgov.report import ci, data

    match kind:
        case "json":
            return data.dumps(report)
        case "sarif":
            return data.dumps(ci.sarif(report.findings))
        case "gitlab":
            return data.dumps(ci.gitlab(report.findings))
        case "github":
            return "\n".join(ci.github(report.findings))
        case "markdown":
            # It loads a lexer for each language.
            from wfgov.actions.summary.request import request_summary
            from wfgov.report import markdown

            return markdown.render(request_summary(checked))
        case _:
            assert_never(kind)


def _text(report: Report) -> Iterator[str]:
    for finding in _with_one_way_past(list(folded(report.findings))):
        yield from render(finding)
    for note in report.notes:
        yield from wrapped(clean(note), "", "")
    outcome = bold("Passed", "green") if report.passed else bold("Failed", "red")
    yield from wrapped(f"{_counts(report)}; {tally(report.findings)}.", f"{outcome}: ", " " * 8)


def _with_one_way_past(findings: list[Finding]) -> Iterator[Finding]:
    """How to commit past the hook is the same for every finding, so only the last says it."""
    last = next((x for x in reversed(findings) if FOR_REVIEW in x.notes), None)
    for finding in findings:
        notes = (x for x in finding.notes if x != FOR_REVIEW or finding is last)
        yield replace(finding, notes=tuple(notes))


def _counts(report: Report) -> str:
    counts = f"{counted(report.analysed, 'workflow')} checked"
    if report.not_analysed:
        counts += f", {counted(report.not_analysed, 'file')} not loadable"
    return counts


def _one_line(report: Report, is_new: list[bool]) -> str:
    """All that a passing hook says: what the commit brings in by name, and a count of the rest."""
    new = list(compress(report.findings, is_new))
    old = [x for x, is_brought in zip(report.findings, is_new, strict=True) if not is_brought]
    parts = [_counts(report)]
    parts += map(_named, grouped(new, lambda x: (x.severity, x.rule)).values())
    if old or not new:
        parts.append(tally(old) + (" from before" if old else ""))
    sentences = ["; ".join(parts) + ".", *report.notes]
    if report.findings:
        sentences.append("See: wfgov check")
    return f"{bold('Passed', 'green')}: {clean(' '.join(sentences))}"


def _named(alike: list[Finding]) -> str:
    """The findings of one rule: where they are, and what the first says."""
    first = alike[0]
    tag = f"{first.severity}[{first.rule}]"
    if first.rule == "unapproved-revision":
        names = some_of([x.workflow or x.path for x in alike])
        return f"{tag} {names}: {'not approved yet' if alike[1:] else first.notes[-1]}"
    places = [f"{x.path}:{x.line}" if x.column or x.line > 1 else x.path for x in alike]
    places = [x for x in dict.fromkeys(places) if x not in first.message]
    where = f" {some_of(places)}" if places else ""
    others = f" (and {len(alike) - 1} more)" if alike[1:] else ""
    return f"{tag}{where}: {first.message}{others}"
