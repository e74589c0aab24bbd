#!/usr/bin/env python3
"""Times `wfgov audit` on a generated history, against `git log --raw` over the same paths.

Usage: audit.py [COMMITS [REVISIONS]]

Times are CPU seconds, with git's. Exits 1 if a repeated audit costs over 5x or 300 MiB.
"""

import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from cryptography.hazmat.primitives import serialization as form
from cryptography.hazmat.primitives.asymmetric import ed25519

from wfgov.attest.signing import load_key
from wfgov.attest.statements import Approval, encode, shown_grants
from wfgov.audit.walk import host_patterns, pathspecs
from wfgov.hosts.base import View
from wfgov.revision import Revision, build
from wfgov.tree.disk import DiskTree

WORKFLOWS = 25


def written(path: str, content: bytes) -> bytes:
    return b"M 100644 inline %b\ndata %d\n%b\n" % (path.encode(), len(content), content)


def history(scratch: Path, commits: int, revisions: int) -> Iterator[bytes]:
    """For git fast-import: 2,000 source files, and a signed approval with every revision."""
    private, chance = ed25519.Ed25519PrivateKey.generate(), random.Random(1)
    secret = private.private_bytes(form.Encoding.PEM, form.PrivateFormat.PKCS8, form.NoEncryption())
    (scratch / "key").write_bytes(secret)
    key = load_key(scratch / "key", input)
    public = private.public_key().public_bytes(form.Encoding.OpenSSH, form.PublicFormat.OpenSSH)
    policy = b'version = 1\nproject = "p"\n[signers.ana]\nadmin = true\nkeys = ["%b"]\n' % public
    every = commits // revisions
    for number in range(commits):
        when = 1_600_000_000 + number * 600
        yield b"commit refs/heads/main\ncommitter A <a@example.com> %d +0000\ndata 0\n" % when
        file = f"src/{chance.randrange(40)}/{chance.randrange(50)}.txt"
        yield written(file, b"%d" % number)
        if number == 0:
            yield written(".wfgov/policy.toml", policy)
        if number % every == 0 and number // every < revisions:
            name, mode = f"w{number // every % WORKFLOWS}", chance.choice(["read-only", "execute"])
            calls = (
                f'agent("Task {number}.{x}", #{{ label: "s{x}", capability_mode: "{mode}" }});\n'
                for x in range(6)
            )
            text = f'let meta = #{{ name: "{name}", description: "d" }};\n{"".join(calls)}'.encode()
            path = f".grok/workflows/{name}.rhai"
            made = build("grok", name, path, text, View(DiskTree(scratch)))
            assert isinstance(made, Revision)
            grants = shown_grants(made.permissions)
            approval = Approval("p", "grok", name, made.digest, grants, (), 6, str(when))
            bundle = key.bundle(encode(made.files, approval))
            yield written(path, text)
            yield written(f".wfgov/attestations/{number}.sigstore.json", bundle)


def cost(command: list[str], root: Path) -> tuple[float, float]:
    """CPU seconds, and the MiB of the largest process."""
    process = subprocess.Popen(command, cwd=root, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> int:
    commits, revisions = map(int, [*sys.argv[1:], *["50000", "500"][len(sys.argv) - 1 :]])
    with tempfile.TemporaryDirectory() as name:
        scratch, root = Path(name), Path(name, "project")
        os.environ["XDG_CACHE_HOME"] = str(scratch / "cache")
        subprocess.run(["git", "init", "--quiet", "--bare", "-b", "main", root], check=True)

        def load(stream: bytes) -> None:
            subprocess.run(["git", "fast-import", "--quiet"], cwd=root, input=stream, check=True)

        def advanced() -> tuple[float, float]:
            commit = b"commit refs/heads/main\ncommitter A <a@example.com> 1700000000 +0000\n"
            load(commit + b"data 0\nfrom refs/heads/main^0\n")
            return cost(audit, root)

        load(b"".join(history(scratch, commits, revisions)))
        output = scratch / "audit.json"
        audit = [sys.executable, "-m", "wfgov", "audit", "--format", "json", "-o", str(output)]
        log = ["git", "log", "--raw", "--", *pathspecs(host_patterns())]
        runs = {
            "git log --raw": [cost(log, root) for _ in range(3)],
            "first audit": [cost(audit, root)],
            "repeated": [cost(audit, root) for _ in range(3)],
            "repeated after a new commit": [advanced() for _ in range(3)],
        }
        found = [x for w in json.loads(output.read_text())["workflows"] for x in w["revisions"]]
        assert [x["approved_by"] for x in found] == [["ana"]] * revisions
    base, missed = statistics.median(x[0] for x in runs["git log --raw"]), False
    for what, costs in runs.items():
        seconds, memory = statistics.median(x[0] for x in costs), max(x[1] for x in costs)
        print(f"{seconds:6.2f} s {seconds / base:5.1f}x {memory:5.0f} MiB  {what}")
        missed |= what.startswith("repeated") and (seconds > 5 * base or memory > 300)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
