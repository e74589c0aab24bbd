"""Reads run records, which may be cut short, half written or of another release."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from wfgov.tree import UnreadableError
from wfgov.tree.disk import read_file


class Fields(dict[str, Any]):
    """A JSON object. Its accessors take a value of the wrong type for an absent one."""

    def text(self, key: str) -> str | None:
        value = self.get(key)
        return signable(value) if value and isinstance(value, str) else None

    def count(self, key: str) -> int | None:
        value = self.get(key)
        return value if type(value) is int and 0 <= value < 1 << 63 else None

    def child(self, key: str) -> Fields:
        return fields(self.get(key))

    def children(self, key: str) -> list[Fields]:
        return objects(self.get(key))

    def digest(self, key: str) -> str | None:
        return digest(self[key]) if key in self else None


def fields(value: object) -> Fields:
    return Fields(value if isinstance(value, dict) else {})


def objects(value: object) -> list[Fields]:
    return [Fields(x) for x in value if isinstance(x, dict)] if isinstance(value, list) else []


def signable(text: str) -> str:
    """The text with its lone surrogates escaped: a statement with one could not be read again."""
    return text.encode(errors="backslashreplace").decode()


def digest(value: object) -> str:
    """The SHA-256 of a text itself, and of anything else as compact JSON with sorted keys."""
    if not isinstance(value, str):
        value = json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return hashlib.sha256(value.encode(errors="surrogatepass")).hexdigest()


def moment(value: object) -> str | None:
    """A time in UTC as ISO 8601, from milliseconds since 1970 or from ISO 8601."""
    try:
        if isinstance(value, str):
            time = datetime.fromisoformat(value).astimezone(UTC)
        elif isinstance(value, int | float):
            time = datetime.fromtimestamp(value / 1000, UTC)
        else:
            return None
    except (ValueError, OverflowError, OSError):
        return None
    return time.isoformat(timespec="milliseconds")


def last_written(path: Path) -> str | None:
    return moment(path.lstat().st_mtime * 1000)


def known(values: Iterable[str | None]) -> tuple[str, ...]:
    return tuple(sorted({x for x in values if x}))


class Reader:
    """Gives what can be read, and keeps a sentence for each gap.

    `what` names a record for people. No path is kept, since the sentences are signed. With no
    `what`, the record is one that need not be there.
    """

    def __init__(self) -> None:
        self.missing: list[str] = []

    def note(self, gap: str) -> None:
        if gap not in self.missing:
            self.missing.append(gap)

    def _fault(self, what: str | None, problem: str) -> None:
        if what:
            self.note(f"{what} {problem}")

    def content(self, path: Path, what: str | None = None) -> bytes | None:
        try:
            return read_file(path)
        except UnreadableError as error:
            self._fault(what, str(error) if path.exists() else "is absent")
            return None

    def value(self, path: Path, what: str | None = None) -> Any:
        content = self.content(path, what)
        try:
            return None if content is None else json.loads(content)
        except (ValueError, RecursionError):
            self._fault(what, "is cut short or damaged")
            return None

    def object(self, path: Path, what: str | None = None) -> Fields:
        return fields(self.value(path, what))

    def lines(self, path: Path, what: str | None = None) -> Iterator[Fields]:
        """The objects of a JSON Lines file, one at a time.

        A log can be far larger than any other file that wfgov reads.
        """
        if not path.is_file():
            self._fault(what, "is absent")
            return
        try:
            with path.open("rb") as file:
                for line in filter(bytes.strip, file):
                    try:
                        yield fields(json.loads(line))
                    except (ValueError, RecursionError):
                        self._fault(what, "is cut short or damaged")
        except OSError as error:
            self._fault(what, f"cannot be read ({error.strerror})")
