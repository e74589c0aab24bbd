"""Commands that write are killed, run out of room, and run at once.

WFGOV_TEST_FAULTS sets how many of each command's points are tried; 100 covers them all.
"""

import os
import random
import shutil
import subprocess
import sys
import tomllib

import pytest

from tests.support.scenario import POLICY, Result, step

TRIES = int(os.environ.get("WFGOV_TEST_FAULTS", "2"))
RECOVERY = "../home/spare/recovery"
KEYS = ("../home/.config/wfgov/signing-key", RECOVERY)
COMMANDS = {
    "init": f"init --yes --name ana --recovery-key {RECOVERY}",
    "sign": "sign --all --yes --key ../home/keys/ana",
    "revoke": "revoke review --reason Leaks --yes --key ../home/keys/ana",
    "add-signer": "policy add-signer chen ../home/keys/chen.pub",
    "retire-key": "policy retire-key ../home/keys/bo.pub",
}
# Counts each line that a lasting write runs, and kills the process at the chosen one.
KILLED = """
import os, signal, sys
from wfgov.support import files
from wfgov.__main__ import main
target, seen = int(sys.argv.pop(1)), 0
def line(frame, event, _):
    global seen
    if (seen := seen + 1) == target:
        os.kill(os.getpid(), signal.SIGKILL)
    return line
def call(frame, event, _):
    if frame.f_code is files.write_atomically.__code__ and frame.f_locals["durable"]:
        return line
sys.settrace(call)
try:
    main()
finally:
    print(seen, file=sys.stderr)
"""
FULL = """
import resource, sys
from wfgov.__main__ import main
resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv.pop(1)),) * 2)
main()
"""
# Every write waits, so that processes which are not kept apart would overlap.
SLOW = """
import sys, time
from wfgov.__main__ import main
sys.addaudithook(lambda event, args: event == "os.rename" and args[0].endswith(".git")
    and time.sleep(0.2))
main()
"""


def prepare(repo, command):
    if command != "init":
        repo.adopt()
    repo.key("chen")
    for name in ("one", "two"):
        repo.workflow(step(), name)
    repo.commit()


def copies(repo):
    for number in range(1_000_000):
        folder = repo.root.parent / str(number)
        for part in (repo.root, repo.home):
            shutil.copytree(part, folder / part.name)
        yield type(repo)(folder / "project", folder / "home", repo.env["XDG_CACHE_HOME"])


def policy(repo):
    return tomllib.loads(repo.read(POLICY))


def survives(repo, command):
    """What is left is whole and can be committed, and the command then finishes its job."""
    before = {x: repo.read(x) for x in KEYS if (repo.root / x).exists()}
    repo.git("add", "--all")
    for row in repo.git("diff", "--cached", "--name-status").splitlines():
        assert row[0] != "D"
        assert row.endswith((POLICY, ".sigstore.json"))
    found = repo.check("--staged").rules(None)
    assert not [x for x in found if "attestation" in x or x == "invalid-policy"]

    again = repo.wfgov(*COMMANDS[command].split())
    assert again.code == 0 or (command, len(repo.attestations("approval"))) == ("init", 2), again
    assert before == {x: repo.read(x) for x in before}
    signers = policy(repo)["signers"]
    if command in ("init", "sign"):
        assert repo.errors() == []
        assert len(repo.attestations("approval")) == (2 if command == "init" else 3)
    if command == "init":
        assert [x.split()[:2] for x in signers["ana"]["keys"]] == [
            repo.read(f"{x}.pub").split() for x in KEYS
        ]
        repo.ok("revoke", "one", "--reason", "Leaks", "--key", RECOVERY, "--yes")
    elif command == "revoke":
        assert "revoked by ana" in repo.wfgov("verify", "review").text
    elif command == "add-signer":
        assert (list(signers), signers["chen"]["keys"]) == (
            ["ana", "bo", "chen"],
            [repo.public("chen")],
        )
    elif command == "retire-key":
        assert (signers["bo"]["keys"], signers["bo"]["retired_keys"]) == ([], [repo.public("bo")])


def through(repo, wrapper, number, command):
    return repo.run(sys.executable, "-c", wrapper, number, *COMMANDS[command].split())


