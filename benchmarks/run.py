#!/usr/bin/env python3
"""Times the wfgov that is installed beside this Python, and prints a Markdown table.

Each figure is of whole processes, with git's time. Exits 1 if a limit is missed, and 2 if a
command fails.
"""

import argparse
import compileall
import sys
import tempfile
import time
from pathlib import Path

import audit
import clones
import commands
import gate
import generated
import samples
import setups
from measure import FAILED, HEADING, Project, guarded

import wfgov

USUAL = {
    "hook": samples.hook,
    "check": samples.cold_check,
    "setup": setups.check,
    "show": samples.analysis,
    "verify": samples.verify,
    "gate": gate.calls,
    "now": clones.audit_now,
    "audit": clones.audit,
}
PARTS = USUAL | {
    "commands": commands.warm,
    "commands-cold": commands.cold,
    "scale": generated.scale,
    "growth": generated.growth,
    "history": audit.history,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--grok", type=Path, help="a folder with real .rhai scripts below it")
    parser.add_argument("--claude", type=Path, help="the same for Claude Code's .js scripts")
    parser.add_argument("--clones", type=Path, help="a folder of real clones, which may be bare")
    parser.add_argument("--named", default="", metavar="REGEX", help="only these of the clones")
    parser.add_argument(
        "--only",
        nargs="+",
        choices=PARTS,
        default=list(USUAL),
        metavar="PART",
        help=f"some of: {', '.join(PARTS)}. By default: {', '.join(USUAL)}",
    )
    options = parser.parse_args()
    # Or each run might compile the package anew, which no installed copy does.
    if not compileall.compile_dir(Path(wfgov.__file__).parent, quiet=1):
        sys.exit("wfgov's bytecode could not be written")
    missed = failed = False
    print(HEADING)
    with tempfile.TemporaryDirectory() as scratch:
        Project.scratch = Path(scratch).resolve()
        for part in options.only:
            start = time.monotonic()
            for row in guarded(f"`{part}`", PARTS[part](options)):
                print(row, flush=True)
                missed |= row.missed
                failed |= row.ratio == FAILED
            print(f"{part} took {time.monotonic() - start:.0f} s", file=sys.stderr)
    return 2 if failed else int(missed)


if __name__ == "__main__":
    sys.exit(main())
