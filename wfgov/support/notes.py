"""The gate's notes and log, kept between calls, in the user's state folder."""

from __future__ import annotations

import json
import os
import time
from contextlib import suppress
from typing import Any, Literal

from wfgov.support.home import in_home

Json = dict[str, Any]
NoteKind = Literal["logged", "offered", "origins", "parents", "passes", "started"]
"""Each is the name of a folder of notes."""

_KEPT_SECONDS = 30 * 24 * 3600
_LOG_BYTES = 8 << 20
_OLD_LOGS = 4


def folder() -> str:
    base = os.environ.get("XDG_STATE_HOME", "")
    base = base if os.path.isabs(base) else in_home(".local", "state")
    return os.path.join(base, "wfgov")


def _file(kind: NoteKind, key: tuple[str, ...]) -> str:
    from hashlib import sha256

    name = sha256(json.dumps(key).encode()).hexdigest()
    return os.path.join(folder(), kind, name[:2], name)


def recall(kind: NoteKind, *key: str) -> Json | None:
    try:
        with open(_file(kind, key), "rb") as file:
            note = json.load(file)
    except (OSError, ValueError):
        return None
    return note if isinstance(note, dict) else None


def keep(kind: NoteKind, *key: str, note: Json | None = None) -> None:
    """Store a note, and drop the old ones of its shard alone, so that the cost stays flat."""
    # Most calls of the gate store nothing, and pathlib would cost them half a Python start.
    from pathlib import Path

    from wfgov.support.files import write_atomically

    path = Path(_file(kind, key))
    write_atomically(path, json.dumps(note or {}).encode(), 0o600, durable=False)
    with suppress(OSError):
        for other in path.parent.iterdir():
            if other.stat().st_mtime < time.time() - _KEPT_SECONDS:
                other.unlink()


def log(entry: Json) -> None:
    """Append an entry to the log of launches.

    It is one appending write, so that lines from agents that run side by side never mix.
    """
    line = json.dumps({"at": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()), **entry})
    os.makedirs(folder(), exist_ok=True)
    path = os.path.join(folder(), "launches.jsonl")
    with suppress(OSError):
        if os.path.getsize(path) >= _LOG_BYTES:
            _set_aside(path)
    with open(path, "ab", 0, opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(f"{line}\n".encode())


def _set_aside(path: str) -> None:
    """Rename a full log, and delete the oldest ones.

    Each old log has a name of its own, so two gates that do this at once overwrite nothing.
    """
    from glob import escape, glob

    stem = path.removesuffix(".jsonl")
    os.rename(path, f"{stem}-{time.time_ns()}-{os.getpid()}.jsonl")
    for old in sorted(glob(f"{escape(stem)}-[0-9]*-[0-9]*.jsonl"))[:-_OLD_LOGS]:
        os.unlink(old)
