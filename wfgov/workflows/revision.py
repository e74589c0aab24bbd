"""A revision: a workflow's file, with the repository's files that decide what it may do."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Collection, Iterable
from pathlib import PurePosixPath
from typing import NamedTuple

from wfgov.hosts.base import Analysis, Fault, Scripted, View
from wfgov.hosts.known import HOSTS
from wfgov.model.digests import File, content_digest, manifest_digest
from wfgov.model.permissions import Permissions, Remark
from wfgov.model.permissions.flows import with_ids
from wfgov.model.setup import Setup
from wfgov.support.lazy import Lazy
from wfgov.support.parallel import spread
from wfgov.tree import Obstacle, Tree, UnreadableError


class Substance(NamedTuple):
    """A revision's permissions and content, which are most of its bytes.

    A hook does not load them for a workflow that is unchanged.
    """

    permissions: Permissions
    content: bytes


class Revision(NamedTuple):
    host: str
    name: str
    description: str
    digest: str
    files: tuple[File, ...]
    """The workflow's own file first."""
    pinned: frozenset[str]
    """The paths among them that only a policy's `pin` brought in."""
    substance: Lazy[Substance]
    decided: Lazy[Permissions]
    """Its permissions with their deciders, which are costly, and needed only to compare or sign."""
    mentions: Lazy[dict[str, bool] | None]
    """The paths in its agents' instructions, and whether each is followed. None with no agents."""
    obstacles: tuple[Obstacle, ...]
    remarks: tuple[Remark, ...]
    notes: tuple[str, ...] = ()
    children: tuple[Revision, ...] = ()
    """The repository's other workflows that it runs."""
    plugin_setup: Lazy[Setup] | None = None
    """For a workflow of an installed plugin: what the plugin brings with it."""
    shown: Permissions | None = None
    """If an approval's memo spares following its script: the grants that the approval shows."""

    @property
    def path(self) -> str:
        return self.files[0].path

    @property
    def is_outside(self) -> bool:
        """Whether its file lies on this machine, and not in the repository."""
        return os.path.isabs(self.path)

    @property
    def key(self) -> tuple[str, str]:
        return self.host, self.name

    @property
    def permissions(self) -> Permissions:
        return self.substance.value.permissions

    @property
    def bounds(self) -> Permissions:
        """As much of its permissions as approvals and limits go by."""
        return self.shown or self.permissions

    @property
    def content(self) -> bytes:
        return self.substance.value.content


def _paths_in(permissions: Permissions, workflow: str) -> dict[str, bool] | None:
    texts = {text for g in permissions.grants for text in (g.instructions, g.briefing)}
    if not texts:
        return None
    # A hook that finds its revisions in the cache need not load this.
    from wfgov.workflows.mentions import mentioned

    return mentioned(texts, workflow)


def file_digest(tree: Tree, path: str) -> str | None:
    """The digest of a file's content; None for a file that is absent or cannot be read."""
    try:
        return content_digest(tree.read(path))
    except UnreadableError:
        return None


def build(
    host: str, name: str | None, path: str, content: bytes, view: View, pins: Iterable[str] = ()
) -> Revision | Fault:
    """The revision of a workflow's file, or why it has none.

    A loose file is given no name, and goes by its own.
    """
    analysis = HOSTS[host].analyse(view, path, content)
    if isinstance(analysis, Fault):
        return analysis
    return from_analysis(host, name, path, content, analysis, view, pins)


def from_analysis(
    host: str,
    name: str | None,
    path: str,
    content: bytes,
    analysis: Analysis,
    view: View,
    pins: Iterable[str],
) -> Revision | Fault:
    pinned = frozenset(pins) - {path, *analysis.files}
    files, obstacles = (
        [File(path, content_digest(analysis.canonical or content))],
        analysis.obstacles,
    )
    for other in sorted({*analysis.files, *pinned} - {path}):
        if digest := file_digest(view.tree, other):
            files.append(File(other, digest))
        elif not (obstacle := view.tree.obstacle(other)):
            reason = f"depends on {other}, which cannot be read"
            return Fault("unloadable-workflow", reason, may_load=True)
        elif obstacle not in obstacles:
            obstacles.append(obstacle)
    permissions, decide = with_ids(analysis.permissions), analysis.decided
    return Revision(
        host,
        name or analysis.name or PurePosixPath(path).stem,
        analysis.description,
        manifest_digest("wfgov-revision-v1", files),
        tuple(files),
        pinned,
        Lazy.of(Substance(permissions, content)),
        Lazy(lambda: with_ids(decide()) if decide else permissions),
        Lazy(lambda: _paths_in(analysis.permissions, path)),
        tuple(obstacles),
        tuple(analysis.remarks),
        analysis.notes,
    )


def decide_together(revisions: Collection[Revision]) -> None:
    """Work out the deciders of many scripts, on every core if that pays."""
    for name, host in HOSTS.items():
        if isinstance(host, Scripted):
            spread(host.decided_facts, [x.content for x in revisions if x.host == name])


def titles(workflows: Iterable[tuple[str, str, str]]) -> dict[str, str]:
    """From hosts, names and paths: for each path, the shortest thing that tells it apart."""
    given = sorted(set(workflows))
    names, keys = Counter(x[1] for x in given), Counter(x[:2] for x in given)
    return {
        path: name if names[name] == 1 else f"{host}:{name}" if keys[host, name] == 1 else path
        for host, name, path in given
    }
