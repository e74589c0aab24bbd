"""Runs git's plumbing. Nothing that a repository configures is run with it."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import IO

from wfgov.errors import WfgovError
from wfgov.tree import MAX_FILE, UnreadableError, too_large

_GIT = ("git", "--no-replace-objects", "--literal-pathspecs", "-c", "core.fsmonitor=false")
_LOG = ("log", "--no-show-signature", "--no-follow")
_CHUNK = 48
"""So many object ids fit into the smallest pipe, so asking for them never blocks."""


class Git:
    def __init__(self, root: Path, environment: dict[str, str] | None = None) -> None:
        self.root = root
        self._environment = environment
        self._blobs: dict[str, bytes | UnreadableError] = {}

    @classmethod
    def discover(cls, folder: Path) -> Git | None:
        """The repository whose work tree holds a folder, if any does."""
        try:
            done = cls(folder, os.environ | {"LC_ALL": "C"}).run("rev-parse", "--show-toplevel")
        except FileNotFoundError:
            if any((parent / ".git").exists() for parent in (folder, *folder.parents)):
                raise WfgovError("git is not on PATH", "Install git.") from None
            return None
        if done.returncode == 0:
            return cls(Path(os.fsdecode(done.stdout).removesuffix("\n")))
        if b"not a git repository" in done.stderr:
            return None
        raise WfgovError(_complaint(done), "Run wfgov in a work tree that git can read.")

    def run(self, *args: str) -> subprocess.CompletedProcess[bytes]:
        return subprocess.run(
            [*_GIT, *args],
            cwd=self.root,
            env=self._environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )

    def output(self, *args: str) -> str:
        done = self.run(*args)
        if done.returncode:
            raise WfgovError(_complaint(done), f"`git {args[0]}` must work in this repository.")
        return os.fsdecode(done.stdout)

    def answer(self, *args: str) -> str | None:
        """One line of output, or None if git says no."""
        done = self.run(*args)
        return None if done.returncode else os.fsdecode(done.stdout).removesuffix("\n")

    def ignores(self, path: str) -> bool:
        return self.answer("--no-literal-pathspecs", "check-ignore", "--", path) is not None

    def commit(self, ref: str) -> str | None:
        return self.answer("rev-parse", "-q", "--verify", "--end-of-options", f"{ref}^{{commit}}")

    def require_commit(self, ref: str) -> str:
        if commit := self.commit(ref):
            return commit
        remote, _, branch = ref.removeprefix("refs/remotes/").partition("/")
        fetch = (
            f"origin +{branch}:refs/remotes/origin/{branch}"
            if remote == "origin"
            else f"origin {ref}"
        )
        raise WfgovError(
            f"{ref} is not a commit in this clone", f"Check its name, or run: git fetch {fetch}"
        )

    def log(self, *args: str) -> list[str]:
        """The ids of the commits that `git log` selects."""
        return self.output(*_LOG, "--format=%H", *args).split()

    @cached_property
    def is_shallow(self) -> bool:
        return self.answer("rev-parse", "--is-shallow-repository") == "true"

    @cached_property
    def _batch(self) -> subprocess.Popen[bytes]:
        pipe, command = subprocess.PIPE, [*_GIT, "cat-file", "--batch"]
        return subprocess.Popen(
            command, cwd=self.root, env=self._environment, stdin=pipe, stdout=pipe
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
            ask.write("".join(f"{oid}\n" for oid in chunk).encode())
            ask.flush()
            for oid in chunk:
                self._blobs[oid] = _next_blob(answers)

    def blob(self, oid: str) -> bytes:
        if oid not in self._blobs:
            self.fetch([oid])
        found = self._blobs[oid]
        if isinstance(found, UnreadableError):
            raise found
        return found


def _next_blob(stream: IO[bytes]) -> bytes | UnreadableError:
    header = stream.readline().split()
    if len(header) != 3:
        return UnreadableError("is missing from this clone")
    size = int(header[2])
    if size <= MAX_FILE:
        return stream.read(size + 1)[:-1]
    for left in range(size + 1, 0, -MAX_FILE):
        stream.read(min(left, MAX_FILE))
    return too_large()


def _complaint(done: subprocess.CompletedProcess[bytes]) -> str:
    return "git says: " + os.fsdecode(done.stderr).strip()
