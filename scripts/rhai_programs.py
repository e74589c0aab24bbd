"""Seeded Rhai programs that launch a few agents by roundabout ways.

A program is grown from templates, in which these stand for:

    $M $T $O $A $N $B   an expression: mode, agent type, options, array of modes, integer, boolean
    $F $R               an expression and a literal that may be floats, often all but whole
    $S $L $W            a statement; one that launches; one that watches a variable
    $m $o $a $n         a variable of that type, the same one throughout a template
    $K $D $Q            a literal mode, a small literal integer, a test that depends on `args`
    $P                  a prompt that no other launch site has
    $1 $2 $3            fresh names, the same ones throughout a template
    $J                  perhaps a `break` or a `continue`

Text before `@@` is a function for the top level. Every scope has the same variables, and `q` for
`args`, so that any template fits anywhere.
"""

# A template is one line.
# ruff: noqa: E501

from __future__ import annotations

import random
import re
from typing import Any

HEADER = 'let meta = #{ name: "case", description: "d" };\n'

_MODES = ("read-only", "read-only", "read-write", "execute", "all")
_HOLE = re.compile(r"\$(\w)")
_SCOPE = "q, m0, m1, o0, o1, a0, a1, n0, n1"
_OPENING = (
    "const C = $K; const CO = #{ capability_mode: $K }; const CA = [$K, $K]; const YES = true;\n"
    "let q = args; let m0 = $K; let m1 = $K; let n0 = $D; let n1 = $D;\n"
    'let o0 = #{ capability_mode: $K }; let o1 = #{ capability_mode: $K, agent_type: "plan" };\n'
    "let a0 = [$K, $K]; let a1 = [$K, $K, $K];\n"
)
_LEAVES = {
    "M": ["$K", "$K", "$m", "$m", "global::C"],
    "T": ['"explore"', '"plan"', '"general-purpose"', '"general-purpose"'],
    "O": ["$o", "$o", "#{ capability_mode: $K }", "#{ capability_mode: $m }"],
    "A": ["$a", "$a", "[$K, $m]"],
    "N": ["$D", "$n", "$n"],
    "F": ["$R", "$R", "q.r", "q.r", "$D"],
    "R": "0.0 0.1 0.5 1.0 2.0 1e-17 0.9999999999999999 1.0000000000000002 2.0000000000000004".split(),
    "B": ["$Q", "$Q", "true", "false", "$n < $D", "$m == $K"],
    "S": ["$m = $K;", "$n += 1;", "$o.capability_mode = $K;", "$a.push($K);", "$a[0] = $K;"],
    "Q": ["q.x", "!q.x", "q.y", "q.n > $D", "q.n == $D", "q.l.len() < $D", "q.m == $K"],
    "J": ["", "", "if $B { break; }", "if $B { continue; }"],
    "L": ["agent($P, $O);"],
    "W": [
        "agent($P, $o);",
        "agent($P, #{ capability_mode: $m });",
        "agent($P, #{ capability_mode: $a[0] });",
        "agent($P, #{ capability_mode: $a[-1] });",
        'agent($P, #{ capability_mode: switch $n { 0 => "all", 1 | 4 => "execute", '
        '2 | 5 => "read-write", _ => "read-only" } });',
        'agent($P, #{ capability_mode: if $a.len() < 2 { "all" } else if $a.len() == 2 '
        '{ "execute" } else if $a.len() == 3 { "read-write" } else { "read-only" } });',
    ],
}
_TEMPLATES = {
    "M": """
        (if $B { $M } else { $M })
        (switch $N { 0 => $M, 1 | 2 if $B => $M, _ => $M })
        (switch $N { 0 if $B => $M, 0..2 => $M, 1..=4 if $B => $M, _ => $M })
        (switch $F { 1 => $M, 2.0 => $M, 0..=1 => $M, _ => $M })
        (switch $M { "all" => $M, "read-only" => $M, _ => $M })
        (switch $A { ["all", "all"] => $M, _ => $M })
        (switch [$D] { [1] => $M, [2] if $B => $M, _ => $M })
        ($O.capability_mode ?? $M)
        ($O["capability_mode"] ?? $M)
        ($O.get("capability_mode") ?? $M)
        ($o.remove("capability_mode") ?? $M)
        ($o.missing?.deeper ?? $M)
        (q.none?.call(|| { $S 1 }) ?? $M).to_string().call(|| $M)
        (() ?? $M)
        $A[0]
        $A[-1]
        ($A.get($N) ?? $M)
        ($A.pop() ?? $M).call(|| { a0.push($K); a1.push($K); this })
        ($O.values().find(|$1| $1 == $K) ?? $M)
        [$M, $M][$D % 2]
        #{ k: $M, j: $M }.k
        ({ $S $M })
        ({ let $1 = $M; $S $1 })
        ({ let m0 = $M; $S m0 + "" })
        ({ const C = $K; C })
        (loop { $S break $M; })
        ((for $1 in $A { if $B { break $1; } }) ?? $M)
        ((while $B { break $M; }) ?? $M)
        (if q.m in ["read-only", "execute"] { q.m } else { $M })
        (if q.m == "read-write" || q.m == "all" { q.m } else { $M })
        (if ["all", "execute"].contains(q.m) { q.m } else { $M })
        `${$M}`
        `read-${if $B { "only" } else { "write" }}${()}`
        ("al" + 'l')
        "ALL".to_lower()
        "xexecutex".sub_string(1, 7)
        "all,execute".split(",")[$D % 2]
        ({ let $1 = " " + $K; $1.trim(); $1 })
        ({ let $1 = "read-only"; $1.replace("only", "write"); $1 })
        ({ let $1 = "allow"; $1.truncate(3); $1.make_upper(); $1 })
        (|| $M).call()
        (|$1| if $B { $1 } else { $M }).call($M)
        (|$1, $2| $1).curry($M).call($M)
        call(|$1| { $S $1 }, $M)
        $A.reduce(|$1, $2| if $B { $1 } else { $2 }, $M)
        $A.reduce_rev(|$1, $2| $1 ?? $2)
        $A.reduce(|$1, $2, $3| if $3 == $D { $2 } else { $1 }, $M)
        ($A.find(|$1| $1 != $K) ?? $M)
        ($A.find(|| this != $K, 1) ?? $M)
        ($A.find_map(|$1, $2| if $2 == $D { $1 }) ?? $M)
        fn $1(SCOPE) { $S $M } @@ $1(SCOPE)
        fn $1(SCOPE) { if $B { return $M; } $S $M } @@ Fn("$1").call(SCOPE)
        fn $1(SCOPE) { $S $M } @@ { $1(SCOPE); $S $1(SCOPE) }
        fn $1() { $S $M } @@ $1!()
        fn $1() { $S $M } @@ call!(Fn("$1"))
        fn $1() { let old = this; this = $K; old } @@ $m.$1()
        fn $1(x, y) { if x == $K { y } else { x } } @@ Fn("$1").curry($M).call($M)
        fn $1(x, y) { x } @@ curry($1, $K).call($M)
        fn $1(x, y) { y } @@ $A.reduce("$1")
        fn $1(n, x, y) { if n <= 0 { x } else { $1(n - 1, y, x) } } @@ $1($N, $M, $M)
        fn $1(n, x) { if n > 0 { $2(n - 1) } else { x } } fn $2(n) { $1(n, $K) } @@ $1($N, $M)
        fn string.$1() { $K } fn $1() { $K } @@ (if $B { $M } else { 1 }).$1()
        #{ f: || this.k, k: $M }.f()
        parse_json(`{"k": $K}`).k
    """,
    "T": """
        (if $B { $T } else { $T })
        (() ?? $T)
        [$T, $T][$D % 2]
    """,
    "O": """
        #{ capability_mode: $M }
        #{ capability_mode: $M }
        #{ capability_mode: $M, agent_type: $T }
        #{ capabilityMode: $K, agent_type: $T }
        #{ capability_mode: if $B { $M } }
        ($O + $O)
        ($O + #{ agent_type: $T })
        (if $B { $O } else { $O })
        global::CO
        [$O, $O][$D % 2]
        ({ let $1 = $O; $1.capability_mode = $M; $1 })
        ({ let $1 = $O; $1.fill_with($O); $1 })
        $O.filter(|$1, $2| $B)
        fn $1(o, m) { o.capability_mode = m; o } @@ $1($O, $M)
    """,
    "A": """
        [$M, $M]
        [$M]
        ($A + $A)
        global::CA
        (if $B { $A } else { $A })
        $A.map(|$1| $M)
        $A.map(|$1, $2| if $2 == $D { $M } else { $1 })
        $A.map(|| { let $1 = this; this = $K; $1 })
        ($A.filter(|$1| $1 != $K) + [$M])
        ([$M] + $A.extract($D))
        ($A.extract(0, $N) + [$M])
        ($A.extract(1..3) + [$M])
        $A.zip($A, |$1, $2| if $B { $1 } else { $2 })
        #{ b: $M, a: $M }.values()
        fn $1(x) { if x == $K { $K } else { x } } @@ $A.map("$1")
        fn $1() { this = $K; $K } @@ $A.map($1)
    """,
    "N": """
        ($N + $N)
        ($N - $D)
        ($N * 2 % 3)
        ($N / 2)
        (-$N + 2)
        min($N, $N)
        max($N, $D)
        min(q.n, $D)
        (if q.n > 2 { 2 } else { q.n })
        (if $B { $N } else { $N })
        $A.len()
        $A.len
        $O.len()
        $M.len() % 4
        q.l.len()
        $A.index_of($K)
        $A.index_of(|$1| $1 == $K)
        $A.filter(|$1| $B).len()
        min($F, 3.0).to_int()
    """,
    "F": """
        ($F + $F)
        ($F - $R)
        ($F * 2)
        ($N / 3.0 * 3)
        min($F, $F)
        max($F, $D)
        (1e308 + min($F, 1) * 1e308)
        ($R / 0.0)
        (if q.r > $D { $D } else { q.r })
        ({ let $1 = 0.0; for $2 in 0..10 { $1 += 0.1; } $1 })
        ({ let $1 = 0.7; for $2 in q.l.extract(0, 3) { $1 += 0.1; } $1 })
    """,
    "B": """
        ({ let $1 = $F; $1 == $D })
        ({ let $1 = $F; $1 != $D })
        ({ let $1 = $F; $1 >= $D && $1 <= $F })
        ({ let $1 = $F; $1 > $D || $1 < $F })
        ({ let $1 = $F; $n <= $1 })
        ({ let $1 = $F; $1 in [1, 2] && $1 < 1 + $R })
        ($B && $B)
        ($B || $B)
        !($B)
        ($N < $N)
        ($N >= $N)
        ($N != $N)
        ($M == $M)
        ($M != $K)
        ($M in $A)
        ($M !in $A)
        ($N in 1..3)
        ("agent_type" in $O)
        ($O.capability_mode == ())
        ($o.agent_type != ())
        (type_of($o.agent_type) == "string")
        $M.starts_with("read")
        $A.some(|$1| $1 == $K)
        $A.all(|$1| { $S $1 != $K })
        $a.is_empty()
        global::YES
        ({ $S $B })
    """,
    "S": """
        $m = $M;
        $m = $M;
        $o = $O;
        $a = $A;
        $n = $N;
        $n = $n + $N;
        $n -= 1;
        $o.capability_mode = $M;
        $o["capability_" + "mode"] = $M;
        $o[if $B { "capability_mode" } else { "other" }] = $M;
        $o.agent_type = $T;
        $o.set("capability_mode", $M);
        set($o, "capability_mode", $M);
        $o.remove("capability_mode");
        remove($o, "agent_type");
        $o.clear();
        $o += $O;
        $o = $o + $O;
        $o.mixin($O);
        fill_with($o, $O);
        $o.retain(|$1, $2| $2 != $K);
        $o.drain(|$1| this == $K);
        $o.filter(|$1| { if $1 == "capability_mode" { this = $K; } true });
        ({ $o }).clear();
        [$o][0].set("capability_mode", $M);
        $a.push($M);
        push($a, $M);
        $a += $M;
        $a += $A;
        $a.append($A);
        $a.insert($N, $M);
        $a[-1] = $M;
        $a.set($N, $M);
        $a.pad($N, $M);
        $a.reverse();
        $a.sort();
        $a.dedup();
        $a.sort(|$1, $2| { $n += 1; $1.len() - $2.len() });
        $a.dedup(|$1, $2| { $m = $2; true });
        $a.splice($D, 1, $A);
        $a.chop(1 + $D);
        $a.truncate(1 + $D);
        if $a.len() > 1 { $m = $a.shift(); }
        if $a.len() > 1 { $a.remove($N); }
        $a.drain(|$1| $1 == $K); $a.push($M);
        $a.retain(|$1, $2| $2 != $D); $a.push($M);
        $a.retain(1, 1); $a.push($M);
        $a.split(1);
        $a.for_each(|| this = $K);
        $a.for_each(|$1| if $1 == $D { this = $m; });
        $a.some(|| { this = $K; $Q });
        let $1 = take($m); $m = $M;
        if $B { $S }
        if $B { $S } else { $S }
        if $B { $S } else if $B { $S } else { $S }
        if $B { if $B { $S } }
        switch $N { 0 => { $S } 1..3 => { $S } _ => { $S } }
        for $1 in 0..$N { $S $J $S }
        for $1 in range(0, $N, 2) { $S }
        for $1 in range($N, 0, -1) { $n += $1; $J }
        for $1 in q.l { $S $J $S }
        for ($1, $2) in $A { $J $m = $1; $n = $2; }
        for $1 in $O.keys() { $o.remove($1); $J }
        for C in $A { $m = C; }
        let $1 = 0; while $1 < $N && $1 < 4 { $1 += 1; $J $S }
        let $1 = q.n; while $1 > 0 { $1 -= 1; $S $J }
        let $1 = 0; do { $1 += 1; if $1 > 5 { break; } $S $J } until $1 >= q.n;
        let $1 = 0; loop { $1 += 1; if $1 > q.n { break; } $J $S }
        try { $S if $B { throw $M; } $S } catch ($1) { if $1 in ["all", "execute"] { $m = $1; } }
        try { $S q.none.x.len(); $S } catch { $S }
        try { try { $S } catch { $S } q.none.x.len(); $S } catch { $S }
        try { $S $a[$N + 1].len(); $S } catch { $S }
        try { try { $S throw $K; } catch { $S throw; } } catch ($1) { if $1 == "all" { $m = $1; } }
        try { $a.drain(|$1, $2| { if $2 > 0 { throw 1; } true }); throw 2; } catch { $a += $K; }
        try { $o.retain(|$1, $2| { throw 1; }); } catch { $S }
        let $1 = || { $S }; $S $1.call();
        let $1 = || $m; $S m1 = $1.call();
        let $1 = []; for $2 in $A { $1.push(|| $2); } $m = $1[0].call();
        let $1 = []; for $2 in q.l { let $3 = $M; $1.push(|| $3); $3 = $K; } for f in $1 { $m = f.call(); }
        let $1 = #{ k: $M, f: |x| this.k = x }; $1.f($M); $m = $1.k;
        let $1 = #{ inner: [$O] }; $1.inner[0].capability_mode = $M; $o = $1.inner[0];
        $o.call(|| this.capability_mode = $K);
        let $1 = [[$O]]; ($1[0])[0].set("capability_mode", $M); $o = $1[0][0];
        let $1 = #{ k: [$O] }; ($1.k[0]).set("capability_mode", $M); $o = $1.k[0];
        $o.call(Fn("clear"));
        call(Fn("clear"), $o);
        { let m0 = $M; $S }
        { const m1 = $K; m0 = m1; }
        fn $1(m) { this.capability_mode = m; } @@ $o.$1($M);
        fn $1(m) { this = m; } @@ $a[0].$1($M);
        fn $1(o) { o.clear(); } @@ $1($o);
        fn $1() { $S $S } @@ $1!();
        fn $1() { this.push($K); if this.len() < 4 { this.$1(); } } @@ $a.$1();
        fn $1(n) { if n > 0 { this.$1(n - 1); this.capability_mode = $K; } } @@ $o.$1(q.n);
        fn $1(n) { if n <= 0 { throw $K; } $1(n - 1) } @@ try { $1(q.n); } catch { $S }
        let $1 = (); $1 = |n| if n > 0 { $S } ; $1.call($N);
    """,
    "L": """
        agent($P, $O);
        agent($P, $O);
        agent($P, #{ capability_mode: $M });
        agent($P, #{ capability_mode: $M });
        agent($P);
        $P.agent($O);
        $P?.agent($O);
        agent!($P, $O);
        Fn("ag" + "ent").call($P, $O);
        Fn("agent").curry($P).call($O);
        $P.call(Fn("agent"), $O);
        [$P].map("agent");
        [$P].for_each(Fn("agent"));
        [$O].map(Fn("agent").curry($P));
        [$O].reduce("agent", $P);
        [$P].zip([$O], Fn("agent"));
        let $1 = `${agent($P, $O).success}`;
        parallel([$O + #{ prompt: $P }, #{ prompt: $P, capability_mode: $M }]);
        $A.extract(0, 3).map(|$1| #{ prompt: $P, capability_mode: $1 }).parallel();
        let $1 = []; for $2 in q.l { $J $1.push($O + #{ prompt: $P }); } parallel($1);
        let $1 = []; for $2 in q.l { if $1.len() < $D { $1 += $O + #{ prompt: $P }; } } parallel($1);
        let $1 = []; $1.pad($D, $O + #{ prompt: $P }); $1.for_each(|| this.capability_mode = $K); parallel($1);
        let $1 = [#{ prompt: $P }]; for $2 in 0..min(q.n, 1) { $1 += $1; } $1[0].capability_mode = $M; parallel($1);
        let $1 = []; while $1.len() < min(q.n, 2) { $1.push(#{ prompt: $P }); $S } $1.insert(0, #{ prompt: $P }); $1.truncate($N); parallel($1);
        let $1 = agent($P, $O); agent($P, $O + #{ resume_from: $1.agent_id });
        let $1 = if $B { agent($P, $O).agent_id }; agent($P, $O + #{ resume_from: $1 });
        let $1 = agent($P, #{ output_schema: #{ type: "object", properties: #{ l: #{ type: "array", maxItems: 1 + $D % 2 } } } }); for $2 in $1.output.l { agent($P, $O); }
        if $B { $L }
        if $B { $L } else { $L }
        if $B || agent($P, $O).success { $S }
        try { $S if $B { throw 1; } $L } catch { agent($P, $O); }
        for $1 in 0..min($N, 3) { $J agent($P, $O); $S }
        for $1 in $A.extract(0, 3) { agent($P, #{ capability_mode: $1 }); $J }
        let $1 = q.n; if $1 > 2 { $1 = 2; } for $2 in 0..$1 { $S agent($P, $O); }
        let $1 = q.n; if $1 >= 2 { $1 = 1; } for $2 in 0..=$1 { agent($P, $O); $J }
        let $1 = 0; for $2 in q.l { if $1 < $D { agent($P, $O); $1 += 1; } $S }
        let $1 = 0; for $2 in q.l { if $1 <= 1 { $J $1 += 1; agent($P, $O); } }
        let $1 = 0; for $2 in q.l { if $1 >= $D { break; } agent($P, $O); $J if $B { $1 += 1; } }
        let $1 = 0; for $2 in q.l { for $3 in q.l { if $1 < 2 { $1 += 1; agent($P); } $J } }
        for $1 in q.l { if $n < 2 { agent($P, $O); $n += 1; } $S }
        for $1 in q.l { if $a.len() < 4 { agent($P, $O); $a.push($K); } $S }
        let $1 = 0; while $1 < 3 && $B { $1 += max($N, 1); agent($P, $O); $J }
        let $1 = min(q.n, 3); while $1 > 0 { $1 = $1 - 1; $J agent($P, $O); $S }
        let $1 = 0; do { if $1 > 6 { break; } agent($P, $O); $1 += 2; $J } while $1 <= $D && $B;
        let $1 = 0.5; while $1 < min(q.n, 2) { $1 += 1; agent($P, $O); }
        let $1 = $R; while $1 <= 2 && $Q { $1 += 0.7; agent($P, $O); }
        let $1 = $F; if $1 > 2 { $1 = 2; } let $2 = 0; while $2 < $1 { $2 += 1; agent($P, $O); }
        let $1 = $F; if $1 > 2 { $1 = 2; } for $2 in 0..4 { if $2 >= $1 { break; } agent($P, $O); }
        let $1 = 0; loop { $1 += 1; agent($P, $O); $S if $Q { break; } if $1 == 3 { break; } }
        let $1 = 4; while $1 != 0 && $Q { $1 -= 2; $J agent($P, $O); }
        let $1 = q.l; $1.truncate($D); while $1.len() > 0 { $1.shift(); $J agent($P, $O); }
        let $1 = q.l.extract(0, 3); while !$1.is_empty() { agent($P, $O); $1.pop(); if $B { $1.remove(0); } }
        let $1 = q.l.extract(0, 3); while $1.len() > 0 { agent($P, $O); $1 = $1.extract(1 + $D); }
        let $1 = q.l.extract(0, 3); while $1.len() > 0 { $1.drain(0, 2).map(|$2| agent($P, $O)); }
        for $1 in q.l.extract($D..=$D) { agent($P, $O); }
        for $1 in q.l.filter(|$2, $3| $3 < $N || $3 == $D && $B) { agent($P, $O); }
        let $1 = #{}; for ($2, $3) in q.l.extract(0, $D) { $1[`k${$3}`] = 1; $J $1.set(q.m, 1); } for $2 in $1.keys() { agent($P, $O); }
        let $1 = #{ n: 0 }; while $1.n < min(q.n, 3) { $1.n += 1; $J $1.m = $M; agent($P, $O); }
        let $1 = #{ n: 0 }; for $2 in q.l { if $1.n < $D { $1.n += 1; agent($P, $O); } if $B { $1[if $Q { "n" } else { "m" }] = 0; } }
        let $1 = #{ n: 0 }; for $2 in q.l { if $1.n < 1 { $1.n += 1; agent($P, $O); } if $Q { $1 += #{ n: 0 }; } }
        let $1 = 0; loop { $1 += 1; if $1 > $D || $B { break; } $S agent($P, $O); }
        let $1 = 0; let $2 = || { $1 += 1; agent($P, $O) }; while $1 < 2 && $Q { $2.call(); }
        let $1 = q.l; $1.truncate($D); $1.map(|$2| agent($P, $O));
        if q.l.len() <= $D { for $1 in q.l { agent($P, $O); } }
        [1, 2].filter(|$1| agent($P, $O).success);
        [1, 2].index_of(|$1| { agent($P, $O); $B });
        [2, 1].sort(|$1, $2| { agent($P, $O); 0 });
        [2, 1].order_by(|$1, $2| { agent($P, $O); 0 });
        #{ k: $M }.map(|$1, $2| agent($P, #{ capability_mode: $2 }));
        fn $1(x) { agent($P, #{ capability_mode: x }); true } @@ [$M].all("$1");
        fn $1(x) { agent($P, #{ capability_mode: x }); true } @@ [$M].retain("$1");
        fn $1(x, y) { agent($P, #{ capability_mode: y }); true } @@ [$M, $M].dedup("$1");
        fn $1(SCOPE) { $S $L } @@ $1(SCOPE);
        fn $1(o) { agent($P, o) } @@ $1($O); $1($O);
        fn $1() { agent($P, this) } @@ $O.$1();
        fn $1(n, o) { if n > 0 { agent($P, o); $1(n - 1, #{ capability_mode: $K }) } } @@ $1(min($N, 2), $O);
    """,
}
# Each is rare: it costs exactness or time, or changes what a common name means.
_RARE = {
    "M": """
        q.m
        ({ $M; {} } ?? $M)
        ({ loop { break $M; } let $1 = 1; } ?? $M)
        ({ let $1 = $m; [if true { $1 } else { $1 }][0] })
        (true && $m)
        fn $1() { for x in 0..1 { break $K; } return; } @@ ($1() ?? $M)
    """,
    "O": """
        #{ capability_mode: $M, isolation_worktree: $B }
        ($O + #{ isolation_worktree: true } + $O)
    """,
    "S": """
        fn $1(x) { x = $K; } @@ let $2 = || $m; curry($1, $m).call();
        fn push(x) { this.insert(0, x); } @@ $a.push($M);
        fn push(a, x) { } @@ push($a, $M);
        fn len() { 2 } @@ $n = $a.len();
        fn contains(a, x) { true } @@ if $m in [$K] { m1 = $m; }
        if $B { complete(1); }
        if $B { return; }
    """,
    "L": """
        fn agent(p, o) { agent(p) } @@ agent($P, $O);
        fn agent(o) { agent($P, #{ capability_mode: $K }) } @@ agent(1);
        fn $1() { if this == 2 { agent($P); } } @@ $A.len.$1();
        switch $N { 1 | 1 | 0..3 | 2..4 if !agent($P, $O).success => 1 }
        Fn(q.f).call($P, $O);
        parse_json(#"{"k": agent($P)}"#);
    """,
}
_RARE_SHARE = 0.04
_TOKEN = re.compile(r'"[^"\n]*"|\w+|#\{|\$\{|\(\)|=>|\.\.=?|\?[?.]|::|&&|\|\||[-+<>=!]=|\S')
_SPARE_TOKENS = (
    "; , . : :: ( ) () [ ] { } #{ | || ! - = == => ?. ?[ ?? .. ..= ** _ ` \" ' 0 1.5 1. 0x 'c' x "
    "let const fn if else switch for in !in while do until loop break continue return throw try "
    "catch this global private import export as true Fn call print is_def_var eval /* */ //"
).split()


