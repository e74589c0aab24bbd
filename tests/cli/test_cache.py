"""Whatever the cache holds, and whatever state it is in, every answer is that of an empty one."""

import json
import os
import random
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

import pytest

from tests.support import edits
from tests.support.answers import timeless
from tests.support.scenario import POLICY, ROOT, definition, js, offline, script, step
from wfgov.policy.check import advice_on
from wfgov.policy.situation import Case, Situation
from wfgov.policy.snapshot import Snapshot
from wfgov.project.workspace import Workspace
from wfgov.support import cache as store

PATH = ".grok/workflows/review.rhai"
SEEDS = range(int(os.environ.get("WFGOV_TEST_SEEDS", 1)))
STAGED = "check", "--staged", "--format", "json"


def said(repo, folder, *args, **env):
    return timeless(repo.wfgov(*args, env={"XDG_CACHE_HOME": str(folder), **env}))


def entries(folder):
    return [x for x in folder.rglob("*") if x.is_file()]


def everything(snapshot, pins):
    revisions, faulty = snapshot.revisions(pins)
    case = Case(Situation(snapshot, snapshot, None, None), None, [], [], title_of=snapshot.title)
    return (
        revisions,
        [x._replace(tree=None) for x in (*snapshot.candidates, *faulty)],
        [*advice_on(revisions.values(), case)],
    )


def reused(snapshot, pins=()):
    """How many revisions come from the cache. All must equal fresh ones."""
    with patch.object(snapshot, "revision_of", wraps=snapshot.revision_of) as reading:
        found = snapshot.revisions(pins)[0].values()
    read = {call.args[0].path for call in reading.call_args_list}
    fresh = Snapshot(snapshot.tree).including(snapshot.included)
    assert everything(snapshot, pins) == everything(fresh, pins)
    return sum(x.path not in read for x in found)


@pytest.fixture
def compare(repo, monkeypatch):
    """Holds HEAD, the index and the work tree against a fresh reading. Counts what is reused."""
    for name, value in repo.env.items():
        monkeypatch.setenv(name, value)

    def compare(pins=()):
        with store.using(store.Cache()), Workspace(folder=repo.root) as workspace:
            reused(workspace.work, pins)
        repo.git("add", "--all")
        with store.using(store.Cache()), Workspace(folder=repo.root) as workspace:
            sides = workspace.at(workspace.head), workspace.index, workspace.work
            return sum(reused(x, pins) for x in sides)

    return compare


@pytest.mark.parametrize("seed", SEEDS)
def test_a_recalled_tree_is_the_tree_read_afresh(repo, compare, seed):
    chance, reused = random.Random(seed), 0
    edits.begin(repo, chance)
    for turn in range(60):
        print(edits.edit(repo, chance))
        reused += compare(edits.PINS[turn // 20])
        if chance.random() < 0.5:
            repo.commit()
    assert reused > 60


@pytest.mark.parametrize("forgets", [False, True])
@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        (".grok/agents/helper.md", definition("tools: Read"), definition("tools: Bash")),
        ("lib/.grok", edits.Link("../absent"), edits.Link("../..")),
        ("tools/loose.js", None, edits.VERSIONS["tools/loose.js"][0]),
    ],
    ids=["content", "link", "presence"],
)
def test_each_thing_that_a_host_can_ask_of_a_tree_counts(
    repo, compare, monkeypatch, path, old, new, forgets
):
    repo.write(PATH, edits.VERSIONS[PATH][0])
    repo.write(".claude/workflows/parent.js", edits.VERSIONS[".claude/workflows/parent.js"][1])
    repo.write("tools/other.txt", "")
    edits.put(repo, path, old)
    compare()
    assert compare() == 4
    if forgets:
        recall = store.Cache.recall
        monkeypatch.setattr(
            store.Cache, "recall", lambda own, x, y: None if x == "questions" else recall(own, x, y)
        )
    edits.put(repo, path, new)
    compare()


def test_an_edit_that_git_does_not_notice_is_not_taken_for_the_commit(governed):
    governed.write(".grok/agents/helper.md", definition("tools: Read"))
    governed.workflow(step("all", more=' agent_type: "helper",'), "other")
    governed.sign("ana", "other")
    governed.commit()
    assert not governed.errors()
    governed.git("update-index", "--assume-unchanged", ".grok/agents/helper.md")
    governed.write(".grok/agents/helper.md", definition("tools: Bash"))
    assert "permission-expansion" in governed.errors()


