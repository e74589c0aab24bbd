import json
import re
import sys

import pytest

from tests.support.launches import event, feed, gate, launch, session
from tests.support.scenario import ROOT, offline, peer, script, step

SAVED = ".grok/workflows/review.rhai"
GROK_HOOKS = '"${GROK_HOME:-$HOME/.grok}/hooks/wfgov.json"'
JS = 'export const meta = { name: "scan", description: "d" };\nawait agent("Scan.");\n'


@pytest.fixture
def project(governed):
    governed.trust_folder()
    return governed


def stored_run(repo, text):
    """A run with the agent `child`, beside `loner`, which no workflow started."""
    folder = session(repo)
    repo.write(folder / "workflows/wf_1/scripts/0000.rhai", text)
    repo.write(folder / "summary.json", json.dumps({"info": {"cwd": str(repo.root)}}))
    lines = ""
    for child, run in (("child", "wf_1"), ("loner", None)):
        (folder / "subagents" / child).mkdir(parents=True, exist_ok=True)
        update = {"sessionUpdate": "subagent_spawned", "child_session_id": child}
        lines += json.dumps({"params": {"update": update | {"workflow_run_id": run}}}) + "\n"
    repo.write(folder / "updates.jsonl", lines)


def by_agent(repo, name="child"):
    return event(repo, "write", sessionId=name, subagentType="general-purpose", cwd=str(repo.home))


def log(repo):
    lines = repo.read(repo.home / ".local/state/wfgov/launches.jsonl").splitlines()
    return [json.loads(line) for line in lines]


def test_every_form_of_launch_is_judged_by_its_content(project):
    text = project.read(SAVED)
    stored_run(project, text)
    copy = project.write("copies/review.rhai", text)
    sources = [
        ("name", {"name": "review"}),
        ("script", {"script": text}),
        ("script_path", {"script_path": SAVED}),
        ("script_path", {"script_path": str(copy)}),
        ("resume", {"resume_from_run_id": "wf_1"}),
    ]
    forms = [form for kind, x in sources for form in (x, {"source": {"type": kind, **x}})]
    assert {launch(project, **form)[0] for form in forms} == {"allow"}
    digest = project.ok("show", "review", "--format", "json").json["workflows"][0]["digest"]
    assert [x["digest"] for x in log(project)] == [digest] * len(forms)
    project.revoke()
    assert {launch(project, **form)[0] for form in forms} == {"deny"}
    assert launch(project, source={"type": "stop", "run_id": "wf_1"})[0] == "allow"
    (project.root / SAVED).unlink()
    decision, reason = launch(project, script=text)
    assert (decision, "It leaks" in reason) == ("deny", True)


def test_a_revocation_that_cannot_be_read_stops_the_gate_as_it_does_verify(project):
    project.revoke()
    project.attestations("revocation")[0].write_text("<<<<<<< ours\n")
    assert project.wfgov("verify").code == 1
    decision, reason = launch(project)
    assert (decision, "what it revokes is not known" in reason) == ("ask", True)
    assert "no pass can cover" in project.wfgov("gate", "allow", "review", "--yes").err


def test_a_draft_is_asked_about_with_its_diff(project):
    project.workflow(step("execute", prompt="Review\\x1b[2J it."))
    decision, reason = launch(project)
    assert decision == "ask"
    assert "can now run commands" in reason and "\x1b" not in reason
    assert "can now run commands" in launch(project, script=script(step("all")))[1]
    assert launch(project, name="unheard-of")[0] == "ask"


def test_a_pass_holds_for_a_day_within_the_grants_shown(project):
    project.workflow(step("read-write"))
    assert project.wfgov("gate", "allow", "review").code == 2
    assert launch(project)[0] == "ask"
    project.ok("gate", "allow", "review", "--yes")
    assert log(project)[-1]["event"] == "pass"
    for body, decision in [
        (step("execute"), "ask"),
        (step("read-write") * 2, "ask"),
        (step("read-write", prompt="Reworded."), "allow"),
    ]:
        project.workflow(body)
        assert launch(project)[0] == decision
    (file,) = project.home.glob(".local/state/wfgov/passes/*/*")
    note = json.loads(file.read_text())
    file.write_text(json.dumps(note | {"expires": note["expires"] - 24 * 3600}))
    assert launch(project)[0] == "ask"


def test_no_pass_outweighs_an_organisation_or_a_revocation(project):
    project.workflow(step("read-write"))
    project.ok("gate", "allow", "review", "--yes")
    rules = project.write(project.home / "org.toml", "version = 1\n[gate]\ndrafts = false\n")
    call = event(project, given={"name": "review"})
    assert gate(project, call, "grok", "--policy", str(rules))[0] == "ask"
    assert "gate.drafts" in project.wfgov("gate", "allow", "review", "-y", "--policy", rules).err
    project.revoke()
    assert launch(project)[0] == "deny"
    assert project.wfgov("gate", "allow", "review", "--yes").code == 2


