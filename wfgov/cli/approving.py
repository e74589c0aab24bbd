"""Makes the statement of an approval."""

from __future__ import annotations

from wfgov.attest.outlines import outline_of
from wfgov.attest.statements import Approval, shown_grants
from wfgov.cli.signers import Unsigned, now
from wfgov.policy.ledger import Signed
from wfgov.workflows.revision import Revision


def statement(
    project: str,
    revision: Revision,
    last: Signed[Approval] | None = None,
    authoring_model: str | None = None,
    note: str | None = None,
) -> Unsigned:
    permissions = revision.permissions
    return revision.files, Approval(
        project=project,
        host=revision.host,
        name=revision.name,
        revision=revision.digest,
        grants=shown_grants(permissions),
        actions=tuple(dict.fromkeys(action.kind for action in permissions.actions)),
        max_calls=permissions.max_calls,
        signed_at=now(),
        replaces=last and last.predicate.revision,
        authoring_model=authoring_model,
        note=note,
        outline=outline_of(permissions),
    )
