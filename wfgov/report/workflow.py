"""A workflow as a tree of phases and steps."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby

import click

from wfgov.model.permissions import EVERYDAY, Grant, Permissions, gravest, ordered
from wfgov.model.permissions.wording import alternatives, calls, limits, listed, shortened
from wfgov.report.terminal import bold, clean, dim, heading, width, wrapped
from wfgov.workflows.revision import Revision

_TITLE_WIDTH = 32


def render(revision: Revision, state: str, uncovered: list[str], notes: list[str]) -> Iterator[str]:
    permissions = revision.permissions
    yield from heading(bold(clean(revision.name)), revision.path)
    facts = [
        ("about", shortened(revision.description, 200)),
        ("revision", f"{revision.digest[:12]}, {state}"),
        ("can", ", ".join(gravest(permissions.capabilities)) or "start no agent"),
        ("calls", calls(permissions.max_calls) if permissions.grants else ""),
        (
            "itself",
            listed([f"{x.kind} {x.target}".strip() for x in permissions.actions])
            if permissions.actions
            else "",
        ),
        ("includes", ", ".join(file.path for file in revision.files[1:])),
        ("not covered", ", ".join(uncovered)),
        *(("note", note) for note in (*revision.notes, *notes)),
    ]
    for name, value in facts:
        if value:
            yield from wrapped(
                clean(value), f"  {dim(name.ljust(11))} ", f"  {dim('│'.ljust(11))} "
            )
    yield from _tree(permissions)


def _tree(permissions: Permissions) -> Iterator[str]:
    grants = permissions.grants
    if not grants:
        return
    common = EVERYDAY.intersection(*(grant.capabilities for grant in grants))
    rows = {id(grant): _columns(grant, common) for grant in grants}
    widths = [max(len(row[index]) for row in rows.values()) for index in range(4)]
    stacked = sum(widths) + 14 > width()
    phases = [(phase, list(group)) for phase, group in groupby(grants, key=lambda x: x.phase)]
    yield ""
    for index, (phase, members) in enumerate(phases):
        trunk = "  "
        if len(phases) > 1 or phase:
            last = index == len(phases) - 1
            yield (
                f"  {dim('└─' if last else '├─')} "
                f"{bold(clean(shortened(phase or 'no phase', width() - 6)))}"
            )
            trunk = "     " if last else f"  {dim('│')}  "
        for grant in members:
            branch, below = ("└─", "   ") if grant is members[-1] else ("├─", "│  ")
            title, power, count, line = rows[id(grant)]
            colour = (
                "red"
                if grant.capabilities & {"execute", "host-process"}
                else "yellow"
                if "write" in grant.capabilities
                else "green"
            )
            under = f"{trunk}{dim(below)}{dim('·')} "
            if stacked:
                yield f"{trunk}{dim(branch)} {title}  {dim(line)}"
                yield from wrapped(f"{power}, {count}", under, under)
            else:
                power = click.style(power.ljust(widths[1]), fg=colour)
                yield (
                    f"{trunk}{dim(branch)} {title.ljust(widths[0])}  {power}  "
                    f"{count.ljust(widths[2])}  {dim(line)}"
                )
            for detail in _details(grant):
                yield from wrapped(clean(detail), under, under)
    if common:
        yield from wrapped(f"Every step also has {listed(ordered(common))}.", "  ", "  ")


def _columns(grant: Grant, common: frozenset[str]) -> tuple[str, str, str, str]:
    power = " ".join(gravest(grant.capabilities - common)) or "read only"
    count = "×∞" if grant.max_calls is None else f"×{grant.max_calls}"
    via = f" from {grant.called_from}" if grant.called_from else ""
    file = f"{clean(grant.spot.path.rpartition('/')[2])}:" if grant.spot.path else "line "
    return (
        clean(
            shortened(grant.title or grant.instructions or "agent", min(_TITLE_WIDTH, width() - 22))
        ),
        power + (", in a worktree" if grant.isolated else ""),
        count + (" in parallel" if grant.panel else ""),
        f"{file}{grant.spot.line}{via}",
    )


def _details(grant: Grant) -> Iterator[str]:
    facts = []
    if any(setting.key in ("type", "definition") for setting in grant.settings):
        unresolved = " (not defined here)" if grant.unresolved else ""
        facts.append(f"type {alternatives(grant.agent_types, 'unknown')}{unresolved}")
    if grant.inexact is None and any(grant.models):
        facts.append("model " + alternatives(grant.models, "the session's"))
    if facts:
        yield ", ".join(facts)
    scopes = sorted({tuple(limits(scope)) for scope in grant.scopes})
    for scope in scopes:
        if scope:
            yield f"{'tools' if len(scopes) == 1 else 'in some calls'}: {'; '.join(scope)}"
    if grant.inexact:
        yield f"not exact: {grant.inexact}"
