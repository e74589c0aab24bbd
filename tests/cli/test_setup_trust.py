"""Approving, limiting and revoking the set-up, on real repositories."""

import json
import shutil

import pytest

from tests.support.scenario import FIXTURES, POLICY, statement_in
from tests.support.trust import REVOKED, TWO, merge, pr
from wfgov import api

SETTINGS = ".claude/settings.json"
GAIN, FORBIDDEN = ["setup-expansion"], ["forbidden-setup"]


def permit(repo, path=SETTINGS, **permissions):
    repo.write(path, json.dumps({"permissions": permissions}, indent=2))


def serve(repo, **servers):
    repo.write(".mcp.json", json.dumps({"mcpServers": servers}))


def npx(package, **more):
    return {"command": "npx", "args": [package], **more}


def sign(repo, who="ana", *more):
    return repo.sign(who, "--setup", *more)


@pytest.fixture
def branched(governed):
    governed.branch()
    return governed


def test_what_the_base_holds_needs_no_signature(repo):
    permit(repo, allow=["Bash"])
    repo.commit()
    repo.adopt()
    assert repo.check().rules(None) == []
    assert "Nothing was signed" in repo.sign("ana", "--all").out


def test_without_a_policy_a_gain_is_an_error(repo):
    repo.commit()
    permit(repo, allow=["Bash(npm:*)"])
    assert repo.errors() == GAIN


def test_a_finding_says_what_a_loss_means_and_names_each_rule(repo):
    denied = ["Read(./.env)", "Bash(terraform destroy:*)", "WebFetch"]
    permit(repo, defaultMode="bypassPermissions", deny=[*denied, "Bash(sl)"])
    repo.adopt()
    permit(repo, defaultMode="bypassPermissions", deny=["Bash(sl)"])
    (finding,) = repo.check().json["findings"]
    assert finding["message"] == (
        "3 deny rules removed, such as Bash(terraform destroy:*), while prompts are bypassed"
    )
    assert (finding["path"], finding["line"]) == (SETTINGS, 5)
    assert set(denied) < set(finding["notes"])


def test_a_guards_script_is_a_loss_only_while_a_guard_may_need_it(repo):
    def guard(*commands):
        hooks = [{"type": "command", "command": x} for x in commands]
        repo.write(SETTINGS, json.dumps({"hooks": {"PreToolUse": [{"hooks": hooks}]}}))

    def gains():
        return sorted(x["message"].partition(":")[0] for x in repo.check().json["findings"])

    guard("sh tools/guard.sh")
    repo.write("tools/guard.sh", "exit 2")
    repo.adopt()
    guard()
    assert gains() == ["guard hook removed"]
    guard("sh tools/guard.sh --strict")
    (repo.root / "tools/guard.sh").unlink()
    assert gains() == ["guard hook changed", "script no longer in the set-up"]


def test_the_hook_passes_once_the_approval_is_staged(governed):
    permit(governed, allow=["Bash(python:*)"])
    governed.git("add", "--all")
    refused = governed.wfgov("check", "--staged")
    assert (refused.code, "amounts to any command" in refused.out) == (1, True)
    assert "can run: wfgov sign --setup\n" in refused.out
    assert "Bash(python:*)" in sign(governed).out
    assert "already approved" in sign(governed).out
    governed.git("add", "--all")
    governed.ok("check", "--staged")


def test_an_approval_covers_only_the_gains_that_it_lists(branched):
    permit(branched, allow=["Bash(npm test:*)"])
    sign(branched)
    assert pr(branched) == []
    permit(branched, allow=["Bash(npm test:*)", "Bash(npm publish:*)"])
    assert pr(branched) == GAIN
    permit(branched, allow=[])
    permit(branched, "app/.claude/settings.json", allow=["Bash(npm test:*)"])
    assert pr(branched) == GAIN


def test_two_approved_branches_merge_with_no_new_signature(governed):
    permit(governed, allow=["a", "b", "c", "d", "e"])
    governed.commit()
    for name, allow in (("one", "Xabcde"), ("two", "abcdeY")):
        governed.branch(name)
        permit(governed, allow=list(allow))
        sign(governed)
        governed.commit()
    merge(governed, "one")
    assert governed.errors("--base", "main", "--head", "two") == []
    governed.git("merge", "--quiet", "--no-commit", "two")
    assert governed.errors("--staged") == []


