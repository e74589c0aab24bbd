import json
import os
import select
import sys

import pytest

from tests.support.scenario import POLICY, definition, script, step
from wfgov.attest.statements import Evaluation, encode
from wfgov.model.digests import File
from wfgov.model.receipts import Receipt

SHELL = step("execute")


def audit(repo, *args):
    return repo.ok("audit", "--format", "json", *args).json


def revisions(repo, *args):
    (workflow,) = audit(repo, *args)["workflows"]
    return workflow["revisions"]


def column(rows, key):
    return [row[key] for row in rows]


def on(repo, day):
    repo.env |= {f"GIT_{x}_DATE": f"2024-03-{day:02}T12:00:00Z" for x in ("AUTHOR", "COMMITTER")}
    return repo


def test_approvals_revocation_and_time_unapproved(repo):
    on(repo, 1).adopt()
    repo.workflow(SHELL)
    widened = on(repo, 2).commit("Widen\n\nCo-authored-by: Model 2 <noreply@example.com>")
    assert repo.wfgov("audit", "--fail-on", "unapproved").code == 1
    repo.sign("bo")
    on(repo, 5).commit()
    repo.ok("audit", "--fail-on", "unapproved,revoked,unsigned-policy,no-policy")
    repo.revoke()
    on(repo, 6).commit()
    assert repo.wfgov("audit", "--fail-on", "revoked").code == 1
    repo.workflow(step(prompt="Look again."))
    repo.sign("bo", "review", "--authoring-model", "model-3")
    on(repo, 7).commit("Narrow\n\nAssisted-by: another")

    found = revisions(repo)
    assert column(found, "verdict") == ["expanded", "expanded", "narrowed"]
    assert found[1]["commit"] == widened
    assert found[2]["digest"] in repo.ok("hash").out
    assert column(found, "approved_by") == [["ana"], ["bo"], ["bo"]]
    assert column(found, "self_approved") == [True, False, False]
    assert column(found, "revoked") == [False, True, False]
    assert column(found, "unapproved_seconds") == [0, 4 * 86400, 0]
    assert column(found, "authoring_model") == [None, "Model 2", "model-3"]
    assert column(found, "authoring_model_source") == [None, "claimed", "signed"]
    assert "on main unapproved for 4 days" in repo.ok("audit", "--name", "review").out
    within = revisions(repo, "--since", "2024-03-03", "--until", "2024-03-04")
    assert column(within, "commit") == [widened]
    assert audit(repo, "--name", "other*")["workflows"] == []


def test_side_branches_merges_and_deletion(repo):
    repo.workflow(step())
    first = repo.commit()
    repo.branch("abandoned")
    repo.workflow(step("all"))
    abandoned = repo.commit()
    repo.branch("merged")
    repo.workflow(step(prompt="Other."))
    merged = repo.commit()
    repo.git("switch", "main")
    repo.git("merge", "--no-ff", "merged")
    repo.branch("innocent")
    repo.write("README", "text")
    repo.commit()
    repo.git("switch", "main")
    repo.git("merge", "--no-ff", "--no-commit", "innocent")
    repo.workflow(SHELL)
    inside = repo.commit()
    repo.workflow("let = ;")
    repo.commit()
    repo.git("rm", "-r", ".grok")
    repo.commit()

    (workflow,) = audit(repo)["workflows"]
    assert {x["commit"]: (x["verdict"], x["on_main"]) for x in workflow["revisions"]} == {
        first: ("expanded", True),
        abandoned: ("expanded", False),
        merged: ("unchanged", True),
        inside: ("expanded", True),
    }
    assert len(workflow["revisions"]) == 4
    assert workflow["deleted"]
    assert column(workflow["events"], "kind") == ["unloadable", "deleted"]


def test_a_change_to_a_definition_or_a_pinned_file_is_a_revision(repo):
    repo.policy(top='pin = ["prompts"]')
    repo.write("prompts/a.md", "one")
    repo.write(".grok/agents/helper.md", definition("tools: read_file"))
    repo.workflow('agent("Go", #{ agent_type: "helper" });')
    repo.commit()
    repo.write(".grok/agents/helper.md", definition())
    repo.commit()
    repo.write("prompts/b.md", "two")
    repo.commit()
    assert column(revisions(repo), "verdict") == ["expanded", "expanded", "unchanged"]