def test_a_file_saved_during_a_run_is_not_cached_under_its_old_bytes(repo, compare):
    repo.workflow(step("read-only"))
    old = repo.read(PATH)
    with store.using(store.Cache()), Workspace(folder=repo.root) as workspace:
        workspace.work.tree.content_id(PATH)
        repo.workflow(step("all"))
        (seen,) = workspace.work.revisions()[0].values()
    assert seen.content == old.encode()


def test_recalled_advice_follows_the_title_and_the_files(repo, compare):
    helper = definition("tools: Read, Write")
    repo.workflow(step("all", "Do not edit files.", more=' agent_type: "helper",'))
    for text in (helper, helper + "\u202e", helper):
        repo.write(".grok/agents/helper.md", text)
        compare()
    repo.write(
        ".claude/workflows/review.js",
        edits.VERSIONS["tools/loose.js"][0].replace("child", "review"),
    )
    compare()


def test_a_recalled_workflow_has_the_children_that_the_policy_includes(repo, compare):
    repo.write(".claude/workflows/a.js", js('await workflow({scriptPath: "lib/child.js"})', "a"))
    repo.write("lib/child.js", js('await agent("Do.")', "child"))
    for patterns in ("", '"lib/*.js"', '"other/*.js"', '"lib/*.js"'):
        repo.policy(top=f"include = [{patterns}]")
        repo.commit()
        compare()


def _skill(matter, text="Do it."):
    return f"---\nname: s\n{matter}\n---\n{text}\n"


def _hook(command):
    return json.dumps({"hooks": {"PreToolUse": [{"hooks": [{"type": "command", **command}]}]}})


SKILL = ".claude/skills/s0/SKILL.md"
_SKILLS = [
    _skill("allowed-tools: Read"),
    _skill("allowed-tools: Read", "Do it well."),
    _skill("allowed-tools: Bash"),
    _skill("allowed-tools: Read", "!`sh tools/a.sh`"),
    *(_skill("", f"!`TOKEN={x} make`") for x in ("one", "two")),
]
SETUP = {
    SKILL: [*_SKILLS, edits.Link("../../../kit/skills/k/SKILL.md")],
    "kit/skills/k/SKILL.md": _SKILLS,
    "kit/.claude-plugin/plugin.json": ['{"name": "kit"}'],
    ".agents/skills": [edits.Link("../kit/skills")],
    ".claude/agents/a.md": [definition(f"permissionMode: {x}") for x in ("plan", "acceptEdits")],
    ".claude/settings.json": [
        _hook({"command": x}) for x in ("sh tools/a.sh", "./.claude/b.sh", "true")
    ],
    ".claude/b.sh": ["echo 1", "echo 2", "sh tools/a.sh"],
    "tools/a.sh": ["echo 1", "echo 2", "sh .claude/b.sh"],
}


@pytest.fixture
def setups(repo, compare):
    """Like `compare`, for the set-up. Says whether the index's was found in the cache."""
    for number in range(10):
        repo.write(SKILL.replace("0", str(number)), _skill("allowed-tools: Read", number))

    def setups():
        repo.git("add", "--all")
        with store.using(store.Cache()), Workspace(folder=repo.root) as workspace:
            head, index = workspace.at(workspace.head), workspace.index
            assert head.setup == Snapshot(head.tree).setup
            with patch.object(index, "_setup_in", wraps=index._setup_in) as reading:
                assert index.setup == Snapshot(index.tree).setup == workspace.work.setup
        return not reading.called

    return setups


@pytest.mark.parametrize("seed", SEEDS)
def test_a_recalled_setup_is_the_setup_read_afresh(repo, setups, seed):
    chance, reused = random.Random(seed), 0
    for path, versions in SETUP.items():
        edits.put(repo, path, versions[0])
    for _ in range(60):
        path = chance.choice(list(SETUP))
        edits.put(repo, path, chance.choice([None, *SETUP[path] * 3]))
        if chance.random() < 0.2 and (file := repo.root / ".claude/b.sh").exists():
            file.chmod(file.stat().st_mode ^ 0o100)
        reused += setups()
        if chance.random() < 0.3:
            repo.commit()
    assert 10 < reused < 60


