"""The places where hosts look for files, and what a tree has there."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator

from wfgov.hosts.base import Fault, Found, Place
from wfgov.support.grouping import grouped
from wfgov.tree import Tree

_CARRIED = Fault(None, "is part of a skill, so it runs only by its path")
_DOTTED = re.compile(r"(?<![^/])\.[^/]+")


def dotted(tree: Tree, name: str) -> list[str]:
    """Every folder, link or submodule of a name such as `.claude`, in any letter case."""
    if dotted not in tree.derived:
        holders = {path.rpartition("/")[0] for path in tree.hidden}
        ends = (path for path in tree.hidden if path.rpartition("/")[2][:1] == ".")
        found = {path[: step.end()] for path in holders for step in _DOTTED.finditer(path)}
        tree.derived[dotted] = grouped(
            sorted(found.union(ends)), lambda x: x.rpartition("/")[2].casefold()
        )
    return list(tree.derived[dotted].get(name, ()))


def everywhere(tree: Tree, folder: str, *endings: str) -> Iterator[Place]:
    """A folder such as `.claude/agents`, under each folder in which a host may be started."""
    name, _, rest = folder.partition("/")
    for top in dotted(tree, name):
        for path in tree.spellings(rest, top) or [f"{top}/{rest}"]:
            yield Place(path, endings)


def contents(tree: Tree, place: Place) -> Iterator[str]:
    """A place's files, and each link or submodule that may lead to more.

    Links are followed. A path is given as the host would spell it, through them.
    """
    waiting, seen = [place.path], set[str]()
    while waiting:
        path = waiting.pop()
        real = tree.resolve(path)
        kind = "folder" if real in ("", ".") else tree.kind(real) if real else None
        if kind == "file":
            if path.lower().endswith(place.endings):
                yield path
        elif tree.obstacle(path):
            yield path
        if real is not None and kind == "folder" and real not in seen:
            seen.add(real)
            top = "" if real == "." else real
            for found in tree.under(top, place.endings):
                spelt = posixpath.join(path, found[len(top) :].lstrip("/"))
                if tree.kind(found) == "file":
                    yield spelt
                else:
                    waiting.append(spelt)


def carried(
    tree: Tree,
    skills: Iterable[Place],
    is_workflow: Callable[[bytes], bool],
    meta: Callable[[bytes], object],
) -> Iterator[Found]:
    """The scripts that skills carry, each at its real path. `meta` may give a Fault.

    One is named by its path among the skills, so that it is taken for no saved workflow.
    """
    names: dict[str, str] = {}
    for place in skills:
        for path in contents(tree, place):
            if path.lower().endswith(place.endings) and (real := tree.resolve(path)):
                inside = posixpath.splitext(path[len(place.path) :].lstrip("/"))[0]
                skill = "" if "/" in inside else posixpath.basename(place.path)
                names.setdefault(real, posixpath.join(skill, inside))
    paths = tree.chosen(is_workflow, sorted(names))
    for path, read in zip(paths, tree.summaries(meta, paths), strict=True):
        fault = read if isinstance(read, Fault) else None
        yield Found(names[path], path, fault or _CARRIED, place=path, may_run=fault is None)
