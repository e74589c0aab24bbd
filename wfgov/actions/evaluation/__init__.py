"""Scores a run's findings against defects that were seeded on purpose."""
