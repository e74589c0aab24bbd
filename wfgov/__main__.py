"""The entry point. It imports one front end alone.

A host runs the gate on every tool call, and the command line takes several Python starts to load.
"""

import gc
import os
import sys


def main() -> None:
    try:
        _start()
    except KeyboardInterrupt:
        # Much of a short run is spent importing, before the command line can answer Ctrl-C.
        sys.exit(130)


def _start() -> None:
    match sys.argv[1:]:
        case ["gate", "--host", host]:
            _gate(host, os.environ.get("WFGOV_POLICY"))
        case ["gate", "--host", host, "--policy", organisation]:
            _gate(host, organisation)
    # Importing makes no garbage. The command line sets how often it is collected from then on.
    gc.set_threshold(0)
    from wfgov import cli

    # Loading click takes a Python start, and the pre-commit hook has no options to parse.
    if sys.argv[1:] == ["check", "--staged"]:
        from wfgov.cli.precommit import run
    else:
        from wfgov.cli.root import run
    sys.exit(cli.main(run))


def _gate(host: str, organisation: str | None) -> None:
    from wfgov.gate.serve import serve
    from wfgov.hosts.hooks import HOOKED

    if host in HOOKED:
        sys.exit(serve(host, organisation))


if __name__ == "__main__":
    main()
