"""An audit as text and as JSON."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from wfgov.actions.audit.answers import forges_word
from wfgov.actions.audit.front import front
from wfgov.actions.audit.queries import Totals, totals
from wfgov.actions.audit.reasons import ranked
from wfgov.actions.audit.records import (
    AuditedRepository,
    AuditedRevision,
    AuditedSetup,
    AuditedSetupChange,
    AuditedWorkflow,
    Commit,
    PolicyEvent,
    SetupEvent,
)
from wfgov.model.permissions.wording import counted, listed
from wfgov.model.setup.wording import NOUNS
from wfgov.report import audit_front
from wfgov.report.audit_setup import approval, holdings, past
from wfgov.report.data import dumps, fields_of
from wfgov.report.terminal import bold, clean, dim, heading, wrapped

_COLOURS = {"expanded": "yellow", "narrowed": "green"}
_UNITS = (("day", 86400), ("hour", 3600), ("minute", 60))
_SHOWN = 3
_COMMITS_SHOWN = 10


def as_jsonl(results: Sequence[AuditedRepository]) -> str:
    return "\n".join(dumps(result, None) for result in results)


def as_json(results: Sequence[AuditedRepository]) -> str:
    repositories = [fields_of(result) for result in results]
    workflows = [
        {"repository": repository["repository"]} | fields_of(workflow)
        for repository in repositories
        for workflow in repository.pop("workflows")
    ]
    ungoverned = totals(results).ungoverned
    return dumps(
        {
            "front": front(results),
            "workflows": workflows,
            "repositories": repositories,
            "without_policy": ungoverned,
        }
    )


def duration(seconds: int) -> str:
    unit, size = next((x for x in _UNITS if seconds >= x[1]), ("second", 1))
    return counted(seconds // size, unit)


def _when(row: Commit | AuditedRevision) -> str:
    return dim(clean(f"{row.date[:10]} {row.commit[:8]}"))


def _notes(revision: AuditedRevision) -> Iterator[str]:
    own = revision.self_approved_by
    if names := [f"{x} (its author)" if x in own else x for x in revision.approved_by]:
        yield f"signed by {listed(names)}"
    if revision.review:
        yield forges_word(revision.review)
    elif revision.merged_unsigned:
        yield "merged, not signed"
    if revision.revoked:
        yield "revoked"
    if not revision.on_main:
        yield "side branch"
    if periods := revision.unapproved_periods:
        still = " so far" if periods[-1].until is None else ""
        yield f"on main unapproved for {duration(revision.unapproved_seconds or 0)}{still}"
    if revision.authoring_model:
        yield f"model {revision.authoring_model} ({revision.authoring_model_source})"


def _revision(revision: AuditedRevision) -> Iterator[str]:
    verdict = revision.verdict if revision.previous else "added"
    word = bold(clean(verdict).ljust(10), _COLOURS.get(verdict))
    notes = "; ".join([f"by {revision.author}", *_notes(revision)])
    yield f"  {_when(revision)} {word} {clean(revision.digest[:12])}  {clean(notes)}"
    gains = revision.expansions if revision.previous else []
    more = [f"and {len(gains) - _SHOWN} more"] if len(gains) > _SHOWN else []
    for gain in (*gains[:_SHOWN], *more):
        yield from wrapped(clean(gain), "      + ", "        ")


def _steps(workflow: AuditedWorkflow) -> Iterator[str]:
    """What there is to say of a workflow whose history was not read."""
    if workflow.fault:
        yield from wrapped(clean(f"This file {workflow.fault}."), "  ", "    ")
    for step in workflow.steps:
        name = " / ".join(filter(None, [step.phase, step.label])) or "no label"
        yield from wrapped(clean(f"{name}: {' '.join(step.capabilities) or 'none'}"), "  ", "    ")


def _workflow(workflow: AuditedWorkflow) -> Iterator[str]:
    title = f"{bold(clean(workflow.name))} ({clean(workflow.host)})"
    yield from heading(f"{title}: {clean(workflow.state)}", workflow.path)
    rows = [(x.question, x.answer) for x in workflow.answers]
    if (tokens := workflow.tokens_per_accepted) is not None:
        rows.append(("Tokens for each accepted result:", f"{tokens:,.0f}"))
    for question, answer in rows:
        yield from wrapped(clean(f"{question} {answer}"), "  ", "    ")
    if not workflow.answers:
        yield from _steps(workflow)
    yield ""
    # Revisions keep their order of descent, which dates need not follow.
    events = list(workflow.events)
    for revision in (*workflow.revisions, None):
        while events and (revision is None or events[0].date < revision.date):
            event = events.pop(0)
            why = f"; the file {event.reason}" if event.reason else ""
            word = bold(clean(event.kind).ljust(10))
            yield f"  {_when(event)} {word} by {clean(event.author + why)}"
        if revision:
            yield from _revision(revision)
    if workflow.revisions or workflow.events:
        yield ""


def _setup_event(
    event: SetupEvent, changes: Sequence[AuditedSetupChange], more: int = 0
) -> Iterator[str]:
    word = bold(clean(event.verdict).ljust(10), _COLOURS.get(event.verdict))
    yield f"  {_when(event)} {word} by {clean(event.author)}"
    for x in changes:
        said = "; ".join(filter(None, [f"{x.message} ({x.path}:{x.line})", approval(x)]))
        effect = "wider:" if x.effect == "expanded" else "narrower:"
        yield from wrapped(clean(said), f"      {effect} ", " " * (7 + len(effect)))
    if more:
        yield f"      and {more:,} more"


def _setup(setup: AuditedSetup, whole_history: bool) -> Iterator[str]:
    yield from wrapped(f"{bold('Set-up')}: {clean(holdings(setup))}; {past(setup)}", "", "  ")
    for x in setup.powers:
        if x.revocation:
            said = f"the {NOUNS[x.kind]} {x.value}, by {x.revocation.by}: {x.revocation.reason}"
            yield from wrapped(f"{bold('revoked', 'red')}: {clean(said)}", "  ", "    ")
    if whole_history:
        for event in setup.history:
            yield from _setup_event(event, event.changes)
    else:
        lacking = [x for x in setup.history if x.unapproved]
        if earlier := lacking[:-_COMMITS_SHOWN]:
            hidden = counted(len(earlier), "earlier commit")
            yield f"  {hidden} with unapproved gains; to see them, add: --setup-history"
        for event in lacking[-_COMMITS_SHOWN:]:
            gains = event.unapproved
            yield from _setup_event(event, gains[:_SHOWN], len(gains[_SHOWN:]))
    yield ""


def _policy_change(change: PolicyEvent) -> str:
    state = f"; signed by {clean(listed(change.signed_by))}" if change.signed else ""
    state += ", in a later commit" if change.signed_late else ""
    state += f"; {bold('not signed', 'red')}" if change.is_unsigned else ""
    return f"  {_when(change)} {clean(change.kind):10} by {clean(change.author)}{state}"


def headline(total: Totals) -> str:
    """The totals in one sentence, for the text and for the page."""
    found = f"{counted(total.workflows, 'workflow')} and {counted(total.revisions, 'revision')}"
    where = f" in {total.repositories:,} repositories" if total.repositories != 1 else ""
    stood = f"; {total.unapproved:,} stood on the main line unapproved" if total.unapproved else ""
    gains = counted(total.unapproved_gains, "gain")
    came = f"; {gains} of set-up came in unapproved" if total.unapproved_gains else ""
    merged = f"; {total.merged_unsigned:,} merged, not signed" if total.merged_unsigned else ""
    return f"{found}{where}{stood}{came}{merged}."


def _for_repositories(title: str, names: Sequence[str]) -> Iterator[str]:
    named = ("this repository" if x == "." else x for x in names)
    yield from wrapped(clean(f"{title}: {', '.join(named)}"), "", "  ")


def _summary(results: Sequence[AuditedRepository]) -> Iterator[str]:
    total = totals(results)
    has_history = any(x.history for x in results)
    yield headline(total) if has_history else f"{counted(total.workflows, 'workflow')}."
    for title, names in (
        ("No review covered", total.uncovered),
        ("Workflows and no policy", total.ungoverned),
        ("Set-up and no policy", total.ungoverned_setup),
        ("Incomplete", total.incomplete),
        ("Not audited", total.not_audited),
    ):
        if names:
            yield from _for_repositories(title, names)


def render(results: Sequence[AuditedRepository]) -> Iterator[str]:
    """The front, and a short table."""
    results = ranked(results)
    opening, total = front(results), totals([x for x in results if x.history])
    yield from audit_front.opening(opening, results)
    if opening.history:
        yield from wrapped(f"History: {headline(total)}", "", "  ")
    if total.uncovered:
        yield from _for_repositories("No review covered", total.uncovered)
    yield from audit_front.body(opening, results)
    yield ""
    if len(results) == 1 and opening.history and not results[0].known_setup.is_empty:
        yield from _setup(results[0].known_setup, whole_history=False)
    hint = "For one workflow in full, add --name NAME; for everything, --format html."
    yield from map(dim, wrapped(hint, "", ""))


def in_full(results: Sequence[AuditedRepository], setup_history: bool) -> Iterator[str]:
    """Each workflow with its answers and revisions, and the history of the set-up and policy."""
    for result in results:
        setup = result.known_setup
        if len(results) > 1 and (result.workflows or result.policy_changes or not setup.is_empty):
            yield from (bold(f"== {clean(result.repository)}", "cyan"), "")
        for reason in result.incomplete_because:
            yield f"{bold('incomplete', 'yellow')}: {clean(result.repository)}: {clean(reason)}"
        for workflow in result.workflows:
            yield from _workflow(workflow)
        if not setup.is_empty:
            yield from _setup(setup, setup_history)
        if result.policy_changes:
            yield from (bold("Policy"), *map(_policy_change, result.policy_changes), "")
    yield from _summary(results)


def _setup_places(repository: str, setup: AuditedSetup) -> Iterator[str]:
    for event in setup.history:
        for x in event.changes:
            what = f"{repository}  {x.path}  {x.digest[:12]}  {x.message}"
            yield f"{_when(event)}  {clean(what)}"
    for power in setup.powers:
        what = f"{repository}  {power.path}  {power.digest[:12]}  in the set-up now"
        yield f"{'':19}  {clean(what)}{', revoked' if power.revoked else ''}"


def places(results: Sequence[AuditedRepository]) -> Iterator[str]:
    """One line for each place in which a digest was found."""
    for result in results:
        for workflow in result.workflows:
            if workflow.current and not result.history:
                what = f"{result.repository}  {workflow.path}  {workflow.current[:12]}  on main now"
                yield f"{'':19}  {clean(what)}{', revoked' if workflow.revocation else ''}"
            for x in workflow.revisions:
                where = "earlier on main" if x.on_main else "side branch"
                where = "on main now" if x.digest == workflow.current else where
                what = f"{result.repository}  {workflow.path}  {x.digest[:12]}  {where}"
                yield f"{_when(x)}  {clean(what)}{', revoked' if x.revoked else ''}"
        yield from _setup_places(result.repository, result.known_setup)
    yield from _summary(results)


def ahead(commits: int) -> Iterator[str]:
    said = f"This is the main line. HEAD is {counted(commits, 'commit')} ahead; to audit that, add:"
    yield from wrapped(f"{said} --main HEAD", f"{bold('!', 'yellow')} ", "  ")
