"""What git's history says about a base, asked only when a decision turns on it."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property

from wfgov.policy.model import POLICY_PATH, TRUSTED_ROOT_PATH, Credential, Policy
from wfgov.snapshot import read_policy
from wfgov.tree.git import Git
from wfgov.tree.stored import StoredTree


class GitHistory:
    def __init__(self, git: Git | None, commit: str | None) -> None:
        self._git, self._commit = git, commit

    def former_credentials(self) -> list[Credential] | None:
        return self._former

    @cached_property
    def _former(self) -> list[Credential] | None:
        git = self._git
        if git is None or self._commit is None or git.is_shallow:
            return None
        commits = git.log("--full-history", self._commit, "--", POLICY_PATH, TRUSTED_ROOT_PATH)
        policies = (read_policy(StoredTree.of_commit(git, commit, ".wfgov")) for commit in commits)
        return list({x: None for p in policies if isinstance(p, Policy) for x in p.credentials})

    def last_change(self, paths: Iterable[str]) -> str | None:
        """The latest commit of the main line that touched any of these."""
        if self._git is None or self._commit is None:
            return None
        return next(iter(self._git.log("-1", "--first-parent", self._commit, "--", *paths)), None)

    def is_waiting(self, attestation: str, files: Iterable[str]) -> bool:
        paths = list(files)
        latest = self.last_change([attestation, *paths])
        if self._git is None or latest is None or latest == self.last_change(paths):
            return False
        # The oldest commit of a shallow clone only seems to add every file.
        return self._git.commit(f"{latest}^") is not None
