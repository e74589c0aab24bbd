"""Advice on mistakes that users report, and its silence on what only looks like them."""

import json

import pytest

from tests.support.scenario import js

SCRIPT = ".claude/workflows/review.js"
AGENT = ".claude/agents/reviewer.md"
TYPED = 'await agent("Review", {agentType: "reviewer"})'


def said(repo, rule):
    found = repo.check().json["findings"]
    return [(x["path"], x["line"], x["message"]) for x in found if x["rule"] == rule]


def agent(keys="", body="Review.", name="reviewer"):
    return f"---\nname: {name}\ndescription: d\n{keys}\n---\n{body}\n"


def tags(text):
    return "".join(chr(0xE0000 + ord(x)) for x in text)


def flag(region):
    return "\U0001f3f4" + tags(f"{region}\x7f")


@pytest.mark.parametrize(
    ("text", "hides"),
    [
        (tags("r"), True),
        ("a\u202eb", True),
        (flag("gbsct") + flag("gbeng") + flag("gbwls"), False),
        (flag("gbsct") + tags("r"), True),
        (flag("rmrf"), True),
    ],
)
def test_hidden_text_is_found_in_a_script_its_definition_and_its_skill(repo, text, hides):
    skill = ".claude/skills/tidy/SKILL.md"
    repo.write(SCRIPT, js(f"{TYPED} // {text}"))
    repo.write(AGENT, agent("skills: [tidy]", text))
    repo.write(skill, "\ufeff" + agent("", text, "tidy").replace("\n", "\r\n"))
    places = {x[:2] for x in said(repo, "hidden-text")}
    assert places == ({(SCRIPT, 2), (AGENT, 6), (skill, 6)} if hides else set())


def test_hidden_text_is_found_in_a_pinned_text_and_not_in_an_image(repo):
    repo.policy(top='pin = ["guide/**"]')
    repo.write(SCRIPT, js('await agent("x")'))
    repo.write("guide/style.txt", "a\u200bb")
    repo.write("guide/logo.png", b"\x89PNG\r\n\x1a\n\0\0")
    assert [x[0] for x in said(repo, "hidden-text")] == ["guide/style.txt"]


@pytest.mark.parametrize("key", ["allowedTools", "allowed-tools", "disallowed_tools"])
def test_a_misnamed_list_of_tools_is_named(repo, key):
    repo.write(SCRIPT, js(TYPED))
    repo.write(AGENT, agent(f"{key}: Read"))
    ((path, line, message),) = said(repo, "void-tool-list")
    assert (path, line) == (AGENT, 4) and key in message


@pytest.mark.parametrize(
    ("keys", "body", "paths"),
    [
        ("", "You are read-only. Never edit files.", [AGENT]),
        ("tools: Read\nmemory: project", "Do not modify any files.", [AGENT]),
        ("tools: Read, Grep", "You are read-only. Never edit files.", []),
        ("", "Do not modify any code. Write your report to out.md.", []),
        ("", "You are a read-only scout.", [AGENT]),
        ("", "| Rule | Never modify code or files |", [AGENT]),
        ("", "Never modify code in vendor/.", []),
        ("", "Do not edit files or apply fixes unless explicitly asked.", []),
        ("", "Sources (read-only):", []),
        ("", "Work in `new/`, and never edit\n`legacy/`.", []),
    ],
)
def test_a_definition_that_only_asks_for_no_edits(repo, keys, body, paths):
    repo.write(SCRIPT, js(f"{TYPED}\n{TYPED}"))
    repo.write(AGENT, agent(keys, body))
    assert [x[0] for x in said(repo, "unenforced-read-only")] == paths


def test_crlf_is_named_and_leaves_the_digest_alone(repo):
    repo.write(SCRIPT, js(TYPED))
    digest = repo.ok("hash", "review").out
    assert said(repo, "refused-script") == []
    repo.write(SCRIPT, js(f"{TYPED}\r"))
    ((_, line, message),) = said(repo, "refused-script")
    assert line == 2 and "CRLF" in message
    assert repo.ok("hash", "review").out == digest


