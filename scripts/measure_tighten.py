#!/usr/bin/env python3
"""Measures `tighten --to read-only --write` on other people's workflows.

Usage: measure_tighten.py FOLDER [--host HOST]... [--grok BINARY]

Each sub-folder of FOLDER is one project, and is left alone. Every exact workflow that can run
commands is tightened in a copy. With a Grok binary, each Rhai script is run before and after with a
mock model and no network. Each Claude Code script is run in Node, against stand-ins and with no
network. It exits 1 if a refused workflow was touched, or if a run differs.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from tests.support import grok_oracle
from tests.support.scenario import offline, peer

Files = dict[str, bytes]
Comparer = Callable[[Any, Files, Files], Iterator[str]]
"""Runs a workflow before and after, and gives what to count. A fault starts with FAULT."""

FAULT = "FAULT: "
_CHANGING_TOOLS = {"run_terminal_command", "monitor", "write", "search_replace", "use_tool"}
_OF_ONE_RUN = re.compile(r'[0-9a-f-]{32,}|duration_ms\\*":\s*\d+')
"""The ids of folders and agents, and the time that an answer took, which scripts pass on."""


def files_in(root: Path) -> Files:
    found = (x for x in root.rglob("*") if x.is_file() and ".git" not in x.relative_to(root).parts)
    return {x.relative_to(root).as_posix(): x.read_bytes() for x in found}


def in_grok(binary: Path) -> Comparer:
    def run(workflow: Any, files: Files, args: Any) -> Any:
        own = {path: data for path, data in files.items() if "/agents/" in path}
        case = {
            "files": [{"path": f"project/{x}", "text": data.decode()} for x, data in own.items()],
            "script": files[workflow["path"]].decode(),
            "name": workflow["name"],
            "args": args,
            "fill": True,
        }
        return grok_oracle.run_workflow(binary, case)

    def told(result: Any) -> list[str]:
        return sorted(_OF_ONE_RUN.sub("", x["prompt"]) for x in result["children"])

    def compare(workflow: Any, before: Files, after: Files) -> Iterator[str]:
        names = re.findall(r"\bargs\??\.(\w+)", before[workflow["path"]].decode())
        # Many scripts stop at once without their arguments, and others on one of the wrong type.
        for args in (None, dict.fromkeys(names, "x"), dict.fromkeys(names, 1)):
            if (old := run(workflow, before, args))["children"]:
                break
        new = run(workflow, after, args)
        if (old["status"], told(old)) != (new["status"], told(new)):
            yield f"{FAULT}it runs differently"
        elif old["status"] == "not_started":
            yield "did not load, before or after"
        else:
            yield "load, and launch the same prompts" if told(new) else "load, and launch nothing"
        for child in new["children"]:
            can_change = _CHANGING_TOOLS & set(child["tools"] or ())
            yield f"{FAULT}an agent can change files" if can_change else "agents, all read-only"

    return compare


def in_node(workflow: Any, before: Files, after: Files) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        trace = shutil.copy(Path(grok_oracle.__file__).with_name("claude_trace.mjs"), folder)
        scripts = [Path(folder, "before.js"), Path(folder, "after.js")]
        for script, files in zip(scripts, (before, after), strict=True):
            # The trace would take such a comment for the arguments to run it with.
            script.write_bytes(re.sub(rb"(?m)^// args: ", b"//  args: ", files[workflow["path"]]))
        node = [peer("node"), "--experimental-permission", f"--allow-fs-read={folder}"]
        # The trace exits at once, which would cut a pipe's content short.
        with Path(folder, "runs").open("w+") as output:
            command = [*offline(), *node, "--no-warnings", trace, *scripts]
            subprocess.run(command, env={}, stdout=output, check=True)
            output.seek(0)
            old, new = (json.loads(line)["runs"] for line in output)

    def asked(run: Any) -> Any:
        return run["error"], run["prompts"], [(x["model"], x["isolation"]) for x in run["calls"]]

    calls = [call for run in new for call in run["calls"]]
    if [*map(asked, old)] != [*map(asked, new)]:
        yield f"{FAULT}it runs differently"
    else:
        yield "load, and launch the same prompts" if calls else "load, and launch nothing"
    definitions = b"".join(data for path, data in after.items() if "/agents/" in path).decode()
    tools = dict(re.findall(r"(?m)^name: (.*)\n(?:\w.*\n)*?tools: (.*)", definitions))
    for call in calls:
        can_change = re.search(r"Bash|Write|Edit|\*", tools.get(call["agentType"], "*"))
        yield f"{FAULT}an agent can change files" if can_change else "agents, all read-only"


def measure(
    project: Path, scratch: Path, hosts: list[str], comparers: dict[str, Comparer]
) -> Iterator[tuple[Any, str]]:
    """Each workflow with each thing to count of it."""
    root = shutil.copytree(project, scratch / project.name, symlinks=True)
    for script in list(root.rglob("*.rhai")):
        (root / ".grok/workflows").mkdir(parents=True, exist_ok=True)
        script.rename(root / ".grok/workflows" / script.name)
    environment = {"PATH": os.environ["PATH"], "HOME": str(scratch)}

    def run(*command: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(command, cwd=root, env=environment, capture_output=True, text=True)

    def wfgov(*args: str) -> subprocess.CompletedProcess[str]:
        return run(sys.executable, "-m", "wfgov", *args, "--format", "json")

    run("git", "init", "--quiet")
    run("git", "add", "--all", "--force")
    paths = [x["path"] for x in json.loads(wfgov("hash").stdout)["workflows"] if x["host"] in hosts]
    if "taskflow" in hosts:
        # Taskflow runs a flow from any path, and projects keep some as examples.
        paths += (x for x, data in files_in(root).items() if _is_example(x, data))
    if "claude" in hosts:
        # Claude Code runs a script from any path too.
        loose = [x for x, data in files_in(root).items() if _is_script(x, data) and x not in paths]
        paths += (x for x in loose if not wfgov("show", x).returncode)
    before = files_in(root)
    for workflow in json.loads(wfgov("show", *paths).stdout)["workflows"] if paths else ():
        held = workflow["permissions"]
        if not (held["exact"] and "execute" in held["capabilities"]):
            continue
        yield workflow, "are exact, and can run commands"
        done = wfgov("tighten", workflow["path"], "--to", "read-only", "--write")
        after = files_in(root)
        if done.returncode:
            print(project.name, done.stderr.partition("\n")[0], flush=True)
            yield workflow, "refused" if after == before else f"{FAULT}refused, and touched"
        else:
            (shown,) = json.loads(wfgov("show", workflow["path"]).stdout)["workflows"]
            can_write = "write" in shown["permissions"]["capabilities"]
            yield workflow, f"{FAULT}it can still write" if can_write else "tightened"
            if compare := comparers.get(workflow["host"]):
                yield from ((workflow, x) for x in compare(workflow, before, after))
        run("git", "clean", "--force", "-dx")
        run("git", "checkout", "--", ".")
        before = files_in(root)


def _is_example(path: str, content: bytes) -> bool:
    return path.startswith("examples/") and path.endswith(".json") and b'"phases"' in content


def _is_script(path: str, content: bytes) -> bool:
    return path.endswith(".js") and b"export const meta" in content


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--host", action="append")
    parser.add_argument("--grok", type=Path)
    options = parser.parse_args()
    comparers: dict[str, Comparer] = {"claude": in_node}
    if options.grok:
        grok_oracle.isolate()
        comparers["grok"] = in_grok(options.grok)
    hosts = options.host or ["grok", "claude", "taskflow"]
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    with tempfile.TemporaryDirectory() as scratch:
        for project in sorted(x for x in options.folder.iterdir() if x.is_dir()):
            for workflow, outcome in measure(project, Path(scratch), hosts, comparers):
                counts[workflow["host"]][outcome] += 1
                if outcome.startswith(FAULT):
                    print(project.name, workflow["path"], outcome, flush=True)
    for host, counted in sorted(counts.items()):
        for outcome, count in counted.items():
            print(f"{host}: {count:5} {outcome}")
    return int(any(x.startswith(FAULT) for counted in counts.values() for x in counted))


if __name__ == "__main__":
    sys.exit(main())
