"""Edits that give a prompt more power or more calls, while no step's grant grows."""

import pytest

from tests.support.differences import PATHS, READER, by_outlines, editor, js
from tests.support.scenario import script
from wfgov.model.text import HOLE, alternatives, either, joined, may_spell
from wfgov.workflows.changes import difference

DEPLOY, LINT = 'await agent("Deploy it");', 'await agent("Lint it");'
BOTH = 'for (const p of ["Deploy it", "Lint it"]) await agent(p);'
LONG = f'const C = "{" Follow the runbook to the letter." * 8}";'
GATE = 'await_user("user", "Go?");'
READ_ONLY = '#{capability_mode: "read-only"}'


@pytest.fixture
def judge(folder):
    """The verdict on two scripts. Outlines must not accept an expansion."""
    edit = editor(folder)

    def verdict(old, new, host="claude"):
        whole = js if host == "claude" else lambda body: script(body, "t")
        found = edit(host, whole(old), whole(new))
        assert found.verdict != "expanded" or by_outlines(found) == "expanded"
        return found.verdict

    return verdict


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (f"for (let i = 0; i < 4; i++) if (i * i === args.n * 0) {DEPLOY}", DEPLOY * 2),
        (f"for (const x of args.xs.slice(0, 3)) {{ {DEPLOY} if (x === x) break }}", DEPLOY * 3),
        (
            f"for (const x of args.xs.slice(0, 3)) if (x.ok) {DEPLOY}",
            f"for (const x of args.xs.slice(0, 2)) {DEPLOY} {DEPLOY}",
        ),
        (
            f'if (args.f) {DEPLOY} else {DEPLOY} await agent("Check it", {READER});',
            f"for (let i = 0; i < 2; i++) {DEPLOY}",
        ),
        (
            DEPLOY + LINT,
            'for (let i = 0; i < 2; i++) await agent(args.f ? "Deploy it" : "Lint it")',
        ),
        (
            f'if (args.n > 1) await agent("Deploy it.", {READER}); else {{ {DEPLOY} {LINT} }}',
            f'if (args.n > 5) await agent("Deploy it.", {READER}); else {BOTH}',
        ),
        (
            f'await agent(args.f ? "Deploy it" : "Look", {READER}); if (args.g) {DEPLOY} {LINT}',
            f'await agent(args.f ? "Deploy it" : "Look", {READER}); {BOTH}',
        ),
        (
            'await agent("Never Deploy it");' * 2,
            'for (const p of ["Never Deploy it", "Deploy it"]) await agent(p)',
        ),
    ],
)
def test_regrouping_skips_no_doubt(judge, old, new):
    assert judge(old, new) == "expanded"


@pytest.mark.parametrize("new", ["%s" + GATE, f"if args.f {{ {GATE} }} %s"])
def test_a_step_after_a_gate_is_not_regrouped(judge, new):
    loop = 'for p in ["Deploy it", "Lint it"] { agent(p); }'
    assert judge(GATE + 'agent("Deploy it"); agent("Lint it");', new % loop, "grok") == "expanded"


def test_plain_calls_are_regrouped_both_ways(judge):
    assert judge(DEPLOY + LINT, BOTH) == judge(BOTH, DEPLOY + LINT) == "unchanged"


@pytest.mark.parametrize(
    "body",
    [
        f'await agent("Deploy" + C, {READER}); for (const v of ["%s", "Test"]) await agent(v + C)',
        'await agent("Deploy" + C); for (const v of ["%s", "Test"]) await agent(v + C)',
        f'for (const v of ["Deploy", "Test"]) await agent(v + C, {READER}); await agent("%s" + C)',
        f'await agent(`${{args.f ? "Deploy" : "Test"}}${{C}}.`, {READER}); await agent("%s" + C)',
        f'await agent("Deploy", {READER}); for (const p of ["Never Deploy", "%s"]) await agent(p)',
        f'for (const p of ["Deploy it", "Deploy"]) await agent(p, {READER}); await agent("%s")',
        f'await agent("Deploy" + (args.f ? " it" : ""), {READER}); await agent("%s")',
        'await agent("Deploy"); for (const x of args.xs) await agent("%s", ' + READER + ")",
        'await agent("Deploy"); await agent("%s", {isolation: "worktree"})',
    ],
)
def test_a_step_takes_the_prompt_of_another(judge, body):
    assert judge(LONG + body % "Format", LONG + body % "Deploy") == "expanded"
    assert judge(LONG + body % "Format", LONG + body % "Tidy") == "unchanged"


