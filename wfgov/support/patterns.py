"""Patterns for paths, as in `.gitignore` but always from the repository's root."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cache
from itertools import pairwise

_Stretch = tuple[str, str]
"""A wildcard that crosses folders, or none at the start, and the text up to the next one."""

_LIGATURES = {"fl": "\ufb02", "fi": "\ufb01", "st": "[\ufb05\ufb06]"}
_LIGATED = re.compile("|".join(_LIGATURES))
_FOLDERS = re.compile(r"(\*\*/|\*\*)")
_SHORTEST = {"": "", "**/": "(?:.*?/)??", "**": ".*?"}
_LONGEST = {"": "", "**/": "(?:.*/)?", "**": ".*"}
_MAX_GLUED = 3


def any_case(regex: str) -> re.Pattern[str]:
    """Compile a pattern of paths that ignores case.

    macOS also takes a ligature for its letters, which `re.I` does not.
    """
    return re.compile(_LIGATED.sub(lambda x: f"(?:{x[0]}|{_LIGATURES[x[0]]})", regex), re.I | re.S)


def _trimmed(pattern: str) -> str:
    return pattern.removeprefix("./").strip("/")


def folder_of(pattern: str) -> str:
    """A folder that holds all its matches; empty for the root."""
    start = _trimmed(pattern).partition("*")[0].partition("?")[0]
    return "/".join(start.split("/", 4)[:-1])


def _readings(pattern: str) -> list[list[_Stretch]]:
    """A pattern's stretches. A `**/` glued to a name, as in `a**/b`, has two readings.

    They are `ab` and `a**` + `/b`. Past a few of them it is read as `**`, which matches more.
    """
    first, *rest = _FOLDERS.split(_trimmed(pattern))
    stretches = [("", first)]
    for wildcard, text in zip(rest[::2], rest[1::2], strict=True):
        if wildcard == "**/" and stretches[-1] == ("**/", ""):
            stretches.pop()
        stretches.append((wildcard, text))
    readings, glued = [stretches[:1]], 0
    for before, (wildcard, text) in pairwise(stretches):
        is_glued = wildcard == "**/" and before != ("", "") and not before[1].endswith("/")
        glued += is_glued
        if is_glued and glued <= _MAX_GLUED:
            joined = [[*x[:-1], (x[-1][0], x[-1][1] + text)] for x in readings]
            readings = joined + [[*x, ("**", f"/{text}")] for x in readings]
        else:
            for reading in readings:
                reading.append(("**" if is_glued else wildcard, text))
    return readings


def _regex(stretches: list[_Stretch]) -> str:
    """A regular expression whose time does not multiply with each wildcard.

    What lies between two wildcards is best matched as early as it can be, so an atomic group keeps
    the engine from trying it anywhere else. Only the end of the pattern is tried in every place.
    """

    def within_names(text: str, is_end: bool) -> str:
        first, *rest = (re.escape(x).replace(r"\?", "[^/]") for x in text.split("*"))
        end = f"[^/]*{rest.pop()}" if is_end and rest else ""
        return first + "".join(f"(?>[^/]*?{x})" for x in rest) + end

    *early, (wildcard, text) = stretches
    start = "".join(f"(?>{_SHORTEST[x]}{within_names(y, False)})" for x, y in early if x or y)
    return start + _LONGEST[wildcard] + within_names(text, True)


@cache
def _compiled(patterns: tuple[str, ...]) -> re.Pattern[str]:
    either = "|".join(_regex(reading) for x in patterns for reading in _readings(x))
    # Case is ignored because it is on many file systems. A folder stands for all that is in it.
    return any_case(f"(?:{either})(?:/.*)?")


def matching(paths: Iterable[str], patterns: tuple[str, ...]) -> list[str]:
    return sorted(filter(_compiled(patterns).fullmatch, paths)) if patterns else []


def reaches_into(pattern: str, folder: str) -> bool:
    """Whether a pattern could match something in a folder."""
    fixed, wild, _ = _trimmed(pattern).partition("**")
    first = (fixed + "*" * bool(wild)).split("/")[: folder.count("/") + 1]
    return bool(matching([folder], ("/".join(first),)))
