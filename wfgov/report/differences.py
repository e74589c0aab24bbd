"""Differences between revisions as text, with instructions as a word diff."""

from __future__ import annotations

from collections.abc import Iterator

import click

from wfgov.report.terminal import bold, clean, dim, heading, wrapped
from wfgov.workflows.changes import Difference

_CONTEXT = 6
_MAX_WORDS = 3000
"""Aligning costs the square of this. More is shown as replaced whole."""
_MARKS = {"expanded": ("+", "red"), "narrowed": ("-", "green"), "unchanged": ("~", "yellow")}
VERDICTS = {"expanded": "expanded", "narrowed": "narrowed", "unchanged": "unchanged permissions"}


def word_diff(old: str, new: str) -> str:
    """In the manner of `git diff --word-diff`: [-removed-] and {+added+}."""
    from difflib import SequenceMatcher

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


def _coloured(lines: list[str], prefix: str) -> Iterator[str]:
    colour = None
    for line in lines:
        words = []
        for word in line.removeprefix(prefix).split(" "):
            colour = {"[-": "red", "{+": "green"}.get(word[:2], colour)
            words.append(click.style(word, fg=colour) if colour else word)
            colour = None if word.endswith(("-]", "+}")) else colour
        yield prefix + " ".join(words)


def render(found: Difference) -> Iterator[str]:
    verdict = bold(VERDICTS[found.verdict], _MARKS[found.verdict][1])
    yield from heading(f"{bold(clean(found.name))}  {verdict}", found.path)
    gutter = f"  {dim('│')} "
    for change in sorted(found.changes, key=lambda x: list(_MARKS).index(x.effect)):
        mark, colour = _MARKS[change.effect]
        spot = change.spot
        where = (
            f" ({spot.path}:{spot.line})"
            if spot and spot.path
            else f" (line {spot.line})"
            if spot
            else ""
        )
        where = "" if change.message.endswith(where) else where
        yield from wrapped(clean(change.message + where), f"  {bold(mark, colour)} ", gutter)
        if change.detail:
            yield from wrapped(clean(change.detail), gutter, gutter)
        if change.texts and any(change.texts):
            yield from _coloured(wrapped(clean(word_diff(*change.texts)), gutter, gutter), gutter)
