"""Shows long text through the user's pager."""

from __future__ import annotations

import shutil
import sys
from collections.abc import Iterable

import click

from wfgov.report.terminal import echo, is_coloured
from wfgov.support import screen


def page(lines: Iterable[str], *, err: bool, asks: bool) -> None:
    """Print lines, through a pager if they outgrow the terminal and a question follows."""
    text = "\n".join(lines)
    has_reader = asks and not err and all(x and x.isatty() for x in (sys.stdin, sys.stdout))
    if has_reader and text.count("\n") + 2 > shutil.get_terminal_size().lines:
        # With None, click keeps colours only for a pager that it knows to show them.
        with screen.lent():
            click.echo_via_pager(text, color=None if is_coloured(sys.stdout) else False)
    else:
        echo(text, err)
