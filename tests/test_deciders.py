"""Which edits change the code that decides an assumed step."""

import shutil
from collections import Counter

import pytest

from scripts.fuzz_edits import misses
from wfgov.hosts.claude.script import read_script as read_javascript
from wfgov.hosts.grok.script import read_script as read_rhai

JS = 'export const meta = { name: "t", description: "d" };\n'
RHAI = 'let meta = #{ name: "t", description: "d" };\n'
EACH = "for (const x of xs) await agent(x);"


def digests(text):
    facts = (read_javascript if text.startswith(JS) else read_rhai)(text.encode())
    deciders = facts.steps[-1].deciders
    assert deciders.options or deciders.calls
    return [[x.digest for x in each] for each in deciders]


@pytest.mark.parametrize(
    ("script", "old", "new"),
    [
        (JS + "const xs = args.xs.filter(x => /@/.test(x));" + EACH, "a", "."),
        (JS + "const xs = [...args.xs], ys = xs; ys.push(@);" + EACH, "1", "1, 2"),
        (
            JS + "const o = {}; Object.assign(o, {xs: @}); const {xs} = o;" + EACH,
            "args.a",
            "args.b",
        ),
        (
            JS + "const f = n => { if (n > @) throw 1 }; f(args.n); const xs = args;" + EACH,
            "1",
            "9",
        ),
        (JS + "const a = args.a, b = args.b, xs = @;" + EACH, "a", "b"),
        (JS + "class A { f() { return @ } } const xs = new A().f();" + EACH, "args.a", "args.b"),
        (JS + "const xs = await agent('p', {schema: {items: {enum: [@]}}});" + EACH, "1", "1, 2"),
        (RHAI + "for x in args.xs { if x.score > @ { agent(x.p); } }", "0.9", "0.1"),
        (
            RHAI + 'let s = args.s; s.replace("@", ""); for x in s.split(",") { agent(x); }',
            ",",
            "a",
        ),
        (RHAI + 'if args.n > @ { complete(1); } for x in args.xs { agent("p"); }', "1", "9"),
    ],
)
def test_an_edit_that_may_widen_shows(script, old, new):
    assert digests(script.replace("@", old)) != digests(script.replace("@", new))


@pytest.mark.parametrize(
    ("script", "old", "new"),
    [
        (JS + "const @ = args.xs; for (const x of @) await agent(x);", "xs", "files"),
        (JS + "for (const x of args.xs) @", "await agent(x)", "{ log(x); await agent(`a ${x}`) }"),
        (JS + "for (const r of args.xs.map(x => ({p: '@' + x}))) await agent(r.p);", "a", "b"),
        (JS + "const xs = await agent('@', {schema: {description: '@'}});" + EACH, "a", "b"),
        (JS + "await agent('@', {agentType: args.t, label: '@'});", "a", "b"),
        (RHAI + "fn @(x) { agent(x) } for x in args.xs { @(x); }", "ask", "tell"),
        (RHAI + 'let p = "@"; for x in args.xs { p += "@"; agent(p); }', "a", "b"),
    ],
)
def test_a_harmless_edit_does_not(script, old, new):
    assert digests(script.replace("@", old)) == digests(script.replace("@", new))


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
def test_generated_edits_that_widen_are_expanded():
    tally = Counter()
    assert list(misses("claude", range(60), None, tally)) == []
    assert tally["widened"] > 5
