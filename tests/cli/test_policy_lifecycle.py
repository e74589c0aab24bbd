"""Adopting, changing and recovering a policy."""

import pytest

from tests.support.scenario import POLICY, step

PATH = ".grok/workflows/review.rhai"
TWO = "[approval]\nthreshold = 2\n"
BAN = '[limits]\nforbid = ["execute"]\n'
WAIVER = '[[exceptions]]\nrule="forbidden-capability"\nworkflow="review"\nreason="r"\nexpires=%s\n'


def under_an_organisation(repo, admins=True):
    signers = repo.signer("olu", admin=True) if admins else ""
    text = f'version = 1\nproject = "acme"\nproject_signers = true\n{signers}'
    repo.env["WFGOV_POLICY"] = str(repo.at(repo.home).write("organisation.toml", text))
    repo.workflow(step())
    if admins:
        repo.sign("olu")
    repo.commit()


def init(repo, who):
    repo.branch()
    repo.ok("init", "--yes", "--name", who, "--key", repo.key(who))
    repo.commit()


def test_a_first_policy_under_an_organisation_approves_nothing(repo):
    under_an_organisation(repo)
    repo.workflow(step("execute"))
    init(repo, "eve")
    assert repo.errors("--base", "main") == ["permission-expansion", "policy-change"]
    assert repo.wfgov("policy", "sign", "--key", repo.key("eve"), "--yes").code == 2
    repo.sign_policy("olu")
    assert repo.errors("--base", "main") == ["permission-expansion"]
    repo.git("update-ref", "refs/remotes/origin/main", "main")
    assert repo.wfgov("verify", PATH).code == 1


@pytest.mark.parametrize("admins", [True, False])
def test_a_first_policy_counts_once_it_is_merged(repo, admins):
    under_an_organisation(repo, admins)
    init(repo, "ana")
    assert repo.errors("--base", "main") == ["policy-change"] * admins
    repo.sign_policy("olu")
    assert repo.errors("--base", "main") == []
    repo.commit()
    assert repo.check().rules(None) == []


def test_a_new_project_name_undoes_no_revocation(repo):
    under_an_organisation(repo)
    repo.revoke(who="olu")
    repo.commit()
    init(repo, "eve")
    assert "revoked-revision" in repo.errors("--base", "main")
    assert repo.errors() == ["revoked-revision"]


def test_a_revocation_lands_whatever_else_the_base_fails(repo):
    rules = '[rules]\nall-tools = "error"\nexpired-exception = "error"\n'
    repo.adopt(BAN + rules + WAIVER % "2020-01-01", body=step("all"))
    repo.write(".grok/workflows/broken.rhai", "(")
    repo.commit()
    assert len(repo.errors()) == 3
    repo.revoke()
    repo.git("add", "--all")
    assert repo.errors() == repo.errors("--staged") == []
    repo.write(".grok/workflows/other.rhai", "(")
    repo.attestations("approval")[0].unlink()
    assert repo.errors() == ["removed-attestation", "unloadable-workflow"]


@pytest.mark.parametrize(
    ("more", "code"),
    [
        ("", 1),
        (WAIVER % "2020-01-01", 1),
        (WAIVER % "2999-01-01", 0),
        ('[rules]\nforbidden-capability = "warning"', 0),
    ],
)
def test_verify_holds_a_revision_to_the_limits(repo, more, code):
    result = repo.adopt(BAN + more, body=step("execute")).wfgov("verify", PATH, "--format", "json")
    assert (result.code, result.rules()) == (code, ["forbidden-capability"] * code)


def test_an_indispensable_key_is_replaced_before_it_is_revoked(repo):
    repo.adopt(repo.signer("chen", admin=True) + "[approval]\ncapability = { spawn = 2 }")
    old = f"{repo.key('chen')}.pub"
    refused = repo.wfgov("revoke", old, "--reason=r", "--key", repo.key("ana"), "--yes")
    assert (refused.code, repo.attestations("revocation")) == (2, [])
    assert "add-signer chen" in " ".join(refused.err.split())
    repo.ok("policy", "add-signer", "chen", repo.public("chen-2"))
    assert "needs 2 admins' approvals" in repo.sign_policy().out
    repo.sign_policy("chen")
    assert repo.errors() == []
    repo.commit()
    repo.revoke(old)
    repo.commit()
    repo.append(POLICY, "# A remark\n")
    repo.sign_policy()
    repo.sign_policy("chen-2")
    assert repo.errors() == []


def test_a_frozen_policy_points_to_the_way_out(repo):
    repo.adopt(repo.signer("chen", admin=True) + TWO, signers=("ana", "bo"))
    repo.revoke(f"{repo.key('chen')}.pub", "ana", "--freeze-policy")
    repo.commit()
    repo.ok("policy", "add-signer", "chen", repo.public("chen-2"))
    assert "wfgov explain policy-change" in repo.sign_policy().out


@pytest.mark.parametrize("setting", ["threshold = 3", "capability = { execute = 3 }"])
def test_a_threshold_that_nobody_can_meet_is_not_signed(governed, setting):
    governed.append(POLICY, f"[approval]\n{setting}\n")
    result = governed.wfgov("policy", "sign", "--key", governed.key("ana"), "--yes")
    assert (result.code, "cannot be met by 2 signers" in result.err) == (2, True)
    governed.append(POLICY, governed.signer("chen"))
    governed.sign_policy()


def test_saving_the_policy_on_windows_is_no_change(governed):
    governed.write(POLICY, "\ufeff" + governed.read(POLICY).replace("\n", "\r\n"))
    assert governed.check().rules(None) == []


def test_only_what_a_new_policy_breaks_is_laid_at_its_door(governed):
    governed.workflow(step(), "unsigned")
    governed.commit()
    governed.append(POLICY, TWO)
    findings = governed.check().json["findings"]
    assert [x["workflow"] for x in findings if x["rule"] == "unapproved-after-merge"] == ["review"]


def test_a_pin_that_matches_nothing_is_reported(repo):
    repo.write("docs/plan.md", "Plan")
    repo.adopt(top='pin = ["docs", "doc/plan.md"]\npin_setup = true')
    (finding,) = repo.check().json["findings"]
    assert finding["message"] == "the pin doc/plan.md matches no file"
    assert repo.check("--staged").rules(None) == []