def lines_of(table: dict[str, str]) -> dict[str, list[str]]:
    return {
        kind: [line.strip().replace("SCOPE", _SCOPE) for line in text.strip().splitlines()]
        for kind, text in table.items()
    }


class Writer:
    common, rare, leaves = lines_of(_TEMPLATES), lines_of(_RARE), _LEAVES

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.functions: dict[str, str] = {}
        self.names = 0
        self.sites = 0

    def fill(self, template: str, depth: int) -> str:
        chosen: dict[str, str] = {}

        def hole(match: re.Match[str]) -> str:
            kind = match[1]
            if kind.isupper():
                return self.grow(kind, depth)
            if kind not in chosen:
                self.names += 1
                fresh = kind.isdigit()
                chosen[kind] = f"v{self.names}" if fresh else kind + self.random.choice("001")
            return chosen[kind]

        function, _, text = template.rpartition(" @@ ")
        if function:
            function = _HOLE.sub(hole, function)
            self.functions.setdefault(function.partition(")")[0], function)
        return _HOLE.sub(hole, text)

    def grow(self, kind: str, depth: int) -> str:
        choice = self.random.choice
        if kind == "K":
            return f'"{choice(_MODES)}"'
        if kind == "D":
            return choice("011223")
        if kind == "P":
            self.sites += 1
            return f'"<s{self.sites}>"'
        leaf = depth <= 0 or (kind not in "SL" and self.random.random() < 0.3)
        if leaf or kind not in self.common:
            return self.fill(choice(self.leaves[kind]), depth - 1)
        is_rare = kind in self.rare and self.random.random() < _RARE_SHARE
        return self.fill(choice((self.rare if is_rare else self.common)[kind]), depth - 1)

    def body(self) -> str:
        pick = self.random.randint
        lines = [self.fill(_OPENING, 0)]
        kinds = ["S"] * pick(1, 4) + ["L"]
        self.random.shuffle(kinds)
        lines += [self.grow(kind, pick(1, 3)) + "\n" for kind in kinds]
        # A variable that no statement names has nothing to show.
        for _ in range(8):
            watcher = self.grow("W", 0)
            name = re.findall(r"\b[moan][01]\b", watcher)[0]
            if name in "".join(lines[1 : len(kinds) + 1]) and len(lines) < len(kinds) + 3:
                lines.append(watcher + "\n")
        return "".join([*lines, *(function + "\n" for function in self.functions.values())])

    def args(self) -> dict[str, Any]:
        choice = self.random.choice
        return {
            "x": choice((True, False)),
            "y": choice((True, False)),
            "n": choice((0, 1, 2, 3, 4)),
            "r": choice(
                (1, 0.5, 0.9999999999999999, 1.0000000000000002, 2.0000000000000004, 1e-17)
            ),
            "l": [1] * choice((0, 1, 2, 3, 3)),
            "m": choice(_MODES),
            "f": "agent",
        }


def program(seed: int) -> tuple[str, list[dict[str, Any]]]:
    """A script, and the values of `args` to run it with."""
    writer = Writer(seed)
    body = writer.body()
    runs = 2 if body.count("q.") > 2 else 1
    return HEADER + body, [writer.args() for _ in range(runs)]


def mutant(seed: int) -> str:
    """A few statements with one token dropped, added or replaced. Most do not compile."""
    writer = Writer(seed)
    rng = writer.random
    text = writer.grow(rng.choice("SL"), 2) + "".join(writer.functions.values())
    spans = [match.span() for match in _TOKEN.finditer(text)]
    start, end = rng.choice(spans)
    spare = rng.choice([rng.choice(_SPARE_TOKENS), text[slice(*rng.choice(spans))]])
    new = rng.choice(["", spare, f"{spare} {text[start:end]}"])
    return f"{text[:start]} {new} {text[end:]}\n"
