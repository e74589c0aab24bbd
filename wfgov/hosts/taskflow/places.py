"""The `.pi` folders that Taskflow reads: a repository's, and those of this machine."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from wfgov.hosts.base import Computer, View
from wfgov.support.patterns import any_case
from wfgov.tree import Tree, upwards
from wfgov.tree.disk import outside_tree

_STEP = any_case(r"(?:^|/)\.pi(?=/(?:taskflows|agents)(?:/|$)|$)")


class Folder(NamedTuple):
    tree: Tree
    path: str
    certain: bool = True
    """False if only some releases, or some file systems, read it."""


def place_of(path: str) -> str | None:
    """The folder whose `.pi` holds a flow or an agent."""
    found = list(_STEP.finditer(path))
    return path[: found[-1].start()] if found else None


def _in_pi(paths: list[str]) -> Iterable[str]:
    return (path for path in paths if ".pi" in path.lower())


@lru_cache(8)
def places(tree: Tree) -> list[str]:
    found = (place_of(path) for path in tree.marks(_in_pi) if tree.kind(path))
    return sorted({place for place in found if place is not None})


@lru_cache(256)
def spelt(tree: Tree, place: str, name: str) -> list[Folder]:
    """A folder of `.pi`, in each spelling that a file system which ignores case would open."""
    exact = posixpath.join(place, ".pi", name)
    paths = sorted(tree.spellings(f".pi/{name}", place), key=lambda path: path != exact)
    # Git keeps no empty folder, so one that is only on this disk must not count.
    return [Folder(tree, x, x == exact) for x in paths if tree.obstacle(x) or _has_files(tree, x)]


def _has_files(tree: Tree, folder: str) -> bool:
    return any(path.startswith(f"{folder}/") and tree.kind(path) for path in tree.marks(_in_pi))


@lru_cache(16)
def _outside(_project: Tree, folder: Path) -> Tree:
    """The tree of a folder outside the project.

    It is shared only within one look at the project, since a tree shows no later edit.
    """
    return outside_tree(folder)


def _on_machine(view: View, computer: Computer, holder: Path, name: str) -> Folder:
    if holder.is_relative_to(computer.root):
        return Folder(view.tree, "/".join([*holder.relative_to(computer.root).parts, ".pi", name]))
    return Folder(_outside(view.tree, holder), f".pi/{name}")


def personal(view: View, computer: Computer, name: str) -> Folder:
    given = computer.environment.get("TASKFLOW_AGENT_DIR") or computer.environment.get(
        "PI_CODING_AGENT_DIR"
    )
    if given and (given == "~" or given.startswith("~/")):
        given = f"{computer.home}{given[1:]}"
    return Folder(_outside(view.tree, computer.cwd / (given or computer.home / ".pi/agent")), name)


def _nearest(computer: Computer, start: Path) -> Path | None:
    """The nearest folder with a `.pi`, from `start` upwards, other than the home.

    The walk passes the git root, and an empty `.pi` ends it.
    """
    holders = (x for x in (start, *start.parents) if x != computer.home)
    return next((x for x in holders if os.path.exists(x / ".pi")), None)


def flow_folders(view: View, place: str | None) -> list[Folder]:
    """The project's folders of flows, as seen from a place, or else from the current folder."""
    tree, computer = view
    if computer is None:
        return spelt(tree, place or "", "taskflows")
    holder = _nearest(computer, computer.cwd if place is None else computer.root / place)
    return [_on_machine(view, computer, holder, "taskflows")] if holder else []


def agent_folders(view: View, place: str | None) -> Iterator[Folder]:
    """The nearest `.pi/agents`. Later releases look only in the flows' own `.pi`."""
    tree, computer = view
    if computer:
        start = computer.cwd if place is None else computer.root / place
        own = _nearest(computer, start)
        for holder in (start, *start.parents):
            if os.path.isdir(holder / ".pi/agents"):
                yield _on_machine(view, computer, holder, "agents")._replace(certain=holder == own)
                return
        return
    for holder_path in upwards(place or ""):
        found = spelt(tree, holder_path, "agents")
        yield from (x._replace(certain=x.certain and holder_path == (place or "")) for x in found)
        if any(x.certain and tree.kind(x.path) == "folder" for x in found):
            return
