"""Claude Code's workflows, through the command line."""

import json

import pytest

from tests.support.scenario import EVERYTHING

FILE = ".claude/workflows/review.js"
TYPED = 'await agent("Look.", {label: "a", agentType: "helper"})'


def script(body=TYPED, name="review"):
    return f'// A comment\nexport const meta = {{name: "{name}", description: "d"}}\n{body}\n'


def agent(keys, name="helper"):
    return f"---\nname: {name}\ndescription: d\n{keys}\n---\nHelp.\n"


def held(repo, target="review", **options):
    return repo.permissions(target, **options)["capabilities"]


def statuses(repo, **options):
    found = repo.ok("list", "--format", "json", **options).json["workflows"]
    return {(x["path"], x["name"]): x["status"] for x in found if x["host"] == "claude"}


def approve_all(repo):
    repo.policy()
    repo.sign("ana", "--all")
    repo.commit()


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("", EVERYTHING),
        ("tools: Read, Grep", ["read"]),
        ("tools:\n  - Read\n  - WebFetch", ["read", "web"]),
        ("tools: Read, Bash(git diff:*)", ["read", "write", "execute"]),
        ("tools: Read, mcp__github__search", ["read", "mcp", "mcp-by-name"]),
        ("tools: Read, Bash\ndisallowedTools: Bash", ["read"]),
        ("tools: Read, Bash\ndisallowedTools: Bash(rm:*)", ["read", "write", "execute"]),
        ("tools: Read, Task(a, b)", ["read"]),
        ("tools: Read(x, Bash, Grep(y)", ["read", "write", "execute"]),
        ("tools: Read, Mystery", EVERYTHING),
        ("disallowedTools: Write, Edit", EVERYTHING),
        ("disallowedTools: mcp__*", ["read", "web", "write", "execute"]),
        ("tools: Grep\nmemory: project", ["read", "write"]),
        ("tools: Read\npermissionMode: bypassPermissions", ["read", "unattended"]),
        ("tools: Read\nhooks: {Stop: [{hooks: [{command: x}]}]}", ["read", "host-process"]),
        ("tools: Read\nmcpServers: [github]", ["read", "mcp", "mcp-by-name"]),
        (
            "tools: Read\nmcpServers: [{a: {command: x}}]",
            ["read", "mcp", "mcp-by-name", "host-process"],
        ),
        ("tools: Read\ncolor: a: b", EVERYTHING),
        ("tools: Read\ntools: Grep", EVERYTHING),
        ("color: a: b\nhooks: x", [*EVERYTHING, "host-process"]),
    ],
)
def test_definitions(repo, keys, expected):
    repo.write(FILE, script())
    repo.write(".claude/agents/deep/any-name.md", agent(keys))
    assert held(repo) == expected


def test_files_as_windows_saves_them(repo):
    repo.write(FILE, "\ufeff" + script().replace("\n", "\r\n"))
    repo.write(".claude/agents/a.md", agent("tools: Read").replace("\n", "\r\n"))
    assert held(repo) == ["read"]


def test_explore_keeps_its_shell_and_options_restrict_nothing(repo):
    repo.write(FILE, script('await agent("p", {agentType: "Explore", tools: ["Read"]})'))
    approve_all(repo)
    assert "execute" in held(repo)
    assert repo.check().rules(None) == ["ignored-option"]


def test_of_two_definitions_in_one_folder_either_may_apply(repo):
    repo.write(FILE, script())
    repo.write(".claude/agents/a.md", agent("tools: Read"))
    approve_all(repo)
    repo.write(".claude/agents/z/b.md", agent("tools: Bash"))
    assert repo.errors() == ["permission-expansion"]


def test_a_nested_definition_widens_a_workflow_above_it(repo):
    repo.write(FILE, script())
    repo.write(".claude/agents/a.md", agent("tools: Read"))
    approve_all(repo)
    repo.write("pkg/.claude/agents/a.md", agent("tools: Bash"))
    assert repo.errors() == ["permission-expansion"]
    assert (held(repo), "execute" in held(repo, cwd="pkg")) == (["read"], True)


def test_the_nearest_folder_wins_and_each_is_governed(repo):
    nested, config = f"pkg/{FILE}", repo.home / "config"
    repo.write(FILE, script())
    repo.write(nested, script('await agent("Other.")'))
    repo.at(config).write("workflows/mine.js", script())
    found = statuses(repo, cwd="pkg", env={"CLAUDE_CONFIG_DIR": str(config)})
    paths = (nested, FILE, f"{config}/workflows/mine.js")
    assert [found[path, "review"] for path in paths] == ["active", "shadowed", "shadowed"]
    approve_all(repo)
    assert repo.errors() == []
    repo.append(nested, 'await agent("More.")')
    assert repo.errors() == ["permission-expansion"]
    assert repo.wfgov("verify").code == 1


