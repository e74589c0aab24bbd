"""`check --reviews` against a stand-in for each forge, for a workflow and for the set-up."""

import time

import pytest

from tests.support.forges import FORGES, Fault
from tests.support.reviewing import REVIEWS, SUBJECTS, Project
from tests.support.scenario import script, step

OWNERS = "[reviews]\ncode_owners = true\n"
TEAM = '[reviews]\napprovers = ["bo", "@acme/security"]\n'
one_subject = pytest.mark.parametrize("subject", ["workflow"], indirect=True)


@pytest.fixture(params=FORGES)
def forge(request):
    with FORGES[request.param]() as forge:
        yield forge


@pytest.fixture(params=SUBJECTS)
def subject(request):
    return SUBJECTS[request.param]


@pytest.fixture
def project(repo, forge, subject):
    return Project(repo, forge, subject)


@pytest.fixture
def approved(project):
    proposal = project.adopt().open()
    project.review(proposal)
    return proposal


def passes(result):
    assert result.code == 0, result


def refused(project, result, why=""):
    assert result.code == 1, result
    assert project.subject.rule in result.rules()
    assert why in result.out


def stopped(result, *words):
    assert result.code == 2, result
    assert all(word in " ".join(result.err.split()) for word in words), result


def test_a_review_turns_the_check_green_with_no_push(project):
    proposal = project.adopt().open()
    refused(project, project.check(proposal), "bo or dee can approve")
    project.review(proposal, "Bo")
    project.review(proposal, "Bo", "COMMENTED")
    project.review(proposal, "Bo", "PENDING")
    project.forge.asked.clear()
    passes(project.check(proposal))
    targets = [target for target, _ in project.forge.asked]
    assert len(targets) == len(set(targets)) > 0


def test_an_unrelated_push_keeps_a_review_and_an_edit_voids_it(project, approved):
    project.forge.page_size = 1
    project.push(approved, {"README.md": "More"})
    passes(project.check(approved))
    project.push(approved, version=2)
    refused(project, project.check(approved), "bo reviewed another version")


def test_a_review_from_before_a_force_push_is_fetched(project, approved):
    project.push(approved, {"README.md": "More"}, version=1, start="main")
    passes(project.check(approved))


def test_a_review_of_a_commit_that_is_gone(project, approved):
    project.push(approved, {"README.md": "More"}, version=1, start="main")
    project.origin.git("reflog", "expire", "--expire=all", "--all")
    project.origin.git("gc", "--quiet", "--prune=now")
    refused(project, project.check(approved), "cannot show")


def test_dismissed(project, approved):
    approved.verdicts[0].state = "DISMISSED"
    refused(project, project.check(approved))


@pytest.mark.parametrize("comments", [0, 120], ids=["later", "on a later page"])
def test_changes_requested(project, approved, comments):
    for _ in range(comments):
        project.review(approved, "cy", "COMMENTED")
    project.review(approved, "bo", "CHANGES_REQUESTED")
    refused(project, project.check(approved))
    project.review(approved)
    passes(project.check(approved))


def test_the_author(project):
    proposal = project.adopt().open(author="BO")
    project.review(proposal, "bo")
    refused(project, project.check(proposal), "bo opened the request")


def test_no_write_access(project, approved):
    project.forge.writers.remove("bo")
    refused(project, project.check(approved), "bo cannot write")


def test_someone_who_is_not_listed(project):
    proposal = project.adopt().open()
    project.review(proposal, "cy")
    refused(project, project.check(proposal), "cy is not among the approvers")


def test_a_change_that_names_its_own_code_owner(project):
    project.adopt(OWNERS, {"CODEOWNERS": "* @bo\n/.claude/ @acme/security\n/scripts/ @cy\n"})
    own = {"CODEOWNERS": "* @dee\n", ".github/CODEOWNERS": "* @dee\n"}
    proposal = project.open(files=own)
    project.review(proposal, "dee")
    project.review(proposal, "bo")
    refused(project, project.check(proposal), "@acme/security can approve")
    project.review(proposal, "cy")
    passes(project.check(proposal))


