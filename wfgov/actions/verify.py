"""Finds what a name or a file would run here, and judges it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from wfgov.actions.digests import identity
from wfgov.actions.findings import finding_records
from wfgov.actions.judgement import Judge, Judgement
from wfgov.hosts.base import Fault
from wfgov.model.results.verification import Verification, Verified
from wfgov.policy.findings import Finding
from wfgov.policy.snapshot import Snapshot
from wfgov.project import targets
from wfgov.project.workspace import Workspace
from wfgov.workflows.registry import Candidate
from wfgov.workflows.revision import Revision


class _Target(NamedTuple):
    key: tuple[str, str]
    revision: Revision | None
    """None for a file that does not load."""
    listed: Candidate | None
    """The file whose faults count against it."""
    snapshot: Snapshot
    displaced: tuple[Finding, ...] = ()


def verify(workspace: Workspace, wanted: Sequence[str]) -> Verification:
    """Judge some names and files, or with none, all the project's workflows and its set-up."""
    judge, finder = Judge(workspace), _Finder(workspace)
    findings, verdicts = [*judge.doubts], []
    targets.prepare(workspace, wanted)
    for given in wanted or targets.in_project(judge.here):
        target = finder.by_file(given) if targets.host_of_file(given) else finder.by_name(given)
        title = judge.here.title(target.revision) if target.revision else target.key[1]
        judgement = judge.judgement(target.revision, target.listed, target.snapshot)
        findings += (*target.displaced, *judgement.objections)
        verdicts.append(_verdict(target, title, judgement))
    if not wanted:
        findings += judge.setup_objections(workspace.work.setup)
    return Verification(
        workflows=tuple(verdicts),
        findings=finding_records(findings, judge.here.tree),
        passed=not findings and all(x.verified for x in verdicts),
    )


def _verdict(target: _Target, title: str, judgement: Judgement) -> Verified:
    (host, name), revision, clearance = target.key, target.revision, judgement.clearance
    return Verified(
        host=host,
        name=name,
        path=revision.path if revision else None,
        digest=revision.digest if revision else None,
        files=identity(revision).files if revision else (),
        verified=judgement.may_run and not target.displaced,
        approved_by=tuple(clearance.approvers) if clearance else (),
        revoked=clearance is not None and clearance.revoked,
        title=title,
        state=clearance.summary if clearance else None,
    )


class _Finder:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    @cached_property
    def _by_script(self) -> dict[str, Revision]:
        revisions = self._workspace.work.revisions(self._workspace.pins)[0].values()
        return {x.files[0].sha256: x for x in reversed(revisions)}

    def by_file(self, given: str) -> _Target:
        work = self._workspace.work
        path, result = targets.loose(self._workspace, work, given)
        listed = next(iter(work.at(path)), None)
        if isinstance(result, Fault) and result.rule and listed:
            return _Target((listed.host, listed.name), None, listed._replace(fault=result), work)
        revision = targets.analysed(result, path)
        if listed is None or listed.is_stray:
            # A copy stands for the project's workflow that has the same content.
            listed, revision = None, self._by_script.get(revision.files[0].sha256, revision)
        return _Target(revision.key, revision, listed, work)

    def by_name(self, given: str) -> _Target:
        here = self._workspace.here
        candidates = targets.named(here, given)
        winner = candidates[0]
        own = next((x for x in candidates if here.owns(x) and not x.is_stray), winner)
        result = here.revision_of(own, self._workspace.pins)
        if own.path is None:
            targets.analysed(result, given)
        if isinstance(result, Fault):
            own = own._replace(fault=result if own.may_run else own.fault or result)
        skipped = own.fault and not own.may_run
        revision = None if skipped or isinstance(result, Fault) else result
        if own.may_run and winner.path is None:
            # The host may run either, so this is judged as by its path, with its fault.
            return _Target((own.host, own.name), revision, own, here)
        listed = None if own.status == "shadowed" or own.is_stray else own
        return _Target((own.host, own.name), revision, listed, here, (*_displaced(own, winner),))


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
