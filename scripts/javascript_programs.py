"""Seeded JavaScript workflows that move agent options about in every way the language has.

Each agent type is written once, so a value that the analysis loses shows as a missed call.
"""

from __future__ import annotations

import random
import re
from collections.abc import Callable

HEADER = 'export const meta = { name: "w", description: "d" }\n'
_PRELUDE = """let s0 = $S, s1 = $S, n = 0, f0 = agent, f1 = (p, o) => agent(p, o)
let o0 = {agentType: $S}, o1 = {agentType: $S, isolation: "worktree"}, o2 = {}
let a0 = [o0, {agentType: $S}], a1 = [], box = {o: o1, run: agent, list: a0}
const flag = await agent("ask", {schema: {type: "boolean"}})
"""
# $x is a production below, $S a new type, $v a new variable and $w that variable again.
_GRAMMAR = {
    "sv": "s0 | s1",
    "ov": "o0 | o1 | o2",
    "av": "a0 | a1",
    "fv": "f0 | f1",
    "k": '"agentType" | "agent" + "Type" | `agentType` | ["agentType", "label"][$i]',
    "i": "0 | 1 | n % 2 | (flag ? 0 : 1)",
    "n": "1 | 2 | 3 | a0.length | Math.min(args?.max ?? 1, 3) | Math.max(1, 2)",
    "c": """flag | !flag | args | n > 1 | n === 0 | $sv === $sv | $ov.isolation | $av.length > 1
        | $ov === $ov | "agentType" in $ov | typeof args === "string" | $c && $c | ($c || $c)
        | $av.includes($ov) | $av.some(x => x.isolation) | $ov.agentType == null
        | [$sv, $S].includes($sv) | $av.every(x => x.agentType) | !($c) | $sv.endsWith("1")""",
    "s": """$S | $S | $sv | $ov.agentType | $ov[$k] | ($c ? $s : $s) | ($ov.agentType ?? $s)
        | ($av[$i]?.agentType || $s) | [$s, $s][$i] | `${$sv}` | ({a: $s, b: $s})[$c ? "a" : "b"]
        | (({agentType = $S}) => agentType)($o) | (() => $s)() | ($c && $s || $s) | ($sv = $s)""",
    "o": """$ov | $ov | ({agentType: $s}) | ({agentType: $s, isolation: "worktree"}) | box.o
        | ({...$o, agentType: $s}) | ({agentType: $s, ...$o}) | ({...$o, ...($c && $o)})
        | ($c ? $o : $o) | ($av[$i] ?? $o) | Object.assign($o, $o) | ({[$k]: $s})
        | Object.assign({}, $o, $o) | ($av.find(x => $c) || $o) | ($av.pop() ?? $o)
        | ($av.shift() ?? $o) | ($av.at(-1) ?? $o) | (x => x)($o) | ((...r) => r[$i])($o, $o)
        | Object.fromEntries(Object.entries($o)) | $a.reduce((m, x) => ({...m, ...x}), $o)
        | (({isolation, ...r}) => r)($o) | new Map([["k", $o]]).get("k")
        | (x => { x.agentType = $s; return x })($o) | $a.reduce((m, x) => $c ? m : x, $o)""",
    "a": """$av | $av | [$o] | [$o, $o] | [...$a, $o] | $a.map(x => $o) | box.list
        | $a.map(x => ({...x, agentType: $s})) | $a.filter(x => $c) | $a.slice($i) | $a.slice(0, $n)
        | $a.concat($a, $o) | $a.flatMap(x => [x, $o]) | Array.from({length: $n}, () => $o)
        | [$a, $a].flat() | Object.values({a: $o, b: $o}) | [...new Set($a)] | $av.splice($i, 1)
        | $a.reverse() | $a.sort((x, y) => $c ? 1 : -1) | Array($n).fill($o)""",
    "f": """agent | agent | $fv | box.run | globalThis.agent | globalThis["ag" + "ent"]
        | ($c ? $f : agent) | agent.bind(null) | ((p, o) => agent(p, {...o, agentType: $s}))
        | (async (p, o) => { $t; return agent(p, o) }) | ((...r) => agent(...r))
        | (function (p, o = $o) { $u; return agent(p, o) })
        | (async (p, o) => { await agent(p, o); $t; return agent(p, $o) })""",
    "call": """$f("p", $o) | $f("p", $o) | agent("p", $o) | $f.call(null, "p", $o)
        | $f.apply(null, ["p", $o]) | $f(...["p", $o]) | $f?.("p", $o)""",
    "u": """$sv = $s | $ov = $o | $ov.agentType = $s | $ov[$k] = $s | delete $ov.isolation
        | delete $ov.agentType | $ov.isolation = "worktree" | $ov.agentType ??= $s | n++ | n += 2
        | a1.push($o) | $av.unshift($o) | $av[0] = $o | $av = $a | box.o = $o | box.list = $a
        | box.o.agentType = $s | [o0, o1] = [o1, o0] | ({agentType: s0 = $S} = $o)
        | [s0, s1] = [s1, $s]
        | Object.assign($ov, $o) | $a.forEach(x => { x.agentType = $s }) | $av.length = 0
        | $o.agentType = $s | $ov.isolation &&= undefined | if ($c) { $u } else { $u }""",
    "t": """$u | $u | await $call | await $call | $call | $t; $t | if ($c) { $t } else { $t }
        | if ($c) return | if ($c) throw $o | { const $v = $o; $t; await agent("p", $w) }
        | { const $v = $o; $ov = $w; $t; $w.agentType = $s } | { const $v = $call; $t; await $w }
        | { let $v = $s; const g = () => agent("p", {agentType: $w}); $w = $s; await g() }
        | { const [$v = $o, ...r] = $a; await agent("p", $w); a1 = r }
        | for (const $v of $a.slice(0, 4)) { $t; await $f("p", $w) }
        | for (let $v = 0; $w < $n && $w < 4; $w++) { $t; if ($c) continue; $t }
        | for (const $v in $o) { $t } | for (const [k, $v] of Object.entries({a: $o})) { o2 = $w }
        | { let $v = 0; while ($w++ < 3) { $t; if ($c) break; $t } }
        | { let $v = 0; do { $t } while (++$w < 2 && $c) }
        | for (let $v = 0; $w < (args?.max ?? 2); $w++) { $t; $t }
        | for (const x of args?.items ?? [1]) { const $v = $o; $t; a1.push($w) }
        | $v: for (const x of [1, 2]) { for (const y of [1, 2]) { $t; if ($c) continue $w; $t } }
        | try { $t; $t } catch (e) { $t; await agent("p", e) } | try { $t } finally { $t }
        | try { $u; JSON.parse(args); $u } catch { $t }
        | try { try { $t } catch { $u } args.none.x; $u } catch { $t }
        | switch ($i) { case 0: $t; case 1: $t; break; default: $t }
        | await parallel([async () => { $t; $t }, async () => { $t; $t }])
        | await parallel($a.map(x => () => $f("p", x))) | parallel([async () => { $t; $t }])
        | await parallel($a.map(x => async () => { $t; await agent("p", x); $t }))
        | await pipeline($a, async x => { $t; return $o }, (y, x) => $f("p", $c ? x : y))
        | await Promise.all($a.map(async x => { $t; await agent("p", x); $t }))
        | $a.forEach(async x => { await agent("p", x); $t }) | (async () => { $t; $t })()
        | await $call.then(() => { $u; return $call }) | $call.then(() => { $u; return $call })
        | o2 = await Promise.resolve($o) | o2 = await new Promise(done => { $u; done($o) })
        | o2 = (await parallel([async () => $o]))[0] ?? o2
        | await (async () => { $t; $t })().catch(e => agent("p", e))
        | { const $v = async d => { $t; if (d > 0) await $w(d - 1); $t }; await $w($n) }
        | { const $v = {o: $o, go() { return agent("p", this.o) }}; $t; await $w.go() }
        | { const $v = []; for (let j = 0; j < 2; j++) { const q = $o;
            $w.push(() => agent("p", q)); $u }; await parallel($w) }
        | { const $v = new Map(); $w.set($s, $o); $t; for (const [k, q] of $w) await agent(k, q) }
        | f1 = (g => (p, o) => g(p, $o))(f1) | f0 = (p, o) => agent(p, $o) | box.run = f1""",
}
# What the models turn down, or take only in part: hooks, prototypes, classes, holes and the like.
_EDGES = {
    "k": """$h | [$k]""",
    "h": """"x".padEnd(1) | "__proto__".padEnd(1) | "agentType".padEnd(1) | "length".padEnd(1)
        | "then".padEnd(1) | "toString".padEnd(1) | "0".padEnd(1) | "constructor".padEnd(1)""",
    "n": """Number("2") | +[2] | 2.5 | (args > 3 ? 3 : 2) | Object.keys($o).length""",
    "c": """$o[$h] | $av[$h] | typeof $o[$h] === "function" | Array.isArray($av[$h])
        | $o instanceof Object | $o.constructor === Object | [, 1].flat()[0] | /a/.test("a")""",
    "s": """String({toString: () => $s}) | new (class { t = $s })().t | Object.create({t: $s}).t
        | ({get t() { return $s }}).t | JSON.parse(JSON.stringify($o)).agentType""",
    "o": """Object.create($o) | structuredClone({agentType: $s}) | Object($o) | $o.valueOf()
        | ({get agentType() { return $s }}) | Object.freeze($o) | ({__proto__: $o})
        | new (class { constructor(t) { this.agentType = t } })($s) | new WeakRef($o).deref()
        | new (class extends Error { constructor(x) { super("e"); this.x = x } })($o).x
        | new Error("e", {cause: $o}).cause | (function* (x) { yield x })($o).next().value
        | ($a.values().next().value ?? $o) | (function () { return arguments[0] })($o)
        | (function () { return this }).call($o) | ([].at.call($a, 0) ?? $o)
        | Object.defineProperty($o, "agentType", {value: $s, writable: true, configurable: true})
        | Object.setPrototypeOf({}, $o) | new (function () { this.agentType = $s })()""",
    "a": """[, $o].flat() | Array.from({length: 1, 0: $o}) | [].slice.call({length: 1, 0: $o})
        | [$o].with(0, $o) | $a.toSpliced(0, 0, $o) | [...(function* () { yield* $a })()]
        | Array.prototype.concat.call($a, $o) | [...$a.entries()].map(x => x[1])
        | Object.values(Object.assign({}, $a))""",
    "f": """(function (p, o) { return (this ?? globalThis).agent(p, o) }).bind(undefined)
        | new (class { run(p, o) { return agent(p, o) } })().run
        | (class { static #a = agent; static get() { return this.#a } }).get()""",
    "call": """$f.apply(null, {length: 2, 0: "p", 1: $o}) | agent("p", $ov[$h] ?? $o)""",
    "u": """$ov[$h] = $o | $av[$h] = $o | $ov[$h] = $av[$h] | $av[-1] = $o | delete $av[0]
        | $av.extra = $o | o2 = $av.extra ?? $av[-1] ?? o2 | f1.o = $o | o2 = f1.o ?? o2
        | `${{toString() { $u; return "" }}}` | JSON.stringify($a, (k, x) => { $u; return x })
        | JSON.stringify({toJSON() { $u }}) | $av.sort(() => { $u }) | (box[$h] ??= {}).x = $s
        | ({set x(o) { o2 = o }}).x = $o | Array.from($av, x => { if (++n < 4) a0.push($o) })""",
    "t": """await {then(done) { $u; done() }} | try { $u; $call } catch { $t }
        | { const $v = $a.values(); $t; for (const x of $w) await agent("p", x) }
        | { function* $v() { $u; yield $o; $u }; for (const x of $w()) { $t; agent("p", x) } }
        | { class $v { o = $o; go() { return agent("p", this.o) } }
            class B extends $w { go() { $u; return super.go() } }; await new B().go() }
        | { const [x = ($o), y = $o] = $av; await agent("p", y) }
        | for (const [i, x] of (args?.items ?? [1, 2, 3]).entries()) { if (i >= 2) break; $t }
        | { const $v = {n: 0}; while ($w.n++ < 3) { $t } }
        | { const $v = $a.slice(0, 3); while ($w.length) await agent("p", $w.shift()) }""",
}