def test_a_plugins_workflow_is_found_outside_the_hosts_folders(repo):
    repo.write("kit/.claude-plugin/plugin.json", '{"name": "kit"}')
    repo.commit()
    text = "export const meta = { name: 'go', description: 'd' }\nawait agent('Go')\n"
    repo.write("kit/workflows/go.js", text)
    added = repo.commit()
    repo.git("rm", "kit/workflows/go.js")
    repo.commit()
    assert column(revisions(repo), "commit") == [added]


def test_loose_files_count_only_when_included(repo):
    for body in (step(), SHELL):
        repo.write("flows/review.rhai", script(body))
        repo.commit()
    assert audit(repo)["workflows"] == []
    assert "execute" in revisions(repo, "--include", "flows")[1]["capabilities"]


def test_a_signer_who_adds_themselves_approves_nothing_on_a_branch(governed):
    governed.branch()
    governed.append(POLICY, governed.signer("eve", admin=True))
    governed.workflow(SHELL)
    governed.commit()
    governed.sign("eve")
    governed.commit()
    assert revisions(governed)[1]["approved_by"] == []
    governed.git("switch", "main")
    governed.git("merge", "--no-ff", "change")
    assert revisions(governed)[1]["unapproved_periods"]
    assert governed.wfgov("audit", "--fail-on", "unsigned-policy").code == 1


def test_policy_changes_and_approvers_of_the_time(repo):
    repo.adopt(signers=("bo",))
    repo.write(POLICY, repo.read(POLICY).replace(repo.signer("bo"), ""))
    repo.sign_policy()
    repo.commit()
    repo.append(POLICY, repo.signer("chen"))
    repo.commit()
    repo.git("rm", POLICY)
    repo.commit()
    found = audit(repo)
    assert [(x["kind"], x["signed"]) for x in found["repositories"][0]["policy_changes"]] == [
        ("adopted", False),
        ("changed", True),
        ("changed", False),
        ("deleted", False),
    ]
    (workflow,) = found["workflows"]
    assert workflow["revisions"][0]["approved_by"] == ["bo"]
    assert workflow["state"] == "not approved"
    assert found["without_policy"] == ["."]


def test_the_seven_answers_come_from_signed_evidence(governed):
    def said():
        (workflow,) = audit(governed)["workflows"]
        return workflow, column(workflow["answers"], "answer")

    workflow, answers = said()
    assert [at for at, x in enumerate(answers) if x == "unknown"] == [1, 2, 3, 4, 6]
    digest, about = workflow["current"], ("acme/app", "grok", "review")
    run = {"revision": digest, "host_version": "1.0.41", "tokens": 100}
    evidence = [
        ("bo", Receipt(*about, "r1", "2024-01-01", decision="reject", **run)),
        ("bo", Receipt(*about, "r2", "2024-01-02", decision="accept", **run)),
        ("eve", Receipt(*about, "r3", "2024-01-03", decision="accept", **run)),
        ("bo", Evaluation(*about, digest, "a", "b", 3, 1, 2, "2024-01-01")),
    ]
    for number, (who, predicate) in enumerate(evidence):
        governed.forge(who, json.loads(encode([File("x", digest)], predicate)), f"e{number}")
    governed.commit()
    workflow, answers = said()
    assert column(workflow["receipts"], "run_id") == ["r1", "r2"]
    assert workflow["tokens_per_accepted"] == 200
    assert answers[2] == "no: unchanged since accepted run r2"
    assert "1.0.41" in answers[4]
    assert answers[6] == "it caught 3 of 4, with 2 false findings"
    governed.workflow(SHELL)
    governed.commit()
    _, answers = said()
    assert "not the latest" in answers[1]
    assert answers[2].startswith("yes, since accepted run r2")
    assert answers[6].startswith("unknown for this revision")


