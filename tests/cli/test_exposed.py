"""The rule on outside text that reaches a step which can act."""

import pytest

from tests.support.scenario import step
from tests.support.taskflows import phase, save, script

TRIAGE = phase("triage", "scout", task="Read the open issues.", cwd="worktree")


def taking(name, source, agent="executor", **more):
    return phase(name, agent, task=f"Fix this: {{steps.{source}.output}}", **more)


def exposed(repo):
    repo.policy()
    return [x for x in repo.check().json["findings"] if x["rule"] == "exposed-step"]


def test_one_cause_gives_one_finding_with_its_path(repo):
    plan = taking("plan", "triage", "critic")
    save(repo, TRIAGE, plan, taking("fix", "plan"), taking("ship", "fix"), phase("x", "executor"))
    (found,) = exposed(repo)
    assert (
        found["message"] == "triage reads issues → plan → fix runs commands in the main work tree"
    )
    assert found["severity"] == "warning"
    assert found["notes"] == [
        'triage is told "Read the open issues"',
        "it also reaches ship",
        "give fix a worktree of its own, or keep that answer out of its prompt",
    ]


def test_readers_that_feed_one_step_share_a_finding(repo):
    fix = phase("fix", "executor", task="{previous.output}", dependsOn=["triage", "more"])
    save(repo, TRIAGE, {**TRIAGE, "id": "more"}, fix)
    (found,) = exposed(repo)
    assert "outside text is also read by more" in found["notes"]


@pytest.mark.parametrize(
    "then",
    [
        taking("fix", "triage", cwd="worktree"),
        taking("fix", "triage", "critic"),
        phase("fix", "executor", dependsOn=["triage"]),
    ],
)
def test_text_that_reaches_no_power_in_the_main_tree_is_no_finding(repo, then):
    save(repo, TRIAGE, then)
    assert exposed(repo) == []


@pytest.mark.parametrize("run", ["gh issue list", ["gh", "issue", "view", "{args.n}"]])
def test_a_command_fetches_text_but_does_not_obey_it(repo, run):
    save(repo, script(run))
    assert exposed(repo) == []
    save(repo, script(run), taking("fix", "build"))
    assert exposed(repo)[0]["message"].startswith("build reads issues → fix runs")


@pytest.mark.parametrize(
    ("prompt", "what"),
    [
        ("Run gh issue view 4.", "issues"),
        ("Address the review comments.", "comments"),
        ("Run gh api repos/a/b/pulls/1/comments.", "comments"),
        ("Run gh pr list --json number,title.", "pull requests"),
        ("Use WebSearch for prior art.", "web pages"),
        ("Run gh pr view --json state,url.", None),
        ("Run gh issue create.", None),
        ("Do not search the web.", None),
        ("Read the code, and list the issues and comments in it.", None),
        ("Fetch http://localhost:3000.", None),
    ],
)
def test_what_counts_as_reading_outside_text(repo, prompt, what):
    repo.workflow(step("all", prompt))
    expected = [f"reviewer reads {what} and runs commands in the main work tree"]
    assert [x["message"] for x in exposed(repo)] == (expected if what else [])


def test_the_suggested_command_ends_the_finding(repo):
    repo.workflow(step("all", "Search the web for advisories."))
    command = exposed(repo)[0]["notes"][-1].partition("run: wfgov ")[2]
    assert command == "tighten review --step reviewer --to read-only"
    repo.ok(*command.split(), "--write")
    assert exposed(repo) == []


def test_a_step_that_is_told_to_act_is_not_told_to_give_up_its_tools(repo):
    repo.workflow(step("all", "Search the web for advisories. Post them to the tracker."))
    assert "worktree" in exposed(repo)[0]["notes"][-1]


def test_a_step_in_a_helper_is_found_by_its_call(repo):
    repo.workflow(
        'fn ask(name, text) { agent(text, #{ label: name, capability_mode: "all" }) }\n'
        'ask("lint", "Run the linter.");\n'
        'ask("triage", "Summarise the open issues.");'
    )
    (found,) = exposed(repo)
    assert found["line"] == 2
    assert "triage is started from line 4" in found["notes"]


def test_a_step_that_reads_through_its_shell_is_not_told_to_give_it_up(repo):
    repo.workflow(step("all", "Summarise the open issues."))
    assert "worktree" in exposed(repo)[0]["notes"][-1]
