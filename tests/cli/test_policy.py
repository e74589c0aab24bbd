import json
import re
import shutil
import tomllib

import jsonschema
import pytest

from tests.support.scenario import FIXTURES, POLICY, ROOT, step

WAIVER = '[[exceptions]]\nrule = "%s"\nworkflow = "%s"\nreason = "r"\nexpires = %s\n'


@pytest.mark.parametrize(
    ("text", "culprit", "advice"),
    [
        ("[approval]\ntreshold = 2", "treshold", "did you mean threshold?"),
        ("[aproval]\nthreshold = 2", "aproval", "did you mean approval?"),
        ("[approval]\nthreshold = 0", "threshold", "at least 1"),
        ('[approval]\nthreshold = "2"', "threshold", "integer"),
        ('[approval]\nrequire = "Every-Revision"', "require", "did you mean every-revision?"),
        ("[approval]\ncapability = { exec = 2 }", "capability", "did you mean execute?"),
        ('[limits.workflow."a-*"]\nmaxcalls = 2', "maxcalls", "did you mean max_calls?"),
        ('[rules]\nno_mode = "error"', "no_mode", "did you mean no-mode?"),
        ('[rules]\npolicy-change = "off"', "policy-change", "cannot be set aside"),
        (
            WAIVER % ("no-mode", "a", "2999-01-01") + WAIVER % ("no-mode", "b", '"30/06/2027"'),
            "30/06",
            "2027-06-30",
        ),
        (
            '[signers.chen]\nkeys = ["sk-ssh-ed25519@openssh.com AAAA"]',
            "sk-ssh",
            "not a public key",
        ),
        ('[signers.chen]\nkeys = ["hello"]', "hello", "not a public key"),
        (
            '[signers.chen]\nidentities = [{ subject = "a" }]',
            "identities",
            "issuer: it is required",
        ),
        ("[signers.chen]\nadmin = true", "chen", "needs a key"),
        ("[limits]\nmax_calls 3", "max_calls", "not valid TOML"),
        ("<<<<<<< HEAD", "<<<", "merge-conflict"),
    ],
)
def test_an_error_gives_the_line_and_the_fix(repo, text, culprit, advice):
    repo.policy(text)
    (finding,) = repo.check().json["findings"]
    assert advice in finding["message"]
    assert culprit in repo.read(POLICY).split("\n")[finding["line"] - 1]


def test_a_later_version_asks_for_an_upgrade(repo):
    repo.write(POLICY, "version = 2\nnew_key = 1")
    assert "upgrade" in repo.wfgov("check").out


def test_a_policy_as_windows_saves_it(repo):
    repo.policy(WAIVER % ("no-mode", "a", '"2999-01-01"'))
    expected = repo.ok("policy", "show").out
    repo.write(POLICY, "\ufeff" + repo.read(POLICY).replace("\n", "\r\n"))
    assert repo.ok("policy", "show").out == expected
    repo.ok("policy", "add-signer", "chen", repo.public("chen"))
    assert not re.search(rb"[^\r]\n", (repo.root / POLICY).read_bytes())


def test_edits_keep_comments_and_never_break_the_policy(repo):
    repo.policy("# About limits\n[limits]\nmax_calls = 9  # why nine", "# Top")
    before = repo.read(POLICY)
    repo.ok(
        "policy", "add-signer", "chen", f"{repo.key('chen')}.pub", "--admin", "--account", "c-gh"
    )
    repo.ok("policy", "add-signer", "bo", "--key", repo.public("bo-2"))
    after = repo.read(POLICY)
    assert all(comment in after for comment in re.findall("#.*", before))
    signers = repo.ok("policy", "show", "--format", "json").json["signers"]
    assert (len(signers["bo"]["keys"]), signers["chen"]["admin"], signers["chen"]["accounts"]) == (
        2,
        True,
        ["c-gh", "chen"],
    )
    for bad in (repo.public("bo"), repo.key("dee")):
        result = repo.wfgov("policy", "add-signer", "dee", bad)
        assert (result.code, repo.read(POLICY), "BEGIN" in result.text) == (2, after, False)


