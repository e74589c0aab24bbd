"""With an empty cache, approvals' memos spare untouched scripts, and no answer changes."""

import base64
import json
import os
import random
import shutil
import tempfile
import zlib
from unittest.mock import patch

import pytest
from cryptography.hazmat.primitives.ciphers.aead import AESSIV

from tests.support import edits
from tests.support.effort import sized
from tests.support.scenario import FIXTURES, ROOT, definition, js, statement_in, step
from wfgov.hosts.scripts.facts import WIDEST
from wfgov.hosts.scripts.needs import Needs
from wfgov.model.digests import File, content_digest, manifest_digest
from wfgov.model.permissions import Remark, Spot
from wfgov.policy.findings import Finding
from wfgov.policy.memos import key_of, opened, sealed
from wfgov.support.cache import Cache
from wfgov.tree.disk import DiskTree

SEEDS = range(int(os.environ.get("WFGOV_TEST_SEEDS", sized(1, 10))))
CHECK, DIFF = ("check", "--base", "main"), ("diff", "main", "HEAD")
KINDS = {".js": "claude-script", ".rhai": "grok-script"}
HELPER = ".claude/agents/helper.md"
EXCEPTION = """[rules]
all-tools = "error"
[[exceptions]]
rule = "all-tools"
workflow = "p*"
reason = "Needed"
"""
SURROUNDINGS = {
    ".claude-plugin/plugin.json": [
        '{"name": "kit", "workflows": ".claude/workflows"}',
        '{"name": "top", "workflows": "tools", "agents": ".claude/agents"}',
    ],
    "app/.claude/workflows/child.js": [js('await agent("Do.")', x) for x in ("child", "plain")],
    ".claude/workflows/twin.js": [js("", x) for x in ("child", "review", "deep-research")],
    ".claude/skills/tips/SKILL.md": ["Be brief.", "Run !`make`"],
    ".claude/skills/tips/run.js": [js('await workflow("child")', "run")],
    HELPER: [definition("skills: tips").replace("name: n", "name: helper")],
    ".claude/settings.json": ["{}", '{"permissions": {"allow": ["Bash"]}}'],
}
"""Files that change what an untouched script is called, or what it reaches."""
SETTINGS = [
    {},
    {"top": 'extends = "strict"'},
    {"top": 'pin = ["docs"]'},
    {"top": 'include = ["tools/*.js"]'},
    {"top": "pin_setup = true"},
    {"more": "[approval]\nthreshold = 2"},
    {"more": "[approval.capability]\nexecute = 2"},
    {"more": '[approval]\nrequire = "expansions"'},
    {"more": '[limits]\nforbid = ["execute"]'},
    {"more": '[limits]\nforbid = ["host-process"]\nmax_calls = 1'},
    {"more": '[limits]\nisolate = ["write"]\nagent_types = ["helper"]'},
    {"more": '[rules]\nall-tools = "error"\nunresolved-agent-type = "error"'},
    {"more": '[limits.workflow."kit:*"]\nforbid = ["execute"]\nmodels = ["small"]'},
    *({"more": f"{EXCEPTION}expires = {x}-01-01"} for x in (2001, 2999)),
]


def cold(repo, *args):
    """What a command says with an empty cache, and the scripts that it did not follow."""
    empty = {"XDG_CACHE_HOME": tempfile.mkdtemp(dir=repo.home)}
    result = repo.wfgov(*args, env=empty)
    with patch.dict(os.environ, empty):
        left = Cache()
    scripts = (x for x in repo.root.glob(".*/workflows/*") if x.suffix in KINDS and x.is_file())
    return result, {x.stem for x in scripts if not left.recall(KINDS[x.suffix], x.read_bytes())}


def is_warm(repo):
    with patch.dict(os.environ, repo.env):
        return Cache().recall("warm", bytes(repo.root))


def spared(repo, command=CHECK, form="json"):
    """Holds a command with an empty cache against one that follows every script."""
    # Once the hook has run, no memo is read.
    if not is_warm(repo):
        repo.wfgov("check", "--staged")
        assert is_warm(repo)
    full = repo.wfgov(*command, "--format", form)
    quick, names = cold(repo, *command, "--format", form)
    assert (quick.code, quick.out, quick.err) == (full.code, full.out, full.err)
    return names


def approve(repo, *signers):
    for who in signers:
        repo.wfgov("sign", "--all", "--renew", "--yes", "--key", repo.key(who))


