"""Odd policies, folders, streams, users and clones give a result or a clear error."""

import json
import os
import signal
import subprocess

import pytest

from tests.support import launches
from tests.support.processes import WFGOV
from tests.support.scenario import POLICY, definition, js, offline, peer, step

PRINTING = "check --staged", "check --format json", "list", "--help", "check --help"


def redirected(repo, command, text=""):
    return repo.run("sh", "-c", f'exec "$@" {command}', "sh", *WFGOV, text=text)


def test_a_pin_of_many_wildcards_pins_its_files(repo):
    path = "a/" * 30 + "a" * 60
    repo.write(path, "other")
    repo.write(f"{path}z", "pinned")
    repo.adopt(top=f'pin = ["{"**/" * 12}{"*a" * 20}z"]')
    repo.write(path, "edited")
    assert repo.errors() == []
    repo.write(f"{path}z", "edited")
    assert repo.errors()


def test_ten_thousand_exceptions(governed):
    one = '[[exceptions]]\nrule = "no-mode"\nworkflow = "w%d"\nreason = "r"\nexpires = 2999-01-01\n'
    governed.policy("".join(one % x for x in range(10_000)))
    governed.commit()
    governed.ok("check", "--staged")
    assert len(governed.check().json["findings"]) == 10_000


@pytest.mark.parametrize("table", ["limits", 'limits.workflow."a*"'])
@pytest.mark.parametrize("number", ["-1", "9" * 5000, "0x" + "f" * 5000], ids=len)
def test_an_impossible_number_is_named_at_its_line(repo, table, number):
    repo.write(POLICY, f"version = 1\n[{table}]\nmax_calls = {number}\n")
    result = repo.wfgov("policy", "show")
    assert result.code == 2
    assert f"{POLICY}:3:" in result.err


def test_a_limit_that_is_merely_huge_holds(repo):
    assert repo.adopt(f"[limits]\nmax_calls = {'9' * 400}").errors() == []


@pytest.fixture
def nest(folder):
    """Makes nested folders and a file with the shell, since pathlib and shutil recurse."""

    def make(top, name, content, levels=1500, step="a/"):
        script = 'mkdir -p "$1" && cd "$1" && mkdir -p "$2" && printf %s "$4" > "$2$3"'
        assert folder.run("sh", "-c", script, "sh", top, step * levels, name, content).code == 0

    yield make
    subprocess.run(["rm", "-rf", folder.root], check=True)


def test_a_definition_counts_at_any_depth_without_git(folder, nest):
    folder.write(".claude/workflows/review.js", js('await agent("x", {agentType: "n"})'))
    nest(".claude/agents", "n.md", definition("tools: Read"))
    files = folder.ok("show", "--format", "json").json["workflows"][0]["files"]
    assert any(x["path"].endswith("a/a/n.md") for x in files)


def test_attributes_count_at_any_depth(governed, nest):
    nest("x", ".gitattributes", "*.png filter=x\n")
    governed.git("add", "--all")
    governed.ok("check", "--staged")


def test_a_path_too_long_to_open_does_not_pass_for_absent(folder, nest):
    nest(".claude/agents", "n.md", definition(), levels=20, step="a" * 203 + "/")
    result = folder.wfgov("check")
    assert (result.code, "longer path than this system can open" in result.err) == (2, True)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize("command", PRINTING)
def test_output_that_cannot_be_written_is_an_error(governed, command):
    for ending, words in ((">/dev/full", "No space left"), (">&-", "standard output is closed")):
        result = redirected(governed, f"{command} {ending}")
        assert (result.code, len(result.err.splitlines())) == (2, 2), result
        assert words in result.err
    assert redirected(governed, f"{command} >/dev/full 2>&1").code == 2


@pytest.mark.parametrize("command", PRINTING)
def test_a_reader_that_leaves_is_not_taken_for_findings(governed, command):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        done = subprocess.run(
            [*WFGOV, *command.split()],
            cwd=governed.root,
            env=governed.env,
            stdout=pipe,
            stderr=subprocess.PIPE,
        )
    assert (done.returncode, done.stderr) == (2, b"")


