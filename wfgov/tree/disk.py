"""Files on disk: a work tree, or a folder that git knows nothing of."""

from __future__ import annotations

import errno
import hashlib
import os
import re
import stat
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from wfgov.support import cache
from wfgov.support.errors import WfgovError
from wfgov.support.parallel import spread
from wfgov.tree import FEW, MAX_FILE, Kind, T, Tree, UnreadableError, steps, too_large
from wfgov.tree.git import Git
from wfgov.tree.stored import StoredTree

_LISTED = re.compile(r"(?:\? |(\w) (\d+ \w+) \d\t)([^\0]*)\0")


def read_file(path: Path | str) -> bytes:
    """A regular file's bytes. Raises UnreadableError.

    It never opens a pipe or a device, where opening alone can block or act.
    """
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise UnreadableError("is not a regular file")
        if status.st_size > MAX_FILE:
            raise too_large()
        with open(path, "rb", buffering=0) as file:
            return file.read()
    except OSError as error:
        raise UnreadableError(f"cannot be read ({error.strerror})") from None


class DiskTree(Tree):
    """Everything under a folder. Only the `watched` folders are searched for `paths`."""

    def __init__(self, root: Path, watched: Iterable[str] = (), prefix: str = "") -> None:
        self.root = root
        self.prefix = prefix
        self._watched = list(watched)
        self._children: dict[str, list[str]] = {}

    @property
    def paths(self) -> Collection[str]:
        return self._found

    @cached_property
    def _found(self) -> set[str]:
        return {path for folder in self._watched for path in self._walk(folder)}

    def _walk(self, path: str) -> Iterator[str]:
        waiting = [path]
        while waiting:
            kind = DiskTree.kind(self, path := waiting.pop())
            if kind == "folder":
                waiting += DiskTree._scan(self, path)
            elif kind:
                yield path

    def kind(self, path: str) -> Kind | None:
        try:
            mode = os.lstat(os.path.join(self.root, path)).st_mode
        except ValueError:
            return None
        except OSError as error:
            if error.errno == errno.ENAMETOOLONG:
                self._require_absent(path)
            return None
        if stat.S_ISDIR(mode):
            return "folder"
        return "file" if stat.S_ISREG(mode) else "symlink" if stat.S_ISLNK(mode) else "special"

    def _require_absent(self, path: str) -> None:
        """What is there under a path too long to open must not pass for deleted."""
        folder = ""
        for step in steps(path):
            if not os.path.lexists(os.path.join(self.root, step)):
                if step in DiskTree._scan(self, folder):
                    raise WfgovError(
                        f"{self.prefix}{path[:80]}… is a longer path than this system can open",
                        "Flatten or remove those folders.",
                    )
                return
            folder = step

    def _below(self, folder: str) -> Iterable[str]:
        return self._walk(folder) if folder else self._sorted

    def _scan(self, folder: str) -> list[str]:
        names: list[str] = []
        with suppress(FileNotFoundError, NotADirectoryError, ValueError):
            if os.path.isdir(full := os.path.join(self.root, folder)):
                names = sorted(os.listdir(full))
        return [f"{folder}/{name}" if folder else name for name in names]

    def children(self, folder: str) -> list[str]:
        if folder not in self._children:
            self._children[folder] = [path for path in self._scan(folder) if self.kind(path)]
        return self._children[folder]

    def read(self, path: str) -> bytes:
        return read_file(os.path.join(self.root, path))

    def link_target(self, path: str) -> str:
        return os.readlink(self.root / path).replace(os.sep, "/")

    def is_executable(self, path: str) -> bool:
        try:
            mode = os.stat(self.root / path).st_mode
        except (OSError, ValueError):
            return False
        return stat.S_ISREG(mode) and bool(mode & stat.S_IXUSR)


def outside_tree(folder: Path) -> DiskTree:
    """A folder of this machine, whose files are shown by their full paths."""
    return DiskTree(folder, prefix=f"{folder.as_posix().rstrip('/')}/")


class Listing(NamedTuple):
    """What git says is in a work tree."""

    paths: set[str]
    submodules: dict[str, str]
    """The commit of each; empty for a repository that is not tracked."""
    sparse: StoredTree
    """The tracked files that a sparse checkout leaves off the disk."""
    indexed: dict[str, str]
    """The index's entry for each path; empty for one that is not tracked."""

    @classmethod
    def of(cls, git: Git) -> Listing:
        listing = git.output("ls-files", "-z", "-t", "--stage", "--others", "--exclude-standard")
        rows = _LISTED.findall(listing)
        return cls(
            {path.rstrip("/") for _, _, path in rows},
            {
                path.rstrip("/"): entry[7:]
                for _, entry, path in rows
                if entry[:2] == "16" or path[-1] == "/"
            },
            StoredTree(git, {path: entry for tag, entry, path in rows if tag == "S"}),
            {path: entry for _, entry, path in rows},
        )


