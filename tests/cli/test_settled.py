"""Under [reviews], what the default branch holds is settled, with no forge to ask."""

import pytest

from tests.support.scenario import step
from tests.support.trust import EXPANSION, REVOKED

REVIEWS = '[reviews]\napprovers = ["bo-at-acme", "@acme/security"]'


@pytest.fixture
def origin(repo):
    """Its expansion was merged with no signature."""
    repo.adopt(REVIEWS).workflow(step("execute"))
    repo.commit()
    return repo


def verified(clone):
    found = clone.wfgov("verify", ".grok/workflows/review.rhai", "--format", "json")
    assert found.code == (not found.json["passed"])
    return found.json["workflows"][0]["state"]


def test_a_merged_revision_runs_and_an_edit_does_not(origin):
    clone = origin.clone("clone")
    assert (verified(clone), clone.check().rules(None)) == ("merged, not signed", [])
    clone.workflow(step("execute", "Other."))
    clone.commit()
    assert verified(clone) == "not approved"


def test_with_no_remote_or_no_table_nothing_is_settled(origin):
    assert verified(origin) == "not approved"
    origin.policy()
    origin.commit()
    clone = origin.clone("clone")
    clone.policy(REVIEWS)
    clone.commit()
    assert verified(clone) == "not approved"


def test_a_checkout_that_is_behind_runs_but_not_a_commit_inside_a_merged_branch(origin):
    behind = origin.git("rev-parse", "HEAD")
    origin.branch()
    origin.workflow(step("all"))
    inside = origin.commit()
    origin.workflow(step("execute", "Other."))
    origin.commit()
    origin.git("switch", "--quiet", "main")
    origin.git("merge", "--quiet", "--no-ff", "--message", "Merge", "change")
    clone = origin.clone("clone")
    for commit, state in ((behind, "merged, not signed"), (inside, "not approved")):
        clone.git("switch", "--quiet", "--detach", commit)
        assert verified(clone) == state


def test_a_revocation_outweighs_a_merge(origin):
    origin.revoke()
    origin.commit()
    clone = origin.clone("clone")
    assert (verified(clone), clone.errors()) == ("revoked", REVOKED)


def test_the_hook_lets_a_gain_wait_for_its_review_and_the_check_names_who_can_give_it(origin):
    origin.branch()
    origin.workflow(step("all"))
    origin.write(".mcp.json", '{"mcpServers": {"docs": {"command": "docs"}}}')
    origin.git("add", "--all")
    assert origin.check("--staged").rules("warning") == [*EXPANSION, "setup-expansion"]
    origin.commit()
    refused = origin.wfgov("check", "--base", "main")
    assert refused.code == 1
    assert refused.out.count("bo-at-acme or @acme/security can approve the pull request") == 2


@pytest.mark.parametrize(
    ("table", "says"),
    [
        ("", "it needs approvers"),
        ('approvers = ["bo@acme.example"]', "must be an account"),
        ('aprovers = ["bo"]', "did you mean approvers"),
    ],
)
def test_a_table_that_can_name_nobody_is_refused(governed, table, says):
    governed.policy(f"[reviews]\n{table}")
    assert says in governed.wfgov("check").out