@pytest.mark.parametrize(("outside", "decision"), [("allow", "allow"), ("refuse", "deny")])
def test_policy_decides_on_workflows_from_outside(repo, outside, decision):
    repo.adopt(f'[gate]\noutside = "{outside}"').trust_folder()
    repo.write(repo.home / ".grok/workflows/mine.rhai", script(step("all"), "mine"))
    assert [launch(repo, name=x)[0] for x in ("mine", "deep-research")] == [decision] * 2


def test_a_personal_file_cannot_stand_in_for_the_repositorys(governed):
    governed.write(governed.home / SAVED, script(step("all")))
    assert launch(governed)[0] == "deny"
    (governed.root / SAVED).unlink()
    assert launch(governed)[0] == "ask"


def test_advisory_and_ungoverned_projects_only_log(repo):
    repo.trust_folder()
    repo.workflow(step())
    assert launch(repo)[0] == "allow"
    repo.adopt(top='extends = "advisory"').revoke()
    assert launch(repo)[0] == "allow"
    assert [(x["decision"], x["enforced"]) for x in log(repo)] == [
        ("allow", False),
        ("refuse", False),
    ]


def test_failures_refuse_a_workflows_call_and_no_other(project):
    for payload in (
        "{",
        event(project, given='{"script": "let', toolInputTruncated=True),
        event(project, given={"script": "let ("}),
        event(project, given={"script": 7}),
        event(project, given={"script_path": "absent.rhai"}),
        event(project, given={"resume_from_run_id": "wf_9"}),
        by_agent(project, "untraceable"),
    ):
        assert gate(project, payload)[0] == "deny", payload
    project.write(".wfgov/policy.toml", "version =")
    project.commit()
    assert launch(project)[0] == "deny"
    assert gate(project, event(project, "write"))[0] == "allow"


def test_a_revocation_stops_a_run_that_is_under_way(project):
    stored_run(project, project.read(SAVED))
    assert [gate(project, by_agent(project))[0] for _ in range(2)] == ["allow"] * 2
    project.revoke()
    project.workflow(step(prompt="Repaired."))
    assert gate(project, by_agent(project))[0] == "deny"
    assert gate(project, by_agent(project, "loner"))[0] == "allow"
    assert [(x["run"], x["decision"]) for x in log(project)] == [
        ("wf_1", "allow"),
        ("wf_1", "refuse"),
    ]


def test_other_calls_load_neither_click_nor_a_host(project):
    stored_run(project, project.read(SAVED))
    command = [sys.executable, "-X", "importtime", "-m", "wfgov", "gate", "--host", "grok"]
    for payload in (event(project, "write"), by_agent(project, "loner")):
        result = feed(project, command, payload)
        assert (result.code, result.out) == (0, "")
        assert "wfgov.gate.serve" in result.err
        assert "click" not in result.err and "wfgov.hosts.base" not in result.err


def test_claude_is_judged_by_path_then_text_then_name(project):
    def claude(**given):
        payload = {"hook_event_name": "PreToolUse", "tool_name": "Workflow", "tool_input": given}
        where = {"cwd": str(project.root), "transcript_path": str(project.home / "s.jsonl")}
        return gate(project, payload | where | {"session_id": "s"}, "claude")[0]

    saved = project.write(".claude/workflows/scan.js", JS)
    project.write(project.home / "s/workflows/scripts/scan-wf_1.js", JS)
    project.sign("ana", "scan")
    other = JS.replace("Scan.", "Delete.")
    assert claude(name="scan") == claude(resumeFromRunId="wf_1") == "allow"
    assert claude(name="scan", script=other) == "ask"
    assert claude(script=other, scriptPath=str(saved)) == "allow"
    project.revoke("scan")
    assert claude(name="scan") == claude(script=JS) == claude(resumeFromRunId="wf_1") == "deny"


def test_installing_keeps_other_settings(folder):
    theirs = {"matcher": "Bash", "hooks": [{"type": "command", "command": "true"}]}
    real = folder.write("dotfiles.json", json.dumps({"a": 1, "hooks": {"PreToolUse": [theirs]}}))
    link = folder.home / ".claude/settings.json"
    link.parent.mkdir()
    link.symlink_to(real)
    for _ in range(2):
        folder.ok("hook", "install", "--host", "claude")
    settings = json.loads(real.read_text())
    first, ours = settings["hooks"]["PreToolUse"]
    assert (link.is_symlink(), settings["a"], first, ours["matcher"]) == (
        True,
        1,
        theirs,
        "Workflow",
    )
    for text in (real.read_text().replace("claude ||", "claude --policy /p ||"), "{ // mine", "[]"):
        real.write_text(text)
        assert folder.wfgov("hook", "install", "--host", "claude").code == 2
        assert real.read_text() == text


