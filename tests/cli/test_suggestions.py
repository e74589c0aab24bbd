"""Every command that a message suggests does its job when it is pasted into a shell.

Each test says which suggestions of the source it provokes. A new one needs a test here.
"""

import json
from collections import Counter

import pytest

from tests.support import suggestions
from tests.support.evaluations import DEFECTS
from tests.support.launches import gate
from tests.support.plugins import install, plugin
from tests.support.runs import lay_out
from tests.support.scenario import POLICY, js, offline, script, step
from tests.support.suggestions import paste

SERVER = '{"mcpServers": {"db": {"command": "db"}}}'
BODY = js('await agent("Review")')
PASTED = []
NOT_PASTED = {
    "actions/hook.py: wfgov check": "a pattern that finds the hook",
    "gate/settings.py: wfgov gate": "a pattern that finds the hook",
    "cli/hook.py: wfgov gate": "says what the host will run",
    "actions/hook.py: wfgov hook install": "says what wrote the hook",
    "attest/programs.py: ssh-add": "a program that wfgov runs",
    "project/recipes.py: git clone --quiet": "a line of a CI file",
    "hosts/grok/discovery.py: grok --trust": "starts Grok, which needs a terminal and a login",
}


def pastes(*places):
    PASTED.extend(places)
    return lambda test: test


def test_every_suggestion_in_the_source_has_a_test():
    found, known = Counter(suggestions.in_source()), Counter([*PASTED, *NOT_PASTED])
    assert sorted(found - known) == [], "paste each of these in a test"
    assert sorted(known - found) == [], "these are no longer suggested"


def said(repo, *args, **options):
    return repo.wfgov(*args, env={"WFGOV_KEY": str(repo.key("ana"))}, **options).text


def asked(repo, file):
    call = {"tool_name": "Workflow", "tool_input": {"scriptPath": str(file)}, "session_id": "s"}
    return gate(repo, {"hook_event_name": "PreToolUse", "cwd": str(repo.root), **call}, "claude")


def placed(repo, place):
    """A script whose name is not enough to find it, unless it is the plain one."""
    if place == "installed":
        return install(repo).root / "workflows/review.js"
    if place == "plugin":
        plugin(repo, "kit")
        return repo.root / "kit/workflows/review.js"
    if place == "namesake":
        repo.write("a/.claude/workflows/review.js", BODY)
    if place == "two skills":
        repo.write("a/.claude/skills/tidy/scripts/run.js", BODY)
    paths = {
        "skill": ".claude/skills/tidy up/scripts/run.js",
        "two skills": "b/.claude/skills/tidy/scripts/run.js",
        "personal": repo.home / ".claude/workflows/review.js",
        "loose": repo.home / "downloads/review.js",
    }
    return repo.write(paths.get(place, ".claude/workflows/review.js"), BODY)


INSIDE = ["plain", "namesake", "skill", "two skills", "plugin"]


@pastes("policy/rules/approval.py: wfgov sign")
@pytest.mark.parametrize("place", [*INSIDE, "installed", "personal", "loose"])
def test_sign_from_verify(governed, place):
    file = placed(governed, place)
    target = "kit:review" if place == "installed" else file
    paste(governed, said(governed, "verify", target), "wfgov sign", "--yes")
    governed.ok("verify", target)


@pastes("gate/wording.py: wfgov gate allow")
@pytest.mark.parametrize("start", ["wfgov sign", "wfgov gate allow"])
@pytest.mark.parametrize("place", INSIDE)
def test_from_the_gate(repo, place, start):
    file = placed(repo.adopt("[gate]\ndrafts = true"), place)
    paste(repo, asked(repo, file)[1], start, "--yes")
    assert asked(repo, file)[0] == "allow"


