"""Names, labels, notes, paths and commit messages stay text in every report of every command."""

import json
import re
import shlex
from html.parser import HTMLParser

import pytest

from tests.support.launches import gate
from tests.support.runs import lay_out
from tests.support.scenario import POLICY, Repo
from tests.support.summaries import outside_code

MARK = "zq9"
HOSTILE = f"{MARK}\x1b]0;t\x07\x9b\u202e\r\n::error::y ##[group] `` <img src=a> [l](//a) @all %0A"
RAW = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]|##\[")


def claude_script(name, options="{}"):
    name = json.dumps(name)
    return (
        f"export const meta = {{ name: {name}, description: {name} }};\n"
        f"phase({name});\nawait agent({name}, {options});\n"
    )


@pytest.fixture(scope="module")
def hostile(tmp_path_factory, cache):
    top, text = tmp_path_factory.mktemp("text").resolve(), json.dumps(HOSTILE)
    repo = Repo(top / "project", top / "home", cache)
    repo.git("init", "--quiet", "--initial-branch=main")
    repo.env["GIT_AUTHOR_NAME"] = HOSTILE
    name = HOSTILE.replace("/", "")
    state = lay_out(repo) / "state.json"
    state.write_text(state.read_text().replace('"count"', text).replace('"complete"', text))
    repo.write(f".claude/workflows/{name}.js", claude_script(HOSTILE))
    repo.ok("init", "--name", HOSTILE, "--project", HOSTILE, "--key", repo.key("ana"))
    waiver = f'rule = "call-limit"\nworkflow = {text}\nreason = {text}\nexpires = 2020-01-01'
    repo.append(POLICY, f"[[exceptions]]\n{waiver}\n")
    repo.sign("ana", "--all", "--note", HOSTILE, "--authoring-model", HOSTILE)
    repo.ok("receipt", "--accept", "--sign", "--key", repo.key("ana"))
    repo.ok("revoke", "count-todos", "--reason", HOSTILE, "--key", repo.key("ana"), "--yes")
    repo.commit(f"{HOSTILE}\n\nAssisted-by: {MARK}\x1b[2J\u202e")
    options = f"{{ label: {text}, model: {text}, agentType: {text}, {text}: 1 }}"
    repo.write(f".claude/workflows/{name}.js", claude_script(HOSTILE, options))
    flow = {"name": HOSTILE + "2", "phases": [{"id": HOSTILE, "task": HOSTILE, "agent": HOSTILE}]}
    repo.write(f".pi/taskflows/{name}.json", json.dumps(flow))
    team = {"name": HOSTILE, "members": {HOSTILE: {"name": HOSTILE, "role": HOSTILE}}}
    repo.write(f".claude-flow/teams/{name}/team.json", json.dumps(team))
    repo.write(f".wfgov/attestations/{name}", HOSTILE)
    repo.write(f".grok/workflows/{name}.rhai", HOSTILE)
    repo.write("../defects.json", json.dumps([{"id": HOSTILE, "path": HOSTILE}]))
    repo.write("../findings.json", json.dumps([{"path": "a", "message": HOSTILE}]))
    repo.append(POLICY, f"[signers.{json.dumps(HOSTILE + '2')}]\nkeys = ['{repo.public('bo')}']\n")
    return repo


class Tags(HTMLParser):
    def handle_starttag(self, tag, attributes):
        assert tag != "img"
        assert MARK not in str(attributes)


BOTH = [
    "list",
    "show",
    "diff",
    "diff --since-accepted",
    "verify",
    "check",
    "audit",
    "receipt",
    "policy show",
    "eval count-todos --defects ../defects.json --findings ../findings.json",
    "sign --all --key ../home/keys/ana",
    "policy sign --key ../home/keys/ana",
    "revoke HOSTILE --reason r --whole-name --key ../home/keys/ana",
]
CASES = [
    *(f"{command} --format {kind}" for command in BOTH for kind in ("text", "json")),
    *(f"check --format {kind}" for kind in ("markdown", "github", "sarif", "gitlab")),
    *(f"audit --format {kind}" for kind in ("html", "jsonl")),
    *("hash", "gate allow HOSTILE", "policy add-signer HOSTILE", "explain HOSTILE"),
    *("audit ./HOSTILE", "receipt HOSTILE", "check --base HOSTILE", "audit --fail-on HOSTILE"),
]


@pytest.mark.parametrize("case", CASES)
def test_text_stays_text(hostile, case):
    result = hostile.wfgov(*(x.replace("HOSTILE", HOSTILE) for x in case.split()))
    kind = case.split()[-1]
    assert MARK in result.text
    assert not RAW.search(result.err), result
    if kind in ("json", "jsonl", "sarif", "gitlab") and result.out:
        assert MARK in json.dumps(result.json)
    assert not RAW.search(result.out), result
    commands = re.findall(r"^\s*::.*", result.text, re.M)
    assert all(kind == "github" and re.match(r"::\w+ file=[^:,]+,line=", x) for x in commands)
    if kind == "markdown":
        assert MARK not in outside_code(result.out)
    elif kind == "html":
        Tags().feed(result.out)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("a b; touch pwned & (x)", ["a b; touch pwned & (x)"]),
        ("it's", ["it's"]),
        ("समीक्षा-审查", ["समीक्षा-审查"]),
        ("--yes", ["--", "--yes"]),
        *((x, ["NAME"]) for x in ("$(touch pwned)", "`id`", 'a"b', "a\nb", "%PATH%", "a\\")),
    ],
)
def test_the_gates_advice_can_be_pasted(governed, name, words):
    governed.write(".claude/workflows/a.js", claude_script(name))
    payload = {
        "hook_event_name": "PreToolUse",
        "tool_name": "Workflow",
        "cwd": str(governed.root),
        "session_id": "s",
        "tool_input": {"name": name},
    }
    advice = gate(governed, payload, "claude")[1].rpartition("for a day: ")[2]
    assert shlex.split(advice) == ["wfgov", "gate", "allow", *words]
    if words != ["NAME"]:
        pasted = advice.replace("wfgov gate allow", "python -P -m wfgov gate allow -y")
        assert governed.run("sh", "-c", pasted).code == 0
        assert gate(governed, payload, "claude")[0] == "allow"


@pytest.mark.parametrize(
    ("name", "words"), [("--all", "-- --all"), ("a & b", '"a & b"'), ("%PATH%", "NAME")]
)
def test_a_findings_advice_can_be_pasted(governed, name, words):
    governed.write(".claude/workflows/a.js", claude_script(name))
    assert f"can run: wfgov sign {words}\n" in governed.wfgov("check").out


def test_json_gives_the_text_back_as_it_was(hostile):
    assert hostile.ok("policy", "show", "--format", "json").json["project"] == HOSTILE


def test_revoking_a_name_says_whose_it_is(governed):
    assert "every revision of grok:review" in governed.revoke("review", "ana", "--whole-name").out
