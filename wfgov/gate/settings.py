"""Adds the gate to a host's settings, and keeps everything else in them."""

from __future__ import annotations

import json
import re
import shlex
import stat
import sys
from pathlib import Path

from wfgov.gate.serve import HOST_TIMEOUT
from wfgov.hosts.hooks import Json, hook_of
from wfgov.support.errors import WfgovError
from wfgov.support.files import write_atomically

_PYTHON = re.compile(r"""(?<="command": ")(?:'[^']*'|[^\s'"]+)(?= -P -m wfgov gate )""")
"""One shell word. Anything before it is the person's own."""


def install(host: str) -> Path:
    hook = hook_of(host)
    # -P keeps a `wfgov` folder in the repository from being imported instead.
    python = shlex.quote(sys.executable.replace("\\", "/"))
    entries = hook.entries(f"{python} -P -m wfgov gate --host {host}", HOST_TIMEOUT)
    # Settings are often a link into someone's dotfiles, which must stay a link.
    path = Path(hook.settings_file()).resolve()
    exists = path.exists()
    try:
        settings = json.loads(path.read_bytes(), object_pairs_hook=_once_each) if exists else {}
        for event, entry in entries.items():
            _add(settings.setdefault("hooks", {}).setdefault(event, []), entry, path)
    except (ValueError, AttributeError, TypeError):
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
    if any(_without_python(x) != _without_python(entry) for x in ours):
        raise WfgovError(
            f"{path} already runs the gate in a way of its own, and was left alone",
            "To start afresh, delete those entries and install again.",
        )
    if ours:
        ours[0].update(entry)
    else:
        entries.append(entry)


def _without_python(entry: Json) -> str:
    return _PYTHON.sub("", json.dumps(entry, sort_keys=True))
