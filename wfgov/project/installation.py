"""Where this wfgov came from, so that a CI can install the very same."""

from __future__ import annotations

import json
import re
from importlib import metadata
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit
from urllib.request import url2pathname

from wfgov.support.resources import PACKAGE
from wfgov.tree.git import Git, elsewhere

_REMOTE = re.compile(
    r"(?:https://(?:[^/]*@)?(?P<web>[\w.-]+(?::\d+)?)/"
    r"|(?:ssh|git|http)://(?:[^/]*@)?(?P<other>[\w.-]+)(?::\d+)?/"
    r"|(?:[^/]*@)?(?P<short>[\w.-]{2,}):(?!//)/?)"
    r"(?P<path>[\w.~/-]+?)(?:\.git)?/?",
    re.ASCII,
)
_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


class Remote(NamedTuple):
    """A repository on a server, without the user and password that its URL may hold."""

    server: str
    path: str


class Source(NamedTuple):
    remote: Remote
    commit: str

    @property
    def url(self) -> str:
        """Over HTTPS, since a CI has no SSH key."""
        return f"https://{self.remote.server}/{self.remote.path}.git"


def remote_at(url: str) -> Remote | None:
    found = _REMOTE.fullmatch(url)
    if found is None:
        return None
    return Remote((found["web"] or found["other"] or found["short"]).lower(), found["path"])


def source_at(pinned: str) -> Source | None:
    """The source that URL@COMMIT names. A branch or a tag could move, so it names none."""
    url, _, commit = pinned.removeprefix("git+").rpartition("@")
    remote = remote_at(url)
    return Source(remote, commit) if remote and _COMMIT.fullmatch(commit) else None


def own_source() -> Source | None:
    """None if wfgov came from no commit that a server has."""
    if (PACKAGE.parent / "action.yml").exists():
        return _source_of_clone(PACKAGE.parent, "HEAD")
    try:
        # pip, pipx and uv all record this.
        record = json.loads(metadata.distribution("wfgov").read_text("direct_url.json") or "")
        url, commit = record["url"], record.get("vcs_info", {}).get("commit_id", "HEAD")
    except (metadata.PackageNotFoundError, ValueError, KeyError):
        return None
    if url.startswith("file:"):
        return _source_of_clone(Path(url2pathname(urlsplit(url).path)), commit)
    return source_at(f"{url}@{commit}")


def _source_of_clone(folder: Path, revision: str) -> Source | None:
    # An unpacked archive may lie inside some other repository.
    if not (folder / ".git").exists():
        return None
    git = Git(folder, elsewhere())
    url, commit = git.answer("config", "remote.origin.url"), git.commit(revision)
    is_pushed = commit and git.answer("for-each-ref", "--contains", commit, "refs/remotes/origin")
    return source_at(f"{url}@{commit}") if is_pushed else None
