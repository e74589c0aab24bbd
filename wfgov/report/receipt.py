"""A receipt as text and as JSON."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict

from wfgov.hosts.known import HOSTS
from wfgov.model.permissions.wording import counted
from wfgov.model.receipts import Agent, Receipt
from wfgov.report import data
from wfgov.report.terminal import bold, clean, dim, heading, wrapped


def receipt_data(receipt: Receipt, attestation: str | None) -> data.Json:
    return asdict(receipt) | {
        "project": receipt.project or None,
        "signed_at": receipt.signed_at if attestation else None,
        "attestation": attestation,
    }


def _shown(value: int | str | None) -> str:
    return "unknown" if value is None else f"{value:,}" if isinstance(value, int) else value


def _rows(receipt: Receipt) -> Iterator[tuple[str, str]]:
    yield "started", _shown(receipt.started_at)
    yield "script", _shown(receipt.script_sha256 and receipt.script_sha256[:12])
    if receipt.revision:
        yield "revision", f"{receipt.revision[:12]} of {receipt.path}, {receipt.approval}"
    else:
        yield "revision", "matches none" if receipt.script_sha256 else "unknown"
    yield "host", f"{HOSTS[receipt.host].title}, version {_shown(receipt.host_version)}"
    yield "commit", _shown(receipt.commit and receipt.commit[:12])
    logical, physical = _shown(receipt.logical_calls), _shown(receipt.physical_calls)
    yield (
        "calls",
        f"logical {logical}, physical {physical}, budget {_shown(receipt.logical_budget)}",
    )
    yield "tokens", _shown(receipt.tokens)
    for x in receipt.tests:
        errors = counted(x.errors, "error")
        yield "tests", f"{x.passed:,} passed, {x.failed:,} failed, {errors}, {x.skipped:,} skipped"
    if receipt.rejected_findings:
        yield "rejected", counted(len(receipt.rejected_findings), "finding")
    if receipt.decision:
        yield "decision", receipt.decision


def _agent(number: int, agent: Agent) -> Iterator[str]:
    facts = [f"model {_shown(agent.model)}", f"tokens {_shown(agent.tokens)}"]
    if agent.requested_model not in (None, agent.model):
        facts[0] += f" (asked for {agent.requested_model})"
    if agent.physical_calls not in (None, 1):
        facts.append(counted(agent.physical_calls or 0, "physical call"))
    facts += ["in a worktree"] if agent.isolation == "worktree" else []
    facts += [agent.status] if agent.status else []
    yield f"  {bold(clean(agent.label or f'agent {number}'))}  {clean(', '.join(facts))}"
    had = "unknown" if agent.capabilities is None else ", ".join(agent.capabilities) or "nothing"
    used = f"; used {', '.join(agent.tools_used)}" if agent.tools_used else ""
    yield from wrapped(clean(f"had {had}{used}"), "    ", "    ")


def render(receipt: Receipt) -> Iterator[str]:
    status = clean(receipt.status or "status unknown")
    yield from heading(f"{bold(clean(receipt.name))}  {status}", receipt.run_id)
    for key, text in _rows(receipt):
        yield from wrapped(clean(text), f"  {dim(key.ljust(9))} ", " " * 12)
    yield ""
    for number, agent in enumerate(receipt.agents, 1):
        yield from _agent(number, agent)
    if receipt.agents:
        yield ""
    for text in receipt.excess:
        yield from wrapped(clean(text), f"{bold('excess', 'red')}: ", " " * 8)
    for text in receipt.missing:
        yield from wrapped(clean(text), f"{bold('missing', 'yellow')}: ", " " * 9)
    yield dim("Self-reported: read from the host's unsigned records on this machine.")
