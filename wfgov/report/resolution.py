"""The candidates for each name, as a table."""

from __future__ import annotations

from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.text import Text

from wfgov.model.choices import Status
from wfgov.model.results.resolution import Candidate, Resolution
from wfgov.report.layout import GAP, drawn, indented, marked, spaced, table, text
from wfgov.report.terminal import width

_COLOURS: dict[Status, str] = {
    "active": "green",
    "may-run": "green",
    "shadowed": "yellow",
    "untrusted": "yellow",
    "rejected": "red",
}
_LEAST_ROOM = 24
"""For the last column, in which reasons are folded."""
_NO_FILES = "No workflow files here. wfgov looks where each host does, from the repository's root."


def render(resolution: Resolution) -> Iterator[str]:
    candidates = resolution.workflows
    rows = [(_cells(x), Group(*_path_and_reason(x))) for x in candidates]
    if _fits_a_table(candidates):
        yield from drawn(table((*cells, rest) for cells, rest in rows))
    else:
        yield from drawn(*(Group(spaced(*cells), indented(rest)) for cells, rest in rows))
    # The reason is the folder's, and so the same for all its workflows.
    for reason in dict.fromkeys(x.reason for x in candidates if x.status == "untrusted"):
        yield from drawn(marked(text("untrusted:", _COLOURS["untrusted"]), text(reason)))
    if not any(x.path for x in candidates):
        yield from drawn(text(_NO_FILES))


def _cells(candidate: Candidate) -> tuple[Text, Text, Text]:
    return (
        text(candidate.name, "bold"),
        text(candidate.status, _COLOURS[candidate.status]),
        text(f"{candidate.host} {candidate.scope}"),
    )


def _path_and_reason(candidate: Candidate) -> Iterator[RenderableType]:
    if candidate.path:
        yield text(candidate.path)
    if candidate.status not in ("active", "untrusted") or candidate.in_doubt:
        line = f" (line {candidate.line})" if candidate.line and candidate.line > 1 else ""
        yield marked(text("└─", "dim"), text(candidate.reason + line))


def _fits_a_table(candidates: tuple[Candidate, ...]) -> bool:
    """Whether every path stays whole, so that it can be copied."""
    columns = zip(*map(_cells, candidates), strict=True)
    used = sum(max(cell.cell_len for cell in column) + GAP for column in columns)
    return used + max([_LEAST_ROOM, *(text(x.path or "").cell_len for x in candidates)]) <= width()
