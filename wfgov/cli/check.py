from __future__ import annotations

import os
from pathlib import Path

import click

from wfgov.cli import FINDINGS, options
from wfgov.cli.ci import current_event, in_ci
from wfgov.cli.workspace import Workspace
from wfgov.errors import WfgovError
from wfgov.files import write_atomically
from wfgov.permissions.wording import counted
from wfgov.policy.check import Situation, Verdicts, check
from wfgov.report.findings import render, tally
from wfgov.report.terminal import bold, clean, echo, wrapped
from wfgov.snapshot import Snapshot
from wfgov.tree import Tree
from wfgov.tree.stored import StoredTree

_FORMATS = ("text", "json", "sarif", "markdown", "github", "gitlab")
Output = tuple[str, str]


def _outputs(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> list[Output]:
    outputs = [(kind.lower(), file) for kind, _, file in (value.partition("=") for value in values)]
    if unknown := [kind for kind, _ in outputs if kind not in _FORMATS]:
        raise click.BadParameter(f"{unknown[0]} is not one of {', '.join(_FORMATS)}")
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
    help=f"One of {', '.join(_FORMATS)}. Repeat it to write several.",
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
    """Judge a change by the policy of its base. This is the hook and the CI check.

    \b
    wfgov check                     the work tree against HEAD
    wfgov check --staged
    wfgov check --base origin/main --format github --format sarif=wfgov.sarif
    """
    if staged and (base or head):
        raise WfgovError("--staged is always judged against HEAD", "Leave out --base and --head.")
    workspace, notes = Workspace(organisation), list[str]()
    if fetch:
        current_event(os.environ).fetch(workspace.require_git("--fetch"))
    situation = _staged(workspace) if staged else None
    if situation is None:
        staged, situation = False, _against_base(workspace, base, head, author, notes)
    verdicts = check(situation)
    if staged and verdicts.failed:
        verdicts = _spare_what_is_merged(workspace, situation, verdicts)
    # Files first: no verdict is printed by a run that then fails to write one.
    for kind, file in sorted(outputs, key=lambda output: not output[1]):
        text = _formatted(kind, verdicts, situation.head.tree, notes)
        if file:
            _save(Path(file), click.unstyle(text) + "\n")
        elif text:
            echo(text)
    raise click.exceptions.Exit(FINDINGS if verdicts.failed and not exit_zero else 0)


def _save(path: Path, text: str) -> None:
    # A change could have put a link here; replacing it writes nothing through it.
    if path.is_symlink() or path.is_file() or not path.exists():
        write_atomically(path, text.encode())
    else:
        path.write_text(text, "utf-8")


def _staged(workspace: Workspace) -> Situation | None:
    """None where a CI runs the hook on a checkout: the change is in the commits there."""
    index = StoredTree.of_index(workspace.require_git("--staged"))
    if not index.differing(workspace.at(workspace.head).tree) and in_ci(os.environ):
        return None
    return workspace.situation(workspace.head, Snapshot(index))._replace(staged=True)


def _spare_what_is_merged(
    workspace: Workspace, situation: Situation, verdicts: Verdicts
) -> Verdicts:
    """A merge commit is not at fault for what the other branch already holds."""
    other = workspace.require_git("--staged").commit("MERGE_HEAD")
    if other is None:
        return verdicts
    theirs = check(workspace.situation(other, situation.head)._replace(staged=True))
    also = {(x.rule, x.workflow or x.path) for x in theirs.findings if x.severity == "error"}
    kept = [
        x
        for x in verdicts.findings
        if x.severity != "error" or (x.rule, x.workflow or x.path) in also
    ]
    return verdicts._replace(findings=kept)


def _against_base(
    workspace: Workspace, base: str | None, head: str | None, author: str | None, notes: list[str]
) -> Situation:
    event = current_event(os.environ)
    if not (base or head or event.in_ci):
        if workspace.git is None:
            notes.append("Outside git there is no base, so no change can be seen.")
        return workspace.situation(workspace.head, workspace.work)._replace(author=author)
    git = workspace.require_git("a base")
    tip = git.require_commit(base or "HEAD") if base or not event.in_ci else event.base_commit(git)
    head = head or event.head
    commit = git.require_commit(head) if head else workspace.head
    if (
        tip
        and commit
        and not (base or event.in_ci)
        and git.answer("merge-base", tip, commit) == commit
    ):
        raise WfgovError(
            f"HEAD already holds {head}, so the change would judge itself",
            f"Name the target branch: wfgov check --base origin/main --head {head}",
        )
    change = workspace.at(commit) if head else workspace.work
    merged = workspace.merged(tip, change, commit) if tip else change
    if merged is None:
        notes.append(
            "This clone holds no common ancestor, so the change is compared with the "
            "base as it is. "
            "If it is only behind, run: git fetch --unshallow"
        )
    situation = workspace.situation(tip, merged or change)
    return situation._replace(author=author or event.author, sign_with=event.sign_with)


def _formatted(kind: str, verdicts: Verdicts, tree: Tree, notes: list[str]) -> str:
    findings = verdicts.findings
    analysed = sum(found.new is not None for found in verdicts.differences)
    if kind == "text":
        unreadable = (
            f", {counted(verdicts.unreadable, 'file')} not loadable" if verdicts.unreadable else ""
        )
        outcome, colour = ("Failed", "red") if verdicts.failed else ("Passed", "green")
        lines = [line for finding in findings for line in render(finding, tree)]
        lines += (line for note in notes for line in wrapped(clean(note), "", ""))
        summary = f"{counted(analysed, 'workflow')} checked{unreadable}; {tally(findings)}."
        return "\n".join([*lines, *wrapped(summary, f"{bold(outcome, colour)}: ", " " * 8)])
    from wfgov.report import ci, data, markdown

    if kind == "markdown":
        return markdown.render(verdicts, notes)
    if kind == "github":
        return "\n".join(ci.github(findings))
    if kind != "json":
        return data.dumps((ci.sarif if kind == "sarif" else ci.gitlab)(findings, tree))
    counts = {"analysed": analysed, "not_analysed": verdicts.unreadable, "notes": notes}
    return data.dumps(
        {"findings": [data.finding(x) for x in findings], "passed": not verdicts.failed} | counts
    )
