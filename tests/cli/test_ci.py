"""Finding the base from a CI's variables, and the shipped action and recipes."""

import json
import shutil
import sys
from pathlib import Path

import pytest
import yaml

from tests.support.scenario import POLICY, ROOT, offline, peer, step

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


def test_the_actions_check_step(self_approved, tmp_path):
    runner = job(self_approved, "pull_request_target")
    (tmp_path / "wfgov-venv").symlink_to(Path(sys.executable).parents[1])
    files = {name: tmp_path / name for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY")}
    env = {
        "RUNNER_TEMP": tmp_path,
        "GITHUB_SERVER_URL": "https://forge.test",
        "BASE": "",
        "POLICY": "",
        "TOKEN": "t",
    }
    script = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"][1]["run"]
    result = runner.run("bash", "-euo", "pipefail", "-c", script, env=env | files)
    assert (result.code, "::error file=.grok/workflows/review.rhai,line=4" in result.out) == (
        1,
        True,
    )
    assert "wfgov: failed" in files["GITHUB_STEP_SUMMARY"].read_text()
    sarif = Path(files["GITHUB_OUTPUT"].read_text().strip().removeprefix("sarif-file="))
    assert json.loads(sarif.read_text())["runs"][0]["results"]


def test_the_gitlab_recipes_check_line(self_approved):
    runner = job(self_approved, "merge request")
    recipe = yaml.safe_load((ROOT / "recipes/gitlab-ci.yml").read_text())["wfgov"]
    assert runner.run("sh", "-c", recipe["script"][-1]).code == 1
    report = json.loads(runner.read(recipe["artifacts"]["reports"]["codequality"]))
    assert set(BOTH) <= {x["check_name"] for x in report}


def test_the_linters_accept_the_action_and_the_recipes(repo):
    shutil.copy(ROOT / "action.yml", repo.root)
    workflow = (
        (ROOT / "recipes/github-workflow.yml").read_text().replace("OWNER/wfgov@COMMIT", "./")
    )
    repo.write(".github/workflows/wfgov.yml", workflow)
    repo.prefix = offline()
    for command in (
        [peer("actionlint")],
        [peer("zizmor"), "--offline", "action.yml"],
        [peer("check-jsonschema"), "--builtin-schema", "vendor.github-actions", "action.yml"],
        [
            peer("check-jsonschema"),
            "--builtin-schema",
            "vendor.gitlab-ci",
            ROOT / "recipes/gitlab-ci.yml",
        ],
    ):
        result = repo.run(*command)
        assert result.code == 0, result
