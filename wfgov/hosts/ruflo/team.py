"""Reads a team.json, and tells the team's shape from its progress."""

from __future__ import annotations

import json
from functools import lru_cache
from typing import Any, NamedTuple

from wfgov.formats import jsonc
from wfgov.formats.jsonc import Object, Unparsed
from wfgov.hosts.base import Fault
from wfgov.model.permissions import Spot

_MAX_MEMBERS = 1000
_ANY = object()
# Only what is known to be progress is left out, so that a key of a later release counts.
_PROGRESS: dict[tuple[object, ...], str] = {
    (): "status createdAt updatedAt shutdownAt",
    ("plan",): "index updatedAt",
    ("plan", "steps"): "status",
    ("members", _ANY): "status registeredAt lastStopAt lastOutcome lastStopRunId lastStopReason "
    "runId runPid runHost runStartedAt",
    ("members", _ANY, "spawn", "claude"): "note",
    ("members", _ANY, "spawn", "grok", "advisory"): "note",
}


class Member(NamedTuple):
    name: str
    spot: Spot
    record: Object
    arguments: Object
    """What the lead is told to pass to Grok's spawn tool."""
    advice: Object
    """Where `capability_mode` and `subagent_type` are."""

    @property
    def claims_read_only(self) -> bool:
        return self.advice.get("capability_mode") == "read-only"


@lru_cache(256)
def load(content: bytes) -> Object | Fault:
    team = jsonc.parse(content)
    if isinstance(team, Unparsed):
        return Fault("unloadable-workflow", team.reason, team.spot)
    if not isinstance(team.get("members"), Object):
        return Fault("unloadable-workflow", 'has no "members" object', team.spot("members"))
    if len(team["members"]) > _MAX_MEMBERS:
        reason = f"has more than {_MAX_MEMBERS:,} members, the most that wfgov reads"
        return Fault("unloadable-workflow", reason, team.spot("members"))
    return team


def members(team: Object) -> list[Member]:
    found, records = [], team.child("members")
    for name in records:
        record = records.child(name)
        plan = record.child("spawn").child("grok")
        parts = (plan.child("spawn"), plan.child("advisory")) if "spawn" in plan else (plan, plan)
        found.append(Member(name, records.spot(name), record, *parts))
    return found


def canonical(team: Object) -> bytes:
    return json.dumps(["ruflo-team-v1", _shape(team, ())], sort_keys=True).encode()


def _shape(value: Any, path: tuple[object, ...]) -> Any:
    if isinstance(value, list):
        return [_shape(item, path) for item in value]
    if not isinstance(value, dict):
        return value
    progress = _PROGRESS.get(path, "").split()
    return {
        key: _shape(item, (*path, _ANY if path == ("members",) else key))
        for key, item in value.items()
        if key not in progress
    }
