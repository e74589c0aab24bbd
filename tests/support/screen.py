"""Runs a program on a terminal of its own."""

import fcntl
import os
import pty
import select
import subprocess
import termios
from contextlib import suppress


class Screen:
    def __init__(self, repo, *command, env=None):
        self._main, child = pty.openpty()
        termios.tcsetwinsize(child, (50, 200))
        self.text = ""
        self._process = subprocess.Popen(
            command,
            cwd=repo.root,
            env=repo.env | {"TERM": "xterm"} | (env or {}),
            stdin=child,
            stdout=child,
            stderr=child,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(child)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.close(self._main)
        self._process.kill()
        self._process.wait()

    def type(self, keys):
        os.write(self._main, keys.encode())

    def _read(self):
        """False once the program has ended."""
        assert select.select([self._main], [], [], 60)[0], self.text
        more = b""
        with suppress(OSError):
            more = os.read(self._main, 65536)
        self.text += more.decode(errors="replace")
        return bool(more)

    def wait_for(self, text, times=1):
        while self.text.count(text) < times:
            assert self._read(), self.text

    def finish(self):
        """The exit status. Every question gets a yes, or else its default."""
        while self._read():
            if self.text.endswith("]: "):
                self.type("y\n" if self.text.lower().endswith("[y/n]: ") else "\n")
        return self._process.wait(60)
