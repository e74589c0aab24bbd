"""Runs commands. Those of wfgov are forked from a server, since starting costs more than they do.

With WFGOV_TEST_FRESH=1, every command starts a Python of its own.
"""

import io
import json
import os
import resource
import selectors
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

WFGOV = sys.executable, "-P", "-m", "wfgov"
TIMEOUT = 240
_SERVER_ENV = {"PYTHONPATH": str(Path(__file__).parents[2])}
_READ_AT_START = "PYTHON", "LANG", "LC_"
measuring = {}
"""The variables that make a command measure its coverage, while a test that counts is running."""
_servers = {}
"""One that measures and one that does not, each started when it is first needed."""


def run(command, cwd, env, text="", memory=None):
    """Like `subprocess.run`, with `text` as the input and at most `memory` bytes of data."""
    start = forked if _can_fork(command, env) else fresh
    if start is fresh and any(
        tuple(command[at:][: len(WFGOV)]) == WFGOV for at in range(len(command))
    ):
        env = env | measuring
    return start(command, cwd, env, text, memory)


def _can_fork(command, env):
    settings = {name: value for name, value in env.items() if name.startswith(_READ_AT_START)}
    return (
        tuple(command[: len(WFGOV)]) == WFGOV
        and settings == _SERVER_ENV
        # The server runs one command at a time.
        and threading.current_thread() is threading.main_thread()
        and not os.environ.get("WFGOV_TEST_FRESH")
    )


def fresh(command, cwd, env, text="", memory=None):
    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))

    return subprocess.run(
        command,
        cwd=cwd,
        env=env,
        input=text,
        capture_output=True,
        encoding="utf-8",
        timeout=TIMEOUT,
        preexec_fn=limit if memory else None,
    )


def forked(command, cwd, env, text="", memory=None):
    request = {
        "args": command[len(WFGOV) :],
        "cwd": str(cwd),
        "env": {name: os.fspath(value) for name, value in env.items()},
        "memory": memory,
    }
    settings = tuple(measuring.items())
    if settings not in _servers:
        _servers[settings] = _Server(measuring)
    try:
        return subprocess.CompletedProcess(command, *_servers[settings].ask(request, text))
    except BaseException:
        # Its answer is still on the way, and the next command would take that for its own.
        stop()
        raise


class _Server:
    def __init__(self, env):
        self._channel, theirs = socket.socketpair()
        self._answers = self._channel.makefile("rb")
        program = Path(__file__).with_name("fork_server.py")
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", program, str(theirs.fileno())],
                env=env | _SERVER_ENV | {"PATH": os.environ["PATH"]},
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
            )

    def ask(self, request, text):
        """The exit status, the output and the errors."""
        readers, writers = zip(os.pipe(), os.pipe(), strict=True)
        with tempfile.TemporaryFile() as given:
            given.write(text.encode())
            given.seek(0)
            socket.send_fds(self._channel, [b"\0"], [given.fileno(), *writers])
        for writer in writers:
            os.close(writer)
        self._channel.sendall(json.dumps(request).encode() + b"\n")
        pid = int(self._answers.readline())
        try:
            outputs = _read_all(readers)
        except BaseException:
            os.kill(pid, signal.SIGKILL)
            raise
        return int(self._answers.readline()), *outputs

    def stop(self):
        self._answers.close()
        self._channel.close()
        self._process.wait()


def stop():
    """Ends the servers. The next command starts another."""
    while _servers:
        _servers.popitem()[1].stop()


def _read_all(pipes):
    """The text of each pipe. They are read side by side, so that neither fills up."""
    found = {pipe: io.BytesIO() for pipe in pipes}
    with selectors.DefaultSelector() as selector:
        for pipe in pipes:
            selector.register(pipe, selectors.EVENT_READ)
        while selector.get_map():
            ready = selector.select(TIMEOUT)
            if not ready:
                raise TimeoutError(f"the command said nothing for {TIMEOUT} seconds")
            for key, _ in ready:
                if not found[key.fd].write(os.read(key.fd, 1 << 16)):
                    selector.unregister(key.fd)
                    os.close(key.fd)
                    found[key.fd].seek(0)
    return [io.TextIOWrapper(x, "utf-8").read() for x in found.values()]
