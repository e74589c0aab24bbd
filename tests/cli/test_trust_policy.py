"""Changes of policy, and organisations. Numbers are rows of docs/security.md."""

import shutil

import pytest

from tests.support.scenario import POLICY, definition, statement_in, step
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


@pytest.mark.parametrize(
    "edit",
    [
        lambda x: x.write(POLICY, x.read(POLICY).replace("threshold = 2", "threshold = 1")),
        lambda x: x.append(
            POLICY, '[[exceptions]]\nrule="no-mode"\nworkflow="*"\nreason="r"\nexpires=2999-01-01'
        ),
        lambda x: x.write(".wfgov/trusted_root.json", "{}"),
    ],
    ids=["threshold", "exception", "trust root"],
)
def test_1_a_policy_change_needs_as_many_admins_as_the_highest_threshold(repo, edit):
    repo.adopt(
        repo.signer("chen", admin=True) + repo.signer("dee", admin=True) + TWO,
        signers=("ana", "bo"),
    )
    repo.branch()
    edit(repo)
    assert pr(repo) == ["policy-change"]
    assert "chen or dee can run: wfgov policy sign" in repo.sign_policy().out
    repo.forge("bo", statement_in(repo.attestations("policy")[0]))
    assert pr(repo) == ["policy-change"]
    repo.sign_policy("chen")
    assert pr(repo) == []


def test_1_or_all_of_them(repo):
    repo.adopt("[approval]\ncapability = { execute = 2 }")
    repo.append(POLICY, "# A remark\n")
    repo.sign_policy()
    assert repo.errors() == []


def test_1_the_policy_cannot_be_deleted(governed):
    (governed.root / POLICY).unlink()
    assert governed.errors() == ["policy-change"]
    shutil.rmtree(governed.root / ".wfgov")
    governed.workflow(step("all"))
    assert governed.errors() == [*EXPANSION, "policy-change", "removed-attestation"]


def test_1_a_branch_may_change_the_policy_in_several_steps(governed):
    governed.branch()
    for name in ("chen", "dee"):
        governed.ok("policy", "add-signer", name, governed.public(name))
        governed.sign_policy()
        governed.git("add", "--all")
        assert governed.errors("--staged") == []
        assert pr(governed) == []


def test_2_a_first_policy_judges_itself_and_the_report_says_so(repo):
    repo.workflow(step())
    repo.commit()
    repo.branch()
    repo.policy()
    assert pr(repo) == UNAPPROVED
    repo.sign()
    assert repo.check("--base", "main").rules(None) == ["first-policy"]


def test_8_a_signed_policy_change_cannot_be_replayed(governed):
    before, with_eve = governed.read(POLICY), governed.read(POLICY) + governed.signer("eve")
    for text in (with_eve, before):
        governed.write(POLICY, text)
        governed.sign_policy()
        assert governed.errors() == []
        governed.commit()
    governed.write(POLICY, with_eve)
    for index, bundle in enumerate(governed.attestations("policy")):
        governed.write(f".wfgov/attestations/again-{index}.json", bundle.read_text() + "\n")
    assert governed.errors() == ["policy-change"]
    governed.sign_policy()
    assert governed.errors() == []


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


def test_12_a_repository_can_only_tighten(repo, organisation):
    waiver = (
        '[[exceptions]]\nrule="forbidden-capability"\nworkflow="*"\nreason="r"\nexpires=2999-01-01'
    )
    repo.adopt(f"[limits]\nmax_calls = 1\n{waiver}", 'extends = "advisory"\n', body=step("execute"))
    organisation("project_signers = true", '[limits]\nforbid = ["execute"]')
    assert repo.errors() == ["forbidden-capability"]
    repo.policy("[limits]\nmax_calls = 1")
    repo.workflow(step() + step())
    repo.sign()
    repo.commit()
    assert repo.errors() == ["call-limit"]


def test_12_one_person_is_not_counted_under_a_name_in_each_policy(repo, organisation):
    repo.adopt(repo.signer("alias", "olu", "olu-2"))
    organisation("project_signers = true", TWO)
    repo.workflow(step("all"))
    repo.sign("olu")
    repo.forge("olu-2", statement_in(repo.attestations("approval-review-olu")[0]))
    assert repo.errors() == EXPANSION
    repo.sign("bo")
    assert repo.errors() == []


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
    assert governed.errors("--policy", "org.toml") == ["forbidden-capability"]
    assert governed.wfgov("check", "--policy", "missing.toml").code == 2
