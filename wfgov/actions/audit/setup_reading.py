"""The set-up along the main line. All of it is pure, and so remembered; none of it is trust."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeVar

from wfgov.actions.audit.source import Source
from wfgov.actions.audit.walk import Changes, applied, changes_in
from wfgov.actions.setup import setup_difference
from wfgov.model.results import comparison
from wfgov.model.setup import Setup
from wfgov.model.setup.diff import SetupChange
from wfgov.policy.rules.setup import sides_of
from wfgov.policy.snapshot import Snapshot
from wfgov.project.recalled import is_attestation
from wfgov.support import cache
from wfgov.tree.stored import StoredTree
from wfgov.tree.traced import TracedTree

T = TypeVar("T")

STRETCH = 50
"""The commits that are remembered together. After a push, only the last stretch is read again."""


class Described(NamedTuple):
    change: SetupChange
    record: comparison.SetupChange
    """As `diff` gives it."""


class _Reading(TracedTree):
    """One tree's set-up, which knows the questions that it rests on."""

    def __init__(self, tree: StoredTree, identity: str) -> None:
        super().__init__(tree, is_attestation)
        self._identity = identity
        self._summarised: dict[tuple[Callable[[bytes], Any], str], str] = {}
        """For each function and file: the last content that is known to give its summary."""

    def _summarise(self, read: Callable[[bytes], Any], paths: list[str]) -> dict[str, Any]:
        self._summarised |= {(read, path): self._tree.content_id(path) for path in paths}
        return super()._summarise(read, paths)

    def _key(self, *parts: object) -> bytes:
        # The objects are read through a new temporary folder in each run.
        return repr((self._identity, parts)).encode()

    @cached_property
    def setup(self) -> Setup:
        return Snapshot(self).setup

    @cached_property
    def _entries_read(self) -> set[str]:
        return {x for x in self._answers.values() if isinstance(x, str)}

    def holds_after(self, changes: Changes, before: dict[str, str], tree: StoredTree) -> bool:
        """Whether the changes, which turn `before` into `tree`, leave every answer as it is."""
        if any(before.get(path) in self._entries_read for path in changes):
            return False
        again = _Reading(tree, self._identity)
        # Most edits to a skill are to its prose, and leave its summary alone.
        for (read, path), content in self._summarised.items():
            if (now := tree.content_id(path)) != content:
                if again.summaries(read, [path]) != self.summaries(read, [path]):
                    return False
                self._summarised[read, path] = now
        if all(_is_edit(before.get(path), entry) for path, entry in changes.items()):
            return True
        return all(again._ask(*x) == self._answers[x] for x in self.questions)


def _is_edit(old: str | None, new: str | None) -> bool:
    """Whether only a plain file's content changes."""
    return bool(old and new and old.startswith("100") and old[:6] == new[:6])


class SetupReader:
    def __init__(self, source: Source) -> None:
        self._source = source

    def at(self, commit: str | None) -> Setup:
        def read() -> Setup:
            tree = StoredTree.of_commit(self._source.git, commit)
            return _Reading(tree, self._source.identity).setup

        return self._remembered("audit-setup", commit, read)

    def changes(self, main_line: list[str], first: int) -> dict[str, list[Described]]:
        """What each commit does to the set-up, from the one at `first`. The oldest comes first."""
        found: dict[str, list[Described]] = {}
        for start in range(first, len(main_line), STRETCH):
            base = main_line[start - 1] if start else None
            commits = main_line[start : start + STRETCH]
            read = partial(self._stretch, base, commits)
            found |= self._remembered("audit-setup-changes", (base, commits), read)
        return found

    def _stretch(self, base: str | None, commits: list[str]) -> dict[str, list[Described]]:
        found = {}
        for commit, old, new in self._readings(base, commits):
            sides = sides_of(old, new)
            if sides.changes:
                found[commit] = [*map(Described, sides.changes, setup_difference(sides).changes)]
        return found

    def _readings(self, base: str | None, commits: list[str]) -> Iterator[tuple[str, Setup, Setup]]:
        """The commits that touch what the set-up rests on, with the set-up before and after."""
        git, identity = self._source.git, self._source.identity
        tree = StoredTree.of_commit(git, base)
        reading = _Reading(tree, identity)
        setup = reading.setup
        for commit, changes in changes_in(
            git, zip(commits, [base, *commits], strict=False)
        ).items():
            before, tree = tree.entries, StoredTree(git, applied(tree.entries, changes))
            if not reading.holds_after(changes, before, tree):
                reading = _Reading(tree, identity)
                yield commit, setup, reading.setup
                setup = reading.setup

    def _remembered(self, kind: str, about: object, compute: Callable[[], T]) -> T:
        key = repr((self._source.identity, about)).encode()
        found: T | None = cache.current().recall(kind, key)
        if found is None:
            found = compute()
            # A partial clone may get the blobs that it lacks.
            if not self._source.git.lacks_blobs:
                cache.current().keep(kind, key, found)
        return found
