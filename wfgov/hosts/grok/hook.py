"""Grok's hook, as release 1.0.41 behaves. See `wfgov.hosts.hooks.Hook`.

A slash launch passes no hook, so each tool call of a child is traced to its run.
"""

from __future__ import annotations

import json
import os
import time
from contextlib import suppress

from wfgov.hosts.hooks import Answer, Call, Json
from wfgov.support import notes
from wfgov.support.home import in_home

_TOOL = "workflow"
_FIELDS = ("name", "script", "script_path", "resume_from_run_id")
_PATIENCE = 3
"""Seconds to wait for a record that Grok writes while the child is already running."""


def read(payload: Json) -> Call | None:
    event, is_launch = payload["hook_event_name"], payload.get("toolName") == _TOOL
    if event == "PreToolUse" and is_launch:
        call = _launch(payload)
        return call and call._replace(project=payload.get("workspaceRoot"))
    if event == "PreToolUse" and "subagentType" in payload:
        return _of_child(payload)
    # These events cannot block. Without their notes the gate is slower or stricter, never laxer.
    with suppress(OSError, KeyError, TypeError):
        if event == "SubagentStart":
            notes.keep("parents", payload["subagentId"], note={"folder": _session(payload)})
        elif event == "PostToolUse" and is_launch and _launch(payload):
            notes.keep("started", payload["toolResult"]["run_id"])
    return None


def _home() -> str:
    return os.environ.get("GROK_HOME") or in_home(".grok")


def _session(payload: Json) -> str:
    return os.path.dirname(str(payload["transcriptPath"]))


def _script(session: str, run: str) -> str:
    """The path of the script that a run stored.

    A resume uses neither the saved file nor the editable copy.
    """
    return os.path.join(session, "workflows", run, "scripts", "0000.rhai")


def _launch(payload: Json) -> Call | None:
    where, given = (payload["cwd"], payload["sessionId"]), payload["toolInput"]
    if payload.get("toolInputTruncated"):
        return Call(*where, "unknown", "the call is too long for a hook to see; launch it by path")
    source = given.get("source") or given
    if source is not given and source.get("type") in ("pause", "stop"):
        return None
    fields = [x for x in _FIELDS if source.get(x)]
    if len(fields) != 1:
        return Call(*where, "unknown", "the call does not name exactly one script")
    field, value = fields[0], source[fields[0]]
    if field == "resume_from_run_id":
        return Call(*where, "resume", _script(_session(payload), value), value)
    if given.get("validate_only") is True:
        return None
    if field == "name":
        return Call(*where, "name", value)
    return Call(*where, "text" if field == "script" else "path", value)


def _of_child(payload: Json) -> Call | None:
    child = payload["sessionId"]
    origin = notes.recall("origins", child)
    if origin is None:
        origin = _trace(child)
        with suppress(OSError):
            notes.keep("origins", child, note=origin)
    if not origin:
        return None
    folder, run = origin["folder"], origin["run"]
    return Call(origin["cwd"], os.path.basename(folder), "agent", _script(folder, run), run)


def _trace(child: str) -> Json:
    """A child's run, and the session that launched that; empty for a child of no workflow."""
    deadline = time.monotonic() + _PATIENCE
    while True:
        folder = _parent(child)
        run = _run_of(folder, child) if folder else None
        if folder and run:
            # The child may be in a worktree; the rules are those of where the run was launched.
            with open(os.path.join(folder, "summary.json"), "rb") as file:
                return {"folder": folder, "run": run, "cwd": json.load(file)["info"]["cwd"]}
        if folder and run == "":
            parent = os.path.basename(folder)
            return _trace(parent) if notes.recall("parents", parent) else {}
        if time.monotonic() > deadline:
            raise LookupError("Grok's records do not say who started this agent")
        time.sleep(0.05)


def _parent(child: str) -> str | None:
    if note := notes.recall("parents", child):
        return str(note["folder"])
    from glob import escape, iglob

    pattern = os.path.join(escape(_home()), "sessions", "*", "*", "subagents", escape(child))
    return next((os.path.dirname(os.path.dirname(x)) for x in iglob(pattern)), None)


def _run_of(session: str, child: str) -> str | None:
    """The run that started a child: empty if none did, and None if that is not recorded yet."""
    if not os.path.isdir(os.path.join(session, "workflows")):
        return ""
    # A run's notes.json drops old rows and is deleted by clearing; these lines stay.
    with suppress(FileNotFoundError), open(os.path.join(session, "updates.jsonl"), "rb") as file:
        for line in file:
            if b"subagent_spawned" in line and child.encode() in line:
                with suppress(ValueError):
                    update = json.loads(line)["params"]["update"]
                    found = update.get("sessionUpdate"), update.get("child_session_id")
                    if found == ("subagent_spawned", child):
                        return update.get("workflow_run_id") or ""
    return None


def reply(answer: Answer) -> Json:
    return {"decision": "ask" if answer.decision == "ask" else "deny", "reason": answer.reason}


def settings_file() -> str:
    return os.path.join(_home(), "hooks", "wfgov.json")


def entries(command: str, timeout: int) -> dict[str, Json]:
    def running(line: str) -> Json:
        return {"hooks": [{"type": "command", "command": line, "timeout": timeout}]}

    # A gate that cannot start leaves the payload unread, and grep picks out the calls to spare.
    # One that dies later leaves nothing to read, so its call is blocked.
    marks = f"""-e '"toolName":"{_TOOL}"' -e '"subagentType":'"""
    return {
        "PreToolUse": running(f"{command} || grep -q -v {marks} || exit 2"),
        "PostToolUse": {"matcher": _TOOL, **running(command)},
        "SubagentStart": running(command),
    }
