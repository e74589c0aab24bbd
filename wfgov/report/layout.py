"""Lays text out with rich, as lines for `terminal.echo`, which decides whether they keep colour.

rich is given `Text` and never markup, and folds what does not fit: it must cut nothing off.
"""

from __future__ import annotations

import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import cast

from rich.color import ColorSystem
from rich.console import Console, ConsoleOptions, Group, RenderableType
from rich.segment import Segment
from rich.text import Text
from rich.theme import Theme

from wfgov.report.terminal import clean, width

GAP = 2
"""Between columns, and before what is indented."""
_LEAST_ROOM = 12
"""With fewer columns left, the last cell of a row goes below the others."""


def text(words: str, style: str = "") -> Text:
    """Any text, also a workflow's, made safe to show."""
    return Text(clean(words), style, overflow="fold")


def spaced(*parts: Text) -> Text:
    return Text(" " * GAP, overflow="fold").join(parts)


@dataclass(frozen=True)
class _Hanging:
    """A body beside a margin that is on its first line only.

    rich's own tables and padding measure each cell at every level, which is much slower.
    """

    margin: Text
    body: RenderableType

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Segment]:
        size = self.margin.cell_len
        if size > GAP and options.max_width - size < _LEAST_ROOM:
            yield from console.render(Group(self.margin, indented(self.body)), options)
            return
        room = options.update_width(max(1, options.max_width - size))
        margin = self.margin.render(console)
        lines = [*Segment.split_lines(console.render(self.body, room))]
        for line in lines or ([[]] if self.margin.plain.strip() else []):
            yield from (*margin, *line, Segment.line())
            margin = [Segment(" " * size)]


def table(rows: Iterable[Iterable[RenderableType]]) -> Group:
    """Aligned columns, of which only the last is folded. The others are `Text`, and must fit."""
    split = [(cast(list[Text], cells), last) for *cells, last in rows]
    sizes = [max(x.cell_len for x in each) for each in zip(*(x for x, _ in split), strict=True)]

    def margin(cells: list[Text]) -> Text:
        parts = ((x, " " * (size - x.cell_len + GAP)) for x, size in zip(cells, sizes, strict=True))
        return Text.assemble(*chain(*parts))

    return Group(*(_Hanging(margin(cells), last) for cells, last in split))


def marked(mark: Text, *paragraphs: RenderableType) -> RenderableType:
    """Paragraphs that hang beside a mark."""
    return _Hanging(Text.assemble(mark, " "), Group(*paragraphs))


def aside(words: Text) -> RenderableType:
    """A detail of the line above."""
    return marked(text("·", "dim"), words)


def indented(*parts: RenderableType) -> RenderableType:
    return _Hanging(Text(" " * GAP), Group(*parts))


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
