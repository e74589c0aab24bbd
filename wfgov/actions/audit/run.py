"""The audit as a whole: which repositories, under which settings, and what fails it."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from wfgov import __version__
from wfgov.actions.audit import fleet
from wfgov.actions.audit.queries import ABOUT_THE_TIP, Condition, Filter, failures
from wfgov.actions.audit.reasons import with_reasons
from wfgov.actions.audit.records import AuditedRepository
from wfgov.actions.audit.settings import Settings, SetupDepth
from wfgov.policy.situation import Organisation
from wfgov.project.remotes import label_of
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


def settings_for(
    repositories: list[str],
    *,
    main: str | None = None,
    include: tuple[str, ...] = (),
    organisation: str | None = None,
    setup: SetupDepth = "governed",
    forge: Mapping[str, str] | None = None,
    now: bool = False,
) -> Settings:
    """With `forge`, the variables that name one, it is asked for reviews."""
    if bad := [x for x in include if not x.strip("./") or ".." in x.split("/")]:
        raise WfgovError(f"--include {bad[0]} is no pattern", "Give one such as 'flows/**'.")
    return Settings(
        main,
        include,
        None if organisation is None else _read(organisation),
        setup,
        None if forge is None else dict(forge),
        len(repositories) == 1,
        now,
    )


def options_of(settings: Settings, wanted: Filter) -> str:
    """A digest of all that shapes a result, but for the repository itself."""
    organisation = settings.organisation
    ruling = organisation and (
        organisation.policy.digest,
        sorted(x.payload for x in organisation.record.bundles),
    )
    asked = settings.main, settings.include, settings.setup, settings.forge is None, settings.now
    return hashlib.sha256(repr((__version__, ruling, asked, wanted)).encode()).hexdigest()


def audit(
    repositories: list[str],
    settings: Settings,
    wanted: Filter,
    watcher: fleet.Watcher,
    *,
    jobs: int | None = None,
    done: Mapping[str, AuditedRepository] | None = None,
) -> list[AuditedRepository]:
    """Audit paths and URLs, but for those that are `done`. The results are in the order given."""
    labels = {given: label_of(given) for given in repositories}
    found = dict(done or {})
    due = [given for given, label in labels.items() if label not in found]
    options = options_of(settings, wanted)
    with closing(fleet.audit_all(due, settings, jobs or cores(), watcher)) as results:
        for count, (given, whole) in enumerate(results, len(labels) - len(due) + 1):
            result = replace(with_reasons(wanted.applied(whole)), options=options)
            found[labels[given]] = result
            watcher.finished(result, count, len(labels))
    return [found[label] for label in dict.fromkeys(labels.values())]


def narrowed(stored: Sequence[AuditedRepository], wanted: Filter) -> list[AuditedRepository]:
    """What a filter leaves of stored results."""
    if wanted.since or wanted.until:
        _need_history(stored, "--since" if wanted.since else "--until")
    if wanted != Filter():
        # No audit may resume from what is left.
        stored = [replace(wanted.applied(x), options=None) for x in stored]
    return [with_reasons(x) for x in stored]


def judged(results: list[AuditedRepository], fail_on: Sequence[Condition]) -> Audit:
    for condition in fail_on:
        if condition not in ABOUT_THE_TIP:
            _need_history(results, f"--fail-on {condition}")
    unknown = [x.repository for x in results if x.setup is None and not x.error]
    if unknown and "unapproved-setup" in fail_on:
        raise WfgovError(
            f"the stored result of {unknown[0]} says nothing of its set-up",
            "Audit it again with this version of wfgov, and without --name.",
        )
    return Audit(results, failures(results, fail_on))


def _need_history(results: Sequence[AuditedRepository], option: str) -> None:
    if lacking := [x.repository for x in results if not x.history]:
        raise WfgovError(
            f"{option} needs the history, and the stored result of {lacking[0]} has none",
            "Audit it again without --now.",
        )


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
