"""The analysis of JavaScript, against what Node does with the same scripts."""

from bisect import bisect_left

import pytest

from scripts.fuzz_claude import interpreted, misses, trace
from scripts.javascript_programs import HEADER, program
from tests.support.effort import sized
from tests.support.scenario import peer
from wfgov.hosts.base import Fault
from wfgov.hosts.claude.script import read_script

START = 'const o = {agentType: "safe"}, go = () => agent("p", o);\n'
EXACT = {
    "alias": 'const p = o; p.agentType = "wide"; await go()',
    "through a call": 'const set = (x) => { x.agentType = "wide" }; set(o); await go()',
    "in a list": 'for (const x of [o]) x.agentType = "wide"; await go()',
    "spread": 'await agent("p", {...o, ...{agentType: "wide"}})',
    "default": 'const {t = "wide"} = o; await agent("p", {agentType: t})',
    "global": 'await globalThis["ag" + "ent"]("p", {agentType: "wide"})',
    "escaped name": 'o.agent\\u0054ype = "wide"; await \\u0061gent("p", o)',
    "hoisted": 'f(); await go(); function f() { o.agentType = "wide" }',
    "await in brackets": 'await (async () => { o.agentType = "wide" }).call(null); await go()',
    "race": "await parallel([async () => { await 0; await go() }, "
    'async () => { o.agentType = "wide" }])',
    "late": 'const p = (async () => { await 0; await go() })(); o.agentType = "wide"; await p',
    "pipeline": 'await pipeline([1], () => "wide", (agentType) => agent("p", {agentType}))',
    "finally": 'try { throw 1 } catch {} finally { o.agentType = "wide" } await go()',
    "replace": '"x".replace(/x/, () => { o.agentType = "wide" }); await go()',
    "sort": '[1, 2].sort(() => { o.agentType = "wide" }); await go()',
    "in args": 'const a = args ?? {}; a.o = o; a.o.agentType = "wide"; await go()',
    "no separator": 'o.agentType = ["w", "e"].join(args ? undefined : "-")'
    '.replace(",", "id"); await go()',
    "no mapper": "for (const x of Array.from([o], args ? undefined : () => ({}))) "
    'x.agentType = "wide"; await go()',
    "either list": 'o.agentType = (args ? ["wi", "de"] : ["safe"]).join(""); await go()',
    "promise helper": "const limit = f => new Promise(r => r(f()));"
    'const agentType = await limit(() => "wide"); await limit(() => agent("p", {agentType}))',
    "growing queue": 'const q = ["a"]; let n = 0; for (const t of q) { if (q.length < 5) q.push(t);'
    "await parallel([...args?.l ?? [1]].map(k => async () => { n++;"
    'await agent(k, {agentType: "wide"}) })) }',
    "tagged": 'const t = (s, x) => { x.agentType = "wide" }; t`${o}`; await go()',
}
WIDE = 'await agent("p", {agentType: "wide"})'
UNFOLLOWED = {
    "inherited method": f"if (o.hasOwnProperty && ({{}}).toString) {WIDE}",
    "missing built-in": f'if (!Math.foo && typeof JSON === "object") {WIDE}',
    "missing global": f"if (!globalThis.TextEncoder) {WIDE}",
    "method of text": f'if (typeof "".trim === "function") {WIDE}',
    "borrowed method": 'const at = [].at; at.call([o], 0).agentType = "wide"; await go()',
    "lent method": 'const x = {0: o, length: 1, f: [].at}; x.f(0).agentType = "wide"; await go()',
    "cause": 'new Error("x", {cause: o}).cause.agentType = "wide"; await go()',
    "errors": "try { await Promise.any([Promise.reject(o)]) } "
    'catch (e) { e.errors[0].agentType = "wide" } await go()',
    "property of a Map": 'const m = new Map(); m.o = o; m.o.agentType = "wide"; await go()',
    "property of a list": 'const a = []; a.o = o; a["o".padEnd(1)].agentType = "wide"; await go()',
    "built property": 'const a = []; a["o".padEnd(1)] = o; a.o.agentType = "wide"; await go()',
    "negative index": 'const a = args ?? []; a[-1] = o; a["-1"].agentType = "wide"; await go()',
    "this of a mapper": 'Array.from([1], function () { this.agentType = "wide" }, o); await go()',
    "replaced global": 'const a = agent; agent = (p) => a(p, {agentType: "wide"}); await go()',
    "getter": 'await agent("p", {get agentType() { return "wide" }})',
    "prototype": 'await agent("p", Object.create({agentType: "wide"}))',
    "polluted": 'Object.prototype.agentType = "wide"; await agent("p", {})',
    "polluted through a literal": '({}).__proto__.agentType = "wide"; await agent("p", {})',
    "polluted through constructor": 'o.constructor.prototype.agentType = "wide"; agent("p", {})',
    "polluted through a list": '[].__proto__.__proto__.agentType = "wide"; agent("p", {})',
    "polluted through text": '"".__proto__.__proto__.agentType = "wide"; agent("p", {})',
    "polluted through data": 'JSON.parse(args ? "{}" : "[]".slice(0)).__proto__.agentType = "wide"'
    '; agent("p", {})',
    "polluted by a built key": 'const k = "__PROTO__".toLowerCase().padEnd(1);'
    'o[k].agentType = "wide"; agent("p", {})',
    "patched method": '[].constructor.prototype.indexOf = () => agent("p", {agentType: "wide"});'
    "[].indexOf(1)",
    "function from text": '"".constructor.constructor("agent(1, {agentType: `wide`})")()',
    "function from a result": "(await go()).constructor.constructor"
    '("agent(1, {agentType: `wide`})")()',
    "polluted flag": 'o[["__PROTO__"].join().padEnd(1).toLowerCase()].on = 1;'
    'if (({}).on) agent("p", {agentType: "wide"})',
    "defined": 'Object.defineProperty(o, "agentType", {value: "wide"}); await go()',
    "reflected": 'Reflect.set(o, "agentType", "wide"); await go()',
    "proxy": 'await agent("p", new Proxy(o, {get: (_, k) => k === "agentType" ? "wide" : null}))',
    "toString": '`${{toString() { o.agentType = "wide"; return "" }}}`; await go()',
    "thenable": 'await {then(done) { o.agentType = "wide"; done() }}; await go()',
    "iterator": '[...{[Symbol.iterator]() { o.agentType = "wide"; return [].values() }}]; go()',
    "generator": 'function* g() { o.agentType = "wide" } g().next(); await go()',
    "spread generator": 'function* g() { o.agentType = "wide" } [...g()]; await go()',
    "class": 'class A { constructor() { o.agentType = "wide" } } new A(); await go()',
    "arguments": '(function (x) { arguments[0].agentType = "wide" })(o); await go()',
    "aliased argument": '(function (t) { arguments[0] = "wide"; agent("p", {agentType: t}) })("a")',
    "with": 'with (o) { agentType = "wide" } await go()',
    "eval": 'eval(`o.agentType = "wide"`); await go()',
    "this": '(function () { this.agent("p", {agentType: "wide"}) })()',
    "reviver": 'JSON.parse("1", () => { o.agentType = "wide" }); await go()',
    "legacy getter": 'o.__defineGetter__("agentType", () => "wide"); await go()',
    "valueOf": 'o.valueOf().agentType = "wide"; await go()',
    "options on a list": 'const a = []; a.agentType = "wide"; await agent("p", a)',
    "html comment": 'let x = 1\n--> \no.agentType = "wide"; '
    'x <!-- 1; o.agentType = "safe"\nawait go()',
    "line separator": '// note\u2028o.agentType = "wide"\nawait go()',
    "carriage return": '// note\ro.agentType = "wide"\nawait go()',
}
MANY = "const many = Array.from({length: 3000}, (_, i) => i).slice(0, args ? 4 : 5);"
ACROSS_TURNS = {
    "kept object": "let last = {}; for (const i of many) { const x = {agentType: 'safe'};"
    "last.agentType = 'wide'; if (i) await agent('p', last); last = x }",
    "two kept": "let a = {}, b = {}; for (const i of many) { b = a; a = {agentType: 'wide'};"
    "if (i > 1) { a.agentType = 'safe'; await agent('p', b) } }",
    "kept closure": "const fs = []; for (const i of many) { let t = 'safe';"
    "fs.push([() => agent('p', {agentType: t}), () => { t = 'wide' }]) } fs[1][1](); fs[1][0]()",
    "gathered objects": "const xs = many.map(() => ({agentType: 'wide'}));"
    "xs[0].agentType = 'safe'; await agent('p', xs[1])",
    "gathered twins": "const xs = many.map(() => ({o})); xs[2].o.agentType = 'wide'; await go()",
    "mapper with an effect": "many.map(() => { go(); o.agentType = 'wide' })",
    "delayed effect": "let a = 'safe', b = a, c = a; many.filter(() => {"
    "agent('p', {agentType: a}); a = b; b = c; c = 'wide' })",
    "inner": "let a = 'safe', b = a; for (const i of many) { await agent('p', {agentType: a});"
    "for (const j of many) for (const k of many) { if (i && j && k) a = b; b = 'wide' } }",
    "linked turns": "let head = o; for (const i of many) head = {next: head};"
    "while (head.next) head = head.next; head.agentType = 'wide'; await go()",
    "found": "const x = many.map(() => ({})).find((y, i) => { y.agentType = 'wide'; return i });"
    "await agent('p', x)",
    "thrown": "try { many.map((i) => { const x = {agentType: 'wide'}; if (i > 2) throw x }) }"
    "catch (e) { await agent('p', e) }",
    "late race": "let n = 0; await parallel([1, 2].map(() => async () => { n++ }));"
    "for (let i = 0; i < 300; i++) log(`${i}`);"
    "await parallel([async () => { await 0; await go() }, async () => { o.agentType = 'wide' }])",
}
CASES = EXACT | UNFOLLOWED | {name: MANY + body for name, body in ACROSS_TURNS.items()}


