from __future__ import annotations

import os
import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from datetime import datetime
from pathlib import Path
from typing import Literal, assert_never, get_args

import click

from wfgov.actions.audit import fleet, journal, run, source, stored
from wfgov.actions.audit.queries import ABOUT_THE_TIP, CONDITIONS, Condition, Filter
from wfgov.actions.audit.reasons import ranked
from wfgov.actions.audit.records import AuditedRepository
from wfgov.actions.audit.settings import Settings
from wfgov.cli import COULD_NOT_CHECK, FINDINGS, complain, complete, options
from wfgov.project import remotes
from wfgov.report import audit as report
from wfgov.report import progress
from wfgov.report.audit_csv import as_csv
from wfgov.report.data import dumps
from wfgov.report.terminal import bold, clean, echo, plain
from wfgov.support.errors import WfgovError
from wfgov.support.files import is_stream, write_report

_Format = Literal["text", "json", "jsonl", "csv", "html"]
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
@click.option("--now", is_flag=True, help="Read only each default branch's tip, not its history.")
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
@click.option("--digest", callback=_digest, help="Where does this revision, script or power live?")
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
@click.option("--setup-history", is_flag=True, help="Read and list all changes of the set-up.")
@click.option("--reviews", is_flag=True, help="Ask the forge who reviewed what was merged.")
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
@click.option("--resume", is_flag=True, help="Go on from the jsonl results in --output.")
@click.option("--jobs", "-j", type=click.IntRange(1), help="By default, one for each core.")
@click.option(
    "--format",
    "kind",
    type=click.Choice(get_args(_Format), case_sensitive=False),
    default="text",
    help="Output format.",
)
@click.option(
    "--output", "-o", type=click.Path(dir_okay=False, path_type=Path), help="Write to this file."
)
def command(
    given: tuple[str, ...],
    now: bool,
    listing: str | None,
    names: tuple[str, ...],
    since: datetime | None,
    until: datetime | None,
    digest: str | None,
    main: str | None,
    include: tuple[str, ...],
    setup_history: bool,
    reviews: bool,
    organisation: str | None,
    fail_on: list[Condition],
    shard: tuple[int, int] | None,
    merge: bool,
    resume: bool,
    jobs: int | None,
    kind: _Format,
    output: Path | None,
) -> None:
    """What to fix first, and who wrote and approved each revision of each workflow.

    Also the set-up, and each commit that gained or gave up power. It reads the remote's default
    branch as last fetched, unless --main names another.
    """
    if names and (setup_history or "unapproved-setup" in fail_on):
        raise WfgovError("--name leaves the set-up out", "Audit the set-up without --name.")
    if since and until and since > until:
        raise WfgovError("--since is after --until", "Swap them.")
    if merge and (shard or main or include or reviews or now or resume or not (given or listing)):
        raise WfgovError(
            "--merge takes files of results, and no --shard, --main, --include, --reviews, --now "
            "or --resume",
            "Run: wfgov audit --merge 1.jsonl 2.jsonl",
        )
    of_the_past = {
        "--since": since,
        "--until": until,
        "--setup-history": setup_history,
        "--reviews": reviews,
        **{f"--fail-on {x}": x not in ABOUT_THE_TIP for x in fail_on},
    }
    if now and (option := next((x for x, is_given in of_the_past.items() if is_given), None)):
        raise WfgovError(f"{option} needs the history, which --now leaves out", "Drop one of them.")
    if resume and not (kind == "jsonl" and output):
        raise WfgovError("--resume needs a file of results", "Add: --format jsonl --output FILE")
    if output and not resume and (refusal := journal.unfinished(output)):
        raise refusal

    named = run.named(given, listing)
    first, last = (x.date().isoformat() if x else None for x in (since, until))
    wanted = Filter(names, first, last, digest)
    is_streamed = kind == "jsonl" and not merge and (resume or len(named) > 1)
    partial = [x for file in named if merge and (x := journal.unfinished(Path(file)))]
    try:
        results = run.narrowed(stored.merged(named), wanted) if merge else []
    except WfgovError as error:
        raise next(iter(partial), error) from None
    if not merge:
        settings = run.settings_for(
            named,
            main=main,
            include=include,
            organisation=organisation,
            setup="none" if names else "all" if setup_history or digest else "governed",
            forge=os.environ if reviews else None,
            now=now,
        )
        share = fleet.shard(named, *shard) if shard else named
        if is_streamed and output:
            results = _into_file(output, resume, share, settings, wanted, jobs)
        else:
            with _Bars(echo if is_streamed else None, len(named) > 1) as bars:
                results = run.audit(share, settings, wanted, bars, jobs=jobs)
    keeps_order = kind == "jsonl" or (kind in ("text", "json") and all(x.history for x in results))
    audit = run.judged(results if keeps_order else ranked(results), fail_on)

    errors = [*partial, *audit.errors]
    if not is_streamed:
        text = _formatted(kind, audit.results, bool(digest), bool(names), setup_history or reviews)
        if output:
            write_report(output, plain(text) + "\n" if text else "")
        elif text and not (kind == "text" and results and all(x.error for x in results)):
            echo(text)
            # Someone who has just committed a fix would wonder why it does not show.
            tip = results[0].main if results and named == ["."] and not main else None
            if kind == "text" and tip and (commits := source.commits_ahead(tip)):
                echo(report.ahead(commits))
    for each in errors:
        complain(each)
    for condition, where in audit.failures.items():
        echo(f"{bold('Failed', 'red')} on {condition}: {clean(', '.join(where))}", err=True)
    raise click.exceptions.Exit(COULD_NOT_CHECK if errors else FINDINGS if audit.failures else 0)


