"""Reads the set-up that hosts load from a repository."""
