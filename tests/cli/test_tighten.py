"""`wfgov tighten --to`: the edits, what is refused, and how files are written."""

import json
import os

import pytest

from tests.support.scenario import definition, script, step
from wfgov.actions.tighten import writing
from wfgov.support.errors import WfgovError

SAVED = ".grok/workflows/review.rhai"
FLOW = ".pi/taskflows/review.json"
KEY = 'capability_mode: "read-only"'
OTHER = 'agent("B", o + #{ label: "b" });'
JOB = 'fn job(x) { #{ prompt: "Do " + x, label: x, capability_mode: "all" } }\n'
ASK = "fn ask(x, mode) { agent(x, #{ label: x, capability_mode: mode }) }\n"

# Each script marks its one edit as «before→after».
EDITS = {
    "a mode": 'agent("A", #{ label: "a", capability_mode: «"All"→"read-only"» /* why */ });',
    "no options": f'agent("A"«→, #{{ {KEY} }}»);',
    "no options, after a template": f"agent(`A ${{args.x}}`«→, #{{ {KEY} }}» );",
    "a method": f'"A".agent(«→#{{ {KEY} }}»);',
    "an empty map": f'agent("A", #{{«→ {KEY} »}});',
    "no mode": f'agent("é", #{{ label: `a`«→, {KEY}» }});',
    "no mode, on lines": f'agent("A", #{{\n\tlabel: "a", // why«→\n\t{KEY},»\n}});',
    "no last comma": f'agent("A", #{{\n  label: "a"« // why→, // why\n  {KEY}»\n}});',
    "a comment after a template": f'agent("A", #{{\n  label: `a`« // why→, // why\n  {KEY}»\n}});',
    "a mode from args": 'agent("A", #{ capability_mode: «args.mode→"read-only"» });',
    "options from a variable": f'let o = #{{ label: "a"«→, {KEY}» }};\nagent("A", o);',
    "an assigned mode": 'let o = #{};\no.capability_mode = «"all"→"read-only"»;\nagent("A", o);',
    "a job": f'parallel([#{{ prompt: "A"«→, {KEY}» }}]);',
    "a mode that a prompt quotes": (
        'let m = "all";\nagent("You have " + m, #{ capability_mode: «m→"read-only"» });'
    ),
    "shared options": f'let o = #{{ label: "a" }};\nagent("A", o«→ + #{{ {KEY} }}»);\n{OTHER}',
    "a shared constant": (
        'const M = "all";\nagent("A", #{ label: "a", capability_mode: «M→"read-only"» });\n'
        'agent("B", #{ label: "b", capability_mode: M });'
    ),
    "a helper's job": f'{JOB}parallel([job("a")«→ + #{{ {KEY} }}», job("b")]);',
    "a helper's argument": f'{ASK}ask("a", «"all"→"read-only"»);\nask("b", "all");',
}


def sides(marked):
    start, _, rest = marked.partition("«")
    edit, _, end = rest.partition("»")
    return [start + x + end for x in edit.split("→")]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"], ids=["lf", "crlf"])
@pytest.mark.parametrize("case", EDITS)
def test_the_smallest_edit_in_grok(repo, case, line_end):
    before, after = (script(x).replace("\n", line_end).encode() for x in sides(EDITS[case]))
    file = repo.write(SAVED, before)
    only = ["--step", "a"] * ('"b"' in EDITS[case])
    repo.ok("tighten", "review", *only, "--to", "read-only", "--write")
    assert file.read_bytes() == after


def refusal(repo, *args, path=SAVED):
    before = (repo.root / path).read_bytes()
    result = repo.wfgov("tighten", *args, "--write")
    assert result.code == 2 and (repo.root / path).read_bytes() == before, result
    return result.text


def test_a_helper_that_launches_for_others_too_is_refused_with_its_line(repo):
    repo.workflow(
        'fn ask(x) {\nagent(x, #{ label: x, capability_mode: "all" }) }\nask("a"); ask("b");'
    )
    said = refusal(repo, "review", "--step", "a", "--to", "read-only")
    assert f"{SAVED}:3:" in said and "shares its options with the step b" in said
    repo.ok("tighten", "review", "--to", "read-only", "--write")
    assert "write" not in repo.permissions()["capabilities"]


def test_a_helper_that_may_give_no_job_is_not_added_to(repo):
    helper = 'fn job(x, on) { if on { #{ prompt: x, label: x, capability_mode: "all" } } }\n'
    repo.workflow(helper + 'parallel([job("a", args.a), job("b", true)].filter(|x| x != ()));')
    assert f"{SAVED}:2:" in refusal(repo, "review", "--step", "a", "--to", "read-only")


