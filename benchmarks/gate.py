"""`wfgov gate`, with few and with many stored runs."""

import json
from argparse import Namespace
from collections.abc import Iterator

from measure import WFGOV, Project, Row, in_starts

_SCRIPT = 'let meta = #{ name: "review", description: "d" };\nagent("Review.");\n'


def _store_run(project: Project, number: int) -> None:
    session = f"../.grok/sessions/project/s{number}"
    project.write(f"{session}/workflows/wf_{number}/scripts/0000.rhai", _SCRIPT)
    project.write(f"{session}/summary.json", json.dumps({"info": {"cwd": str(project.root)}}))
    lines = []
    for child, run_id in ((f"agent{number}", f"wf_{number}"), (f"other{number}", None)):
        (project.root / session / "subagents" / child).mkdir(parents=True)
        update = {"sessionUpdate": "subagent_spawned", "child_session_id": child}
        lines.append(json.dumps({"params": {"update": update | {"workflow_run_id": run_id}}}))
    project.write(f"{session}/updates.jsonl", "\n".join(lines))


def calls(_options: Namespace) -> Iterator[Row]:
    project = Project()
    project.write(".grok/workflows/review.rhai", _SCRIPT)
    project.adopt()
    plain = {
        "hook_event_name": "PreToolUse",
        "toolName": "write",
        "sessionId": "s0",
        "cwd": str(project.root),
    }
    child = plain | {"subagentType": "general-purpose"}
    for stored in (range(10), range(10, 5000)):
        for number in stored:
            _store_run(project, number)
        for title, payload, most in (
            ("an ordinary call", plain, 5),
            ("a subagent of no workflow", child | {"sessionId": f"other{stored[-1]}"}, 5),
            ("a launch", plain | {"toolName": "workflow", "toolInput": {"name": "review"}}, None),
            ("a workflow's agent", child | {"sessionId": f"agent{stored[-1]}"}, None),
        ):
            feed = json.dumps(payload).encode()
            cost = project.time([WFGOV, "gate", "--host", "grok"], runs=11, feed=feed)
            assert not project.output, project.output
            yield in_starts(f"`gate`, {title}, {stored.stop:,} stored runs", cost, most)
