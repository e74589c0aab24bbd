"""Taskflow's recorded answers, and what wfgov makes of flows, through the command line."""

import json
import os
import re
import shutil
from collections import Counter

import pytest

from tests.support.scenario import FIXTURES, Repo
from tests.support.taskflows import approve, phase, save, script, use

CASES = json.loads((FIXTURES / "taskflow/taskflow.json").read_text())["cases"]
MUTATING = ["read", "web", "write", "execute", "mcp", "mcp-by-name", "spawn", "unattended"]
FLOW = ".pi/taskflows/review.json"
JUDGES = {"(judge)": "t/judge", "p1": "p[1]", "p2": "p[2]", "made": "sub"}


def agent(repo, name, tools, folder=".pi/agents"):
    repo.write(
        f"{folder}/{name}-file.md", f"---\nname: {name}\ndescription: d\ntools: {tools}\n---\n"
    )


def expansions(repo):
    return [x for x in repo.check().json["findings"] if x["rule"] == "permission-expansion"]


def lay_out(case, root, cache):
    computer = Repo(root, root / "home", cache)
    for path, text in case["files"].items():
        computer.write(path, text)
    for path, target in case.get("symlinks", {}).items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).symlink_to(target)
    computer.env |= {key: x.replace("$ROOT", str(root)) for key, x in case.get("env", {}).items()}
    return computer


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_recorded_answers(case, tmp_path, cache):
    root = tmp_path.resolve()
    computer, several = lay_out(case, root, cache), isinstance(case["cwd"], list)
    for cwd in case["cwd"] if several else [case["cwd"]]:
        observed = case["observed"][cwd] if several else case["observed"]
        listed = computer.ok("list", "--format", "json", cwd=cwd).json["workflows"]
        assert {
            x["name"]: (x["scope"].replace("personal", "user"), root / cwd / x["path"])
            for x in listed
            if (x["host"], x["status"]) == ("taskflow", "active")
        } == {name: (x["scope"], root / x["file"]) for name, x in observed["flows"].items()}
        for run in (x for x in observed.get("runs", []) if x["calls"]):
            assert_covered(run["calls"], computer.permissions(run["name"], cwd=cwd)["grants"])


def assert_covered(calls, grants):
    for call in calls:
        label, flags = JUDGES.get(call["task"], call["task"]), call["flags"]
        (grant,) = (x for x in grants if label in (x["label"], x["label"].split("/", 1)[-1]))
        assert grant["capabilities"] == (MUTATING if "tf-rw" in flags else ["read"]), call
        assert (grant["max_calls"] or 999) >= Counter(x["task"] for x in calls)[call["task"]]
        assert (grant["isolation"] == "worktree") == ("pi-tf-ws" in flags[-1])
        if grant["exact"]:
            assert grant["model"] == (flags[flags.index("-m") + 1] if "-m" in flags else None)
            if call["agent"].startswith("built-in:"):
                assert grant["agent_type"] == call["agent"].removeprefix("built-in:")


def test_recorded_verdicts_of_the_validator(repo):
    case = next(x for x in CASES if x["id"] == "validation")
    for path, text in case["files"].items():
        repo.write(path.removeprefix("proj/"), text)
    findings = repo.check().json["findings"]
    refused = {x["workflow"] for x in findings if x["rule"] in ("invalid-flow", "broken-graph")}
    # Later releases accept hooks.
    assert refused == {k for k, x in case["observed"]["flows"].items() if not x["valid"]} - {
        "hooks"
    }


def test_the_example_is_quiet_until_one_word_widens_it(repo):
    shutil.copytree(FIXTURES / "examples/taskflow", repo.root, dirs_exist_ok=True)
    approve(repo)
    assert repo.check().rules(None) == []
    repo.ok("verify", "review", FLOW)
    repo.write(FLOW, repo.read(FLOW).replace("grep", "bash"))
    (finding,) = expansions(repo)
    assert (finding["line"], finding["message"]) == (8, 'agent "inspect" can now run commands')
    assert repo.wfgov("verify", "review").code == 1
    repo.sign()
    assert repo.errors() == []


