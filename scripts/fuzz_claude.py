#!/usr/bin/env python3
"""Run generated JavaScript workflows in Node, and report the calls that the analysis missed.

Every call must be covered by a step's options, within the bounds. Exits with 1 otherwise.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from unittest.mock import patch

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from scripts.javascript_programs import program
from wfgov.hosts.base import Fault
from wfgov.hosts.claude.facts import DEFAULT_TYPE
from wfgov.hosts.claude.script import read_script
from wfgov.hosts.scripts.facts import Facts
from wfgov.model.permissions import exceeds, total

Runs = list[dict[str, Any]]
_PER_PROCESS = 200
_NO_NAME = "(not a string)"
_TRACER = Path(__file__).resolve().parents[1] / "tests/support/claude_trace.mjs"


def trace(sources: Sequence[str], node: str = "node") -> list[Runs]:
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{index}.js") for index in range(len(sources))]
        for file, source in zip(files, sources, strict=True):
            file.write_text(source, "utf-8")
        command = [node, str(_TRACER), *map(str, files)]
        # The tracer exits as soon as it has printed, which would cut a pipe short.
        with tempfile.TemporaryFile() as output:
            subprocess.run(command, stdout=output, check=True)
            output.seek(0)
            return [json.loads(line)["runs"] for line in output]


def interpreted(source: str) -> Facts | Fault:
    """Without the grants for unreached code, which would hide the interpreter's faults."""
    with patch("wfgov.hosts.claude.script.unvisited", return_value=()):
        return read_script(source.encode())


def misses(facts: Facts | Fault, runs: Runs) -> Iterator[str]:
    if isinstance(facts, Fault):
        if any(run["calls"] for run in runs):
            yield f"it runs, but {facts.reason}"
        return
    launches = [pair for step in facts.steps for pair in step.launches.items()]
    for run in runs:
        calls = Counter(
            (str(x["agentType"] or DEFAULT_TYPE), x["isolation"] == "worktree")
            for x in run["calls"]
        )
        if exceeds(calls.total(), facts.max_calls):
            yield f"{calls.total()} calls, but a bound of {facts.max_calls}"
        for (name, isolated), count in calls.items():
            if name == _NO_NAME:
                continue  # The host refuses it.
            bound = total(
                most
                for launch, (_, most) in launches
                if any(x.type in (None, name) and x.isolated <= isolated for x in launch.agents)
            )
            if exceeds(count, bound):
                yield f"{count} calls of {name}, isolated: {isolated}, but a bound of {bound}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=5000)
    parser.add_argument("--edges", action="store_true", help="also use what no model takes")
    options = parser.parse_args()
    seeds, seen = range(options.first, options.first + options.count), Counter[str]()
    for start in range(0, len(seeds), _PER_PROCESS):
        batch = seeds[start : start + _PER_PROCESS]
        sources = [program(seed, options.edges) for seed in batch]
        for seed, source, runs in zip(batch, sources, trace(sources), strict=True):
            facts = interpreted(source)
            seen["calls"] += sum(len(run["calls"]) for run in runs)
            seen["unloadable"] += isinstance(facts, Fault)
            seen["exact"] += isinstance(facts, Facts) and not any(x.inexact for x in facts.steps)
            if miss := next(misses(facts, runs), None):
                seen["missed"] += 1
                print(f"seed {seed}: {miss}", flush=True)
    print(f"{len(seeds)} programs: {dict(seen)}")
    return bool(seen["missed"])


if __name__ == "__main__":
    sys.exit(main())
