"""Ruflo's agent teams on Grok Build, in the layouts of ADR-402 and of the older ADR-320."""