@pytest.mark.parametrize("scope", [{}, {"agentScope": "user"}])
def test_a_definition_can_hand_planner_a_shell(repo, scope):
    save(repo, phase(agent="planner"), **scope)
    approve(repo)
    agent(repo, "planner", "read, bash")
    (finding,) = expansions(repo)
    assert (finding["path"], finding["line"]) == (".pi/agents/planner-file.md", 4)
    assert "replaced-agent-type" in repo.check().rules("warning")
    assert ("a resumed run" in repo.ok("show").out) == bool(scope)
    repo.sign()
    repo.ok("verify", "review")


def test_deleting_a_narrow_definition_widens(repo):
    save(repo, phase(agent="auditor"))
    agent(repo, "auditor", "read")
    approve(repo)
    shutil.rmtree(repo.root / ".pi/agents")
    assert expansions(repo)
    assert "analyst runs in its place, with a shell" in repo.check().out


def test_a_personal_agent_voids_an_approval_on_that_machine(repo):
    save(repo, phase())
    approve(repo)
    agent(repo.at(repo.home), "critic", "bash", ".pi/agent/agents")
    assert repo.errors() == []
    assert repo.wfgov("verify", "review").code == 1


def test_each_dot_pi_is_governed_with_the_agents_above_it(repo):
    save(repo, phase(agent="planner"))
    save(repo, phase(), path=f"pkg/{FLOW}")
    approve(repo)
    assert repo.check().rules(None) == []
    repo.ok("verify")
    repo.ok("verify", cwd="pkg")
    agent(repo, "critic", "bash")
    assert len(expansions(repo)) == 1
    repo.write("other/.pi/keep", "")
    assert repo.wfgov("verify", "review", cwd="other").code == 1


@pytest.mark.parametrize(
    "path", [".pi/taskflows/flows/team/x.json", ".PI/Taskflows/x.json", ".pi/taskflows/team.json"]
)
def test_every_file_that_might_load_needs_approval(repo, path):
    approve(repo)
    save(repo, phase(), path=path)
    assert repo.errors() == ["permission-expansion"]
    assert repo.wfgov("verify", "review").code == 1
    repo.sign()
    assert repo.errors() == []
    repo.ok("verify", path if ".PI" in path else "review")


@pytest.mark.parametrize("path", ["a.json", "z.json", "flows/a.json"])
def test_a_second_file_cannot_take_an_approved_name(repo, path):
    save(repo, phase())
    approve(repo)
    save(repo, phase(agent="executor"), path=f".pi/taskflows/{path}")
    assert "duplicate-name" in repo.errors()
    assert repo.wfgov("verify", "review").code == 1


def test_other_files_beside_flows_raise_nothing(repo):
    for name in ("a.tf.ts", "a.flowir.json", "a.meta.json", "runs/index.json", "README.md"):
        repo.write(f".pi/taskflows/{name}", '{"nodes": []}')
    assert repo.check().rules(None) == []


def test_a_script_is_a_host_process_and_no_agent_call(repo):
    save(repo, phase(), script("make test"))
    permissions = repo.permissions()
    assert (permissions["capabilities"], permissions["max_calls"]) == (["read", "host-process"], 4)
    approve(repo, '[limits]\nforbid = ["host-process"]')
    assert repo.errors() == ["forbidden-capability"]


def hook(**action):
    return {"hooks": {"onFail": [action]}}