def test_only_an_edit_to_a_skills_prose_leaves_the_setup_known(repo, setups):
    repo.commit()
    known = []
    for version in _SKILLS:
        repo.write(SKILL, version)
        known.append(setups())
    assert known == [True, True, False, False, False, False]


def test_each_prompt_gets_its_own_findings_from_a_warm_cache(governed, tmp_path):
    seen = set()
    for prompt in (
        "Look.",
        "Do not edit files.",
        "Then git push.",
        "Read the open issues.",
        "Look.",
    ):
        governed.workflow(step("all", prompt))
        governed.git("add", "--all")
        shutil.rmtree(tmp_path / "empty", ignore_errors=True)
        expected = said(governed, tmp_path / "empty", *STAGED)
        assert said(governed, tmp_path / "warm", *STAGED) == expected
        seen |= {x["rule"] for x in json.loads(governed.wfgov(*STAGED).out)["findings"]}
    assert {"unenforced-read-only", "repeatable-side-effect", "exposed-step"} <= seen


def _govern(repo, chance, kind):
    """One change to the policy or the attestations."""
    files = repo.attestations()
    key = "--key", repo.key(chance.choice(["ana", "bo"])), "--yes"
    if kind == "sign":
        repo.wfgov("sign", "--all", *key)
    elif kind == "revoke":
        repo.wfgov("revoke", "kept", "--reason", "It leaks", *key)
    elif kind == "policy":
        repo.policy(top=f"pin = {json.dumps(chance.choice(edits.PINS[1:]))}")
        repo.wfgov("policy", "sign", *key)
    elif kind == "signer":
        repo.write(POLICY, repo.read(POLICY).replace(repo.public("ana"), repo.public("cy")))
    elif kind == "remove":
        chance.choice(files).unlink()
    elif kind == "rename":
        chance.choice(files).rename(files[0].with_name("revocation.sigstore.json"))
    else:
        file = chance.choice(files)
        file.write_text(file.read_text().replace('"sig": "', '"sig": "AAAA'))


@pytest.mark.parametrize("seed", SEEDS)
def test_commands_answer_alike_with_a_warm_and_an_empty_cache(repo, tmp_path, seed):
    chance, statuses = random.Random(seed), set()
    repo.trust_folder()
    repo.workflow(step(), "kept")
    repo.adopt()
    edits.begin(repo, chance)
    repo.commit()
    kinds = ["revoke", "policy", "signer", "remove", "rename", "damage"]
    others = ["diff", "HEAD~"], ["verify"], ["check", "--base", "HEAD~"], ["audit"], ["show"]
    for turn, kind in enumerate(["sign", *chance.sample(kinds, len(kinds))]):
        done = kind, edits.edit(repo, chance)
        _govern(repo, chance, kind)
        repo.git("add", "--all")
        for args in (STAGED, (*others[turn % len(others)], "--format", "json")):
            shutil.rmtree(tmp_path / "empty", ignore_errors=True)
            expected = said(repo, tmp_path / "empty", *args)
            assert said(repo, repo.env["XDG_CACHE_HOME"], *args) == expected, done
            assert said(repo, tmp_path / "empty", *args) == expected, done
            statuses.add(expected[0])
        repo.commit()
    assert 1 in statuses


@pytest.fixture
def widened(governed):
    governed.write(".grok/agents/helper.md", definition("tools: Read"))
    governed.workflow(step("all", more=' agent_type: "helper",'), "other")
    governed.sign("ana", "other")
    governed.commit()
    governed.write(".grok/agents/helper.md", definition("tools: Read, Bash"))
    governed.git("add", "--all")
    assert "permission-expansion" in governed.errors("--staged")
    return governed


