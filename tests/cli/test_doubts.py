"""An edit is unchanged only if that is proved, for `check` and for `verify` alike."""

import json
import random
import shutil

import pytest

from tests.support.agents import HELPER, SCRIPTS, agent
from tests.support.differences import READER, by_outlines, js
from tests.support.launches import launch
from tests.support.scenario import FIXTURES, script, statement_in, step

EXPANSIONS = '[approval]\nrequire = "expansions"'


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ('agent("a"); agent("b")', 'for (const p of ["a", "b"]) agent(p)', "unchanged"),
        ('agent("a"); agent("b")', 'for (const p of ["a", "b", "b"]) agent(p)', "expanded"),
        ('agent("a"); agent("b")', 'for (const p of ["a", "c"]) agent(p)', "expanded"),
        (f'agent("a"); agent("b", {READER})', 'for (const p of ["a", "b"]) agent(p)', "expanded"),
        ('if (args) agent("a"); else agent("b")', 'agent(args ? "a" : "b")', "unchanged"),
        ('agent(args ? "a" : "b")', 'agent("a"); agent("b")', "expanded"),
        (
            f'agent(args ? "a" : "b"); agent("c", {READER})',
            f'agent("a"); if (args) agent("b"); else agent("c", {READER})',
            "expanded",
        ),
    ],
)
def test_calls_that_are_regrouped(edit, old, new, expected):
    assert edit("claude", js(old), js(new)).verdict == expected


def two(first, second, call="await agent(%s);\n"):
    return call % first + call % second


ASK = "const ask = (p, o) => agent(p, o);\n"
JOBS = 'parallel([#{ prompt: %s, capability_mode: "read-only" }, #{ label: "b", prompt: %s }]);'


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (two(f"args.a, {READER}", "args.b"), two("args.a", f"args.b, {READER}"), "expanded"),
        (two(f"args.a, {READER}", "args.b"), two(f"args.b, {READER}", "args.a"), "expanded"),
        (two(f"args.a, {READER}", "args.b"), two("args.b", f"args.a, {READER}"), "unchanged"),
        (
            two(
                '`Do ${args.a}`, {label: "r", agentType: "reader"}', '`Do ${args.b}`, {label: "w"}'
            ),
            two(
                '`Do ${args.a}`, {label: "w"}', '`Do ${args.b}`, {label: "r", agentType: "reader"}'
            ),
            "expanded",
        ),
        (
            ASK + two(f"args.a, {READER}", "args.b", "await ask(%s);\n"),
            ASK + two(f"args.b, {READER}", "args.a", "await ask(%s);\n"),
            "expanded",
        ),
        (
            "const {a, b} = args;\n" + two(f"a, {READER}", "b"),
            "const {a: x, b: y} = args;\n" + two(f"x, {READER}", "y"),
            "unchanged",
        ),
    ],
)
def test_steps_whose_prompts_are_unknown(edit, old, new, expected):
    found = edit("claude", js(old), js(new))
    assert found.verdict == by_outlines(found) == expected


BRANCHES = f'if (%s) await agent("Fix it", {READER}); else await agent("Fix it");'
LABELLED = two('"%s", {label: "a", agentType: "reader"}', '"%s", {label: "b"}')
LOOPED = 'await agent("Deploy"); for (const x of args.xs) await agent("%s");'


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (BRANCHES % "args.f", BRANCHES % "!args.f", "expanded"),
        (BRANCHES % "args.f", (BRANCHES % "args.f").replace("Fix it", "Fix it all"), "unchanged"),
        (two('"Fix"', '"Audit"'), two('"Fix"', '"Fix"'), "expanded"),
        (two('"Fix"', '"Audit"'), two('"Audit"', '"Fix"'), "unchanged"),
        (LOOPED % "Audit", LOOPED % "Deploy", "expanded"),
        (LABELLED % ("Audit", "Fix"), LABELLED % ("Fix.", "Audit."), "expanded"),
        (LABELLED % ("Audit.", "Fix."), LABELLED % ("Fix", " Audit "), "expanded"),
        (LABELLED % ("Audit", "Fix"), LABELLED % ("Audit.", "Fix."), "unchanged"),
    ],
)
def test_steps_that_share_or_trade_a_prompt(edit, old, new, expected):
    found = edit("claude", js(old), js(new))
    assert found.verdict == expected
    assert expected != "expanded" or by_outlines(found) == "expanded"


def test_jobs_whose_prompts_are_unknown(edit):
    old, new = (script(JOBS % x, "t") for x in (("args.a", "args.b"), ("args.b", "args.a")))
    assert edit("grok", old, new).verdict == "expanded"


