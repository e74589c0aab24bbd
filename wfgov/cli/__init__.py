"""The command line: how a run starts, and how it ends if something goes wrong."""

from __future__ import annotations

import gc
import io
import sys
from collections.abc import Callable

from wfgov.report.progress import Progress
from wfgov.report.terminal import bold, clean, echo
from wfgov.support import parallel
from wfgov.support.errors import WfgovError, from_system

FINDINGS, COULD_NOT_CHECK = 1, 2
COMPLETING = "_WFGOV_COMPLETE"
"""The variable by which a shell asks for completions."""


def complain(error: WfgovError | OSError) -> None:
    if isinstance(error, OSError):
        error = from_system(error)
    echo(f"{bold('error', 'red')}: {clean(error.message)}", err=True)
    if error.next_step:
        echo(f"  = {clean(error.next_step)}", err=True)


def main(run: Callable[[], int]) -> int:
    """Run a command, and give its exit status."""
    # A short run makes many objects and few cycles, so frequent collection only costs time.
    gc.set_threshold(200_000, 20)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        with Progress("Analysing") as bar:
            parallel.progress = bar.count
            return run()
    except (WfgovError, OSError) as error:
        complain(error)
    except KeyboardInterrupt:
        echo("Stopped.", err=True)
    finally:
        # The collection at exit would cost half a Python start, and free nothing that matters.
        gc.freeze()
    return COULD_NOT_CHECK
