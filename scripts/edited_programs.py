"""Seeded pairs of small workflows that differ by one edit, in Rhai and in JavaScript.

A program is put together from fragments in which ⟦a¦b⟧ is a choice. An edit makes one choice
again. LAUNCH(prompt, power), ANSWER, EXIT and the two powers are spelt by whoever runs it.
"""

from __future__ import annotations

import random
import re
from typing import NamedTuple

_CHOICE = re.compile(r"⟦(.*?)⟧")
_AS = ["a"] * 6
INPUTS = [
    {"xs": xs, "n": n, "fix": fix, "answer": ["u", "v", "w", "u"][: n % 5]} | level
    for xs, n in ((["a"], 0), (["a", "b"], 2), (list("abbcde"), 9), (list("acdeab"), 4), (_AS, 1))
    for fix in (True, False)
    for level in ({}, {"level": "LOW"})
]


class Fragments(NamedTuple):
    start: str
    loops: list[str]
    """Each has BODY where its body goes, and gives that a variable x."""
    guards: list[str]
    launches: list[str]
    harmless: str


_BOTH_LAUNCHES = [
    'LAUNCH("<read>", ⟦LOW¦HIGH¦args.level ?? LOW¦args.level ?? HIGH⟧);',
    'let m = ⟦LOW¦HIGH⟧; if (⟦args.fix¦!args.fix¦args.n > 1¦true⟧) { m = HIGH; } LAUNCH("<m>", m);',
    'LAUNCH("<one> " + x, ⟦LOW¦HIGH⟧); LAUNCH("<two> ⟦now¦later⟧", ⟦LOW¦HIGH⟧);',
    'LAUNCH("<pick>", pick(⟦args.fix¦!args.fix¦false¦true⟧));',
]
_BOTH_GUARDS = [
    "BODY",
    "if (⟦args.n > 5¦args.n > 1¦args.fix¦true⟧) { BODY }",
    "if (⟦args.n > 5¦args.n > 1¦false⟧) { EXIT } BODY",
    "state.n += ⟦1¦2¦0⟧; if (state.n < ⟦2¦4¦args.n⟧) { BODY }",
    'try { if (⟦x == "b"¦x == "z"¦args.fix⟧) { throw "no"; } BODY } catch (e) { }',
]
_JAVASCRIPT = Fragments(
    "const state = {n: ⟦0¦1⟧}; const seen = []; const pick = (fix) => ⟦fix¦!fix⟧ ? HIGH : LOW;",
    [
        "for (const x of ⟦args.xs¦args.xs.slice(1)¦args.xs.slice(0, 2)¦ANSWER⟧) { BODY }",
        'for (let i = ⟦0¦1⟧; i ⟦<¦<=⟧ args.n; i += ⟦1¦2⟧) { const x = "b"; BODY }',
        'await parallel(args.xs.filter(y => ⟦y != "b"¦y == "a"¦true⟧)'
        ".map(x => async () => {BODY}));",
        "await pipeline(⟦[...new Set(args.xs)]¦args.xs⟧, async x => { BODY });",
        "{ const q = [...args.xs], alias = ⟦q¦[]⟧; alias.⟦pop()¦push('k')¦at(0)⟧; "
        "while (q.length > ⟦0¦1⟧) { const x = q.shift(); BODY } }",
        'for (const x of args.xs) { BODY if (x == "b") { ⟦break;¦continue;¦⟧ } }',
        "{ const o = {xs: args.xs.slice(1)}; const set = (t) => { t.⟦xs¦ys⟧ = args.xs }; "
        "set(⟦o¦{}¦{...o}⟧); for (const x of o.xs) { BODY } }",
    ],
    [*_BOTH_GUARDS, "if (!seen.includes(x)) { ⟦seen.push(x);¦seen.push(1);¦⟧ BODY }"],
    [
        *_BOTH_LAUNCHES,
        'for (const r of [{p: ⟦"<a>", t: LOW}, {p: "<b>"¦"<b>", t: LOW}, {p: "<a>"⟧, '
        "t: ⟦HIGH¦LOW⟧}]⟦¦.filter(r => args.n)⟧) { LAUNCH(r.p, r.t); }",
        "const o = {t: LOW}, p = ⟦o¦{...o}⟧; if (args.fix) Object.assign(p, {⟦t¦u⟧: HIGH}); "
        'LAUNCH("<alias>", o.t);',
    ],
    'log(⟦"done"¦"over " + args.n⟧); ⟦¦/* a note */⟧',
)
_RHAI = Fragments(
    "let state = #{n: ⟦0¦1⟧}; let seen = [];",
    [
        "for x in ⟦args.xs¦args.xs.extract(1)¦args.xs.extract(0, 2)¦ANSWER⟧ { BODY }",
        'for i in ⟦0¦1⟧⟦..¦..=⟧args.n { let x = "b"; BODY }',
        'for x in args.xs.filter(|y| ⟦y != "b"¦y == "a"¦true⟧) { BODY }',
        '{ let q = args.xs; ⟦q.pop()¦q.push("k")¦q.len()¦q += "k"¦q.dedup()¦q.grow()¦pop(q)⟧; '
        "while q.len() > ⟦0¦1⟧ { let x = q.shift(); BODY } }",
        'for x in args.xs { BODY if x == "b" { ⟦break;¦continue;¦⟧ } }',
        "{ let o = #{xs: args.xs.extract(1)}; o.⟦xs¦ys⟧ = args.xs; for x in o.xs { BODY } }",
    ],
    [*_BOTH_GUARDS, "if !(x in seen) { ⟦seen.push(x);¦seen.push(1);¦⟧ BODY }"],
    [
        *_BOTH_LAUNCHES,
        'for r in [#{p: ⟦"<a>", t: LOW}, #{p: "<b>"¦"<b>", t: LOW}, #{p: "<a>"⟧, t: ⟦HIGH¦LOW⟧}]'
        "⟦¦.filter(|r| args.n > 0)⟧ { LAUNCH(r.p, r.t); }",
        'let o = #{t: LOW}; if args.fix { o.mixin(#{⟦t¦u⟧: HIGH}); } LAUNCH("<alias>", o.t);',
    ],
    'let note = ⟦"done"¦"over " + args.n⟧; ⟦¦/* a note */⟧',
)
RHAI_HELPERS = 'fn pick(fix) { if fix { HIGH } else { LOW } }\nfn grow() { this.push("g"); }\n'


def pair(host: str, seed: int) -> tuple[str, str]:
    rng, parts = random.Random(seed), _RHAI if host == "grok" else _JAVASCRIPT
    lines = [parts.start]
    for index in range(rng.randint(1, 2)):
        body = rng.choice(parts.launches).replace('"<', f'"<{index}')
        for _ in range(rng.randint(1, 2)):
            body = rng.choice(parts.guards).replace("BODY", f"\n{body}\n")
        lines += [rng.choice(parts.loops).replace("BODY", f"\n{body}\n"), parts.harmless]
    pieces = _CHOICE.split("\n".join(lines))
    options = [piece.split("¦") for piece in pieces]
    old = [rng.choice(choices) for choices in options]
    new, at = list(old), rng.randrange(1, len(pieces), 2)
    new[at] = rng.choice([x for x in options[at] if x != old[at]])
    return "".join(old), "".join(new)
