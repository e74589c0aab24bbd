from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Literal

import click

from wfgov.actions.receipt import junit
from wfgov.actions.receipt.excess import unchecked_caps
from wfgov.actions.receipt.joining import receipt_of
from wfgov.actions.receipt.matching import Match, Places, match
from wfgov.cli import FINDINGS, options
from wfgov.cli.sign import report_signed
from wfgov.cli.signers import Signatory, now
from wfgov.cli.workspace import Workspace
from wfgov.hosts.known import HOSTS
from wfgov.hosts.records import digest
from wfgov.model.digests import File
from wfgov.model.permissions.wording import listed
from wfgov.model.receipts import Outcomes, Receipt
from wfgov.model.runs import Recorded, Run
from wfgov.report import data
from wfgov.report.receipt import receipt_data, render
from wfgov.report.terminal import echo, wrapped
from wfgov.support.errors import WfgovError
from wfgov.tree import UnreadableError
from wfgov.tree.disk import read_file

_ALSO_PUBLIC = (
    "For a receipt it also keeps every field that --format json shows, such as tools, tokens, "
    "test counts and the decision."
)


@click.command("receipt")
@click.argument("target", metavar="[RUN]", required=False)
@click.option("--host", type=click.Choice(list(HOSTS)), help="Look only at this host's records.")
@click.option("--accept", is_flag=True, help="You accept the run's result.")
@click.option("--reject", is_flag=True, help="You reject the run's result.")
@click.option(
    "--rejected-finding",
    "rejected",
    metavar="TEXT",
    multiple=True,
    help="A finding of the run that was wrong. Only its digest is kept. Repeatable.",
)
@click.option(
    "--junit",
    "reports",
    type=click.Path(dir_okay=False, path_type=Path),
    multiple=True,
    help="Test outcomes, as JUnit XML. Repeatable.",
)
@click.option("--sign", is_flag=True, help="Store it as an attestation, marked as self-reported.")
@options.key
@options.keyless
@options.trust_config
@options.organisation
@options.yes
@options.as_json
def command(
    target: str | None,
    host: str | None,
    accept: bool,
    reject: bool,
    rejected: tuple[str, ...],
    reports: tuple[Path, ...],
    sign: bool,
    key: Path | None,
    keyless: bool,
    trust_config: Path | None,
    organisation: str | None,
    yes: bool,
    as_json: bool,
) -> None:
    """What a run did, from the host's own records, and where it exceeded what was approved.

    RUN is a run's id, the start of one, or a workflow's name for its latest run. By default it
    is the latest run of this project.
    """
    if accept and reject:
        raise WfgovError("a run is either accepted or rejected", "Give --accept or --reject.")
    decision: Literal["accept", "reject"] | None = (
        "accept" if accept else "reject" if reject else None
    )
    tests = tuple(map(_outcomes, reports))
    workspace = Workspace(organisation)
    host, recorded, run = _choose(workspace, host, target)
    trust = workspace.trusts_for_signing()[0] if sign else workspace.trust(workspace.work)
    places = Places(workspace.git, workspace.at, (workspace.work, workspace.here), workspace.pins)
    matched = match(host, run, places, trust)
    receipt = replace(
        receipt_of(host, recorded, run, matched, trust, now()),
        decision=decision,
        rejected_findings=tuple(map(digest, dict.fromkeys(rejected))),
        tests=tests,
    )
    if not as_json:
        echo(render(receipt))
    paths: list[str] = []
    if sign and trust:
        able = [x for x in trust.credentials if trust.can_sign(x)]
        signer = Signatory(workspace, able, key, keyless, trust_config)
        if not keyless or _may_publish(signer, yes):
            paths = signer.sign([(_subjects(receipt, matched), receipt)])
        if not as_json:
            report_signed(paths, "Signed the receipt", signer, as_json)
    elif decision or rejected or tests:
        echo("Nothing was stored. To keep this, add --sign.", err=True)
    if as_json:
        echo(data.dumps({"receipts": [receipt_data(receipt, next(iter(paths), None))]}))
    if receipt.excess:
        click.get_current_context().exit(FINDINGS)
    if trust and (unchecked := list(unchecked_caps(receipt, trust.policies))):
        raise WfgovError(
            "; ".join(unchecked),
            "The host's records lack the figure, so judge the run's cost by hand.",
        )


def _outcomes(report: Path) -> Outcomes:
    try:
        return junit.outcomes(str(report), read_file(report))
    except UnreadableError as error:
        raise WfgovError(f"{report} {error}", "Give --junit a JUnit XML file.") from None


def _choose(
    workspace: Workspace, host: str | None, target: str | None
) -> tuple[str, Recorded, Run]:
    tree, computer = workspace.here.view
    assert computer
    found = [(x, run) for x in ([host] if host else HOSTS) for run in HOSTS[x].runs(tree, computer)]
    if not found:
        raise WfgovError(
            "no run of this project is recorded on this machine",
            "Run it in the folder, and as the user, that ran the workflow.",
        )
    found.sort(key=lambda x: (x[1].started_at or x[1].last_written or "", x[1].id), reverse=True)
    exact = [x for x in found if target in (None, x[1].id)]
    for owner, recorded in exact or found:
        run = recorded.read()
        if exact or target in (run.name, f"{owner}:{run.name}"):
            return owner, recorded, run
    close = [x for x in found if x[1].id.startswith(target or "")]
    if len(close) == 1:
        return *close[0], close[0][1].read()
    raise WfgovError(
        f"{target} is the start of several runs' ids" if close else f"there is no run of {target}",
        f"Try {listed([x.id for _, x in (close or found)[:5]], 'or')}.",
    )


def _may_publish(signer: Signatory, yes: bool) -> bool:
    signer.disclose()
    echo(wrapped(_ALSO_PUBLIC, "", ""), err=True)
    return options.confirmed("Sign it?", yes)


def _subjects(receipt: Receipt, matched: Match | None) -> tuple[File, ...]:
    """A statement needs a subject, also when the script is in no file or was not kept."""
    if matched:
        return matched.revision.files
    if receipt.script_sha256:
        return (File("script", receipt.script_sha256),)
    return (File("run", digest(receipt.run_id)),)
