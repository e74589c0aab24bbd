"""A policy's limits, which no approval lifts."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import fields, replace
from fnmatch import fnmatchcase

from wfgov.model.permissions import UNKNOWN_TEXT, Grant, Permissions, Spot, exceeds, gravest
from wfgov.model.permissions.wording import calls, listed, step_name
from wfgov.policy.findings import Finding, about
from wfgov.policy.model import Policy
from wfgov.policy.schema import Limits
from wfgov.policy.situation import Case
from wfgov.workflows.changes import Difference
from wfgov.workflows.revision import Revision

_KEYS = [field.name for field in fields(Limits)]
_BEYOND_DEFINITIONS = frozenset({"spawn"})
"""Everything else can come from a definition, whatever the call says."""


def _applicable(name: str, policy: Policy) -> list[Limits]:
    """A workflow's limits. Each pattern that matches replaces the general value of its keys."""
    own = [x for pattern, x in policy.limits.workflow.items() if fnmatchcase(name, pattern)]
    replaced = {key: None for x in own for key in _KEYS if getattr(x, key) is not None}
    general = replace(policy.limits, **replaced) if own else policy.limits  # type: ignore[arg-type]
    return [x for x in (general, *own) if any(getattr(x, key) is not None for key in _KEYS)]


def over_the_limits(found: Difference, case: Case) -> Iterable[Finding]:
    return exceeded(found.new, case.policy) if found.new and case.policy else ()


def exceeded(revision: Revision, policy: Policy) -> Iterator[Finding]:
    """The limits that a revision breaks. `verify` and the gate apply them too."""
    applicable = _applicable(revision.name, policy)
    # The bounds tell whether one is broken, and only the permissions tell where.
    if applicable and any(_beyond(applicable, revision, revision.bounds)):
        yield from _beyond(applicable, revision, revision.permissions)


def _beyond(
    applicable: list[Limits], revision: Revision, permissions: Permissions
) -> Iterator[Finding]:
    for limits in applicable:
        if exceeds(permissions.max_calls, limits.max_calls) and permissions.grants:
            most = max(permissions.grants, key=lambda grant: grant.max_calls or float("inf"))
            message = (
                f"agents may be called {calls(permissions.max_calls)}; the limit is "
                f"{limits.max_calls}"
            )
            yield about(revision, "call-limit", message, most.spot)
        for grant in permissions.grants:
            for rule, message, spot in _breaches(grant, limits):
                yield about(revision, rule, f"{step_name(grant)} {message}", spot)


def _spot(grant: Grant, key: str) -> Spot:
    return next((setting.spot for setting in grant.settings if setting.key == key), grant.spot)


def _unlisted(values: tuple[str | None, ...], patterns: tuple[str, ...]) -> list[str]:
    known = (value if value and UNKNOWN_TEXT not in value else None for value in values)
    return [
        value or "one that cannot be worked out"
        for value in known
        if "*" not in patterns and not (value and any(fnmatchcase(value, x) for x in patterns))
    ]


def _breaches(grant: Grant, limits: Limits) -> Iterator[tuple[str, str, Spot]]:
    forbidden = set(limits.forbid or ())
    if held := gravest(grant.capabilities & forbidden):
        yield (
            "forbidden-capability",
            f"has {listed(held)}, which the policy forbids",
            _spot(grant, "mode"),
        )
    elif (grant.unresolved or None in grant.agent_types) and forbidden - _BEYOND_DEFINITIONS:
        addable = listed(gravest(forbidden - _BEYOND_DEFINITIONS), "or")
        message = (
            "has a type with no definition in the repository, and one elsewhere could add "
            f"{addable}"
        )
        yield "forbidden-capability", message, _spot(grant, "type")
    if not grant.isolated and (held := gravest(grant.capabilities & set(limits.isolate or ()))):
        yield (
            "missing-isolation",
            f"has {listed(held)} in the main work tree",
            _spot(grant, "isolation"),
        )
    chosen = tuple(model for model in grant.models if model is not None)
    if limits.models is not None and (models := _unlisted(chosen, limits.models)):
        yield "forbidden-model", f"may use a model that is not listed: {listed(models)}", grant.spot
    if limits.agent_types is not None and (
        types := _unlisted(grant.agent_types, limits.agent_types)
    ):
        yield (
            "forbidden-agent-type",
            f"may use a type that is not listed: {listed(types)}",
            _spot(grant, "type"),
        )
