"""Runs whole processes in throw-away projects, and lays their costs out as rows."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from cryptography.hazmat.primitives import serialization as form
from cryptography.hazmat.primitives.asymmetric import ed25519

Command = Sequence[str | Path]

WFGOV = str(Path(sys.executable).with_name("wfgov"))
HEADING = "| Work | CPU ms | Wall ms | Peak MiB | Ratio | Limit |\n|---|--:|--:|--:|---|---|"
FAILED = "**failed**"
OFFLINE = ("unshare", "-n" if os.geteuid() == 0 else "-rn")
# A child's peak memory starts at its parent's, so a small process starts what is measured.
_TIMER = """
import json, os, sys, time
cpu, peak, statuses, start = 0, 0, [], time.perf_counter()
for command in json.load(open(sys.argv[1])):
    quiet = [(os.POSIX_SPAWN_OPEN, 1, "../output", os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)]
    child = os.posix_spawnp(command[0], command, os.environ, file_actions=quiet)
    _, status, used = os.wait4(child, 0)
    cpu, peak = cpu + used.ru_utime + used.ru_stime, max(peak, used.ru_maxrss)
    statuses.append(os.waitstatus_to_exitcode(status))
unit = 1 << (20 if sys.platform == "darwin" else 10)
print(json.dumps([statuses, cpu * 1000, (time.perf_counter() - start) * 1000, peak / unit]))
"""


class RunError(Exception):
    """A command did not end as it should, so its time means nothing."""


class Cost(NamedTuple):
    cpu: float
    wall: float
    memory: float
    """Of the largest process."""
    starts: float
    """The CPU time, in bare Python starts that were timed between the runs."""


class Row(NamedTuple):
    work: str
    cost: Cost | None = None
    ratio: str = ""
    limit: str = ""
    missed: bool = False

    def __str__(self) -> str:
        figures = [f"{x:,.0f}" for x in self.cost[:3]] if self.cost else [""] * 3
        limit = f"{self.limit}: {'**missed**' if self.missed else 'met'}" if self.limit else ""
        return f"| {' | '.join([self.work, *figures, self.ratio, limit])} |"


def skipped(work: str, why: str) -> Row:
    return Row(work, ratio=f"skipped: {why}")


def guarded(work: str, rows: Iterable[Row]) -> Iterator[Row]:
    """A failure becomes a row, so that a long run goes on."""
    try:
        yield from rows
    except Exception:
        traceback.print_exc()
        yield Row(f"The rest of {work}", ratio=FAILED)


def in_starts(work: str, cost: Cost, most: int | None = None) -> Row:
    limit = f"{most} starts" if most else ""
    return Row(work, cost, f"{cost.starts:.1f} starts", limit, bool(most and cost.starts > most))


def grown(work: str, small: Cost, large: Cost) -> Row:
    ratio = large.cpu / small.cpu
    return Row(work, large, f"{ratio:.1f}x a tenth of the input", "12x", ratio > 12)


def faster(work: str, ours: Cost, theirs: Cost, peer: str, least: int = 0) -> Row:
    ratio, limit = theirs.cpu / ours.cpu, f"{least}x" if least else ""
    return Row(work, ours, f"{ratio:.1f}x as fast as {peer}", limit, ratio < least)


def in_turns(*timings: Callable[[], Cost], rounds: int = 3) -> list[Cost]:
    """So that a busy moment weighs on all alike."""
    found = zip(*([timing() for timing in timings] for _ in range(rounds)), strict=True)
    return [Cost(*map(statistics.median, zip(*costs, strict=True))) for costs in found]


def lacking(peer: str) -> str | None:
    """Why a peer cannot be run. Peers call public hosts, so none runs with a network."""
    if not shutil.which(peer):
        return f"{peer} is not on PATH"
    if not shutil.which("unshare") or subprocess.run([*OFFLINE, "true"]).returncode:
        return f"{peer} needs a network namespace"
    return None


class Project:
    """A git repository, with a home, a cache and a key of its own."""

    scratch: Path

    def __init__(self) -> None:
        self.home = Path(tempfile.mkdtemp(dir=self.scratch))
        self.root, self.key = self.home / "project", self.home / "key"
        self.root.mkdir()
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.home),
            "XDG_CACHE_HOME": str(self.home / "cache"),
            "WFGOV_KEY": str(self.key),
        }
        self.private = ed25519.Ed25519PrivateKey.generate()
        self.key.write_bytes(
            self.private.private_bytes(
                form.Encoding.PEM, form.PrivateFormat.OpenSSH, form.NoEncryption()
            )
        )
        self.public = self.private.public_key().public_bytes(
            form.Encoding.OpenSSH, form.PublicFormat.OpenSSH
        )
        self.write("../.gitconfig", "[user]\nname = Ana\nemail = ana@example.com\n[gc]\nauto = 0\n")
        trusted = f"[folders.{json.dumps(str(self.root))}]\ntrusted = true\n"
        self.write("../.grok/trusted_folders.toml", trusted)
        self.run("git", "init", "--quiet", "--initial-branch=main")

    def write(self, path: str, content: str | bytes) -> None:
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)

    def run(self, *command: str | Path, feed: bytes = b"", statuses: Sequence[int] = (0,)) -> str:
        return self.run_raw(*command, feed=feed, statuses=statuses).decode(errors="replace")

    def run_raw(
        self, *command: str | Path, feed: bytes = b"", statuses: Sequence[int] = (0,)
    ) -> bytes:
        done = subprocess.run(
            command, cwd=self.root, env=self.environment, input=feed, capture_output=True
        )
        if done.returncode not in statuses:
            raise RunError(f"{command[:3]} failed:\n{done.stderr.decode()[-2000:]}")
        return done.stdout

    def commit(self) -> None:
        self.run("git", "add", "--all")
        self.run("git", "commit", "--quiet", "--no-verify", "--allow-empty", "--message", "Change")

    def adopt(self) -> None:
        self.run(WFGOV, "init", "--yes")
        self.commit()

    def forget(self) -> None:
        shutil.rmtree(self.home / "cache", ignore_errors=True)

    @property
    def output(self) -> str:
        """What the last timed command printed."""
        return (self.home / "output").read_text()

    def expect(self, words: str) -> None:
        """Fail unless the last timed command printed this."""
        if words not in self.output:
            raise RunError(f"{words} is not in:\n{self.output[-2000:]}")

    def cold(self, command: Command, statuses: Sequence[int] = (0,)) -> Cost:
        """Of one run with an empty cache."""
        return self.time(command, runs=1, before=self.forget, statuses=statuses)

    def peer(self, *commands: Command) -> Cost:
        """Of one run of another tool, with no network, and no variable but PATH and HOME."""
        kept = (f"{x}={self.environment[x]}" for x in ("PATH", "HOME"))
        return self.time(*commands, runs=1, prefix=(*OFFLINE, "env", "-i", *kept), is_warm=True)

    def time(
        self,
        *commands: Command,
        runs: int = 3,
        before: Callable[[], object] | None = None,
        feed: bytes = b"",
        statuses: Sequence[int] = (0,),
        prefix: Command = (),
        is_warm: bool = False,
    ) -> Cost:
        """Of the commands together. With nothing to do `before`, one more run may warm up."""

        def once(*commands: Command, statuses: Sequence[int] = statuses) -> list[float]:
            self.write("../commands", json.dumps(commands, default=str))
            timer = *prefix, sys.executable, "-S", "-c", _TIMER, "../commands"
            ended, *figures = json.loads(self.run(*timer, feed=feed))
            if not {*ended} <= {*statuses}:
                raise RunError(f"{commands[0][:3]} ended with {ended}:\n{self.output[-2000:]}")
            return figures

        if before is None and not is_warm:
            once(*commands)
        found = []
        for _ in range(runs):
            if before:
                before()
            bare = once([sys.executable, "-c", "pass"], statuses=(0,))[0]
            found.append((*once(*commands), bare))
        cpu, wall, memory, bare = map(statistics.median, zip(*found, strict=True))
        return Cost(cpu, wall, memory, cpu / bare)
