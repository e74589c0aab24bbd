"""Finds the code that may bear on a value or on a call. See docs/deciders.md."""
