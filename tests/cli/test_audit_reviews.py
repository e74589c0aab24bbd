"""The audit where reviews count: without the forge, and with its word."""

import pytest

from tests.support.forges import FORGES, TOKEN, Fault
from tests.support.reviewing import REVIEWS, SUBJECTS, Project

ANY = "--fail-on", "unapproved,was-unapproved,unapproved-setup"
on_github = pytest.mark.parametrize("forge", ["github"], indirect=True)


@pytest.fixture(params=FORGES)
def forge(request):
    with FORGES[request.param]() as forge:
        yield forge


@pytest.fixture(params=SUBJECTS)
def project(request, repo, forge):
    return Project(repo, forge, SUBJECTS[request.param])


def merged(project, how="squash", reviewer="bo"):
    proposal = project.open()
    project.review(proposal, reviewer)
    project.merge(proposal, how)
    return proposal


def audit(project, *args):
    result = project.clone().wfgov("audit", *args, env=project.forge.variables)
    assert TOKEN not in result.text
    return result


def words(result):
    return " ".join(result.out.split())


def reviews(result):
    """What the forge said of each revision and gain, oldest first."""
    found = [x for workflow in result.json["workflows"] for x in workflow["revisions"]]
    found += (x for y in result.json["repositories"][0]["setup"]["history"] for x in y["changes"])
    return [x["review"] for x in found if x["review"]]


@on_github
def test_without_the_forge_what_was_merged_is_not_called_unapproved(project):
    merged(project.adopt())
    for kind in ("text", "html"):
        result = audit(project, *ANY, "--format", kind)
        assert result.code == 0, result
        assert "merged, not signed" in words(result)
        assert ">not approved<" not in result.out
    assert "unapproved" not in audit(project).out
    assert not project.forge.asked


@pytest.mark.parametrize("how", ["squash", "merge"])
def test_it_says_who_reviewed_and_what_no_review_covered(project, how):
    merged(project.adopt(), how)
    result = audit(project, "--reviews", *ANY)
    assert result.code == 0, result
    assert "reviewed by bo in request 7 (the forge's word)" in words(result)
    project.subject.gain(project.origin, 2)
    pushed = project.commit()
    result = audit(project, "--reviews", *ANY)
    assert result.code == 1, result
    assert f"at {pushed[:8]}" in words(result).partition("No review covered:")[2]
    assert "no pull request is behind" in words(result)


@on_github
def test_the_forges_word_is_kept_in_a_stored_result(project):
    merged(project.adopt(f"{REVIEWS}[approval]\nthreshold = 2\n"))
    stored = project.origin.home / "stored.jsonl"
    audit(project, "--reviews", "--format", "jsonl", "--output", stored)
    found = reviews(project.origin.ok("audit", "--merge", stored, "--format", "json"))
    short = {"source": "forge", "covered": False, "reviewed_by": ["bo"], "requests": [7]}
    assert found[0] == short | {"notes": []}
    page = project.origin.ok("audit", "--merge", stored, "--format", "html")
    assert "reviewed only by bo in request 7" in page.out


@on_github
def test_a_rebased_request_does_not_name_its_own_owner(project):
    project.adopt("[reviews]\ncode_owners = true\n", {"CODEOWNERS": "* @bo\n"})
    proposal = project.open()
    project.push(proposal, {"CODEOWNERS": "* @dee\n"}, start="main")
    project.push(proposal, version=1)
    project.review(proposal, "dee")
    project.merge(proposal, "rebase")
    assert {x["covered"] for x in reviews(audit(project, "--reviews", "--format=json"))} == {False}
    project.review(proposal, "bo")
    assert {x["covered"] for x in reviews(audit(project, "--reviews", "--format=json"))} == {True}


@on_github
def test_a_forge_that_fails_is_not_taken_for_no_review(project):
    merged(project.adopt(f'{REVIEWS}[rules]\nsetup-expansion = "warning"\n'))
    project.forge.faults = [Fault("/reviews", 404)]
    result = audit(project, "--reviews")
    assert result.code == 2, result
    assert "answered 404" in result.err


def test_an_edit_that_gains_nothing_needs_no_review_where_only_expansions_do(repo, forge):
    project = Project(repo, forge, SUBJECTS["workflow"])
    merged(project.adopt(f'{REVIEWS}[approval]\nrequire = "expansions"\n'))
    path = project.subject.path
    repo.write(path, repo.read(path).replace("Fix it", "Mend it"))
    project.commit()
    assert audit(project, "--reviews", *ANY).code == 0
    forge.proposals[7].verdicts.clear()
    result = audit(project, "--reviews", "--format=json")
    assert [x["covered"] for x in reviews(result)] == [False, False]


def test_each_of_several_repositories_is_asked_about_by_its_own_name(repo, forge):
    project = Project(repo, forge, SUBJECTS["workflow"])
    merged(project.adopt(), "merge")
    clones = {name: project.clone() for name in ("app", "other")}
    for name, clone in clones.items():
        # A folder other than the current one is never fetched into.
        clone.git("remote", "set-url", "origin", f"git@forge.invalid:acme/{name}.git")
    roots = [x.root for x in clones.values()]
    result = repo.wfgov("audit", "--reviews", "--format=json", *roots, env=forge.variables)
    assert [x["state"] for x in result.json["workflows"]] == ["reviewed"]
    assert "other" in result.json["repositories"][1]["error"]
