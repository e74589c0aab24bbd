"""Works out which content a call would run, and whose workflow that is."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from wfgov.hosts.base import Fault
from wfgov.hosts.hooks import Call, hook_of
from wfgov.model.digests import content_digest
from wfgov.policy.snapshot import Snapshot
from wfgov.policy.trust import Trust
from wfgov.support.errors import WfgovError
from wfgov.tree import UnreadableError
from wfgov.tree.disk import read_file
from wfgov.workflows.registry import Candidate
from wfgov.workflows.revision import Revision


class Launching(NamedTuple):
    name: str
    revision: Revision | None = None
    """None where there is no file to read."""
    candidate: Candidate | None = None
    """The listed workflow with this content, if there is one."""
    aliases: tuple[Revision, ...] = ()
    """The same text under each path at which it was revoked."""
    displaced: Candidate | None = None
    """The repository's workflow of this name, if that is not what would run."""


def identify(
    host: str, call: Call, here: Snapshot, trust: Trust | None, pins: tuple[str, ...]
) -> Launching:
    if call.by == "unknown":
        raise WfgovError(call.source)
    listed = [x for x in here.candidates if x.host == host and not x.is_stray]
    if call.by == "name":
        name, candidate = call.source, _winner(listed, call.source)
        content = candidate and _content(candidate)
        if content is None:
            return Launching(name, None, candidate, (), _displaced(here, listed, name, candidate))
    else:
        content = (call.content or call.source.encode()) if call.by == "text" else _read(call)
        candidate = _twin(here, listed, call, content_digest(content))

    def revision(name: str | None, path: str) -> Revision:
        result = here.revision(host, name, path, content, pins)
        if isinstance(result, Fault):
            raise WfgovError(f"the script {result.reason}", "Fix it first.")
        return result

    sha256 = content_digest(content)
    if candidate and candidate.path:
        found = revision(candidate.name, candidate.path)
    else:
        path = call.source if call.by == "path" else "inline"
        found = revision(hook_of(host).name_in(content), path)
        # An approval names a path, and a run outlives an edit of its file.
        places = [
            (key[1], files[0].path)
            for key, files in (trust.known_revisions().values() if trust else ())
            if key[0] == host and files[0].sha256 == sha256
        ]
        places += ((x.name, x.path or "") for x in listed if here.owns(x) and x.name == found.name)
        found = revision(*places[0]) if places else found
        winner = _winner(listed, found.name)
        if call.by == "agent" and winner and winner.file is None:
            # Inline text passed the hook at its launch; otherwise this name ran the host's own.
            candidate = winner
    revoked_at = {
        x.subjects[0].path
        for x in (trust.revocations if trust else ())
        if x.revocation.target == "revision" and x.subjects[0].sha256 == sha256
    }
    aliases = tuple(revision(found.name, path) for path in sorted(revoked_at - {found.path}))
    displaced = _displaced(here, listed, found.name, candidate) if candidate else None
    return Launching(found.name, found, candidate, aliases, displaced)


def _read(call: Call) -> bytes:
    try:
        return read_file(Path(call.cwd, call.source))
    except UnreadableError as error:
        raise WfgovError(f"{call.source} {error}") from None


def _content(candidate: Candidate) -> bytes | None:
    return candidate.tree.read(candidate.file) if candidate.tree and candidate.file else None


def _winner(listed: list[Candidate], name: str) -> Candidate | None:
    active = (x for x in listed if x.name == name and x.status == "active")
    return min(active, key=lambda x: bool(x.place), default=None)


def _twin(here: Snapshot, listed: list[Candidate], call: Call, sha256: str) -> Candidate | None:
    """The file that the call names comes first, then the repository's."""
    twins = []
    for candidate in listed:
        with suppress(UnreadableError):
            content = _content(candidate)
            if content is not None and content_digest(content) == sha256:
                twins.append(candidate)
    root = here.view.computer.root if here.view.computer else Path()
    named = Path(call.cwd, call.source).resolve() if call.by == "path" else None

    def rank(x: Candidate) -> tuple[bool, bool, bool]:
        return not here.owns(x), (root / (x.path or "")).resolve() != named, x.status != "active"

    return min(twins, key=rank, default=None)


def _displaced(
    here: Snapshot, listed: list[Candidate], name: str, runs: Candidate | None
) -> Candidate | None:
    if runs and here.owns(runs):
        return None
    return next((x for x in listed if here.owns(x) and x.name == name and not x.place), None)
