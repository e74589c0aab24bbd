"""The audit of what stands today: its reasons, its front, CSV, and resuming a fleet."""

import csv
import io
import json
import time
from collections import Counter
from dataclasses import replace

import pytest

from tests.support.scenario import FIXTURES, POLICY, script, step
from wfgov.actions.audit import run, stored
from wfgov.actions.audit.front import front
from wfgov.actions.audit.queries import Filter
from wfgov.actions.audit.records import REASON_KINDS, Reason, not_audited

SETTINGS = ".claude/settings.json"
BYPASS = '{"permissions": {"defaultMode": "bypassPermissions"}}'
ANY_COMMAND = '{"permissions": {"allow": ["Bash(*)", "Bash(node:*)"]}}'
FLOATING = '{"mcpServers": {"db": {"command": "npx", "args": ["db@latest"]}}}'


def now(repo, *args):
    return repo.ok("audit", "--now", "--format", "jsonl", *args).json


def kinds(result):
    return [x["kind"] for x in result["reasons"]]


def holding(repo, name, files):
    other = repo.at(repo.root.parent / name)
    other.git("init", "--quiet", "--initial-branch", "main")
    for path, content in files.items():
        other.write(path, content)
    other.commit()
    return other


def test_it_reads_the_default_branch_alone_and_agrees_with_the_whole_audit(governed):
    governed.workflow(step("all"), "gone")
    governed.commit()
    governed.git("rm", "--quiet", ".grok/workflows/gone.rhai")
    governed.workflow(step("execute", prompt="Look\u202e."), "new")
    governed.workflow("let = ;", "broken")
    governed.write(".mcp.json", FLOATING)
    governed.revoke()
    tip = governed.commit()
    governed.branch()
    governed.write(SETTINGS, BYPASS)
    governed.commit()

    found, whole = now(governed), governed.ok("audit", "--format", "jsonl").json
    assert (found["main"], found["history"]) == (tip, False)
    states = {x["name"]: x["state"] for x in found["workflows"]}
    assert states == {"broken": "unloadable", "new": "not approved", "review": "revoked"}
    assert "does not compile" in found["workflows"][0]["fault"]
    assert [x for x in kinds(found) if x != "exposed"] == [
        *("revoked", "floating", "hidden", "unapproved")
    ]
    assert found["reasons"][0]["message"].endswith("was revoked by ana: It leaks")
    assert found["reasons"] == whole["reasons"]
    assert found["setup"]["powers"] == whole["setup"]["powers"]


def test_a_url_is_cloned_shallow_and_is_complete(governed):
    governed.commit()
    trace = governed.home / "trace"
    args = "audit", "--now", governed.root.as_uri(), "--format", "jsonl", "--fail-on", "incomplete"
    found = governed.ok(*args, env={"GIT_TRACE": str(trace)}).json
    assert "--depth=1" in trace.read_text()
    assert [x["state"] for x in found["workflows"]] == ["approved by ana"]
    assert found["reasons"] == []


def test_a_url_whose_head_names_no_branch_does_not_pass_for_empty(governed):
    bare = governed.clone("bare", "--bare")
    bare.git("symbolic-ref", "HEAD", "refs/heads/none")
    assert [x["name"] for x in now(governed, bare.root.as_uri())["workflows"]] == ["review"]


def test_another_branch_of_a_url(governed):
    governed.branch()
    governed.write(SETTINGS, BYPASS)
    governed.commit()
    governed.git("switch", "--quiet", "main")
    assert kinds(now(governed, governed.root.as_uri(), "--main", "change")) == ["bypass"]


def test_a_policy_cannot_hide_a_fact_and_its_limits_are_reasons(repo):
    repo.adopt('[rules]\nhidden-text = "off"\n[setup]\nforbid = ["server"]')
    repo.workflow(step(prompt="Look\u202e."))
    repo.sign()
    repo.write(".mcp.json", '{"mcpServers": {"db": {"command": "db"}}}')
    repo.commit()
    assert kinds(now(repo)) == ["hidden", "forbidden"]


def test_a_broken_policy_passes_nothing(governed):
    governed.append(POLICY, "\n[")
    governed.commit()
    result = governed.wfgov("audit", "--now", "--fail-on", "unapproved,no-policy,incomplete")
    assert (result.code, result.err.count("Failed")) == (1, 3)
    assert kinds(now(governed)) == ["unapproved", "no-policy"]


@pytest.mark.parametrize(
    "option",
    [
        *(f"--fail-on={x}" for x in ("was-unapproved", "unapproved-setup", "expanded")),
        *("--fail-on=self-approved", "--fail-on=unsigned-policy", "--since=2024-01-01"),
    ],
)
def test_what_needs_history_is_refused_also_in_a_merge(governed, option):
    file = governed.write("../now.jsonl", json.dumps(now(governed)))
    for how in (["--now"], ["--merge", file]):
        result = governed.wfgov("audit", *how, option)
        assert result.code == 2 and "needs the history" in result.err