def test_a_damaged_cache_changes_no_answer(widened, tmp_path):
    own, chance = tmp_path / "own", random.Random(0)
    expected = said(widened, own, *STAGED)

    def flipped(data):
        at = chance.randrange(len(data))
        return data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]

    others = [x.read_bytes() for x in entries(own)]
    for damage in (
        flipped,
        lambda x: x[: len(x) // 2],
        lambda _: b"",
        lambda _: chance.choice(others),
    ):
        for entry in entries(own):
            entry.write_bytes(damage(entry.read_bytes()))
        assert said(widened, own, *STAGED) == expected
    for entry in entries(own):
        entry.unlink()
        entry.mkdir()
    assert said(widened, own, *STAGED) == expected


@pytest.mark.parametrize("mark", [b"Grant", b"Facts", b"Approval", b"sigstore.json", b"spellings"])
def test_a_cache_that_lost_some_entries_changes_no_answer(widened, tmp_path, mark):
    # The hook decodes an approval only if it may cover a revision that has changed.
    widened.workflow(step("execute"))
    widened.sign("ana", "review")
    widened.git("add", "--all")
    own = tmp_path / "own"
    expected = said(widened, own, *STAGED)
    lost = [x for x in entries(own) if mark in x.read_bytes()]
    assert lost
    for entry in lost:
        entry.unlink()
    assert said(widened, own, *STAGED) == expected


def test_a_cache_that_cannot_be_written_changes_no_answer(widened, tmp_path):
    own = tmp_path / "own"
    expected = said(widened, own, *STAGED)
    assert said(widened, widened.key("ana"), *STAGED) == expected
    # Root ignores modes, so the folder is mounted read-only.
    for entry in entries(own)[::2]:
        entry.unlink()
    before = entries(own)
    mount = 'mount --bind -o ro "$0" "$0" && exec "$@"'
    widened.prefix = [*offline(), "-m", "sh", "-c", mount, own]
    assert said(widened, own, *STAGED) == expected
    assert entries(own) == before


def test_a_cache_inside_the_repository_is_not_used(governed):
    assert said(governed, governed.root / "cache", "show") == timeless(governed.wfgov("show"))
    assert not (governed.root / "cache").exists()


def test_concurrent_runs_share_a_cache(widened, tmp_path):
    commands = [STAGED, ("diff",), ("check", "--head", "HEAD", "--base", "HEAD~")]
    expected = [said(widened, tmp_path / f"own{at}", *x) for at, x in enumerate(commands)]
    with ThreadPoolExecutor(6) as pool:
        found = pool.map(lambda x: said(widened, tmp_path / "shared", *x), commands * 3)
    assert list(found) == expected * 3


def test_no_verdict_on_a_signature_is_remembered(governed, tmp_path):
    own = tmp_path / "own"
    assert said(governed, own, "verify", PATH)[0] == 0
    distrustful = (
        "from wfgov.attest.keys import PublicKey; PublicKey.verifies = lambda *_: False\n"
        "from wfgov.__main__ import main; main()"
    )
    env = {"XDG_CACHE_HOME": str(own)}
    for args in (["verify", PATH], ["check"]):
        assert said(governed, own, *args)[0] == 0
        result = governed.run(sys.executable, "-c", distrustful, *args, env=env)
        assert (result.code, "not approved" in result.out) == (1, True)


def test_what_a_partial_clone_lacks_is_not_remembered(widened, tmp_path):
    widened.revoke("review")
    widened.commit()
    widened.git("config", "uploadpack.allowFilter", "true")
    clone = widened.clone("partial", "--filter=blob:none", "--no-checkout")
    clone.git("cat-file", "blob", f"HEAD:{POLICY}")
    args = "check", "--base", "HEAD~", "--head", "HEAD", "--format", "json"
    clone.git("config", "remote.origin.promisor", "false")
    clone.git("config", "--unset", "remote.origin.partialclonefilter")
    lacking = clone.wfgov(*args, env={"XDG_CACHE_HOME": str(tmp_path / "own")})
    assert (lacking.code, "missing from this clone" in lacking.err) == (2, True)
    clone.git("config", "remote.origin.promisor", "true")
    assert said(clone, tmp_path / "own", *args) == said(widened, tmp_path / "empty", *args)


@pytest.mark.parametrize(
    "path",
    [
        ".wfgov/attestations/deep.sigstore.json",
        "x/.claude-plugin/plugin.json",
        ".grok/roles/helper.toml",
    ],
)
def test_deep_nesting_is_read_alike_whether_or_not_a_script_was_analysed(widened, tmp_path, path):
    """An analysis needs a deeper stack than Python allows by default."""
    own, deep = tmp_path / "own", "[" * 3000 + "]" * 3000
    said(widened, own, *STAGED)
    if path.endswith(".toml"):
        content = f'default_capability_mode = "read-only"\ndeep = {deep}'
    elif "plugin" in path:
        widened.write("x/own/a.js", 'export const meta = {name: "a", description: "d"}\nagent("A")')
        content = f'{{"deep": {deep}, "workflows": "own"}}'
    else:
        content = widened.attestations()[0].read_text().replace("{", f'{{"deep": {deep},', 1)
    said(widened, own, "show", "x/own/a.js")
    widened.write(path, content)
    widened.git("add", "--all")
    assert said(widened, own, *STAGED) == said(widened, tmp_path / "empty", *STAGED)


@pytest.mark.parametrize(
    "extra", [b"[" * 100_000 + b"]" * 100_000, b"1" * 5000, b'"\xff"'], ids=len
)
def test_no_manifest_hides_its_workflows_behind_what_python_refuses(governed, extra):
    governed.write("x/own/a.js", 'export const meta = {name: "a", description: "d"}\nagent("A")')
    governed.write("x/.claude-plugin/plugin.json", b'{"a": %b, "workflows": "own"}' % extra)
    fault = "unloadable-workflow" if b"[" in extra else "permission-expansion"
    # The key "a" is unknown, and so a gain of the set-up.
    assert set(governed.errors()) == {fault, "setup-expansion"}


def test_the_order_of_sets_changes_no_answer(repo, tmp_path):
    for name in "abcd":
        keys = f"mcpServers:\n  - {name}:\n      command: {name}"
        for host in (".claude", ".grok"):
            repo.write(f"{host}/agents/{name}.md", definition(keys).replace(": n", f": {name}"))
    kind = 'args.a ? "a" : args.b ? "b" : args.c ? "c" : "d"'
    meta = 'export const meta = {name: "many", description: "d"}'
    repo.write(".claude/workflows/many.js", f'{meta}\nawait agent("A", {{agentType: {kind}}})')
    kind = 'if args.a { "a" } else if args.b { "b" } else if args.c { "c" } else { "d" }'
    repo.write(PATH, script(f'agent("A", #{{ agent_type: {kind} }});'))
    args = "show", "--format", "json"
    found = {said(repo, tmp_path / x, *args, PYTHONHASHSEED=x) for x in "123"}
    assert len(found) == 1
    assert found.pop()[1].count("starts hooks or servers") >= 4


def test_the_cache_is_bounded(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    own = store.Cache()
    monkeypatch.setattr(store, "_SHARDS", 2)
    monkeypatch.setattr(store, "_SHARD_BYTES", 256 << 10)
    for size, count in ((1, 200), (50 << 10, 40), (200 << 10, 3)):
        for number in range(count):
            own.keep("test", b"%d %d" % (size, number), bytes(size))
            held = [x.stat().st_size for x in entries(tmp_path)]
            assert 0 < len(held) <= 64
            assert sum(held) <= 512 << 10
    later = store.Cache()
    assert later.recall("test", b"%d 39" % (50 << 10)) == bytes(50 << 10)
    assert later.recall("test", b"1 0") is None


def test_a_recalled_record_is_the_same_however_it_is_read(governed, monkeypatch):
    for name, value in governed.env.items():
        monkeypatch.setenv(name, value)
    for _cold_then_warm in range(2):
        with store.using(store.Cache()), Workspace(folder=governed.root) as workspace:
            recalled = workspace.at(workspace.head)
            fresh = Snapshot(recalled.tree)
            (old,), (new,) = (x.revisions()[0].values() for x in (recalled, fresh))
            assert old._asdict() == new._asdict()
            assert old._replace(name="other").content == new.content != b""
            assert [*map(tuple, recalled.bundles)] == [*map(tuple, fresh.bundles)] != []


def test_an_edited_preset_is_seen_in_a_checkout(governed, tmp_path):
    checkout = tmp_path / "checkout"
    for name in ("wfgov", "policies"):
        shutil.copytree(ROOT / name, checkout / name)

    def shown():
        command = sys.executable, "-P", "-m", "wfgov", "policy", "show", "--format", "json"
        return governed.run(*command, env={"PYTHONPATH": str(checkout)}).json["approval"]["require"]

    assert shown() == "every-revision"
    preset = checkout / "policies/baseline.toml"
    preset.write_text(preset.read_text().replace('"every-revision"', '"expansions"'))
    assert shown() == "expansions"


def test_only_entries_that_can_be_loaded_again_leave_the_memory(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    own = store.Cache()
    stored, held = own.remembered("a", b"", lambda: [1]), own.held("b", b"", lambda: [2])
    own.unload_above(1000)
    assert own.recall("a", b"") is stored
    own.unload_above(0)
    assert own.recall("a", b"") == stored and own.recall("a", b"") is not stored
    assert own.recall("b", b"") is held
