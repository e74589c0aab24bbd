"""Findings as text, in the manner of a compiler."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache

from wfgov.model.permissions.wording import counted
from wfgov.policy.findings import Finding
from wfgov.report.terminal import SEVERITY_COLOURS, bold, clean, dim, width, wrapped
from wfgov.support.grouping import grouped
from wfgov.tree import Tree, UnreadableError

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|[\w.]+|#\{|.')


def headline(finding: Finding) -> str:
    return f"{finding.workflow}: {finding.message}" if finding.workflow else finding.message


@cache
def _lines(tree: Tree, path: str) -> list[str]:
    try:
        # A link could lead to any file on this machine, and a log would then show it.
        content = b"" if tree.obstacle(path) or path.startswith("/") else tree.read(path)
    except UnreadableError:
        content = b""
    return content.decode(errors="replace").replace("\r\n", "\n").split("\n")


def source_line(tree: Tree, finding: Finding) -> str:
    return "".join(_lines(tree, finding.path)[finding.line - 1 : finding.line])


def render(finding: Finding, tree: Tree) -> Iterator[str]:
    colour, number = SEVERITY_COLOURS[finding.severity], str(finding.line)
    margin, tag = " " * max(2, len(number)), f"{finding.severity}[{finding.rule}]"
    first, *rest = wrapped(f"{tag}: {clean(headline(finding))}", "", f"{margin}{dim('│')} ")
    yield bold(tag, colour) + bold(first[len(tag) :])
    yield from rest
    marked = finding.column > 0 or finding.line > 1
    yield f"{margin}{dim('┌─')} {clean(finding.path)}{f':{number}' if marked else ''}"
    line = source_line(tree, finding) if marked else ""
    if line.strip():
        room = min(width(), 120) - len(margin) - 2
        at = finding.column - 1 if finding.column else len(line) - len(line.lstrip())
        token = _TOKEN.match(line, at)
        before, mark = (
            clean(line[max(0, at - 400) : at]),
            clean(token[0][:200] if token else " ")[: room // 2],
        )
        keep = max(8, room - len(mark) - len(finding.label) - 2)
        before = before if len(before) <= keep else f"…{before[1 - keep :]}"
        shown = before + clean(line[at : at + room])
        shown = shown if len(shown) <= room else f"{shown[: room - 1]}…"
        yield f"{dim(number.rjust(len(margin)) + '│')} {shown}"
        if finding.column:
            carets = bold(f"{'^' * len(mark)} {clean(finding.label)}".rstrip(), colour)
            yield f"{margin}{dim('│')} {' ' * len(before)}{carets}"
    for note in finding.notes:
        yield from wrapped(clean(note), f"{margin}{dim('=')} ", f"{margin}{dim('│')} ")
    yield ""


def folded(findings: list[Finding]) -> Iterator[Finding]:
    """One edit to a helper reaches many steps. Its place and its advice are shown once."""
    for first, *others in grouped(findings, lambda x: x._replace(message="")).values():
        also = (f"also: {x.message}" for x in others)
        yield first._replace(notes=(*also, *first.notes))


def tally(findings: list[Finding]) -> str:
    counts: Counter[str] = Counter(finding.severity for finding in findings)
    parts = [counted(counts[level], level) for level in SEVERITY_COLOURS if counts[level]]
    return ", ".join(parts) or "no findings"
