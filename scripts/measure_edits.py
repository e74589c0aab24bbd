#!/usr/bin/env python3
"""Print the verdict on the last few edits of each workflow in some git repositories.

Each line has the verdict, the repository, the commit, the path and the first reason. To compare
two versions of wfgov, run this with each on PYTHONPATH, and give the second run the first one's
output as --against. Scripts are read alone, without the definitions of their agents.
"""

from __future__ import annotations

import argparse
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from wfgov.hosts.base import View
from wfgov.tree.disk import DiskTree
from wfgov.workflows.changes import Difference, difference
from wfgov.workflows.revision import Revision, build

_HOSTS = {".js": "claude", ".mjs": "claude", ".rhai": "grok"}


def _git(repository: Path, *args: str) -> bytes:
    return subprocess.run(["git", "-C", repository, *args], capture_output=True, check=False).stdout


def edits(repository: Path, path: str, most: int, view: View) -> Iterator[tuple[str, Difference]]:
    host = _HOSTS[Path(path).suffix]
    commits = _git(repository, "log", f"-{most + 1}", "--format=%H", "--", path).decode().split()
    read = [build(host, "t", path, _git(repository, "show", f"{x}:{path}"), view) for x in commits]
    for commit, new, old in zip(commits, read, read[1:], strict=False):
        if isinstance(old, Revision) and isinstance(new, Revision):
            yield commit, difference((host, "t"), old, new)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scripts", type=Path, help="a folder with NAME/PATH for each script")
    parser.add_argument("histories", type=Path, help="a folder with a repository at NAME/repo")
    parser.add_argument("--most", type=int, default=5, help="how many edits of each script")
    parser.add_argument("--against", type=Path, help="the output of another run")
    options = parser.parse_args()
    verdicts = {}
    with tempfile.TemporaryDirectory() as empty:
        view = View(DiskTree(Path(empty)))
        for file in sorted(x for x in options.scripts.rglob("*") if x.suffix in _HOSTS):
            name, *rest = file.relative_to(options.scripts).parts
            path = "/".join(rest)
            for commit, found in edits(options.histories / name / "repo", path, options.most, view):
                reasons = (x.message for x in found.changes if x.effect == found.verdict)
                verdicts[name, commit, path] = found.verdict
                print(found.verdict, name, commit, path, ascii(next(reasons, "")), sep="\t")
    if options.against:
        rows = (line.split("\t") for line in options.against.read_text().splitlines())
        now = Counter(verdicts.get(tuple(row[1:4])) for row in rows if row[0] != "expanded")
        print(f"{now['expanded']} of the {now.total()} that were not expanded now are")


if __name__ == "__main__":
    main()
