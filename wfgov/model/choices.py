"""Fixed sets of words that several layers use."""

from typing import Literal

ScopeName = Literal["bundled", "builtin", "project", "plugin", "personal"]
Status = Literal["active", "may-run", "shadowed", "rejected", "untrusted"]
"""With "may-run" no name is known to find the file, which is governed all the same."""
Severity = Literal["error", "warning", "note"]
Mode = Literal["read-only", "read-write", "execute", "all"]
"""The limit that a launch puts on its agent's tools. Only Grok has any but "all"."""
