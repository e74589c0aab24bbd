"""The commits that touch some paths, with the ancestry between them."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from wfgov.actions.audit.source import Source
from wfgov.hosts.base import Scripted
from wfgov.hosts.known import HOSTS
from wfgov.support.cache import remembered
from wfgov.tree import steps
from wfgov.tree.git import Git

_RAW = re.compile(r":\d+ (\d+) \w+ (\w+) \w+\0([^\0]*)\0|(\w+)\0")
_FIELDS = "%H", "%ct", "%an", "%ae", "%(trailers:only,unfold)"

Changes = dict[str, str | None]
"""For each path: its mode and object as a stored tree has them, or None if it is gone."""


class Node(NamedTuple):
    """A commit that differs from its first parent in the watched paths."""

    commit: str
    time: int
    author: str
    email: str
    trailers: str
    parents: tuple[int | None, ...]
    """For each parent, the place in the list of the last node at or before it."""
    changes: Changes
    on_main: bool


def host_patterns() -> list[str]:
    """A link in place of a folder matters too, so each step to one is watched."""
    folders = {folder for host in HOSTS.values() for folder in host.folders}
    links = {step for folder in folders for step in steps(folder)}
    scripted = (host for host in HOSTS.values() if isinstance(host, Scripted))
    carried = {f"**/skills/**/*{x}" for host in scripted for x in host.endings}
    usual = *(f"**/{x}/**" for x in folders), *(f"**/{x}" for x in links)
    return sorted({".wfgov", *usual, *carried})


def pathspecs(patterns: Iterable[str], paths: Iterable[str] = ()) -> list[str]:
    found = {f":(literal,icase){path}" for path in paths}
    for pattern in patterns:
        glob = re.sub(r"[\[\\]", r"\\\g<0>", pattern.removeprefix("./").strip("/"))
        # In a policy ** crosses folders wherever it stands, as git's plain * does.
        loose = any("**" in step and step != "**" for step in glob.split("/"))
        magic = ":(icase)" if loose else ":(glob,icase)"
        glob = glob.replace("**/", "*") if loose else glob
        found.add(magic + glob)
    return sorted(found)


def walk(source: Source, specs: list[str]) -> list[Node]:
    """Parents come before their children."""
    if source.git.is_shallow:
        return _walk(source, specs)
    key = repr((source.identity, source.tips, source.main, specs)).encode()
    return remembered("audit-walk", key, lambda: _walk(source, specs))


def _walk(source: Source, specs: list[str]) -> list[Node]:
    git = source.git
    order = "rev-list", "--parents", "--date-order", "--reverse", "--stdin"
    listing = git.output(*order, feed="".join(f"{x}\n" for x in source.tips))
    parents = {row[0]: row[1:] for row in map(str.split, listing.splitlines())}
    changes = changes_in(git, ((x, next(iter(y), None)) for x, y in parents.items()), specs)
    main_line, at = set(), source.main
    while at:
        main_line.add(at)
        at = next(iter(parents[at]), None)

    details = nodes_of(source, changes)
    nodes: list[Node] = []
    last: dict[str, int | None] = {}
    for commit, before in parents.items():
        if commit in changes:
            places = tuple(last[x] for x in before) or (None,)
            on_main = commit in main_line
            last[commit] = len(nodes)
            nodes.append(
                details[commit]._replace(parents=places, changes=changes[commit], on_main=on_main)
            )
        else:
            last[commit] = last[before[0]] if before else None
    return nodes


def changes_in(
    git: Git, commits: Iterable[tuple[str, str | None]], specs: Iterable[str] = ()
) -> dict[str, Changes]:
    """What each commit changes against the parent beside it. One with no change is left out."""
    diff = "diff-tree", "--stdin", "-r", "--raw", "-z", "--root", "--no-renames"
    feed = "".join(" ".join(filter(None, pair)) + "\n" for pair in commits)
    changes: dict[str, Changes] = {}
    current: Changes = {}
    for row in _RAW.finditer(git.output("--no-literal-pathspecs", *diff, "--", *specs, feed=feed)):
        mode, oid, path, commit = row.groups()
        if commit:
            current = changes[commit] = {}
        else:
            current[path] = f"{mode} {oid}" if int(mode) else None
    return changes


def applied(entries: dict[str, str], changes: Changes) -> dict[str, str]:
    found = entries.copy()
    for path, entry in changes.items():
        if entry:
            found[path] = entry
        else:
            found.pop(path, None)
    return found


def nodes_of(source: Source, commits: Iterable[str]) -> dict[str, Node]:
    """What each commit says of itself, without its place in the history."""
    feed = "".join(f"{x}\n" for x in commits)
    if not feed:
        return {}
    show = "log", "--no-walk=unsorted", "--stdin", "-z", f"--format={'%x00'.join(_FIELDS)}"
    fields = source.git.output(*show, feed=feed).split("\0")[:-1]
    nodes = {}
    for at in range(0, len(fields), len(_FIELDS)):
        commit, time, author, email, trailers = fields[at : at + len(_FIELDS)]
        seconds = int(time) if time.isdecimal() else 0
        nodes[commit] = Node(commit, seconds, author, email, trailers, (), {}, False)
    return nodes
