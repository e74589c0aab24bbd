"""Which edits change the code that decides an assumed step."""

import re
import shutil
from collections import Counter
from contextlib import suppress

import pytest

from scripts.fuzz_edits import misses
from wfgov.formats.source import ParseError
from wfgov.hosts.base import View
from wfgov.hosts.claude.endings import read_endings
from wfgov.hosts.claude.facts import decided_facts as read_javascript
from wfgov.hosts.grok.facts import decided_facts as read_rhai
from wfgov.hosts.scripts.facts import Ending
from wfgov.tree.disk import DiskTree
from wfgov.workflows.changes import difference
from wfgov.workflows.revision import build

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
        (RHAI + 'let xs = args.xs; xs.split(@); for x in xs { agent("p"); }', "1", "3"),
        (RHAI + 'let xs = args.xs; split(xs, @); for x in xs { agent("p"); }', "1", "3"),
        (
            RHAI + 'for x in args.xs { try { let a = @; a[1]; agent("p"); } catch {} }',
            "[1]",
            "[1, 2]",
        ),
        (RHAI + 'for x in args.xs { try { let a = "@"; a[1]; agent("p"); } catch {} }', "a", "ab"),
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


def verdict(folder, script, child=None):
    """Of the edit that is written in the scripts as «old¦new»."""
    revisions, path = [], ".claude/workflows/t.js"
    for side in (1, 2):
        root = folder / str(side)
        (root / path).parent.mkdir(parents=True)
        for name, text in {"t": script, "child": child}.items():
            if text:
                code = JS.replace('"t"', f'"{name}"') + re.sub("«(.*?)¦(.*?)»", rf"\{side}", text)
                (root / path).with_stem(name).write_text(code)
        view = View(DiskTree(root, [".claude"]))
        revisions.append(build("claude", "t", path, (root / path).read_bytes(), view))
    return difference(("claude", "t"), *revisions).verdict


FIX = 'await agent("Fix it");'
TYPED = 'await agent("Fix it", {agentType: t});'


def planned(schema, items="r.bugs"):
    plan = f'const r = await agent("Plan", {{schema: {schema}}});'
    return f"for (const a of args.xs) {{ {plan} for (const b of {items}) {FIX} }}"


def tried(code):
    return f"for (const x of args.xs) try {{ {code}; {FIX} }} catch {{}}"


PARSING = "const f = async x => { JSON.parse(«'1'¦x») };"
GATE = "async function gate() { if (args.n > 1) throw 1 } const xs = args.xs;"
RETRY = "() => agent('Fix it')"


