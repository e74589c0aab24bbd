"""Files made to exhaust wfgov. Each ends in a finding, and none narrows a grant."""

import json
import os
import re
import sys
from importlib import import_module

import pytest

from tests.support.effort import sized
from tests.support.scenario import POLICY, ROOT, definition, js, script, step

RHAI = ".grok/workflows/review.rhai"
JS = ".claude/workflows/review.js"
FLOW = ".pi/taskflows/review.json"
TEAM = ".claude-flow/teams/review/team.json"
BUNDLE = ".wfgov/attestations/x.sigstore.json"
GROK, CLAUDE, PI = (f"{folder}/agents/n.md" for folder in (".grok", ".claude", ".pi"))
ROLE = ".grok/roles/n.toml"
NESTED = "[" * 100_000 + "]" * 100_000
HUGE = " " * (16 << 20)


def many(text, count):
    return "".join(text.replace("@+", str(n + 1)).replace("@", str(n)) for n in range(count))


def phase(number=0, **more):
    return {"id": f"p{number}", "agent": "critic", "task": "T", **more}


def flow(phases, name="review", **top):
    return json.dumps({"name": name, "phases": phases, **top})


def using(name):
    return [{"id": x, "type": "flow", "use": name} for x in "ab"]


def conflicted(text):
    return f"<<<<<<< HEAD\n{text}\n=======\n{text}\n>>>>>>> other\n"


def named_by_a_step(path, text):
    users = {
        ".grok": {RHAI: script('agent("T", #{ agent_type: "n" });')},
        ".claude": {JS: js('await agent("T", {agentType: "n"})')},
        ".pi": {FLOW: flow([phase(agent="n")])},
    }
    return users[path.partition("/")[0]] | {path: text}


@pytest.fixture
def repo(repo):
    """Its commands have 1 GiB."""
    if sys.platform == "linux":
        repo.memory = 1 << 30
    return repo


def lay_out(repo, files):
    repo.policy()
    for path, content in files.items():
        repo.write(path, content)


def cases(table):
    return pytest.mark.parametrize("case", table.values(), ids=table)


def finding(repo, rule):
    return next(x for x in repo.check().json["findings"] if x["rule"] == rule)


REFUSED = {
    "Rhai brackets": (RHAI, script(f"let x = {NESTED};"), "nests more deeply"),
    "JavaScript brackets": (JS, js(f"let x = {NESTED}"), "nests more deeply"),
    "a member as a parameter": (JS, js("const f = (p.o) => 1"), "only a name"),
    "a member in a declaration": (JS, js("let [a[0]] = args"), "only a name"),
    "flow brackets": (FLOW, NESTED, "more than 100 levels"),
    "team brackets": (TEAM, NESTED, "more than 100 levels"),
    "flow values": (FLOW, flow([1] * 100_000), "more than 100,000 values"),
    "team members": (TEAM, json.dumps({"members": dict.fromkeys(range(10_000))}), "1,000 members"),
    "large Rhai": (RHAI, script(HUGE[: 1 << 20]), "larger than Grok's limit"),
    "large JavaScript": (JS, js(HUGE[: 1 << 19]), "larger than Claude Code's limit"),
    "large flow": (FLOW, flow([phase()]) + HUGE[: 4 << 20], "larger than 4 MiB"),
    "huge file": (JS, js(HUGE), "larger than 16 MiB"),
    "Rhai conflict": (RHAI, conflicted(script("")), "merge-conflict"),
    "JavaScript conflict": (JS, conflicted(js("")), "merge-conflict"),
    "flow conflict": (FLOW, conflicted(flow([phase()])), "merge-conflict"),
    "team conflict": (TEAM, conflicted('{"members": {}}'), "merge-conflict"),
}


@cases(REFUSED)
def test_a_workflow_is_refused_with_the_cause(repo, case):
    path, content, words = case
    lay_out(repo, {path: content})
    found = finding(repo, "unloadable-workflow")
    assert (found["path"], found["severity"], words in found["message"]) == (path, "error", True)
    shown = repo.wfgov("show", "review")
    assert (shown.code, words in shown.err) == (2, True), shown
    assert "host cannot" not in shown.err


