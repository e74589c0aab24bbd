import json
import random
import re
from itertools import pairwise

import pytest

from tests.support.scenario import FIXTURES, script, step
from wfgov.hosts.base import View
from wfgov.lang.rhai.lexer import tokenise
from wfgov.tree.disk import DiskTree
from wfgov.workflows.changes import difference
from wfgov.workflows.revision import build

A, B = step("read-only", "Look.", "a"), step("execute", "Run the tests.", "b")
TABLE = 'for x in [#{ n: "a", m: "%s" }, #{ n: "b", m: "%s" }, #{ n: "c", m: "all" }] {'
TABLE += ' agent("p", #{ label: x.n, capability_mode: x.m }); }'
HELPER = "fn ask(p, l, m) { agent(p, #{ label: l, capability_mode: m }) }\n"
ISOLATED = " isolation_worktree: true,"


@pytest.fixture
def compare(tmp_path):
    view = View(DiskTree(tmp_path))

    def compare(old, new):
        revisions = (build("grok", "review", "review.rhai", x.encode(), view) for x in (old, new))
        return difference(("grok", "review"), *revisions)

    return compare


@pytest.mark.parametrize(
    ("old", "new", "verdict", "kinds"),
    [
        (A + B, step("execute", "Look.", "a") + B, "expanded", {"capability-gained"}),
        (B, B + step("execute", "Deploy.", "c"), "expanded", {"step-added"}),
        (B, B + B, "expanded", {"step-added"}),
        (B, f"for i in 0..2 {{ {B} }}", "expanded", {"calls-increased"}),
        (step(more=ISOLATED), step(), "expanded", {"isolation-lost"}),
        (step("all"), step("all").replace('"all"', "args.m"), "expanded", {"exactness-lost"}),
        (
            A + B,
            step("execute", "Look.", "a") + step("read-only", "Run the tests.", "b"),
            "expanded",
            {"capability-gained", "capability-lost"},
        ),
        (f"if args.x {{ {A} }} else {{ {B} }}", A + B, "expanded", {"calls"}),
        (
            TABLE % ("read-only", "read-only"),
            TABLE % ("read-only", "all"),
            "expanded",
            {"capability-gained"},
        ),
        (
            TABLE % ("all", "read-only"),
            TABLE % ("read-only", "all"),
            "expanded",
            {"capability-gained"},
        ),
        (A, A + 'git_diff_since("HEAD");', "expanded", {"action-added"}),
        (A + B, A, "narrowed", {"step-removed"}),
        (step("all"), step("read-only"), "narrowed", {"capability-lost"}),
        (step(), step(more=ISOLATED), "narrowed", {"isolation-gained"}),
        (A + B, B + A, "unchanged", {"source"}),
        (
            A + B,
            HELPER + 'ask("Look.", "a", "read-only"); ask("Run the tests.", "b", "execute");',
            "unchanged",
            {"source"},
        ),
        (
            A + B,
            step("read-only", "Look.", "x") + step("execute", "Run the tests.", "y"),
            "unchanged",
            {"label"},
        ),
        (B, step("execute", "Delete it all.", "b"), "unchanged", {"instructions"}),
        (step(), step(more=' model: "big",'), "unchanged", {"model"}),
        (step(), step(more=' agent_type: "explore",'), "unchanged", {"agent-type"}),
    ],
)
def test_verdicts(compare, old, new, verdict, kinds):
    found = compare(script(old), script(new))
    assert (found.verdict, {change.kind for change in found.changes}) == (verdict, kinds)


def test_a_gain_points_at_the_value_that_changed(compare):
    old, new = (script(f'{HELPER}\nask("p", "a", "{mode}");') for mode in ("read-only", "execute"))
    (change,) = compare(old, new).changes
    assert (change.spot[:2], change.was) == ((4, 15), 'was "read-only"')


def rewritten(text, rng):
    """Other names for its variables, and other space and comments between its tokens."""
    tokens, offsets = tokenise(text)
    declared = {b for a, b in pairwise(tokens) if a in ("let", "for", "const")}
    keys = {a for a, b in pairwise(tokens) if b in (":", "(", "!")}
    keys |= {b for a, b in pairwise(tokens) if a in (".", "?.")}
    names = {
        name: f"v{rng.randrange(10**9)}" for name in sorted(declared - keys - {"meta", "args"})
    }
    pieces = [text[a:b] for a, b in zip(offsets, [*offsets[1:], None], strict=True)]
    for index, token in list(enumerate(tokens))[2:]:
        if token in names:
            pieces[index] = names[token] + pieces[index][len(token) :]
        if token in (",", ";", "=", "("):
            pieces[index] += rng.choice([" ", "\n", "\r\n\t", " /* c */ ", " // c\n"])
    return "".join(pieces)


def test_reformatting_and_renaming_change_nothing(compare):
    rng = random.Random(3)
    for case in json.loads((FIXTURES / "grok/grok-permissions.json").read_text())["cases"]:
        for _ in range(3):
            found = compare(case["script"], rewritten(case["script"], rng))
            assert {change.kind for change in found.changes} <= {"source"}, case["id"]


def test_reordering_changes_nothing_and_raising_any_mode_expands(compare):
    rng = random.Random(4)
    for _ in range(150):
        specs = [
            [rng.choice(["read-only", "execute"]), rng.choice("pq"), rng.choice(["", "x", "y"])]
            for _ in range(5)
        ]
        old = script("\n".join(step(*spec) for spec in specs))
        rng.shuffle(specs)
        assert compare(old, script("\n".join(step(*spec) for spec in specs))).verdict == "unchanged"
        rng.choice(specs)[0] = "all"
        assert compare(old, script("\n".join(step(*spec) for spec in specs))).verdict == "expanded"


def test_two_files_and_a_word_diff(folder):
    folder.write("old.rhai", script(step("execute", "Run the unit tests.")))
    folder.write("new.rhai", script(step("execute", "Run the deploy script.")))
    text = folder.ok("diff", "old.rhai", "new.rhai").out
    assert "Run the [-unit tests.-] {+deploy script.+}" in text
    assert re.search(r"new instructions; it holds execute, write", text)


def test_git_revisions(repo):
    repo.workflow(A)
    repo.commit()
    repo.workflow(A + "let match = 1;")
    repo.commit()
    broke, repaired = (
        repo.ok("diff", *x, "--format", "json").json["workflows"][0]
        for x in (["HEAD~", "HEAD"], ["HEAD", "HEAD~"])
    )
    assert (broke["changes"][0]["kind"], repaired["verdict"]) == ("unloadable", "expanded")
    assert repo.wfgov("diff", "nowhere").code == 2
