"""A forked command, which most tests use, answers as one in a new Python does."""

import sys

import pytest

from tests.support import processes
from tests.support.answers import timeless
from tests.support.scenario import Result, step

LINES = (
    "list, show review, hash, diff, verify review, check --format json, policy show, audit, "
    "receipt, explain, sign review, revoke, eval, init, hook, completion bash, gate --host grok, "
    "--version, lsit"
).split(", ")


@pytest.mark.parametrize("line", LINES)
def test_a_fork_answers_as_a_new_process_does(governed, line):
    """The new process also shows that the command imports all that it needs."""
    governed.workflow(step("all", "Lösche alles."))
    command = [*processes.WFGOV, *line.split()]
    forked, fresh = (
        timeless(Result(start(command, governed.root, governed.env, "no JSON")))
        for start in (processes.forked, processes.fresh)
    )
    assert forked == fresh


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits all of a process's data")
def test_a_limit_on_memory_holds_for_that_command_alone(governed):
    # How a starved Python dies varies, so a stand-in for git notes the limit that it inherits.
    noted = governed.home / "limit"
    git = governed.write(governed.home / "bin/git", f'#!/bin/sh\nulimit -d > "{noted}"\nexit 1\n')
    git.chmod(0o755)
    env, limits = governed.env | {"PATH": str(git.parent)}, []
    for memory in (None, 1 << 30, None):
        processes.forked([*processes.WFGOV, "list"], governed.root, env, memory=memory)
        limits.append(noted.read_text().strip())
    assert limits[0] == limits[2] != limits[1] == str(1 << 20)
