"""Keys and an agent from the real OpenSSH, whose software token stands in for a security key."""

import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.scenario import peer


def software_token():
    """sk-dummy.so, which .ci/run takes from Debian's openssh-tests."""
    path = Path(sys.prefix, "peers/openssh/sk-dummy.so").resolve()
    if not path.exists() and not os.environ.get("WFGOV_TEST_ALL_PEERS"):
        pytest.skip("sk-dummy.so is not installed")
    return str(path)


def ssh_key(repo, kind="ed25519", passphrase="", name="key"):
    """`kind` is a type, and any further options of ssh-keygen."""
    path = repo.home / name
    path.parent.mkdir(exist_ok=True)
    if "-sk" in kind:
        repo.env["SSH_SK_PROVIDER"] = software_token()
    made = repo.run(peer("ssh-keygen"), "-q", "-t", *kind.split(), "-N", passphrase, "-f", path)
    assert made.code == 0, made
    return path


@contextmanager
def running_agent(repo, folder, *options):
    """Gives a function that adds a key to it."""
    command = [peer("ssh-agent"), "-D", "-a", folder / "s", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        repo.env["SSH_AUTH_SOCK"] = str(folder / "s")
        try:
            yield lambda key: repo.run(peer("ssh-add"), key)
        finally:
            process.terminate()
