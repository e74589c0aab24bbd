"""Strings that are partly known. Their text is kept so that a diff can show instructions."""

from itertools import product
from math import prod
from typing import Final

from wfgov.support.budget import spend

HOLE: Final = "\ufffc"
"""Stands for unknown text inside a string that is partly known."""

MAX_TEXT = 1 << 17
SHORT = 80
"""Longer strings are prose, not options: alternatives among them are merged at once."""
_OPEN = f"{HOLE} | "
_MAX_ALTERNATIVES = 8


class _Merged(str):
    """A text for display, which remembers the whole texts that it stands for."""

    alternatives: tuple[str, ...]


def alternatives(text: str) -> tuple[str, ...]:
    """The whole texts that it stands for. Where there were too many, some are still merged."""
    return text.alternatives if type(text) is _Merged else (text,)


def _standing_for(shown: str, texts: tuple[str, ...]) -> str:
    merged = _Merged(shown)
    merged.alternatives = texts
    return merged


def either(a: str, b: str) -> str:
    """The merged text of two values, with the alternatives of both."""
    shown = merge(a, b)
    texts = tuple(dict.fromkeys(alternatives(a) + alternatives(b)))
    if shown == HOLE or texts == alternatives(shown):
        return shown
    return _standing_for(shown, texts) if len(texts) <= _MAX_ALTERNATIVES else str(shown)


def joined(*texts: str) -> str:
    """The texts one after the other, for each choice among their alternatives."""
    shown = "".join(texts)[:MAX_TEXT]
    counts = [len(x.alternatives) for x in texts if type(x) is _Merged]
    if not counts or prod(counts) > _MAX_ALTERNATIVES:
        return shown
    choices = product(*map(alternatives, texts))
    return _standing_for(shown, tuple("".join(x)[:MAX_TEXT] for x in choices))


def may_spell(pattern: str, text: str) -> bool:
    """Whether the unknown parts of one text can be filled so that it is the other."""
    if HOLE not in pattern:
        return pattern == text
    first, *middle, last = pattern.split(HOLE)
    at, end = len(first), len(text) - len(last)
    if at > end or not (text.startswith(first) and text.endswith(last)):
        return False
    for part in middle:
        if (at := text.find(part, at, end)) < 0:
            return False
        at += len(part)
    return True


def _shared_prefix(a: str, b: str) -> int:
    lo, hi = 0, min(len(a), len(b))
    while lo < hi:
        middle = (lo + hi + 1) // 2
        if b.startswith(a[lo:middle], lo):
            lo = middle
        else:
            hi = middle - 1
    return lo


def _is_open(text: str) -> bool:
    return text == HOLE or text.startswith(_OPEN)


def _fallbacks(text: str) -> str:
    return "" if text == HOLE else text.removeprefix(_OPEN)


def without_fallbacks(text: str) -> str:
    """A label as far as it is sure: `fix:… | a | b` is `fix:…`."""
    before, found, _ = text.partition(_OPEN)
    return before + HOLE if found else text


def merge(a: str, b: str) -> str:
    """One text that holds the words of both alternatives."""
    if a and b and a != b and (_is_open(a) or _is_open(b)):
        # Unknown text comes first and stays, so that no fallback is shown in its place.
        return (_OPEN + merge(_fallbacks(a), _fallbacks(b)))[:MAX_TEXT]
    if a.startswith(b):
        return a
    if b.startswith(a):
        return b
    spend(4 + (len(a) >> 9))
    if len(b) <= SHORT:
        return a if b in a else f"{a} | {b}"[:MAX_TEXT]
    shared = _shared_prefix(a, b)
    start = max(a.rfind(" ", 0, shared), a.rfind("\n", 0, shared)) + 1
    a_rest, b_rest = a[start:], b[start:]
    if b_rest in a_rest:
        return a
    if a_rest in b_rest:
        return b
    ending = a_rest[len(a_rest) - _shared_prefix(a_rest[::-1], b_rest[::-1]) :]
    keep = len(ending) - ending.find(" ") if " " in ending else 0
    return f"{a[: len(a) - keep]} | {b_rest}"[:MAX_TEXT]
