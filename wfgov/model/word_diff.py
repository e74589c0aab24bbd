"""Which words differ between two texts."""

from difflib import SequenceMatcher

_CONTEXT = 6
_MAX_WORDS = 3000
"""Aligning costs the square of this. More is shown as replaced whole."""


def word_diff(old: str, new: str) -> str:
    """Two texts compared as by `git diff --word-diff`: [-removed-] and {+added+}."""
    a, b = old.split(), new.split()
    shared = next(
        (i for i, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b))
    )
    skipped = max(0, shared - _CONTEXT)
    a, b, parts = a[skipped:], b[skipped:], ["…"] if skipped else []
    if max(len(a), len(b)) > _MAX_WORDS:
        return " ".join([*parts, f"[-{' '.join(a)}-]", f"{{+{' '.join(b)}+}}"])
    for tag, i, i_end, j, j_end in SequenceMatcher(None, a, b).get_opcodes():
        if tag == "equal":
            same = a[i:i_end]
            parts += (
                same if len(same) <= 2 * _CONTEXT else [*same[:_CONTEXT], "…", *same[-_CONTEXT:]]
            )
            continue
        parts += [f"[-{' '.join(a[i:i_end])}-]"] if i < i_end else []
        parts += [f"{{+{' '.join(b[j:j_end])}+}}"] if j < j_end else []
    return " ".join(parts)
