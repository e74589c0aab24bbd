"""Colour, width and escaping for a terminal or a CI's log."""

from __future__ import annotations

import os
import re
import shutil
import sys
from collections.abc import Iterable

import click

from wfgov.support.runners import RUNNER_COMMAND

_UNSAFE = re.compile(rf"[^ -~]|{RUNNER_COMMAND.pattern}")
SEVERITY_COLOURS = {"error": "red", "warning": "yellow", "note": "cyan"}


def _escaped(match: re.Match[str]) -> str:
    character = match[0]
    if character.isprintable() and character != "#":
        return character
    return {"\n": "\\n", "\r": "\\r", "\t": " "}.get(character) or f"\\u{{{ord(character):x}}}"


def clean(text: str) -> str:
    """One line, with control, bidirectional and invisible characters spelt out."""
    return _UNSAFE.sub(_escaped, text)


def width() -> int:
    """The columns to fill. A pipe has no width, so it is not folded unless COLUMNS says so."""
    if (sys.stdout and sys.stdout.isatty()) or "COLUMNS" in os.environ:
        return max(30, shutil.get_terminal_size().columns)
    return 10_000


def wrapped(text: str, first: str, rest: str) -> list[str]:
    """Fold clean text after two prefixes of equal length, which may be styled."""
    room = max(16, width() - len(click.unstyle(first)))
    if len(text) <= room:
        return [first + text]
    # A passing hook has no line to fold.
    import textwrap

    lines = textwrap.wrap(text, room, break_on_hyphens=False, break_long_words=False)
    return [(rest if index else first) + line for index, line in enumerate(lines)]


def heading(title: str, path: str) -> list[str]:
    fits = len(click.unstyle(title)) + len(path) + 2 <= width()
    return [f"{title}  {dim(clean(path))}"] if fits else [title, dim(f"  · {clean(path)}")]


def dim(text: str) -> str:
    return click.style(text, dim=True)


def bold(text: str, colour: str | None = None) -> str:
    return click.style(text, fg=colour, bold=True)


def echo(lines: Iterable[str] | str, err: bool = False) -> None:
    """Print lines, none of which a CI's runner takes for a command."""
    text = lines if isinstance(lines, str) else "\n".join(lines)
    click.echo("\n".join(map(_inert, text.split("\n"))), err=err, color=_coloured())


def _inert(line: str) -> str:
    # GitHub's runner obeys a line that starts with "::", and folding can put any word first.
    is_command = ":" in line and click.unstyle(line).lstrip().startswith("::")
    return f"·{line.removeprefix(' ')}" if is_command else line


def _coloured() -> bool | None:
    """Whether to keep colour. None leaves it to whether the stream is a terminal."""
    if os.environ.get("NO_COLOR"):
        return False
    if os.environ.get("FORCE_COLOR", "") not in ("", "0"):
        return True
    return False if os.environ.get("TERM") == "dumb" else None
