"""Which files Taskflow takes for flows, and under which names."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from wfgov.formats import jsonc
from wfgov.formats.jsonc import Object, Unparsed
from wfgov.hosts.base import Fault, Found, Scope, View
from wfgov.hosts.taskflow import places
from wfgov.hosts.taskflow.places import Folder
from wfgov.tree import Tree, UnreadableError

_MAX_LEVELS = 16
_LATER = Fault(None, "is under flows/, which Taskflow reads from 0.2.10 on")


class Entry(NamedTuple):
    tree: Tree
    path: str
    flow: Object | Fault
    nested: bool = False
    opaque: bool = False
    """Taskflow may load it although wfgov cannot, so it may hold any name."""

    @property
    def name(self) -> str:
        if isinstance(self.flow, Object):
            return self.flow.text("name")
        return posixpath.splitext(posixpath.basename(self.path))[0]


@lru_cache(1024)
def _parsed(content: bytes) -> Object | Unparsed:
    return jsonc.parse(content, comments=True)


def load(content: bytes) -> Object | Fault:
    """The flow in a file, or why Taskflow skips it.

    A flow that fails validation still loads, and still hides a personal one of its name.
    """
    flow = _parsed(content)
    if isinstance(flow, Unparsed):
        return Fault("unloadable-workflow", flow.reason, flow.spot)
    if flow.text("name"):
        return flow
    if "phases" in flow:
        return Fault("unloadable-workflow", 'has no "name" that is a string', flow.spot("name"))
    return Fault(None, "has neither a name nor phases, so it is no flow")


def scopes(view: View) -> list[Scope]:
    tree, computer = view
    if computer is None:
        return [Scope("project", tree, [x for p in places.places(tree) for x in _place(tree, p)])]
    nearest, own = places.flow_folders(view, None), places.personal(view, computer, "taskflows")
    in_use = {places.place_of(x.path) for x in nearest if x.tree is tree}
    elsewhere = [
        Found(x.name, x.path, Fault(None, f"is read only where {place or '.'}/.pi is the nearest"))
        for place in places.places(tree)
        if place not in in_use
        for folder in places.spelt(tree, place, "taskflows")
        for x in entries(folder)
        if isinstance(x.flow, Object)
    ]
    return [
        *(Scope("project", x.tree, list(_found(entries(x)))) for x in nearest),
        Scope("personal", own.tree, list(_found(entries(own)))),
        Scope("project", tree, elsewhere),
    ]


def _place(tree: Tree, place: str) -> Iterator[Found]:
    folders = places.spelt(tree, place, "taskflows")
    doubt = "loads where the file system ignores case, as on macOS and Windows"
    unsure = {x.path for folder in folders if not folder.certain for x in entries(folder)}
    for file in _found([x for folder in folders for x in entries(folder)]):
        kind = tree.kind(file.path or "")
        if kind in ("symlink", "submodule"):
            runs = file.may_run or not file.fault
            file = file._replace(fault=Fault("linked-file", f"is a {kind}"), may_run=runs)
        yield file._replace(place=place, doubt=doubt if file.path in unsure else None)


def _found(files: list[Entry]) -> Iterator[Found]:
    first: dict[str, str] = {}
    for entry in files:
        if isinstance(entry.flow, Fault):
            yield Found(entry.name, entry.path, entry.flow._replace(may_load=entry.opaque))
            continue
        other = first.setdefault(entry.name, entry.path)
        if not entry.nested:
            yield Found(entry.name, entry.path)
        elif other == entry.path:
            yield Found(entry.name, entry.path, _LATER, may_run=True)
        else:
            clash = Fault("duplicate-name", f"has the same name as {entry.tree.prefix}{other}")
            yield Found(entry.name, entry.path, clash)


@lru_cache(256)
def entries(folder: Folder) -> list[Entry]:
    """A folder's candidate files.

    They are in the order in which they win: the last one listed first, then those under flows/.
    """
    tree = folder.tree
    paths = tree.children(folder.path)
    tree.prefetch(path for path in paths if _is_candidate(path))
    found = [
        _entry(tree, path) if _is_candidate(path) else Entry(tree, path, _passed_over(path))
        for path in sorted(paths, reverse=True)
        if _is_candidate(path) or path.lower().endswith((".tf.ts", ".jsonc"))
    ]
    for path in paths:
        if posixpath.basename(path).lower() == "flows":
            found += _nested(tree, path, 0)
    return found


def _is_candidate(path: str) -> bool:
    return path.endswith(".json") and not path.endswith(".meta.json")


def _passed_over(path: str) -> Fault:
    if path.lower().endswith(".jsonc"):
        return Fault("misplaced-workflow", "is never listed: Taskflow reads only .json files")
    return Fault(None, "is source: the .json file built from it is what runs, and is governed")


def _nested(tree: Tree, path: str, level: int) -> Iterator[Entry]:
    """The candidate files under flows/.

    The releases that read these skip links, dot paths and compiled graphs.
    """
    folder, name = posixpath.split(path)
    kind = tree.kind(path) or tree.kind(posixpath.join(tree.resolve(folder) or folder, name))
    if name.startswith(".") or name.endswith(".flowir.json"):
        return
    if kind == "folder" and level <= _MAX_LEVELS:
        for child in sorted(tree.children(path)):
            yield from _nested(tree, child, level + 1)
    elif _is_candidate(path):
        yield _entry(tree, path)._replace(nested=True)


def _entry(tree: Tree, path: str) -> Entry:
    try:
        content = tree.read(path)
    except UnreadableError as error:
        kind = tree.kind(path)
        rule = {"file": "unloadable-workflow", "symlink": "linked-file"}.get(kind or "")
        return Entry(tree, path, Fault(rule or "special-file", str(error)), opaque=kind == "file")
    parsed = _parsed(content)
    opaque = isinstance(parsed, Unparsed) and parsed.past_limits
    return Entry(tree, path, load(content), opaque=opaque)
