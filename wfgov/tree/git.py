"""Runs git's plumbing. Nothing that a repository configures is run with it."""

from __future__ import annotations

import os
import re
import subprocess
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import IO

from wfgov.support.errors import WfgovError
from wfgov.support.shell import word
from wfgov.tree import MAX_FILE, UnreadableError, too_large

_GIT = ("git", "--no-replace-objects", "--literal-pathspecs", "-c", "core.fsmonitor=false")
_NO_HOOKS = ("-c", f"core.hooksPath={os.devnull}")
"""A fetch runs hooks, and a partial clone starts one unasked. `rev-parse` tells where they are."""
_WHERE = ("rev-parse", "--show-toplevel", "-q", "--verify", "HEAD^{commit}")
_LOG = ("log", "--no-show-signature", "--no-follow")
_NAME = re.compile(r"(?:(?!@\{)[^~^:])*")
"""The name that starts a revision such as `main~2`."""
_UNMISTAKABLE = re.compile(r"HEAD|FETCH_HEAD|[0-9a-f]{40}|[0-9a-f]{64}|refs/.*")
_MISSING = "is missing from this clone"
_SAYS_MISSING = b"promisor remote", b"unable to read tree", b"not a tree object", b"bad tree object"
_CHUNK = 48
"""So many object ids fit into the smallest pipe, so asking for them never blocks."""

if sys.platform == "win32":
    # Otherwise a git.exe in the current folder, which a change could bring, is the one that runs.
    os.environ["NoDefaultCurrentDirectoryInExePath"] = "1"  # noqa: SIM112


def elsewhere() -> dict[str, str]:
    """The environment for another repository than the one that a hook's variables name."""
    local = "GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE", "GIT_COMMON_DIR"
    return {key: value for key, value in os.environ.items() if key not in local}


