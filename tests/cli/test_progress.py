"""Any command that is silent for long shows a bar: on a terminal, and never over a question."""

import os
import shlex
import shutil
import sys
import time

import pytest

from tests.support.scenario import step
from tests.support.screen import Screen

WFGOV = sys.executable, "-m", "wfgov"
ERASED = "\x1b[2K"
LONG = 2.5


@pytest.fixture
def stalled(governed):
    """Variables under which git waits, for as long as the file `stall` is in the home folder."""
    stall = shlex.quote(str(governed.write(governed.home / "stall", "")))
    wait = f"while [ -e {stall} ]; do sleep 0.05; done"
    git = governed.write("../slow/git", f'#!/bin/sh\n{wait}\nexec {shutil.which("git")} "$@"\n')
    git.chmod(0o755)
    return {"PATH": f"{git.parent.resolve()}{os.pathsep}{governed.env['PATH']}"}


@pytest.mark.parametrize("command", ["check --staged", "audit", "show"])
def test_a_slow_command_shows_a_bar_and_erases_it_before_its_result(governed, stalled, command):
    with Screen(governed, *WFGOV, *command.split(), env=stalled | {"NO_COLOR": "1"}) as screen:
        screen.wait_for("Working")
        (governed.home / "stall").unlink()
        assert screen.finish() == 0
    result = screen.text.rpartition("Working")[2].partition(ERASED)[2]
    assert governed.ok(*command.split()).out.split()[-1] in result


def test_the_bar_stays_out_of_piped_output(governed, stalled):
    line = f"{shlex.join(WFGOV)} list --format json | cat > ../listed"
    with Screen(governed, "sh", "-c", line, env=stalled) as screen:
        screen.wait_for("Working")
        (governed.home / "stall").unlink()
        assert screen.finish() == 0
    assert governed.read("../listed") == governed.ok("list", "--format", "json").out


def test_there_is_no_bar_without_a_terminal(governed, stalled):
    line = f'(sleep {LONG}; rm "$0") & {shlex.join(WFGOV)} list'
    env = stalled | {"FORCE_COLOR": "1", "TERM": "xterm"}
    done = governed.run("sh", "-c", line, governed.home / "stall", env=env)
    assert (done.code, done.err) == (0, "")


def test_no_bar_is_drawn_over_a_question(governed, stalled):
    governed.workflow(step("all"))
    with Screen(governed, *WFGOV, "sign", "review", "--key", governed.key("ana"), env=stalled) as s:
        s.wait_for("Working")
        (governed.home / "stall").unlink()
        s.wait_for("[y/N]: ")
        time.sleep(LONG)
        s.type("y\n")
        assert s.finish() == 0
    assert "[y/N]: y\r\n" in s.text
