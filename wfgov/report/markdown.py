"""A pull request's summary: what blocks it, what is gained, what is named, and the source."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from wfgov.actions.summary.pictures import Picture
from wfgov.actions.summary.records import Mention, Point, Prompts, Source, Summary
from wfgov.actions.summary.request import GAIN_RULES, Request
from wfgov.model.permissions.wording import counted
from wfgov.model.results.findings import Finding
from wfgov.policy.catalogue import RULES
from wfgov.report.findings import tally
from wfgov.report.mermaid import picture
from wfgov.report.summary import FLOWS, GAINED, NAMED, REST, SCRIPT, USES
from wfgov.report.terminal import clean
from wfgov.support.grouping import grouped

_MAX_BYTES = 60_000
"""A comment on GitHub holds 65,536 characters. What blocks, and gains, may go beyond this."""
_MAX_JOB_BYTES = 1_000_000
"""A job's summary holds 1 MiB, and GitHub shows nothing of a longer one."""
_MAX_PICTURES = 10
_NAMED_BYTES = 300
"""Commands beyond this are folded. The gravest come first."""


class _Part(NamedTuple):
    lines: list[str]
    rank: int = 0
    """Where there is too little room, the highest is left out first. 0 never is."""
    instead: str = ""


def code(text: str) -> str:
    """A code span. Nothing else keeps mentions, issue numbers and URLs from becoming links."""
    text = clean(text)
    fence = _fence(text, 1)
    return f"{fence} {text} {fence}"


def _fence(text: str, least: int) -> str:
    return "`" * max(least, 1 + max(map(len, re.findall("`+", text)), default=0))


def _codes(texts: Iterable[str]) -> str:
    return ", ".join(map(code, dict.fromkeys(texts)))


def _folded(title: str, lines: Iterable[str], rank: int) -> _Part:
    """The title is HTML, so it must hold no text of the repository's."""
    body = ["", f"<details><summary>{title}</summary>", "", *lines, "", "</details>"]
    return _Part(body, rank, f"\n{title}: left out for lack of room. Read the change itself.")


def _findings(findings: Iterable[Finding]) -> Iterator[str]:
    """Findings that share a rule and their notes are one entry."""
    for members in grouped(findings, lambda x: (x.severity, x.rule, x.notes)).values():
        first = members[0]
        start = f"- **{first.severity}** ({first.rule})"
        if first.rule in GAIN_RULES:
            owners = _codes(x.workflow or x.path for x in members)
            count = f" ({tally(members)})" if len(members) > 1 else ""
            yield f"{start}: the gains of {owners}{count}"
        else:
            said = [
                f"at {_codes(f'{x.path}:{x.line}' for x in alike)}: {code(message)}"
                for message, alike in grouped(members, lambda x: x.message).items()
            ]
            yield f"{start} {said[0]}"
            yield from (f"  - also {more}" for more in said[1:])
        yield from (f"  - {code(note)}" for note in first.notes)


def _points(points: Iterable[Point], names_workflows: bool) -> Iterator[str]:
    for point in points:
        owner = f"{_codes(point.workflows)}: " if point.workflows and names_workflows else ""
        where = f" at {code(point.place)}" if point.place else ""
        yield f"- {owner if point.workflows else 'Set-up: '}{code(point.message)}{where}"
        yield from (f"  - {code(detail)}" for detail in point.details)


def _mention_lines(mentions: Iterable[Mention]) -> Iterator[str]:
    for use, members in grouped(mentions, lambda x: x.use).items():
        yield f"- {USES[use]}: {_codes(x.text for x in members)}"


def _mentions(mentions: Sequence[Mention]) -> Iterator[_Part]:
    room, count = _NAMED_BYTES, 0
    while count < len(mentions) and room > 0:
        room -= len(code(mentions[count].text))
        count += 1
    yield _Part(["", f"### {NAMED}", "", *_mention_lines(mentions[:count])])
    if more := mentions[count:]:
        yield _folded(f"{len(more)} more", _mention_lines(more), 1)


def _block(texts: Iterable[str], language: str) -> list[str]:
    lines = [*map(clean, texts)]
    fence = _fence("\n".join(lines), 3)
    return [fence + language, *lines, fence]


def _source(source: Source) -> Iterator[_Part]:
    such = f": {_codes(source.edits)}" if source.edits and source.is_long else ""
    was = f", renamed from {code(source.was)}" if source.was else ""
    yield _Part(["", f"{code(source.path)}{was}: {source.gist}{such}"])
    if source.lines:
        block = _block(source.lines, "diff")
        folded = _folded("The diff", block, 2)
        yield folded if source.is_long else folded._replace(lines=["", *block], rank=1)


def _prompts(prompts: Prompts) -> Iterator[_Part]:
    lines = [
        line
        for name, said in prompts.steps
        for line in (f"- {code(name)}", *(f"  - {code(x)}" for x in said))
    ]
    yield _Part(["", f"{code(prompts.workflow)}: {counted(len(prompts.steps), 'prompt')}"])
    folded = _folded("The prompts", lines, 2)
    yield folded if prompts.is_long else folded._replace(lines=["", *lines], rank=1)
    if prompts.script:
        yield _folded(SCRIPT, _block((f" {x}" for x in prompts.script), "js"), 3)


