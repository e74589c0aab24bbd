"""Finds wfgov's command lines in a text, and parses them as the real program does."""

import re
import shlex
from contextlib import suppress
from unittest.mock import patch

import click

from wfgov.cli.root import cli

_STARTS = r"(?:^\s*(?:[$-] )?|[|&;(`!]\s*|-m |run: |\w=\S+ )"
_WORD = r"""(?:"[^"\n]*"|'[^'\n]*'|[^\s"'`|&;<>()#])+"""
_LINE = re.compile(rf"{_STARTS}wfgov((?: +{_WORD})+)", re.M)


def found_in(text):
    return [shlex.split(x) for x in _LINE.findall(text.replace("\\\n", " "))]


def parse(args):
    """Nothing is run, and no file need exist."""
    name, command, context = "wfgov", cli, None
    with patch.object(click.Path, "convert", lambda _, value, *__: value):
        while True:
            context = command.make_context(name, list(args), context)
            args = [*context._protected_args, *context.args]
            if not (args and isinstance(command, click.Group)):
                return
            name, command, args = command.resolve_command(context, args)


def faults(lines, *allowed):
    found = []
    for args in lines:
        try:
            with suppress(click.exceptions.Exit, *allowed):
                parse(args)
        except click.UsageError as error:
            found.append(f"wfgov {shlex.join(args)}: {error.format_message()}")
    return found


def commands(command=cli, names=()):
    """Every command and sub-command, by its names."""
    yield names, command
    for name in command.list_commands(None) if isinstance(command, click.Group) else ():
        yield from commands(command.get_command(None, name), (*names, name))
