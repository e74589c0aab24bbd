"""Asks the gate about a launch, as a host would."""

import json

from tests.support import processes
from tests.support.scenario import Result


def feed(repo, command, payload):
    text = payload if isinstance(payload, str) else json.dumps(payload, separators=(",", ":"))
    return Result(processes.run([*map(str, command)], repo.home, repo.env, text))


def gate(repo, payload, host="grok", *more):
    """The decision and its reason, as the host would read them."""
    result = feed(repo, [*processes.WFGOV, "gate", "--host", host, *more], payload)
    assert result.code == 0, result
    if not result.out:
        return "allow", ""
    if host == "grok":
        return result.json["decision"], result.json["reason"]
    output = result.json["hookSpecificOutput"]
    return output["permissionDecision"], output["permissionDecisionReason"]


def session(repo, name="parent"):
    return repo.home / ".grok/sessions/project" / name


def event(repo, tool="workflow", given=None, **more):
    return {
        "hook_event_name": "PreToolUse",
        "sessionId": "parent",
        "cwd": str(repo.root),
        "transcriptPath": str(session(repo) / "updates.jsonl"),
        "toolName": tool,
        "toolInput": given,
    } | more


def launch(repo, **given):
    return gate(repo, event(repo, given=given or {"name": "review"}))
