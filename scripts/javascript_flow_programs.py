"""Seeded JavaScript workflows that move answers and arguments into prompts by roundabout ways.

The productions are as in javascript_programs.py, but $s is any text, and $Z is text from an answer
or from `args`. A program reads each answer at most once while others are left, so that one way
into a prompt does not hide the loss of another.
"""

# A production keeps to one line where it can.
# ruff: noqa: E501

from __future__ import annotations

import json
import random

from scripts.javascript_programs import HEADER, grown, ways_of
from scripts.markers import OF_ARGS

_ARGS = {"t": OF_ARGS, "l": [OF_ARGS], "o": {OF_ARGS: 1}, "x": True, "y": False, "n": 2}
_PRELUDE = """const schema = {properties: {t: {}, l: {type: "array"}, o: {type: "object"}}}
const ask = (p) => agent(p), r0 = await agent("p"), r1 = await ask("p"), r2 = await ask("p")
const r3 = await agent("p", {schema}), r4 = await agent("p", {schema})
const r5 = await parallel([() => agent("p"), () => agent("p", {schema})])
let s0 = "a", s1 = "b", o0 = {k: "c"}, o1 = {k: "d"}, a0 = ["e"], a1 = ["f", "g"]
"""
_READS = (
    ("r0",),
    ("r1",),
    ("r2",),
    ("r3.t", "r3.l[0]", "Object.keys(r3.o)[0]", "JSON.stringify(r3)", "r3.l.join()"),
    ("r4.t", "r4.l.at(-1)", "Object.keys(r4).pop()", "Object.values(r4.o)[0]"),
    ("r5[0]", "r5.at(-2)"),
    ("r5[1].t", "Object.entries(r5[1].o)[0][0]"),
    ("args.t", "args.l[0]", "Object.keys(args.o)[0]", "JSON.stringify(args)"),
)
_GRAMMAR = {
    "sv": "s0 | s1",
    "ov": "o0 | o1",
    "av": "a0 | a1",
    "c": "args.x | args.x | !args.y | args.y | args.n > 1 | true",
    "s": """$Z | $Z | $Z | $sv | ($s + $s) | `a ${$s} b` | `${$a}` | ("" + $a) | String($s)
        | $s.toUpperCase() | $s.toLocaleLowerCase() | $s.trim() | $s.trimEnd() | $s.normalize()
        | $s.slice(0, 900) | $s.substring(0) | $s.substr(0) | $s.repeat(2) | "x".concat($s)
        | $s.padStart(9) | "x".padEnd(40, $s) | $s.split("").join("") | $s.split(/,/)[0]
        | [...$s].reverse().reverse().join("") | ["a", "b"].join($s) | $a.join() | $a.toString()
        | "a-b".replace("-", $s) | "a-b".replaceAll("-", $s) | $s.replace(/!/g, "?")
        | "a-b".replace(/-/, () => $s) | $s.replace(/(z)(q)/i, (m, a, b) => a + b)
        | $s.match(/.*/)[0] | /(?<g>.*)/.exec($s).groups.g | /.?/.exec($s).input
        | [...$s.matchAll(/(.+)/g)].map(m => m[1]).join() | new RegExp($Z.slice(0, 5)).source
        | JSON.stringify($o) | JSON.stringify($a, null, 2) | JSON.parse(JSON.stringify($s))
        | JSON.stringify([1], null, $s) | encodeURIComponent($s) | decodeURI(encodeURI($s))
        | String.fromCharCode(...[...$s].map(x => x.charCodeAt(0))) | String.raw`a${$s}`
        | ((parts, x) => parts[0] + x)`a${$s}` | new Error($s).message | String(new TypeError($s))
        | ($c ? $s : $s) | ($s || $s) | ($c && $s || "") | (args.none ?? $s) | (0, $s) | ($sv = $s)
        | ($o.k ?? "") | ($o?.["k"] ?? "") | Object.keys($o).join() | Object.values($o).join()
        | ($a[0] ?? "") | ($a.at(-1) ?? "") | ($a.pop() ?? "") | ($a.shift() ?? "")
        | ($a.find(x => x.length > 3) ?? "") | ($a.findLast(x => x) ?? "")
        | $a.reduce((m, x) => m + x, "") | $a.reduceRight((m, x) => `${m}${x}`, $s)
        | (x => x)($s) | (x => () => x)($s)() | ((...r) => r[1])(0, $s) | ((x = $s) => x)()
        | (({k = "", ...r}) => k + JSON.stringify(r))($o) | (([x = "", ...r]) => x + r)($a)
        | (x => x).call(null, $s) | (x => x).apply(null, [$s]) | (x => x).bind(null, $s)()
        | new Map([["k", $s]]).get("k") | [...new Map([[$s, 1]]).keys()][0]
        | new (class { constructor(x) { this.x = x } get() { return this.x } })($s).get()
        | (function f(n, x, y) { return n > 0 ? f(n - 1, y, x) : x })(args.n + 1, "", $s)
        | (x => { try { throw x } catch (e) { return e } })($s)
        | (x => { try { JSON.parse(x); return "" } catch (e) { return e.message } })($s)
        | (x => { try { return args.none[x] } catch (e) { return String(e) } })($s)
        | (x => { let y = ""; for (let i = 0; i < x.length; i++) y += x[i]; return y })($s)
        | (x => { let y = ""; for (const z of x) y += z.charAt(0); return y })($s)""",
    "o": """$ov | ({k: $Z}) | ({k: $s}) | ({[$Z]: 1}) | ({[$s]: null}) | ({...$o, ...$o})
        | ({k: "x", j: $a}) | Object.assign({}, $o) | Object.fromEntries($a.map(x => [x, true]))
        | Object.fromEntries(Object.entries($o)) | JSON.parse(JSON.stringify($o)) | ({...$a})
        | structuredClone($o) | Object.fromEntries(new Map([[$s, $s]])) | ($c ? $o : $o)
        | $a.reduce((m, x) => { (m[x] ??= []).push(1); return m }, {}) | (({k, ...r}) => r)($o)""",
    "a": """$av | [$Z] | ["h", $Z] | [$s, $s] | [...$a, $s] | $a.concat($a, $s) | $s.split(" ")
        | $a.map(x => x + "!") | $a.map(x => $s) | $a.map(String) | $a.filter(Boolean)
        | $a.flatMap(x => [x, x]) | [$a, $a].flat() | $a.slice(0, 4) | $a.splice(0, 2) | $a.sort()
        | $a.toSorted((x, y) => x.length - y.length) | $a.toReversed() | [...new Set($a)]
        | Array.from($a, x => x) | Array.from({length: 2}, () => $s) | Array(2).fill($s)
        | Array.of($s) | Object.keys($o) | Object.entries($o).map(([k, x]) => k + x)
        | Object.getOwnPropertyNames($o) | [...$a.entries()].map(x => x[1]) | ["x"].with(0, $s)""",
    "u": """$sv = $s | $sv += $s | $ov.k = $s | $av.push($s) | $ov = $o | $av = $a | $ov[$s] = 1
        | $ov.k += $s | $ov.j ??= $s | $av.unshift(...$a) | $av[0] = $s | $av.splice(0, 0, $s)
        | $av.fill($s) | Object.assign($ov, $o) | [s0, s1] = [s1, $s] | ({k: s0 = "x"} = $o)
        | $a.forEach(x => { $sv += x }) | [...$a, "z"].sort((x, y) => { $sv = x + y; return 0 })
        | $s.replace(/.+/, x => { $sv = x; return "" }) | o1 = o0; o1.k = $s
        | r3.w = $s; $sv = r3.w | r4.l.push($s); $av = r4.l | args.w = $s; $sv = args.w
        | args.o[$s] = 1; $av = Object.keys(args.o) | Object.assign(r5[1].o, $o); $ov = r5[1].o
        | { const $v = r3.o; $w.w = $s; $sv = JSON.stringify(r3) }
        | { const $v = JSON.parse("[]"); $w.push($s); $av = $w }""",
    "t": """$u | $u | $u | await agent($s) | $sv = await agent($s) | $sv = await ask($s)
        | $ov = await agent($s, {schema}) | $sv = await ask(await ask($s))
        | if ($c) { $t } else { $t } | switch (args.n) { case 1: $t; case 2: $t; default: $t }
        | for (const x of $a.slice(0, 3)) { $sv += x; $t } | for (const x in $o) { $sv += x }
        | for (let $v = 0; $w < args.n; $w++) { s0 = s1; $t; s1 = $s }
        | for (let $v = 0; $w < args.n; $w++) { s0 = await agent(s1); s1 = await agent(s0) }
        | { let $v = 0, x = "", y = ""; while ($w++ < args.n + 2) { $sv = x; x = y; y = $s } }
        | for (let $v = 0; $w < 70; $w++) { if ($w === 69) { $u } }
        | { const $v = $s; if (typeof $w === "string" && $w !== "x" && $w.length) $sv = $w }
        | try { $t; throw $o } catch (e) { $ov = e } | try { $t } finally { $t }
        | try { throw new Error($s, {cause: $s}) } catch ({message, cause}) { $sv = message + cause }
        | try { await Promise.reject($s) } catch (e) { $sv = e }
        | await (async () => { throw new Error($s) })().catch(e => { $sv = e.message })
        | await agent($s).then(x => agent(x)).then(x => { $sv = x })
        | $sv = await new Promise(done => done($s)) | $sv = await Promise.race([$s, ask($s)])
        | $av = await Promise.all($a.slice(0, 3).map(x => agent(x))) | $sv = await Promise.any($a)
        | $av = (await Promise.allSettled([ask($s), Promise.reject($s)])).map(x => x.value ?? x.reason)
        | $av = await parallel($a.slice(0, 3).map(x => () => agent(x)))
        | $av = await parallel([async () => $s, () => ask($s)])
        | $av = await pipeline($a.slice(0, 2), x => agent(x), (y, x) => agent($c ? y : x))
        | $av = await pipeline([1, 2], x => $s, async x => { $t; return x })
        | await parallel([async () => { await ask("p"); await agent($sv) }, async () => { $t }])
        | await parallel([async () => { await ask("p"); await ask("p"); await agent(s0 + o0.k + a0) },
            async () => { const x = await agent("p"); [s0, o0.k] = [x, $s] }])
        | { const $v = (async () => { await 0; await 0; await 0; await 0; await agent(s0 + a0) })();
            s0 = await agent("p"); $u; await $w }
        | { let go; const $v = new Promise(done => { go = done }).then(x => agent(x));
            go(await agent("p")); await $w }
        | { const $v = new Map(); $w.set($s, $s); for (const [k, x] of $w) $sv += k + x }
        | { const $v = new Set(); $w.add($s); $w.forEach(x => $av.push(x)) }
        | { let $v = "x"; const f = () => agent($w); $w = $s; await f() }
        | { class $v { l = []; add(x) { this.l.push(x); return this } go() { return agent(this.l.join()) } };
            $sv = await new $w().add($s).go() }
        | { const $v = async (n, x) => n > 0 ? $w(n - 1, await agent(x)) : x; $sv = await $w(args.n, $s) }
        | $ov = await workflow("child", {t: $s, l: [], o: $o})
        | $ov = await workflow({scriptPath: ".claude/workflows/child.js"}, {t: "x", l: $a, o: {}})
        | { const $v = {t: $s, l: [], o: {}}; await workflow("child", $w); $av = $w.l }
        | try { await workflow("child", {t: $s, l: [], o: {}, fail: true}) } catch (e) { $sv = e.message }""",
}
_EDGES = {
    "s": """String({toString: () => $s}) | ({get t() { return $s }}).t | Object.create({t: $s}).t
        | (function* (x) { yield x })($s).next().value | (function () { return arguments[0] })($s)
        | String.prototype.trim.call($s) | Symbol($s).description | Object($s).valueOf()
        | (/.+/.test($s), RegExp.lastMatch) | new WeakRef($o).deref().k
        | Object.values({[$s]: () => 1})[0].name | JSON.stringify(1, () => $s) | escape($s)
        | JSON.parse("1", () => $s) | new Intl.ListFormat().format($a) | $a.toLocaleString()
        | new (class extends Error { constructor(x) { super(x) } })($s).stack""",
    "u": """ask.w = $s; $sv = ask.w | a0.w = $s; $sv = a0.w | globalThis.w = $s; $sv = globalThis.w
        | ({set x(y) { $sv = y }}).x = $s | Object.defineProperty($ov, "k", {value: $s})
        | o0["__proto__".padEnd(1)] = {w: $s}; $sv = o0.w
        | { const $v = new WeakMap(); $w.set(schema, $s); $sv = $w.get(schema) }
        | { const $v = /a/; $w.lastIndex = $s; $sv = $w.lastIndex }""",
    "t": """$sv = await {then(done) { done($s) }}
        | for await (const x of (async function* () { yield ask($s) })()) $sv = x
        | { const $v = (function* () { $sv = yield })(); $w.next(); $w.next($s) }
        | { const $v = $av.values(); a0.push($s); for (const x of $w) $sv += x }
        | await new Promise(done => setTimeout(x => { $sv = x; done() }, 0, $s))""",
}
_CHILD = """export const meta = { name: "child", description: "d" }
const first = await agent(args.t), second = await agent(JSON.stringify(args.o) + args.l)
const third = await agent("p")
"""
_CHILD_ENDINGS = (
    "return {k: first}",
    "return agent(first, {schema: {properties: {k: {}}}})",
    "if (args.t) return agent(first).then(k => ({k})); return {k: second}",
    "return new Promise(done => done({k: third}))",
    "return {k: args.t, [second]: 1}",
    "args.l.push(third); return {k: await agent(first)}",
    "if (args.fail) throw new Error(third + args.t); return args.o",
)
_LAST = "await agent(s0); await agent(s1 + a1); await agent(JSON.stringify([o0, a0]))\n"
_LAST += "await agent(JSON.stringify(o1))\n"
_RULES, _EDGE_RULES = ways_of(_GRAMMAR), ways_of(_EDGES)


def project(seed: int, edges: bool = False) -> dict[str, str]:
    """The scripts by name: `w`, and the child that it may run."""
    rng = random.Random(seed)
    unread: list[tuple[str, ...]] = []

    def way_of(name: str, depth: int) -> str:
        if name == "Z":
            unread.extend(() if unread else rng.sample(_READS, len(_READS)))
            return rng.choice(unread.pop())
        if edges and name in _EDGE_RULES and rng.random() < 0.3 * 0.7**depth:
            return rng.choice(_EDGE_RULES[name])
        # The first ways of each production soon come to an end.
        return rng.choice(_RULES[name] if rng.random() < 1.3 * 0.7**depth else _RULES[name][:4])

    body = "".join(f";{rng.choice(['$t', '$t', '$u'])}\n" for _ in range(rng.randint(1, 4)))
    main = f"{HEADER}{_PRELUDE}{grown(body, way_of)};{_LAST}// args: {json.dumps(_ARGS)}\n"
    return {"w": main, "child": _CHILD + rng.choice(_CHILD_ENDINGS)}
