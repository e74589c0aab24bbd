"""With an empty cache, approvals' memos spare untouched scripts, and no answer changes."""

import base64
import json
import os
import random
import tempfile
import zlib
from unittest.mock import patch

import pytest

from tests.support import edits
from tests.support.effort import sized
from tests.support.scenario import definition, js, statement_in, step
from wfgov.support.cache import Cache

SEEDS = range(int(os.environ.get("WFGOV_TEST_SEEDS", sized(1, 10))))
CHECK, DIFF = ("check", "--base", "main"), ("diff", "main", "HEAD")
KINDS = {".js": "claude-script", ".rhai": "grok-script"}
HELPER = ".claude/agents/helper.md"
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
]


def cold(repo, *args):
    """What a command says with an empty cache, and the scripts that it did not follow."""
    empty = {"XDG_CACHE_HOME": tempfile.mkdtemp(dir=repo.home)}
    result = repo.wfgov(*args, env=empty)
    with patch.dict(os.environ, empty):
        left = Cache()
    scripts = (x for x in repo.root.glob(".*/workflows/*") if x.suffix in KINDS and x.is_file())
    return result, {x.stem for x in scripts if not left.recall(KINDS[x.suffix], x.read_bytes())}


def spared(repo, command=CHECK):
    """Holds a command with an empty cache against one that follows every script."""
    # Once the hook has run, no memo is read.
    repo.wfgov("check", "--staged")
    full = repo.wfgov(*command, "--format", "json")
    quick, names = cold(repo, *command, "--format", "json")
    assert (quick.code, quick.out, quick.err) == (full.code, full.out, full.err)
    return names


def approve(repo, *signers):
    for who in signers:
        repo.wfgov("sign", "--all", "--renew", "--yes", "--key", repo.key(who))


def change(repo, chance):
    roll = chance.random()
    if roll < 0.6:
        return edits.edit(repo, chance)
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
    chance, count = random.Random(seed), 0
    edits.begin(repo, chance)
    repo.write(".claude/workflows/plain.js", js('await agent("Look.")', "plain"))
    repo.policy(**chance.choice(SETTINGS))
    approve(repo, "ana", "bo")
    repo.commit()
    for _ in range(5):
        repo.branch()
        print([change(repo, chance) for _ in range(chance.choice([1, 1, 2]))])
        repo.commit()
        count += len(spared(repo)) + len(spared(repo, DIFF))
        # Whatever its verdict, so that a base has stale approvals and broken limits too.
        repo.git("switch", "--quiet", "--force-create", "main")
    print(f"spared {count}")
    assert count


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


def test_a_memo_needs_as_many_signers_as_the_highest_threshold(team):
    team.policy("[approval.capability]\nhost-process = 2")
    land(team)
    assert spared(team) == set()
    team.sign("bo", "plain")
    land(team)
    assert spared(team) == {"plain"}


def test_the_memo_of_a_key_that_the_change_revokes_is_not_read(team):
    rewrite(team, "plain", "bo")
    land(team)
    assert spared(team) == ALL
    team.revoke(f"{team.key('bo')}.pub")
    assert spared(team) == ALL - {"plain"}


def test_a_memo_is_small_and_opens_only_with_the_files(team):
    approvals = [statement_in(x)["predicate"] for x in team.attestations("approval")]
    (sealed,) = (x["memo"] for x in approvals if x["name"] == "child")
    assert len(sealed) < 1500
    assert "plum" not in json.dumps(approvals)
    with pytest.raises(zlib.error):
        zlib.decompress(base64.b64decode(sealed))
