"""Whether a launch goes ahead. It adds to the judgement what only a launch knows."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from wfgov.actions.judgement import Judge, Judgement
from wfgov.actions.launch.subject import Launching
from wfgov.hosts.hooks import Decision
from wfgov.policy.findings import Finding
from wfgov.policy.trust import Trust
from wfgov.workflows.registry import Candidate
from wfgov.workflows.revision import Revision

BY_STRICTNESS: tuple[Decision, ...] = ("allow", "ask", "refuse")


class Ruling(NamedTuple):
    decision: Decision
    reason: str
    is_draft: bool = False
    """Only an approval is missing, and the policy lets a pass stand in for it."""
    drift: tuple[str, ...] = ()
    """Its diff against a workflow that is approved by content."""


def is_enforced(trust: Trust | None) -> bool:
    return trust is not None and any(x.extends != "advisory" for x in trust.policies)


def decide(judge: Judge, launching: Launching, has_pass: Callable[[Revision], bool]) -> Ruling:
    trust, revision, candidate = judge.trust, launching.revision, launching.candidate
    if trust is None:
        return Ruling("allow", "there is no policy")
    is_own = candidate is not None and judge.here.owns(candidate)
    # By its path or its text, a shadowed file runs like any other.
    listed = candidate if candidate and is_own and candidate.status != "shadowed" else None
    judgement = judge.judgement(revision, listed)
    for each in (judgement, *map(judge.judgement, launching.aliases)):
        if each.clearance and each.clearance.revoked:
            return Ruling("refuse", _worded([each.clearance.objection]))
    if own := launching.displaced:
        return Ruling("refuse", f"the repository's {own.path} is not what would run: {own.reason}")
    if candidate and not is_own and not _is_taken(judge, candidate.host, launching.name):
        ruling = _from_outside(judge, trust, candidate, revision, judgement)
    elif revision is None:
        return Ruling("ask", "no file of that name was found, so what it may do is unknown")
    else:
        ruling = _from_inside(trust, judgement, lambda: has_pass(revision))
    return ruling._replace(drift=judgement.drift)


def _is_taken(judge: Judge, host: str, name: str) -> bool:
    """Whether the repository has a workflow of this name, here or in its base."""
    return any(
        x.host == host and snapshot.owns(x) and not x.is_stray
        for snapshot in (judge.here, judge.base)
        for x in snapshot.called(name)
    )


def _from_outside(
    judge: Judge, trust: Trust, candidate: Candidate, revision: Revision | None, own: Judgement
) -> Ruling:
    """Rule on a personal, plugin's or built-in workflow. It may run the repository's own."""
    outside = max((x.gate.outside for x in trust.policies), key=BY_STRICTNESS.index)
    if revision and own.clearance and outside != "allow" and _is_approved(trust, revision, outside):
        if own.may_run:
            return Ruling("allow", own.clearance.summary)
        return Ruling(outside, _worded([*own.objections, *own.doubts]))
    if outside == "allow" and judge.doubts:
        return Ruling("ask", _worded([*judge.doubts]))
    for child in revision.children if revision and outside == "allow" else ():
        if not child.is_outside and not (judgement := judge.judgement(child)).may_run:
            found = _worded([*judgement.objections, *judgement.doubts])
            return Ruling("ask", f"it runs the repository's {child.name}: {found}")
    return Ruling(outside, f'it is a {candidate.scope} workflow, and gate.outside = "{outside}"')


def _is_approved(trust: Trust, revision: Revision, outside: Decision) -> bool:
    """A project's signers may answer the gate's question. Only the organisation lifts a refusal."""
    if outside == "refuse":
        return trust.is_approved_everywhere(revision)
    # An installed plugin's workflow is known by content, and has no ordinary approval.
    return all(trust.standing(x, revision, lambda _: None).approved for x in trust.policies)


def _from_inside(trust: Trust, judgement: Judgement, has_pass: Callable[[], bool]) -> Ruling:
    clearance = judgement.clearance
    assert clearance
    if judgement.may_run:
        return Ruling("allow", clearance.summary)
    if judgement.hindrances:
        return Ruling("ask", _worded([clearance.objection, *judgement.hindrances]))
    drafts = all(x.gate.drafts for x in trust.policies)
    if drafts and has_pass():
        return Ruling("allow", "a draft with a pass", True)
    return Ruling("ask", _worded([clearance.objection]), drafts)


def _worded(findings: list[Finding | None]) -> str:
    return "; ".join(text for x in findings if x for text in (x.message, *x.notes))
