"""Finds skills, commands and agent definitions, and reads them all at once."""

from __future__ import annotations

import posixpath

from wfgov.hosts.setup.gathering import Gathering, Place
from wfgov.hosts.setup.markdown import DEFINITION, SKILL, Format
from wfgov.tree import UnreadableError

FOLDERS = ("skills", "commands", "agents")


class Holders:
    def __init__(self, found: Gathering) -> None:
        self._found = found
        self._places: dict[Format, dict[str, Place]] = {SKILL: {}, DEFINITION: {}}

    def look_in(self, place: Place, what: str, top: str) -> None:
        """Note the files at a path, which is one of `FOLDERS` or stands for it."""
        files, obstacles = self._found.walk(top)
        if self._found.is_file(top):
            files = [top]
        elif what == "skills":
            files = [path for path in files if _is_skill(path)]
            # A skill's other files are only read by an agent.
            obstacles = [x for x in obstacles if _is_skill(x) or posixpath.dirname(x) == top]
        for path in obstacles:
            self._found.note_obstacle(path)
        places = self._places[DEFINITION if what == "agents" else SKILL]
        for path in files:
            if path.casefold().endswith(".md"):
                # A file that a project and a plugin share is reported once.
                first = places.get(path, place)
                root = first.plugin_root if place.plugin_root is None else place.plugin_root
                places[path] = first._replace(plugin_root=root)

    def read(self) -> None:
        found = self._found
        for format_, places in self._places.items():
            summaries = found.tree.summaries(format_.summary, list(places))
            for (path, where), summary in zip(places.items(), summaries, strict=True):
                place = where._replace(holder=path, own_folder=posixpath.dirname(path))
                found.holders.add(path)
                found.note_loaded(path)
                if isinstance(summary, UnreadableError):
                    found.unread(place, path, str(summary))
                elif summary.withheld:
                    found.add(place, path, format_.read(found.tree.read(path)))
                else:
                    found.add(place, path, summary.claims)


def _is_skill(path: str) -> bool:
    return posixpath.basename(path).casefold() == "skill.md"
