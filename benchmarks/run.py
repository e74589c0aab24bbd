#!/usr/bin/env python3
"""Times wfgov's commands as whole processes, on the scripts under a folder.

Usage: run.py FOLDER [rhai|js]

Times are CPU milliseconds, with git's, as the median of several runs.
"""

import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric import ec, ed25519
from cryptography.hazmat.primitives.hashes import SHA256

from wfgov.attest.keys import public_key
from wfgov.hosts.grok.script import LIMITS
from wfgov.lang.rhai.parser import parse
from wfgov.lang.source import ParseError

WFGOV = str(Path(sys.executable).with_name("wfgov"))
HOOKED = 50
_PLACES = {".rhai": ".grok/workflows", ".js": ".claude/workflows"}


def in_process(work: Callable[[], object], runs: int) -> float:
    def once() -> float:
        start = time.process_time()
        work()
        return (time.process_time() - start) * 1000

    return statistics.median(once() for _ in range(runs))


class Project:
    def __init__(self, scratch: Path) -> None:
        self.root, self.cache = scratch / "project", scratch / "cache"
        self.root.mkdir()
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(scratch),
            "XDG_CACHE_HOME": str(self.cache),
        }
        self.environment["GROK_FOLDER_TRUST"] = "0"
        self.run("git", "init", "--quiet")

    def run(self, *command: str | Path) -> str:
        done = subprocess.run(
            command, cwd=self.root, env=self.environment, capture_output=True, text=True
        )
        return done.stdout

    def commit(self) -> None:
        self.run("git", "add", "--all")
        self.run(
            "git", "-c", "user.name=A", "-c", "user.email=a@example.com", "commit", "-m", "Add"
        )

    def time(
        self, *command: str | Path, before: Callable[[], object] = int, runs: int = 15
    ) -> float:
        def spent() -> float:
            usage = resource.getrusage(resource.RUSAGE_CHILDREN)
            return (usage.ru_utime + usage.ru_stime) * 1000

        def once() -> float:
            before()
            start = spent()
            self.run(*command)
            return spent() - start

        return statistics.median(once() for _ in range(runs))

    def forget(self) -> None:
        shutil.rmtree(self.cache, ignore_errors=True)


def parts(scripts: list[Path]) -> None:
    texts = [script.read_text() for script in scripts]

    def parse_all() -> None:
        for text in texts:
            with suppress(ParseError):
                parse(text, LIMITS)

    size = sum(script.stat().st_size for script in scripts) / 1e6
    print(
        f"{len(scripts)} scripts, {size:.2f} MB; the parser reads "
        f"{size / in_process(parse_all, 5) * 1000:.1f} MB/s"
    )
    edwards, nist = ed25519.Ed25519PrivateKey.generate(), ec.generate_private_key(ec.SECP256R1())
    message = bytes(2000)
    for private, signature in (
        (edwards, edwards.sign(message)),
        (nist, nist.sign(message, ec.ECDSA(SHA256()))),
    ):
        key = public_key(private.public_key())
        cost = in_process(
            lambda key=key, signature=signature: key.verifies(signature, message), 500
        )
        print(f"one {key.algorithm} signature takes {cost:.3f} ms to verify")


def commands(scripts: list[Path], project: Project) -> None:
    bare = project.time(sys.executable, "-c", "pass")

    def report(what: str, milliseconds: float) -> None:
        print(f"{milliseconds:7.0f} ms {milliseconds / bare:6.1f} starts  {what}")

    report("a bare Python start", bare)
    report(
        "show, every script, empty cache",
        project.time(WFGOV, "show", *scripts, before=project.forget, runs=3),
    )
    place = _PLACES[scripts[0].suffix]
    folder = project.root / place
    folder.mkdir(parents=True)
    placed = [x for x in scripts if x.parent.match(place)]
    for script in placed[:: max(1, len(placed) // HOOKED)][:HOOKED]:
        shutil.copy(script, folder)
    project.run(WFGOV, "init", "--yes")
    project.commit()
    what = f"{len(os.listdir(folder))} approved workflows"
    report(f"check --staged, {what}", project.time(WFGOV, "check", "--staged"))
    for command in ("check", "verify", "list", "diff", "hash"):
        report(f"{command}, {what}", project.time(WFGOV, command))
    report(
        f"check, {what}, empty cache", project.time(WFGOV, "check", before=project.forget, runs=3)
    )
    edited = sorted(folder.iterdir(), key=lambda x: x.stat().st_size)[HOOKED // 2]

    def edit() -> None:
        edited.write_text(f"{edited.read_text()}\n// Again\n")
        project.run("git", "add", "--all")

    report(
        "check --staged, one of them edited", project.time(WFGOV, "check", "--staged", before=edit)
    )


def main() -> None:
    folder, kind = [*sys.argv[1:], "rhai"][:2]
    scripts = sorted(Path(folder).resolve().rglob(f"*.{kind}"))
    if kind == "rhai":
        parts(scripts)
    with tempfile.TemporaryDirectory() as scratch:
        commands(scripts, Project(Path(scratch)))


if __name__ == "__main__":
    main()
