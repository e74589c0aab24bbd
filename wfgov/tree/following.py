"""Follows a tree from commit to commit, and works out again only what a change bears on.

A result rests on the tree's shape, which is the paths and their modes, and on some files' content.
Trees cache what they know of their shape, so one `_Shape` stands for all results. Content is
noted for each call of `Tree.once`.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterator
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from wfgov.support.patterns import matching
from wfgov.tree import Kind, Marker, Tree, UnreadableError, hidden_among, last_step
from wfgov.tree.git import Git
from wfgov.tree.stored import StoredTree

T = TypeVar("T")

Changes = dict[str, str | None]
"""For each path: its mode and object as a stored tree has them, or None if it is gone."""
_Call = tuple[Any, ...]
"""A function, and the arguments that follow the tree."""
_OF_SHAPE = "_sorted", "_children", "_folded", "_plain_folders"
"""What a tree caches that no edit outdates."""


class _Shape:
    """What has been asked about the paths."""

    def __init__(self) -> None:
        self.paths: set[str] = set()
        self.listed: set[str] = set()
        self.searched: set[str] = set()
        """The folders in which one of the `names` was looked for, in any letter case."""
        self.names: set[str] = set()
        self.walked: set[str] = set()
        """The folders under which one of the `endings` was looked for, each with its slash."""
        self.endings: set[str] = set()
        self.marks: set[tuple[Marker, str | None]] = set()
        self.has_listed_hidden = False

    def has_asked(self, path: str) -> bool:
        folder, _, name = path.rpartition("/")
        return (
            path in self.paths
            or folder in self.listed
            or (folder in self.searched and name.casefold() in self.names)
            or (self.has_listed_hidden and bool(hidden_among([path])))
        )

    def has_marked(self, marker: Marker, mark: str) -> bool:
        return (marker, None) in self.marks or (marker, last_step(mark)) in self.marks

    def has_walked(self, paths: list[str], is_plain: Callable[[str], bool]) -> bool:
        folders, endings = tuple(self.walked), tuple(self.endings)
        below = (path for path in paths if path.startswith(folders))
        return any(path.lower().endswith(endings) or not is_plain(path) for path in below)


class _Result(NamedTuple):
    value: Any
    own: dict[str, str]
    """The entries of the files that the function itself read."""
    parts: dict[_Call, _Result]
    """The calls that it made, but for those that read no file."""
    files: dict[str, str]
    """Its own entries and those of its parts."""


class Follower:
    """It starts with an empty tree."""

    def __init__(self, git: Git) -> None:
        self.git = git
        self.patterns: tuple[str, ...] = ()
        """Going through `paths` is not noted. Whoever does must say here what they look for."""
        self.entries: dict[str, str] = {}
        self.shape = _Shape()
        self.summaries: dict[Callable[[bytes], Any], dict[str, Any]] = {}
        """For each function, by content."""
        self.results: dict[_Call, _Result] = {}
        self._marks: dict[Marker, Counter[str]] = {}
        """How many paths give each mark."""
        self._sizes: dict[str, int] = {}
        """How many files and folders lie right in each folder."""
        self._last: _Followed | None = None
        """The last tree, while the shape is the same."""

    def move(self, changes: Changes) -> None:
        """No tree that it has handed out may be asked anything after this."""
        reshaped: dict[str, bool] = {}
        folders: list[str] = []
        marks: list[tuple[Marker, str]] = []
        for path, new in changes.items():
            old = self.entries.get(path)
            if old:
                self.git.forget(old[7:])
            if new:
                self.entries[path] = new
            elif old:
                del self.entries[path]
            if old and new and old[:3] == "100" and old[:6] == new[:6]:
                continue
            reshaped[path] = all(x[:3] == "100" for x in (old, new) if x)
            if bool(old) != bool(new):
                folders += self._resize(path, 1 if new else -1)
                marks += self._remark(path, 1 if new else -1)
        if not reshaped:
            return
        self._last = None
        if self.results and (
            any(map(self.shape.has_asked, (*folders, *reshaped)))
            or any(self.shape.has_marked(*x) for x in marks)
            or self.shape.has_walked([*reshaped], reshaped.__getitem__)
            or matching(reshaped, self.patterns)
        ):
            self.shape, self.results = _Shape(), {}

    def _resize(self, path: str, step: int) -> Iterator[str]:
        """Count a path in or out, and give the folders that come or go with it."""
        while path := path.rpartition("/")[0]:
            before = self._sizes.get(path, 0)
            self._sizes[path] = before + step
            if before and before + step:
                return
            yield path

    def _remark(self, path: str, step: int) -> Iterator[tuple[Marker, str]]:
        """Count a path in or out, and give the marks that come or go with it."""
        for marker, counts in self._marks.items() if hidden_among([path]) else ():
            for mark in set(marker([path])):
                before = counts[mark]
                counts[mark] = before + step
                if not counts[mark]:
                    del counts[mark]
                if not (before and before + step):
                    yield marker, mark

    def marks(self, marker: Marker) -> Collection[str]:
        if marker not in self._marks:
            each = (set(marker([path])) for path in hidden_among(self.entries))
            self._marks[marker] = Counter(mark for marks in each for mark in marks)
        return self._marks[marker]

    def result(self, work: Callable[[Tree], T]) -> T:
        """What a pure function makes of the tree: the very same object, while that holds."""
        found = self.results.get((work,))
        if found is None or not self.holds(found.files):
            tree = _Followed(self)
            if self._last:
                vars(tree).update((x, y) for x, y in vars(self._last).items() if x in _OF_SHAPE)
            self._last = tree
            return tree.once(work)
        value: T = found.value
        return value

    def holds(self, files: dict[str, str]) -> bool:
        return files.items() <= self.entries.items()


class _Paths(Collection[str]):
    def __init__(self, entries: dict[str, str], asked: set[str]) -> None:
        self._entries, self._asked = entries, asked

    def __contains__(self, path: object) -> bool:
        self._asked.add(str(path))
        return path in self._entries

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)


class _Followed(StoredTree):
    """One look at a follower's tree. It notes what it is asked."""

    def __init__(self, follower: Follower) -> None:
        super().__init__(follower.git, follower.entries)
        self._follower, self._shape = follower, follower.shape
        self._listings = self._shape.listed
        self._running = _Result(None, {}, {}, {})

    def once(self, work: Callable[..., T], *args: Hashable) -> T:
        call = work, *args
        found = self._current(call)
        if found.files:
            self._running.parts[call] = found
        value: T = found.value
        return value

    def _current(self, call: _Call) -> _Result:
        follower = self._follower
        found = follower.results.get(call)
        if found is None or (found.files and not follower.holds(found.files)):
            found = follower.results[call] = (found and self._renewed(found)) or self._run(call)
        return found

    def _renewed(self, old: _Result) -> _Result | None:
        """The same result, if each part that read an edited file still gives what it gave."""
        holds = self._follower.holds
        if not holds(old.own):
            return None
        parts, files = old.parts.copy(), old.files.copy()
        for call, part in old.parts.items():
            if not holds(part.files):
                now = parts[call] = self._current(call)
                if now.value is not part.value and now.value != part.value:
                    return None
                files |= now.files
        return _Result(old.value, old.own, parts, files)

    def _run(self, call: _Call) -> _Result:
        outer, inner = self._running, _Result(None, {}, {}, {})
        self._running = inner
        try:
            value = call[0](self, *call[1:])
        except UnreadableError:
            # Whoever handles it rests on what led to it.
            outer.own.update(inner.own)
            outer.parts.update(inner.parts)
            raise
        finally:
            self._running = outer
        files = inner.own.copy()
        for part in inner.parts.values():
            files |= part.files
        return _Result(value, inner.own, inner.parts, files)

    def summaries(
        self, read: Callable[[bytes], T], paths: Collection[str]
    ) -> list[T | UnreadableError]:
        return list(self.once(_Followed._summaries, read, tuple(paths)))

    def _summaries(self, read: Callable[[bytes], Any], paths: tuple[str, ...]) -> list[Any]:
        known = self._follower.summaries.setdefault(read, {})
        contents = [*map(self.content_id, paths)]
        if new := {x: path for x, path in zip(contents, paths, strict=True) if x not in known}:
            found = self._summarise(read, [*new.values()])
            known |= {content: found[path] for content, path in new.items()}
        return [known[content] for content in contents]

    def _entry(self, path: str) -> str:
        self._shape.paths.add(path)
        real = path if self.entries.get(path, "")[:3] == "100" else self.real_file(path)
        entry = self._running.own[real] = self.entries[real]
        return entry

    @property
    def paths(self) -> Collection[str]:
        return _Paths(self.entries, self._shape.paths)

    @cached_property
    def hidden(self) -> list[str]:
        self._shape.has_listed_hidden = True
        return super().hidden

    def marks(self, marker: Marker, name: str | None = None) -> list[str]:
        self._shape.marks.add((marker, name))
        return super().marks(marker, name)

    def _marks(self, marker: Marker) -> Collection[str]:
        return self._follower.marks(marker)

    def kind(self, path: str) -> Kind | None:
        self._shape.paths.add(path)
        return super().kind(path)

    def children(self, folder: str) -> list[str]:
        if (real := self.resolve(folder)) is not None:
            self._listings.add("" if real == "." else real)
        return super().children(folder)

    def spellings(self, path: str, under: str = "") -> list[str]:
        self._shape.names.update(path.casefold().split("/"))
        self._listings = self._shape.searched
        found = super().spellings(path, under)
        self._listings = self._shape.listed
        return found

    def under(self, folder: str, endings: tuple[str, ...]) -> tuple[list[str], list[str]]:
        self._shape.walked.add(folder and f"{folder}/")
        self._shape.endings.update(endings)
        return super().under(folder, endings)
