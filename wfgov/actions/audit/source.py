"""Opens a path or a URL so that nothing which the repository configures is ever run."""

from __future__ import annotations

import os
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from wfgov.support import cache
from wfgov.support.errors import WfgovError
from wfgov.tree.git import Git, elsewhere
from wfgov.tree.scratch import scratch

_URL = re.compile(r"[a-z][a-z0-9+.-]*://|[^/\\]{2,}:", re.I)
_ADDRESS = re.compile(r"([a-z][a-z0-9+.-]*://)(?:.*@)?([^?#]*).*", re.I | re.S)
_LOGIN = re.compile(r"(?<=://)\S*@")
_CLONE_SECONDS = 1800
_NO_HISTORY = ("refs/stash", "refs/notes/", "refs/replace/")


class Source(NamedTuple):
    label: str
    git: Git
    """Holds the objects, and none of the configuration."""
    tips: tuple[str, ...]
    main: str | None


def is_url(given: str) -> bool:
    return bool(_URL.match(given)) and not os.path.lexists(given)


def label_of(given: str) -> str:
    """A URL loses its user, password and query, any of which may be a secret."""
    if not is_url(given):
        return given
    if match := _ADDRESS.search(given):
        # An @ in a query leaves no telling where the secret ends.
        return match[1] + ("…" if re.search(r"\?.*@", given) else match[2])
    return re.sub(r"^[^@]*:[^@]*@", "", given)


def _environment() -> dict[str, str]:
    return elsewhere() | {"GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}


def _stop(process: subprocess.Popen[bytes]) -> None:
    """With the transport that it started."""
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)
    else:
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def _clone(url: str, folder: Path) -> None:
    # In a session of its own, ssh has no terminal to wait at, and can be stopped along with git.
    git = subprocess.Popen(
        ["git", "clone", "--quiet", "--bare", "--template=", "--", url, "."],
        cwd=folder,
        env={"GIT_ALLOW_PROTOCOL": "file:git:http:https:ssh"} | _environment(),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        start_new_session=True,
    )
    try:
        complaint = git.communicate(timeout=_CLONE_SECONDS)[1]
    except subprocess.TimeoutExpired:
        raise WfgovError(
            f"it was not cloned within {_CLONE_SECONDS // 60} minutes",
            "Clone it yourself, and give its path.",
        ) from None
    finally:
        if git.poll() is None:
            _stop(git)
    if git.returncode:
        said = os.fsdecode(complaint).strip().partition("\n")[0].replace(url, label_of(url))
        # Git repeats parts of a URL in forms of its own.
        for part in sorted(re.split(r"[:/@?#&=]", url), key=len, reverse=True):
            if part and part not in label_of(url):
                said = said.replace(part, "…")
        raise WfgovError(
            f"it cannot be cloned; git says: {_LOGIN.sub('', said)}",
            "Check the URL, and that `git clone` works without a prompt.",
        )


def _main(git: Git, refs: dict[str, str], bare: bool) -> str | None:
    """The remote's default branch, as for `verify`; failing that, the local one."""
    remotes = sorted({x.split("/")[2] for x in refs if x.startswith("refs/remotes/")})
    remote = "origin" if "origin" in remotes else next(iter(remotes), "origin")
    names = [f"refs/remotes/{remote}/{x}" for x in ("HEAD", "main", "master")]
    names += ["HEAD"] * bare + ["refs/heads/main", "refs/heads/master", "HEAD"]
    return next(filter(None, (git.commit(x) for x in names if x in refs)), None)


@contextmanager
def opened(given: str, main: str | None) -> Iterator[Source]:
    with ExitStack() as stack:
        folder = Path(given).absolute()
        if is_url(given):
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="wfgov-")))
            _clone(given, folder)
        # No protocol is allowed, so a partial clone cannot start the transport that it names.
        git = Git(folder, _environment() | {"GIT_ALLOW_PROTOCOL": "", "GIT_NO_LAZY_FETCH": "1"})
        if not folder.is_dir():
            raise WfgovError("there is no such folder", "Give a repository's path or URL.")
        done = git.run("rev-parse", "--is-bare-repository", "--show-prefix")
        if done.returncode:
            said = os.fsdecode(done.stderr).strip().partition("\n")[0]
            raise WfgovError(f"git says: {said}", "Give a repository's path or URL.")
        bare, _, prefix = os.fsdecode(done.stdout).removesuffix("\n").partition("\n")
        if prefix and given != ".":
            raise WfgovError("it is a folder inside a repository", "Give the repository's root.")
        cache.keep_out_of(Path(git.answer("rev-parse", "--show-toplevel") or folder).resolve())
        rows = git.output("for-each-ref", "--format=%(objectname) %(refname)").split("\n")[:-1]
        refs = {name: oid for oid, _, name in (row.partition(" ") for row in rows)}
        refs |= {"HEAD": head} if (head := git.commit("HEAD")) else {}
        tip = git.require_commit(main) if main else _main(git, refs, bare == "true")
        tips = {oid for name, oid in refs.items() if not name.startswith(_NO_HISTORY)}
        if tips and tip is None:
            raise WfgovError("its main line cannot be told", "Name it with --main.")
        objects = stack.enter_context(scratch(git, ask_source=False))
        yield Source(label_of(given), objects, tuple(sorted({*tips, *filter(None, [tip])})), tip)
