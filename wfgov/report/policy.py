"""The effective policy, as text and as JSON."""

from __future__ import annotations

from collections.abc import Iterator

from wfgov.actions.policy.show import Effective
from wfgov.policy import describe
from wfgov.policy.model import POLICY_PATH
from wfgov.report.terminal import bold, clean, wrapped


def effective_data(effective: Effective) -> dict[str, object]:
    first, last = effective.policies[0], effective.policies[-1]
    outer = {"organisation": describe.as_data(first)} if first.is_organisations else {}
    return describe.as_data(last) | outer | {"revoked_keys": [*effective.revoked_keys]}


def render(effective: Effective) -> Iterator[str]:
    for policy in effective.policies:
        yield bold("The organisation's policy" if policy.is_organisations else POLICY_PATH)
        for name, value in describe.in_brief(policy).items():
            yield from wrapped(clean(f"{name} = {value}"), "  ", "    ")
    if effective.revoked_keys:
        yield bold("Revoked")
        yield from (clean(f"  {name}'s key {key}") for key, name in effective.revoked_keys.items())
