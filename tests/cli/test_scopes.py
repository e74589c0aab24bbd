"""A tool's scope, preloaded skills, observers, and definitions that are in doubt."""

import fnmatch
import random

import pytest

from tests.support.agents import HELPER, SCRIPTS, SKILL, agent
from tests.support.scenario import EVERYTHING
from wfgov import api
from wfgov.hosts.base import View
from wfgov.model.permissions.tool_rules import covers
from wfgov.tree.disk import DiskTree
from wfgov.workflows.changes import difference
from wfgov.workflows.revision import build

GUARD = "\nhooks: {PreToolUse: [{matcher: Bash, hooks: [{type: command, command: %s}]}]}"


@pytest.fixture
def revision(tmp_path_factory):
    def revision(files, host="claude"):
        root, (path, script) = tmp_path_factory.mktemp("project"), SCRIPTS[host]
        files = {path: script} | (files if isinstance(files, dict) else {HELPER: files})
        for name, text in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(text.encode())
        view = View(DiskTree(root, [".claude", ".grok", "pkg"]))
        return build(host, "review", path, files[path].encode(), view)

    return revision


@pytest.fixture
def compare(revision):
    def compare(old, new, host="claude"):
        return difference((host, "review"), revision(old, host), revision(new, host))

    return compare


@pytest.mark.parametrize(
    ("wide", "narrow"),
    [
        ("*", "Bash(git:*)"),
        ("Bash", "Bash(git:*)"),
        ("Bash(git:*)", "Bash(git diff:*)"),
        ("Bash(git *)", "Bash(git)"),
        ("Bash(git*)", "Bash(git:*)"),
        ("Edit(src/**)", "Edit(src/a/*.py)"),
        ("WebFetch", "WebFetch(domain:example.com)"),
        ("mcp__forge", "mcp__forge__get"),
        ("mcp__*", "mcp__forge__*"),
    ],
)
def test_a_rule_covers_a_narrower_one_and_not_the_other_way(wide, narrow):
    assert (covers(wide, narrow), covers(narrow, wide)) == (True, False)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Bash(git:*)", "Bash(gitk:*)"),
        ("Bash(git:*)", "Bash(git status && rm -rf .)"),
        ("Bash(git:*)", "PowerShell(git diff:*)"),
        ("Edit(src/**)", "Edit(src/../secret)"),
        ("Edit(/**)", "Edit(//etc/**)"),
        ("mcp__forge", "mcp__forge2__get"),
        ("WebFetch(domain:a.com)", "WebFetch(domain:a.com.b.com)"),
    ],
)
def test_rules_that_only_look_alike(one, other):
    assert not covers(one, other)
    assert not covers(other, one)


def test_what_a_covered_pattern_matches_the_wider_one_matches():
    def matches(pattern, command):
        bare = pattern.endswith(" *") and fnmatch.fnmatchcase(command, pattern[:-2])
        return bare or fnmatch.fnmatchcase(command, pattern)

    rng = random.Random(1)
    texts = ["".join(rng.choices("ab *", k=rng.randint(1, 4))) for _ in range(300)]
    commands = {x.replace("*", fill) for x in texts for fill in ("", "a", " b")}
    pairs = [(a, b) for a in {*texts} for b in {*texts} if covers(f"Bash({a})", f"Bash({b})")]
    assert len([pair for pair in pairs if pair[0] not in (pair[1], "*")]) > 50
    for wide, narrow in pairs:
        missed = [x for x in commands if matches(narrow, x) and not matches(wide, x)]
        assert not missed, (wide, narrow)


