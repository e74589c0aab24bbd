"""Finds what an agent type means, for each folder in which Claude Code may be started."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from wfgov.hosts.base import Survey
from wfgov.hosts.claude import places
from wfgov.hosts.claude.definition import UNREADABLE, Definition, read_definition
from wfgov.hosts.claude.facts import DEFAULT_TYPE
from wfgov.hosts.claude.tools import scope_of
from wfgov.hosts.scripts.skills import Skills, setting_folders
from wfgov.model.permissions import Scope
from wfgov.support.grouping import grouped
from wfgov.tree import Obstacle, Tree, UnreadableError, upwards

BUILT_IN = frozenset(
    {
        DEFAULT_TYPE,
        "general-purpose",
        "claude",
        "statusline-setup",
        "claude-code-guide",
        "Explore",
        "Plan",
    }
)
"""Explore and Plan lose their edit tools but keep a shell, so none of these limits an agent."""
_FOLDER = ".claude/agents"
_NO_EDITS = Scope(denied=frozenset({"Write", "Edit"}))
_OUT_OF_SIGHT = Definition(least=scope_of(["Read"], [], frozenset()))
"""Someone's own definition may give anything, or hardly anything."""
_MAY_BE_NARROW = {
    **dict.fromkeys(("Explore", "Plan"), _OUT_OF_SIGHT._replace(scope=_NO_EDITS)),
    **dict.fromkeys(("claude-code-guide", "statusline-setup"), _OUT_OF_SIGHT),
}
"""Built-in types whose tools change from release to release. They are only sure to read."""


class Source(NamedTuple):
    definition: Definition
    path: str = ""
    """Empty for a built-in type."""


class Meaning(NamedTuple):
    sources: list[Source]
    """Any one of these applies."""
    unresolved: bool


def _sources(tree: Tree, top: str) -> Iterator[Source]:
    paths = [top] if top.endswith(".md") else list(places.files_under(tree, top))
    tree.prefetch(path for path in paths if path.lower().endswith(".md"))
    for path in paths:
        try:
            definition = read_definition(tree.read(path)) if path.lower().endswith(".md") else None
        except UnreadableError:
            definition = UNREADABLE
        if definition:
            yield Source(
                definition._replace(sure=definition.sure and path.endswith(".md")),
                tree.prefix + path,
            )


class _Level:
    """The definitions of one place, found by name."""

    def __init__(self, sources: Iterable[Source] = ()) -> None:
        self._all = list(sources)
        self._named = grouped(range(len(self._all)), lambda at: self._all[at].definition.name)
        self._opaque = [at for at, x in enumerate(self._all) if x.definition.opaque]

    def fitting(self, name: str | None) -> list[Source]:
        if name is None:
            return self._all
        places = {*self._named.get(name, ()), *(() if name == DEFAULT_TYPE else self._opaque)}
        return [self._all[at] for at in sorted(places)]