class Git:
    def __init__(
        self, root: Path, environment: dict[str, str] | None = None, source: Git | None = None
    ) -> None:
        """`source` is asked for missing blobs, which as a partial clone it may be able to get."""
        self.root = root
        self._source = source
        self._environment = environment
        self._blobs: dict[str, bytes | UnreadableError] = {}
        self.head: str | None = None
        """The commit that was checked out when `discover` found the repository."""
        self.may_lack_blobs = False
        """Whether a missing blob only makes its file unreadable. A verdict needs every one."""
        self.lacks_blobs = False
        """Whether one that was asked for is missing, as in a partial clone."""

    @classmethod
    def discover(cls, folder: Path) -> Git | None:
        """The repository whose work tree holds a folder, if any does."""
        try:
            done = cls(folder, os.environ | {"LC_ALL": "C"}).run(*_WHERE)
        except FileNotFoundError:
            if any((parent / ".git").exists() for parent in (folder, *folder.parents)):
                raise WfgovError("git is not on PATH", "Install git.") from None
            return None
        # Before the first commit it gives only the root, and status 1.
        if done.returncode in (0, 1) and done.stdout:
            said = os.fsdecode(done.stdout).removesuffix("\n")
            root, head = (said, None) if done.returncode else said.rsplit("\n", 1)
            git = cls(Path(root))
            git.head = head
            return git
        if b"not a git repository" in done.stderr:
            return None
        raise WfgovError(_complaint(done), "Run wfgov in a work tree that git can read.")

    def with_work_tree(self, root: Path) -> Git:
        return Git(root, {**(self._environment or os.environ), "GIT_WORK_TREE": str(root)})

    def run(self, *args: str, feed: str = "") -> subprocess.CompletedProcess[bytes]:
        return subprocess.run(
            [*_GIT, *(() if args[0] == "rev-parse" else _NO_HOOKS), *args],
            cwd=self.root,
            env=self._environment,
            input=os.fsencode(feed),
            capture_output=True,
        )

    def output(self, *args: str, feed: str = "") -> str:
        done = self.run(*args, feed=feed)
        if done.returncode:
            if any(words in done.stderr for words in _SAYS_MISSING):
                raise self._incomplete("a folder")
            name = next(x for x in args if not x.startswith("-") and "=" not in x)
            raise WfgovError(_complaint(done), f"`git {name}` must work in this repository.")
        # Windows's `fsdecode` raises on a name that is not UTF-8, and any history may hold one.
        return done.stdout.decode(sys.getfilesystemencoding(), "surrogateescape")

    def _incomplete(self, what: str) -> WfgovError:
        return WfgovError(
            f"{what} of a commit {_MISSING}, which is partial or damaged",
            "Use a full clone."
            if self.may_lack_blobs
            else "Check that `git fetch` reaches its remote, or use a full clone.",
        )

    def answer(self, *args: str) -> str | None:
        """One line of output, or None if git says no."""
        done = self.run(*args)
        return None if done.returncode else os.fsdecode(done.stdout).removesuffix("\n")

    def ignores(self, path: str) -> bool:
        return self.answer("--no-literal-pathspecs", "check-ignore", "--", path) is not None

    def commit(self, ref: str) -> str | None:
        # Git would take a branch called refs/remotes/origin/main for the missing ref of that name.
        if ref.startswith("refs/") and not self._has(_name_in(ref)):
            return None
        return self.answer("rev-parse", "-q", "--verify", "--end-of-options", f"{ref}^{{commit}}")

    def refs_among(self, names: Sequence[str]) -> list[str]:
        """Those of these full names that exist."""
        held = self.output("for-each-ref", "--format=%(refname)", *names).split("\n")
        return [name for name in names if name in held]

    def _has(self, full_name: str) -> bool:
        return self.answer("show-ref", "--verify", "--", full_name) is not None

    def require_commit(self, ref: str) -> str:
        name = _name_in(ref)
        if commit := self.commit(ref):
            if name and not _UNMISTAKABLE.fullmatch(name):
                self._require_one_meaning(name)
            return commit
        remote, _, branch = name.removeprefix("refs/remotes/").partition("/")
        if name != ref and self.commit(name or "HEAD"):
            advice = "Run: git fetch --unshallow" if self.is_shallow else "Check it with: git log"
        elif remote == "origin" and branch:
            wanted = word(f"+{branch}:refs/remotes/origin/{branch}", "BRANCH")
            advice = f"Check its name, or run: git fetch origin {wanted}"
        elif re.fullmatch("[0-9a-f]{40,64}", name):
            advice = f"Check it, or run: git fetch origin {name}"
        else:
            advice = f"For a branch, write origin/{name}. Check its name, or run: git fetch --tags"
        raise WfgovError(f"{ref} is not a commit in this clone", advice)

    def _require_one_meaning(self, name: str) -> None:
        """Raise an error if a name could mean several refs or objects.

        Whoever names a branch or a tag must not choose the base by it.
        """
        places = [f"refs/{x}{name}" for x in ("", "tags/", "heads/", "remotes/")]
        places.append(f"refs/remotes/{name}/HEAD")
        meanings = self.refs_among(places)
        if meanings and f"refs/remotes/{name}" not in meanings:
            remotes = {"origin", *self.output("remote").split()}
            meanings += [f"refs/remotes/{name}"] * any(name.startswith(f"{x}/") for x in remotes)
        if meanings and re.fullmatch("[0-9a-f]{7,}", name):
            meanings += self.output("rev-parse", f"--disambiguate={name}").split()
        if len(meanings) > 1:
            raise WfgovError(
                f"{name} is ambiguous: it may mean {' or '.join(meanings)}",
                f"Give the full name, such as {meanings[-1]}",
            )

    def log(self, *args: str) -> list[str]:
        """The ids of the commits that `git log` selects."""
        return self.output(*_LOG, "--format=%H", *args).split()

    @cached_property
    def is_shallow(self) -> bool:
        return self.answer("rev-parse", "--is-shallow-repository") == "true"

    @cached_property
    def _batch(self) -> subprocess.Popen[bytes]:
        pipe, command = subprocess.PIPE, [*_GIT, *_NO_HOOKS, "cat-file", "--batch"]
        return subprocess.Popen(
            command,
            cwd=self.root,
            env=self._environment,
            stdin=pipe,
            stdout=pipe,
            stderr=subprocess.DEVNULL,
        )

    def close(self) -> None:
        if batch := self.__dict__.pop("_batch", None):
            batch.communicate()

    def fetch(self, ids: Iterable[str]) -> None:
        wanted = [oid for oid in dict.fromkeys(ids) if oid not in self._blobs]
        for start in range(0, len(wanted), _CHUNK):
            chunk, ask, answers = (
                wanted[start : start + _CHUNK],
                self._batch.stdin,
                self._batch.stdout,
            )
            assert ask
            assert answers
            # If git has ended, the lack of an answer says so.
            with suppress(BrokenPipeError):
                os.write(ask.fileno(), "".join(f"{oid}\n" for oid in chunk).encode())
            for oid in chunk:
                header = answers.readline().split()
                if not header:
                    # Git ends when a partial clone cannot fetch what it lacks.
                    self.close()
                    raise self._incomplete("a file")
                self._blobs[oid] = _next_blob(header, answers)

    def forget(self, oid: str) -> None:
        """Free a blob that is not likely to be read again."""
        self._blobs.pop(oid, None)

    def blob(self, oid: str) -> bytes:
        if oid not in self._blobs:
            self.fetch([oid])
        found = self._blobs[oid]
        if isinstance(found, UnreadableError):
            if self._source:
                return self._source.blob(oid)
            if str(found) == _MISSING:
                # An unreadable definition has the widest grant, so in a base it would hide a gain.
                if not self.may_lack_blobs:
                    raise self._incomplete("a file")
                self.lacks_blobs = True
            raise found
        return found


def _name_in(revision: str) -> str:
    return next(_NAME.finditer(revision))[0]


def _next_blob(header: list[bytes], stream: IO[bytes]) -> bytes | UnreadableError:
    if len(header) != 3:
        return UnreadableError(_MISSING)
    size = int(header[2])
    if size <= MAX_FILE:
        content = stream.read(size + 1)
        if len(content) <= size:
            raise WfgovError(f"git's object {header[0].decode()} is damaged", "Run: git fsck")
        return content[:-1]
    for left in range(size + 1, 0, -MAX_FILE):
        stream.read(min(left, MAX_FILE))
    return too_large()


def _complaint(done: subprocess.CompletedProcess[bytes]) -> str:
    return "git says: " + os.fsdecode(done.stderr).strip()
