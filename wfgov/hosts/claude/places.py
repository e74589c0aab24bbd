"""The folders and plugins in which Claude Code finds workflows and agents."""

from __future__ import annotations

import json
import posixpath
import re
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from wfgov.hosts.base import Computer, Place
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


def project_folders(tree: Tree) -> list[str]:
    """Every folder that has a `.claude` of workflows or agents."""
    return sorted({match[1] or "" for match in map(_PROJECT.match, tree.hidden) if match})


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


def _json(tree: Tree, path: str) -> object:
    """A file's JSON, read as leniently as JavaScript does. Raises UnreadableError."""
    content = tree.read(path)
    try:
        return json.loads(content.decode(json.detect_encoding(content), "replace"), parse_int=float)
    except json.JSONDecodeError as error:
        raise UnreadableError(f"is not valid JSON, at line {error.lineno}") from None
    except RecursionError:
        raise UnreadableError("nests too deeply for wfgov") from None


def _object(tree: Tree, path: str) -> dict[str, Any]:
    try:
        data = _json(tree, path)
    except UnreadableError:
        return {}
    return data if isinstance(data, dict) else {}


def _plugin_roots(tree: Tree) -> list[str]:
    return sorted(set(map(posixpath.dirname, dotted(tree, ".claude-plugin"))))


def unread_manifests(tree: Tree) -> Iterator[tuple[str, str]]:
    """The manifests that the host may follow to workflows although wfgov cannot, each with why."""
    for root, name in product(_plugin_roots(tree), ("plugin", "marketplace")):
        for path in tree.spellings(f".claude-plugin/{name}.json", root):
            try:
                if tree.kind(path) in ("file", "symlink"):
                    _json(tree, path)
            except UnreadableError as error:
                yield path, f"{error}, so what it declares is not known"


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _inside(root: str, path: str) -> str:
    full = posixpath.normpath(posixpath.join(root, path))
    return "" if full == "." else full


def _is_inside(path: str) -> bool:
    return not path or path.split("/")[0] not in ("..", "")


def _plugin(root: str, manifests: list[dict[str, Any]], fallback: str) -> Plugin:
    def paths(key: str) -> tuple[str, ...]:
        # It can be installed by any one of its manifests.
        lists = ([x for x in _listed(each.get(key)) if isinstance(x, str)] for each in manifests)
        own, *entries = lists
        inside = (
            _inside(root, x) for x in [*(own or [key]), *(x for each in entries for x in each)]
        )
        return tuple(dict.fromkeys(filter(_is_inside, inside)))

    names = (x["name"] for x in manifests if isinstance(x.get("name"), str))
    # A manifest's skills add to the usual folder.
    skills = tuple(dict.fromkeys((_inside(root, "skills"), *paths("skills"))))
    return Plugin(next(names, fallback), root, paths("workflows"), paths("agents"), skills)


def _entries(marketplace: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    """A marketplace's entries whose plugin is in the repository, each with where it may be."""
    metadata = marketplace.get("metadata")
    base = metadata.get("pluginRoot") if isinstance(metadata, dict) else None
    for entry in _listed(marketplace.get("plugins")):
        source = entry.get("source") if isinstance(entry, dict) else None
        if isinstance(source, str):
            yield source, entry
            yield from [(posixpath.join(base, source), entry)] if isinstance(base, str) else ()


def _perhaps_own(
    tree: Tree, root: str, marketplace: dict[str, Any]
) -> Iterator[tuple[str, dict[str, Any]]]:
    """The entries that name a repository which may be this one, each with its folder here.

    Files do not tell a repository's address, and a fork has another. So an entry counts if its
    workflows' folder holds scripts, or if its owner is the marketplace's and any part is here.
    """
    owner = marketplace.get("owner")
    said = map(str, owner.values() if isinstance(owner, dict) else [owner])
    owners = {x.rstrip("/").rpartition("/")[2].casefold() for x in said}
    found: dict[str, dict[bool, list[dict[str, Any]]]] = {}
    for entry in _listed(marketplace.get("plugins")):
        source = entry.get("source") if isinstance(entry, dict) else None
        address = source.get("repo") or source.get("url") if isinstance(source, dict) else None
        if isinstance(source, dict) and isinstance(address, str):
            is_owners = not owners.isdisjoint(re.split("[/:]", address.casefold())[-2:-1])
            folder = _inside(root, str(source.get("path") or "."))
            if _is_inside(folder) and _is_here(tree, folder, entry, is_owners):
                found.setdefault(folder, {}).setdefault(is_owners, []).append(entry)
    for folder, entries in found.items():
        yield from ((folder, x) for x in (*entries.get(True, ()), *entries.get(False, ())))


def _is_here(tree: Tree, folder: str, entry: dict[str, Any], is_owners: bool) -> bool:
    workflows = _plugin(folder, [{}, entry], "").workflows
    if is_owners and any(map(tree.kind, (*workflows, *(_inside(folder, x) for x in _PARTS)))):
        return True
    # Many folders are called `workflows`. Content cannot decide, since an attribute may hide it.
    return any(contents(tree, Place(path, SUFFIXES)) for path in workflows)


def published(tree: Tree) -> list[Plugin]:
    """The plugins that a repository holds, by their manifests and its marketplaces."""
    manifests: dict[str, list[dict[str, Any]]] = {}
    roots = _plugin_roots(tree)
    for root in roots:
        hidden = any(map(tree.obstacle, tree.spellings(".claude-plugin", root)))
        own = [_object(tree, x) for x in tree.spellings(".claude-plugin/plugin.json", root)]
        if own or hidden:
            manifests[root] = own or [{}]
    for root in roots:
        for path in tree.spellings(".claude-plugin/marketplace.json", root):
            marketplace = _object(tree, path)
            for source, entry in _entries(marketplace):
                if _is_inside(folder := _inside(root, source)):
                    manifests.setdefault(folder, [{}]).append(entry)
            for folder, entry in _perhaps_own(tree, root, marketplace):
                manifests.setdefault(folder, [{}]).append(entry)
    return [
        _plugin(root, found, posixpath.basename(root) or "plugin")
        for root, found in sorted(manifests.items())
    ]


def installed(computer: Computer) -> Iterator[tuple[Tree, Plugin]]:
    plugins = _object(personal_tree(computer), "plugins/installed_plugins.json").get("plugins")
    for name, installs in plugins.items() if isinstance(plugins, dict) else ():
        for install in _listed(installs):
            path = install.get("installPath") if isinstance(install, dict) else None
            if isinstance(path, str) and install.get("projectPath") in (None, str(computer.root)):
                tree = outside_tree(Path(path))
                yield (
                    tree,
                    _plugin(
                        "", [_object(tree, ".claude-plugin/plugin.json")], name.partition("@")[0]
                    ),
                )
