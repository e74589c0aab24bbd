"""Which approvals count. Numbers are rows of docs/security.md."""

import base64
import json
import shutil

import pytest
from cryptography.hazmat.primitives.asymmetric.utils import (
    decode_dss_signature,
    encode_dss_signature,
)

from tests.support.scenario import POLICY, definition, offline, peer, statement_in, step
from tests.support.trust import EXPANSION, PATH, UNAPPROVED, merge, pr

P256_ORDER = 0xFFFFFFFF00000000FFFFFFFFFFFFFFFFBCE6FAADA7179E84F3B9CAC2FC632551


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
