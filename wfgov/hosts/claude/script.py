"""Reads one script: parses it, takes its `meta`, and follows it to every launch."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import TYPE_CHECKING

from tree_sitter import Node

from wfgov.formats import conflicts
from wfgov.formats.source import ParseError
from wfgov.hosts.base import Fault
from wfgov.hosts.claude.facts import CALL_BUDGET, HELPER
from wfgov.hosts.claude.meta import exports_meta, read_meta
from wfgov.hosts.claude.options import read_options
from wfgov.hosts.claude.refusals import clock_and_dice
from wfgov.hosts.claude.surface import GLOBALS, Surface
from wfgov.hosts.scripts.events import Called, Launched, Options
from wfgov.hosts.scripts.facts import Facts, Meta
from wfgov.hosts.scripts.reading import WORK_BUDGET, Reading
from wfgov.hosts.scripts.unreached import visited, widest, with_grants
from wfgov.lang import ir
from wfgov.lang.interpreter import Outcome
from wfgov.lang.javascript.grammar.tokens import Doubt
from wfgov.lang.javascript.lowering import lower
from wfgov.lang.javascript.machine import analyse
from wfgov.lang.javascript.mentions import unvisited
from wfgov.lang.javascript.parsing import parse
from wfgov.lang.javascript.syntax import part, parts, text_of
from wfgov.lang.mentions import NOT_LITERAL, Mention
from wfgov.lang.values import ABSENT, Map
from wfgov.model.permissions import Setting, Spot
from wfgov.support.budget import TooComplexError

if TYPE_CHECKING:
    from wfgov.hosts.scripts.deciders import Slicer


# An edited script's deciders are asked for soon after its facts.
_parsed = lru_cache(2)(parse)


@lru_cache(2)
def _program(content: bytes) -> ir.Program:
    """For a script that starts with its `meta`. One that is not followed has no body."""
    root, doubt = _parsed(content)
    if doubt:
        return ir.Program([], {}, [], {})
    meta, *statements = parts(root)
    return lower(root, content, [part(meta, "declaration"), *statements])


def _spots(content: bytes) -> Callable[[int], Spot]:
    starts = [0, *(match.end() for match in re.finditer(b"\n", content))]

    def spot(pos: int) -> Spot:
        line = bisect_right(starts, max(0, pos))
        return Spot(line, len(content[starts[line - 1] : max(0, pos)].decode(errors="replace")) + 1)

    return spot


def slicer_of(content: bytes) -> Slicer:
    """For a script that is known to load."""
    # The slicer takes 10 ms to load, and most commands do without it.
    from wfgov.hosts.scripts.deciders import Slicer
    from wfgov.hosts.scripts.surfaces import Surfaces

    # Positions count bytes, and in this encoding each byte is one character.
    return Slicer(_program(content), content.decode("latin-1"), _spots(content), Surfaces.claude)


def read_script(content: bytes) -> Facts | Fault:
    spot = _spots(content)
    # A file that is not read whole may hide its meta, so it does not pass as a helper.
    is_workflow = b"meta" in content and b"export" in content
    try:
        root, doubt = _parsed(content)
        statements = parts(root)
        forgotten = statements and re.match(r"const\s+meta\s*=", text_of(statements[0]))
        if not (forgotten or any(map(exports_meta, statements)) or (doubt and is_workflow)):
            return HELPER
        is_workflow = True
        if doubt and not (statements and exports_meta(statements[0])):
            raise ParseError(f"its meta cannot be read, as it has {doubt.what}", doubt.pos)
        meta = read_meta(statements[0])
        if doubt:
            return _NotFollowed(doubt, meta, spot, content).facts()
        program = _program(content)
    except ParseError as error:
        if not is_workflow and not re.search(rb"(?m)^const\s+meta\s*=", content):
            return HELPER
        conflicted = conflicts.conflict_line(content.decode(errors="replace"))
        why = f"it {conflicts.REASON}" if conflicted else error.message
        return Fault("unloadable-workflow", f"does not load: {why}", spot(error.pos))
    return _Followed(program, meta, spot, content).facts()


class _Reading(Reading):
    call_budget = CALL_BUDGET

    def __init__(
        self, program: ir.Program, meta: Meta, spot: Callable[[int], Spot], content: bytes
    ) -> None:
        super().__init__(program)
        self._meta, self._spot, self._content = meta, spot, content

    def new_slicer(self) -> Slicer:
        return slicer_of(self._content)

    def spot(self, pos: int) -> Spot:
        return self._spot(pos)

    def meta(self, complete: bool) -> Meta:
        return self._meta

    def settings(self, event: Launched) -> Iterable[Setting]:
        options = event.options
        for name in options.written_types:
            yield Setting("type", f'"{name}"', self.written(event, "agentType", name))
        if not options.written_types:
            yield Setting("type", "no fixed agentType", self.key_spot(event, "agentType"))
        isolated = all(agent.isolated for agent in options.launch.agents)
        where = self.key_spot(event, "isolation")
        yield Setting("isolation", '"worktree"' if isolated else "no isolation", where)


def followed(content: bytes) -> tuple[Node, ir.Program, Outcome]:
    """A script's tree and program, and all that it may launch. Raises TooComplexError."""
    root, program = _parsed(content).root, _program(content)
    outcome = analyse(program, Surface, WORK_BUDGET, GLOBALS)
    mentions = unvisited(root, ("agent", "workflow"), visited(outcome))
    outcome = outcome._replace(events=[*outcome.events, *clock_and_dice(root)])
    return root, program, with_grants(outcome, mentions, _started)


class _Followed(_Reading):
    def follow(self) -> Outcome:
        return followed(self._content)[2]


class _NotFollowed(_Reading):
    def __init__(
        self, doubt: Doubt, meta: Meta, spot: Callable[[int], Spot], content: bytes
    ) -> None:
        super().__init__(_program(content), meta, spot, content)
        self._doubt = doubt

    def follow(self) -> Outcome:
        pos, what, fix = self._doubt
        raise TooComplexError(
            f"line {self.spot(pos).line} has {what}, so the script is not followed; {fix}"
        )


def _started(mention: Mention) -> list[Options | Called]:
    """What a call starts, going by its literal arguments alone."""
    given = (NOT_LITERAL, NOT_LITERAL) if mention.arguments is None else mention.arguments
    first = given[0] if given else NOT_LITERAL
    if mention.name == "workflow":
        target = first.fields.get("scriptPath") if isinstance(first, Map) else first
        name = target if isinstance(target, str) else None
        return [Called(mention.pos, name, isinstance(first, Map))]
    options = given[1] if given[1:] else Map({}, ABSENT, None)
    return [read_options(options, first) if isinstance(options, Map) else widest(mention)]
