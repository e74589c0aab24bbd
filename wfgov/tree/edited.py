"""A tree as it would be after some files were written."""

from __future__ import annotations

import posixpath
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property

from wfgov.tree import Kind, Tree, steps


class EditedTree(Tree):
    """No link may lie on the way to an edited file. Links to one lead to its new content."""

    def __init__(self, base: Tree, edits: Mapping[str, bytes]) -> None:
        self._base, self._edits = base, edits
        self._touched = {step for path in edits for step in steps(path)}

    @property
    def paths(self) -> Collection[str]:
        return self._paths

    @cached_property
    def _paths(self) -> set[str]:
        return {*self._base.paths, *self._edits}

    def kind(self, path: str) -> Kind | None:
        folder, name = posixpath.split(path)
        real = posixpath.join(self._base.resolve(folder) or folder, name)
        if real in self._touched:
            return "file" if real in self._edits else "folder"
        return self._base.kind(path)

    def children(self, folder: str) -> list[str]:
        real = self._base.resolve(folder)
        names = (name for parent, name in map(posixpath.split, self._touched) if parent == real)
        return sorted({*self._base.children(folder), *(posixpath.join(folder, x) for x in names)})

    def _below(self, folder: str) -> Iterable[str]:
        own = (x for x in self._edits if x.startswith(f"{folder}/") or not folder)
        return sorted({*self._base._below(folder), *own})

    def read(self, path: str) -> bytes:
        real = self._base.resolve(path) or path
        return self._edits[real] if real in self._edits else self._base.read(path)

    def link_target(self, path: str) -> str:
        return self._base.link_target(path)

    def is_executable(self, path: str) -> bool:
        return self._base.is_executable(path)

    def commit_of(self, submodule: str) -> str | None:
        return self._base.commit_of(submodule)
