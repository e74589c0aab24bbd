"""Clones and fetches: their progress, and what they neither run nor print."""

import os
import sys

import pytest

from tests.support.screen import Screen
from wfgov.project import remotes
from wfgov.support.errors import WfgovError
from wfgov.tree.git import Git

WFGOV = sys.executable, "-P", "-m", "wfgov"
_DYING = """
import os
from wfgov.__main__ import main
from wfgov.actions.audit import fleet

audit = fleet.audit
fleet.audit = lambda given, *rest: os._exit(7) if given == "fatal" else audit(given, *rest)
if __name__ == "__main__":
    main()
"""


@pytest.fixture
def origin(repo, monkeypatch):
    """A repository with a commit. This process gets its environment."""
    for name in [x for x in os.environ if x.startswith("GIT_")]:
        monkeypatch.delenv(name)
    for name, value in repo.env.items():
        monkeypatch.setenv(name, value)
    repo.write("README", "text")
    repo.commit()
    return repo


@pytest.fixture
def empty(tmp_path):
    (tmp_path / "empty").mkdir()
    return tmp_path / "empty"


def program(repo, path, body):
    file = repo.write(path, f"#!/bin/sh\n{body}\n")
    file.chmod(0o755)
    return file


def with_ssh(repo, body):
    """The variables that put a script in the place of ssh."""
    return {"GIT_SSH": str(program(repo, "../ssh", body)), "GIT_SSH_VARIANT": "simple"}


def test_a_clone_tells_its_progress(origin, empty):
    heard = []
    remotes.clone(origin.root.as_uri(), empty, lambda *step: heard.append(step))
    assert ("Receiving objects", 3, 3) in heard
    assert Git(empty).commit("HEAD") == origin.git("rev-parse", "HEAD")


@pytest.mark.parametrize("listener", [None, lambda *_: None])
def test_a_failure_reads_the_same_with_progress_and_holds_no_secret(origin, empty, listener):
    with pytest.raises(WfgovError, match=r"git says: fatal: .* git repository") as caught:
        remotes.clone(f"file://me:s3cret@{empty}/absent?t=hush", empty, listener)
    assert not any(x in caught.value.message for x in ("s3cret", "hush"))
    with pytest.raises(remotes.FetchError, match=r"^git says: fatal: couldn't find remote ref"):
        remotes.fetch(Git(origin.clone("copy").root), "refs/absent", progress=listener)


def test_a_clone_has_no_prompt_and_none_of_a_hooks_variables(origin, empty, monkeypatch):
    seen = origin.home / "seen"
    ssh = with_ssh(origin, f'echo "$GIT_TERMINAL_PROMPT ${{GIT_INDEX_FILE-none}}" > {seen}')
    for name, value in (ssh | {"GIT_INDEX_FILE": "hooks"}).items():
        monkeypatch.setenv(name, value)
    with pytest.raises(WfgovError, match="cannot be cloned"):
        remotes.clone("ssh://host.invalid/r", empty)
    assert seen.read_text() == "0 none\n"
    assert os.environ["GIT_INDEX_FILE"] == "hooks"


def test_only_a_listed_protocol_starts_a_helper(origin, empty, monkeypatch):
    ran = origin.home / "ran"
    helper = program(origin, "../bin/git-remote-own", f"touch {ran}")
    monkeypatch.setenv("PATH", str(helper.parent), os.pathsep)
    # A newer GitPython refuses an unknown scheme before git can.
    refused = "would have git run a program"
    for url, why in (("own::r", refused), ("own://r", f"not allowed|{refused}")):
        with pytest.raises(WfgovError, match=why):
            remotes.clone(url, empty)
    assert not ran.exists()
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "own")
    with pytest.raises(WfgovError):
        remotes.clone("own::r", empty)
    assert ran.exists()


def test_a_fetch_runs_no_hook_and_takes_no_option(origin):
    copy, ran = origin.clone("copy"), origin.home / "ran"
    hook = program(copy, ".git/hooks/reference-transaction", f"touch {ran}")
    new = origin.commit()
    with pytest.raises(remotes.FetchError, match="nothing to fetch"):
        remotes.fetch(Git(copy.root), f"--upload-pack={hook}")
    remotes.fetch(Git(copy.root))
    assert (copy.git("rev-parse", "origin/main"), ran.exists()) == (new, False)
    origin.commit()
    copy.git("fetch")
    assert ran.exists()


def test_a_clone_runs_no_git_and_imports_none_from_the_current_folder(origin):
    ran = origin.home / "ran"
    program(origin, "git", f"touch {ran}")
    origin.write("git.py", f"open({str(ran)!r}, 'w')")
    origin.ok("audit", origin.root.as_uri(), env={"PATH": f".{os.pathsep}{origin.env['PATH']}"})
    assert not ran.exists()


def test_a_clone_without_git_says_so(origin, empty):
    result = origin.wfgov("audit", origin.root.as_uri(), env={"PATH": str(empty)})
    assert (result.code, "git is not on PATH" in result.err) == (2, True), result


@pytest.mark.parametrize("others", [[], ["."]])
def test_a_terminal_shows_how_far_a_clone_is(origin, others):
    url = origin.root.as_uri().replace("://", "://me:s3cret@")
    with Screen(origin, *WFGOV, "audit", url, *others) as screen:
        assert screen.finish() == 0, screen.text
    assert any(x in screen.text for x in ("Counting objects", "Receiving objects"))
    assert "s3cret" not in screen.text


def test_a_terminal_shows_how_far_the_fetch_of_a_base_is(origin):
    copy = origin.clone("copy")
    origin.write("README", "more")
    new = origin.commit()
    ci = {"CI": "true", "CHANGE_TARGET": "main"}
    with Screen(copy, *WFGOV, "check", "--fetch", env=ci) as screen:
        assert screen.finish() == 0, screen.text
    assert ("Fetching" in screen.text, copy.git("rev-parse", "origin/main")) == (True, new)


def test_a_worker_that_dies_costs_only_its_own_repository(origin):
    start = origin.write("../start.py", _DYING)
    result = origin.run(sys.executable, start, "audit", "fatal", ".", "--format", "json")
    errors = [x["error"] for x in result.json["repositories"]]
    assert (result.code, errors) == (2, ["its audit stopped with status 7", None])
