"""The recipes: from adoption to a reviewed merge, the reruns, an organisation, and the fleet."""

import json
import shutil

import pytest

from tests.support.ci_jobs import action, api, github_step, gitlab_script, page, recipe
from tests.support.scenario import POLICY, ROOT, offline, peer, step

SOURCE = "https://github.com/acme/wfgov@" + "1" * 40
TRIGGER = ".github/workflows/wfgov-review.yml"
APP = "/repos/acme/app"


@pytest.fixture
def team(repo):
    """A repository that adopted reviews with one key, and a branch with an expansion."""
    repo.git("config", "uploadpack.allowAnySHA1InWant", "true")
    repo.git("remote", "add", "origin", "git@github.com:acme/app.git")
    repo.workflow(step())
    repo.commit()
    repo.ok("init", "--reviews", "--approver", "bo", "--source", SOURCE, "--yes")
    repo.commit("Adopt wfgov")
    repo.branch()
    repo.workflow(step("all"))
    return repo


def checked(origin, temp, head, state):
    """The action's result on a pull request, whose one review is in this state."""
    bo = {"id": 2, "login": "bo"}
    request = {
        "number": 7,
        "user": {"id": 1, "login": "eve"},
        "head": {"sha": head},
        "base": {"ref": "main", "repo": {"full_name": "acme/app"}},
        "merged_at": None,
    }
    answers = {
        f"{APP}/pulls/7": request,
        f"{APP}/issues/7/events": [],
        f"{APP}/pulls/7/reviews": [{"user": bo, "state": state, "commit_id": head}],
        f"{APP}/collaborators/bo/permission": {"permission": "write", "user": bo},
    }
    (temp / "event.json").write_text(json.dumps({"pull_request": request}))
    runner = origin.clone(f"runner-{state}", "--depth=1", "--branch", "main")
    with api(answers) as (url, _):
        runner.env |= {
            "GITHUB_ACTIONS": "true",
            "GITHUB_API_URL": url,
            "GITHUB_REPOSITORY": "acme/app",
            "GITHUB_EVENT_NAME": "pull_request_target",
            "GITHUB_EVENT_PATH": str(temp / "event.json"),
        }
        return action(runner, temp)


def test_a_review_turns_the_action_green_and_its_dismissal_red(team, tmp_path):
    head = team.commit()
    # An edit that only the base made is none of the pull request's.
    team.git("switch", "-q", "main")
    team.append(TRIGGER, "# A later edit\n")
    team.commit()
    for state, code in (("COMMENTED", 1), ("APPROVED", 0), ("DISMISSED", 1)):
        result = checked(team, tmp_path, head, state)
        assert (result.code, "job-token" in result.text) == (code, False), result


@pytest.mark.parametrize("edit", ["rewritten", "deleted"])
def test_a_change_that_could_hide_a_dismissal_gets_no_review(team, tmp_path, edit):
    team.write(TRIGGER, "on: push\n")
    if edit == "deleted":
        (team.root / TRIGGER).unlink()
    result = checked(team, tmp_path, team.commit(), "APPROVED")
    assert (result.code, "::notice::Reviews do not count" in result.out) == (1, True), result


def pull(number, head, branch="fix", target="main"):
    return {
        "number": number,
        "head": {"sha": head, "ref": branch},
        "base": {"ref": target},
        "created_at": "2026-01-01T00:00:00Z",
    }


def rerun(runner, answers, commit, branch="fix"):
    peer("curl"), peer("jq")
    context = {
        "github.token": "t",
        "github.event.workflow_run.head_sha": commit,
        "github.event.workflow_run.head_branch": branch,
    }
    (only,) = recipe("github-rerun.yml")["jobs"]["rerun"]["steps"]
    with api(answers) as (url, posted):
        env = {"GITHUB_API_URL": url, "GITHUB_REPOSITORY": "acme/app"}
        result = github_step(runner, only, context, env)
    return result.code, [int(x.split("/")[-2]) for x in posted]


