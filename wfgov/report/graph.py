"""Thins out a graph. A node is a number, and a set of nodes is the bits of a number."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

Edge = tuple[int, int]


def reduced(edges: Iterable[Edge], size: int) -> list[Edge]:
    """Without the edges that a path implies. Each node still reaches all that it did."""
    # The longest go first, so that what stays links neighbours.
    ordered = sorted(edges, key=lambda x: (-abs(x[0] - x[1]), x))
    targets = [0] * size
    for start, end in ordered:
        targets[start] |= 1 << end
    kept = []
    for start, end in ordered:
        targets[start] ^= 1 << end
        if not _reached(targets, start) >> end & 1:
            targets[start] |= 1 << end
            kept.append((start, end))
    return sorted(kept)


def _reached(targets: Sequence[int], start: int) -> int:
    seen = waiting = targets[start]
    while waiting:
        node = waiting.bit_length() - 1
        waiting = (waiting ^ 1 << node) | (targets[node] & ~seen)
        seen |= targets[node]
    return seen


def ranks(edges: Iterable[Edge], size: int) -> list[int]:
    """For each node, the length of the longest path to it that never leads back."""
    found = [0] * size
    for start, end in sorted(edges):
        if start < end:
            found[end] = max(found[end], found[start] + 1)
    return found
