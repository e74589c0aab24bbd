"""What one step gains although the workflow, or the step at its widest, already had it."""

import pytest

from tests.support.agents import agent
from tests.support.differences import PATHS, READER, by_outlines, js
from tests.support.scenario import script
from wfgov.hosts.base import View
from wfgov.tree.disk import DiskTree
from wfgov.workflows.changes import difference
from wfgov.workflows.revision import build

TWO_TYPES = {
    "claude": js('agent("Fix.", {agentType: "a"}); agent("Check.", {agentType: "b"})'),
    "grok": script('agent("Fix.", #{agent_type: "a"}); agent("Check.", #{agent_type: "b"});', "t"),
}


@pytest.fixture
def judge(folder):
    """The verdict on two sets of files. Outlines must not accept an expansion."""
    folder.write(".claude/agents/reader.md", agent("tools: Read", "reader"))

    def revision(host, files):
        for path, text in files.items():
            folder.write(path, text)
        view = View(DiskTree(folder.root, [".claude", ".grok"]))
        return build(host, "t", PATHS[host], folder.read(PATHS[host]).encode(), view)

    def verdict(host, old, new):
        found = difference((host, "t"), revision(host, old), revision(host, new))
        assert found.verdict != "expanded" or by_outlines(found) == "expanded"
        return found.verdict

    return verdict


@pytest.fixture
def scripts(judge):
    def verdict(old, new, host="claude"):
        whole = js if host == "claude" else lambda body: script(body, "t")
        return judge(host, *({PATHS[host]: whole(body)} for body in (old, new)))

    return verdict


@pytest.fixture
def definitions(judge):
    def verdict(host, old, new, other="tools: Read"):
        files = {
            PATHS[host]: TWO_TYPES[host],
            ".claude/agents/a.md": agent(old, "a"),
            ".claude/agents/b.md": agent(other, "b"),
            ".claude/skills/s/SKILL.md": "---\nallowed-tools: Bash\n---\nWork.\n",
        }
        return judge(host, files, {".claude/agents/a.md": agent(new, "a")})

    return verdict


@pytest.mark.parametrize(
    ("host", "body", "isolation", "edits"),
    [
        (
            "claude",
            'await agent("Fix it", {isolation: %s})',
            'args.f ? "worktree" : undefined',
            ['!args.f ? "worktree" : undefined', "undefined", '"worktree"'],
        ),
        (
            "grok",
            'agent("Fix it", #{isolation_worktree: %s});',
            "if args.n > 1 { true } else { false }",
            ["if args.n > 5 { true } else { false }", "false", "true"],
        ),
    ],
)
def test_isolation_that_holds_in_some_calls(scripts, host, body, isolation, edits):
    old = body % isolation
    assert [scripts(old, body % x, host) for x in edits] == ["expanded", "expanded", "narrowed"]
    assert scripts(old, old.replace("Fix it", "Mend it"), host) == "unchanged"


HOOK = "hooks: {Stop: [{hooks: [{command: %s}]}]}"
SERVER = "mcpServers: [{db: {command: %s}}]"


@pytest.mark.parametrize(
    ("host", "old", "new"),
    [
        *((host, x % "mild", x % "wild") for host in TWO_TYPES for x in (HOOK, SERVER)),
        ("claude", "tools: Bash", "tools: Bash\nobserver: reader"),
        ("claude", "tools: Bash", "tools: Bash\nskills: s"),
        ("claude", "tools: Read", "tools: Read\nskills: elsewhere"),
    ],
)
def test_what_another_agent_already_starts(definitions, host, old, new):
    assert definitions(host, old, new, other=new) == "expanded"
    assert definitions(host, new, new + "\ncolor: red", other=old) == "unchanged"


@pytest.mark.parametrize(
    ("host", "old", "new", "back"),
    [
        ("claude", "plan", "default", "narrowed"),
        ("claude", "plan", "", "narrowed"),
        ("claude", "dontAsk", "default", "narrowed"),
        ("claude", "", "acceptEdits", "narrowed"),
        ("claude", "acceptEdits", "bypassPermissions", "expanded"),
        ("claude", "acceptEdits", "auto", "expanded"),
        ("claude", "plan", "dontAsk", "expanded"),
        ("claude", "default", "novel", "expanded"),
        ("grok", "plan", "", "narrowed"),
        ("grok", "dontAsk", "bypassPermissions", "narrowed"),
    ],
)
def test_permission_modes(definitions, host, old, new, back):
    old, new = (f"permissionMode: {x}" if x else "color: red" for x in (old, new))
    assert (definitions(host, old, new), definitions(host, new, old)) == ("expanded", back)


