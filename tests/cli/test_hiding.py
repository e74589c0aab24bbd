"""Nothing hides where a host looks, and an old fault does not fail a new change."""

import hashlib
import json

import pytest

from tests.support.launches import gate
from tests.support.scenario import definition, js, script, step

SCRIPT = ".claude/workflows/review.js"
POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'a' * 64}\nsize 100\n"
MANIFEST = "plugins/pl/.claude-plugin/plugin.json"
MARKET = {".claude-plugin/marketplace.json": '{"plugins": [{"name": "pl", "source": "./pl"}]}'}
LFS = {".gitattributes": "x.* filter=lfs\n"}
SUBMODULE = ("160000", "1" * 40)


def link(target):
    return "120000", target


def commit(repo, files):
    """Commit files straight to the index, so that no attribute and no checkout has a say."""
    for path, content in files.items():
        mode, content = content if isinstance(content, tuple) else ("100644", content)
        if mode != "160000":
            blob = repo.at(repo.home).write("blob", content)
            content = repo.git("hash-object", "-w", "--no-filters", blob)
        repo.git("update-index", "--add", "--replace", "--cacheinfo", f"{mode},{content},{path}")
    staged = faults(repo, "--staged")
    repo.git("commit", "-qm", "Change")
    return staged


def faults(repo, *args):
    found = repo.check(*(args or ("--base", "HEAD~", "--head", "HEAD"))).json["findings"]
    rules = "linked-file", "special-file", "unloadable-workflow"
    assert "hunter2" not in json.dumps(found)
    return [(x["severity"], x["rule"], x["path"]) for x in found if x["rule"] in rules]


def rewritten(path):
    return {**LFS, path: POINTER}, "special-file", path


def linked(path, what=SUBMODULE, more=None):
    return {**(more or {}), path: what}, "linked-file", path


def unloadable(path, content):
    return {path: content}, "unloadable-workflow", path


HIDDEN = [
    rewritten(".claude/workflows/x.js"),
    rewritten("app/.claude/agents/x.md"),
    rewritten(".claude/skills/s/x.js"),
    rewritten(".grok/workflows/x.rhai"),
    rewritten(".grok/roles/x.toml"),
    rewritten(".pi/taskflows/x.json"),
    ({**MARKET, **LFS, "pl/agents/x.md": POINTER}, "special-file", "pl/agents/x.md"),
    linked(".claude/workflows/sub"),
    linked(".grok/workflows/sub"),
    linked(".pi/taskflows/flows/sub"),
    linked(".claude-flow/teams/sub"),
    linked("app/.claude"),
    linked("pl", more=MARKET),
    linked("pl", link("real"), {**MARKET, "real/README.md": "Text"}),
    linked(".claude/skills/s", link("../../../outside")),
    linked(".claude/skills/s", link("../../node_modules/s")),
    linked("lib", more={".claude/skills/s": link("../../lib/s")}),
    linked(".grok/workflows", link("../real"), {"real/a.rhai": script("", "a")}),
    unloadable(SCRIPT, js("").encode("utf-16")),
    unloadable(SCRIPT, js("").encode("utf-16-be")),
    unloadable(SCRIPT, js("export const x = 1;")),
    unloadable(".claude/skills/s/run.js", js("await agent('x')").encode("utf-16")),
    unloadable(".claude/agents/a.md", definition().encode("utf-16")),
    unloadable(".grok/workflows/review.rhai", script("").encode("utf-32")),
    rewritten(".grok/hooks/x.json"),
    rewritten(".claude/commands/x.md"),
    linked(".claude/plugins/pl"),
    linked(".mcp.json", link("/etc/mcp.json")),
    linked(".grok/hooks", link("../../hooks")),
    unloadable(".claude/settings.json", '{\n"env": {"A": "hunter2"},,\n}'),
    unloadable(".mcp.json", "{}".encode("utf-16")),
    unloadable(".claude/skills/s/SKILL.md", definition().encode("utf-16")),
    unloadable(MANIFEST, '{"name": "pl",}'),
]


@pytest.mark.parametrize(("files", "rule", "path"), HIDDEN, ids=[x[2] for x in HIDDEN])
def test_a_cause_is_one_error_and_then_a_warning(repo, files, rule, path):
    repo.commit()
    assert commit(repo, files) == faults(repo) == [("error", rule, path)]
    assert set(commit(repo, {"README.md": "Hello"})) <= {("warning", rule, path)}
    assert faults(repo) == [("warning", rule, path)]


def test_ordinary_links_submodules_and_large_files_are_silent(repo):
    repo.commit()
    files = {
        **LFS,
        "vendor/lib": SUBMODULE,
        "x.png": POINTER,
        ".agents/skills/s/SKILL.md": definition(),
        ".agents/skills/s/x.png": POINTER,
        ".agents/skills/s/rule.js": "export const meta = {type: 'problem'};\nexport default 1;",
        ".agents/skills/s/tool.rhai": "print(1);",
        ".claude/skills/s": link("../../.agents/skills/s"),
        ".claude/workflows/README.md": link("../../x.png"),
    }
    assert commit(repo, files) == faults(repo) == []


