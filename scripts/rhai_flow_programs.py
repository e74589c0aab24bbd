"""Seeded Rhai programs that move answers and arguments into prompts by roundabout ways.

The templates are as in rhai_programs.py, but $M is any text, $Z is text from an answer or from
`args`, and $P is options with a label that no other step has. A program reads each answer at
most once while others are left, so that one way into a prompt does not hide the loss of another.
"""

# A template is one line.
# ruff: noqa: E501

from __future__ import annotations

from collections.abc import Iterable

from scripts.markers import OF_ARGS
from scripts.rhai_programs import HEADER, Writer, lines_of

ARGS = {"t": OF_ARGS, "l": [OF_ARGS], "o": {OF_ARGS: 1}, "x": True, "y": False, "n": 2}
_SOURCES = """let text = #{ type: "string" };
let shape = #{ type: "object", properties: #{ t: text, l: #{ type: "array", items: text }, o: #{ type: "object" } } };
fn ask(name) { agent("p", #{ label: name }).output }
let r0 = agent("p", #{ label: "r0" }); let r1 = ask("r1"); let r2 = ask("r2");
let r3 = agent("p", #{ label: "r3", output_schema: shape }).output;
let r4 = agent("p", #{ label: "r4", output_schema: shape });
let r5 = parallel([#{ prompt: "p", label: "r5" }, #{ prompt: "p", label: "r6", output_schema: shape }]);
"""
_READS = (
    ("r0.output", "`${r0}`", 'r0["output"]', "json_encode(r0)"),
    ("r1",),
    ("r2",),
    ("r3.t", "r3.l[0]", "r3.o.keys()[0]", "r3.to_json()", "r3.o.values()[0]"),
    ("r4.output.t", "r4.output.l[-1]", "r4.output.keys()[-1]", "r4.output.o.to_string()"),
    ("r5[0].output", "r5[-2].output"),
    ("r5[1].output.t", "r5[1].output.o.keys()[0]"),
    ("q.t", "q.l[0]", "q.o.keys()[0]", "`${q}`"),
)
_OPENING = 'let q = args; let m0 = "a"; let m1 = "b"; let o0 = #{ k: "c" }; let o1 = #{ k: "d" }; let a0 = ["e"]; let a1 = ["f", "g"];'
_LEAVES = {
    "M": ["$Z", "$Z", "$Z", "$m"],
    "O": ["$o", "#{ k: $Z }", "#{ k: $Z }"],
    "A": ["$a", "[$Z]", '["h", $Z]'],
    "B": ["q.x", "q.x", "!q.y", "q.y", "q.n > 1", "true"],
    "S": ["$m = $Z;", "$o.k = $Z;", "$a.push($Z);"],
}
_TEMPLATES = {
    "M": """
        ($M + $M)
        ("x" + $M + 1)
        `a ${$M} b`
        `${$O}`
        ("" + $A)
        $A.to_string()
        $O.to_debug()
        $O.to_json()
        json_encode($A)
        json_encode($O)
        parse_json($O.to_json()).to_string()
        parse_json(json_encode(#{ k: $M })).k
        $M.to_upper()
        to_lower($M)
        $M.sub_string(0, 900)
        $M.sub_string(0..900)
        $M[0..900]
        $M.split(",")[0]
        $M.split()[-1]
        $M.split_rev("|")[0]
        $M.to_blob().as_string()
        $M.to_chars().reduce(|$1, $2| $1 + $2, "")
        ($M - "!")
        max($M, "")
        min($M, "~")
        ({ let $1 = ""; for $2 in $M.chars() { $1 += $2; } $1 })
        ({ let $1 = ""; for $2 in $M { $1.append($2); } $1 })
        ({ let $1 = $M; let $2 = ""; for $3 in 0..$1.len() { $2 += $1[$3]; } $2 })
        ({ let $1 = $M; let $2 = ""; $2.pad($1.len(), ' '); for $3 in 0..$1.len() { $2[$3] = $1[$3]; } $2 })
        ({ let $1 = $M; let $2 = ""; $2.pad($1.len(), ' '); for $3 in 0..$1.len() { $2.set($3, $1.get($3)); } $2 })
        ({ let $1 = blob(); for $2 in $M.to_blob() { $1.push($2); } $1.as_string() })
        ({ let $1 = blob(); for $2 in $M { $1.push($2.to_int() + 0); } $1.as_string() })
        ({ let $1 = blob(40, 32); $1.write_utf8(0, 40, $M); $1.as_string() })
        ({ let $1 = $M; $1.trim(); $1.make_upper(); $1 })
        ({ let $1 = "a-b"; $1.replace("-", $M); $1 })
        ({ let $1 = $M; $1.replace("!", "?"); $1.truncate(900); $1.crop(0); $1 })
        ({ let $1 = "x"; $1.pad(30, $M); $1 })
        ({ let $1 = $M; $1.pop(900) })
        ({ let $1 = $M; take($1) })
        (if $B { $M } else { $M })
        (switch q.n { 1 => $M, 2 if $B => $M, _ => $M })
        (q.none ?? $M)
        ($O?.k ?? $M)
        ($O.get("k") ?? "")
        ($O.remove("k") ?? "")
        $O.keys().to_string()
        $O.values().to_string()
        $A[0]
        $A[-1]
        $A.pop()
        $A.shift()
        $A.remove(0)
        ($A.find(|$1| $1.len() > 3) ?? "")
        ($A.find_map(|$1| if $1.len() > 3 { $1 }) ?? "")
        $A.reduce(|$1, $2| $1 + $2, "")
        $A.reduce_rev(|$1, $2| `${$1}${$2}`)
        (loop { break $M; })
        (for $1 in $A { break $1; })
        (|$1| $1).call($M)
        (|$1, $2| $1).curry($M).call(1)
        $M.call(|| this + "")
        Fn("to_upper").call($M)
        #{ f: || this.k, k: $M }.f()
        ({ let $1 = $M; let $2 = || $1; $2.call() })
        ({ let $1 = ""; try { throw $M; } catch ($2) { $1 = $2; } $1 })
        ({ let $1 = ""; try { parse_int($M); } catch ($2) { $1 = `${$2}`; } $1 })
        ({ let $1 = ""; try { parse_float($M); } catch ($2) { $1 = $2.message; } $1 })
        ({ let $1 = ""; try { read_scratch_file($M); } catch ($2) { $1 = `${$2}`; } $1 })
        ({ let $1 = ""; try { $1 = render_template($M, $O); } catch ($2) { $1 = `${$2}`; } $1 })
        ({ let $1 = ""; try { $1 = git_diff_since($M); } catch ($2) { $1 = `${$2}`; } $1 })
        ({ let $1 = ""; try { agent("p", $P + #{ effort: $M }); } catch ($2) { $1 = `${$2}`; } $1 })
        ({ write_scratch_file("$1", $M); read_scratch_file("$1") })
        write_scratch_file($Z, "x")
        agent("p" + $M, $P).output
        `${agent("p", $P + #{ model: $Z })}`
        fn $1(x) { x + "" } @@ $1($M)
        fn $1(x) { return [x]; } @@ ($1("a")[0] + $1($M)[0])
        fn $1() { this } @@ $M.$1()
        fn $1() { m0 + m1 } @@ $1!()
        fn $1(x, y) { y } @@ Fn("$1").curry(1).call($M)
        fn $1(n, x, y) { if n <= 0 { x } else { $1(n - 1, y, x) } } @@ $1(q.n + 1, "", $M)
        fn $1(n, x) { if n <= 0 { x } else { "-" + $1(n - 1, x) } } @@ $1(q.n, $M)
    """,
    "O": """
        #{ k: $M }
        #{ k: "x", j: $A }
        ($O + $O)
        (if $B { $O } else { $O })
        ({ let $1 = #{}; $1[$M] = 1; $1 })
        ({ let $1 = #{}; $1.set($M, true); $1 })
        ({ let $1 = #{}; for $2 in $A { $1[$2] = (); } $1 })
        ({ let $1 = #{}; $1.fill_with($O); $1 })
        $O.filter(|$1, $2| true)
        $O.drain(|$1, $2| true)
        parse_json(json_encode($O))
        fn $1(o, m) { o.k = m; o } @@ $1($O, $M)
    """,
    "A": """
        [$M, $M]
        ($A + $A)
        $M.split(" ")
        $O.keys()
        $A.map(|$1| $1 + "!")
        $A.map(|$1| $M)
        $A.map(|| this)
        $A.map("to_upper")
        $A.filter(|$1| $B)
        $A.drain(|$1| true)
        $A.retain(|$1| false)
        $A.extract(0, 5)
        $A.split(0)
        $A.zip($A, |$1, $2| $1 + $2)
        ({ let $1 = $A; $1.sort(); $1.dedup(); $1.reverse(); $1 })
        ({ let $1 = []; $1.pad(2, $M); $1 })
    """,
    "S": """
        $m = $M;
        $m += $M;
        $m.append($M);
        $o = $O;
        $o += $O;
        $o.mixin($O);
        $o.k = $M;
        $o.k += $M;
        $o[$M] = "v";
        set($o, "j", $M);
        $o.inner = #{ l: [] }; $o.inner.l.push($M);
        $a = $A;
        $a += $M;
        $a.append($A);
        $a.insert(0, $M);
        $a[0] = $M;
        $a[-1] += $M;
        $a.splice(0, 1, $A);
        $a.for_each(|| this += $M);
        $A.for_each(|| $m += this);
        ($A + ["z"]).sort(|$1, $2| { $m = $1 + $2; 0 });
        $A.some(|$1| { $m += $1; false });
        $O.filter(|$1, $2| { $m += `${$1}${$2}`; true });
        q.w = $M; $m = q.w;
        q.l.push($M); $a = q.l;
        let $1 = r3; $1.w = $M; $m = $1.w;
        let $1 = r4; $1.output.l[0] = $M; $a = $1.output.l;
        if $B { $S } else { $S }
        for $1 in $A { $m += $1; }
        for ($1, $2) in $A { $o[`k${$2}`] = $1; }
        for $1 in 0..q.n { m0 = m1; m1 = $M; }
        let $1 = ""; let $2 = ""; for $3 in 0..q.n + 2 { $m = $1; $1 = $2; $2 = $M; }
        let $1 = 0; while $1 < q.n { $1 += 1; $a.push($m); $m = $M; }
        let $1 = 0; do { $1 += 1; $S } until $1 >= q.n;
        for $1 in 0..70 { if $1 == 69 { $m = $M; } }
        let $1 = $M; if $1 != "x" && type_of($1) == "string" && $1.len() > 0 { $m = $1; }
        try { $S throw $O; } catch ($1) { $o = $1; }
        try { try { throw $M; } catch { throw; } } catch ($1) { $m = $1; }
        try { $A.map(|$1| { throw $1; }); } catch ($2) { $m = `${$2}`; }
        let $1 = || { $S }; $1.call();
        let $1 = "x"; let $2 = || $1; $1 = $M; $m = $2.call();
        let $1 = #{ k: "", f: |x| this.k = x }; $1.f($M); $m = $1.k;
        for $1 in 0..q.n { if $1 > 0 { $m = read_scratch_file("$2"); } write_scratch_file("$2", $M); }
        fn $1(x) { write_scratch_file("$2", x); } fn $3() { read_scratch_file("$2") } @@ $1("a"); $3(); $1($M); $m = $3();
        fn $1(x) { this.k = x; } @@ $o.$1($M);
        fn $1(x) { m0 = x; } @@ $1!($M);
        fn $1(n, x) { if n > 0 { this.$1(n - 1, x); } else { this.push(x); } } @@ $a.$1(q.n, $M);
        fn $1(n, x) { if n <= 0 { throw x; } $1(n - 1, x) } @@ try { $1(q.n, $M); } catch ($2) { $m = $2; }
    """,
    "L": """
        agent($M, $P);
        $m = agent("Do " + $M, $P).output;
        $M.agent($P);
        Fn("agent").curry($M).call($P);
        [$M].zip([$P], Fn("agent"));
        parallel([$P + #{ prompt: $M }]);
        let $1 = $P; $1.prompt = "Do "; $1.prompt += $M; $m = parallel([$1])[0].output;
        $a = parallel($A.extract(0, 2).map(|$1| $P + #{ prompt: "p" + $1 })).map(|$1| $1.output);
        let $1 = []; for $2 in q.l { $1.push($P + #{ prompt: $M }); } for $2 in parallel($1) { $m += $2.output; }
        for $1 in 0..q.n { $m = agent("p" + $m, $P).output; }
        agent("p", $P + #{ resume_from: r0.agent_id });
        agent("p", $P + #{ fork_context: true });
        fn $1(p, o) { agent(p, o).output } @@ $m = $1($M, $P);
        fn $1(p, o) { agent("p" + p, o).output } @@ $1($1($M, $P), $P);
        fn $1(n, p, o) { if n > 0 { $1(n - 1, agent(p, o).output, o) } } @@ $1(q.n, $M, $P);
    """,
}


