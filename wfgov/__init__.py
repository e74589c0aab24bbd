"""Governs saved coding-agent workflows."""

__version__ = "0.3.0"
