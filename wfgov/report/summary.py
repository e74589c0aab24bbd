"""What an approver reads of a change, as text for a terminal."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from wfgov.actions.summary.records import Point, Prompts, Source, Summary, Use
from wfgov.report.terminal import bold, clean, coloured, dim, wrapped
from wfgov.support.grouping import grouped

GAINED, NAMED, REST = "What is gained", "Commands and URLs in the prompts", "The rest"
SCRIPT = "The script"
FLOWS = "New flows"
USES: dict[Use, str] = {
    "named": "Newly named",
    "runnable": "Named before, and now to a step that can run commands",
    "freed": "No longer warned against",
    "forbidden": 'Newly named after a "not" or the like',
}
_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def render(summary: Summary, seen: set[Source] | None = None, fold: bool = False) -> Iterator[str]:
    """`seen` holds the diffs that the reader was just shown, and takes in these.

    `fold` leaves out long diffs and prompts, for a place that cannot scroll.
    """
    seen = set() if seen is None else seen
    yield from _section(GAINED, _points(summary.gains))
    yield from _section(FLOWS, _points(summary.flows))
    mentions = grouped(summary.mentions, lambda x: x.use)
    named = (Point((), f"{USES[x]}:", "", tuple(y.text for y in mentions[x])) for x in mentions)
    yield from _section(NAMED, _points(named))
    for source in summary.sources:
        yield from _section(clean(source.path), _source(source, source in seen, fold))
        seen.add(source)
    for prompts in summary.prompts:
        yield from () if fold and prompts.is_long else _section("Prompts", _prompts(prompts))
        yield from () if fold else _section(SCRIPT, _quoted(prompts.script))
    yield from _section(REST, _points(summary.rest))


def _section(title: str, lines: Iterable[str]) -> list[str]:
    body = list(lines)
    return [bold(title), *body, ""] if body else []


def _points(points: Iterable[Point]) -> Iterator[str]:
    for point in points:
        place = f" ({point.place})" if point.place else ""
        yield from wrapped(clean(point.message + place), "  ", "    ")
        for detail in point.details:
            yield from wrapped(clean(detail), f"    {dim('·')} ", "      ")


def _source(source: Source, is_seen: bool, fold: bool) -> Iterator[str]:
    if is_seen:
        yield "  the same edit as above"
        return
    edits = source.edits if source.is_long else ()
    was = f"renamed from {source.was}, " if source.was else ""
    yield from _points([Point((), was + source.gist, "", edits)])
    for line in () if fold and source.is_long else source.lines:
        # Each part of a long line keeps its sign, so that none can pass for another line.
        sign, colour = line[0], _COLOURS.get(line[0])
        for part in wrapped(clean(line[1:]), f"  {sign}", f"  {sign}"):
            yield (coloured(part, colour) if colour else part).rstrip(" ")


def _prompts(prompts: Prompts) -> Iterator[str]:
    for name, lines in prompts.steps:
        yield from wrapped(clean(name), "  ", "  ")
        yield from _quoted(lines)


def _quoted(lines: Iterable[str]) -> Iterator[str]:
    for line in filter(str.strip, lines):
        yield from wrapped(clean(line), f"    {dim('│')} ", f"    {dim('│')} ")
