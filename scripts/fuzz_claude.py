#!/usr/bin/env python3
"""Run generated JavaScript workflows in Node, and report the calls that the analysis missed.

Every call must be covered by a step's options, within the bounds. Exits with 1 otherwise.
"""

from __future__ import annotations

import argparse
import json
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any
from unittest.mock import patch

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from scripts import markers
from scripts.javascript_flow_programs import project
from scripts.javascript_programs import program
from wfgov.hosts.base import Fault, View
from wfgov.hosts.claude.facts import DEFAULT_TYPE
from wfgov.hosts.claude.grants import analyse
from wfgov.hosts.claude.script import read_script
from wfgov.hosts.scripts.facts import Call, Facts, Step
from wfgov.hosts.scripts.grants import Granter
from wfgov.lang.javascript.parsing import parse
from wfgov.lang.javascript.syntax import descendants
from wfgov.model.permissions import exceeds, total
from wfgov.tree.disk import DiskTree

Runs = list[dict[str, Any]]
Place = tuple[str, int]
_MAIN = ".claude/workflows/w.js"
_PER_PROCESS = 200
_NO_NAME = "(not a string)"
TRACER = Path(__file__).resolve().parents[1] / "tests/support/claude_trace.mjs"


def trace(sources: Sequence[str], node: str = "node") -> list[Runs]:
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{index}.js") for index in range(len(sources))]
        for file, source in zip(files, sources, strict=True):
            file.write_text(source, "utf-8")
        return traced([node], files)


def traced(node: Sequence[str], arguments: Sequence[str | Path]) -> list[Runs]:
    # The tracer exits as soon as it has printed, which would cut a pipe short.
    with tempfile.TemporaryFile() as output:
        subprocess.run([*node, TRACER, *arguments], stdout=output, check=True)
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


class _Places:
    """Names a call by its file and its opening bracket, since V8 and the analysis differ a bit."""

    def __init__(self, root: Path) -> None:
        self.read = cache(lambda file: (root / file).read_bytes())
        self.of_frame = cache(self._of_frame)
        self.functions = cache(self._functions)
        self._root = root

    def _functions(self, file: str) -> set[int]:
        nodes = descendants(parse(self.read(file)).root)
        return {x.start_byte for x in nodes if re.search("function|method_def", x.type)}

    def of(self, file: str, pos: int) -> Place:
        return file, self.read(file).find(b"(", pos)

    def _of_frame(self, path: str, line: int, column: int) -> Place:
        file = Path(path).relative_to(self._root).as_posix()
        *before, own = self.read(file).split(b"\n")[:line]
        start = own.decode().encode("utf-16-le")[: 2 * (column - 1)].decode("utf-16-le")
        return self.of(file, sum(len(x) + 1 for x in before) + len(start.encode()))


def _chains(steps: list[Step], facts: Facts, file: str, places: _Places) -> list[list[Place]]:
    """For each step, its call and those that lead to it, innermost first. Empty if not followed."""
    chains, seen = [], Counter[tuple[str, Call]]()
    for step in steps:
        own, call = step.spot.path or file, step.call
        chain = [places.of(own, x) for x in (call.pos, *reversed(call.context))] if call else []
        if call and step.spot.path:
            # A child's steps are listed once for each call of it, in order.
            callers = [x for x in facts.nested if Path(x.target or "").stem == Path(own).stem]
            chain += [places.of(file, x.call.pos) for x in callers[seen[own, call] :][:1]]
            seen[own, call] += 1
        chains.append(chain)
    return chains


def _steps_of(stack: list[Place], chains: list[list[Place]]) -> list[int]:
    """The steps of this very call whose context is most like the real one."""
    # A recursion keeps the context in which it began.
    inward = list(dict.fromkeys(reversed(stack)))

    def likeness(chain: list[Place]) -> tuple[int, int, bool]:
        real = [x for x in inward if x in chain]
        return len(real) - len(set(chain)), len(real), real == list(dict.fromkeys(chain[::-1]))

    scores = {i: likeness(x) for i, x in enumerate(chains) if x and x[:1] == stack[:1]}
    best = max(scores.values(), default=None)
    own = [i for i, score in scores.items() if score == best]
    unfollowed = [i for i, chain in enumerate(chains) if not chain]
    return own if best and best[0] == 0 else unfollowed + own


def missed_flows(
    root: Path,
    file: str,
    runs: Runs,
    tally: Counter[str],
    read: Callable[[bytes], Facts | Fault] = lambda content: interpreted(content.decode()),
) -> list[str]:
    """The flows that runs with markers show, and the analysis leaves out."""
    places, read = _Places(root), cache(read)
    with patch.object(Granter, "grant", autospec=True, side_effect=Granter.grant) as grant:
        analysis = analyse(View(DiskTree(root)), file, places.read(file), read)
    facts = read(places.read(file))
    if isinstance(analysis, Fault) or isinstance(facts, Fault):
        tally["unloadable"] += 1
        return []
    steps: list[Step] = [x.args[1] for x in grant.call_args_list]
    chains = _chains(steps, facts, file, places)
    # A function that escaped stands for its calls by built-ins, which no stack tells from others.
    escaped = [
        i
        for i, x in enumerate(steps)
        if x.call and not places.functions(x.spot.path or file).isdisjoint(x.call.context[:1])
    ]
    tally["programs"] += 1
    tally["programs followed throughout"] += all(chains)

    def tied(run: dict[str, Any]) -> Iterator[markers.Tied]:
        for number, (call, prompt) in enumerate(zip(run["calls"], run["prompts"], strict=True), 1):
            stack = [places.of_frame(*frame) for frame in call["stack"]]
            own = {*_steps_of(stack, chains), *(i for i in escaped if chains[i][:1] == stack[:1])}
            yield markers.Tied(sorted(own), number, markers.found_in(prompt or ""))

    return markers.misses(analysis.permissions, [[*tied(run)] for run in runs], tally)


def check_flows(
    projects: Mapping[str, Mapping[str, str]], tally: Counter[str], node: str = "node"
) -> Iterator[str]:
    """Each project has its scripts by name, and is started at `w`."""
    with tempfile.TemporaryDirectory() as folder:
        roots = [Path(folder, str(index)).resolve() for index in range(len(projects))]
        for root, scripts in zip(roots, projects.values(), strict=True):
            (root / _MAIN).parent.mkdir(parents=True)
            for name, source in scripts.items():
                (root / _MAIN).with_stem(name).write_text(source, "utf-8")
        traces = traced([node], ["--markers", *(root / _MAIN for root in roots)])
        for title, root, runs in zip(projects, roots, traces, strict=True):
            tally["programs that threw"] += any(run["error"] for run in runs)
            if found := missed_flows(root, _MAIN, runs, tally):
                tally["missed"] += 1
                yield f"{title}: {'; '.join(found)}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=5000)
    parser.add_argument("--edges", action="store_true", help="also use what no model takes")
    parser.add_argument("--flows", action="store_true", help="follow markers into prompts instead")
    options = parser.parse_args()
    seeds, seen = range(options.first, options.first + options.count), Counter[str]()
    for start in range(0, len(seeds), _PER_PROCESS):
        batch = seeds[start : start + _PER_PROCESS]
        if options.flows:
            projects = {f"seed {seed}": project(seed, options.edges) for seed in batch}
            for line in check_flows(projects, seen):
                print(line, flush=True)
            continue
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
