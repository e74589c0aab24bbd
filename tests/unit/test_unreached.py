"""A launch that the interpreter never reaches still gets a grant, unless it is plainly dead.

Most tests blind the interpreter, so that every grant is the backstop's.
"""

import pytest

from tests.support.scenario import script
from wfgov.hosts.claude import script as claude
from wfgov.hosts.grok import script as grok
from wfgov.hosts.scripts.facts import WIDEST
from wfgov.lang.interpreter import Outcome

HEADER = 'export const meta = {name: "w", description: "d"};\n'


def js(body):
    return claude.read_script((HEADER + body).encode())


def rhai(body):
    return grok.read_script(script(body).encode())


@pytest.fixture
def blind(monkeypatch):
    monkeypatch.setattr(claude, "analyse", lambda *_: Outcome([], {}, []))
    monkeypatch.setattr(grok._Machine, "execute", lambda *_: Outcome([], {}, []))


@pytest.mark.parametrize(
    ("body", "calls"),
    [
        ('agent("p"); if (args) await agent("q")', 2),
        ('\\u0061gent("p")', 1),
        ("agent`p`", 1),
        ('for (const x of args) agent("p")', None),
        ('while (await agent("p"));', None),
        ("const run = agent", None),
        ("log({agent})", None),
        ('f(); function f() { g() } function g() { agent("p") }', None),
        ('f(); return; function f() { agent("p") }', None),
        ('const f = () => agent("p"); log({f})', None),
        ('log({ run() { agent("p") } })', None),
        ('class A { b = agent("p") }', None),
        ('function f() { agent("p") } eval(args)', None),
        ('if (args) return; agent("p")', 1),
        ('a: { break a } agent("p")', 1),
        ('try { throw 1 } catch {} agent("p")', 1),
        ('switch (args) { case 1: return; case 2: agent("p") }', 1),
        ('if (false) {} else agent("p")', 1),
        ('if (false || args) agent("p")', 1),
        ('let on = false; on = args; if (on) agent("p")', 1),
        ('let on = false; [{on = 1}] = args; if (on) agent("p")', 1),
        ('let on = 0; (on)++; if (on) agent("p")', 1),
        ('let on = false; for (on of args); if (on) agent("p")', 1),
        ('const on = false; { const on = args; if (on) agent("p") }', 1),
        ('{ const log = false } if (log) agent("p")', 1),
        ('const on = false; with (args) if (on) agent("p")', 1),
        ('{ const agent = 1 } agent("p")', 1),
        ('var agent; agent("p")', 1),
        ('f(); function f(a = agent("p")) { var agent }', None),
        ('log({ [agent("p")](agent) {} })', None),
        # Plainly dead, or not the host's.
        ('function f() { f(); g() } const g = () => agent("p")', 0),
        ('return; agent("p")', 0),
        ('{ throw 1 } agent("p")', 0),
        ('if (args) return; else throw 1; agent("p")', 0),
        ('for (;;) { continue; agent("p") }', 0),
        ('if (false) agent("p"); while (0) agent("p"); null && agent("p")', 0),
        ('const dry = true; dry ? 1 : agent("p"); if (dry) return; agent("p")', 0),
        ('let mode = "a"; if (args && mode === "b") agent("p")', 0),
        ('args.map(agent => agent("p")); for (const workflow of args) workflow()', 0),
        ('try {} catch ({agent}) { agent("p") }', 0),
        ('function agent() {} agent("p")', 0),
        ('args.agent("p"); log({agent: "agent"}) // agent("p")', 0),
    ],
)
def test_javascript_mentions(blind, body, calls):
    facts = js(body)
    assert (facts.max_calls, facts.nested) == (calls, ())


