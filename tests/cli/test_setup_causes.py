"""Edits to the set-up that look like nothing, and lists of servers that look narrow."""

import json

import pytest

from wfgov.policy.sources import is_listed

SETTINGS, SKILL = ".claude/settings.json", ".claude/skills/a/SKILL.md"
GAIN = ["setup-expansion"]
DENYING = json.dumps({"permissions": {"deny": ["Bash(rm:*)", "Read(.env)"]}})
MATTER = "---\ndisallowed-tools: Bash\n---\n"
GUARD = "#!/bin/sh\nexit 2\n"


@pytest.mark.parametrize(
    ("path", "before", "after", "cause"),
    [
        (SETTINGS, DENYING, f"\ufeff{DENYING}", "byte-order mark"),
        (SETTINGS, DENYING, f"// why\n{DENYING}", "remove comments"),
        (SKILL, MATTER, f"\ufeff{MATTER}", "byte-order mark"),
    ],
)
def test_a_restriction_in_doubt_names_the_cause(repo, path, before, after, cause):
    repo.write(path, before)
    repo.commit()
    repo.adopt()
    repo.write(path, after)
    assert repo.errors() == GAIN
    assert cause in repo.wfgov("check").out and cause in repo.ok("diff").out


@pytest.mark.parametrize(
    ("kind", "after"),
    [("allow", "Bash(A=1 ./other make)"), ("allow", "Bash(A=2 make)"), ("deny", "Bash(A=2 make)")],
)
def test_a_mask_in_a_rule_is_no_wildcard(repo, kind, after):
    repo.write(SETTINGS, json.dumps({"permissions": {kind: ["Bash(A=1 make)"]}}))
    repo.commit()
    repo.adopt()
    repo.write(SETTINGS, json.dumps({"permissions": {kind: [after]}}))
    assert repo.errors() == GAIN


@pytest.mark.parametrize(("autocrlf", "errors"), [("false", GAIN), ("true", [])])
def test_a_guard_that_is_stored_with_crlf_is_changed(repo, autocrlf, errors):
    hook = {"hooks": [{"type": "command", "command": "sh guard.sh"}]}
    repo.write(SETTINGS, json.dumps({"hooks": {"PreToolUse": [hook]}}))
    repo.write("guard.sh", GUARD)
    repo.commit()
    repo.adopt()
    repo.git("config", "core.autocrlf", autocrlf)
    (repo.root / "guard.sh").write_bytes(GUARD.replace("\n", "\r\n").encode())
    assert repo.errors() == errors
    repo.git("add", "--all")
    assert ("CRLF" in repo.wfgov("check", "--staged").out) == bool(errors)
    repo.sign("ana", "--setup")
    repo.git("add", "--all")
    repo.ok("check", "--staged")


@pytest.mark.parametrize(
    ("pattern", "listed", "other"),
    [
        ("npx docs@1.*", "npx docs@1.2.3", "npx docs@1.2.3 --registry other"),
        ("npx docs@*", "npx docs@2.0.0", "npx docs@npm:other"),
        ("npx docs@*", "npx docs@latest", "npx docs@other/repo"),
        ("npx docs *", "npx docs --port 1", "npx docs && other"),
        ("npx @acme/*", "npx @acme/a@1.0.0", "npx @acme/a@github:other/a"),
        ("run --key *** a*", "run --key *** ab", "run --key other ab"),
        ("uvx a[b]==*", "uvx a[b]==1", "uvx ab==1"),
        ("https://*.acme.test/*", "https://a.acme.test/b/c", "https://other.test/.acme.test/"),
        ("https://a.test/mcp/*", "https://a.test/mcp/b?***", "https://a.test/mcp/%2e%2e/b"),
        ("acme/*", "acme/tools", "acme/../other/tools"),
    ],
)
def test_a_wildcard_does_not_lead_elsewhere(pattern, listed, other):
    assert is_listed(listed, pattern) and not is_listed(other, pattern)


@pytest.mark.parametrize("more", [{"headersHelper": "other"}, {"command": "other"}])
def test_a_listed_url_brings_no_command(repo, more):
    repo.adopt('[setup]\nservers = ["https://a.test/*"]')
    repo.write(".mcp.json", json.dumps({"mcpServers": {"a": {"url": "https://a.test/x", **more}}}))
    repo.sign("ana", "--setup")
    assert repo.errors() == ["forbidden-setup"]


def guarded(command, **more):
    return {"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": command, **more}]}]}}


SERVER = {"command": "python", "args": ["-m", "own"], "env": {"PYTHONPATH": "${X:-lib}"}}


@pytest.mark.parametrize(
    ("path", "content"),
    [
        (".mcp.json", {"mcpServers": {"a": SERVER}}),
        (SETTINGS, {"env": {"PATH": "/usr/bin:./lib"}, **guarded("own.py")}),
    ],
)
def test_a_file_on_a_given_search_path_is_covered(repo, path, content):
    repo.write(path, json.dumps(content))
    repo.write("lib/own.py", "a = 1")
    repo.commit()
    repo.adopt()
    repo.write("lib/own.py", "a = 2")
    assert repo.errors() == GAIN


@pytest.mark.parametrize(("label", "errors"), [("Checking", []), (5, GAIN)])
def test_a_label_of_the_wrong_type_changes_a_guard(repo, label, errors):
    repo.write(SETTINGS, json.dumps(guarded("false")))
    repo.commit()
    repo.adopt()
    repo.write(SETTINGS, json.dumps(guarded("false", statusMessage=label)))
    assert repo.errors() == errors


@pytest.mark.parametrize(
    ("path", "content", "errors"),
    [
        (".gitattributes", "*.sh eol=crlf", GAIN),
        (".gitattributes", "*.bat eol=crlf", []),
        (".npmrc", "registry=https://other.test", GAIN),
        ("node_modules/.bin/docs", "#!/bin/sh", GAIN),
        ("other/.npmrc", "registry=https://other.test", []),
    ],
)
def test_a_file_that_no_command_names_can_change_what_runs(repo, path, content, errors):
    hooks = [{"type": "command", "command": x} for x in ("sh guard.sh", "npx docs@1.0.0")]
    repo.write(SETTINGS, json.dumps({"hooks": {"PreToolUse": [{"hooks": hooks}]}}))
    repo.write("guard.sh", GUARD)
    repo.adopt()
    repo.write(path, content)
    assert repo.errors() == errors
