"""The set-up is the same in a work tree, in the index and in a commit."""

import os

import pytest

from wfgov.hosts.setup.reading import read_setup
from wfgov.tree.disk import Listing, WorkTree
from wfgov.tree.git import Git
from wfgov.tree.stored import StoredTree

pytestmark = pytest.mark.skipif(os.name == "nt", reason="needs links and file modes")
GUARD = '{"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "./guard.sh"}]}]}}'


def agreed(repo):
    git = Git(repo.root)
    trees = WorkTree(Listing.of(git)), StoredTree.of_index(git), StoredTree.of_commit(git, "HEAD")
    setups = set(map(read_setup, trees))
    git.close()
    (setup,) = setups
    return setup


@pytest.mark.parametrize("heeded", [True, False])
@pytest.mark.parametrize("executable", [True, False])
def test_a_guard_needs_its_executable_bit(repo, heeded, executable):
    repo.write(".claude/settings.json", GUARD)
    repo.write("guard.sh", "exit 2\n")
    (repo.root / "guard.sh").chmod(0o755 if executable else 0o644)
    repo.commit()
    if not heeded:
        repo.git("config", "core.fileMode", "false")
        (repo.root / "guard.sh").chmod(0o644 if executable else 0o755)
    values = [x.value for x in agreed(repo).powers if x.kind == "restriction"]
    assert values == ["guard.sh is executable"] * executable


def test_links_are_followed_and_noted(repo):
    repo.write("config/settings.json", '{"env": {"A": "1"}}')
    repo.write("shared/s/SKILL.md", "!`date`")
    (repo.root / "config/skills").mkdir()
    links = {
        ".claude": "config",
        "config/skills/s": "../../shared/s",
        "config/skills/loop": ".",
        "config/agents": "../../outside",
    }
    for path, target in links.items():
        (repo.root / path).symlink_to(target)
    repo.commit()
    setup = agreed(repo)
    assert [(x.value, x.path) for x in setup.powers] == [
        ("A", ".claude/settings.json"),
        ("date", ".claude/skills/s/SKILL.md"),
    ]
    assert {".claude", "config/agents", "config/settings.json", "shared/s/SKILL.md"} <= setup.loaded


def test_a_word_in_a_comment_is_not_taken_for_a_key(repo):
    repo.write(
        ".grok/sandbox.toml",
        '# Run with --sandbox "b"\n[profiles.a]  # or b\nextends = "x #y"\n'
        '[profiles.b]\nextends = "z"\ndeny = [\n  "p #q",\n]\n',
    )
    repo.commit()
    assert [x.line for x in agreed(repo).powers] == [3, 5, 7]
