"""Reads one script: parses it, takes its `meta`, and follows it to every launch."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable

from wfgov import conflicts
from wfgov.hosts.base import Fault
from wfgov.hosts.claude.facts import HELPER
from wfgov.hosts.claude.meta import exports_meta, read_meta
from wfgov.hosts.claude.surface import GLOBALS, Surface
from wfgov.hosts.scripts.events import Launched
from wfgov.hosts.scripts.facts import Facts, Meta
from wfgov.hosts.scripts.reading import WORK_BUDGET, Reading
from wfgov.lang import ir
from wfgov.lang.interpreter import Outcome
from wfgov.lang.javascript.lowering import lower
from wfgov.lang.javascript.machine import analyse
from wfgov.lang.javascript.syntax import parse_tree, part, parts, require_well_formed, text_of
from wfgov.lang.source import ParseError
from wfgov.permissions import Setting, Spot


def read_script(content: bytes) -> Facts | Fault:
    starts = [0, *(match.end() for match in re.finditer(b"\n", content))]

    def spot(pos: int) -> Spot:
        line = bisect_right(starts, max(0, pos))
        return Spot(line, len(content[starts[line - 1] : max(0, pos)].decode(errors="replace")) + 1)

    root = parse_tree(content)
    statements = [x for x in parts(root) if x.type != "hash_bang_line"]
    # A file that does not parse may hide its meta, so it does not pass as a helper.
    hidden = root.has_error and b"meta" in content and b"export" in content
    forgotten = statements and re.match(r"const\s+meta\s*=", text_of(statements[0]))
    if not (hidden or forgotten or any(map(exports_meta, statements))):
        return HELPER
    try:
        require_well_formed(root)
        meta = read_meta(statements[0])
        body = [part(statements[0], "declaration"), *statements[1:]]
        program = lower(root, content, body, frozenset(GLOBALS))
    except ParseError as error:
        conflicted = conflicts.conflict_line(content.decode(errors="replace"))
        why = f"it {conflicts.REASON}" if conflicted else error.message
        return Fault("unloadable-workflow", f"does not load: {why}", spot(error.pos))
    return _Reading(program, meta, spot).facts()


class _Reading(Reading):
    def __init__(self, program: ir.Program, meta: Meta, spot: Callable[[int], Spot]) -> None:
        super().__init__(program)
        self._meta, self._spot = meta, spot

    def spot(self, pos: int) -> Spot:
        return self._spot(pos)

    def follow(self) -> Outcome:
        return analyse(self.program, Surface, WORK_BUDGET, GLOBALS)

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
