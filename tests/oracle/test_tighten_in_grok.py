"""A workflow is run in real Grok, tightened from that run, and run again."""

import json
import sys

from tests.support.scenario import ROOT, offline, peer, script

PLAY = """
import json, subprocess, sys
from pathlib import Path
from tests.support import grok_oracle

grok_oracle.isolate()
case = json.loads(Path(sys.argv[2]).read_text())
with grok_oracle.sandbox(Path(sys.argv[1]), case) as box:
    def run(replies):
        box.mock.replies = replies
        with box.session("--always-approve") as session:
            session.prompt("/workflow review")
            assert {x["status"] for x in box.wait_for_runs()} == {"complete"}
        made = sorted(box.cwd.glob("*.txt"))
        for file in made:
            file.unlink()
        return [x.name for x in made]

    before = run(case["greedy"]) if case["control"] else None
    run(case["modest"])
    command = [sys.executable, "-m", "wfgov", "tighten", "review", "--write", "--format", "json"]
    environment = box.env | {"PYTHONPATH": case["root"]}
    done = subprocess.run(command, cwd=box.cwd, env=environment, stdout=subprocess.PIPE, check=True)
    print(json.dumps([before, json.loads(done.stdout), run(case["greedy"])]))
"""
LABELS = ("reader", "writer", "tester")
EVERY_FILE = sorted(f"{label}-{how}.txt" for label in LABELS for how in ("edit", "shell"))


def shell(command):
    return {"tool": "run_terminal_command", "input": {"command": command, "description": "Run"}}


def write(path):
    return {"tool": "write", "input": {"file_path": path, "content": "x"}}


def played(repo, control):
    binary = peer("grok")
    offline()
    modest = {
        "reader": {"tool": "list_dir", "input": {"target_directory": "."}},
        "writer": write("notes.txt"),
        "tester": shell("exit 1"),
    }
    case = {
        "root": str(ROOT),
        "control": control,
        "script": script("\n".join(f'agent("Be the {x}.", #{{ label: "{x}" }});' for x in LABELS)),
        "name": "review",
        "modest": [{"when": f"Be the {x}.", "say": [call]} for x, call in modest.items()],
        "greedy": [
            {"when": f"Be the {x}.", "say": [write(f"{x}-edit.txt"), shell(f"touch {x}-shell.txt")]}
            for x in LABELS
        ],
    }
    file = repo.write(repo.home / "case.json", json.dumps(case))
    result = repo.run(sys.executable, "-c", PLAY, binary, file, env={"PYTHONPATH": str(ROOT)})
    assert result.code == 0, result
    return result.json


def test_a_step_that_only_read_can_no_longer_create_a_file(folder):
    _, result, made = played(folder, control=False)
    assert result["runs"] == 1 and all(x["tightened"] for x in result["steps"]), result
    assert made == ["tester-shell.txt", "writer-edit.txt"]


def test_one_run_that_used_more_keeps_it(folder):
    before, result, made = played(folder, control=True)
    assert result["runs"] == 2 and not result["patch"], result
    assert before == made == EVERY_FILE


def test_each_kind_of_edit_is_enforced_for_its_step_alone(repo):
    binary = peer("grok")
    offline()
    repo.workflow(
        """
        fn job(x) { let m = #{ prompt: x, label: x, capability_mode: "all" }; m }
        let common = #{ label: "shared" };
        agent("narrow shared", common);
        agent("wide shared", common + #{ label: "other" });
        parallel([job("narrow job"), job("wide job")]);
        agent("narrow bare");
        "narrow method".agent();
        """
    )
    steps = (f"--step={x}" for x in ("shared", "narrow job", "step", "step-2"))
    repo.ok("tighten", "review", *steps, "--to", "read-only", "--write")
    case = {"script": repo.read(".grok/workflows/review.rhai"), "name": "review"}
    file = repo.write(repo.home / "case.json", json.dumps(case))
    result = repo.run(sys.executable, ROOT / "tests/support/grok_oracle.py", binary, "run", file)
    can_write = {x["prompt"]: "write" in x["tools"] for x in result.json["children"]}
    assert len(can_write) == 6 and all(can_write[x] == x.startswith("wide") for x in can_write)
