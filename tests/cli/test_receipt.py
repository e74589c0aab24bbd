"""Receipts. fixtures/runs holds records of real hosts; Claude Code's are written from reports."""

import hashlib
import json
import re
import shutil
import sys
from datetime import datetime
from pathlib import Path

import pytest

from tests.support import grok_oracle
from tests.support.runs import lay_out
from tests.support.scenario import (
    EVERYTHING,
    FIXTURES,
    READ_ONLY,
    Repo,
    offline,
    peer,
    script,
    statement_in,
)

COUNT = ".grok/workflows/count-todos.rhai"


def sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()


def approve(repo, name="count-todos", more=""):
    repo.policy(more)
    repo.sign("ana", name)
    return repo.commit()


def receipt(repo, *args, **options):
    result = repo.wfgov("receipt", "--format", "json", *args, **options)
    assert result.out, result
    (found,) = result.json["receipts"]
    assert result.code == bool(found["excess"]), result
    return found


def figures(found):
    return found["logical_calls"], found["physical_calls"], found["tokens"]


def decide(repo, *args):
    return receipt(repo, *args, "--sign", "--key", repo.key("bo"))


def since(repo, *args):
    found = repo.ok("diff", "--since-accepted", "--format", "json", *args).json["workflows"]
    return {x["name"]: x for x in found}


@pytest.fixture
def run(repo):
    folder = lay_out(repo)
    approve(repo)
    return folder


LIVE = script(
    """let count = agent("Count the secrets", #{ label: "count", capability_mode: "read-only",
    model: "mock-small", output_schema: #{ type: "object", required: ["n"] } });
agent("Mend it", #{ label: "mend", capability_mode: "read-write", isolation_worktree: true });
agent("Go on", #{ label: "again", capability_mode: "read-only", resume_from: count.agent_id });
agent("Anything");
complete("all done");""",
    "case",
)


def live_run(binary, cache):
    """Runs in a process of its own, which has only loopback."""
    grok_oracle.isolate()
    write = {"tool": "write", "input": {"file_path": "new.txt", "content": "x"}}
    replies = [
        {"when": "Go on", "say": ["fine"]},
        {"when": "did not satisfy", "say": ['```json\n{"n": 1}\n```']},
        {"when": "Count the secrets", "say": ["no JSON"]},
        {"when": "Mend it", "say": [write, "mended"]},
    ]
    with grok_oracle.sandbox(Path(binary), {"script": LIVE, "replies": replies}) as box:
        repo = Repo(box.cwd, box.root / "home", cache)
        with box.session("--always-approve") as session:
            commit = approve(repo, "case")  # Later than the session's own note of HEAD.
            session.prompt('/workflow case {"area": "billing"}')
            (state,) = box.wait_for_runs()
        asked = [x for x in box.mock.requests if x.tools and x.tools != ["session_title"]]
        truth = {
            "commit": commit,
            "run_id": state["run_id"],
            "started": state["history"][0]["at"],
            "revision": repo.ok("show", "case", "--format", "json").json["workflows"][0]["digest"],
            "tools": list(
                {x.session_id: x.tools for x in asked if x.session_id != session.id}.values()
            ),
        }
        print(json.dumps([receipt(repo), truth]))


