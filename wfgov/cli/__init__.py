"""The command line. Each command is a module, imported only when it is used."""

from __future__ import annotations

import gc
import io
import os
import sys
from importlib import import_module
from typing import Any

import click

from wfgov import __version__
from wfgov.report.progress import Progress
from wfgov.report.terminal import bold, clean, echo
from wfgov.support import parallel
from wfgov.support.errors import WfgovError, from_system

_COMMANDS = (
    "list show hash diff init sign verify check revoke policy hook gate audit receipt eval "
    "explain completion"
).split()
FINDINGS, COULD_NOT_CHECK = 1, 2
COMPLETING = "_WFGOV_COMPLETE"
"""The variable by which a shell asks for completions."""


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return _COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = import_module(f"wfgov.cli.{cmd_name}").command
        return _with_help(command)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in _COMMANDS and not ctx.resilient_parsing:
            from difflib import get_close_matches

            for close in get_close_matches(args[0].lower(), _COMMANDS, 1):
                ctx.fail(f"No such command {args[0]!r}. Did you mean {close!r}?")
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with Progress("Analysing") as bar:
                parallel.progress = bar.count
                return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (WfgovError, OSError) as error:
            complain(error)
        except click.Abort:
            echo("Stopped.", err=True)
        ctx.exit(COULD_NOT_CHECK)


def _with_help(command: click.Command) -> click.Command:
    """Its whole first sentence in a list of commands, and its examples."""
    command.short_help = command.short_help or command.get_short_help_str(1000)
    command.format_epilog = _write_examples  # type: ignore[method-assign]
    for inner in command.commands.values() if isinstance(command, click.Group) else ():
        _with_help(inner)
    return command


def _write_examples(ctx: click.Context, formatter: click.HelpFormatter) -> None:
    from wfgov.cli import examples

    examples.write(ctx, formatter)


def complain(error: WfgovError | OSError) -> None:
    if isinstance(error, OSError):
        error = from_system(error)
    echo(f"{bold('error', 'red')}: {clean(error.message)}", err=True)
    if error.next_step:
        echo(f"  = {clean(error.next_step)}", err=True)


@_with_help
@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="wfgov")
def cli() -> None:
    """Which agent workflow will run, what it may do, what a change added, and who approved it.

    Exit status: 0 fine, 1 findings, 2 could not check.
    """


def main() -> None:
    # A short run makes many objects and few cycles, so frequent collection only costs time.
    gc.set_threshold(200_000, 20)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    if instruction := os.environ.get(COMPLETING):
        from wfgov.cli import shells

        sys.exit(shells.answer(cli, instruction))
    try:
        cli(prog_name="wfgov")
    finally:
        # The collection at exit would cost half a Python start, and free nothing that matters.
        gc.freeze()
