"""Grok Build, as release 1.0.41 behaves."""
