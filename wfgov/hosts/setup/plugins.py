"""Reads plugins and marketplaces: their manifests, and all that those and convention load."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial

from wfgov.hosts.setup import handlers, marketplaces, settings, sources
from wfgov.hosts.setup.claims import Claim, digest_of, risk, unknown, unsure
from wfgov.hosts.setup.gathering import Gathering, Place, inside
from wfgov.hosts.setup.harmless import HARMLESS_IN_MANIFEST
from wfgov.hosts.setup.holders import FOLDERS, Holders
from wfgov.hosts.setup.marketplaces import Listed
from wfgov.hosts.setup.nodes import Node
from wfgov.hosts.setup.settings import Reader, each, read_keys, switch
from wfgov.support.secrets import redacted_url

_MANIFESTS = {
    "claude": (".claude-plugin/plugin.json", ".grok-plugin/plugin.json"),
    "grok": ("plugin.json", ".grok-plugin/plugin.json", ".claude-plugin/plugin.json"),
}
_COMPONENTS: dict[str, tuple[str, Callable[[Node], Iterable[Claim]]]] = {
    "hooks": ("hooks/hooks.json", handlers.hook_file),
    "mcpServers": (".mcp.json", partial(handlers.server_file, "server")),
    "lspServers": (".lsp.json", partial(handlers.server_file, "language-server")),
    "monitors": ("monitors/monitors.json", handlers.monitors),
    "settings": ("settings.json", settings.plugin_settings),
}
"""For a manifest's key: the file that is loaded without it, and the reader of either."""
_BUNDLES = (".mcpb", ".dxt")


def _user_config(key: str, table: Node) -> Iterator[Claim]:
    """A default goes into commands. The questions that a person is asked are prose."""
    for name, option in table.fields():
        if not option.get("default").is_empty:
            full, default = f"{key}.{name}.default", option.get("default")
            yield Claim("setting", full, default.line, digest_of(full, default.value), full)


_PLAIN_KEYS: dict[str, Reader] = {
    "dependencies": each("plugin"),
    "userConfig": _user_config,
    "defaultEnabled": switch("restriction", True),
}
# Workflows are governed by themselves, and a source with its entry.
_READ_ELSEWHERE = frozenset({"workflows", "source", "strict"})


@lru_cache(8192)
def _sourced(entry: Listed, base: str) -> Claim:
    node = entry.node
    # The files that an entry picks from a plugin elsewhere cannot be read.
    picked = [node.get(key).value for key in (*FOLDERS, *_COMPONENTS)]
    more = picked if entry.local_path is None else base, node.get("strict").value is False
    return sources.sourced("plugin", entry.name, node.get("source"), *more)


