#!/usr/bin/env python3
"""Feed mutated files to one of wfgov's readers, guided by coverage. Needs atheris.

A find is an exception that the reader does not document, or an input that takes 10 s of CPU time
or 1 GiB. The run goes on past it, keeps the smallest input for each place, and exits with 1.
"""

from __future__ import annotations

import argparse
import os
import re
import resource
import signal
import subprocess
import sys
import time
import traceback
from pathlib import Path
from typing import NoReturn

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))

from scripts.fuzz_targets import MAX_LENGTH, TARGETS, Reader, seeds  # noqa: E402

_SECONDS = 10
_RARE_TOKENS = (
    r"9223372036854775807 9007199254740993 4294967296 1e999 0x 0b 1n -0 .5 \ud800 \u{110000} \x00 "
    r'` ${ #{ #" /* */ // => ?. ?? ... ..= ** <<= >>> &a *a !!str <<: --- null NaN [] {} "" '
    "\ufeff \u2028 \u0130 \u00b2 \U0001f600"
).split()


def _reader(target: str) -> Reader:
    """With no cache in between."""
    from wfgov.support import cache

    cache.Cache.remembered = cache.Cache.held = lambda self, kind, content, compute: compute()
    return TARGETS[target].load()


def _dictionary(contents: list[bytes]) -> str:
    """The seeds' signs, and the quoted words of the code, which name what it knows."""
    files = (
        x
        for part in ("hosts", "lang", "attest", "policy")
        for x in (ROOT / "wfgov" / part).rglob("*.py")
    )
    code = b"".join(x.read_bytes() for x in files)
    tokens = set(b" ".join(re.findall(rb'"([\w ]+)"', code)).split())
    tokens |= set(re.findall(rb"[^\w\s]{2,3}", b" ".join(contents)))
    tokens |= {x.encode() for x in _RARE_TOKENS}
    return "".join('"\\x' + token.hex(" ").replace(" ", "\\x") + '"\n' for token in sorted(tokens))


class _SlowError(BaseException):
    pass


def _too_slow(*_: object) -> NoReturn:
    raise _SlowError


class Finds:
    def __init__(self, reader: Reader, folder: Path) -> None:
        self._reader, self._folder = reader, folder
        self._start = time.process_time()
        self.sizes: dict[str, int] = {}
        self.inputs = 0

    def attempt(self, content: bytes) -> None:
        self.inputs += 1
        signal.setitimer(signal.ITIMER_PROF, _SECONDS)
        try:
            self._reader(content)
        except (Exception, _SlowError) as error:
            signal.setitimer(signal.ITIMER_PROF, 0)
            frames = traceback.extract_tb(error.__traceback__)
            last = next((x for x in frames[::-1] if f"{ROOT}/wfgov/" in x.filename), frames[-1])
            name = f"{type(error).__name__.strip('_')}-{Path(last.filename).stem}-{last.lineno}"
            if len(content) < self.sizes.get(name, sys.maxsize):
                self.sizes[name] = len(content)
                (self._folder / name).write_bytes(content)
                (self._folder / f"{name}.txt").write_text(traceback.format_exc(-20))
        signal.setitimer(signal.ITIMER_PROF, 0)

    def report(self) -> None:
        seconds = time.process_time() - self._start
        summary = f"{self.inputs} inputs in {seconds:.0f} s of CPU time, {len(self.sizes)} finds"
        print(summary, *(self._folder / name for name in self.sizes), sep="\n", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument("folder", type=Path, help="for the finds, and the inputs to go on from")
    parser.add_argument(
        "--seconds", type=int, default=600, help="of CPU time; 0 runs each kept input once"
    )
    parser.add_argument("--seeds", type=Path, action="append", default=[], help="more files")
    options = parser.parse_args()
    corpus, found = options.folder / "corpus", options.folder / "finds"
    for folder in (corpus, found):
        folder.mkdir(parents=True, exist_ok=True)
    contents = seeds(options.target, options.seeds)
    for number, content in enumerate(contents):
        (corpus / f"seed-{number}").write_bytes(content)
    signal.signal(signal.SIGPROF, _too_slow)
    resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
    if not options.seconds:
        finds = Finds(_reader(options.target), found)
        for file in (*corpus.iterdir(), *found.iterdir()):
            if file.suffix != ".txt":
                finds.attempt(file.read_bytes())
        finds.report()
        sys.exit(bool(finds.sizes))

    import atheris

    with atheris.instrument_imports(include=["wfgov"]):
        from wfgov.hosts.scripts import reading

        reading.WORK_BUDGET //= 10  # About the time that the whole takes without instruments.
        finds = Finds(_reader(options.target), found)
    deadline = time.process_time() + options.seconds

    def attempt(content: bytes) -> None:
        finds.attempt(content)
        if time.process_time() > deadline:
            finds.report()
            signal.alarm(0)  # libFuzzer's watch for a hang.
            # Instrumented code is several times slower, so the verdict comes from a plain run.
            plain = [sys.executable, __file__, options.target, options.folder, "--seconds=0"]
            os._exit(subprocess.call(plain))

    tokens = options.folder / "tokens"
    tokens.write_text(_dictionary(contents))
    # libFuzzer itself keeps an input that crashes or hangs outside Python, and then stops.
    flags = f"-dict={tokens}", f"-max_len={MAX_LENGTH}", f"-artifact_prefix={found}/"
    atheris.Setup([sys.argv[0], str(corpus), "-timeout=120", *flags], attempt)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
