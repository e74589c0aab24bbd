"""Opens a path or a URL so that nothing which the repository configures is ever run."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from wfgov.project.remotes import Listener, clone, is_url, label_of
from wfgov.support import cache
from wfgov.support.errors import WfgovError
from wfgov.support.files import empty_folder
from wfgov.tree.git import Git, elsewhere
from wfgov.tree.scratch import scratch

_OFFLINE = {"GIT_ALLOW_PROTOCOL": "", "GIT_NO_LAZY_FETCH": "1", "LC_ALL": "C"}
"""No protocol is allowed, so a partial clone cannot start the transport that it names."""
_NO_HISTORY = ("refs/stash", "refs/notes/", "refs/replace/")


class Source(NamedTuple):
    label: str
    git: Git
    """Holds the objects, and none of the configuration."""
    tips: tuple[str, ...]
    main: str | None
    identity: str
    """Keys the cache. Git does not check an object against its id, and any folder can be "."."""
    fetcher: Git | None
    """For reviewed commits. A fetch obeys the configuration, so only "." and our clones have it."""
    address: Callable[[], str | None]
    """The URL that it comes from."""


def _main(git: Git, refs: dict[str, str], bare: bool) -> str | None:
    """The remote's default branch, as for `verify`; failing that, the local one."""
    remotes = sorted({x.split("/")[2] for x in refs if x.startswith("refs/remotes/")})
    remote = "origin" if "origin" in remotes else next(iter(remotes), "origin")
    names = [f"refs/remotes/{remote}/{x}" for x in ("HEAD", "main", "master")]
    names += ["HEAD"] * bare + ["refs/heads/main", "refs/heads/master", "HEAD"]
    return next(filter(None, (git.commit(x) for x in names if x in refs)), None)


def _clone_tip(url: str, folder: Path, main: str | None, progress: Listener | None) -> None:
    if main is None:
        clone(url, folder, progress, "--depth=1", "--no-tags")
        if Git(folder, elsewhere() | _OFFLINE | {"GIT_DIR": str(folder)}).commit("HEAD"):
            return
        # Its HEAD may name no branch, and the repository would then pass for an empty one.
        empty_folder(folder)
    clone(url, folder, progress, "--depth=1", "--no-single-branch")


@contextmanager
def opened(
    given: str, main: str | None, progress: Listener | None = None, *, tip_only: bool = False
) -> Iterator[Source]:
    with ExitStack() as stack:
        folder = Path(given).absolute()
        if is_url(given):
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="wfgov-")))
            if tip_only:
                _clone_tip(given, folder, main, progress)
            else:
                clone(given, folder, progress)
            if progress:
                progress("Reading the files" if tip_only else "Reading the history", 0, 0)
        git = Git(folder, elsewhere() | _OFFLINE)
        if not folder.is_dir():
            raise WfgovError("there is no such folder", "Give a repository's path or URL.")
        where = "rev-parse", "--is-bare-repository", "--show-prefix"
        done = git.run(*where)
        if b"safe.bareRepository" in done.stderr:
            # With that setting git opens a bare repository only when it is named, as this one was.
            git = Git(folder, elsewhere() | _OFFLINE | {"GIT_DIR": str(folder)})
            done = git.run(*where)
        if done.returncode:
            said = os.fsdecode(done.stderr).strip().partition("\n")[0]
            raise WfgovError(f"git says: {said}", "Give a repository's path or URL.")
        bare, _, prefix = os.fsdecode(done.stdout).removesuffix("\n").partition("\n")
        if prefix and given != ".":
            raise WfgovError("it is a folder inside a repository", "Give the repository's root.")
        cache.current().keep_out_of(
            Path(git.answer("rev-parse", "--show-toplevel") or folder).resolve()
        )
        rows = git.output("for-each-ref", "--format=%(objectname) %(refname)").split("\n")[:-1]
        refs = {name: oid for oid, _, name in (row.partition(" ") for row in rows)}
        refs |= {"HEAD": head} if (head := git.commit("HEAD")) else {}
        tip = git.require_commit(main) if main else _main(git, refs, bare == "true")
        tips = {oid for name, oid in refs.items() if not name.startswith(_NO_HISTORY)}
        if tips and tip is None:
            raise WfgovError("its main line cannot be told", "Name it with --main.")
        objects = stack.enter_context(scratch(git, ask_source=False))
        starts = tuple(sorted({*tips, *filter(None, [tip])}))
        identity = label_of(given) if is_url(given) else str(folder)
        yield Source(
            label_of(given),
            objects,
            starts,
            tip,
            identity,
            git if given == "." or is_url(given) else None,
            lambda: given if is_url(given) else git.answer("config", "--get", "remote.origin.url"),
        )


def commits_ahead(main: str) -> int:
    """How many commits the current folder's HEAD has that the main line lacks."""
    git = Git(Path.cwd(), elsewhere() | _OFFLINE)
    return int(git.answer("rev-list", "--count", f"{main}..HEAD", "--") or 0)
