"""Works out which content a call would run, and whose workflow that is."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, assert_never

from wfgov.hosts.base import Fault, Scripted
from wfgov.hosts.hooks import Call
from wfgov.hosts.known import HOSTS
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
    """What a call would run. Raises WfgovError if that cannot be read."""
    listed = [x for x in here.candidates if x.host == host and not x.is_stray]
    content, candidate = _script_of(call, here, listed)
    if content is None:
        displaced = _displaced(here, listed, call.source, candidate)
        return Launching(call.source, None, candidate, (), displaced)
    script = _Script(host, content, here, pins)
    if candidate and candidate.path:
        found = script.at(candidate.name, candidate.path)
    else:
        found = _unlisted(script, call, listed, trust)
        winner = _winner(listed, found.name)
        if call.by == "agent" and winner and winner.file is None:
            # Inline text passed the hook at its launch; otherwise this name ran the host's own.
            candidate = winner
    displaced = _displaced(here, listed, found.name, candidate) if candidate else None
    return Launching(found.name, found, candidate, _aliases(script, found, trust), displaced)


class _Script(NamedTuple):
    """A script's text, which is a revision only once it has a name and a path."""

    host: str
    content: bytes
    here: Snapshot
    pins: tuple[str, ...]

    def at(self, name: str | None, path: str) -> Revision:
        result = self.here.revision(self.host, name, path, self.content, self.pins)
        if isinstance(result, Fault):
            raise WfgovError(f"the script {result.reason}", "Fix it first.")
        return result


def _script_of(
    call: Call, here: Snapshot, listed: list[Candidate]
) -> tuple[bytes | None, Candidate | None]:
    """The text that a call runs, if there is a file, and the listed workflow that has it."""
    match call.by:
        case "unknown":
            raise WfgovError(call.source)
        case "name":
            winner = _winner(listed, call.source)
            return (_content(winner) if winner else None), winner
        case "text":
            content = call.content or call.source.encode()
        case "path" | "resume" | "agent":
            content = _read(call)
        case _:
            assert_never(call.by)
    return content, _twin(here, listed, call, content_digest(content))


def _unlisted(
    script: _Script, call: Call, listed: list[Candidate], trust: Trust | None
) -> Revision:
    """A text that no listed file has, at the path where it was approved or its name belongs."""
    path = call.source if call.by == "path" else "inline"
    program = HOSTS[script.host]
    name = program.name_in(script.content) if isinstance(program, Scripted) else None
    found = script.at(name, path)
    sha256 = content_digest(script.content)
    # An approval names a path, and a run outlives an edit of its file.
    places = [
        (approved_as, files[0].path)
        for (host, approved_as), files in (trust.known_revisions().values() if trust else ())
        if host == script.host and files[0].sha256 == sha256
    ]
    places += (
        (x.name, x.path or "") for x in listed if script.here.owns(x) and x.name == found.name
    )
    return script.at(*places[0]) if places else found


def _aliases(script: _Script, found: Revision, trust: Trust | None) -> tuple[Revision, ...]:
    sha256 = content_digest(script.content)
    revoked_at = {
        x.subjects[0].path
        for x in (trust.revocations if trust else ())
        if x.revocation.target == "revision" and x.subjects[0].sha256 == sha256
    }
    return tuple(script.at(found.name, path) for path in sorted(revoked_at - {found.path}))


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
    """The listed workflow with this content: the repository's first, then the one that is named."""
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
