"""The audit as a whole: which repositories, under which settings, and what fails it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from wfgov.actions.audit import fleet
from wfgov.actions.audit.queries import Condition, Filter, failures
from wfgov.actions.audit.reasons import with_reasons
from wfgov.actions.audit.records import AuditedRepository
from wfgov.actions.audit.settings import Settings, SetupDepth
from wfgov.policy.situation import Organisation
from wfgov.project.workspace import Workspace
from wfgov.support.errors import WfgovError
from wfgov.support.parallel import cores


class Audit(NamedTuple):
    """The results that a filter left, and the conditions that hold in them."""

    results: list[AuditedRepository]
    failures: dict[Condition, list[str]]

    @property
    def errors(self) -> list[WfgovError]:
        """One for each repository that could not be audited."""
        failed = (x for x in self.results if x.error)
        return [WfgovError(f"{x.repository}: {x.error}", x.next_step or "") for x in failed]


def named(given: Sequence[str], listing: str | None) -> list[str]:
    """What is given and what a file lists, each once; failing both, the current folder."""
    return list(dict.fromkeys([*given, *(_listed(listing) if listing else [])])) or ["."]


def audit(
    repositories: list[str],
    watcher: fleet.Watcher,
    *,
    main: str | None = None,
    include: tuple[str, ...] = (),
    organisation: str | None = None,
    shard: tuple[int, int] | None = None,
    jobs: int | None = None,
    setup: SetupDepth = "governed",
    forge: Mapping[str, str] | None = None,
) -> list[AuditedRepository]:
    """Audit paths and URLs. `shard` is this job's number, from 1, and the number of jobs.

    With `forge`, the variables that name one, it is asked for reviews.
    """
    if bad := [x for x in include if not x.strip("./") or ".." in x.split("/")]:
        raise WfgovError(f"--include {bad[0]} is no pattern", "Give one such as 'flows/**'.")
    share = fleet.shard(repositories, *shard) if shard else repositories
    settings = Settings(main, include, None if organisation is None else _read(organisation), setup)
    if forge is not None:
        settings = settings._replace(forge=dict(forge), is_alone=len(repositories) == 1)
    return fleet.audit_all(share, settings, jobs or cores(), watcher)


def judged(
    results: Sequence[AuditedRepository], wanted: Filter, fail_on: Sequence[Condition]
) -> Audit:
    unknown = [x.repository for x in results if x.setup is None and not x.error]
    if unknown and "unapproved-setup" in fail_on:
        raise WfgovError(
            f"the stored result of {unknown[0]} says nothing of its set-up",
            "Audit it again with this version of wfgov, and without --name.",
        )
    left = [with_reasons(wanted.applied(x)) for x in results]
    return Audit(left, failures(left, fail_on))


def _listed(file: str) -> list[str]:
    lines = (x.strip() for x in Path(file).read_text("utf-8-sig", "surrogateescape").split("\n"))
    found = [line for line in lines if line and not line.startswith("#")]
    if not found or any("\0" in line for line in found):
        raise WfgovError(
            f"{file} is no list of repositories", "Write one path or URL a line, in UTF-8."
        )
    return found


def _read(organisation: str) -> Organisation | None:
    """An organisation's policy. If it lies in the current repository, as that one's base has it."""
    with Workspace(organisation) as workspace:
        if workspace.git is None:
            return workspace.organisation(workspace.work)
        return workspace.organisation(workspace.at(workspace.trusted_commit or workspace.head))