REFUSED = {
    "log(Date.now())": "Date.now()",
    'log(Date["now"]())': "Date.now()",
    "log(new Date().toISOString())": "new Date()",
    "log(new Date)": "new Date()",
    "log(`${Math.random()}`)": "Math.random()",
    "try { log(1) } catch { log(Date()) }": "Date()",
    'await parallel([agent("a"), agent("b")])': "parallel takes",
    'await parallel([() => agent("a"), agent("b")])': "parallel takes",
    'await parallel(agent("a"), agent("b"))': "parallel takes",
    "await parallel(args.files.map(x => agent(x)))": "parallel takes",
    "await parallel(args.files.map(async x => await agent(x)))": "parallel takes",
    "const a = []; for (const x of args) a.push(agent(x)); await parallel(a)": "parallel takes",
}
ACCEPTED = [
    'log("Date.now()") // Math.random()',
    "log(new Date(args.at), Date.parse(args.at), Math.floor(2))",
    "try { log(Date.now()) } catch { log(0) }",
    "const Date = {now: () => 1}; log(Date.now())",
    "function unused() { return Date.now() }",
    "await parallel(args.files.map(x => () => agent(x)))",
    'await parallel([async () => await agent("a")]); await parallel([])',
    'await Promise.all([agent("a"), agent("b")])',
]


def test_calls_that_claude_code_refuses(repo):
    bodies = {f".claude/workflows/w{n}.js": x for n, x in enumerate([*REFUSED, *ACCEPTED])}
    for n, (path, body) in enumerate(bodies.items()):
        repo.write(path, js(body, f"w{n}"))
    found = {bodies[path]: message for path, _, message in said(repo, "refused-call")}
    assert found.keys() == REFUSED.keys()
    assert all(found[body].startswith(words) for body, words in REFUSED.items())


def test_a_plugins_agent_needs_its_prefix(repo):
    repo.write("kit/.claude-plugin/plugin.json", '{"name": "kit"}')
    repo.write("kit/agents/reviewer.md", agent())
    repo.write("kit/agents/deep/scout.md", agent(name="scout"))
    repo.write("kit/agents/plan.md", agent(name="Plan"))
    names = ["reviewer", "kit:scout", "kit:reviewer", "kit:deep:scout", "Plan", "other"]
    body = "\n".join(f'await agent("x", {{agentType: "{x}"}})' for x in names)
    repo.write("kit/workflows/review.js", js(body))
    repo.write(SCRIPT, js(body))
    found = [(path, line, x.split("write ")[1]) for path, line, x in said(repo, "refused-call")]
    assert found == [
        ("kit/workflows/review.js", 2, '"kit:reviewer"'),
        ("kit/workflows/review.js", 3, '"kit:deep:scout"'),
    ]


def test_a_panel_that_heeds_the_budget_is_spared(repo):
    fill = 'let jobs = []; for i in 0..200 { jobs.push(#{ prompt: "x" }); }'
    bodies = {
        "cut": f"{fill} jobs.truncate(budget().remaining); parallel(jobs);",
        "asked": f"{fill} let b = budget(); if jobs.len() > b.remaining {{ complete(1); }} "
        "parallel(jobs);",
        "counted": "let n = min(200, budget().remaining - 2); let jobs = []; "
        'for i in 0..n { jobs.push(#{ prompt: "x" }); } parallel(jobs);',
        "stopped": "let left = budget().remaining; let jobs = []; for i in 0..200 { "
        'if i >= left { break; } jobs.push(#{ prompt: "x" }); } parallel(jobs);',
        "logged": f"{fill} log(`${{budget().remaining}}`); parallel(jobs);",
        "late": f"{fill} parallel(jobs); if budget().remaining < 2 {{ complete(1); }}",
    }
    for name, body in bodies.items():
        repo.workflow(body, name)
    found = sorted(x[0] for x in said(repo, "panel-over-budget"))
    assert found == [".grok/workflows/late.rhai", ".grok/workflows/logged.rhai"]


