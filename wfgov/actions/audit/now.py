"""The audit of a main line's tip alone."""

from __future__ import annotations

from dataclasses import replace

from wfgov.actions.audit.findings import Present
from wfgov.actions.audit.front import today
from wfgov.actions.audit.parts import (
    LACKS_FILES,
    evaluations_of,
    powers_of,
    receipts_of,
    revocation_of,
    step_of,
)
from wfgov.actions.audit.records import AuditedRepository, AuditedSetup, AuditedWorkflow
from wfgov.actions.audit.settings import Settings
from wfgov.actions.audit.source import Source
from wfgov.model.permissions import CAPABILITIES
from wfgov.model.setup import Setup
from wfgov.policy.model import PolicyError
from wfgov.policy.situation import trust_of
from wfgov.policy.trust import Trust
from wfgov.policy.verify import state_of
from wfgov.workflows.inventory import Key

_BROKEN_POLICY = "its policy cannot be read, so its approvals and revocations are not known"


def audit_now(source: Source, settings: Settings) -> AuditedRepository:
    present = Present(source, settings)
    trust = trust_of(present.situation, present.own)
    if trust:
        trust.is_merged = lambda _: True
    workflows = {
        (x.host, x.name, x.place): _unloadable(x.host, x.name, x.path or "", x.fault.reason)
        for x in present.faulty
        if x.fault and not x.is_stray
    }
    workflows |= {key: _workflow(key, present, trust) for key in present.revisions}
    has_setup = settings.setup != "none"
    setup = present.snapshot.setup if has_setup else Setup()
    findings = present.findings(setup)
    gaps = {
        LACKS_FILES: source.git.lacks_blobs,
        _BROKEN_POLICY: isinstance(present.snapshot.policy, PolicyError),
    }
    return AuditedRepository(
        repository=source.label,
        error=None,
        next_step=None,
        incomplete=any(gaps.values()),
        incomplete_because=tuple(reason for reason, holds in gaps.items() if holds),
        main=source.main,
        has_policy=bool(present.policies),
        policy_changes=(),
        workflows=tuple(workflows[key] for key in sorted(workflows)),
        setup=AuditedSetup(powers=powers_of(setup, trust)) if has_setup else None,
        history=False,
        audited_on=today(),
        findings=findings,
    )


def _unloadable(host: str, name: str, path: str, reason: str | None) -> AuditedWorkflow:
    return AuditedWorkflow(
        host=host,
        name=name,
        path=path,
        deleted=False,
        state="unloadable",
        current=None,
        latest=None,
        revisions=(),
        events=(),
        steps=(),
        evaluations=(),
        receipts=(),
        tokens_per_accepted=None,
        since_accepted=None,
        answers=(),
        fault=reason,
    )


def _workflow(key: Key, present: Present, trust: Trust | None) -> AuditedWorkflow:
    revision, digest_of = present.revisions[key], present.snapshot.digest_of
    state = state_of(revision, trust, digest_of).summary
    if trust is None and present.snapshot.policy:
        # Breaking a policy must not get a workflow past `--fail-on unapproved`.
        state = "not approved"
    return replace(
        _unloadable(revision.host, key[1], revision.path, None),
        state=state,
        current=revision.digest,
        latest=revision.digest,
        steps=tuple(map(step_of, revision.permissions.grants)),
        evaluations=evaluations_of(key, trust) if trust else (),
        receipts=receipts_of(key, trust) if trust else (),
        capabilities=tuple(x for x in CAPABILITIES if x in revision.permissions.capabilities),
        script_sha256=revision.files[0].sha256,
        revocation=revocation_of(trust.revocation_of(revision, digest_of) if trust else None),
    )
