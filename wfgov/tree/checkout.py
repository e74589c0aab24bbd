"""Tells what a checkout made of a file from what someone edited, and runs no filter to do so."""

from __future__ import annotations

import hashlib
import re
from contextlib import suppress

from wfgov.tree import Tree, UnreadableError
from wfgov.tree.attributes import Attributes
from wfgov.tree.disk import Listing, WorkTree

_POINTER = re.compile(rb"version https://git-lfs\S+\noid sha256:(\w{64})\nsize \d+\n")
_IDENT = re.compile(rb"\$Id: [0-9a-f]{40,64} \$")


class RestoredTree(WorkTree):
    """A work tree in which a file has its committed bytes if only an attribute changed them."""

    def __init__(self, listing: Listing, committed: Tree, attributes: Attributes) -> None:
        super().__init__(listing)
        self._committed, self._attributes = committed, attributes

    def read(self, path: str) -> bytes:
        content, real = super().read(path), self.real_file(path)
        with suppress(UnreadableError):
            stored = self._committed.read(real)
            # Asking for a file's attributes may start git, so most files must not get that far.
            if _with_lf(stored) != _with_lf(content):
                given = self._attributes.rewriting([real]).get(real)
                if given and _is_checkout(stored, content, given):
                    return stored
        return content


def _is_checkout(stored: bytes, content: bytes, attributes: list[str]) -> bool:
    """Whether these attributes make `content` of `stored`. Of filters, only LFS is known."""
    values = {name: value for name, _, value in (x.partition("=") for x in attributes)}
    if values.get("filter") == "lfs" and (pointer := _POINTER.fullmatch(stored)):
        return pointer[1].decode() == hashlib.sha256(content).hexdigest()
    if encoding := values.get("working-tree-encoding"):
        try:
            # Git has a name of its own for UTF-16 that starts with a byte order mark.
            content = content.decode(re.sub("(?i)[LB]E-BOM$", "", encoding)).encode()
        except (LookupError, ValueError):
            return False
    if "ident" in values:
        content = _IDENT.sub(b"$Id$", content)
    return _with_lf(content) == _with_lf(stored)


def _with_lf(content: bytes) -> bytes:
    return content.replace(b"\r\n", b"\n")
