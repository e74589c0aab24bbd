"""Why a repository needs attention, from its record alone, and the order that follows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from wfgov.actions.audit.records import (
    REASON_KINDS,
    AuditedPower,
    AuditedRepository,
    AuditedWorkflow,
    Reason,
    ReasonKind,
)
from wfgov.model.permissions.wording import counted, listed, shortened
from wfgov.model.setup import Risk
from wfgov.model.setup.wording import NOUNS, RISK_WORDS
from wfgov.policy.model import POLICY_PATH
from wfgov.support.shell import suggested, word
from wfgov.workflows.revision import titles

_LONGEST = 100
_FOR_RISKS: dict[Risk, str] = {
    "bypass": "Delete this {noun}, so that people are asked again.",
    "gate-off": "Delete this {noun}, so that the gate sees every launch.",
    "any-command": "Replace this {noun} with one for each whole command that is needed, "
    "such as Bash(npm test).",
    "floating": "Give the package or image that it runs an exact version, such as NAME@1.2.3.",
}
_FOR_A_SOURCE = "Give its source a commit or an exact version, or keep a copy in the repository."


def with_reasons(result: AuditedRepository) -> AuditedRepository:
    """The gravest come first. They are worked out again for a stored result, and after a filter."""
    present = [x for x in result.workflows if x.current]
    names = titles((x.host, x.name, x.path) for x in present)
    found = [
        *(x for power in result.known_setup.powers for x in _of_power(power)),
        *(x for workflow in present for x in _of_workflow(workflow, names[workflow.path])),
        *result.findings,
        *_without_policy(result, present),
    ]
    # A file near the root applies to more people than one in a package or a skill.
    ordered = sorted(found, key=lambda x: (REASON_KINDS.index(x.kind), x.path.count("/")))
    return replace(result, reasons=tuple(ordered))


def ranked(results: Iterable[AuditedRepository]) -> list[AuditedRepository]:
    """By the gravest kind of reason, then by the next; numbers only settle a tie.

    What could not be audited comes first, since it may hold anything.
    """

    def rank(result: AuditedRepository) -> tuple[bool, list[bool], list[int], str]:
        counts = Counter(x.kind for x in result.reasons)
        lacks, fewer = [not counts[x] for x in REASON_KINDS], [-counts[x] for x in REASON_KINDS]
        return not result.error, lacks, fewer, result.repository

    return sorted(results, key=rank)


def _of_power(power: AuditedPower) -> Iterator[Reason]:
    noun = NOUNS[power.kind]

    def reason(kind: ReasonKind, fact: str, advice: str, command: str) -> Reason:
        return Reason(
            kind=kind,
            message=f"the {noun} {shortened(power.value, _LONGEST)} {fact}",
            path=power.path,
            line=power.line,
            advice=advice,
            command=command,
        )

    if revoked := power.revocation:
        fact = f"was revoked by {revoked.by}: {revoked.reason}"
        command = f"wfgov audit --now --digest {word(power.digest[:12], 'HEX')}"
        yield reason("revoked", fact, f"Delete this {noun}.", command)
    for risk in power.risks:
        is_fetched = risk == "floating" and power.kind in ("plugin", "marketplace")
        advice = _FOR_A_SOURCE if is_fetched else _FOR_RISKS[risk].format(noun=noun)
        yield reason(risk, RISK_WORDS[risk], advice, f"wfgov show --setup --risk {risk}")


def _of_workflow(workflow: AuditedWorkflow, title: str) -> Iterator[Reason]:
    def reason(kind: ReasonKind, fact: str, advice: str, command: str) -> Reason:
        return Reason(
            kind=kind,
            message=f"the workflow {workflow.name} {fact}",
            path=workflow.path,
            workflow=workflow.name,
            advice=advice,
            command=command,
        )

    if workflow.state == "revoked":
        said = f" by {why.by}: {why.reason}" if (why := workflow.revocation) else ""
        advice = "Remove it, or fix it and have the new revision approved."
        yield reason("revoked", f"was revoked{said}", advice, suggested("show", title))
    elif workflow.state == "not approved":
        advice = "Review it, and approve or remove it."
        yield reason("unapproved", "is not approved", advice, suggested("sign", title))


def _without_policy(result: AuditedRepository, present: list[AuditedWorkflow]) -> Iterator[Reason]:
    powers = result.known_setup.powers
    is_broken = any(x.kind == "no-policy" for x in result.findings)
    if result.has_policy or is_broken or not (present or powers):
        return
    held = (len(present), "workflow"), (len(powers), "power")
    yield Reason(
        kind="no-policy",
        message=f"no policy governs its {listed([counted(*x) for x in held if x[0]])}",
        path=POLICY_PATH,
        advice="Adopt a policy, so that a gain in power needs approval.",
        command="wfgov init",
    )
