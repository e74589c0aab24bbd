"""`tighten` on Claude Code's scripts and definitions."""

import json
import re

import pytest

from tests.support import plugins
from tests.support.agents import HELPER, agent
from tests.support.scenario import js

SCRIPT, READER = ".claude/workflows/review.js", ".claude/agents/read-web.md"
TYPE = 'agentType: "read-web"'
USES_HELPER = 'await agent("Look.", { label: "a", agentType: "helper" });'


def tighten(repo, *args, name="review"):
    return repo.wfgov("tighten", name, "--to", "read-only", "--write", *args)


def files(repo):
    found = (x for x in repo.root.rglob("*") if x.is_file() and ".git" not in x.parts)
    return {x.relative_to(repo.root).as_posix(): x.read_bytes() for x in found}


def tightened(repo, body, *args):
    repo.write(SCRIPT, js(body))
    result = tighten(repo, *args)
    assert result.code == 0, result
    return repo.read(SCRIPT).partition("\n")[2].removesuffix("\n")


def refused(repo, *args, **options):
    before = files(repo)
    result = tighten(repo, *args, **options)
    assert result.code != 0, result
    assert files(repo) == before
    return " ".join(result.err.split())


# In these, «text» is what the edit adds, and ⟦text⟧ what it takes away.
EVERY_STEP = {
    "no options": 'await agent("Look é."«, { TYPE }»); log({ a: 1 });',
    "empty options": 'await agent("Look.", {« TYPE »}); log({ a: 1 });',
    "undefined": 'await agent("Look.", ⟦undefined⟧«{TYPE}»);',
    "a literal": 'await agent("Look.", { label: "a"«, TYPE» }); // why',
    "lines": 'await agent("Look.", {\n\tlabel: "a", // why\n«\tTYPE,\n»});',
    "lines with no last comma": 'await agent("Look.", {\n  label: "a"«,» // why\n«  TYPE\n»});',
    "arguments on lines": 'await agent(\n  "Look.",\n«  {TYPE},\n»);',
    "single quotes": "await agent('Look.', { label: 'a', phase: 'b'«, agentType: 'read-web'» });",
    "a spread": 'const o = { label: "a" }; await agent("Look.", { ...o«, TYPE» });',
    "built options, in a retry": (
        "const o = (label) => ({ label, schema: {}«, TYPE» });\n"
        'for (const x of args) (await agent("Look.", o("a"))) || (await agent("Again.", o("b")));'
    ),
    "a row": 'const o = { p: "Look." }; agent(o.p, «{ ...»o«, TYPE }»);',
    "a call that never runs": (
        'const n = 0; if (n) agent("Fix.", { label: "b" });\n'
        'await agent("Look.", { label: "a"«, TYPE» });'
    ),
    "a built-in type": 'await agent("Look.", { agentType: "⟦general-purpose⟧«read-web»" });',
    "Explore": 'await agent("Look.", { agentType: "⟦Explore⟧«read-only»" });',
    "a constant": 'const T = "⟦claude⟧«read-web»"; await agent("Look.", { agentType: T });',
    "a constant in a prompt": (
        'const T = "claude"; await agent(`Look as ${T}.`, { agentType: ⟦T⟧«"read-web"» });'
    ),
    "a table": (
        'for (const x of [{ p: "Look.", t: "⟦Explore⟧«read-only»" }, { p: "Think." }])\n'
        '  await agent(x.p, { agentType: x.t« || "read-web"» });'
    ),
    "a table that repeats a type": (
        'const rows = [{ p: "Look.", t: "⟦general-purpose⟧«read-web»" },\n'
        '  { p: "Think.", t: "⟦claude⟧«read-web»" }, { p: "Ask.", t: "⟦claude⟧«read-web»" }];\n'
        "const kept = rows.filter((x) => args.includes(x.p));\n"
        "await parallel(kept.map((x) => () => agent(x.p, { agentType: x.t })));"
    ),
    "a helper": (
        'const ask = (p, o) => agent(p, { «TYPE, »...o });\nawait ask("Look.");\n'
        'await ask("Think.", { agentType: "⟦Plan⟧«read-only»" });'
    ),
}
ONE_STEP = {
    "shared options": (
        'const o = { model: "m" };\nawait agent("Look.", { ...o, label: "a"«, TYPE» });\n'
        'await agent("Fix.", o);'
    ),
    "a shared builder": (
        "const o = (label) => ({ label });\n"
        'await agent("Look.", «{ ...»o("a")«, TYPE }»); await agent("Fix.", o("b"));'
    ),
    "a shared type": (
        'const T = "claude";\nawait agent("Look.", { label: "a", agentType: ⟦T⟧«"read-web"» });\n'
        'await agent("Fix.", { agentType: T });'
    ),
    "passed through": (
        "const ask = (p, o = {}) => agent(p, { effort: 'low', ...o });\n"
        'await ask("Look.", { label: "a"«, TYPE» });\nawait ask("Fix.");'
    ),
    "built by a helper": (
        "function ask(p, label, model«, agentType») {\n"
        "  return agent(p, { label, model«, agentType» });\n}\n"
        'await ask("Look.", "a"«, undefined, "read-web"»);\nawait ask("Fix.", "b", "m");'
    ),
    "two helpers and a panel": (
        "const ask = (p, label«, agentType») =>\n"
        "  parallel([() => agent(p, { label«, agentType» })]);\n"
        "const go = «(»x«, agentType)» => ask(`Do the task ${x}.`, x«, agentType»);\n"
        'await go("a"«, "read-web"»);\nawait go("b");'
    ),
    "a helper with a type": (
        "const ask = (p, label«, agentType») =>\n"
        '  agent(p, { label, agentType: «agentType ?? »"claude" });\n'
        'await ask("Look.", "a"«, "read-web"»);\nawait ask("Fix.", "b");'
    ),
}


