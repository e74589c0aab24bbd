#!/usr/bin/env python3
"""Times `wfgov gate` as a whole process, with few and with many stored runs.

Times are CPU milliseconds, as the median of several runs. Exits 1 if a call that is no workflow's
costs more than five bare Python starts.
"""

import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from cryptography.hazmat.primitives import serialization as form
from cryptography.hazmat.primitives.asymmetric import ed25519

ROOT = Path(__file__).parents[1]
WFGOV = [sys.executable, "-P", "-m", "wfgov"]
SCRIPT = 'let meta = #{ name: "review", description: "d" };\nagent("Review.");\n'
LIMIT = 5


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def run(home: Path, command: list[str], feed: str = "") -> str:
    environment = {"PATH": os.environ["PATH"], "HOME": str(home), "PYTHONPATH": str(ROOT)}
    return subprocess.check_output(
        command, input=feed, cwd=home / "project", env=environment, text=True
    )


def timed(home: Path, command: list[str], feed: str = "") -> float:
    def once() -> float:
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        if refusal := run(home, command, feed):
            sys.exit(refusal)
        return (sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before) * 1000

    return statistics.median(once() for _ in range(15))


def adopt(home: Path) -> None:
    write(home / "project/.grok/workflows/review.rhai", SCRIPT)
    folder = json.dumps(str(home / "project"))
    write(home / ".grok/trusted_folders.toml", f"[folders.{folder}]\ntrusted = true\n")
    write(home / ".gitconfig", "[user]\nname = Ana\nemail = ana@example.com\n")
    key = ed25519.Ed25519PrivateKey.generate()
    text = key.private_bytes(form.Encoding.PEM, form.PrivateFormat.OpenSSH, form.NoEncryption())
    write(home / "key", text.decode())
    run(home, ["git", "init", "--quiet"])
    run(home, [*WFGOV, "init", "--name", "ana", "--key", str(home / "key"), "--yes"])
    run(home, ["git", "add", "--all"])
    run(home, ["git", "commit", "--quiet", "--message", "Adopt wfgov"])


def store_run(home: Path, number: int) -> None:
    session = home / f".grok/sessions/project/s{number}"
    write(session / f"workflows/wf_{number}/scripts/0000.rhai", SCRIPT)
    write(session / "summary.json", json.dumps({"info": {"cwd": str(home / "project")}}))
    lines = []
    for child, run_id in ((f"agent{number}", f"wf_{number}"), (f"other{number}", None)):
        (session / "subagents" / child).mkdir(parents=True)
        update = {"sessionUpdate": "subagent_spawned", "child_session_id": child}
        lines.append(json.dumps({"params": {"update": update | {"workflow_run_id": run_id}}}))
    write(session / "updates.jsonl", "\n".join(lines))


def measure(home: Path, stored: range) -> bool:
    for number in stored:
        store_run(home, number)
    plain = {
        "hook_event_name": "PreToolUse",
        "toolName": "write",
        "sessionId": "s0",
        "cwd": str(home / "project"),
    }
    child = plain | {"subagentType": "general-purpose"}
    calls = [
        ("an ordinary call", plain, True),
        ("a subagent of no workflow", child | {"sessionId": f"other{stored[-1]}"}, True),
        ("a launch", plain | {"toolName": "workflow", "toolInput": {"name": "review"}}, False),
        ("a workflow's agent", child | {"sessionId": f"agent{stored[-1]}"}, False),
    ]
    bare, within = timed(home, [sys.executable, "-c", "pass"]), True
    print(f"{stored.stop} stored runs; a bare start takes {bare:.1f} ms")
    for title, payload, is_limited in calls:
        cost = timed(home, [*WFGOV, "gate", "--host", "grok"], json.dumps(payload))
        print(f"  {title:26} {cost:6.1f} ms  {cost / bare:4.1f} starts")
        within &= not is_limited or cost <= LIMIT * bare
    return within


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch).resolve()
        adopt(home)
        results = [measure(home, stored) for stored in (range(10), range(10, 5000))]
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