class WorkTree(DiskTree):
    """The tracked and unignored files, and everything in the `watched` folders.

    With none watched it is what a clone would hold, so no link leads to any other file.
    """

    def __init__(self, listing: Listing, watched: Iterable[str] = ()) -> None:
        self._listed, self._submodules, self._sparse, self._indexed = listing
        self.git = self._sparse.git
        # A file that is saved during a run must not be cached under the id of its old bytes.
        self._contents: dict[str, bytes] = {}
        self._targets: dict[str, str] = {}
        self._kinds: dict[str, Kind | None] = {}
        super().__init__(self.git.root, watched)

    @cached_property
    def _found(self) -> set[str]:
        return self._listed | {path for folder in self._watched for path in self._walk(folder)}

    def kind(self, path: str) -> Kind | None:
        if path not in self._kinds:
            self._kinds[path] = self._kind(path)
        return self._kinds[path]

    def _kind(self, path: str) -> Kind | None:
        if path in self._submodules:
            return "submodule"
        kind = super().kind(path)
        if kind is None:
            return self._sparse.kind(path)
        # Git lists no special file, and nothing that is behind a link or in a submodule.
        if kind in ("folder", "special") or path in self._found:
            return kind
        return kind if any(step in self._found for step in steps(path)) else None

    def _scan(self, folder: str) -> list[str]:
        if not self._watched and self.resolve(folder) is None:
            return []
        found = {*super()._scan(folder), *self._sparse.children(folder)}
        if not self._watched and any(self.kind(path) is None for path in found):
            # On macOS and Windows, git may know a file in other letters than the disk does.
            found.update(self._as_listed.children(folder))
        return sorted(found)

    @cached_property
    def _as_listed(self) -> StoredTree:
        return StoredTree(self.git, dict.fromkeys(self._listed, "100644"))

    def _below(self, folder: str) -> Iterable[str]:
        return Tree._below(self, folder)

    def commit_of(self, submodule: str) -> str | None:
        return self._submodules.get(submodule)

    def _summaries_of(self, read: Callable[[bytes], T], files: dict[str, bytes]) -> dict[str, T]:
        """Every file is read, since only its bytes prove it unchanged. Its summary is recalled."""
        if len(files) <= FEW:
            return super()._summaries_of(read, files)
        table = f"{self.root}/{min(files)}"
        return cache.current().tabled(
            cache.kind_of(read), table, files, lambda new: spread(read, [files[x] for x in new])
        )

    def _is_sparse(self, path: str) -> bool:
        return path in self._sparse.entries and super().kind(path) is None

    def read(self, path: str) -> bytes:
        if path not in self._contents:
            real = path if self._watched else self.real_file(path)
            read = self._sparse.read if self._is_sparse(real) else super().read
            self._contents[path] = read(real)
        return self._contents[path]

    def link_target(self, path: str) -> str:
        if path not in self._targets:
            read = self._sparse.link_target if self._is_sparse(path) else super().link_target
            self._targets[path] = read(path)
        return self._targets[path]

    def content_id(self, path: str) -> str:
        """Decides what `read` gives. It comes from the bytes, and never from a file's time."""
        try:
            content = self.read(path)
            return self._id_of(self.resolve(path) or path, content)
        except UnreadableError as error:
            return str(error)

    def link_id(self, path: str) -> str | None:
        """Decides what `link_target` gives."""
        if self.kind(path) != "symlink":
            return None
        return self._id_of(path, os.fsencode(self.link_target(path)))

    def _id_of(self, path: str, content: bytes) -> str:
        """The index's entry if that holds these bytes, so that a commit's cache serves here too.

        Git refuses an object that was made for a collision of SHA-1. Other bytes get SHA-256.
        """
        blob = b"blob %d\0%s" % (len(content), content)
        entry = self._indexed.get(path, "")
        if entry[7:] == hashlib.sha1(blob, usedforsecurity=False).hexdigest():
            return entry
        digest = hashlib.sha256(blob).hexdigest()
        return entry if entry[7:] == digest else digest

    def is_executable(self, path: str) -> bool:
        """As `git add` would record it."""
        real = self.resolve(path) or path
        indexed = self._indexed.get(real, "").startswith("100755")
        if self._is_sparse(real) or indexed == super().is_executable(real):
            return indexed
        return not indexed if self._heeds_modes else indexed

    def has_crlf(self, path: str) -> bool:
        """Line ends that only this checkout has, as on Windows, do not count."""
        if not super().has_crlf(path):
            return False
        git, real = self.git, self.real_file(path)
        listing = git.output("ls-files", "--eol", "--cached", "--others", "--", real)
        said = listing.partition("\t")[0].split()
        if {"i/crlf", "i/mixed", "attr/-text"} & set(said):
            return True
        is_text = any(x.startswith("attr/text") for x in said)
        setting = (git.answer("config", "core.autocrlf") or "").lower()
        return not is_text and setting not in ("true", "input", "yes", "on", "1")

    @cached_property
    def _heeds_modes(self) -> bool:
        return self.git.answer("config", "--type=bool", "core.fileMode") != "false"