def test_names_helpers_and_modules(repo):
    repo.write(".claude/workflows/other.js", script())
    repo.write(".claude/workflows/lib.js", "export function helper() {}\n")
    repo.write(".claude/workflows/README.md", "Notes")
    approve_all(repo)
    assert repo.errors() == []
    assert "name-differs" in repo.check().rules("warning")
    repo.write(".claude/workflows/extra.mjs", script(name="extra"))
    assert statuses(repo)[".claude/workflows/extra.mjs", "extra"] == "may-run"
    assert repo.errors() == ["permission-expansion"]


@pytest.mark.parametrize(
    ("path", "content", "rule"),
    [
        ("twin.js", script(), "duplicate-name"),
        ("deep-research.js", script(name="deep-research"), "shadowed-workflow"),
        ("big.js", script("//" + "x" * 524_288, "big"), "unloadable-workflow"),
    ],
    ids=["twin", "bundled", "big"],
)
def test_files_that_may_not_be_what_runs(repo, path, content, rule):
    repo.write(FILE, script())
    approve_all(repo)
    repo.write(f".claude/workflows/{path}", content)
    assert rule in repo.errors()


def test_a_module_cannot_hide_behind_its_namesake(repo):
    repo.write(FILE, script())
    approve_all(repo)
    repo.write(FILE.replace(".js", ".mjs"), script('await agent("Other.")'))
    assert repo.errors() == ["permission-expansion"]


def test_a_link_is_followed_and_reported(repo):
    repo.write("elsewhere.js", script())
    (repo.root / FILE).parent.mkdir(parents=True)
    (repo.root / FILE).symlink_to("../../elsewhere.js")
    repo.policy()
    assert held(repo) == EVERYTHING
    assert "linked-file" in repo.errors()


@pytest.mark.parametrize("call", ['"child"', '{scriptPath: ".claude/workflows/child.js"}'])
def test_a_child_is_part_of_the_revision(repo, call):
    repo.write(FILE, script(f"for (const x of [1, 2]) await workflow({call})"))
    repo.write(".claude/workflows/child.js", script(name="child"))
    repo.write(".claude/agents/a.md", agent("tools: Read"))
    found = repo.permissions()
    assert (found["capabilities"], found["max_calls"], found["exact"]) == (["read"], 2, True)
    approve_all(repo)
    repo.append(".claude/workflows/child.js", 'await agent("More.")')
    repo.sign("ana", "child")
    failing = {x["workflow"] for x in repo.check().json["findings"] if x["severity"] == "error"}
    assert failing == {"review"}


@pytest.mark.parametrize(
    ("child", "expected"),
    [
        # The result may be the very object that the child was given, which holds `first`.
        ("child", {"inner": ["first"], "kept": [], "last": ["first", "inner"]}),
        ("absent", {"step": ["args", "first", "last", "step"], "last": ["first", "step"]}),
    ],
)
def test_flows_pass_through_a_child(repo, child, expected):
    parent = f"""
        const first = await agent("Look.", {{label: "first"}})
        const result = await workflow("{child}", {{first}})
        await agent(`Sum up ${{result}}`, {{label: "last"}})"""
    body = 'await agent("Think.", {label: "kept"}); return agent(args.first, {label: "inner"})'
    repo.write(FILE, script(parent))
    repo.write(".claude/workflows/child.js", script(body, name="child"))
    found = {
        x["id"]: ["args"] * x["takes_args"] + sorted(x["takes_from"])
        for x in repo.permissions()["grants"]
    }
    assert found == {"first": [], **expected}


@pytest.mark.parametrize(
    ("ending", "expected"),
    [("log(args.list, x)", []), ("args.list.push(x)", ["inner"]), ("args.list = [x]", ["inner"])],
)
def test_what_a_child_writes_into_its_arguments_reaches_later_steps(repo, ending, expected):
    parent = """
        const given = JSON.parse(args.given)
        await agent(`Look at ${given.list[0]}`, {label: "first"})
        await workflow("child", given)
        await agent(`Sum up ${given.list[0]}`, {label: "last"})"""
    body = f'const x = await agent("Think.", {{label: "inner"}}); {ending}'
    repo.write(FILE, script(parent))
    repo.write(".claude/workflows/child.js", script(body, name="child"))
    found = {x["id"]: x["takes_from"] for x in repo.permissions()["grants"]}
    assert found == {"first": [], "inner": [], "last": expected}