@pytest.mark.parametrize("whose", ["root", "home"])
def test_a_mode_that_grok_would_ignore_is_refused(repo, whose):
    repo.write(getattr(repo, whose) / ".grok/agents/own.md", definition("toolConfig:\n  tools: []"))
    repo.workflow(step("all", more=' agent_type: "own",'))
    assert "could still" in refusal(repo, "review", "--to", "read-only")


def test_read_write_raises_no_call(repo):
    repo.workflow(step("read-only", label="a") + step("execute", label="b"))
    result = repo.ok("tighten", "review", "--to", "read-write", "--write", "--format", "json").json
    assert [(x["id"], x["lost"]) for x in result["steps"]] == [("a", []), ("b", ["execute"])]
    assert repo.read(SAVED) == script(step("read-only", label="a") + step("read-write", label="b"))
    repo.workflow('agent("A", #{ capability_mode: args.mode });')
    assert "cannot be given a mode safely" in refusal(repo, "review", "--to", "read-write")


@pytest.mark.parametrize("path", [SAVED, "my drafts/é.rhai"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"], ids=["lf", "crlf"])
def test_the_patch_applies(repo, path, line_end):
    before, after = (
        script(step(x, prompt="A\u2028é")).rstrip().replace("\n", line_end).encode()
        for x in ("all", "read-only")
    )
    file = repo.write(path, before)
    assert "add --write" in repo.ok("tighten", path, "--to", "read-only").text
    assert file.read_bytes() == before
    assert repo.run("sh", "-c", f'wfgov tighten "{path}" --to read-only | git apply').code == 0
    assert file.read_bytes() == after


@pytest.mark.parametrize("text", ["\x1b[2J", "\n::error::x\n"])
def test_a_patch_commands_no_terminal_or_runner(repo, text):
    repo.workflow(f'/*{text}*/ agent("A");')
    result = repo.wfgov("tighten", "review", "--to", "read-only")
    assert result.code == 2 and text not in result.text
    assert (
        text.strip()
        in repo.ok("tighten", "review", "--to", "read-only", "--format", "json").json["patch"]
    )


@pytest.mark.parametrize(
    "text",
    [
        "const LIMIT=(args&&args.n)||12,D=Boolean(x)&&!u;",
        "{ key: 'a11y', prompt: 'Check the focus' }",
        "Default pass=false; tests_pass=${done.tests_pass}",
        "Look for a password, an api key or a bearer / token in the diff.",
        "Run query --key <package> with OUT=docs/review.md and TOKEN=$TOKEN",
        "Read https://example.com/search?q=colour#results",
    ],
)
def test_a_patch_of_ordinary_text_applies(repo, text):
    file = repo.workflow(f"// {text}\n{step('all')}")
    assert repo.run("sh", "-c", "wfgov tighten review --to read-only | git apply").code == 0
    assert file.read_text() == script(f"// {text}\n{step('read-only')}")


@pytest.mark.parametrize(
    "secret",
    [
        "API_TOKEN=hunter2",
        "DEPLOY=hunter2hunter2",
        "db --password hunter2",
        "curl -H 'Authorization: Bearer hunter2'",
        "curl https://ana:hunter2@example.com/",
        "curl https://example.com/?sig=hunter2hunter2",
    ],
)
def test_a_patch_prints_no_secret(repo, secret):
    repo.workflow(step("all", prompt=f"Run {secret} make."))
    for more, code in (([], 2), (["--format", "json"], 0), (["--write"], 0)):
        result = repo.wfgov("tighten", "review", "--to", "read-only", *more)
        assert result.code == code and "hunter2" not in result.text
    assert secret in repo.read(SAVED) and KEY in repo.read(SAVED)


def test_the_files_mode_is_kept_and_a_second_run_does_nothing(repo):
    file = repo.write(SAVED, script(step("all")))
    file.chmod(0o775)
    assert (
        "loses execute, write and mcp"
        in repo.ok("tighten", "review", "--to", "read-only", "--write").text
    )
    assert file.stat().st_mode & 0o777 == 0o775
    assert "Nothing to tighten" in repo.ok("tighten", "review", "--to", "read-only", "--write").text


def test_nothing_is_written_outside_or_through_a_link(repo):
    outside = repo.write(repo.home / "drafts/review.rhai", script(step("all")))
    (repo.root / "file.rhai").symlink_to(outside)
    (repo.root / "folder").symlink_to(outside.parent)
    assert "outside the repository" in refusal(repo, outside, "--to", "read-only", path=outside)
    for path in ("file.rhai", "folder/review.rhai"):
        assert "is a link" in refusal(repo, path, "--to", "read-only", path=path)


def test_several_files_are_written_all_or_nothing(tmp_path, monkeypatch):
    for name in "ab":
        (tmp_path / name).write_bytes(b"old")
    edits = [writing.Edit(x, b"old", b"new") for x in "ab"] + [writing.Edit("c/d/e", None, b"new")]
    replace = os.replace

    def full_disk(source, target):
        if target.name == "b":
            raise OSError(28, "No space left on device")
        replace(source, target)

    monkeypatch.setattr(os, "replace", full_disk)
    with pytest.raises(OSError, match="No space"):
        writing.write(tmp_path, edits)
    assert {x.name: x.read_bytes() for x in tmp_path.iterdir()} == {"a": b"old", "b": b"old"}
    (tmp_path / "a").write_bytes(b"someone's edit")
    with pytest.raises(WfgovError, match="in the meantime"):
        writing.write(tmp_path, edits)


def test_an_unknown_step_is_answered_with_the_known_ones(repo):
    repo.workflow(step("all", label="fix it") + 'agent("B");')
    assert "fix-it and step" in refusal(repo, "review", "--step", "fix", "--to", "read-only")
    for name in ("fix it", "fix-it"):
        result = repo.ok(
            "tighten", "review", "--step", name, "--to", "read-only", "--format", "json"
        )
        assert [x["id"] for x in result.json["steps"]] == ["fix-it"]


def test_a_tightened_workflow_needs_no_new_approval(repo):
    repo.adopt('[approval]\nrequire = "expansions"', body=step("all"))
    repo.ok("tighten", "review", "--to", "read-only", "--write")
    assert repo.errors() == []


READING = '"tools": ["read", "grep", "ls"]'
PHASES = {
    "no tools": f'{{"id": "a"«→, {READING}», "task": "A"}}',
    "on lines": f'{{\n  "id": "a", // why\n«→  {READING},\n»  "task": "A"\n}}',
    "a list": '{"id": "a", "task": "A", "tools": [«"edit", "read", "bash"→"read"»]}',
    "a list on lines": (
        '{"id": "a", "task": "A", "tools": [\n  "read"«, // a, b\n  "bash"→ // a, b»\n]}'
    ),
    "nothing left": '{"id": "a", "task": "A", "tools": [«"bash"→"read", "grep", "ls"»]}',
    "branches": f'{{"id": "a"«→, {READING}», "type": "parallel", "branches": [{{"task": "A"}}]}}',
    "inline": f'{{"id": "f", "type": "flow", "def": [{{"id": "a"«→, {READING}», "task": "A"}}]}}',
}


def flow(phases, name="review"):
    return f'{{"name": "{name}", "phases": [{phases}]}}\n'


@pytest.mark.parametrize("line_end", ["\n", "\r\n"], ids=["lf", "crlf"])
@pytest.mark.parametrize("case", PHASES)
def test_the_smallest_edit_in_taskflow(repo, case, line_end):
    before, after = (flow(x).replace("\n", line_end).encode() for x in sides(PHASES[case]))
    file = repo.write(FLOW, before)
    repo.ok("tighten", "review", "--to", "read-only", "--write")
    assert file.read_bytes() == after


def test_what_taskflow_cannot_enforce_is_refused(repo):
    repo.write(
        FLOW, flow('{"id": "a", "type": "parallel", "branches": [{"task": "A"}, {"task": "B"}]}')
    )
    assert "gives every tool" in refusal(repo, "review", "--to", "read-write", path=FLOW)
    assert "would change too" in refusal(
        repo, "review", "--step", "a[1]", "--to", "read-only", path=FLOW
    )


def test_no_other_workflow_is_changed(repo):
    repo.write(FLOW, flow('{"id": "a", "task": "A"}'))
    repo.write(
        ".pi/taskflows/all.json", flow('{"id": "f", "type": "flow", "use": "review"}', "all")
    )
    assert "also change the workflow" in refusal(repo, "review", "--to", "read-only", path=FLOW)
    assert "belongs to another flow" in refusal(repo, "all", "--to", "read-only", path=FLOW)


def test_ruflo_is_refused(repo):
    path = ".claude-flow/teams/crew/team.json"
    repo.write(path, json.dumps({"name": "crew", "members": {}}))
    assert "enforces no limit" in refusal(repo, path, "--to", "read-only", path=path)
