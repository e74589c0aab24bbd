"""Puts the ruling on a call into words for the person at the host."""

from __future__ import annotations

from wfgov.actions.launch.answering import Ruled, rule_on
from wfgov.hosts.hooks import Answer, Call
from wfgov.report.terminal import clean, plain
from wfgov.support.shell import suggested


def answer(host: str, call: Call, organisation: str | None) -> Answer:
    """Answer one call. Whatever this raises becomes a refusal."""
    ruled = rule_on(host, call, organisation)
    decision, reason, is_draft, drift = ruled.ruling
    lines = [clean(f"wfgov: {ruled.name}: {reason}"), *map(clean, drift), *_proposal(ruled)]
    if decision != "allow" and is_draft and ruled.title:
        allowing = suggested("gate allow", ruled.title)
        lines.append(clean(f"Its author can try it for a day: {allowing}"))
    return Answer(decision, "\n".join(lines))


def _proposal(ruled: Ruled) -> list[str]:
    if ruled.proposal is None:
        return []
    # A launch that passes shows nothing, and need not load the renderers.
    from wfgov.report.approval import presentation

    return [*map(plain, presentation(ruled.proposal, fold=True))]
