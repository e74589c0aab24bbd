"""How files and sets of files are digested."""

import hashlib
import json
from collections.abc import Iterable
from typing import NamedTuple


class File(NamedTuple):
    path: str
    sha256: str


def content_digest(content: bytes) -> str:
    """The SHA-256 of a file's content.

    CRLF counts as LF, so that Windows and CI agree. No other byte is ignored.
    """
    # Looking for one byte is many times quicker than looking for two.
    plain = content.replace(b"\r\n", b"\n") if b"\r" in content else content
    return hashlib.sha256(plain).hexdigest()


def manifest_digest(scheme: str, files: Iterable[File]) -> str:
    manifest = json.dumps([scheme, *files], separators=(",", ":"))
    return hashlib.sha256(manifest.encode()).hexdigest()