LAUGHS = "a0: &a0 [x]\n" + many("a@+: &a@+ [*a@, *a@]\n", 40)
NESTED_KEYS = "hooks: " + "{? " * 60 + '"\\\\"' + "}" * 60
ARGUMENTS = {f"a{n}": {"default": "x" * 4000} for n in range(100)}
COMMAND = {"id": "run", "type": "script", "run": [many("{args.a@}", 100)]}
WIDE = step("all")
COVERED = {
    "Rhai branches": {
        RHAI: script(
            'let o = #{ capability_mode: "read-only" };'
            + many('if args.a@ { o.model = "m@"; }', 3000)
            + 'if args.z { o.capability_mode = "all"; } agent("T", o);'
        )
    },
    "JavaScript branches": {
        JS: js("let o = {};" + many('if (args.a@) o.model = "m@";', 3000) + 'await agent("T", o)')
    },
    "Rhai string doubles": {RHAI: script('let s = "a";' + "s += s;" * 40 + "agent(s);")},
    "JavaScript string doubles": {JS: js('let s = "a";' + "s += s;" * 40 + "await agent(s)")},
    "Rhai closures": {RHAI: script(many("let a@=1;", 30_000) + "||1;" * 30_000 + WIDE)},
    "Rhai calls in scope": {RHAI: script(many("let a@=1;", 10_000) + "f!();" * 10_000 + WIDE)},
    "Rhai overloads": {RHAI: script(many("fn t@.f(){}", 30_000) + WIDE)},
    "phases": {FLOW: flow([phase(n) for n in range(10_000)])},
    "flows in a cycle": {
        FLOW: flow(using("other")),
        ".pi/taskflows/other.json": flow([*using("review"), phase(agent="executor")], "other"),
    },
    "scripts in a cycle": {
        JS: js('await workflow("other")'),
        ".claude/workflows/other.js": js('await workflow("review"); await agent("T")', "other"),
    },
    "branches share tools": {
        FLOW: flow([phase(type="parallel", tools=["a"] * 90_000, branches=[{}] * 1500)])
    },
    "phases share a label": {
        FLOW: flow([{"id": "x" * 3_000_000, "type": "flow", "def": [*map(phase, range(500))]}])
    },
    "commands share arguments": {FLOW: flow([COMMAND] * 800, args=ARGUMENTS)},
    "Grok brackets": named_by_a_step(GROK, definition(f"tools: Read\nx: {NESTED}")),
    "Claude brackets": named_by_a_step(CLAUDE, definition(f"tools: Read\nx: {NESTED}")),
    "Taskflow brackets": named_by_a_step(PI, definition(f"tools: {NESTED}")),
    "Grok aliases": named_by_a_step(GROK, definition(f"tools: Read\n{LAUGHS}")),
    "Claude aliases": named_by_a_step(CLAUDE, definition(f"tools: Read\n{LAUGHS}")),
    "keys in keys": named_by_a_step(CLAUDE, definition(NESTED_KEYS)),
    "unclosed tools": named_by_a_step(GROK, definition("tools: " + "task(," * 40_000)),
    "role brackets": named_by_a_step(ROLE, f"x = {NESTED}"),
    "role dots": named_by_a_step(ROLE, "a." * 100_000 + "a = 1"),
    "role digits": named_by_a_step(ROLE, "a = " + "1" * 5000),
}


@cases(COVERED)
@pytest.mark.slow
def test_a_step_that_may_run_commands_is_not_lost(repo, case):
    lay_out(repo, case)
    assert "permission-expansion" in repo.errors()
    assert "execute" in repo.permissions()["capabilities"]