@pytest.mark.parametrize("case", [*EVERY_STEP, *ONE_STEP])
def test_the_edit_is_small(repo, case):
    marked = (EVERY_STEP | ONE_STEP)[case].replace("TYPE", TYPE)
    before, after = (re.sub(f"(?s){x}|[«»⟦⟧]", "", marked) for x in ("«.*?»", "⟦.*?⟧"))
    assert tightened(repo, before, *["--step", "a"] * (case in ONE_STEP)) == after


def test_a_new_definition_can_answer_and_is_used_again(repo):
    tightened(repo, 'await agent("Look.", { schema: { type: "object" } });')
    assert "\ntools: Read, Grep, Glob, WebFetch, WebSearch, StructuredOutput\n" in repo.read(READER)
    repo.write(".claude/workflows/other.js", js('await agent("Think.")', "other"))
    assert tighten(repo, name="other").code == 0
    assert [x for x in files(repo) if "/agents/" in x] == [READER]


@pytest.mark.parametrize(
    ("path", "content"),
    [
        (READER, "Notes.\n"),
        (".claude/agents/READ-WEB.md", "Notes.\n"),
        (".claude/agents/deep/x.md", agent("", "read-web")),
        ("app/.claude/agents/x.md", agent("", "read-web")),
        ("~/.claude/agents/x.md", agent("", "read-web")),
        (".claude/workflows/other.js", js(f'agent("Go.", {{ {TYPE} }})', "other")),
    ],
)
def test_a_name_in_use_is_not_taken(repo, path, content):
    file = repo.write(path.replace("~", str(repo.home)), content)
    assert '"read-web-2"' in tightened(repo, 'await agent("Look.")')
    assert file.read_text() == content


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("tools: Read, Bash # few\nmodel: m", "tools: Read # few\nmodel: m"),
        ("tools: ['Edit', 'Grep']", "tools: ['Grep']"),
        ("tools:\n  - Bash\n  - Grep # few\n  - Edit", "tools:\n  - Grep # few\n---"),
        ("tools: >\n  Read,\n  Write\nmodel: m", "tools: Read\nmodel: m"),
        ("tools: Write", "tools: TodoWrite"),
        ("disallowedTools: WebFetch", "tools: Read, Grep, Glob, WebSearch, StructuredOutput\n"),
    ],
)
def test_a_definition_that_nothing_else_uses_is_edited(repo, before, after):
    repo.write(HELPER, agent(before, description="Für alle é"))
    assert tightened(repo, USES_HELPER) == USES_HELPER
    assert after in repo.read(HELPER)
    assert repo.read(HELPER).endswith("\n---\nHelp.\n")


