"""Stories of policies and organisations. The other cases are in tests/unit."""

import pytest

from tests.support.scenario import POLICY, definition, step
from tests.support.trust import EXPANSION, PATH, REVOKED, TWO, UNAPPROVED, pr


def test_1_a_change_cannot_bring_its_own_signer(governed):
    governed.branch()
    governed.append(POLICY, governed.signer("eve", admin=True))
    governed.workflow(step("all"))
    governed.sign("eve")
    assert governed.wfgov("policy", "sign", "--key", governed.key("eve"), "--yes").code == 2
    assert pr(governed) == ["permission-expansion", "policy-change"]
    governed.sign_policy()
    assert pr(governed) == EXPANSION
    governed.sign("bo")
    assert pr(governed) == []


def test_1_admins_sign_a_change_of_policy_in_turn(repo):
    admins = repo.signer("chen", admin=True) + repo.signer("dee", admin=True)
    repo.adopt(admins + TWO, signers=("ana", "bo"))
    repo.branch()
    repo.write(".wfgov/trusted_root.json", "{}")
    assert "chen or dee can run: wfgov policy sign" in repo.sign_policy().out
    assert pr(repo) == ["policy-change"]
    repo.sign_policy("chen")
    assert pr(repo) == []


def test_1_a_branch_may_change_the_policy_in_several_steps(governed):
    governed.branch()
    for name in ("chen", "dee"):
        governed.ok("policy", "add-signer", name, governed.public(name))
        governed.sign_policy()
        governed.git("add", "--all")
        assert governed.errors("--staged") == []
        assert pr(governed) == []


def test_8_a_step_that_is_made_again_can_be_signed_again(governed):
    before, with_eve = governed.read(POLICY), governed.read(POLICY) + governed.signer("eve")
    for text in (with_eve, before, with_eve):
        governed.write(POLICY, text)
        assert governed.errors() == ["policy-change"]
        governed.sign_policy()
        assert governed.errors() == []
        governed.commit()


@pytest.fixture
def organisation(repo):
    governance = repo.at(repo.root.parent / "governance")
    governance.git("init", "-q", "-b", "main")

    def define(top="", more=""):
        signers = governance.signer("olu", admin=True)
        governance.write(
            POLICY, f'version = 1\nproject = "acme/governance"\n{top}\n{signers}\n{more}'
        )
        governance.commit()
        repo.env["WFGOV_POLICY"] = str(governance.root)
        return governance

    return define


def test_12_a_repository_adds_signers_only_where_the_organisation_allows(governed, organisation):
    organisation()
    assert governed.errors() == UNAPPROVED
    organisation("project_signers = true")
    assert governed.errors() == []
    organisation()
    governed.sign("olu")
    assert governed.errors() == []


def test_12_one_commit_stops_a_script_in_every_project(governed, organisation):
    governance = organisation("project_signers = true")
    governed.ok("verify", PATH)
    governance.revoke(str(governed.root / PATH), "olu")
    governance.commit()
    governed.write(".grok/agents/general-purpose.md", definition())
    assert governed.errors() == REVOKED
    assert "whole organisation" in governed.wfgov("verify", PATH).out


def test_12_a_change_cannot_write_the_organisations_policy(governed):
    governed.policy('[limits]\nforbid = ["execute"]', path="org.toml")
    governed.commit()
    governed.policy(path="org.toml")
    governed.workflow(step("execute"))
    governed.sign()
    assert governed.errors("--policy", "org.toml") == ["forbidden-capability", "policy-change"]
    assert governed.wfgov("check", "--policy", "missing.toml").code == 2