def test_a_fresh_run_of_real_grok(folder, cache):
    offline()
    call = "import sys; from tests.cli.test_receipt import live_run; live_run(*sys.argv[1:])"
    found, truth = folder.run(sys.executable, "-c", call, peer("grok"), cache).json
    agents = found.pop("agents")
    late = datetime.fromisoformat(found.pop("started_at")) - datetime.fromisoformat(
        truth["started"]
    )
    assert abs(late.total_seconds()) < 2
    assert found == {
        "project": "acme/app",
        "host": "grok",
        "name": "case",
        "run_id": truth["run_id"],
        "revision": truth["revision"],
        "path": ".grok/workflows/case.rhai",
        "script_sha256": sha256(LIVE),
        "approval": "approved by ana",
        "approved_by": ["ana"],
        "status": "complete",
        "host_version": "1.0.41",
        "commit": truth["commit"],
        "logical_budget": 128,
        "logical_calls": 4,
        "physical_calls": 5,
        "retries": 1,
        "tokens": 660,  # The mock charges 110 for each answer.
        "models": ["mock-default", "mock-small"],
        "arguments_sha256": sha256('{"area":"billing"}'),
        "output_sha256": sha256("all done"),
        "self_reported": True,
        **dict.fromkeys(("decision", "signed_at", "attestation")),
        **{key: [] for key in ("excess", "missing", "tests", "rejected_findings")},
    }
    keys = "label", "model", "tokens", "physical_calls", "isolation", "tools_used"
    assert [tuple(x[key] for key in keys) for x in agents] == [
        ("count", "mock-small", 220, 2, "none", []),
        ("mend", "mock-default", 220, 1, "worktree", ["write"]),
        ("again", "mock-small", 110, 1, "none", []),
        ("agent-4", "mock-default", 110, 1, "none", []),
    ]
    assert [x["tools"] for x in agents] == truth["tools"][1:]
    writer = ["read", "web", "write", "mcp-by-name"]
    assert [x["capabilities"] for x in agents] == [READ_ONLY, writer, READ_ONLY, EVERYTHING]
    mend = agents[1]
    assert (mend["prompt_sha256"], mend["output_sha256"]) == (sha256("Mend it"), sha256("mended"))


def test_the_latest_run_is_the_default_and_others_can_be_named(repo):
    older = lay_out(repo, "completed", "review-and-fix")
    newer = lay_out(repo)
    assert (receipt(repo)["run_id"], figures(receipt(repo))) == (newer.name, (1, 2, 220))
    for target in ("review-and-fix", older.name, older.name[:14]):
        assert receipt(repo, target)["run_id"] == older.name
    for args in (["wf_"], ["absent"], ["--host", "ruflo"], ["--accept", "--reject"], ["--sign"]):
        assert repo.wfgov("receipt", *args).code == 2
    assert "no run of this project" in repo.at(f"{repo.root}-2").wfgov("receipt").err


def test_refused_calls_are_logical_and_not_physical(repo):
    lay_out(repo, "failed", "broken")
    found = receipt(repo)
    assert (found["status"], figures(found)) == ("failed", (3, 1, 110))


@pytest.mark.parametrize("damage", ["cut", "cleared", "active", "emptied", "mistyped"])
def test_partial_records_say_what_is_missing(repo, run, damage):
    state = run / "state.json"
    if damage == "cleared":
        state.rename(run / "cleared")
    elif damage == "active":
        state.write_text(state.read_text().replace('"complete"', '"active"'))
    elif damage == "cut":
        for file in (state, run / "journal.jsonl"):
            file.write_bytes(file.read_bytes()[:90])
    else:
        for file in [x for x in (repo.home / ".grok").rglob("*") if x.is_file()]:
            file.write_text("" if damage == "emptied" else '{"state": {"agents": [1, {}]}}')
    found = receipt(repo)
    words = {"cut": "state.json is cut", "cleared": "was cleared", "active": "has not ended"}
    assert words.get(damage, "status and budget") in " ".join(found["missing"])
    assert figures(found) == ((1, 2, 220) if damage in words else (None, None, None))
    assert "missing: " in repo.wfgov("receipt").out


def test_tools_beyond_the_grant_are_excess(repo, run):
    assert receipt(repo)["excess"] == []
    for file in run.parents[2].glob("*/tool_definitions.json"):
        file.write_text(file.read_text().replace("grep", "run_terminal_command"))
    assert receipt(repo)["excess"] == [
        'agent "count" had write and execute, which the revision does not grant'
    ]


def test_lost_isolation_is_excess(repo):
    run = lay_out(repo, "completed", "review-and-fix")
    assert receipt(repo)["excess"] == []
    for file in run.parents[1].glob("subagents/*/meta.json"):
        file.write_text(file.read_text().replace("worktree_path", "other"))
    assert '"fix" ran in the main work tree' in receipt(repo)["excess"][0]


def test_caps_of_every_policy_apply(repo, tmp_path):
    lay_out(repo)
    approve(repo, more="[runs]\nmax_tokens = 220\nmax_retries = 0")
    assert receipt(repo)["excess"] == ["its retries come to 1, and runs.max_retries is 0"]
    organisation = tmp_path / "organisation.toml"
    repo.policy("[runs]\nmax_tokens = 219", path=organisation)
    assert "runs.max_tokens is 219" in receipt(repo, "--policy", organisation)["excess"][0]


