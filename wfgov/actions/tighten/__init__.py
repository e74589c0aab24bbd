"""Edits a workflow so that its steps hold less, and proves the edit before it is written."""
