"""Whose answers, and whether the arguments, may be part of each prompt.

Each prompt starts with its step's name. `c<a,args` says that c takes from a and the arguments,
and a step that is not named takes nothing.
"""

from itertools import pairwise

import pytest

from tests.support.scenario import script
from wfgov.hosts.claude import script as claude
from wfgov.hosts.grok import script as grok

HEADER = 'export const meta = {name: "w", description: "d"};\n'
JS = 'const a = await agent("a"), b = await agent("b", {schema: {}});\n'
RHAI = 'let a = agent("a").output; let b = agent("b", #{output_schema: #{}}).output;\n'


def flows(facts):
    names = {step.key: step.prompt[0] for step in facts.steps}
    return " ".join(
        f"{names[step.key]}<{','.join(sorted(names.get(x, x) for x in step.takes))}"
        for step in facts.steps
        if step.takes
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a", "a"),
        ("`${a} ${args.x}`", "a,args"),
        ("b.x.y[0]", "b"),
        ("a ? 'yes' : 'no'", ""),
        ("a.length", ""),
        ("a.includes(args)", ""),
        ("({x: 'one', y: 'two'})[a === 'x' ? 'x' : 'y']", ""),
        ("({x: a, y: b}).x", "a"),
        ("[a, b][1]", "b"),
        ("JSON.stringify({x: [{y: a}]})", "a"),
        ("JSON.stringify({[a]: 1})", "a"),
        ("JSON.stringify(1, () => a)", "a"),
        ("JSON.parse(a).x", "a"),
        ("structuredClone({a}).a", "a"),
        ("Object.keys({...{[a]: 1}})[0]", "a"),
        ("Object.keys(Object.assign({}, b))[0]", "b"),
        ("Object.keys(Object.fromEntries([[a, 1]]))[0]", "a"),
        ("Object.keys(Object.groupBy([1], () => a))[0]", "a"),
        ("[1, 2].join(a)", "a"),
        ("b.items.map(x => x.title).filter(x => x !== a).join()", "b"),
        ("b.items.map(() => 'x').join()", ""),
        ("b.text.concat(a)", "a,b"),
        ("a.split(',')[0]", "a"),
        ("[...a][0]", "a"),
        ("[...a.matchAll(/x/g)][0][0]", "a"),
        ("'x'.replace('x', a)", "a"),
        ("'x'.replace(/x/, () => a)", "a"),
        ("new RegExp(a).source", "a"),
        ("new Error(a).message", "a"),
        ("new Map([[a, 1]]).keys().next().value", "a"),
        ("encodeURIComponent(a)", "a"),
        ("String.raw`${a}`", "a"),
        ("Math.min(Number(args.n) + 1, 5)", "args"),
        ("await Promise.resolve(a).then(x => x.trim())", "a"),
        ("(await Promise.all([a, b]))[0]", "a"),
        ("(x => () => x)(a)()", "a"),
    ],
)
def test_a_javascript_expression(text, expected):
    facts = claude.read_script(f'{HEADER}{JS}await agent("c " + ({text}))'.encode())
    assert flows(facts) == (expected and f"c<{expected}")


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ('const ask = p => agent(p); await ask("c" + a); await ask("d" + b)', "c<a d<b"),
        ('let p = a; p = "x"; await agent("c" + p)', ""),
        ('let p = ""; while (args.on) p = await agent("c" + p)', "c<c"),
        (
            'let p = ""; while (args.on) { await agent("c" + p); p = await agent("d") }',
            "c<d",
        ),
        (
            'const o = {a}; await agent("c" + JSON.stringify(o)); o.d = await agent("d");'
            'await agent("e" + JSON.stringify(o))',
            "c<a e<a,d",
        ),
        (
            'const r = await parallel([() => agent("c" + a), () => agent("d")]);'
            'await agent("e" + r[1])',
            "c<a e<d",
        ),
        (
            'await pipeline(b.items, x => agent("c" + x), y => agent("d" + y),'
            ' (z, x) => agent("e" + x))',
            "c<b d<c e<b",
        ),
        (
            'let s = ""; await parallel([async () => { await 0; await agent("c" + s) },'
            ' async () => { s = await agent("d") }]); s = await agent("e")',
            "c<d",
        ),
        (
            'let s = ""; const p = (async () => { await 0; await agent("c" + s) })();'
            's = await agent("d")',
            "c<d",
        ),
        ('b.note = a; await agent("c" + b.note); await agent("d" + args.note)', "c<a,b d<args"),
        ('b.list.push(a); await agent("c" + JSON.stringify(b))', "c<a,b"),
        ('b[a] = 1; await agent("c" + Object.keys(b))', "c<a,b"),
        ('const l = []; b.l = l; l.push(a); await agent("c" + JSON.stringify(b))', "c<a,b"),
        ('await agent("c" + b.x); b.x = await agent("d")', "c<b"),
        ('const o = {toString() { return a }}; await agent("c" + o)', "c<a"),
        ('const o = {get x() { return a }}; await agent("c" + o.x)', "c<a"),
        ('function* g() { yield a } await agent("c" + [...g()])', "c<a"),
        ('const u = new URLSearchParams(); u.set("k", a); await agent("c" + u)', "c<a"),
        ('function f() {} f.x = a; await agent("c" + f.x)', "c<a"),
        ('class E extends Error {} await agent("c" + new E(a).message)', "c<a"),
        ('/(.+)/.test(a); await agent("c" + /x/.constructor.$1)', "c<a"),
        ('[].__proto__[0] = a; await agent("c" + Array(1))', "c<a"),
        ('await Promise.any([a]); await agent("c" + b)', "c<b"),
        (
            'await Promise.any([Promise.reject(a)]).catch(e => agent("c" + e.errors[0]))',
            "c<a,args,b",
        ),
        (
            'let k; JSON.stringify({[a]: {toJSON(key) { k = key }}}); await agent("c" + k)',
            "c<a",
        ),
        ('if (b.x) await agent("c" + b.x)', "c<b"),
        ('await agent("c", {schema: {description: a}, label: b})', "c<a"),
        (
            'try { JSON.parse(a) } catch (e) { await agent("c" + e.message) } await agent("d")',
            "c<a,args,b",
        ),
        ('await agent("c"); eval(a); await agent("d")', "…<*,args d<a,args,b,c,…"),
        ('if (1 > 2) await agent("d"); await agent("c")', "a<d b<d c<d d<*,args"),
    ],
)
def test_a_javascript_script(body, expected):
    assert flows(claude.read_script((HEADER + JS + body).encode())) == expected


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("agent(`c ${a} ${args.x}`)", "c<a,args"),
        ('agent(if a == "x" { "c yes" } else { "c no" })', ""),
        ('agent("c" + a.len())', ""),
        ('let m = #{x: a, y: b}; agent("c" + m.y)', "c<b"),
        ('agent("c" + json_encode([#{x: a}]))', "c<a"),
        ('agent("c" + #{x: a}.to_json())', "c<a"),
        ('let m = #{}; m[a] = 1; agent("c" + m.keys()[0]); agent("d" + m.values()[0])', "c<a"),
        ('let m = #{}; m[a] = 1; agent("c" + (#{} + m))', "c<a"),
        ('let t = "x"; t.replace("x", a); agent("c" + t)', "c<a"),
        ('let t = "x"; t[0] = a[0]; agent("c" + t)', "c<a"),
        ('let t = "c"; for x in a { t += x } agent(t)', "c<a"),
        ('agent("c" + a.split(",")[0])', "c<a"),
        ('agent("c" + (args.n + 1))', "c<args"),
        ('for i in 0..args.n { agent("c" + i) }', ""),
        ('agent("c" + b.items.map(|x| x.title).filter(|x| x != a))', "c<b"),
        ('fn same(x) { x + "!" } agent("c" + same(a)); agent("d" + same(b))', "c<a d<b"),
        ('fn ask(p) { agent(p) } ask("c" + a); ask("d" + b)', "c<a d<b"),
        ('let f = || a; agent("c" + f.call())', "c<a"),
        ('let p = ""; while args.on { p = agent("c" + p).output }', "c<c"),
        (
            'let r = parallel([#{prompt: "c" + a}, #{prompt: "d"}]); agent("e" + r[1].output)',
            "c<a e<d",
        ),
        ('try { throw a } catch (e) { agent("c" + e) } agent("d")', "c<a,args,b"),
        (
            'write_scratch_file("x", a); write_scratch_file("y", b);'
            'agent("c" + read_scratch_file("x")); write_scratch_file("x", agent("d").output)',
            "c<a",
        ),
        ('write_scratch_file(args.name, a); agent("c" + read_scratch_file("x"))', "c<a"),
        ('let c = agent("c" + a); agent("d", #{resume_from: c.agent_id})', "c<a d<a,c"),
        ('agent("d" + agent("c", #{model: a, label: b}).output)', "d<a,c"),
        ('agent("d" + parallel([#{prompt: "c", agent_type: a}])[0].output)', "d<a,c"),
        ('agent("d" + agent("c", #{resume_from: a}).output)', "c<a d<a,c"),
        ('agent("d" + agent("c", #{output_schema: #{"const": a}}).output)', "c<a d<a,c"),
        (
            'let c = agent("c" + a); agent("e" + agent("d", #{resume_from: c.agent_id}).output)',
            "c<a d<a,c e<d",
        ),
    ],
)
def test_a_rhai_script(body, expected):
    assert flows(grok.read_script(script(RHAI + body).encode())) == expected


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("", ""),
        ("a", ""),
        ("return a", "a"),
        ("if (args) return a; return b", "ab"),
        ("{ return a }", "a"),
        ("try { return a } finally { log(b) }", "a"),
        ('return agent("c" + a)', "c"),
        ('return await agent("c" + a)', "c"),
        ('return parallel([() => agent("c"), () => b])', "bc"),
        ('return agent("c").then(x => [x, a])', "ac"),
        ("return new Promise(done => setTimeout(() => done(a)))", "a"),
        ("const o = {}; o.list = [a]; return o", "a"),
        ("return {then(done) { done(a) }}", "ab"),  # Its `done` is not followed.
        ("return {toJSON: () => a}", "a"),
        ("return {get x() { return a }}", "a"),
        ("return a; function later() {}", "a"),
    ],
)
def test_what_a_child_returns(body, expected):
    facts = claude.read_script((HEADER + JS + body).encode())
    returned = (step.prompt[0] for step in facts.steps if step.key in facts.returns)
    assert "".join(returned) == expected


def test_a_long_chain_keeps_one_flow_for_each_step():
    body = "let p = args;" + 'p = await agent("c" + p);' * 2000
    steps = claude.read_script((HEADER + body).encode()).steps
    assert [x.takes for x in steps] == [{"args"}, *({x.key} for x in steps[:-1])]


def test_origins_that_take_many_turns_to_arrive_blur_nothing():
    names = [f"v{n}" for n in range(14)]
    lets = "".join(f'let {x} = made; {x}.text = agent("a").output;' for x in names)
    shifts = "".join(f"{x} = {y};" for x, y in pairwise(names))
    body = f'let made = #{{mode: "read-only"}}; {lets}'
    body += f'while args.on {{ {shifts} }} agent("c" + v0.text, #{{capability_mode: v0.mode}})'
    *_, last = grok.read_script(script(body).encode()).steps
    assert (len(last.takes), last.inexact) == (len(names), None)