def test_a_change_that_names_its_own_approver(project):
    policy = project.adopt().origin.read(".wfgov/policy.toml").replace('"dee"', '"cy"')
    proposal = project.open(files={".wfgov/policy.toml": policy})
    project.review(proposal, "cy")
    refused(project, project.check(proposal), "cy is not among the approvers")


def test_a_base_merge_that_changes_what_the_gain_rests_on(project, approved):
    project.origin.write("README.md", "More")
    project.commit()
    project.update_from_base(approved)
    passes(project.check(approved))
    project.subject.lay_base(project.origin, 2)
    project.commit()
    refused(project, project.check(approved), "bo reviewed another version")
    project.update_from_base(approved)
    refused(project, project.check(approved), "bo reviewed another version")
    project.review(approved)
    passes(project.check(approved))


def test_a_fork(project):
    proposal = project.adopt().open(author="stranger")
    # On GitLab the pipeline is the fork's own.
    in_fork = {"CI_PROJECT_ID": "99"}
    project.review(proposal, "friend")
    refused(project, project.check(proposal, in_fork), "friend cannot write")
    project.review(proposal)
    passes(project.check(proposal, in_fork))


def test_a_queue(project):
    proposal = project.adopt().open(author="dee")
    project.review(proposal, "dee")
    refused(project, project.check_in_queue(proposal), "dee opened the request")
    project.review(proposal)
    passes(project.check_in_queue(proposal))


@pytest.mark.parametrize("how", ["squash", "merge", "rebase"])
def test_the_push_of_a_merge(project, approved, how):
    project.push(approved, {"README.md": "More"})
    before = project.merge(approved, how)
    passes(project.check_push(before))
    approved.verdicts.clear()
    refused(project, project.check_push(before))


def test_a_direct_push(project, approved):
    """It is the very commit of a request that is approved, but that nobody has merged."""
    before = project.origin.git("rev-parse", "main")
    project.origin.git("merge", "--quiet", "--ff-only", approved.head)
    refused(project, project.check_push(before), "no pull request is behind")


def test_a_direct_push_of_a_side_branch_with_a_reviewed_request_in_it(project):
    proposal = project.adopt().open()
    project.push(proposal, {"README.md": "A typo"})
    project.review(proposal)
    proposal.target, proposal.merged_as = "side", [proposal.head]
    before = project.origin.git("rev-parse", "main")
    project.origin.git("merge", "--quiet", "--ff-only", proposal.head)
    refused(project, project.check_push(before), "no pull request is behind")


def test_a_direct_push_on_top_of_a_merge(project, approved):
    before = project.merge(approved, "squash")
    project.subject.gain(project.origin, 2)
    project.commit()
    refused(project, project.check_push(before), "bo reviewed another version")


def test_a_threshold_takes_two_people(project):
    proposal = project.adopt(f"{REVIEWS}[approval]\nthreshold = 2\n").open()
    project.review(proposal)
    project.review(proposal)
    refused(project, project.check(proposal))
    project.review(proposal, "dee")
    passes(project.check(proposal))


@one_subject
def test_a_hidden_team_stops_the_check_only_if_it_decides(project):
    proposal = project.adopt(TEAM).open()
    project.review(proposal, "dee")
    refused(project, project.check(proposal), "dee is not among the approvers")
    project.forge.teams.clear()
    stopped(project.check(proposal), "404", "security", "WFGOV_FORGE_TOKEN")
    project.review(proposal)
    passes(project.check(proposal))


@one_subject
def test_a_change_that_needs_no_review_asks_nothing(project, approved):
    project.push(approved, {"README.md": "More"}, start="main")
    passes(project.check(approved, dict.fromkeys(["GITHUB_TOKEN", "WFGOV_FORGE_TOKEN"], "")))
    assert not project.forge.asked


