"""The folders and plugins in which Claude Code finds workflows and agents."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from wfgov.hosts.base import Computer, Place
from wfgov.hosts.claude.manifests import (
    Entry,
    Marketplace,
    entry_of,
    listed,
    marketplace_of,
    parsed,
    table,
)
from wfgov.hosts.places import contents, dotted
from wfgov.support.patterns import any_case
from wfgov.tree import Tree, UnreadableError
from wfgov.tree.disk import DiskTree, outside_tree

SUFFIXES = (".js", ".mjs", ".cjs")
_PROJECT = any_case(r"(?:(.*)/)?\.claude(?:$|/(?:workflows|agents)(?:/|$))")
_PARTS = ("skills", "commands", "agents", "hooks/hooks.json")


class Plugin(NamedTuple):
    name: str
    root: str
    workflows: tuple[str, ...]
    agents: tuple[str, ...]
    skills: tuple[str, ...]
    """Files and folders, as paths in the tree."""


def _projects(paths: list[str]) -> Iterable[str]:
    return (match[1] or "" for match in map(_PROJECT.match, paths) if match)


def project_folders(tree: Tree) -> list[str]:
    """Every folder that has a `.claude` of workflows or agents."""
    return tree.marks(_projects)


def is_within(path: str, folder: str) -> bool:
    return not folder or path == folder or path.startswith(f"{folder}/")


def home_of(path: str, plugins: list[Plugin]) -> tuple[str, Plugin | None]:
    """The project folder of a workflow, and its plugin if it has one."""
    inside = (x for x in plugins if any(is_within(path, top) for top in (*x.workflows, *x.skills)))
    holder = "/.claude/workflows/" if "/.claude/workflows/" in f"/{path}" else "/.claude/skills/"
    place = "" if path.startswith("/") else f"/{path}".rpartition(holder)[0][1:]
    return place, next(inside, None)


def personal_tree(computer: Computer) -> DiskTree:
    return outside_tree(
        Path(computer.environment.get("CLAUDE_CONFIG_DIR") or computer.home / ".claude").absolute()
    )


def files_under(tree: Tree, top: str) -> Iterator[str]:
    """Every file under a folder. Links are followed, and each real folder is entered once."""
    waiting, seen = [top], set[str]()
    while waiting:
        path = waiting.pop()
        real = tree.resolve(path) or path
        children = [] if real in seen else tree.children(path)
        seen.add(real)
        waiting += sorted(children, reverse=True)
        if not children and path != top and tree.kind(real) != "folder":
            yield path


def _object(tree: Tree, path: str) -> dict[str, Any]:
    try:
        return table(parsed(tree.read(path)))
    except UnreadableError:
        return {}


def _manifest(tree: Tree, path: str) -> Entry:
    return entry_of(_object(tree, path))


def _marketplace(tree: Tree, path: str) -> Marketplace:
    try:
        return marketplace_of(tree.read(path))
    except UnreadableError:
        return Marketplace(frozenset(), None, ())


def _plugin_roots(tree: Tree) -> list[str]:
    return sorted(set(map(posixpath.dirname, dotted(tree, ".claude-plugin"))))


def unread_manifests(tree: Tree) -> Iterator[tuple[str, str]]:
    """The manifests that the host may follow to workflows although wfgov cannot, each with why."""
    for root, name in product(_plugin_roots(tree), ("plugin", "marketplace")):
        for path in tree.spellings(f".claude-plugin/{name}.json", root):
            try:
                if tree.kind(path) in ("file", "symlink"):
                    parsed(tree.read(path))
            except UnreadableError as error:
                yield path, f"{error}, so what it declares is not known"


def _inside(root: str, path: str) -> str:
    full = posixpath.normpath(posixpath.join(root, path))
    return "" if full == "." else full


def _is_inside(path: str) -> bool:
    return not path or path.split("/")[0] not in ("..", "")


@lru_cache(4096)  # A history asks about the same plugins at many commits.
def _plugin(root: str, manifests: tuple[Entry, ...], fallback: str) -> Plugin:
    def paths(key: str) -> tuple[str, ...]:
        # It can be installed by any one of its manifests.
        own, *entries = (getattr(each, key) for each in manifests)
        inside = (
            _inside(root, x) for x in [*(own or [key]), *(x for each in entries for x in each)]
        )
        return tuple(dict.fromkeys(filter(_is_inside, inside)))

    names = (x.name for x in manifests if x.name is not None)
    # A manifest's skills add to the usual folder.
    skills = tuple(dict.fromkeys((_inside(root, "skills"), *paths("skills"))))
    return Plugin(next(names, fallback), root, paths("workflows"), paths("agents"), skills)


def _entries(tree: Tree, root: str, path: str) -> list[tuple[str, Entry]]:
    """A marketplace's entries whose plugin may be in the repository, each with its folder here.

    Files do not tell a repository's address, and a fork has another. So an entry that names one
    counts if its workflows' folder holds scripts, or if its owner is the marketplace's and any part
    is here.
    """
    owners, base, entries = tree.once(_marketplace, path)
    local: list[tuple[str, Entry]] = []
    named: dict[str, dict[bool, list[Entry]]] = {}
    for entry in entries:
        if (given := entry.folder) is None:
            continue
        if entry.owners is None:
            starts = [given] if base is None else [given, posixpath.join(base, given)]
            local += ((x, entry) for start in starts if _is_inside(x := _inside(root, start)))
        else:
            is_owners = not owners.isdisjoint(entry.owners)
            if tree.once(_is_here, root, given, entry.workflows, is_owners):
                named.setdefault(_inside(root, given), {}).setdefault(is_owners, []).append(entry)
    for folder, each in named.items():
        local += ((folder, x) for x in (*each.get(True, ()), *each.get(False, ())))
    return local


def _is_here(tree: Tree, root: str, given: str, more: tuple[str, ...], is_owners: bool) -> bool:
    if not _is_inside(folder := _inside(root, given)):
        return False
    workflows = _plugin(folder, (Entry(), Entry(workflows=more)), "").workflows
    if is_owners and any(map(tree.kind, (*workflows, *(_inside(folder, x) for x in _PARTS)))):
        return True
    # Many folders are called `workflows`. Content cannot decide, since an attribute may hide it.
    return any(contents(tree, Place(path, SUFFIXES)) for path in workflows)


def published(tree: Tree) -> list[Plugin]:
    """The plugins that a repository holds, by their manifests and its marketplaces."""
    return list(tree.once(_published))


def _published(tree: Tree) -> list[Plugin]:
    manifests: dict[str, list[Entry]] = {}
    roots = _plugin_roots(tree)
    for root in roots:
        hidden = any(map(tree.obstacle, tree.spellings(".claude-plugin", root)))
        own = [tree.once(_manifest, x) for x in tree.spellings(".claude-plugin/plugin.json", root)]
        if own or hidden:
            manifests[root] = own or [Entry()]
    for root in roots:
        for path in tree.spellings(".claude-plugin/marketplace.json", root):
            for folder, entry in tree.once(_entries, root, path):
                manifests.setdefault(folder, [Entry()]).append(entry)
    return [
        _plugin(root, tuple(found), posixpath.basename(root) or "plugin")
        for root, found in sorted(manifests.items())
    ]


def installed(computer: Computer) -> Iterator[tuple[Tree, Plugin]]:
    plugins = _object(personal_tree(computer), "plugins/installed_plugins.json").get("plugins")
    for name, installs in plugins.items() if isinstance(plugins, dict) else ():
        for install in listed(installs):
            path = install.get("installPath") if isinstance(install, dict) else None
            if isinstance(path, str) and install.get("projectPath") in (None, str(computer.root)):
                tree = outside_tree(Path(path))
                manifest = _manifest(tree, ".claude-plugin/plugin.json")
                yield tree, _plugin("", (manifest,), name.partition("@")[0])
