"""The code that decides what a workflow hands back to the one that runs it."""

from __future__ import annotations

import re
from bisect import bisect_right

from wfgov.hosts.scripts.deciders import Slicer
from wfgov.hosts.scripts.facts import Ending
from wfgov.hosts.scripts.surfaces import Surfaces
from wfgov.lang import ir
from wfgov.lang.javascript.lowering import lower
from wfgov.lang.javascript.parsing import parse
from wfgov.lang.javascript.syntax import part, parts
from wfgov.model.permissions import Decider, Spot


def read_endings(content: bytes) -> dict[str, tuple[Decider, ...]]:
    """The code that decides each ending of a script that is known to load.

    The keys are texts, as the cache holds no enum.
    """
    starts = [0, *(match.end() for match in re.finditer(b"\n", content))]
    root, doubt = parse(content)
    program = ir.Program([], {}, [], {})
    if not doubt:
        meta, *statements = parts(root)
        program = lower(root, content, [part(meta, "declaration"), *statements])
    slicer = Slicer(
        program,
        content.decode("latin-1"),
        lambda pos: Spot(bisect_right(starts, max(0, pos))),
        Surfaces.claude,
    )
    return {ending.value: slicer.of_ending(ending) for ending in Ending}