@pytest.mark.parametrize(
    ("other", "model", "count"),
    [
        ("README.md", "xai/grok-4", 0),
        ("web/.grok/config.toml", "sonnet", 0),
        (".grok/config.toml", "sonnet", 1),
        ("app/.grok/config.toml", "sonnet", 1),
        ("README.md", "grok-4", 1),
    ],
)
def test_a_budget_is_refused_only_on_grok(repo, other, model, count):
    phase = {"id": "look", "agent": "critic", "task": "Look.", "model": model}
    flow = {"name": "audit", "budget": {"maxUSD": 2}, "phases": [phase]}
    repo.write("app/.pi/taskflows/audit.json", json.dumps(flow))
    repo.write(other, "")
    assert len(said(repo, "refused-budget")) == count


@pytest.mark.parametrize("name", ["deep-research", "claude:deep-research"])
def test_a_file_named_like_a_built_in_workflow_goes_by_its_name(repo, name):
    path = ".claude/workflows/deep-research.js"
    repo.policy('[rules]\nshadowed-workflow = "warning"')
    repo.write(path, js('await agent("Dig")', "deep-research"))
    repo.commit()
    for wanted in ([name], []):
        (shown,) = repo.ok("show", *wanted, "--format", "json").json["workflows"]
        assert shown["path"] == path
    assert repo.wfgov("verify", name).code == 1
    repo.sign("ana", name)
    repo.commit()
    for wanted in ([name], [path], []):
        repo.ok("verify", *wanted)
    repo.append(path, "log(1)\n")
    assert repo.wfgov("verify", name).code == 1


@pytest.mark.parametrize(
    ("hooks", "stubs", "file"),
    [
        (".husky/_", {"pre-commit": '. "$(dirname "$0")/h"\n', "h": ""}, ".husky/pre-commit"),
        ("web/.husky/_", {}, "web/.husky/pre-commit"),
        (".husky", {}, ".husky/pre-commit"),
        (".vite-hooks/_", {"h": ""}, ".vite-hooks/pre-commit"),
        (".git/hooks", {"pre-commit": 'call_lefthook run "pre-commit"\n'}, "lefthook.yml"),
        (".git/hooks", {"pre-commit": "#!/bin/sh\n# husky\n"}, ".huskyrc"),
        (
            ".git/hooks",
            {"pre-commit": "# File generated by pre-commit: https://pre-commit.com\n"},
            ".pre-commit-config.yaml",
        ),
    ],
)
def test_install_names_the_file_of_a_hook_manager(repo, hooks, stubs, file):
    repo.git("config", "core.hooksPath", hooks)
    for name, text in stubs.items():
        repo.write(f"{hooks}/{name}", text)
    hook = repo.root / hooks / "pre-commit"
    result = repo.wfgov("hook", "install")
    assert result.code == 2 and f"to {file}," in result.err
    assert (hook.read_text() if hook.exists() else None) == stubs.get("pre-commit")
    repo.write(file, "# wfgov check --staged\n")
    assert repo.wfgov("hook", "install").code == 2
    repo.write(file, "- id: wfgov\n" if "config" in file else "wfgov check --staged\n")
    assert f"{file} already runs wfgov" in repo.ok("hook", "install").out


def test_a_built_in_workflows_name_fails_verify_as_it_fails_check(repo):
    repo.policy()
    repo.write(".claude/workflows/deep-research.js", js('await agent("Dig")', "deep-research"))
    repo.commit()
    repo.sign("ana", "deep-research")
    result = repo.wfgov("verify", "deep-research")
    assert result.code == 1 and "shadowed-workflow" in result.text
