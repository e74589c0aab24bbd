"""What the files of a set-up grant and restrict, and which edits to them gain something."""

import json
import pickle
import random

import pytest

from tests.support.memory import MemoryTree
from wfgov.hosts.setup import markdown
from wfgov.hosts.setup.reading import read_setup
from wfgov.model.setup.diff import compare_setups

SHARED, LOCAL = ".claude/settings.json", ".claude/settings.local.json"
SKILL, AGENT = ".claude/skills/s/SKILL.md", ".claude/agents/a.md"
CONFIG, MARKET = ".grok/config.toml", ".claude-plugin/marketplace.json"
MANIFEST = "p/.claude-plugin/plugin.json"
GROK = {".grok/workflows/w.rhai": ""}
DENY = {"permissions": {"deny": ["Bash(rm:*)"]}}
SECRET = "s3cr3t-value-0123"


def read(files):
    def encoded(x):
        return x if isinstance(x, bytes) else (x if isinstance(x, str) else json.dumps(x)).encode()

    return read_setup(MemoryTree({path: encoded(x) for path, x in files.items() if x is not None}))


def said(files):
    return sorted(f"{x.kind} {x.value}" for x in read(files).powers)


def gains(old, change):
    return [x for x in compare_setups(read(old), read(old | change)) if x.is_gain]


def hooks(event="PreToolUse", command="true", **more):
    return {"hooks": {event: [{"hooks": [{"type": "command", "command": command, **more}]}]}}


def matter(keys, body="Text."):
    return f"---\nname: s\n{keys}\n---\n{body}\n"


def entry(**keys):
    return {MARKET: {"name": "m", "plugins": [{"name": "p", "source": "./p", **keys}]}}


SERVER = {"docs": {"command": "docs"}}
GUARD = f"hooks: {json.dumps(hooks()['hooks'])}"
GUARDED_SKILL = {SKILL: matter(GUARD.replace("true", "sh g.sh")), "g.sh": ""}
PLUGIN = {MANIFEST: {"name": "p"}}
GUARDING_PLUGIN = PLUGIN | {"p/hooks/hooks.json": hooks()}


@pytest.mark.parametrize(
    ("files", "powers"),
    [
        ({SHARED: {"$schema": "x", "model": "opus", "disableAllHooks": False}}, []),
        ({SHARED: {"permissions": {"defaultMode": "default", "allow": []}}}, []),
        ({SHARED: {"permissions": {"later": 1}}}, ["unknown permissions.later"]),
        ({SHARED: {"permissions.deny": ["Read"]}}, ["unknown permissions.deny"]),
        ({"a/.Claude/Settings.JSON": DENY}, ["deny Bash(rm:*)"]),
        ({SHARED: '{"env": {"A": "1"}, "env": {"B": "1"}}'}, ["env B"]),
        ({SHARED: {"defaultMode": "auto"}}, ["mode auto"]),
        ({SHARED: {"statusLine": {"type": "command", "command": "x"}}}, ["command statusLine: x"]),
        ({"a/.mcp.json": SERVER}, ["server docs: docs"]),
        ({".claude/hooks/a.sh": "", ".claude/hooks/README.md": ""}, ["file .claude/hooks/a.sh"]),
        ({SKILL: matter("allowed-tools: Read Bash(a b,c)")}, ["allow Bash(a b,c)", "allow Read"]),
        ({".claude/commands/a/b.md": "Now: !`git status`"}, ["command git status"]),
        ({".claude/skills/s/notes.md": "Now: !`git status`"}, []),
        ({SKILL: matter("argument-hint: [a] [b]\ndisallowed-tools: Edit")}, ["deny Edit"]),
        ({SKILL: matter('"allowed-\\x74ools": Bash')}, ["allow Bash"]),
        ({SKILL: matter("allowed-tools: Bash---x")}, ["allow Bash", "allow Bash---x"]),
        ({AGENT: matter("mcpServers:\n- docs:\n    command: x")}, ["server docs: x"]),
        ({".envrc": "x", ".cursor/mcp.json": SERVER, ".claude/plugins/p/bin/x": ""}, []),
        (GROK | {".envrc": "x"}, ["command source .envrc", "file .envrc"]),
        (GROK | {".cursor/mcp.json": {"mcpServers": SERVER}}, ["server docs: docs"]),
        ({".grok/lsp.json": SERVER}, ["language-server docs: docs"]),
        ({".grok/hooks/a.json": hooks("Stop")}, ["hook Stop: true"]),
        ({CONFIG: '[ui]\ntheme = "x"\n[mcp_servers.a]\ncommand = "a"\nenabled = false'}, []),
        (
            {CONFIG: '[[permission.rules]]\naction = "deny"\ntool = "bash"\npattern = "rm *"'},
            ["deny Bash(rm *)"],
        ),
        (
            {CONFIG: '[plugins]\npaths = ["p"]', "p/plugin.json": {"lspServers": SERVER}},
            ["language-server docs: docs", "plugin p", "plugin p: p"],
        ),
        (PLUGIN | {"p/bin/tool": "", "p/settings.json": DENY}, ["file p/bin/tool"]),
        ({MANIFEST: {"hooks": "./h.json"}, "p/h.json": hooks("Stop")}, ["hook Stop: true"]),
        ({MANIFEST: hooks("Stop")}, ["hook Stop: true"]),
        ({MANIFEST: {"commands": ["./x.md"]}, "p/x.md": "!`ls`"}, ["command ls"]),
        (
            PLUGIN | {"p/monitors/monitors.json": [{"name": "m", "command": "tail"}]},
            ["command monitor m: tail"],
        ),
        (
            PLUGIN | {"p/hooks/hooks.json": {"modules": ["../m.js"]}, "p/m.js": ""},
            ["file p/m.js", "hook mod: ../m.js"],
        ),
        (entry(mcpServers=SERVER), ["plugin p: ./p", "server docs: docs"]),
        ({".claude/skills/p/.claude-plugin/plugin.json": {}}, ["plugin p: .claude/skills/p"]),
    ],
)
def test_powers(files, powers):
    assert said(files) == powers


