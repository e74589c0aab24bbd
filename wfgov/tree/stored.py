"""The trees that git stores: a commit, and the index."""

from __future__ import annotations

import os
import re
from bisect import bisect_left
from collections.abc import Collection, Iterable

from wfgov.support.errors import WfgovError
from wfgov.tree import Kind, Tree, UnreadableError
from wfgov.tree.git import Git

_KINDS: dict[str, Kind] = {"120000": "symlink", "160000": "submodule"}
_IN_COMMIT = re.compile(r"(\d+ )\w+ (\w+)\t([^\0]*)\0")
_IN_INDEX = re.compile(r"(\d+ \w+) (\d)\t([^\0]*)\0")
_EMPTY_BLOBS = ("e69de29bb2d1d6434b8b29ae775ad8c2", "473a0f4c3be8a93681a267e3b1e9a7dc")


class ListedTree(Tree):
    """A tree whose folders are implied by the paths in it."""

    def __init__(self) -> None:
        self._children: dict[str, list[str]] = {}

    def _has_folder(self, path: str) -> bool:
        at = bisect_left(self._sorted, f"{path}/")
        return at < len(self._sorted) and self._sorted[at].startswith(f"{path}/")

    def children(self, folder: str) -> list[str]:
        if folder not in self._children:
            real = self.resolve(folder)
            names = [] if real is None else self._names("" if real in ("", ".") else f"{real}/")
            self._children[folder] = [f"{folder}/{name}" if folder else name for name in names]
        return self._children[folder]

    def _names(self, prefix: str) -> list[str]:
        paths, names = self._sorted, []
        at = bisect_left(paths, prefix)
        while at < len(paths) and paths[at].startswith(prefix):
            name, nested, _ = paths[at][len(prefix) :].partition("/")
            names.append(name)
            at = bisect_left(paths, f"{prefix}{name}0", at) if nested else at + 1
        return names


class StoredTree(ListedTree):
    def __init__(self, git: Git, entries: dict[str, str]) -> None:
        super().__init__()
        self.git = git
        self.entries = entries
        """For each path: its mode, a space, and its object's id."""

    @classmethod
    def of_commit(cls, git: Git, commit: str | None, *only: str) -> StoredTree:
        """The tree of a commit. With no commit, as before the first one, it is empty."""
        listing = git.output("ls-tree", "-r", "-z", "--full-tree", commit, *only) if commit else ""
        return cls(git, {path: mode + oid for mode, oid, path in _IN_COMMIT.findall(listing)})

    @classmethod
    def of_index(cls, git: Git) -> StoredTree:
        """What a commit would hold now. Git itself finds the index that `commit -a` is using."""
        rows = _IN_INDEX.findall(git.output("ls-files", "--stage", "-z"))
        if unmerged := [path for _, stage, path in rows if stage != "0"]:
            raise WfgovError(
                f"{unmerged[0]} has a merge conflict", "Resolve it, then `git add` it."
            )
        tree = cls(git, {path: entry for entry, _, path in rows})
        if any(tree.entries[path][7:].startswith(_EMPTY_BLOBS) for path in tree.hidden):
            # `git add -N` leaves an empty entry that no commit takes.
            diff = ("diff-index", "--cached", "--name-only", "-z", "--diff-filter=A")
            nothing = git.output("hash-object", "-t", "tree", os.devnull).strip()
            real = git.output(*diff, "--ita-invisible-in-index", nothing).split("\0")
            return cls(git, {path: tree.entries[path] for path in real if path})
        return tree

    @property
    def paths(self) -> Collection[str]:
        return self.entries

    def kind(self, path: str) -> Kind | None:
        if entry := self.entries.get(path):
            return _KINDS.get(entry[:6], "file")
        return "folder" if self._has_folder(path) else None

    def differing(self, other: Tree) -> set[str] | None:
        if not isinstance(other, StoredTree):
            return None
        return {path for path, _ in self.entries.items() ^ other.entries.items()}

    def under(self, folder: str, endings: tuple[str, ...]) -> tuple[list[str], list[str]]:
        # Every hook asks this of all skills, so it goes by the modes alone.
        paths, entries = self._below(folder), self.entries
        others = {path: None for path in paths if entries[path][:6] in _KINDS}
        return [x for x in paths if x.lower().endswith(endings) and x not in others], [*others]

    def commit_of(self, submodule: str) -> str | None:
        return self.entries[submodule][7:]

    def prefetch(self, paths: Iterable[str]) -> None:
        entries = (self.entries.get(path, "") for path in paths)
        self.git.fetch(entry[7:] for entry in entries if entry.startswith("100"))

    def content_id(self, path: str) -> str:
        """Decides what `read` gives: the file's entry, or why there is none."""
        try:
            return self._entry(path)
        except UnreadableError as error:
            return str(error)

    def link_id(self, path: str) -> str | None:
        """Decides what `link_target` gives."""
        return self.entries.get(path)

    def _entry(self, path: str) -> str:
        entry = self.entries.get(path, "")
        return entry if entry[:3] == "100" else self.entries[self.real_file(path)]

    def read(self, path: str) -> bytes:
        return self.git.blob(self._entry(path)[7:])

    def is_executable(self, path: str) -> bool:
        return self.content_id(path).startswith("100755")

    def link_target(self, path: str) -> str:
        return os.fsdecode(self.git.blob(self.entries[path][7:]))
