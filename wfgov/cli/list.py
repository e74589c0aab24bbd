from __future__ import annotations

import click

from wfgov.actions import survey
from wfgov.cli import options
from wfgov.cli.workspace import Workspace
from wfgov.report import data
from wfgov.report.terminal import bold, clean, dim, echo, width, wrapped

_COLOURS = {"active": "green", "shadowed": "yellow", "untrusted": "yellow", "rejected": "red"}


@click.command("list")
@options.as_json
def command(as_json: bool) -> None:
    """Every candidate file on this machine, which one wins, and why."""
    candidates = survey.candidates(Workspace())
    if as_json:
        echo(data.dumps(data.listing(candidates)))
        return
    rows = [
        (clean(x.name), x.status, f"{x.host} {x.scope}", clean(x.path or "")) for x in candidates
    ]
    widths = [max((len(row[index]) for row in rows), default=0) for index in range(4)]
    narrow = sum(widths) + 6 > width()
    for candidate, (name, status, scope, path) in zip(candidates, rows, strict=True):
        word = click.style(status, fg=_COLOURS[status])
        lines = [f"{bold(name)}  {word}  {scope}", *([f"  {dim('·')} {path}"] if path else [])]
        if not narrow:
            word += " " * (widths[1] - len(status))
            lines = [
                f"{bold(name.ljust(widths[0]))}  {word}  {scope.ljust(widths[2])}  {path}".rstrip()
            ]
        if status not in ("active", "untrusted") or candidate.in_doubt:
            line = (
                f" (line {candidate.fault.spot.line})"
                if candidate.fault and candidate.fault.spot.line > 1
                else ""
            )
            lines += wrapped(clean(candidate.reason + line), f"  {dim('└─')} ", f"  {dim('·')}  ")
        echo(lines)
    # The reason is the folder's, and so the same for all its workflows.
    for reason in dict.fromkeys(x.reason for x in candidates if x.status == "untrusted"):
        echo(wrapped(clean(reason), f"{click.style('untrusted', fg='yellow')}: ", "  "))
    if not any(candidate.path for candidate in candidates):
        echo(
            "No workflow files here. wfgov looks where each host does, from the repository's root."
        )