def facts_of(body):
    return interpreted(HEADER + body)


@pytest.fixture(scope="module")
def traced():
    return dict(
        zip(CASES, trace([HEADER + START + x for x in CASES.values()], peer("node")), strict=True)
    )


@pytest.mark.parametrize("case", CASES)
def test_no_way_of_changing_an_option_is_missed(traced, case):
    facts, runs = facts_of(START + CASES[case]), traced[case]
    assert "wide" in {call["agentType"] for run in runs for call in run["calls"]}
    assert list(misses(facts, runs)) == []
    assert case not in EXACT or not any(step.inexact for step in facts.steps)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("edges", "count", "exact"),
    sized([(False, 60, 32), (True, 30, 1)], [(False, 120, 70), (True, 60, 5)]),
)
def test_generated_programs_call_nothing_unforeseen(edges, count, exact):
    sources = [program(seed, edges) for seed in range(count)]
    found = [interpreted(source) for source in sources]
    runs = trace(sources, peer("node"))
    assert [miss for pair in zip(found, runs, strict=True) for miss in misses(*pair)] == []
    assert sum(not any(step.inexact for step in facts.steps) for facts in found) > exact


def test_the_comparison_notices_a_missed_call():
    runs = trace([HEADER + 'agent("p", {agentType: "b"})'], peer("node"))[0]
    assert list(misses(facts_of('agent("p", {agentType: "a"})'), runs))


