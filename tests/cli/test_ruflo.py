"""The teams that Ruflo's two buses wrote, through the command line."""

import json
import os
import shutil

import pytest

from tests.support.scenario import EVERYTHING, FIXTURES

TEAM = ".claude-flow/teams/feature-x/team.json"
HOOK = ".grok/hooks/subagent-stop-team.json"
LAYOUTS = ["adr-320", "adr-402"]


def recorded(name="adr-402-registered"):
    return (FIXTURES / f"ruflo/{name}.json").read_text()


def approve(repo, name="adr-402-registered"):
    repo.policy()
    repo.write(TEAM, recorded(name))
    repo.sign("ana", "feature-x")
    repo.commit()


def edit(repo, path, value):
    holder = team = json.loads(repo.read(TEAM))
    *steps, key = path.split(".")
    for step in steps:
        holder = holder[step]
    holder[key] = value
    repo.write(TEAM, json.dumps(team, indent=2))


def hook(command):
    return json.dumps({"hooks": {"SubagentStop": [{"hooks": [{"command": command}]}]}})


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_team_has_one_digest_through_its_life(repo, layout):
    approve(repo, f"{layout}-registered")
    digest = repo.ok("hash").out
    for stage in ("in-progress", "shutdown"):
        repo.write(TEAM, recorded(f"{layout}-{stage}"))
        assert repo.ok("hash", "feature-x").out == repo.ok("hash", TEAM).out == digest
        repo.git("add", "--all")
        assert repo.check("--staged").rules(None) == []
        assert repo.errors() == []
        repo.ok("verify", "feature-x", TEAM)


def test_an_approval_holds_when_members_move_to_each_others_lines(repo):
    approve(repo)
    team = json.loads(recorded())
    edit(repo, "members", dict(reversed(team["members"].items())))
    repo.ok("verify")
    edit(repo, "members", dict(sorted(team["members"].items())))
    repo.ok("verify")


@pytest.mark.parametrize("layout", LAYOUTS)
def test_show_gives_what_is_enforced_and_what_is_advised(folder, layout):
    folder.write(TEAM, recorded(f"{layout}-registered"))
    (shown,) = folder.ok("show", "--format", "json").json["workflows"]
    grants, lines = shown["permissions"]["grants"], folder.read(TEAM).splitlines()
    assert [x["isolation"] for x in grants] == ["none", "worktree", "worktree", "none"]
    assert all(x["capabilities"] == EVERYTHING and x["exact"] for x in grants)
    assert all(f'"{x["label"]}": {{' in lines[x["line"] - 1] for x in grants)
    assert "only advice to architect and reviewer" in shown["notes"][0]
    assert "prompts are not stored" in shown["notes"][1]


@pytest.mark.parametrize(
    ("name", "warnings"),
    [
        ("adr-402-registered", "unenforced-read-only"),
        ("adr-320-registered", "refused-call unenforced-read-only"),
        ("adr-402-edge-cases", "parallel-writers unknown-member"),
        ("adr-320-edge-cases", "parallel-writers refused-call team-over-limit unknown-member"),
    ],
)
def test_rules(repo, name, warnings):
    approve(repo, name)
    assert repo.check().rules(None) == repo.check().rules("warning") == warnings.split()


@pytest.mark.parametrize(
    ("path", "value", "rule"),
    [
        ("members.tester.spawn.grok.spawn.isolation", "none", "permission-expansion"),
        ("members.tester.spawn.grok.spawn.isolation", ["worktree"], "permission-expansion"),
        ("members.tester.spawn.grok.spawn.cwd", "/srv", "permission-expansion"),
        ("members.tester.spawn.codex", {}, "permission-expansion"),
        ("members.tester.spawn", 7, "permission-expansion"),
        ("members.reviewer.spawn.grok.advisory.capability_mode", "all", "permission-expansion"),
        ("members.status", None, "permission-expansion"),
        ("maxAgents", 9, "permission-expansion"),
        ("maxAgents", "many", "permission-expansion"),
        ("host", "other", "permission-expansion"),
        ("plan.steps", [{"agent": "tester"}] * 2, "permission-expansion"),
        ("maxAgents", 4, "unapproved-revision"),
        ("plan", [1], "unapproved-revision"),
        ("members.tester.model", "other", "unapproved-revision"),
        ("members.tester.prompt", "A key of a later release.", "unapproved-revision"),
        ("members", [], "unloadable-workflow"),
    ],
)
def test_a_change_of_shape_needs_approval(repo, path, value, rule):
    approve(repo)
    edit(repo, path, value)
    assert repo.errors() == [rule]


