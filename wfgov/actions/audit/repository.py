"""The audit of one repository."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, NamedTuple

from wfgov.actions.audit.answers import answers
from wfgov.actions.audit.findings import Present
from wfgov.actions.audit.front import today
from wfgov.actions.audit.now import audit_now
from wfgov.actions.audit.parts import (
    LACKS_FILES,
    evaluations_of,
    powers_of,
    receipts_of,
    revocation_of,
    step_of,
)
from wfgov.actions.audit.people import claimed_model
from wfgov.actions.audit.policies import Policies, PolicyStep
from wfgov.actions.audit.records import (
    AuditedReceipt,
    AuditedRepository,
    AuditedRevision,
    AuditedSetup,
    AuditedSetupChange,
    AuditedWorkflow,
    Commit,
    Period,
    PolicyEvent,
    SetupEvent,
    SinceAccepted,
    WorkflowEvent,
    not_audited,
)
from wfgov.actions.audit.settings import Settings
from wfgov.actions.audit.setup_history import Judged, SetupHistory
from wfgov.actions.audit.source import Source, opened
from wfgov.actions.audit.states import States
from wfgov.actions.audit.timeline import Entry, Timeline
from wfgov.actions.audit.walk import Node
from wfgov.model.permissions import CAPABILITIES
from wfgov.model.permissions.change import Verdict, verdict
from wfgov.model.setup import Setup
from wfgov.policy.model import Policy
from wfgov.policy.trust import Trust
from wfgov.project.remotes import Listener, is_url, label_of
from wfgov.support.cache import remembered
from wfgov.support.errors import WfgovError
from wfgov.workflows.changes import difference
from wfgov.workflows.inventory import Key

if TYPE_CHECKING:
    from wfgov.actions.audit.reviews import ReviewHistory

_LAST_DATE = 253402300799
"""A commit can claim any date; Python's end in the year 9999."""


class _Compared(NamedTuple):
    verdict: Verdict
    changes: tuple[str, ...]
    expansions: tuple[str, ...]


def audit(given: str, settings: Settings, progress: Listener | None = None) -> AuditedRepository:
    """Audit a path or a URL. One that cannot be read gives a result with an error."""
    try:
        with opened(given, settings.main, progress, tip_only=settings.now) as source:
            return (audit_now if settings.now else _repository)(source, settings)
    except WfgovError as error:
        return not_audited(label_of(given), error.message, error.next_step)
    except OSError as error:
        message = f"{error.filename or 'git'}: {error.strerror}"
        advice = "Check git, the permissions and the free space."
        return not_audited(label_of(given), message, advice)


def _repository(source: Source, settings: Settings) -> AuditedRepository:
    states = States(source, settings)
    policies = Policies(source, states, settings.organisation)
    reviews = _reviews(source, states, policies, settings)
    timeline = Timeline(states, policies, reviews)
    tip = None if policies.tip is None else states.all[policies.tip]
    own = tip.policy if tip and isinstance(tip.policy, Policy) else None
    trust = None if policies.tip is None else policies.trust(policies.tip, own)
    present, broken = timeline.present(policies.tip), tip.reading.broken if tip else {}
    faults = {key: reason for key, (_, reason) in broken.items()}
    workflows = tuple(
        _workflow(key, timeline, trust, present.get(key), faults.get(key), source.main)
        for key in sorted(timeline.entries.keys() | timeline.events.keys())
    )
    setup, standing = None, Setup()
    if settings.setup != "none":
        is_whole = settings.setup == "all" or settings.organisation is not None
        history = SetupHistory(source, states, policies, is_whole)
        history.settle(reviews)
        setup, standing = _setup(history, trust), history.setup
    findings = Present(source, settings).findings(standing)
    gaps = {
        "the history is shallow; run: git fetch --unshallow": source.git.is_shallow,
        LACKS_FILES: source.git.lacks_blobs,
    }
    return AuditedRepository(
        repository=source.label,
        error=None,
        next_step=None,
        incomplete=any(gaps.values()),
        incomplete_because=tuple(reason for reason, holds in gaps.items() if holds),
        main=source.main,
        has_policy=bool(own or settings.organisation),
        policy_changes=tuple(map(_policy_event, policies.steps)),
        workflows=workflows,
        setup=setup,
        audited_on=today(),
        findings=findings,
    )


def _reviews(
    source: Source, states: States, policies: Policies, settings: Settings
) -> ReviewHistory | None:
    if settings.forge is None:
        return None
    # These load the forges' libraries.
    from wfgov.actions.audit.reviews import ReviewHistory
    from wfgov.project.forges.connect import for_repository

    is_here = not is_url(source.label) or source.label.startswith("file:")
    variables = for_repository(settings.forge, source.address(), settings.is_alone and is_here)
    return ReviewHistory(source, states, policies, variables)


def _date(seconds: int) -> str:
    # On Windows, `fromtimestamp` ends in the year 3000.
    return (datetime(1970, 1, 1, tzinfo=UTC) + timedelta(0, min(seconds, _LAST_DATE))).isoformat()


def _commit(node: Node) -> tuple[str, str, str]:
    """The fields of a `Commit`."""
    return node.commit, _date(node.time), node.author


def _policy_event(step: PolicyStep) -> PolicyEvent:
    return PolicyEvent(
        *_commit(step.node),
        kind=step.kind,
        signed=bool(step.signed_by),
        signed_by=tuple(step.signed_by),
        signed_late=step.late,
    )


def _setup(history: SetupHistory, trust: Trust | None) -> AuditedSetup:
    events = []
    for node, judged in history.commits:
        changes = tuple(map(_setup_change, judged))
        events.append(SetupEvent(*_commit(node), verdict=verdict(changes), changes=changes))
    powers = powers_of(history.setup, trust)
    return AuditedSetup(powers=powers, history=tuple(events), unread_commits=history.unread)


