"""Reads a call as it is written, to tell apart what the analysis sees as the same unknown text.

It is no parser. What it gives only adds to the ways in which a change is noticed.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property

from wfgov.hosts.scripts.facts import Step
from wfgov.permissions import UNKNOWN_TEXT, Spot

_MAX_LENGTH = 1 << 14
_QUOTED = r""""(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?"""
_COMMENT = r"//[^\n]*|/\*.*?(?:\*/|\Z)"
_TOKEN = re.compile(rf"{_QUOTED}|`(?:[^`\\]|\\.)*+`?|{_COMMENT}|[\w$]+|\S", re.S)
_NAME = re.compile(rf"{_QUOTED}|(?<![\w.])([A-Za-z_]\w*+(?:\??\.\w++|\[[^\[\]]*\])*+)(?!\s*:)")
_NOT_NAMES = frozenset({"", "await", "const", "let", "true", "false", "null", "undefined"})


class Written:
    def __init__(self, content: bytes) -> None:
        self._content = content

    @cached_property
    def _text(self) -> str:
        return self._content.decode(errors="replace")

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self._text))]

    def _from(self, spot: Spot) -> str:
        start = self._starts[min(spot.line, len(self._starts)) - 1] + spot.column - 1
        return self._text[start : start + _MAX_LENGTH]

    def arguments(self, spot: Spot) -> list[list[str]]:
        """The tokens of each item in the first brackets at or after a spot."""
        items: list[list[str]] = [[]]
        depth = 0
        for token in (match[0] for match in _TOKEN.finditer(self._from(spot))):
            if token in (")", "]", "}") and (depth := depth - 1) <= 0:
                break
            if depth == 1 and token == ",":
                items.append([])
            elif depth and not token.startswith(("//", "/*")):
                items[-1].append(token)
            depth += token in ("(", "[", "{")
        return items

    def with_sources(self, steps: Sequence[Step]) -> Iterator[tuple[Step, str]]:
        """Each step with the names that fill its prompt, if another's prompt looks the same."""
        shared = Counter(step.prompt for step in steps if UNKNOWN_TEXT in step.prompt)
        for step in steps:
            yield step, self._source(step) if shared[step.prompt] > 1 else ""

    def _source(self, step: Step) -> str:
        items = self.arguments(step.spot)
        prompt = next((x[2:] for x in items if x[:2] == ["prompt", ":"]), items[0])
        caller = self._from(Spot(step.called_from)).partition("\n")[0] if step.called_from else ""
        # What a caller keeps the answer in says nothing of the prompt.
        names = _NAME.findall(f"{''.join(prompt)} {caller.partition('(')[2]}")
        return " ".join(sorted({*names} - _NOT_NAMES))