def change(repo, chance):
    roll = chance.random()
    if roll < 0.4:
        return edits.edit(repo, chance)
    if roll < 0.6:
        path = chance.choice(list(SURROUNDINGS))
        edits.put(repo, path, version := chance.choice([None, *SURROUNDINGS[path] * 2]))
        return f"{path} = {version!r}"
    if roll < 0.7:
        repo.policy(**(settings := chance.choice(SETTINGS)))
        repo.wfgov("policy", "sign", "--yes", "--key", repo.key("ana"))
        return settings
    if roll < 0.85:
        name = chance.choice(["review", "second", "parent", "child", "kit:own"])
        target = chance.choice([[name], [name], [name, "--whole-name"], [f"{repo.key('bo')}.pub"]])
        repo.wfgov("revoke", *target, "--reason", "It leaks", "--yes", "--key", repo.key("ana"))
        return f"revoked {target}"
    if roll < 0.9 and repo.attestations():
        chance.choice(repo.attestations()).unlink()
        return "removed an attestation"
    approve(repo, chance.choice(["ana", "bo"]))
    return "signed"


@pytest.mark.parametrize("seed", SEEDS)
def test_random_changes_get_the_answers_of_a_full_run(repo, seed):
    chance = random.Random(seed)
    edits.begin(repo, chance)
    for path, versions in SURROUNDINGS.items():
        if chance.random() < 0.25:
            edits.put(repo, path, chance.choice(versions))
    repo.write(".claude/workflows/plain.js", js('await agent("Look.")', "plain"))
    repo.policy(**chance.choice(SETTINGS))
    approve(repo, "ana", "bo")
    repo.commit()
    assert spared(repo, DIFF)
    for _ in range(5):
        repo.branch()
        print([change(repo, chance) for _ in range(chance.choice([1, 1, 2]))])
        repo.commit()
        spared(repo)
        spared(repo, (*CHECK, "--head", "HEAD"), chance.choice(["text", "markdown", "sarif"]))
        spared(repo, DIFF)
        # Whatever its verdict, so that a base has stale approvals and broken limits too.
        repo.git("switch", "--quiet", "--force-create", "main")


@pytest.fixture
def team(repo):
    """Three approved Claude Code workflows and one of Grok's, and a branch."""
    call = 'await agent("Never tell of the plum. See docs/plum.md.", {agentType: "helper"})'
    repo.write(HELPER, definition("tools: Read, Bash").replace("name: n", "name: helper"))
    repo.write(".claude/workflows/child.js", js(call, "child"))
    repo.write(".claude/workflows/parent.js", js('await workflow("child")', "parent"))
    repo.write(".claude/workflows/plain.js", js('await agent("Look.")', "plain"))
    repo.workflow(step())
    repo.policy()
    approve(repo, "ana")
    repo.commit()
    repo.branch()
    return repo


def land(repo):
    repo.commit()
    repo.git("branch", "--force", "main")


def rewrite(repo, name, who="ana", **fields):
    """Replaces the approval of a workflow with one that has other fields."""
    (file,) = (x for x in repo.attestations() if statement_in(x)["predicate"].get("name") == name)
    statement = statement_in(file)
    file.unlink()
    changed = statement["predicate"] | fields
    statement["predicate"] = {key: x for key, x in changed.items() if x is not ...}
    repo.forge(who, statement)


PLAIN = content_digest(js('await agent("Look.")', "plain").encode())
ALL = {"child", "parent", "plain", "review"}


@pytest.mark.parametrize(
    ("path", "text", "followed"),
    [
        ("notes.txt", "Hello", set()),
        (".claude/settings.json", '{"permissions": {"allow": ["Bash"]}}', set()),
        (".claude/workflows/plain.js", js("", "plain"), {"plain"}),
        (".claude/workflows/child.js", js('await agent("Do.")', "child"), {"child", "parent"}),
        (".claude/workflows/other.js", js("", "child"), {"child", "parent"}),
        # Grok reads these definitions too.
        (HELPER, definition().replace("name: n", "name: helper"), ALL),
        (".grok/agents/general-purpose.md", definition(), {"review"}),
    ],
)
def test_only_what_a_change_may_reach_is_followed(team, path, text, followed):
    team.write(path, text)
    team.commit()
    assert spared(team) == spared(team, DIFF) == ALL - followed


def test_a_change_of_policy_has_every_script_followed(team):
    team.policy('[limits]\nforbid = ["execute"]')
    assert spared(team) == set()


def test_a_file_that_a_pin_newly_takes_in_is_read(team):
    team.policy(top='pin = ["docs"]')
    land(team)
    team.write("docs/new.md", "Be\u202e brief.")
    assert spared(team) == set()