@pytest.mark.parametrize("command", COMMANDS)
def test_killed(repo, command):
    prepare(repo, command)
    fresh = copies(repo)
    points = int(through(next(fresh), KILLED, 0, command).err.split()[-1])
    chosen = random.Random(command).sample(range(1, points + 1), min(TRIES, points))
    for point, copy in zip(chosen, fresh, strict=False):
        assert through(copy, KILLED, point, command).code == -9
        survives(copy, command)


def test_killed_with_a_draft_on_disk_after_the_policy_was_written(repo):
    prepare(repo, "init")
    wrapper = (
        "import os, sys; from wfgov.__main__ import main; sys.argv.pop(1); sys.addaudithook("
        "lambda event, args: event == 'os.rename' and 'approval-two' in str(args[1]) "
        "and os.kill(os.getpid(), 9)); main()"
    )
    assert through(repo, wrapper, 0, "init").code == -9
    assert len(repo.attestations()) == 2
    other = repo.wfgov(*COMMANDS["init"].split(), "--preset", "advisory")
    assert (other.code, "already exists" in other.err) == (2, True)
    survives(repo, "init")


@pytest.mark.parametrize("command", COMMANDS)
def test_out_of_room(repo, command):
    prepare(repo, command)
    limits = random.Random(command).sample(range(900 if command == "init" else 300), TRIES // 2)
    for limit, copy in zip(limits, copies(repo), strict=False):
        result = through(copy, FULL, limit, command)
        assert (result.code, "File too large" in result.err) == (2, True), result
        assert not list(copy.root.parent.rglob("*.tmp"))
        survives(copy, command)


def at_once(*runs):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    started = [
        subprocess.Popen(
            [sys.executable, "-c", SLOW, *words.split()],
            cwd=repo.root,
            env=repo.env,
            stdin=subprocess.DEVNULL,
            **options,
        )
        for repo, words in runs
    ]
    outputs = [process.communicate() for process in started]
    return [
        Result(subprocess.CompletedProcess((), process.returncode, *output))
        for process, output in zip(started, outputs, strict=True)
    ]


def test_edits_and_signatures_at_once(repo):
    prepare(repo, "sign")
    names = ["dana", "eli", "fay"]
    adding = [f"policy add-signer {x} {repo.key(x)}.pub" for x in names]
    others = [words for command, words in COMMANDS.items() if command != "init"]
    results = at_once(*((repo, words) for words in (*adding, *others)))
    assert [x for x in results if x.code] == []
    signers = policy(repo)["signers"]
    assert (sorted(signers), signers["bo"]["keys"]) == (["ana", "bo", "chen", *names], [])
    assert [len(repo.attestations(x)) for x in ("approval", "revocation")] == [3, 1]


def test_inits_at_once_share_one_key_and_leave_one_policy(repo):
    prepare(repo, "init")
    second = repo.clone("second")
    runs = [(repo, "ana"), (repo, "bo"), (second, "chen")]
    results = at_once(*((where, f"init --yes --name {name}") for where, name in runs))
    assert (sorted(x.code for x in results[:2]), results[2].code) == ([0, 2], 0), results
    for (where, name), result in zip(runs, results, strict=True):
        if result.code == 0:
            key = where.read(f"{KEYS[0]}.pub").strip()
            assert policy(where)["signers"] == {name: {"keys": [key], "admin": True}}
            assert where.errors() == []


def test_a_drive_without_hard_links_or_locks(repo):
    prepare(repo, "init")
    wrapper = (
        "import fcntl, os, sys; from wfgov.__main__ import main; sys.argv.pop(1)\n"
        "def refuse(*_): raise OSError(95, 'Operation not supported')\n"
        "os.link = fcntl.flock = refuse; main()"
    )
    assert through(repo, wrapper, 0, "init").code == 0
    assert repo.errors() == []


def test_a_refused_edit_pins_no_trust_root(governed):
    identity = "--issuer", "https://example.com", "--subject", "bo@example.com"
    assert governed.wfgov("policy", "add-signer", "BO", *identity).code == 2
    assert governed.git("status", "--porcelain") == ""
