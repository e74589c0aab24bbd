"""Files and arguments as people really save and type them."""

import json
import shutil
import sys
import tomllib
from unicodedata import normalize

import pytest

from tests.support.evaluations import scored
from tests.support.launches import gate
from tests.support.scenario import FIXTURES, POLICY, definition, js, statement_in, step

JOSE = "José"
JOSE_APART = normalize("NFD", JOSE)


@pytest.mark.parametrize(
    ("old", "new", "encoding", "cause"),
    [
        ("= 1", "=\u00a01", "utf-8", "no-break space"),
        ('"acme/app"', "“acme/app”", "utf-8", "left double quotation mark"),
        ("\n", "\r", "utf-8", "LF or CRLF"),
        ("= 1", '= "1"', "utf-8", "without quotes"),
        ("", "", "utf-16", "save it as UTF-8"),
    ],
)
def test_a_policy_that_looks_right_names_its_fault(repo, old, new, encoding, cause):
    repo.policy()
    repo.write(POLICY, repo.read(POLICY).replace(old, new).encode(encoding))
    result = repo.wfgov("policy", "show")
    assert (result.code, cause in result.err) == (2, True), result


def test_public_keys(governed):
    chen, dana = governed.public("chen"), governed.public("dana")
    for content, cause in ((chen.encode("utf-16"), "as UTF-8"), (f"{chen} {dana}\n", "several")):
        result = governed.wfgov("policy", "add-signer", "chen", governed.write("../k", content))
        assert (result.code, cause in result.err) == (2, True), result
    file = governed.write("../home/keys/ana.pub", f"\ufeff{governed.public('ana')} {JOSE}\r\n")
    governed.workflow(step("all"))
    governed.ok("sign", "review", "--key", file, "--yes")
    assert governed.errors() == []


def test_no_private_key_is_made_under_a_public_keys_name(repo):
    assert repo.wfgov("init", "--key", repo.home / "mine.pub").code == 2
    assert list(repo.home.iterdir()) == []


def test_one_name_in_two_spellings_is_one_person(governed):
    for name, key in ((JOSE, "one"), (f"{JOSE_APART} ", "two")):
        governed.ok("policy", "add-signer", name, governed.public(key))
    assert list(tomllib.loads(governed.read(POLICY))["signers"]) == ["ana", "bo", JOSE]
    governed.sign_policy()
    governed.commit()
    governed.workflow(step("all"))
    governed.sign("two")
    governed.env |= {"GIT_AUTHOR_NAME": JOSE_APART, "GIT_AUTHOR_EMAIL": "j@example.com"}
    governed.commit()
    (workflow,) = governed.ok("audit", "--format", "json").json["workflows"]
    assert workflow["revisions"][-1]["self_approved_by"] == [JOSE]


@pytest.mark.parametrize(
    "command", ["revoke review --reason", "sign review --note", "sign review --authoring-model"]
)
def test_nothing_is_signed_that_could_not_be_read_again(governed, command):
    governed.workflow(step("all"))
    result = governed.wfgov(*command.split(), "caf\udce9", "--key", governed.key("ana"), "--yes")
    assert (result.code, "UTF-8" in result.err, len(governed.attestations())) == (2, True, 1)


def test_a_user_with_no_name(repo):
    code = "import getpass; getpass.getuser = lambda: {}[0]; import wfgov.__main__ as x; x.main()"
    assert "Its admin is admin" in repo.run(sys.executable, "-c", code, "init").out


def test_findings_in_other_spellings(governed):
    defects = [{"id": "a", "path": f"{JOSE}.py", "line": 4, "match": f" {JOSE} leaks "}]
    finding = {"path": f"{JOSE_APART}.py", "line": 4.0, "message": f"{JOSE_APART}\n  LEAKS"}
    assert scored(governed, [finding], defects=defects) == (["a"], [], 0)


def test_a_list_of_repositories_as_windows_saves_it(governed):
    file = governed.write("../fleet.txt", f"\ufeff# {JOSE}\r\n{governed.root}\r\n")
    assert "1 workflow and 1 revision" in governed.ok("audit", "--from", file).out


@pytest.mark.parametrize("host", ["grok", "claude", "taskflow", "ruflo"])
def test_folders_in_other_letters_grant_the_same(repo, host):
    def grants():
        repo.ok("init", "--yes")
        (approval,) = repo.attestations()
        shown = statement_in(approval)["predicate"]["grants"]
        shutil.rmtree(repo.root / ".wfgov")
        return [set(x["capabilities"]) for x in shown]

    example = FIXTURES / "examples" / host
    files = [repo.write(x.relative_to(example), x.read_bytes()) for x in example.rglob("*/*/*.*")]
    plain = grants()
    for file in files:
        top, second, *rest = file.relative_to(repo.root).parts
        repo.write("/".join([top.upper(), second.title(), *rest]), file.read_bytes())
        file.unlink()
    assert all(old <= new for old, new in zip(plain, grants(), strict=True))
    assert "permission-expansion" in repo.errors()


