"""Grok's settings on this machine: its home folder, its off switch, and folder trust."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from wfgov.hosts.base import Machine
from wfgov.tree import UnreadableError
from wfgov.tree.disk import read_file

_SWITCH = dict.fromkeys(("1", "true", "yes", "on", "enabled"), True) | dict.fromkeys(
    ("0", "false", "no", "off", "disabled"), False
)


def grok_home(machine: Machine) -> Path:
    return Path(machine.environment.get("GROK_HOME") or machine.home / ".grok").absolute()


def _text(path: Path) -> str:
    try:
        return read_file(path).decode()
    except (UnreadableError, UnicodeDecodeError):
        return ""


def _settings(path: Path) -> dict[str, Any]:
    """Like Grok, take a file that cannot be parsed as empty."""
    if not (text := _text(path)):
        return {}
    import tomllib

    try:
        return tomllib.loads(text.removeprefix("\ufeff"))
    except tomllib.TOMLDecodeError:
        return {}


def _enabled(machine: Machine, variable: str, table: str) -> bool:
    switch = _SWITCH.get(machine.environment.get(variable, "").strip().lower())
    if switch is not None:
        return switch
    section = _settings(grok_home(machine) / "config.toml").get(table)
    return not isinstance(section, dict) or section.get("enabled") is not False


def workflows_enabled(machine: Machine) -> bool:
    return _enabled(machine, "GROK_WORKFLOWS", "workflows")


def is_trusted(machine: Machine) -> bool:
    if not _enabled(machine, "GROK_FOLDER_TRUST", "folder_trust"):
        return True
    if machine.main_root == machine.home:
        return machine.cwd == machine.home
    folders = _settings(grok_home(machine) / "trusted_folders.toml").get("folders", {})
    if not isinstance(folders, dict) or not all(map(_is_record, folders.values())):
        folders = {}
    decisions = [x["trusted"] for key, x in folders.items() if Path(key) == machine.main_root]
    if decisions:
        return all(decisions)
    older = _text(grok_home(machine) / "trusted-hook-projects").splitlines()
    return any(Path(line.strip()) == machine.main_root for line in older)


def _is_record(record: object) -> bool:
    return (
        isinstance(record, dict)
        and isinstance(record.get("trusted"), bool)
        and type(record.get("decided_at", 0)) is int
    )