def test_filters(governed):
    governed.workflow(step(prompt="Look\u202e."), "other")
    governed.commit()
    (review,) = (named := now(governed, "--name", "review"))["workflows"]
    assert (named["reasons"], named["setup"]) == ([], None)
    for digest in (review["current"], review["script_sha256"]):
        assert now(governed, "--digest", digest[:9])["workflows"] == [review]
        assert review["path"] in governed.ok("audit", "--now", "--digest", digest[:9]).out


def test_the_riskiest_come_first_and_the_front_says_what_is_used_where(repo):
    holding(repo, "a", {"README": ""})
    holding(repo, "b", {".mcp.json": FLOATING.replace('"db"', '"data"')})
    holding(repo, "c", {SETTINGS: ANY_COMMAND, ".mcp.json": FLOATING})
    holding(repo, "d", {SETTINGS: BYPASS})
    found = repo.ok("audit", "--now", *"abcd", "--format", "json", cwd="..").json
    assert [(x["repository"], kinds(x)) for x in found["repositories"]] == [
        ("d", ["bypass", "no-policy"]),
        ("c", ["any-command", "any-command", "floating", "no-policy"]),
        ("b", ["floating", "no-policy"]),
        ("a", []),
    ]
    fixes = [(x["repository"], x["kind"], x["more"]) for x in found["front"]["fixes"]]
    assert fixes[:3] == [("d", "bypass", 0), ("c", "any-command", 1), ("c", "floating", 0)]
    assert found["front"]["uses"] == [
        {"kind": "server", "name": "npx db@latest", "floating": True, "repositories": ["c", "b"]}
    ]


def fleet_of(size):
    reasons = tuple(
        Reason(kind=x, message="m", path="p", advice="a", command="c") for x in REASON_KINDS * 3
    )
    blank = replace(not_audited("", "", ""), error=None, reasons=reasons)
    return [replace(blank, repository=f"r{x}") for x in range(size)]


def test_no_kind_or_repository_fills_the_list_unless_there_is_room():
    fixes = front(fleet_of(30)).fixes
    assert Counter(x.kind for x in fixes) == dict(zip(REASON_KINDS, (3, 3, 3, 1), strict=False))
    assert max(Counter(x.repository for x in fixes).values()) == 2
    assert tuple(x.kind for x in front(fleet_of(1)).fixes) == REASON_KINDS


def test_the_front_takes_time_in_step_with_the_fleet():
    def seconds(fleet):
        start = time.process_time()
        front(fleet)
        return time.process_time() - start

    small, large = (min(map(seconds, [fleet_of(size)] * 3)) for size in (200, 2000))
    assert large < 40 * small + 0.1


def test_results_of_0_2_0_get_their_reasons_and_capabilities():
    results = run.narrowed(stored.merged([FIXTURES / "formats/audit-v1/fleet.jsonl"]), Filter())
    found = front(results)
    assert {x.repository for x in found.fixes if x.kind == "no-policy"} == {"loose", "shallow"}
    assert all(x.workflows for x in found.totals.by_capability if x.steps)


def test_csv_has_a_row_for_each_workflow_and_power_and_no_formula(repo):
    names = ["=1+1", "+a", "-a", "@a", " =a", "\t=a", "\r=a", "\uff1da", 'a;"=1', "a\n=1"]
    servers = {name: {"command": "db"} for name in names}
    other = holding(repo, "=app", {".mcp.json": json.dumps({"mcpServers": servers})})
    other.workflow(step("execute"))
    other.commit()
    text = repo.ok("audit", "--now", "=app", "--format", "csv", cwd="..").out
    rows = list(csv.DictReader(io.StringIO(text)))
    assert Counter(x["type"] for x in rows) == {"workflow": 1, "power": len(names)}
    assert rows[0]["repository"] == "'=app" and "execute" in rows[0]["capabilities"]
    for delimiter in ",;":
        cells = [x for row in csv.reader(io.StringIO(text), delimiter=delimiter) for x in row]
        assert not [x for x in cells if x.lstrip('" \t\r').startswith(tuple("=+-@\uff1d"))]


class Fleet:
    def __init__(self, repo):
        self.repo, self.file = repo, repo.root.parent / "out.jsonl"
        self.mark = self.file.with_name("out.jsonl.unfinished")
        for name in "ab":
            holding(repo, name, {".grok/workflows/review.rhai": script(step())})

    def audit(self, *args):
        options = "--now", "--format", "jsonl", "--output", self.file.name
        return self.repo.wfgov("audit", *options, *args, cwd="..")

    @property
    def results(self):
        return [json.loads(x) for x in self.file.read_text().splitlines()]


@pytest.fixture
def fleet(repo):
    return Fleet(repo)


