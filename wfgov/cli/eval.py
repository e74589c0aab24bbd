from __future__ import annotations

from pathlib import Path

import click

from wfgov.actions.evaluation import evaluate
from wfgov.actions.signers import signatory
from wfgov.cli import FINDINGS, complete, options, signers
from wfgov.cli.workspace import Workspace
from wfgov.model.results.signing import Stored
from wfgov.report.data import dumps
from wfgov.report.evaluation import render
from wfgov.report.terminal import echo

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command("eval")
@click.argument("target", metavar="NAME|FILE", shell_complete=complete.workflow_or_file)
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
    evaluated = evaluate.evaluate(workspace, target, defects, findings, to_sign=sign)
    stored = Stored()
    if sign and evaluated.trust:
        signer = signatory(workspace, evaluated.trust, signers.means(key, keyless, trust_config))
        signers.disclose(signer)
        stored = evaluate.sign(evaluated, signer)
    echo(dumps(evaluate.result(evaluated, stored)) if as_json else render(evaluated, stored))
    if not evaluated.passed:
        click.get_current_context().exit(FINDINGS)
