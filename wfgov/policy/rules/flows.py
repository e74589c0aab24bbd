"""Follows outside text from the step that reads it to the steps that could act on it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from wfgov.hosts.known import HOSTS
from wfgov.model.permissions import CHANGING, Grant, Permissions
from wfgov.model.permissions.wording import is_telling, shortened, some_of
from wfgov.policy.findings import Finding, about
from wfgov.policy.rules.outside_text import Reading, by_command, by_prompt
from wfgov.policy.rules.tightening import to_read_only
from wfgov.policy.situation import Case
from wfgov.support.cache import for_texts
from wfgov.support.grouping import grouped
from wfgov.workflows.revision import Revision

_REACHES_OUT = frozenset({"web", "execute", "mcp", "mcp-by-name"})
_TOLD_TO_ACT = (
    r"(?:^|[.:;)\n]\s*|\b(?:and|then) )"
    r"(?:write|create|implement|fix|update|append|apply|commit|edit|run|push|save|merge"
    r"|post|publish|deploy|install|delete|remove)\b"
    r"|\b(?:git|gh|npm|cargo|pytest|curl) "
)


class _Exposure(NamedTuple):
    reading: Reading
    path: list[Grant]
    """From the step that reads to the nearest one that can act, which may be the same."""
    exposed: list[Grant]
    """Every step that the text reaches and that can act."""

    @property
    def cause(self) -> tuple[str, ...]:
        """The same for readers that feed one step, and for steps that are told the same."""
        return (self.path[-1].id,) if self.path[1:] else self.reading[:2]


def exposed_steps(revision: Revision, case: Case) -> Iterator[Finding]:
    exposures = [*_exposures(revision)]
    # Such a host takes the web from a step along with its shell.
    is_offline = not getattr(HOSTS[revision.host], "read_only_keeps_web", True)
    needs_shell = {x.path[0].id for x in exposures if x.reading.needs_shell or is_offline}
    for alike in grouped(exposures, lambda x: x.cause).values():
        first = alike[0]
        reader, actor = first.path[0], first.path[-1]
        readers = dict.fromkeys(_name(x.path[0]) for x in alike)
        exposed = {step.id: step for x in alike for step in x.exposed}.values()
        notes = [f'{_name(reader)} is told "{first.reading.words}"']
        if actor.called_from and not actor.spot.path:
            # The finding stands in a helper, which other steps may go through too.
            notes.append(f"{_name(actor)} is started from line {actor.called_from}")
        if others := [*readers][1:]:
            notes.append(f"outside text is also read by {some_of(others)}")
        named = {*readers, _name(actor)}
        if further := [x for x in dict.fromkeys(map(_name, exposed)) if x not in named]:
            notes.append(f"it also reaches {some_of(further)}")
        idle = [x for x in exposed if x.id not in needs_shell and _seems_only_to_read(x)]
        command = to_read_only(revision, case, idle) if actor in idle else []
        notes += command or [_advice(reader, actor)]
        yield about(revision, "exposed-step", _message(first), actor.spot, *notes)


def _exposures(revision: Revision) -> Iterator[_Exposure]:
    permissions = revision.permissions
    readers = [*_readers(permissions, revision.path)]
    takers: dict[str, list[Grant]] = {}
    for grant in permissions.grants if readers else ():
        for source in grant.takes_from:
            takers.setdefault(source, []).append(grant)
    for reader, reading in readers:
        reached, before = _reached(reader, takers)
        # A command does not obey what it fetches.
        obeying = reached[1:] if _is_command(reader) else reached
        if exposed := [x for x in obeying if x.capabilities & CHANGING and not x.isolated]:
            path = exposed[:1]
            while path[0] is not reader:
                path.insert(0, before[path[0].id])
            yield _Exposure(reading, path, exposed)


def _reached(
    reader: Grant, takers: Mapping[str, Sequence[Grant]]
) -> tuple[list[Grant], dict[str, Grant]]:
    """The steps that a reader's answer gets to, the nearest first, and the one before each."""
    reached, before = [reader], {reader.id: reader}
    for step in reached:
        for taker in takers.get(step.id, ()):
            if taker.id not in before:
                before[taker.id] = step
                reached.append(taker)
    return reached, before


def _is_command(grant: Grant) -> bool:
    return grant.capabilities == {"host-process"}


def _readers(permissions: Permissions, path: str) -> Iterator[tuple[Grant, Reading]]:
    reaching = [x for x in permissions.grants if x.capabilities & _REACHES_OUT]
    prompts = for_texts(by_prompt, (x.instructions for x in reaching), path)
    # A definition's prose tells what its agent could do, more often than what it is to do.
    briefings = for_texts(by_command, (x.briefing for x in reaching if x.briefing), path)
    for grant in permissions.grants:
        reading = None
        if _is_command(grant):
            lines = "\n".join(x.target for x in permissions.actions if x.spot == grant.spot)
            reading = by_command(re.sub(r'", ?"', " ", lines))
        elif grant.capabilities & _REACHES_OUT:
            reading = prompts[grant.instructions] or briefings.get(grant.briefing)
        if reading:
            yield grant, reading


def _seems_only_to_read(grant: Grant) -> bool:
    return is_telling(grant.instructions) and not re.search(_TOLD_TO_ACT, grant.instructions, re.I)


def _name(grant: Grant) -> str:
    return shortened(grant.title, 48) or f"the agent on line {grant.spot.line}"


def _message(exposure: _Exposure) -> str:
    reader, *rest = exposure.path
    only_writes = exposure.path[-1].capabilities & CHANGING == {"write"}
    acts = f"{'changes files' if only_writes else 'runs commands'} in the main work tree"
    reads = f"{_name(reader)} reads {exposure.reading.what}"
    return f"{' → '.join([reads, *map(_name, rest)])} {acts}" if rest else f"{reads} and {acts}"


def _advice(reader: Grant, actor: Grant) -> str:
    if _is_command(actor):
        return f"keep what {_name(reader)} returns out of this command and its input"
    if reader is actor:
        return "give it a worktree of its own, or leave the reading to a step that can do no more"
    return f"give {_name(actor)} a worktree of its own, or keep that answer out of its prompt"