def ways_of(grammar: dict[str, str]) -> dict[str, list[str]]:
    return {
        name: [" ".join(way.split()) for way in re.split(r"\s\|\s", ways)]
        for name, ways in grammar.items()
    }


_RULES, _EDGE_RULES = ways_of(_GRAMMAR), ways_of(_EDGES)
_SYMBOL = re.compile(r"\$([A-Za-z]+)")


def grown(template: str, way_of: Callable[[str, int], str]) -> str:
    """`way_of` chooses how a production is written at a depth."""
    names = iter(range(10**6))

    def expand(text: str, depth: int) -> str:
        variable = f"v{next(names)}"

        def replace(match: re.Match[str]) -> str:
            if match[1] in ("v", "w", "S"):
                return f'"t{next(names)}"' if match[1] == "S" else variable
            return expand(way_of(match[1], depth), depth + 1)

        return _SYMBOL.sub(replace, text)

    return expand(template, 0)


def program(seed: int, edges: bool = False) -> str:
    rng = random.Random(seed)

    def way_of(name: str, depth: int) -> str:
        may_be_edge = edges and name in _EDGE_RULES
        if may_be_edge and (name not in _RULES or rng.random() < 0.3 * 0.7**depth):
            return rng.choice(_EDGE_RULES[name])
        # The first ways of each production soon come to an end.
        return rng.choice(_RULES[name] if rng.random() < 0.62**depth else _RULES[name][:4])

    body = ["$t" if rng.random() < 0.8 else "await $call" for _ in range(rng.randint(2, 6))]
    last = [
        'await agent("p", $ov)',
        'await agent("p", {agentType: $sv})',
        'await agent("p", $av[$i])',
    ]
    return HEADER + grown(_PRELUDE + "".join(f";{line}\n" for line in body + last), way_of)
