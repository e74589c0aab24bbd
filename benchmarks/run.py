#!/usr/bin/env python3
"""Times the wfgov that is installed beside this Python, and prints a Markdown table.

Each figure is a median over whole processes, with git's time. Exits 1 if a limit is missed.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import audit
import gate
import generated
import samples
from measure import HEADING, Project

PARTS = {
    "hook": samples.hook,
    "verify": samples.verify,
    "commands": samples.commands,
    "analysis": samples.analysis,
    "small": generated.small,
    "scale": generated.scale,
    "growth": generated.growth,
    "audit": audit.history,
    "gate": gate.calls,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--grok", type=Path, help="a folder with real .rhai scripts below it")
    parser.add_argument("--claude", type=Path, help="the same for Claude Code's .js scripts")
    parser.add_argument("--github", type=Path, help="the same for GitHub workflows, for zizmor")
    parser.add_argument(
        "--only",
        nargs="+",
        choices=PARTS,
        default=list(PARTS),
        metavar="PART",
        help=f"some of: {', '.join(PARTS)}",
    )
    options = parser.parse_args()
    missed = False
    print(HEADING)
    with tempfile.TemporaryDirectory() as scratch:
        Project.scratch = Path(scratch).resolve()
        for part in options.only:
            for row in PARTS[part](options):
                print(row, flush=True)
                missed |= row.missed
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