@pytest.mark.parametrize(
    "script",
    [
        "if (args.os.«every¦some»(o => o.ok)) for (const x of args.xs)" + FIX,
        "const t = args.ts.«shift¦pop»();" + TYPED,
        "const ts = [args.a]; ts.«push¦unshift»(args.b); const t = ts[0];" + TYPED,
        "for (const x of args.xs) [1, «¦undefined», 2].forEach(() => agent('Fix it'));",
        "const f = (...ys) => ys; for (const x of args.xs) for (const y of f(1«¦, 2»))" + FIX,
        "function* g() { yield«¦*» args.xs } for (const x of g())" + FIX,
        planned("{properties: {bugs: {anyOf: [{maxItems: «2¦5»}, {type: 'null'}]}}}"),
        planned("{$defs: {L: {maxItems: «2¦5»}}, properties: {bugs: {$ref: '#/$defs/L'}}}"),
        planned("{properties: {a: {maxItems: «2¦5»}, bugs: {$ref: '#/properties/a'}}}"),
        planned("{properties: {bugs: {...{maxItems: «2¦5»}, description: 'd'}}}"),
        planned("{properties: {bugs: {items: false, prefixItems: [{}«¦, {}»]}}}"),
        planned("{properties: {bugs: {[args.word]: «2¦5»}}}"),
        planned("{properties: {bugs: {maxItems: «2¦5»}}}", "r[args.key]"),
        planned("{additionalProperties: {maxItems: «2¦5»}}"),
        planned("{additionalProperties: false, properties: {a: {}«¦, b: {}»}}", "Object.keys(r)"),
        "const A = {maxItems: 2}, B = {maxItems: 5};"
        + planned("{properties: {bugs: «A¦B», nits: «B¦A»}}", "r.bugs.concat(r.nits.slice(9))"),
        "const go = (p, xs) => parallel(xs.map(x => () => agent(p + ' ' + x)));\n"
        "await go('«Ship¦Test»', args.ys);\nawait go('«Test¦Ship»', args.xs);",
        "for (const x of args.xs) for (const p of ['«Ship¦Test»', '«Test¦Ship»'].slice(args.n))"
        "await agent(p + x);",
        PARSING + f"for (const x of args.xs) {{ const p = f(x); await p.catch({RETRY}) }}",
        PARSING + f"for (const p of args.xs.map(f)) await p.then(null, {RETRY});",
        PARSING + f"for (const p of args.xs.map(f)) try {{ await p }} catch {{ {FIX} }}",
        PARSING + "const ps = args.xs.map(f);" + tried("await Promise.all(ps)"),
        PARSING + "for (const r of await Promise.allSettled(args.xs.map(f))) if (r.reason)" + FIX,
        "«const¦let» t = args.a; try { t = args.b } catch {}" + TYPED,
        tried("«nope¦»"),
        tried("«z¦»; let z = 1"),
        tried("decodeURIComponent('«%¦%20»' + x)"),
        tried("«x.a¦»"),
        tried("x.a; «x.a.b¦»"),
        tried("x.a; «x.trim()¦»"),
        tried("if (args.«a¦b») x.a"),
        tried("if (args.a) x.a; «x.b¦»"),
        tried("let y = x; y.a; y = y.b; «y.a¦»"),
        tried("const c = Object.freeze({}); «c.a = 1¦»"),
        f"for (const x of args.xs) try {{ «x.a;¦» {FIX} x.a }} catch {{}}",
        f"for (const x of args.xs) try {{ «¦x.a» }} catch {{ {FIX} }}",
        "const xs = [], p = Promise.all(args.xs.map(async x => xs.push(await x))); «¦await p;»"
        + EACH,
        "const c = {t: args.a}; «Object.freeze(c);¦» c.t = args.b; const t = c.t;" + TYPED,
        f"const re = /a/g; for (const x of args.xs) {{ «re.test(x);¦» if (re.test(x)) {FIX} }}",
        f"const r = /a/y; for (const x of args.xs) {{ «¦r.lastIndex = 0;» if (r.test(x)) {FIX} }}",
        "const xs = args.xs; «¦args[args.key].push(1);»" + EACH,
        GATE + "await gate()«¦.catch(() => 0)»;" + EACH,
        GATE + "await gate().then(() => 0«¦, () => 0»);" + EACH,
        GATE + "await gate().«finally¦catch»(() => 0);" + EACH,
        GATE + "await Promise.«all¦allSettled»([gate()]);" + EACH,
        GATE + "await Promise.all([gate()])«¦.catch(() => 0)»;" + EACH,
        GATE + "await Promise.«race¦any»([gate(), 1]);" + EACH,
        GATE
        + "async function g() { try { await gate() } finally { «¦return» } } await g();"
        + EACH,
        f"for (const x of args.xs) {{ try {{ if (x.a) break }} finally {{ «¦continue» }} {FIX} }}",
        "const xs = []; xs.push(...args.xs«¦, 'z'»);" + EACH,
        "const f = (...ys) => ys, xs = f(...args.xs«¦, 'z'»);" + EACH,
        "args.xs.reduce((a, x) => { agent(x) }«¦, 0»);",
        planned("{additionalProperties: false, properties: {a: {}«¦, bugs: {}»}}"),
        planned("{«additionalProperties: false, ¦»properties: {a: {}}}"),
        tried("'a'.repeat('«a¦aaa»'.length - 2)"),
        tried("'«a¦abc»'[2].trim()"),
        "const f = (a«¦, b») => 0, xs = args.xs.slice(0, f.length);" + EACH,
        "const f = (a« = 1¦») => 0, xs = args.xs.slice(0, f.length);" + EACH,
        "/* é€ */ const «a¦go» = () => 0, xs = args[«a¦go».name];" + EACH,
        "class «A¦B» {} const xs = args[«A¦B».name];" + EACH,
        "for (const x of args.xs) await agent(«¦!»x.ok ? 'Fix it' : 'Audit it');",
    ],
)
def test_an_edit_that_may_widen_is_expanded(tmp_path, script):
    assert verdict(tmp_path, script) == "expanded"


@pytest.mark.parametrize(
    "script",
    [
        "await agent('Plan')«¦.catch(() => null)»; const xs = args.xs;" + EACH,
        "for (const x of args.xs) await agent(x«¦, {label: 'a'}»);",
        planned("{additionalProperties: false, properties: {bugs: {}«¦, note: {}»}}"),
    ],
)
def test_what_decides_nothing_is_not_expanded(tmp_path, script):
    assert verdict(tmp_path, script) == "unchanged"


FANS_OUT = "const xs = await workflow('child', args);" + EACH
GOES_ON = f"for (const x of args.xs) {{ await workflow('child', x); {FIX} }}"


