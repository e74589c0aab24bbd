"""Clones and fetches: the one place where git reaches another repository.

GitPython starts git, checks what it is given and reads its progress. Its `Repo` is not used, since
that can neither stop a transport at a deadline nor leave a hook's variables out.
"""

from __future__ import annotations

import os
import re
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from wfgov.support import screen
from wfgov.support.errors import WfgovError
from wfgov.support.parallel import away_from_repository
from wfgov.tree.git import Git, elsewhere

if TYPE_CHECKING:
    import git as gitpython

Listener: TypeAlias = Callable[[str, int, int], None]
"""Hears a stage, such as `Receiving objects`, and how many of how many are done.

A total of 0 is unknown.
"""

_URL = re.compile(r"[a-z][a-z0-9+.-]*://|[^/\\]{2,}:", re.I)
_ADDRESS = re.compile(r"([a-z][a-z0-9+.-]*://)(?:.*@)?([^?#]*).*", re.I | re.S)
_LOGIN = re.compile(r"(?<=://)\S*@")
_CHATTER = re.compile(
    r"Cloning into |From |(remote: )?(\w+ (objects|deltas|sources): +\d|Total \d)"
)
"""What git says only because it was asked for its progress."""
_GIT = (
    *("git", "--no-replace-objects"),
    *("-c", "core.fsmonitor=false", "-c", f"core.hooksPath={os.devnull}"),
)
_PROTOCOLS = "file:git:http:https:ssh"
_CLONE_SECONDS = 1800


class FetchError(WfgovError):
    """Git could not fetch what was asked for."""


class _Ended(NamedTuple):
    status: int
    complaints: list[str]


def is_url(given: str) -> bool:
    return bool(_URL.match(given)) and not os.path.lexists(given)


def label_of(given: str) -> str:
    """A path as it is, or a URL without its user, password and query, which may be secrets."""
    if not is_url(given):
        return given
    if match := _ADDRESS.search(given):
        # An @ in a query leaves no telling where the secret ends.
        return match[1] + ("…" if re.search(r"\?.*@", given) else match[2])
    return re.sub(r"^[^@]*:[^@]*@", "", given)


def clone(url: str, folder: Path, progress: Listener | None = None, *options: str) -> None:
    """Make a bare clone in an empty folder, with no prompt and within a deadline."""
    advice = "Check the URL, and that `git clone` works without a prompt."
    # Whoever lists the protocols may name a helper of their own, and git holds them to the list.
    protocols = os.environ.get("GIT_ALLOW_PROTOCOL")
    if _is_unsafe([url], any_protocol=protocols is not None):
        raise WfgovError("it cannot be cloned; its URL would have git run a program", advice)
    with _outside_hook():
        # In a session of its own, ssh has no terminal to wait at, and can be stopped with git.
        process = _start(
            folder,
            ["clone", _verbosity(progress), "--bare", *options, "--", url, "."],
            {
                "GIT_ALLOW_PROTOCOL": _PROTOCOLS if protocols is None else protocols,
                # No template, so that the clone gets no hooks.
                "GIT_TEMPLATE_DIR": "",
                "GIT_TERMINAL_PROMPT": "0",
            },
            own_session=True,
        )
    try:
        ended = _follow(process, progress, _CLONE_SECONDS)
    except subprocess.TimeoutExpired:
        raise WfgovError(
            f"it was not cloned within {_CLONE_SECONDS // 60} minutes",
            "Clone it yourself, and give its path.",
        ) from None
    finally:
        if process.poll() is None:
            _stop(process)
    if ended.status:
        said = _without_secrets(next(iter(ended.complaints), ""), url)
        raise WfgovError(f"it cannot be cloned; git says: {said}", advice)


@screen.lent()
def fetch(
    git: Git, *refspecs: str, unshallow: bool = False, progress: Listener | None = None
) -> None:
    """Fetch from `origin`, or raise `FetchError`. With no refspec, its configured branches come.

    No hook runs. Git may ask for a password, as in the user's own fetch.
    """
    advice = "`git fetch` must work in this repository."
    if _is_unsafe(refspecs):
        raise FetchError(f"{' '.join(refspecs)} is nothing to fetch", advice)
    options = [_verbosity(progress), "--no-tags", "--no-recurse-submodules"]
    options += ["--unshallow"] * unshallow
    process = _start(git.root, ["fetch", *options, "--", "origin", *refspecs], {})
    ended = _follow(process, progress)
    if ended.status:
        raise FetchError("git says: " + _LOGIN.sub("", "\n".join(ended.complaints)), advice)
    if unshallow:
        with suppress(AttributeError):
            del git.is_shallow


