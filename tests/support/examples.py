"""The example project of every host, and an edit that widens each."""

import shutil

from tests.support.scenario import FIXTURES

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
