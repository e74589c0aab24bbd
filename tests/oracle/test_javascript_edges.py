"""Scripts that were written against the interpreter's own code, and held against Node."""

import json

import pytest

from scripts.fuzz_claude import interpreted, misses, trace
from scripts.javascript_programs import HEADER
from tests.support.scenario import ROOT, peer

ARGS = {"n": 3, "zero": 0, "xs": list("abcd"), "two": ["a", "b"], "o": dict.fromkeys("abcd", 1)}
ARGS |= {"digit": "5", "nine": [9], "proto": "__proto__", "types": ["wide"], "minus": [-5]}
START = f"""{HEADER}// args: {json.dumps(ARGS)}
const A = (t) => agent("p", {{agentType: t}}), R = "reader", W = "wide";
"""
EDGES = json.loads((ROOT / "fixtures/analysis/edges.json").read_text("utf-8"))


@pytest.fixture(scope="module")
def traced():
    return dict(zip(EDGES, trace([START + x for x in EDGES.values()], peer("node")), strict=True))


@pytest.mark.parametrize("hasty_runs", [0, 3])
@pytest.mark.parametrize("name", EDGES)
def test_no_call_is_missed(traced, name, hasty_runs, monkeypatch):
    # Where a stale analysis is cut short must make no difference.
    monkeypatch.setattr("wfgov.lang.javascript.machine._HASTY_RUNS", hasty_runs)
    assert "wide" in {call["agentType"] for run in traced[name] for call in run["calls"]}
    assert list(misses(interpreted(START + EDGES[name]), traced[name])) == []


@pytest.mark.parametrize(
    ("body", "calls"),
    [
        (
            "const g = {}; for (const x of args.xs.slice(0, 5)) (g[x] ??= []).push(x);"
            "for (const k of Object.keys(g)) A(R)",
            5,
        ),
        ("for (const k of Object.keys(Object.groupBy(args.xs.slice(0, 5), (x) => x))) A(R)", 5),
        (
            "const xs = args.xs.slice(0, 12); for (let i = 0; i < xs.length; i += 4)"
            "await parallel(xs.slice(i, i + 4).map(() => () => A(R)))",
            12,
        ),
        ("args.xs.forEach((x, i) => { if (i < 3) A(R) })", 3),
        ("for (const x of args.xs.filter((x, i) => i < 3)) A(R)", 3),
        ("for (const x of args.xs.slice(0, 3).flatMap((x) => [x, 1])) A(R)", 6),
        ("for (const x of [1, 0, 2].filter(Boolean)) A([R, W].find((t) => t) ?? R)", 2),
        (
            "for (const x of args.xs.map(() => { const o = {}; if (o) o.t = R; return o }))"
            "A(x?.t ?? R)",
            None,
        ),
        (
            'function walk(n) { const x = n; if (x.kind === "dir") walk(x.child); else A(R) }'
            "walk(args)",
            None,
        ),
        ("const {n = 3} = args; if (n > 5) return; for (let i = 0; i < n; i++) A(R)", 5),
        ("const xs = args.xs; if (xs.length > 10) throw new Error(); xs.map(() => A(R))", 10),
        ("if (args.xs.length > 10) return; args.xs.push(1); args.xs.map(() => A(R))", None),
        (
            "const seen = new Set(); for (const x of args.xs) { if (seen.size >= 5) break;"
            "seen.add(x) } for (const x of seen) A(R)",
            5,
        ),
        ('for (const line of args.text.split("\\n", 3)) A(R)', 3),
        (
            "class P { static T = R; run() { return A(P.T) } }"
            "class C extends P { run() { return super.run() } } await new C().run()",
            1,
        ),
        (
            "class Budget { left = 4; spend() { if (this.left <= 0) return; this.left--; A(R) } }"
            "const budget = new Budget(); for (const x of args.xs) budget.spend()",
            4,
        ),
        (
            "class Runner { out = []; rows = [{t: R}, {t: R}]; "
            "get count() { return this.out.length }"
            "async run() { for (const x of this.rows) this.out.push(await A(x.t)) } }"
            "const runner = new Runner(); await runner.run(); log(runner.count)",
            2,
        ),
        ("log(JSON.stringify(args, (k, v) => v instanceof Set ? [...v] : v)); A(R)", 1),
        (
            "log(new Intl.NumberFormat().format(args.n), new Date(args.t).toISOString());"
            'new URL(args.u).pathname.split("/").slice(0, 3).map(() => A(R))',
            3,
        ),
    ],
)
def test_ordinary_code_stays_exact_with_the_right_bound(body, calls):
    facts = interpreted(START + body)
    assert {x.type for step in facts.steps for y in step.launches for x in y.agents} == {"reader"}
    assert facts.max_calls == calls