def _setup_change(judged: Judged) -> AuditedSetupChange:
    return AuditedSetupChange(
        **vars(judged.described.record),
        digest=judged.described.change.power.digest,
        state=judged.state,
        approved_by=tuple(sorted(judged.approvers)),
        approved_late=judged.late,
        self_approved=bool(judged.own_approvers),
        self_approved_by=tuple(sorted(judged.own_approvers)),
        review=judged.review,
    )


def _compared(old: Entry | None, new: Entry) -> _Compared:
    def compare() -> _Compared:
        found = difference(new.revision.key, old.revision if old else None, new.revision)
        return _Compared(
            found.verdict,
            tuple(x.message for x in found.changes),
            tuple(x.message for x in found.changes if x.effect == "expanded"),
        )

    pair = f"{old and old.fingerprint} {new.fingerprint}"
    return remembered("audit-difference", pair.encode(), compare)


def _revision(entry: Entry, timeline: Timeline, trust: Trust | None) -> AuditedRevision:
    revision, now = entry.revision, int(time.time())
    revoked = trust.revocation_of(revision, timeline.digests_at(entry.node)) if trust else None
    signed, claimed = ", ".join(sorted(entry.models)), claimed_model(entry.node)
    seconds = sum(max(0, (now if end is None else end) - start) for start, end in entry.unapproved)
    compared, held = _compared(entry.previous, entry), revision.permissions.capabilities
    return AuditedRevision(
        digest=revision.digest,
        script_sha256=revision.files[0].sha256,
        commit=entry.node.commit,
        date=_date(entry.node.time),
        author=entry.node.author,
        previous=entry.previous.revision.digest if entry.previous else None,
        verdict=compared.verdict,
        changes=compared.changes,
        expansions=compared.expansions,
        capabilities=tuple(x for x in CAPABILITIES if x in held),
        approved_by=tuple(sorted(entry.approvers)),
        self_approved=bool(entry.own_approvers),
        self_approved_by=tuple(sorted(entry.own_approvers)),
        revoked=revoked is not None,
        revocation=revocation_of(revoked),
        on_main=entry.arrival is not None,
        reached_main=Commit(*_commit(entry.arrival)) if entry.arrival else None,
        unapproved_seconds=seconds if entry.judged_on_main else None,
        unapproved_periods=tuple(
            Period(start=_date(start), until=None if end is None else _date(end))
            for start, end in entry.unapproved
        ),
        authoring_model=signed or claimed,
        authoring_model_source="signed" if signed else "claimed" if claimed else None,
        merged_unsigned=entry.merged_unsigned,
        review=entry.review,
    )


def _runs(receipts: Sequence[AuditedReceipt]) -> list[AuditedReceipt]:
    """One receipt for each run: the last that was signed."""
    last = {x.run_id: x for x in sorted(receipts, key=lambda x: x.signed_at)}
    return [x for x in receipts if last[x.run_id] is x]


def _tokens_per_accepted(runs: Sequence[AuditedReceipt]) -> float | None:
    accepted = sum(x.decision == "accept" for x in runs)
    tokens = [x.tokens for x in runs if x.tokens is not None]
    return sum(tokens) / accepted if accepted and len(tokens) == len(runs) else None


def _since_accepted(
    runs: Sequence[AuditedReceipt], entries: list[Entry], latest: Entry
) -> SinceAccepted | None:
    good = next((x for x in reversed(runs) if x.decision == "accept"), None)
    then = next((x for x in entries if good and x.revision.digest == good.revision), None)
    if good is None or then is None:
        return None
    compared = _compared(then, latest)
    return SinceAccepted(run_id=good.run_id, revision=then.revision.digest, **compared._asdict())


def _workflow(
    key: Key,
    timeline: Timeline,
    trust: Trust | None,
    current: Entry | None,
    fault: str | None,
    tip: str | None,
) -> AuditedWorkflow:
    entries, events = timeline.entries.get(key, []), timeline.events.get(key, [])
    merged = [x for x in entries if x.arrival]
    latest = current or next(reversed(merged or entries), None)
    receipts = receipts_of(key, trust) if trust else ()
    runs = _runs(receipts)
    state = "unloadable" if fault else "deleted" if merged else "not on the main line"
    if current:
        assert current.arrival
        state = timeline.state(current, current.arrival, trust).summary
    elif not fault and events and (not events[-1][2] or events[-1][0].on_main):
        state = "deleted"
    path = latest.revision.path if latest else events[-1][1]
    if state == "deleted" and tip and timeline.holds(tip, path):
        state = "no longer loaded"
    revisions = {entry: _revision(entry, timeline, trust) for entry in entries}
    workflow = AuditedWorkflow(
        host=key[0],
        name=key[1],
        path=path,
        deleted=state == "deleted",
        state=state,
        current=current.revision.digest if current else None,
        latest=latest.revision.digest if latest else None,
        revisions=tuple(revisions.values()),
        events=tuple(
            WorkflowEvent(
                *_commit(node), kind="unloadable" if why else "deleted", reason=why or None
            )
            for node, _, why in events
        ),
        steps=tuple(map(step_of, latest.revision.permissions.grants)) if latest else (),
        evaluations=evaluations_of(key, trust) if trust else (),
        receipts=receipts,
        tokens_per_accepted=_tokens_per_accepted(runs),
        since_accepted=_since_accepted(runs, entries, latest) if latest else None,
        answers=(),
        fault=fault,
    ).with_latest()
    able = sorted({x.signer for x in trust.credentials if trust.can_sign(x)}) if trust else None
    return replace(workflow, answers=answers(workflow, revisions[latest] if latest else None, able))
