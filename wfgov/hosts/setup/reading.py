"""Finds every file of the set-up, in every folder of a repository, and gives it to its reader."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable
from functools import partial

from wfgov.hosts.claude.places import is_within, published
from wfgov.hosts.setup import grok, handlers, settings
from wfgov.hosts.setup.claims import Claim, Command, digest_of, search_paths
from wfgov.hosts.setup.gathering import Gathering, Place, inside
from wfgov.hosts.setup.holders import FOLDERS, Holders
from wfgov.hosts.setup.nodes import Node
from wfgov.hosts.setup.plugins import Plugins
from wfgov.model.setup import Setup
from wfgov.support.patterns import any_case
from wfgov.tree import Tree

_MARK = any_case(
    r"(?<![^/])\.(?:(?:claude|grok)(?:-plugin)?|cursor|agents|mcp\.json|envrc)(?![^/])"
)
_SERVERS = partial(handlers.server_file, "server")


def read_setup(tree: Tree, is_plugin: bool = False) -> Setup:
    """`is_plugin` says that the tree is an installed plugin, which needs no manifest."""
    return _Reading(tree).setup(is_plugin)


def _starts(paths: list[str]) -> Iterable[str]:
    return (path[: x.end()] for path in paths for x in _MARK.finditer(path))


class _Reading:
    def __init__(self, tree: Tree) -> None:
        self._marks: dict[str, list[str]] = {}
        """The paths at which hosts start to look, by their last step in small letters."""
        for path in tree.marks(_starts):
            self._marks.setdefault(posixpath.basename(path).casefold(), []).append(path)
        self._found = Gathering(tree)
        self._holders = Holders(self._found)
        self._plugins = Plugins(self._found, self._holders, set(self._marks.get(".mcp.json", ())))
        self._marketplaces: list[tuple[Place, Node]] = []
        """The sources that settings name."""
        self._switches: dict[tuple[Place, str], tuple[str, int] | None] = {}
        """For a plugin's name: the path and line that enable it, or None if it is switched off."""

    def setup(self, is_plugin: bool) -> Setup:
        # Projects come first, so a skill that a plugin shares with one stays the project's.
        for place, top in self._tops("claude", ".claude"):
            self._settings(place, top)
            self._conventional(place, top, FOLDERS)
        for place, top in self._tops("grok", ".grok"):
            self._conventional(place, top, FOLDERS)
            self._grok(place, top)
        self._borrowed_by_grok()
        self._published()
        if is_plugin:
            self._plugins.read("claude", "")
        for place, path in self._tops("claude", ".mcp.json"):
            root = place.folder if place.folder in self._plugins.places else None
            self._found.read_json(place._replace(plugin_root=root), path, _SERVERS)
        self._holders.read()
        self._enabled_guards()
        names = sorted((root, x) for root, each in self._plugins.names.items() for x in each)
        return self._found.setup()._replace(plugins=tuple(names))

    def _tops(self, host: str, name: str) -> list[tuple[Place, str]]:
        """Each file or folder of this name that counts, with where its powers apply."""
        found = []
        for path in self._marks.get(name, ()):
            folder = posixpath.dirname(path)
            if host == "claude" or name.startswith(".grok") or self._has_grok(folder):
                self._found.note_obstacle(path)
                # Claude Code may not heed a rule that has moved to Grok, or into other letters.
                scope = folder if host == "claude" and path.endswith(name) else path
                found.append((Place(host, folder, scope), path))
        return found

    def _has_grok(self, folder: str) -> bool:
        """Whether Grok is used in a folder, above it or below it."""
        used = map(posixpath.dirname, self._marks.get(".grok", ()))
        return any(is_within(folder, x) or is_within(x, folder) for x in used)

    def _conventional(self, place: Place, top: str, folders: tuple[str, ...]) -> None:
        for what in folders:
            for path in self._found.find(what, top):
                self._holders.look_in(place, what, path)
        for path in self._found.find("hooks", top):
            self._found.add_code_in(place.host, path)

    def _settings(self, place: Place, top: str) -> None:
        found = self._found
        shared = {path: found.json(place, path) for path in found.find("settings.json", top)}
        local = {path: found.json(place, path) for path in found.find("settings.local.json", top)}
        found.search_paths[place.folder] = tuple(
            x for root in (shared | local).values() for x in search_paths(root.get("env"))
        )
        for path, root in shared.items():
            standing = list(settings.settings(root))
            for local_path, local_root in local.items():
                standing, held_back = settings.overridden(standing, local_root)
                found.add(place, local_path, held_back)
            found.add(place, path, standing)
        for path, root in local.items():
            found.add(place, path, settings.settings(root))
        for path, root in (shared | local).items():
            for name, node in root.get("enabledPlugins").fields():
                self._switches[place, name] = (path, node.line) if node.value else None
            for key in ("extraKnownMarketplaces", "additionalMarketplaces"):
                self._marketplaces += ((place, x.get("source")) for _, x in root.get(key).fields())

    def _grok(self, place: Place, top: str) -> None:
        found = self._found
        for folder in found.find("hooks", top):
            for path in found.tree.children(folder):
                if path.casefold().endswith(".json"):
                    found.read_json(place._replace(also_from=folder), path, handlers.hook_file)
        for path in found.find("lsp.json", top):
            found.read_json(place, path, partial(handlers.server_file, "language-server"))
        for path in found.find("sandbox.toml", top):
            found.add(place, path, grok.sandbox(found.toml(place, path)))
        for path in found.find("config.toml", top):
            root = found.toml(place, path)
            found.add(place, path, grok.config(root))
            self._grok_plugins(place, path, root.get("plugins"))
        self._plugins_in(place, top)

    def _grok_plugins(self, place: Place, path: str, table: Node) -> None:
        for entry in table.get("paths").entries():
            if entry.text and (root := inside(place.folder, entry.text)) is not None:
                self._plugins.read("grok", root, place.folder)
                self._switches |= {
                    (place, x): (path, entry.line) for x in self._plugins.names[root]
                }
        for key in ("enabled", "disabled"):
            for entry in table.get(key).entries():
                name = posixpath.basename(entry.text)
                self._switches[place, name] = (path, entry.line) if key == "enabled" else None

    def _plugins_in(self, place: Place, top: str) -> None:
        for folder in self._found.find("plugins", top):
            for root in self._found.tree.children(folder):
                if not self._found.is_file(root):
                    self._plugins.read("grok", root, place.folder)

    def _borrowed_by_grok(self) -> None:
        """The files of other tools that only Grok heeds."""
        found = self._found
        for place, top in self._tops("grok", ".claude"):
            self._plugins_in(place, top)
        for place, top in self._tops("grok", ".agents"):
            self._conventional(place, top, ("skills", "commands"))
        for place, top in self._tops("grok", ".cursor"):
            self._conventional(place, top, ("skills",))
            for path in found.find("hooks.json", top):
                found.read_json(place._replace(also_from=top), path, handlers.hook_file)
            for path in found.find("mcp.json", top):
                found.read_json(place, path, _SERVERS)
        for place, path in self._tops("grok", ".envrc"):
            found.add_file(place.host, path)
            # Its lines set variables, so none of them may be shown.
            commands = (Command(("bash", posixpath.basename(path)), secret=True),)
            value = f"source {path}"
            found.add(place, path, [Claim("command", value, 1, digest_of(), commands=commands)])

    def _published(self) -> None:
        found, tops = self._found, self._tops("claude", ".claude-plugin")
        with_manifest = {place.folder for place, top in tops if found.find("plugin.json", top)}
        for place, top in self._tops("claude", ".claude"):
            for root in (x for y in found.find("skills", top) for x in found.tree.children(y)):
                if with_manifest and found.tree.resolve(root) in with_manifest:
                    self._plugins.read("claude", root, place.folder)
        for place, top in self._tops("grok", ".grok-plugin"):
            if found.find("plugin.json", top):
                self._plugins.read("grok", place.folder)
        plugins = [x for x in published(found.tree) if inside("", x.root) is not None]
        for plugin in plugins:
            self._plugins.read("claude", plugin.root)
        named = {plugin.name: plugin.root for plugin in plugins}
        for host in ("claude", "grok"):
            for place, top in self._tops(host, f".{host}-plugin"):
                for path in found.find("marketplace.json", top):
                    self._plugins.marketplace(host, place.folder, path, named)
        for place, source in self._marketplaces:
            self._local_marketplace(place, source, named)

    def _local_marketplace(self, place: Place, source: Node, named: dict[str, str]) -> None:
        """Settings may name a marketplace that is not where one is usually kept."""
        given, kind = source.get("path").text, source.get("source").text
        path = inside(place.folder, given) if given else None
        if path and kind == "file":
            folder = posixpath.dirname(path)
            for start in {folder, posixpath.dirname(folder)}:
                self._plugins.marketplace("claude", start, path, named)
        elif path is not None and kind == "directory" and self._has_grok(place.folder):
            # Grok needs no list of its plugins.
            for folder in self._found.find("plugins", path):
                for root in self._found.tree.children(folder):
                    if root not in self._plugins.places and not self._found.is_file(root):
                        self._plugins.read("grok", root)

    def _enabled_guards(self) -> None:
        """Switching off one of the repository's own plugins takes its guards away."""
        guarding = self._found.guarding_scopes()
        for root, plugin in self._plugins.places.items():
            for (place, name), spot in self._switches.items() if plugin.scope in guarding else ():
                if spot and name.partition("@")[0] in self._plugins.names[root]:
                    value = f"the guards of the plugin {name} are on"
                    claim = Claim("restriction", value, spot[1], digest_of("on", name), name)
                    self._found.add(place._replace(holder=plugin.holder), spot[0], [claim])
