"""Unreadable files, the base, merges and the index. Numbers are rows of docs/security.md."""

import json
import random

import pytest

from tests.support.scenario import POLICY, step
from tests.support.trust import EXPANSION, PATH, UNAPPROVED, pr
from wfgov.project.history import GitHistory
from wfgov.tree.git import Git


def test_10_what_cannot_be_read_is_never_a_pass(governed):
    governed.write(PATH, b"\xff")
    assert governed.errors() == ["unloadable-workflow"]
    assert governed.wfgov("verify", PATH).code == 1
    governed.workflow(step())
    governed.write(".wfgov/attestations/revocation-x.json", "{")
    assert governed.errors() == ["improper-attestation"]
    assert governed.wfgov("verify", PATH).code == 1
    governed.attestations("revocation")[0].unlink()
    governed.append(POLICY, "[[[")
    assert governed.errors() == ["invalid-policy"]
    governed.commit()
    assert governed.wfgov("check").code == governed.wfgov("verify", PATH).code == 2


def test_11_a_missing_base_is_an_error_with_the_command_to_run(governed):
    governed.branch()
    governed.workflow(step("all"))
    governed.commit()
    shallow, ci = governed.clone("shallow", "--depth=1"), {"CI": "true"}
    assert "--base" in shallow.wfgov("check", env=ci).err
    ci |= {"GITHUB_BASE_REF": "main"}
    result = shallow.wfgov("check", env=ci)
    assert result.code == shallow.wfgov("check", "--base", "origin/main").code == 2
    shallow.git(*result.err.split("run: git ")[1].split(), "--depth=1")
    assert shallow.errors(env=ci) == EXPANSION


def test_13_a_branch_that_is_behind_raises_no_alarm(repo):
    repo.adopt(body=step("all"))
    repo.branch()
    repo.write("README", "Unrelated")
    repo.commit()
    repo.git("switch", "-q", "main")
    repo.revoke()
    repo.workflow(step())
    repo.workflow(step(), "second")
    repo.sign("ana", "--all")
    repo.append(POLICY, repo.signer("chen"))
    repo.commit()
    repo.git("switch", "-q", "change")
    assert repo.check("--base", "main").rules(None) == []


def test_13_two_approved_edits_do_not_approve_their_merge(repo):
    lines = [step(label="a"), *["log(1);"] * 8, step(label="b")]
    repo.adopt(body="\n".join(lines))
    for branch, index, verb in (("change", 0, "Read"), ("main", -1, "Study")):
        repo.git("switch", "-q", "-C", branch, "main")
        edited = list(lines)
        edited[index] = edited[index].replace("Review", verb)
        repo.workflow("\n".join(edited))
        repo.sign()
        repo.commit()
    repo.git("switch", "-q", "change")
    assert pr(repo) == UNAPPROVED


def test_13_squash_rebase_and_crlf_change_nothing(governed):
    governed.branch()
    governed.workflow(step("execute"))
    governed.commit()
    governed.sign()
    governed.commit()
    governed.git("switch", "-q", "main")
    governed.commit("Meanwhile")
    governed.git("rebase", "-q", "main", "change")
    assert pr(governed) == []
    windows = governed.clone("windows", "--config=core.autocrlf=true")
    assert b"\r\n" in (windows.root / PATH).read_bytes()
    assert windows.check("--base", "origin/main").rules(None) == []
    assert windows.ok("hash").out == governed.ok("hash").out
    governed.git("switch", "-q", "main")
    governed.git("merge", "-q", "--squash", "change")
    assert governed.errors("--staged") == []


def test_14_the_hook_judges_what_commit_dash_a_will_commit(governed):
    governed.ok("hook", "install")
    governed.workflow(step("all"))
    for how in (["-a"], [PATH]):
        result = governed.run("git", "commit", "-m", "Widen", *how)
        assert (result.code, "permission-expansion" in result.text) == (1, True)
    governed.sign()
    assert governed.run("git", "commit", "-am", "Widen").code == 1
    governed.git("add", ".wfgov")
    governed.git("commit", "-qam", "Widen")


@pytest.mark.parametrize("seed", range(3))
def test_nothing_done_to_its_file_makes_a_spent_approval_wait_again(governed, seed):
    """On real history: an approval waits until the workflow first changes, and never after."""
    rng, repo = random.Random(seed), governed
    repo.workflow(step("all"))
    repo.sign("bo")
    repo.git("checkout", "--", PATH)
    repo.commit()
    (file,), waiting = repo.attestations("approval-review-bo"), True
    actions = ["mode", "rename", "layout", "again", "other"] * 2
    rng.shuffle(actions)
    actions.insert(rng.randint(2, 5), "edit")
    for serial, action in enumerate(actions):
        repo.branch()
        content = file.read_bytes()
        if action == "mode":
            file.chmod(file.stat().st_mode ^ 0o111)
        elif action == "rename":
            file = file.rename(file.with_name(f"{serial}.json"))
        elif action == "layout":
            file.write_text(json.dumps(json.loads(content), indent=serial))
        elif action == "again":
            file.unlink()
            repo.commit()
            file.write_bytes(content)
        elif action == "edit":
            repo.workflow(step(prompt="Read."))
            waiting = False
        repo.commit()
        repo.git("switch", "-q", "main")
        repo.git("merge", "-q", "--no-edit", rng.choice(["--ff", "--no-ff"]), "change")
        git = Git(repo.root, repo.env)
        history = GitHistory(git, git.commit("main"))
        assert history.is_waiting(file.relative_to(repo.root).as_posix(), [PATH]) == waiting
        git.close()