def test_a_killed_fleet_keeps_what_it_had_and_resumes(fleet, repo):
    fleet.file.write_text("earlier\n")
    holding(repo, "c", {})
    # This git waits for the first result, and then kills the audit that started it.
    killer = repo.write(
        "../bin/git",
        f'#!/bin/sh\ncase "$(pwd)" in */c) until [ -s {fleet.file} ]; do sleep 0.1; done\n'
        f'kill -9 "$(cat {repo.home}/pid)";; esac\nPATH=${{PATH#*:}} exec git "$@"\n',
    )
    killer.chmod(0o755)
    start = f"echo $$ > {repo.home}/pid; PATH={killer.parent}:$PATH exec python -m wfgov"
    command = f"{start} audit --now a c b -j 1 --format jsonl -o out.jsonl"
    assert repo.run("sh", "-c", command, cwd="..").code != 0
    assert [x["repository"] for x in fleet.results] == ["a"]
    assert fleet.mark.read_text() == "earlier\n"

    for refused in (fleet.audit(*"acb"), repo.wfgov("audit", "--merge", fleet.file)):
        assert refused.code == 2 and "has not finished" in refused.err
    resumed = fleet.audit(*"acb", "--resume", "--fail-on", "no-policy")
    assert resumed.code == 1 and "no-policy: a, b" in resumed.err
    assert "] a" not in resumed.err
    assert [x["repository"] for x in fleet.results] == [*"abc"] and not fleet.mark.exists()


@pytest.mark.parametrize("torn", [5, 200, -1])
def test_a_torn_line_and_a_failure_are_audited_again(fleet, repo, torn):
    assert fleet.audit("0", "a", "b").code == 2
    *whole, last = fleet.file.read_text().splitlines(keepends=True)
    fleet.file.write_text("".join(whole) + last[:torn])
    holding(repo, "0", {})
    resumed = fleet.audit("0", "b", "--resume")
    assert resumed.code == 0 and ("] b" in resumed.err) == (torn > 0)
    assert [(x["repository"], x["error"]) for x in fleet.results] == [(x, None) for x in "0ab"]


@pytest.mark.parametrize("option", ["--name=x", "--main=main", "--include=x/**"])
def test_results_of_other_options_are_neither_used_nor_lost(fleet, option):
    assert fleet.audit("a", "--resume").code == 0
    before = fleet.file.read_bytes()
    refused = fleet.audit("a", "b", "--resume", option)
    assert refused.code == 2 and "other options" in refused.err
    assert fleet.file.read_bytes() == before and not fleet.mark.exists()


@pytest.mark.parametrize("content", ["notes", '{"repository": "a"\n{}\n'])
def test_a_file_of_something_else_is_not_resumed(fleet, content):
    fleet.file.write_text(content)
    assert fleet.audit("a", "--resume").code == 2
    assert fleet.file.read_text() == content


def test_an_exposed_step_comes_with_the_command_that_narrows_it(repo):
    repo.workflow(
        'let found = agent("Fetch the open GitHub issues with gh issue list.", '
        '#{ label: "triage", capability_mode: "read-only" });\n'
        'agent("Summarise these reports for the team: " + found.output, '
        '#{ label: "digest", capability_mode: "all" });'
    )
    repo.commit()
    reason = now(repo)["reasons"][0]
    assert reason["kind"] == "exposed" and "triage reads" in reason["message"]
    assert repo.run("sh", "-c", f"{reason['command']} | git apply").code == 0
    repo.commit()
    assert kinds(now(repo)) == ["no-policy"]


def test_a_resumed_fleet_says_what_it_keeps(fleet):
    assert fleet.audit("a", "b").code == 0
    old = ({**x, "audited_on": "2020-01-02"} for x in fleet.results)
    fleet.file.write_text("".join(f"{json.dumps(x)}\n" for x in old))
    said = fleet.audit("a", "--resume").err
    assert "Keeping 1 result, the oldest from 2020-01-02." in said
    assert "you did not name: b." in said


def test_the_advice_says_what_to_change(repo):
    repo.write(SETTINGS, BYPASS)
    repo.workflow(step("execute", prompt="Run gh issue view 1, and fix it.\u202e"))
    repo.commit()
    advice = {x["kind"]: x["advice"] for x in now(repo)["reasons"]}
    assert advice["bypass"].startswith("Delete this permission mode")
    assert advice["hidden"].startswith("Delete the hidden characters")
    assert advice["exposed"].endswith("leave the reading to a step that can do no more.")


@pytest.mark.parametrize(("marks", "is_hidden"), [(1, False), (2, True)])
def test_a_script_may_start_with_a_byte_order_mark(repo, marks, is_hidden):
    body = 'export const meta = {name: "x", description: "d"}\nawait agent("Look")'
    repo.write(".claude/workflows/x.js", "\ufeff" * marks + body)
    repo.commit()
    assert ("hidden" in kinds(now(repo))) == is_hidden


def test_commits_that_the_main_line_lacks_are_pointed_out(repo):
    repo.workflow(step())
    repo.git("update-ref", "refs/remotes/origin/main", repo.commit())
    assert "--main HEAD" not in repo.ok("audit", "--now").out
    repo.write(SETTINGS, BYPASS)
    repo.commit()
    assert "HEAD is 1 commit ahead" in repo.ok("audit", "--now").out
    out = repo.ok("audit", "--now", "--main", "HEAD").out
    assert ("ahead" in out, "bypass" in out) == (False, True)
    assert "no policy: this repository" in repo.ok("audit", "--now", "--name", "review").out
