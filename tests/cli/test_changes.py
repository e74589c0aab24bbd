"""Changes to a repository, each with the verdict that it must get."""

import base64
import json
import shutil

import pytest

from tests.support.scenario import FIXTURES

CASES = json.loads((FIXTURES / "analysis/changes.json").read_text())["cases"]
APPROVABLE = {"permission-expansion", "unapproved-revision", "setup-expansion"}


def stage(repo, state):
    # The attributes come last, so that git stores the other files as they are written.
    attributes = {path: state[path] for path in state if path == ".gitattributes"}
    for part in ({x: y for x, y in state.items() if x not in attributes}, attributes):
        for path, content in part.items():
            file = repo.root / path
            if content is None:
                repo.git("rm", "--quiet", path)
            elif isinstance(content, dict) and "submodule" in content:
                shutil.rmtree(file, ignore_errors=True)
                file.mkdir(parents=True)
                repo.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},{path}")
            else:
                if isinstance(content, str):
                    repo.write(path, content)
                elif "link" in content:
                    file.symlink_to(content["link"])
                else:
                    repo.write(path, base64.b64decode(content["base64"]))
                repo.git("add", "--force", path)


def commit(repo):
    if (repo.root / ".wfgov").exists():
        repo.git("add", ".wfgov")
    repo.git("commit", "--quiet", "--allow-empty", "--message", "Change")


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_a_change_gets_its_verdict_and_a_gain_passes_once_signed(repo, case):
    is_governed = case["policy"] is not None
    if is_governed:
        repo.policy(case["policy"])
    for state in case["history"]:
        stage(repo, state)
        if is_governed:
            repo.sign("ana", "--all")
        commit(repo)
    repo.branch()
    stage(repo, case["change"])
    commit(repo)
    judging = "--base", "main", "--head", "change"
    found = repo.wfgov("check", *judging)
    assert found.code == case["exit"], found
    assert case.get("says", "") in found.text
    assert case.get("never_says", "\0") not in found.text
    errors = set(repo.errors(*judging))
    if case["id"].startswith(("setup/", "tools/")):
        assert errors <= APPROVABLE
    if is_governed and errors and errors <= APPROVABLE:
        repo.sign("bo", "--all")
        commit(repo)
        assert repo.errors(*judging) == []
