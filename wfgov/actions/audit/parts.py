"""The records that an audit gives with or without the history."""

from __future__ import annotations

from wfgov.actions.audit.records import (
    AuditedEvaluation,
    AuditedPower,
    AuditedReceipt,
    AuditedRevocation,
    AuditedStep,
)
from wfgov.actions.setup import setup_record
from wfgov.attest.statements import Evaluation
from wfgov.model.permissions import CAPABILITIES, Grant
from wfgov.model.receipts import Receipt
from wfgov.model.setup import Setup
from wfgov.policy.revocations import Revoked
from wfgov.policy.trust import Trust
from wfgov.workflows.inventory import Key

LACKS_FILES = "some files are missing from this clone; audit a full one"


def revocation_of(found: Revoked | None) -> AuditedRevocation | None:
    return AuditedRevocation(by=found.by, reason=found.revocation.reason) if found else None


def powers_of(setup: Setup, trust: Trust | None) -> tuple[AuditedPower, ...]:
    revocations = {
        power.digest: revocation_of(found)
        for power in setup.powers
        if trust and power.grants and (found := trust.revocation_of_power(power))
    }
    sources = {x.digest: x.source for x in setup.powers}
    return tuple(
        AuditedPower(
            **vars(x),
            revoked=x.digest in revocations,
            revocation=revocations.get(x.digest),
            source=sources[x.digest],
        )
        for x in setup_record(setup).powers
    )


def step_of(grant: Grant) -> AuditedStep:
    return AuditedStep(
        phase=grant.phase,
        label=grant.label or grant.title or None,
        capabilities=tuple(x for x in CAPABILITIES if x in grant.capabilities),
        isolation=grant.isolation,
        max_calls=grant.max_calls,
        models=tuple(x for x in grant.models if x),
    )


def receipts_of(key: Key, trust: Trust) -> tuple[AuditedReceipt, ...]:
    """In the order of their runs, since a receipt may be signed long after its run."""
    found = (
        AuditedReceipt(**vars(x.predicate), signer=x.credential.signer)
        for x in trust.evidence(Receipt, key[:2])
    )
    return tuple(sorted(found, key=lambda x: x.started_at or x.signed_at))


def evaluations_of(key: Key, trust: Trust) -> tuple[AuditedEvaluation, ...]:
    return tuple(
        AuditedEvaluation(
            **vars(x.predicate), signer=x.credential.signer, recall=x.predicate.recall
        )
        for x in trust.evidence(Evaluation, key[:2])
    )