@pytest.mark.parametrize("path", [".claude/skills/tidy/run.js", "a/.claude/workflows/review.js"])
def test_sign_from_check_in_a_subfolder(governed, path):
    governed.write(path, BODY)
    governed.write("b/.claude/workflows/review.js", BODY)
    governed.sign("ana", "b/.claude/workflows/review.js")
    paste(governed, said(governed, "check", cwd="b"), "wfgov sign", "--yes", cwd="b")
    assert governed.errors() == []


def test_no_command_is_suggested_for_a_script_that_is_not_saved(governed):
    file = governed.write("tools/run.js", BODY)
    for text in (said(governed, "verify", file), asked(governed, file)[1]):
        assert "only a saved workflow" in text and "wfgov sign" not in text


@pastes(
    "policy/rules/setup.py: wfgov sign --setup",
    "support/shell.py: git add",
)
@pytest.mark.parametrize("cwd", ["", ".grok"])
def test_sign_the_setup_and_stage_it(governed, cwd):
    governed.write(".mcp.json", SERVER)
    governed.git("add", ".")
    signed = paste(governed, said(governed, "check"), "wfgov sign", "--yes", cwd=cwd)
    for text in (signed.out, said(governed, "check", "--staged", cwd=cwd)):
        paste(governed, text, "git add", cwd=cwd)
        assert governed.errors("--staged") == []
        governed.git("reset", ".wfgov")


@pastes("policy/rules/attestations.py: git restore --source")
@pytest.mark.parametrize("committed", [True, False])
def test_restore_an_approval_after_a_revert(governed, committed):
    governed.workflow(step("all"))
    governed.sign()
    governed.commit()
    governed.branch()
    governed.git("revert", "--no-edit" if committed else "--no-commit", "HEAD")
    how = ("--base", "main") if committed else ("--staged",)
    paste(governed, said(governed, "check", *how), "git restore", cwd=".grok")
    assert governed.errors(*how) == []


@pastes("policy/rules/attestations.py: wfgov revoke", "actions/audit/answers.py: wfgov revoke")
@pytest.mark.parametrize("command", [["check"], ["audit", "--name", "review"]])
def test_revoke(governed, command):
    governed.attestations()[0].unlink()
    paste(governed, said(governed, *command), "wfgov revoke", "--yes", NAME="review")
    assert "revoked" in said(governed, "verify")


@pastes(
    "actions/audit/answers.py: wfgov init",
    "actions/policy/show.py: wfgov init",
    "actions/receipt/accepted.py: wfgov init",
    "policy/rules/approval.py: wfgov init",
    "policy/verify.py: wfgov init",
    "project/workspace.py: wfgov init",
)
@pytest.mark.parametrize(
    "command",
    [
        "audit --name review",
        "policy show",
        "diff --since-accepted",
        "check",
        "verify",
        "sign --all",
    ],
)
def test_init(repo, command):
    repo.workflow(step())
    repo.commit()
    repo.workflow(step("all"))
    paste(repo, said(repo, *command.split()), "wfgov init")
    assert "wfgov init" not in said(repo, "policy", "show")


@pastes(
    "cli/init.py: wfgov sign --all",
    "actions/init.py: wfgov sign --all",
    "cli/init.py: wfgov policy add-signer",
)
@pytest.mark.parametrize("again", [False, True])
def test_after_init(repo, again):
    repo.workflow(step())
    repo.trust_folder()
    first = said(repo, "init")
    paste(repo, first, "wfgov policy add-signer", KEY=f"{repo.key('spare')}.pub")
    assert repo.public("spare") in repo.read(POLICY)
    paste(repo, said(repo, "init") if again else first, "wfgov sign", "--yes")
    repo.ok("verify")


@pastes("cli/init.py: wfgov policy sign")
def test_a_first_policy_under_an_organisation(repo):
    repo.policy(path=repo.home / "org.toml")
    repo.commit()
    repo.env["WFGOV_POLICY"] = str(repo.home / "org.toml")
    text = said(repo, "init")
    assert repo.errors() == ["policy-change"]
    paste(repo, text, "wfgov policy sign", "--yes")
    assert repo.errors() == []


