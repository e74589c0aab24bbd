from __future__ import annotations

import os
from pathlib import Path

import click

from wfgov.actions.check import check_change
from wfgov.cli import FINDINGS, options
from wfgov.cli.workspace import Workspace
from wfgov.model.permissions.wording import counted
from wfgov.policy.check import Verdicts
from wfgov.report.findings import folded, render, tally
from wfgov.report.terminal import bold, clean, echo, wrapped
from wfgov.support.files import write_report
from wfgov.tree import Tree

FORMATS = ("text", "json", "sarif", "markdown", "github", "gitlab")
Output = tuple[str, str]


def _outputs(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> list[Output]:
    outputs = [(kind.lower(), file) for kind, _, file in (value.partition("=") for value in values)]
    if unknown := [kind for kind, _ in outputs if kind not in FORMATS]:
        raise click.BadParameter(f"{unknown[0]} is not one of {', '.join(FORMATS)}")
    printed = {kind for kind, file in outputs if not file}
    if len(printed) > 1 and not printed <= {"text", "github"}:
        raise click.BadParameter("send all but one to files, as in --format sarif=wfgov.sarif")
    return outputs if printed else [("text", ""), *outputs]


@click.command("check")
@click.option("--staged", is_flag=True, help="Judge what is about to be committed.")
@click.option(
    "--base",
    metavar="REF",
    help="The tip of the target branch. By default HEAD, or what the CI names.",
)
@click.option("--head", metavar="REF", help="Judge this commit, without checking it out.")
@click.option(
    "--fetch", is_flag=True, help="First fetch from origin what the CI names as the base."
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
    help=f"One of {', '.join(FORMATS)}. Repeat it to write several.",
)
@click.option("--exit-zero", is_flag=True, help="Exit 0 on findings, for a job that only reports.")
def command(
    staged: bool,
    base: str | None,
    head: str | None,
    fetch: bool,
    organisation: str | None,
    author: str | None,
    outputs: list[Output],
    exit_zero: bool,
) -> None:
    """Judge a change by the policy of its base. This is the hook and the CI check."""
    verdicts, tree, notes = check_change(
        Workspace(organisation),
        os.environ,
        staged=staged,
        base=base,
        head=head,
        author=author,
        fetch=fetch,
    )
    # Files first: no verdict is printed by a run that then fails to write one.
    for kind, file in sorted(outputs, key=lambda output: not output[1]):
        text = _formatted(kind, verdicts, tree, notes)
        if file:
            write_report(Path(file), click.unstyle(text) + "\n")
        elif text:
            echo(text)
    raise click.exceptions.Exit(FINDINGS if verdicts.failed and not exit_zero else 0)


def _formatted(kind: str, verdicts: Verdicts, tree: Tree, notes: list[str]) -> str:
    findings = verdicts.findings
    if kind == "text":
        unreadable = (
            f", {counted(verdicts.unreadable, 'file')} not loadable" if verdicts.unreadable else ""
        )
        outcome, colour = ("Failed", "red") if verdicts.failed else ("Passed", "green")
        lines = [line for finding in folded(findings) for line in render(finding, tree)]
        lines += (line for note in notes for line in wrapped(clean(note), "", ""))
        analysed = counted(verdicts.analysed, "workflow")
        summary = f"{analysed} checked{unreadable}; {tally(findings)}."
        return "\n".join([*lines, *wrapped(summary, f"{bold(outcome, colour)}: ", " " * 8)])
    from wfgov.report import ci, data, markdown

    if kind == "markdown":
        return markdown.render(verdicts, notes)
    if kind == "github":
        return "\n".join(ci.github(findings))
    if kind != "json":
        return data.dumps((ci.sarif if kind == "sarif" else ci.gitlab)(findings, tree))
    return data.dumps(data.report(verdicts, notes))