@pytest.mark.parametrize(
    ("narrow", "wide"),
    [
        ("tools: Bash(git diff:*)", "tools: Bash(git:*)"),
        ("tools: Bash(git:*)", "tools: Bash(git:*), Edit"),
        ("tools: Bash(git:*)", "tools: Bash(git:*), Monitor"),
        ("tools: Read(docs/**)", "tools: Read(docs/**), Grep"),
        ("tools: mcp__a__get", "tools: mcp__a__get, mcp__a__put"),
        ("tools: mcp__a", "tools: mcp__a\nmcpServers: [b]"),
        ("tools: Read, Bash, WebFetch, mcp__a", "color: red"),
        ("tools: Bash\ndisallowedTools: Bash(rm:*)", "tools: Bash"),
        ("disallowedTools: Bash(git:*)", "disallowedTools: Bash(git push:*)"),
        ("disallowedTools: mcp__a", "disallowedTools: mcp__a__put"),
        ("tools: Bash" + GUARD % "guard", "tools: Bash"),
        ("tools: Bash" + GUARD % "guard", "tools: Bash, Monitor" + GUARD % "guard"),
        ("tools: Read", "tools: Read, SendMessage"),
    ],
)
def test_a_wider_scope_is_an_expansion(compare, narrow, wide):
    assert compare(agent(narrow), agent(wide)).verdict == "expanded"
    if "hooks" not in narrow:
        assert compare(agent(wide), agent(narrow)).verdict == "narrowed"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("disallowedTools: Bash", "disallowedTools: '*'"),
        ("disallowedTools: mcp__a__put", "disallowedTools: mcp__a__p*"),
        ("disallowedTools: mcp__ab", "disallowedTools: mcp__a*"),
        ("tools: Read\nmcpServers: [a]", "tools: Read, mcp__a__put\nmcpServers: [a]"),
        ("color: red", "mcpServers: [a]"),
        ("mcpServers: [a]", "mcpServers: [a, b]"),
    ],
)
def test_what_the_host_is_not_known_to_do_proves_nothing(compare, old, new):
    assert compare(agent(old), agent(new)).verdict == "expanded"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("tools: Read", "tools: Read, Grep, Glob, TodoWrite"),
        ("tools: Bash", "tools: Bash, Edit"),
        ("tools: Bash(git:*), Read", "tools: [Read, 'Bash(git *)', 'Bash(git log:*)']"),
        ("tools: mcp__a", "tools: mcp__a__*"),
        ("tools: Read\ndisallowedTools: Bash", "tools: Read"),
    ],
)
def test_the_same_scope_in_other_words(compare, old, new):
    assert compare(agent(old), agent(new)).verdict == "unchanged"


def test_a_definition_in_another_folder_widens_the_scope_there(compare):
    old = {HELPER: agent("tools: Bash(git:*)")}
    assert compare(old, old | {f"pkg/{HELPER}": agent("tools: Bash")}).verdict == "expanded"


def test_one_of_two_definitions_does_not_hide_behind_the_other(compare):
    wide = {".claude/agents/other.md": agent("tools: Read, Bash")}
    old, new = (wide | {HELPER: agent(x)} for x in ("tools: Read", "tools: Read, Bash"))
    assert compare(old, new).verdict == "expanded"


@pytest.mark.parametrize("new", ["", GUARD % "other", GUARD.replace("Bash", "Edit") % "guard"])
@pytest.mark.parametrize("host", SCRIPTS)
def test_a_guard_that_is_lost_or_changed(compare, host, new):
    found = compare(agent("color: red" + GUARD % "guard"), agent("color: red" + new), host)
    assert "scope-widened" in {change.kind for change in found.changes}


def test_a_deny_list_alone_leaves_every_capability(revision):
    denied = "Bash, PowerShell, Monitor, Skill, Write, Edit, NotebookEdit, WebFetch, WebSearch"
    found = revision(agent(f"disallowedTools: {denied}"))
    assert found.permissions.capabilities == set(EVERYTHING)
    assert [x.rule for x in found.remarks] == ["void-tool-list"]


DOUBTFUL = [
    (agent("tools: Read, Grpe%s"), 4, "write Grep"),
    (agent("tools: [%s]"), 4, "list its tools"),
    ("\ufeff" + agent("tools: Read%s"), 1, "save it without one"),
    (agent("tools: Read%s", description="Looks: fast"), 3, "put it in quotes"),
    (agent("allowedTools: Read%s"), 4, "spell it tools"),
    (agent("tools: Grep\ntools: Read%s"), 1, ""),
]


@pytest.mark.parametrize("host", SCRIPTS)
@pytest.mark.parametrize(("text", "line", "fix"), DOUBTFUL[:5])
def test_a_definition_in_doubt_is_inexact_and_reported_once(revision, host, text, line, fix):
    found = revision(text % "", host)
    assert not any(grant.exact for grant in found.permissions.grants)
    (remark,) = found.remarks
    assert (remark.rule, remark.spot.path, remark.spot.line) == ("void-tool-list", HELPER, line)
    assert fix in remark.message


