"""One interface to the bytes and file modes of a work tree, an index or a commit."""

from __future__ import annotations

import posixpath
from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeVar

from wfgov.support.grouping import grouped
from wfgov.support.parallel import spread

T = TypeVar("T")

Kind = Literal["file", "folder", "symlink", "submodule", "special"]
Marker = Callable[[list[str]], Iterable[str]]
"""A pure function of paths, which looks at each one by itself."""

MAX_FILE = 16 << 20
MAX_LINKS = 40
FEW = 8
"""The summaries of more files than this are cached together."""


class UnreadableError(Exception):
    """A file cannot be read. The message completes "The file ..."."""


class Obstacle(NamedTuple):
    """A step of a path that is not a plain file or folder, so its content is not in the tree."""

    path: str
    kind: Kind


def too_large() -> UnreadableError:
    return UnreadableError(f"is larger than {MAX_FILE >> 20} MiB, the most that wfgov reads")


class Tree(ABC):
    """A read-only set of files. Paths are relative and POSIX; the root is ""."""

    prefix = ""
    """Put before a path to show it: empty for the repository's own files."""

    @property
    @abstractmethod
    def paths(self) -> Collection[str]:
        """Everything but folders."""

    @abstractmethod
    def kind(self, path: str) -> Kind | None:
        """What is at a path. A link at its end is not followed."""

    @abstractmethod
    def children(self, folder: str) -> list[str]:
        """The paths in a folder, which may be reached through links."""

    @abstractmethod
    def read(self, path: str) -> bytes:
        """A regular file's bytes, through any links. Raises UnreadableError."""

    @abstractmethod
    def link_target(self, path: str) -> str: ...

    @abstractmethod
    def is_executable(self, path: str) -> bool:
        """Whether a file, through any links, has the bit that lets it run as a program."""

    def has_crlf(self, path: str) -> bool:
        """Whether a file has CRLF line ends, as git stores it or would store it."""
        return b"\r\n" in self.read(path)

    def commit_of(self, submodule: str) -> str | None:
        """The commit that a submodule is set to, where that is known."""
        return None

    def prefetch(self, paths: Iterable[str]) -> None:  # noqa: B027 - only git needs it
        """Say which files are about to be read."""

    def once(self, work: Callable[..., T], *args: Hashable) -> T:
        """What `work(tree, *args)` gives, worked out once. A follower keeps it for later commits.

        So `work` must get at files' content through the tree's methods, and not from `derived`.
        """
        if (call := (work, *args)) not in self.derived:
            self.derived[call] = work(self, *args)
        found: T = self.derived[call]
        return found

    def summaries(
        self, read: Callable[[bytes], T], paths: Collection[str]
    ) -> list[T | UnreadableError]:
        """What a pure function makes of each file. Ask for many at once: that may be shared out."""
        known: dict[str, T | UnreadableError] = self.derived.setdefault(read, {})
        if new := [path for path in paths if path not in known]:
            known |= self._summarise(read, new)
        return [known[path] for path in paths]

    def tell(self, read: Callable[[bytes], object], path: str, summary: object) -> None:
        """Have `summaries` give this for a file, without reading it."""
        self.derived.setdefault(read, {})[path] = summary

    def chosen(self, test: Callable[[bytes], bool], paths: list[str]) -> list[str]:
        """The files that pass a pure test. It is quicker than `summaries` where few of many do."""
        passed = self.summaries(test, paths)
        return [path for path, answer in zip(paths, passed, strict=True) if answer is True]

    def under(self, folder: str, endings: tuple[str, ...]) -> tuple[list[str], list[str]]:
        """At any depth in a real folder: the files with some endings; the links and submodules."""
        kinds = grouped(self._below(folder), self.kind)
        files = [path for path in kinds.get("file", ()) if path.lower().endswith(endings)]
        return files, [*kinds.get("symlink", ()), *kinds.get("submodule", ())]

    def _below(self, folder: str) -> Iterable[str]:
        paths = self._sorted
        if not folder:
            return paths
        # "0" is the character after "/".
        return paths[bisect_left(paths, f"{folder}/") : bisect_left(paths, f"{folder}0")]

    @cached_property
    def _sorted(self) -> list[str]:
        return sorted(self.paths)

    @cached_property
    def derived(self) -> dict[object, Any]:
        """What has been worked out from this tree, and is freed with it."""
        return {}

    def _summarise(self, read: Callable[[bytes], Any], paths: list[str]) -> dict[str, Any]:
        self.prefetch(paths)
        contents, unreadable = {}, {}
        for path in paths:
            try:
                contents[path] = self.read(path)
            except UnreadableError as error:
                unreadable[path] = error
        return unreadable | self._summaries_of(read, contents)

    def _summaries_of(self, read: Callable[[bytes], T], files: dict[str, bytes]) -> dict[str, T]:
        return dict(zip(files, spread(read, list(files.values())), strict=True))

    def differing(self, other: Tree) -> set[str] | None:
        """The paths at which two trees may differ; None if only reading them would tell."""
        return None

    @cached_property
    def hidden(self) -> list[str]:
        """The paths with a step that starts with a dot, which is where hosts keep their files."""
        return hidden_among(self.paths)

    def marks(self, marker: Marker, name: str | None = None) -> list[str]:
        """What a function finds in the `hidden` paths. A follower asks it only about new ones.

        With a `name`, only what has that for its last step, in any letter case.
        """
        return sorted(x for x in self._marks(marker) if name is None or last_step(x) == name)

    def _marks(self, marker: Marker) -> Collection[str]:
        if marker not in self.derived:
            self.derived[marker] = set(marker(self.hidden))
        found: set[str] = self.derived[marker]
        return found

    def obstacle(self, path: str) -> Obstacle | None:
        # A walk asks about each level in turn, and must not start from the root every time.
        is_near = path.rpartition("/")[0] in self._plain_folders
        for step in [path] if is_near else steps(path):
            kind = self.kind(step)
            if kind is None:
                break
            if kind == "folder":
                self._plain_folders.add(step)
            elif kind != "file":
                return Obstacle(step, kind)
        return None

    @cached_property
    def _plain_folders(self) -> set[str]:
        """The folders that are known to have no obstacle on the way to them."""
        return set()

    def resolve(self, path: str) -> str | None:
        """The path without links; None if it leaves the tree, loops or cannot be followed."""
        for _ in range(MAX_LINKS):
            link = self.obstacle(path)
            if link is None or link.kind != "symlink":
                return path
            if (next_path := self.through(link.path, path)) is None:
                break
            path = next_path
        return None

    def through(self, link: str, path: str) -> str | None:
        """A path with one link on its way followed; None if that leaves the tree."""
        try:
            target = posixpath.join(posixpath.dirname(link), self.link_target(link))
        except UnreadableError:
            return None
        path = posixpath.normpath(target + path[len(link) :])
        return None if path.startswith(("/", "../")) or path == ".." else path

    def real_file(self, path: str) -> str:
        real = self.resolve(path)
        if real is None:
            raise UnreadableError("is behind a link that leaves the repository")
        if self.kind(real) != "file":
            raise UnreadableError("is not a regular file")
        return real

    def spellings(self, path: str, under: str = "") -> list[str]:
        """The paths that a file system which ignores case takes for this one."""
        found = [under]
        for step in path.casefold().split("/"):
            found = [child for folder in found for child in self._by_name(folder).get(step, ())]
        return found

    @cached_property
    def _folded(self) -> dict[str, dict[str, list[str]]]:
        return {}

    def _by_name(self, folder: str) -> dict[str, list[str]]:
        if folder not in self._folded:
            children = self.children(folder)
            self._folded[folder] = grouped(children, last_step)
        return self._folded[folder]


def hidden_among(paths: Iterable[str]) -> list[str]:
    return [path for path in paths if path[0] == "." or "/." in path]


def last_step(path: str) -> str:
    """In small letters."""
    return path.rpartition("/")[2].casefold()


def steps(path: str) -> Iterator[str]:
    """The paths that lead to a path, and then itself: `a`, `a/b`, `a/b/c`."""
    end = path.find("/")
    while end > 0:
        yield path[:end]
        end = path.find("/", end + 1)
    yield path


def upwards(folder: str) -> list[str]:
    """A folder and those above it: `a/b`, `a`, and the root."""
    return [*reversed([*steps(folder)]), ""] if folder else [""]
