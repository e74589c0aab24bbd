"""The set-up along the main line. All of it is pure, and so remembered; none of it is trust."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple, TypeVar

from wfgov.actions.audit.source import Source
from wfgov.actions.audit.walk import Walker
from wfgov.actions.setup import setup_difference
from wfgov.model.results import comparison
from wfgov.model.setup import Setup
from wfgov.model.setup.diff import SetupChange
from wfgov.policy.rules.setup import sides_of
from wfgov.support import cache
from wfgov.tree import Tree
from wfgov.workflows.inventory import Inventory

T = TypeVar("T")

STRETCH = 50
"""The commits that are remembered together. After a push, only the last stretch is read again."""


class Described(NamedTuple):
    change: SetupChange
    record: comparison.SetupChange
    """As `diff` gives it."""


def _setup_in(tree: Tree) -> Setup:
    return Inventory(tree).setup


class SetupReader:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._walker = Walker(source.git)

    def at(self, commit: str | None) -> Setup:
        return self._remembered("audit-setup", commit, lambda: next(self._setups([commit])))

    def _setups(self, commits: list[str | None]) -> Iterator[Setup]:
        return (self._walker.result(_setup_in) for _ in self._walker.visit(commits))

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
        pairs = pairwise(self._setups([base, *commits]))
        for commit, (old, new) in zip(commits, pairs, strict=True):
            sides = sides_of(old, new)
            if sides.changes:
                found[commit] = [*map(Described, sides.changes, setup_difference(sides).changes)]
        return found

    def _remembered(self, kind: str, about: object, compute: Callable[[], T]) -> T:
        key = repr((self._source.identity, about)).encode()
        found: T | None = cache.current().recall(kind, key)
        if found is None:
            found = compute()
            # A partial clone may get the blobs that it lacks.
            if not self._source.git.lacks_blobs:
                cache.current().keep(kind, key, found)
        return found
