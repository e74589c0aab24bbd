"""Patterns for paths, as in `.gitignore` but always from the repository's root."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cache

_LIGATURES = {"fl": "\ufb02", "fi": "\ufb01", "st": "[\ufb05\ufb06]"}
_LIGATED = re.compile("|".join(_LIGATURES))
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def any_case(regex: str) -> re.Pattern[str]:
    """Compile a pattern of paths that ignores case.

    macOS also takes a ligature for its letters, which `re.I` does not.
    """
    return re.compile(_LIGATED.sub(lambda x: f"(?:{x[0]}|{_LIGATURES[x[0]]})", regex), re.I | re.S)


def _parts(pattern: str) -> list[str]:
    return re.split(r"(\*\*/|\*\*|\*|\?)", pattern.removeprefix("./").strip("/"))


def folder_of(pattern: str) -> str:
    """A folder that holds all its matches; empty for the root."""
    return "/".join(_parts(pattern)[0].split("/", 4)[:-1])


@cache
def _compiled(patterns: tuple[str, ...]) -> re.Pattern[str]:
    def translate(pattern: str) -> str:
        return "".join(_WILDCARDS.get(part) or re.escape(part) for part in _parts(pattern))

    # Case is ignored because it is on many file systems. A folder stands for all that is in it.
    return any_case(f"(?:{'|'.join(map(translate, patterns))})(?:/.*)?")


def matching(paths: Iterable[str], patterns: tuple[str, ...]) -> list[str]:
    return sorted(filter(_compiled(patterns).fullmatch, paths)) if patterns else []