@pastes(
    "policy/rules/approval.py: wfgov policy sign",
    "cli/policy.py: wfgov policy sign",
    "policy/editing.py: wfgov policy sign",
    "policy/editing.py: wfgov policy show",
)
def test_sign_a_policy(repo):
    said(repo, "init")
    repo.commit()
    assert "admin" in paste(repo, repo.read(POLICY), "wfgov policy show").out
    edited = said(repo, "policy", "add-signer", "cy", repo.public("cy"))
    for text in (edited, said(repo, "check"), repo.read(POLICY)):
        assert repo.errors() == ["policy-change"]
        paste(repo, text, "wfgov policy sign", "--yes")
        assert repo.errors() == []
        repo.git("clean", "-fdq")


@pastes(
    "policy/rules/approval.py: wfgov policy add-signer",
    "actions/policy/approve.py: wfgov policy add-signer",
    "actions/policy/edit.py: wfgov policy add-signer",
    "actions/signers.py: wfgov policy add-signer",
)
@pytest.mark.parametrize("case", ["too few", "threshold", "no key", "a stranger"])
def test_add_a_signer(governed, case):
    if case in ("too few", "threshold"):
        governed.append(POLICY, "[approval]\nthreshold = 3\n")
    if case == "too few":
        governed.commit()
    command = {
        "too few": ["verify"],
        "threshold": ["policy", "sign", "--yes"],
        "no key": ["policy", "add-signer", "cy"],
        "a stranger": ["sign", "review", "--key", governed.key("cy")],
    }[case]
    key = f"{governed.key('cy')}.pub"
    paste(governed, said(governed, *command), "wfgov policy add-signer", NAME="cy", KEY=key)
    assert governed.public("cy") in governed.read(POLICY)


@pastes("actions/signers.py: git pull", "actions/signers.py: ssh-keygen -t")
def test_get_a_key_and_be_added(governed):
    clone = governed.clone("clone")
    made = "-q -N '' -f ~/new"
    paste(clone, clone.wfgov("sign", "review").text, "ssh-keygen", made)
    governed.ok("policy", "add-signer", "cy", clone.home / "new.pub")
    governed.commit()
    signing = "sign", "review", "--yes", "--key", clone.home / "new"
    paste(clone, clone.wfgov(*signing).text, "git pull")
    clone.ok(*signing)


@pastes("actions/revoke.py: wfgov policy add-signer", "actions/revoke.py: wfgov policy sign")
def test_replace_the_last_admin_key(governed):
    revoking = "revoke", f"{governed.key('ana')}.pub", "--reason", "Lost", "--yes"
    text = said(governed, *revoking)
    paste(governed, text, "wfgov policy add-signer", NEW=f"{governed.key('new')}.pub")
    paste(governed, text, "wfgov policy sign", "--yes")
    assert governed.errors() == []
    governed.commit()
    governed.ok(*revoking, "--key", governed.key("new"))


@pastes("actions/revoke.py: wfgov explain", "policy/rules/approval.py: wfgov explain")
def test_the_way_out_of_a_frozen_policy(repo):
    repo.adopt(repo.signer("chen", admin=True) + "[approval]\nthreshold = 2", signers=("ana", "bo"))
    key = f"{repo.key('chen')}.pub"
    refused = said(repo, "revoke", key, "--reason", "Lost", "--key", repo.key("ana"), "--yes")
    repo.revoke(key, "ana", "--freeze-policy")
    repo.commit()
    repo.ok("policy", "add-signer", "chen", repo.public("chen-2"))
    for text in (refused, repo.sign_policy().out):
        assert "retired_keys" in paste(repo, text, "wfgov explain").out


