from __future__ import annotations

from pathlib import Path

import click

from wfgov.actions.digests import identity
from wfgov.actions.evaluation.inputs import read_defects, read_findings
from wfgov.actions.evaluation.score import Score, score
from wfgov.attest.statements import Evaluation
from wfgov.cli import FINDINGS, options
from wfgov.cli.signers import Signatory, now
from wfgov.cli.workspace import Workspace
from wfgov.model.digests import content_digest
from wfgov.model.permissions.wording import counted, shortened
from wfgov.policy.rules.recall import needed
from wfgov.project import targets
from wfgov.report import data
from wfgov.report.terminal import clean, echo
from wfgov.support.errors import WfgovError
from wfgov.tree import UnreadableError
from wfgov.tree.disk import read_file

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command("eval")
@click.argument("target", metavar="NAME|FILE")
@click.option("--defects", required=True, type=_FILE, help="The seeded defects, as JSON.")
@click.option("--findings", required=True, type=_FILE, help="What a run found, as JSON or SARIF.")
@click.option("--sign", is_flag=True, help="Store the score as an attestation of this revision.")
@options.key
@options.keyless
@options.trust_config
@options.organisation
@options.as_json
def command(
    target: str,
    defects: Path,
    findings: Path,
    sign: bool,
    key: Path | None,
    keyless: bool,
    trust_config: Path | None,
    organisation: str | None,
    as_json: bool,
) -> None:
    """Score a run's findings against seeded defects. Exits 1 below the policy's minimum."""
    workspace = Workspace(organisation)
    revision = targets.find(workspace, targets.holder(workspace, target), target)[0]
    seeded, reported = _read(defects), _read(findings)
    result = score(read_defects(str(defects), seeded), read_findings(str(findings), reported))
    trust = workspace.trusts_for_signing()[0] if sign else workspace.trust(workspace.work)
    evaluation = Evaluation(
        (trust and trust.project) or "",
        *revision.key,
        revision.digest,
        content_digest(seeded),
        content_digest(reported),
        len(result.caught),
        len(result.missed),
        len(result.false_findings),
        now(),
    )
    paths: list[str] = []
    if sign and trust:
        signer = Signatory(
            workspace,
            [x for x in trust.credentials if trust.can_sign(x)],
            key,
            keyless,
            trust_config,
        )
        signer.disclose()
        paths = signer.sign([(revision.files, evaluation)])
    least = max(needed(revision, policy) for policy in trust.policies) if trust else 0
    if as_json:
        scored = {
            "caught": [x.id for x in result.caught],
            "missed": [x.id for x in result.missed],
            "false_findings": [x._asdict() for x in result.false_findings],
            "recall": evaluation.recall,
            "min_recall": least or None,
        }
        echo(
            data.dumps({"evaluations": [vars(identity(revision)) | scored], "attestations": paths})
        )
    else:
        echo(_lines(result, evaluation, least, paths))
    raise click.exceptions.Exit(FINDINGS if evaluation.recall < least else 0)


def _read(path: Path) -> bytes:
    try:
        return read_file(path)
    except UnreadableError as error:
        raise WfgovError(f"{path} {error}", "Check the path.") from None


def _place(path: str, line: int | None) -> str:
    return (path or "no file") + (f":{line}" if line else "")


def _lines(result: Score, evaluation: Evaluation, least: float, paths: list[str]) -> list[str]:
    lines = [
        f"missed  {x.id}  {_place(x.path, x.lines[0] if x.lines else None)}" for x in result.missed
    ]
    lines += (
        f"false   {_place(x.path, x.line)}  {shortened(x.message, 60)}"
        for x in result.false_findings
    )
    wanted = f" The policy wants {least * 100:g}%." if least else ""
    lines.append(
        f"{evaluation.name} {evaluation.revision[:12]} caught {evaluation.caught} of "
        f"{evaluation.caught + evaluation.missed} ({evaluation.recall:.0%}), with "
        f"{counted(evaluation.false_findings, 'false finding')}.{wanted}"
    )
    return [*map(clean, lines), *["Signed. To commit it: git add .wfgov"] * bool(paths)]