@pytest.mark.parametrize("filed_under_head", [True, False])
def test_the_latest_check_of_the_present_head_and_target_runs_again(folder, filed_under_head):
    name = recipe("github-workflow.yml")["run-name"].split("'")[1]
    named = [(7, "new", "side"), (8, "new", "main"), *[(7, "new", "main")] * 2, (7, "old", "main")]
    runs = [{"id": 900 + n, "display_title": "other"} for n in range(100)]
    runs += [{"id": 5 - n, "display_title": name.format(*x)} for n, x in enumerate(named)]

    def listed(query):
        is_found = filed_under_head or "head_sha" not in query
        return {"workflow_runs": page(runs, query) if is_found else []}

    answers = {
        f"{APP}/pulls": [*(pull(100 + n, "x", "other") for n in range(100)), pull(7, "new")],
        f"{APP}/actions/workflows/wfgov.yml/runs": listed,
        f"{APP}/actions/runs/3": {"status": "completed"},
        f"{APP}/actions/runs/3/rerun": {},
    }
    assert rerun(folder, answers, "new") == (0, [3])
    assert rerun(folder, answers, "old") == (0, [3])
    assert rerun(folder, answers, "old", '"$(false)') == (0, [])
    for broken in ("actions/runs/3/rerun", "actions/workflows/wfgov.yml/runs", "pulls"):
        assert rerun(folder, answers | {f"{APP}/{broken}": None}, "new")[0] != 0


def test_a_check_under_way_is_waited_for(folder):
    states = iter(["in_progress", "completed"])
    answers = {
        f"{APP}/pulls": [pull(7, "new")],
        f"{APP}/actions/workflows/wfgov.yml/runs": {
            "workflow_runs": [{"id": 3, "display_title": "wfgov 7 at new into main"}]
        },
        f"{APP}/actions/runs/3": lambda _: {"status": next(states)},
        f"{APP}/actions/runs/3/rerun": {},
    }
    folder.write("bin/sleep", "#!/bin/sh\n").chmod(0o755)
    folder.env["PATH"] = f"{folder.root}/bin:{folder.env['PATH']}"
    assert (rerun(folder, answers, "new"), [*states]) == ((0, [3]), [])


def test_gitlab_retries_the_checks_that_began_before_a_verdict(folder):
    peer("curl"), peer("jq")
    cases = [
        (1, True, "approved this merge request", "03"),
        (1, True, "unapproved this merge request", "03"),
        (1, True, "approved this merge request", "01"),
        (1, False, "approved this merge request", "03"),
        (1, True, "changed the description", "03"),
        (2, True, "approved this merge request", "03"),
    ]
    answers = {"/projects/1/merge_requests": [{"iid": n} for n in range(len(cases) + 1)]}
    answers[f"/projects/1/merge_requests/{len(cases)}"] = {"head_pipeline": None}
    for n, (project, system, body, day) in enumerate(cases):
        note = {"system": system, "body": body, "created_at": f"2026-01-{day}T00:00:00.000Z"}
        job = {"id": n, "name": "wfgov", "started_at": "2026-01-02T00:00:00.000Z"}
        answers |= {
            f"/projects/1/merge_requests/{n}": {"head_pipeline": {"id": n, "project_id": project}},
            f"/projects/1/merge_requests/{n}/notes": [note | {"system": False}] * 100 + [note],
            f"/projects/1/pipelines/{n}/jobs": [job | {"id": 99, "name": "deploy"}, job],
            f"/projects/1/jobs/{n}/retry": {},
        }
    script = recipe("gitlab-ci.yml")["wfgov-retry"]["script"]
    with api(answers) as (url, posted):
        env = {"CI_API_V4_URL": url, "CI_PROJECT_ID": "1", "WFGOV_RETRY_TOKEN": "t"}
        result = gitlab_script(folder, script, env)
        assert gitlab_script(folder, script, env | {"CI_PROJECT_ID": "2"}).code != 0
    assert (result.code, posted) == (0, [f"/projects/1/jobs/{n}/retry" for n in (0, 1)]), result


def merge_request(origin, target):
    runner = origin.clone("runner", "--depth=1", "--branch", "change")
    runner.env |= {
        "GITLAB_CI": "true",
        "CI_DEFAULT_BRANCH": "main",
        "CI_MERGE_REQUEST_IID": "7",
        "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": target,
    }
    return runner


def test_a_lax_target_gives_no_pass_to_take_to_the_default_branch(governed):
    governed.branch("side")
    governed.append(POLICY, governed.signer("eve"))
    governed.commit()
    governed.branch("change", "side")
    governed.workflow(step("all"))
    governed.sign("eve", "review", "--base", "side")
    governed.commit()
    runner, script = merge_request(governed, "side"), recipe("gitlab-ci.yml")["wfgov"]["script"]
    for is_protected, code in (("true", 0), ("false", 1)):
        env = {"CI_MERGE_REQUEST_TARGET_BRANCH_PROTECTED": is_protected}
        result = gitlab_script(runner, script, env)
        assert result.code == code, result


