"""Finding the base from a CI's variables, and the shipped action and recipes."""

import json
from pathlib import Path

import pytest

from tests.support.ci_jobs import action, gitlab_script, recipe
from tests.support.scenario import POLICY, step

BOTH = ["permission-expansion", "policy-change"]
GITHUB = ["pull_request", "pull_request_target", "merge_group", "push to main", "push to a branch"]
GITLAB = ["merge request", "merge train", "gitlab push to main"]


@pytest.fixture
def self_approved(governed):
    """A branch that adds its author as a signer in one push, and widens in the next."""
    governed.git("config", "uploadpack.allowAnySHA1InWant", "true")
    base = governed.git("rev-parse", "HEAD")
    governed.branch()
    governed.append(POLICY, governed.signer("eve"))
    first = governed.commit()
    governed.workflow(step("all"))
    governed.sign("eve")
    return governed, base, first, governed.commit()


def job(self_approved, kind):
    """A shallow checkout and the variables, as a runner would make them."""
    origin, base, first, head = self_approved
    if kind.endswith("push to main"):
        origin.git("branch", "--force", "main", head)
    branch = "main" if kind == "pull_request_target" else "change"
    runner = origin.clone("runner", "--depth=1", "--branch", branch)
    runner.git("switch", "-q", "--detach")
    runner.env["CI"] = "true"
    if kind in GITLAB:
        runner.env |= {"GITLAB_CI": "true", "CI_DEFAULT_BRANCH": "main"} | {
            "merge request": {
                "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main",
                "CI_MERGE_REQUEST_IID": "7",
            },
            "merge train": {"CI_MERGE_REQUEST_TARGET_BRANCH_SHA": base},
            "gitlab push to main": {"CI_COMMIT_BRANCH": "main", "CI_COMMIT_BEFORE_SHA": base},
        }[kind]
        return runner
    request = {
        "number": 7,
        "base": {"ref": "main"},
        "head": {"sha": head},
        "user": {"login": "eve"},
    }
    event = {"repository": {"default_branch": "main"}} | {
        "merge_group": {"merge_group": {"base_sha": base}},
        "push to main": {"ref": "refs/heads/main", "before": base},
        "push to a branch": {"ref": "refs/heads/change", "before": first},
    }.get(kind, {"pull_request": request})
    (origin.home / "event.json").write_text(json.dumps(event))
    runner.env |= {
        "GITHUB_EVENT_PATH": str(origin.home / "event.json"),
        "GITHUB_EVENT_NAME": kind.split()[0],
    }
    return runner


@pytest.mark.parametrize("kind", GITHUB + GITLAB)
def test_the_base_is_found_and_fetched(self_approved, kind):
    runner = job(self_approved, kind)
    assert runner.wfgov("check").code == 2
    result = runner.check("--fetch")
    assert result.rules() == BOTH
    assert ("wfgov sign review --pr 7" in result.out) == ("request" in kind)
    assert result.json["notes"] == []


def test_the_author_comes_from_the_event(repo):
    repo.adopt("[approval]\nnot_author = true")
    repo.branch()
    repo.workflow(step("all"))
    repo.sign("bo")
    repo.commit()
    for login, errors in (("Bo", ["permission-expansion"]), ("eve", [])):
        event = repo.home / "event.json"
        event.write_text(
            json.dumps({"pull_request": {"base": {"ref": "main"}, "user": {"login": login}}})
        )
        assert repo.errors(env={"CI": "true", "GITHUB_EVENT_PATH": str(event)}) == errors


@pytest.mark.parametrize("kind", ["pull_request_target", "push to main"])
def test_the_actions_check_step(self_approved, tmp_path, kind):
    result = action(job(self_approved, kind), tmp_path)
    assert result.code == 1, result
    assert "::error file=.grok/workflows/review.rhai,line=4" in result.out
    assert "wfgov: failed" in (tmp_path / "GITHUB_STEP_SUMMARY").read_text()
    outputs = dict(x.split("=") for x in (tmp_path / "GITHUB_OUTPUT").read_text().splitlines())
    assert json.loads(Path(outputs["sarif-file"]).read_text())["runs"][0]["results"]
    ref = "refs/pull/7/head" if "request" in kind else "refs/heads/main"
    assert (outputs["sarif-ref"], outputs["sarif-sha"]) == (ref, self_approved[3])


def test_the_gitlab_recipes_script(self_approved):
    runner = job(self_approved, "merge request")
    check = recipe("gitlab-ci.yml")["wfgov"]
    assert gitlab_script(runner, check["script"]).code == 1
    report = json.loads(runner.read(check["artifacts"]["reports"]["codequality"]))
    assert set(BOTH) <= {x["check_name"] for x in report}
