"""Renders results. Text from a workflow stays text in every format."""
