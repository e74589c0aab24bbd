from __future__ import annotations

import re
from datetime import datetime
from pathlib import Path

import click

from wfgov.actions.audit import Json, Settings, fleet
from wfgov.actions.audit.queries import CONDITIONS, Filter, failures
from wfgov.cli import COULD_NOT_CHECK, FINDINGS, complain, complete, options
from wfgov.report import audit as report
from wfgov.report.data import dumps
from wfgov.report.terminal import bold, clean, echo
from wfgov.support.errors import WfgovError
from wfgov.support.files import write_report
from wfgov.support.parallel import cores

_DAY = click.DateTime(["%Y-%m-%d"])


def _shard(_: click.Context, __: click.Parameter, value: str | None) -> tuple[int, int] | None:
    if value is None:
        return None
    match = re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", value)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise click.BadParameter("give I/N with I from 1 to N, such as 2/8")
    return int(match[1]), int(match[2])


def _digest(_: click.Context, __: click.Parameter, value: str | None) -> str | None:
    if value is not None and not re.fullmatch(r"[0-9a-fA-F]{7,64}", value):
        raise click.BadParameter("give 7 to 64 hex digits, as `wfgov hash` prints them")
    return value and value.lower()


def _conditions(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> list[str]:
    found = [x.strip() for value in values for x in value.split(",")]
    if unknown := [x for x in found if x not in CONDITIONS]:
        raise click.BadParameter(f"{clean(unknown[0])} is not one of {', '.join(CONDITIONS)}")
    return found


@click.command("audit")
@click.argument("given", metavar="[REPO]...", nargs=-1, shell_complete=complete.file)
@click.option(
    "--from",
    "listing",
    metavar="FILE",
    shell_complete=complete.file,
    help="Repositories, one a line.",
)
@click.option(
    "--name",
    "names",
    metavar="PATTERN",
    multiple=True,
    shell_complete=complete.workflow,
    help="Only these workflows.",
)
@click.option("--since", type=_DAY, metavar="YYYY-MM-DD", help="From this day, in UTC.")
@click.option("--until", type=_DAY, metavar="YYYY-MM-DD", help="Up to and with this day.")
@click.option("--digest", callback=_digest, help="Where does this revision or script live?")
@click.option(
    "--main",
    metavar="REF",
    shell_complete=complete.ref,
    help="The main line. By default, the default branch.",
)
@click.option(
    "--include",
    metavar="PATTERN",
    multiple=True,
    help="Also take these files for workflows, although no host looks there.",
)
@options.organisation
@click.option(
    "--fail-on",
    metavar="CONDITION,...",
    multiple=True,
    callback=_conditions,
    shell_complete=complete.one_of(lambda: CONDITIONS),
    help=f"Exit 1 on any of: {', '.join(CONDITIONS)}.",
)
@click.option("--shard", metavar="I/N", callback=_shard, help="Audit only this share of them.")
@click.option("--merge", is_flag=True, help="The arguments are jsonl results, to be joined.")
@click.option("--jobs", "-j", type=click.IntRange(1), help="By default, one for each core.")
@click.option(
    "--format",
    "kind",
    type=click.Choice(["text", "json", "jsonl", "html"], case_sensitive=False),
    default="text",
    help="Output format.",
)
@click.option(
    "--output", "-o", type=click.Path(dir_okay=False, path_type=Path), help="Write to this file."
)
def command(
    given: tuple[str, ...],
    listing: str | None,
    names: tuple[str, ...],
    since: datetime | None,
    until: datetime | None,
    digest: str | None,
    main: str | None,
    include: tuple[str, ...],
    organisation: str | None,
    fail_on: list[str],
    shard: tuple[int, int] | None,
    merge: bool,
    jobs: int | None,
    kind: str,
    output: Path | None,
) -> None:
    """Every revision of every workflow: who wrote and approved it, what it added, and what ran."""
    if since and until and since > until:
        raise WfgovError("--since is after --until", "Swap them.")
    if merge and (shard or main or include or not (given or listing)):
        raise WfgovError(
            "--merge takes files of results, and no --shard, --main or --include",
            "Run: wfgov audit --merge 1.jsonl 2.jsonl",
        )
    if bad := [x for x in include if not x.strip("./") or ".." in x.split("/")]:
        raise WfgovError(f"--include {bad[0]} is no pattern", "Give one such as 'flows/**'.")
    wanted = list(dict.fromkeys([*given, *(_listed(listing) if listing else [])])) or ["."]
    if merge:
        results = fleet.merge(wanted)
    else:
        wanted = fleet.shard(wanted, *shard) if shard else wanted
        results = _audit(wanted, _settings(main, include, organisation), jobs)
    first, last = (x.date().isoformat() if x else None for x in (since, until))
    results = [Filter(names, first, last, digest).applied(x) for x in results]

    text = _formatted(kind, results, bool(digest))
    if output:
        write_report(output, click.unstyle(text) + "\n" if text else "")
    elif text and not (kind == "text" and results and all(x["error"] for x in results)):
        echo(text)
    errors = [x for x in results if x["error"]]
    for result in errors:
        complain(
            WfgovError(f"{result['repository']}: {result['error']}", result["next_step"] or "")
        )
    failed = failures(results, fail_on)
    for condition, where in failed.items():
        echo(f"{bold('Failed', 'red')} on {condition}: {clean(', '.join(where))}", err=True)
    raise click.exceptions.Exit(COULD_NOT_CHECK if errors else FINDINGS if failed else 0)


def _listed(file: str) -> list[str]:
    lines = (x.strip() for x in Path(file).read_text("utf-8-sig", "surrogateescape").split("\n"))
    found = [line for line in lines if line and not line.startswith("#")]
    if not found or any("\0" in line for line in found):
        raise WfgovError(
            f"{file} is no list of repositories", "Write one path or URL a line, in UTF-8."
        )
    return found


def _settings(main: str | None, include: tuple[str, ...], organisation: str | None) -> Settings:
    if organisation is None:
        return Settings(main, include)
    from wfgov.cli.workspace import Workspace

    workspace = Workspace(organisation)
    base = (
        workspace.at(workspace.trusted_commit or workspace.head)
        if workspace.git
        else workspace.work
    )
    return Settings(main, include, workspace.organisation(base))


def _audit(repositories: list[str], settings: Settings, jobs: int | None) -> list[Json]:
    def progress(count: int, result: Json) -> None:
        outcome = " failed" if result["error"] else ""
        echo(f"[{count}/{len(repositories)}] {clean(result['repository'])}{outcome}", err=True)

    return fleet.audit_all(repositories, settings, jobs or cores(), progress)


def _formatted(kind: str, results: list[Json], searching: bool) -> str:
    if kind == "html":
        from wfgov.report.html import page

        return str(page(results))
    if kind == "jsonl":
        return "\n".join(dumps(result, None) for result in results)
    if kind == "json":
        return dumps(report.document(results))
    return "\n".join((report.places if searching else report.render)(results))
