"""The audit of one repository, as JSON data."""

from __future__ import annotations

import time
from dataclasses import asdict
from datetime import UTC, datetime, timedelta

from wfgov.actions.audit import Json, Settings, blank
from wfgov.actions.audit.answers import answers
from wfgov.actions.audit.people import claimed_model
from wfgov.actions.audit.policies import Policies
from wfgov.actions.audit.source import opened
from wfgov.actions.audit.states import States
from wfgov.actions.audit.timeline import Entry, Timeline
from wfgov.actions.audit.walk import Node
from wfgov.attest.statements import Evaluation
from wfgov.model.permissions import ordered
from wfgov.model.receipts import Receipt
from wfgov.policy.model import Policy
from wfgov.policy.trust import Trust
from wfgov.policy.verify import state_of
from wfgov.project.remotes import label_of
from wfgov.support.cache import remembered
from wfgov.support.errors import WfgovError
from wfgov.workflows.changes import difference
from wfgov.workflows.inventory import Key

_LAST_DATE = 253402300799
"""A commit can claim any date; Python's end in the year 9999."""


def audit(given: str, settings: Settings) -> Json:
    """A repository that cannot be read gives a result with an error."""
    try:
        return _audit(given, settings)
    except WfgovError as error:
        return blank(label_of(given), error.message, error.next_step)
    except OSError as error:
        message = f"{error.filename or 'git'}: {error.strerror}"
        return blank(label_of(given), message, "Check git, the permissions and the free space.")


def _audit(given: str, settings: Settings) -> Json:
    with opened(given, settings.main) as source:
        states = States(source, settings)
        policies = Policies(source, states, settings.organisation)
        timeline = Timeline(states, policies)
        tip = None if policies.tip is None else states.all[policies.tip]
        own = tip.policy if tip and isinstance(tip.policy, Policy) else None
        trust = None if policies.tip is None else policies.trust(policies.tip, own)
        present, broken = timeline.present(policies.tip), tip.reading.broken if tip else {}
        workflows = [
            _workflow(key, timeline, trust, present.get(key), key in broken)
            for key in sorted(timeline.entries.keys() | timeline.events.keys())
        ]
        gaps = {
            "the history is shallow; run: git fetch --unshallow": source.git.is_shallow,
            "some files are missing from this clone; audit a full one": source.git.lacks_blobs,
        }
        return blank(source.label) | {
            "incomplete": any(gaps.values()),
            "incomplete_because": [reason for reason, holds in gaps.items() if holds],
            "main": source.main,
            "has_policy": bool(own or settings.organisation),
            "policy_changes": [
                _commit(x.node)
                | {"kind": x.kind, "signed": bool(x.signed_by)}
                | {"signed_by": x.signed_by, "signed_late": x.late}
                for x in policies.steps
            ],
            "workflows": workflows,
        }


def _date(seconds: int) -> str:
    # On Windows, `fromtimestamp` ends in the year 3000.
    return (datetime(1970, 1, 1, tzinfo=UTC) + timedelta(0, min(seconds, _LAST_DATE))).isoformat()


def _commit(node: Node) -> Json:
    return {"commit": node.commit, "date": _date(node.time), "author": node.author}


def _compared(old: Entry | None, new: Entry) -> Json:
    def compare() -> Json:
        found = difference(new.revision.key, old.revision if old else None, new.revision)
        return {
            "verdict": found.verdict,
            "changes": [x.message for x in found.changes],
            "expansions": [x.message for x in found.changes if x.effect == "expanded"],
        }

    pair = f"{old and old.fingerprint} {new.fingerprint}"
    return remembered("audit-difference", pair.encode(), compare)


