"""What `init` shows of a repository: a line for each workflow, and the set-up's gravest powers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from wfgov.actions.init import Overview
from wfgov.model.permissions import EVERYDAY, ordered
from wfgov.model.permissions.wording import beyond, counted, listed, shortened
from wfgov.model.results.analysis import Workflow
from wfgov.report.terminal import bold, clean

_MOST = 5
"""The lines that each list but that of the workflows may fill."""
_LINE = 150
_NAME = 32
"""A longer title, such as a path, does not widen the column for the others."""


def render(overview: Overview) -> Iterator[str]:
    if overview.workflows:
        yield bold("Workflows to approve. For every step: wfgov show")
        yield from _workflows(overview.workflows)
        yield ""
    if overview.powers:
        yield bold("The set-up's gravest powers. For all of them: wfgov show --setup")
        yield from _first(overview.powers, "kind")
        yield "" if overview.gains else "  The set-up is committed, so it needs no approval.\n"
    if overview.gains:
        yield bold("Gains of the set-up to approve. For all of them: wfgov diff")
        yield from _first(overview.gains, "kind")
        yield ""
    if overview.faults:
        yield bold("Files at fault. For the details: wfgov check")
        yield from _first(overview.faults, "fault")
        yield "  A fault that is committed already is a warning, until a change touches its file."
        yield ""


def _workflows(workflows: dict[str, Workflow]) -> Iterator[str]:
    held = [x.permissions.capabilities for x in workflows.values() if x.permissions.grants]
    common = EVERYDAY.intersection(*held) if held else frozenset()
    room = max((len(x) for x in map(clean, workflows) if len(x) <= _NAME), default=0)
    for title, workflow in workflows.items():
        permissions = workflow.permissions
        can = beyond(permissions.capabilities, common, ", ")
        can = can if permissions.grants else "starts no agent"
        if permissions.actions:
            can += f"; itself: {', '.join(dict.fromkeys(x.kind for x in permissions.actions))}"
        steps = counted(len(permissions.grants), "step")
        yield f"  {clean(title):{room}}  {steps:>9}  {clean(can)}"
    if common:
        which = "Every workflow" if len(held) == len(workflows) else "Every workflow with steps"
        yield f"  {which} also has {listed(ordered(common))}."


def _first(lines: Sequence[str], noun: str) -> Iterator[str]:
    for line in lines[:_MOST]:
        yield f"  {clean(shortened(line, _LINE))}"
    if rest := len(lines[_MOST:]):
        yield f"  and {counted(rest, 'more ' + noun)}"
