from __future__ import annotations

import os
from pathlib import Path
from typing import get_args

import click

from wfgov.actions import init, init_reviews
from wfgov.actions.signers import Means
from wfgov.cli import options
from wfgov.cli.signers import ask_passphrase, await_touches, report_passed_over, report_stored
from wfgov.cli.workspace import Workspace
from wfgov.model.permissions.wording import counted
from wfgov.model.results.signing import Stored
from wfgov.policy.model import POLICY_PATH
from wfgov.policy.schema import Preset
from wfgov.report.adoption import render
from wfgov.report.init_reviews import render_reviews
from wfgov.report.terminal import clean, echo
from wfgov.support.errors import WfgovError
from wfgov.support.shell import staging, suggested


@click.command("init")
@click.option("--name", help="Your name as a signer. By default, from your git e-mail address.")
@click.option("--project", help="What approvals call this project. By default, from the remote.")
@click.option(
    "--preset", type=click.Choice(get_args(Preset)), default="baseline", show_default=True
)
@options.key
@click.option(
    "--recovery-key",
    type=click.Path(dir_okay=False, path_type=Path),
    help="A second admin key of yours, to keep offline. It is made if the file does not exist.",
)
@click.option(
    "--yes", "-y", is_flag=True, help="Approve the workflows that are here, without asking."
)
@click.option(
    "--reviews",
    is_flag=True,
    help="Let reviews on the forge approve, and write the CI files. Also for an existing policy.",
)
@click.option(
    "--approver",
    "approvers",
    metavar="LOGIN",
    multiple=True,
    help="An account, or a team such as @acme/security, whose review approves.",
)
@click.option(
    "--forge", type=click.Choice(get_args(init_reviews.Forge)), help="By default, from origin."
)
@click.option(
    "--source",
    metavar="URL@COMMIT",
    help="Where CI installs wfgov from. By default, where this copy came from.",
)
@options.as_json
def command(
    name: str | None,
    project: str | None,
    preset: Preset,
    key: Path | None,
    recovery_key: Path | None,
    yes: bool,
    reviews: bool,
    approvers: tuple[str, ...],
    forge: init_reviews.Forge | None,
    source: str | None,
    as_json: bool,
) -> None:
    """Write a policy with you as its admin, and offer to approve the workflows that are here."""
    if not reviews and (approvers or forge or source):
        raise WfgovError("--approver, --forge and --source belong to --reviews", "Add --reviews.")
    plan = init_reviews.plan(Workspace(), approvers, forge, source) if reviews else None
    if plan and init_reviews.has_policy(Workspace()):
        _add_reviews(plan, as_json)
        if as_json:
            report_stored(Stored(), "", as_json)
        return
    asking = options.has_terminal() and not yes
    start = init.begin(Workspace(), may_resume=yes or asking)
    everyday = init.everyday_key(start, key, ask_passphrase)
    report_passed_over(everyday.passed_over)
    _report_made(everyday.made_at, as_json)
    if asking and not (recovery_key or start.is_resumed):
        recovery_key = _ask_for_recovery_key(init.usual_recovery_path(start))
    recovery = None
    if recovery_key:
        recovery = init.recovery_key(start, recovery_key, ask_passphrase)
        _report_made(recovery.made_at, as_json)
    policy = init.write_policy(start, preset, everyday, recovery, name, project)
    lines = [
        f"Wrote {POLICY_PATH} for {policy.project}. Its admin is {policy.admin}, "
        f"with the key in {everyday.key.origin}."
    ]
    if recovery_key:
        lines.append(f"Move {recovery_key} off this machine: it has an admin's power.")
    else:
        adding = suggested("policy add-signer", policy.admin, "KEY.pub")
        lines.append(f"In case you lose that key, add a second: {adding}")
    if organisation := os.environ.get("WFGOV_POLICY"):
        lines.append("An admin of the organisation must approve it with: wfgov policy sign")
    echo([*map(clean, lines), ""], as_json)
    if plan:
        _add_reviews(plan, as_json)
        echo("", as_json)
    means = Means(ask_passphrase, everyday.key, await_touches=await_touches)
    adoption = init.adoption(Workspace(organisation), means, start.is_resumed)
    if shown := [*render(init.overview(adoption))]:
        echo(shown, as_json)
    _offer(adoption, yes, as_json)


def _add_reviews(plan: init_reviews.Plan, as_json: bool) -> None:
    workspace = Workspace(os.environ.get("WFGOV_POLICY"))
    echo(render_reviews(init_reviews.add_reviews(workspace, plan)), as_json)


def _report_made(path: Path | None, as_json: bool) -> None:
    if path:
        echo(clean(f"Made a new key: {path}"), as_json)


def _ask_for_recovery_key(default: Path) -> Path | None:
    if not options.confirm("Make a recovery key, in case you lose this one?", True):
        return None
    where = options.prompt("Where to save it", str(default))
    try:
        return Path(where).expanduser()
    except RuntimeError:
        raise WfgovError(f"{where} is in no known home folder", "Give a full path.") from None


def _offer(adoption: init.Adoption, yes: bool, as_json: bool) -> None:
    """Ask once whether to approve all that is here, and name the next step."""
    parts = [counted(len(adoption.revisions), "workflow")] if adoption.revisions else []
    parts += ["the set-up"] if adoption.setup.gains else []
    waiting = " and ".join(parts)
    stored = Stored(signer=adoption.signatory.name)
    if (
        waiting
        and (yes or options.has_terminal())
        and options.confirmed(f"Approve {waiting}?", yes)
    ):
        stored = init.adopt(adoption)
    if stored.attestations or as_json:
        report_stored(stored, f"Approved {waiting}", as_json)
    elif waiting:
        echo(f"{waiting} to approve: wfgov sign --all")
    else:
        echo(f"Commit it: {staging()}")