def _pictures(pictures: Sequence[Picture]) -> Iterator[_Part]:
    """They only illustrate, so they are the first to go where room is short."""
    for drawn in pictures[:_MAX_PICTURES]:
        title = f"A picture of {counted(len(drawn.permissions.grants), 'step')}"
        lines = picture(drawn.workflow, drawn.permissions, drawn.changed)
        body = [code(drawn.workflow), "", *_block(lines, "mermaid")]
        yield _folded(title + (f", {len(drawn.changed)} changed" if drawn.changed else ""), body, 4)
    if more := pictures[_MAX_PICTURES:]:
        yield _Part(["", f"Not drawn: {counted(len(more), 'further workflow')}."])


def _head(request: Request) -> Iterator[str]:
    report = request.report
    yield f"## wfgov: {'passed' if report.passed else 'failed'}"
    counts = f"{counted(report.analysed, 'workflow')} analysed, {report.not_analysed} not"
    yield from ("", f"{counts}; {tally(report.findings)}.")
    if request.known:
        known = "1 warning or note" if request.known == 1 else f"{request.known} warnings or notes"
        yield from ("", f"Not shown: {known} that the base already has.")
    if outcomes := grouped(request.summary.outcomes, lambda x: x[1]):
        said = (f"{x.capitalize()}: {_codes(name for name, _ in y)}." for x, y in outcomes.items())
        yield from ("", " ".join(said))
    yield from (line for note in report.notes for line in ("", code(note)))


def _changes(summary: Summary) -> Iterator[_Part]:
    if summary.gains:
        yield _Part(["", f"### {GAINED}", "", *_points(summary.gains, len(summary.outcomes) > 1)])
    if summary.flows:
        lines = ["", f"### {FLOWS}", "", *_points(summary.flows, len(summary.outcomes) > 1)]
        yield _Part(lines, 1, "\nNew flows are left out: see `wfgov diff`.")
    if summary.mentions:
        yield from _mentions(summary.mentions)
    if summary.sources or summary.prompts:
        yield _Part(["", "### Source"])
        yield from (part for source in summary.sources for part in _source(source))
        yield from (part for prompts in summary.prompts for part in _prompts(prompts))


def _parts(request: Request) -> Iterator[_Part]:
    summary = request.summary
    findings = grouped(request.report.findings, _section)
    yield _Part([*_head(request)])
    if "blocks" in findings:
        yield _Part(["", "### What blocks this change", "", *_findings(findings["blocks"])])
    yield from _changes(summary)
    yield from _pictures(request.pictures)
    if "approval" in findings:
        lines = ["", "### Also worth a look", "", *_findings(findings["approval"])]
        yield _Part(lines, 1, f"\n{tally(findings['approval'])} left out: see `wfgov check`.")
    if summary.rest:
        title = f"{REST}: {counted(len(summary.rest), 'change')} with no gain"
        yield _folded(title, _points(summary.rest, len(summary.outcomes) > 1), 3)
    if advice := findings.get("advice"):
        title = f"New advice: {', '.join(dict.fromkeys(x.rule for x in advice))}"
        folded = _folded(title, _findings(advice), 3)
        yield folded._replace(instead=f"\n{title}. See `wfgov check`.")


def _section(finding: Finding) -> str:
    if finding.severity == "error":
        return "blocks"
    is_advice = RULES[finding.rule].default != "error" and finding.rule != "unapproved-after-merge"
    return "advice" if is_advice else "approval"


def _size(lines: Iterable[str]) -> int:
    return sum(len(line.encode()) + 1 for line in lines)


def _counted_only(request: Request) -> Iterator[str]:
    """Every error by rule and file, for a change whose errors and gains no forge would show."""
    yield from (*_head(request), "", "### What blocks this change", "")
    errors = (x for x in request.report.findings if x.severity == "error")
    for rule, members in grouped(errors, lambda x: x.rule).items():
        files = Counter(x.path for x in members)
        yield f"- **error** ({rule}): " + ", ".join(f"{n} in {code(x)}" for x, n in files.items())
    yield from ("", "There is too much to show here. Read `wfgov check` and `wfgov diff`.")


def render(request: Request) -> str:
    parts = list(_parts(request))
    sizes = [_size(part.lines) for part in parts]
    total = sum(sizes)
    for at in sorted(range(len(parts)), key=lambda x: (-parts[x].rank, -sizes[x])):
        saved = sizes[at] - _size([parts[at].instead])
        if total > _MAX_BYTES and parts[at].rank and saved > 0:
            parts[at] = _Part([parts[at].instead])
            total -= saved
    if total > _MAX_JOB_BYTES:
        return "\n".join(_counted_only(request))
    return "\n".join(line for part in parts for line in part.lines)
