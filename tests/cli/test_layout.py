"""What rich lays out: a workflow's text stays text, and nothing is cut off."""

import json
import re
import sys

import pytest
from rich.cells import cell_len

from tests.support.scenario import step
from tests.support.screen import Screen

MARKUP = "[red]a[/] :smile: [link=b]c"


def squeezed(text):
    """Without what folding puts between the parts of a word."""
    return re.sub(r"[\s│·]", "", text)


def flow(repo, name):
    phases = [{"id": "a", "type": "agent", "task": "Do"}]
    repo.write(".pi/taskflows/flow.json", json.dumps({"name": name, "phases": phases}))


def test_a_narrow_terminal_loses_no_risk_of_the_setup(repo):
    allowed = {"permissions": {"allow": ["Bash(python:*)"], "additionalDirectories": ["../x"]}}
    repo.write(".claude/settings.json", json.dumps(allowed))
    wide, narrow = (repo.ok("show", "--setup", env={"COLUMNS": x}).out for x in ("200", "30"))
    assert "any command" in wide
    assert squeezed(narrow) == squeezed(wide)
    assert max(map(cell_len, narrow.splitlines())) <= 30


def test_markup_is_shown_as_it_is_written(repo):
    repo.workflow(step("execute", "Review", MARKUP))
    flow(repo, MARKUP)
    for command, times in ("list", 1), ("show", 2), ("diff", 2):
        assert repo.ok(command).out.count(MARKUP) >= times


@pytest.mark.parametrize("columns", [30, 47, 80])
def test_long_and_wide_words_are_folded_whole(repo, columns):
    name = "名前" * 20 + "x" * 50
    flow(repo, name)
    repo.workflow(step())
    repo.commit()
    repo.workflow(step("execute", "y" * 300, "検査" * 20, f' model: "{"z" * 90}",'))
    for command, wanted in ("list", name), ("show", "z" * 90), ("diff", "y" * 300):
        out = repo.ok(command, env={"COLUMNS": str(columns)}).out
        assert max(map(cell_len, out.splitlines())) <= columns
        assert wanted in squeezed(out)


def test_no_line_starts_a_runners_command(repo):
    flow(repo, "::error::x")
    repo.workflow(step())
    repo.commit()
    repo.workflow(step(prompt="::error::y " * 30))
    for command in ("list", "show", "diff", "audit"):
        out = repo.ok(command, env={"COLUMNS": "40"}).out
        assert "::error::" in out
        assert not re.search(r"^\s*::", out, re.M), out


def test_a_pipe_gets_whole_lines_and_no_padding(governed):
    prompt = " ".join(f"word{n}" for n in range(200))
    governed.workflow(step(prompt=prompt))
    assert prompt in governed.ok("diff", env={"TERM": "dumb"}).out
    for line in ("list", "show", "diff", "explain", "explain no-mode"):
        assert " \n" not in governed.ok(*line.split()).out


def test_a_word_diff_is_coloured(repo):
    repo.workflow(step(prompt="Read the old notes now"))
    repo.commit()
    repo.workflow(step(prompt="Read the new files now"))
    out = repo.ok("diff", env={"FORCE_COLOR": "1"}).out
    assert "the \x1b[31m[-old notes-]\x1b[0m \x1b[32m{+new files+}\x1b[0m now" in out


def test_a_rules_page_has_no_fences_and_its_examples_can_be_pasted(folder):
    out = folder.ok("explain", "name-differs", env={"COLUMNS": "40"}).out
    assert "`" not in out
    assert "\nmv .claude/workflows/notes.js .claude/workflows/deploy.js\n" in out


_WORK = """
import sys
from wfgov.report.progress import Progress, say
with Progress("never shown"), Progress("[red]a[/] \\x1b]0;b\\x07") as bar:
    assert "rich" not in sys.modules
    bar.update(1, 3)
    say("[bold]kept")
print("loaded" if "rich" in sys.modules else "not loaded")
"""


def test_progress_is_for_terminals(folder):
    piped = folder.run(sys.executable, "-c", _WORK, env={"FORCE_COLOR": "1"})
    assert (piped.out, piped.err) == ("not loaded\n", "[bold]kept\n")
    with Screen(folder, sys.executable, "-c", _WORK) as screen:
        assert screen.finish() == 0
    assert all(x in screen.text for x in ("[red]a[/] \\u{1b}", "1 of 3", "[bold]kept"))
    assert "never shown" not in screen.text
    assert "\x1b[2K" in screen.text.rpartition("1 of 3")[2], "the bar is erased"
