"""`wfgov tighten` without `--to`: what recorded runs and receipts can take away."""

import shutil

import pytest

from tests.support.runs import lay_out
from tests.support.scenario import FIXTURES

NAME = "review-and-fix"
SAVED = f".grok/workflows/{NAME}.rhai"


def ran(repo, edit=lambda text: text):
    """A run in which the reviewers read and the step "fix" wrote, and all had every tool."""
    folder = lay_out(repo, "completed", NAME)
    text = edit(repo.read(SAVED).replace('"read-only"', '"all"').replace('"read-write"', '"all"'))
    repo.write(SAVED, text)
    repo.write(folder / "scripts/0000.rhai", text)
    return folder


def events_of_fix(repo):
    return next(x for x in repo.home.rglob("events.jsonl") if '"write"' in x.read_text())


def tightened(repo):
    result = repo.ok("tighten", NAME, "--format", "json").json
    return result, {x["id"]: x["reason"] or x["lost"] for x in result["steps"]}


def test_each_step_keeps_what_it_used(repo):
    ran(repo)
    result, steps = tightened(repo)
    assert steps == {"step": ["write", "execute", "mcp"], "fix": ["execute", "mcp"]}
    assert result["runs"] == 1
    assert "rests on 1 recorded run" in repo.ok("tighten", NAME, "--write").text
    assert '"read-only"' in repo.read(SAVED) and '"read-write"' in repo.read(SAVED)


def test_a_step_that_did_not_run_is_left_alone(repo):
    ran(
        repo,
        lambda x: x.replace(
            "complete(", 'if args.ship { agent("Ship", #{ label: "ship" }) }\ncomplete('
        ),
    )
    assert "no recorded run" in tightened(repo)[1]["ship"]


def test_a_row_of_a_table_that_did_not_run_keeps_its_step_as_it_is(repo):
    ran(repo, lambda x: x.replace('label: "fix"', 'label: if args.ship { "ship" } else { "fix" }'))
    assert 'as "ship"' in " ".join(map(str, tightened(repo)[1].values()))


def test_a_call_that_failed_still_keeps_its_tool(repo):
    ran(repo)
    file = events_of_fix(repo)
    file.write_text(file.read_text().replace('"success"', '"error"'))
    assert tightened(repo)[1]["fix"] == ["execute", "mcp"]


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: "",
        lambda text: text[: text.index('"tool_started"')],
        lambda text: text.replace('"write"', '"new_tool"'),
    ],
    ids=["empty", "cut short", "an unknown tool"],
)
def test_records_that_do_not_say_take_nothing(repo, damage):
    ran(repo)
    file = events_of_fix(repo)
    file.write_text(damage(file.read_text()))
    assert "do not say" in tightened(repo)[1]["fix"]


def test_a_tool_that_a_step_tried_and_lacked_is_not_given(repo):
    ran(repo, lambda x: x.replace('"all",\n    isolation', '"execute",\n    isolation'))
    repo.ok("tighten", NAME, "--write")
    assert '"execute"' in repo.read(SAVED) and '"read-write"' not in repo.read(SAVED)


def test_a_run_of_another_revision_takes_nothing(repo):
    ran(repo)
    repo.write(SAVED, repo.read(SAVED).replace("`Review", "`Rewrite"))
    result, _ = tightened(repo)
    assert (result["runs"], result["other_runs"], result["patch"]) == (0, 1, "")


def test_what_another_revision_used_is_kept(governed):
    folder = ran(governed)
    governed.sign("ana", NAME)
    governed.ok("receipt", "--sign", "--key", governed.key("ana"))
    for file in (governed.root / SAVED, folder / "scripts/0000.rhai"):
        governed.append(file, "// Edited\n")
    file = events_of_fix(governed)
    file.write_text(file.read_text().replace('"write"', '"grep"'))
    assert tightened(governed)[1]["fix"] == ["execute", "mcp"]


def test_steps_that_the_records_do_not_tell_apart_are_left_alone(repo):
    ran(repo, lambda x: x.replace('"Fix the findings"', "args.task"))
    steps = tightened(repo)[1]
    assert "a label of its own" in steps["fix"] and "write" not in steps["step"]


def test_a_signed_receipt_stands_for_the_run(governed):
    ran(governed)
    governed.sign("ana", NAME)
    governed.commit()
    governed.ok("receipt", "--sign", "--key", governed.key("ana"))
    both = tightened(governed)
    shutil.rmtree(governed.home / ".grok/sessions")
    assert tightened(governed) == both and both[0]["runs"] == 1 and both[0]["patch"]
    governed.append(SAVED, "// Edited\n")
    assert tightened(governed)[0]["patch"] == ""


def test_a_stored_receipt_still_says_what_was_tried(repo):
    """These files were written by wfgov 0.3.0. Never regenerate them."""
    shutil.copytree(FIXTURES / "formats/team-v1", repo.root, dirs_exist_ok=True)
    repo.commit()
    assert tightened(repo)[1] == {"step": ["write", "execute", "mcp"], "fix": ["execute", "mcp"]}
