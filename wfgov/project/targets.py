"""Turns the names and files that someone gives into revisions."""

from __future__ import annotations

import os
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path

from wfgov.hosts.base import Fault, Scripted
from wfgov.hosts.known import HOSTS
from wfgov.policy.snapshot import Snapshot
from wfgov.project.workspace import Workspace
from wfgov.support.errors import WfgovError
from wfgov.support.grouping import grouped
from wfgov.tree import UnreadableError
from wfgov.tree.disk import DiskTree, read_file
from wfgov.workflows.registry import Candidate
from wfgov.workflows.registry import host_of_file as host_of_file
from wfgov.workflows.revision import Revision

_PREFERRED = ("active", "untrusted", "shadowed", "may-run", "rejected")


def named(snapshot: Snapshot, target: str) -> list[Candidate]:
    """The candidates for NAME or HOST:NAME, the one that would run first."""
    host, _, name = target.partition(":")
    hosts, name = ([host], name) if host in HOSTS and name else (list(HOSTS), target)
    found = [x for x in snapshot.called(name) if x.host in hosts]
    if not found:
        close = get_close_matches(name.lower(), sorted({x.name for x in snapshot.candidates}), 1)
        hint = (
            f"Did you mean {close[0]}?"
            if close
            else "See `wfgov list`. Files that git ignores are not governed."
        )
        raise WfgovError(f"there is no workflow called {target}", hint)
    # Hosts have built-in workflows of one name, and none of those is meant if a file has it too.
    with_files = {x.host for x in found if x.path and not x.is_stray}
    found = [x for x in found if x.host in with_files] or found
    if len(clashing := sorted({x.host for x in found})) > 1:
        raise WfgovError(
            f"several hosts have a {name}", f"Write {' or '.join(f'{x}:{name}' for x in clashing)}."
        )
    return sorted(found, key=lambda x: (_PREFERRED.index(x.status), x.is_stray))


def file_of(workspace: Workspace, target: str) -> Path:
    """A path starts at the current folder, or else at the root, as wfgov's messages give it."""
    nearby, from_root = workspace.cwd / target, workspace.root / target
    return from_root if not os.path.lexists(nearby) and os.path.lexists(from_root) else nearby


def matching(workspace: Workspace, snapshot: Snapshot, target: str) -> list[Candidate]:
    """The candidates that a name or a path may stand for, if any."""
    file = file_of(workspace, target)
    path = (workspace.relative(file) or file.as_posix()) if host_of_file(target) else None
    host, _, name = target.partition(":")
    of_host = (x for x in snapshot.called(name) if x.host == host)
    return [*snapshot.called(target), *of_host, *snapshot.at(path)]


def holder(workspace: Workspace, target: str) -> Snapshot:
    """The repository; or this machine, for a host's local state and for files outside it."""
    is_local = not matching(workspace, workspace.work, target) and any(
        x.local or (x.path and not workspace.here.owns(x))
        for x in matching(workspace, workspace.here, target)
    )
    return workspace.here if is_local else workspace.work


def analysed(result: Revision | Fault, path: str) -> Revision:
    """The revision, or an error that says where its file is at fault."""
    if isinstance(result, Fault):
        where = (
            f"{path}:{result.spot.line}:{result.spot.column}" if result.spot != (1, 1, "") else path
        )
        raise WfgovError(
            f"{where}: this {'file' if result.rule else 'workflow'} {result.reason}",
            "Fix the file first." if result.rule else "",
        )
    return result


def loose(
    workspace: Workspace, snapshot: Snapshot, target: str, host: str | None = None
) -> tuple[str, Revision | Fault]:
    """A file's path and its analysis, with this repository's definitions, wherever it lies."""
    file = file_of(workspace, target)
    path = workspace.relative(file) or file.as_posix()
    host = host or host_of_file(target)
    if host is None:
        raise WfgovError(
            f"{target} is not a kind of workflow that wfgov knows", "Check the file's ending."
        )
    try:
        content = read_file(file)
    except UnreadableError as error:
        raise WfgovError(f"{target} {error}", "Check the path.") from None
    return path, snapshot.revision(host, None, path, content, workspace.pins)


def prepare(workspace: Workspace, wanted: Iterable[str]) -> None:
    """Analyse the scripts among some targets side by side, before each is looked at."""
    for name, files in grouped(wanted, host_of_file).items():
        if isinstance(host := HOSTS.get(name or ""), Scripted):
            DiskTree(workspace.cwd).summaries(host.facts, files)


def find(
    workspace: Workspace, snapshot: Snapshot, target: str
) -> tuple[Revision, Candidate | None]:
    """The revision that a name or a file stands for. Only a name has a candidate."""
    if host_of_file(target):
        path, result = loose(workspace, snapshot, target)
        return analysed(result, path), None
    candidates = named(snapshot, target)
    # A built-in workflow has no text to read, but a file of its name has.
    candidate = next((x for x in candidates if x.path and not x.is_stray), candidates[0])
    return analysed(
        snapshot.revision_of(candidate, workspace.pins), candidate.path or target
    ), candidate


def in_project(snapshot: Snapshot) -> list[str]:
    """The project's own workflows, as targets: by name, or by path where that is not enough."""
    targets: dict[str, None] = {}
    for x in snapshot.candidates:
        if snapshot.owns(x) and not x.is_stray:
            name = f"{x.host}:{x.name}"
            runs = x.may_run or x.fault is None
            by_path = runs and (name in targets or host_of_file(name))
            targets[x.path if by_path and x.path else name] = None
    return list(targets)
