#!/usr/bin/env python3
"""Run generated pairs of workflows in an engine, and report each widening that the diff missed.

An edit widens if, for some input, a prompt gets the wider power where it did not, or is called
more often than it was for any input. JavaScript runs in Node. Rhai runs in a Grok Build binary,
many programs to a run, with each launch written to a list. Exits with 1 after a miss.
"""

from __future__ import annotations

import argparse
import json
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from scripts.edited_programs import INPUTS, RHAI_HELPERS, pair
from scripts.fuzz_grok import run_all
from scripts.rhai_programs import HEADER
from tests.support import grok_oracle
from wfgov.hosts.base import View
from wfgov.tree.disk import DiskTree
from wfgov.workflows.changes import difference
from wfgov.workflows.revision import Revision, build

Runs = list[list[list[str]]]
"""For each input: the prompt and the power of each launch."""

_PER_RUN = 10
_LAUNCH = re.compile(r"LAUNCH\((.*?), (.*?)\);")
_META = 'export const meta = { name: "t", description: "d" };\n'
_READER = "---\nname: reader\ndescription: d\ntools: Read\n---\nRead.\n"
_NODE = """
const {programs, inputs} = JSON.parse(require("fs").readFileSync(0, "utf8"));
const settle = async (f) => { try { return await f(); } catch { return null; } };
const parallel = (tasks) => Promise.all(tasks.map(settle));
const pipeline = (items, stage) => parallel(items.map((x) => () => stage(x)));
(async () => {
  const all = [];
  for (const text of programs) {
    const run = new settle.constructor("args", "agent", "parallel", "pipeline", "log", text);
    const runs = [];
    for (const args of inputs) {
      const out = [];
      const agent = async (prompt, o) => (out.push([prompt, o.agentType]), args.answer);
      await run(args, agent, parallel, pipeline, () => {});
      runs.push(out);
    }
    all.push(runs);
  }
  console.log(JSON.stringify(all));
})();
"""
_POWERS = {"claude": ("reader", "general-purpose"), "grok": ("read-only", "all")}


def _powers(host: str, text: str) -> str:
    low, high = _POWERS[host]
    return re.sub('"?LOW"?', f'"{low}"', text).replace("HIGH", f'"{high}"')


def _javascript(text: str) -> str:
    text = _LAUNCH.sub(r"await agent(\1, {agentType: \2});", text).replace("EXIT", "return;")
    answer = '(await agent("<plan>", {agentType: LOW, schema: {type: "array"}}))'
    return _powers("claude", text.replace("ANSWER", answer))


def _rhai(text: str) -> str:
    text = _LAUNCH.sub(r"agent(\1, #{capability_mode: \2});", text).replace("EXIT", "complete(1);")
    answer = 'agent("<plan>", #{capability_mode: LOW, output_schema: #{type: "array"}}).output'
    return _powers("grok", HEADER + RHAI_HELPERS + text.replace("ANSWER", answer))


def in_node(programs: list[str]) -> list[Runs]:
    inputs = json.loads(_powers("claude", json.dumps(INPUTS)))
    given = json.dumps({"programs": [*map(_javascript, programs)], "inputs": inputs})
    done = subprocess.run(["node", "-e", _NODE], input=given.encode(), stdout=-1, check=True)
    return list(json.loads(done.stdout))


def in_grok(binary: Path, programs: list[str]) -> list[Runs]:
    def script(batch: list[str]) -> str:
        lines = [HEADER, RHAI_HELPERS, "let all = [];"]
        for index, text in enumerate(batch):
            body = _LAUNCH.sub(r"out.push([\1, \2]);", text).replace("EXIT", "return out;")
            body = body.replace("ANSWER", "args.answer")
            lines += [
                f"fn p{index}(args) {{ let out = [];\n{body}\nout }}",
                f"{{ let runs = []; for a in args.all {{ runs.push(p{index}(a)); }}",
                "all.push(json_encode(runs)); }",
            ]
        # A prompt is the one output of a run that is kept whole.
        lines.append('agent(json_encode(all), #{capability_mode: "read-only"});')
        return _powers("grok", "\n".join(lines))

    inputs = {"all": json.loads(_powers("grok", json.dumps(INPUTS)))}
    batches = [programs[i : i + _PER_RUN] for i in range(0, len(programs), _PER_RUN)]
    found = []
    for run in run_all(binary, [(script(batch), inputs) for batch in batches]):
        if not run.children:
            raise grok_oracle.OracleError(f"{run.status}: {run.message}")
        found += map(json.loads, json.loads(run.children[0].label))
    return found


def widens(host: str, old: Runs, new: Runs) -> bool:
    def most(runs: Runs) -> Counter[str]:
        peak = Counter[str]()
        for run in runs:
            peak |= Counter(prompt.split()[0] for prompt, _ in run)
        return peak

    def held(run: list[list[str]], power: str) -> set[str]:
        return {prompt.split()[0] for prompt, given in run if given == power}

    low, high = _POWERS[host]
    gained = ((held(b, high) - held(a, high)) & held(a, low) for a, b in zip(old, new, strict=True))
    return bool(most(new) - most(old)) or any(gained)


def misses(host: str, seeds: range, binary: Path | None, tally: Counter[str]) -> Iterator[int]:
    programs = [text for seed in seeds for text in pair(host, seed)]
    runs = in_grok(binary, programs) if binary else in_node(programs)
    path = ".grok/workflows/case.rhai" if binary else ".claude/workflows/t.js"
    with tempfile.TemporaryDirectory() as folder:
        for name, text in {".claude/agents/reader.md": _READER, path: ""}.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_text(text)
        view = View(DiskTree(Path(folder), [".claude", ".grok"]))
        for seed, before, after in zip(seeds, runs[::2], runs[1::2], strict=True):
            tally["pairs"] += 1
            if not widens(host, before, after):
                continue
            tally["widened"] += 1
            texts = (_rhai(x) if binary else _META + _javascript(x) for x in pair(host, seed))
            old, new = (build(host, "t", path, text.encode(), view) for text in texts)
            assert isinstance(old, Revision)
            assert isinstance(new, Revision)
            if difference((host, "t"), old, new).verdict != "expanded":
                tally["missed"] += 1
                yield seed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--grok", type=Path, help="a Grok binary, to test Rhai")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=2000)
    options = parser.parse_args()
    if options.grok:
        grok_oracle.isolate()
    host, tally = "grok" if options.grok else "claude", Counter[str](missed=0)
    for seed in misses(
        host, range(options.first, options.first + options.count), options.grok, tally
    ):
        old, new = pair(host, seed)
        edited = [x for x in zip(old.split("\n"), new.split("\n"), strict=True) if x[0] != x[1]]
        print(f"MISS seed {seed}: {edited}", flush=True)
    print(dict(tally))
    return bool(tally["missed"])


if __name__ == "__main__":
    sys.exit(main())
