from __future__ import annotations

import sys

import click

from wfgov.actions.tighten.run import LEVELS, tighten
from wfgov.cli import complete, options
from wfgov.cli.workspace import Workspace
from wfgov.report.data import dumps
from wfgov.report.terminal import echo
from wfgov.report.tightening import is_inert, render, shown_patch
from wfgov.support import screen
from wfgov.support.errors import WfgovError


@click.command("tighten")
@click.argument("target", metavar="NAME|FILE", shell_complete=complete.workflow_or_file)
@click.option(
    "--step",
    "labels",
    multiple=True,
    metavar="LABEL",
    shell_complete=complete.step,
    help="A step's label or id. It may be repeated. By default, every step.",
)
@click.option(
    "--to",
    "level",
    type=click.Choice(list(LEVELS)),
    help="What the steps keep. By default, what they used in recorded runs.",
)
@click.option("--write", is_flag=True, help="Edit the files, instead of printing a patch.")
@options.organisation
@options.as_json
def command(
    target: str,
    labels: tuple[str, ...],
    level: str | None,
    write: bool,
    organisation: str | None,
    as_json: bool,
) -> None:
    """Take from a workflow's steps the tools that they do not need."""
    result = tighten(Workspace(organisation), target, labels, level, write)
    if as_json:
        echo(dumps(result))
        return
    is_patch = bool(result.patch) and not write
    if is_patch:
        _print_patch(result.patch, result.masked)
    echo(render(result), err=is_patch)


@screen.lent()
def _print_patch(patch: str, masked: bool) -> None:
    if sys.stdout.isatty():
        echo(shown_patch(patch))
    elif masked:
        raise WfgovError(
            "the patch would print something that looks like a secret",
            "Read it on a terminal, where that is masked, or add --write.",
        )
    elif is_inert(patch):
        # Git needs the very bytes, with their line ends.
        sys.stdout.buffer.write(patch.encode(errors="surrogateescape"))
        sys.stdout.buffer.flush()
    else:
        raise WfgovError(
            "the patch holds text that a terminal or a CI's runner would take for a command",
            "Read it on a terminal, where that is spelt out, or add --format json or --write.",
        )
