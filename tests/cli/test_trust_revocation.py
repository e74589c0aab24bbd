"""Stories of revoked revisions, names and keys. The other cases are in tests/unit."""

from tests.support.scenario import POLICY, step
from tests.support.trust import REVOKED, TWO, UNAPPROVED, pr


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


def test_6_an_old_revision_is_revoked_by_its_digest(governed):
    digest = governed.ok("hash", "review").out.split()[0]
    governed.workflow(step(prompt="Fixed."))
    governed.sign()
    governed.revoke(digest[:12])
    governed.commit()
    assert governed.errors() == []
    governed.workflow(step())
    assert governed.errors() == REVOKED


def test_6_a_name_takes_an_admin(governed):
    as_bo = "--key", governed.key("bo"), "--yes"
    assert governed.wfgov("revoke", "review", "--whole-name", "--reason=r", *as_bo).code == 2
    governed.revoke("review", "ana", "--whole-name")
    governed.workflow(step(prompt="Any other revision."))
    assert governed.errors() == REVOKED


def test_9_a_retired_key_signs_no_more(repo):
    repo.adopt(signers=["bo"])
    repo.ok("policy", "retire-key", repo.public("bo"))
    repo.sign_policy()
    repo.commit()
    assert repo.errors() == []
    repo.workflow(step(prompt="Later."))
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
