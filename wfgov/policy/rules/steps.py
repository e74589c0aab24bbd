"""Rules on how steps are launched."""

from __future__ import annotations

import sys
from collections.abc import Iterator

from wfgov.hosts.known import HOSTS
from wfgov.model.permissions import DOUBTFUL_DEFINITION, Grant, Remark, Spot, total
from wfgov.model.permissions.wording import counted, listed, step_name
from wfgov.policy.findings import Finding, about
from wfgov.policy.rules.tightening import to_read_only
from wfgov.policy.situation import Case
from wfgov.support.grouping import grouped
from wfgov.workflows.revision import Revision


def host_remarks(revision: Revision, case: Case) -> Iterator[Finding]:
    """Each `Remark` of the host, under its rule. A habit that runs through a file is said once."""
    alike: dict[tuple[str, str, str], list[Remark]] = {}
    for remark in revision.remarks:
        alike.setdefault((remark.rule, remark.message, remark.spot.path), []).append(remark)
    for first, *others in alike.values():
        lines = sorted({x.spot.line for x in others} - {first.spot.line})
        also = f"also on line{'s' * (len(lines) > 1)} {listed([*map(str, lines[:12])])}"
        notes = [also] if lines else []
        if first.rule == "no-mode":
            spots = {x.spot for x in (first, *others)}
            steps = [x for x in revision.permissions.grants if spots.intersection(_modes(x))]
            notes += to_read_only(revision, case, steps)
        yield about(revision, *first, *notes)


def _modes(grant: Grant) -> Iterator[Spot]:
    return (x.spot for x in grant.settings if x.key == "mode")


def inexact(revision: Revision, case: Case) -> Iterator[Finding]:
    for grant in revision.permissions.grants:
        # A mode that is not fixed, and a definition in doubt, have rules of their own.
        if grant.inexact and not grant.inexact.startswith(("its mode", DOUBTFUL_DEFINITION)):
            yield about(
                revision,
                "inexact-step",
                f"{step_name(grant)} is given the widest grant: {grant.inexact}",
                grant.spot,
            )


def all_tools(revision: Revision, case: Case) -> Iterator[Finding]:
    widest = (x for x in revision.permissions.grants if x.capabilities >= {"execute", "mcp"})
    for spot, grants in grouped(widest, lambda x: next(_modes(x), x.spot)).items():
        notes = to_read_only(revision, case, grants)
        for grant in grants:
            message = f"{step_name(grant)} has a shell and every MCP tool"
            yield about(revision, "all-tools", message, spot, *notes)


def unresolved_types(revision: Revision, case: Case) -> Iterator[Finding]:
    first_uses = {name: x for x in reversed(revision.permissions.grants) for name in x.unresolved}
    for name, grant in first_uses.items():
        message = f'the type "{name}" is not defined here, so each person\'s own definition applies'
        yield about(revision, "unresolved-agent-type", message, grant.spot)


def unbounded_calls(revision: Revision, case: Case) -> Iterator[Finding]:
    budget = HOSTS[revision.host].call_budget
    if endless := [grant for grant in revision.permissions.grants if grant.max_calls is None]:
        more = f" and {counted(len(endless) - 1, 'other')}" if endless[1:] else ""
        limit = "nothing" if budget == sys.maxsize else "only the host's budget"
        message = f"{limit} limits the calls of {step_name(endless[0])}{more}"
        yield about(revision, "unbounded-calls", message, endless[0].spot)


def _panels(revision: Revision) -> Iterator[list[Grant]]:
    panels: dict[tuple[int, ...], list[Grant]] = {}
    for grant in revision.permissions.grants:
        if grant.panel:
            panels.setdefault(grant.panel.key, []).append(grant)
    yield from panels.values()


def parallel_writers(revision: Revision, case: Case) -> Iterator[Finding]:
    """Panels of steps with tools for editing. One with only a shell mostly runs tests."""
    for members in _panels(revision):
        writers = [
            x
            for x in members
            if not x.isolated
            and "write" in x.capabilities
            and ("execute" not in x.capabilities or "mcp" in x.capabilities)
        ]
        panel = members[0].panel
        width = total(x.panel.width for x in writers if x.panel)
        if panel and panel.size != 1 and width not in (0, 1):
            many = "several" if width is None else f"up to {min(width, panel.size or width)}"
            yield about(
                revision,
                "parallel-writers",
                f"{many} agents may edit the main work tree at once",
                panel.spot,
            )


def over_budget(revision: Revision, case: Case) -> Iterator[Finding]:
    budget = HOSTS[revision.host].call_budget
    for first, *_ in _panels(revision):
        if first.panel and not first.panel.heeds_budget and (first.panel.size or 0) > budget:
            message = (
                f"this panel may hold {first.panel.size} agents; past {budget} the host ends "
                "the run"
            )
            yield about(revision, "panel-over-budget", message, first.panel.spot)