@pastes(
    "actions/signers.py: wfgov policy add-signer",
    "policy/parse.py: wfgov policy trust-root",
    "attest/keyless.py: wfgov policy trust-root",
)
def test_add_an_identity_and_pin_its_root(governed):
    governed.prefix = offline()
    text = said(governed, "sign", "review", "--keyless")
    identity = {"NAME": "cy", "URL": "https://issuer.example", "ID": "cy@example.com"}
    damaged = governed.write(governed.home / "root.json", '{"mediaType": "x"}')
    refused = said(governed, "policy", "trust-root", damaged)
    paste(governed, refused, "wfgov policy trust-root", "--offline")
    paste(governed, text, "wfgov policy add-signer", **identity)
    root = governed.root / ".wfgov/trusted_root.json"
    root.unlink()
    paste(governed, said(governed, "check"), "wfgov policy trust-root", "--offline")
    assert "cy@example.com" in governed.ok("policy", "show").out


@pastes(
    "actions/policy/edit.py: wfgov policy show",
    "actions/revoke.py: wfgov policy show",
    "actions/revoke.py: wfgov hash",
    "cli/audit.py: wfgov hash",
    "project/targets.py: wfgov list",
    "policy/parse.py: wfgov explain",
    "report/workflow.py: wfgov show --setup",
    "report/workflow.py: wfgov show --not-covered",
    "tree/git.py: git log",
)
@pytest.mark.parametrize(
    ("command", "start", "shown"),
    [
        ("policy retire-key SHA256:none", "wfgov policy show", "SHA256:"),
        ("revoke SHA256:none --reason x", "wfgov policy show", "SHA256:"),
        ("revoke 0123456789 --reason x", "wfgov hash", "review"),
        ("audit --digest x", "wfgov hash", "review"),
        ("show zzz", "wfgov list", "review"),
        ("show", "wfgov show --setup", "db"),
        ("show", "wfgov show --not-covered", "AGENTS.md"),
        ("check --base HEAD~9", "git log", "Adopt"),
        ("check --policy ../home/org.toml", "wfgov explain", "low-recall"),
    ],
)
def test_look_something_up(governed, command, start, shown):
    governed.write(".mcp.json", SERVER)
    governed.write("AGENTS.md", "Be brief.")
    governed.policy('[rules]\nzzz = "off"', path=governed.home / "org.toml")
    assert shown in paste(governed, said(governed, *command.split()), start, NAME="review").out


@pastes("report/ci.py: wfgov explain")
def test_explain_from_sarif(governed):
    governed.workflow(step("all"))
    rules = governed.wfgov("check", "--format", "sarif").json["runs"][0]["tool"]["driver"]["rules"]
    assert rules[0]["id"] in paste(governed, rules[0]["help"]["text"], "wfgov explain").out


@pastes("policy/rules/recall.py: wfgov eval")
def test_evaluate_a_workflow_whose_name_two_hosts_have(repo):
    repo.adopt("[evaluation]\nmin_recall = { review = 0.5 }")
    repo.write(".claude/workflows/review.js", BODY)
    file = repo.write(repo.home / "found.json", json.dumps(DEFECTS[1:]))
    paste(repo, said(repo, "verify", ".grok/workflows/review.rhai"), "wfgov eval", FILE=file)
    repo.ok("verify", ".grok/workflows/review.rhai")


@pastes(
    "policy/rules/approval.py: git commit",
    "policy/rules/approval.py: git commit --no-verify",
    "cli/gate.py: wfgov hook install",
    "actions/hook.py: wfgov check --staged",
)
def test_install_the_hooks_and_commit_for_review(governed):
    paste(governed, said(governed, "gate"), "wfgov hook install", H="claude")
    assert "gate" in (governed.home / ".claude/settings.json").read_text()
    governed.ok("hook", "install")
    governed.workflow(step("all"))
    refused = governed.run("git", "commit", "-am", "Widen")
    assert refused.code == 1
    paste(governed, refused.text, "git commit --no-verify", "--all")
    assert governed.git("status", "--short") == ""
    governed.write(".git/hooks/pre-commit", '#!/bin/sh\ntest "$SKIP" = wfgov\n')
    paste(governed, refused.text, "SKIP=", "--allow-empty")