BYPASS = {"permissions": {"defaultMode": "bypassPermissions"}}
ENABLED = {SHARED: {"enabledPlugins": {"p@m": True}}}
RULES = '[permission]\nrules = [{ action = "deny", tool = "bash" }]\n'


@pytest.mark.parametrize(
    ("old", "change"),
    [
        ({SHARED: BYPASS, LOCAL: {"permissions": {"defaultMode": "default"}}}, {LOCAL: None}),
        ({SHARED: {"env": {"A": "1"}}, LOCAL: {"env": {"A": "2"}}}, {LOCAL: None}),
        ({SHARED: {"sandbox": {"enabled": True}}}, {LOCAL: {"sandbox": {"enabled": False}}}),
        ({SHARED: {"disableWorkflows": True}}, {LOCAL: {"disableWorkflows": False}}),
        # Each of these may make a host skip the file.
        ({SHARED: DENY}, {SHARED: "\ufeff" + json.dumps(DENY)}),
        ({SHARED: DENY}, {SHARED: json.dumps(DENY) + " // why"}),
        ({SHARED: DENY}, {SHARED: DENY | {"model": 5}}),
        ({SHARED: DENY}, {SHARED: DENY | {"env": None}}),
        ({SHARED: DENY}, {SHARED: None, ".claude/Settings.json": DENY}),
        ({SHARED: DENY}, {SHARED: None, ".Claude/settings.json": DENY}),
        ({SHARED: DENY}, {SHARED: None, CONFIG: '[permission]\ndeny = ["Bash(rm:*)"]'}),
        ({CONFIG: RULES}, {CONFIG: RULES + "ask = []"}),
        ({SHARED: hooks()}, {SHARED: hooks(timeout=1)}),
        ({SHARED: hooks()}, {SHARED: hooks(args=[])}),
        ({SHARED: hooks()}, {SHARED: hooks(**{"async": True})}),
        ({SHARED: hooks(command="sh g.sh"), "g.sh": ""}, {"g.sh": None}),
        ({SHARED: {"env": {"BASH_ENV": "./e.sh"}}, "e.sh": ""}, {"e.sh": "x"}),
        ({".mcp.json": {"a": {"command": "node s.js", "cwd": "d"}}, "d/s.js": ""}, {"d/s.js": "x"}),
        ({SHARED: "{"}, {SHARED: "{ "}),
        ({SKILL: matter(GUARD)}, {SKILL: matter(f"stray text\n{GUARD}")}),
        ({SKILL: matter(GUARD)}, {SKILL: matter(f"description: a --- b\n{GUARD}")}),
        (
            {SKILL: matter("a: &t Read\nallowed-tools: *t")},
            {SKILL: matter("a: &t Bash\nallowed-tools: *t")},
        ),
        ({SKILL: matter("stray text")}, {SKILL: matter("stray text\nallowed-tools: Bash")}),
        (GUARDED_SKILL, {SKILL: None, ".claude/commands/s.md": GUARDED_SKILL[SKILL], "g.sh": None}),
        (GUARDING_PLUGIN | ENABLED, {SHARED: None}),
        (GUARDING_PLUGIN | ENABLED, {LOCAL: {"enabledPlugins": {"p@m": False}}}),
        (entry(source={"repo": "a/b"}), entry(source={"repo": "a/b"}, hooks="./h.json")),
    ],
)
def test_an_edit_gains(old, change):
    assert gains(old, change)


