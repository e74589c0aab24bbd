#!/usr/bin/env python3
"""Measures exactness and noise on other people's workflows, through the command line.

Usage: measure_corpus.py FOLDER [--findings]

Each sub-folder of FOLDER is one project. Its Rhai scripts are moved to where Grok would load
them; then all is approved under the baseline policy, and checked. FOLDER itself is left alone.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any


def measure(project: Path, scratch: Path) -> tuple[list[Any], list[Any]]:
    root = shutil.copytree(project, scratch / project.name, symlinks=True)
    (root / ".grok/workflows").mkdir(parents=True, exist_ok=True)
    for script in list(root.rglob("*.rhai")):
        script.rename(root / ".grok/workflows" / script.name)
    environment = {"PATH": os.environ["PATH"], "HOME": str(scratch)}

    def wfgov(*args: str) -> Any:
        command = [sys.executable, "-m", "wfgov", *args, "--format", "json"]
        return json.loads(
            subprocess.run(command, cwd=root, env=environment, capture_output=True).stdout
        )

    subprocess.run(["git", "init", "--quiet"], cwd=root, check=True)
    wfgov("init", "--yes", "--name", "me")
    loaded = [x["path"] for x in wfgov("hash")["workflows"]]
    return wfgov("show", *loaded)["workflows"] if loaded else [], wfgov("check")["findings"]


def main() -> None:
    workflows, findings = [], []
    with tempfile.TemporaryDirectory() as scratch:
        for project in sorted(x for x in Path(sys.argv[1]).iterdir() if x.is_dir()):
            shown, found = measure(project, Path(scratch))
            names = {x["name"] for x in shown}
            workflows += shown
            findings += [x | {"project": project.name} for x in found if x["workflow"] in names]
    for host in sorted({x["host"] for x in workflows}):
        held = [x["permissions"] for x in workflows if x["host"] == host]
        print(f"{host}: {len(held)} loadable, {sum(x['exact'] for x in held)} exact,", end=" ")
        print(f"{sum(x['max_calls'] is not None for x in held)} with a bound on their calls")
        rules = Counter((x["severity"], x["rule"]) for x in findings if x["host"] == host)
        for (severity, rule), count in sorted(rules.items()):
            print(f"{count:5} {severity} {rule}")
    for x in findings if "--findings" in sys.argv else ():
        print(f"{x['severity']} {x['project']} {x['path']}:{x['line']} {x['message']}")


if __name__ == "__main__":
    main()
