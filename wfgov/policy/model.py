"""A policy as it is applied: its preset folded in, and its keys decoded."""

from collections.abc import Iterable
from typing import NamedTuple

from wfgov.attest.keys import PublicKey
from wfgov.model.digests import File, manifest_digest
from wfgov.policy.schema import (
    EvaluationTable,
    GateTable,
    Level,
    LimitsTable,
    Preset,
    Require,
    ReviewsTable,
    RunsTable,
    SetupTable,
    Waiver,
)
from wfgov.support.errors import WfgovError

POLICY_PATH = ".wfgov/policy.toml"
TRUSTED_ROOT_PATH = ".wfgov/trusted_root.json"
NO_POLICY = "0" * 64
"""Stands for the digest of the policy before the first."""


class Credential(NamedTuple):
    """One key or Sigstore identity of a signer."""

    id: str
    signer: str
    admin: bool
    retired: bool
    key: PublicKey | None = None
    identity: tuple[str, str] | None = None
    trusted_root: bytes = b""

    @property
    def title(self) -> str:
        return self.key.fingerprint if self.key else self.id

    @property
    def secret_id(self) -> str:
        """The same for any two that one secret signs for, as a security key and its plain form."""
        return self.key.pair if self.key else self.id


class Policy(NamedTuple):
    project: str | None
    extends: Preset
    credentials: tuple[Credential, ...]
    accounts: dict[str, frozenset[str]]
    """For each signer: what a CI calls them, in lower case."""
    require: Require
    threshold: int
    capability_thresholds: dict[str, int]
    not_author: bool
    limits: LimitsTable
    severities: dict[str, Level]
    waivers: tuple[Waiver, ...]
    pins: tuple[str, ...]
    project_signers: bool
    files: tuple[File, ...]
    is_organisations: bool = False
    written_pins: tuple[str, ...] = ()
    """Those of `pins` that the file itself lists."""
    reviews: ReviewsTable | None = None
    setup: SetupTable = SetupTable()
    include: tuple[str, ...] = ()
    """Patterns of further workflow files."""
    gate: GateTable = GateTable()
    runs: RunsTable = RunsTable()
    evaluation: EvaluationTable = EvaluationTable()

    @property
    def digest(self) -> str:
        return manifest_digest("wfgov-policy-v1", self.files)

    @property
    def highest_threshold(self) -> int:
        return self.approvals_needed(self.capability_thresholds)

    def approvals_needed(self, capabilities: Iterable[str]) -> int:
        return max([self.threshold, *(self.capability_thresholds.get(x, 1) for x in capabilities)])


class PolicyError(NamedTuple):
    message: str
    line: int = 1
    path: str = POLICY_PATH


def valid(policy: Policy | PolicyError | None, where: str = "") -> Policy | None:
    if isinstance(policy, PolicyError):
        message = f"{policy.path}:{policy.line}{where}: {policy.message}"
        raise WfgovError(message, "Fix the policy there: nothing can be judged by a broken one.")
    return policy


def under(organisation: Policy, own: Policy | None, merged: bool = True) -> list[Policy]:
    """An organisation's policy and a repository's, each given the approvers and project that count.

    Both judge every change, so the repository's can only tighten. Until it is `merged`, anyone may
    have written it, so it names neither signers nor the project.
    """
    credentials, accounts = organisation.credentials, organisation.accounts
    reviews = organisation.reviews
    if own and merged and organisation.project_signers:
        taken = {
            x
            for credential in credentials
            for x in (credential.secret_id, credential.signer.casefold())
        }
        # One person must not count under a name of each policy.
        doubles = {x.signer for x in own.credentials if {x.secret_id, x.signer.casefold()} & taken}
        credentials += tuple(x for x in own.credentials if x.signer not in doubles)
        accounts = own.accounts | accounts
        reviews = _joined(reviews, own.reviews)
    project = own.project if own and merged else organisation.project
    policies = [organisation._replace(is_organisations=True), *([own] if own else [])]
    return [
        x._replace(project=project, credentials=credentials, accounts=accounts, reviews=reviews)
        for x in policies
    ]


def _joined(one: ReviewsTable | None, other: ReviewsTable | None) -> ReviewsTable | None:
    if one is None or other is None:
        return one or other
    return ReviewsTable(one.approvers + other.approvers, one.code_owners or other.code_owners)
