"""Answers one event of a host. Hosts let a call through if a hook fails, so a failure refuses."""

from __future__ import annotations

import faulthandler
import json
import os
import sys
from contextlib import suppress

from wfgov.hosts.hooks import Answer, Call, Hook, hook_of
from wfgov.support import notes
from wfgov.support.errors import WfgovError

HOST_TIMEOUT = 60
"""What a host is told to wait, in seconds. The gate gives up before that."""
_DEADLINE = 45
_BLOCKED = 2


def serve(host: str, organisation: str | None) -> int:
    # This ends the process whatever it waits for: no Python thread runs while a parser in C is
    # busy. The hook's command then blocks the call.
    trace = sys.stderr or os.open(os.devnull, os.O_WRONLY)
    faulthandler.dump_traceback_later(_DEADLINE + 2, exit=True, file=trace)
    hook = hook_of(host)
    try:
        call = hook.read(json.loads(sys.stdin.buffer.read()))
        if call is None:
            return 0
        answer = _in_time(host, hook, call, organisation)
    except Exception as error:
        answer = _failed(host, error)
    finally:
        faulthandler.cancel_dump_traceback_later()
    return 0 if _say(hook, answer) else _BLOCKED


def _in_time(host: str, hook: Hook, call: Call, organisation: str | None) -> Answer:
    from threading import Timer

    def give_up() -> None:
        answer = _failed(host, TimeoutError(f"it took over {_DEADLINE} seconds"))
        _say(hook, answer)
        print(answer.reason, file=sys.stderr, flush=True)
        os._exit(_BLOCKED)

    timer = Timer(_DEADLINE, give_up)
    timer.start()
    try:
        # Most calls launch nothing, and are answered before any of this is loaded.
        from wfgov.gate.wording import answer

        return answer(host, call, organisation)
    finally:
        timer.cancel()


def _failed(host: str, error: Exception) -> Answer:
    # A message may quote a file, and the usual escaping may be what failed to load.
    message = f"{error}. {getattr(error, 'next_step', '')}".strip()
    reason = f"could not check this workflow: {json.dumps(message)[1:-1]}"
    with suppress(OSError, WfgovError):
        notes.log({"event": "failure", "host": host, "decision": "refuse", "reason": reason})
    return Answer("refuse", f"wfgov {reason}")


def _say(hook: Hook, answer: Answer) -> bool:
    """Whether the host has the answer. It takes silence for leave to go on."""
    if answer.decision == "allow":
        return True
    if sys.stdout:
        with suppress(OSError), open(sys.stdout.fileno(), "w", closefd=False) as output:
            print(json.dumps(hook.reply(answer)), file=output, flush=True)
            return True
    if sys.stderr:
        with suppress(OSError):
            os.write(sys.stderr.fileno(), f"{answer.reason}\n".encode(errors="backslashreplace"))
    return False
