"""One story, on the example project of every host."""

import shutil

import pytest

from tests.scenario import FIXTURES
from wfgov.hosts.known import HOSTS

WIDENINGS = {
    "grok": ("review-pr", ".grok/workflows/review-pr.rhai", '"read-only"', '"execute"'),
    "claude": ("review", ".claude/agents/reviewer.md", "Grep", "Bash"),
    "taskflow": ("review", ".pi/taskflows/review.json", '"grep"', '"bash"'),
    "ruflo": ("review", ".claude-flow/teams/review/team.json", '"worktree"', '"none"'),
}


def approve_example(repo, host, name):
    shutil.copytree(FIXTURES / "examples" / host, repo.root, dirs_exist_ok=True)
    repo.trust_folder()
    repo.policy()
    repo.sign("ana", name)
    repo.commit()


@pytest.mark.parametrize("host", HOSTS)
def test_approve_widen_fail_sign_pass_revoke_fail(repo, host):
    name, path, narrow, wide = WIDENINGS[host]
    approve_example(repo, host, name)
    assert repo.errors() == []

    repo.branch()
    repo.write(path, repo.read(path).replace(narrow, wide))
    repo.commit()
    assert repo.errors("--base", "main") == ["permission-expansion"]
    assert repo.wfgov("verify", name).code == 1

    repo.sign("bo", name)
    repo.commit()
    assert repo.errors("--base", "main") == []
    repo.ok("verify", name)

    repo.revoke(name)
    repo.commit()
    assert repo.errors("--base", "main") == ["revoked-revision"]
    assert repo.wfgov("verify", name, "--format", "json").rules() == ["revoked-revision"]
