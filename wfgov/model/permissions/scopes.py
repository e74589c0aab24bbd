"""Compares what two agents with the same capabilities may do with them."""

from collections.abc import Iterator

from wfgov.model.permissions import EVERY_TOOL, Scope
from wfgov.model.permissions.masking import masked
from wfgov.model.permissions.tool_rules import is_covered, is_denied, may_restrict
from wfgov.model.permissions.wording import shortened

_STRICT_MODES = frozenset({"plan", "dontAsk"})
_ASKING_MODES = frozenset({"", "default"})
_NARROWER_MODES = {
    **dict.fromkeys(_ASKING_MODES, _STRICT_MODES),
    **dict.fromkeys(("acceptEdits", "auto"), _STRICT_MODES | _ASKING_MODES),
    # Newer hosts ignore it, so it may be no more than the default.
    "bypassPermissions": _STRICT_MODES,
}
"""For a permission mode, those that are known to allow no more."""
PERMISSION_MODES = frozenset({*_STRICT_MODES, *_NARROWER_MODES})


def scope_gains(old: Scope, new: Scope) -> Iterator[str]:
    """What the new scope allows beyond the old. Each completes "The step can now ..."."""
    if old == new:
        return
    had = old.tools | old.implied
    for rule in sorted(new.tools - had):
        if not is_covered(rule, had):
            yield "use every tool" if rule == EVERY_TOOL else f"use {shortened(masked(rule), 80)}"
    for rule in sorted(old.denied - new.denied):
        if not is_denied(rule, new.denied) and any(may_restrict(rule, x) for x in new.tools):
            yield f"use {shortened(masked(rule), 80)}, which was denied"
    for guard in sorted(old.guards - new.guards):
        yield f"act without the guard {shortened(masked(guard), 120)}"
    for brought in sorted(new.brings - old.brings):
        yield f"run with a definition that {shortened(masked(brought), 120)}"
    was, mode = old.permission_mode, new.permission_mode
    if was != mode and mode not in _NARROWER_MODES.get(was, ()):
        named = f"the permission mode {shortened(mode, 40)}"
        yield f"run in {named}" if mode else "run in the session's permission mode"