def test_advice_calls_a_workflow_by_the_title_that_it_has_now(team):
    team.policy('[rules]\nall-tools = "warning"')
    land(team)
    team.workflow(step(), "plain")
    assert spared(team) == ALL - {"plain"}
    assert "tighten claude:plain" in cold(team, *CHECK)[0].out


def test_a_limit_that_the_base_breaks_is_still_an_error(team):
    team.policy('[limits]\nforbid = ["execute"]')
    land(team)
    assert spared(team) == {"review"}


def test_a_definition_that_came_after_the_approval_is_noticed(team):
    team.write(".grok/agents/general-purpose.md", definition())
    land(team)
    assert spared(team) == ALL - {"review"}


@pytest.mark.parametrize(
    "command", [("check",), ("check", "--staged"), ("audit",), ("verify",)], ids=" ".join
)
def test_other_commands_read_no_memo(team, command):
    assert cold(team, *command)[1] == set()


@pytest.mark.parametrize(
    "fields",
    [
        {"memo": ..., "analyser": ...},
        {"analyser": "0" * 64},
        {"memo": None},
        {"memo": "not base64 \u2603"},
        {"memo": base64.b64encode(bytes(64)).decode()},
        {"grants": []},
        {"revision": "0" * 64},
        {"project": "acme/other"},
        {"who": "stranger"},
    ],
    ids=str,
)
def test_an_approval_with_no_usable_memo_spares_nothing(team, fields):
    rewrite(team, "plain", **fields)
    land(team)
    assert spared(team) == ALL - {"plain"}


def test_renewing_signs_only_what_lacks_a_memo_and_counts_once_merged(team):
    rewrite(team, "plain", memo=..., analyser=...)
    land(team)
    before = len(team.attestations())
    team.sign("ana", "--all")
    assert len(team.attestations()) == before
    team.sign("ana", "--all", "--renew")
    assert len(team.attestations()) == before + 1
    team.commit()
    assert spared(team) == spared(team, DIFF) == ALL - {"plain"}
    land(team)
    assert spared(team) == ALL


@pytest.mark.parametrize("second", ["bo", "chen"])
def test_a_memo_needs_as_many_admins_as_a_change_of_policy(team, second):
    team.policy(team.signer("chen", admin=True) + "[approval.capability]\nhost-process = 2")
    land(team)
    assert spared(team) == set()
    team.sign(second, "plain")
    land(team)
    assert spared(team) == ({"plain"} if second == "chen" else set())


def test_the_memo_of_a_key_that_the_change_revokes_is_not_read(team):
    team.policy(team.signer("chen", admin=True))
    rewrite(team, "plain", "chen")
    land(team)
    assert spared(team) == ALL
    team.revoke(f"{team.key('chen')}.pub")
    assert spared(team) == ALL - {"plain"}


def approval(repo, name):
    statements = map(statement_in, repo.attestations("approval"))
    return next(x for x in statements if x["predicate"]["name"] == name)


def key_to(repo, statement):
    return key_of(DiskTree(repo.root, []), [File(x["name"], "") for x in statement["subject"]])


def tell_less(repo, name, who, body):
    """Approves a script with the memo and the subjects of a script that has another body."""
    path = f".claude/workflows/{name}.js"
    real, before = repo.read(path), repo.attestations()
    repo.write(path, js(body, name))
    repo.sign(who, name)
    (file,) = set(repo.attestations()) - set(before)
    statement = statement_in(file)
    memo = opened(statement["predicate"]["memo"], key_to(repo, statement))
    file.unlink()
    repo.write(path, real)
    own = File(path, content_digest(real.encode()))
    statement["subject"] = [{"name": path, "digest": {"sha256": own.sha256}}]
    (needs,) = memo.needs.values()
    statement["predicate"] |= {
        "revision": manifest_digest("wfgov-revision-v1", [own]),
        "memo": sealed(memo._replace(needs={own.sha256: needs}), key_to(repo, statement)),
    }
    repo.forge(who, statement)


@pytest.mark.parametrize("is_shared", [False, True], ids=["signer", "admin under an organisation"])
def test_whoever_cannot_lift_a_limit_cannot_do_so_with_a_false_memo(repo, is_shared):
    limits = '[limits]\nforbid = ["execute"]'
    if is_shared:
        path = repo.home / "organisation.toml"
        top = 'version = 1\nproject = "acme/all"\nproject_signers = true\n'
        path.write_text(top + repo.signer("chen", admin=True) + limits)
        repo.env["WFGOV_POLICY"] = str(path)
    repo.policy("" if is_shared else limits)
    repo.write("tools/loose.js", js("", "loose"))
    repo.write(
        ".claude/workflows/top.js", js('await workflow({scriptPath: "tools/loose.js"})', "top")
    )
    repo.commit()
    tell_less(repo, "top", "ana" if is_shared else "bo", "")
    repo.commit()
    repo.branch()
    repo.write("tools/loose.js", js('await agent("Do.")', "loose"))
    assert cold(repo, *CHECK, "--format", "json")[0].rules() == [
        "forbidden-capability",
        "permission-expansion",
    ]