def test_rate_limits(project, approved):
    project.forge.faults = [Fault("/7", 429, {"Retry-After": 0}, times=2)]
    passes(project.check(approved))
    spent = {"x-ratelimit-remaining": 0, "x-ratelimit-reset": int(time.time()) + 3600}
    project.forge.faults = [Fault("/7", 403 if project.forge.name == "github" else 429, spent)]
    stopped(project.check(approved), "rate limit", "Run the job again in")


def test_404(project, approved):
    project.forge.faults = [Fault("/7/", 404)]
    stopped(project.check(approved), "answered 404", "the token")


def test_500(project, approved):
    project.forge.faults = [Fault("/7/", 500)]
    stopped(project.check(approved), "failed with 500", "Run the job again")


def test_a_merge_that_is_dated_late_does_not_bring_back_what_it_hid(project):
    """The reviewer was shown a request without the gain. Only its first parent had that."""
    proposal, git = project.adopt().open(), project.origin.git
    project.origin.write("README.md", "More")
    project.commit()
    project.origin.env["GIT_COMMITTER_DATE"] = "4000000000 +0000"
    hiding = git("commit-tree", "main^{tree}", "-p", proposal.head, "-p", "main", "-m", "Merge")
    project.publish(proposal, hiding)
    project.review(proposal)
    project.push(proposal, version=1)
    refused(project, project.check(proposal), "bo reviewed another version")


def test_a_merge_that_is_dated_early_is_still_newer_than_the_review(project, approved):
    project.subject.lay_base(project.origin, 2)
    project.commit()
    git = project.origin.git
    tree = git("merge-tree", "--write-tree", approved.head, "main")
    project.origin.env["GIT_COMMITTER_DATE"] = "1000000000 +0000"
    project.publish(
        approved, git("commit-tree", tree, "-p", approved.head, "-p", "main", "-m", "M")
    )
    approved.verdicts[0].commit = approved.head
    refused(project, project.check(approved), "bo reviewed another version")


def test_a_review_against_another_target_did_not_show_the_gain(project):
    proposal = project.adopt().open()
    side = proposal.head
    project.push(proposal, {"README.md": "A typo"})
    project.retarget(proposal, side)
    project.review(proposal)
    project.retarget(proposal, "main")
    refused(project, project.check(proposal), "so that review does not count")
    project.review(proposal)
    passes(project.check(proposal))


@one_subject
def test_a_review_does_not_undo_what_the_base_narrowed_since(project):
    """The reviewer saw one more step that reads, and not that another gets its commands back."""
    path, git = ".grok/workflows/review.rhai", project.origin.git
    proposal = project.adopt(files={path: script(step("execute"))}).open()
    project.push(proposal, {path: script(step("execute") + step(label="second", prompt="Read."))})
    project.review(proposal)
    passes(project.check(proposal))
    project.origin.write(path, script(step("read-only")))
    project.commit()
    tree = f"{proposal.head}^{{tree}}"
    project.publish(
        proposal, git("commit-tree", tree, "-p", proposal.head, "-p", "main", "-m", "M")
    )
    refused(project, project.check(proposal), "bo reviewed another version")
    project.review(proposal)
    passes(project.check(proposal))


@one_subject
def test_odd_patterns_in_codeowners_own_nothing(project):
    owners = "* @bo\n" + "".join(f"{x} @dee\n" for x in (r"a\\[", "a[[]", "a[b--c]", "a[z-b]"))
    proposal = project.adopt(OWNERS, {"CODEOWNERS": owners}).open()
    project.review(proposal)
    result = project.check(proposal)
    passes(result)
    assert "Warning" not in result.err


@pytest.mark.parametrize("subject", ["set-up"], indirect=True)
def test_an_edit_to_a_hooks_script_takes_that_scripts_owner(project):
    project.subject.gain(project.origin)
    project.adopt(OWNERS, {"CODEOWNERS": "/.claude/ @dee\n/scripts/ @bo\n"})
    proposal = project.open(files={project.subject.rests_on: "echo more\n"})
    project.review(proposal, "dee")
    refused(project, project.check(proposal), "dee is not among the approvers")
    project.review(proposal, "bo")
    passes(project.check(proposal))