def _load() -> None:
    """Import GitPython, which runs `git version`: not where a change could have put a `git`."""
    try:
        with away_from_repository():
            import git  # noqa: F401
    except ImportError:
        raise WfgovError("git is not on PATH", "Install git.") from None


def _is_unsafe(operands: Sequence[str], any_protocol: bool = False) -> bool:
    """Whether one names a transport helper, or is an option that runs a program."""
    _load()
    import git  # Heavy.

    unsafe = [*git.Repo.unsafe_git_clone_options, *git.Remote.unsafe_git_fetch_options]
    try:
        git.Git.check_unsafe_options([x for x in operands if x.startswith("-")], unsafe)
        for operand in () if any_protocol else operands:
            git.Git.check_unsafe_protocols(operand)
    except (git.UnsafeOptionError, git.UnsafeProtocolError):
        return True
    return False


def _verbosity(progress: Listener | None) -> str:
    return "--progress" if progress else "--quiet"


@contextmanager
def _outside_hook() -> Iterator[None]:
    """Hide the variables that name a hook's repository. GitPython can only add variables."""
    hidden = {name: os.environ.pop(name) for name in os.environ.keys() - elsewhere().keys()}
    try:
        yield
    finally:
        os.environ.update(hidden)


def _start(
    folder: Path, args: list[str], variables: dict[str, str], own_session: bool = False
) -> gitpython.Git.AutoInterrupt:
    import git  # Heavy.

    # GitPython looks up a relative entry in the current folder, where a change can put a `git`.
    path = os.pathsep.join(filter(os.path.isabs, os.get_exec_path())) or os.defpath
    try:
        return git.Git(folder).execute(
            [*_GIT, *args],
            as_process=True,
            with_stdout=False,
            env=variables | {"PATH": path},
            start_new_session=own_session,
        )
    except git.GitCommandNotFound:
        # Its message holds the command, with the URL.
        raise WfgovError("git is not on PATH", "Install git.") from None


def _follow(
    process: gitpython.Git.AutoInterrupt, progress: Listener | None, seconds: float | None = None
) -> _Ended:
    """Wait for git, passing its progress on. Raises `TimeoutExpired` after so many seconds."""
    assert process.proc
    assert process.proc.stderr
    tell = _progress_parser(progress) if progress else None
    complaints: list[str] = []

    def read(descriptor: int) -> None:
        with open(descriptor, encoding="utf-8", errors="surrogateescape") as lines:
            for line in filter(None, map(str.rstrip, lines)):
                if tell and _CHATTER.match(line):
                    tell(line)
                else:
                    complaints.append(line)

    reader = Thread(target=read, args=[os.dup(process.proc.stderr.fileno())], daemon=True)
    reader.start()
    reader.join(seconds)
    return _Ended(process.proc.wait(0 if reader.is_alive() else seconds), complaints)


def _progress_parser(progress: Listener) -> Callable[[str], None]:
    from git import RemoteProgress  # Heavy.

    stages = {
        RemoteProgress.COUNTING: "Counting objects",
        RemoteProgress.COMPRESSING: "Compressing objects",
        RemoteProgress.RECEIVING: "Receiving objects",
        RemoteProgress.RESOLVING: "Resolving deltas",
    }

    class Parser(RemoteProgress):
        def update(
            self,
            op_code: int,
            cur_count: str | float,
            max_count: str | float | None = None,
            message: str = "",
        ) -> None:
            if max_count and (stage := stages.get(op_code & self.OP_MASK)):
                progress(stage, int(cur_count), int(max_count))

    return Parser().new_message_handler()


def _stop(process: gitpython.Git.AutoInterrupt) -> None:
    """Stop git with the transport that it started."""
    assert process.proc
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)
    else:
        os.killpg(process.pid, signal.SIGKILL)
    process.proc.wait()


def _without_secrets(said: str, url: str) -> str:
    label = label_of(url)
    said = said.replace(url, label)
    # Git repeats parts of a URL in forms of its own.
    for part in sorted(re.split(r"[:/@?#&=]", url), key=len, reverse=True):
        if part and part not in label:
            said = said.replace(part, "…")
    return _LOGIN.sub("", said)
