"""The commits of a history, what they change, and their trees one after the other."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from wfgov.actions.audit.source import Source
from wfgov.tree.following import Changes, Follower
from wfgov.tree.git import Git
from wfgov.tree.stored import StoredTree

_RAW = re.compile(r":\d+ (\d+) \w+ (\w+) \w+\0([^\0]*)\0|(\w+)\0")
_FIELDS = "%H", "%ct", "%an", "%ae", "%(trailers:only,unfold)"
_TOGETHER = 500
"""Commits whose changes are in memory at once."""

Parents = dict[str, list[str]]
"""Of each commit. Parents come before their children."""


class Node(NamedTuple):
    """A commit that differs from its first parent in a workflow or in wfgov's own folder."""

    commit: str
    time: int
    author: str
    email: str
    trailers: str
    parents: tuple[int | None, ...]
    """For each parent, the place in the list of the last node at or before it."""
    changes: Changes
    """Those in wfgov's own folder."""
    on_main: bool


class Walker(Follower):
    def __init__(self, git: Git) -> None:
        super().__init__(git)
        self._at: str | None = None

    def visit(self, commits: Sequence[str | None]) -> Iterator[None]:
        """Move to each commit in turn. The first may be None, for the empty tree."""
        for start in range(0, len(commits), _TOGETHER):
            some = commits[start : start + _TOGETHER]
            steps = [(new, old) for old, new in pairwise([self._at, *some]) if new and old]
            changes = changes_in(self.git, (x for x in steps if x[0] != x[1]))
            for commit in some:
                if commit and self._at:
                    self.move(changes.get(commit, {}))
                else:
                    whole = StoredTree.of_commit(self.git, commit).entries
                    self.move({**dict.fromkeys(self.entries), **whole})
                self._at = commit
                yield


def parents_in(source: Source) -> Parents:
    order = "rev-list", "--parents", "--date-order", "--reverse", "--stdin"
    listing = source.git.output(*order, feed="".join(f"{x}\n" for x in source.tips))
    return {row[0]: row[1:] for row in map(str.split, listing.splitlines())}


def by_branch(commits: Collection[str], parents: Parents) -> list[str]:
    """In an order in which each tree differs little from the last: a side branch, then onwards."""
    sizes = dict.fromkeys(commits, 1)
    children: dict[str | None, list[str]] = {}
    for commit in reversed(parents):
        if commit in sizes:
            first = next((x for x in parents[commit][:1] if x in sizes), None)
            children.setdefault(first, []).append(commit)
            if first:
                sizes[first] += sizes[commit]
    found: list[str] = []
    waiting = children.get(None, [])
    while waiting:
        found.append(waiting.pop())
        waiting += sorted(children.get(found[-1], ()), key=sizes.__getitem__, reverse=True)
    return found


def linked(source: Source, parents: Parents, changes: dict[str, Changes]) -> list[Node]:
    """The nodes of some commits, with the ancestry between them."""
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
    git: Git, commits: Iterable[tuple[str, str | None]], *only: str
) -> dict[str, Changes]:
    """What each commit changes against the parent beside it. One with no change is left out."""
    diff = "diff-tree", "--stdin", "-r", "--raw", "-z", "--root", "--no-renames"
    feed = "".join(" ".join(filter(None, pair)) + "\n" for pair in commits)
    changes: dict[str, Changes] = {}
    current: Changes = {}
    for row in _RAW.finditer(git.output(*diff, "--", *only, feed=feed) if feed else ""):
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