@pytest.mark.parametrize("ending", ["2>/dev/full", "2>&-"])
def test_lost_errors_change_no_status(governed, ending):
    commands = "check", "show absent", "absent"
    assert [redirected(governed, f"{x} {ending}").code for x in commands] == [0, 2, 2]


@pytest.mark.parametrize("ending", [">/dev/full", ">&-", ">&- 2>&-"])
def test_a_refusal_that_cannot_be_written_still_blocks(governed, ending):
    governed.trust_folder()
    governed.workflow(step("all"))
    event = json.dumps(launches.event(governed, given={"name": "review"}))
    assert redirected(governed, f"gate --host grok {ending}", event).code == 2


@pytest.mark.parametrize("command", ["check --staged", "check", "list", "audit"])
def test_ctrl_c_exits_130(governed, command):
    git = governed.write("../bin/git", "#!/bin/sh\nkill -INT 0\n")
    git.chmod(0o755)
    done = subprocess.run(
        [*WFGOV, *command.split()],
        cwd=governed.root,
        env=governed.env | {"PATH": f"{git.parent}:{governed.env['PATH']}"},
        capture_output=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert (done.returncode, done.stderr) == (130, b"Stopped.\n")


def test_a_user_with_no_home(governed):
    offline()
    key = governed.key("ana")
    governed.prefix = [peer("unshare"), "--map-user=54321"]
    del governed.env["HOME"], governed.env["XDG_CACHE_HOME"]
    for command in ("check", "check --staged", "diff", "audit", "policy show", "list", "show"):
        governed.ok(*command.split())
    for command in ("hook install --host grok", "hook install --host claude"):
        result = governed.wfgov(*command.split())
        assert (result.code, "Set HOME" in result.err) == (2, True), result
    event = json.dumps(launches.event(governed, given={"name": "review"}))
    assert "Set HOME" in governed.ok("gate", "--host", "grok", text=event).json["reason"]
    assert governed.git("status", "--porcelain") == ""
    governed.workflow(step("all"))
    governed.ok("sign", "review", "--key", key, "--yes")
    governed.ok("verify", ".grok/workflows/review.rhai")


@pytest.fixture
def diverged(governed):
    """A change that expands a workflow, on a branch that main has moved on from."""
    governed.git("config", "uploadpack.allowFilter", "true")
    governed.write("docs/notes", "one")
    governed.commit()
    governed.branch()
    governed.workflow(step("all"))
    governed.commit()
    governed.git("switch", "--quiet", "main")
    governed.write("docs/notes", "two")
    governed.commit()
    return governed


@pytest.mark.parametrize("kind", ["tree:0", "blob:none"])
@pytest.mark.parametrize(
    "branch, head", [("main", ["--head", "origin/change"]), ("change", [])], ids=["head", "work"]
)
def test_a_partial_clone_fetches_what_it_lacks_or_says_so(diverged, kind, branch, head):
    clone = diverged.clone("partial", f"--filter={kind}", f"--branch={branch}")
    clone.git("remote", "set-url", "origin", diverged.root / "gone")
    result = clone.wfgov("check", "--base", "origin/main", *head)
    assert (result.code, "missing from this clone" in result.err) == (2, True), result
    clone.git("remote", "set-url", "origin", diverged.root.as_uri())
    assert clone.errors("--base", "origin/main", *head) == ["permission-expansion"]


def test_the_audit_of_a_treeless_clone_says_why_it_cannot(diverged):
    result = diverged.clone("partial", "--filter=tree:0").wfgov("audit")
    assert (result.code, "Use a full clone" in result.err) == (2, True), result


def test_bare_repositories_are_audited_where_git_wants_them_named(governed):
    bare = governed.clone("bare.git", "--bare")
    governed.git("config", "--global", "safe.bareRepository", "explicit")
    for given in (bare.root, bare.root.as_uri()):
        assert "approved by ana" in governed.ok("audit", given).out