def test_a_gate_that_cannot_start_blocks_workflows(folder):
    folder.ok("hook", "install", "--host", "grok")
    hooks = json.loads(folder.read(folder.home / ".grok/hooks/wfgov.json"))["hooks"]
    line = hooks["PreToolUse"][0]["hooks"][0]["command"].replace(sys.executable, "./removed")
    calls = event(folder), by_agent(folder), event(folder, "write")
    assert [feed(folder, ["sh", "-c", line], x).code for x in calls] == [2, 2, 0]


def writer(repo, name):
    repo.workflow(step("all", prompt=f"Task {name}."), name)
    command = {"command": f"touch {name}.txt", "description": "Create it"}
    return [
        {"when": f"Task {name}.", "say": [{"tool": "run_terminal_command", "input": command}]},
        {"when": f"Launch {name}.", "say": [{"tool": "workflow", "input": {"name": name}}]},
    ]


def in_real_grok(repo, steps, replies=(), env=None, **more):
    """With the workflows good (approved), bad (revoked) and draft, each of which makes a file."""
    binary, names = peer("grok"), ("good", "bad", "draft")
    offline()
    replies = [*replies, *(rule for name in names for rule in writer(repo, name))]
    repo.sign("ana", "good", "bad")
    repo.revoke("bad")
    repo.commit()
    install = "wfgov hook install --host grok".split()
    case = {
        "files": [
            {"path": f"project/{path}", "text": repo.read(path)}
            for path in repo.git("ls-files").splitlines()
        ],
        "script": repo.read(SAVED),
        "name": "review",
        "env": {
            "PYTHONPATH": str(ROOT),
            "XDG_CACHE_HOME": repo.env["XDG_CACHE_HOME"],
            "XDG_STATE_HOME": str(repo.home / ".local/state"),
            **(env or {}),
        },
        "before": [[sys.executable, "-m", *install]],
        "flags": ["--always-approve"],
        "replies": replies,
        "steps": steps,
        "watch": [f"project/{name}.txt" for name in names],
    }
    file = repo.write(repo.home / "case.json", json.dumps(case | more))
    result = repo.run(sys.executable, ROOT / "tests/support/grok_oracle.py", binary, "play", file)
    assert result.code == 0, result
    return result.json


def test_real_grok_slash_launches(governed):
    found = in_real_grok(governed, [{"say": f"/workflow {x}"} for x in ("bad", "draft", "good")])
    assert [x["exist"] for x in found["steps"]] == [[], [], ["project/good.txt"]], found
    assert any("It leaks" in x for x in found["tool_results"]), found
    assert [(x["name"], x["by"], x["decision"]) for x in log(governed)] == [
        ("bad", "agent", "refuse"),
        ("draft", "agent", "refuse"),
        ("good", "agent", "allow"),
    ]


def test_real_grok_launches_by_the_model(governed):
    dry = {"tool": "workflow", "input": {"name": "bad", "validate_only": True}}
    steps = [
        {"say": "Launch bad."},
        {"say": "Validate bad."},
        {"say": "Launch draft."},
        {"say": "/workflow draft"},
        {"say": "Launch draft.", "agree": True},
    ]
    found = in_real_grok(governed, steps, [{"when": "Validate bad.", "say": [dry]}])
    assert [(len(x["prompts"]), len(x["runs"]), x["exist"]) for x in found["steps"]] == [
        (0, 0, []),
        (0, 0, []),
        (1, 0, []),
        (0, 1, []),
        (1, 2, ["project/draft.txt"]),
    ], found
    assert "this revision is not approved" in json.dumps(found["steps"][2]["prompts"])


def test_real_grok_when_the_gate_cannot_start(governed):
    steps = [{"say": x} for x in ("Launch good.", "/workflow good", "Task good.")]
    removed = f'wfgov hook install --host grok && sed -i "s/-m wfgov/-m removed/" {GROK_HOOKS}'
    found = in_real_grok(governed, steps, before=[["sh", "-c", f"{sys.executable} -m {removed}"]])
    assert [(len(x["runs"]), x["exist"]) for x in found["steps"]] == [
        (0, []),
        (1, []),
        (1, ["project/good.txt"]),
    ], found


