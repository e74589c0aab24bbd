"""Grok's settings on this machine: its home folder, its off switch, and folder trust."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from wfgov.hosts.base import Computer
from wfgov.tree import UnreadableError
from wfgov.tree.disk import read_file

_SWITCH = dict.fromkeys(("1", "true", "yes", "on", "enabled"), True) | dict.fromkeys(
    ("0", "false", "no", "off", "disabled"), False
)


def grok_home(computer: Computer) -> Path:
    return Path(computer.environment.get("GROK_HOME") or computer.home / ".grok").absolute()


def _text(path: Path) -> str:
    try:
        return read_file(path).decode()
    except (UnreadableError, UnicodeDecodeError):
        return ""


def _settings(path: Path) -> dict[str, Any]:
    """The settings in a TOML file. Like Grok, it takes one that cannot be parsed as empty."""
    if not (text := _text(path)):
        return {}
    import tomllib

    try:
        return tomllib.loads(text.removeprefix("\ufeff"))
    except tomllib.TOMLDecodeError:
        return {}


def _enabled(computer: Computer, variable: str, table: str) -> bool:
    switch = _SWITCH.get(computer.environment.get(variable, "").strip().lower())
    if switch is not None:
        return switch
    section = _settings(grok_home(computer) / "config.toml").get(table)
    return not isinstance(section, dict) or section.get("enabled") is not False


def workflows_enabled(computer: Computer) -> bool:
    return _enabled(computer, "GROK_WORKFLOWS", "workflows")


def is_trusted(computer: Computer) -> bool:
    if not _enabled(computer, "GROK_FOLDER_TRUST", "folder_trust"):
        return True
    if computer.main_root == computer.home:
        return computer.cwd == computer.home
    folders = _settings(grok_home(computer) / "trusted_folders.toml").get("folders", {})
    if not isinstance(folders, dict) or not all(map(_is_record, folders.values())):
        folders = {}
    decisions = [x["trusted"] for key, x in folders.items() if Path(key) == computer.main_root]
    if decisions:
        return all(decisions)
    older = _text(grok_home(computer) / "trusted-hook-projects").splitlines()
    return any(Path(line.strip()) == computer.main_root for line in older)


def _is_record(record: object) -> bool:
    return (
        isinstance(record, dict)
        and isinstance(record.get("trusted"), bool)
        and type(record.get("decided_at", 0)) is int
    )
