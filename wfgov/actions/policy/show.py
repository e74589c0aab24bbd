"""The policies that rule the work tree, and the schema of their files."""

from __future__ import annotations

from contextlib import suppress
from typing import Any, NamedTuple

from wfgov.policy.file import PolicyFile
from wfgov.policy.model import Policy, valid
from wfgov.policy.situation import policies_of
from wfgov.project.workspace import Workspace
from wfgov.support.errors import WfgovError
from wfgov.support.validation import adapter


class Effective(NamedTuple):
    policies: list[Policy]
    """The organisation's first, if there is one. Their presets are folded in."""
    revoked_keys: dict[str, str]
    """For each fingerprint or identity, its signer."""


def own_policy(workspace: Workspace) -> Policy:
    """The work tree's policy, which must be there and be valid."""
    policy = valid(workspace.work.policy)
    if policy is None:
        raise WfgovError("this repository has no policy", "Run: wfgov init")
    return policy


def effective(workspace: Workspace) -> Effective:
    organisation = workspace.organisation(workspace.work)
    own = valid(workspace.work.policy) if organisation else own_policy(workspace)
    policies = policies_of(own, organisation)
    return Effective(policies, _revoked_keys(workspace, policies[-1]))


def json_schema() -> dict[str, Any]:
    header = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return header | adapter(PolicyFile).json_schema()


def _revoked_keys(workspace: Workspace, policy: Policy) -> dict[str, str]:
    # A broken policy elsewhere must not keep this one from being shown.
    with suppress(WfgovError):
        dead = workspace.trusts_for_signing()[0].revoked_keys
        return {x.title: x.signer for x in policy.credentials if x.id in dead}
    return {}
