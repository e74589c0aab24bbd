"""Under `require = "expansions"`: edits to a revoked workflow and to pinned files."""

import hashlib
import os
import random

import pytest

from tests.support.scenario import definition, step
from tests.support.trust import PATH, UNAPPROVED

ONLY_EXPANSIONS = '[approval]\nrequire = "expansions"'
AGENT = ".grok/agents/general-purpose.md"


@pytest.fixture
def project(repo):
    repo.write("docs/plan.md", "Plan")
    repo.write(AGENT, definition().replace("name: n", "name: general-purpose"))
    return repo.adopt(ONLY_EXPANSIONS, top=f'pin = ["docs/**", "{AGENT}"]')


def passes(repo, *steps):
    """The one answer of `check` and `verify`."""
    checked, verified = repo.check("--base", "main"), repo.wfgov("verify", PATH)
    assert checked.code == verified.code, (steps, checked, verified)
    return checked.code == 0


def reword(repo, words="Other words."):
    repo.workflow(step(prompt=words))


@pytest.mark.parametrize(
    "edit",
    [
        lambda x: x.write("docs/plan.md", "Other"),
        lambda x: x.write("docs/more.md", "More"),
        lambda x: (x.root / "docs/plan.md").unlink(),
        lambda x: x.append(AGENT, "More words.\n"),
    ],
)
def test_a_pinned_file_needs_approval(project, edit):
    edit(project)
    assert (passes(project), project.errors()) == (False, UNAPPROVED)
    assert "is pinned" in project.check().out
    project.sign()
    assert passes(project)
    reword(project)
    assert passes(project)


@pytest.mark.parametrize("target", ["name", "script"])
@pytest.mark.parametrize("before", ["approved", "edited", "edited and approved"])
def test_a_comment_does_not_undo_a_revocation(project, before, target):
    if before != "approved":
        reword(project)
    if before == "edited and approved":
        project.sign()
    project.commit()
    digest = hashlib.sha256(project.read(PATH).encode()).hexdigest()
    project.revoke("review" if target == "name" else digest)
    project.commit()
    project.append(PATH, "// Fixed\n")
    assert (passes(project), "was revoked" in project.check().out) == (False, True)
    project.sign()
    project.commit()
    reword(project, "Free again.")
    assert passes(project)


@pytest.mark.parametrize("order", ["on main", "revoked after the edit"])
def test_a_committed_edit_does_not_undo_a_revocation_by_digest(project, order):
    reword(project)
    base = project.commit()
    digest = hashlib.sha256(project.read(PATH).encode()).hexdigest()
    if order == "on main":
        project.revoke(digest)
        base = project.commit()
        reword(project, "Yet other words.")
    else:
        project.branch()
        reword(project, "Yet other words.")
        project.revoke(digest)
    project.commit()
    assert project.errors("--base", base) == UNAPPROVED
    assert project.wfgov("verify", PATH).code == 1
    project.sign()
    assert project.errors("--base", base) == []
    project.ok("verify", PATH)


def test_revoking_a_revision_that_was_replaced_leaves_edits_free(project):
    old = project.ok("show", "review", "--format", "json").json["workflows"][0]["digest"]
    reword(project)
    project.sign()
    project.revoke(old)
    project.commit()
    reword(project, "Yet other words.")
    assert passes(project)


@pytest.mark.parametrize("seed", range(int(os.environ.get("WFGOV_TEST_SEEDS", "2"))))
def test_check_and_verify_agree_after_random_edits(project, seed):
    dice, done = random.Random(seed), []
    edits = {
        "reword": lambda: reword(project, f"Words {dice.randrange(4)}."),
        "pin": lambda: project.write(f"docs/{dice.choice('ab')}.md", str(dice.randrange(2))),
        "unpin": lambda: (project.root / f"docs/{dice.choice('ab')}.md").unlink(missing_ok=True),
        "sign": lambda: project.wfgov("sign", "review", "--key", project.key("ana"), "--yes"),
    }
    for _ in range(10):
        if dice.random() < 0.25:
            project.wfgov("revoke", "review", "--reason=Bad", "--key", project.key("ana"), "--yes")
            project.commit()
            done.append("revoke")
        for name in dice.choices(list(edits), k=dice.randint(1, 3)):
            edits[name]()
            done.append(name)
        if passes(project, *done):
            project.commit()
            done.append("merge")
        else:
            project.git("stash", "--include-untracked")
            done.append("drop")