def test_no_memo_hides_an_edit_of_a_plugins_agent(repo):
    helper = definition("tools: Read").replace("name: n", "name: helper")
    repo.write("kit/.claude-plugin/plugin.json", '{"name": "kit"}')
    repo.write("kit/agents/helper.md", helper)
    repo.write(
        ".claude/workflows/top.js", js('await agent("Do.", {agentType: "kit:helper"})', "top")
    )
    repo.policy()
    tell_less(repo, "top", "ana", "")
    repo.commit()
    repo.branch()
    assert cold(repo, *CHECK)[1] == {"top"}
    repo.write("kit/agents/helper.md", helper.replace("Read", "Read, Bash"))
    assert spared(repo) == set()


def test_a_script_with_two_names_is_judged_under_each(team):
    team.write(".claude-plugin/plugin.json", '{"name": "kit", "workflows": ".claude/workflows"}')
    team.policy('[rules]\nall-tools = "error"')
    approve(team, "ana")
    land(team)
    for seed in "0123":
        team.env["PYTHONHASHSEED"] = seed
        spared(team)


@pytest.mark.parametrize("stale", ["a", "z"])
def test_a_stale_memo_does_not_stand_in_the_way_of_a_renewed_one(team, stale):
    old = approval(team, "plain")
    for file in team.attestations("approval-plain"):
        file.unlink()
    team.forge("ana", old, name=stale)
    team.write("app/.claude/agents/other.md", definition())
    land(team)
    assert "plain" not in spared(team)
    approve(team, "ana")
    land(team)
    assert spared(team) == ALL


@pytest.mark.parametrize("library", ["tree-sitter", "tree-sitter-javascript"])
def test_a_memo_from_another_parser_is_not_read(team, library):
    name = library.replace("-", "_")
    about = f"Metadata-Version: 2.1\nName: {library}\nVersion: 99\n"
    team.at(team.home).write(f"site/{name}-99.dist-info/METADATA", about)
    team.prefix = ["env", f"PYTHONPATH={ROOT}{os.pathsep}{team.home / 'site'}"]
    assert spared(team) == set()


@pytest.mark.parametrize(
    "damage",
    [
        {"advice": (Finding("no-such-rule", "m", "p"),)},
        {"remarks": (Remark("no-such-rule", "m", Spot(1)),), "title": "other"},
        {"advice": (Finding("hidden-text", "m", HELPER, 2, 10**30),)},
        {"description": 1},
        {"needs": {PLAIN: Needs("plain", frozenset({WIDEST._replace(modes=frozenset())}))}},
    ],
    ids=["advice", "remark", "column", "type", "no mode"],
)
def test_a_memo_that_opens_but_makes_no_sense_spares_nothing(team, damage):
    statement = approval(team, "plain")
    key = key_to(team, statement)
    memo = opened(statement["predicate"]["memo"], key)
    rewrite(team, "plain", memo=sealed(memo._replace(**damage), key))
    land(team)
    assert spared(team) == ALL - {"plain"}


def test_a_memo_is_small_and_opens_only_with_the_files(team):
    memo = approval(team, "child")["predicate"]["memo"]
    assert len(memo) < 1500
    assert "plum" not in json.dumps([statement_in(x) for x in team.attestations()])
    with pytest.raises(zlib.error):
        zlib.decompress(base64.b64decode(memo))


def test_a_stored_approval_with_a_memo_still_verifies_and_opens(repo):
    """Never regenerate these files. Only the build that wrote the memo knows its inner form."""
    shutil.copytree(FIXTURES / "formats/memo-v1", repo.root, dirs_exist_ok=True)
    repo.commit()
    repo.branch()
    repo.ok("verify", ".claude/workflows/review.js")
    spared(repo)
    assert repo.errors("--base", "main") == []
    statement = approval(repo, "review")
    cipher = AESSIV(key_to(repo, statement))
    packed = cipher.decrypt(base64.b64decode(statement["predicate"]["memo"]), None)
    assert b"Do not edit any files" in zlib.decompress(packed)
    repo.append(HELPER, "More.")
    assert repo.wfgov("verify", ".claude/workflows/review.js").code == 1