@pytest.mark.parametrize(
    ("second", "top", "words"),
    [
        (script(["{args.tool}", "deploy"]), {}, "deploy"),
        (script(["{args.tool}"], input="rm x"), {}, "rm x"),
        (script(["{args.tool}"], cwd="vendor"), {}, "in vendor"),
        (None, {"args": {"tool": {"default": "sh"}}}, 'tool = "sh"'),
        (None, {"scriptCwd": "flow"}, "beside"),
        (None, hook(type="command", run=["notify"]), "notify"),
        (None, hook(type="webhook", url="https://example.com/x"), "https://example.com/x"),
        (None, hook(type="file", path="out.txt"), "out.txt"),
        ({"id": "ask", "type": "approval", "onExpire": "approve"}, {}, "approves itself"),
        (phase(cwd="a/../../b"), {}, "../b"),
        (phase(context=["/etc/hosts"]), {}, "/etc/hosts"),
        (phase(context=["{args.file}"]), {}, "{args.file}"),
        (phase(type="gate", score={"scorers": [{"type": "code-compiles"}]}), {}, "tsc"),
        ({"id": "x", "type": "teleport"}, {}, "teleport"),
    ],
)
def test_what_the_server_does_itself_is_in_the_diff(repo, second, top, words):
    arguments = {"args": {"tool": {"default": "make"}}}
    save(repo, script(["{args.tool}"]), **arguments)
    repo.commit()
    save(repo, second or script(["{args.tool}"]), **arguments | top)
    assert any(words in x["message"] for x in expansions(repo))


def test_a_child_is_part_of_the_revision(repo):
    save(repo, use("child", tools=["read"], cwd="worktree"))
    save(repo, phase(), name="child")
    approve(repo)
    save(repo, phase(agent="executor"), name="child")
    repo.sign("ana", "child")
    (finding,) = expansions(repo)
    assert (finding["workflow"], finding["line"]) == ("review", 6)
    assert finding["path"] == ".pi/taskflows/child.json"
    assert repo.permissions()["grants"][0]["isolation"] == "worktree"
    save(repo, phase(cwd="/srv"), name="child")
    assert repo.permissions()["grants"][0]["isolation"] == "none"


@pytest.mark.parametrize(
    ("given", "capabilities", "exact"),
    [
        ({"use": "absent"}, [*MUTATING, "host-process"], False),
        ({"def": "{args.plan}", "tools": ["read"]}, MUTATING, False),
        ({"def": [phase(), script("make")]}, ["read"], True),
        ({"def": {"phases": [phase(agent="scout")]}, "type": "expand"}, MUTATING, True),
    ],
)
def test_sub_flows(folder, given, capabilities, exact):
    save(folder, {"id": "sub", "type": "flow", **given})
    permissions = folder.permissions()
    assert (permissions["capabilities"], permissions["exact"]) == (capabilities, exact)


GATE = {"type": "gate", "onBlock": "retry"}


@pytest.mark.parametrize(
    ("phases", "calls"),
    [
        ([phase()], 4),
        ([phase(idempotent=False)], 1),
        ([phase(idempotent="false")], 4),
        ([phase(idempotent=False, retry={"max": 1})], 2),
        ([phase(retry={"max": 1})], 4),
        ([phase(type="loop", retry={"max": 4})], 10 * 5),
        ([phase(type="loop", maxIterations="7")], 100 * 4),
        ([phase(retry={"max": "7"})], None),
        ([phase(type="map", over='["a", "b"]')], 2 * 4),
        ([phase(type="map", over='["{args.x}"]')], None),
        ([{"type": "flow", "def": [phase(type="map", over="{args.x}")]}], 200 * 4),
        ([{"type": "flow", "def": [phase()], "idempotent": False}], 4),
        ([phase(type="tournament")], 4 * 4),
        ([{"id": "g", "type": "gate", "score": {"judge": {}}}], 4),
        ([phase(1), phase("g", dependsOn=[1], **GATE)], 4 * 4),
        ([phase(type="race", branches=[{"task": "a"}, {"task": "b"}])], 2 * 4),
        ([phase(type="reduce", reduceStrategy="tree", **{"from": list("abcde")})], 6 * 4),
        ([phase(), phase("g", dependsOn=["look"], retry={"max": 4}, **GATE)], 5 * 4 + 5 * 5),
        (
            [phase(), phase("g", dependsOn=["look"], **GATE), phase("h", dependsOn=["g"], **GATE)],
            9 * 4,
        ),
    ],
)
def test_call_bounds(folder, phases, calls):
    save(folder, *phases)
    assert folder.permissions()["max_calls"] == calls


