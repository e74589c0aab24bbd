"""Findings as text, in the manner of a compiler."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from wfgov.model.permissions.wording import counted
from wfgov.model.results.findings import Excerpt, Finding
from wfgov.report.terminal import SEVERITY_COLOURS, bold, clean, dim, width, wrapped
from wfgov.support.grouping import grouped


def headline(finding: Finding) -> str:
    return f"{finding.workflow}: {finding.message}" if finding.workflow else finding.message


def render(finding: Finding) -> Iterator[str]:
    colour, number = SEVERITY_COLOURS[finding.severity], str(finding.line)
    margin, tag = " " * max(2, len(number)), f"{finding.severity}[{finding.rule}]"
    first, *rest = wrapped(f"{tag}: {clean(headline(finding))}", "", f"{margin}{dim('│')} ")
    yield bold(tag, colour) + bold(first[len(tag) :])
    yield from rest
    has_line = finding.column or finding.line > 1
    yield f"{margin}{dim('┌─')} {clean(finding.path)}{f':{number}' if has_line else ''}"
    if (excerpt := finding.excerpt) is not None:
        shown, indent, length = _fitted(excerpt, min(width(), 120) - len(margin) - 2)
        yield f"{dim(number.rjust(len(margin)) + '│')} {shown}"
        if finding.column:
            carets = bold(f"{'^' * length} {clean(excerpt.label)}".rstrip(), colour)
            yield f"{margin}{dim('│')} {' ' * indent}{carets}"
    for note in finding.notes:
        yield from wrapped(clean(note), f"{margin}{dim('=')} ", f"{margin}{dim('│')} ")
    yield ""


def _fitted(excerpt: Excerpt, room: int) -> tuple[str, int, int]:
    """As much of the line as fits, where the marked text starts in that, and its length."""
    before, length = clean(excerpt.before), min(len(clean(excerpt.marked)), room // 2)
    keep = max(8, room - length - len(excerpt.label) - 2)
    before = before if len(before) <= keep else f"…{before[1 - keep :]}"
    shown = before + clean(excerpt.marked + excerpt.after)
    return shown if len(shown) <= room else f"{shown[: room - 1]}…", len(before), length or 1


def folded(findings: Iterable[Finding]) -> Iterator[Finding]:
    """Join findings that differ only in their message. One edit to a helper reaches many steps."""
    alike = grouped(findings, lambda x: replace(x, message="", fingerprint=""))
    for first, *others in alike.values():
        also = (f"also: {x.message}" for x in others)
        yield replace(first, notes=(*also, *first.notes))


def tally(findings: Iterable[Finding]) -> str:
    counts: Counter[str] = Counter(finding.severity for finding in findings)
    parts = [counted(counts[level], level) for level in SEVERITY_COLOURS if counts[level]]
    return ", ".join(parts) or "no findings"
