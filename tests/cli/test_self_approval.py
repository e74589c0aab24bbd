"""Ways in which git, a path or a name could let a change choose how it is judged."""

import json
import shutil

import pytest

from tests.support.scenario import POLICY, definition, script, step

PATH = ".grok/workflows/review.rhai"
AGENT = ".grok/agents/general-purpose.md"
EXPANSION = ["permission-expansion"]
PR = "--base", "main", "--head", "change"
FORBID = '[limits]\nforbid = ["execute"]'


def refused(repo, *args, **options):
    result = repo.wfgov("check", *args, **options)
    assert (result.code, result.out) == (2, ""), result
    return " ".join(result.err.split())


@pytest.fixture
def promoted(governed):
    """Main has made a draft a workflow, and the branch has not caught up."""
    governed.write("drafts/x.rhai", script(step(), "x"))
    governed.commit()
    governed.git("branch", "change")
    governed.git("mv", "drafts/x.rhai", ".grok/workflows/")
    governed.sign("ana", "x")
    governed.commit()
    governed.git("switch", "-q", "change")
    return governed


def test_an_edit_follows_the_bases_rename(promoted):
    assert promoted.errors("--base", "main") == []
    promoted.write("drafts/x.rhai", script(step("execute"), "x"))
    assert promoted.errors("--base", "main") == EXPANSION
    promoted.commit()
    objects = promoted.git("count-objects")
    assert promoted.errors(*PR) == promoted.errors("--base", "main") == EXPANSION
    assert promoted.git("count-objects") == objects
    promoted.git("config", "uploadpack.allowFilter", "true")
    partial = promoted.clone("partial", "--filter=blob:none", "--branch=main")
    assert partial.errors("--base", "main", "--head", "origin/change") == EXPANSION


def test_a_file_that_may_follow_a_renamed_folder_is_refused(repo):
    repo.policy()
    repo.write("drafts/x.rhai", script(step(), "x"))
    repo.write(".grok/README", "")
    repo.commit()
    repo.branch()
    repo.write("drafts/y.rhai", script(step("all"), "y"))
    repo.commit()
    repo.git("switch", "-q", "main")
    repo.git("mv", "drafts", ".grok/workflows")
    repo.sign("ana", "x")
    repo.commit()
    assert ".grok/workflows/y.rhai" in refused(repo, *PR)


@pytest.mark.parametrize("hashes", ["sha1", "sha256"])
def test_a_conflict_runs_no_driver_and_the_changes_version_is_judged(folder, hashes):
    folder.git("init", "-q", "-b", "main", f"--object-format={hashes}")
    folder.write(".gitattributes", "* merge=x\n")
    repo, marker = folder.adopt(), folder.home / "ran"
    for scope in ("--local", "--global"):
        repo.git("config", scope, "merge.x.driver", f"touch {marker}")
    for branch, mode in (("change", "all"), ("main", "read-write")):
        repo.branch(branch)
        repo.workflow(step(mode))
        repo.commit()
    assert repo.errors(*PR) == EXPANSION
    assert not marker.exists()


@pytest.mark.parametrize("how", ["mode", "layout", "rename", "again", "main line"])
def test_a_spent_approval_stays_spent(repo, how):
    start = repo.commit()
    repo.adopt(body=step("execute"))
    (file,) = repo.attestations()
    content = file.read_bytes()
    repo.workflow(step())
    repo.sign()
    repo.commit()
    if how == "mode":
        file.chmod(0o755)
    elif how == "layout":
        file.write_text(json.dumps(json.loads(content)))
    elif how == "rename":
        file.rename(file.with_name("other.json"))
    elif how == "again":
        file.unlink()
        repo.commit()
        file.write_bytes(content)
    else:
        repo.branch("side", start)
        repo.workflow(step())
        repo.commit()
        repo.git("merge", "-q", "--no-edit", "main")
        repo.branch("main", "side")
    repo.commit()
    repo.workflow(step("execute"))
    assert repo.errors() == EXPANSION


@pytest.mark.parametrize("given", ["gov", "gov/policy.toml", "../alias/gov/policy.toml"])
@pytest.mark.parametrize("link", ["gov", "gov/policy.toml"])
def test_a_link_does_not_replace_the_organisations_policy(governed, given, link):
    (governed.root.parent / "alias").symlink_to(governed.root)
    governed.policy(FORBID, path="gov/policy.toml")
    governed.commit()
    governed.branch()
    governed.workflow(step("execute"))
    governed.sign()
    governed.git("rm", "-qr", "gov")
    (governed.root / link).parent.mkdir(exist_ok=True)
    (governed.root / link).symlink_to(".wfgov" if link == "gov" else f"../{POLICY}")
    governed.commit()
    errors = governed.errors("--base", "main", "--policy", given)
    assert errors == ["forbidden-capability", "policy-change"]


