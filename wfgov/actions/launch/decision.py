"""Whether a launch goes ahead. The policy, the pass and the date are inputs."""

from __future__ import annotations

from collections.abc import Callable
from datetime import date
from typing import NamedTuple

from wfgov.actions.launch.subject import Launching
from wfgov.hosts.hooks import Decision
from wfgov.policy.findings import Finding
from wfgov.policy.rules.files import registry_faults
from wfgov.policy.snapshot import Snapshot
from wfgov.policy.trust import Trust
from wfgov.policy.verify import breaches, state_of
from wfgov.workflows.revision import Revision

BY_STRICTNESS: tuple[Decision, ...] = ("allow", "ask", "refuse")


class Ruling(NamedTuple):
    decision: Decision
    reason: str
    is_draft: bool = False
    """Only an approval is missing, and the policy lets a pass stand in for it."""


def is_enforced(trust: Trust | None) -> bool:
    return trust is not None and any(x.extends != "advisory" for x in trust.policies)


def decide(
    subject: Launching,
    here: Snapshot,
    trust: Trust | None,
    today: date,
    is_taken: Callable[[str], bool],
    has_pass: Callable[[Revision], bool],
) -> Ruling:
    """`is_taken` tells whether the repository has a workflow of some name, here or in its base."""
    if trust is None:
        return Ruling("allow", "there is no policy")
    revision, candidate = subject.revision, subject.candidate
    states = [state_of(x, trust, here.digest_of) for x in (revision, *subject.aliases) if x]
    for state in states:
        if state.revoked and state.objection:
            return Ruling("refuse", _worded([state.objection]))
    if own := subject.displaced:
        return Ruling("refuse", f"the repository's {own.path} is not what would run: {own.reason}")
    is_outside = candidate is not None and not here.owns(candidate)
    if candidate and is_outside and not is_taken(subject.name):
        outside = max((x.gate.outside for x in trust.policies), key=BY_STRICTNESS.index)
        for child in revision.children if revision and outside == "allow" else ():
            objection = state_of(child, trust, here.digest_of).objection
            if found := [*filter(None, [objection]), *breaches(child, trust, today)]:
                return Ruling("ask", f"it runs the repository's {child.name}: {_worded(found)}")
        return Ruling(
            outside, f'it is a {candidate.scope} workflow, and gate.outside = "{outside}"'
        )
    if revision is None:
        return Ruling("ask", "no file of that name was found, so what it may do is unknown")
    # By its path or its text, a shadowed file runs like any other.
    own_files = (
        [candidate] if candidate and not is_outside and candidate.status != "shadowed" else []
    )
    faults = [*registry_faults(own_files, [revision]), *breaches(revision, trust, today)]
    missing = states[0].objection
    if faults:
        return Ruling("ask", _worded([missing, *faults] if missing else faults))
    if missing is None:
        return Ruling("allow", states[0].summary)
    drafts = all(x.gate.drafts for x in trust.policies)
    if drafts and has_pass(revision):
        return Ruling("allow", "a draft with a pass", True)
    return Ruling("ask", _worded([missing]), drafts)


def _worded(findings: list[Finding]) -> str:
    return "; ".join(text for x in findings for text in (x.message, *x.notes))
