"""Remembers pure results by content, in the user's cache folder. Never a trust verdict."""

from __future__ import annotations

import hashlib
import io
import os
import pickle
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar, cast

from wfgov import __version__
from wfgov.support.errors import WfgovError
from wfgov.support.files import write_atomically
from wfgov.support.home import in_home
from wfgov.support.lazy import Lazy
from wfgov.support.resources import PACKAGE, shipped

K = TypeVar("K")
T = TypeVar("T")

_SHARDS = 64
_SHARD_BYTES = 8 << 20
"""A full shard loses its older half, so the cache holds at most 512 MiB."""
_LEAST_BYTES = 8 << 10
"""What even the smallest entry counts as, which limits their number."""
_SPARE = 256
"""How many results a table keeps beyond those that were last asked for."""
Entries = dict[tuple[str, bytes], Any]
"""By kind and content."""


@cache
def _build() -> bytes:
    """A stamp that differs between any two installed states of wfgov, also of one version."""
    # Installing or upgrading any library, such as a parser, touches the folder that holds them.
    library = find_spec("platformdirs")
    assert library and library.origin
    libraries = os.stat(Path(library.origin).parents[1]).st_mtime_ns
    stamps: list[object] = [__version__, sys.version, libraries]
    # In a checkout, the presets lie beside the package.
    folders = [*dict.fromkeys(map(str, (PACKAGE, shipped("policies"))))]
    for folder in folders:
        for entry in os.scandir(folder):
            if entry.name.endswith((".py", ".toml")):
                stat = entry.stat()
                stamps += entry.name, stat.st_size, stat.st_mtime_ns
            elif entry.name != "__pycache__" and entry.is_dir():
                folders.append(entry.path)
    # Should a folder list its entries in another order, that costs only a miss.
    return hashlib.sha256(repr((folders, stamps)).encode()).digest()


@cache
def _record_type(module: str, name: str) -> Any:
    if module.startswith("wfgov.") or (module, name) == ("datetime", "date"):
        found = getattr(import_module(module), name, None)
        is_record = hasattr(found, "_fields") or hasattr(found, "__dataclass_fields__")
        if is_record or found is Lazy or module == "datetime":
            return found
    raise pickle.UnpicklingError(name)


class _Records(pickle.Unpickler):
    """Builds wfgov's own record types and dates, and calls nothing else."""

    find_class = staticmethod(_record_type)


def _seal(path: str, body: bytes) -> bytes:
    """A checksum, against damage and an entry under another's name. A writer here can forge it."""
    return zlib.crc32(body, zlib.crc32(path[-64:].encode())).to_bytes(4)


def _users_folder() -> Path | None:
    """None for a user with no home."""
    if sys.platform == "win32":
        # It takes half a Python start to load, and only here is the place hard to find.
        from platformdirs import user_cache_path

        return user_cache_path("wfgov", appauthor=False)
    if os.path.isabs(chosen := os.environ.get("XDG_CACHE_HOME", "")):
        return Path(chosen, "wfgov")
    with suppress(WfgovError):
        return Path(in_home("Library/Caches" if sys.platform == "darwin" else ".cache", "wfgov"))
    return None