@pytest.mark.parametrize(
    ("given", "child", "exact"),
    [
        ("options", 'args.agentType = "general-purpose"', False),
        ("{options}", "delete args.options.agentType", False),
        ("[options]", "Object.assign(args[0], {agentType: null})", False),
        ("options", "Object.defineProperty(args, 'agentType', {value: null})", False),
        ("options = {...options}", "args.agentType = null", False),
        ("options", "log(args.agentType)", True),
        ("{n: 1, list: [2]}", "args.n ??= 3", True),
    ],
)
def test_a_child_may_change_what_it_is_lent(repo, given, child, exact):
    parent = f"""
        let options = {{agentType: "Explore"}}
        await workflow("child", {given})
        await agent("Look.", options)"""
    repo.write(FILE, script(parent))
    repo.write(".claude/workflows/child.js", script(child, name="child"))
    assert repo.permissions()["exact"] is exact


@pytest.mark.parametrize("call", ['"absent"', "args.name", '{scriptPath: "/tmp/x.js"}'])
def test_a_child_out_of_sight_may_do_anything(repo, call):
    repo.write(FILE, script(f"await workflow({call})"))
    found = repo.permissions()
    assert (found["capabilities"], found["max_calls"], found["exact"]) == (EVERYTHING, None, False)


def test_a_published_plugin(repo):
    repo.write(
        "kit/.claude-plugin/plugin.json", json.dumps({"name": "kit", "workflows": "./flows"})
    )
    repo.write("kit/flows/review.js", script(TYPED.replace("helper", "kit:helper")))
    repo.write("kit/agents/helper.md", agent("tools: Read\npermissionMode: bypassPermissions"))
    assert held(repo, "kit:review") == ["read"]
    approve_all(repo)
    assert repo.errors() == []
    repo.write("kit/agents/helper.md", agent("tools: Edit"))
    assert repo.errors() == ["permission-expansion"]


def test_a_marketplace_entry_and_an_installed_plugin(repo):
    entries = {"plugins": [{"name": "kit", "source": "./plugins/kit"}]}
    repo.write(".claude-plugin/marketplace.json", json.dumps(entries))
    repo.write("plugins/kit/workflows/review.js", script())
    home, folder = repo.at(repo.home), repo.home / "cache/other"
    home.write("cache/other/workflows/a.js", script(name="a"))
    installs = {"plugins": {"other@market": [{"installPath": str(folder)}]}}
    home.write(".claude/plugins/installed_plugins.json", json.dumps(installs))
    assert {"kit:review", "other:a"} <= {name for _, name in statuses(repo)}


def test_workflows_of_other_hosts_do_not_load_the_javascript_parser(governed):
    result = governed.wfgov("check", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert (result.code, "tree_sitter" in result.err) == (0, False)


def test_a_helper_that_many_steps_share_is_reported_once(repo):
    helper = 'const ask = (label) => agent("Do not edit files.", {label})\n'
    repo.write(FILE, script(helper + 'await ask("a"); await ask("b"); await ask("c")'))
    approve_all(repo)
    assert [x["rule"] for x in repo.check().json["findings"]] == ["unenforced-read-only"]


@pytest.mark.parametrize("layout", ["linked", "dots", "entry", "ending"])
def test_no_layout_hides_a_workflow(governed, layout):
    manifest, path = {"name": "kit"}, "kit/workflows/x.js"
    if layout == "dots":
        manifest, path = manifest | {"workflows": "./..w"}, "..w/x.js"
    if layout == "entry":
        entries = {"plugins": [{"name": "kit", "source": "./kit", "workflows": "./other"}]}
        governed.write(".claude-plugin/marketplace.json", json.dumps(entries))
    folder = {"linked": "kit/m", "dots": ".claude-plugin"}.get(layout, "kit/.claude-plugin")
    governed.write(f"{folder}/plugin.json", json.dumps(manifest))
    governed.write(path.replace(".js", ".ts") if layout == "ending" else path, script(name="x"))
    if layout == "linked":
        (governed.root / "kit/.claude-plugin").symlink_to("m")
    governed.branch()
    governed.commit()
    assert "permission-expansion" in governed.errors("--base", "main", "--head", "change")


def test_the_advised_command_works_when_hosts_share_a_name(governed):
    governed.write(FILE, script())
    assert "wfgov sign claude:review" in governed.wfgov("check").out
    assert "Approved claude:review" in governed.sign("ana", "claude:review").out
    assert governed.errors() == []
