"""The audit of the set-up."""

import json
import random

import pytest

from tests.support.scenario import FIXTURES, definition, statement_in
from wfgov.actions.audit import setup_reading
from wfgov.actions.audit.source import opened
from wfgov.model.setup.diff import compare_setups
from wfgov.policy.snapshot import Snapshot
from wfgov.tree.stored import StoredTree

SETTINGS = ".claude/settings.json"
OLD_CONDITIONS = "unapproved,was-unapproved,revoked,expanded,self-approved,no-policy,incomplete"


def settings(repo, allow=(), deny=(), **more):
    repo.write(SETTINGS, json.dumps({"permissions": {"allow": allow, "deny": deny}, **more}))


def guard(command):
    return {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": command}]}]}


def audited(repo, *args):
    return repo.ok("audit", "--format", "jsonl", *args).json["setup"]


def changes(repo, *keys):
    found = [x for event in audited(repo)["history"] for x in event["changes"]]
    return [tuple(x[key] for key in keys) for x in found]


def fails(repo, *args):
    return repo.wfgov("audit", "--fail-on", *args).code


@pytest.fixture
def adopted(repo):
    repo.policy()
    repo.commit()
    return repo


def test_early_commits_are_read_only_under_a_policy_or_on_request(repo):
    settings(repo, ["Bash(ls:*)"])
    repo.commit()
    repo.run("sh", "-c", "for n in $(seq 160); do git commit -q --allow-empty -m $n; done")
    found = audited(repo)
    assert (len(found["powers"]), found["history"], found["unread_commits"]) == (1, [], 50)
    assert "also reads the first 50 commits" in repo.ok("audit").out
    assert len(audited(repo, "--setup-history")["history"]) == 1
    repo.policy(path="../organisation.toml")
    assert len(audited(repo, "--policy", "../organisation.toml")["history"]) == 1


def test_a_repository_with_only_setup(repo):
    settings(repo, ["Bash(ls:*)"], ["Bash(rm:*)"])
    first = repo.commit()
    repo.write("CLAUDE.md", "Be brief.")
    repo.commit()
    settings(repo, [], ["Bash(rm:*)"])
    last = repo.commit()
    setup = audited(repo)
    shown = repo.ok("show", "--setup", "--format", "json").json["setup"]["powers"]
    assert setup["powers"] == [
        x | {"revoked": False, "revocation": None, "source": ""} for x in shown
    ]
    history = [(x["commit"], x["author"], x["verdict"]) for x in setup["history"]]
    assert history == [(first, "Ana", "expanded"), (last, "Ana", "narrowed")]
    assert changes(repo, "state") == [("no policy",), (None,), (None,)]
    text = repo.ok("audit", "--fail-on", f"{OLD_CONDITIONS},unapproved-setup").out
    assert "Set-up: 1 deny rule; changed in 2 commits: 1 gain" in text
    assert "Bash(ls:*)" not in text
    assert "narrower: allow rule removed: Bash(ls:*)" in repo.ok("audit", "--setup-history").out


def test_an_unapproved_gain_fails_only_its_own_condition(adopted):
    settings(adopted, ["Bash(ls:*)"])
    adopted.commit()
    assert "allow rule added: Bash(ls:*)" in adopted.ok("audit", "--fail-on", OLD_CONDITIONS).out
    assert fails(adopted, "unapproved-setup") == 1
    assert fails(adopted, "unapproved-setup", "--until", "2001-01-01") == 0
    assert fails(adopted, "unapproved-setup", "--name", "review") == 2
    assert audited(adopted, "--name", "review") is None


def test_an_approval_covers_one_gaining(adopted):
    for allow, signer in [(1, "bo"), (0, None), (1, None), (0, None), (1, "ana")]:
        settings(adopted, ["Bash(ls:*)"] * allow)
        if signer:
            adopted.sign(signer, "--setup")
        adopted.commit()
    assert changes(adopted, "state", "approved_by", "self_approved")[::2] == [
        ("approved", ["bo"], False),
        ("not approved", [], False),
        ("approved", ["ana"], True),
    ]
    assert fails(adopted, "self-approved") == 1


@pytest.mark.parametrize(
    ("more", "state"),
    [("threshold = 2", "not approved"), ('threshold = 2\nrequire = "nothing"', "not required")],
)
def test_one_signature_of_two(repo, more, state):
    repo.policy(f"[approval]\n{more}")
    repo.commit()
    settings(repo, ["Bash(ls:*)"])
    repo.sign("bo", "--setup")
    repo.commit()
    assert changes(repo, "state", "approved_by") == [(state, ["bo"])]


def test_a_gain_cannot_bring_its_own_signer(adopted):
    settings(adopted, ["Bash(ls:*)"])
    adopted.sign("bo", "--setup")
    (path,) = adopted.attestations()
    statement = statement_in(path)
    path.unlink()
    adopted.policy(adopted.signer("eve"))
    adopted.forge("eve", statement)
    adopted.commit()
    assert changes(adopted, "state", "approved_by") == [("not approved", [])]


def test_a_fast_forwarded_branch_that_was_signed_last(repo):
    repo.policy()
    settings(repo, hooks=guard("sh tools/guard.sh"))
    repo.write("tools/guard.sh", "exit 2")
    repo.commit()
    repo.branch()
    for text in ("exit 1", "exit 0"):
        repo.write("tools/guard.sh", text)
        repo.commit()
    repo.sign("bo", "--setup", "--base", "main")
    repo.commit()
    repo.git("branch", "--force", "main")
    assert changes(repo, "state", "approved_late")[-2:] == [
        ("not approved", False),
        ("approved", True),
    ]


@pytest.mark.parametrize(("signer", "own"), [("ana", False), ("bo", True)])
def test_whoever_merges_is_not_the_author(adopted, signer, own):
    adopted.branch()
    settings(adopted, ["Bash(ls:*)"])
    adopted.sign(signer, "--setup")
    adopted.git("add", "--all")
    adopted.git("commit", "--message", "Allow", "--author", "Bo <bo@example.com>")
    adopted.git("switch", "main")
    adopted.git("merge", "--no-ff", "--message", "Merge", "change")
    assert changes(adopted, "state", "self_approved") == [("approved", own)]


def test_a_revoked_power_is_found_by_its_digest(adopted):
    settings(adopted, ["Bash(ls:*)", "Bash(make:*)"])
    adopted.commit()
    digest = audited(adopted)["powers"][0]["digest"]
    adopted.revoke(digest)
    adopted.commit()
    (power,) = audited(adopted, "--digest", digest[:9])["powers"]
    assert power["revocation"] == {"by": "ana", "reason": "It leaks"}
    assert "in the set-up now, revoked" in adopted.ok("audit", "--digest", digest).out
    assert (fails(adopted, "revoked"), fails(adopted, "revoked", "--name", "review")) == (1, 0)


def test_every_format_keeps_secrets_and_merges_whole(adopted):
    for secret in ("hunter2one", "hunter2two"):
        settings(adopted, ["Bash(<b>\x1b[31m:*)"], env={"TOKEN": secret})
        server = {"url": f"https://u:{secret}@x.example/?k={secret}", "headers": {"A": secret}}
        adopted.write(".mcp.json", json.dumps({"mcpServers": {"x": server}}))
        adopted.commit()
    stored = adopted.home / "stored.jsonl"
    adopted.ok("audit", "--format", "jsonl", "--output", stored, "--setup-history")
    for kind in ("text", "json", "jsonl", "html"):
        options = "--format", kind, "--setup-history"
        out = adopted.ok("audit", *options).out
        assert ("TOKEN" in out, "hunter2" in out, "\x1b" in out) == (True, False, False)
        assert adopted.ok("audit", "--merge", stored, *options).out == out
    assert "<b>" not in out


def test_a_result_without_setup_does_not_pass_for_approved(folder):
    stored = FIXTURES / "formats/audit-v1/fleet.jsonl"
    result = folder.wfgov("audit", "--merge", stored, "--fail-on", "unapproved-setup")
    assert (result.code, "says nothing of its set-up" in result.err) == (2, True)


def test_no_commit_that_changes_the_setup_is_skipped(repo, monkeypatch):
    """Held against reading every commit, over files that come, go, change mode and are linked."""
    monkeypatch.setattr(setup_reading, "STRETCH", 16)
    chance = random.Random(1)
    paths = ["tools/a.sh", "lib/a.sh", "lib/b.sh", "other.txt", ".claude/hooks/c.sh"]
    commits = []
    for number in range(50):
        file, link = repo.root / chance.choice(paths), repo.root / "bin"
        match chance.choice("wwwdxlskk") if number else "s":
            case "w":
                repo.write(file, f"echo {number}")
            case "k":
                tools = chance.choice(["Read", "Bash"])
                repo.write(
                    ".claude/skills/k/SKILL.md", definition(f"allowed-tools: {tools}", number)
                )
            case "d":
                file.unlink(missing_ok=True)
            case "x" if file.exists():
                file.chmod(file.stat().st_mode ^ 0o111)
            case "l":
                link.unlink(missing_ok=True)
                link.symlink_to(chance.choice(["tools", "lib"]))
            case "s":
                settings(repo, hooks=guard(chance.choice(["./bin/a.sh", "sh lib/b.sh bin/a.sh"])))
        commits.append(repo.commit())
    with opened(str(repo.root), None) as source:
        found = setup_reading.SetupReader(source).changes(commits, 0)
        setups = [Snapshot(StoredTree.of_commit(source.git, x)).setup for x in (None, *commits)]
    expected = dict(zip(commits, map(compare_setups, setups, setups[1:]), strict=True))
    assert {x: [each.change for each in found.get(x, ())] for x in commits} == expected
    assert 10 < len(found) < 40