def _revision(entry: Entry, timeline: Timeline, trust: Trust | None) -> Json:
    revision, now = entry.revision, int(time.time())
    revoked = trust.revocation_of(revision, timeline.digests_at(entry.node)) if trust else None
    signed, claimed = ", ".join(sorted(entry.models)), claimed_model(entry.node)
    seconds = sum(max(0, (now if end is None else end) - start) for start, end in entry.unapproved)
    return {
        "digest": revision.digest,
        "script_sha256": revision.files[0].sha256,
        **_commit(entry.node),
        "previous": entry.previous and entry.previous.revision.digest,
        **_compared(entry.previous, entry),
        "capabilities": ordered(revision.permissions.capabilities),
        "approved_by": sorted(entry.approvers),
        "self_approved": bool(entry.own_approvers),
        "self_approved_by": sorted(entry.own_approvers),
        "revoked": revoked is not None,
        "revocation": revoked and {"by": revoked.by, "reason": revoked.revocation.reason},
        "on_main": entry.arrival is not None,
        "reached_main": entry.arrival and _commit(entry.arrival),
        "unapproved_seconds": seconds if entry.judged_on_main else None,
        "unapproved_periods": [
            {"from": _date(start), "until": None if end is None else _date(end)}
            for start, end in entry.unapproved
        ],
        "authoring_model": signed or claimed,
        "authoring_model_source": "signed" if signed else "claimed" if claimed else None,
    }


def _evidence(key: Key, trust: Trust | None) -> tuple[list[Json], list[Json]]:
    if trust is None:
        return [], []
    runs = [
        asdict(x.predicate) | {"signer": x.credential.signer}
        for x in trust.evidence(Receipt, key[:2])
    ]
    scores = [
        asdict(x.predicate) | {"signer": x.credential.signer, "recall": x.predicate.recall}
        for x in trust.evidence(Evaluation, key[:2])
    ]
    # A receipt may be signed long after its run.
    return sorted(runs, key=lambda x: x["started_at"] or x["signed_at"]), scores


def _results(receipts: list[Json], entries: list[Entry], latest: Entry | None) -> Json:
    # A run may have several receipts, and counts once, by the last that was signed.
    last = {x["run_id"]: x for x in sorted(receipts, key=lambda x: x["signed_at"])}
    runs = [x for x in receipts if last[x["run_id"]] is x]
    accepted = [x for x in runs if x["decision"] == "accept"]
    tokens = [x["tokens"] for x in runs]
    known = accepted and None not in tokens
    since = None
    if accepted and latest:
        good = accepted[-1]
        if then := next((x for x in entries if x.revision.digest == good["revision"]), None):
            since = {"run_id": good["run_id"], "revision": good["revision"]}
            since |= _compared(then, latest)
    per_result = sum(tokens) / len(accepted) if known else None
    return {"tokens_per_accepted": per_result, "since_accepted": since}


def _workflow(
    key: Key, timeline: Timeline, trust: Trust | None, current: Entry | None, broken: bool
) -> Json:
    entries, events = timeline.entries.get(key, []), timeline.events.get(key, [])
    merged = [x for x in entries if x.arrival]
    latest = current or next(reversed(merged or entries), None)
    rows = {entry: _revision(entry, timeline, trust) for entry in entries}
    receipts, evaluations = _evidence(key, trust)
    state = "unloadable" if broken else "deleted" if merged else "not on the main line"
    if current:
        assert current.arrival
        state = state_of(current.revision, trust, timeline.digests_at(current.arrival)).summary
    elif not broken and events and (not events[-1][2] or events[-1][0].on_main):
        state = "deleted"
    workflow = {
        "host": key[0],
        "name": key[1],
        "path": latest.revision.path if latest else events[-1][1],
        "deleted": state == "deleted",
        "state": state,
        "current": current and current.revision.digest,
        "latest": latest and latest.revision.digest,
        "revisions": list(rows.values()),
        "events": [
            _commit(node) | {"kind": "unloadable" if why else "deleted", "reason": why or None}
            for node, _, why in events
        ],
        "steps": [
            {
                "phase": x.phase,
                "label": x.label or x.title or None,
                "capabilities": ordered(x.capabilities),
                "isolation": x.isolation,
                "max_calls": x.max_calls,
            }
            for x in (latest.revision.permissions.grants if latest else ())
        ],
        "evaluations": evaluations,
        "receipts": receipts,
        **_results(receipts, entries, latest),
    }
    able = sorted({x.signer for x in trust.credentials if trust.can_sign(x)}) if trust else None
    return workflow | {"answers": answers(workflow, rows[latest] if latest else None, able)}
