import os
import random

import pytest

from tests.support.scenario import EVERYTHING, definition, script, step
from wfgov.project.history import GitHistory
from wfgov.tree.git import Git

PATH = ".grok/workflows/review.rhai"


def test_the_work_tree_index_and_commit_are_told_apart(repo):
    repo.workflow(step())
    repo.commit()
    repo.workflow(step("all"))
    assert (repo.errors(), repo.errors("--staged")) == (["permission-expansion"], [])
    repo.git("add", "--all")
    repo.workflow(step())
    assert (repo.errors(), repo.errors("--staged")) == ([], ["permission-expansion"])


def test_before_the_first_commit(repo):
    repo.workflow(step())
    repo.git("add", "--all")
    assert repo.errors("--staged") == ["permission-expansion"]
    repo.ok("init", "--yes")
    assert repo.errors() == []


def test_from_a_subfolder_paths_stay_relative_to_the_root(governed):
    governed.write("src/a", "")
    governed.workflow(step("all"))
    for args in ([], ["--base", "main"]):
        assert governed.check(*args, cwd="src").json["findings"][0]["path"] == PATH
    assert governed.permissions(f"../{PATH}", cwd="src")["capabilities"] == EVERYTHING


@pytest.mark.parametrize("kind", ["sha256", "worktree", "submodule"])
def test_other_kinds_of_repository(folder, kind):
    folder.git(
        "init", "-q", "-b", "main", *(["--object-format=sha256"] if kind == "sha256" else [])
    )
    repo = folder.adopt()
    if kind == "worktree":
        repo.git("worktree", "add", "-q", "../linked")
        repo = repo.at(repo.root.parent / "linked")
    elif kind == "submodule":
        outer = repo.at(repo.root.parent / "outer")
        outer.git("init", "-q")
        outer.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", repo.root, "inner")
        assert outer.errors() == []
        repo = outer.at(outer.root / "inner")
    assert repo.errors() == []
    repo.workflow(step("all"))
    repo.git("add", "--all")
    assert repo.errors("--staged") == ["permission-expansion"]


def test_without_git(folder):
    folder.workflow(step())
    folder.ok("init", "--yes")
    assert folder.errors() == []
    folder.workflow(step("all"))
    assert folder.errors() == ["unapproved-revision"]
    assert "needs a git repository" in folder.wfgov("check", "--staged").err


def test_an_ignored_file_is_this_machines_business_only(governed):
    governed.write(".gitignore", "draft.rhai\n")
    governed.workflow(step("all"), "draft")
    assert governed.errors() == []
    assert governed.permissions("draft")["capabilities"] == EVERYTHING


def test_intent_to_add_is_not_committed(governed):
    governed.workflow(step("all"), "draft")
    governed.git("add", "--intent-to-add", "--all")
    assert governed.errors("--staged") == []


def test_a_sparse_checkout_hides_nothing(governed):
    governed.workflow(step("all"))
    governed.commit()
    governed.git("sparse-checkout", "set", "src")
    assert not (governed.root / PATH).exists()
    assert governed.errors("--base", "HEAD~") == ["permission-expansion"]


@pytest.mark.parametrize("path", [".grok/workflows/pipe.rhai", ".grok/agents/general-purpose.md"])
def test_a_pipe_is_reported_and_never_opened(governed, path):
    (governed.root / path).parent.mkdir(exist_ok=True)
    os.mkfifo(governed.root / path)
    assert "special-file" in governed.errors()


@pytest.mark.parametrize(
    "link", [".grok", ".grok/workflows", PATH, ".grok/agents", ".grok/agents/general-purpose.md"]
)
def test_a_symlink_at_any_step_fails(repo, link):
    repo.workflow(step())
    repo.write(".grok/agents/general-purpose.md", definition())
    repo.adopt()
    (repo.root / link).rename(repo.root / "real")
    (repo.root / link).symlink_to("../" * link.count("/") + "real")
    repo.git("add", "--all")
    assert "linked-file" in repo.errors()
    assert "linked-file" in repo.errors("--staged")


@pytest.mark.parametrize("target", [".claude", "/nowhere", "../outside"])
def test_a_link_that_loops_or_leaves_fails(governed, target):
    (governed.root / ".claude").symlink_to(target)
    governed.git("add", "--all")
    assert "linked-file" in governed.errors()
    assert "linked-file" in governed.errors("--staged")


def test_a_submodule_in_the_place_of_grok_fails(repo):
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},.grok")
    assert repo.errors("--staged") == ["linked-file"]


def test_the_last_change_of_some_files_is_the_one_that_git_names(repo):
    paths, chance = ["top", "a/one", "a/two", "a/b/:three", "c/fo\nur"], random.Random(0)
    for turn in range(4):
        for branch in ("main", "side") if turn else ("main",):
            if branch == "side":
                repo.branch("side")
            repo.write(chance.choice(paths), f"{turn} {branch}")
            repo.commit()
        if turn:
            repo.git("switch", "--quiet", "main")
            repo.git("merge", "--quiet", "--no-ff", "--no-edit", "side")
    git, head = Git(repo.root, repo.env), repo.git("rev-parse", "HEAD")
    for some in ([a, b] for a in paths for b in (*paths, "absent")):
        expected = git.log("-1", "--first-parent", head, "--", *some) or [None]
        assert [GitHistory(git, head).last_change(some)] == expected


def test_a_folder_in_other_letters_is_governed(governed):
    governed.write(".GROK/Workflows/other.rhai", script(step("all"), "other"))
    assert governed.errors() == ["permission-expansion"]
