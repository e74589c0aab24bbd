"""Where a run went beyond its revision's grants, or beyond a policy's caps."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from wfgov.model.permissions import UNKNOWN_TEXT, Grant, Permissions, ordered
from wfgov.model.permissions.wording import counted, listed, shortened
from wfgov.model.receipts import Agent, Receipt
from wfgov.policy.model import Policy


def retries(agents: Iterable[Agent]) -> int:
    """How many calls were repeated, as far as that is known."""
    return sum(max(1, x.physical_calls or 1) - 1 for x in agents)


def beyond_grants(receipt: Receipt, permissions: Permissions) -> Iterator[str]:
    calls, bound = receipt.logical_calls or len(receipt.agents), permissions.max_calls
    if bound is not None and calls > bound:
        yield f"it made {counted(calls, 'logical call')}, and the revision allows {bound:,}"
    for number, agent in enumerate(receipt.agents, 1):
        name = f'agent "{shortened(agent.label, 48)}"' if agent.label else f"agent {number}"
        # Of several steps that it may have been, the one that fits best is taken.
        gaps = (_gaps(agent, grant) for grant in possible_steps(agent.label, permissions.grants))
        yield from (f"{name} {gap}" for gap in min(gaps, key=len, default=[]))


def _gaps(agent: Agent, grant: Grant) -> list[str]:
    allowed = grant.capabilities | ({"mcp-by-name"} if "mcp" in grant.capabilities else set())
    extra = {*(agent.capabilities or ()), *(agent.capabilities_used or ())} - allowed
    gaps = [f"had {listed(ordered(extra))}, which the revision does not grant"] if extra else []
    if grant.isolated and agent.isolation == "none":
        gaps.append("ran in the main work tree, and the revision gives it one of its own")
    return gaps


def labels_of(grant: Grant) -> set[str]:
    written = {x for way in grant.ways for x in way.labels} or {grant.label or ""}
    return {part for x in written for part in (x, *x.split(" | "))}


def possible_steps(label: str | None, grants: Sequence[Grant]) -> Sequence[Grant]:
    """The steps that can have launched an agent of this label, those that spell it out first."""
    if label is None:
        return grants
    is_written = any(label in labels_of(grant) for grant in grants)
    # A host makes up a label for a step that has none.
    return [
        grant
        for grant in sorted(grants, key=lambda grant: label not in labels_of(grant))
        if any(fits(label, x) if x else not is_written for x in labels_of(grant))
    ] or grants


def fits(label: str, pattern: str) -> bool:
    first, *rest = pattern.split(UNKNOWN_TEXT)
    return label.startswith(first) and label.endswith(rest[-1]) if rest else label == pattern


def _cap(caps: Iterable[int | None]) -> int | None:
    return min((x for x in caps if x is not None), default=None)


def beyond_caps(receipt: Receipt, policies: Sequence[Policy]) -> Iterator[str]:
    """The caps that a run passed, which even a partial record can show."""
    tokens = receipt.tokens or sum(x.tokens or 0 for x in receipt.agents)
    for key, used, cap in (
        ("tokens", tokens, _cap(x.runs.max_tokens for x in policies)),
        ("retries", retries(receipt.agents), _cap(x.runs.max_retries for x in policies)),
    ):
        if cap is not None and used > cap:
            yield f"its {key} come to {used:,}, and runs.max_{key} is {cap:,}"


def unchecked_caps(receipt: Receipt, policies: Sequence[Policy]) -> Iterator[str]:
    for key, used, cap in (
        ("tokens", receipt.tokens, _cap(x.runs.max_tokens for x in policies)),
        ("retries", receipt.retries, _cap(x.runs.max_retries for x in policies)),
    ):
        if cap is not None and used is None:
            yield f"runs.max_{key} cannot be checked in full"
