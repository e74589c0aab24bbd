"""Finds what an agent type means, for each folder in which Grok may be started."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from wfgov.hosts.base import Survey, View
from wfgov.hosts.grok import home
from wfgov.hosts.grok.definition import (
    OUT_OF_SIGHT,
    UNREADABLE,
    Definition,
    read_definition,
    read_role,
    why_skipped,
)
from wfgov.hosts.grok.tools import BUILT_IN_TYPES
from wfgov.hosts.scripts.definitions import Flaw
from wfgov.hosts.scripts.skills import Skills, setting_folders
from wfgov.support.patterns import any_case
from wfgov.tree import Obstacle, Tree, UnreadableError, steps
from wfgov.tree.disk import outside_tree

ANY_OTHER_FOLDER = "*"
"""A folder with no settings of its own. Definitions above it apply there, but no role does."""
_AGENTS = (".grok/agents", ".claude/agents")
_ROLES = ".grok/roles"
_SETTINGS = any_case(r"(?:(.*)/)?\.(?:grok|claude)(?:$|/(?:agents|roles)(?:/|$))")
_FROM_ANYWHERE = re.compile(r"^(?:[A-Za-z]:)?/|\\")
"""An absolute path, or one that only Windows follows."""


class Source(NamedTuple):
    definition: Definition
    path: str = ""
    """Empty for a built-in type."""
    personal: bool = False


class Meaning(NamedTuple):
    """What a type means when Grok is started in one folder."""

    sources: list[Source]
    """Any one of these applies."""
    role: Source | None
    unresolved: bool


def _with_settings(paths: list[str]) -> Iterable[str]:
    return (match[1] or "" for match in map(_SETTINGS.match, paths) if match)


class Types(Survey):
    def __init__(self, view: View) -> None:
        super().__init__(view)
        self._meanings: dict[str, dict[str, Meaning]] = {}
        self._files: dict[str, list[str]] = {}
        self._skipped: dict[str, dict[str, Flaw]] = {}

    @cached_property
    def _folders(self) -> list[str]:
        """Every folder that has definitions or roles."""
        return sorted({"", *self.tree.marks(_with_settings)})

    @cached_property
    def _places(self) -> dict[tuple[str, str], list[str]]:
        kinds = (*_AGENTS, _ROLES)
        return {(f, kind): self.tree.spellings(kind, f) for f in self._folders for kind in kinds}

    @cached_property
    def names(self) -> list[str]:
        """Every type in sight."""
        folders = (folder for spellings in self._places.values() for folder in spellings)
        files = (posixpath.splitext(p) for folder in folders for p in self.tree.children(folder))
        own = (posixpath.basename(stem) for stem, ext in files if ext.lower() in (".md", ".toml"))
        return sorted({*BUILT_IN_TYPES, *own})

    def _candidates(self, folder: str, kind: str, name: str) -> list[tuple[str, bool]]:
        """The files that may define a type, each with whether it is spelt exactly."""
        file = f"{name}.toml" if kind == _ROLES else f"{name}.md"
        places = self._places.get((folder, kind), [])
        exact = posixpath.normpath(posixpath.join(folder, kind, file))
        if "/" not in name:
            found = [path for place in places for path in self.tree.spellings(file, place)]
        else:
            # A type is joined to the folder's path as it is, so it can name any file.
            found = [] if exact.startswith(("/", "../")) else self.tree.spellings(exact)
            exact = ""
        return [(path, path == exact) for path in found if self.tree.kind(path) != "folder"]

    def _leads_away(self, folder: str, kind: str, name: str) -> bool:
        """Whether a type, taken as a path, names a file that cannot be told from here."""
        if _FROM_ANYWHERE.search(name):
            return True
        path = posixpath.join(folder, kind)
        for part in name.split("/")[:-1]:
            path = posixpath.normpath(posixpath.join(path, part))
            # It may come back in, under whatever name the clone's folder has.
            if path == ".." or any(map(self.tree.obstacle, self.tree.spellings(path))):
                return True
        return False

    def files(self, name: str) -> list[str]:
        """The repository's files that bear on a type, wherever Grok is started."""
        if name not in self._files:
            found = self._files[name] = []
            for folder, kind in self._places:
                for path, _ in self._candidates(folder, kind, name):
                    found.append(path)
                    role = _read(self.tree, path, read_role) if kind == _ROLES else None
                    if role and role.prompt_file:
                        for base in (posixpath.dirname(path), folder):
                            prompt = posixpath.normpath(posixpath.join(base, role.prompt_file))
                            found += [prompt] if prompt in self.tree.paths else []
        return self._files[name]

    def skipped(self, name: str) -> dict[str, Flaw]:
        """By path, the files that were meant to restrict a type, and that Grok does not load."""
        if name not in self._skipped:
            meanings = self.meanings(name).values()
            loaded = {x.path for each in meanings for x in (*each.sources, each.role) if x}
            found = self._skipped[name] = {}
            for path in sorted({*self.files(name)} - loaded):
                with suppress(UnreadableError):
                    content = self.tree.read(path)
                    if read_definition(content) is None and (flaw := why_skipped(content)):
                        found[path] = flaw
        return self._skipped[name]

    @cached_property
    def skills(self) -> Skills:
        folders = setting_folders(self.tree, [".grok", ".agents", ".claude", ".cursor"])
        return Skills(self.tree, folders)

    def skill_files(self, definition: Definition) -> list[str]:
        return [path for name in definition.skills for path in self.skills.files(name)]

    @cached_property
    def obstacles(self) -> list[Obstacle]:
        """Links and submodules behind which a definition of any name could be."""
        folders = [path for spellings in self._places.values() for path in spellings]
        folders += (
            p
            for f in self._folders
            for top in (".grok", ".claude")
            for p in self.tree.spellings(top, f)
        )
        return list(dict.fromkeys(filter(None, map(self.tree.obstacle, folders))))

    def meanings(self, name: str) -> dict[str, Meaning]:
        """What a type means, by the folder in which Grok is started."""
        if name not in self._meanings:
            starts = [self.computer.start] if self.computer else self._folders
            found = {start: self._meaning(name, start) for start in starts}
            if self.computer is None:
                for start, meaning in list(found.items()):
                    found[posixpath.join(start, ANY_OTHER_FOLDER)] = meaning._replace(role=None)
            self._meanings[name] = found
        return self._meanings[name]

    @cached_property
    def _loads_roles(self) -> bool:
        return self.computer is None or home.is_trusted(self.computer)

    def _meaning(self, name: str, start: str) -> Meaning:
        role = None
        if self._loads_roles:
            for path, exact in self._candidates(start, _ROLES, name):
                if exact and (found := _read(self.tree, path, read_role)):
                    role = Source(found, path)
        sources = self._sources(name, start)
        # Where a definition only may load, Grok either takes it or refuses the call.
        return Meaning(
            sources or [Source(OUT_OF_SIGHT)], role, unresolved=not sources or "/" in name
        )

    def _sources(self, name: str, start: str) -> list[Source]:
        """A type's definitions in the order in which they win, up to the first sure to load."""
        sources: list[Source] = []

        def settled(tree: Tree, path: str, exact: bool = True) -> bool:
            definition = _read(tree, path, read_definition)
            if definition is not None:
                definition = definition._replace(sure=definition.sure and exact)
                sources.append(Source(definition, tree.prefix + path, tree is not self.tree))
            return definition is not None and definition.sure

        if self.computer is None and any(self._is_opaque(o) for o in self.obstacles):
            sources.append(Source(UNREADABLE, self.obstacles[0].path))
        for folder in [*reversed(list(steps(start))), ""] if start else [""]:
            for kind in _AGENTS:
                if self._leads_away(folder, kind, name):
                    sources.append(Source(UNREADABLE))
                candidates = sorted(self._candidates(folder, kind, name), key=lambda x: x[1])
                if any(settled(self.tree, *candidate) for candidate in candidates):
                    return sources
        if name in BUILT_IN_TYPES:
            return [*sources, Source(Definition(BUILT_IN_TYPES[name]))]
        if self.computer:
            grok = home.grok_home(self.computer)
            for place in (grok, self.computer.home / ".claude", grok / "bundled"):
                tree, path = outside_tree(place), f"agents/{name}.md"
                if tree.kind(path) and settled(tree, path):
                    break
        return sources

    def _is_opaque(self, obstacle: Obstacle) -> bool:
        return obstacle.kind == "submodule" or self.tree.resolve(obstacle.path) is None


def _read(tree: Tree, path: str, reader: Callable[[bytes], Definition | None]) -> Definition | None:
    try:
        return reader(tree.read(path))
    except UnreadableError:
        return UNREADABLE if reader is read_definition else None
