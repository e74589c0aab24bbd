"""Remembers pure results by content, in the user's cache folder. Never a trust verdict."""

from __future__ import annotations

import hashlib
import io
import os
import pickle
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import platformdirs

from wfgov import __version__
from wfgov.support.files import write_atomically

T = TypeVar("T")

_SHARDS = 64
_SHARD_BYTES = 8 << 20
"""A full shard loses its older half, so the cache holds at most 512 MiB."""
_LEAST_BYTES = 8 << 10
"""What even the smallest entry counts as, which limits their number."""
_memory: dict[tuple[str, bytes], Any] = {}
repositories: list[Path] = []
_room: dict[Path, int] = {}
"""The bytes left in each shard that this process has written to."""
computed = 0
"""How many results this process has had to work out."""


def keep_out_of(repository: Path) -> None:
    """A cache inside a repository is never used: a pull request could write it."""
    if repository not in repositories:
        repositories.append(repository)
    _folder.cache_clear()


@cache
def _folder() -> str | None:
    folder = platformdirs.user_cache_path("wfgov", appauthor=False).absolute()
    spellings = folder, folder.resolve()
    inside = any(path.is_relative_to(root) for root in repositories for path in spellings)
    return None if inside else str(folder)


@cache
def _build() -> bytes:
    """Differs between any two installed states of wfgov, also under one version number."""
    # Installing or upgrading any library, such as a parser, touches the folder that holds them.
    libraries = os.stat(Path(platformdirs.__file__).parents[1]).st_mtime_ns
    stamps, folders = [__version__, sys.version, str(libraries)], [str(Path(__file__).parents[1])]
    for folder in folders:
        for entry in os.scandir(folder):
            if entry.name.endswith((".py", ".toml")):
                stat = entry.stat()
                stamps.append(f"{entry.path} {stat.st_size} {stat.st_mtime_ns}")
            elif entry.name != "__pycache__" and entry.is_dir():
                folders.append(entry.path)
    return hashlib.sha256(repr(sorted(stamps)).encode()).digest()


class _Records(pickle.Unpickler):
    """Builds wfgov's own record types and dates, and calls nothing else."""

    def find_class(self, module: str, name: str) -> Any:
        if module.startswith("wfgov.") and "." not in name:
            found = super().find_class(module, name)
            if hasattr(found, "_fields") or hasattr(found, "__dataclass_fields__"):
                return found
        elif (module, name) == ("datetime", "date"):
            return super().find_class(module, name)
        raise pickle.UnpicklingError(name)


def remembered(kind: str, content: bytes, compute: Callable[[], T]) -> T:
    """The result of `compute`, which must depend on `content` alone."""
    global computed
    if recall(kind, content) is None and (kind, content) not in _memory:
        computed += 1
        keep(kind, content, compute())
    return cast(T, _memory[kind, content])


def recall(kind: str, content: bytes) -> Any:
    """What was kept under this content, or None."""
    if (kind, content) not in _memory and (path := _path(kind, content)):
        with suppress(OSError, pickle.UnpicklingError), open(path, "rb", buffering=0) as file:
            seal, body = file.read(4), file.read()
            if seal == _seal(path, body):
                _memory[kind, content] = _Records(io.BytesIO(body)).load()
    return _memory.get((kind, content))


def keep(kind: str, content: bytes, result: object) -> None:
    _memory[kind, content] = result
    if path := _path(kind, content):
        body = pickle.dumps(result)
        data = _seal(path, body) + body
        with suppress(OSError):
            if len(data) <= _SHARD_BYTES // 2:
                _make_room(Path(path).parent, len(data))
                write_atomically(Path(path), data, 0o600, durable=False)


def _path(kind: str, content: bytes) -> str | None:
    folder = _folder()
    key = hashlib.sha256(_build() + kind.encode() + b"\0" + content).digest()
    return folder and f"{folder}/{key[0] % _SHARDS:02x}/{key.hex()}"


def _seal(path: str, body: bytes) -> bytes:
    """Against damage, and an entry under another's name. Whoever can write here can forge it."""
    return zlib.crc32(body, zlib.crc32(path[-64:].encode())).to_bytes(4)


def _make_room(shard: Path, size: int) -> None:
    size = max(size, _LEAST_BYTES)
    if _room.get(shard, 0) < size:
        shard.mkdir(parents=True, exist_ok=True)
        entries = sorted(os.scandir(shard), key=lambda entry: entry.stat().st_mtime_ns)
        sizes = [max(entry.stat().st_size, _LEAST_BYTES) for entry in entries]
        room = _SHARD_BYTES - sum(sizes)
        wanted = _SHARD_BYTES // 2 if room < size else size
        for entry, freed in zip(entries, sizes, strict=True):
            if room < wanted:
                os.unlink(entry.path)
                room += freed
        _room[shard] = room
    _room[shard] -= size


def hand_over() -> dict[tuple[str, bytes], Any]:
    """In a worker: what it has learnt since the last call, for `take_over` in its parent."""
    learnt = _memory.copy()
    _memory.clear()
    return learnt


def take_over(learnt: dict[tuple[str, bytes], Any]) -> None:
    _memory.update(learnt)
