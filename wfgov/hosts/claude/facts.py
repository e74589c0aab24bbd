"""The facts of a JavaScript workflow, from the cache where possible."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from wfgov.formats.encodings import as_utf8, why_unread
from wfgov.hosts.base import Fault
from wfgov.support.cache import remembered

if TYPE_CHECKING:
    from wfgov.hosts.scripts.facts import Facts

MAX_BYTES = 524_288
CALL_BUDGET = 1000
DEFAULT_TYPE = "workflow-subagent"
HELPER = Fault(None, "exports no meta, so it is not a workflow")


def script_facts(content: bytes) -> Facts | Fault:
    if (reason := why_unread(content)) and b"meta" in as_utf8(content):
        return Fault("unloadable-workflow", reason)
    if b"export" not in content and b"meta" not in content:
        return HELPER
    if len(content) > MAX_BYTES:
        if not re.search(rb"export\s+const\s+meta\b", content):
            return HELPER
        return Fault(
            "unloadable-workflow", f"is larger than Claude Code's limit of {MAX_BYTES:,} bytes"
        )

    def read() -> Facts | Fault:
        # The parser and the interpreter load only when the cache misses.
        from wfgov.hosts.claude.script import read_script

        return read_script(content)

    return remembered("claude-script", content, read)


def decided_facts(content: bytes) -> Facts | Fault:
    """The facts with their deciders."""

    def decide() -> Facts | Fault:
        from wfgov.hosts.claude.script import slicer_of
        from wfgov.hosts.scripts.deciding import decided

        facts = script_facts(content)
        return facts if isinstance(facts, Fault) else decided(facts, lambda: slicer_of(content))

    return remembered("claude-decided", content, decide)
