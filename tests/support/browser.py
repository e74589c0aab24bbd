"""Drives a headless Chromium with no network, over its debugging pipe."""

import json
import os
import select
import signal
import subprocess

from tests.support.scenario import offline, peer

_KEYS = {"Enter": ("\r", 13), "Tab": ("", 9)}


class Browser:
    def __init__(self, home):
        options = "--headless --no-sandbox --disable-gpu --remote-debugging-pipe".split()
        # Chromium reads commands from descriptor 3, and answers on 4.
        piped = "sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh"
        self._process = subprocess.Popen(
            [*offline(), *piped, peer("chromium"), *options, f"--user-data-dir={home}/chromium"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            env={"HOME": str(home), "PATH": os.environ["PATH"]},
            start_new_session=True,
        )
        self._unread, self._sent, self._session, self.events = b"", 0, {}, []
        target = self.send("Target.createTarget", url="about:blank")
        self._session = self.send("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Network", "Log", "Runtime"):
            self.send(f"{domain}.enable")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self._process:
            os.killpg(self._process.pid, signal.SIGKILL)

    def _receive(self):
        while b"\0" not in self._unread:
            assert select.select([self._process.stdout], [], [], 120)[0], "Chromium is silent"
            more = self._process.stdout.read(1 << 20)
            assert more, "Chromium has ended"
            self._unread += more
        text, _, self._unread = self._unread.partition(b"\0")
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def send(self, method, **params):
        self._sent += 1
        message = {"id": self._sent, "method": method, "params": params} | self._session
        self._process.stdin.write(json.dumps(message).encode() + b"\0")
        while (answer := self._receive()).get("id") != self._sent:
            pass
        assert "result" in answer, answer
        return answer["result"]

    def seen(self, method):
        return [x["params"] for x in self.events if x["method"] == method]

    def open(self, url):
        self.events.clear()
        self.send("Page.navigate", url=url)
        while not self.seen("Page.loadEventFired"):
            self._receive()

    def value(self, code):
        answer = self.send(
            "Runtime.evaluate", expression=code, returnByValue=True, awaitPromise=True
        )
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def texts(self, selector):
        """Of those elements that can be seen."""
        found = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.value(f"{found}.filter(x => x.checkVisibility()).map(x => x.innerText.trim())")

    def press(self, *keys, on=None):
        if on:
            self.value(f"document.querySelector({json.dumps(on)}).focus()")
        for key in keys:
            text, code = _KEYS.get(key, (key, 0))
            for kind in ("keyDown", "keyUp"):
                self.send(
                    "Input.dispatchKeyEvent",
                    type=kind,
                    key=key,
                    text=text,
                    windowsVirtualKeyCode=code,
                )
        self.value("new Promise(x => requestAnimationFrame(() => setTimeout(x)))")
