import random

import pytest

from tests.support.scenario import EVERYTHING, READ_ONLY, script, step
from wfgov import api
from wfgov.hosts.grok.script import read_script

SCHEMA = '#{ type: "object", properties: #{ f: #{ type: "array", maxItems: 7 %s } } }'
FAN_OUT = 'let r = agent("a", #{ output_schema: %s }); for x in r.output.f { agent(x) }'


def facts(body):
    return read_script(script(body).encode())


def modes(body):
    return {
        mode for found in facts(body).steps for launch in found.launches for mode in launch.modes
    }


@pytest.mark.parametrize(
    ("bound", "body"),
    [
        (1, 'if args.x { agent("a") } else { agent("b") }'),
        (1000, 'for i in 0..1000 { agent("a") }'),
        (500, 'let i = 0; while i < 500 { agent("a"); i += 1; }'),
        (5, 'let n = args.n; if n > 5 { n = 5 } let i = 0; while i < n { agent("a"); i += 1 }'),
        (6, 'for i in 0..min(args.n, 6) { agent("a") }'),
        (4, 'let n = 0; for x in args.l { if n < 4 { agent("a"); n += 1 } }'),
        (4, 'let n = 0; for x in args.l { if n >= 4 { break } agent("a"); n += 1 }'),
        (
            4,
            "let n=0; let j=[]; for x in args.l { if n<4 { j.push(#{prompt:x}); n+=1 } } "
            "parallel(j)",
        ),
        (
            8,
            "let j = []; for x in args.l { if j.len() < 8 { j.push(#{ prompt: x }) } } parallel(j)",
        ),
        (3, "let l = args.l; l.truncate(3); parallel(l.map(|x| #{ prompt: x }))"),
        (3, "if args.l.len() > 3 { complete(1) } for x in args.l { agent(x) }"),
        (3, 'let n = 0; loop { if agent("a").success { break } n += 1; if n >= 3 { break } }'),
        (3, 'let i = 0; do { agent("a"); i += 1 } while i < 3 && args.x'),
        (4, 'let s = 0; while s < 10 { agent("a"); if args.x { break } s += 3 }'),
        (20, 'for i in 0..min(args.a, 4) { for k in 0..min(args.b, 5) { agent("a") } }'),
        (4, 'fn f(n) { if !agent("a").success && n < 3 { f(n + 1) } } f(0)'),
        (8, FAN_OUT % (SCHEMA % "")),
        (None, FAN_OUT % (SCHEMA % ', "$ref": "#"')),
        (None, 'fn f(n) { agent("a"); if args.x { f(n + 1) } } f(0)'),
        (None, 'let i = 0; while i < 3 { agent("a"); if args.x { continue } i += 1 }'),
        (None, 'let i = 0; while i < 3 { agent("a"); i += 1; if args.x { i = 0 } }'),
        (None, 'let n = 3; if args.n != () { n = args.n } for i in 0..n { agent("a") }'),
        (None, 'let n = 0; for x in args.l { if n < 4 { agent("a"); n += args.step } }'),
    ],
)
def test_call_bounds(bound, body):
    assert facts(body).max_calls == bound


@pytest.mark.parametrize(
    "body",
    [
        'const m = "all"; for m in ["read-only"] { agent("p", #{ capability_mode: m }); }',
        'const m = "all"; try { throw "read-only"; } catch (m) { agent("p", #{ '
        "capability_mode: m }); }",
        'let o = #{ capability_mode: "read-only" }; set([o][0], "capability_mode", '
        '"all"); agent("p", o);',
        'let o = #{ capability_mode: "read-only" }; let z = {o}.clear(); agent("p", o);',
        'let a = "all"; let b = "read-only"; switch a { "all" => let q = 0 } agent("p", '
        "#{ capability_mode: b });",
        'let f = args == (); let z = "all"; let m = { let a = "read-only"; if f { a } else { a } };'
        'agent("p", #{ capability_mode: m });',
    ],
)
def test_rewrites_of_the_engines_optimiser_are_covered(body):
    assert "all" in modes(body)


@pytest.mark.parametrize(
    "body",
    [
        'fn f() { global::M } const M = "read-only"; f(); const M = "all"; u(f());',
        'fn f(x) { x.get.call() } let m = "read-only"; let o = #{ get: || m }; f(o); m = "all";'
        "u(f(o));",
        'fn f() { throw "all" } fn g() { if 1 > len(args) { f() } "read-only" } g();'
        "try { g() } catch (m) { u(m) }",
        'fn f(x) { x.a.b } f(args); let m = "all"; try { f(args); m = "read-only" } catch {} u(m);',
        'fn f() { m } let m = "read-only"; f!(); m = "all"; u(f!());',
        'fn f(x) { x } f("read-only"); u(f("all"));',
        'fn f(o) { o.m } let o = #{ m: "read-only" }; f(o); o.m = "all"; u(f(o));',
    ],
)
def test_a_second_call_sees_what_changed_since_the_first(body):
    assert "all" in modes(body + 'fn u(m) { agent("p", #{ capability_mode: m }) }')