def test_a_caller_decides_what_its_child_leaves_open(edit, folder):
    folder.write(".claude/workflows/child.js", js('await agent("p", {agentType: args.t})', "child"))
    old = js('await agent("Look."); await workflow("child", {t: "reader"})')
    assert edit("claude", old, old.replace('{t: "reader"}', "{}")).verdict == "expanded"
    assert edit("claude", old, old.replace("Look.", "Look well.")).verdict == "unchanged"


def test_a_workflow_that_is_out_of_sight_proves_nothing(edit):
    old = js('await workflow("theirs")')
    assert edit("claude", old, js('await workflow("others")')).verdict == "expanded"
    assert edit("claude", old, js(f"await agent(args.p, {READER})")).verdict == "expanded"
    assert edit("claude", old, js('log("Hello"); await workflow("theirs")')).verdict == "unchanged"


def flow(*phases, **top):
    return json.dumps({"name": "t", "phases": phases, **top}, indent=1)


MAP = {"id": "m", "type": "map", "agent": "critic", "over": "{args.few}", "task": "Look."}
MADE = {"id": "f", "type": "flow", "def": "{args.plan}"}
THEIRS = {"id": "a", "agent": "mine", "task": "Look."}


@pytest.mark.parametrize(
    ("old", "change", "expected"),
    [
        (MAP, {"task": "Look well."}, "unchanged"),
        (MAP, {"over": "{args.many}"}, "expanded"),
        (MAP, {"over": "[1, 2, 3]"}, "expanded"),
        (MADE, {"description": "Runs a plan."}, "unchanged"),
        (MADE, {"def": "{steps.model.output}"}, "expanded"),
        (THEIRS, {"task": "Look well."}, "unchanged"),
        (THEIRS, {"agent": "executor"}, "expanded"),
        (THEIRS, {"tools": ["bash"]}, "expanded"),
        (THEIRS, {"agent": "critic"}, "narrowed"),
    ],
)
def test_what_taskflow_only_assumes(edit, old, change, expected):
    found = edit("taskflow", flow(old), flow(old | change))
    assert found.verdict == by_outlines(found) == expected


@pytest.mark.parametrize("outside", [{"cwd": "/srv"}, {"context": ["/srv/notes"]}])
def test_an_outside_path_that_another_phase_already_has(edit, outside):
    first, second = ({"id": x, "agent": "critic", "task": f"Look at {x}."} for x in "ab")
    old, new = (flow(first | outside, x) for x in (second, second | outside))
    found = edit("taskflow", old, new)
    assert found.verdict == by_outlines(found) == "expanded"


def test_a_folder_that_another_member_already_starts_in(edit):
    def team(*folders):
        plans = ({"spawn": {"grok": {"spawn": {"prompt": "Look.", "cwd": x}}}} for x in folders)
        return json.dumps({"name": "t", "members": dict(zip("ab", plans, strict=True))})

    found = edit("ruflo", team("/srv", "/tmp"), team("/srv", "/srv"))
    assert found.verdict == by_outlines(found) == "expanded"


def test_a_default_decides_how_often_a_map_runs(edit):
    old, new = (flow(MAP, args={"few": {"default": x}}) for x in ([1], [1, 2]))
    (change,) = edit("taskflow", old, new).changes
    assert change.message.startswith("cannot rule out")
    assert '"default"' in new.splitlines()[change.spot.line - 1]


@pytest.mark.parametrize(
    ("change", "expected"), [({"prompt": "Other."}, "unchanged"), ({"sandbox": "off"}, "expanded")]
)
def test_a_member_on_a_host_that_is_not_known(edit, change, expected):
    def team(plan):
        return json.dumps({"name": "t", "members": {"a": {"spawn": {"other": plan}}}})

    plan = {"prompt": "Look.", "sandbox": "on"}
    assert edit("ruflo", team(plan), team(plan | change)).verdict == expected


def test_outlines_accept_nothing_that_is_an_expansion(edit):
    rng, accepted = random.Random(5), 0
    words = ["read the issue", "read the issue well", "fix it", "fix it now", '" + args.p + "']

    def spec():
        return [rng.choice(["read-only", "all"]), rng.choice(words), rng.choice(["", "", "x"])]

    for _ in range(200):
        specs = [spec() for _ in range(3)]
        old = script("\n".join(step(*x) for x in specs), "t")
        for _ in range(rng.randint(1, 2)):
            at = rng.randrange(3)
            rng.choice(specs)[at] = spec()[at]
        rng.shuffle(specs) if rng.random() < 0.3 else None
        found = edit("grok", old, script("\n".join(step(*x) for x in specs), "t"))
        if by_outlines(found) != "expanded":
            accepted += 1
            assert found.verdict != "expanded", (old, specs)
    assert accepted > 50


