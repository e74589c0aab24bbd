"""What a project's packages say: their scripts, dependencies and entry points."""

from __future__ import annotations

import json
import posixpath
from typing import Any

from wfgov.hosts.setup.commands import imports
from wfgov.hosts.setup.commands.files import Files, absolute
from wfgov.tree import upwards


def nearest(files: Files, folders: list[str]) -> list[tuple[str, dict[str, Any]]]:
    """The nearest `package.json` to each folder, with its content."""
    found = {}
    for folder in files.named(".", folders):
        above = (posixpath.join(x, "package.json") for x in upwards(folder))
        for path in next(filter(None, map(files.existing, above)), []):
            try:
                content = json.loads(files.text(path))
            except (ValueError, RecursionError):
                content = None
            found[path] = content if isinstance(content, dict) else {}
    return list(found.items())


def is_installed(files: Files, folders: list[str], program: str) -> bool:
    """Whether the project depends on a package, so that `npx` runs the installed version."""
    name = "typescript" if program == "tsc" else program
    keys = "dependencies", "devDependencies"
    lists = [package.get(key) for _, package in nearest(files, folders) for key in keys]
    return any(isinstance(x, dict) and name in x for x in lists)


def cover_sources(files: Files, folders: list[str], program: str) -> None:
    """Cover what tells a runner such as `npx` where to get a program: a registry, or a copy."""
    names = (
        ".npmrc",
        ".yarnrc.yml",
        "bunfig.toml",
        f"node_modules/.bin/{posixpath.basename(program)}",
    )
    for folder in (above for x in files.named(".", folders) for above in upwards(x)):
        for path in (x for name in names for x in files.existing(posixpath.join(folder, name))):
            files.cover(path)


def entry_points(files: Files, folder: str, language: str) -> list[str]:
    """What an interpreter runs when it is given a folder, besides an `index.js`."""
    if language != "node":
        return files.existing(posixpath.join(folder, "__main__.py"))
    found = []
    for path, package in nearest(files, [absolute(folder)]):
        if posixpath.dirname(path) == folder and files.cover(path):
            for place in files.places(str(package.get("main")), [absolute(folder)]):
                found += imports.javascript_module(files, place)
    return found