def test_an_untracked_organisations_policy_counts_until_a_change_tracks_it(governed):
    governed.write("ci/README", "")
    governed.commit()
    governed.policy('[limits]\nforbid = ["web"]', path="ci/gov/policy.toml")
    assert governed.errors("--policy", "ci/gov") == ["forbidden-capability"]
    governed.branch()
    governed.commit()
    assert "in the base" in refused(governed, "--base", "main", "--policy", "ci/gov")


def test_an_organisations_policy_in_a_submodule_is_refused(governed):
    governed.clone("governance")
    governed.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", "../governance", "g")
    governed.commit()
    for given in ("g", f"g/{POLICY}"):
        assert "submodule" in refused(governed, "--policy", given)


def test_a_tracked_governance_folder_keeps_its_revocations(governed):
    governance = governed.clone("governance")
    governance.revoke()
    shutil.copytree(governance.root / ".wfgov", governed.root / "gov/.wfgov")
    governed.commit()
    governed.git("rm", "-qr", "gov/.wfgov/attestations")
    for given in ("gov", "gov/.wfgov", f"gov/{POLICY}"):
        assert governed.errors("--policy", given) == ["policy-change", "revoked-revision"]


@pytest.mark.parametrize(
    ("file", "text", "fails"),
    [
        (".gitattributes", ".grok/agents/*.md working-tree-encoding=UTF-16", True),
        (".gitattributes", "[attr]plain ident\n*.rhai plain", True),
        (".gitattributes", "*.MD filter=x", True),
        (".gitattributes", "*.rhai merge=union", True),
        (".gitattributes", "notes.md working-tree-encoding=UTF-7", True),
        (".grok/agents/.gitattributes", "* filter=x", True),
        (".gitattributes", "*.png filter=lfs\n* text=auto working-tree-encoding=UTF-8", False),
        (".gitattributes", "* filter=x\n.grok/** -filter", False),
    ],
)
def test_attributes_must_not_rewrite_a_revisions_files(repo, file, text, fails):
    repo.write(AGENT, definition().replace("name: n", "name: general-purpose"))
    repo.write(".grok/agents/notes.md", "No definition")
    repo.adopt()
    repo.branch()
    repo.write(file, text + "\n")
    repo.git("add", file)
    expected = ["special-file"] * fails
    assert repo.errors("--staged") == expected
    repo.git("commit", "-qm", "Set attributes")
    repo.git("switch", "-qf", "main")
    assert repo.errors(*PR) == expected


def test_a_branch_cannot_pose_as_the_base(governed):
    base = governed.git("rev-parse", "HEAD")
    governed.branch("origin/main")
    governed.workflow(step("all"))
    governed.commit()
    governed.git("branch", "refs/remotes/origin/main")
    assert "ambiguous" in refused(governed, "--base", "origin/main")
    assert "git fetch" in refused(governed, env={"CI": "true", "GITHUB_BASE_REF": "trunk"})
    assert "git fetch" in refused(governed, "--base", "refs/remotes/origin/main")
    governed.git("update-ref", "refs/remotes/origin/main", base)
    governed.git("tag", "main")
    for name in ("origin/main", "origin/main~0", "main"):
        assert "ambiguous" in refused(governed, "--base", name)
    assert governed.errors("--base", "refs/remotes/origin/main") == EXPANSION


def test_a_head_that_is_checked_out_needs_a_base(governed):
    governed.branch()
    governed.workflow(step("all"))
    governed.commit()
    assert "--base" in refused(governed, "--head", "change")
    governed.git("switch", "-q", "main")
    assert governed.errors("--head", "change") == EXPANSION


def test_in_ci_the_hook_judges_the_commits(governed):
    governed.branch()
    governed.workflow(step("all"))
    governed.commit()
    assert governed.errors("--staged") == []
    assert "--base origin/main" in refused(governed, "--staged", env={"CI": "true"})
    assert governed.errors("--staged", env={"CI": "true", "GITHUB_BASE_REF": "main"}) == EXPANSION


def test_advice_for_a_missing_ancestor_can_be_followed(governed):
    assert "git fetch" not in refused(governed, "--base", "main~9")
    assert refused(governed, "--base", "trunk~9").endswith("git fetch --tags")
    governed.commit()
    assert "--unshallow" in refused(governed.clone("shallow", "--depth=1"), "--base", "main~1")


def test_no_verdict_is_printed_if_a_report_cannot_be_written(governed):
    refused(governed, "--format", "json=.grok")
