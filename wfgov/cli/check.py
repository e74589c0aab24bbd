from __future__ import annotations

import os
from pathlib import Path

import click

from wfgov.actions.check import check_change
from wfgov.cli import FINDINGS, complete, options
from wfgov.cli.workspace import Workspace
from wfgov.report.check import FORMATS, Format, formatted
from wfgov.report.progress import transfer
from wfgov.report.terminal import echo, plain
from wfgov.support import screen
from wfgov.support.files import write_report

Output = tuple[Format, str]
"""A format and its file, which is empty for standard output."""


def _outputs(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> list[Output]:
    outputs: list[Output] = []
    for value in values:
        name, _equals, file = value.partition("=")
        kind = next((x for x in FORMATS if x == name.lower()), None)
        if kind is None:
            raise click.BadParameter(f"{name.lower()} is not one of {', '.join(FORMATS)}")
        outputs.append((kind, file))
    printed = {kind for kind, file in outputs if not file}
    if len(printed) > 1 and not printed <= {"text", "github"}:
        raise click.BadParameter("send all but one to files, as in --format sarif=wfgov.sarif")
    return outputs if printed else [("text", ""), *outputs]


@click.command("check")
@click.option("--staged", is_flag=True, help="Judge what is about to be committed.")
@click.option(
    "--base",
    metavar="REF",
    shell_complete=complete.ref,
    help="The tip of the target branch. By default what the CI names, or HEAD; with nothing "
    "changed against HEAD, the remote's default branch.",
)
@click.option(
    "--head",
    metavar="REF",
    shell_complete=complete.ref,
    help="Judge this commit, without checking it out.",
)
@click.option(
    "--fetch", is_flag=True, help="First fetch from origin what the CI names as the base."
)
@click.option(
    "--reviews", is_flag=True, help="Ask the forge for reviews, where the policy counts them."
)
@options.organisation
@click.option(
    "--author",
    metavar="ACCOUNT",
    help="Who opened the pull request. By default, whom the CI names.",
)
@click.option(
    "--format",
    "outputs",
    metavar="FORMAT[=FILE]",
    multiple=True,
    callback=_outputs,
    shell_complete=complete.one_of(lambda: FORMATS, or_file=True),
    help=f"One of {', '.join(FORMATS)}. Repeat it to write several.",
)
@click.option("--exit-zero", is_flag=True, help="Exit 0 on findings, for a job that only reports.")
def command(
    staged: bool,
    base: str | None,
    head: str | None,
    fetch: bool,
    reviews: bool,
    organisation: str | None,
    author: str | None,
    outputs: list[Output],
    exit_zero: bool,
) -> None:
    """Judge a change by the policy of its base. This is the hook and the CI check."""
    checked = check_change(
        Workspace(organisation),
        os.environ,
        staged=staged,
        base=base,
        head=head,
        author=author,
        reviews=reviews,
        fetch=fetch,
        fetching=transfer("Fetching origin"),
    )
    # Files first: no verdict is printed by a run that then fails to write one.
    for kind, file in sorted(outputs, key=lambda output: not output[1]):
        text = formatted(kind, checked)
        if file:
            write_report(Path(file), plain(text) + "\n")
        elif text and kind == "github":
            with screen.lent():
                click.echo(text)  # These lines are meant as commands to the runner.
        elif text:
            echo(text)
    raise click.exceptions.Exit(0 if checked.report.passed or exit_zero else FINDINGS)
