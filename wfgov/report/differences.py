"""Differences between revisions as text, with instructions as a word diff."""

from __future__ import annotations

from collections.abc import Iterator

from rich.console import RenderableType
from rich.text import Text

from wfgov.model.permissions.diff import Verdict
from wfgov.model.permissions.wording import VERDICTS
from wfgov.model.results.comparison import Change, Comparison, Difference
from wfgov.report.layout import aside, drawn, heading, indented, marked, spaced, text

_MARKS: dict[Verdict, tuple[str, str]] = {
    "expanded": ("+", "bold red"),
    "narrowed": ("-", "bold green"),
    "unchanged": ("~", "bold yellow"),
}
_EDITS = r"(?<!\S)(?:(?P<red>\[-.*?(?:-\](?!\S)|$))|(?P<green>\{\+.*?(?:\+\}(?!\S)|$)))"
"""What a word diff removes and adds. Each group's name is its style."""


def render_all(comparison: Comparison) -> str:
    pages = ("\n".join(render(x)) for x in comparison.workflows if x.changes)
    return "\n\n".join(pages) or "No workflow changed."


def render(found: Difference) -> Iterator[str]:
    verdict = text(VERDICTS[found.verdict], _MARKS[found.verdict][1])
    changes = sorted(found.changes, key=lambda x: list(_MARKS).index(x.effect))
    return drawn(
        heading(spaced(text(found.name, "bold"), verdict), found.path),
        *(indented(_change(change, found.path)) for change in changes),
    )


def _change(change: Change, own_path: str) -> RenderableType:
    where = ""
    if change.line is not None:
        file = "line " if change.path == own_path else f"{change.path}:"
        where = f" ({file}{change.line})"
    summary = change.summary.removesuffix(where) + where
    more = [text(change.detail)] if change.detail else []
    more += [_coloured(change.word_diff)] if change.word_diff else []
    return marked(text(*_MARKS[change.effect]), text(summary), *map(aside, more))


def _coloured(word_diff: str) -> Text:
    words = text(word_diff)
    words.highlight_regex(_EDITS)
    return words
