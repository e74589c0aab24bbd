"""The security model's situations, in order. Each refusal stands beside a change that passes."""

import base64
import json
import shutil

import pytest
from cryptography.hazmat.primitives.asymmetric.utils import (
    decode_dss_signature,
    encode_dss_signature,
)

from tests.scenario import POLICY, definition, offline, peer, statement_in, step

PATH = ".grok/workflows/review.rhai"
TWO = "[approval]\nthreshold = 2"
EXPANSION, UNAPPROVED, REVOKED = (
    ["permission-expansion"],
    ["unapproved-revision"],
    ["revoked-revision"],
)
P256_ORDER = 0xFFFFFFFF00000000FFFFFFFFFFFFFFFFBCE6FAADA7179E84F3B9CAC2FC632551


def pr(repo, *args):
    repo.commit()
    return repo.errors("--base", "main", *args)


def merge(repo, branch="change"):
    repo.commit()
    repo.git("switch", "-q", "main")
    repo.git("merge", "-q", "--no-ff", "-m", "Merge", branch)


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


def test_3_people_are_counted_not_keys(repo):
    repo.adopt(repo.signer("chen", "chen", "chen-2") + "[approval]\ncapability = { execute = 2 }")
    repo.workflow(step("execute"))
    repo.sign("chen")
    repo.sign("chen-2")
    (finding,) = repo.check().json["findings"]
    assert (
        finding["notes"][-1]
        == "needs 2 approvals, has 1 (chen); ana or bo can run: wfgov sign review"
    )
    repo.sign("bo")
    assert repo.errors() == []


def test_3_one_key_under_two_names_is_an_invalid_policy(governed):
    governed.append(POLICY, f'[signers.twin]\nkeys = ["{governed.public("bo")} other comment"]\n')
    assert governed.errors() == ["invalid-policy"]


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("name", "other"),
        ("host", "other"),
        ("project", "acme/other"),
        ("predicateType", "urn:wfgov:policy:v1"),
        (None, None),
    ],
)
def test_4_an_approval_is_for_one_name_host_project_and_kind(governed, field, value):
    governed.workflow(step("all"))
    governed.sign("bo")
    (bundle,) = governed.attestations("approval-review-bo")
    statement = statement_in(bundle)
    bundle.unlink()
    if field:
        (statement if field in statement else statement["predicate"])[field] = value
    governed.forge("bo", statement)
    assert governed.errors() == (EXPANSION if field else [])


def test_4_an_approval_that_showed_less_does_not_hold(governed):
    governed.workflow(step("all"))
    governed.sign("bo")
    (bundle,) = governed.attestations("approval-review-bo")
    statement = statement_in(bundle)
    bundle.unlink()
    statement["predicate"]["grants"][0]["capabilities"].remove("execute")
    governed.forge("bo", statement)
    assert governed.errors() == EXPANSION


def test_5_a_definition_alone_makes_a_new_revision(governed):
    path = ".grok/agents/general-purpose.md"
    governed.workflow(step(), "second")
    for edit in (
        lambda: governed.write(path, definition()),
        lambda: governed.write(path, definition(body="Other words.")),
    ):
        governed.sign("ana", "--all")
        governed.commit()
        edit()
        findings = governed.check().json["findings"]
        assert [x["workflow"] for x in findings if x["severity"] == "error"] == ["review", "second"]
    governed.workflow(step(prompt="New."))
    governed.sign("ana", "--all")
    assert governed.errors() == []
    governed.commit()
    (governed.root / path).unlink()
    assert governed.errors() == UNAPPROVED


def test_6_a_revocation_holds(governed):
    governed.trust_folder()
    governed.git("branch", "older")
    governed.revoke(who="bo")
    assert governed.errors() == []
    assert governed.wfgov("verify", "review").code == 1
    governed.commit()
    assert governed.errors() == REVOKED
    assert governed.wfgov("sign", "review", "--key", governed.key("ana"), "--yes").code == 2

    governed.write(POLICY, governed.read(POLICY).replace(governed.signer("bo"), ""))
    governed.sign_policy()
    governed.commit()
    assert governed.errors() == governed.clone("shallow", "--depth=1").errors() == REVOKED
    governed.git("switch", "-q", "older")
    assert pr(governed) == REVOKED

    governed.branch()
    governed.attestations("revocation")[0].unlink()
    assert pr(governed) == ["removed-attestation", *REVOKED]
    governed.branch()
    governed.workflow(step(prompt="Fixed."))
    governed.sign()
    assert pr(governed) == []


