"""The group of all commands. Each is a module, imported only when it is used."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import click

from wfgov import __version__
from wfgov.cli import COMPLETING, COULD_NOT_CHECK, INTERRUPTED
from wfgov.report.terminal import echo

_TASKS = {
    "See what is there": ("list", "show", "audit", "hash"),
    "Adopt wfgov": ("init", "hook", "policy"),
    "Review a change": ("diff", "check", "sign"),
    "Take power away": ("tighten", "revoke"),
    "Before and after a run": ("verify", "gate", "receipt", "eval"),
    "Get help": ("explain", "completion"),
}
_COMMANDS = [name for names in _TASKS.values() for name in names]


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return _COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = import_module(f"wfgov.cli.{cmd_name}").command
        return _with_help(command)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, _COMMANDS))
        for task, names in _TASKS.items():
            commands = {x.ljust(width): self.get_command(ctx, x) for x in names}
            with formatter.section(task):
                formatter.write_dl([(x, y.short_help or "") for x, y in commands.items() if y])

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in _COMMANDS and not ctx.resilient_parsing:
            from difflib import get_close_matches

            for close in get_close_matches(args[0].lower(), _COMMANDS, 1):
                ctx.fail(f"No such command {args[0]!r}. Did you mean {close!r}?")
        return super().resolve_command(ctx, args)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _own_statuses():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _own_statuses():
            return super().invoke(ctx)


@contextmanager
def _own_statuses() -> Iterator[None]:
    """Click would end each of these with status 1, which means findings."""
    try:
        yield
    except BrokenPipeError:
        raise click.exceptions.Exit(COULD_NOT_CHECK) from None
    except (KeyboardInterrupt, click.Abort) as error:
        echo("Stopped.", err=True)
        # A prompt gives Abort both for Ctrl-C and for the end of its input.
        interrupted = any(isinstance(x, KeyboardInterrupt) for x in (error, error.__context__))
        raise click.exceptions.Exit(INTERRUPTED if interrupted else COULD_NOT_CHECK) from None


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


@_with_help
@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="wfgov")
def cli() -> None:
    """Which agent workflow will run, what it may do, what a change added, and who approved it.

    Exit status: 0 fine, 1 findings, 2 could not check.
    """


def run() -> int:
    if instruction := os.environ.get(COMPLETING):
        from wfgov.cli import shells

        return shells.answer(cli, instruction)
    return int(cli(prog_name="wfgov"))