@pytest.mark.parametrize(
    ("host", "body", "old", "new"),
    [
        (
            "claude",
            LONG + 'if (args.n > %s) await agent((args.f ? "Deploy" : "Lint") + C + C, '
            f'{READER}); else await agent("Deploy" + C + C)',
            1,
            5,
        ),
        *(
            ("claude", f"for (const i of args.xs.slice(0, 4).keys()) for ({head}) {DEPLOY}", "i", n)
            for head, n in (("let j = %s; j < 4; j++", 0), ("let j = 0; j < %s; j++", 3))
        ),
        (
            "claude",
            f"args.xs.slice(0, 4).map(async (x, i) => {{ for (let j = %s; j < 4; j++) {DEPLOY} }})",
            "i",
            0,
        ),
        *(
            (
                "grok",
                f'for (x, i) in args.xs.extract(0, 4) {{ for j in {span} {{ agent("a"); }} }}',
                "i",
                n,
            )
            for span, n in (("%s..4", 0), ("0..%s", 3))
        ),
        ("claude", '[1, %s, 3].map(() => agent("Deploy it"))', "", 2),
    ],
)
def test_a_bound_that_was_not_reached(judge, host, body, old, new):
    assert judge(body % old, body % new, host) == "expanded"


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ('args.q ?? "Deploy it"', "expanded"),
        ("`Deploy ${args.s}`", "expanded"),
        ('args.f ? "Deploy it" : "Lint it"', "expanded"),
        ("`Lint ${args.s}`", "unchanged"),
        ('args.f ? "Test it" : "Lint it"', "unchanged"),
    ],
)
def test_a_row_that_may_turn_out_as_another(judge, row, expected):
    assert judge(BOTH, BOTH.replace('"Lint it"', row)) == expected


@pytest.mark.parametrize(
    ("host", "body"),
    [
        ("claude", f"await agent(`${{%s}} now`, {READER}); await agent(`${{%s}} now.`)"),
        ("claude", f"await agent(`Do ${{%s}}`, {READER}); await agent(`Do  ${{%s}}\\n`)"),
        ("grok", f'agent("Do " + %s, {READ_ONLY}); agent("Do " + %s + ".");'),
        ("grok", f"agent(%s); {GATE} agent(%s);"),
        ("grok", f'agent("Do " + %s); {GATE} agent("Do " + %s);'),
    ],
)
def test_unknown_prompts_are_swapped_or_copied(judge, host, body):
    old = body % ("args.a", "args.b")
    assert judge(old, body % ("args.b", "args.a"), host) == "expanded"
    copied = "args.b" if GATE in body else "args.a"
    assert judge(old, body % (copied, copied), host) == "expanded"
    assert judge(old, f"{old}\n// A comment.", host) == "unchanged"


@pytest.mark.parametrize(
    "test",
    ['("is " + x).includes(K)', '("is " + x).startsWith(K)', '"is " + x === K', '"is " + x < K'],
)
def test_text_in_the_condition_of_a_part(judge, test):
    body = f'const K = "%s"; for (const x of args.xs) await agent(`${{{test} ? "%s" : "Show"}} it`)'
    assert judge(body % ("is b", "Deploy"), body % ("is a", "Deploy")) == "expanded"
    assert judge(body % ("is b", "Deploy"), body % ("is b", "Ship")) == "unchanged"


@pytest.mark.parametrize(
    ("parent", "old", "new"),
    [
        (f"for (const x of (await workflow('child')).slice(0, 4)) {DEPLOY}", "[1]", "[1, 2, 3]"),
        (
            f"const n = await workflow('child'); for (let i = 0; i < Math.min(n, 4); i++) {DEPLOY}",
            "1",
            "4",
        ),
        (
            "for (const x of args.xs) await agent(await workflow('child', x))",
            'args.ok ? "Deploy it" : "Show it"',
            '!args.ok ? "Deploy it" : "Show it"',
        ),
        (
            f'await agent("Deploy it", {READER}); await agent(await workflow("child"))',
            '"Lint it"',
            '"Deploy it"',
        ),
    ],
)
def test_what_a_child_returns(folder, parent, old, new):
    def revision(child):
        folder.write(PATHS["claude"].replace("t.js", "child.js"), js(child, "child"))
        return editor(folder)("claude", js(parent), js(parent)).new

    def verdict(child):
        found = difference(("claude", "t"), revision(f"return {old}"), revision(child))
        assert found.verdict == by_outlines(found)
        return found.verdict

    assert verdict(f"return {new}") == "expanded"
    assert verdict(f'log("Hello"); return {old}') == "unchanged"


def test_a_merged_text_keeps_its_alternatives():
    text = joined("Do ", either("it all", "it"), either("", " now"))
    assert text == "Do it all now"
    assert set(alternatives(text)) == {"Do it all", "Do it", "Do it all now", "Do it now"}
    many = joined(*[either("a", "b")] * 40)
    assert alternatives(many) == (many,)


@pytest.mark.parametrize(
    ("pattern", "text", "expected"),
    [
        ("a?c", "abbc", True),
        ("a?a", "a", False),
        ("?b?d?", "abcde", True),
        ("?d?b?", "abcde", False),
    ],
)
def test_unknown_parts_may_spell_another_text(pattern, text, expected):
    assert may_spell(pattern.replace("?", HOLE), text) == expected