def test_6_a_revocation_can_land_while_another_is_outstanding(governed):
    governed.workflow(step(), "second")
    governed.sign("ana", "second")
    governed.revoke()
    governed.commit()
    governed.revoke("second")
    assert governed.errors() == []


def test_6_an_old_revision_is_revoked_by_its_digest(governed):
    digest = governed.ok("hash", "review").out.split()[0]
    governed.workflow(step(prompt="Fixed."))
    governed.sign()
    governed.revoke(digest[:12])
    governed.commit()
    assert governed.errors() == []
    governed.workflow(step())
    assert governed.errors() == REVOKED


def test_6_a_name_takes_an_admin_and_a_stranger_revokes_nothing(governed):
    assert (
        governed.wfgov(
            "revoke", "review", "--whole-name", "--reason=r", "--key", governed.key("bo"), "-y"
        ).code
        == 2
    )
    governed.revoke("review", "ana", "--whole-name")
    (bundle,) = governed.attestations("revocation")
    statement = statement_in(bundle)
    bundle.unlink()
    for who in ("bo", "eve"):
        governed.forge(who, statement, who)
        assert governed.errors() == ["improper-attestation"]
        governed.commit()
        assert governed.errors() == []
    governed.forge("ana", statement)
    governed.workflow(step(prompt="Any other revision."))
    assert governed.errors() == REVOKED


def test_6_a_new_pin_does_not_bring_a_revoked_revision_back(governed):
    governed.write("NOTES.md", "n")
    governed.revoke()
    governed.policy(top='pin = ["NOTES.md"]', more='[approval]\nrequire = "nothing"')
    governed.commit()
    assert governed.errors() == REVOKED


def test_7_going_back_to_a_wider_revision_needs_a_new_approval(repo):
    repo.adopt(body=step("all"))
    repo.workflow(step())
    repo.sign()
    repo.commit()
    repo.branch()
    repo.workflow(step("all"))
    assert pr(repo) == EXPANSION
    assert "takes a new approval" in repo.wfgov("check", "--base", "main").out
    repo.sign()
    assert pr(repo) == []
    merge(repo)
    repo.workflow(step())
    assert repo.errors() == []


def test_7_an_old_approval_is_not_made_new_by_copying_or_altering_it(repo):
    key = repo.home / "keys/ana"
    key.parent.mkdir()
    repo.run(peer("ssh-keygen"), "-q", "-t", "ecdsa", "-N", "", "-f", key)
    repo.adopt(body=step("all"))
    (old,) = repo.attestations()
    repo.workflow(step())
    repo.sign()
    repo.commit()
    bundle = json.loads(old.read_text())
    signature = bundle["dsseEnvelope"]["signatures"][0]
    r, s = decode_dss_signature(base64.b64decode(signature["sig"]))
    signature["sig"] = base64.b64encode(encode_dss_signature(r, P256_ORDER - s)).decode()
    repo.write(".wfgov/attestations/copy.json", json.dumps(bundle))
    for _ in ("in the change", "in the base"):
        repo.workflow(step("all"))
        assert repo.errors() == EXPANSION
        repo.workflow(step())
        assert repo.check().rules(None) == []
        repo.commit()
    old.unlink()
    assert repo.errors() == ["removed-attestation"]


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


def test_9_a_retired_keys_merged_approvals_stand_and_no_others(repo):
    repo.adopt(signers=["bo"])
    repo.workflow(step(prompt="Later."))
    repo.sign("bo")
    later = next(x for x in repo.attestations() if repo.git("status", "--short", x))
    content = later.read_bytes()
    later.unlink()
    repo.workflow(step())
    repo.ok("policy", "retire-key", repo.public("bo"))
    repo.sign_policy()
    repo.commit()
    assert repo.errors() == []
    later.write_bytes(content)
    assert repo.errors() == ["improper-attestation"]
    repo.workflow(step(prompt="Later."))
    assert repo.errors() == ["improper-attestation", *UNAPPROVED]
    assert repo.wfgov("sign", "review", "--key", repo.key("bo"), "--yes").code == 2


def test_9_a_revoked_keys_approvals_fall(repo):
    repo.adopt(signers=["bo"])
    repo.revoke(f"{repo.key('bo')}.pub")
    assert repo.errors() == []
    repo.commit()
    assert repo.errors() == UNAPPROVED
    repo.sign("ana")
    assert repo.errors() == []


