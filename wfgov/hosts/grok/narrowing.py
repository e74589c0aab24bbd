"""Gives a script's steps a narrower `capability_mode`.

Each step has a few possible edits, the smallest first. The script is followed again after each,
and an edit stays only if it narrows that step and changes no step that is to be left alone.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from wfgov.formats.source import ParseError
from wfgov.hosts.base import View
from wfgov.hosts.grok.editing import Script, Splice, spliced
from wfgov.hosts.grok.runs import TOOL_KINDS
from wfgov.hosts.grok.script import launches
from wfgov.hosts.grok.tools import MODES, ceiling
from wfgov.hosts.narrowing import Refusal, Wanted
from wfgov.hosts.scripts.events import Launched
from wfgov.model.choices import Mode
from wfgov.model.permissions import Grant
from wfgov.model.permissions.wording import step_name
from wfgov.model.text import HOLE
from wfgov.support.budget import TooComplexError

_ONLY_IN_ALL = frozenset({"monitor", "wait_commands_or_subagents"})


class _Step(NamedTuple):
    modes: frozenset[Mode]
    rest: frozenset[object]
    """What no edit may change."""

    @classmethod
    def of(cls, events: list[Launched]) -> _Step:
        options = [x.options for x in events]
        rest = frozenset((x.prompt, x.labels, x.launch.agents) for x in options)
        return cls(frozenset(mode for x in options for mode in x.launch.modes), rest)

    def under(self, mode: Mode) -> _Step:
        return self._replace(modes=frozenset(x if x == "read-only" else mode for x in self.modes))


def _mode_for(wanted: Wanted) -> Mode:
    """The narrowest mode that offers what a step keeps."""
    if wanted.tools is None:
        return "read-write" if "write" in wanted.keep else "read-only"
    kinds = {TOOL_KINDS.get(x, "mcp") for x in wanted.tools}
    if "mcp" in kinds or kinds >= {"edit", "shell"} or wanted.tools & _ONLY_IN_ALL:
        return "all"
    return "execute" if "shell" in kinds else "read-write" if "edit" in kinds else "read-only"


def narrow(
    view: View, path: str, content: bytes, grants: Sequence[Grant], wanted: Sequence[Wanted]
) -> dict[str, bytes] | Refusal:
    source = content.decode()
    script, events = Script(source), launches(source)
    original = list(map(_Step.of, events))
    numbers = {grant.id: at for at, grant in enumerate(grants)}
    modes: dict[int, Mode] = {}
    for step in wanted:
        at, mode = numbers[step.grant.id], _mode_for(step)
        # A step may have tried a tool that it lacked, and that must not give it the tool.
        is_offered = all(ceiling(x, mode) == mode for x in original[at].modes - {"read-only"})
        if mode != "all" and (step.tools is None or is_offered):
            modes[at] = mode
    goal = [x.under(modes[at]) if at in modes else x for at, x in enumerate(original)]
    options = {at: list(_edits(script, grants[at], events[at], modes[at])) for at in modes}

    # Most scripts need only the first edit of each step, and so only one more analysis.
    splices = {x for edits in options.values() for edit in edits[:1] for x in edit}
    if _steps(source, splices) == goal:
        return {path: spliced(source, splices).encode()}
    splices, now = set(), original
    for at, edits in options.items():
        shared: Grant | None = None
        for edit in edits if now[at] != goal[at] else ():
            found = _steps(source, splices | edit)
            if len(found) != len(goal) or found[at] != goal[at]:
                continue
            harmed = [n for n, step in enumerate(found) if step not in (now[n], goal[n])]
            if not harmed:
                splices, now = splices | edit, found
                break
            shared = shared or grants[harmed[0]]
        if now[at] != goal[at]:
            return _refusal(grants[at], shared)
    return {path: spliced(source, splices).encode()}


def _refusal(grant: Grant, shared: Grant | None) -> Refusal:
    spot = next((x.spot for x in grant.settings if x.key == "mode"), grant.spot)
    if shared:
        why = f"shares its options with the step {shared.id}, which would change too"
    elif grant.inexact:
        why = f"cannot be given a mode safely: {grant.inexact}"
    else:
        why = "gets its options in a way that wfgov cannot edit safely"
    return Refusal(f"{step_name(grant)} {why}", spot)


def _steps(source: str, splices: set[Splice]) -> list[_Step]:
    """The steps after an edit. There are none if it breaks the script."""
    try:
        return list(map(_Step.of, launches(spliced(source, splices))))
    except (ParseError, TooComplexError):
        return []


def _edits(
    script: Script, grant: Grant, events: list[Launched], mode: Mode
) -> Iterator[set[Splice]]:
    """The edits that may give a step a mode, the smallest first."""
    spots = (x.spot for x in grant.settings if x.key == "mode")
    literals = [x for x in map(script.mode_at, spots) if x]
    rewritten = {script.rewrite(at, mode) for at, old in literals if old not in (mode, "read-only")}
    written = {MODES.get(x, x) for event in events for x in event.options.written_modes}
    if rewritten and not written & {"", HOLE}:
        yield rewritten
    # The edits below fix the mode of every call, which must not raise that of any.
    if mode != "read-only" and written & {"read-only", HOLE}:
        return
    sites = [x.options.site for x in events if x.options.site]
    maps = {site[0] for site in sites}
    if in_maps := {x for pos in maps for x in script.set_in_map(pos, mode)}:
        yield in_maps
        yield in_maps | rewritten
    yield script.set_in_call(events[0].pos, mode)
    for helper in dict.fromkeys(pos for site in sites for pos in reversed(site[1:])):
        yield script.set_in_result(helper, mode)