@pytest.mark.parametrize(
    ("path", "content"),
    [
        (SCRIPT, js(f'{USES_HELPER}\nawait agent("Fix.", {{ agentType: "helper" }});')),
        (".claude/workflows/other.js", js(USES_HELPER, "other")),
        (".claude/commands/fix.md", "Have the helper agent fix it.\n"),
    ],
)
def test_a_shared_definition_is_copied(repo, path, content):
    repo.write(HELPER, shared := agent("model: m\ntools: Read, Edit"))
    repo.write(SCRIPT, js(USES_HELPER))
    repo.write(path, content)
    assert tighten(repo, "--step", "a").code == 0
    assert repo.read(HELPER) == shared
    copy = repo.read(".claude/agents/helper-read-only.md")
    assert copy == agent("model: m\ntools: Read", "helper-read-only")
    assert '"a", agentType: "helper-read-only"' in repo.read(SCRIPT)


def test_a_step_that_loses_its_shell_can_still_write(repo):
    repo.write(HELPER, agent("tools:\n- Read\n- Bash"))
    repo.write(SCRIPT, js(USES_HELPER))
    repo.ok("tighten", "review", "--to", "read-write", "--write")
    assert repo.read(HELPER) == agent("tools:\n- Read\n- Write\n- Edit")


def test_a_definition_that_is_named_after_its_tools_keeps_them(repo):
    repo.write(SCRIPT, js('await agent("Look.")'))
    repo.ok("tighten", "review", "--to", "read-write", "--write")
    assert tighten(repo).code == 0
    assert TYPE in repo.read(SCRIPT)
    assert "Edit" in repo.read(".claude/agents/read-write-web.md")


def test_line_ends_are_kept(repo):
    body = f'{USES_HELPER}\nawait agent("Think.", {{\n  label: "b",\n}});'
    repo.write(SCRIPT, js(body).replace("\n", "\r\n").encode())
    repo.write(HELPER, agent("model: m").replace("\n", "\r\n").encode())
    assert tighten(repo).code == 0
    for content in (files(repo)[SCRIPT], files(repo)[HELPER]):
        assert content.count(b"\n") == content.count(b"\r\n")
    assert f"  {TYPE},\r\n".encode() in files(repo)[SCRIPT]


def test_a_plugin_gets_an_agent_of_its_own(repo):
    plugins.plugin(repo, "kit")
    repo.write(path := "kit/workflows/review.js", js('await agent("Look.")'))
    assert tighten(repo, name=path).code == 0
    assert 'agentType: "kit:read-web"' in repo.read(path)
    assert "\nname: read-web\n" in repo.read("kit/agents/read-web.md")


def test_a_nested_project_gets_the_definition(repo):
    repo.write(path := f"app/{SCRIPT}", js('await agent("Look.")'))
    result = tighten(repo, name=path)
    assert result.code == 0, result
    assert f"app/{READER}" in files(repo)


def test_a_child_is_edited_only_if_it_is_no_workflow_of_its_own(repo):
    repo.write("lib/child.js", js('await agent("Look.")', "child"))
    tightened(repo, 'await workflow({ scriptPath: "lib/child.js" })')
    assert TYPE in repo.read("lib/child.js")
    repo.write(".claude/workflows/child.js", js('await agent("Look.")', "child"))
    repo.write(SCRIPT, js('await workflow("child")'))
    assert ".claude/workflows/child.js:2: " in refused(repo)