def test_9_one_admin_cannot_take_over_by_revoking_the_others(repo):
    repo.adopt(repo.signer("chen", admin=True) + TWO, signers=("ana", "bo"))
    repo.revoke(f"{repo.key('chen')}.pub", "ana", "--freeze-policy")
    repo.commit()
    repo.append(POLICY, repo.signer("eve", admin=True))
    repo.sign_policy()
    assert repo.errors() == ["policy-change"]


@pytest.mark.parametrize(
    "junk", [b"", b"{", b"[" * 100_000, b'{"dsseEnvelope": 1}', b"\xff\xfe"], ids=len
)
def test_10_a_bad_bundle_counts_for_nothing_and_spoils_nothing(governed, junk):
    governed.write(".wfgov/attestations/junk.json", junk)
    assert governed.check().rules(None) == ["ignored-attestation"]
    governed.workflow(step("all"))
    governed.sign("bo")
    governed.attestations("approval-review-bo")[0].write_bytes(junk)
    assert governed.errors() == EXPANSION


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
    for branch, index in (("change", 0), ("main", -1)):
        repo.git("switch", "-q", "-C", branch, "main")
        edited = list(lines)
        edited[index] = edited[index].replace("Review", "Read")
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


def test_verify_takes_its_rules_from_the_remotes_default_branch(governed):
    governed.branch("stranger")
    governed.append(POLICY, governed.signer("eve"))
    governed.workflow(step("all"))
    governed.sign("eve")
    governed.commit()
    governed.git("switch", "-q", "main")
    clone = governed.clone("clone")
    clone.ok("verify", PATH)
    clone.git("switch", "-q", "stranger")
    assert clone.wfgov("verify", PATH).code == 1


@pytest.mark.parametrize("lands_on", ["main", "change"])
def test_a_fork_is_approved_with_one_command(governed, lands_on):
    governed.branch()
    governed.workflow(step("execute"))
    governed.git("update-ref", "refs/pull/7/head", governed.commit())
    governed.git("switch", "-q", "main")
    signer = governed.clone("signer")
    assert "can now run commands" in signer.sign("bo", "review", "--pr", "7").out
    assert signer.read(PATH) == governed.read(PATH)
    governed.git("switch", "-q", lands_on)
    shutil.copy(signer.attestations("approval-review-bo")[0], governed.root / ".wfgov/attestations")
    assert governed.errors() == []
    governed.commit()
    assert governed.errors("--base", "main", "--head", "change") == []


def test_an_approver_must_not_be_the_author(repo):
    repo.adopt('accounts = ["Bo-GH"]\n[approval]\nnot_author = true', signers=["bo"])
    assert repo.errors("--author", "bo-gh") == []
    repo.workflow(step("all"))
    repo.sign("bo")
    assert (repo.errors("--author", "bo-gh"), repo.errors("--author", "eve")) == (EXPANSION, [])
    repo.sign("ana")
    assert repo.errors("--author", "bo-gh") == []


def test_require_expansions_lets_other_edits_through(repo):
    repo.adopt('[approval]\nrequire = "expansions"')
    repo.workflow(step(prompt="Other words."))
    assert (repo.errors(), repo.wfgov("verify", PATH).code) == ([], 0)
    repo.workflow(step("all"))
    assert (repo.errors(), repo.wfgov("verify", PATH).code) == (EXPANSION, 1)


def test_a_pinned_file_is_part_of_the_revision(repo):
    repo.write("docs/plan.md", "Plan")
    repo.write("AGENTS.md", "Rules")
    repo.adopt(top='pin = ["docs/**"]', body=step(prompt="Follow docs/plan.md."))
    assert "not covered AGENTS.md\n" in repo.ok("show").out
    repo.write("AGENTS.md", "Other rules")
    assert repo.check().rules(None) == ["uncovered-change"]
    repo.write("docs/new.md", "More")
    assert repo.errors() == UNAPPROVED


def test_the_answers_are_the_same_with_no_network(governed):
    governed.workflow(step("all"), "second")
    commands = ["check"], ["verify", PATH]
    online = [repr(governed.wfgov(*command)) for command in commands]
    governed.prefix = offline()
    assert [repr(governed.wfgov(*command)) for command in commands] == online
