from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import assert_never

import click

from wfgov.actions import copies, sign
from wfgov.actions.approval import Proposal
from wfgov.actions.setup_approval import SetupProposal
from wfgov.actions.summary.records import Source
from wfgov.cli import complete, options, signers
from wfgov.cli.paging import page
from wfgov.cli.workspace import Workspace
from wfgov.model.permissions.wording import counted, listed
from wfgov.report import progress
from wfgov.report.approval import presentation, setup_presentation
from wfgov.report.signing import workflows
from wfgov.report.terminal import clean, echo
from wfgov.support.errors import WfgovError


@click.command("sign")
@click.argument("names", metavar="[NAME]...", nargs=-1, shell_complete=complete.workflow)
@click.option(
    "--all", "everything", is_flag=True, help="All that you have not approved yet, set-up too."
)
@click.option(
    "--renew",
    is_flag=True,
    help="Also sign again what you approved with another build of wfgov. That keeps CI quick.",
)
@click.option("--setup", is_flag=True, help="What the hooks, servers and rules gain.")
@click.option(
    "--everywhere",
    is_flag=True,
    help="In a governance repository: any identical copy of these workflows or plugins.",
)
@click.option(
    "--base",
    metavar="REF",
    shell_complete=complete.ref,
    help="For the set-up: the target branch, if it is not the default one.",
)
@click.option(
    "--rev",
    metavar="REF",
    shell_complete=complete.ref,
    help="Approve this branch or commit, without checking it out.",
)
@click.option(
    "--pr",
    type=click.IntRange(1),
    help="The same for a pull or merge request, fetched from origin.",
)
@options.key
@options.keyless
@options.trust_config
@click.option("--authoring-model", metavar="MODEL", help="Record which model wrote this revision.")
@click.option("--note", help="Record a remark in the approval.")
@options.organisation
@options.yes
@options.as_json
def command(
    names: tuple[str, ...],
    everything: bool,
    renew: bool,
    setup: bool,
    everywhere: bool,
    base: str | None,
    rev: str | None,
    pr: int | None,
    key: Path | None,
    keyless: bool,
    trust_config: Path | None,
    authoring_model: str | None,
    note: str | None,
    organisation: str | None,
    yes: bool,
    as_json: bool,
) -> None:
    """Show what changed since the last approved revision, ask, and approve."""
    if (names and everything) or not (names or everything or setup):
        raise WfgovError("say what to approve", "Give workflows' names, --setup, or --all.")
    if everywhere and (setup or not names):
        raise WfgovError("--everywhere takes only names or paths", "Name workflows or plugins.")
    means = signers.means(key, keyless, trust_config)
    with progress.transfer("Fetching origin") as fetching:
        sitting = sign.begin(Workspace(organisation), means, rev, pr, fetching)
    signers.disclose(sitting.signatory)
    outside = copies.outside(sitting, names)
    if outside and not everywhere and (setup or len(outside) < len(names)):
        raise WfgovError(f"{outside[0]} lies outside the repository", "Approve it by itself.")
    if everywhere or outside:
        reach = "for every project" if everywhere else "for this project"
        originals = _originals(copies.review(sitting, names, everywhere), reach, yes, as_json)
        stored = copies.approve(sitting, originals, everywhere, authoring_model, note).stored
        what = f"Approved {listed([x.title for x in originals])} {reach}" if originals else ""
        signers.report_stored(stored, what, as_json)
        return
    seen: set[Source] = set()
    accepted = _workflows(sitting, names, renew, seen, yes, as_json) if names or everything else []
    gains = _setup(sitting, base, setup, seen, yes, as_json) if setup or everything else None
    approved = sign.approve(sitting, accepted, gains, authoring_model, note)
    titles = [workflows([proposal.title for proposal in accepted])] if accepted else []
    titles += ["the set-up"] if gains else []
    signers.report_stored(approved.stored, f"Approved {' and '.join(titles)}", as_json)
    if approved.stored.attestations and (rev or pr):
        echo(
            "Commit it to the target branch or to the change's own; either lets the change pass.",
            as_json,
        )
    if approved.awaits_policy:
        echo("Your key is not in the base's policy yet: these count once it is merged.", err=True)


def _workflows(
    sitting: sign.Sitting,
    names: Sequence[str],
    renew: bool,
    seen: set[Source],
    yes: bool,
    as_json: bool,
) -> list[Proposal]:
    """Show each workflow, and give those that the signer accepts."""
    accepted, standing = [], []
    for entry in sign.review(sitting, names, renew):
        match entry:
            case sign.Unloadable():
                echo(clean(f"{entry.path} cannot be approved: it {entry.reason}."), err=True)
            case sign.Barred():
                echo(f"{clean(entry.name)}: revoked.", as_json)
            case sign.AlreadyApproved():
                standing.append(entry.title)
            case Proposal():
                page(presentation(entry, seen), err=as_json, asks=not yes)
                if options.confirmed(f"Approve {clean(entry.title)}?", yes):
                    accepted.append(entry)
            case _:
                assert_never(entry)
    if standing:
        echo(clean(f"You have already approved {workflows(standing)}."), as_json)
    return accepted


def _originals(
    originals: Iterable[copies.Original], reach: str, yes: bool, as_json: bool
) -> list[copies.Original]:
    """Show each workflow or plugin whole, and give those that the signer accepts."""
    accepted = []
    for original in originals:
        seen: set[Source] = set()
        lines = [line for x in original.workflows for line in presentation(x, seen)]
        lines += setup_presentation(original.setup, seen) if original.setup.gains else ()
        page(lines, err=as_json, asks=not yes)
        question = f"Approve any identical copy of {clean(original.title)}, {reach}?"
        if options.confirmed(question, yes):
            accepted.append(original)
    return accepted


def _setup(
    sitting: sign.Sitting,
    base: str | None,
    is_named: bool,
    seen: set[Source],
    yes: bool,
    as_json: bool,
) -> SetupProposal | None:
    """Show what the set-up gains, and give that if the signer accepts it."""
    proposal = sign.review_setup(sitting, base, look_back=is_named)
    if proposal.gains:
        page(setup_presentation(proposal.summary, seen), err=as_json, asks=not yes)
        question = f"Approve {counted(len(proposal.gains), 'gain')} of the set-up?"
        return proposal if options.confirmed(question, yes) else None
    if proposal.already_approved:
        echo("You have already approved what the set-up gains.", as_json)
    elif is_named:
        echo("The set-up gains nothing. To compare with another base, add --base REF.", as_json)
    return None