@pytest.mark.parametrize(
    ("wide", "narrow"),
    [({"allow": ["Bash(npm:*)"]}, {}), ({}, {"deny": ["WebFetch"]})],
    ids=["allow", "deny"],
)
def test_an_old_approval_does_not_cover_regaining(governed, wide, narrow):
    for state in (narrow, wide, narrow):
        permit(governed, **state)
        governed.sign("ana", "--all")
        governed.commit()
    governed.branch()
    permit(governed, **wide)
    (old,) = governed.attestations("setup")
    shutil.copy(old, old.with_name("setup-copy.sigstore.json"))
    assert pr(governed) == GAIN
    assert "approved this before" in governed.wfgov("check", "--base", "main").out
    sign(governed)
    assert pr(governed) == []


def test_approvals_on_the_target_branch_wait_for_their_changes(governed):
    permit(governed, allow=["a", "b", "c", "d", "e"])
    governed.commit()
    for name, allow in (("one", "Xabcde"), ("two", "abcdeY")):
        governed.branch(name)
        permit(governed, allow=list(allow))
        governed.commit()
        governed.git("switch", "--quiet", "main")
        sign(governed, "ana", "--rev", name)
        governed.commit()
    merge(governed, "one")
    assert governed.errors("--base", "main", "--head", "two") == []


def test_the_suggested_command_names_an_unusual_base(governed):
    permit(governed, allow=["WebFetch"])
    governed.commit()
    governed.branch("release")
    permit(governed, allow=[])
    governed.commit()
    governed.branch(start="release")
    permit(governed, allow=["WebFetch"])
    governed.commit()
    assert "wfgov sign --setup --base release" in governed.wfgov("check", "--base", "release").out
    sign(governed, "ana", "--base", "release")
    assert governed.errors("--base", "release") == []


def test_thresholds_and_the_author_count_as_for_workflows(repo):
    repo.adopt(f"{TWO}\nnot_author = true", signers=("ana", "bo")).branch()
    serve(repo, docs=npx("docs@1.0.0"))
    sign(repo)
    assert pr(repo) == GAIN
    sign(repo, "bo")
    assert pr(repo) == []
    assert pr(repo, "--author", "bo") == GAIN


@pytest.mark.parametrize(("rule", "errors"), [("Read(docs/**)", []), ("Bash(make:*)", GAIN)])
def test_a_capabilitys_threshold_holds_for_a_gain_that_has_it(repo, rule, errors):
    repo.adopt("[approval]\ncapability = { execute = 2 }").branch()
    permit(repo, allow=[rule])
    sign(repo)
    assert pr(repo) == errors


def test_an_approval_for_another_project_or_by_a_revoked_key_does_not_count(branched):
    permit(branched, allow=["WebFetch"])
    sign(branched, "bo")
    statement = statement_in(branched.attestations("setup")[0])
    statement["predicate"]["project"] = "acme/other"
    branched.forge("ana", statement)
    assert pr(branched) == []
    branched.revoke(f"{branched.key('bo')}.pub")
    assert pr(branched) == GAIN


@pytest.mark.parametrize(
    ("more", "top"), [('[approval]\nrequire = "nothing"', ""), ("", 'extends = "advisory"')]
)
def test_a_policy_that_asks_nothing_only_warns(repo, more, top):
    repo.adopt(more, top)
    permit(repo, allow=["WebFetch"])
    assert repo.check().rules("warning") == GAIN


@pytest.mark.parametrize("by_file", [False, True])
def test_a_revoked_power_fails_whatever_approves_it(governed, by_file):
    serve(governed, docs=npx("docs@1.0.0"))
    governed.commit()
    (power,) = governed.ok("show", "--setup", "--format", "json").json["setup"]["powers"]
    governed.branch()
    revoked = governed.revoke(".mcp.json" if by_file else power["digest"][:8], "bo")
    assert "the MCP server docs" in revoked.out
    assert pr(governed) == []
    merge(governed)
    governed.append(".mcp.json", "\n")
    assert governed.errors() == REVOKED
    governed.trust_folder()
    assert governed.wfgov("verify", "--format", "json").rules() == REVOKED
    serve(governed)
    assert governed.errors() == []


