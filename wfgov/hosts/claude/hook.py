"""Claude Code's hook, as its documentation describes it. See `wfgov.hosts.hooks.Hook`."""

from __future__ import annotations

import os

from wfgov.hosts.hooks import Answer, Call, Json
from wfgov.support.home import in_home

_TOOL = "Workflow"


def read(payload: Json) -> Call | None:
    if (payload["hook_event_name"], payload.get("tool_name")) != ("PreToolUse", _TOOL):
        return None
    # `cwd` follows an agent's `cd`, and this variable does not.
    return _launch(payload)._replace(project=os.environ.get("CLAUDE_PROJECT_DIR") or None)


def _launch(payload: Json) -> Call:
    where, given = (payload["cwd"], payload["session_id"]), payload["tool_input"]
    run = given.get("resumeFromRunId")
    # With several of these, the first one runs, whatever the others say.
    if given.get("scriptPath"):
        return Call(*where, "path", given["scriptPath"], run)
    if given.get("script"):
        return Call(*where, "text", given["script"], run)
    if given.get("name"):
        return Call(*where, "name", given["name"], run)
    if run and (copy := _stored_script(payload["transcript_path"], run)):
        return Call(*where, "resume", copy, run)
    return Call(*where, "unknown", "the call names no script that can be found", run)


def _stored_script(transcript: str, run: str) -> str | None:
    folder = os.path.join(os.path.splitext(transcript)[0], "workflows", "scripts")
    names = os.listdir(folder) if os.path.isdir(folder) else []
    found = [name for name in names if name.endswith(f"-{run}.js")]
    return os.path.join(folder, found[0]) if len(found) == 1 else None


def reply(answer: Answer) -> Json:
    return {
        "hookSpecificOutput": {
            "hookEventName": "PreToolUse",
            "permissionDecision": "ask" if answer.decision == "ask" else "deny",
            "permissionDecisionReason": answer.reason,
        }
    }


def settings_file() -> str:
    folder = os.environ.get("CLAUDE_CONFIG_DIR") or in_home(".claude")
    return os.path.join(folder, "settings.json")


def entries(command: str, timeout: int) -> dict[str, Json]:
    # Only status 2 blocks, so a gate that cannot start must end with it too.
    run = {"type": "command", "command": f"{command} || exit 2", "timeout": timeout}
    # Without this, a call goes ahead once the host tires of waiting.
    return {"PreToolUse": {"matcher": _TOOL, "hooks": [run | {"onFailure": "block"}]}}