# Using up a real limit takes seconds, so the usual run divides the limits and the files alike.
SCALE = sized(10, 1)
SCALED = f"""
from wfgov.hosts.scripts import reading
reading.WORK_BUDGET //= {SCALE}
from wfgov.hosts.claude import grants
grants._MAX_STEPS //= {SCALE}
from wfgov.hosts.taskflow import steps
steps._MAX_VISITS //= {SCALE}
from wfgov.__main__ import main
main()
"""
EXHAUSTING = {
    "Rhai functions double": {
        RHAI: script(many("fn f@() { f@+(); f@+() }", 40) + f"fn f40() {{ {WIDE} }} f0();")
    },
    "JavaScript functions double": {
        JS: js(many("function f@() { f@+(); f@+() }", 40) + 'function f40() { agent("T") } f0()')
    },
    "Rhai calls": {RHAI: script(many('agent("@");\n', 10_000 // SCALE))},
    "JavaScript calls": {JS: js(many('await agent("@")\n', 10_000 // SCALE))},
    "flows fan out": {FLOW: flow(using("f0"))}
    | {f".pi/taskflows/f{n}.json": flow(using(f"f{n + 1}"), f"f{n}") for n in range(40)},
    "scripts fan out": {
        JS: js('await workflow("other")\n' * (1000 // SCALE)),
        ".claude/workflows/other.js": js(many('await agent("@")\n', 2000 // SCALE), "other"),
    },
}


@pytest.mark.slow
@cases(EXHAUSTING)
def test_nor_is_it_lost_when_a_limit_is_used_up(repo, tmp_path, case):
    lay_out(repo, case)
    command, own = (sys.executable, "-c", SCALED), {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    checked = repo.run(*command, "check", "--format", "json", env=own)
    assert (checked.code, "permission-expansion" in checked.rules()) == (1, True)
    (workflow,) = repo.run(*command, "show", "review", "--format", "json", env=own).json[
        "workflows"
    ]
    assert "execute" in workflow["permissions"]["capabilities"]


@pytest.mark.parametrize("path", [GROK, ROLE, CLAUDE, PI])
def test_a_conflict_in_a_definition_is_named(repo, path):
    lay_out(repo, named_by_a_step(path, definition(conflicted("tools: Read"))))
    found = finding(repo, "void-tool-list")
    assert (found["path"], "merge-conflict" in found["message"]) == (path, True)


OTHER_FILES = {
    "policy brackets": (POLICY, f"x = {NESTED}", "nests too deeply"),
    "policy dots": (POLICY, "a." * 100_000 + "a = 1", "more than 32 dots"),
    "policy digits": (POLICY, "a = " + "1" * 5000, "a number is too long"),
    "policy tables": (POLICY, many("[a@]\n", 200_000), "1,048,576 characters"),
    "policy conflict": (POLICY, conflicted("version = 1"), "merge-conflict"),
    "huge policy": (POLICY, f"#{HUGE}", "larger than 16 MiB"),
    "bundle brackets": (BUNDLE, NESTED, "not a well-formed bundle"),
    "bundle conflict": (BUNDLE, conflicted("{}"), "merge-conflict"),
    "huge bundle": (BUNDLE, f"{{}}{HUGE}", "larger than 16 MiB"),
}


@cases(OTHER_FILES)
def test_a_policy_or_bundle_is_refused_with_the_cause(repo, case):
    path, content, words = case
    lay_out(repo, {RHAI: script(step()), path: content})
    result = repo.check()
    assert result.code == 1
    assert any(x["path"] == path and words in x["message"] for x in result.json["findings"]), result
    assert "approved by" not in repo.wfgov("show", "review").out


@pytest.mark.parametrize("path", [RHAI, JS, FLOW, TEAM, POLICY, BUNDLE, GROK, CLAUDE, PI])
@pytest.mark.parametrize("kind", ["loop", "pipe"])
def test_a_loop_of_links_or_a_pipe_is_named(repo, path, kind):
    lay_out(repo, named_by_a_step(path, "") if path in (GROK, CLAUDE, PI) else {path: ""})
    repo.git("add", "--all")
    file = repo.root / path
    file.unlink()
    if kind == "loop":
        file.symlink_to(file.name)
    else:
        os.mkfifo(file)
    found = repo.check().json["findings"]
    assert any(x["path"] == path and x["rule"] != "permission-expansion" for x in found), found
    assert "approved by" not in repo.wfgov("show").out


def test_an_unmerged_index_is_named(governed):
    for branch, mode in (("one", "all"), ("two", "execute")):
        governed.branch(branch)
        governed.workflow(step(mode))
        governed.commit()
    assert governed.run("git", "merge", "one").code == 1
    staged = governed.wfgov("check", "--staged")
    assert (staged.code, f"{RHAI} has a merge conflict" in staged.err) == (2, True)
    assert "merge-conflict" in finding(governed, "unloadable-workflow")["message"]
    assert "merge-conflict" in governed.wfgov("show", "review").err


STATED = {
    "Any file": ["tree.MAX_FILE"],
    "Links on one path": ["tree.MAX_LINKS"],
    "A Rhai script": ["hosts.grok.facts.MAX_BYTES"],
    "Nesting in Rhai": ["hosts.grok.script.LIMITS"],
    "Variables in scope": ["lang.rhai.cursor._MAX_HANDED"],
    "A JavaScript workflow": ["hosts.claude.facts.MAX_BYTES"],
    "Nesting in JavaScript": ["lang.javascript.lowering._MAX_FRAMES"],
    "Work on one script": ["hosts.scripts.reading.WORK_BUDGET"],
    "Steps of a script": ["hosts.claude.grants._MAX_STEPS"],
    "A flow, a team": [
        "formats.jsonc._MAX_BYTES",
        "formats.jsonc._MAX_VALUES",
        "formats.jsonc._MAX_DEPTH",
    ],
    "A flow with": ["hosts.taskflow.steps._MAX_VISITS", "hosts.taskflow.steps._MAX_DEPTH"],
    "Folders under": ["hosts.taskflow.discovery._MAX_LEVELS"],
    "A Taskflow agent": ["hosts.taskflow.agents._MAX_TOOLS_LENGTH"],
    "A team": ["hosts.ruflo.team._MAX_MEMBERS"],
    "YAML": ["formats.frontmatter._MAX_LENGTH", "formats.frontmatter._MAX_DEPTH"],
    "A role": ["formats.toml._MAX_LENGTH", "formats.toml._MAX_DOTS"],
    "In a pattern": ["support.patterns._MAX_GLUED"],
    "A bound": ["hosts.scripts.reading._MAX_BOUND", "hosts.taskflow.graph._MAX_BOUND"],
    "Seeded defects": ["actions.evaluation.inputs.MAX_ENTRIES"],
}


def constants(names):
    for module, _, name in (x.rpartition(".") for x in names):
        value = getattr(import_module(f"wfgov.{module}"), name)
        yield from value if isinstance(value, tuple) else [value]


def test_the_page_states_the_limits_of_the_code():
    rows = re.findall(r"^\| (.*?) \| (\d.*?) \|", (ROOT / "docs/limits.md").read_text(), re.M)
    for (what, cell), (start, names) in zip(rows, STATED.items(), strict=True):
        numbers = re.findall(r"(\d[\d,]*)( MiB)?", cell)
        stated = [int(x.replace(",", "")) << 20 * bool(unit) for x, unit in numbers]
        assert (what[: len(start)], stated) == (start, [*constants(names)])
