"""A workflow as a table of facts, and a tree of phases and steps."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from rich.console import Group, RenderableType
from rich.text import Text
from rich.tree import Tree

from wfgov.model.permissions import EVERYDAY, Scope, gravest, ordered
from wfgov.model.permissions.wording import (
    alternatives,
    beyond,
    calls,
    counted,
    limits,
    listed,
    shortened,
)
from wfgov.model.results.analysis import Analysis, Grant, Workflow
from wfgov.report.feeds import feeds, place
from wfgov.report.layout import GAP, aside, drawn, heading, indented, spaced, table, text
from wfgov.report.terminal import width

_TITLE_WIDTH = 32
_GUIDES = 8
"""The width of a tree's guides before a step in a phase."""


class _Cells(NamedTuple):
    title: Text
    power: Text
    calls: Text
    place: Text


def render_all(analysis: Analysis, list_uncovered: bool = False) -> str:
    pages = ["\n".join(render(x, list_uncovered)) for x in analysis.workflows]
    pages = pages or ["This project has no workflows."]
    if analysis.setup_adds:
        line = f"The set-up adds {analysis.setup_adds}. See: wfgov show --setup"
        pages.append("\n".join(drawn(text(line))))
    return "\n\n".join(pages)


def render(workflow: Workflow, list_uncovered: bool = False) -> Iterator[str]:
    rows = _facts(workflow, list_uncovered)
    facts = table((text(name, "dim"), text(value)) for name, value in rows if value)
    yield from drawn(heading(text(workflow.name, "bold"), workflow.path), indented(facts))
    if grants := workflow.permissions.grants:
        common = EVERYDAY.intersection(*(grant.capabilities for grant in grants))
        yield ""
        yield from drawn(indented(_tree(grants, common)))
        if common:
            yield from drawn(indented(text(f"Every step also has {listed(ordered(common))}.")))


def _facts(workflow: Workflow, list_uncovered: bool) -> Iterator[tuple[str, str]]:
    permissions = workflow.permissions
    yield "about", shortened(workflow.description, 200)
    yield "revision", f"{workflow.digest[:12]}, {workflow.approval.state}"
    yield "can", ", ".join(gravest(permissions.capabilities)) or "start no agent"
    if permissions.grants:
        yield "calls", calls(permissions.max_calls)
    if permissions.actions:
        yield "itself", listed([f"{x.kind} {x.target}".strip() for x in permissions.actions])
    yield "includes", ", ".join(file.path for file in workflow.files[1:])
    if list_uncovered:
        for index, path in enumerate(workflow.not_covered):
            yield "" if index else "not covered", path
    elif count := len(workflow.not_covered):
        yield "not covered", f"{counted(count, 'file')}. See: wfgov show --not-covered"
    for note in (*workflow.notes, *workflow.local_notes):
        yield "note", note


def _tree(grants: tuple[Grant, ...], common: frozenset[str]) -> Tree:
    tree = Tree(text("steps", "dim"), guide_style="dim")
    has_phases = any(grant.phase for grant in grants)
    rows = _rows([_cells(grant, common) for grant in grants])
    steps = zip(grants, rows, feeds(grants), strict=True)
    for phase, members in groupby(steps, key=lambda step: step[0].phase):
        name = text(shortened(phase or "no phase", width() - _GUIDES), "bold")
        branch = tree.add(name) if has_phases else tree
        for grant, row, fed in members:
            branch.add(Group(row, *(aside(text(x)) for x in (fed, *_details(grant)) if x)))
    return tree


def _rows(steps: list[_Cells]) -> Iterator[RenderableType]:
    """Each step on one line, in columns that all share; or on two, if that does not fit."""
    widths = [max(cell.cell_len for cell in column) for column in zip(*steps, strict=True)]
    fits = _GUIDES + sum(size + GAP for size in widths) <= width()
    for cells in steps:
        if fits:
            for cell, size in zip(cells, widths, strict=True):
                cell.align("left", size)
            yield spaced(*cells)
        else:
            grant = Text(", ", overflow="fold").join((cells.power, cells.calls))
            yield Group(spaced(cells.title, cells.place), aside(grant))


def _cells(grant: Grant, common: frozenset[str]) -> _Cells:
    power = beyond(grant.capabilities, common, " ")
    count = "×∞" if grant.max_calls is None else f"×{grant.max_calls}"
    return _Cells(
        text(shortened(grant.caption, min(_TITLE_WIDTH, width() - 22))),
        text(power + (", in a worktree" if grant.isolation == "worktree" else ""), _colour(grant)),
        text(count + (" in parallel" if grant.parallel else "")),
        text(place(grant), "dim"),
    )


def _colour(grant: Grant) -> str:
    if "execute" in grant.capabilities or "host-process" in grant.capabilities:
        return "red"
    return "yellow" if "write" in grant.capabilities else "green"


def _details(grant: Grant) -> Iterator[str]:
    facts = []
    if grant.typed:
        unresolved = " (not defined here)" if grant.unresolved else ""
        facts.append(f"type {alternatives(grant.agent_types, 'unknown')}{unresolved}")
    if grant.exact and any(grant.models):
        facts.append("model " + alternatives(grant.models, "the session's"))
    if facts:
        yield ", ".join(facts)
    scopes = (
        Scope(tools=frozenset(x.tools), denied=frozenset(x.denied), guards=frozenset(x.guards))
        for x in grant.scopes
    )
    wordings = sorted({tuple(limits(scope)) for scope in scopes})
    for wording in filter(None, wordings):
        yield f"{'tools' if len(wordings) == 1 else 'in some calls'}: {'; '.join(wording)}"
    if grant.reason:
        yield f"not exact: {grant.reason}"
