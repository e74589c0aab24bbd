"""Finds the revision behind a run or a receipt, on disk or in the history."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from wfgov.model.receipts import Receipt
from wfgov.model.runs import Run
from wfgov.policy.ledger import Signed
from wfgov.policy.snapshot import Snapshot
from wfgov.policy.trust import Trust
from wfgov.tree.git import Git
from wfgov.workflows.revision import Revision

MAX_COMMITS = 200


class Places(NamedTuple):
    """Where a revision may be found."""

    git: Git | None
    at: Callable[[str], Snapshot]
    on_disk: tuple[Snapshot, ...]
    pins: tuple[str, ...]

    def start(self, commit: str | None) -> list[Snapshot]:
        # It comes from a record, so git gets nothing but an object's id.
        is_id = commit and re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", commit)
        found = self.git.commit(commit) if self.git and commit and is_id else None
        return [self.at(found)] if found else []

    def history(self, paths: Iterable[str]) -> Iterator[Snapshot]:
        """The latest commits, on any branch, that changed one of the files."""
        if self.git and (listed := sorted(paths)):
            commits = self.git.log(f"-{MAX_COMMITS}", "--all", "--full-history", "--", *listed)
            yield from map(self.at, commits)


class Match(NamedTuple):
    revision: Revision
    snapshot: Snapshot
    doubt: str | None = None


def match(host: str, run: Run, places: Places, trust: Trust | None) -> Match | None:
    """The revision that a run ran, if any is found.

    Records hold the script alone, so its other files are taken from the likeliest tree.
    """
    if run.script_sha256 is None:
        return None
    started = _first(host, run, places.start(run.commit), places.pins)
    current = _first(host, run, places.on_disk, places.pins)
    if started and current and started.revision.digest != current.revision.digest:
        return started._replace(
            doubt="the revision's other files differ between the starting commit, which is "
            "assumed, and the work tree; the records do not say which were in use"
        )
    if found := started or current:
        return found
    paths = {
        x.file
        for snapshot in (*places.start(run.commit), *places.on_disk)
        for x in snapshot.candidates
        if snapshot.owns(x) and x.file and (x.host, x.name) == (host, run.name)
    }
    approved = trust.known_revisions().values() if trust else ()
    paths |= {files[0].path for key, files in approved if key == (host, run.name)}
    return _first(host, run, places.history(paths), places.pins)


def _first(
    host: str, run: Run, snapshots: Iterable[Snapshot], pins: tuple[str, ...]
) -> Match | None:
    for snapshot in snapshots:
        own = [x for x in snapshot.candidates if x.host == host and snapshot.owns(x)]
        for candidate in sorted(own, key=lambda x: (x.name != run.name, x.status != "active")):
            runs = candidate.fault is None or candidate.may_run
            found = snapshot.revision_of(candidate, pins) if runs else None
            if isinstance(found, Revision) and (
                run.is_script(found.content)
                if run.is_script
                else found.files[0].sha256 == run.script_sha256
            ):
                return Match(found, snapshot)
    return None


def revision_of(signed: Signed[Receipt], places: Places) -> Revision | None:
    """The revision whose files are a receipt's subjects."""
    receipt, (script, *others) = signed.predicate, signed.subjects
    # Policies change, so what was pinned then is told by the subjects.
    pins = tuple(file.path for file in others)
    history = places.history([signed.path, script.path, *pins])
    for snapshots in (places.on_disk, places.start(receipt.commit), history):
        for snapshot in snapshots:
            if snapshot.digest_of(script.path) and all(
                snapshot.digest_of(path) == sha256 for path, sha256 in others
            ):
                content = snapshot.tree.read(script.path)
                found = snapshot.revision(receipt.host, receipt.name, script.path, content, pins)
                if isinstance(found, Revision) and found.digest == receipt.revision:
                    return found
    return None
