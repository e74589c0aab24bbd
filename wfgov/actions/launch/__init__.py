"""Judges a workflow at the moment when a host launches it."""