@pytest.mark.parametrize(
    ("cap", "code"), [("", 0), ("max_tokens = 9999", 2), ("max_tokens = 1", 1)]
)
def test_a_cap_that_cannot_be_checked_is_no_pass(repo, cap, code):
    state = lay_out(repo) / "state.json"
    approve(repo, more=f"[runs]\n{cap}")
    saved = json.loads(state.read_text())
    saved["state"]["agent_usage_incomplete"] = True
    state.write_text(json.dumps(saved))
    result = repo.wfgov("receipt", "--format", "json")
    assert (result.code, result.json["receipts"][0]["tokens"]) == (code, None)
    assert ("runs.max_tokens cannot be checked" in result.err) == (code == 2)


def test_the_revision_is_found_in_history_or_said_to_be_none(repo, run):
    revision = receipt(repo)["revision"]
    repo.revoke("count-todos")
    repo.append(COUNT, "// later\n")
    repo.commit()
    found = receipt(repo)
    assert (found["revision"], found["excess"]) == (revision, ["the revision is revoked"])
    (run / "scripts/0000.rhai").write_text(script("", "other"))
    found = receipt(repo)
    assert (found["name"], found["revision"]) == ("other", None)
    assert "matches no revision" in found["excess"][0]


def test_a_signed_receipt_holds_digests_and_passes_check(repo, run):
    report = repo.write(
        "../tests.xml",
        '<testsuites tests="9"><testsuite><testcase/><testcase><failure>TODO</failure></testcase>'
        "<testcase><skipped/></testcase><testcase/></testsuite></testsuites>",
    )
    found = decide(repo, "--accept", "--junit", report, "--rejected-finding", "TODO in a.py")
    signed = statement_in(repo.root / found["attestation"])["predicate"]
    assert (signed["decision"], signed["self_reported"]) == ("accept", True)
    assert signed["rejected_findings"] == [sha256("TODO in a.py")]
    counts = {"passed": 2, "failed": 1, "errors": 0, "skipped": 1}
    assert signed["tests"] == [{"sha256": sha256(report.read_text()), **counts}]
    assert not re.search(f"TODO|/home/|{re.escape(str(repo.home))}", json.dumps(signed))
    assert repo.check().rules(None) == []


@pytest.mark.parametrize(
    "text",
    ["<testsuite>", "<html/>", '<!DOCTYPE t [<!ENTITY a "b">]><testsuite>&a;</testsuite>', None],
)
def test_a_bad_test_report_is_refused(folder, text):
    if text:
        folder.write("tests.xml", text)
    result = folder.wfgov("receipt", "--junit", "tests.xml")
    assert (result.code, "tests.xml" in result.err, "\n  = " in result.err) == (2, True, True)


def test_text_from_records_stays_text(repo, run):
    state = run / "state.json"
    state.write_text(state.read_text().replace('"count"', '"\\u001b[2J\\ud800"'))
    result = repo.ok("receipt", "--accept", "--sign", "--key", repo.key("bo"))
    assert "\\u{1b}[2J" in result.out
    assert since(repo)["count-todos"]["accepted_run"] == run.name


def test_diff_since_the_last_accepted_run(repo, run):
    assert since(repo)["count-todos"]["verdict"] is None
    decide(repo, "--accept")
    accepted = repo.commit()
    repo.write(COUNT, repo.read(COUNT).replace("read-only", "execute"))
    repo.sign("ana", "count-todos")
    repo.commit()
    decide(repo)
    assert since(repo)["count-todos"]["verdict"] == "expanded"
    assert since(repo, accepted)["count-todos"]["changes"] == []
    assert "run commands" in repo.ok("diff", "--since-accepted").out
    shallow = since(repo.clone("shallow", "--depth=1"))["count-todos"]
    assert (shallow["verdict"], "no commit here" in shallow["reason"]) == (None, True)
    decide(repo, "--reject")
    assert since(repo)["count-todos"]["accepted_run"] is None