@pytest.mark.parametrize("host", ["grok", "claude", "taskflow", "ruflo"])
def test_folders_with_a_ligature_are_governed(repo, host):
    example = FIXTURES / "examples" / host
    for file in example.rglob("*/*/*.*"):
        if "fl" in (path := file.relative_to(example).as_posix()):
            repo.write(path.replace("fl", "\ufb02"), file.read_bytes())
    assert repo.errors() == ["permission-expansion"]


def test_a_flow_as_powershell_saves_it(repo):
    repo.write(".pi/taskflows/review.json", "{}".encode("utf-16"))
    assert "save it as UTF-8" in repo.wfgov("show", "review").err


def test_a_verdict_can_go_to_an_open_file(governed):
    command = f"{sys.executable} -m wfgov check --format json=/dev/fd/3"
    assert governed.run("sh", "-c", f"{command} 3>> ../report").code == 0
    assert json.loads(governed.read("../report"))["passed"] is True


def test_a_report_can_go_to_an_open_file(governed):
    command = f"echo first; {sys.executable} -m wfgov audit --format jsonl -o /dev/fd/1"
    governed.run("sh", "-c", f"({command}) >> ../report")
    first, line = governed.read("../report").splitlines()
    assert (first, len(json.loads(line)["workflows"])) == ("first", 1)


@pytest.mark.parametrize(
    ("content", "cause"),
    [(" \n", "is empty"), ("```json\n[]\n```", "Markdown"), ("[,]", "not JSON")],
)
def test_findings_that_are_not_json_name_the_cause(governed, content, cause):
    defects = governed.write("../defects.json", '[{"path": "a.py"}]')
    findings = governed.write("../findings.json", content)
    result = governed.wfgov("eval", "review", "--defects", defects, "--findings", findings)
    assert (result.code, cause in result.err) == (2, True), result


def test_a_match_in_full_width_letters(governed):
    defects = [{"id": "a", "path": "a.py", "match": "\uff33\uff31\uff2c"}]
    assert scored(governed, [{"path": "a.py", "message": "sql"}], defects=defects) == (["a"], [], 0)


def test_a_file_name_that_is_not_utf8_is_named(governed):
    team = FIXTURES / "examples/ruflo/.claude-flow/teams/review/team.json"
    governed.write(".claude-flow/teams/caf\udce9/team.json", team.read_bytes())
    result = governed.wfgov("sign", "--all", "--key", governed.key("ana"), "--yes")
    assert (result.code, "caf\\u{dce9}" in result.err) == (2, True), result


@pytest.mark.parametrize(
    "name", ["a b\nc", "--all", "审查-مراجعة", ':(top)*"\\', "x" * 240], ids=len
)
def test_odd_file_names_from_adoption_to_audit(repo, name):
    script, agent = f".claude/workflows/{name}.js", f".claude/agents/{name}.md"
    repo.write(script, js('await agent("T", {agentType: "n"})', name))
    repo.write(agent, definition("tools: Read"))
    repo.ok("init", "--yes")
    repo.commit()
    repo.branch()
    repo.write(agent, definition("tools: Read, Bash"))
    repo.git("add", "--all")
    assert repo.errors("--staged") == ["permission-expansion"]
    repo.commit()
    repo.git("switch", "-q", "main")
    assert "can now run commands" in repo.ok("sign", "--rev", "change", "-y", "--", name).out
    repo.commit()
    assert repo.errors("--base", "main", "--head", "change") == []
    repo.ok("revoke", "--reason", "Leaks", "-y", "--", script)
    repo.commit()
    (workflow,) = repo.ok("audit", "--format", "json").json["workflows"]
    assert (workflow["path"], [x["revoked"] for x in workflow["revisions"]]) == (
        script,
        [True, False],
    )


def test_a_script_with_a_latin_1_comment(governed):
    governed.write(".claude/workflows/a.js", js('await agent("T") // café', "a").encode("latin-1"))
    launch = {
        "hook_event_name": "PreToolUse",
        "tool_name": "Workflow",
        "cwd": str(governed.root),
        "session_id": "s",
        "tool_input": {"name": "a"},
    }
    assert gate(governed, launch, "claude")[0] == "ask"
    governed.ok("gate", "allow", "a", "--yes")
    assert gate(governed, launch, "claude")[0] == "allow"
    governed.sign("ana", "a")
    assert governed.errors() == []
