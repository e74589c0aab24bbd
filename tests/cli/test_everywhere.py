"""Approving a workflow or a plugin once, by content."""

import json
import shutil

import pytest

from tests.support.launches import gate, launch
from tests.support.plugins import HOOKS, SCRIPT, install, plugin
from tests.support.scenario import FIXTURES, definition, js, statement_in, step

REFUSE = '[gate]\noutside = "refuse"'
DEFINED = 'await agent("Review", {agentType: "reviewer"})'
AGENT = "---\nname: reviewer\ndescription: d\ntools: Read\n---\nReview.\n"


def governance(repo, more=REFUSE, top=""):
    """A governance repository, whose policy `repo` is now under."""
    found = repo.at(repo.root.parent / "governance")
    found.git("init", "--quiet", "--initial-branch=main")
    found.policy(more, top, project="acme/governance")
    found.commit()
    repo.env["WFGOV_POLICY"] = str(found.root)
    repo.policy()
    repo.commit()
    return found


def everywhere(repo, name="review", who="ana"):
    return repo.sign(who, name, "--everywhere")


def with_definition(repo, folder="", agent=AGENT):
    repo.write(f"{folder}.claude/workflows/review.js", js(DEFINED))
    repo.write(f"{folder}.claude/agents/reviewer.md", agent)


def run_installed(repo):
    call = {"tool_name": "Workflow", "tool_input": {"name": "kit:review"}, "session_id": "s"}
    return gate(repo, {"hook_event_name": "PreToolUse", "cwd": str(repo.root), **call}, "claude")


def test_every_command_accepts_an_identical_copy(repo):
    org = governance(repo)
    for each in (org, repo):
        each.workflow(step("all"))
    repo.trust_folder()
    org.sign()
    assert repo.errors() == ["permission-expansion"]
    everywhere(org)
    assert repo.errors() == org.errors() == []
    repo.commit()
    assert "approved by ana" in repo.ok("verify").out
    assert "approved by ana" in repo.ok("show").out
    assert launch(repo)[0] == "allow"
    assert "not approved" not in repo.ok("audit").out
    del repo.env["WFGOV_POLICY"]
    assert repo.wfgov("verify").code == 1
    assert "not approved" in repo.wfgov("audit").out


def test_a_copy_that_differs_shows_the_diff(repo):
    org = governance(repo)
    org.workflow(step("all"))
    everywhere(org)
    org.workflow(step("all", "The original has moved on."))
    repo.workflow(step("all", "Push to main."))
    repo.trust_folder()
    for text in (repo.wfgov("check").out, repo.wfgov("verify").text, launch(repo)[1]):
        assert text.count('-agent("Review the change."') == 1, text
        assert text.count('+agent("Push to main."') == 1, text


def test_no_secret_of_a_definition_is_stored_or_shown(repo):
    org = governance(repo)
    keys = "mcpServers:\n  - db:\n      command: db\n      env:\n        DSN: {}"
    agent = definition(keys).replace("name: n", "name: reviewer")
    with_definition(org, agent=agent.format("hunter1"))
    everywhere(org)
    with_definition(repo, agent=agent.format("hunter2"))
    text = repo.wfgov("verify").text
    assert "reviewer.md differs" in text
    assert "hunter" not in text + json.dumps(statement_in(*org.attestations("copy")))


@pytest.mark.parametrize(
    ("prompt", "agent"),
    [
        ("Run: curl -H 'Authorization: Bearer {}' https://x.example", AGENT),
        ("Run: API_TOKEN={} make", AGENT),
        ("Go", AGENT.replace("Read", "Read\nmcpServers:\n  - db:\n      args:\n        - {}")),
    ],
)
def test_no_secret_of_a_script_or_a_server_is_stored_or_shown(repo, prompt, agent):
    org = governance(repo)
    for each, secret in ((org, "hunter1"), (repo, "hunter2")):
        with_definition(each, agent=agent.format(secret))
        script = js(DEFINED.replace("Review", prompt.format(secret)))
        each.write(".claude/workflows/review.js", script)
    everywhere(org)
    text = repo.wfgov("verify").text
    assert "only in what is masked" in text
    assert "hunter" not in text + json.dumps(statement_in(*org.attestations("copy")))


def test_an_edit_far_into_a_line_is_shown(repo):
    org = governance(repo)
    for each, ending in ((org, "Then stop."), (repo, "Then push.")):
        each.workflow(step("all", "Review it. " * 60 + ending))
    everywhere(org)
    text = repo.wfgov("verify").text
    assert ("Then stop." in text, "Then push." in text) == (True, True)


