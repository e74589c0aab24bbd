"""The command line. Each command is a module, imported only when it is used."""

from __future__ import annotations

import atexit
import gc
import io
import os
import sys
from importlib import import_module
from typing import Any

import click

from wfgov import __version__, parallel
from wfgov.errors import WfgovError
from wfgov.report.terminal import bold, clean, echo

_COMMANDS = (
    "list show hash diff init sign verify check revoke policy hook gate audit receipt eval explain"
).split()
FINDINGS, COULD_NOT_CHECK = 1, 2


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return _COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = import_module(f"wfgov.cli.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (WfgovError, OSError) as error:
            complain(error)
        except click.Abort:
            echo("Stopped.", err=True)
        ctx.exit(COULD_NOT_CHECK)


def complain(error: WfgovError | OSError) -> None:
    if isinstance(error, OSError):
        message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
        error = WfgovError(message, "Check the path, its permissions and the free space.")
    echo(f"{bold('error', 'red')}: {clean(error.message)}", err=True)
    if error.next_step:
        echo(f"  = {clean(error.next_step)}", err=True)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="wfgov")
def cli() -> None:
    """Which agent workflow will run, what it may do, what a change added, and who approved it.

    Exit status: 0 fine, 1 findings, 2 could not check.
    """


def _show_progress(done: int, total: int) -> None:
    if sys.stderr and sys.stderr.isatty():
        line = f"Analysing {done} of {total}"
        print(line if done < total else " " * len(line), end="\r", file=sys.stderr, flush=True)


def main() -> None:
    # A short run makes many objects and few cycles, so frequent collection only costs time.
    gc.set_threshold(200_000, 20)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    parallel.progress = _show_progress
    statuses: list[int] = []
    atexit.register(_leave, statuses)
    try:
        cli(prog_name="wfgov")
    except SystemExit as end:
        statuses += [end.code] if isinstance(end.code, int) else []
        raise


def _leave(statuses: list[int]) -> None:
    """The last step of exiting. Freeing every object first would cost half a Python start."""
    for status in statuses:
        for stream in filter(None, (sys.stdout, sys.stderr)):
            stream.flush()
        os._exit(status)
