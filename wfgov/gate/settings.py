"""Adds the gate to a host's settings, and keeps everything else in them."""

from __future__ import annotations

import json
import re
import stat
from pathlib import Path

from wfgov.gate.serve import HOST_TIMEOUT
from wfgov.hosts.hooks import Json, hook_of
from wfgov.support.errors import WfgovError
from wfgov.support.files import write_atomically
from wfgov.support.isolated import OPTIONS, UNSET, WORD, isolated_start

_ON_FAILURE = r"(?: \|\| (?:! )?grep -q [^|;&]*)? \|\| exit 2"
_COMMAND = re.compile(rf"(?:{UNSET}; )?{WORD} {OPTIONS} gate --host \w+(?:{_ON_FAILURE})?")
"""The commands that this release and earlier ones wrote. Any other is the person's own."""


def install(host: str) -> Path:
    hook = hook_of(host)
    entries = hook.entries(f"{isolated_start().command} gate --host {host}", HOST_TIMEOUT)
    # Settings are often a link into someone's dotfiles, which must stay a link.
    path = Path(hook.settings_file()).resolve()
    exists = path.exists()
    try:
        settings = json.loads(path.read_bytes(), object_pairs_hook=_once_each) if exists else {}
        for event, entry in entries.items():
            _add(settings.setdefault("hooks", {}).setdefault(event, []), entry, path)
    except (ValueError, AttributeError, TypeError, KeyError):
        raise WfgovError(
            f"{path} is not a settings file that wfgov can read, and was left alone",
            "Repair it, or move it away.",
        ) from None
    text = json.dumps(settings, indent=2, ensure_ascii=False) + "\n"
    write_atomically(
        path,
        text.encode(errors="backslashreplace"),
        stat.S_IMODE(path.stat().st_mode) if exists else 0o600,
    )
    return path


def _once_each(pairs: list[tuple[str, object]]) -> Json:
    if len(dict(pairs)) < len(pairs):
        raise ValueError("writing it back would drop a repeated key")
    return dict(pairs)


def _add(entries: list[Json], entry: Json, path: Path) -> None:
    ours = [x for x in entries if "wfgov gate" in json.dumps(x)]
    if not all(_is_a_form_of(x, entry) for x in ours):
        raise WfgovError(
            f"{path} already runs the gate in a way of its own, and was left alone",
            "To start afresh, delete those entries and install again.",
        )
    for older in ours:
        older.update(entry)
    if not ours:
        entries.append(entry)


def _is_a_form_of(found: Json, entry: Json) -> bool:
    """Whether an entry is one that an installation wrote. An earlier one may lack some keys."""
    (hook, *more), (wanted,) = found["hooks"], entry["hooks"]
    return (
        not more
        and found | {"hooks": None} == entry | {"hooks": None}
        and _COMMAND.fullmatch(hook["command"]) is not None
        and all(wanted.get(key) == value for key, value in hook.items() if key != "command")
    )
