"""Reads TOML, within limits that keep the time and memory of Python's parser small."""

from __future__ import annotations

import re
import tomllib
from typing import Any

_MAX_LENGTH = 1 << 20
_MAX_DOTS = 32
_LONG_KEY = re.compile(
    rf"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){{{_MAX_DOTS + 1}}}"""
)


class UnparsedError(Exception):
    def __init__(self, reason: str, line: int = 1) -> None:
        super().__init__(reason)
        self.reason = reason
        """Completes "The file ..."."""
        self.line = line


def parse(text: str) -> dict[str, Any]:
    """Raises UnparsedError."""
    if len(text) > _MAX_LENGTH:
        raise UnparsedError(f"has more than {_MAX_LENGTH:,} characters, the most that wfgov reads")
    if key := _LONG_KEY.search(text):
        reason = f"has a name with more than {_MAX_DOTS} dots, the most that wfgov reads"
        raise UnparsedError(reason, text.count("\n", 0, key.start()) + 1)
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        found = re.search(r"line (\d+)", str(error))
        line = int(found[1]) if found else text.count("\n") or 1
        raise UnparsedError(f"is not valid TOML: {error}", line) from None
    except ValueError:
        raise UnparsedError("is not valid TOML: a number is too long") from None
    except RecursionError:
        raise UnparsedError("nests too deeply") from None
