"""Bounds on loops and recursion that end by roundabout ways, and look-alikes that do not end."""

import pytest

from tests.support.scenario import script
from wfgov.hosts.claude.script import read_script as read_javascript
from wfgov.hosts.grok.script import read_script as read_rhai

FIVE = "let q = args.l; q.truncate(5); "
TRY = 'if agent("a").success { break }'

RHAI = [
    # Counters that are tested for equality.
    (3, f"let n = 0; loop {{ n += 1; {TRY} if n == 3 {{ break }} }}"),
    (3, f"let n = 1; loop {{ {TRY} if n == 3 {{ throw 1 }} n += 1 }}"),
    (3, 'let n = 0; while !agent("a").success && n != 2 { n += 1 }'),
    (40, f"let n = 40; loop {{ {TRY} n -= 1; if n == 0 {{ break }} }}"),
    (3, f"let n = 0; do {{ {TRY} n += 2 }} until n == 6"),
    (4, 'let n = 0; for x in args.l { if n == 4 { break } agent("a"); n += 1 }'),
    (None, f"let n = 0; do {{ {TRY} n += 2 }} until n == 5"),
    (None, f"let n = 0; loop {{ {TRY} if args.x {{ n += 1 }} if n == 3 {{ break }} }}"),
    (None, f"let n = min(args.n, 3); while n != 0 {{ {TRY} n -= 1 }}"),
    # Queues.
    (5, FIVE + "while q.len() > 0 { agent(q.shift()) }"),
    (5, FIVE + 'while !q.is_empty() { agent("a" + q.pop()) }'),
    (5, FIVE + "while q.len != 0 { agent(q.remove(0)) }"),
    (5, FIVE + 'loop { let x = q.pop(); if x == () { break } agent("a" + x) }'),
    (5, FIVE + "while q.len() > 0 { agent(q[0]); q = q.extract(1) }"),
    (3, FIVE + 'while q.len() > 0 { agent("a" + q.drain(0, 2)) }'),
    (900, "let q = args.l.extract(0, 900); while q.len() > 0 { agent(q.shift()) }"),
    (None, FIVE + f"while q.len() > 0 {{ let x = q.shift(); {TRY} q.push(x) }}"),
    (None, FIVE + "while q.len() > 0 { agent(q[0]); if args.x { q.shift(); } }"),
    (None, FIVE + "while args.x { q.shift(); agent(q[0] ?? args.p) }"),
    # Batches and filters.
    (
        9,
        "let q = args.l; q.truncate(8); let i = 0; "
        "while i < q.len() { parallel(q.extract(i, 3).map(|x| #{ prompt: x })); i += 3 }",
    ),
    (5, "for x in args.l.filter(|x, i| i < 5) { agent(x) }"),
    (6, 'parallel(args.l.filter(|x, i| x != "" && i <= 5).map(|x| #{ prompt: x }))'),
    (None, "for x in args.l.filter(|x, i| i < 5 || x == args.p) { agent(x) }"),
    (None, "for x in args.l.filter(|x, i| i < 5 || i > 5000) { agent(x) }"),
    (None, "let n = 5; for x in args.l.filter(|x, i| { n += 1; i < n }) { agent(x) }"),
    # Maps that a bounded loop fills.
    (5, FIVE + "let g = #{}; for x in q { g[x] = 1 } for k in g.keys() { agent(k) }"),
    (5, FIVE + "let g = #{}; for x in q { g.set(x, x) } for v in g.values() { agent(v) }"),
    (
        5,
        FIVE + "let g = #{}; for x in q { if x.k !in g { g[x.k] = [] } g[x.k].push(x) } "
        "for k in g.keys() { agent(k) }",
    ),
    (None, FIVE + "let g = #{}; for x in q { g += x } for k in g.keys() { agent(k) }"),
    (None, "let g = #{}; for x in args.l { g[x] = 1 } for k in g.keys() { agent(k) }"),
    (
        3,
        "let g = #{}; g[args.k] = 1; if args.x { g = #{ a: 1, b: 1, c: 1 } } "
        "for k in g.keys() { agent(k) }",
    ),
    # Counters in a field.
    (5, f"let s = #{{ n: 0 }}; while s.n < min(args.n, 5) {{ s.n += 1; {TRY} }}"),
    (900, 'let s = #{ n: 0 }; while s.n < 900 && args.x { s.n += 1; s.r = agent("a") }'),
    (4, "let s = #{ n: 0 }; for x in args.l { if s.n < 4 { agent(x); s.n += 1 } }"),
    (3, f"let s = #{{ n: 0 }}; loop {{ s.n = s.n + 1; {TRY} if s.n >= 3 {{ break }} }}"),
    (None, f"let s = #{{ n: 0 }}; while s.n < 5 {{ s.n += 1; {TRY} s[args.k] = 0 }}"),
    (None, f"let s = #{{ n: 0 }}; while s.n < 5 {{ s.n += 1; {TRY} s = #{{ n: 0 }} }}"),
    (None, f"let s = #{{ n: 0 }}; while s.n < 5 {{ s.n += 1; {TRY} s += #{{ n: 1 }} }}"),
    (
        None,
        "let s = #{ n: 0 }; for x in args.l { if s.n < 4 { agent(x); s.n += 1 } "
        "else { for y in args.l { s[y] = 0 } } }",
    ),
    # Recursion.
    (3, 'fn f(n) { if !agent("a").success && n != 3 { f(n + 1) } } f(1)'),
    (
        5,
        'fn f(n, top) { if n < top && !agent("a").success { f(n + 1, top) } } f(0, min(args.n, 5))',
    ),
    (5, 'fn f(n) { if n > 1 && !agent("a").success { f(n - 1) } } f(min(args.n, 5))'),
    # Floats.
    (5, f"let x = 0.0; while x < 1.0 {{ {TRY} x += 0.25 }}"),
    (None, f"let x = 1e16; while x < 1e16 + 4 {{ {TRY} x += 1 }}"),
    (5, 'let n = args.n; if !(n <= 5) { n = 5 } let i = 0; while i < n { agent("a"); i += 1 }'),
]

ASK = 'if (await agent("a") === "ok") break;'
JAVASCRIPT = [
    (3, f'for (let n = 1; ; n++) {{ {ASK} if (n === 3) throw new Error("x") }}'),
    (3, f"let n = 3; while (true) {{ {ASK} if (--n === 0) break }}"),
    (4, f"const s = {{ n: 0 }}; do {{ {ASK} s.n++ }} while (s.n < 4)"),
    (None, f"for (let n = 1; ; n += 2) {{ {ASK} if (n === 4) break }}"),
]


@pytest.mark.parametrize(("bound", "body"), RHAI)
def test_rhai(bound, body):
    facts = read_rhai(script(body).encode())
    assert facts.steps
    assert facts.max_calls == bound


@pytest.mark.parametrize(("bound", "body"), JAVASCRIPT)
def test_javascript(bound, body):
    header = 'export const meta = { name: "case", description: "d" };\n'
    assert read_javascript((header + body).encode()).max_calls == bound
