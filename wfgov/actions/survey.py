"""What this machine's hosts would run, what it may do, and whether it is approved."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from wfgov.actions.digests import identity
from wfgov.model.choices import Status
from wfgov.model.permissions import (
    CAPABILITIES,
    EVERY_STEP,
    UNKNOWN_TEXT,
    Capability,
    Grant,
    Permissions,
)
from wfgov.model.permissions.masking import masked, masked_target
from wfgov.model.permissions.wording import shortened
from wfgov.model.quoting import masked_line
from wfgov.model.results import analysis as records
from wfgov.model.setup.wording import summary
from wfgov.policy.verify import Clearance, state_of
from wfgov.project import targets
from wfgov.project.workspace import Workspace
from wfgov.support.errors import WfgovError
from wfgov.workflows.registry import Candidate
from wfgov.workflows.revision import Revision

_CAPTION = 80
_READ = 1000
"""So much of a prompt is masked for a caption, lest the cut leave half a secret."""
_MAX_SOURCES = 100
"""Past this a step is said to take from every step, or the lists would grow quadratically."""


class Survey(NamedTuple):
    analysis: records.Analysis
    errors: list[WfgovError]
    """One for each workflow that could not be analysed."""
    trust_error: WfgovError | None
    """Why no approval is known."""


def survey(workspace: Workspace, wanted: Sequence[str]) -> Survey:
    """Of some names and files; with none, of all the project's workflows."""
    here, found, errors, trust_error = workspace.here, [], [], None
    targets.prepare(workspace, wanted)
    for target in wanted or targets.in_project(here):
        try:
            found.append(targets.find(workspace, here, target))
        except WfgovError as error:
            errors.append(error)
    try:
        trust = workspace.trust(here)
        states = [state_of(revision, trust, here.digest_of) for revision, _ in found]
    except WfgovError as error:
        states, trust_error = [Clearance("approval unknown", [], None)] * len(found), error
    workflows = tuple(
        workflow_record(
            revision,
            records.Approval(
                state=state.summary, approved_by=tuple(state.approvers), revoked=state.revoked
            ),
            here.uncovered(revision, workspace.work),
            candidate.status if candidate else None,
            _local_notes(workspace, revision, candidate),
        )
        for (revision, candidate), state in zip(found, states, strict=True)
    )
    analysis = records.Analysis(
        workflows=workflows,
        errors=tuple(x.message for x in errors),
        setup_adds=summary(workspace.work.setup.powers),
    )
    return Survey(analysis, errors, trust_error)


def _local_notes(
    workspace: Workspace, revision: Revision, candidate: Candidate | None
) -> Iterator[str]:
    if candidate and candidate.status != "active":
        yield f"{candidate.status}: {candidate.reason}"
    elif candidate and not workspace.here.owns(candidate):
        yield f"this name runs a {candidate.scope} file, not one of the project's"
    settings = (x for grant in revision.permissions.grants for x in grant.settings)
    if workspace.git is None and any(x.key == "isolation" and x.value == "true" for x in settings):
        yield "outside a git repository, no step gets a worktree"


def workflow_record(
    revision: Revision,
    approval: records.Approval,
    not_covered: Iterable[str],
    status: Status | None = None,
    local_notes: Iterable[str] = (),
) -> records.Workflow:
    return records.Workflow(
        **vars(identity(revision)),
        description=revision.description,
        notes=tuple(revision.notes),
        permissions=permissions_record(revision.permissions),
        status=status,
        approval=approval,
        not_covered=tuple(not_covered),
        local_notes=tuple(local_notes),
    )


def permissions_record(permissions: Permissions) -> records.Permissions:
    return records.Permissions(
        capabilities=_in_order(permissions.capabilities),
        exact=permissions.exact,
        max_calls=permissions.max_calls,
        grants=tuple(map(_grant, permissions.grants)),
        actions=tuple(
            records.Action(kind=x.kind, target=masked_target(x.kind, x.target), line=x.spot.line)
            for x in permissions.actions
        ),
    )


def _grant(grant: Grant) -> records.Grant:
    scopes = {(_sorted(x.tools), _sorted(x.denied), _sorted(x.guards)) for x in grant.scopes}
    return records.Grant(
        line=grant.spot.line,
        label=grant.label,
        capabilities=_in_order(grant.capabilities),
        isolation=grant.isolation,
        agent_type=_only(grant.agent_types),
        model=_only(grant.models),
        max_calls=grant.max_calls,
        exact=grant.exact,
        reason=grant.inexact,
        path=grant.spot.path or None,
        column=grant.spot.column,
        called_from=grant.called_from,
        phase=grant.phase,
        title=grant.title,
        agent_types=grant.agent_types,
        models=grant.models,
        unresolved=grant.unresolved,
        scopes=tuple(
            records.Scope(tools=tools, denied=denied, guards=guards)
            for tools, denied, guards in sorted(scopes)
        ),
        caption=shortened(
            masked_line(grant.title or grant.instructions[:_READ] or "agent"), _CAPTION
        ),
        parallel=grant.panel is not None,
        typed=any(setting.key in ("type", "definition") for setting in grant.settings),
        id=grant.id,
        takes_args=grant.takes_args,
        takes_from=_sources(grant),
    )


def _sources(grant: Grant) -> tuple[str, ...]:
    is_too_long = len(grant.takes_from) > _MAX_SOURCES
    return (EVERY_STEP,) if is_too_long else tuple(sorted(grant.takes_from))


def _in_order(capabilities: frozenset[str]) -> tuple[Capability, ...]:
    return tuple(name for name in CAPABILITIES if name in capabilities)


def _sorted(rules: frozenset[str]) -> tuple[str, ...]:
    return tuple(sorted(map(masked, rules)))


def _only(values: tuple[str | None, ...]) -> str | None:
    """The value, if there is just one and all of it is known."""
    return values[0] if len(values) == 1 and UNKNOWN_TEXT not in (values[0] or "") else None
