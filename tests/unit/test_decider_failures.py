"""Edits to what fails, is caught or is waited for. Each is written as «old¦new»."""

import re

import pytest

from wfgov.hosts.base import View
from wfgov.tree.disk import DiskTree
from wfgov.workflows.changes import difference
from wfgov.workflows.revision import build

HEADS = {
    "claude": (".claude/workflows/@.js", 'export const meta = { name: "@", description: "d" };'),
    "grok": (".grok/workflows/@.rhai", 'let meta = #{ name: "@", description: "d" };'),
}
READER = "---\nname: reader\ndescription: d\ntools: Read\n---\nRead.\n"
FIX = "await agent('Fix it');"
LOOK = "await agent('Fix it', {agentType: 'reader'});"


def is_expanded(folder, script, host="claude", child=""):
    revisions, (path, head) = [], HEADS[host]
    for side in (1, 2):
        root, files = folder / str(side), {".claude/agents/reader.md": READER}
        for name, text in {"t": script, "child": child}.items():
            code = re.sub("«(.*?)¦(.*?)»", rf"\{side}", text)
            files[path.replace("@", name)] = f"{head.replace('@', name)}\n{code}"
        for name, text in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)
        own, view = path.replace("@", "t"), View(DiskTree(root, [".claude", ".grok"]))
        revisions.append(build(host, "t", own, files[own].encode(), view))
    return difference((host, "t"), *revisions).verdict == "expanded"


@pytest.mark.parametrize(
    ("script", "expanded"),
    [
        (f"try {{ const r = {LOOK} «¦JSON.parse(r);» }} catch {{ {FIX} }}", True),
        (f"try {{ {LOOK} «¦throw 1;» }} catch {{ {FIX} }}", True),
        (f"try {{ «JSON.parse(args.s);¦» {FIX} }} catch {{}} {LOOK}", True),
        (f"try {{ {LOOK} «¦log('looked');» }} catch {{ {FIX} }}", False),
    ],
)
def test_a_failure_chooses_between_steps_with_one_prompt(tmp_path, script, expanded):
    assert is_expanded(tmp_path, script) is expanded


@pytest.mark.parametrize(
    ("code", "expanded"),
    [
        ("Object.entries(x.meta« ¦ ?? {}»);", True),
        ("Object.values(x.meta« ¦ ?? {}»);", True),
        ("Object.assign(x.meta« ¦ ?? {}», {a: 1});", True),
        ("Array.from(x.tags« ¦ ?? []»);", True),
        ("new Set(«x.n¦[x.n]»);", True),
        ("await parallel(x.jobs« ¦ ?? []»);", True),
        ("if (x.n > «1¦5») Object.entries(x.meta);", True),
        ("const cb = x.n ? () => 0 : undefined; cb«¦?.»(x);", True),
        ("const o = x.n ? {cb() {}} : {}; o.cb«¦?.»(x);", True),
        ("«¦log(x); console.log(x);»", False),
        ("«¦say('fixing'); tell('fixing');»", False),
        ("rows.push(«1¦{x}»);", False),
        ("await agent(['«Look¦Look well»', x].join(' '));", False),
    ],
)
def test_a_call_may_fail_in_a_try(tmp_path, code, expanded):
    start = "const rows = [], say = (m) => log(m); function tell(m) { log(m) }"
    script = f"{start} for (const x of args.xs) try {{ {code} {FIX} }} catch {{}}"
    assert is_expanded(tmp_path, script) is expanded


@pytest.mark.parametrize(
    ("code", "expanded"),
    [
        ("let v = «x¦args».values();", True),
        ("let v = «()¦[]»; v.push(x);", True),
        ("log(«x¦`${x}`»);", True),
        ('«¦log("fixing " + x); print(x);»', False),
    ],
)
def test_a_call_may_fail_in_a_try_of_rhai(tmp_path, code, expanded):
    script = f'for x in args.xs {{ try {{ {code} agent("Fix it"); }} catch {{}} }}'
    assert is_expanded(tmp_path, script, "grok") is expanded


EACH = f"for (const x of args.xs) {FIX}"


@pytest.mark.parametrize(
    ("body", "expanded"),
    [
        ("if (args.n > «1¦5») return Promise.reject(new Error('no'));", True),
        ("«if (args.n) await Promise.reject(1);¦»", True),
        ("return new Promise((ok, no) => { if (args.n > «1¦5») no(1); else ok() });", True),
        ("let f; const p = new Promise((ok, no) => { f = no }); «f(1);¦» return p;", True),
        ("if (args.n) return Promise.reject(new Error('«no¦never»'));", False),
        ("«¦return new Promise((ok) => ok());»", False),
    ],
)
def test_a_rejection_is_a_throw(tmp_path, body, expanded):
    script = f"async function gate() {{ {body} }} await gate(); {EACH}"
    assert is_expanded(tmp_path, script) is expanded


def test_a_rejection_in_a_child_is_a_throw(tmp_path):
    script = f"for (const x of args.xs) {{ await workflow('child', x); {FIX} }}"
    assert is_expanded(tmp_path, script, child="«if (args.n) return Promise.reject(1);¦» log(1);")


GATE = "async function gate() { if (args.n > 1) throw new Error('no') }"
CHECKS = f"const ps = args.xs.map(async (x) => {{ {LOOK} skip.add(x) }});"
REST = "for (const x of args.xs) if (!skip.has(x)) await agent('Mend it');"


@pytest.mark.parametrize(
    "code",
    [
        "async function pre() { const p = gate(); «await p;¦» } await pre();",
        "async function pre() { const p = gate(); «return p;¦» } await pre();",
        "const p = gate(); async function join() { await p } «await join();¦»",
        "const p = gate(), join = () => p; «await join();¦»",
        "const p = gate(); «await p.then(() => log('ok'));¦»",
        "const ps = [gate()]; «await ps.at(0);¦»",
    ],
)
def test_a_wait_for_a_guard_counts_wherever_it_is(tmp_path, code):
    assert is_expanded(tmp_path, GATE + code + EACH)


@pytest.mark.parametrize(
    "code",
    [
        f"async function pre() {{ {CHECKS} «await Promise.all(ps);¦» }} await pre();",
        f"function pre() {{ {CHECKS} «return Promise.all(ps);¦» }} await pre();",
        CHECKS + "const a = async () => { await ps[0] }, b = () => a(); «await b();¦»",
        CHECKS + "«await parallel(ps.map((p) => () => p));¦»",
    ],
)
def test_a_wait_for_a_change_counts_wherever_it_is(tmp_path, code):
    assert is_expanded(tmp_path, "const skip = new Set();" + code + REST)


@pytest.mark.parametrize(
    "body",
    [
        "await agent('Plan')«¦.catch(() => null)»;",
        "await parallel([() => agent('Plan')«¦.catch(() => null)»]);",
        "await Promise.all(args.ys.map((y) => agent('«Plan¦Plan well»' + y)));",
        "return agent('Plan')«¦.catch(() => null)»;",
        "const r = await agent('Plan'); return «r¦{r}»;",
        "const p = gate(); «¦log('checking');» await p; await agent('«Plan¦Plan well»');",
    ],
)
def test_other_edits_of_a_helper_are_not_doubted(tmp_path, body):
    assert not is_expanded(
        tmp_path, f"{GATE} async function pre() {{ {body} }} await pre(); {EACH}"
    )