@pytest.mark.parametrize(
    ("script", "child", "expanded"),
    [
        ("const xs = args.xs«.slice(1)¦»; await workflow('child', xs);", "xs = args;" + EACH, True),
        (FANS_OUT, "return args.xs«.slice(1)¦»;", True),
        (FANS_OUT, "if (args.«a¦b») return []; return args.xs;", True),
        (GOES_ON, "«if (args.a) throw new Error('no');¦» return 1;", True),
        (tried("await workflow('child', x)"), "«JSON.parse(args);¦» return 1;", True),
        (FANS_OUT, "log('«a¦b»'); return args.xs;", False),
        (GOES_ON, "return «1¦2»;", False),
    ],
)
def test_a_child_and_its_parent_decide_each_other(tmp_path, script, child, expanded):
    assert (verdict(tmp_path, script, child) == "expanded") is expanded


@pytest.mark.parametrize(
    "fan_out", ["for (const b of bugs) @", "await parallel(bugs.map(b => async () => { @ }));"]
)
@pytest.mark.parametrize(
    "body",
    [
        "const out = await agent(`Fix ${b.file}`); «¦log(`fixed ${b.file}`);»",
        "«¦log(`fixing ${b.file}`);» const out = await agent(`Fix ${b.file}`);",
        "const out = await agent(`Fix «¦${b.sev} »${b.file}`);",
        "const out = await agent(`Fix ${b.file}`); rows.push({out«¦, sev: b.sev»});",
        "const out = await agent(`Fix ${b.file}`); «¦b.out = out;»",
    ],
)
def test_everyday_edits_in_a_try_are_not_doubted(tmp_path, fan_out, body):
    start = "const rows = [], {bugs} = await agent('Find', {schema: {type: 'object'}});"
    script = start + fan_out.replace("@", f"try {{ {body} }} catch (e) {{ log(e.message) }}")
    assert verdict(tmp_path, script) != "expanded"


DECIDING = """
const a = args.a , b = args.b ;
const pick = ( v , w = 1 ) => v . some ( x => x > w ) ? v . slice ( 1 ) : b ?. rest ;
let n = 0 , seen = new Set ( a ) ;
for ( const [ k , v ] of Object . entries ( b ) ) {
  if ( typeof v === "a" && ! seen . has ( k ) ) continue ;
  if ( /a/i . test ( k ) || ( v . size ?? 1 ) >= Math . min ( n ++ , 1 ) ) break ;
  n += v . shift ( ) * - 1 ;
}
const xs = [ ... pick ( a , n ) , true ] . filter ( x => x != null ) ;
"""
ALIKE = [
    "a b n", "0 1 2", "true false null", '"a" "b"', "> >= < === !== == != * - + in", "&& || ??",
    ". ?.", "++ --", "+= -= =", "continue break", "of in", "typeof void ! -", "some every",
    "slice concat", "entries values", "has delete", "shift pop", "min max", "filter map",
    "test exec", "size rest", "/a/i /a/ /b/i", "Set Map", "k v",
]  # fmt: skip


def test_each_token_of_deciding_code_counts():
    def of_result(tokens):
        found = read_endings(f"{JS}{' '.join(tokens)} return xs;".encode())
        return [x.digest for x in found[Ending.RESULT.value]]

    tokens, edits = DECIDING.split(), 0
    before = of_result(tokens)
    for index, token in enumerate(tokens):
        others = {x for group in map(str.split, ALIKE) if token in group for x in group}
        for other in sorted(others - {token}):
            edited = [*tokens[:index], other, *tokens[index + 1 :]]
            with suppress(ParseError):
                assert of_result(edited) != before, " ".join(edited)
                edits += 1
    assert edits > 100


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
def test_generated_edits_that_widen_are_expanded():
    tally = Counter()
    assert list(misses("claude", range(60), None, tally)) == []
    assert tally["widened"] > 5


CLASSES = """const rows = [{p: "Look at it", t: "reader"}, {p: "Fix it"}];
class Base { constructor(rows) { this.rows = rows.slice(0); } keeps(x) { return x.a; } }
class Runner extends Base {
  least = 1;
  constructor(rows) { super(rows); }
  async run() {
    for (const x of args.xs.filter((y) => y.n > this.least && this.keeps(y)))
      for (const row of this.rows) await agent(row.p, {agentType: row.t});
  }
}
await new Runner(rows).run();
"""


@pytest.mark.parametrize(
    ("old", "new", "decides"),
    [
        ("Look at it", "Read it", False),
        ("slice(0)", "slice(1)", True),
        ("x.a", "x.b", True),
        ("least = 1", "least = 0", True),
        ("super(rows)", "super([...rows, ...rows])", True),
        ("  least = 1;", "  least = 1; keeps() { return true; }", True),
    ],
)
def test_a_class_is_sliced_like_other_code(old, new, decides):
    assert (digests(JS + CLASSES) != digests(JS + CLASSES.replace(old, new))) == decides