class _FlowWriter(Writer):
    common, rare, leaves = lines_of(_TEMPLATES), {}, _LEAVES

    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        # Programs share a run, so they must not share a name.
        self.seed, self.names = seed, seed * 1000
        self.unread: list[tuple[str, ...]] = []

    def grow(self, kind: str, depth: int) -> str:
        if kind == "P":
            self.sites += 1
            return f'#{{ label: "s{self.seed}-{self.sites}" }}'
        if kind == "Z":
            self.unread = self.unread or self.random.sample(_READS, len(_READS))
            return self.random.choice(self.unread.pop())
        return super().grow(kind, depth)

    def body(self) -> str:
        pick = self.random.randint
        kinds = ["S"] * pick(1, 3) + ["L"] * (pick(0, 2) == 0)
        self.random.shuffle(kinds)
        lines = [f"try {{ {self.grow(kind, pick(2, 3))} }} catch {{}}" for kind in kinds]
        last = self.fill("last += $P + #{ prompt: `${m0} ${m1} ${o0} ${o1} ${a0} ${a1}` };", 0)
        return "\n".join(["{", _OPENING, *lines, last, "}", *self.functions.values(), ""])


def programs(seeds: Iterable[int]) -> str:
    """One script. Its programs share their sources and only read them, so each runs as if alone."""
    bodies = "".join(_FlowWriter(seed).body() for seed in seeds)
    # One panel shows every program's variables, since Grok runs that fastest.
    return f"{HEADER}{_SOURCES}let last = [];\n{bodies}parallel(last);\n"
