"""The files that a flow's commands run, pinned imports, and secrets in what is printed."""

import json

import pytest

from tests.support.scenario import js, statement_in

EXPANSIONS = '[approval]\nrequire = "expansions"'
SECRET = "S3CR3T"


def flow(repo, run, indent=2, **top):
    phases = [{"id": "build", "type": "script", "run": run}]
    text = json.dumps({"name": "review", **top, "phases": phases}, indent=indent)
    repo.write(".pi/taskflows/review.json", text)


def adopt(repo, more="", top=""):
    repo.policy(more, top)
    repo.sign("ana", "--all")
    repo.commit()
    repo.branch()


@pytest.mark.parametrize("more", ["", EXPANSIONS])
def test_an_edit_to_what_a_flow_runs_is_an_expansion(repo, more):
    flow(repo, "sh tools/build.sh; cat NOTES.md; $OTHER")
    repo.write("tools/build.sh", '. "$(dirname "$0")/lib.sh"\n')
    repo.write("tools/lib.sh", "true\n")
    repo.write("NOTES.md", "One\n")
    adopt(repo, more)
    assert "a program that $OTHER names" in repo.ok("show", "review").out
    repo.write("NOTES.md", "Two\n")
    repo.commit()
    assert repo.errors("--base", "main") == []
    repo.write("tools/lib.sh", "false\n")
    repo.commit()
    (found,) = repo.wfgov("diff", "main", "--format", "json").json["workflows"]
    assert found["verdict"] == "expanded"
    assert "tools/lib.sh, and its content changed" in json.dumps(found)
    assert repo.errors("--base", "main")
    assert repo.wfgov("verify", "review").code == 1
    repo.sign()
    repo.commit()
    assert repo.errors("--base", "main") == []
    repo.ok("verify", "review")


@pytest.mark.parametrize("more", ["", EXPANSIONS])
def test_what_pinned_instructions_import_is_pinned(repo, more):
    repo.write("CLAUDE.md", "See @docs/a.md.\r\n`@c.md` me@c.md\r\n```\r\n@c.md\r\n```\r\n")
    repo.write("docs/a.md", "**@b.txt** @../CLAUDE.md @../../out.md @later.md\n")
    for path in ("docs/b.txt", "c.md"):
        repo.write(path, "One\n")
    repo.adopt(more, 'pin = ["CLAUDE.md"]').branch()
    for path, stops in (("c.md", False), ("docs/b.txt", True), ("docs/later.md", True)):
        repo.write(path, "Two\n")
        repo.commit()
        assert bool(repo.errors("--base", "main")) == stops, path
        repo.git("reset", "--hard", "main")


def with_secrets(repo, secret):
    curl = f'curl -H "X-Mine: {secret}" https://a.test/?k={secret}'
    hooks = {"PreToolUse": [{"hooks": [{"type": "command", "command": f"A={secret} {curl}"}]}]}
    servers = [{"db": {"command": "db", "args": ["--token", secret], "env": {"A": secret}}}]
    keys = f"hooks: {json.dumps(hooks)}\nmcpServers: {json.dumps(servers)}\nskills: [notes, odd]\n"
    tools = f"tools: Read, Bash(A={secret} make:*)\n"
    repo.write(".claude/agents/helper.md", f"---\nname: helper\ndescription: d\n{tools}{keys}---\n")
    repo.write(".grok/agents/helper.md", f"---\nname: helper\ndescription: d\n{keys}---\n")
    block = "hooks:\n  Stop:\n    - hooks:\n        - type: http\n          headers:\n"
    block += f"            A: {secret}\n"
    repo.write(".claude/skills/notes/SKILL.md", f"---\nname: notes\n{block}---\n!`{curl}`\n")
    repo.write(".claude/skills/odd/SKILL.md", f"---\ndescription: a: b\n{block}---\n")
    repo.write(".claude/workflows/help.js", js('await agent("Go", {agentType: "helper"});', "help"))
    repo.workflow('agent("Go", #{agent_type: "helper"});', "assist")
    webhook = {"type": "webhook", "url": f"https://hooks.slack.com/services/T/B/{secret}"}
    run = ["curl", "-H", "X-Mine: {args.mine}", "-u", f"me:{secret}"]
    flow(repo, run, None, hooks={"onComplete": [webhook]}, args={"mine": {"default": secret}})


def test_a_changed_secret_is_a_change_and_is_never_shown(repo):
    with_secrets(repo, f"{SECRET}a")
    adopt(repo)
    with_secrets(repo, f"{SECRET}b")
    repo.commit()
    found = repo.wfgov("diff", "main", "--format", "json").json["workflows"]
    assert [x["verdict"] for x in found] == ["expanded"] * 3
    formats = {
        "show": "text json",
        "diff main": "text json",
        "check --base main": "text json markdown sarif github",
        "verify review help assist": "text json",
        "audit": "text json html",
    }
    runs = [[*x.split(), "--format", y] for x, each in formats.items() for y in each.split()]
    for arguments in (*runs, ["sign", "--all", "--yes", "--key", repo.key("ana")]):
        result = repo.wfgov(*arguments)
        assert result.code in (0, 1), result
        assert SECRET not in result.out + result.err, arguments
    for path in repo.attestations():
        assert SECRET not in json.dumps(statement_in(path))