@pytest.mark.parametrize(
    ("old", "edit"),
    [
        ({SCRIPT: js("import 'a';")}, {SCRIPT: js("import 'a'; await agent('x');")}),
        ({SCRIPT: js("import 'a';")}, {".gitattributes": "*.js ident\n"}),
        ({SCRIPT: js(""), ".gitattributes": "*.js filter=a"}, {".gitattributes": "*.js filter=b"}),
        ({".claude/workflows/sub": SUBMODULE}, {".claude/workflows/sub": ("160000", "2" * 40)}),
        ({".grok/agents": link("/a")}, {".grok/agents": link("/b")}),
        ({".grok/agents": link("../a"), "a/x.md": "Text"}, {"a/y.md": definition()}),
        ({MANIFEST: "{"}, {MANIFEST: "{ "}),
    ],
)
def test_touching_an_old_fault_makes_it_an_error(repo, old, edit):
    repo.commit()
    commit(repo, old)
    assert [x[0] for x in commit(repo, edit) + faults(repo)] == ["error", "error"]


def in_lfs(text):
    pointer = POINTER.replace("a" * 64, hashlib.sha256(text.encode()).hexdigest())
    return "filter=lfs", pointer, text.encode()


def encoded(name, codec):
    return lambda text: (f"working-tree-encoding={name}", text, text.encode(codec))


def with_ident(text):
    return "ident", text, text.replace("$Id$", f"$Id: {'a' * 40} $").encode()


@pytest.mark.parametrize(
    "checkout", [in_lfs, encoded("UTF-16", "utf-16"), encoded("UTF-16LE-BOM", "utf-16"), with_ident]
)
@pytest.mark.parametrize(
    ("path", "text"),
    [
        (SCRIPT, js("await agent('$Id$ one')")),
        (".mcp.json", '{"mcpServers": {"s": {"command": "one", "args": ["$Id$"]}}}'),
    ],
    ids=["workflow", "set-up"],
)
def test_what_a_checkout_rewrote_is_untouched_until_it_is_edited(repo, checkout, path, text):
    attribute, stored, on_disk = checkout(text)
    repo.commit()
    commit(repo, {".gitattributes": f"{path} {attribute}\n", path: stored})
    repo.write(".gitattributes", f"{path} {attribute}\n")
    repo.write(path, on_disk)
    for base in ((), ("--base", "main")):
        found = repo.check(*base)
        assert (found.rules(), "special-file" in found.rules("warning")) == ([], True)
    repo.write(path, checkout(text.replace("one", "two"))[2])
    assert "special-file" in repo.errors()


def test_no_base_spares_nothing(folder):
    folder.write(SCRIPT, js("import 'a';"))
    assert folder.errors() == ["unloadable-workflow"]
    folder.git("init", "-q")
    folder.git("add", "--all")
    assert folder.errors() == folder.errors("--staged") == ["unloadable-workflow"]


def test_init_names_an_old_fault_which_lets_commits_pass_and_does_not_verify(repo):
    repo.write(SCRIPT, js("import 'a';"))
    repo.commit()
    assert f"{SCRIPT}: this file does not load" in repo.ok("init", "--yes").out
    repo.git("add", "--all")
    assert repo.errors("--staged") == []
    repo.commit()
    assert repo.wfgov("verify", "review").code == 1


@pytest.mark.parametrize(
    ("pin", "crosses"),
    [("vendor/lib/a.md", True), ("v*/*/a.md", True), ("vendor/**/*.md", True), ("*/a/b", False)],
)
def test_a_pin_must_not_cross_a_submodule(repo, pin, crosses):
    repo.adopt(top=f'pin = ["{pin}"]\npin_setup = true')
    found = commit(repo, {"vendor/lib": SUBMODULE})
    assert found == [("error", "linked-file", "vendor/lib")] * crosses
    (repo.root / "vendor/lib").mkdir(parents=True)
    repo.trust_folder()
    assert repo.wfgov("verify", "review").code == crosses


def test_a_workflow_that_runs_unread_is_never_spared(repo):
    repo.adopt(top='pin = ["big"]')
    repo.write("big", bytes(17 << 20))
    repo.commit()
    assert repo.errors() == ["unloadable-workflow"]


CARRIED = [
    (".claude/skills/s/run.js", js("await agent('x')"), "s/run", {}),
    ("pl/skills/s/lib/run.mjs", js("await agent('x')"), "s/lib/run", MARKET),
    (".agents/skills/s/run.rhai", script(step()), "s/run", {}),
    ("tools/run.js", js("await agent('x')"), "run", {"tools/package.json": '{"name": "p"}'}),
    ("tools/run.rhai", script(step()), "run", {"tools/helper.js": "export const x = 1;"}),
]


