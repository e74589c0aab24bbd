"""Edits that send a prompt to another call, and edits that only reword one."""

import pytest

from tests.support.marked_edits import READS, claude, each, grok

CHOICES = [
    each("const p = TEST ? ONE : TWO; await agent(p)"),
    each("let p = TWO; if (TEST) p = ONE; await agent(p)"),
    each("await agent(x.ok ? 'Skip it' : TEST ? ONE : TWO)"),
    each("const job = {p: TEST ? ONE : TWO}; await agent(job.p)"),
    "const run = p => agent(p);" + each("await run(TEST ? ONE : TWO)"),
    "function p(x) { if (TEST) return ONE; return TWO }" + each("await agent(p(x))"),
    "const P = {a: ONE, b: TWO};" + each("await agent(P[TEST ? 'a' : 'b'])"),
    "const f = x => ONE, g = x => TWO;" + each("const p = TEST ? f(x) : g(x); await agent(p)"),
]


def filled(script, test, one):
    return script.replace("TEST", test).replace("ONE", one).replace("TWO", "'Describe it'")


@pytest.mark.parametrize("script", CHOICES)
@pytest.mark.parametrize("one", ["'Deploy it'", "`Deploy ${args.app}`"])
def test_the_choice_of_a_whole_prompt_counts(tmp_path, script, one):
    assert claude(tmp_path, filled(script, "x.n > «2¦0»", one)) == "expanded"


@pytest.mark.parametrize("script", CHOICES)
@pytest.mark.parametrize(
    "one",
    ["'«Deploy it¦Deploy it with care»'", "`Deploy ${args.app}«¦${args.v ? ' loudly' : ''}»`"],
)
def test_a_chosen_prompt_may_be_reworded(tmp_path, script, one):
    assert claude(tmp_path, filled(script, "x.n > 2", one)) == "unchanged"


@pytest.mark.parametrize("first", ["'Fix it'", "`Fix ${x}`", "x.ok ? 'Fix it' : 'Test it'"])
@pytest.mark.parametrize("more", ["p += ' now'", "p = p + ' now'", "p = `${p} now`"])
def test_text_may_be_added_on_a_condition(tmp_path, first, more):
    script = each(f"let p = {first}; «¦if (x.late) {more};» await agent(p)")
    assert claude(tmp_path, script) == "unchanged"


@pytest.mark.parametrize(
    ("test", "more", "verdict"),
    [("«2¦0»", "", "expanded"), ("2", '«¦if x.late { p += " now"; }»', "unchanged")],
)
def test_the_choice_of_a_jobs_prompt(tmp_path, test, more, verdict):
    prompt = f'let p = if x.n > {test} {{ "Deploy it" }} else {{ "Describe it" }}; {more}'
    script = f"let js = []; for x in args.xs {{ {prompt} js.push(#{{prompt: p}}); }} parallel(js);"
    assert grok(tmp_path, script) == verdict


@pytest.mark.parametrize(
    ("other", "verdict"),
    [
        (f"await agent('Fix the bug.', {READS})", "expanded"),
        (f"await agent(args.f ? 'Fix the bug' : 'Tidy up', {READS})", "expanded"),
        (f"for (const p of ['Fix the bug', 'Tidy up']) await agent(p, {READS})", "expanded"),
        ("await workflow('child')", "expanded"),
        (f"await agent('Tidy up', {READS})", "unchanged"),
    ],
)
def test_a_prompt_that_a_step_with_less_power_shares(tmp_path, other, verdict):
    script = f"if (args.n > «5¦1») await agent('Fix the bug'); {other}"
    assert claude(tmp_path, script, f"await agent('Fix the bug', {READS})") == verdict


@pytest.mark.parametrize(
    ("weak", "strong", "verdict"),
    [("«Audit¦Format»", "«Format¦Audit»", "expanded"), ("Audit", "«Format¦Tidy»", "unchanged")],
)
@pytest.mark.parametrize(
    "script",
    [
        "await agent(JSON.stringify({task: 'WEAK', n: args.n}), READS);"
        "await agent(JSON.stringify({task: 'STRONG', n: args.n}))",
        "await agent('WEAK', READS); await workflow('child', {task: 'STRONG'})",
    ],
)
def test_a_text_that_fills_an_unknown_prompt(tmp_path, script, weak, strong, verdict):
    script = script.replace("WEAK", weak).replace("STRONG", strong).replace("READS", READS)
    assert claude(tmp_path, script, "await agent(args.task)") == verdict


@pytest.mark.parametrize(
    ("edit", "verdict"), [("«GATE¦»", "expanded"), ("«¦GATE»", "narrowed"), ("GATE", "unchanged")]
)
def test_waiting_for_the_user_is_a_gate(tmp_path, edit, verdict):
    script = edit.replace("GATE", 'await_user("user", "Go?");') + 'agent("Deploy it");'
    assert grok(tmp_path, script) == verdict
