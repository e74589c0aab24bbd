"""Finds the files that words name, and keeps what has been found for one command."""

from __future__ import annotations

import posixpath
import re
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from fnmatch import fnmatchcase

from wfgov.model.permissions.wording import shortened
from wfgov.support.secrets import redacted
from wfgov.tree import MAX_LINKS, Tree, UnreadableError

ROOT = "/\x01"
"""Stands for the repository's place on a disk."""
UNKNOWN = "\x02"
"""Stands for text that only a run would tell."""
MAX_READ = 200
"""How many files are read for one command, the nearest first."""
MAX_COMMANDS = 20_000
_MAX_SIZE = 1 << 19
_MAX_PATH = 1000
_MAX_PHRASES = 8


def absolute(path: str) -> str:
    return f"{ROOT}/{path}".rstrip("/")


class Files:
    def __init__(self, tree: Tree, likely: Iterable[str]) -> None:
        """A path that starts in an unknown place is looked for in the `likely` folders."""
        self.tree, self._likely = tree, list(dict.fromkeys(likely))
        self.found: set[str] = set()
        self.run_directly: set[str] = set()
        self.floats = False
        self._phrases: dict[str, None] = {}
        self._queued: set[Hashable] = set()
        self._queue: deque[tuple[str, Callable[[str], None]]] = deque()
        self._commands = 0
        # Many commands of one tree look for the same modules.
        self._existing: dict[str, list[str]] = tree.derived.setdefault(Files, {})

    @property
    def unfollowed(self) -> tuple[str, ...]:
        phrases = list(self._phrases)
        if len(phrases) > _MAX_PHRASES:
            phrases[_MAX_PHRASES - 1 :] = [f"{len(phrases) - _MAX_PHRASES + 1} more"]
        return tuple(phrases)

    def give_up(self, phrase: str) -> None:
        phrase = phrase.replace(f"{ROOT}/", "").replace(ROOT, ".").replace(UNKNOWN, "…")
        self._phrases[shortened(redacted(phrase), 80)] = None

    def may_go_on(self) -> bool:
        self._commands += 1
        if self._commands == MAX_COMMANDS:
            self.give_up(f"all after the first {MAX_COMMANDS:,} commands")
        return self._commands < MAX_COMMANDS

    def places(self, word: str, folders: Sequence[str]) -> list[str]:
        """The paths in the repository that a word may mean, whether they exist or not."""
        word = word.replace("\\", "/")
        if len(word) > _MAX_PATH or "\n" in word or "\0" in word or "://" in word:
            return []
        word = re.sub(r"^[A-Za-z]:/", "/", word)
        paths = []
        for full in dict.fromkeys(posixpath.join(folder, word) for folder in folders):
            if full.startswith(UNKNOWN) or word.startswith(UNKNOWN):
                tail = full.rpartition(UNKNOWN)[2]
                paths += [f"{absolute(x)}{tail}" for x in self._likely if tail.startswith("/")]
            elif full.startswith(ROOT):
                paths.append(full)
            elif not word.startswith("~"):
                # It may be the path of somebody's own checkout.
                steps = full.split("/")
                paths += [absolute("/".join(steps[at:])) for at in range(3, len(steps) - 1)]
        inside = (x for x in map(posixpath.normpath, paths) if f"{x}/".startswith(f"{ROOT}/"))
        return list(dict.fromkeys(x[len(ROOT) + 1 :] for x in inside if UNKNOWN not in x))

    def existing(self, path: str) -> list[str]:
        """What a path or a pattern matches, in any letter case."""
        if path not in self._existing:
            found = [""]
            for step in path.split("/") if path else ():
                found = [each for folder in found for each in self._step(folder, step)]
            self._existing[path] = found
        return list(self._existing[path])

    def _step(self, folder: str, step: str) -> list[str]:
        link = self.tree.kind(folder) if folder else None
        if link == "submodule" or (link == "symlink" and self.tree.resolve(folder) is None):
            return [folder]
        real = self.tree.resolve(folder) if folder else ""
        real = "" if real in (".", None) else real
        found = self.tree.spellings(step, real)
        if not found and re.search(r"[*?[]", step):
            children = self.tree.children(real)
            found = [x for x in children if fnmatchcase(posixpath.basename(x), step)]
        return [posixpath.join(folder, posixpath.basename(x)) for x in found]

    def is_folder(self, path: str) -> bool:
        real = path and self.tree.resolve(path)
        return real in ("", ".") or (real is not None and self.tree.kind(real) == "folder")

    def named(self, word: str, folders: Sequence[str]) -> list[str]:
        """The files and folders that a word names."""
        return [x for place in self.places(word, folders) for x in self.existing(place)]

    def cover(self, path: str) -> str | None:
        """Take in a file with the links that lead to it. Gives its real path, if it is a file."""
        real = self.tree.resolve(path)
        if real is not None and self.tree.kind(real) == "submodule":
            self.give_up(f"the submodule {real}")
        elif real is None:
            self.give_up(f"the link {path}, which leaves the repository")
        elif self.tree.kind(real) != "file" or real not in self.tree.paths:
            return None
        # What git ignores, such as a build or a virtual environment, is not the repository's.
        self.found.update(x for x in self._way_to(path) if x in self.tree.paths)
        return real if real and self.tree.kind(real) == "file" else None

    def _way_to(self, path: str) -> Iterator[str]:
        for _ in range(MAX_LINKS):
            link = self.tree.obstacle(path)
            yield link.path if link else path
            if link is None or link.kind != "symlink" or self.tree.resolve(link.path) is None:
                return
            target = posixpath.join(posixpath.dirname(link.path), self.tree.link_target(link.path))
            path = posixpath.normpath(target + path[len(link.path) :])

    def text(self, path: str) -> str:
        """A file's text; empty for a compiled program, or one that is too large to follow."""
        try:
            content = self.tree.read(path)
        except UnreadableError:
            return ""
        if len(content) > _MAX_SIZE or b"\0" in content:
            self.give_up(f"what {path} loads")
            return ""
        return content.decode("utf-8-sig", "replace")

    def read_later(self, path: str, how: Hashable, read: Callable[[str], None]) -> None:
        """Have a file's text read, once for each way in which it is run."""
        if (path, how) not in self._queued:
            self._queued.add((path, how))
            self._queue.append((path, read))

    def finish(self) -> None:
        for _ in range(MAX_READ):
            if not self._queue:
                return
            path, read = self._queue.popleft()
            read(self.text(path))
        if self._queue:
            self.give_up(f"what is loaded beyond the first {MAX_READ} files")