def _into_file(
    file: Path,
    resume: bool,
    repositories: list[str],
    settings: Settings,
    wanted: Filter,
    jobs: int | None,
) -> list[AuditedRepository]:
    """Audit, and add each result to a jsonl file as it comes."""
    held = journal.finished_in(file, run.options_of(settings, wanted)) if resume else {}
    done = {name: x for name, x in held.items() if not x.error}
    for line in journal.taken_over(held, repositories):
        progress.say(line)
    kept = [dumps(x, None) for x in held.values()] if resume else None
    with journal.appending(file, kept) as add, _Bars(add) as bars:
        results = run.audit(repositories, settings, wanted, bars, jobs=jobs, done=done)
    if not is_stream(file):
        # Each repository once, and in an order that does not depend on which was quicker.
        latest = held | {x.repository: x for x in results}
        write_report(file, "".join(f"{dumps(latest[x], None)}\n" for x in sorted(latest)))
    return results


class _Bars(progress.Progress):
    """A bar for all the repositories, one for each clone, and a line for each that is done."""

    def __init__(self, write: Callable[[str], None] | None, is_fleet: bool = True) -> None:
        """`write` is given each result as a line of JSON."""
        super().__init__("Repositories")
        self._write, self._is_fleet = write, is_fleet

    def cloning(self, repository: str) -> AbstractContextManager[remotes.Listener | None]:
        return progress.transfer(repository)

    def finished(self, result: AuditedRepository, done: int, total: int) -> None:
        if self._write:
            self._write(dumps(result, None))
        if self._is_fleet:
            progress.say(f"[{done}/{total}] {result.repository}{' failed' if result.error else ''}")
            self.count(done, total)


def _formatted(
    kind: _Format,
    results: list[AuditedRepository],
    searching: bool,
    named: bool,
    setup_history: bool,
) -> str:
    match kind:
        case "text" if searching:
            return "\n".join(report.places(results))
        case "text" if named or setup_history:
            return "\n".join(report.in_full(results, setup_history))
        case "text":
            return "\n".join(report.render(results))
        case "json":
            return report.as_json(results)
        case "jsonl":
            return report.as_jsonl(results)
        case "csv":
            return as_csv(results)
        case "html":
            # It imports Jinja2, which is heavy.
            from wfgov.report.html import page

            return page(results)
        case _:
            assert_never(kind)
