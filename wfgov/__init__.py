"""Governs saved coding-agent workflows."""

__version__ = "0.2.0"
