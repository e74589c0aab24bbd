"""Finds every file of the set-up, in every folder of a repository, and gives it to its reader."""

from __future__ import annotations

from functools import partial

from wfgov.hosts.setup import handlers, settings
from wfgov.hosts.setup.gathering import Gathering, Place
from wfgov.model.setup import Setup
from wfgov.support.patterns import any_case
from wfgov.tree import Tree

_MARK = any_case(r"(?:^|(?<=/))\.(?:claude|grok|cursor|agents|mcp\.json|envrc)(?=/|\Z)")


def read_setup(tree: Tree) -> Setup:
    found = Gathering(tree)
    marks = {path[: x.end()] for path in tree.hidden for x in _MARK.finditer(path)}
    for path in sorted(marks):
        folder, _, name = path.rpartition("/")
        found.note_obstacle(path)
        place = Place("claude", folder, folder)
        if name.casefold() == ".claude":
            _settings(found, place, path)
            for hooks in found.find("hooks", path):
                found.add_code_in(place.host, hooks)
        elif name.casefold() == ".mcp.json":
            found.read_json(place, path, partial(handlers.server_file, "server"))
    return found.setup()


def _settings(found: Gathering, place: Place, top: str) -> None:
    local = {path: found.json(place, path) for path in found.find("settings.local.json", top)}
    for path in found.find("settings.json", top):
        shared = list(settings.settings(found.json(place, path)))
        for local_path, root in local.items():
            shared, held_back = settings.overridden(shared, root)
            found.add(place, local_path, held_back)
        found.add(place, path, shared)
    for path, root in local.items():
        found.add(place, path, settings.settings(root))
