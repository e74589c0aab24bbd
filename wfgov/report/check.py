"""The result of `check` in each of its formats."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal, assert_never, get_args

from wfgov.actions.check import Checked
from wfgov.model.permissions.wording import counted
from wfgov.model.results.findings import Report
from wfgov.report.findings import folded, render, tally
from wfgov.report.terminal import bold, clean, wrapped

Format = Literal["text", "json", "sarif", "markdown", "github", "gitlab"]
FORMATS: tuple[Format, ...] = get_args(Format)


def formatted(kind: Format, checked: Checked) -> str:
    report = checked.report
    if kind == "text":
        return "\n".join(_text(report))
    # The hook prints text, and does not wait for the other formats to load.
    from wfgov.report import ci, data, markdown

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
            return markdown.render(report, checked.comparison())
        case _:
            assert_never(kind)


def _text(report: Report) -> Iterator[str]:
    for finding in folded(report.findings):
        yield from render(finding)
    for note in report.notes:
        yield from wrapped(clean(note), "", "")
    counts = f"{counted(report.analysed, 'workflow')} checked"
    if report.not_analysed:
        counts += f", {counted(report.not_analysed, 'file')} not loadable"
    outcome = bold("Passed", "green") if report.passed else bold("Failed", "red")
    yield from wrapped(f"{counts}; {tally(report.findings)}.", f"{outcome}: ", " " * 8)
