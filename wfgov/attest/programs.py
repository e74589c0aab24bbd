"""The programs by which git signs: `ssh-keygen`, or those that its configuration names.

Only signing comes here. An approver has the change checked out, so no file of the work tree may
name such a program, or be one.
"""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from wfgov.attest import sshsig
from wfgov.attest.keys import PublicKey
from wfgov.support import screen
from wfgov.support.errors import WfgovError
from wfgov.tree.git import Git

_PROGRAM = "gpg.ssh.program"
_KEY_COMMAND = "gpg.ssh.defaultKeyCommand"
_ASKPASS = '#!/bin/sh\nprintf "%s\\n" "$WFGOV_KEY_PASSPHRASE"\n'


class Programs:
    def __init__(self, git: Git | None) -> None:
        self._git = git

    def setting(self, name: str, kind: str = "--no-type") -> str | None:
        """A value of git's configuration. One that the repository's files give is an error."""
        git = self._git
        said = git and git.answer("config", "--null", "--show-scope", "--show-origin", kind, name)
        if not (git and said):
            return None
        scope, origin, value = said.split("\0")[:3]
        file = git.root / origin.removeprefix("file:")
        # Git checks out nothing called .git, but it does check out a bare repository's files.
        is_embedded = scope in ("local", "worktree") and not (git.root / ".git").exists()
        if is_embedded or (origin.startswith("file:") and self._is_in_work_tree(file)):
            raise WfgovError(
                f"{name} is set in {file}, which a change to the repository could edit",
                f"Set it yourself instead, with: git config --global {name} VALUE",
            )
        return value or None

    @cached_property
    def own_signer(self) -> str | None:
        """The program that stands in for ssh-keygen, as 1Password's does."""
        return self.setting(_PROGRAM, "--type=path")

    def default_key(self) -> str | None:
        """The first line from the command that gives git its key, if there is one."""
        command = self.setting(_KEY_COMMAND)
        if command is None:
            return None
        try:
            program, *arguments = shlex.split(command)
        except ValueError:
            raise WfgovError(f"{_KEY_COMMAND} is no command", "Check its quotes.") from None
        for argument in filter(os.path.isabs, arguments):
            self._refuse_the_repositorys(argument)
        with TemporaryDirectory() as folder:
            return self._run(program, arguments, folder).strip().partition("\n")[0]

    def agent_key_lines(self) -> list[str]:
        """The keys of an agent that only OpenSSH's programs can reach."""
        try:
            with TemporaryDirectory() as folder:
                return self._run("ssh-add", ["-L"], folder).splitlines()
        except WfgovError:
            return []

    def sign(
        self, key: PublicKey, source: Path | str, message: bytes, passphrase: str | None = None
    ) -> bytes:
        """An SSH signature by a private key's file, or by whatever holds a public key's line."""
        # A stand-in knows the keys of its own vault, and takes no passphrase from us.
        program = (self.own_signer if passphrase is None else None) or "ssh-keygen"
        with TemporaryDirectory() as folder:
            data, key_file = Path(folder, "statement"), Path(folder, "key.pub")
            data.write_bytes(message)
            if isinstance(source, str):
                key_file.write_text(f"{source}\n", "utf-8")
            else:
                key_file = source.absolute()
            # As git calls it, since that is all that a stand-in has to understand.
            arguments = ["-Y", "sign", "-n", sshsig.NAMESPACE, "-f", str(key_file), str(data)]
            self._run(program, arguments, folder, _answering(passphrase, folder))
            try:
                made = sshsig.parse(Path(f"{data}.sig").read_bytes())
            except (OSError, ValueError):
                advice = "Check that it signs a commit: git commit -S"
                raise WfgovError(f"{program} gave no SSH signature", advice) from None
        if made.lacks_touch:
            raise WfgovError(
                "the security key signed without a touch, so the signature would not count",
                "Use a key that was made without `-O no-touch-required`.",
            )
        # It may name a certificate of the key, and the policy lists the key itself.
        signature = made._replace(key=key.blob).armoured()
        if not key.verifies(signature, message):
            raise WfgovError(
                f"{program} did not sign with this key in the namespace {sshsig.NAMESPACE}",
                "Give another key with --key.",
            )
        return signature

    @screen.lent()
    def _run(
        self, program: str, arguments: Sequence[str], folder: str, more: Mapping[str, str] = {}
    ) -> str:
        """Run it in an empty folder, so that no relative path leads into the repository."""
        places = (x for x in os.get_exec_path() if os.path.isabs(x))
        path = os.pathsep.join(x for x in places if not self._is_in_work_tree(Path(x)))
        if self._git and os.path.dirname(program):
            program = str(self._git.root / program)
        found = shutil.which(program, path=path)
        if found is None:
            advice = "Install it, or give another key with --key."
            raise WfgovError(f"{program} is not installed, and this key needs it", advice)
        self._refuse_the_repositorys(found)
        done = subprocess.run(
            [os.path.abspath(found), *arguments],
            cwd=folder,
            env={**os.environ, "PATH": path, **more},
            # It asks for a PIN itself.
            stdin=None if sys.stdin and sys.stdin.isatty() else subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
        if done.returncode:
            said = "; ".join(done.stderr.strip().splitlines()[-2:]) or f"status {done.returncode}"
            advice = "Check that the key is plugged in or unlocked, or give another with --key."
            raise WfgovError(f"{program} failed: {said}", advice)
        return done.stdout

    def _refuse_the_repositorys(self, file: str) -> None:
        if self._is_in_work_tree(Path(file)):
            raise WfgovError(
                f"{file} is in the repository, so a change could edit it, and it is not run",
                "Name a copy outside the repository in git's configuration.",
            )

    def _is_in_work_tree(self, path: Path) -> bool:
        spellings = Path(os.path.abspath(path)), Path(os.path.realpath(path))
        return any(
            x.is_relative_to(root) and not x.is_relative_to(root / ".git")
            for root in self._work_trees
            for x in spellings
        )

    @cached_property
    def _work_trees(self) -> list[Path]:
        """This one and the main one. A home folder under git is its owner's, not a project's."""
        if self._git is None:
            return []
        root = self._git.root
        shared = (root / (self._git.answer("rev-parse", "--git-common-dir") or ".git")).resolve()
        roots = [root.resolve(), *([shared.parent] if shared.name == ".git" else [])]
        return [x for x in roots if str(x) != os.path.realpath(os.path.expanduser("~"))]


def _answering(passphrase: str | None, folder: str) -> dict[str, str]:
    """The variables by which ssh-keygen gets a passphrase without asking for it again."""
    if passphrase is None:
        return {}
    script = Path(folder, "askpass")
    script.write_text(_ASKPASS)
    script.chmod(0o700)
    return {
        "SSH_ASKPASS": str(script),
        "SSH_ASKPASS_REQUIRE": "force",
        "WFGOV_KEY_PASSPHRASE": passphrase,
    }
