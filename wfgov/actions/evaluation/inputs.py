"""Reads seeded defects, and findings as JSON or SARIF."""

from __future__ import annotations

import json
import posixpath
from collections.abc import Iterator
from typing import Any, NamedTuple
from unicodedata import normalize
from urllib.parse import unquote, urlsplit

from wfgov.support.errors import WfgovError

MAX_ENTRIES = 5000
_DEFECTS = 'Write {"defects": [{"id": "sql", "path": "app/db.py", "line": 40}]}.'
_FINDINGS = 'Give SARIF, or {"findings": [{"path": "app/db.py", "line": 40, "message": "..."}]}.'


class Defect(NamedTuple):
    id: str
    path: str
    lines: tuple[int, int] | None
    match: str


class Reported(NamedTuple):
    path: str
    line: int | None
    message: str


def _path(text: str) -> str:
    """A path in one spelling. Tools on macOS write an accent as a letter and a mark."""
    text = normalize("NFC", text.strip().replace("\\", "/"))
    return posixpath.normpath(text) if text else ""


def _line(value: Any) -> int | None:
    """A line number. Models often quote theirs, and data frames write 40.0."""
    if value is None:
        return None
    digits = str(value).strip().removesuffix(".0")
    if not digits.isdecimal():
        raise ValueError(f"{value!r} is not a line number")
    return int(digits)


def _entries(data: Any, key: str) -> list[Any]:
    entries = data.get(key) if isinstance(data, dict) else data
    if not isinstance(entries, list):
        raise ValueError(f"it has no list of {key}")
    if len(entries) > MAX_ENTRIES:
        raise ValueError(f"it has more than {MAX_ENTRIES:,} {key}")
    if not all(isinstance(entry, dict) for entry in entries):
        raise ValueError(f"each of its {key} must be an object")
    return entries


def _loaded(content: bytes) -> Any:
    try:
        return json.loads(content)
    except json.JSONDecodeError as error:
        if not error.doc.strip():
            raise ValueError("it is empty") from None
        if error.doc.lstrip().startswith("```"):
            raise ValueError("it is Markdown; remove the lines with ```") from None
        raise ValueError(f"it is not JSON: {error}") from None


def read_defects(name: str, content: bytes) -> list[Defect]:
    try:
        defects = [_defect(x, n) for n, x in enumerate(_entries(_loaded(content), "defects"), 1)]
        if len({defect.id for defect in defects}) < len(defects) or not defects:
            raise ValueError("it needs at least one defect, and no id twice")
    except (ValueError, RecursionError) as error:
        raise WfgovError(f"{name}: {error}", _DEFECTS) from None
    return defects


def _defect(entry: dict[str, Any], number: int) -> Defect:
    # A misspelt `line` would let any finding in the file count.
    if unknown := sorted(entry.keys() - {"id", "path", "line", "end_line", "match", "description"}):
        raise ValueError(f"defect {number} has the unknown key {unknown[0]}")
    first, last = _line(entry.get("line")), _line(entry.get("end_line"))
    if not isinstance(entry.get("path"), str) or not entry["path"].strip():
        raise ValueError(f"defect {number} needs a path")
    if last is not None and (first is None or last < first):
        raise ValueError(f"defect {number} needs a line that is not after its end_line")
    lines = None if first is None else (first, last or first)
    return Defect(
        str(entry.get("id", number)), _path(entry["path"]), lines, str(entry.get("match") or "")
    )


def read_findings(name: str, content: bytes) -> list[Reported]:
    try:
        data = _loaded(content)
        is_sarif = isinstance(data, dict) and "runs" in data
        entries = _entries(list(_results(data)) if is_sarif else data, "findings")
        return [
            Reported(
                _path(str(x.get("path") or x.get("file") or "")),
                _line(x.get("line")),
                " ".join(
                    str(x[key]) for key in ("rule", "title", "message", "description") if x.get(key)
                ),
            )
            for x in entries
        ]
    except (ValueError, RecursionError) as error:
        raise WfgovError(f"{name}: {error}", _FINDINGS) from None
    except (AttributeError, KeyError, IndexError, TypeError):
        raise WfgovError(f"{name} is not well-formed SARIF", _FINDINGS) from None


def _results(sarif: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for run in sarif["runs"]:
        for result in run.get("results") or []:
            if result.get("kind", "fail") in ("pass", "notApplicable"):
                continue
            place = (result.get("locations") or [{}])[0].get("physicalLocation", {})
            artifact = place.get("artifactLocation", {})
            if "uri" not in artifact and "index" in artifact:
                artifact = run["artifacts"][artifact["index"]]["location"]
            yield {
                "path": unquote(urlsplit(artifact.get("uri", "")).path),
                "line": place.get("region", {}).get("startLine"),
                "rule": result.get("ruleId"),
                "message": result.get("message", {}).get("text"),
            }
