"""What --help says, and when there is colour."""

import re
import sys

import pytest
from click.testing import CliRunner

from tests.support import command_lines
from tests.support.scenario import step
from tests.support.screen import Screen
from wfgov.cli.examples import EXAMPLES
from wfgov.cli.root import cli

COMMANDS = dict(command_lines.commands())


@pytest.mark.parametrize("names", COMMANDS, ids=" ".join)
def test_help_ends_with_valid_examples(names):
    result = CliRunner().invoke(cli, [*names, "--help"], catch_exceptions=False)
    above, examples = result.output.split("\nExamples:\n")
    assert "\n  wfgov " not in above, "examples belong in wfgov/cli/examples.py"
    lines = command_lines.found_in(examples)
    assert len(lines) == len(examples.replace("\\\n", "").splitlines()) > 0
    assert command_lines.faults(lines) == []
    assert all(tuple(x[: len(names)]) == names for x in lines)
    assert max(map(len, examples.splitlines())) <= 80


def test_no_examples_outlive_their_command():
    assert EXAMPLES.keys() == {" ".join(x) for x in COMMANDS}


@pytest.mark.parametrize(
    "line",
    ["chek", "policy shwo", "check --stage", "list --format xml", "revoke review", "list extra"],
)
def test_an_invalid_example_would_be_noticed(line):
    assert len(command_lines.faults(command_lines.found_in(f"true && wfgov {line}  # why"))) == 1


def test_a_group_shows_examples_and_whole_summaries(folder):
    for result in (folder.wfgov(), folder.wfgov("policy")):
        listed, _ = result.text.split("Options:")[1].split("Examples:")
        assert "..." not in listed


def test_help_lists_each_command_once_under_a_task(folder):
    sections = dict(re.findall(r"^(\w.*):\n((?:  .*\n)+)", folder.ok("--help").out, re.M))
    del sections["Options"], sections["Examples"]
    listed = {task: re.findall(r"^  (\w+)", rows, re.M) for task, rows in sections.items()}
    assert listed["Review a change"] == ["diff", "check", "sign"]
    names = sorted(name for names in listed.values() for name in names)
    assert names == sorted(x for x in EXAMPLES if x and " " not in x)


def test_a_misspelt_command_gets_a_suggestion(folder):
    result = folder.wfgov("chek")
    assert (result.code, "Did you mean 'check'?" in result.err) == (2, True)


def on_terminal(repo, line, **env):
    with Screen(repo, sys.executable, "-m", "wfgov", *line.split(), env=env) as screen:
        screen.finish()
        return screen.text


@pytest.mark.parametrize(
    "line",
    ["list", "show", "diff", "check", "verify", "audit", "explain", "show missing", "sign review"],
)
def test_colour_is_for_terminals_without_no_color(governed, line):
    governed.env["WFGOV_KEY"] = str(governed.key("bo"))
    governed.workflow(step("execute", "Fix the change."))
    runs = [
        lambda: governed.wfgov(*line.split()).text,
        lambda: on_terminal(governed, line, NO_COLOR="1"),
        lambda: on_terminal(governed, line, NO_COLOR=""),
    ]
    for run, coloured in zip(runs, (False, False, True), strict=True):
        text = run()
        assert text
        assert ("\x1b" in text) == coloured, text
        governed.git("clean", "--force", "--quiet")


def test_a_dumb_terminal_gets_no_colour(folder):
    assert "\x1b" not in on_terminal(folder, "explain", TERM="dumb")
