"""A client for ssh-agent, which signs without giving up the key."""

from __future__ import annotations

import base64
import os
import socket
from contextlib import suppress
from typing import assert_never

from cryptography.hazmat.primitives.asymmetric.utils import encode_dss_signature

from wfgov.attest.keys import PublicKey, UnusableKeyError, parse_public_key
from wfgov.support.errors import WfgovError

_LIST, _LISTED, _SIGN, _SIGNED = 11, 12, 13, 14
_RSA_SHA256 = 2
_CONFIRM_SECONDS = 120


def _string(data: bytes) -> bytes:
    return len(data).to_bytes(4) + data


def _strings(data: bytes) -> list[bytes]:
    found = []
    while data:
        end = 4 + int.from_bytes(data[:4])
        found.append(data[4:end])
        data = data[end:]
    return found


def _ask(request: bytes, expected: int) -> bytes | None:
    address = os.environ.get("SSH_AUTH_SOCK")
    if not address or not hasattr(socket, "AF_UNIX"):
        return None
    with suppress(OSError), socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(_CONFIRM_SECONDS)
        connection.connect(address)
        connection.sendall(_string(request))
        with connection.makefile("rb") as stream:
            reply = stream.read(int.from_bytes(stream.read(4)))
        if reply[:1] == bytes([expected]):
            return reply[1:]
    return None


def held_keys() -> list[PublicKey]:
    """The agent's keys that wfgov can use; none if there is no agent."""
    found = []
    for blob in _strings((_ask(bytes([_LIST]), _LISTED) or b"")[4:])[::2]:
        with suppress(UnusableKeyError):
            found.append(
                parse_public_key(f"{_strings(blob)[0].decode()} {base64.b64encode(blob).decode()}")
            )
    return found


def sign(key: PublicKey, message: bytes) -> bytes:
    flags = _RSA_SHA256 if key.algorithm == "rsa" else 0
    reply = _ask(bytes([_SIGN]) + _string(key.blob) + _string(message) + flags.to_bytes(4), _SIGNED)
    if reply is None:
        raise WfgovError("ssh-agent did not sign", "Unlock it, or give the key's file with --key.")
    signature = _strings(_strings(reply)[0])[1]
    match key.algorithm:
        case "p256":
            return encode_dss_signature(*map(int.from_bytes, _strings(signature)))
        case "ed25519" | "rsa":
            return signature
        case _:
            assert_never(key.algorithm)
