"""Reads TOML, within limits that keep the time and memory of Python's parser small."""

from __future__ import annotations

import re
import tomllib
import unicodedata
from typing import Any

_MAX_LENGTH = 1 << 20
_MAX_DOTS = 32
_LONG_KEY = re.compile(
    rf"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){{{_MAX_DOTS + 1}}}"""
)
_LONG_NUMBER = re.compile(r"(?<!\w)[0-9][0-9a-fA-Fox_]{500}")


class UnparsedError(Exception):
    def __init__(self, reason: str, line: int = 1) -> None:
        super().__init__(reason)
        self.reason = reason
        """Completes "The file ..."."""
        self.line = line


def parse(text: str) -> dict[str, Any]:
    """The table in a TOML text, within limits on its size. Raises UnparsedError."""
    if len(text) > _MAX_LENGTH:
        raise UnparsedError(f"has more than {_MAX_LENGTH:,} characters, the most that wfgov reads")
    if key := _LONG_KEY.search(text):
        reason = f"has a name with more than {_MAX_DOTS} dots, the most that wfgov reads"
        raise UnparsedError(reason, text.count("\n", 0, key.start()) + 1)
    try:
        table = tomllib.loads(text)
        # Python reads a number of any length in hexadecimal, and then refuses to write it.
        if _LONG_NUMBER.search(text):
            repr(table)
        return table
    except tomllib.TOMLDecodeError as error:
        raise _invalid(text, error) from None
    except ValueError:
        number = _LONG_NUMBER.search(text)
        line = text.count("\n", 0, number.start() if number else 0) + 1
        raise UnparsedError("is not valid TOML: a number is too long", line) from None
    except RecursionError:
        raise UnparsedError("nests too deeply") from None


def _invalid(text: str, error: tomllib.TOMLDecodeError) -> UnparsedError:
    reason = f"is not valid TOML: {error}"
    at = re.search(r"line (\d+), column (\d+)", str(error))
    if at is None:
        return UnparsedError(reason, text.count("\n") or 1)
    line, column = int(at[1]), int(at[2])
    # Pasted text brings spaces and quotes that look like plain ones.
    found = text.replace("\r\n", "\n").split("\n")[line - 1][column - 1 : column]
    if found == "\r":
        reason += "; its lines must end in LF or CRLF"
    elif not found.isascii():
        reason += f"; that is a {unicodedata.name(found, 'special character').lower()}"
    return UnparsedError(reason, line)