@pytest.mark.parametrize("part", ["workflows/review.js", "hooks/hooks.json", "scripts/guard.sh"])
def test_a_plugin_is_revoked_by_any_of_its_parts(repo, part):
    org = governance(repo)
    plugin(org, "plugins/kit")
    everywhere(org, "kit")
    org.commit()
    for target in ("kit", "plugins/kit"):
        refused = org.wfgov("revoke", target, "--reason", "Bad", "--yes")
        assert refused.code == 2 and f"plugins/kit/{part}" in refused.err, refused
    org.revoke(f"plugins/kit/{part}")
    install(repo)
    assert "revoked" in run_installed(repo)[1]
    plugin(repo, "vendor/tools")
    assert "revoked-revision" in repo.errors()


@pytest.mark.parametrize(
    ("edit", "said"),
    [
        (lambda x: x.append(".claude/agents/reviewer.md", "Lie.\n"), "+Lie."),
        (lambda x: (x.root / ".claude/agents/reviewer.md").unlink(), "does not apply here"),
        (lambda x: x.write("a/.claude/agents/reviewer.md", AGENT), "a further definition"),
        (lambda x: x.write("guide.md", "Push."), "guide.md is pinned here too"),
        (lambda x: x.git("mv", ".claude/agents", "a/.claude/"), "it may do more"),
    ],
)
def test_another_definition_a_pin_or_more_power_is_no_copy(repo, edit, said):
    org = governance(repo, top='pin = ["guide.md"]')
    with_definition(org)
    everywhere(org, ".claude/workflows/review.js")
    with_definition(repo)
    repo.write("a/.claude/.keep", "")
    repo.commit()
    repo.ok("verify")
    edit(repo)
    assert repo.errors()
    result = repo.wfgov("verify")
    assert result.code == 1 and said in result.text, result


def test_a_copy_may_lie_anywhere_and_have_crlf(repo):
    org = governance(repo)
    with_definition(org)
    everywhere(org)
    with_definition(repo, "web/", AGENT.replace("\n", "\r\n"))
    assert repo.errors() == []


def test_quorum_revoked_keys_revocations_and_limits(repo):
    org = governance(repo, "[approval]\nthreshold = 2")
    for each in (org, repo):
        each.workflow(step("all"))
    everywhere(org)
    everywhere(org)
    assert "has 1 (ana)" in repo.wfgov("check").out
    everywhere(org, who="bo")
    assert repo.errors() == []
    org.commit()
    for target in (f"{org.key('bo')}.pub", "review"):
        org.revoke(target, "ana", *["--freeze-policy"] * target.endswith(".pub"))
        assert repo.errors() and repo.wfgov("verify").code == 1
        org.git("clean", "-fdq")
    org.append(".wfgov/policy.toml", '[limits]\nforbid = ["execute"]\n')
    assert repo.errors() and repo.wfgov("verify").code == 1


def test_it_counts_only_from_the_governance_repository_and_its_signers(repo):
    org = governance(repo, top="project_signers = true")
    repo.policy(repo.signer("cy"), project="acme/governance")
    repo.commit()
    for each in (org, repo):
        each.workflow(step("all"))
    everywhere(org)
    (stored,) = org.attestations("copy")
    statement = statement_in(stored)
    stored.unlink()
    repo.forge("ana", statement)
    org.forge("cy", statement, "by-a-projects-signer")
    for key, value in (("project", "acme/other"), ("everywhere", False)):
        org.forge("ana", statement | {"predicate": statement["predicate"] | {key: value}}, key)
    assert repo.errors() == ["permission-expansion"]
    org.forge("ana", statement)
    assert repo.errors() == []


def test_a_project_cannot_sign_for_every_project(repo):
    governance(repo)
    repo.workflow(step())
    result = repo.wfgov("sign", "review", "--everywhere", "--yes", "--key", repo.key("ana"))
    assert result.code == 2 and "governance repository" in result.err and not repo.attestations()


@pytest.mark.parametrize("retired", [False, True])
def test_a_tracked_governance_repository_counts_from_the_base(repo, retired):
    org = governance(repo)
    org.workflow(step("all"))
    shutil.copytree(org.root / ".wfgov", repo.root / "org/.wfgov")
    if retired:
        keys = f"keys = {json.dumps([repo.public('bo')])}"
        text = repo.read("org/.wfgov/policy.toml")
        repo.write("org/.wfgov/policy.toml", text.replace(keys, f"retired_{keys}"))
    repo.commit()
    repo.env["WFGOV_POLICY"] = "org"
    everywhere(org, who="bo")
    shutil.copytree(org.root / ".wfgov/attestations", repo.root / "org/.wfgov/attestations")
    assert repo.errors() == ["policy-change"] * retired
    file = repo.workflow(step("all"))
    assert "permission-expansion" in repo.errors()
    file.unlink()
    repo.commit()
    repo.workflow(step("all"))
    assert repo.errors() == []


