"""Looking at a repository runs nothing from it, in this process or in a worker."""

import os
import pty
import re
import subprocess
import sys
from contextlib import suppress

import pytest

from tests.support.answers import timeless
from tests.support.scenario import script, step

PATH = ".grok/workflows/review.rhai"
_KEYS = (
    "core.fsmonitor core.pager core.alternateRefsCommand diff.external diff.x.command "
    "diff.x.textconv filter.x.clean filter.x.smudge filter.y.process merge.x.driver gpg.program"
).split()
_HOOKS = (
    "post-index-change reference-transaction post-checkout post-merge pre-auto-gc "
    "fsmonitor-watchman"
).split()
# As the installed command starts: with its own folder on the path, and not the current one.
_EAGER = """
from wfgov.support import parallel
from wfgov.__main__ import main

parallel._SAMPLE, parallel._SHARE, parallel.cores = 0, 1e-9, lambda: 2
if __name__ == "__main__":
    main()
else:
    open(__file__ + ".worker", "w").close()
    {in_worker}
"""


def test_nothing_that_git_is_told_to_run_is_run(governed):
    marker = governed.root.parent / "ran"
    governed.write(".gitattributes", "* filter=x diff=x merge=x\n*.txt filter=y\n")
    governed.write("a.txt", "A")
    governed.workflow(f"// One\n\n\n\n{step()}\n\n\n\n// Two")
    governed.commit()
    for branch, old in (("change", "// One"), ("main", "// Two")):
        governed.branch(branch)
        governed.write(PATH, governed.read(PATH).replace(old, "// Edited"))
        governed.commit()
    governed.git("switch", "--quiet", "change")
    governed.write("a.txt", "B")
    governed.write("new.txt", "C")
    governed.write(PATH, governed.read(PATH).replace("read-only", "all"))
    program = governed.write("../program", f'#!/bin/sh\necho "$0 $*" >> {marker}\nexit 1\n')
    program.chmod(0o755)
    for hook in _HOOKS:
        (governed.root / ".git/hooks").mkdir(exist_ok=True)
        (governed.root / ".git/hooks" / hook).symlink_to(program)
    for key in _KEYS:
        governed.git("config", key, program)
    governed.git("config", "log.showSignature", "true")
    for command in (
        *("check", "check --staged", "check --base main", "check --base main --head change"),
        *("diff", "diff main change", "show", "list", "hash", "verify", "audit"),
    ):
        assert governed.wfgov(*command.split()).code in (0, 1), command
        assert not marker.exists(), (command, marker.read_text())
    governed.run("git", "diff")
    assert marker.exists()


@pytest.fixture
def crowded(repo):
    """Scripts enough to share out, among modules that a Python started here would import."""
    for number in range(6):
        repo.workflow(step(["read-only", "all"][number % 2], f"Task {number}"), f"w{number}")
    repo.write(".grok/workflows/broken.rhai", script("agent(", "broken"))
    for name in ("wfgov/__init__", "multiprocessing/__init__", "json", "signal", "sitecustomize"):
        repo.write(f"{name}.py", f"open({str(repo.home / 'ran')!r}, 'w')\n")
    repo.commit()
    repo.workflow(step("all", "Task 0"), "w0")
    return repo


def eager(repo, in_worker=""):
    """A command that shares out even the shortest analysis, and its empty cache."""
    file = repo.write("../eager.py", _EAGER.format(in_worker=in_worker))
    return (sys.executable, file), {"XDG_CACHE_HOME": str(repo.home / "empty")}


@pytest.mark.parametrize("command", ["check", "diff", "show", "audit", "audit . ./"])
def test_workers_give_the_same_answers_and_import_nothing_from_the_repository(crowded, command):
    start, env = eager(crowded)
    shared, alone = crowded.run(*start, *command.split(), env=env), crowded.wfgov(*command.split())
    assert timeless(shared)[:2] == timeless(alone)[:2]
    assert (crowded.root / "../eager.py.worker").exists()
    assert not (crowded.home / "ran").exists()


def test_the_work_of_a_worker_that_dies_is_done_all_the_same(crowded):
    start, env = eager(crowded, "import os; os._exit(1)")
    assert repr(crowded.run(*start, "show", env=env)) == repr(crowded.wfgov("show"))
    assert (crowded.root / "../eager.py.worker").exists()


def test_a_terminal_shows_progress_and_is_left_clean(crowded):
    (start, env), (screen, terminal), shown = eager(crowded), pty.openpty(), b""
    subprocess.run(
        [*start, "list"],
        cwd=crowded.root,
        env=crowded.env | env,
        stdout=subprocess.DEVNULL,
        stderr=terminal,
        check=True,
    )
    os.close(terminal)
    with suppress(OSError), open(screen, "rb", 0) as stream:
        while part := stream.read(4096):
            shown += part
    assert re.search(rb"Analysing.*[1-6] of 7", shown)
    # The cursor is back, and the bar's line is erased.
    after = shown.rpartition(b"of 7")[2]
    assert b"\x1b[?25h" in after and b"\x1b[2K" in after