def test_taskflow_is_matched_by_its_stored_definition(repo):
    shutil.copytree(FIXTURES / "runs/taskflow", repo.root / ".pi/taskflows/runs")
    flow = json.loads(next(repo.root.glob(".pi/taskflows/runs/demo/*.json")).read_text())["def"]
    assert receipt(repo)["revision"] is None
    repo.write(".pi/taskflows/demo.json", f"// A comment\n{json.dumps(flow)}")
    repo.write(".pi/taskflows/dsl.json", '{"name": "dsl", "phases": [{"id": "x", "task": "T"}]}')
    found = receipt(repo)
    assert (found["path"], found["host_version"]) == (".pi/taskflows/demo.json", "0.2.4")
    assert (figures(found), found["commit"]) == ((None, None, None), None)
    assert [x["agent_type"] for x in found["agents"]] == ["planner", "analyst"]


def test_a_ruflo_team_that_git_ignores(repo):
    repo.write(".gitignore", ".claude-flow/\n")
    team = (FIXTURES / "ruflo/adr-402-shutdown.json").read_bytes()
    repo.write(".claude-flow/teams/feature-x/team.json", team)
    approve(repo, "feature-x")
    found = decide(repo, "--accept")
    assert (found["approved_by"], found["logical_budget"]) == (["ana"], 8)
    assert (figures(found), found["agents"][0]["capabilities"]) == ((None, None, None), None)
    assert since(repo)["feature-x"]["verdict"] == "unchanged"


def test_claude_code_is_judged_by_the_tools_used(repo):
    source = (
        "export const meta = { name: 'look', description: 'd' }\n"
        "await agent('Look', { label: 'look', agentType: 'reader' })\n"
    )
    repo.write(".claude/workflows/look.js", source)
    repo.write(".claude/agents/reader.md", "---\nname: reader\ndescription: d\ntools: Read\n---\nx")
    session = repo.home / ".claude/projects" / re.sub(r"[^A-Za-z0-9]", "-", str(repo.root)) / "s"
    row = {"type": "workflow_agent", "label": "look", "agentId": "a1", "attempt": 2, "tokens": 7}
    summary = {"script": source, "agentCount": 1, "totalTokens": 7, "workflowProgress": [row]}
    file = repo.write(session / "workflows/wf_0123abcd-012.json", json.dumps(summary))
    message = {"model": "m", "content": [{"type": "tool_use", "id": "t", "name": "Write"}]}
    line = json.dumps({"version": "2.1.221", "message": message})
    repo.write(session / "subagents/workflows/wf_0123abcd-012/agent-a1.jsonl", line)
    found = receipt(repo)
    assert (figures(found), found["host_version"]) == ((1, 2, 7), "2.1.221")
    assert found["excess"] == ['agent "look" had write, which the revision does not grant']
    file.unlink()
    assert "has not ended" in receipt(repo)["missing"][0]


def test_a_label_that_claude_code_cut_from_the_prompt_is_not_stored(governed):
    prompt = "Rotate the key\n  hunter2 in the vault"
    given = {
        prompt: None,
        "Rotate the key…": None,
        "Rotate the...": None,
        "Rotate the key hunter2 in…": None,
        f"{prompt} and then in hunter2's backup": None,
        "rotator": "rotator",
    }
    rows = [{"type": "workflow_agent", "label": x, "promptPreview": prompt} for x in given]
    rows.append({"type": "workflow_agent", "label": "no preview"})
    project = re.sub(r"[^A-Za-z0-9]", "-", str(governed.root))
    file = governed.home / ".claude/projects" / project / "s/workflows/wf_0123abcd-012.json"
    governed.write(file, json.dumps({"workflowProgress": rows}))
    stored = statement_in(governed.root / decide(governed)["attestation"])["predicate"]
    assert [x["label"] for x in stored["agents"]] == [*given.values(), "no preview"]
    assert "hunter2" not in json.dumps(stored)


def test_version_1_of_a_receipt_still_opens(repo):
    """These files were written by wfgov 0.1.0. Never regenerate them."""
    shutil.copytree(FIXTURES / "formats/receipt-v1", repo.root, dirs_exist_ok=True)
    repo.commit()
    repo.write(COUNT, repo.read(COUNT).replace("read-only", "execute"))
    assert since(repo)["count-todos"]["verdict"] == "expanded"
