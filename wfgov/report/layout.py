"""Lays text out with rich, as lines for `terminal.echo`, which decides whether they keep colour.

rich is given `Text` and never markup, and folds what does not fit: it must cut nothing off.
"""

from __future__ import annotations

import io
from collections.abc import Iterable, Iterator

from rich.color import ColorSystem
from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.segment import Segment
from rich.table import Table
from rich.text import Text
from rich.theme import Theme

from wfgov.report.terminal import clean, width

GAP = 2
"""Between columns, and before what is indented."""


def text(words: str, style: str = "") -> Text:
    """Any text, also a workflow's, made safe to show."""
    return Text(clean(words), style, overflow="fold")


def spaced(*parts: Text) -> Text:
    return Text(" " * GAP, overflow="fold").join(parts)


def table(rows: Iterable[Iterable[RenderableType]], gap: int = GAP) -> Table:
    """Aligned columns, of which only the last is folded. The others must fit."""
    grid = Table.grid(padding=(0, gap, 0, 0))
    for row in rows:
        grid.add_row(*row)
    for column in grid.columns[:-1]:
        column.no_wrap = True
    return grid


def marked(mark: Text, *paragraphs: RenderableType) -> Table:
    """Paragraphs that hang beside a mark."""
    return table([(mark, Group(*paragraphs))], gap=1)


def aside(words: Text) -> Table:
    """A detail of the line above."""
    return marked(text("·", "dim"), words)


def indented(*parts: RenderableType) -> Padding:
    return Padding.indent(Group(*parts), GAP)


def heading(title: Text, path: str) -> RenderableType:
    """A title with its path beside it, or below it if the line is too short."""
    line = spaced(title, text(path, "dim"))
    if line.cell_len <= width():
        return line
    return Group(title, indented(text(path, "dim")))


def drawn(*parts: RenderableType) -> Iterator[str]:
    """The lines of these parts, one part below another."""
    console = Console(
        file=io.StringIO(),
        width=width(),
        # Without a height, rich takes a dumb terminal to be 80 wide.
        height=25,
        legacy_windows=False,
        markup=False,
        emoji=False,
        highlight=False,
        theme=Theme({"markdown.code": "cyan"}),
    )
    for segments in Segment.split_lines(console.render(Group(*parts))):
        yield _line(segments)


def _line(segments: list[Segment]) -> str:
    """Styled, and without the spaces with which rich fills it up."""
    while segments and not segments[-1].text.strip():
        segments.pop()
    if segments:
        segments[-1] = Segment(segments[-1].text.rstrip(), segments[-1].style)
    return "".join(
        style.render(words, color_system=ColorSystem.STANDARD) if style else words
        for words, style, _ in segments
    )