@pytest.mark.parametrize(("path", "text", "name", "more"), CARRIED, ids=[x[0] for x in CARRIED])
def test_a_script_in_a_skill_or_included_is_governed(repo, path, text, name, more):
    for file, content in more.items():
        repo.write(file, content)
    repo.adopt(top='include = ["tools"]')
    repo.write(path, text)
    assert repo.errors() == ["permission-expansion"]
    assert any(path in x and "may-run" in x for x in repo.ok("list").out.splitlines())
    assert repo.wfgov("verify", path).code == 1
    repo.sign("ana", name)
    assert "name-differs" not in repo.check().rules(None)
    assert repo.errors() == []
    repo.commit()
    for target in (name, path):
        repo.ok("verify", target)
        assert repo.ok("show", target, "--format", "json").json["workflows"][0]["name"] == name
    assert path in repo.ok("audit", "--format", "json").out


@pytest.mark.parametrize(
    ("path", "other", "broken"),
    [
        ("tools/a.json", "[1]", '{"phases": []}'),
        ("tools/team.json", '{"people": []}', '{"members": 1}'),
        ("tools/a.rhai", "fn one() { 1 }", script("agent(;")),
        ("tools/a.js", "export const meta = {type: 'problem'};", js("agent(;")),
    ],
    ids=["taskflow", "ruflo", "grok", "claude"],
)
def test_include_leaves_alone_what_is_not_meant_as_a_workflow(repo, path, other, broken):
    repo.adopt(top='include = ["tools"]')
    repo.write(path, other)
    assert repo.errors() == []
    repo.write(path, broken)
    assert repo.errors() == ["unloadable-workflow"]


def test_the_gate_knows_a_skills_script_by_its_path_only(repo):
    path = ".claude/skills/s/run.js"
    repo.adopt()
    repo.write(path, js("await agent('x')", "debate"))

    def asks(**given):
        call = {"hook_event_name": "PreToolUse", "tool_name": "Workflow", "tool_input": given}
        return gate(repo, call | {"cwd": str(repo.root), "session_id": "s"}, "claude")[0] == "ask"

    assert asks(scriptPath=path)
    repo.sign("ana", path)
    assert not asks(scriptPath=path)
    assert asks(name="debate")
    assert asks(name="s/run")


def test_a_change_cannot_drop_include_for_itself(repo):
    repo.adopt(top='include = ["tools"]')
    repo.policy()
    repo.sign_policy()
    repo.write("tools/run.js", js("await agent('x')"))
    assert repo.errors() == ["permission-expansion"]


@pytest.mark.parametrize(
    ("source", "inside"),
    [
        ({"source": "github", "repo": "acme/app"}, ""),
        ({"source": "git-subdir", "url": "https://example.com/acme/app.git", "path": "p"}, "p/"),
    ],
)
def test_a_marketplace_may_name_its_own_repository(repo, source, inside):
    entries = [
        {"name": "other", "source": source | {"repo": "x/y"}},
        {"name": "own", "source": source},
    ]
    market = {"owner": {"name": "Acme"}, "plugins": entries}
    repo.write(".claude-plugin/marketplace.json", json.dumps(market))
    repo.commit()
    repo.write(f"{inside}workflows/review.js", js("await agent('x')"))
    assert [x["workflow"] for x in repo.check().json["findings"] if x["severity"] == "error"] == [
        "own:review"
    ]


def test_a_folder_called_workflows_does_not_make_a_strangers_plugin_this_one(repo):
    entry = {"name": "other", "source": {"source": "github", "repo": "x/y"}}
    market = {"owner": {"name": "Acme"}, "plugins": [entry]}
    repo.write(".claude-plugin/marketplace.json", json.dumps(market))
    repo.write("workflows/release.md", "Steps")
    repo.commit()
    repo.write("hooks/hooks.json", "Not JSON, and not a plugin's")
    assert repo.errors() == []
    assert "other:" not in repo.ok("list").out
    repo.write("workflows/review.js", js("await agent('x')"))
    assert "permission-expansion" in repo.errors()


def test_no_workflows_checked_names_what_looks_like_one(repo):
    repo.write("tools/run.js", js("await agent('x')"))
    repo.write("package.json", '{"name": "p"}')
    repo.commit()
    (note,) = (x for x in repo.check().json["notes"] if "include" in x)
    assert "tools/run.js" in note
    assert "package.json" not in note


@pytest.mark.parametrize("text", ["const helper = 1;", js("await agent('x')", "renamed")])
def test_the_audit_calls_no_file_deleted_while_it_exists(repo, text):
    def review():
        audited = repo.ok("audit", "--format", "json").json
        return next(x for x in audited["workflows"] if x["name"] == "review")

    for content in (js("await agent('x')"), text):
        repo.write(SCRIPT, content)
        repo.commit()
    found = review()
    assert (found["deleted"], [x["kind"] for x in found["events"]]) == (False, ["unloadable"])
    (repo.root / SCRIPT).unlink()
    repo.commit()
    assert review()["deleted"]
