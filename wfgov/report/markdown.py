"""A pull request's summary: what was gained, where, and who must sign."""

from __future__ import annotations

import re
from collections.abc import Iterator

from wfgov.model.permissions.wording import counted
from wfgov.policy.catalogue import RULES
from wfgov.policy.check import Verdicts
from wfgov.policy.findings import Finding
from wfgov.report.differences import VERDICTS, word_diff
from wfgov.report.findings import headline, tally
from wfgov.report.terminal import clean
from wfgov.support.grouping import grouped
from wfgov.workflows.changes import Difference

_MAX_LENGTH = 60_000
"""A comment on GitHub holds 65,536 characters."""
_EFFECTS = {"expanded": "**Gains**", "narrowed": "Loses", "unchanged": "Changes"}


def code(text: str) -> str:
    """Only a code span also keeps mentions, issue numbers and bare URLs from becoming links."""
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
        where = (
            f" at {code(f'{change.spot.path or found.path}:{change.spot.line}')}"
            if change.spot
            else ""
        )
        yield f"- {_EFFECTS[change.effect]}{where}: {code(change.message)}"
        yield from [f"  - {code(change.detail)}"] if change.detail else []
        if change.texts and any(change.texts):
            words = word_diff(*change.texts)
            yield f"  - {code(words if len(words) < 2000 else words[:2000] + ' (cut short)')}"


def _lines(verdicts: Verdicts, notes: list[str]) -> Iterator[str]:
    yield f"## wfgov: {'failed' if verdicts.failed else 'passed'}"
    analysed = counted(verdicts.analysed, "workflow")
    yield from ("", f"{analysed} analysed, {verdicts.unreadable} not; {tally(verdicts.findings)}.")
    yield from (line for note in notes for line in ("", code(note)))
    errors = [finding for finding in verdicts.findings if finding.severity == "error"]
    if errors:
        yield from ("", "### What blocks this change", "")
        yield from (line for finding in errors for line in _finding(finding))
    if changed := [found for found in verdicts.differences if found.changes]:
        yield from ("", "### What changed")
        yield from (line for found in changed for line in _difference(found))
    untouched = {
        (found.host, found.name, file.path)
        for found in verdicts.differences
        if found.new and not found.changes
        for file in found.new.files
    }
    others = grouped(
        verdicts.findings[len(errors) :],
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


def render(verdicts: Verdicts, notes: list[str]) -> str:
    lines: list[str] = []
    length = 0
    for line in _lines(verdicts, notes):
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
