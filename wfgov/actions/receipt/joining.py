"""Joins a run with its revision and the policy."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from wfgov.actions.receipt import excess
from wfgov.actions.receipt.matching import Match
from wfgov.hosts.records import known, signable
from wfgov.model.receipts import Receipt
from wfgov.model.runs import Recorded, Run
from wfgov.policy.trust import Trust
from wfgov.policy.verify import state_of


def receipt_of(
    host: str, recorded: Recorded, run: Run, match: Match | None, trust: Trust | None, now: str
) -> Receipt:
    revision = match.revision if match else None
    receipt = Receipt(
        project=(trust.project if trust else None) or "",
        host=host,
        name=revision.name if revision else signable(run.name or recorded.id),
        run_id=signable(recorded.id),
        signed_at=now,
        revision=revision.digest if revision else None,
        path=revision.path if revision else None,
        script_sha256=revision.files[0].sha256 if revision else run.script_sha256,
        status=run.status,
        started_at=recorded.started_at,
        host_version=run.host_version,
        commit=run.commit,
        logical_budget=run.logical_budget,
        logical_calls=run.logical_calls,
        physical_calls=run.physical_calls,
        retries=None if run.physical_calls is None else excess.retries(run.agents),
        tokens=run.tokens,
        models=known(x.model for x in run.agents),
        agents=run.agents,
        arguments_sha256=run.arguments_sha256,
        output_sha256=run.output_sha256,
    )
    found, missing = [], list(run.missing)
    if match:
        state = state_of(match.revision, trust, match.snapshot.digest_of)
        receipt = replace(receipt, approval=state.summary, approved_by=tuple(state.approvers))
        if trust and state.objection:
            found.append(f"the revision is {state.summary}")
        found += excess.beyond_grants(receipt, match.revision.permissions)
        missing += [match.doubt] if match.doubt else []
    elif run.script_sha256 is None:
        missing.append("without the script, the run cannot be compared with any approval")
    elif trust:
        found += _unmatched(run.script_sha256, trust)
    if trust:
        found += excess.beyond_caps(receipt, trust.policies)
        missing += excess.unchecked_caps(receipt, trust.policies)
    return replace(receipt, excess=tuple(dict.fromkeys(found)), missing=tuple(missing))


def _unmatched(script: str, trust: Trust) -> Iterator[str]:
    if any(script in (x.revocation.revision, x.subjects[0].sha256) for x in trust.revocations):
        yield "the script is revoked"
    if any(policy.require != "nothing" for policy in trust.policies):
        yield "the script matches no revision here, so no approval covers it"
