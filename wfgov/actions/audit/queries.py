"""Narrows results, counts them, and finds in them what a scheduled job should fail on."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Literal, NamedTuple, TypeVar, assert_never, get_args

from wfgov.actions.audit.records import (
    AuditedRepository,
    AuditedRevision,
    AuditedSetup,
    AuditedWorkflow,
    Commit,
)
from wfgov.policy.verify import MERGED

C = TypeVar("C", bound=Commit)

Condition = Literal[
    "unapproved",
    "was-unapproved",
    "unapproved-setup",
    "revoked",
    "expanded",
    "self-approved",
    "unsigned-policy",
    "no-policy",
    "incomplete",
]
CONDITIONS: tuple[Condition, ...] = get_args(Condition)
ABOUT_THE_TIP: tuple[Condition, ...] = ("unapproved", "revoked", "no-policy", "incomplete")
"""The conditions that need no history."""


class Filter(NamedTuple):
    names: tuple[str, ...] = ()
    since: str | None = None
    until: str | None = None
    """Both are days in UTC, as YYYY-MM-DD, and both are included."""
    digest: str | None = None

    def _overlaps(self, start: str, end: str | None) -> bool:
        return (self.since is None or end is None or end[:10] >= self.since) and (
            self.until is None or start[:10] <= self.until
        )

    def _dated(self, commits: Iterable[C]) -> tuple[C, ...]:
        return tuple(x for x in commits if self._overlaps(x.date, x.date))

    def _keeps(self, revision: AuditedRevision) -> bool:
        digests = revision.digest, revision.script_sha256
        # An old revision that stood unapproved in these days belongs to them.
        spans = [(x.start, x.until) for x in revision.unapproved_periods]
        return any(x.startswith(self.digest or "") for x in digests) and any(
            self._overlaps(*span) for span in [(revision.date, revision.date), *spans]
        )

    def _workflows(self, result: AuditedRepository) -> Iterator[AuditedWorkflow]:
        for workflow in result.workflows:
            names = workflow.name, f"{workflow.host}:{workflow.name}"
            if self.names and not any(fnmatchcase(x, y) for x in names for y in self.names):
                continue
            revisions = tuple(filter(self._keeps, workflow.revisions))
            events = () if self.digest else self._dated(workflow.events)
            digests = workflow.current or "", workflow.script_sha256 or ""
            stands = not result.history and any(x.startswith(self.digest or "") for x in digests)
            if revisions or events or stands:
                yield replace(workflow, revisions=revisions, events=events)

    def _setup(self, setup: AuditedSetup) -> AuditedSetup:
        start = self.digest or ""
        events = (
            replace(event, changes=tuple(x for x in event.changes if x.digest.startswith(start)))
            for event in self._dated(setup.history)
        )
        return AuditedSetup(
            unread_commits=setup.unread_commits,
            powers=tuple(x for x in setup.powers if x.digest.startswith(start)),
            history=tuple(x for x in events if x.changes),
        )

    def applied(self, result: AuditedRepository) -> AuditedRepository:
        workflows, findings = tuple(self._workflows(result)), result.findings
        if self.names or self.digest:
            left = {x.name for x in workflows}
            findings = tuple(x for x in findings if x.workflow in left)
        return replace(
            result,
            policy_changes=self._dated(result.policy_changes),
            workflows=workflows,
            findings=findings,
            setup=self._setup(result.setup) if result.setup and not self.names else None,
        )


class Totals(NamedTuple):
    repositories: int
    workflows: int
    """With those that never loaded, and so have no revision."""
    revisions: int
    unapproved: int
    """The revisions that stood on the main line unapproved."""
    unapproved_gains: int
    """Of the set-up."""
    merged_unsigned: int
    """The revisions and gains that rest on a review of which the forge was not asked."""
    uncovered: list[str]
    """The revisions and gains for which the forge shows too few reviews."""
    ungoverned: list[str]
    ungoverned_setup: list[str]
    incomplete: list[str]
    not_audited: list[str]


def _uncovered(result: AuditedRepository) -> Iterator[str]:
    for workflow in result.workflows:
        for x in workflow.revisions:
            if x.review and not x.review.covered:
                yield f"{workflow.name} at {(x.reached_main or x).commit[:8]}"
    for event in result.known_setup.history:
        if any(x.review for x in event.unapproved):
            yield f"the set-up at {event.commit[:8]}"


def totals(results: Sequence[AuditedRepository]) -> Totals:
    """What every format says of the whole audit."""
    revisions = [x for result in results for x in result.revisions]
    return Totals(
        repositories=len(results),
        workflows=sum(len(x.workflows) for x in results),
        revisions=len(revisions),
        unapproved=sum(bool(x.unapproved_periods) for x in revisions),
        ungoverned=[x.repository for x in results if x.is_ungoverned],
        unapproved_gains=sum(len(x.known_setup.unapproved) for x in results),
        merged_unsigned=sum(x.merged_unsigned and not x.review for x in revisions)
        + sum(x.state == MERGED for result in results for x in result.known_setup.changes),
        uncovered=[
            f"{result.repository}: {x}" if len(results) > 1 else x
            for result in results
            for x in dict.fromkeys(_uncovered(result))
        ],
        ungoverned_setup=[x.repository for x in results if x.has_ungoverned_setup],
        incomplete=[x.repository for x in results if x.incomplete],
        not_audited=[x.repository for x in results if x.error],
    )


def _holds(condition: Condition, result: AuditedRepository) -> bool:
    setup = result.known_setup
    match condition:
        case "unapproved":
            return any(x.state == "not approved" for x in result.workflows)
        case "was-unapproved":
            return any(x.unapproved_periods for x in result.revisions)
        case "unapproved-setup":
            return bool(setup.unapproved)
        case "revoked":
            return bool(setup.revoked) or any(x.state == "revoked" for x in result.workflows)
        case "expanded":
            return any(x.on_main and x.verdict == "expanded" for x in result.revisions)
        case "self-approved":
            in_setup = any(x.self_approved for x in setup.changes)
            return in_setup or any(x.on_main and x.self_approved for x in result.revisions)
        case "unsigned-policy":
            return any(x.is_unsigned for x in result.policy_changes)
        case "no-policy":
            return result.is_ungoverned
        case "incomplete":
            return result.incomplete
        case _:
            assert_never(condition)


def failures(
    results: Sequence[AuditedRepository], conditions: Iterable[Condition]
) -> dict[Condition, list[str]]:
    """For each condition that holds anywhere, the repositories in which it does."""
    found = {x: [r.repository for r in results if _holds(x, r)] for x in conditions}
    return {condition: where for condition, where in found.items() if where}
