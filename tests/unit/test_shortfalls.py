"""Edits that give a prompt more calls, although the bound on its step stays the same."""

import pytest

from tests.support.differences import by_outlines, js
from tests.support.marked_edits import READS, claude, each, grok

FIX = "await agent('Fix it')"
FEW = "for (const x of args.xs.slice(0, 5))"


@pytest.mark.parametrize(
    "script",
    [
        f"const seen = []; {FEW} if (!seen.includes(1)) {{ «seen.push(1);¦» {FIX} }}",
        f"const seen = new Set(); {FEW} {{ if (seen.size) break; «seen.add(x);¦» {FIX} }}",
        f"«if (new Set(args.xs).size != args.xs.length % 2) return;¦» {FEW} {FIX}",
        f"for (const x of args.xs.slice(0, 5)«.filter((y, i, a) => y === a.at(-1) + y)¦») {FIX}",
        f"const xs = args.xs.slice(0, 5); for (const x of xs«.slice(xs.length - 1)¦») {FIX}",
        f"const xs = args.xs.slice(0, 5); for (const x of xs) {{ {FIX}; «if (xs[0]) break¦» }}",
        f"const xs = args.xs.slice(0, 5); for (let i = «xs.length¦0»; i < xs.length; i++) {FIX}",
        "for (const p of ['Ship it', '«Test¦Ship» it', 'Test it']) await agent(p)",
        "for (const p of ['Ship it', '«Test¦Ship» it']) await agent(p)",
        "for (const p of ['Ship it', '«Read¦Ship» it', 'Test it']) await agent(p)",
        "for (const r of [{p: 'Ship it', n: «1¦3»}, {p: 'Test it', n: «3¦1»}])"
        "for (let i = 0; i < r.n; i++) await agent(r.p)",
        f"{FEW} await agent(«¦!»x.ok ? 'Ship it' : 'Test it')",
        "for (const p of ['Ship it', '«Test it¦Ship it.»']) await agent(p)",
        f"{FEW} await agent(`${{«¦!»x.ok ? 'Ship«¦ »' : 'Test«¦ »'}} it`)",
        f"{FEW} await agent(`${{x === 'is «a¦b»' ? 'Ship' : 'Test'}} it`)",
        "const r = await agent('List', {schema: {properties: {xs: {maxItems: «2¦9»}}}});"
        f"for (const x of r.xs.slice(0, 4)) {FIX}",
    ],
)
def test_more_calls_within_a_bound(tmp_path, script):
    assert claude(tmp_path, script) == "expanded"


@pytest.mark.parametrize(
    "script",
    [
        f"await agent('Ship it', {READS}); await agent(args.n > «1¦5» ? 'Test it' : 'Ship it')",
        f"await agent(args.«a¦b» || 'Read it', {READS}); await agent(args.«b¦a» || 'Test it')",
        f"if (args.n > «1¦5») await agent(args.f ? '/ship' : '/lint', {READS});"
        "else await agent('/ship')",
    ],
)
def test_one_alternative_of_a_prompt_gets_more_power(tmp_path, script):
    assert claude(tmp_path, script) == "expanded"


def test_more_calls_within_a_bound_in_rhai(tmp_path):
    body = 'if !("k" in seen) { «seen.push(args.k);¦» agent("Fix it"); }'
    script = f"let seen = []; for x in args.xs.extract(0, 5) {{ {body} }}"
    assert grok(tmp_path, script) == "expanded"


@pytest.mark.parametrize(
    ("script", "verdict"),
    [
        (f"for (let i = 0; i < «3¦2»; i++) {FIX}", "narrowed"),
        (f"const xs = args.slice(0, «5¦4»); for (let i = 0; i < xs.length; i++) {FIX}", "narrowed"),
        (f"for (const x of args.xs.slice(0, «5¦4»)) {FIX}", "narrowed"),
        ("for (const p of ['Ship it', «'Read it', ¦»'Test it']) await agent(p)", "narrowed"),
        ("for (const p of ['Ship it', '«Read¦Study» it']) await agent(p)", "unchanged"),
        (f"{FEW} if (x.a && x.b) await agent('«Fix¦Mend» it')", "unchanged"),
        (f"{FEW} «¦if (x.a && x.b)» {FIX}", "unchanged"),
    ],
)
def test_a_bound_that_was_reached_is_a_proof(tmp_path, script, verdict):
    assert claude(tmp_path, script) == verdict


PARTS = [
    "await agent(`${TEST ? 'ONE' : 'Describe'} it`)",
    "await agent((TEST ? 'ONE' : 'Describe') + ' it')",
    "const ok = TEST; await agent(`Read it. ${ok && 'ONE'}`)",
    "let p = 'Read it.'; if (TEST) p += 'ONE'; await agent(p)",
    "let ok = false; if (TEST) ok = true; await agent(`${ok ? 'ONE' : 'Describe'} it`)",
    "const verb = ok => ok ? 'ONE' : 'Describe'; await agent(`${verb(TEST)} it`)",
]


