"""Differences between revisions as text, with instructions as a word diff."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from rich.console import RenderableType
from rich.text import Text

from wfgov.model.permissions.change import Verdict
from wfgov.model.permissions.wording import VERDICTS
from wfgov.model.results.accepted import Since, SinceAccepted
from wfgov.model.results.comparison import Change, Comparison, Difference, SetupDifference
from wfgov.report.layout import aside, drawn, heading, indented, marked, spaced, text

_MARKS: dict[Verdict, tuple[str, str]] = {
    "expanded": ("wider:", "bold red"),
    "narrowed": ("narrower:", "bold green"),
    "unchanged": ("edited:", "bold yellow"),
}
"""Words, since a sign would read as added or removed, and removing a deny rule is a gain."""
_EDITS = r"(?<!\S)(?:(?P<red>\[-.*?(?:-\](?!\S)|$))|(?P<green>\{\+.*?(?:\+\}(?!\S)|$)))"
"""What a word diff removes and adds. Each group's name is its style."""


def render_all(comparison: Comparison) -> str:
    pages = [render(x) for x in comparison.workflows if x.changes]
    pages += [render_setup(comparison.setup)] if comparison.setup.changes else []
    return "\n\n".join(map("\n".join, pages)) or "No workflow changed. Nor did the set-up."


def render_setup(found: SetupDifference) -> Iterator[str]:
    verdict = text(VERDICTS[found.verdict], _MARKS[found.verdict][1])
    yield from drawn(spaced(text("set-up", "bold"), verdict))
    for change in found.changes:
        is_named = change.line == 1 and change.message.endswith(f": {change.path}")
        said = text(change.message + ("" if is_named else f" ({change.path}:{change.line})"))
        details = (aside(text(x)) for x in change.details)
        yield from drawn(indented(marked(text(*_MARKS[change.effect]), said, *details)))


def render(found: Difference) -> Iterator[str]:
    return drawn(*_page(found.name, found.verdict, found.path, found.changes))


def render_since(found: SinceAccepted) -> str:
    pages = ("\n".join(drawn(*_since(x))) for x in found.workflows)
    return "\n\n".join(pages) or "There is no workflow."


def _since(since: Since) -> Iterator[RenderableType]:
    if since.verdict is None or since.path is None:
        yield spaced(text(since.name, "bold"), text(f"unknown: {since.reason}"))
    elif since.changes:
        yield from _page(since.name, since.verdict, since.path, since.changes)
    else:
        yield spaced(text(since.name, "bold"), text("the same revision"))
    if since.accepted_run is not None:
        when = f" of {since.run_started_at[:10]}" if since.run_started_at else ""
        yield indented(aside(text(f"last accepted run: {since.accepted_run}{when}", "dim")))


def _page(
    name: str, verdict: Verdict, path: str, changes: Iterable[Change]
) -> Iterator[RenderableType]:
    yield heading(spaced(text(name, "bold"), text(VERDICTS[verdict], _MARKS[verdict][1])), path)
    for change in sorted(changes, key=lambda x: list(_MARKS).index(x.effect)):
        yield indented(_change(change, path))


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