def test_real_grok_agents_in_worktrees_built_in_or_of_no_workflow(governed):
    governed.workflow(step("all", prompt="Task bad.", more=" isolation_worktree: true,"), "apart")
    task = {"prompt": "Task good.", "description": "Write", "subagent_type": "general-purpose"}
    replies = [
        {
            "when": "Delegate.",
            "say": [{"tool": "spawn_subagent", "input": task | {"background": False}}],
        },
        {
            "when": "Why is ice slippery",
            "say": [{"tool": "list_dir", "input": {"target_directory": "."}}],
        },
    ]
    steps = ["/workflow apart", "Delegate.", "/deep-research Why is ice slippery"]
    found = in_real_grok(governed, [{"say": x} for x in steps], replies)
    assert [x["exist"] for x in found["steps"][:2]] == [[], ["project/good.txt"]], found
    assert {(x["name"], x["decision"]) for x in log(governed)} == {
        ("apart", "refuse"),
        ("deep-research", "allow"),
    }


def test_real_grok_takes_the_documented_toml(governed):
    blocks = re.findall(r"```toml\n(.*?)```", (ROOT / "docs/gate.md").read_text(), re.S)
    config = blocks[-1].replace("/opt/wfgov/bin/python -I", sys.executable)
    steps = [{"say": "/workflow bad"}, {"say": "Launch draft.", "agree": True}]
    found = in_real_grok(governed, steps, config=config, before=[])
    assert [x["exist"] for x in found["steps"]] == [[], ["project/draft.txt"]], found


def test_a_gate_that_hangs_refuses_before_the_host_gives_up(project):
    project.write(project.home / "bin/git", "#!/bin/sh\nexec sleep 3\n").chmod(0o755)
    project.env["PATH"] = f"{project.home / 'bin'}:{project.env['PATH']}"
    code = "from wfgov.gate import serve; serve._DEADLINE = 1; serve.serve('grok', None)"
    result = feed(project, [sys.executable, "-c", code], event(project, given={"name": "review"}))
    assert (result.code, result.json["decision"], "took over" in result.err) == (2, "deny", True)


def test_the_log_is_set_aside_when_it_is_full(project):
    folder = project.home / ".local/state/wfgov"
    for number in range(6):
        project.write(folder / "launches.jsonl", str(number).ljust(8 << 20))
        launch(project)
    launch(project)
    assert [x["decision"] for x in log(project)] == ["allow", "allow"]
    assert [x.read_text()[0] for x in sorted(folder.glob("launches-*"))] == list("2345")


def test_work_that_stalls_does_not_outlast_the_deadline(project):
    project.write(".claude/workflows/scan.js", JS)
    call = {"tool_name": "Workflow", "tool_input": {"name": "scan"}, "cwd": str(project.root)}
    # Like a parser in C, this pattern lets no other thread run.
    code = (
        "import re; from wfgov.gate import serve; from wfgov.hosts.claude import facts;"
        "facts.remembered = lambda *_: re.match('(a+)+b', 'a' * 60);"
        "serve._DEADLINE = 1; serve.serve('claude', None)"
    )
    call |= {"hook_event_name": "PreToolUse", "session_id": "s"}
    result = feed(project, [sys.executable, "-c", code], call)
    assert (result.code != 0, "Timeout" in result.err or "took over" in result.err) == (True, True)


def test_a_child_is_judged_whoever_runs_it(project):
    def wrapper(name):
        return f'export const meta = {{name: "{name}", description: "d"}}\nawait workflow("scan")'

    def decision(name):
        call = {"tool_name": "Workflow", "tool_input": {"name": name}, "cwd": str(project.root)}
        return gate(project, call | {"hook_event_name": "PreToolUse", "session_id": "s"}, "claude")[
            0
        ]

    project.write(".claude/workflows/scan.js", JS)
    project.write(".claude/workflows/outer.js", wrapper("outer"))
    project.write(project.home / ".claude/workflows/mine.js", wrapper("mine"))
    assert decision("mine") == "ask"
    project.sign("ana", "scan", "outer")
    assert (decision("outer"), decision("mine")) == ("allow", "allow")
    project.revoke("scan")
    assert (decision("outer"), decision("mine")) == ("deny", "deny")
    assert "it runs scan, which was revoked" in project.wfgov("verify", "outer").out


def test_installing_again_loses_nothing_of_the_settings(project):
    path, install = project.home / ".claude/settings.json", ("hook", "install", "--host", "claude")
    project.write(path, '{"a": "\\ud83d"}')
    project.ok(*install)
    assert json.loads(path.read_text())["a"] == "\ud83d"
    prefixed = path.read_text().replace('"command": "', '"command": "WFGOV_POLICY=/org.toml ')
    for text in (prefixed, '{"hooks": {"Stop": [1]}, "hooks": {}}'):
        project.write(path, text)
        assert (project.wfgov(*install).code, path.read_text()) == (2, text)


def test_a_path_is_judged_by_its_own_repository_from_any_folder(project):
    call = event(project, given={"script_path": str(project.root / SAVED)}, cwd=str(project.home))
    assert gate(project, call)[0] == "allow"
    project.revoke()
    assert gate(project, call)[0] == "deny"
