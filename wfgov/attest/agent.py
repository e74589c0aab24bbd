"""A client for ssh-agent, which signs without giving up the key."""

from __future__ import annotations

import os
import socket
from contextlib import suppress

from wfgov.attest import sshsig, wire
from wfgov.attest.keys import PublicKey
from wfgov.support import screen
from wfgov.support.errors import WfgovError

_LIST, _LISTED, _SIGN, _SIGNED = 11, 12, 13, 14
_RSA_SHA256 = 2
_CONFIRM_SECONDS = 120
_MAX_REPLY = 256 * 1024
_USE_THE_FILE = "give the key's file with --key."


def has_sockets() -> bool:
    """False on Windows, whose agent is reached only through OpenSSH's programs."""
    return hasattr(socket, "AF_UNIX")


def _ask(request: bytes, expected: int) -> bytes | None:
    address = os.environ.get("SSH_AUTH_SOCK")
    if not address or not hasattr(socket, "AF_UNIX"):
        return None
    with suppress(OSError), socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(_CONFIRM_SECONDS)
        connection.connect(address)
        connection.sendall(wire.pack(request))
        with connection.makefile("rb") as stream:
            reply = stream.read(min(int.from_bytes(stream.read(4)), _MAX_REPLY))
        if reply[:1] == bytes([expected]):
            return reply[1:]
    return None


def fault() -> str | None:
    """What is wrong, if an agent is named and does not answer."""
    address = os.environ.get("SSH_AUTH_SOCK")
    if address and has_sockets() and _ask(bytes([_LIST]), _LISTED) is None:
        return f"no ssh-agent answers at {address}; start it again, or mend SSH_AUTH_SOCK"
    return None


def key_lines() -> list[str]:
    """The agent's keys, as .pub files spell them; none if there is no agent."""
    found = []
    rest = (_ask(bytes([_LIST]), _LISTED) or b"")[4:]
    with suppress(ValueError):
        while rest:
            (blob, _comment), rest = wire.take(rest, 2)
            found.append(wire.key_line(blob))
    return found


@screen.lent()
def sign(key: PublicKey, message: bytes) -> bytes:
    """A plain signature."""
    flags = _RSA_SHA256 if key.algorithm == "rsa" else 0
    reply = _ask(bytes([_SIGN]) + wire.pack(key.blob, message) + flags.to_bytes(4), _SIGNED)
    if reply is None:
        raise WfgovError("ssh-agent did not sign", f"Unlock it, or {_USE_THE_FILE}")
    with suppress(ValueError):
        kind, value = wire.unpack(wire.unpack(reply, 1)[0], 2)
        if kind == b"ssh-rsa":
            raise WfgovError(
                "ssh-agent signs only with SHA-1, which can be forged",
                f"Upgrade it, or {_USE_THE_FILE}",
            )
        if key.verifies(signature := sshsig.as_plain(key, value), message):
            return signature
    raise WfgovError("ssh-agent's answer is no valid signature", f"Restart it, or {_USE_THE_FILE}")
