"""Remembers pure results by content, in the user's cache folder. Never a trust verdict."""

from __future__ import annotations

import hashlib
import io
import os
import pickle
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

from wfgov import __version__
from wfgov.files import write_atomically

T = TypeVar("T")

_SHARD_ENTRIES = 256
"""There are 256 shards; the oldest entries of a full one are dropped."""
_memory: dict[str, Any] = {}
_repositories: list[Path] = []


def keep_out_of(repository: Path) -> None:
    """A cache inside a repository is never used: a pull request could write it."""
    _repositories.append(repository)
    _folder.cache_clear()


@cache
def _folder() -> Path | None:
    from platformdirs import user_cache_path

    folder = user_cache_path("wfgov", appauthor=False).absolute()
    spellings = folder, folder.resolve()
    inside = any(path.is_relative_to(root) for root in _repositories for path in spellings)
    return None if inside else folder


@cache
def _build() -> bytes:
    """Differs between any two installed states of wfgov, also under one version number."""
    stamps, folders = [__version__], [os.path.dirname(__file__)]
    for folder in folders:
        for entry in os.scandir(folder):
            if entry.name.endswith(".py"):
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
    key = hashlib.sha256(_build() + kind.encode() + b"\0" + content).hexdigest()
    if key not in _memory:
        folder = _folder()
        _memory[key] = compute() if folder is None else _stored(folder / key[:2] / key, compute)
    return cast(T, _memory[key])


def _seal(path: Path, body: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + body).digest()


def _stored(path: Path, compute: Callable[[], T]) -> T:
    with suppress(OSError, pickle.UnpicklingError):
        data = path.read_bytes()
        if data[:32] == _seal(path, data[32:]):
            return cast(T, _Records(io.BytesIO(data[32:])).load())
    result = compute()
    body = pickle.dumps(result)
    with suppress(OSError):
        write_atomically(path, _seal(path, body) + body, 0o600, durable=False)
        entries = list(os.scandir(path.parent))
        if len(entries) > _SHARD_ENTRIES:
            entries.sort(key=lambda entry: entry.stat().st_mtime)
            for entry in entries[: _SHARD_ENTRIES // 2]:
                os.unlink(entry.path)
    return result
