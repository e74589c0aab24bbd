"""What people are told while they work together: colleagues, keys, reviews and revocations."""

from tests.support.processes import WFGOV
from tests.support.scenario import statement_in, step
from tests.support.screen import Screen


def refusal(repo, who, *command):
    result = repo.wfgov(*command, "--yes", *(["--key", repo.key(who)] if who else []))
    assert result.code == 2, result
    return result.err


def test_someone_with_no_key_is_told_how_to_make_one(governed):
    assert "ssh-keygen" in refusal(governed, None, "sign", "review")
    assert governed.public("chen") in refusal(governed, "chen", "sign", "review")


def test_nobody_is_told_to_add_a_key_that_the_policy_names(governed):
    assert "Updated bo" in governed.ok("policy", "add-signer", "bo", governed.public("new")).out
    assert "You sign as bo" in refusal(governed, "bo", "policy", "sign")
    governed.ok("policy", "retire-key", governed.public("bo"))
    governed.sign_policy()
    governed.commit()
    assert "is retired" in refusal(governed, "bo", "sign", "review")
    governed.revoke(governed.public("new"))
    assert "is revoked" in refusal(governed, "new", "sign", "review")


def test_a_policy_is_signed_once(governed):
    for name in ("chen", "dana"):
        assert (
            f"Added {name}" in governed.ok("policy", "add-signer", name, governed.public(name)).out
        )
        assert "Approved the policy" in governed.sign_policy().out
        assert "already approved" in governed.sign_policy().out
    assert (len(governed.attestations("policy")), governed.errors()) == (2, [])


def test_many_workflows_are_counted_and_not_listed(governed):
    for number in range(6):
        governed.workflow(step(), f"w{number}")
    assert "approved review.\nApproved 6 workflows as ana" in governed.sign("ana", "--all").out
    assert governed.sign("ana", "--all").out == (
        "You have already approved 7 workflows.\nNothing was signed.\n"
    )


def propose(repo):
    repo.branch()
    repo.workflow(step("execute"))
    repo.git("update-ref", "refs/pull/7/head", repo.commit())
    repo.git("switch", "-q", "main")


def test_a_request_is_signed_against_the_base_as_it_is_now(governed):
    behind = governed.clone("behind")
    governed.ok("policy", "add-signer", "chen", governed.public("chen"))
    governed.sign_policy()
    governed.commit()
    propose(governed)
    assert "Approved review as chen" in behind.sign("chen", "review", "--pr", "7").out


def test_a_merge_request_is_fetched_with_progress_and_a_missing_one_is_named(governed):
    signer = governed.clone("signer")
    governed.branch()
    governed.workflow(step("execute"))
    governed.git("update-ref", "refs/merge-requests/7/head", governed.commit())
    governed.git("switch", "-q", "main")
    assert "origin has no request 8" in refusal(signer, "bo", "sign", "review", "--pr", "8")
    governed.workflow(step(), "other")
    governed.commit("Give the next fetch something to count")
    with Screen(signer, *WFGOV, "sign", "review", "--pr", "7", "--key", signer.key("bo")) as screen:
        assert screen.finish() == 0, screen.text
    assert "Fetching origin" in screen.text
    (approval,) = signer.attestations("approval-review-bo")
    assert "execute" in statement_in(approval)["predicate"]["grants"][0]["capabilities"]


def test_an_origin_that_cannot_be_reached_is_not_said_to_lack_the_request(governed):
    governed.git("remote", "add", "origin", governed.home / "absent")
    said = refusal(governed, "bo", "sign", "review", "--pr", "1")
    assert ("absent" in said, "has no request" in said) == (True, False)


def test_a_spent_approval_that_was_never_pulled_is_made_again(governed):
    behind = governed.clone("behind")
    for mode in ("execute", "read-only"):
        governed.workflow(step(mode))
        governed.sign("bo")
        governed.commit()
    propose(governed)
    assert "Approved review as bo" in behind.sign("bo", "review", "--pr", "7").out


def test_a_colleagues_branch_goes_by_its_own_name(governed):
    propose(governed)
    signed = governed.clone("signer").sign("bo", "review", "--rev", "change")
    assert "can now run commands" in signed.out


def test_revoking_a_key_says_what_it_approved_and_shows_in_the_policy(governed):
    governed.workflow(step(), "other")
    governed.sign("bo", "other")
    governed.commit()
    assert "That key approved other in" in governed.revoke(governed.public("bo")).out
    shown = governed.ok("policy", "show", "--format", "json").json
    (key,) = shown["signers"]["bo"]["keys"]
    assert shown["revoked_keys"] == [key]
    assert governed.ok("policy", "show").out.endswith(f"Revoked\n  bo's key {key}\n")


def test_the_name_of_a_deleted_workflow_can_be_revoked(governed):
    governed.git("rm", "-q", ".grok/workflows/review.rhai")
    governed.commit()
    assert "no workflow here" not in governed.revoke("review", "ana", "--whole-name").out
    predicate = statement_in(governed.attestations("revocation")[0])["predicate"]
    assert (predicate["host"], predicate["name"]) == ("grok", "review")
    assert "no workflow here" in governed.revoke("claude:review", "ana", "--whole-name").out


def test_a_summary_folds_new_advice_and_leaves_out_what_the_base_had(repo):
    repo.adopt(body='agent("T");')
    repo.workflow('agent("T");', "fresh")
    shown, folded = repo.wfgov("check", "--format", "markdown").out.rsplit("<details>", 1)
    assert "(no-mode) at ` .grok/workflows/fresh" in folded
    assert "review.rhai" not in shown + folded
    repo.git("clean", "-qf")
    repo.revoke()
    shown = repo.ok("check", "--format", "markdown").out.split("<details>")[0]
    assert "revoked-revision" in shown
