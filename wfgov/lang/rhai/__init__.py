"""Rhai 1.25, with `eval` disabled and no modules."""
