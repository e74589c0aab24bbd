"""Thins out a graph. A node is a number, and a set of nodes is the bits of a number."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from wfgov.support.grouping import grouped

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
    """Each node's row in a drawing: below those that lead to it, and close to those it leads to."""
    forward = sorted(x for x in edges if x[0] < x[1])
    found = [0] * size
    for start, end in forward:
        found[end] = max(found[end], found[start] + 1)
    for start, leaving in grouped(reversed(forward), lambda x: x[0]).items():
        found[start] = min(found[end] for _, end in leaving) - 1
    return found
