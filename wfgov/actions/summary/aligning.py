"""Aligns two sequences, at a cost that stays bounded."""

from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher

_MAX_STEPS = 20_000_000
"""What would cost more to align is shown as replaced whole."""
Opcode = tuple[str, int, int, int, int]


def opcodes(old: Sequence[str], new: Sequence[str]) -> list[Opcode]:
    """As `SequenceMatcher.get_opcodes` gives them."""
    start = _shared(old, new)
    tail = _shared(old[start:][::-1], new[start:][::-1])
    i_end, j_end = len(old) - tail, len(new) - tail
    a, b = old[start:i_end], new[start:j_end]
    counts = Counter(b)
    middle: Sequence[Opcode] = [("replace", 0, len(a), 0, len(b))]
    # A step for each pair of equal items, and at worst a pass for each item that goes or comes.
    if sum(counts[x] for x in a) + len(set(a) ^ set(b)) * len(a) // 2 <= _MAX_STEPS:
        middle = SequenceMatcher(None, a, b).get_opcodes()
    found = [
        ("equal", 0, start, 0, start),
        *((tag, i + start, k + start, j + start, m + start) for tag, i, k, j, m in middle),
        ("equal", i_end, len(old), j_end, len(new)),
    ]
    return [x for x in found if x[1] < x[2] or x[3] < x[4]]


def _shared(a: Sequence[str], b: Sequence[str]) -> int:
    differing = (at for at, (x, y) in enumerate(zip(a, b, strict=False)) if x != y)
    return next(differing, min(len(a), len(b)))