@pytest.mark.parametrize(
    ("preset", "errors"),
    [
        ("advisory", []),
        ("baseline", ["permission-expansion"]),
        ("read-only", ["forbidden-capability", "permission-expansion"]),
        ("strict", ["all-tools", "no-mode", "permission-expansion"]),
    ],
)
def test_presets(repo, preset, errors):
    repo.adopt(top=f'extends = "{preset}"')
    assert repo.errors() == []
    repo.workflow('agent("Review the change.");')
    assert repo.errors() == errors


def test_strict_pins_the_set_up(repo):
    repo.adopt(top='extends = "strict"')
    repo.write("src/AGENTS.md", "New rules")
    assert repo.errors() == ["unapproved-revision"]


def test_a_pattern_replaces_the_general_limit(repo):
    limits = '[limits]\nmax_calls = 1\nforbid = ["write"]\n[limits.workflow."rev*"]\nmax_calls = 2'
    repo.adopt(limits, body=step() * 2)
    assert repo.errors() == []
    repo.workflow(step() * 2, "other")
    repo.workflow(step("all"))
    repo.sign("ana", "--all")
    found = {(x["workflow"], x["rule"]) for x in repo.check().json["findings"]}
    assert found == {("other", "call-limit"), ("review", "forbidden-capability")}


def test_an_unresolved_type_cannot_satisfy_a_ban(repo):
    repo.adopt('[limits]\nforbid = ["host-process"]', body=step(more=' agent_type: "mine",'))
    assert repo.errors() == ["forbidden-capability"]


@pytest.mark.parametrize(
    ("workflow", "expires", "rules"),
    [
        ("review", "2999-01-01", []),
        ("review", "2020-01-01", ["call-limit", "expired-exception"]),
        ("other", "2999-01-01", ["call-limit", "unused-exception"]),
    ],
)
def test_exceptions(repo, workflow, expires, rules):
    repo.adopt("[limits]\nmax_calls = 0\n" + WAIVER % ("call-limit", workflow, expires))
    assert repo.check().rules(None) == rules


def test_waiving_expansions_does_not_waive_approval(repo):
    repo.adopt(WAIVER % ("permission-expansion", "*", "2999-01-01"))
    repo.workflow(step("all"))
    assert repo.errors() == ["unapproved-revision"]


def test_the_published_schema_is_current_and_fits_the_documented_policy(repo):
    schema = json.loads((ROOT / "docs/policy.schema.json").read_text())
    assert repo.ok("policy", "schema").json == schema
    example = re.search(r"```toml\n(.*?)```", (ROOT / "docs/policy.md").read_text(), re.S)[1]
    jsonschema.validate(json.loads(json.dumps(tomllib.loads(example), default=str)), schema)
    keys = iter(map(repo.public, "abc"))
    repo.write(POLICY, re.sub("ssh-ed25519 AAAA…", lambda _: next(keys), example))
    repo.write(".wfgov/trusted_root.json", "{}")
    repo.ok("policy", "show")
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"version": 1, "aproval": {}}, schema)


def test_version_1_of_every_stored_format_still_opens(repo):
    """These files were written by wfgov 0.1.0. Never regenerate them."""
    stored = FIXTURES / "formats/v1"
    shutil.copytree(stored / "before", repo.root, dirs_exist_ok=True)
    repo.commit()
    assert repo.check().rules(None) == []
    shutil.copytree(stored / "change", repo.root, dirs_exist_ok=True)
    assert repo.errors() == []
    repo.commit()
    assert repo.errors() == ["revoked-revision"]


def test_a_stored_policy_with_every_table_still_opens(repo):
    """These files were written by wfgov 0.3.0. Never regenerate them."""
    shutil.copytree(FIXTURES / "formats/team-v1", repo.root, dirs_exist_ok=True)
    repo.commit()
    assert "reviews.approvers = bo-at-acme, @acme/security" in repo.ok("policy", "show").out
    assert repo.errors() == []
    repo.append("automation/nightly.rhai", "// Edited\n")
    repo.write(".mcp.json", repo.read(".mcp.json").replace("docs-server", "other-server"))
    assert sorted(repo.errors()) == ["forbidden-setup", "setup-expansion", "unapproved-revision"]
