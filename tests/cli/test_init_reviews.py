"""`init --reviews`: the table, the CI files, and where wfgov itself comes from."""

import json
import shutil
import tomllib

import pytest
import yaml

from tests.support.ci_jobs import github_step
from tests.support.scenario import POLICY, ROOT
from wfgov.project.recipes import Project, ci_files

COMMIT = "1" * 40
SOURCE = f"https://github.com/acme/wfgov.git@{COMMIT}"
CHECK = ".github/workflows/wfgov.yml"


def init(repo, *options, origin="git@github.com:acme/app.git", source=SOURCE):
    repo.git("config", "remote.origin.url", origin)
    return repo.ok("init", "--reviews", *options, *(["--source", source] if source else []))


def table(repo):
    return tomllib.loads(repo.read(POLICY))["reviews"]


def steps(repo):
    return yaml.safe_load(repo.read(CHECK))["jobs"]["wfgov"]["steps"]


def test_the_files_need_no_edit(repo):
    repo.commit()
    repo.git("update-ref", "refs/remotes/origin/release/c++", "HEAD")
    repo.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/release/c++")
    result = init(repo, "--approver", "bo", "--approver", "@acme/security")
    assert table(repo) == {"approvers": ["bo", "@acme/security"]}
    assert ("policy sign" in result.out, "WFGOV_FORGE_TOKEN" in result.out) == (False, True)
    assert steps(repo)[-1]["uses"] == f"acme/wfgov@{COMMIT}"
    events = yaml.safe_load(repo.read(CHECK))[True]
    assert [x["branches"] for x in events.values()] == [[r"release/c\+\+"]] * 3
    assert "edited" in events["pull_request_target"]["types"]
    rerun = yaml.safe_load(repo.read(".github/workflows/wfgov-rerun.yml"))
    trigger = yaml.safe_load(repo.read(".github/workflows/wfgov-review.yml"))
    assert rerun[True]["workflow_run"]["workflows"] == [trigger["name"]]


@pytest.mark.parametrize("place", [".github/CODEOWNERS", ".gitlab/CODEOWNERS"])
def test_code_owners_count_where_the_forge_finds_them(repo, place):
    repo.write(place, "* @bo\n")
    init(repo, "--approver", "cy")
    assert table(repo).get("code_owners", False) == place.startswith(".github")


def test_with_nobody_named_the_next_step_is(repo):
    assert "wfgov init --reviews --approver LOGIN" in init(repo).out
    assert "by bo." in init(repo, "--approver", "bo").out


def test_an_adopted_repository_needs_its_admin(governed):
    governed.write(CHECK, "mine")
    governed.commit()
    result = init(governed, "--approver", "bo")
    assert ("wfgov policy sign" in result.out, f"Left {CHECK}" in result.out) == (True, True)
    assert (governed.read(CHECK), governed.errors()) == ("mine", ["policy-change"])
    governed.sign_policy()
    assert governed.errors() == []
    governed.commit()
    again = init(governed, "--approver", "bo")
    assert ("policy sign" in again.out, governed.git("status", "--short")) == (False, "")
    assert init(governed, "--format", "json").json == {"signer": None, "attestations": []}


def test_nothing_is_written_through_a_link(repo):
    (repo.root / ".github").symlink_to(repo.home)
    assert f"Left {CHECK}" in init(repo).out
    assert not (repo.home / "workflows").exists()


def test_gitlab(repo):
    origin = "https://ana:secret@gitlab.acme.test/acme/team/app.git"
    assert "`include`" not in init(repo, origin=origin).out
    (included,) = yaml.safe_load(repo.read(".gitlab-ci.yml"))["include"]
    job = yaml.safe_load(repo.read(included["local"]))["wfgov"]
    assert job["variables"]["WFGOV_SOURCE"] == f"git+{SOURCE}"
    repo.write(".gitlab-ci.yml", "test: {script: make}\n")
    assert "- local: .gitlab/wfgov.yml" in init(repo, origin=origin).out
    assert repo.read(".gitlab-ci.yml") == "test: {script: make}\n"


def test_an_unknown_forge_and_a_source_on_another_server(repo, tmp_path):
    source = repo.at(tmp_path / "server/acme/wfgov.git")
    source.git("init", "--quiet")
    source.write("action.yml", "pinned")
    pinned = f"https://github.com/acme/wfgov@{source.commit()}"
    source.write("action.yml", "later")
    source.commit()
    origin = "ssh://git@code.acme.test:2222/acme/app"
    assert "--forge github" in init(repo, origin=origin).out
    init(repo, "--forge", "github", origin=origin, source=pinned)
    _, fetch, use = steps(repo)
    repo.git("config", "--global", f"url.{tmp_path}/server/.insteadOf", "https://github.com/")
    assert github_step(repo, fetch, {}).code == 0
    assert repo.read(f"{use['uses']}/action.yml") == "pinned"


@pytest.mark.parametrize(
    "options",
    [
        ["--approver", "bo"],
        ["--reviews", "--approver", "bo@acme.test"],
        ["--reviews", "--source", "https://github.com/acme/wfgov@main"],
        ["--reviews", "--source", f"https://github.com/$(id)/wfgov@{COMMIT}"],
    ],
)
def test_bad_input_writes_nothing(repo, options):
    assert (repo.wfgov("init", *options).code, repo.git("status", "--short")) == (2, "")


def test_the_source_comes_from_the_installation(repo, tmp_path):
    site = repo.at(tmp_path / "site")
    shutil.copytree(ROOT / "wfgov", site.root / "wfgov")
    for name in ("policies", "recipes"):
        shutil.copytree(ROOT / name, site.root / "wfgov" / name)
    site.write("wfgov-1.dist-info/METADATA", "Name: wfgov\nVersion: 1\n")
    repo.env["PYTHONPATH"] = str(site.root)

    def installed_from(record):
        site.write("wfgov-1.dist-info/direct_url.json", json.dumps(record))
        return init(repo, source=None).out

    clone = repo.at(tmp_path / "clone")
    clone.git("init", "--quiet")
    clone.git("remote", "add", "origin", "https://ana:secret@github.com/acme/fork.git")
    commit = clone.commit()
    assert "--source URL@COMMIT" in installed_from({"url": clone.root.as_uri()})
    clone.git("update-ref", "refs/remotes/origin/main", commit)
    assert "--source" not in installed_from({"url": clone.root.as_uri()})
    assert steps(repo)[-1]["uses"] == f"acme/fork@{commit}"
    (repo.root / CHECK).unlink()
    installed_from({"url": "ssh://git@github.com/acme/wfgov", "vcs_info": {"commit_id": COMMIT}})
    assert steps(repo)[-1]["uses"] == f"acme/wfgov@{COMMIT}"


@pytest.mark.parametrize("forge", ["github", "gitlab"])
def test_a_second_run_need_not_repeat_the_forge(repo, forge):
    origin = "ssh://git@code.acme.test/acme/app"
    assert f"  wfgov init --reviews --forge {forge}\n" in init(repo, origin=origin).out
    init(repo, "--forge", forge, origin=origin, source=f"https://github.com/a/b@{COMMIT}")
    check = CHECK if forge == "github" else ".gitlab/wfgov.yml"
    # The draft that a copy with no known source writes.
    drafts = ci_files(Project(forge, "code.acme.test", "main"), None)
    repo.write(check, drafts[check])
    assert "No CI file" not in init(repo, origin=origin).out
    assert COMMIT in repo.read(check)
