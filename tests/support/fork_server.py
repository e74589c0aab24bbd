"""Imports wfgov and its libraries once, then forks for each command that `processes` asks for.

The fork takes the command's arguments, environment, folder and descriptors, and runs the real
entry point. The server never runs a command itself, so nothing carries over from one to the next.
"""

import atexit
import gc
import json
import os
import pkgutil
import resource
import runpy
import socket
import sys
import tempfile
import threading
import time
import traceback
from contextlib import suppress
from importlib import import_module

import coverage
import pydantic
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

STREAMS = "stdin", "stdout", "stderr"
LIBRARIES = (
    "difflib encodings.utf_8_sig jinja2 pydantic.dataclasses rich.console rich.markdown "
    "rich.live rich.progress_bar rich.table secrets tomlkit tomllib yaml"
).split()
# Few commands need Sigstore's client, and it would make every fork larger.
LEFT_OUT = "wfgov.__main__", "wfgov.attest.keyless"


def preload():
    import wfgov

    own = (x.name for x in pkgutil.walk_packages(wfgov.__path__, "wfgov."))
    for name in (*LIBRARIES, *(x for x in own if x not in LEFT_OUT)):
        # A module that is broken fails again in the commands that need it, and only in those.
        with suppress(Exception):
            import_module(name)
    # These libraries do much of their loading at the first use.
    pydantic.TypeAdapter(pydantic.PositiveInt)
    key = Ed25519PrivateKey.generate()
    key.public_key().verify(key.sign(b""), b"")
    # Where coverage is measured, each fork goes on from here, and saves what it adds as it exits.
    if measured := coverage.Coverage.current():
        measured.save()
    gc.collect()
    gc.freeze()


def become(request, descriptors):
    """Gives this process what a new one would have been started with."""
    for number, (name, descriptor) in enumerate(zip(STREAMS, descriptors, strict=True)):
        os.dup2(descriptor, number)
        os.close(descriptor)
        old = getattr(sys, name)
        buffering = 1 if name == "stderr" else -1
        new = open(number, old.mode, buffering, old.encoding, old.errors, "\n", closefd=False)  # noqa: SIM115
        setattr(sys, name, new)
        setattr(sys, f"__{name}__", new)
    os.chdir(request["cwd"])
    os.environ.clear()
    os.environ.update(request["env"])
    time.tzset()
    tempfile.tempdir = None
    sys.argv[1:] = request["args"]
    if request["memory"]:
        resource.setrlimit(resource.RLIMIT_DATA, (request["memory"], request["memory"]))


def run():
    """What `python -m wfgov` does. Gives the exit status."""
    try:
        runpy.run_module("wfgov", run_name="__main__", alter_sys=True)
    except SystemExit as end:
        if isinstance(end.code, int | None):
            return end.code or 0
        print(end.code, file=sys.stderr)
        return 1
    return 0


def command(request, descriptors):
    """Ends as Python does, but for freeing every object."""
    status = 1
    try:
        become(request, descriptors)
        status = run()
        threading._shutdown()
        atexit._run_exitfuncs()
    except BaseException:
        traceback.print_exc()
    finally:
        for stream in (sys.stdout, sys.stderr):
            with suppress(OSError, ValueError):
                stream.flush()
        os._exit(status)


def serve(channel):
    """Answers each request with the id of its process, and then with its exit status."""
    lines = channel.makefile("rb")
    while descriptors := socket.recv_fds(channel, 1, len(STREAMS))[1]:
        request = json.loads(lines.readline())
        pid = os.fork()
        if not pid:
            lines.close()
            channel.close()
            command(request, descriptors)
        for descriptor in descriptors:
            os.close(descriptor)
        channel.sendall(b"%d\n" % pid)
        channel.sendall(b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))


if __name__ == "__main__":
    preload()
    serve(socket.socket(fileno=int(sys.argv[1])))
