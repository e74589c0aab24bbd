"""The share of seeded defects that a policy wants a revision to catch."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase

from wfgov.policy.findings import Finding, about
from wfgov.policy.model import Policy
from wfgov.policy.situation import Case
from wfgov.policy.trust import Trust
from wfgov.support.shell import suggested
from wfgov.workflows.changes import Difference
from wfgov.workflows.revision import Revision


def needed(revision: Revision, policy: Policy) -> float:
    wanted = policy.evaluation.min_recall
    return max((wanted[x] for x in wanted if fnmatchcase(revision.name, x)), default=0)


def low_recall(found: Difference, case: Case) -> Iterable[Finding]:
    policy, trust = case.policy, case.trust
    if found.new and policy and trust and policy.evaluation.min_recall:
        return shortfall(found.new, policy, trust, case.title_of(found.new))
    return ()


def shortfall(
    revision: Revision, policy: Policy, trust: Trust, title: str = ""
) -> Iterator[Finding]:
    """A finding if its evaluations fall short of the policy. `verify` and the gate ask too."""
    if not (least := needed(revision, policy)):
        return
    # Slow to import; see model/kinds.py.
    from wfgov.attest.statements import Evaluation

    signed = (x.predicate for x in trust.evidence(Evaluation, revision.key))
    # The latest result on each set of defects counts, so an easier set hides nothing.
    latest = {x.defects_sha256: x for x in signed if x.revision == revision.digest}
    worst = min(latest.values(), key=lambda x: x.recall, default=None)
    if worst is None or worst.recall < least:
        has = (
            f"catches {worst.caught} of {worst.caught + worst.missed} seeded defects"
            if worst
            else "has no evaluation"
        )
        options = "--defects FILE --findings FILE --sign"
        advice = f"a signer can run: {suggested('eval', title or revision.name, options=options)}"
        yield about(
            revision,
            "low-recall",
            f"this revision {has}; the policy wants {least * 100:g}%",
            None,
            advice,
        )
