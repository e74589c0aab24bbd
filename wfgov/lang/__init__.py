"""Parses scripts into one IR and interprets it abstractly. Knows no host."""