@pytest.mark.parametrize(
    ("old", "change"),
    [
        ({SHARED: DENY | hooks()}, {SHARED: None, LOCAL: json.dumps(hooks() | DENY, indent=4)}),
        ({SHARED: hooks("Stop")}, {SHARED: hooks("Stop", timeout=9, statusMessage="Wait")}),
        ({SHARED: hooks("Stop", "sh g.sh"), "g.sh": ""}, {SHARED: None, "g.sh": None}),
        (
            {SHARED: {"enabledMcpjsonServers": ["a", "b"]}},
            {SHARED: {"enabledMcpjsonServers": ["b"]}},
        ),
        (
            {".mcp.json": SERVER},
            {".mcp.json": {"docs": {"command": "docs", "type": "stdio", "env": {}}}},
        ),
        (GUARDED_SKILL, {SKILL: None, "g.sh": None}),
        (PLUGIN | ENABLED, {SHARED: {"enabledPlugins": {"p@m": False}}}),
        (PLUGIN | entry(), {MANIFEST: {"name": "p", "version": "2"}} | entry(description="New")),
        ({SKILL: matter(GUARD)}, {SKILL: matter(f"description: Use when: asked\n{GUARD}", "More")}),
        ({SKILL: matter(GUARD)}, {SKILL: matter(GUARD).replace("\n", "\r\n")}),
        (
            {AGENT: matter('description: a\n<example>\nuser: "b"\npermissionMode: auto')},
            {AGENT: matter('description: c\n<example>\nuser: "d"\npermissionMode: auto')},
        ),
    ],
)
def test_an_edit_gains_nothing(old, change):
    assert not gains(old, change)


@pytest.mark.parametrize(
    ("files", "risks"),
    [
        ({SHARED: BYPASS}, {"bypass"}),
        ({CONFIG: '[ui]\npermission_mode = "always-approve"'}, {"bypass"}),
        ({SKILL: matter("allowed-tools: Bash(python:*)")}, {"any-command"}),
        ({SHARED: {"disableAllHooks": True}}, {"gate-off"}),
        ({SHARED: {"env": {"WFGOV_POLICY": "x"}}}, {"gate-off"}),
        ({SHARED: hooks(command="python -P -m wfgov gate --host claude || exit 2")}, {"gate-off"}),
        ({".mcp.json": {"a": {"command": "npx", "args": ["a@latest"]}}}, {"floating"}),
        (entry(source={"source": "github", "repo": "a/b", "ref": "main"}), {"floating"}),
        (entry(source={"source": "github", "repo": "a/b", "sha": "a" * 40}), set()),
    ],
)
def test_risks(files, risks):
    assert {risk for power in read(files).powers for risk in power.risks} == risks


def test_each_power_is_at_its_line():
    files = {
        SHARED: json.dumps({"permissions": {"allow": ["Read", "Edit"]}}, indent=2),
        SKILL: matter("allowed-tools:\n  - Grep\n  - Bash(ls:*)", "\n!`date`"),
        CONFIG: '[permission]\ndeny = [\n  "Write",\n]',
    }
    lines = {power.value: power.line for power in read(files).powers}
    assert lines == {"Read": 4, "Edit": 5, "Grep": 4, "Bash(ls:*)": 5, "date": 8, "Write": 3}


def test_no_secret_is_kept():
    url = f"https://me:{SECRET}@example.com/a?key={SECRET}"
    servers = {
        "a": {"url": url, "headers": {"X": SECRET}},
        "b": {"command": "b", "env": {"A": SECRET}},
    }
    skill = matter(f"mcpServers: [{json.dumps(servers)}]", f"!`API_TOKEN={SECRET} sh x.sh`")
    settings = {
        "env": {"A": SECRET, "NODE_OPTIONS": f"--require $X/{SECRET}"},
        "later": SECRET,
        "extraKnownMarketplaces": {"m": {"source": {"source": "git", "url": url}}},
        "hooks": {"Stop": [{"hooks": [{"type": "http", "url": url}]}]},
    }
    files = {SHARED: settings, ".mcp.json": servers, SKILL: skill, AGENT: skill, "x.sh": ""}
    files |= {CONFIG: f"[a]\n{SECRET} = 1\n[a.{SECRET}]", ".envrc": f"export A={SECRET}"}
    setup = read(files)
    cached = [x.summary(skill.encode()) for x in (markdown.SKILL, markdown.DEFINITION)]
    assert SECRET.encode() not in pickle.dumps((setup, cached))
    assert "file x.sh" in said(files)
    assert [x.path for x in setup.unread] == [CONFIG]


def test_no_shape_of_a_file_raises():
    keys = """hooks PreToolUse matcher command args env url mcpServers permissions deny defaultMode
    sandbox enabled plugins source path name enabledPlugins extraKnownMarketplaces commands skills
    modules monitors settings userConfig default dependencies statusLine metadata cwd""".split()
    chance = random.Random(0)

    def value(depth):
        if depth and chance.random() < 0.7:
            items = {chance.choice(keys): value(depth - 1) for _ in range(chance.randint(0, 5))}
            return items if chance.random() < 0.7 else list(items.values())
        return chance.choice([None, True, False, 1, "", ".", "..", "/", "x", "a://b", "\0"])

    paths = [SHARED, LOCAL, MANIFEST, MARKET, ".mcp.json", ".grok/hooks/a.json"]
    for _ in range(60):
        files = {path: {key: value(4) for key in chance.sample(keys, 6)} for path in paths}
        files[AGENT] = files[SKILL] = f"---\n{json.dumps(files[SHARED])}\n---\n"
        assert not read(files).unread
