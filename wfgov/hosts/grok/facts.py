"""The facts of a Rhai script, from the cache where possible."""

from __future__ import annotations

from typing import TYPE_CHECKING

from wfgov.hosts.base import Fault
from wfgov.support.cache import remembered

if TYPE_CHECKING:
    from wfgov.hosts.scripts.facts import Facts

MAX_BYTES = 1 << 20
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