def test_a_fleet_in_shards_with_one_failure(governed, tmp_path):
    bare = governed.clone("bare.git", "--bare").root
    loose = governed.clone("loose")
    loose.git("rm", "-r", ".wfgov")
    loose.commit()
    loose.git("remote", "remove", "origin")
    fleet = [bare, loose.root, governed.root.as_uri(), tmp_path / "absent"]
    files = [tmp_path / f"{x}.jsonl" for x in (1, 2)]
    shards = [
        governed.wfgov("audit", *fleet, "--shard", f"{x}/2", "--format", "jsonl", "-o", file)
        for x, file in enumerate(files, 1)
    ]
    assert sorted(x.code for x in shards) == [0, 2]
    assert all("[2/2]" in x.err for x in shards)
    merged = governed.wfgov("audit", "--merge", *files, "--format", "json")
    assert merged.code == 2
    assert sorted(column(merged.json["repositories"], "repository")) == sorted(map(str, fleet))
    assert merged.json["without_policy"] == [str(loose.root)]
    digest = merged.json["workflows"][0]["current"]
    for wanted, count in ((digest[:12], 3), ("0" * 12, 0)):
        found = governed.wfgov("audit", "--merge", *files, "--digest", wanted)
        assert found.out.count("on main now") == count


def test_an_organisations_policy_reaches_each_worker(repo, tmp_path):
    repo.workflow(step())
    repo.commit()
    repo.policy(path="../organisation.toml")
    found = audit(repo, ".", repo.root.as_uri(), "--policy", tmp_path / "organisation.toml")
    assert column(found["workflows"], "state") == ["not approved"] * 2


def test_a_shallow_history_is_incomplete(governed):
    governed.commit()
    shallow = governed.clone("shallow", "--depth=1")
    result = shallow.wfgov("audit", "--fail-on", "incomplete")
    assert (result.code, "git fetch --unshallow" in result.out) == (1, True)
    shallow.git("fetch", "--unshallow")
    shallow.ok("audit", "--fail-on", "incomplete")


def test_a_partial_clone_does_not_run_its_transport(governed, tmp_path):
    governed.git("config", "uploadpack.allowFilter", "true")
    partial, mark = governed.clone("partial", "--bare", "--filter=blob:none"), tmp_path / "ran"
    partial.git("config", "remote.origin.uploadpack", f"touch {mark}; git-upload-pack")
    assert audit(governed, partial.root)["repositories"][0]["incomplete"]
    assert not mark.exists()
    lazy = {"GIT_NO_LAZY_FETCH": "0"}
    for path in (POLICY, ".grok/workflows/review.rhai"):
        assert partial.run("git", "show", f"HEAD:{path}", env=lazy).code == 0
    assert mark.exists()
    assert len(revisions(governed, partial.root)) == 1


def test_secrets_and_control_characters_are_not_printed(repo, tmp_path):
    result = repo.wfgov("audit", f"file://me:s3cret@{tmp_path}/absent?t=hush", "--format", "json")
    assert result.code == 2
    assert "s3cret" not in result.text
    assert "hush" not in result.text
    repo.workflow(step())
    repo.env["GIT_AUTHOR_NAME"] = "A\u202eb ##[error]"
    repo.commit()
    assert "A\\u{202e}b \\u{23}#[error]" in repo.ok("audit", "--name", "review").out


def test_a_clone_that_hangs_is_stopped_with_its_transport(repo):
    os.mkfifo(alive := repo.home / "alive")
    reader = os.open(alive, os.O_RDONLY | os.O_NONBLOCK)
    ssh = {"GIT_SSH_COMMAND": f"exec 3>{alive}; echo >&3; sleep 200 #", "GIT_SSH_VARIANT": "simple"}
    code = (
        "from wfgov.__main__ import main; import wfgov.project.remotes as s; s._CLONE_SECONDS = 2"
    )
    result = repo.run(sys.executable, "-c", f"{code}; main()", "audit", "ssh://h/r", env=ssh)
    assert (result.code, "not cloned within" in result.err) == (2, True), result
    os.set_blocking(reader, True)
    with open(reader, "rb") as pipe:
        assert pipe.readline() == b"\n"
        assert select.select([pipe], [], [], 30)[0], "the transport still holds the pipe"


def test_an_empty_repository(repo):
    assert "0 workflows" in repo.ok("audit").out


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--shard", "3/2"], "I from 1 to N"),
        (["--fail-on", "mood"], "is not one of"),
        (["--digest", "xyz"], "hex digits"),
        (["--main", "absent"], "is not a commit"),
        (["--merge", "bad.jsonl"], "bad.jsonl:1 is not"),
        (["--from", "absent.txt"], "No such file"),
        (["folder"], "inside a repository"),
    ],
)
def test_bad_input(repo, args, message):
    repo.write("bad.jsonl", '{"repository": "x"}\n')
    repo.write("folder/file", "")
    result = repo.wfgov("audit", *args)
    assert (result.code, message in result.err) == (2, True), result
