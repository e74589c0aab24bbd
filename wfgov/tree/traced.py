"""A repository's tree that notes every question that it is asked, with the answer.

Pure code that reads nothing else gives the same result on any tree with the same answers.
"""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any

from wfgov.support import cache
from wfgov.tree import FEW, Kind, Tree, UnreadableError
from wfgov.tree.disk import WorkTree
from wfgov.tree.stored import StoredTree

Question = tuple[str, ...]
"""What is asked, and then about what."""


class _Paths(Collection[str]):
    def __init__(self, ask: Callable[..., Any]) -> None:
        self._ask = ask

    def __contains__(self, path: object) -> bool:
        return bool(self._ask("has", path))

    def __iter__(self) -> Iterator[str]:
        yield from self._ask("paths")

    def __len__(self) -> int:
        return len(self._ask("paths"))


class TracedTree(Tree):
    def __init__(self, tree: StoredTree | WorkTree, unlisted: Callable[[str], object]) -> None:
        """`unlisted` paths are left out of `hidden`, so that adding one changes no answer."""
        self._tree = tree
        self._answers: dict[Question, Any] = {}
        self._sources: dict[str, Callable[..., object]] = {
            "kind": tree.kind,
            # In one order, so that a work tree answers as its commit does.
            "children": lambda folder: sorted(tree.children(folder)),
            "spellings": lambda path, under: sorted(tree.spellings(path, under)),
            "under": lambda folder, *endings: tree.under(folder, endings),
            "entry": tree.link_id,
            "content": tree.content_id,
            "executable": tree.is_executable,
            "has": tree.paths.__contains__,
            "paths": lambda: sorted(tree.paths),
            "hidden": lambda: sorted(path for path in tree.hidden if not unlisted(path)),
        }

    def _ask(self, *question: str) -> Any:
        if question not in self._answers:
            self._answers[question] = self._sources[question[0]](*question[1:])
        return self._answers[question]

    @property
    def questions(self) -> list[Question]:
        """The questions so far that `replay` can ask."""
        return [question for question in self._answers if question[0] in self._sources]

    def replay(self, questions: Iterable[Question]) -> None:
        for question in questions:
            self._ask(*question)

    def digest(self) -> bytes:
        """A digest of all questions and answers so far, in this repository."""
        return hashlib.sha256(self._key(sorted(self._answers.items()))).digest()

    def _key(self, *parts: object) -> bytes:
        # Git does not check an object against its id, so one repository never speaks for another.
        return repr((str(self._tree.git.root), parts)).encode()

    @property
    def paths(self) -> Collection[str]:
        return _Paths(self._ask)

    @cached_property
    def hidden(self) -> list[str]:
        return list(self._ask("hidden"))

    def kind(self, path: str) -> Kind | None:
        kind: Kind | None = self._ask("kind", path)
        return kind

    def children(self, folder: str) -> list[str]:
        return list(self._ask("children", folder))

    def spellings(self, path: str, under: str = "") -> list[str]:
        return list(self._ask("spellings", path, under))

    def under(self, folder: str, endings: tuple[str, ...]) -> tuple[list[str], list[str]]:
        files, others = self._ask("under", folder, *endings)
        return list(files), list(others)

    def chosen(self, test: Callable[[bytes], bool], paths: list[str]) -> list[str]:
        """From one entry of the cache. After an edit, only the edited file is read."""
        if not paths:
            return []
        kind = f"{cache.kind_of(test)}.chosen"
        key = self._key(paths, [*map(self._tree.content_id, paths)])
        found: list[str] | None = cache.current().recall(kind, key)
        if found is None:
            found = super().chosen(test, paths)
            for path in paths:
                self._answers.pop((kind.removesuffix(".chosen"), path), None)
            if not self._tree.git.lacks_blobs:
                cache.current().keep(kind, key, found)
        self._answers[kind, *found] = True
        return found

    def read(self, path: str) -> bytes:
        self._ask("content", path)
        return self._tree.read(path)

    def link_target(self, path: str) -> str:
        self._ask("entry", path)
        return self._tree.link_target(path)

    def is_executable(self, path: str) -> bool:
        return bool(self._ask("executable", path))

    def prefetch(self, paths: Iterable[str]) -> None:
        self._tree.prefetch(paths)

    def _summarise(self, read: Callable[[bytes], Any], paths: list[str]) -> dict[str, Any]:
        """Each file's summary, from the cache where it is there. Many come from one entry."""
        kind = cache.kind_of(read)
        key = self._key(paths, [*map(self._tree.content_id, paths)])
        is_batch = len(paths) > FEW
        found: dict[str, Any] | None = cache.current().recall(kind, key) if is_batch else None
        if found is None:
            found = self._one_by_one(kind, read, paths)
            if is_batch and not any(isinstance(x, UnreadableError) for x in found.values()):
                cache.current().keep(kind, key, found)
        self._note_summaries(kind, found)
        return found

    def _one_by_one(
        self, kind: str, read: Callable[[bytes], Any], paths: list[str]
    ) -> dict[str, Any]:
        keys = {path: self._key(self._tree.content_id(path)) for path in paths}
        found = {path: cache.current().recall(kind, key) for path, key in keys.items()}
        new = [path for path in paths if found[path] is None]
        for path, summary in zip(new, self._tree.summaries(read, new), strict=True):
            found[path] = summary
            if not isinstance(summary, UnreadableError):
                cache.current().keep(kind, keys[path], summary)
        return found

    def _note_summaries(self, kind: str, found: dict[str, Any]) -> None:
        """Only a summary is an answer, so an edit that leaves it alone changes none."""
        self._answers |= {(kind, path): summary for path, summary in found.items()}