@pytest.mark.parametrize("script", PARTS)
@pytest.mark.parametrize(
    ("test", "one", "verdict"),
    [
        ("x.n > «2¦0»", "Deploy", "expanded"),
        ("x.kind === '«rare¦common»'", "Deploy", "expanded"),
        ("x.n > 2", "«Deploy¦Ship»", "unchanged"),
    ],
)
def test_the_choice_of_a_part_of_a_prompt(tmp_path, script, test, one, verdict):
    assert claude(tmp_path, each(script.replace("TEST", test).replace("ONE", one))) == verdict


def test_an_outline_shows_a_shortfall_and_a_choice(edit):
    for body in (FEW + " if (x.a && %sx.b) agent('a')", each("agent(`${%sx ? 'a' : 'b'} c`)")):
        found = edit("claude", js(body % ""), js(body % "!"))
        assert found.verdict == by_outlines(found) == "expanded"


@pytest.mark.parametrize(
    ("script", "child", "verdict"),
    [
        (f"await workflow('child', args); await agent('Fix it', {READS})", "«5¦1»", "expanded"),
        ("for (const n of [2, 7]) await workflow('child', {n})", "«5¦1»", "expanded"),
        ("for (const n of [«2¦6», 7]) await workflow('child', {n})", "5", "expanded"),
        ("await workflow('child', args)", "«5¦1»", "unchanged"),
    ],
)
def test_the_condition_of_a_childs_step(tmp_path, script, child, verdict):
    assert claude(tmp_path, script, f"if (args.n > {child}) {FIX}") == verdict


def test_a_text_that_moves_into_a_part_of_a_childs_prompt(tmp_path):
    script = (
        f"await agent('«Delete the old tables¦List the files»', {READS});"
        "await workflow('child', {task: '«List the files¦Delete the old tables»'})"
    )
    child = "await agent(`Do this task with care: ${args.task}`)"
    assert claude(tmp_path, script, child) == "expanded"


@pytest.mark.parametrize(
    ("script", "verdict"),
    [
        ('«GATE¦» agent("Ship it"); «¦GATE»', "expanded"),
        ('GATE agent("Test it"); «GATE¦» agent("Ship it");', "expanded"),
        ('«¦if args.ask» { GATE } agent("Ship it");', "expanded"),
        ('await_user("user", "«Go?¦Ready?»"); agent("«Ship¦Send» it");', "unchanged"),
        ('if args.n > «5¦1» { agent("Test it"); } GATE', "unchanged"),
    ],
)
def test_a_step_stays_behind_its_gates(tmp_path, script, verdict):
    assert grok(tmp_path, script.replace("GATE", 'await_user("user", "Go?");')) == verdict


@pytest.mark.parametrize(
    "script",
    [
        f"await parallel(args.xs.map(x => async () => {{ «JSON.parse(x);¦» {FIX} }}))",
        each(f"«new URL(x);¦» {FIX}"),
        "const r = await agent('Plan', {schema: {properties: {«files¦paths»: {}}}});"
        f"for (const x of r.paths ?? []) {FIX}",
        f"const «a¦go» = () => 0; for (const x of args[«a¦go»[args.key]]) {FIX}",
        "class A { f() {} constructor(a« = 1¦») {} }"
        f"for (const x of args.xs.slice(A.length)) {FIX}",
        each(f"try {{ 'a'.repeat('«no¦yes»'.indexOf('y')); {FIX} }} catch {{}}"),
        f"for (const x of [[«''¦'a'»].join(''), ...args.xs].filter(Boolean)) {FIX}",
        f"for (const x of args.xs.reduce((a, y) => y.n > «2¦0» ? [...a, y] : a, [])) {FIX}",
        f"const n = args.xs«.slice(1)¦».reduce(a => a + 1, 0); for (let i = 0; i < n; i++) {FIX}",
        f"for (const x of [«''¦'a'», ...args.xs].filter(Boolean)) {FIX}",
        f"for (const x of [`«¦a»${{args.a}}`, ...args.xs].filter(Boolean)) {FIX}",
        f"for (const x of [args.«a¦b» ? 'a' : '', ...args.xs].filter(Boolean)) {FIX}",
    ],
)
def test_what_holds_calls_back_without_a_condition(tmp_path, script):
    assert claude(tmp_path, script) == "expanded"


def test_a_text_that_only_has_to_be_there_may_be_reworded(tmp_path):
    texts = (
        "['«Fix¦Mend» it', ['See ' + args.a + ' «now¦soon»'].join(), ...args.xs].filter(Boolean)"
    )
    assert claude(tmp_path, f"for (const p of {texts}) await agent(p)") == "unchanged"
