"""The code that decides what a workflow hands back to the one that runs it."""

from __future__ import annotations

from wfgov.hosts.claude.script import slicer_of
from wfgov.hosts.scripts.facts import Ending
from wfgov.model.permissions import Decider


def read_endings(content: bytes) -> dict[str, tuple[Decider, ...]]:
    """The code that decides each ending of a script that is known to load.

    The keys are texts, as the cache holds no enum.
    """
    slicer = slicer_of(content)
    return {ending.value: slicer.of_ending(ending) for ending in Ending}
