"""What git's history says about a base, asked only when a decision turns on it."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache

from wfgov.attest.bundles import FOLDER, Bundle, read_bundle
from wfgov.model.setup import Setup
from wfgov.policy.model import POLICY_PATH, TRUSTED_ROOT_PATH, Credential, Policy
from wfgov.policy.snapshot import read_policy
from wfgov.project.recalled import StoredSnapshot
from wfgov.tree import UnreadableError
from wfgov.tree.git import Git
from wfgov.tree.stored import StoredTree

_WRITTEN = r"(?m)^:\d+ 100\d+ \w+ (\w+) |^(\w+)$"
"""In git's raw diff: the blob that a file gets, or the commit that the next lines are about."""
_TOUCHED = r":[^\0]*\0([^\0]*)\0|(\w+)\0"
_MAX_WAIT = 500
"""The most commits for which an approval of the set-up waits in the base for its change."""


class GitHistory:
    def __init__(self, git: Git | None, commit: str | None) -> None:
        self._git, self._commit = git, commit
        self._since: dict[str, list[str] | None] = {}
        self._setups: dict[str, Setup] = {}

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
        git, base = self._git, self._commit
        # A folder at a time: the question is asked for every workflow, and they share a few.
        ages = (_ages(git, base, posixpath.dirname(x) or x).get(x) for x in paths)
        age = min((x for x in ages if x is not None), default=None)
        return None if age is None else _main_line(git, base)[age]

    def is_waiting(self, attestation: str, files: Iterable[str]) -> bool:
        """Whether none of the files has changed in the base since the attestation came.

        An approval goes by what was signed, so no name, mode or layout makes it new again.
        """
        commits = self._commits_since(attestation)
        if commits is None or self._git is None:
            return False
        compare = "diff-tree", "--stdin", "-r", "--raw", "--no-renames", "--", *files
        return not self._git.output(
            *compare, feed="".join(f"{x} {self._commit}\n" for x in commits)
        )

    def setups_since(self, attestation: str) -> Iterator[Setup] | None:
        """Each set-up that the base has had since just before the attestation came."""
        commits = self._commits_since(attestation)
        if commits is None or len(commits) > _MAX_WAIT:
            return None
        return map(self._setup_at, commits)

    def _setup_at(self, commit: str) -> Setup:
        assert self._git
        if commit not in self._setups:
            tree = StoredTree.of_commit(self._git, commit)
            self._setups[commit] = StoredSnapshot(tree, {}).setup
        return self._setups[commit]

    def _commits_since(self, attestation: str) -> list[str] | None:
        if attestation not in self._since:
            self._since[attestation] = self._find_commits_since(attestation)
        return self._since[attestation]

    def _find_commits_since(self, attestation: str) -> list[str] | None:
        """The commits from just before an attestation came, but for the base. None if unknown."""
        git, base = self._git, self._commit
        # A shallow clone cannot show that the approval was not there before.
        if git is None or base is None or git.is_shallow:
            return None
        entry = StoredTree.of_commit(git, base, attestation).entries.get(attestation, "")
        payload = _payload(git, entry[7:]) if entry else None
        arrivals = self._arrivals.get(payload) if payload else None
        if not arrivals:
            return None
        commits: list[str] = []
        for arrival in arrivals:
            # Every line of descent counts: a fast-forward lets a branch become the main line.
            commits += arrival, *git.log("--ancestry-path", f"{arrival}..{base}")
            if arrival in _main_line(git, base):
                before = git.commit(f"{arrival}^")
                if before is None:
                    return None
                commits.append(before)
        return [x for x in dict.fromkeys(commits) if x != base]

    @cached_property
    def _arrivals(self) -> dict[bytes | None, list[str]]:
        """For each statement, the commits that wrote a file which holds it, the oldest first."""
        git = self._git
        assert git
        assert self._commit
        commits = reversed(git.log("--full-history", self._commit, "--", FOLDER))
        diff = "diff-tree", "--stdin", "-r", "--raw", "--root", "--no-renames"
        listing = git.output(
            *diff,
            "--diff-merges=first-parent",
            "--",
            FOLDER,
            feed="".join(f"{x}\n" for x in commits),
        )
        rows = re.findall(_WRITTEN, listing)
        git.fetch(blob for blob, _ in rows if blob)
        found: dict[bytes | None, list[str]] = {}
        current = ""
        for blob, commit in rows:
            current = commit or current
            if blob:
                found.setdefault(_payload(git, blob), []).append(current)
        return found


@lru_cache(4)
def _main_line(git: Git, tip: str) -> list[str]:
    return git.log("--first-parent", tip)


@lru_cache(64)
def _ages(git: Git, tip: str, place: str) -> dict[str, int]:
    """For each file there, how far down the main line it last changed."""
    commits = _main_line(git, tip)
    ages = {commit: age for age, commit in enumerate(commits)}
    feed = "".join(" ".join(commits[age : age + 2]) + "\n" for age in ages.values())
    diff = "diff-tree", "--stdin", "-r", "--raw", "-z", "--root", "--no-renames", "--", place
    found: dict[str, int] = {}
    age = 0
    for path, commit in re.findall(_TOUCHED, git.output(*diff, feed=feed)):
        if commit:
            age = ages[commit]
        else:
            found.setdefault(path, age)
    return found


def _payload(git: Git, blob: str) -> bytes | None:
    try:
        bundle = read_bundle("", git.blob(blob))
    except UnreadableError:
        return None
    return bundle.payload if isinstance(bundle, Bundle) else None
