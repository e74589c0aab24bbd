"""A policy in words, and what differs between two."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from wfgov.policy.model import TRUSTED_ROOT_PATH, Policy


def as_data(policy: Policy) -> dict[str, Any]:
    """The effective policy, under the keys of the file."""
    signers: dict[str, Any] = {}
    for credential in policy.credentials:
        name = credential.signer
        signer = signers.setdefault(
            name, {"admin": credential.admin, "accounts": sorted(policy.accounts[name])}
        )
        kind = ("retired_" if credential.retired else "") + (
            "keys" if credential.key else "identities"
        )
        signer.setdefault(kind, []).append(credential.title)
    return {
        "project": policy.project,
        "extends": policy.extends,
        "pin": list(policy.pins),
        "include": list(policy.include),
        "project_signers": policy.project_signers,
        "signers": signers,
        "approval": {
            "require": policy.require,
            "threshold": policy.threshold,
            "capability": policy.capability_thresholds,
            "not_author": policy.not_author,
        },
        "reviews": policy.reviews and asdict(policy.reviews),
        "limits": asdict(policy.limits),
        "setup": asdict(policy.setup),
        "gate": asdict(policy.gate),
        "runs": asdict(policy.runs),
        "evaluation": asdict(policy.evaluation),
        "rules": policy.severities,
        "exceptions": [asdict(x) | {"expires": str(x.expires)} for x in policy.waivers],
        "trusted_root": dict(policy.files).get(TRUSTED_ROOT_PATH),
    }


def settings(data: Any, prefix: str = "") -> dict[str, str]:
    """One line for each value that is set."""
    if isinstance(data, dict):
        return {
            k: v for key, item in data.items() for k, v in settings(item, f"{prefix}{key}.").items()
        }
    if isinstance(data, list) and data and isinstance(data[0], dict):
        return {
            f"{prefix}{x['rule']}.{x['workflow']}": f"until {x['expires']}: {x['reason']}"
            for x in data
        }
    if data is None or data == []:
        return {}
    text = ", ".join(data) or "none" if isinstance(data, list | tuple) else str(data)
    return {prefix[:-1]: text.lower() if isinstance(data, bool) else text}


def in_brief(policy: Policy) -> dict[str, str]:
    """Its settings, without the severities that its preset gives."""
    # It loads pydantic, which a passing hook must not.
    from wfgov.policy.parse import preset_severities

    usual = preset_severities(policy.extends)
    rules = {rule: level for rule, level in policy.severities.items() if level != usual[rule]}
    return settings(as_data(policy) | {"rules": rules})


def policy_changes(old: Policy | None, new: Policy) -> list[str]:
    if old is None:
        return [f"{key}: {value}" for key, value in in_brief(new).items()]
    before, after = settings(as_data(old)), settings(as_data(new))
    changes = [
        f"{key}: {after.get(key, 'removed')}"
        + (f" (was {before[key]})" if key in before else " (new)")
        for key in before | after
        if before.get(key) != after.get(key)
    ]
    return sorted(changes, key=lambda line: line.startswith("rules.")) or [
        "only comments or layout differ"
    ]