@pytest.mark.parametrize("name", ["Explore", "Plan", "claude-code-guide", "statusline-setup"])
def test_a_built_in_type_is_only_sure_to_read(scripts, name):
    call = 'await agent("Look.", {agentType: "%s"});'
    old = call % name
    for other in {"general-purpose", "Plan", "statusline-setup"} - {name}:
        assert scripts(old, call % other) == "expanded"
    assert scripts(old, call % "reader") == "narrowed"
    assert scripts(old, old.replace("Look.", "Look well.")) == "unchanged"
    rolled = "for (const p of ['Look.', 'See.']) " + old.replace('"Look."', "p")
    assert scripts(rolled, old + old.replace("Look.", "See.")) == "unchanged"


LONG = "Go through each of the files that this branch has changed, with great care, and then "


@pytest.mark.parametrize(
    ("old", "rows", "expected"),
    [
        (["Test it", "Test it", "Ship it"], ["Test it", "Ship it", "Ship it"], "expanded"),
        (["Fix it", "Audit logs"], ["Audit it", "Fix logs"], "expanded"),
        ([LONG + "fix it", LONG + "test it"], [LONG + "fix it", LONG + "test it"], "unchanged"),
    ],
)
def test_regrouping_goes_by_whole_prompts(scripts, old, rows, expected):
    calls = "".join(f"await agent({x!r});" for x in old)
    assert scripts(calls, f"for (const p of {rows}) await agent(p)") == expected


@pytest.mark.parametrize(
    "body",
    [
        f'await agent("Audit it", {READER}); await agent(%s)',
        f'await agent("Audit it", {READER}); await agent(args.f ? "Test it" : %s)',
        'await agent("Audit it", {isolation: "worktree"}); await agent(%s)',
        'await agent("Audit it", {agentType: args.a}); await agent(%s, {agentType: args.b})',
        'for (const r of [{p: "Audit it", t: args.a}, {p: %s, t: args.b}])'
        " agent(r.p, {agentType: r.t})",
    ],
)
def test_a_prompt_that_is_copied_to_a_wider_step(scripts, body):
    assert scripts(body % '"Fix it"', body % '"Audit it"') == "expanded"
    assert scripts(body % '"Fix it"', body % '"Fix it now"') == "unchanged"


def test_a_prompt_may_move_to_a_narrower_step_but_not_be_repeated_there(scripts):
    body = f'await agent("%s", {READER}); await agent("%s")'
    old = body % ("Audit it", "Fix it")
    assert scripts(old, body % ("Fix it", "Fix it")) == "expanded"
    assert scripts(old, f'await agent("Fix it", {READER})') == "narrowed"


BOTH = f"await agent(`Do ${{a}}`, {READER});\nawait agent(`Do ${{b}}`);"


@pytest.mark.parametrize(
    ("body", "one", "other"),
    [
        (f"await agent(args.at(%s), {READER}); await agent(args.at(%s));", "0", "1"),
        (f"await agent(args[%s], {READER}); await agent(args[%s]);", '"a b"', '"c d"'),
        ("const [%s, %s] = args;" + BOTH, "a", "b"),
        ("const {x: %s, y: %s} = args;" + BOTH, "a", "b"),
        ("const a = args.%s, b = args.%s;" + BOTH, "x", "y"),
        ("const a = `${args.%s}`, b = `${`${args.%s}`}`;" + BOTH, "x", "y"),
        ('const a = await agent("%s"), b = await agent("%s");' + BOTH, "Fetch it", "Plan it"),
        (
            f"const ro = p => agent(p, {READER}), rw = p => agent(p);\n"
            "await ro(\nargs.%s);\nawait rw(\nargs.%s);",
            "x",
            "y",
        ),
    ],
)
def test_unknown_prompts_that_are_swapped(scripts, body, one, other):
    old = body % (one, other)
    assert scripts(old, body % (other, one)) == "expanded"
    tidied = "// Two steps.\n" + old.replace("Do ", "Now do ").replace(", ", ",\n  ")
    assert scripts(old, f'log("Start"); {tidied}') == "unchanged"


def test_unknown_prompts_that_are_swapped_in_rhai(scripts):
    body = 'let a = args[%s]; let b = args[%s]; agent("Do " + a, #{capability_mode: "read-only"});'
    body += 'agent("Do " + b);'
    assert scripts(body % (0, 1), body % (1, 0), "grok") == "expanded"
    assert scripts(body % (0, 1), body.replace("Do ", "Now do ") % (0, 1), "grok") == "unchanged"