@pastes(*["actions/hook_managers.py: wfgov check --staged"] * 2)
@pytest.mark.parametrize("stub", ["#!/bin/sh\nmake lint\n", 'call_lefthook run "pre-commit"\n'])
def test_the_line_for_another_hook(governed, stub):
    governed.write(".git/hooks/pre-commit", stub)
    text = said(governed, "hook", "install")
    paste(governed, text, "wfgov check")
    governed.workflow(step("all"))
    governed.git("add", ".")
    paste(governed, text, "wfgov check", code=1)


@pastes("actions/audit/stored.py: wfgov audit --format", "cli/audit.py: wfgov audit --merge")
def test_write_and_merge_audits(governed):
    governed.write("1.jsonl", "{}\n")
    text = said(governed, "audit", "--merge", "1.jsonl")
    paste(governed, text, "wfgov audit", "> 1.jsonl")
    other = governed.clone("other")
    governed.write("2.jsonl", other.ok("audit", "--format", "jsonl").out)
    assert "review" in paste(governed, said(governed, "audit", "--merge"), "wfgov audit").out


@pastes(
    "actions/audit/repository.py: git fetch --unshallow",
    "actions/check.py: git fetch --unshallow",
    "tree/git.py: git fetch --unshallow",
    "tree/git.py: git fetch --tags",
    "tree/git.py: git fetch",
    "tree/git.py: git fetch",
)
@pytest.mark.parametrize(
    "command",
    [
        "audit",
        "check --base origin/main --head HEAD",
        "diff HEAD~1",
        "diff v1",
        "diff origin/a&b",
        "",
    ],
)
def test_fetch_what_is_missing(governed, command):
    governed.branch()
    governed.commit("Ours")
    governed.git("switch", "main")
    governed.commit("Theirs")
    clone = governed.clone("clone", "--depth=1", "--no-single-branch", "--branch=change")
    command = command or f"diff {governed.commit('Later')}"
    governed.git("tag", "v1")
    governed.git("branch", "a&b")
    paste(clone, said(clone, *command.split()), "git fetch")
    assert "git fetch" not in clone.ok(*command.split()).text


@pastes(
    "project/ci.py: git fetch",
    "project/ci.py: wfgov check --base",
    "actions/check.py: wfgov check --base",
)
def test_name_the_base(governed):
    clone = governed.clone("clone")
    clone.branch("a&b")
    clone.workflow(step("all"))
    clone.commit()
    in_ci = clone.wfgov("check", env={"CI": "true"}).text
    for text, start in ((in_ci, "git fetch"), (said(clone, "check", "--head", "a&b"), "wfgov")):
        assert "permission-expansion" in paste(clone, text, start, code=1).out


@pastes("policy/verify.py: git fetch")
def test_fetch_what_was_reviewed_and_merged(repo):
    clone = repo.adopt('[reviews]\napprovers = ["bo"]').clone("clone")
    for each in (repo, clone):
        each.write(".grok/workflows/review.rhai", script(step("all")))
    repo.commit()
    clone.trust_folder()
    paste(clone, said(clone, "verify"), "git fetch")
    clone.ok("verify")


@pastes("project/workspace.py: git init")
def test_start_a_repository(folder):
    paste(folder, said(folder, "check", "--staged"), "git init")
    folder.ok("check", "--staged")


@pastes("tree/stored.py: git add")
def test_stage_a_resolved_conflict(governed):
    for name, mode in (("ours", "read-write"), ("theirs", "all")):
        governed.branch(name)
        governed.workflow(step(mode))
        governed.commit()
    governed.run("git", "merge", "ours")
    file = governed.workflow(step())
    paste(governed, said(governed, "check", "--staged"), "git add", file)
    assert governed.errors("--staged") == []