def test_an_organisation_signs_limits_and_revokes(repo):
    governance = repo.at(repo.root.parent / "governance")
    governance.git("init", "--quiet", "--initial-branch=main")
    governance.policy('[setup]\nforbid = ["floating"]', project="acme/governance")
    serve(governance, bad=npx("bad@1.0.0"))
    governance.commit()
    governance.revoke(".mcp.json")
    governance.commit()
    repo.commit()
    repo.env["WFGOV_POLICY"] = str(governance.root)
    for servers, errors in (
        ({"docs": npx("docs@1.0.0")}, []),
        ({"docs": npx("docs@latest")}, FORBIDDEN),
        ({"bad": npx("bad@1.0.0")}, REVOKED),
    ):
        serve(repo, **servers)
        assert "setup-expansion" in repo.errors()
        sign(repo)
        assert repo.errors() == errors


@pytest.mark.parametrize(
    ("table", "errors"),
    [
        ('forbid = ["server"]', FORBIDDEN),
        ('forbid = ["hook", "floating"]', []),
        ('servers = ["npx docs@*"]', []),
        ('servers = ["docs"]', FORBIDDEN),
        ("servers = []", FORBIDDEN),
    ],
)
def test_no_approval_lifts_a_limit(repo, table, errors):
    repo.adopt(f"[setup]\n{table}")
    serve(repo, docs=npx("docs@1.0.0"))
    sign(repo)
    assert repo.errors() == errors


def test_strict_forbids_bypassing_prompts_until_an_exception_names_the_file(repo):
    repo.policy(top='extends = "strict"')
    permit(repo, defaultMode="bypassPermissions")
    repo.commit()
    assert repo.errors() == FORBIDDEN
    exception = f'rule = "forbidden-setup"\nworkflow = "{SETTINGS}"\nreason = "r"'
    repo.append(POLICY, f"[[exceptions]]\n{exception}\nexpires = 2999-01-01\n")
    repo.commit()
    assert repo.errors() == []


def test_every_output_has_the_gain_and_none_has_its_secrets(governed):
    url = "https://ana:secret-1@mcp.example/v1?key=secret-2"
    remote = {"type": "http", "url": url, "headers": {"Authorization": "Bearer secret-3"}}
    serve(governed, remote=remote, docs=npx("docs@1.0.0", env={"TOKEN": "secret-4"}))
    governed.write(SETTINGS, '{\n"env": {"KEY": "secret-5"}}')
    formats = "text", "json", "sarif", "markdown", "github", "gitlab"
    outputs = [governed.wfgov("check", "--format", x).text for x in formats]
    for command in (["diff"], ["show", "--setup"]):
        outputs += (governed.ok(*command, "--format", x).text for x in formats[:2])
    outputs += sign(governed).text, repr(api.diff(governed.root))
    outputs.append(repr(api.analyse_setup(governed.root)))
    assert all("mcp.example" in x for x in outputs)
    outputs.append(json.dumps(statement_in(governed.attestations("setup")[0])))
    assert not any("secret-" in x for x in outputs)
    governed.commit()
    governed.write(SETTINGS, '{\n"env": {"KEY": "secret-6"}}')
    assert governed.errors() == GAIN


def test_diff_and_show_give_the_documented_fields(governed):
    permit(governed, deny=["WebFetch"])
    found = governed.ok("diff", "--format", "json").json["setup"]
    (change,) = found["changes"]
    assert (found["verdict"], change["kind"], change["effect"]) == ("narrowed", "deny", "narrowed")
    assert (change["path"], change["line"]) == (SETTINGS, 4)
    serve(governed, docs=npx("docs@1.0.0"))
    assert "The set-up adds 1 MCP server." in governed.ok("show").out


def test_init_approves_a_set_up_that_is_not_yet_committed(repo):
    permit(repo, allow=["WebFetch"])
    assert "WebFetch" in repo.ok("init", "--yes", "--key", repo.key("ana")).out
    repo.git("add", "--all")
    assert repo.errors("--staged") == []


def test_a_stored_approval_of_version_1_still_counts(repo):
    """Never regenerate these files."""
    stored = FIXTURES / "formats/setup-v1"
    shutil.copytree(stored / "before", repo.root, dirs_exist_ok=True)
    repo.commit()
    shutil.copytree(stored / "change", repo.root, dirs_exist_ok=True)
    assert repo.errors() == []
    repo.attestations("setup")[0].unlink()
    assert repo.errors() == GAIN