@pytest.fixture
def governance(governed, tmp_path):
    """An organisation that forbids what the project's signer approved on a branch."""
    governed.branch()
    governed.workflow(step("all"))
    governed.sign()
    governed.commit()
    organisation = governed.at(tmp_path / "server/OWNER/governance.git")
    organisation.git("init", "--quiet")
    organisation.policy(top='extends = "read-only"')
    organisation.commit()
    return organisation


def test_the_organisations_policy_on_gitlab(governed, governance, tmp_path):
    runner, script = merge_request(governed, "main"), recipe("gitlab-ci.yml")["wfgov"]["script"]
    assert gitlab_script(runner, script).code == 0
    before = recipe("gitlab-organisation.yml")["wfgov"]["before_script"]
    env = {"CI_SERVER_URL": (tmp_path / "server").as_uri(), "TMPDIR": str(tmp_path)}
    result = gitlab_script(runner, before + script, env)
    assert (result.code, "forbidden-capability" in result.out) == (1, True), result


def test_the_organisations_policy_on_github(governed, governance, tmp_path):
    whole = recipe("github-organisation.yml")
    checkout, move, *steps = whole["jobs"]["wfgov"]["steps"]
    runner = governed.clone("runner")
    runner.git("clone", "--quiet", governance.root, checkout["with"]["path"])
    assert github_step(runner, move, {}, {"RUNNER_TEMP": tmp_path}).code == 0
    event = tmp_path / "event.json"
    event.write_text(json.dumps({"merge_group": {"base_sha": governed.git("rev-parse", "main")}}))
    runner.env |= {"CI": "true", "GITHUB_EVENT_PATH": str(event)}
    policy = steps[-1]["with"].pop("policy").replace("${{ runner.temp }}", str(tmp_path))
    result = action(runner, tmp_path, policy)
    assert (result.code, "forbidden-capability" in result.out) == (1, True), result
    # In all else it is the plain recipe.
    whole["jobs"]["wfgov"]["steps"] = steps
    assert whole == recipe("github-workflow.yml")


@pytest.mark.parametrize("forge", ["github", "gitlab"])
def test_the_fleet_audit(governed, tmp_path, forge):
    runner = governed.at(tmp_path / "fleet")
    urls = [governed.clone(f"project-{n}").root.as_uri() for n in range(2)]
    runner.write("fleet.txt", "\n".join(urls))
    jobs = recipe(f"{forge}-audit.yml")

    def shard(number):
        if forge == "gitlab":
            total = str(jobs["wfgov-shard"]["parallel"])
            env = {"CI_NODE_INDEX": str(number), "CI_NODE_TOTAL": total}
            return gitlab_script(runner, jobs["wfgov-shard"]["script"], env)
        job = jobs["jobs"]["shard"]
        context = {
            "secrets.WFGOV_FLEET_TOKEN || github.token": "t",
            "matrix.shard": number,
            "strategy.job-total": len(job["strategy"]["matrix"]["shard"]),
        }
        return github_step(runner, job["steps"][2], context)

    def join():
        if forge == "gitlab":
            return gitlab_script(runner, jobs["wfgov-report"]["script"])
        return github_step(runner, jobs["jobs"]["report"]["steps"][2], {})

    runner.env |= dict.fromkeys(("CI_SERVER_URL", "GITHUB_SERVER_URL"), "https://forge.test")
    assert [shard(n).code for n in (1, 2, 3)] == [0, 0, 0]
    assert join().code == 2
    assert (shard(4).code, join().code) == (0, 0)
    assert all(f"project-{n}" in runner.read("fleet.html") for n in range(2))


def test_the_linters_accept_the_action_and_the_recipes(repo):
    shutil.copy(ROOT / "action.yml", repo.root)
    elsewhere = SOURCE.replace("github.com", "git.acme.test")
    repo.ok("init", "--reviews", "--forge", "github", "--source", elsewhere)
    for file in ROOT.glob("recipes/github-*.yml"):
        text = file.read_text().replace("wfgov@COMMIT", "wfgov@" + "1" * 40)
        repo.write(f".github/workflows/{file.name}", text)
    repo.prefix = offline()
    schema = peer("check-jsonschema"), "--builtin-schema"
    for command in (
        [peer("actionlint")],
        [peer("zizmor"), "--offline", "."],
        [*schema, "vendor.github-actions", "action.yml"],
        [*schema, "vendor.gitlab-ci", *ROOT.glob("recipes/gitlab-*.yml")],
    ):
        result = repo.run(*command)
        assert result.code == 0, result