@pytest.mark.parametrize("path", ["scripts/grok-team-bus.mjs", ".grok/agents/ruflo-coder.md", HOOK])
def test_the_committed_files_are_part_of_the_revision(repo, path):
    approve(repo)
    repo.write(path, "{}")
    assert repo.errors() == ["unapproved-revision"]


def test_the_hook_is_a_host_process_with_its_command_in_the_diff(repo):
    repo.write(HOOK, hook("node scripts/grok-subagent-stop-hook.mjs"))
    approve(repo)
    permissions = repo.permissions("feature-x")
    assert ("host-process" in permissions["capabilities"], permissions["max_calls"]) == (True, 8)
    repo.write(HOOK, hook("make deploy"))
    assert repo.errors() == ["permission-expansion", "setup-expansion"]
    assert "make deploy" in repo.ok("diff").out
    assert "make deploy" in repo.sign("ana", "feature-x").out.split("since the last")[1]


def test_each_change_to_a_hook_past_the_limits_is_an_expansion(repo):
    padding = " " * (4 << 20)
    repo.write(HOOK, hook("make test") + padding)
    approve(repo)
    repo.write(HOOK, hook("make deploy") + padding)
    assert repo.errors() == ["permission-expansion", "setup-expansion", "unloadable-workflow"]


def test_ignored_state_can_be_approved_and_fails_no_commit(governed):
    repo = governed
    repo.write(".gitignore", ".claude-flow/\n")
    repo.write(TEAM, recorded())
    assert "feature-x" in repo.ok("list").out
    assert "architect" in repo.ok("show", "feature-x").out
    assert repo.wfgov("verify", "feature-x").code == 1
    assert repo.check().rules(None) == []
    repo.sign("ana", "feature-x")
    repo.git("add", "--all")
    assert repo.check("--staged").rules(None) == []
    repo.commit()
    repo.write(TEAM, recorded("adr-402-shutdown"))
    repo.ok("verify", "feature-x", TEAM)
    repo.ok("hash", "ruflo:feature-x")
    repo.revoke("feature-x")
    assert repo.wfgov("verify", "feature-x", "--format", "json").rules() == ["revoked-revision"]
    (repo.root / TEAM).unlink()
    os.mkfifo(repo.root / TEAM)
    repo.write(".claude-flow/config.yaml", "")
    repo.git("add", "--force", ".claude-flow/config.yaml")
    assert repo.check().rules(None) == []
    assert repo.wfgov("verify", "feature-x", "--format", "json").rules() == ["special-file"]


def test_each_root_has_its_own_teams(repo):
    approve(repo)
    repo.write(f"pkg/{TEAM}", recorded("adr-402-edge-cases"))
    assert repo.errors() == ["permission-expansion"]
    repo.ok("verify", "feature-x")
    assert repo.wfgov("verify", "feature-x", cwd="pkg").code == 1
    repo.ok("verify", "feature-x", cwd="pkg", env={"GROK_WORKSPACE_ROOT": str(repo.root)})


@pytest.mark.parametrize("content", ["\ufeff{}", "", "[]"], ids=range(3))
def test_a_file_that_cannot_be_read_is_an_error(repo, content):
    repo.write(TEAM, content)
    assert repo.errors() == ["unloadable-workflow"]


@pytest.mark.parametrize("link", [".claude-flow", ".claude-flow/teams/feature-x", TEAM])
def test_links_are_refused(repo, link):
    approve(repo)
    (repo.root / link).rename(repo.root / "moved")
    (repo.root / link).symlink_to(os.path.relpath(repo.root / "moved", (repo.root / link).parent))
    repo.git("add", "--all")
    assert repo.errors() == repo.errors("--staged") == ["linked-file"]
    assert repo.wfgov("verify", "feature-x").code == 1


def test_one_word_widens_the_example(repo):
    shutil.copytree(FIXTURES / "examples/ruflo", repo.root, dirs_exist_ok=True)
    repo.policy()
    repo.sign()
    repo.commit()
    path = ".claude-flow/teams/review/team.json"
    repo.write(path, repo.read(path).replace("worktree", "none"))
    (finding,) = (x for x in repo.check().json["findings"] if x["severity"] == "error")
    assert finding["message"] == 'agent "tester" now runs in the main work tree'
    assert "isolation" in repo.read(path).splitlines()[finding["line"] - 1]