def test_only_a_call_without_effects_is_followed_once():
    doubling = "".join(f"fn f{n}(x) {{ f{n + 1}(x); f{n + 1}(x) }}" for n in range(40))
    assert modes(doubling + 'fn f40(x) { x } agent("p", #{ capability_mode: f0("execute") })') == {
        "execute"
    }
    assert facts('fn f() { agent("p"); 1 } for i in 0..3 { f(); f(); }').max_calls == 6
    phases = facts('fn f() { phase("a") } f(); phase("b"); f(); agent("p")').steps
    assert [x.phase for x in phases] == ["a"]


def test_a_raw_string_cannot_tell_line_ends_apart_unseen():
    body = 'agent("p", #{ capability_mode: if #"\n"#.len() == 2 { "all" } else { "read-only" } });'
    assert modes(body) == {"all", "read-only"}


def test_each_job_of_a_panel_is_a_step_with_its_own_bound(repo):
    repo.workflow(
        'let base = #{ capability_mode: "read-only" };\n'
        'let jobs = [base + #{ prompt: "a", label: "one" }];\n'
        'for i in 0..min(args.n, 4) { jobs.push(#{ prompt: "b", label: `b-${i}`, '
        'capability_mode: "all" }); }\n'
        "parallel(jobs);"
    )
    grants = repo.permissions()["grants"]
    assert [(x["label"], x["title"], x["max_calls"], x["capabilities"]) for x in grants] == [
        ("one", "one", 1, READ_ONLY),
        (None, "b-…", 4, EVERYTHING),
    ]


def test_an_unknown_prompt_label_or_model_blurs_nothing_else(repo):
    repo.workflow('agent(args.p, #{ label: args.l, model: args.m, capability_mode: "read-only" });')
    (grant,) = repo.permissions()["grants"]
    assert (grant["exact"], grant["label"], grant["model"]) == (True, None, None)
    assert grant["capabilities"] == READ_ONLY


@pytest.mark.parametrize(
    ("body", "why"),
    [
        ('agent("p", #{ capability_mode: args.mode });', "args"),
        ('agent("p", #{ capability_mode: "read-only", agent_type: args.type });', "agent type"),
        ('agent("p", #{ capability_mode: "read-only", resume_from: args.id });', "resumes"),
        ("launch_something(1);", "launch_something"),
        ("[1].map(args.name);", "args"),
    ],
)
def test_what_cannot_be_worked_out_is_widest_and_says_why(repo, body, why):
    repo.workflow(body)
    (grant,) = repo.permissions()["grants"]
    # A type that is not known may name any file, and so start its hooks.
    widest = EVERYTHING + ["host-process"] * (None in grant["agent_types"])
    assert (grant["capabilities"], grant["exact"], grant["line"]) == (widest, False, 2)
    assert why in grant["reason"]


def test_past_the_work_budget_everything_is_allowed(repo, monkeypatch):
    monkeypatch.setattr("wfgov.hosts.grok.script.WORK_BUDGET", 50_000)
    doubling = "".join(f"fn f{n}() {{ f{n + 1}(); f{n + 1}() }}\n" for n in range(40))
    repo.workflow(f"// Cut short.\n{doubling}fn f40() {{ {step()} }}\nf0();")
    found = api.analyse(repo.root, "review").workflows[0].permissions
    assert (list(found.capabilities), found.exact, found.max_calls) == (
        [*EVERYTHING, "host-process"],
        False,
        None,
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "body",
    [
        'let s = "ab"; for i in 0..40 { s += s }',
        "let s = [1]; " + "s = [s, s]; " * 40 + "if args.x { s = [s] }",
        'let s = ""; ' + "".join(f'if args.a{n} {{ s += "{n}" }}' for n in range(3000)),
    ],
    ids=["string doubles", "array doubles", "many branches"],
)
def test_values_that_explode_leave_the_steps_covered(body):
    assert modes(f'{body} agent(`${{s}}`, #{{ capability_mode: "execute" }});') & {"execute", "all"}


def test_bounds_cover_what_counting_loops_really_do():
    """Random loops, run concretely in Python for every input."""
    rng = random.Random(7)
    for _ in range(300):
        start, cap, stride, guard = (
            rng.randint(-2, 3),
            rng.randint(0, 40),
            rng.randint(1, 4),
            rng.randint(0, 9),
        )
        op = rng.choice(["<", "<="])
        body = (
            f"let n = args.n; if n > {cap} {{ n = {cap} }} let i = {start}; let k = 0; "
            "let jobs = [];"
            f"while i {op} n {{ i += {stride}; if args.skip {{ continue }}"
            f'if k < {guard} {{ k += 1; agent("a") }} jobs.push(#{{ prompt: "b" }}); '
            "} parallel(jobs);"
        )
        turns = len(range(start, cap + (op == "<="), stride))
        if not turns or not guard:
            continue  # A call that is never reached in a loop has no bound.
        assert turns + min(turns, guard) <= facts(body).max_calls <= 2 * turns + 4, body