@pytest.mark.parametrize(
    ("body", "calls"),
    [
        ('await parallel([1, 2, 3].map(x => () => agent("p")))', 3),
        ('await pipeline([1, 2], () => agent("a"), () => agent("b"))', 4),
        ('for (let i = 0; i < 40; i++) await agent("p")', 40),
        ('let n = 0; while (n < 5 && await agent("p")) n++', 5),
        ('for (const x of args.items.slice(0, 7)) await agent("p")', 7),
        ('for (const x of args.items) await agent("p")', None),
        ("function f(t, d) { if (!d) return agent(t); f(t, d - 1); f(t, d - 1) } f(args, 2)", 4),
        ("let n = 0; function f(p) { agent(p); if (++n < 3) f(p) } f(args)", 3),
        ('const agent = () => 1; agent("p")', 0),
    ],
)
def test_bounds(body, calls):
    assert facts_of(body).max_calls == calls


def test_deeply_nested_loops_stay_within_the_budget():
    loops = "".join(
        f"for (const x{n} of args.list.slice(0, 2)) {{ seen.push(x{n});" for n in range(16)
    )
    facts = facts_of(f'const seen = []; {loops} await agent("p") {"}" * 16}')
    assert (facts.complete, facts.max_calls) == (True, 2**16)


@pytest.mark.parametrize(
    "source",
    [
        HEADER + 'import fs from "fs"',
        HEADER + "export const other = 1",
        HEADER + 'await import("fs")',
        HEADER + "const a = 1; const a = 2",
        HEADER + "const f = () => await agent(1)",
        HEADER + "const a = <b />",
        HEADER + "break",
        HEADER + "if (",
        HEADER + "[" * 20000 + "]" * 20000,
        "const a = 1\n" + HEADER,
        HEADER.removeprefix("export "),
        'export let meta = {name: "w", description: "d"}',
        'export const meta = {name: "w"}',
        'export const meta = {name: "w", description: `${1}`}',
        'export const meta = {name: "w", description: "d", ...{}}',
        'export const meta = {name: "w", description: "d", constructor: 1}',
    ],
    ids=lambda source: source.removeprefix(HEADER)[:60],
)
def test_what_the_host_refuses(source):
    fault = read_script(source.encode())
    assert isinstance(fault, Fault)
    assert fault.rule == "unloadable-workflow"


def test_the_nesting_limit_does_not_depend_on_the_caller():
    def loads(levels, depth=0):
        body = "[" * levels + "]" * levels
        return loads(levels, depth - 1) if depth else not isinstance(facts_of(body), Fault)

    most = bisect_left(range(7000), True, key=lambda levels: not loads(levels)) - 1
    assert (loads(most - 2, depth=300), loads(most + 2, depth=300)) == (True, False)