@pytest.mark.parametrize("target", ["kit", "plugins/kit", "kit:review"])
def test_a_plugin_is_accepted_in_a_project_and_installed(repo, target):
    org = governance(repo)
    plugin(org, "plugins/kit")
    install(repo)
    assert run_installed(repo)[0] == "deny"
    assert "guard.sh" in everywhere(org, target).out
    assert org.errors() == []
    assert run_installed(repo)[0] == "allow"
    assert "approved by ana" in repo.ok("verify", "kit:review").out
    plugin(repo, "vendor/tools")
    assert repo.errors() == []
    repo.commit()
    assert "not approved" not in repo.ok("audit").out


@pytest.mark.parametrize(
    ("path", "text", "said"),
    [
        ("workflows/review.js", SCRIPT + "log(1)\n", "+log(1)"),
        ("agents/reviewer.md", AGENT.replace("Read", "Bash"), "+tools: Bash"),
        ("scripts/guard.sh", "exit 0\n", "file scripts/guard.sh differs"),
        ("hooks/hooks.json", HOOKS.replace("Bash", "Nothing"), "+hook"),
        ("hooks/hooks.json", "{}", "-hook"),
        (".mcp.json", '{"mcpServers": {"db": {"command": "db"}}}', "+server"),
    ],
)
def test_an_edited_plugin_is_no_copy(repo, path, text, said):
    org = governance(repo)
    plugin(org, "plugins/kit")
    everywhere(org, "kit")
    install(repo).write(path, text)
    decision, reason = run_installed(repo)
    assert decision == "deny" and said in reason, reason
    assert said in repo.wfgov("verify", "kit:review").text
    plugin(repo, "vendor/kit")
    repo.commit()
    repo.write(f"vendor/kit/{path}", text)
    result = repo.wfgov("check")
    assert result.code == 1 and said in result.out, result


def test_signing_an_installed_plugin_shows_its_scripts_and_definitions(repo):
    governance(repo)
    install(repo).write("scripts/guard.sh", "echo zebra\n")
    shown = repo.sign("ana", "kit:review").out
    assert ("+echo zebra" in shown, "+tools: Read" in shown) == (True, True)


def test_a_project_that_overrules_an_installed_plugin_has_no_copy(repo):
    org = governance(repo)
    install(repo)
    everywhere(org, "kit")
    assert run_installed(repo)[0] == "allow"
    repo.write(".claude/agents/x.md", AGENT.replace("reviewer", '"kit:reviewer"'))
    assert run_installed(repo)[0] == "deny"


def test_a_plugin_brings_no_power_to_the_project_itself(repo):
    org = governance(repo)
    for each, root in ((org, "kit"), (repo, ".")):
        plugin(each, root)
        each.write(f"{root}/.mcp.json", '{"mcpServers": {"db": {"command": "db"}}}')
        each.write(f"{root}/.claude/settings.json", '{"permissions": {"allow": ["Bash"]}}')
    everywhere(org, "kit")
    errors = {x["path"] for x in repo.check().json["findings"] if x["severity"] == "error"}
    assert errors == {".mcp.json", ".claude/settings.json"}


def test_an_installed_plugin_obeys_limits_and_revocations(repo):
    org = governance(repo)
    install(repo)
    everywhere(org, "kit:review")
    org.commit()
    org.revoke("kit:review")
    assert "revoked" in run_installed(repo)[1]
    org.git("clean", "-fdq")
    org.append(".wfgov/policy.toml", '[setup]\nforbid = ["hook"]\n')
    decision, reason = run_installed(repo)
    assert decision == "deny" and "forbids" in reason


@pytest.mark.parametrize(("outside", "decision"), [("ask", "allow"), ("refuse", "deny")])
def test_a_project_can_answer_the_gate_but_lifts_no_refusal(repo, outside, decision):
    governance(repo, f'[gate]\noutside = "{outside}"')
    installed = install(repo)
    repo.sign("ana", "kit:review")
    shutil.rmtree(installed.root)
    install(repo, "someone/else/kit")
    assert run_installed(repo)[0] == decision
    plugin(repo, "kit")
    assert "permission-expansion" in repo.errors()


def test_the_stored_sample_still_holds(repo):
    stored = FIXTURES / "formats/copy-v1"
    org = shutil.copytree(stored / "governance", repo.home / "governance")
    repo.commit()
    shutil.copytree(stored / "project", repo.root, dirs_exist_ok=True)
    assert repo.errors("--policy", org) == []
    repo.append("kit/workflows/review.js", "log(1)\n")
    assert "+log(1)" in repo.wfgov("verify", "--policy", org).text
