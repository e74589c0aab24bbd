"""The facts of a Rhai script, from the cache where possible."""

from __future__ import annotations

from typing import TYPE_CHECKING

from wfgov.hosts.base import Fault
from wfgov.support.cache import remembered

if TYPE_CHECKING:
    from wfgov.hosts.scripts.facts import Facts

MAX_BYTES = 1 << 20
CALL_BUDGET = 128
DEFAULT_TYPE = "general-purpose"


def script_facts(content: bytes) -> Facts | Fault:
    """What a script alone shows, or a Fault if the text is no program at all."""
    if len(content) > MAX_BYTES:
        return Fault("unloadable-workflow", f"is larger than Grok's limit of {MAX_BYTES:,} bytes")

    def read() -> Facts | Fault:
        # The parser and the interpreter load only when the cache misses.
        from wfgov.hosts.grok.script import read_script

        return read_script(content)

    return remembered("grok-script", content, read)


def decided_facts(content: bytes) -> Facts | Fault:
    """The facts with their deciders."""

    def decide() -> Facts | Fault:
        from wfgov.hosts.grok.script import slicer_of
        from wfgov.hosts.scripts.deciding import decided

        facts = script_facts(content)
        return facts if isinstance(facts, Fault) else decided(facts, lambda: slicer_of(content))

    return remembered("grok-decided", content, decide)
