"""Colour, width and escaping for a terminal or a CI's log.

The hook prints through this, so it loads neither click nor rich.
"""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterable
from typing import TextIO

from wfgov.support import screen
from wfgov.support.runners import RUNNER_COMMAND

_UNSAFE = re.compile(rf"[^ -~]|{RUNNER_COMMAND.pattern}")
_BLANK = r"[\u034f\u115f\u1160\u3164\ufe00-\ufe0d\uffa0\U000e0100-\U000e01ef]"
"""Fillers and variation selectors, which count as printable and show nothing."""
SEVERITY_COLOURS = {"error": "red", "warning": "yellow", "note": "cyan"}
_COLOURS = {"red": 31, "green": 32, "yellow": 33, "cyan": 36}
_STYLE = re.compile(r"\x1b\[[0-9;]*m")


def _escaped(match: re.Match[str]) -> str:
    character = match[0]
    if character.isprintable() and character != "#" and not re.match(_BLANK, character):
        return character
    return {"\n": "\\n", "\r": "\\r", "\t": " "}.get(character) or f"\\u{{{ord(character):x}}}"


def clean(text: str) -> str:
    """One line, with control, bidirectional and invisible characters spelt out."""
    return _UNSAFE.sub(_escaped, text)


def width() -> int:
    """The columns to fill. A pipe has no width, so it is not folded unless COLUMNS says so."""
    if (sys.stdout and sys.stdout.isatty()) or "COLUMNS" in os.environ:
        # A passing hook folds nothing, and shutil loads three libraries for compression.
        import shutil

        return max(30, shutil.get_terminal_size().columns)
    return 10_000


def wrapped(text: str, first: str, rest: str) -> list[str]:
    """Fold clean text after two prefixes of equal length, which may be styled."""
    room = max(16, width() - len(plain(first)))
    if len(text) <= room:
        return [first + text]
    # A passing hook has no line to fold.
    import textwrap

    lines = textwrap.wrap(text, room, break_on_hyphens=False, break_long_words=False)
    return [(rest if index else first) + line for index, line in enumerate(lines)]


def heading(title: str, path: str) -> list[str]:
    fits = len(plain(title)) + len(path) + 2 <= width()
    return [f"{title}  {dim(clean(path))}"] if fits else [title, dim(f"  · {clean(path)}")]


def dim(text: str) -> str:
    return f"\x1b[2m{text}\x1b[0m"


def bold(text: str, colour: str | None = None) -> str:
    start = f"\x1b[{_COLOURS[colour]}m" if colour else ""
    return f"{start}\x1b[1m{text}\x1b[0m"


def coloured(text: str, colour: str) -> str:
    return f"\x1b[{_COLOURS[colour]}m{text}\x1b[0m"


def plain(text: str) -> str:
    """The text without its styles."""
    return _STYLE.sub("", text)


def echo(lines: Iterable[str] | str, err: bool = False) -> None:
    """Print lines, none of which a CI's runner takes for a command."""
    text = lines if isinstance(lines, str) else "\n".join(lines)
    text = "\n".join(map(_inert, text.split("\n")))
    if stream := sys.stderr if err else sys.stdout:
        try:
            with screen.turn, screen.lent():
                print(text if is_coloured(stream) else plain(text), file=stream, flush=True)
        except OSError as error:
            # A remark that is lost changes no result, and there is nowhere left to say so.
            if not err:
                raise OSError(error.errno, error.strerror, "standard output") from None


def _inert(line: str) -> str:
    # GitHub's runner obeys a line that starts with "::", and folding can put any word first.
    is_command = ":" in line and plain(line).lstrip().startswith("::")
    return f"·{line.removeprefix(' ')}" if is_command else line


def is_coloured(stream: TextIO) -> bool:
    if os.environ.get("NO_COLOR"):
        return False
    if os.environ.get("FORCE_COLOR", "") not in ("", "0"):
        return True
    return stream.isatty() and os.environ.get("TERM") != "dumb"