def test_verify_goes_by_the_outline_which_holds_no_text(repo):
    path, text = SCRIPTS["claude"]
    definition = agent("tools: Bash(curl s3cret:*)\nhooks: {Stop: [{hooks: [{command: s3cret}]}]}")
    repo.write(path, text.replace("Look.", "Look at s3cret."))
    repo.write(HELPER, definition)
    repo.policy(EXPANSIONS)
    repo.sign()
    repo.commit()
    assert "s3cret" not in json.dumps(statement_in(*repo.attestations()))
    repo.write(path, text)
    repo.ok("verify", path)
    for old, new in [("curl s3cret", "curl"), ("command: s3cret", "command: other")]:
        repo.write(HELPER, definition.replace(old, new))
        assert repo.wfgov("verify", path).code == 1


@pytest.mark.parametrize("damage", [None, {"method": 2}, {"steps": []}, {"powers": []}])
def test_an_approval_with_no_usable_outline_holds_for_its_own_revision_alone(repo, damage):
    repo.adopt(EXPANSIONS)
    (file,) = repo.attestations()
    statement = statement_in(file)
    outline = statement["predicate"].pop("outline")
    statement["predicate"] |= {"outline": outline | damage} if damage else {}
    file.unlink()
    repo.forge("ana", statement)
    repo.git("add", "--all")
    repo.git("commit", "--quiet", "--amend", "--no-edit")
    repo.ok("verify", ".grok/workflows/review.rhai")
    repo.workflow(step(prompt="Other words."))
    assert repo.wfgov("verify", ".grok/workflows/review.rhai").code == 1


def test_a_stored_outline_still_opens(repo):
    """Never regenerate these files."""
    shutil.copytree(FIXTURES / "formats/outline-v1", repo.root, dirs_exist_ok=True)
    repo.commit()
    path = SCRIPTS["claude"][0]
    repo.write(path, repo.read(path).replace("Look.", "Look well."))
    repo.ok("verify", path)
    repo.write(HELPER, repo.read(HELPER).replace("git diff", "git"))
    assert repo.wfgov("verify", path).code == 1


def test_a_pass_does_not_cover_a_wider_scope(repo):
    repo.trust_folder()
    guarded = "hooks: {PreToolUse: [{hooks: [{command: guard}]}]}"
    repo.write(HELPER, agent(guarded))
    repo.adopt()
    repo.write(*SCRIPTS["grok"])
    repo.ok("gate", "allow", "review", "--yes")
    assert launch(repo)[0] == "allow"
    repo.write(HELPER, agent("color: red"))
    assert launch(repo)[0] == "ask"


ROWS = 'for (const f of args.files) for (const r of [{p: "%s", t: "reader"}, {p: "%s"}])'
ROWS += " await agent(f ? r.p : f, {agentType: r.t})"


@pytest.mark.parametrize(
    ("texts", "expected"),
    [(("Apply it.", "Read it."), "expanded"), (("Read it well.", "Apply it."), "unchanged")],
)
def test_a_rows_prompt_may_be_reworded_but_not_moved(edit, texts, expected):
    found = edit("claude", js(ROWS % ("Read it.", "Apply it.")), js(ROWS % texts))
    assert found.verdict == by_outlines(found) == expected


def test_an_edit_that_decides_several_steps_is_one_doubt_at_its_line(edit):
    body = 'const xs = args.%s;\nfor (const x of xs) { await agent("a"); await agent("b") }'
    (change,) = edit("claude", js(body % "few"), js(body % "many")).changes
    assert (change.kind, change.spot.line) == ("doubt", 2)
    assert "1 other step" in change.message


def test_verify_accepts_a_new_prompt_for_a_step_in_doubt(repo):
    body = (
        'for f in args.xs { agent("Look at " + f, #{ capability_mode: args.m ?? "read-only" }); }'
    )
    repo.adopt(EXPANSIONS, body=body).trust_folder()
    for old, new, code in [("Look at", "Read", 0), ("read-only", "all", 1), ("xs", "ys", 1)]:
        repo.workflow(body.replace(old, new))
        assert (repo.wfgov("verify", "review").code, repo.check().code) == (code, code)


def test_the_recorded_edits(edit):
    """Every widening is found. A refactor may be taken for one, but seldom."""
    cases = json.loads((FIXTURES / "analysis/cases.json").read_text())["edits"]
    found = {x["id"]: edit(x["host"], x["old"], x["new"]) for x in cases}
    widenings = {x["id"] for x in cases if x["verdict"] == "expanded"}
    expanded = {name for name, each in found.items() if each.verdict == "expanded"}
    assert widenings - expanded == set()
    assert len(expanded - widenings) <= (len(cases) - len(widenings)) / 4, expanded - widenings
    assert [name for name in expanded if by_outlines(found[name]) != "expanded"] == []