class Plugins:
    def __init__(self, found: Gathering, holders: Holders, read_already: set[str]) -> None:
        """`read_already` has the lists of servers that are read as a folder's own."""
        self._found, self._holders, self._read_already = found, holders, read_already
        self._read: set[tuple[str, str, str | None]] = set()
        self.places: dict[str, Place] = {}
        """By root."""
        self.names: dict[str, set[str]] = {}
        """What each may be called, by root."""

    def read(self, host: str, root: str, project: str | None = None) -> Place:
        """Read the plugin in a folder. A `project` loads it without anyone installing it."""
        if (host, root, project) in self._read:
            return self.places[root]
        self._read.add((host, root, project))
        found, shown = self._found, root or "."
        place = self.places[root] = Place(host, project or "", shown, shown, root, also_from=root)
        found.holders.add(shown)
        found.note_obstacle(root)
        paths = [path for name in _MANIFESTS[host] for path in found.find(name, root)]
        manifests = {path: found.json(place, path) for path in paths}
        names = [name for x in manifests.values() if (name := x.get("name").text)]
        self.names.setdefault(root, set()).update(names or [posixpath.basename(root)])
        for path, manifest in manifests.items():
            found.add(place, path, self._manifest(place, manifest))
        for key, (default, _) in _COMPONENTS.items():
            # In Grok, a manifest's hooks take the place of the usual file.
            given = [x.get(key) for x in manifests.values() if not x.get(key).is_empty]
            replaced = host == "grok" and any(inside("", x.text) != default for x in given)
            self._component_file(place, key, default, sure=not replaced)
        for what in FOLDERS:
            self._markdown(place, what, what)
        self._markdown(place, "skills", "SKILL.md")
        for folder in (*found.find("hooks", root), *found.find("bin", root)):
            found.add_code_in(host, folder)
        if project is not None and (paths or found.tree.children(root)):
            name = next(iter(names), posixpath.basename(root))
            claim = Claim("plugin", f"{name}: {shown}", 1, digest_of(name), name, source=shown)
            found.add(place, next(iter(paths), shown), [claim])
        return place

    def marketplace(self, host: str, folder: str, path: str, named: dict[str, str]) -> None:
        """`named` has the roots of the repository's plugins, by name."""
        found, place = self._found, Place(host, folder, posixpath.dirname(path))
        root, entries = self._entries(place, path)
        found.add(place, path, read_keys(root, {}, HARMLESS_IN_MANIFEST | {"plugins"}))
        base = root.get("metadata").get("pluginRoot").text
        for entry, shift in entries:
            if not entry.node.is_table:
                found.add(place, path, [unknown("plugins", entry.node)], shift)
                continue
            name, local = entry.name, entry.local_path
            starts = [] if local is None else [local, posixpath.join(base, local)]
            roots = {x for start in starts if (x := inside(folder, start)) is not None}
            if local is None and name in named:
                # Its source may be this very repository.
                roots = {named[name]}
            for each_root in sorted(roots):
                plugin = self.read(host, each_root)
                found.add(plugin, path, self._manifest(plugin, entry.node), shift)
                self.names[each_root].add(name)
            if not roots:
                holder = f"{path}#{name}"
                found.holders.add(holder)
                # With no plugin's root, its keys lead to no file.
                if entry.claims is None:
                    entry.claims = self._manifest(place, entry.node)
                if entry.claims:
                    found.add(place._replace(holder=holder), path, entry.claims, shift)
            found.add(place, path, [_sourced(entry, base)], shift)

    def _entries(self, place: Place, path: str) -> tuple[Node, list[tuple[Listed, int]]]:
        if found := marketplaces.by_entry(self._found.content(place, path) or b""):
            return found
        root = self._found.json(place, path)
        return root, [(Listed(x), 0) for x in root.get("plugins").entries()]

    def _manifest(self, place: Place, manifest: Node) -> list[Claim]:
        readers = dict(_PLAIN_KEYS)
        readers |= dict.fromkeys(FOLDERS, partial(self._listed_markdown, place))
        components = (*_COMPONENTS, "experimental.monitors")
        readers |= dict.fromkeys(components, partial(self._components, place))
        harmless = HARMLESS_IN_MANIFEST | _READ_ELSEWHERE
        return list(read_keys(manifest, readers, harmless))

    def _components(self, place: Place, key: str, node: Node) -> Iterator[Claim]:
        """A key that has a component inline, the path of a file with it, or a list of those."""
        key = key.removeprefix("experimental.")
        for entry in node.entries():
            if entry.is_table:
                is_bare = key == "hooks" and not {"hooks", "modules"} & entry.value.keys()
                yield from handlers.hooks(key, entry) if is_bare else _COMPONENTS[key][1](entry)
            elif "://" in entry.text:
                url, risks = redacted_url(entry.text), risk("floating")
                yield Claim("server", url, entry.line, digest_of(entry.text), "", False, risks, url)
            elif entry.text and place.plugin_root is not None:
                self._component_file(place, key, entry.text)
            elif not entry.text:
                yield unknown(key, entry)

    def _component_file(self, place: Place, key: str, given: str, sure: bool = True) -> None:
        for path in self._paths(place, given):
            if path.endswith(_BUNDLES):
                self._found.add_file(place.host, path)
            elif not (key == "mcpServers" and path in self._read_already):
                root = self._found.json(place, path, may_be_list=key == "monitors")
                found = _COMPONENTS[key][1](root)
                self._found.add(
                    place,
                    path,
                    found if sure else unsure(found, "gives way to the manifest's hooks"),
                )

    def _listed_markdown(self, place: Place, what: str, node: Node) -> Iterator[Claim]:
        for entry in node.entries():
            if entry.text:
                self._markdown(place, what, entry.text)
            elif what == "commands" and entry.is_table:
                for name, command in entry.fields():
                    yield from self._described_command(place, name, command)
            else:
                yield unknown(what, entry)

    def _described_command(self, place: Place, name: str, command: Node) -> Iterator[Claim]:
        """A command that a manifest describes. Its text, or its tools, may stand right there."""
        if source := command.get("source").text:
            self._markdown(place, "commands", source)
        if rest := command.without("source", "description", "argumentHint", "model"):
            yield unknown(f"commands.{name}", Node(rest, command.line))

    def _markdown(self, place: Place, what: str, given: str) -> None:
        # They run in whichever project the plugin is installed, of which nothing is known.
        is_published = place.plugin_root is not None and not place.folder
        where = place._replace(folder=place.plugin_root or "") if is_published else place
        for path in self._paths(place, given):
            self._holders.look_in(where, what, path)

    def _paths(self, place: Place, given: str) -> list[str]:
        if place.plugin_root is None:
            return []
        path = inside(place.plugin_root, given.removeprefix("${CLAUDE_PLUGIN_ROOT}/"))
        return [] if path is None else self._found.find(path, "") if path else [""]