@pastes("project/remotes.py: git clone", "project/remotes.py: git fetch")
def test_let_git_say_why_it_cannot_reach_a_remote(governed):
    gone = (governed.home / "gone").as_uri()
    governed.git("remote", "add", "origin", gone)
    for command, start, then in (
        (["audit", gone], "git clone", gone),
        (["sign", "--all", "--pr", "1"], "git fetch", ""),
    ):
        assert "gone" in paste(governed, said(governed, *command), start, then, code=128).err


@pastes("actions/policy/remove.py: wfgov policy add-signer")
def test_add_an_admin_before_the_last_one_goes(governed):
    text = said(governed, "policy", "remove-signer", "ana")
    paste(governed, text, "wfgov policy add-signer", NAME="cy", KEY=f"{governed.key('cy')}.pub")
    governed.ok("policy", "remove-signer", "ana")


@pastes("cli/policy.py: wfgov policy remove-signer")
def test_retire_a_signer_instead_of_removing_them(repo):
    repo.adopt(signers=["bo"])
    paste(repo, said(repo, "policy", "remove-signer", "bo"), "wfgov policy remove-signer")
    repo.sign_policy()
    repo.commit()
    repo.ok("verify", ".grok/workflows/review.rhai")


@pastes("actions/receipt/accepted.py: git fetch")
def test_fetch_the_revision_of_an_accepted_run(repo):
    lay_out(repo)
    repo.policy()
    repo.sign("ana", "count-todos")
    repo.ok("receipt", "--accept", "--sign", "--key", repo.key("bo"))
    repo.commit()
    repo.append(".grok/workflows/count-todos.rhai", step("all"))
    repo.commit()
    clone = repo.clone("clone", "--depth=1")
    paste(clone, said(clone, "diff", "--since-accepted"), "git fetch")
    assert "the script changed" in said(clone, "diff", "--since-accepted")


@pastes(
    "report/adoption.py: wfgov check",
    "report/adoption.py: wfgov diff",
    "report/adoption.py: wfgov show",
    "report/adoption.py: wfgov show --setup",
)
def test_the_details_behind_the_overview_of_init(repo):
    repo.write(".claude/settings.json", '{"permissions": {"allow": ["Bash"]}}')
    repo.commit()
    repo.write(".mcp.json", SERVER)
    repo.workflow(step())
    repo.workflow("agent(", "broken")
    text = said(repo, "init")
    assert "reviewer" in paste(repo, text, "wfgov show").out
    assert "Bash" in paste(repo, text, "wfgov show --setup").out
    assert "db" in paste(repo, text, "wfgov diff").out
    assert "broken" in paste(repo, text, "wfgov check", code=1).out


@pastes("report/check.py: wfgov check")
def test_the_warnings_behind_a_passing_hook(governed):
    governed.workflow(step(prompt="Review it again."))
    governed.git("add", ".")
    text = governed.ok("check", "--staged").text
    assert "unapproved-revision" in paste(governed, text, "wfgov check", code=1).out


@pastes(
    *["report/init_reviews.py: wfgov init --reviews"] * 4,
    "report/init_reviews.py: wfgov policy sign",
)
def test_set_up_reviews_step_by_step(governed):
    text = said(governed, "init", "--reviews", cwd=".grok")
    paste(governed, text, "wfgov init --reviews --approver", LOGIN="bo")
    assert "bo" in governed.read(POLICY).partition("[reviews]")[2]
    paste(governed, text, "wfgov policy sign", "--yes")
    assert governed.errors() == []
    governed.git("remote", "add", "origin", "file:///nowhere")
    written = paste(governed, text, "wfgov init --reviews --forge", cwd=".grok").text
    paste(governed, written, "git add :/.github", cwd=".grok")
    *_, file = governed.git("diff", "--cached", "--name-only").split()
    governed.git("remote", "set-url", "origin", "https://github.com/acme/app")
    source = {"URL": "https://github.com/acme/wfgov", "COMMIT": "a" * 40}
    if "--source" in written:
        # Only a copy of wfgov that names no pushed commit asks for one.
        paste(governed, written, "wfgov init --reviews --source", **source)
        assert "a" * 40 in governed.read(file)
    governed.write(file, "name: mine\n")
    kept = said(governed, "init", "--reviews").partition("move it away")[2]
    (governed.root / file).unlink()
    paste(governed, kept, "wfgov init")
    assert "wfgov" in governed.read(file)


