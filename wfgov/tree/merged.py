"""What merging a change into its base would give, worked out without touching the repository."""

from __future__ import annotations

import tempfile
from collections.abc import Collection, Iterable
from functools import cached_property
from pathlib import Path

from wfgov.tree import Kind, Tree, UnreadableError
from wfgov.tree.stored import ListedTree, StoredTree


class MergedTree(ListedTree):
    """Where the two sides conflict, the change's version stands: no merge can happen as it is."""

    def __init__(self, ancestor: StoredTree, base: StoredTree, head: Tree) -> None:
        super().__init__()
        self._ancestor, self._base, self._head = ancestor, base, head
        old, new = ancestor.entries, base.entries
        self._moved_on = {path for path in old | new if old.get(path) != new.get(path)}

    def _side(self, path: str) -> Tree:
        """The tree that a path is taken from, unless both changed it."""
        if path not in self._moved_on:
            return self._head
        untouched = _content(self._head, path) == _content(self._ancestor, path)
        return self._base if untouched else self._head

    @cached_property
    def _paths(self) -> set[str]:
        head = set(self._head.paths)
        gone = (head & self._moved_on) - self._base.entries.keys()
        added = self._moved_on - self._ancestor.entries.keys()
        return head - {path for path in gone if self._side(path) is self._base} | added

    @property
    def paths(self) -> Collection[str]:
        return self._paths

    def kind(self, path: str) -> Kind | None:
        kind = self._side(path).kind(path)
        if kind in (None, "folder"):
            return "folder" if self._has_folder(path) else None
        return kind

    def prefetch(self, paths: Iterable[str]) -> None:
        self._head.prefetch(paths)

    def link_target(self, path: str) -> str:
        return self._side(path).link_target(path)

    def read(self, path: str) -> bytes:
        path = self.real_file(path)
        side = self._side(path)
        ours = side.read(path)
        both_changed = side is self._head and path in self._moved_on
        if not both_changed or {self._ancestor.kind(path), self._base.kind(path)} != {"file"}:
            return ours
        with tempfile.TemporaryDirectory() as folder:
            versions = ours, self._ancestor.read(path), self._base.read(path)
            files = [Path(folder, str(index)) for index in range(3)]
            for file, data in zip(files, versions, strict=True):
                file.write_bytes(data.replace(b"\r\n", b"\n"))
            done = self._base.git.run("merge-file", "--stdout", *map(str, files))
        return ours if done.returncode else done.stdout


def _content(tree: Tree, path: str) -> object:
    kind = tree.kind(path)
    try:
        if kind == "file":
            return tree.read(path).replace(b"\r\n", b"\n")
        return tree.link_target(path) if kind == "symlink" else (kind,)
    except UnreadableError:
        return object()