@pytest.mark.parametrize(
    ("body", "calls"),
    [
        ('agent("p"); if args.a { "q".agent() }', 2),
        ('parallel([#{ prompt: "a" }, #{ prompt: "b" }])', 2),
        ('for x in [1] { } agent("p")', 1),
        ('let s = `${agent("p")}`;', 1),
        ('(agent)("p")', None),
        ("parallel(args.jobs)", None),
        ("args.jobs.parallel()", None),
        ('let f = Fn("\\x61gent");', None),
        ('let f = || agent("p");', None),
        ('while agent("p").success { }', None),
        ('f(); return; fn f() { agent("p") }', None),
        ('[1].map("f"); fn f(x) { agent("p") }', None),
        ('if args.a { complete(1); } agent("p")', 1),
        ('try { throw 1; } catch { } agent("p")', 1),
        ('complete(agent("p"));', 1),
        ('fn complete(x) { } complete(1); agent("p")', 1),
        ('let on = false; on = args.a; if on { agent("p") }', 1),
        ('let on = false; on.set(); if on { agent("p") }', 1),
        ('const ON = false; for ON in args.a { if ON { agent("p") } }', None),
        ('{ let args = false; } if args { agent("p") }', 1),
        ('fn agent(a, b) { } agent("p")', 1),
        # Plainly dead, or not the host's.
        ('fn f() { f(); g() } fn g() { agent("p") }', 0),
        ('complete(1); agent("p")', 0),
        ('loop { break; agent("p") }', 0),
        ('if false { agent("p") } if true { } else { agent("p") }', 0),
        ('const DRY = true; if !DRY { agent("p") } if DRY { return; } agent("p")', 0),
        ('fn agent(a) { } agent("p")', 0),
        ('let agent = #{ agent: "agent" }; log(agent.agent); // agent("p")', 0),
    ],
)
def test_rhai_mentions(blind, body, calls):
    assert rhai(body).max_calls == calls


def test_literal_options_are_kept(blind):
    (step,) = js('agent("p", {agentType: "a", isolation: "worktree", schema})').steps
    ((agent,),) = (launch.agents for launch in step.launches)
    assert (agent.type, agent.isolated, step.inexact, step.prompt) == ("a", True, None, "p")
    (step,) = rhai('agent("p", #{ capability_mode: "read-only", label: args.a })').steps
    assert ([launch.modes for launch in step.launches], step.inexact) == ([{"read-only"}], None)


@pytest.mark.parametrize(
    "given",
    [
        "...args",
        '"p", args',
        '"p", {agentType}',
        '"p", {agentType: "a", ...args}',
        '"p", {agentType: "a", [args]: "b"}',
        '"p", {agentType: "a", get agentType() {}}',
        '"p", {__proto__: args}',
    ],
)
def test_other_options_may_be_any(blind, given):
    (step,) = js(f"agent({given})").steps
    assert None in {agent.type for launch in step.launches for agent in launch.agents}
    assert "did not reach" in step.inexact


def test_a_child_is_counted(blind):
    facts = js('workflow("a"); workflow({scriptPath: "b.js"}); for (;;) workflow(args)')
    assert [(x.target, x.by_path, x.max_calls) for x in facts.nested] == [
        ("a", False, 1),
        ("b.js", True, 1),
        (None, False, None),
    ]


def test_a_call_whose_name_alone_was_reached_is_granted(monkeypatch):
    everywhere = frozenset(range(1000))
    monkeypatch.setattr(claude, "analyse", lambda *_: Outcome([], {}, [], everywhere))
    assert js('const run = agent; agent("p")').max_calls == 1


def test_what_the_interpreter_reached_gets_no_second_grant():
    assert js('const run = agent; run("p"); agent?.("q")').max_calls == 2
    assert rhai('Fn("agent").call("p"); "q".agent(); [#{ prompt: "r" }].parallel()').max_calls == 3


def test_code_that_only_the_interpreter_thinks_dead_is_granted():
    (step,) = js("const none = []; for (const x of none) agent(x, x)").steps
    assert (list(step.launches), step.max_calls) == ([WIDEST], None)
    assert rhai('let n = 1; if n > 2 { agent("p") }').max_calls == 1