@pytest.mark.parametrize(
    ("body", "keys", "said"),
    [
        ('const a = ["Look.", {}];\nagent(...a)', "", "review.js:3: .* no small edit"),
        ('agent("Look.", { agentType: args.type })', "", "review.js:2: .* fixed agentType"),
        ('agent("Look.", { agentType: "theirs" })', "", "review.js:2: .* theirs is not defined"),
        (USES_HELPER, "tools: Read\nmemory: project", "helper.md:5: .* memory gives helper more"),
        (USES_HELPER, "tools: Bash", "helper.md:4: .* add Read to its tools"),
        (USES_HELPER, "tools: Raed", "helper.md:4: .* no tool that wfgov knows"),
    ],
)
def test_what_cannot_be_edited_is_refused_with_its_line(repo, body, keys, said):
    repo.write(HELPER, agent(keys))
    repo.write(SCRIPT, js(body))
    assert re.search(said, refused(repo))


def record(repo, **used):
    """A finished run of the script, in which the step of each label used these tools."""
    session = repo.home / ".claude/projects" / re.sub(r"[^A-Za-z0-9]", "-", str(repo.root)) / "s"
    rows = [{"type": "workflow_agent", "label": x, "agentId": x, "state": "done"} for x in used]
    summary = {"script": repo.read(SCRIPT), "agentCount": len(used), "workflowProgress": rows}
    repo.write(session / "workflows/wf_0123abcd-012.json", json.dumps(summary))
    for label, tools in used.items():
        calls = [{"type": "tool_use", "id": x, "name": x} for x in tools]
        transcript = session / f"subagents/workflows/wf_0123abcd-012/agent-{label}.jsonl"
        repo.write(transcript, json.dumps({"message": {"content": calls}}))


def test_recorded_runs_leave_each_step_what_it_used(repo):
    steps = ("look", "fix", "ask", "skilled", "unseen")
    calls = "".join(f'await ask("{x}");\n' for x in steps)
    repo.write(
        SCRIPT, js(f"const ask = (label) => agent(`Now ${{label}}.`, {{ label }});\n{calls}")
    )
    record(repo, look=["Grep"], fix=["Read", "Edit"], ask=["mcp__docs__find"], skilled=["Skill"])
    repo.ok("tighten", "review", "--write")
    held = {x["label"]: set(x["capabilities"]) for x in repo.permissions()["grants"]}
    assert (held["look"], held["fix"]) == ({"read"}, {"read", "write"})
    assert "execute" in held["unseen"]
    assert "Glob, mcp__docs__find, Structured" in repo.read(".claude/agents/read-mcp.md")
    assert "Glob, Skill, Structured" in repo.read(".claude/agents/read-write-run.md")


@pytest.mark.parametrize(
    ("other", "helps"),
    [
        ('agent("Fix.", { agentType: "theirs" })', True),
        ('agent("Fix.", { agentType: args.type })', False),
        ('workflow("theirs")', False),
    ],
)
def test_step_is_advised_only_where_it_helps(repo, other, helps):
    repo.write(SCRIPT, js(f'await agent("Look.", {{ label: "a" }});\nawait {other};'))
    assert ("--step" in refused(repo)) == helps
    result = tighten(repo, "--step", "a")
    assert (result.code == 0, "--step" in result.err) == (helps, False), result


def test_what_stops_every_step_is_said_as_such(repo):
    repo.write(SCRIPT, js('await agent("Look.", { label: "a" });\nawait workflow("theirs");'))
    said = refused(repo)
    assert ("review.js:3: " in said, "agentType" in said) == (True, False)
    assert refused(repo, "--step", "a") == said

    repo.write(".claude/workflows/parent.js", js('await workflow("review")', "parent"))
    repo.write(SCRIPT, js('await agent("Look.");\nawait agent("Sum up.");'))
    said = refused(repo)
    assert ("parent.js" in said, "--step" in said) == (True, False)
