"""Fixed sets of words that several layers use, and that results show."""

from typing import Literal

ScopeName = Literal["bundled", "builtin", "project", "plugin", "personal"]
Status = Literal["active", "shadowed", "rejected", "untrusted"]
Severity = Literal["error", "warning", "note"]
