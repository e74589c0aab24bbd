"""Drops the variables by which a project's settings could steer the gate."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

_PLACES = "PATH", "HOME", "XDG_CONFIG_HOME"
"""They say where git and its settings are found. The cache and the passes guard themselves."""


def distrust(folders: Iterable[str]) -> None:
    """Keep this process from taking programs or settings from the repositories of these folders."""
    # GIT_DIR and its siblings would show another repository, or none, and so no policy.
    for name in [x for x in os.environ if x.startswith("GIT_")]:
        del os.environ[name]
    roots = [root for folder in folders if (root := _repository_of(Path(folder).resolve()))]

    def is_safe(place: str) -> bool:
        inside = (Path(place).resolve().is_relative_to(root) for root in roots)
        return os.path.isabs(place) and not any(inside)

    for name in os.environ.keys() & _PLACES:
        given = os.environ.pop(name)
        if kept := list(filter(is_safe, given.split(os.pathsep) if name == "PATH" else [given])):
            os.environ[name] = os.pathsep.join(kept)


def _repository_of(folder: Path) -> Path | None:
    """Git cannot be asked yet, since which git runs is still in question."""
    return next((x for x in (folder, *folder.parents) if (x / ".git").exists()), None)
