"""The places where hosts look for files, and what a tree has there."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator

from wfgov.hosts.base import Fault, Found, Place
from wfgov.tree import Tree

_CARRIED = Fault(None, "is part of a skill, so it runs only by its path")
_DOTTED = re.compile(r"(?<![^/])\.[^/]+")


def dotted(tree: Tree, name: str) -> list[str]:
    """Every folder, link or submodule of a name such as `.claude`, in any letter case."""
    return tree.marks(_dotted_steps, name)


def _dotted_steps(paths: list[str]) -> Iterator[str]:
    # Most paths have one such step, their first.
    yield from {path.partition("/")[0] for path in paths}
    nested = (path for path in paths if "/." in path)
    yield from (path[: step.end()] for path in nested for step in _DOTTED.finditer(path))


def everywhere(tree: Tree, folder: str, *endings: str) -> Iterator[Place]:
    """A folder such as `.claude/agents`, under each folder in which a host may be started."""
    name, _, rest = folder.partition("/")
    for top in dotted(tree, name):
        for path in tree.spellings(rest, top) or [f"{top}/{rest}"]:
            yield Place(path, endings)


def contents(tree: Tree, place: Place) -> dict[str, str | None]:
    """A place's files, and each link or submodule that may lead to more.

    Links are followed. Each path is spelt as the host would, through them, and a file's comes with
    its real one.
    """
    found: dict[str, str | None] = {}
    waiting, seen = [place.path], set[str]()
    while waiting:
        path = waiting.pop()
        real = tree.resolve(path)
        kind = "folder" if real in ("", ".") else tree.kind(real) if real else None
        if kind == "file":
            if path.lower().endswith(place.endings):
                found[path] = real
        elif tree.obstacle(path):
            found[path] = None
        if real is not None and kind == "folder" and real not in seen:
            seen.add(real)
            top = "" if real == "." else real
            files, others = tree.under(top, place.endings)
            spelt, start = posixpath.join(path, ""), len(posixpath.join(top, ""))
            found |= {spelt + file[start:]: file for file in files}
            waiting += (spelt + other[start:] for other in others)
    return found


def carried(
    tree: Tree,
    skills: Iterable[Place],
    is_workflow: Callable[[bytes], bool],
    meta: Callable[[bytes], object],
) -> Iterator[Found]:
    """The scripts that skills carry, each at its real path. `meta` may give a Fault.

    One is named by its path among the skills, so that it is taken for no saved workflow.
    """
    files = {
        real: (place.path, path)
        for place in reversed([*skills])
        for path, real in contents(tree, place).items()
        if real
    }
    paths = tree.chosen(is_workflow, sorted(files))
    for path, read in zip(paths, tree.summaries(meta, paths), strict=True):
        fault = read if isinstance(read, Fault) else None
        yield Found(_name(*files[path]), path, fault or _CARRIED, place=path, may_run=fault is None)


def loose_fault(read: object, is_meant: bool) -> Fault | None:
    """Why a file outside a host's folders would not load, given what reading it gave.

    Programs and data lie there too, so it counts only against what is meant as a workflow.
    """
    if not isinstance(read, Fault):
        return None
    return read if is_meant or read.may_load else Fault(None, "is no workflow")


def _name(folder: str, path: str) -> str:
    inside = posixpath.splitext(path[len(folder) :].lstrip("/"))[0]
    # A manifest may name one skill's own folder.
    return inside if "/" in inside else f"{posixpath.basename(folder) or '.'}/{inside}"
