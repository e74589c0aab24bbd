"""What merging a change into its base would give, worked out without touching the repository."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Collection, Iterable
from functools import cached_property
from pathlib import Path

from wfgov.support.errors import WfgovError
from wfgov.tree import Kind, Tree, UnreadableError
from wfgov.tree.git import Git
from wfgov.tree.stored import ListedTree, StoredTree

_CONFLICTED = re.compile(r"(\d+ \w+) (\d)\t([^\0]*)\0")
_CATCH_UP = "Merge the base into the branch, or rebase it."


def merge(git: Git, scratch: Git, ancestor: str, base: str, commit: str, head: Tree) -> Tree:
    """Git's own merge, made in `scratch`. `head` is the commit's tree, or a work tree on it."""
    sources = ancestor, base, commit
    if not isinstance(head, StoredTree):
        old, new = (StoredTree.of_commit(git, x) for x in (ancestor, base))
        commit = _with_moves(git, scratch, commit, head, old.entries.keys() - new.entries.keys())
    try:
        merged = _merge_commits(scratch, base, commit)
    except _MergeError:
        # A partial clone gets a tree or a blob only when it is read there. After merges back and
        # forth, there are several common ancestors.
        others = git.output("merge-base", "--all", *sources[1:]).split()
        old, *sides = (StoredTree.of_commit(git, x) for x in dict.fromkeys((*sources, *others)))
        changed = {x for side in sides for _, x in old.entries.items() ^ side.entries.items()}
        git.fetch(entry[7:] for entry in changed if entry[:2] != "16")
        merged = _merge_commits(scratch, base, commit)
    if isinstance(head, StoredTree):
        return merged
    return MergedTree(StoredTree.of_commit(scratch, commit), merged, head)


class _MergeError(WfgovError):
    pass


def _merge_commits(git: Git, base: str, commit: str) -> StoredTree:
    """The tree that merging a commit into the base gives.

    Forges differ on whether a new file follows its renamed folder, so both are tried.
    """
    stays, follows = (_merge_once(git, base, commit, x) for x in (False, True))
    doubtful = StoredTree(git, dict(stays.items() ^ follows.items()))
    if doubtful.hidden:
        raise WfgovError(
            f"a folder was renamed, so a merge may or may not give {min(doubtful.hidden)}",
            _CATCH_UP,
        )
    return StoredTree(git, stays | follows)


def _merge_once(git: Git, base: str, commit: str, follow_folders: bool) -> dict[str, str]:
    """The entries of git's merge, with or without following renamed folders.

    Where the two sides conflict, the change's version stands: no merge can happen as it is.
    """
    setting = f"merge.directoryRenames={follow_folders}"
    done = git.run("-c", setting, "merge-tree", "--write-tree", "-z", "--no-messages", base, commit)
    tree, _, conflicts = os.fsdecode(done.stdout).partition("\0")
    if done.returncode not in (0, 1) or not tree:
        reason = os.fsdecode(done.stderr).strip().partition("\n")[0]
        raise _MergeError(
            f"git cannot work out the merge, which takes git 2.38 or later: {reason}", _CATCH_UP
        )
    entries = StoredTree.of_commit(git, tree).entries
    for entry, stage, path in _CONFLICTED.findall(conflicts):
        entries.pop(path, None)
        if stage == "3":
            entries[path] = entry
    return entries


def _with_moves(git: Git, scratch: Git, commit: str, work: Tree, gone: set[str]) -> str:
    """A commit that also has whatever in the work tree could be one end of a rename."""
    committed = StoredTree.of_commit(git, commit)
    paths = gone | (set(work.paths) - committed.entries.keys())
    removed = {x for x in committed.entries if work.kind(x) in (None, "folder")}
    written = {x for x in paths if work.kind(x) == "file" and (git.root / x).is_file()}
    if not (removed or written):
        return commit
    here = scratch.with_work_tree(git.root)
    here.output("read-tree", commit)
    for how, chosen in ((["--force-remove"], removed), (["--add", "--replace"], written)):
        update = "-c", "core.autocrlf=input", "update-index", *how, "-z", "--stdin"
        here.output(*update, feed="".join(f"{path}\0" for path in chosen))
    tree = here.output("write-tree", "--missing-ok").strip()
    return here.output("commit-tree", "-p", commit, "-m", "Work tree", tree).strip()


class MergedTree(ListedTree):
    """A merge, with a work tree's edits on top. Where they conflict, the edit stands."""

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

    def commit_of(self, submodule: str) -> str | None:
        return self._side(submodule).commit_of(submodule)

    def link_target(self, path: str) -> str:
        return self._side(path).link_target(path)

    def is_executable(self, path: str) -> bool:
        real = self.resolve(path) or path
        ours = self._head.is_executable(real)
        is_untouched = ours == self._ancestor.is_executable(real)
        return self._base.is_executable(real) if is_untouched and real in self._moved_on else ours

    def has_crlf(self, path: str) -> bool:
        real = self.real_file(path)
        if real not in self._moved_on:
            return self._head.has_crlf(real)
        base, head, ancestor = (
            x.kind(real) == "file" and x.has_crlf(real)
            for x in (self._base, self._head, self._ancestor)
        )
        return base if head == ancestor else head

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