class Types(Survey):
    @cached_property
    def plugins(self) -> list[places.Plugin]:
        return places.published(self.tree)

    @cached_property
    def tops(self) -> dict[str, list[str]]:
        """For each project folder, its folders of definitions."""
        return {x: self.tree.spellings(_FOLDER, x) for x in places.project_folders(self.tree)}

    @cached_property
    def obstacles(self) -> list[Obstacle]:
        """Links and submodules behind which a definition of any name could be."""
        tree = self.tree
        paths = [x for folder in self.tops for x in tree.spellings(".claude", folder)]
        for top in (x for tops in self.tops.values() for x in tops):
            paths += [
                top,
                *(x for x in places.files_under(tree, top) if not x.lower().endswith(".md")),
            ]
        return list(dict.fromkeys(filter(None, map(tree.obstacle, paths))))

    @cached_property
    def _project(self) -> dict[str, _Level]:
        def sure_of(source: Source, top: str) -> Source:
            name = source.definition.name or "-"
            sure = (
                source.definition.sure
                and top.endswith(_FOLDER)
                and ":" not in name
                and name[0] != "-"
            )
            return source._replace(definition=source.definition._replace(sure=sure))

        return {
            folder: _Level(sure_of(x, top) for top in tops for x in _sources(self.tree, top))
            for folder, tops in self.tops.items()
        }

    @cached_property
    def _personal(self) -> _Level:
        return _Level(
            _sources(places.personal_tree(self.computer), "agents") if self.computer else ()
        )

    @cached_property
    def _of_plugins(self) -> list[tuple[places.Plugin, Source]]:
        found = []
        for plugin in self.plugins:
            for top in plugin.agents:
                for definition, path in _sources(self.tree, top):
                    own = definition.name or posixpath.basename(path)[:-3]
                    name = ":".join([plugin.name, *path[len(top) + 1 :].split("/")[:-1], own])
                    # A plugin's agents lose their hooks, servers and permission mode.
                    kept = definition._replace(
                        name=name,
                        commands="",
                        skips_prompts=False,
                        permission_mode="",
                        opaque=False,
                        scope=definition.scope._replace(guards=frozenset(), brings=frozenset()),
                        least=definition.least._replace(guards=frozenset(), brings=frozenset()),
                    )
                    found.append((plugin, Source(kept, path)))
        return found

    @cached_property
    def skills(self) -> Skills:
        roots = [plugin.root for plugin in self.plugins]
        return Skills(self.tree, [*setting_folders(self.tree, [".claude"]), *roots])

    def full_name(self, name: str, plugin: places.Plugin | None) -> str | None:
        """What a plugin's agent is called, if `name` is that without its plugin or its folder."""
        own = [x.definition.name or "" for owner, x in self._of_plugins if owner == plugin]
        if plugin is None or name in BUILT_IN or name in own:
            return None
        ending = ":" + name.removeprefix(f"{plugin.name}:")
        return next((x for x in own if x.endswith(ending)), None)

    def files(self, name: str | None) -> list[str]:
        """The repository's files that bear on a type, wherever the host is started."""
        sources = [x for level in self._project.values() for x in level.fitting(name)]
        if name is None or ":" in name:
            sources += (x for _, x in self._of_plugins if name in (None, x.definition.name))
        return [x.path for x in sources]

    def meanings(
        self, name: str | None, place: str, plugin: places.Plugin | None
    ) -> dict[str, Meaning]:
        """What a type means by starting folder, for a project folder's or a plugin's workflow."""
        starts = [self.computer.start] if self.computer else sorted({"", place, *self.tops})
        found = {start: self._meaning(name, start, plugin) for start in starts}
        # From elsewhere the workflow runs only by its path, and an unknown type throws.
        return {
            start: meaning
            for start, meaning in found.items()
            if self.computer or places.is_within(start, place) or not meaning.unresolved
        }

    def _meaning(self, name: str | None, start: str, plugin: places.Plugin | None) -> Meaning:
        sources: list[Source] = []
        hidden = (
            x for x in self.obstacles if x.kind == "submodule" or self.tree.resolve(x.path) is None
        )
        if name != DEFAULT_TYPE and (obstacle := next(hidden, None)):
            sources.append(Source(UNREADABLE, obstacle.path))
        # A plugin runs in other people's projects, and the default agent may ignore definitions.
        final = name not in (None, DEFAULT_TYPE) and plugin is None
        for level in (*filter(None, map(self._project.get, upwards(start))), self._personal):
            fitting = level.fitting(name)
            sources += fitting
            if final and any(x.definition.sure for x in fitting):
                return Meaning(sources, False)
        own = (
            [(x, source) for x, source in self._of_plugins if source.definition.name == name]
            if name and ":" in name
            else []
        )
        sources += (source for _, source in own)
        # Another plugin of the repository need not be the one that is installed.
        if any(x == plugin and source.definition.sure for x, source in own):
            return Meaning(sources, False)
        defined = name is None or name in BUILT_IN or any(not x.definition.opaque for x in sources)
        last = _MAY_BE_NARROW.get(name or "", Definition()) if defined else _OUT_OF_SIGHT
        return Meaning([*sources, Source(last)], not defined)