class ReplayableTree(TracedTree):
    """A traced tree whose every question can be asked again without the code that asked it.

    Asking again takes time, so the paths and modes of all hidden entries count as one answer,
    which settles most. What a file holds counts only if it is read.
    """

    def __init__(
        self,
        tree: StoredTree,
        unlisted: Callable[[str], object],
        summarisers: Callable[[], Mapping[str, Callable[[bytes], Any]]],
    ) -> None:
        """Of a file that only one of the `summarisers` reads, only the summary counts."""
        super().__init__(tree, unlisted)
        self._summarisers = summarisers
        self._sources["summaries"] = self._summary_digests
        entries = (f"{path}\0{_shape(tree.entries[path])}" for path in self.hidden)
        self.hidden_digest = hashlib.sha256(self._key("\0".join(entries))).digest()

    @property
    def questions(self) -> list[Question]:
        return sorted(x for x in self._answers if x != ("hidden",) and not self._is_settled(*x))

    def digest_of(self, questions: list[Question]) -> bytes:
        """A digest of some questions and this tree's answers. They are not noted as asked."""
        answers = [self._sources[what](*about) for what, *about in questions]
        return hashlib.sha256(self.hidden_digest + self._key(questions, answers)).digest()

    def _is_settled(self, what: str, path: str = "", *more: str) -> bool:
        """Whether the hidden entries alone decide the answer: no link leads it elsewhere."""
        if what in ("content", "entry", "summaries"):
            return False
        if what == "spellings":
            return "/" not in path and self._is_settled("children", *more)
        is_hidden = "/." in f"/{path}" and not path.startswith(".wfgov")
        return is_hidden and self._tree.kind(path) in ("file", "folder")

    def chosen(self, test: Callable[[bytes], bool], paths: list[str]) -> list[str]:
        # The quicker way notes an answer that cannot be asked for again.
        return Tree.chosen(self, test, paths)

    def _note_summaries(self, kind: str, found: dict[str, Any]) -> None:
        if kind in self._summarisers():
            self._ask("summaries", kind, *found)
        else:
            for path in found:
                self._ask("content", path)

    def _summary_digests(self, kind: str, *paths: str) -> list[str]:
        """They stand for the summaries, which cannot be loaded without their readers."""

        def digests(new: list[str]) -> list[str | UnreadableError]:
            found = self._one_by_one(kind, self._summarisers()[kind], new)
            return [
                x
                if isinstance(x, UnreadableError)
                else hashlib.sha256(ascii(x).encode()).hexdigest()
                for x in found.values()
            ]

        root = str(self._tree.git.root)
        ids = {path: os.fsencode(f"{root}\0{self._tree.content_id(path)}") for path in paths}
        return [*map(str, cache.current().tabled(f"{kind}.digest", root, ids, digests).values())]


def _shape(entry: str) -> str:
    """A file's mode, or all of any other entry."""
    return entry[:6] if entry.startswith("100") else entry
