"""The command line: how a run starts, and how it ends if something goes wrong."""

from __future__ import annotations

import gc
import io
import os
import sys
from collections.abc import Callable

from wfgov.report.progress import Progress, watched
from wfgov.report.terminal import bold, clean, echo
from wfgov.support import parallel
from wfgov.support.errors import WfgovError, from_system

FINDINGS, COULD_NOT_CHECK, INTERRUPTED = 1, 2, 130
COMPLETING = "_WFGOV_COMPLETE"
"""The variable by which a shell asks for completions."""


def complain(error: WfgovError | OSError | RecursionError) -> None:
    if not isinstance(error, WfgovError):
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
        if sys.stdout is None:
            raise WfgovError("standard output is closed", f"To discard it, add: >{os.devnull}")
        with watched(), Progress("Analysing") as bar:
            parallel.progress = bar.count
            return run()
    except BrokenPipeError:
        pass  # The reader has seen enough, as `head` has.
    except (WfgovError, OSError, RecursionError) as error:
        complain(error)
    except KeyboardInterrupt:
        echo("Stopped.", err=True)
        return INTERRUPTED
    finally:
        _drop_unwritten()
        # The collection at exit would cost half a Python start, and free nothing that matters.
        gc.freeze()
    return COULD_NOT_CHECK


def _drop_unwritten() -> None:
    """Python would try again as it exits, and then end with a status of its own."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
