#!/usr/bin/env python3
"""Replays commits that edit workflows as pull requests, and measures their summaries.

scripts/measure_summaries.py OUT CLONE... [--count 60]

Each summary is written to OUT/CLONE-COMMIT.md. Exits 1 if the part that is not folded has a
median of 1,500 bytes or more, or if a commit gives no summary.
"""

import argparse
import random
import re
import statistics
import subprocess
import sys
from itertools import islice, zip_longest
from pathlib import Path

WORKFLOWS = ":(glob)**/.grok/workflows/*.rhai", ":(glob)**/.claude/workflows/*.js"
LIMIT = 1500
FOLDED = re.compile(r"^<details>(<summary>[^\n]*)$.*?^</details>$", re.M | re.S)


def commits(clone):
    """Those with one parent that edit a workflow, in an order that is random but repeats."""
    command = "git", "log", "--min-parents=1", "--max-parents=1", "--format=%H", "--", *WORKFLOWS
    found = subprocess.check_output(command, cwd=clone, text=True).split()
    random.Random(0).shuffle(found)
    return [(clone, commit) for commit in found]


def summary(clone, commit):
    command = [sys.executable, "-P", "-m", "wfgov", "check", "--format", "markdown"]
    command += ["--base", f"{commit}^", "--head", commit]
    return subprocess.run(command, cwd=clone, stdout=subprocess.PIPE, text=True).stdout


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("clones", type=Path, nargs="+")
    parser.add_argument("--count", type=int, default=60)
    given = parser.parse_args()
    given.out.mkdir(parents=True, exist_ok=True)
    # The clones take turns, so that a busy one does not decide the result.
    turns = (x for turn in zip_longest(*map(commits, given.clones)) for x in turn if x)
    sizes = []
    for clone, commit in islice(turns, given.count):
        text, name = summary(clone, commit), f"{clone.name}-{commit[:12]}.md"
        (given.out / name).write_text(text)
        sizes.append(len(FOLDED.sub(r"\1", text).encode()))
        print(f"{sizes[-1]:6} of {len(text.encode()):6} bytes  {name}", flush=True)
    median = statistics.median(sizes)
    print(f"{len(sizes)} summaries; not folded: median {median:.0f}, most {max(sizes)} bytes")
    return int(median >= LIMIT or not all(sizes))


if __name__ == "__main__":
    sys.exit(main())