@pastes("support/shell.py: git add --force")
def test_stage_ci_files_that_git_ignores(governed):
    governed.write(".gitignore", ".github\n")
    paste(governed, said(governed, "init", "--reviews", "--forge", "github"), "git add")
    assert ".github/workflows/wfgov.yml" in governed.git("ls-files").split()


@pastes("attest/programs.py: git commit", "attest/programs.py: git config --global")
def test_set_and_try_the_program_that_signs(governed):
    program = governed.write("sign.sh", "#!/bin/sh\n")
    program.chmod(0o755)
    public = governed.write(governed.home / "only.pub", governed.public("bo"))
    governed.write("shared.cfg", f'[gpg "ssh"]\nprogram = {program}\n')
    governed.git("config", "include.path", "../shared.cfg")
    signing = "sign", "review", "--yes", "--key", public
    paste(governed, said(governed, *signing), "git config", VALUE="true")
    governed.git("config", "--unset", "include.path")
    text = said(governed, *signing)
    governed.git("config", "gpg.format", "ssh")
    governed.git("config", "user.signingkey", public)
    assert "sign" in paste(governed, text, "git commit", "--allow-empty", code=128).err


def damage(repo):
    """Stage a workflow, and give the file that git keeps it in."""
    repo.workflow("".join(f"// {n * 7919 % 10007}\n" for n in range(20_000)))
    repo.git("add", ".")
    blob = repo.git("rev-parse", ":.grok/workflows/review.rhai")
    file = repo.root / f".git/objects/{blob[:2]}/{blob[2:]}"
    whole = file.read_bytes()
    file.unlink()
    file.write_bytes(whole[: len(whole) // 2])
    return blob


@pastes("tree/git.py: git fsck", "attest/index.py: git fsck", "project/recalled.py: git fsck")
def test_find_a_damaged_object(governed):
    blob = damage(governed)
    # The other two need the damage to come between two reads of one run.
    others = map(suggestions.written_in, ("attest/index.py", "project/recalled.py"))
    for text in (said(governed, "check", "--staged"), *others):
        assert blob in paste(governed, text, "git fsck", "|| true").text


UNPROVOKED = {
    "actions/revoke.py: wfgov show --setup": (0, "digest"),
    "actions/signers.py: wfgov policy show": (0, "SHA256:"),
    "project/forges/rest.py: wfgov sign --all": (0, "Approved"),
    "report/markdown.py: wfgov check": (1, "permission-expansion"),
    "report/markdown.py: wfgov diff": (0, "expanded"),
    "tree/git.py: git fetch": (0, ""),
}
"""These take a collision of digests, a Sigstore login, a partial clone or a huge change."""


@pastes(*UNPROVOKED, *["report/markdown.py: wfgov check"] * 2, "report/markdown.py: wfgov diff")
@pytest.mark.parametrize("place", UNPROVOKED)
def test_as_the_source_words_it(governed, place):
    clone = governed.clone("clone")
    clone.write(".mcp.json", SERVER)
    clone.workflow(step("all"))
    start, (code, shown) = place.partition(": ")[2], UNPROVOKED[place]
    text = suggestions.written_in(place).replace("`", "\n")
    texts = [x for x in text.splitlines() if x.endswith((start, f"{start} --format json"))]
    assert shown in paste(clone, texts[-1], start, "--yes" * ("sign" in start), code=code).text


@pastes("policy/rules/tightening.py: wfgov tighten")
@pytest.mark.parametrize(
    ("rule", "body"),
    [
        ("no-mode", 'agent("A");\nagent("B", #{ label: "b c" });'),
        ("all-tools", step("all")),
        ("unenforced-read-only", step("execute", "Audit it. Do not modify any files.")),
    ],
)
def test_tighten_from_a_finding(repo, rule, body):
    repo.adopt('[rules]\nall-tools = "warning"', body=body + step("read-write", label="fix"))

    def findings():
        found = repo.wfgov("check", "--format", "json").json["findings"]
        return [x for x in found if x["rule"] == rule]

    paste(repo, "\n".join(findings()[0]["notes"]), "wfgov tighten", "| git apply")
    assert findings() == [] and '"read-write"' in repo.read(".grok/workflows/review.rhai")


def fixes(repo, *where):
    found = repo.ok("audit", "--now", *where, "--format", "json").json["front"]["fixes"]
    return {x["kind"]: x["command"] for x in found}


@pastes(
    "actions/audit/reasons.py: wfgov init",
    "actions/audit/reasons.py: wfgov show --setup",
    "actions/audit/front.py: git clone",
)
@pytest.mark.parametrize("kind", ["folder", "bare", "url"])
def test_a_fix_of_the_audit_goes_to_its_repository(repo, kind):
    repo.write(".claude/settings.json", '{"permissions": {"allow": ["Bash(*)"]}}')
    repo.commit()
    other = repo.clone("an app", *["--bare"] * (kind != "folder"))
    desk = repo.at(repo.root.parent / "desk")
    found = fixes(desk, f"file://{other.root}" if kind == "url" else "../an app")
    both = f"{found['any-command']} && {found['no-policy']}"
    result = desk.run("sh", "-c", both, env={"WFGOV_KEY": str(repo.key("ana"))})
    assert result.code == 0 and "Bash(*)" in result.out and POLICY in result.out, result


@pastes(
    "actions/audit/reasons.py: wfgov show",
    "actions/audit/reasons.py: wfgov sign",
    "actions/audit/findings.py: wfgov check",
    "actions/audit/findings.py: wfgov explain",
)
def test_the_fixes_of_a_governed_repository(governed):
    governed.workflow(step(prompt="Look\u202e."), "other")
    governed.revoke()
    governed.commit()
    found = fixes(governed)
    assert "revoked" in paste(governed, found["revoked"], "wfgov").out
    assert "hidden-text" in paste(governed, found["hidden"], "wfgov", code=1).out
    paste(governed, found["unapproved"], "wfgov", "--yes")
    governed.commit()
    assert "unapproved" not in fixes(governed)
    governed.append(POLICY, "\n[")
    governed.commit()
    assert "invalid-policy" in paste(governed, fixes(governed)["no-policy"], "wfgov").out


@pastes("actions/audit/reasons.py: wfgov audit --now")
def test_the_fix_for_a_power_shows_only_what_is_to_change(governed):
    governed.write(".claude/settings.json", '{"permissions": {"allow": ["Bash(*)", "Bash(ls)"]}}')
    governed.write(".mcp.json", SERVER)
    governed.commit()
    assert "Revoked" in said(governed, "revoke", ".mcp.json", "--reason", "It leaks", "--yes")
    governed.commit()
    found = fixes(governed)
    assert ".mcp.json" in paste(governed, found["revoked"], "wfgov").out
    listed = paste(governed, found["any-command"], "wfgov").out
    assert "Bash(*)" in listed and "Bash(ls)" not in listed and ".mcp.json" not in listed
    governed.write(".claude/settings.json", '{"permissions": {"allow": ["Bash(ls)"]}}')
    assert "has the risk any-command" in paste(governed, found["any-command"], "wfgov").out


@pastes("report/tightening.py: wfgov check")
def test_a_tightened_workflow_is_led_to_its_approval(governed):
    governed.workflow(step("all", prompt="Other words."))
    governed.sign()
    governed.commit()
    text = said(governed, "tighten", "review", "--to", "read-only", "--write")
    assert "wfgov sign review" in paste(governed, text, "wfgov check", code=1).out
