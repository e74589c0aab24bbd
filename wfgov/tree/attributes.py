"""The git attributes that give a file other content than the one that was judged."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Collection, Iterable
from functools import cached_property
from typing import NamedTuple

from wfgov.support.cache import remembered
from wfgov.support.files import make_folders
from wfgov.tree import Tree, UnreadableError

_NAME = ".gitattributes"


class Wanted(NamedTuple):
    names: tuple[str, ...]
    mention: bytes
    """A pattern that every file which sets one of them matches."""


CONTENT = Wanted(
    ("working-tree-encoding", "ident", "filter", "merge"),
    rb"working-tree-encoding|ident|filter|merge=union",
)
CRLF = Wanted(("eol",), rb"eol=crlf")


def _attribute_files(paths: list[str]) -> Iterable[str]:
    return (x for x in paths if x.rpartition("/")[2].lower() == _NAME)


class Attributes:
    """Git attributes, as the tree's own files set them. This machine's settings have no say."""

    def __init__(self, tree: Tree, wanted: Wanted = CONTENT) -> None:
        self._tree, self._wanted = tree, wanted
        self._known: dict[str, list[str]] = {}

    @cached_property
    def _files(self) -> dict[str, bytes]:
        """The content of each attributes file, by path.

        Empty unless one of them could matter, which spares running git.
        """
        paths = self._tree.marks(_attribute_files)
        files = {path: self._read(path) for path in paths if _is_plain(path)}
        return files if any(re.search(self._wanted.mention, x) for x in files.values()) else {}

    @property
    def may_rewrite(self) -> bool:
        return bool(self._files)

    def _read(self, path: str) -> bytes:
        kind = self._tree.kind(path)
        try:
            if kind == "symlink":
                # A checkout reads the stored blob, whatever its mode.
                return self._tree.link_target(path).encode(errors="surrogateescape")
            return self._tree.read(path) if kind == "file" else b""
        except UnreadableError:
            return b"* working-tree-encoding=unknown"

    def rewriting(self, paths: Collection[str]) -> dict[str, list[str]]:
        """The attributes that rewrite a file's content, for each of the paths that has any."""
        if not self._files:
            return {}
        if new := sorted({path for path in paths if path not in self._known}):
            key = repr((self._wanted, sorted(self._files.items()), new)).encode()
            self._known |= remembered("attributes", key, lambda: self._ask(new))
        return {path: self._known[path] for path in paths if self._known[path]}

    def _ask(self, paths: list[str]) -> dict[str, list[str]]:
        # It loads tempfile, which a hook seldom needs.
        from wfgov.tree.scratch import scratch

        found: dict[str, set[str]] = {path: set() for path in paths}
        feed = "".join(f"{path}\0" for path in paths if _is_plain(path))
        with scratch() as git:
            # Git may read them from the index and mind case, or from a disk that ignores it.
            for on_disk in (False, True):
                for path, content in sorted(self._files.items()):
                    if on_disk or posixpath.basename(path) == _NAME:
                        file = git.root / posixpath.dirname(path) / _NAME
                        make_folders(file.parent)
                        # In the index a NUL ends the file, and a byte order mark is text.
                        file.write_bytes(content if on_disk else b"\n" + content.split(b"\0")[0])
                ask = "-c", f"core.ignoreCase={on_disk}", "check-attr", "-z", "--stdin"
                fields = git.output(*ask, *self._wanted.names, feed=feed).split("\0")
                for path, name, value in zip(fields[::3], fields[1::3], fields[2::3], strict=False):
                    if _rewrites(name, value):
                        found[path].add(name if value == "set" else f"{name}={value}")
        return {path: sorted(given) for path, given in found.items()}


def _rewrites(name: str, value: str) -> bool:
    if name == "eol":
        return value == "crlf"
    if name == "merge":
        # It joins both sides of a conflict, and needs no configuration.
        return value == "union"
    if name == "working-tree-encoding":
        return value.lower() not in ("unspecified", "unset", "", "utf-8", "utf8")
    return value not in ("unspecified", "unset")


def _is_plain(path: str) -> bool:
    """Whether a path is relative, with no empty step, `.` or `..`.

    A crafted commit can hold paths that git would never check out.
    """
    return not {"", ".", ".."} & set(re.split(r"[/\\]", path)) and path[1:2] != ":"
