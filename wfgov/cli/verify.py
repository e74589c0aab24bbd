from __future__ import annotations

from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cache
from typing import NamedTuple

import click

from wfgov.actions.digests import identity
from wfgov.actions.findings import finding_records
from wfgov.cli import FINDINGS, options
from wfgov.cli.workspace import Workspace
from wfgov.hosts.base import Fault
from wfgov.policy.findings import Finding
from wfgov.policy.rules.attestations import unreadable
from wfgov.policy.rules.files import registry_faults
from wfgov.policy.snapshot import Snapshot
from wfgov.policy.verify import breaches, state_of
from wfgov.project import targets
from wfgov.report import data
from wfgov.report.findings import render
from wfgov.report.terminal import bold, clean, dim, echo
from wfgov.workflows.registry import Candidate
from wfgov.workflows.revision import Revision


class _Target(NamedTuple):
    host: str
    name: str
    revision: Revision | None
    objections: list[Finding]
    snapshot: Snapshot


@click.command("verify")
@click.argument("wanted", metavar="[NAME|FILE]...", nargs=-1)
@options.organisation
@options.as_json
def command(wanted: tuple[str, ...], organisation: str | None, as_json: bool) -> None:
    """Is what would run here, or this file, approved, not revoked, and within the limits?

    The policy comes from the remote's default branch, whatever is checked out.
    """
    workspace = Workspace(organisation)
    here = workspace.here
    trust = workspace.trust(here)
    base = workspace.at(workspace.trusted_commit) if workspace.git else here
    findings = [x for x in unreadable(base, here) if x.rule == "improper-attestation"]
    doubtful, entries, lines = bool(findings), [], []
    targets.prepare(workspace, wanted)
    for target in wanted or targets.in_project(here):
        found = (_file if targets.host_of_file(target) else _name)(workspace, target)
        revision, objections = found.revision, found.objections
        title = here.title(revision) if revision else found.name
        state = revision and state_of(revision, trust, found.snapshot.digest_of, title)
        objections += [state.objection] if state and state.objection else []
        if revision and trust:
            objections += breaches(revision, trust, datetime.now(UTC).date())
        findings += objections
        passed = not objections and not doubtful
        named = vars(identity(revision)) if revision else {"host": found.host, "name": found.name}
        entries.append(
            named
            | {
                "verified": passed,
                "approved_by": state.approvers if state else [],
                "revoked": bool(state and state.revoked),
            }
        )
        if passed and revision and state:
            lines.append(
                f"{bold('verified', 'green')}  {clean(title)}  "
                f"{dim(revision.digest[:12])}  {clean(state.summary)}"
            )
    shown = finding_records(findings, here.tree)
    if as_json:
        echo(data.dumps({"workflows": entries, "findings": shown}))
    else:
        echo(
            [
                *(line for x in shown for line in render(x)),
                *lines,
                _tally(len(lines), len(entries)),
            ]
        )
    raise click.exceptions.Exit(FINDINGS if findings else 0)


def _tally(passed: int, total: int) -> str:
    return f"{passed} of {total} verified." if total else "This project has no workflows."


def _faults(candidate: Candidate | None, revision: Revision | None) -> list[Finding]:
    return list(registry_faults([candidate] if candidate else [], [revision] if revision else []))


def _file(workspace: Workspace, target: str) -> _Target:
    work = workspace.work
    path, result = targets.loose(workspace, work, target)
    listed = next(iter(work.at(path)), None)
    if isinstance(result, Fault) and listed:
        return _Target(
            listed.host, listed.name, None, _faults(listed._replace(fault=result), None), work
        )
    revision = targets.analysed(result, path)
    if listed is None or listed.is_stray:
        # A copy stands for the project's workflow that has the same content.
        listed, revision = None, _by_script(workspace).get(revision.files[0].sha256, revision)
    return _Target(*revision.key, revision, _faults(listed, revision), work)


@cache
def _by_script(workspace: Workspace) -> dict[str, Revision]:
    revisions = workspace.work.revisions(workspace.pins)[0].values()
    return {x.files[0].sha256: x for x in reversed(revisions)}


def _name(workspace: Workspace, target: str) -> _Target:
    here = workspace.here
    candidates = targets.named(here, target)
    winner = candidates[0]
    own = next((x for x in candidates if here.owns(x) and not x.is_stray), winner)
    result = here.revision_of(own, workspace.pins)
    if own.path is None:
        targets.analysed(result, target)
    if isinstance(result, Fault):
        own = own._replace(fault=result if own.may_run else own.fault or result)
    skipped = own.fault and not own.may_run
    revision = None if skipped or isinstance(result, Fault) else result
    objections = [
        *_displaced(own, winner),
        *_faults(None if own.status == "shadowed" or own.is_stray else own, revision),
    ]
    return _Target(own.host, own.name, revision, objections, here)


def _displaced(own: Candidate, winner: Candidate) -> Iterator[Finding]:
    instead = winner.status == "active" and winner is not own and winner.path != own.path
    if instead or own.status == "untrusted" or own.is_stray:
        message = (
            f"this name runs {winner.path or 'a built-in workflow'} here"
            if instead
            else "this does not run here"
        )
        yield Finding(
            "displaced-workflow",
            message,
            own.path or "",
            workflow=own.name,
            host=own.host,
            notes=(own.reason,),
        )