@pytest.mark.parametrize(
    ("phases", "reported"),
    [
        ([phase("a", "executor"), phase("b", "executor")], True),
        ([phase("a", "executor", type="map", over="{args.x}")], True),
        ([phase("a", "executor", type="map", over="{args.x}", concurrency=1)], False),
        ([phase("a", "executor"), phase("b", "executor", dependsOn=["a"])], False),
        ([phase("a", "executor"), phase("b", "executor", cwd="worktree")], False),
        ([phase("a", "reviewer"), phase("b", "scout")], False),
    ],
)
def test_parallel_writers(repo, phases, reported):
    save(repo, *phases)
    assert ("parallel-writers" in repo.check().rules(None)) == reported


def test_reformatting_changes_no_permission(repo):
    save(repo, phase(), script("make"))
    repo.commit()
    flow = json.loads(repo.read(FLOW))
    flow["phases"].reverse()
    repo.write(FLOW, f"// A note\r\n{json.dumps(flow)[:-1]},\r\n}}")
    assert repo.check().rules(None) == []


@pytest.mark.parametrize(
    "content",
    [
        '\ufeff{"name": "review"}',
        '{"name": "review", "phases": [',
        '{"name": 1, "phases": []}',
        '{"name": "review", "x": "\\u12"}',
        '"' + "\\" * 100_001,
        b"\xff\xfe",
    ],
    ids=range(6),
)
def test_a_file_that_cannot_be_read_is_an_error(repo, content):
    repo.write(FLOW, content)
    assert repo.errors() == ["unloadable-workflow"]


def test_a_file_past_the_limits_may_hold_any_name(repo):
    save(repo, phase())
    approve(repo)
    repo.write(".pi/taskflows/z.json", '{"name": "review", "x": ' + "[" * 200 + "]" * 200 + "}")
    assert repo.wfgov("verify", "review").code == 1


def test_values_of_the_wrong_type_narrow_nothing(repo):
    keys = "id type agent task tools model cwd context dependsOn from retry branches over def use"
    keys += " with run score variants maxIterations concurrency onBlock judgeAgent batchSize"
    top = "args hooks budget agentScope concurrency description".split()
    kinds = "agent map loop gate tournament reduce parallel flow script approval".split()
    for index, value in enumerate([None, True, -1, 1e300, "\ud800\0", [[]], [None], {"max": {}}]):
        phases = [phase(type=kind) | {key: value} for key in keys.split() for kind in kinds]
        save(repo, *phases, value, name=f"f{index}", **dict.fromkeys(top, value))
    approve(repo)
    assert repo.errors() == []
    repo.ok("show")
    save(repo, phase(tools="read"), phase("b", tools=["read", 1]))
    assert [x["capabilities"] for x in repo.permissions()["grants"]] == [MUTATING] * 2


def test_flows_that_use_each_other_end(repo):
    save(repo, phase(), use("other"))
    save(repo, use("review"), name="other")
    assert repo.permissions()["max_calls"] == 4
    assert "broken-graph" in repo.check().rules("warning")
    for level in range(20):
        save(repo, *(use(f"f{level + 1}", id=x) for x in "abc"), name=f"f{level}")
    save(repo, phase(), name="f20")
    permissions = repo.permissions("f0")
    assert ("host-process" in permissions["capabilities"], permissions["exact"]) == (True, False)


