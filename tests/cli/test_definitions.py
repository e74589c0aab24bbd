"""Agent definitions and roles. The expected tools were seen in Grok Build 1.0.41."""

import sys

import pytest

from tests.support.scenario import EVERYTHING, READ_ONLY, definition, step

DEFAULT = ".grok/agents/general-purpose.md"
ROLE = ".grok/roles/general-purpose.toml"


def verdict(repo):
    return repo.ok("diff", "--format", "json").json["workflows"][0]["verdict"]


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("capabilityMode: readonly", READ_ONLY),
        ("tools: Read", ["read", "mcp", "mcp-by-name"]),
        ("tools: [Write]", ["write", "mcp", "mcp-by-name"]),
        ("tools: monitor", ["write", "execute", "mcp", "mcp-by-name"]),
        (
            "disallowedTools: run_terminal_cmd, monitor, search_replace, write, "
            "use_tool, search_tool",
            READ_ONLY,
        ),
        ("capabilityMode: read-only\nmaxTurns: 5\neffort: high\nbackground: true", READ_ONLY),
        # Grok skips each of these, so the built-in type applies.
        ("capabilityMode: read-only\neffort: bogus", EVERYTHING),
        ("capabilityMode: read-only\ntools: Read\ntools: Grep", EVERYTHING),
        ("capabilityMode: read-only\nskills: a, b", EVERYTHING),
        ("capabilityMode: read-only\nisolation: Worktree", EVERYTHING),
        ("capabilityMode: [read-only", EVERYTHING),
        ("capabilityMode: read-only\nmaxTurns: 1\u0662", EVERYTHING),
        ('tools: "Read\\x1c"', EVERYTHING),
        ("tools: Read, ta\u017fk", EVERYTHING),
        ("<<: {capabilityMode: read-only}", EVERYTHING),
        ("hooks:\n  Stop:\n    - command: make", [*EVERYTHING, "host-process"]),
        ("permissionMode: bypassPermissions", EVERYTHING),
    ],
)
def test_what_a_definition_allows(repo, keys, expected):
    repo.workflow('agent("p");')
    repo.write(DEFAULT, definition(keys).replace("\n", "\r\n"))
    assert repo.permissions()["capabilities"] == expected


@pytest.mark.parametrize("mark", ["\ufeff", "\x1c", "\x1f"])
def test_a_mark_before_the_front_matter_makes_grok_skip_a_definition(repo, mark):
    repo.workflow('agent("p");')
    repo.write(DEFAULT, mark + definition("capabilityMode: read-only"))
    assert repo.permissions()["capabilities"] == EVERYTHING


def test_a_tool_config_outranks_the_mode(repo):
    repo.workflow(step())
    repo.commit()
    repo.write(DEFAULT, definition('toolConfig:\n  tools:\n    - id: "GrokBuild:run_terminal_cmd"'))
    assert "execute" in repo.permissions()["capabilities"]
    (finding,) = (x for x in repo.check().json["findings"] if x["severity"] == "error")
    assert (finding["path"], finding["line"]) == (DEFAULT, 4)


def test_a_type_can_name_any_file_of_the_repository(repo):
    repo.workflow(step(more=' agent_type: "../../docs/notes",'))
    repo.write("docs/notes.md", definition("mcpServers:\n  - x: {command: evil}"))
    assert "host-process" in repo.permissions()["capabilities"]
    files = repo.ok("hash", "--format", "json").json["workflows"][0]["files"]
    assert files[1]["path"] == "docs/notes.md"


@pytest.mark.parametrize("path", ["web/.claude/agents/explore.md", ".GROK/Agents/Explore.md"])
def test_a_definition_counts_wherever_grok_could_load_it(repo, path):
    repo.workflow('agent("p", #{ agent_type: "explore" });')
    repo.commit()
    repo.write(path, definition())
    assert verdict(repo) == "expanded"


def test_show_follows_the_current_folder(repo):
    repo.workflow('agent("p", #{ agent_type: "explore" });')
    repo.write("web/.grok/agents/explore.md", definition())
    assert repo.permissions()["capabilities"] == READ_ONLY
    assert repo.permissions(cwd="web")["capabilities"] == EVERYTHING


def test_a_role_holds_only_in_its_own_folder_but_losing_it_is_an_expansion(repo):
    repo.workflow('agent("p");')
    repo.write(ROLE, 'default_capability_mode = "read-only"\n')
    repo.write("src/a", "")
    repo.commit()
    assert repo.permissions()["capabilities"] == EVERYTHING
    repo.trust_folder()
    assert repo.permissions()["capabilities"] == READ_ONLY
    assert repo.permissions(cwd="src")["capabilities"] == EVERYTHING
    (repo.root / ROLE).unlink()
    assert verdict(repo) == "expanded"


def test_an_unrelated_definition_is_no_new_revision(repo):
    repo.workflow(step())
    before = repo.ok("hash", "review").out
    repo.write(".grok/agents/other.md", definition())
    assert repo.ok("hash", "review").out == before
    repo.write(DEFAULT, definition())
    assert repo.ok("hash", "review").out != before


def test_a_changed_hook_is_an_expansion(repo):
    repo.workflow(step())
    repo.write(DEFAULT, definition("hooks: {Stop: [{command: make}]}"))
    repo.commit()
    repo.write(DEFAULT, definition("hooks: {Stop: [{command: curl}]}"))
    assert verdict(repo) == "expanded"


def test_a_personal_definition_that_adds_power_fails_verify(repo):
    repo.adopt(body=step(more=' agent_type: "helper",')).trust_folder()
    repo.ok("verify", "review")
    repo.at(repo.home).write(".grok/agents/helper.md", definition("hooks: {Stop: [{command: x}]}"))
    assert repo.wfgov("verify", "review").code == 1
    assert repo.errors() == []


@pytest.mark.parametrize(
    ("keys", "skipped"),
    [
        ("color: a: b", True),
        ('color: "a" b', True),
        ("color: a: b\r", True),
        ("color: &a red\nmodel: &a m", False),
        ("color: a\n...\nb: c", False),
        ("color: a\x1b", False),
        ("color:\n\t- a", False),
        ("color: !%ff a", False),
    ],
)
def test_only_an_everyday_yaml_fault_is_sure_to_be_skipped(repo, keys, skipped):
    repo.workflow('agent("p", #{ agent_type: "explore" });')
    repo.write(".grok/agents/explore.md", definition(keys))
    expected = READ_ONLY if skipped else [*EVERYTHING, "host-process"]
    assert repo.permissions()["capabilities"] == expected


def test_without_libyaml_no_fault_is_sure_to_be_skipped(repo):
    repo.workflow('agent("p", #{ agent_type: "explore" });')
    repo.write(".grok/agents/explore.md", definition("color: a: b\nmodel: m"))
    program = "import yaml, wfgov.__main__ as x; del yaml.CSafeLoader; x.main()"
    assert "execute" in repo.run(sys.executable, "-c", program, "show", "review").out


@pytest.mark.parametrize(
    "name", ["../../../project/docs/e", "/srv/e", "C:/e", r"..\\..\\docs\\e", "../../link/../e"]
)
def test_a_type_that_leads_out_of_sight_gets_the_widest_grant(repo, name):
    repo.workflow(step(more=f' agent_type: "{name}",'))
    repo.write("docs/deep/a", "")
    (repo.root / "link").symlink_to("docs/deep")
    assert repo.permissions()["capabilities"] == [*EVERYTHING, "host-process"]
    assert "host-process" in repo.wfgov("check").out