@pytest.mark.parametrize("text", [x[0] for x in DOUBTFUL])
def test_a_definition_in_doubt_hides_no_gain(compare, text):
    old = text % ""
    gains = [x for x in compare(old, text % ", Bash").changes if x.effect == "expanded"]
    assert [(x.kind, x.spot.path) for x in gains] == [("doubt", HELPER)]
    assert compare(old, agent("tools: Read, Bash")).verdict == "expanded"
    assert compare(old, agent("color: red")).verdict == "expanded"
    assert compare(old, old.replace("Help.", "Assist.")).verdict == "unchanged"


@pytest.mark.parametrize("text", [DOUBTFUL[at][0] for at in (0, 2, 3, 4)])
def test_mending_a_definition_narrows_it(compare, text):
    assert compare(text % "", agent("tools: Read, Grep")).verdict == "narrowed"


def test_grok_hides_no_gain_behind_a_void_list(compare):
    old = agent("tools: Read, Grpe")
    assert compare(old, agent("tools: Read, Bash"), "grok").verdict == "expanded"
    assert compare(old, agent("tools: Read, Grep"), "grok").verdict == "narrowed"


def test_a_type_out_of_sight_may_have_been_narrow(compare):
    path, script = SCRIPTS["claude"]
    assert compare({}, {path: script.replace('agentType: "helper"', "")}).verdict == "expanded"
    assert compare({}, {path: script.replace("Look.", "Look well.")}).verdict == "unchanged"
    assert compare({}, agent("tools: Read")).verdict == "narrowed"


@pytest.mark.parametrize(
    ("path", "keys", "body"),
    [
        (SKILL, "", "Today: !`date`"),
        (SKILL, "", "```!\ndate\n```"),
        (SKILL, "hooks: {Stop: [{hooks: [{command: x}]}]}", ""),
        (".claude/skills/other/SKILL.md", "", "!`date`"),
        (".claude/commands/notes.md", "", "!`date`"),
        (f"pkg/{SKILL}", "", "!`date`"),
    ],
)
def test_a_preloaded_skill_joins_the_revision(compare, path, keys, body):
    old = {HELPER: agent("tools: Read\nskills: [notes]"), path: agent("", "notes")}
    found = compare(old, old | {path: agent(keys, "notes", body=body)})
    assert (found.verdict, found.new.permissions.capabilities) == (
        "expanded",
        {"read", "host-process"},
    )
    assert path in dict(found.old.files)
    prose = compare(old, old | {path: agent("", "notes", body="Say hello!`quoted`")})
    assert (prose.verdict, prose.old.digest != prose.new.digest) == ("unchanged", True)


def test_grok_preloads_only_the_text_of_a_skill(revision):
    files = {HELPER: agent("skills: [notes]"), SKILL: agent("", "notes", body="!`date`")}
    found = revision(files, "grok")
    assert SKILL in dict(found.files)
    assert "host-process" not in found.permissions.capabilities


def test_observers_join_the_revision_and_the_grant(compare):
    watcher = ".claude/agents/watcher.md"
    old = {
        HELPER: agent("tools: Read\nobserver: watcher"),
        watcher: agent("tools: Read\nobserver: [helper]", "watcher"),
    }
    found = compare(old, old | {watcher: agent("tools: Edit", "watcher")})
    assert (found.verdict, found.new.permissions.capabilities) == ("expanded", {"read", "write"})
    assert watcher in dict(found.old.files)


def test_a_scope_is_shown(repo):
    repo.write(*SCRIPTS["claude"])
    keys = "tools: Read, Bash(git:*)\ndisallowedTools: Bash(git push:*)" + GUARD % "guard"
    repo.write(HELPER, agent(keys))
    assert "only Bash(git:*), Read; not Bash(git push:*); guarded" in repo.ok("show", "review").out
    (scope,) = repo.permissions()["grants"][0]["scopes"]
    assert (scope["tools"], scope["denied"]) == (["Bash(git:*)", "Read"], ["Bash(git push:*)"])
    (workflow,) = api.analyse(folder=repo.root).workflows
    assert workflow.permissions.grants[0].scopes[0].guards == tuple(scope["guards"]) != ()