@pytest.mark.parametrize("link", [".pi", ".pi/taskflows", FLOW, ".pi/agents", ".pi/agents/a.md"])
@pytest.mark.parametrize("inside", [True, False])
def test_links_are_refused(repo, link, inside):
    save(repo, phase())
    repo.write(".pi/agents/a.md", "")
    approve(repo)
    target = (repo.root if inside else repo.home) / "moved"
    (repo.root / link).rename(target)
    (repo.root / link).symlink_to(os.path.relpath(target, (repo.root / link).parent))
    repo.git("add", "--all")
    assert "linked-file" in repo.errors()
    assert "linked-file" in repo.errors("--staged")
    assert repo.wfgov("verify", "review").code == 1


@pytest.mark.parametrize("path", [".pi/taskflows/later.json", ".pi/agents/later.md"])
def test_a_pipe_is_never_opened(repo, path):
    save(repo, phase())
    agent(repo, "other", "read")
    os.mkfifo(repo.root / path)
    assert "special-file" in repo.errors()


def test_a_repository_without_flows_or_teams_loads_none_of_their_code(governed):
    governed.ok("check", "--staged")
    imported = governed.ok("check", "--staged", env={"PYTHONPROFILEIMPORTTIME": "1"}).err
    own = re.findall(r"hosts\.(?:taskflow|ruflo)\.(\w+)", imported)
    assert (own, "wfgov.formats.jsonc" in imported) == (["host", "host"], False)


def test_removing_an_approval_is_an_expansion(repo):
    gate = {"id": "ok", "type": "approval", "task": "Go?"}
    work = {"id": "work", "agent": "executor", "task": "Do it."}
    path = ".pi/taskflows/review.json"
    repo.write(path, json.dumps({"name": "review", "phases": [gate, work | {"dependsOn": ["ok"]}]}))
    repo.policy('[approval]\nrequire = "expansions"')
    repo.sign()
    repo.commit()
    repo.write(path, json.dumps({"name": "review", "phases": [work]}))
    assert repo.errors() == ["permission-expansion"]


@pytest.mark.parametrize(
    ("attempts", "logical", "physical"),
    [
        ([("a", 0), ("a", 1), ("a", 2)], 1, 3),
        ([("a", 0), ("a", 1), ("a", 0), ("a", 0), ("a", 1)], 3, 5),
        ([("a-0", 0), ("a-1", 0), ("a-0", 1), ("a-1", 1), ("a-0", 2)], 2, 5),
        ([("a", 2)], 1, 3),
    ],
    ids=["one call", "turns of a loop", "items at once", "only the last attempt is traced"],
)
def test_a_receipt_tells_retries_from_calls(repo, attempts, logical, physical):
    recorded = FIXTURES / "runs/taskflow/demo"
    run = json.loads(next(recorded.glob("*.json")).read_text())
    start, call, end = map(json.loads, next(recorded.glob("*.jsonl")).read_text().splitlines()[:3])
    run["def"]["phases"], run["phases"] = run["def"]["phases"][:1], {"a": run["phases"]["a"]}
    calls = (call | {"input": call["input"] | {"nodePath": x, "attempt": n}} for x, n in attempts)
    repo.write(".pi/taskflows/demo.json", json.dumps(run["def"]))
    repo.write(".pi/taskflows/runs/demo/1.json", json.dumps(run))
    repo.write(
        ".pi/taskflows/runs/demo/1.trace.jsonl",
        "".join(f"{json.dumps(event)}\n" for event in (start, *calls, end)),
    )
    approve(repo, "[runs]\nmax_retries = 2")
    result = repo.wfgov("receipt", "--format", "json")
    (receipt,), retries = result.json["receipts"], physical - logical
    figures = receipt["logical_calls"], receipt["physical_calls"], receipt["retries"]
    assert figures == (logical, physical, retries)
    assert result.code == ("runs.max_retries is 2" in result.out) == (retries > 2)
