#!/usr/bin/env python3
"""Runs other people's workflows with markers, and holds what reaches a prompt against the flows.

Each sub-folder of FOLDER is one project. Each script runs with its truth values true, and then
false. Exits with 1 on a flow that the analysis missed. Linux only: nothing has a network.
"""

from __future__ import annotations

import argparse
import json
import re
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from scripts import fuzz_claude, fuzz_grok, markers
from tests.support import grok_oracle as oracle
from wfgov.hosts.base import Fault
from wfgov.hosts.claude.script import read_script as read_javascript
from wfgov.hosts.grok.script import read_script as read_rhai

_NUMERIC = re.compile(r"max|count|limit|rounds|depth|attempts|cycles|budget|iter|^n$", re.I)
_ARGS_NAME = re.compile(r"\b(?:const|let|var)\s+(\w+)\s*=[^;\n]*\bargs\b")


def guess_args(script: str, flag: bool) -> dict[str, Any]:
    """A marker for each key that the script seems to read, unless it wants a number or a flag."""
    names = "|".join({"args", "input", "opts", "cfg", *_ARGS_NAME.findall(script)})
    keys = {*re.findall(rf"\b(?:{names})\??(?:\.|\[[\"'])(\w+)", script)}
    keys.update(re.findall(r"\(\s*args\s*,\s*[\"'](\w+)", script))
    for pattern in re.findall(rf"\{{([^{{}}]*)\}}\s*=\s*\(?(?:{names})\b", script):
        keys.update(re.findall(r"(?:^|,)\s*(\w+)", pattern))

    def guess(key: str) -> Any:
        if re.search(rf"\b{key}\s*[!=]==?\s*(true|false)|\b{key} = (true|false)", script):
            return flag
        as_list = rf"(\bin|\bof|isArray\()\s*[\w.?]*\b{key}\b\s*[){{]|\b{key}\.(map|join|filter)\("
        if re.search(as_list, script):
            return [markers.OF_ARGS] * 2
        return 2 if _NUMERIC.search(key) else markers.OF_ARGS

    return {key: guess(key) for key in sorted(keys)}


def in_node(project: Path, tally: Counter[str]) -> Iterator[tuple[Path, list[str]]]:
    with tempfile.TemporaryDirectory() as folder:
        root = shutil.copytree(project, Path(folder).resolve() / "project")
        node = ["env", "-i", str(shutil.which("node")), "--no-warnings"]
        node += ["--experimental-permission", f"--allow-fs-read={root}/*"]
        node += [f"--allow-fs-read={fuzz_claude.TRACER}"]
        for file in sorted(root.rglob("*.js")):
            path, script = file.relative_to(root), file.read_bytes().decode()
            given = [markers.OF_ARGS, guess_args(script, True), guess_args(script, False)]
            file.chmod(0o600)
            lines = "".join(f"\n// args: {json.dumps(args)}\n" for args in given)
            # The tracer must not take the script's own comments for such lines.
            file.write_bytes((script.replace("\n// args: ", "\n// args  ") + lines).encode())
            (runs,) = fuzz_claude.traced(node, ["--markers", file])
            found = fuzz_claude.missed_flows(root, path.as_posix(), runs, tally, read_javascript)
            yield project / path, found


def in_grok(
    project: Path, tally: Counter[str], binary: Path, keep: Path
) -> Iterator[tuple[Path, list[str]]]:
    for file in sorted(project.rglob("*.rhai")):
        script = file.read_bytes().decode(errors="replace")
        script = re.sub(
            r'(\bmeta\s*=.*?\bname"?:\s*)"[^"]*"', r'\1"case"', script, count=1, flags=re.S
        )
        facts = read_rhai(script.encode())
        if isinstance(facts, Fault):
            tally["unloadable"] += 1
            continue
        tally["programs"] += 1
        runs = [
            fuzz_grok.marked_run(binary, script, guess_args(script, flag), keep, flag)
            for flag in (True, False)
        ]
        yield file, fuzz_grok.missed_flows(facts, runs, tally)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("--grok", type=Path, help="its binary, to run Rhai in place of JavaScript")
    parser.add_argument("--keep", type=Path, help="a folder that keeps Grok's runs")
    options = parser.parse_args()
    oracle.isolate()
    tally: Counter[str] = Counter(misses=0)
    with tempfile.TemporaryDirectory() as scratch:
        keep = options.keep or Path(scratch)
        for project in sorted(x for x in options.folder.iterdir() if x.is_dir()):
            if options.grok:
                results = in_grok(project, tally, options.grok, keep)
            else:
                results = in_node(project, tally)
            for file, found in results:
                tally["misses"] += len(found)
                for line in found:
                    print(f"MISS {file}: {line}", flush=True)
    print(markers.summary(tally))
    return bool(tally["misses"])


if __name__ == "__main__":
    sys.exit(main())
