"""Presses Tab in real shells, which are set up as `wfgov completion --help` says."""

import json
import sys

import pytest

from tests.support.scenario import peer, step
from tests.support.screen import Screen
from wfgov.cli.examples import EXAMPLES

SHELLS = {
    "bash": ["--norc", "-i"],
    "zsh": ["-f", "-i"],
    "fish": ["--init-command", "set -g fish_autosuggestion_enabled 0", "-i"],
}
HOSTILE = [
    "x$(touch owned)",
    "x`touch owned`",
    "x;touch owned",
    "x>owned",
    "x(touch owned)",
    "x*",
    "x y",
    "x,y",
    "x'",
    "x\nplain,y",
    "x\x1b]0;title\x07",
    "x\u202e",
    "--all",
    "=ls",
    "~",
]


def flow(repo, name, file):
    phases = [{"id": "a", "type": "agent", "task": "Do"}]
    repo.write(f".pi/taskflows/{file}.json", json.dumps({"name": name, "phases": phases}))


def completed(repo, shell, lines):
    """The words that each line has after a Tab, and all that the screen showed."""
    log = repo.home / "words"
    record = repo.home / "record.py"
    record.write_text(
        f"import json, sys\nwith open({str(log)!r}, 'a') as f: print(json.dumps(sys.argv[2:]), "
        "file=f)\nprint('<recorded>')"
    )
    (setup,) = (x for x in EXAMPLES["completion"].splitlines() if f"completion {shell}" in x)
    before = "bindkey -e; autoload compinit; compinit -u -D; " if shell == "zsh" else ""
    # Without this folder, fish starts reading every manual page.
    (repo.home / ".local/share/fish/generated_completions").mkdir(parents=True, exist_ok=True)
    with Screen(repo, peer(shell), *SHELLS[shell], env={"TERM": "dumb"}) as screen:
        screen.type(f"{before}{setup.partition('#')[0].strip()}; printf '<%s>' ready\n")
        screen.wait_for("<ready>")
        for count, line in enumerate(lines, 1):
            screen.type(f"wfgov {line}\t\x01{sys.executable} {record} \n")
            screen.wait_for("<recorded>", count)
        return [" ".join(json.loads(x)) for x in log.read_text().splitlines()], screen.text


@pytest.mark.parametrize("shell", SHELLS)
def test_tab(governed, shell):
    governed.workflow(step(), "both")
    flow(governed, "both", "both")
    flow(governed, "xylem", "xylem")
    for number, name in enumerate(HOSTILE):
        flow(governed, name, number)
    governed.write("drafts.rhai", "")
    expected = {
        "ver": "verify",
        "policy add": "policy add-signer",
        "check --st": "check --staged",
        "show rev": "show review",
        "gate allow rev": "gate allow review",
        "sign task": "sign taskflow:both",
        "sign grok:b": "sign grok:both",
        "show dra": "show drafts.rhai",
        "explain permission-e": "explain permission-expansion",
        "init --preset st": "init --preset strict",
        "init --preset=ad": "init --preset=advisory",
        "hook install --host cl": "hook install --host claude",
        "check --base ma": "check --base main",
        "sign x": "sign xylem",
    }
    words, screen = completed(governed, shell, expected)
    assert words == list(expected.values()), screen
    assert not (governed.root / "owned").exists()


def offered(repo, line):
    words = f"wfgov {line}".split(" ")
    asking = {"COMP_WORDS": "\n".join(words), "COMP_CWORD": str(len(words) - 1)}
    result = repo.wfgov(env=asking | {"_WFGOV_COMPLETE": "bash_complete"})
    assert result.err == ""
    return [x.removeprefix("plain,") for x in result.out.split("\n") if x]


def test_only_names_that_no_shell_acts_on_are_offered(repo):
    for number, name in enumerate([*HOSTILE, "prüfen", "a.b_c-d"]):
        flow(repo, name, number)
    listed = {x["name"] for x in repo.ok("list", "--format", "json").json["workflows"]}
    assert listed >= {*HOSTILE}
    assert offered(repo, "sign ") == ["a.b_c-d", "prüfen"]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        *((f"{x} r", ["review"]) for x in ("hash", "verify", "revoke", "eval", "receipt")),
        ("audit --name r", ["review"]),
        ("tighten review --step r", ["reviewer"]),
        ("audit --fail-on rev", ["revoked"]),
        ("audit --from ", ["file,"]),
        ("check --format s", ["sarif"]),
        ("check --policy ", ["file,"]),
        ("diff main ", ["HEAD", "main"]),
        ("policy add-signer ", ["ana", "bo"]),
        ("init --name ", []),
        ("receipt --host t", ["taskflow"]),
    ],
)
def test_what_each_parameter_takes(repo, line, expected):
    repo.policy()
    repo.workflow(step())
    repo.commit()
    assert offered(repo, line) == expected


def test_completion_never_complains(repo):
    repo.write(".wfgov/policy.toml", "not a policy")
    assert offered(repo, "policy add-signer ") == []
    assert offered(repo, "check --format nonsense --st") == ["--staged"]
    offered(repo, "nonsense 'open ")
    repo.write(".git/config", "[broken")
    assert offered(repo, "sign ") == offered(repo, "check --base ") == []
    assert repo.wfgov(env={"_WFGOV_COMPLETE": "bash_complete"}).text == ""
