"""Guesses from a prompt whether a step is told to read what anyone may have written."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from wfgov.model.permissions.wording import shortened
from wfgov.model.quoting import masked_line


class Reading(NamedTuple):
    what: str
    words: str
    """The words that say so."""
    needs_shell: bool


_CUES = "issue|comment|web|internet|online|gh |glab |http|bug report|open_page"
_READ = r"\b(?:read|fetch|triage|summari[sz]e|go through|look at|pull|collect|address|answer)\b"
_FEW_WORDS = r"(?: [\w'…#-]+){0,4}? "
_FORGE = "(?:github|gitlab|jira|linear)"
_REQUEST = "(?:pr|mr|pull request|merge request)"
_COMMANDS = (
    ("issues", r"\b(?:gh|glab) (?:issue (?:view|list)|search issues)\b"),
    (
        "comments",
        r"\b(?:gh|glab) api (?![^\n]{0,160}(?:post|patch| -f ))[^\n]{0,80}/(?:comments|reviews)\b",
    ),
    # A request's title is as open to anyone as its body. Its state and checks are no text.
    (
        "pull requests",
        r"\b(?:gh pr|glab mr) (?:view|list|diff)\b(?![^\n.;`]{0,80}--json)"
        r"|\bgh pr (?:view|list)\b(?=[^\n.;`]{0,80}--json [\w,]*\b(?:title|body|comments|reviews))",
    ),
)
_PROSE = (
    (
        "issues",
        rf"{_READ}{_FEW_WORDS}(?:{_FORGE} (?:issues?|tickets?)|(?:open|new|incoming) issues"
        r"|issue (?:#|bod(?:y|ies)|threads?|tracker)|bug reports)",
    ),
    ("comments", rf"{_READ}{_FEW_WORDS}(?:{_FORGE}|{_REQUEST}|issue|review)(?:'s)? comments"),
    (
        "web pages",
        r"\b(?:use|using|via|with|run|call)\b(?: [\w/,+-]+){0,3}? "
        r"`?(?:web[_ ]?(?:search|fetch)|open_page)"
        r"|\b(?:search|browse|research on) (?:the (?:web|internet)|online)\b(?! (?:app|ui|client))"
        rf"|{_READ}{_FEW_WORDS}web ?(?:pages?|sites?)\b(?! components?)"
        r"|\b(?:read|fetch|browse|scrape) https?://(?!localhost|127\.)",
    ),
)
_NEGATION = r"\b(?:not|never|no|don't|cannot|without|avoid|forbidden)\b[^.;:—()\n]*$"


def by_command(text: str) -> Reading | None:
    return next(_readings(text, _COMMANDS), None)


def by_prompt(text: str) -> Reading | None:
    return by_command(text) or next(_readings(text, _PROSE), None)


@lru_cache(64)  # Each pattern asks.
def _lines(text: str) -> list[str]:
    """The lines that the slow patterns are worth trying on."""
    return [x for x in text.split("\n") if re.search(_CUES, x.lower())]


def _readings(text: str, patterns: tuple[tuple[str, str], ...]) -> Iterator[Reading]:
    for what, pattern in patterns:
        for line in _lines(text):
            for match in re.finditer(pattern, line, re.I):
                before = line[max(0, match.start() - 60) : match.start()]
                if not re.search(_NEGATION, f"{before} {match[0]}", re.I):
                    words = shortened(masked_line(match[0]), 60)
                    yield Reading(what, words, needs_shell=what != "web pages")
