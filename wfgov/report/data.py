"""Results as JSON. Fields may be added; none is removed or changes its meaning."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any

from wfgov.model.permissions import UNKNOWN_TEXT, Grant, ordered
from wfgov.model.permissions.diff import Change
from wfgov.policy.findings import Finding
from wfgov.report.differences import word_diff
from wfgov.report.terminal import RUNNER_COMMAND
from wfgov.workflows.changes import Difference
from wfgov.workflows.registry import Candidate
from wfgov.workflows.revision import Revision

if TYPE_CHECKING:
    from wfgov.actions.survey import Survey
    from wfgov.policy.check import Verdicts

Json = dict[str, Any]


def dumps(data: object, indent: int | None = 2) -> str:
    return RUNNER_COMMAND.sub(r"\\u0023", json.dumps(data, indent=indent))


def listing(candidates: list[Candidate]) -> Json:
    keys = "host", "name", "scope", "path", "status", "reason"
    return {"workflows": [{key: getattr(x, key) for key in keys} for x in candidates]}


def identity(revision: Revision) -> Json:
    return {
        "host": revision.host,
        "name": revision.name,
        "path": revision.path,
        "digest": revision.digest,
        "files": [file._asdict() for file in revision.files],
    }


def _only(values: tuple[str | None, ...]) -> str | None:
    return values[0] if len(values) == 1 and UNKNOWN_TEXT not in (values[0] or "") else None


def _grant(grant: Grant) -> Json:
    scopes = {(x.tools, x.denied, x.guards) for x in grant.scopes}
    return {
        "line": grant.spot.line,
        "label": grant.label,
        "capabilities": ordered(grant.capabilities),
        "isolation": grant.isolation,
        "agent_type": _only(grant.agent_types),
        "model": _only(grant.models),
        "max_calls": grant.max_calls,
        "exact": grant.exact,
        "reason": grant.inexact,
        "path": grant.spot.path or None,
        "column": grant.spot.column,
        "called_from": grant.called_from,
        "phase": grant.phase,
        "title": grant.title,
        "agent_types": grant.agent_types,
        "models": grant.models,
        "unresolved": grant.unresolved,
        "scopes": [
            {"tools": tools, "denied": denied, "guards": guards}
            for tools, denied, guards in sorted(list(map(sorted, x)) for x in scopes)
        ],
    }


def workflow(revision: Revision) -> Json:
    permissions = revision.permissions
    return identity(revision) | {
        "description": revision.description,
        "notes": revision.notes,
        "permissions": {
            "capabilities": ordered(permissions.capabilities),
            "exact": permissions.exact,
            "max_calls": permissions.max_calls,
            "grants": [_grant(grant) for grant in permissions.grants],
            "actions": [
                {"kind": x.kind, "target": x.target, "line": x.spot.line}
                for x in permissions.actions
            ],
        },
    }


def survey(found: Survey) -> Json:
    entries = [
        workflow(revision)
        | {
            "status": candidate and candidate.status,
            "approval": {
                "state": state.summary,
                "approved_by": state.approvers,
                "revoked": state.revoked,
            },
            "not_covered": uncovered,
        }
        for revision, candidate, state, uncovered in found.workflows
    ]
    return {"workflows": entries, "errors": [error.message for error in found.errors]}


def _change(change: Change, path: str) -> Json:
    return {
        "kind": change.kind,
        "effect": change.effect,
        "message": f"{change.message}: {change.detail}" if change.detail else change.message,
        "path": (change.spot and change.spot.path) or path,
        "line": change.spot and change.spot.line,
        "word_diff": change.texts and word_diff(*change.texts),
    }


def difference(found: Difference) -> Json:
    return {
        "host": found.host,
        "name": found.name,
        "verdict": found.verdict,
        "old_digest": found.old and found.old.digest,
        "new_digest": found.new and found.new.digest,
        "changes": [_change(change, found.path) for change in found.changes],
    }


def comparison(found: list[Difference]) -> Json:
    return {"workflows": [difference(x) for x in found]}


def finding(found: Finding) -> Json:
    keys = "rule", "severity", "workflow", "host", "path", "line", "message", "notes"
    return {key: getattr(found, key) for key in keys} | {"column": found.column or None}


def report(verdicts: Verdicts, notes: list[str]) -> Json:
    return {
        "findings": [finding(x) for x in verdicts.findings],
        "passed": not verdicts.failed,
        "analysed": verdicts.analysed,
        "not_analysed": verdicts.unreadable,
        "notes": notes,
    }
