"""Compares what two agents with the same capabilities may do with them."""

from collections.abc import Iterator

from wfgov.permissions import EVERY_TOOL, Scope
from wfgov.permissions.tool_rules import is_covered, may_overlap
from wfgov.permissions.wording import shortened


def scope_gains(old: Scope, new: Scope) -> Iterator[str]:
    """Each completes "The step can now ..."."""
    if old == new:
        return
    had = old.tools | old.implied
    for rule in sorted(new.tools - had):
        if not is_covered(rule, had):
            yield "use every tool" if rule == EVERY_TOOL else f"use {shortened(rule, 80)}"
    for rule in sorted(old.denied - new.denied):
        if not is_covered(rule, new.denied) and any(may_overlap(rule, x) for x in new.tools):
            yield f"use {shortened(rule, 80)}, which was denied"
    for guard in sorted(old.guards - new.guards):
        yield f"act without the guard {shortened(guard, 120)}"