class Cache:
    """The entries on disk, and those that one command or one call of the API has already read."""

    def __init__(self) -> None:
        self.repositories: list[Path] = []
        self.computed = 0
        """How many results it has had to work out."""
        self._memory: Entries = {}
        self._on_disk: set[tuple[str, bytes]] = set()
        """The entries in memory that can be loaded again."""
        self._bytes_on_disk = 0
        self._room: dict[Path, int] = {}
        """The bytes left in each shard that it has written to."""
        self._folder: Path | None = _users_folder()

    def keep_out_of(self, repository: Path) -> None:
        """Use no folder inside this repository, since a pull request could write it."""
        if repository in self.repositories:
            return
        self.repositories.append(repository)
        spellings = (self._folder, self._folder.resolve()) if self._folder else ()
        if any(path.is_relative_to(repository) for path in spellings):
            self._folder = None

    def remembered(self, kind: str, content: bytes, compute: Callable[[], T]) -> T:
        if self.recall(kind, content) is None and (kind, content) not in self._memory:
            self.computed += 1
            self.keep(kind, content, compute())
        return cast(T, self._memory[kind, content])

    def tabled(
        self,
        kind: str,
        table: str,
        contents: Mapping[K, bytes],
        compute: Callable[[list[K]], list[T]],
    ) -> dict[K, T]:
        """Many small results from one entry. Each must depend on its own content alone.

        Only the new ones are computed. `table` says where to look, so a poor name costs only time.
        """
        name = table.encode(errors="surrogatepass")
        known: dict[bytes, T] = self.recall(kind, name) or {}
        keys = {x: hashlib.sha256(content).digest() for x, content in contents.items()}
        if new := [x for x, key in keys.items() if key not in known]:
            self.computed += 1
            found = dict(zip(map(keys.get, new), compute(new), strict=True))
            wanted = {key: known[key] if key in known else found[key] for key in keys.values()}
            spare = [x for x in known.items() if x[0] not in wanted][-_SPARE:]
            # A failure to read says nothing of the content.
            sound = [x for x in wanted.items() if not isinstance(x[1], Exception)]
            self.keep(kind, name, dict(spare + sound))
            known = wanted
        return {x: known[key] for x, key in keys.items()}

    def held(self, kind: str, content: bytes, compute: Callable[[], T]) -> T:
        """Like `remembered`, but in memory only, for what is quicker to work out than to load."""
        if (kind, content) not in self._memory:
            self._memory[kind, content] = compute()
        return cast(T, self._memory[kind, content])

    @contextmanager
    def in_memory(self) -> Iterator[None]:
        """For a while, leave the disk alone."""
        folder, self._folder = self._folder, None
        try:
            yield
        finally:
            self._folder = folder

    def recall(self, kind: str, content: bytes) -> Any:
        """What was kept under this content, or None."""
        if (kind, content) not in self._memory and (path := self._path(kind, content)):
            with suppress(OSError, pickle.UnpicklingError), open(path, "rb", buffering=0) as file:
                seal, body = file.read(4), file.read()
                if seal == _seal(path, body):
                    self._memory[kind, content] = _Records(io.BytesIO(body)).load()
                    self._note_on_disk(kind, content, body)
        return self._memory.get((kind, content))

    def keep(self, kind: str, content: bytes, result: object) -> None:
        self._memory[kind, content] = result
        if path := self._path(kind, content):
            body = pickle.dumps(result)
            data = _seal(path, body) + body
            with suppress(OSError):
                if len(data) <= _SHARD_BYTES // 2:
                    self._make_room(Path(path).parent, len(data))
                    write_atomically(Path(path), data, 0o600, durable=False)
                    self._note_on_disk(kind, content, body)

    def _note_on_disk(self, kind: str, content: bytes, body: bytes) -> None:
        self._on_disk.add((kind, content))
        self._bytes_on_disk += len(content) + len(body)

    def unload_above(self, size: int) -> None:
        """For a long job: once the entries in memory are larger on disk than this, drop them."""
        if self._bytes_on_disk > size:
            self._memory = {x: y for x, y in self._memory.items() if x not in self._on_disk}
            self._on_disk, self._bytes_on_disk = set(), 0

    def hand_over(self) -> Entries:
        """In a worker: what it has learnt since the last call, for `take_over` in its parent."""
        learnt, self._memory = self._memory, {}
        return learnt

    def take_over(self, learnt: Entries) -> None:
        self._memory.update(learnt)

    def _path(self, kind: str, content: bytes) -> str | None:
        key = hashlib.sha256(_build() + kind.encode() + b"\0" + content).digest()
        return f"{self._folder}/{key[0] % _SHARDS:02x}/{key.hex()}" if self._folder else None

    def _make_room(self, shard: Path, size: int) -> None:
        size = max(size, _LEAST_BYTES)
        if self._room.get(shard, 0) < size:
            shard.mkdir(parents=True, exist_ok=True)
            entries = sorted(os.scandir(shard), key=lambda entry: entry.stat().st_mtime_ns)
            sizes = [max(entry.stat().st_size, _LEAST_BYTES) for entry in entries]
            room = _SHARD_BYTES - sum(sizes)
            wanted = _SHARD_BYTES // 2 if room < size else size
            for entry, freed in zip(entries, sizes, strict=True):
                if room < wanted:
                    os.unlink(entry.path)
                    room += freed
            self._room[shard] = room
        self._room[shard] -= size


_in_use: ContextVar[Cache] = ContextVar("cache")


def current() -> Cache:
    """The cache of the running call. Outside `using`, each thread has one of its own."""
    found = _in_use.get(None)
    if found is None:
        _in_use.set(found := Cache())
    return found


@contextmanager
def using(own: Cache) -> Iterator[None]:
    token = _in_use.set(own)
    try:
        yield
    finally:
        _in_use.reset(token)


def remembered(kind: str, content: bytes, compute: Callable[[], T]) -> T:
    """The result of `compute`, which must depend on `content` alone."""
    return current().remembered(kind, content, compute)


def kind_of(function: Callable[..., object]) -> str:
    return f"{function.__module__}.{function.__name__}"


def for_texts(read: Callable[[str], T], texts: Iterable[str], table: str) -> dict[str, T]:
    """What a pure function makes of each text. An edit costs only the texts that it changes."""
    contents = {text: text.encode(errors="surrogatepass") for text in texts}
    return current().tabled(kind_of(read), table, contents, lambda new: [*map(read, new)])
